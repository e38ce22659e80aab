// Determines a file's layout and first records from its head.
import type { FilePreview } from "../importer.ts";
import { decodeUtf8, parseJson } from "./parse.ts";
import {
  COMMA,
  findValueEnd,
  isClosingBracket,
  isOpeningBracket,
  NEWLINE,
  OPEN_ARRAY,
  OPEN_OBJECT,
  repairTruncatedJson,
  skipWhitespace,
  trimWhitespace,
} from "./scan.ts";

type Layout = FilePreview["layout"];

const MAX_SAMPLES = 32;
/** Sampling stops early once it has `MIN_SAMPLES` samples and has read more than `MAX_SAMPLE_BYTES`. */
const MIN_SAMPLES = 3;
const MAX_SAMPLE_BYTES = 2 ** 17;
const MIN_REPAIRABLE_BYTES = 17;
/** Matches a log line that starts with a bracket, such as `[12:00:01]` or `[WARN]`. */
const BRACKETED_LOG_PREFIX = /^\[[\w ]+[^\w\s,.\]]|^\[[A-Z]/;

function getFirstLines(head: Buffer, maxCount: number): Buffer[] {
  const lines: Buffer[] = [];
  let offset = skipWhitespace(head, 0);
  while (offset < head.length && lines.length < maxCount) {
    const newlineOffset = head.indexOf(NEWLINE, offset);
    const end = newlineOffset < 0 ? head.length : newlineOffset;
    lines.push(trimWhitespace(head, offset, end));
    offset = skipWhitespace(head, end);
  }
  return lines;
}

/** Within one JSON document, a line that is a complete value is never followed by the start of another value. */
function isFollowedByValue(line: Buffer, index: number, lines: Buffer[]): boolean {
  return isOpeningBracket(line[0]) && isClosingBracket(line.at(-1)) && isOpeningBracket(lines[index + 1]?.[0]);
}

/** Returns the layout of the file at `path`, which starts with `head`. */
export function detectLayout(head: Buffer, path: string): Layout {
  const firstLines = getFirstLines(head, 2);
  const [firstLine] = firstLines;
  if (!firstLine) return "other";
  if (isFollowedByValue(firstLine, 0, firstLines)) return "lines";
  if (firstLine[0] === OPEN_ARRAY && !BRACKETED_LOG_PREFIX.test(firstLine.toString("latin1", 0, 40))) return "array";
  const startsWithObject = firstLine[0] === OPEN_OBJECT;
  if (startsWithObject && firstLine.length === 1) return "object";
  const lines = getFirstLines(head, MAX_SAMPLES);
  const objectLineCount = lines.filter((line) => line[0] === OPEN_OBJECT && isClosingBracket(line.at(-1))).length;
  if (/\.(jsonl|ndjson)(\.gz)?$/i.test(path) && (objectLineCount > 0 || startsWithObject)) return "lines";
  // A log may start with a warning or a malformed line.
  if (lines.some(isFollowedByValue) && objectLineCount * 2 > lines.length) return "lines";
  if (startsWithObject) return "object";
  // The log of an agent that crashed early is mostly a stack trace.
  const isEventLog = /\.(txt|log)$/i.test(path) && lines.some((line) => line.indexOf('{"type":') === 0);
  return isEventLog ? "lines" : "other";
}

function* getFirstArrayItems(head: Buffer): Generator<Buffer> {
  let offset = skipWhitespace(head, skipWhitespace(head, 0) + 1);
  for (let count = 0; count < MAX_SAMPLES && offset < head.length && !isClosingBracket(head[offset]); count++) {
    const end = findValueEnd(head, offset);
    yield head.subarray(offset, end < 0 ? undefined : end);
    if (end < 0) return;
    offset = skipWhitespace(head, end);
    if (head[offset] === COMMA) offset = skipWhitespace(head, offset + 1);
  }
}

function getFirstRecords(head: Buffer, layout: Layout, maxLineCount: number): Iterable<Buffer> {
  if (layout === "lines") return getFirstLines(head, maxLineCount);
  if (layout === "array") return getFirstArrayItems(head);
  return layout === "object" ? [trimWhitespace(head)] : [];
}

function tryParseJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** Parses `bytes`, or else a repaired prefix of them, so that the format of a malformed file is still detected. */
function parseSample(bytes: Buffer): unknown {
  let sample = tryParseJson(decodeUtf8(bytes));
  if (!isOpeningBracket(bytes[0])) return sample;
  for (let length = bytes.length; sample === undefined && length >= MIN_REPAIRABLE_BYTES; length >>= 1) {
    sample = tryParseJson(repairTruncatedJson(bytes.subarray(0, length)));
  }
  return sample;
}

/** Returns the first records in `head`, which has the layout `layout`. */
export function parseSamples(head: Buffer, layout: Layout, maxLineCount = MAX_SAMPLES): unknown[] {
  const samples: unknown[] = [];
  let byteCount = 0;
  for (const bytes of getFirstRecords(head, layout, maxLineCount)) {
    const sample = parseSample(bytes);
    if (sample !== undefined) samples.push(sample);
    byteCount += bytes.length;
    if (byteCount > MAX_SAMPLE_BYTES && samples.length >= MIN_SAMPLES) break;
  }
  return samples;
}
