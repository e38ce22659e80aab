// Masks secrets in output. Text must be masked before it is truncated, escaped or wrapped.
import { createBoundedCache } from "./cache.ts";
import { isSecretArgument, isSecretField, MASK, replaceSecrets } from "./secrets.ts";

/** V8 hashes a longer string by its length alone. */
const MAX_CACHED_LENGTH = 16_000;
const MAX_CACHE_SIZE = 2 ** 22;
const CACHE_ENTRY_OVERHEAD = 100;
const SECRET_MAP_NAME = /^(?:secrets|credentials|cookies|api_?keys)$/i;

/** Keys, policies and tool results repeat in a list of runs. */
const maskWithCache = createBoundedCache(
  MAX_CACHE_SIZE,
  (text: string): string => replaceSecrets(text, MASK),
  (text) => text.length + CACHE_ENTRY_OVERHEAD,
);

/** Masks the keys, tokens and passwords in `text`. */
export function maskCredentials(text: string): string {
  return text.length <= MAX_CACHED_LENGTH ? maskWithCache(text) : replaceSecrets(text, MASK);
}

/**
 * Returns `data` with credentials masked in every string, and with a string under a key such as `api_key` masked
 * entirely. `name` is the key of `data` itself. The result shares the subtrees of `data` that need no mask.
 */
export function maskDeep<Data>(data: Data, name = ""): Data {
  if (typeof data === "string") return (data && isSecretField(name, data) ? MASK : maskCredentials(data)) as Data;
  if (typeof data !== "object" || data === null) return data;
  return (Array.isArray(data) ? maskArray(data, name) : maskObject(data as Record<string, unknown>, name)) as Data;
}

function maskArray(items: unknown[], name: string): unknown[] {
  let maskedItems = items;
  for (let index = 0; index < items.length; index++) {
    const item = items[index];
    const masked = typeof item === "string" && isSecretArgument(items[index - 1], item) ? MASK : maskDeep(item, name);
    if (Object.is(masked, item)) continue;
    if (maskedItems === items) maskedItems = [...items];
    maskedItems[index] = masked;
  }
  return maskedItems;
}

function maskObject(object: Record<string, unknown>, name: string): object {
  const isSecretMap = SECRET_MAP_NAME.test(name);
  const keys = Object.keys(object);
  let maskedEntries: [string, unknown][] | undefined;
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index] as string;
    const value = object[key];
    const masked = maskDeep(value, isSecretMap ? name : getFieldName(object, key));
    const maskedKey = maskCredentials(key);
    if (Object.is(masked, value) && maskedKey === key) continue;
    maskedEntries ??= Object.entries(object);
    maskedEntries[index] = [maskedKey, masked];
  }
  return maskedEntries ? Object.fromEntries(maskedEntries) : object;
}

/** Returns the name of the value at `key`. In a difference or a name–value entry, another member has that name. */
function getFieldName(object: Record<string, unknown>, key: string): string {
  let name: unknown;
  if (key === "expected" || key === "got" || key === "from" || key === "to") name = object.path;
  else if (key === "value") name = object.name ?? object.key;
  return typeof name === "string" ? name : key;
}
