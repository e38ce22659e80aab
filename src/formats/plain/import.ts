// Imports the plain format: JSON Lines with one run per line, or a JSON array of runs.

import type { Task } from "../../model/task.ts";
import type { FinalMessage, Recorded, Stop, Trajectory, Usage } from "../../model/trajectory.ts";
import { InputError } from "../../util/errors.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import {
  createFieldTypeError,
  createKeyNormalizer,
  parseArrayField,
  parseBooleanField,
  parseChecksField,
  parseCountField,
  parseNameField,
  parseNumberField,
  parseObjectField,
  parseStringField,
  parseTimeField,
  requireName,
  requireObject,
} from "../fields.ts";
import type { Importer } from "../importer.ts";
import { createTrajectory } from "../shared/conversation.ts";
import { extractInlineCalls } from "../shared/dialects/inline-turns.ts";
import { toRecordedVerdict } from "../shared/harness.ts";
import { STOP_KINDS } from "../shared/stop.ts";
import { restoreUnread } from "../shared/unread.ts";
import { asString } from "../shared/values.ts";
import { isRecordError } from "../source/parse.ts";
import { parsePlainMessages } from "./messages.ts";
import { getDatabasePath, inlineDatabase } from "./sqlite-state.ts";
import { getIdOnlyTask, parsePlainTask } from "./task.ts";

const EMPTY_OBJECT: JsonObject = Object.freeze({});
const normalizeKeys = createKeyNormalizer(
  "id run suite task task_id trial ran_at model config messages passed final_state final_message".split(" "),
);

/** Converts `value`, a plain-format row, to a trajectory. Throws an `InputError` that names an invalid field. */
export function parsePlainRun(value: unknown): Trajectory {
  const row = normalizeKeys(requireObject(value, ""));
  if (row.messages === undefined && row.passed === undefined) {
    throw new InputError("a run needs `messages` or `passed`");
  }
  const config = parseObjectField(row.config, "config") ?? EMPTY_OBJECT;
  const model = row.model === undefined ? asString(config.model) : parseNameField(row.model, "model");
  const turns = parsePlainMessages(row.messages);
  const tools = parseArrayField(row.tools, "tools")?.map(parseToolName);
  const trajectory = createTrajectory({
    id: parseNameField(row.id, "id"),
    run: parseNameField(row.run, "run"),
    suite: parseNameField(row.suite, "suite"),
    task: parseTask(row),
    trial: parseCountField(row.trial, "trial"),
    model,
    config: model !== null && row.config === undefined ? { model } : config,
    ran_at: parseTimeField(row.ran_at, "ran_at"),
    // A row that lists its unread records has been searched for inline calls.
    turns: row.unread ? turns : extractInlineCalls(turns, tools),
    tools,
    stop: parseStop(parseObjectField(row.stop, "stop")),
    usage: parseUsage(parseObjectField(row.usage, "usage") ?? EMPTY_OBJECT),
    recorded: parseRecordedVerdict(row),
    final_state: row.final_state,
    extra: parseObjectField(row.extra, "extra") ?? undefined,
  });
  if (row.policy !== undefined) trajectory.policy = parseStringField(row.policy, "policy");
  if (row.final_message !== undefined) trajectory.final_message = parseFinalMessage(row.final_message, trajectory);
  if (row.unread !== undefined) parseArrayField(row.unread, "unread")?.forEach(restoreUnread);
  return trajectory;
}

function parseTask({ task, task_id, instance_id }: JsonObject): Task | null {
  const id = parseNameField(task_id, "task_id") ?? parseNameField(instance_id, "instance_id");
  if (isObject(task)) return parsePlainTask(task, "task", id);
  // If the row has a separate ID, a string in `task` is the instructions.
  if (id !== null && typeof task === "string" && task !== id) return parsePlainTask({ instructions: task }, "task", id);
  const taskId = id ?? parseNameField(task, "task");
  return taskId === null ? null : getIdOnlyTask(taskId);
}

function parseToolName(tool: Json, index: number): string {
  const definition = isObject(tool) && isObject(tool.function) ? tool.function : tool;
  return requireName(isObject(definition) ? (definition.name ?? definition.type) : definition, `tools[${index}]`);
}

function parseStop(stop: JsonObject | null): Stop | null {
  if (!stop) return null;
  const kind = STOP_KINDS.find((candidate) => candidate === stop.kind);
  if (!kind) throw createFieldTypeError("stop.kind", `one of ${STOP_KINDS.join(", ")}`, stop.kind);
  return { kind, reason: parseStringField(stop.reason, "stop.reason") ?? kind };
}

function parseUsage(usage: JsonObject): Usage {
  return {
    input_tokens: parseNumberField(usage.input_tokens ?? usage.prompt_tokens, "usage.input_tokens"),
    output_tokens: parseNumberField(usage.output_tokens ?? usage.completion_tokens, "usage.output_tokens"),
    cost_usd: parseNumberField(usage.cost_usd, "usage.cost_usd"),
  };
}

function parseRecordedVerdict(row: JsonObject): Recorded | null {
  const passed = parseBooleanField(row.passed, "passed");
  // A harness that extends the plain format may use its own field name for the outcome.
  if (passed === null) return toRecordedVerdict([row.resolved ?? row.reward], parseChecksField(row.checks, "checks"));
  return {
    outcome: passed ? "pass" : "fail",
    score: parseNumberField(row.score, "score"),
    checks: parseChecksField(row.checks, "checks"),
  };
}

function parseFinalMessage(value: Json, { turns }: Trajectory): FinalMessage | null {
  if (value === null) return null;
  const { turn, text } =
    typeof value === "string" ? { turn: null, text: value } : requireObject(value, "final_message");
  return {
    turn: parseCountField(turn, "final_message.turn") ?? turns.at(-1)?.turn ?? 0,
    text: parseStringField(text, "final_message.text") ?? "",
  };
}

/** Returns whether `value` looks like a run. `passed` alone is not enough, because test reports also have it. */
function isPlainRun(value: unknown): boolean {
  const row = isObject(value) ? normalizeKeys(value) : {};
  return Array.isArray(row.messages) || ("passed" in row && ["task", "task_id", "run", "id"].some((key) => key in row));
}

export const plainImporter: Importer = {
  name: "plain",
  detect: ({ samples }) => samples.some(isPlainRun),
  async *read(file) {
    for await (const record of file.readRecords()) {
      if (isRecordError(record)) {
        yield record;
        continue;
      }
      const databasePath = getDatabasePath(record.value);
      yield databasePath === undefined ? record : await inlineDatabase(record, databasePath, file);
    }
  },
  parse: parsePlainRun,
};
