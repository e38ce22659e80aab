// Assembles a run that spans several lines or files into one JSON value, and preserves the source bytes of each part.

import { basename } from "node:path";
import { InputError } from "../../util/errors.ts";
import type { JsonRecord, RawRunRecord, RecordError, SourceFile } from "../importer.ts";
import { MAX_RECORD_BYTES, TOO_LARGE } from "../source/limits.ts";
import { isRecordError } from "../source/parse.ts";
import { joinItems, joinMembers, memberTextsByValue } from "../source/rewrite.ts";

/** A parsed JSON value and its source bytes. */
export type JsonPart = Pick<JsonRecord, "value" | "text">;

/** Creates a part by serializing `value`. */
export function toJsonPart(value: unknown): JsonPart {
  return { value, text: Buffer.from(JSON.stringify(value)) };
}

/** Combines `parts` into a JSON array. */
export function createArrayPart(parts: JsonPart[]): JsonPart {
  const texts = checkTotalSize(parts).map(({ text }) => text);
  const value = parts.map((part) => part.value);
  memberTextsByValue.set(value, () => new Map(Object.entries(texts)));
  return { value, text: joinItems(texts) };
}

/** Combines `parts` into a JSON object, omitting the undefined ones. */
export function createObjectPart(parts: Record<string, JsonPart | undefined>): JsonPart {
  const entries = Object.entries(parts).filter((entry): entry is [string, JsonPart] => entry[1] !== undefined);
  checkTotalSize(entries.map(([, part]) => part));
  const members = entries.map(([key, part]): [string, Uint8Array] => [key, part.text]);
  const value = Object.fromEntries(entries.map(([key, part]) => [key, part.value]));
  memberTextsByValue.set(value, () => new Map(members));
  return { value, text: joinMembers(members) };
}

/** Returns `parts`, or throws if together they exceed `MAX_RECORD_BYTES`. */
function checkTotalSize(parts: JsonPart[]): JsonPart[] {
  if (parts.reduce((total, { text }) => total + text.length, 0) > MAX_RECORD_BYTES) throw new InputError(TOO_LARGE);
  return parts;
}

/** Wraps `value` as the `shared` field of a run record: data common to a file's records, or parsed from its path. */
export function toSharedValues(value: unknown): RawRunRecord["shared"] {
  return [{ value, text: JSON.stringify(value) }];
}

/** Prefixes the location of an error with the name of `file`, for a file that was opened through another file. */
export function addFileToLocation(file: SourceFile, { location, reason }: RecordError): RecordError {
  return { location: [basename(file.path), location].filter(Boolean).join(", "), reason };
}

/** Reads the first JSON value of `file`. If it is invalid, appends the error to `errors` and returns undefined. */
export async function readJsonPart(file: SourceFile | undefined, errors: RecordError[]): Promise<JsonPart | undefined> {
  if (!file) return undefined;
  for await (const record of file.readRecords()) {
    if (!isRecordError(record)) return record;
    errors.push(addFileToLocation(file, record));
    break;
  }
  return undefined;
}

/** Yields each record of `file` as a run, with `runFields` merged in. */
export async function* readRunPerRecord(
  file: SourceFile,
  runFields: Partial<RawRunRecord>,
): AsyncIterable<RawRunRecord | RecordError> {
  for await (const record of file.readRecords()) yield isRecordError(record) ? record : { ...record, ...runFields };
}

/** Yields one run whose messages or events are the records of `file`, with `runFields` merged in. */
export async function* readRecordsAsRun(
  file: SourceFile,
  runFields: Partial<RawRunRecord>,
): AsyncIterable<RawRunRecord | RecordError> {
  const parts: JsonPart[] = [];
  let byteCount = 0;
  for await (const record of file.readRecords()) {
    if (isRecordError(record)) {
      yield record;
      // The null placeholder preserves the indexes of the later turns.
      parts.push(toJsonPart(null));
      continue;
    }
    byteCount += record.text.length;
    if (byteCount > MAX_RECORD_BYTES) throw new InputError(TOO_LARGE);
    parts.push(record);
  }
  yield { location: "", ...createArrayPart(parts), ...runFields };
}
