import { createBoundedCache } from "./cache.ts";

/** Any JSON value. */
export type Json = null | boolean | number | string | Json[] | JsonObject;
/** A JSON object. */
export type JsonObject = { [key: string]: Json };

const MAX_UNSAFE_NUMBER_SEARCH_DEPTH = 100;
const NEEDS_ESCAPING = /[^ !#-[\]-~]/;

/** Returns whether `value` is an object other than null or an array. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Serializes `value` as JSON with sorted keys, so that equal values produce equal text. */
export function toCanonicalJson(value: unknown): string {
  // For a short value, a call of JSON.stringify costs more than its work.
  if (typeof value === "string" && value.length < 100 && !NEEDS_ESCAPING.test(value)) return `"${value}"`;
  if (value === null || typeof value === "boolean" || Number.isFinite(value)) return `${value}`;
  if (typeof value !== "object") return JSON.stringify(value) ?? "null";
  let text = "";
  if (Array.isArray(value)) {
    for (const item of value) text += text ? `,${toCanonicalJson(item)}` : toCanonicalJson(item);
    return `[${text}]`;
  }
  const keys = Object.keys(value);
  if (keys.length > 1) keys.sort();
  for (const key of keys) {
    const member = (value as JsonObject)[key];
    if (member !== undefined) text += `${text ? "," : ""}${serializeKey(key)}${toCanonicalJson(member)}`;
  }
  return `{${text}}`;
}

const serializeKey = createBoundedCache(
  2 ** 18,
  (key: string): string => `${JSON.stringify(key)}:`,
  (key) => key.length + 30,
);

/** Returns the dotted paths, below `path`, at which `before` and `after` differ. An array is compared as one value. */
export function findChangedPaths(before: unknown, after: unknown, path = ""): string[] {
  if (!isObject(before) || !isObject(after)) return toCanonicalJson(before) === toCanonicalJson(after) ? [] : [path];
  const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])].sort();
  return keys.flatMap((key) =>
    findChangedPaths(getOwnProperty(before, key), getOwnProperty(after, key), path ? `${path}.${key}` : key),
  );
}

/** Returns `object[key]`, or `undefined` if `key` is absent or inherited. */
export function getOwnProperty(object: JsonObject, key: string): Json | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/**
 * Returns whether `value` contains a number outside the safe integer range, or is nested deeper than
 * `remainingDepth`. Traversing the value is faster than searching its text.
 */
function mayContainUnsafeNumber(value: unknown, remainingDepth: number): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (typeof value !== "object" || value === null) return false;
  if (remainingDepth === 0) return true;
  if (Array.isArray(value)) {
    for (const item of value) {
      if (typeof item !== "string" && mayContainUnsafeNumber(item, remainingDepth - 1)) return true;
    }
    return false;
  }
  for (const key in value) {
    const member = (value as JsonObject)[key];
    if (typeof member !== "string" && mayContainUnsafeNumber(member, remainingDepth - 1)) return true;
  }
  return false;
}

/** Returns whether `digits` is unchanged by conversion to a number and back. */
export function isExactNumber(digits: string): boolean {
  return String(Number(digits)) === digits;
}

/**
 * Parses `text` like JSON.parse, but returns an integer that would lose digits, such as a 20-digit ID, as a string.
 * `checkDepth` is called with the value unless that is known to have at most 100 levels.
 */
export function parseJsonLossless(text: string, checkDepth?: (value: Json) => void): Json {
  // The unmodified text is parsed first, so that a syntax error has the correct position.
  const value = JSON.parse(text);
  if (!mayContainUnsafeNumber(value, MAX_UNSAFE_NUMBER_SEARCH_DEPTH)) return value;
  checkDepth?.(value);
  let inString = false;
  const quotedText = text.replace(/\\.|"|(?<![\w.+-])-?\d{16,}(?![\d.eE])/g, (token) => {
    if (token === '"') inString = !inString;
    return inString || token === '"' || isExactNumber(token) ? token : `"${token}"`;
  });
  return quotedText.length === text.length ? value : JSON.parse(quotedText);
}
