import { isUtf8 } from "node:buffer";
import { NOT_UTF8 } from "../../util/document.ts";
import { getErrorMessage, InputError } from "../../util/errors.ts";
import { parseJsonLossless } from "../../util/json.ts";
import type { JsonRecord, RecordError } from "../importer.ts";
import { isTooDeep, TOO_DEEP } from "./limits.ts";
import { replaceNonFiniteNumbers } from "./scan.ts";

export function isRecordError(record: object): record is RecordError {
  return "reason" in record;
}

export function formatRecordError({ location, reason }: RecordError): string {
  return location ? `${location}: ${reason}` : reason;
}

/** Returns a Buffer that shares its memory with `bytes`. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function decodeUtf8(bytes: Uint8Array): string {
  return asBuffer(bytes).toString("utf8");
}

/** Parses the JSON `text`. The bare `NaN` and `Infinity` that Python writes are read as null. */
export function parseJson(text: string, checkDepth?: (value: unknown) => void): unknown {
  try {
    return parseJsonLossless(text, checkDepth);
  } catch (error) {
    if (!/NaN|Infinity/.test(text)) throw error;
    return parseJsonLossless(replaceNonFiniteNumbers(text), checkDepth);
  }
}

/** Parses `bytes` as the record at `location`. Returns a `RecordError` if they are invalid. */
export function parseRecord(bytes: Buffer, location: string): JsonRecord | RecordError {
  if (!isUtf8(bytes)) return { location, reason: NOT_UTF8 };
  const text = bytes.toString();
  try {
    return { value: parseJson(text, assertDepthLimit), text: bytes, location };
  } catch (error) {
    if (error instanceof InputError) return { location, reason: error.message };
    return { location, reason: `malformed JSON: ${describeParseError(error, text)}`, raw: text };
  }
}

function assertDepthLimit(value: unknown): void {
  if (isTooDeep(value)) throw new InputError(TOO_DEEP);
}

/** Formats V8's `error` for `text`, without the excerpt that it quotes, which may contain a credential. */
function describeParseError(error: unknown, text: string): string {
  const message = getErrorMessage(error);
  const match = /^(.*?)(?: in JSON)? at position (\d+)/.exec(message);
  if (!match) return message.replace(/, (?:\.\.\.)?".*$|^".*" is /s, "").replace(/\s+/g, " ");
  const [, cause, offset] = match;
  const precedingText = text.slice(0, Number(offset));
  const line = precedingText.split("\n").length;
  const column = precedingText.length - precedingText.lastIndexOf("\n");
  return line > 1 ? `${cause} at line ${line}, column ${column} of the record` : `${cause} at column ${column}`;
}
