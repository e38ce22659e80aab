// Removes credentials from a record, except from its conversation, its task and its environment state.

import { createBoundedCache } from "../util/cache.ts";
import { isObject, type JsonObject } from "../util/json.ts";
import { maskDeep } from "../util/mask.ts";
import {
  classifyName,
  isSecretArgument,
  isSecretField,
  removeTokens,
  replaceSecrets,
  toSnakeCase,
} from "../util/secrets.ts";
import { parseJson } from "./source/parse.ts";
import { rewriteJson } from "./source/rewrite.ts";

/** Keys under which some format stores conversation content. A password there is part of the run, and is retained. */
const CONTENT_KEYS = new Set(
  `messages message content text input output arguments tool_calls choices properties description tool.parameters
  system_prompt global_simulation_guidelines policy prompt instruction instructions`.split(/\s+/),
);
/** Keys that hold the conversation, the task or the environment state, but have another meaning inside settings. */
const CONTENT_KEYS_OUTSIDE_SETTINGS = new Set(
  `traj trajectory history steps ticks turns transcript outputs result args toolCalls toolUseResult observation
  attachments attachment store target system task user_scenario ticket initial_state evaluation_criteria reward_info
  expected_state final_state checks scores submission git_patch parts conversation conversations chat
  toolInvocations`.split(/\s+/),
);
/** Content keys that are also settings. There, a token in a well-known format is removed from them. */
const PROMPT_KEYS = new Set(["system_prompt", "prompt", "instruction", "instructions", "description"]);
const RESULT_KEYS = ["status", "outcome", "result", "passed", "success", "score"];
const SETTINGS_KEY = new RegExp(
  "config|setting|args$|param|option|header|^env|env$|_info$|^metadata$|^agent$|^model$|^plan$|^llm$|" +
    "url$|uri$|endpoint$|base$|proxy$",
);

type KeyKind = "content" | "credential" | "settings" | "other";

const classifyKey = createBoundedCache(10_000, (key: string): KeyKind => {
  if (isContentKey(key)) return "content";
  if (classifyName(key) !== "other") return "credential";
  return SETTINGS_KEY.test(toSnakeCase(key)) ? "settings" : "other";
});

function isContentKey(key: string): boolean {
  if (CONTENT_KEYS.has(key)) return true;
  // The name of a span attribute is a dotted path.
  return key.includes(".") && key.split(".").some((segment) => CONTENT_KEYS.has(segment) || segment === "result");
}

/** Returns `record` without credentials in its `value` and `text`. Returns the same object if it has none. */
export function removeCredentials<T extends { value: unknown; text?: string | Uint8Array }>(record: T): T {
  const value = redactValue(record.value, false);
  if (value === record.value) return record;
  const bytes = record.text === undefined ? undefined : rewriteJson(record.text, record.value, value);
  return { ...record, value, text: typeof record.text === "string" ? bytes?.toString() : bytes };
}

/** Returns the JSON `text` with every secret masked, including in a conversation. Other values keep their spelling. */
export function maskJsonText(text: string): string {
  const value = parseJson(text);
  const masked = maskDeep(value);
  return masked === value ? text : rewriteJson(text, value, masked).toString();
}

/** Returns `settings` as an import would store them, so that they can be compared with a run's config. */
export function removeSettingCredentials(settings: JsonObject): JsonObject {
  return redactObject(settings, true) as JsonObject;
}

/** Returns `value` without credentials. Only changed containers are copied, which `rewriteJson` relies on. */
function redactValue(value: unknown, inSettings: boolean): unknown {
  if (typeof value === "string") return inSettings ? redactString(value) : value;
  if (Array.isArray(value)) return redactArray(value, inSettings);
  return isObject(value) ? redactObject(value, inSettings) : value;
}

function redactString(text: string): string {
  // Some harnesses store their config as JSON inside a string.
  if (text[0] === "{") {
    try {
      const value: unknown = JSON.parse(text);
      const redacted = redactValue(value, true);
      return redacted === value ? text : rewriteJson(text, value, redacted).toString();
    } catch {
      // The string is not JSON, so it is redacted as text.
    }
  }
  return replaceSecrets(text, "");
}

function redactArray(items: unknown[], inSettings: boolean): unknown[] {
  const redactedItems = items.map((item, index) => {
    const isFlagValue = inSettings && typeof item === "string" && isSecretArgument(items[index - 1], item);
    return isFlagValue ? "" : redactValue(item, inSettings);
  });
  return redactedItems.some((item, index) => item !== items[index]) ? redactedItems : items;
}

function redactObject(object: JsonObject, inSettings: boolean): object {
  // Span attributes and container environments are arrays of `{ key, value }` or `{ name, value }` entries.
  const entryName = object.value === undefined ? undefined : (object.key ?? object.name);
  let copy: Record<string, unknown> | undefined;
  for (const key in object) {
    const member = object[key];
    if (typeof member === "number" || typeof member === "boolean") continue;
    const name = key === "value" && typeof entryName === "string" ? entryName : key;
    const kind = classifyKey(name);
    const isPrompt = inSettings && typeof member === "string" && PROMPT_KEYS.has(key);
    if ((kind === "content" && !isPrompt) || (!inSettings && CONTENT_KEYS_OUTSIDE_SETTINGS.has(key))) continue;
    let redacted: unknown;
    if (isPrompt) redacted = removeTokens(member);
    else if (kind === "credential") redacted = redactCredential(name, member, inSettings);
    else redacted = redactValue(member, inSettings || kind === "settings");
    if (redacted === member) continue;
    copy ??= { ...object };
    if (redacted === undefined) delete copy[key];
    else copy[key] = redacted;
  }
  return copy ?? object;
}

/** Returns the part of `value` that is not secret, or undefined if there is none. `name` suggests a credential. */
function redactCredential(name: string, value: unknown, inSettings: boolean): unknown {
  const isUnambiguous = classifyName(name) === "opaque" || classifyName(name) === "credential";
  if (value === null) return inSettings && isUnambiguous ? undefined : value;
  if (typeof value === "string") {
    // Outside settings, a name such as `shard_key` is likely to identify data.
    if (!inSettings && classifyName(name) === "key") return value;
    return isSecretField(name, value) ? undefined : redactValue(value, inSettings);
  }
  if (typeof value !== "object") return value;
  // An object that has a result, such as `{ status: "fail", log: "..." }`, is the record of a test.
  if (isObject(value) && RESULT_KEYS.some((key) => key in value)) return redactObject(value, true);
  const entries = Object.entries(redactValue(value, true) as object).map(([key, item]): [string, unknown] => [
    key,
    redactCredential(name, item, inSettings),
  ]);
  const retained = entries.filter(([, item]) => item !== undefined);
  const originals = Object.values(value);
  if (retained.length === originals.length && retained.every(([, item], index) => item === originals[index])) {
    return retained.length === 0 && inSettings && isUnambiguous ? undefined : value;
  }
  if (retained.length === 0) return undefined;
  return Array.isArray(value) ? retained.map(([, item]) => item) : Object.fromEntries(retained);
}
