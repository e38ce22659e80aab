import { setImmediate } from "node:timers/promises";
import type { SourceRecord, Trajectory } from "../model/trajectory.ts";
import { createBoundedCache } from "../util/cache.ts";
import { describeFileError } from "../util/document.ts";
import { InputError } from "../util/errors.ts";
import { removeCredentials } from "./credentials.ts";
import { inferExperimentName } from "./experiment-name.ts";
import { FILES_PER_EVENT_LOOP_TURN, getDisplayPath, ImportPlan, type InputFile } from "./import-plan.ts";
import type { ImportEvent, ImportedRun, Importer, RawRunRecord, RecordError, SharedValue } from "./importer.ts";
import { memoizeByObject } from "./memoize.ts";
import { getImporter } from "./registry.ts";
import { parseWithAccounting } from "./shared/unread.ts";
import { isTooDeep, MAX_CONSECUTIVE_ERRORS, TOO_DEEP, TOO_MANY_ERRORS } from "./source/limits.ts";
import { decodeUtf8, formatRecordError, isRecordError, parseJson } from "./source/parse.ts";

export type { ImportEvent, ImportedRun, ImportedSnapshot } from "./importer.ts";
export { FORMAT_NAMES } from "./registry.ts";

export interface ReadOptions {
  /** The format of each file argument. From a directory, only files in this format are read. */
  format?: string;
  /** Called before the first run is read, with the files that will be read. */
  onFilesDetected?(files: { path: string; format: string }[]): void;
}

const MAX_CACHED_TEXT_LENGTH = 2 ** 24;

const parseSharedText = createBoundedCache(MAX_CACHED_TEXT_LENGTH, parseJson, (text) => text.length);
const toSharedValue = (text: string): SharedValue => ({ text, value: parseSharedText(text) });
const getRedactionCacheEntry = createBoundedCache(
  MAX_CACHED_TEXT_LENGTH,
  (_text: string): { redacted?: SharedValue } => ({}),
  (text) => text.length,
);

/**
 * Removes the credentials from `shared`. Equal texts return the same object, so that a task or header that many files
 * repeat is redacted and fingerprinted once.
 */
const redactSharedValue = memoizeByObject((shared: SharedValue): SharedValue => {
  const entry = getRedactionCacheEntry(shared.text);
  entry.redacted ??= removeCredentials(shared);
  return entry.redacted;
});

/** Returns the trajectory of a stored record. Records with equal `shared` texts share their task and config objects. */
export function deriveTrajectory({ format, text, shared }: SourceRecord): Trajectory {
  const value = parseJson(typeof text === "string" ? text : decodeUtf8(text));
  return parseWithAccounting(getImporter(format), value, shared.map(parseSharedText));
}

/** Parses a stored record as an import would. The `text` of the result is the same object unless it had credentials. */
export function reparseSource({ format, text, shared }: SourceRecord): Pick<ImportedRun, "trajectory" | "source"> {
  const value = parseJson(typeof text === "string" ? text : decodeUtf8(text));
  return parseRunRecord({ location: "", value, text, shared: shared.map(toSharedValue) }, getImporter(format));
}

/**
 * Streams the runs in `paths`, which are files, directories, or `-` for standard input. Invalid input yields a
 * `rejected` event, and reading continues.
 */
export async function* readRuns(paths: string[], options: ReadOptions = {}): AsyncIterable<ImportEvent> {
  const plan = new ImportPlan(options.format === undefined ? undefined : getImporter(options.format));
  try {
    for (const path of paths) await plan.addPath(path);
    const directoriesWithoutRuns = new Set(plan.directories);
    const inputs = plan.takeFiles();
    options.onFilesDetected?.(
      inputs.flatMap((input) => (input.importer ? { path: getDisplayPath(input), format: input.importer.name } : [])),
    );
    for (const [index, input] of inputs.entries()) {
      let isRelated = false;
      for await (const event of readInputFile(plan, input)) {
        isRelated ||= event.kind !== "unrelated";
        yield event;
      }
      if (isRelated) {
        for (const inputPath of plan.getInputPaths(input)) directoriesWithoutRuns.delete(inputPath);
      }
      // Small files are read synchronously, so signals and timers need a turn of the event loop.
      if (index % FILES_PER_EVENT_LOOP_TURN === 0) await setImmediate();
    }
    const format = options.format ? `the ${options.format} format` : "a supported format";
    for (const { argument } of directoriesWithoutRuns) {
      yield createRejection(argument, `the directory contains no runs in ${format}`);
    }
  } finally {
    plan.close();
  }
}

function createRejection(file: string, reason: string): ImportEvent {
  return { kind: "rejected", file, reason: reason.replace(/\s+/g, " ") };
}

async function* readInputFile(plan: ImportPlan, input: InputFile): AsyncIterable<ImportEvent> {
  const { importer, error: detectionError } = input;
  const file = getDisplayPath(input);
  if (detectionError || !importer) {
    yield detectionError ? createRejection(file, detectionError) : { kind: "unrelated", file };
    return;
  }
  const defaultExperiment = inferExperimentName(input.path);
  let isEmpty = true;
  let consecutiveErrorCount = 0;
  try {
    for await (const record of importer.read(await plan.openFile(input))) {
      isEmpty = false;
      const event = toImportEvent(record, importer, file, defaultExperiment);
      consecutiveErrorCount = event.kind === "run" ? 0 : consecutiveErrorCount + 1;
      if (consecutiveErrorCount > MAX_CONSECUTIVE_ERRORS) {
        throw new InputError(formatRecordError({ location: record.location, reason: TOO_MANY_ERRORS }));
      }
      yield event;
    }
    if (!isEmpty) return;
    // In a directory, a valid file without runs, such as the log of a cancelled job, is not an error.
    if (input.inputPath.isDirectory) yield { kind: "unrelated", file };
    else yield createRejection(file, `the file contains no runs (read as ${importer.name})`);
  } catch (error) {
    yield createRejection(file, describeFileError(error));
  }
}

function toImportEvent(
  record: RawRunRecord | RecordError,
  importer: Importer,
  file: string,
  defaultExperiment: string,
): ImportEvent {
  if (isRecordError(record)) return createRejection(file, formatRecordError(record));
  try {
    const { trajectory, source } = parseRunRecord(record, importer);
    const inferred_run = record.inferred_run ?? defaultExperiment;
    return { kind: "run", file, trajectory, source, inferred_run, snapshot: record.snapshot };
  } catch (error) {
    return createRejection(file, formatRecordError({ location: record.location, reason: describeFileError(error) }));
  }
}

/** Removes the credentials from `record`, and returns its trajectory and the source to store. */
function parseRunRecord(record: RawRunRecord, importer: Importer): Pick<ImportedRun, "trajectory" | "source"> {
  if (record.text === undefined && isTooDeep(record.value)) throw new InputError(TOO_DEEP);
  const { value, text } = removeCredentials(record);
  const shared = record.shared?.map(redactSharedValue) ?? [];
  const sharedValues = shared.map((part) => part.value);
  const trajectory = parseWithAccounting(importer, value, sharedValues);
  checkArgumentDepth(trajectory);
  return {
    trajectory,
    source: { format: importer.name, text: text ?? JSON.stringify(value), shared: shared.map((part) => part.text) },
  };
}

/** Checks the depth of tool call arguments. They are often JSON inside a string, which the record's check misses. */
function checkArgumentDepth({ turns }: Trajectory): void {
  for (const turn of turns) {
    for (const call of turn.calls) {
      if (isTooDeep(call.arguments)) throw new InputError(`the arguments at turn ${call.turn} are ${TOO_DEEP}`);
    }
  }
}
