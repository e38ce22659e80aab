// Parses a plain-format task. Each key is assigned to `instructions`, `setup`, `criteria` or `attributes`.

import { createIdOnlyTask, type Task } from "../../model/task.ts";
import { createBoundedCache } from "../../util/cache.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { createFieldTypeError, createKeyNormalizer, parseObjectField, requireName, requireObject } from "../fields.ts";

export const TASK_SHAPES = [
  "id-only",
  "plain",
  "tau2",
  "tau1",
  "pilot",
  "eval-folder",
] as const satisfies Task["shape"][];

const INSTRUCTION_KEYS = new Set([
  "instructions",
  "task_instructions",
  "reason_for_call",
  "known_info",
  "unknown_info",
]);
const SETUP_KEY = new RegExp(
  "^(?:instruction|prompt|question|input|problem_statement|description|goal|user_.*|context|persona|ticket|policy|" +
    "system_prompt|initial_.*)$",
);
const CRITERIA_KEY_PREFIX = /^(?:expect|gold|reference|forbidden|must_)/;
const CRITERIA_KEYS = new Set(
  `answer target solution rubric checks tests assertions evaluation_criteria actions env_assertions communicate_info
  nl_assertions reward_basis`.split(/\s+/),
);
const ATTRIBUTE_KEYS = new Set(["tags", "labels", "metadata"]);
/** Keys that only describe a task, so that a change to one does not affect its runs. */
const LABEL_KEY = new RegExp(
  "^(?:tags?|labels|metadata|difficulty|level|tier|category|subcategory|domain|topic|subject|area|group|type|kind|" +
    "split|stage|product|interface|gated_by|language|name|title|source|url|license|author|owner|team|priority|notes?|" +
    "comments?|remarks?|motivation|(?:created|updated)(?:_at)?|.*_(?:type|category|level|difficulty|group))$",
  "i",
);
/** Keys with a scalar value that usually hold what a grader compares with. */
const ANSWER_KEY = /truth|answer|correct|ideal|solution|expected|^label$|^output$|_to_pass$|^test_/i;
const AGENT_INPUT_KEY = /query|question|prompt|problem|request|instruction|input|^task$|^text$|^seed$/i;
const RESERVED_KEYS = new Set(["id", "task_id", "suite", "shape", "setup", "criteria", "attributes"]);
const normalizeKeys = createKeyNormalizer([
  ...RESERVED_KEYS,
  ...INSTRUCTION_KEYS,
  "expected_state",
  "initial_state",
  "prompt",
]);

type Section = "instructions" | "setup" | "criteria" | "attributes";
type Entries = [key: string, value: Json][];

/** Returns a cached task that has only an ID, so that all runs of the task share one object. */
export const getIdOnlyTask = createBoundedCache(10_000, createIdOnlyTask);

function getSection(key: string, value: Json): Section {
  if (INSTRUCTION_KEYS.has(key)) return "instructions";
  if (CRITERIA_KEYS.has(key) || CRITERIA_KEY_PREFIX.test(key)) return "criteria";
  if (SETUP_KEY.test(key) || (typeof value === "object" && !ATTRIBUTE_KEYS.has(key))) return "setup";
  return "attributes";
}

/** Parses the task `value`. `field` is its name in error messages, and `defaultId` is used if it has no ID. */
export function parsePlainTask(value: unknown, field: string, defaultId?: string | null): Task {
  const source = normalizeKeys(requireObject(value, field));
  const qualifyKey = (key: string): string => (field ? `${field}.${key}` : key);
  const parseEntries = (key: string): Entries => Object.entries(parseObjectField(source[key], qualifyKey(key)) ?? {});
  const sections: Record<Section, Entries> = {
    instructions: [],
    setup: parseEntries("setup"),
    criteria: parseEntries("criteria"),
    attributes: parseEntries("attributes"),
  };
  const { instructions, setup, criteria, attributes } = sections;
  for (const [key, member] of Object.entries(source)) {
    if (member === null || RESERVED_KEYS.has(key)) continue;
    if (key === "instructions" && isObject(member)) instructions.push(...Object.entries(member));
    else sections[getSection(key, member)].push([key, member]);
  }
  for (const [key, text] of instructions) {
    if (typeof text !== "string" && text !== null) throw createFieldTypeError(qualifyKey(key), "a string", text);
  }
  const hasDefinition = instructions.length + setup.length + criteria.length > 0;
  return {
    id: requireName(source.id ?? source.task_id ?? defaultId, qualifyKey("id")),
    shape: TASK_SHAPES.find((shape) => shape === source.shape) ?? (hasDefinition ? "plain" : "id-only"),
    instructions: Object.fromEntries(instructions.filter(([, text]) => text !== null)) as Task["instructions"],
    setup: Object.fromEntries(setup),
    criteria: Object.fromEntries(criteria),
    attributes: toAttributes(attributes),
  };
}

/** Returns whether the attribute `key` only describes a task. */
export function isLabelKey(key: string): boolean {
  return LABEL_KEY.test(key);
}

/** Returns whether the unknown `key` is read only by graders. Any other unknown key is taken to face the agent. */
export function isAnswerKey(key: string): boolean {
  return ANSWER_KEY.test(key);
}

/** Returns whether the unknown `key` is usually a part of a task's definition. */
export function isContentKey(key: string): boolean {
  return ANSWER_KEY.test(key) || AGENT_INPUT_KEY.test(key);
}

/** Lists the top-level keys of the task `value` that are parsed as attributes but are not known labels. */
export function listUnknownKeys(value: JsonObject): string[] {
  return Object.entries(normalizeKeys(value)).flatMap(([key, member]) =>
    member === null || RESERVED_KEYS.has(key) || isLabelKey(key) || getSection(key, member) !== "attributes" ? [] : key,
  );
}

/** Converts `entries` to task attributes. Null values are dropped, and an array is joined with commas. */
export function toAttributes(entries: [string, Json | undefined][]): Task["attributes"] {
  return Object.fromEntries(
    entries.flatMap(([key, value]) => (value === null || value === undefined ? [] : [[key, toAttributeValue(value)]])),
  );
}

function toAttributeValue(value: Json): string | number | boolean {
  if (Array.isArray(value)) return value.map(toAttributeValue).join(",");
  return typeof value === "object" ? JSON.stringify(value) : value;
}
