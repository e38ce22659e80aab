// Identifies the object of a call from its arguments.
import { splitToolName } from "../classifiers/tool-kind.ts";
import { isObject, type Json, type JsonObject } from "../util/json.ts";

/** The values that identify an object, in lower case, by the name of their field. */
export type Identity = Map<string, Set<string>>;

const NAMING_FIELD =
  /^(?:ids?|uuid|key|slug|name|number|path|file|filename|url|ref|sku|email|to|recipients?|branch|handle|username)$/;
const MEASURING_FIELD = new RegExp(
  "^(?:amount|price|total|count|quantity|qty|limit|offset|page|size|timeout|retries|retry|attempts?|" +
    "date|time|at|duration|version|reason|code|token|days|seconds|ms)$",
);
const MAX_DEPTH = 6;

/** A short token with a digit in it, such as `p1`, `#W42` or `7`. */
export const looksLikeId = (value: string): boolean => value.length <= 80 && /\d/.test(value) && !/\s/.test(value);

export const normalizeValue = (value: string | number): string => String(value).toLowerCase().replace(/^#/, "");

/** Every text and number in a value, with the names of the fields that lead to it. */
export function* listFields(
  value: Json | undefined,
  skip?: (part: JsonObject) => boolean,
  path: string[] = [],
  depth = 0,
): Generator<[string[], string | number]> {
  if (typeof value === "string" || typeof value === "number") yield [path, value];
  else if (depth > MAX_DEPTH) return;
  else if (Array.isArray(value)) for (const item of value) yield* listFields(item, skip, path, depth + 1);
  else if (isObject(value) && !skip?.(value))
    for (const [key, item] of Object.entries(value)) yield* listFields(item, skip, [...path, key], depth + 1);
}

/** The fields that name an object: by their name, by the look of their value, or by coming first. */
export function getIdentity(args: Json | undefined): Identity {
  const identity: Identity = new Map();
  let first = true;
  for (const [path, raw] of listFields(args)) {
    const field = path.at(-1) ?? "";
    const value = normalizeValue(raw);
    const kind = splitToolName(field).at(-1) ?? "";
    const names = NAMING_FIELD.test(kind) || looksLikeId(value) || (first && !/\s/.test(value));
    first = false;
    if (names && value && value.length <= 300 && !MEASURING_FIELD.test(kind))
      identity.set(field, (identity.get(field) ?? new Set()).add(value));
  }
  return identity;
}

/**
 * The part of an identity that is the tool's own object, as `order_id` is for `refund_order` and `payment_id` is
 * not.
 */
export function getPrimaryIdentity(identity: Identity, tool: string): Identity {
  const nouns = new Set(splitToolName(tool));
  const isOwn = ([word = "", ...more]: string[]): boolean =>
    nouns.has(word) || word === "file" || (more.length === 0 && NAMING_FIELD.test(word));
  const own = [...identity].filter(([field]) => isOwn(splitToolName(field)));
  return new Map(own.length > 0 ? own.slice(0, 1) : [...identity].slice(0, 1));
}

export function listValues(identity: Identity): string[] {
  return [...identity.values()].flatMap((values) => [...values]);
}

/** The names and numbers in a text. */
export function extractTokens(text: string): Set<string> {
  return new Set((text.match(/[\w@/](?:[\w@/.+-]{0,200}\w)?/g) ?? []).map(normalizeValue));
}

/** Whether a field that both have holds different objects. */
export function hasConflict(first: Identity, second: Identity): boolean {
  return [...first].some(
    ([field, values]) => second.has(field) && ![...values].every((value) => second.get(field)?.has(value)),
  );
}
