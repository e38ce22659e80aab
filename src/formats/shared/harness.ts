// Parses the metadata that harnesses record with a conversation: settings, task, tools and score.

import { createIdOnlyTask, type Task } from "../../model/task.ts";
import type { Check, Recorded, Trajectory } from "../../model/trajectory.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { omitNulls } from "../fields.ts";
import { createTrajectory } from "./conversation.ts";
import { extractInlineCalls } from "./dialects/inline-turns.ts";
import { asArray, asNumber, asObject, asString, getPath, pickKeys } from "./values.ts";

/** An allowlist, so that no credential or endpoint URL is copied into a config. */
const SAMPLING_KEYS = [
  "temperature",
  "top_p",
  "top_k",
  "seed",
  "max_tokens",
  "max_completion_tokens",
  "max_output_tokens",
  "reasoning_effort",
  "reasoning",
  "thinking",
  "tool_choice",
  "parallel_tool_calls",
];
const MAX_ATTRIBUTE_LENGTH = 100;

/** Returns the model settings in `source` that affect results. */
export function pickSamplingSettings(source: unknown): JsonObject {
  return pickKeys(source, SAMPLING_KEYS);
}

/**
 * Creates a trajectory whose config also contains `model`, `system_prompt` and `tools`.
 * A key that is null in `fields.config` is omitted from the config.
 */
export function createHarnessTrajectory(
  fields: Partial<Omit<Trajectory, "config">> & { config?: Record<string, Json | undefined> },
): Trajectory {
  const trajectory = createTrajectory({ ...fields, config: {} });
  const { model, policy, tools } = trajectory;
  trajectory.config = omitNulls({ model, system_prompt: policy, tools, ...fields.config });
  return trajectory;
}

/** Like `createHarnessTrajectory`, for a harness whose agents may write their calls in the text of their messages. */
export const createChatTrajectory: typeof createHarnessTrajectory = (fields) =>
  createHarnessTrajectory({ ...fields, turns: extractInlineCalls(fields.turns ?? [], fields.tools) });

/** Creates a task with only an `id`, or null if `id` is null. Short scalars in `metadata` become its attributes. */
export function createTaskFromId(id: string | null, metadata?: unknown): Task | null {
  if (id === null) return null;
  const attributes = Object.fromEntries(Object.entries(asObject(metadata)).filter(isAttributeEntry));
  return { ...createIdOnlyTask(id), attributes };
}

function isAttributeEntry(entry: [string, Json]): entry is [string, string | number | boolean] {
  const [, value] = entry;
  return typeof value !== "object" && String(value).length <= MAX_ATTRIBUTE_LENGTH;
}

/** Returns the tool names in `definitions`, in the shape of any model API, or null if it is not an array. */
export function getToolNames(definitions: unknown): string[] | null {
  if (!Array.isArray(definitions)) return null;
  return asArray(definitions).flatMap((definition) => getToolName(definition) ?? []);
}

function getToolName(definition: Json): string | null {
  if (typeof definition === "string") return asString(definition);
  return asString(
    getPath(definition, "function", "name") ??
      getPath(definition, "custom", "name") ??
      getPath(definition, "name") ??
      getPath(definition, "type"),
  );
}

/** Converts a boolean or a numeric reward to a number. Returns null for any other `value`. */
export function toScore(value: unknown): number | null {
  return typeof value === "boolean" ? Number(value) : asNumber(value);
}

/** Returns whether `score` is a full reward (at least 1), or null if `score` is null. */
export function isPassingScore(score: number | null): boolean | null {
  return score === null ? null : score >= 1;
}

/**
 * Builds the recorded verdict from the booleans and rewards in `values`: a pass if all of them pass.
 * Ignores values of other types, and returns null if no value remains.
 */
export function toRecordedVerdict(values: unknown[], checks: Check[] = []): Recorded | null {
  const scores = values.flatMap((value) => toScore(value) ?? []);
  if (scores.length === 0) return null;
  return {
    outcome: scores.every(isPassingScore) ? "pass" : "fail",
    score: values.length === 1 ? asNumber(values[0]) : null,
    checks,
  };
}
