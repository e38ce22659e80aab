import { isObject } from "../../util/json.ts";
import { asBuffer } from "./parse.ts";
import {
  CLOSE_ARRAY,
  COMMA,
  findStringEnd,
  findValueEnd,
  isClosingBracket,
  OPEN_ARRAY,
  OPEN_OBJECT,
  skipWhitespace,
} from "./scan.ts";

/** The source bytes of the members of each value that was assembled from several records, by index or key. */
export const memberTextsByValue = new WeakMap<object, () => Map<string, Uint8Array>>();

/**
 * Returns the source bytes of each value in the array or object in `bytes`, by index or key. The last of duplicate keys
 * wins, as in JSON.parse.
 */
function splitMemberTexts(bytes: Buffer): Map<string, Uint8Array> {
  const texts = new Map<string, Uint8Array>();
  const containerOffset = skipWhitespace(bytes, 0);
  let offset = skipWhitespace(bytes, containerOffset + 1);
  while (offset < bytes.length && !isClosingBracket(bytes[offset])) {
    let key = String(texts.size);
    if (bytes[containerOffset] === OPEN_OBJECT) {
      const keyEnd = findStringEnd(bytes, offset);
      key = JSON.parse(bytes.toString("utf8", offset, keyEnd));
      const colonOffset = skipWhitespace(bytes, keyEnd);
      offset = skipWhitespace(bytes, colonOffset + 1);
    }
    const end = findValueEnd(bytes, offset);
    if (end < 0) break;
    texts.set(key, bytes.subarray(offset, end));
    offset = skipWhitespace(bytes, end);
    if (bytes[offset] === COMMA) offset = skipWhitespace(bytes, offset + 1);
  }
  return texts;
}

/**
 * Serializes `edited`, a modified copy of `original`, which was parsed from `text`. Values that both share by
 * reference are copied from `text`, which preserves number literals such as `33.0` and 20-digit IDs.
 */
export function rewriteJson(text: string | Uint8Array | undefined, original: unknown, edited: unknown): Buffer {
  const bytes = typeof text === "string" ? Buffer.from(text) : text && asBuffer(text);
  if (bytes && original === edited) return bytes;
  const isArray = Array.isArray(edited);
  const isSameContainerType = isArray ? Array.isArray(original) : isObject(edited) && isObject(original);
  if (!bytes || !isSameContainerType) return Buffer.from(JSON.stringify(edited));
  const texts = memberTextsByValue.get(original as object)?.() ?? splitMemberTexts(bytes);
  const members = Object.entries(edited as object).map(([key, member]): [string, Uint8Array] => [
    key,
    rewriteJson(texts.get(key), (original as Record<string, unknown>)[key], member),
  ]);
  return isArray ? joinItems(members.map(([, memberText]) => memberText)) : joinMembers(members);
}

/** Returns the JSON array whose items have the source bytes `texts`. */
export function joinItems(texts: Uint8Array[]): Buffer {
  const bytes = Buffer.allocUnsafe(texts.reduce((total, text) => total + text.length + 1, texts.length > 0 ? 1 : 2));
  let offset = 0;
  for (const text of texts) {
    bytes[offset] = COMMA;
    bytes.set(text, offset + 1);
    offset += text.length + 1;
  }
  bytes[0] = OPEN_ARRAY;
  bytes[bytes.length - 1] = CLOSE_ARRAY;
  return bytes;
}

/** Returns the JSON object whose `members` are keys and the source bytes of their values. */
export function joinMembers(members: [string, Uint8Array][]): Buffer {
  const chunks = members.flatMap(([key, text], index) => [
    Buffer.from(`${index ? "," : ""}${JSON.stringify(key)}:`),
    text,
  ]);
  return Buffer.concat([Buffer.from("{"), ...chunks, Buffer.from("}")]);
}
