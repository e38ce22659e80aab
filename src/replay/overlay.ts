// Copy-on-write views, which let all runs share one parsed database.
import { getOwnProperty, isObject, type Json, type JsonObject } from "../util/json.ts";
import { cloneJson } from "./values.ts";

/** The key under which a view exposes its `Overlay`. */
const OVERLAY = Symbol("overlay");

/** A field of a record with more keys than this, such as a flight's dates, gets its own view instead of a copy. */
const MAX_COPIED_FIELD_KEYS = 8;

/** The proxy handler of a mutable view of `base`. Each entry is copied with `copyValue` on first access. */
class Overlay implements ProxyHandler<object> {
  /** The entries that were read or written. The value of a deleted entry is `undefined`. */
  readonly accessed = new Map<string, Json | undefined>();
  readonly base: JsonObject;
  private readonly copyValue: (value: Json) => Json;

  constructor(base: JsonObject, copyValue: (value: Json) => Json) {
    this.base = base;
    this.copyValue = copyValue;
  }

  /** Returns the entry `key` without copying it. */
  peek(key: string): Json | undefined {
    return this.accessed.has(key) ? this.accessed.get(key) : peekEntry(this.base, key);
  }

  get(_target: object, key: string | symbol): unknown {
    if (typeof key === "symbol") return key === OVERLAY ? this : undefined;
    const cached = this.accessed.get(key);
    if (cached !== undefined || this.accessed.has(key)) return cached;
    const original = peekEntry(this.base, key);
    if (original === undefined) return undefined;
    const value = this.copyValue(original);
    this.accessed.set(key, value);
    return value;
  }

  set(_target: object, key: string, value: Json | undefined): boolean {
    this.accessed.set(key, value);
    return true;
  }

  defineProperty(target: object, key: string, { value }: PropertyDescriptor): boolean {
    return this.set(target, key, value);
  }

  deleteProperty(target: object, key: string): boolean {
    return this.set(target, key, undefined);
  }

  has(_target: object, key: string): boolean {
    return this.peek(key) !== undefined;
  }

  ownKeys(): string[] {
    const keys = new Set(listKeys(this.base));
    for (const [key, value] of this.accessed) {
      if (value === undefined) keys.delete(key);
      else keys.add(key);
    }
    return [...keys];
  }

  getOwnPropertyDescriptor(target: object, key: string): PropertyDescriptor | undefined {
    if (!this.has(target, key)) return undefined;
    // A getter, so that listing the keys of a table does not copy its records.
    return { get: () => this.get(target, key), enumerable: true, configurable: true };
  }
}

function createView(base: JsonObject, copyValue: (value: Json) => Json): JsonObject {
  return new Proxy({}, new Overlay(base, copyValue)) as JsonObject;
}

function getOverlay(object: JsonObject): Overlay | undefined {
  return (object as { [OVERLAY]?: Overlay })[OVERLAY];
}

/** Returns the own entry `key` of `object`, which may be a view, without copying it. It must not be mutated. */
export function peekEntry(object: JsonObject, key: string): Json | undefined {
  const overlay = getOverlay(object);
  return overlay ? overlay.peek(key) : getOwnProperty(object, key);
}

/** Returns the keys of `object`. For a view, it is several times faster than `Object.keys`. */
export function listKeys(object: JsonObject): string[] {
  return getOverlay(object)?.ownKeys() ?? Object.keys(object);
}

function copyTable(table: Json): Json {
  return isObject(table) ? createView(table, copyRecord) : cloneJson(table);
}

function copyRecord(record: Json): Json {
  if (!isObject(record)) return cloneJson(record);
  const copy = { ...record };
  for (const key in copy) {
    const field = copy[key] as Json;
    const isLargeObject = isObject(field) && listKeys(field).length > MAX_COPIED_FIELD_KEYS;
    copy[key] = isLargeObject ? createView(field, cloneJson) : cloneJson(field);
  }
  return copy;
}

/** Creates a mutable view that leaves `tables` unchanged. In a table keyed by ID, only accessed records are copied. */
export function createCopyOnWriteView(tables: JsonObject): JsonObject {
  return createView(tables, copyTable);
}

/**
 * Returns the keys accessed in `left` or `right` if each is the same object or a view of it, and `undefined` otherwise.
 * They can differ only at those keys.
 */
export function getAccessedKeys(left: JsonObject, right: JsonObject): string[] | undefined {
  const leftOverlay = getOverlay(left);
  const rightOverlay = getOverlay(right);
  if (leftOverlay?.base === right) return [...leftOverlay.accessed.keys()];
  if (rightOverlay?.base === left) return [...rightOverlay.accessed.keys()];
  if (!leftOverlay || leftOverlay.base !== rightOverlay?.base) return undefined;
  const keys = [...leftOverlay.accessed.keys()];
  for (const key of rightOverlay.accessed.keys()) {
    if (!leftOverlay.accessed.has(key)) keys.push(key);
  }
  return keys;
}
