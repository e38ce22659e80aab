// Operations on JSON values that also work on a copy-on-write view.
import { getOwnProperty, isObject, type JsonObject } from "../util/json.ts";

/** Returns a deep copy of `value`. It is several times faster than `structuredClone`, and it can copy a proxy. */
export function cloneJson<Value>(value: Value): Value {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(cloneJson) as Value;
  const copy = { ...value };
  for (const key in copy) {
    if (typeof copy[key] === "object") copy[key] = cloneJson(copy[key]);
  }
  return copy;
}

/** Merges `changes` into `target`. Objects are merged recursively; any other value, including a list, is replaced. */
export function mergeInto(target: JsonObject, changes: JsonObject): void {
  for (const [key, value] of Object.entries(changes)) {
    const existing = getOwnProperty(target, key);
    if (isObject(existing) && isObject(value)) {
      mergeInto(existing, value);
      continue;
    }
    // Unlike an assignment, this treats `__proto__` as an ordinary key.
    const descriptor = { value: cloneJson(value), writable: true, enumerable: true, configurable: true };
    Object.defineProperty(target, key, descriptor);
  }
}
