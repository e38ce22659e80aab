// Reads logs with one JSON event per line. A log is stored as the array of its lines, with non-JSON lines as strings.

import type { Stop } from "../../model/trajectory.ts";
import { InputError } from "../../util/errors.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import type { JsonRecord, RawRunRecord, RecordError, SourceFile } from "../importer.ts";
import { MAX_RECORD_BYTES, TOO_LARGE } from "../source/limits.ts";
import { decodeUtf8, isRecordError } from "../source/parse.ts";
import { splitLines } from "../source/split.ts";
import { addFileToLocation, createArrayPart, type JsonPart, toJsonPart } from "./json-parts.ts";
import { inferExperimentFromDirectory } from "./path-names.ts";
import { MAX_REASON_LENGTH } from "./stop.ts";
import { markInvalidRecord } from "./unread.ts";

const STACK_FRAME = /^\s*at \S.{0,300}:\d+|^Traceback \(most recent|^thread .{0,100}panicked/;
const EXCEPTION_LINE = /^(?:Uncaught )?[\w.$]{0,80}(?:Error|Exception)(?: \[\w+\])?:/;
const FATAL_ERROR_LINE = /^(?:error|panic|FATAL ERROR):|^Killed$|Segmentation fault/;
/** Matches a message on stderr, which harnesses redirect to the same file as stdout. */
const DIAGNOSTIC_LINE = /^[^{]{0,60}(?:\b(?:warn|error|info|debug|note)|warning\b|\bstdin\b)/i;

interface ReadLogOptions {
  /**
   * Returns the run ID if `event` starts a run, otherwise undefined.
   * Set it only for captured process output, which can contain several runs and stderr diagnostics.
   */
  getStartedRunId?(event: JsonObject): unknown;
}

/** Yields one record per run in `file`, and an error per invalid line. A stack trace that ends a run is no error. */
export async function* readLog(
  file: SourceFile,
  { getStartedRunId }: ReadLogOptions = {},
): AsyncIterable<JsonRecord | RecordError> {
  const isCapturedOutput = getStartedRunId !== undefined;
  let run = { location: "", lines: [] as JsonPart[], byteCount: 0 };
  let runId: unknown;
  let hasEvents = false;
  // The invalid lines since the last event. What follows them determines whether they are errors.
  let invalidLines: RecordError[] = [];

  const appendLine = (line: JsonPart): void => {
    run.byteCount += line.text.length;
    if (run.byteCount > MAX_RECORD_BYTES) throw new InputError(TOO_LARGE);
    run.lines.push(line);
  };

  for await (const record of readLines(file)) {
    if (isRecordError(record) || !isObject(record.value)) {
      const error = toLineError(record);
      invalidLines.push(error);
      appendLine(toJsonPart(error.raw ?? ""));
      continue;
    }
    const startedRunId = getStartedRunId?.(record.value);
    const startsNextRun = startedRunId !== undefined && runId !== undefined && startedRunId !== runId;
    if (invalidLines.length > 0) {
      yield* selectLineErrors(invalidLines, { isCapturedOutput, isAfterEvent: hasEvents, isRunEnd: startsNextRun });
      invalidLines = [];
    }
    if (startsNextRun) {
      yield { location: run.location, ...createArrayPart(run.lines) };
      run = { location: record.location, lines: [], byteCount: 0 };
    }
    runId = startedRunId ?? runId;
    hasEvents = true;
    appendLine(record);
  }
  yield* selectLineErrors(invalidLines, { isCapturedOutput, isAfterEvent: hasEvents, isRunEnd: true });
  if (hasEvents) yield { location: run.location, ...createArrayPart(run.lines) };
}

/** Yields the runs of a log `file` that needs no other file, with the experiment inferred from its path. */
export async function* readLogRuns(
  file: SourceFile,
  options?: ReadLogOptions,
): AsyncIterable<RawRunRecord | RecordError> {
  for await (const record of readLog(file, options)) {
    yield isRecordError(record) ? record : { ...record, inferred_run: inferExperimentFromDirectory(file.path) };
  }
}

/** Returns the lines of `file`, a log that is part of another file's run, and appends its errors to `errors`. */
export async function readCompanionLog(file: SourceFile, errors: RecordError[]): Promise<JsonPart | undefined> {
  let log: JsonPart | undefined;
  for await (const record of readLog(file)) {
    if (isRecordError(record)) errors.push(addFileToLocation(file, record));
    else log = record;
  }
  return log;
}

function readLines(file: SourceFile): ReturnType<SourceFile["readRecords"]> {
  // A log with one event followed by plain text is detected as the "object" layout.
  const startsWithEventLine = file.layout === "object" && file.head.toString("latin1", 0, 2) === '{"';
  return startsWithEventLine ? splitLines(file.chunks()) : file.readRecords();
}

function toLineError(record: JsonRecord | RecordError): RecordError {
  if (isRecordError(record)) return record;
  return { location: record.location, reason: "expected an object", raw: decodeUtf8(record.text) };
}

/** Returns the consecutive `invalidLines` to report: none for a stack trace, and never a stderr diagnostic. */
function selectLineErrors(
  invalidLines: RecordError[],
  context: { isCapturedOutput: boolean; isAfterEvent: boolean; isRunEnd: boolean },
): RecordError[] {
  const { isCapturedOutput, isAfterEvent, isRunEnd } = context;
  // In captured output, buffered events can be flushed after the stack trace.
  const isCrash = invalidLines.some(({ raw = "" }) =>
    isRunEnd ? isStackTraceLine(raw) : isCapturedOutput && STACK_FRAME.test(raw),
  );
  if (isCrash) return [];
  if (!isCapturedOutput) return invalidLines;
  const isDiagnostic = (line: string): boolean => (isAfterEvent ? DIAGNOSTIC_LINE.test(line) : !line.startsWith("{"));
  return invalidLines.filter(({ raw }) => !raw || !isDiagnostic(raw));
}

/**
 * Returns why the run in `lines` stopped. `eventStop` is the stop that its events report, and has priority unless it
 * is null or `finished`. Otherwise the run crashed if the log ends with a stack trace, or if `eventStop` is null and
 * the log contains a stack frame.
 */
export function inferLogStop(lines: Json[], eventStop: Stop | null): Stop | null {
  if (eventStop && eventStop.kind !== "finished") return eventStop;
  const trailingLines = getTextLines(lines.slice(lines.findLastIndex(isObject) + 1));
  if (trailingLines.some(isStackTraceLine)) return createCrashStop(trailingLines);
  if (eventStop) return eventStop;
  const textLines = getTextLines(lines);
  return textLines.some((line) => STACK_FRAME.test(line)) ? createCrashStop(textLines) : null;
}

/** Marks each of `lines` that is a truncated or corrupt event as unread. Other text is output of the process. */
export function markCorruptLines(lines: Json[]): void {
  for (const line of lines) {
    if (isObject(line)) continue;
    const isEventFragment =
      typeof line !== "string" || /^$|^\s*\{"/.test(line) || (line.includes('":') && !DIAGNOSTIC_LINE.test(line));
    if (isEventFragment) markInvalidRecord();
  }
}

function getTextLines(lines: Json[]): string[] {
  return lines.filter((line) => typeof line === "string");
}

function createCrashStop(textLines: string[]): Stop {
  const reason = textLines.map((line) => line.slice(0, MAX_REASON_LENGTH)).find(isErrorLine);
  return { kind: "crash", reason: reason ?? "stack trace" };
}

function isStackTraceLine(line: string): boolean {
  return STACK_FRAME.test(line) || isErrorLine(line.slice(0, MAX_REASON_LENGTH));
}

function isErrorLine(line: string): boolean {
  return EXCEPTION_LINE.test(line) || FATAL_ERROR_LINE.test(line);
}
