// Imports @vercel/agent-eval: results/EXPERIMENT/TIMESTAMP/EVAL/summary.json, with a run-N directory per saved run.
import { basename, dirname, join, sep } from "node:path";
import { InputError } from "../../util/errors.ts";
import { isObject, type JsonObject } from "../../util/json.ts";
import { parseCountField } from "../fields.ts";
import type { FilePreview, Importer, RawRunRecord, RecordError, SourceFile } from "../importer.ts";
import { detectAgentLog } from "../shared/agent-log.ts";
import { createArrayPart, createObjectPart, type JsonPart, readJsonPart, toJsonPart } from "../shared/json-parts.ts";
import { asObject, getPath } from "../shared/values.ts";
import { isRecordError } from "../source/parse.ts";
import { parseTime } from "../time.ts";
import { parseVercelRun } from "./run.ts";

const RUN_DIRECTORY = /^run-(\d{1,6})$/;
const RUN_DIRECTORY_ENTRIES = ["result.json", "transcript.json", "transcript-raw.jsonl", "outputs", "project"];
const MAX_RUN_COUNT = 10_000;

type JsonParts = Record<string, JsonPart | undefined>;

export const vercelImporter: Importer = {
  name: "vercel-agent-eval",
  detect: (file) => file.layout === "object" && (isSummaryFile(file) || isRunFile(file)),
  listCompanionPaths: (file) =>
    isSummaryFile(file) ? ["classification.json", ...listRunDirectories(file)] : RUN_DIRECTORY_ENTRIES,
  read: readEvalRuns,
  parse: parseVercelRun,
};

function isSummaryFile({ samples: [value] }: FilePreview): boolean {
  return isObject(value) && "totalRuns" in value && "passedRuns" in value;
}

function isRunFile({ path, samples: [value] }: FilePreview): boolean {
  if (!isObject(value)) return false;
  if (basename(path).startsWith("result.json")) {
    const hasStatus = value.status === "passed" || value.status === "failed";
    return hasStatus && "duration" in value && RUN_DIRECTORY.test(basename(dirname(path)));
  }
  return basename(path).startsWith("transcript.json") && typeof value.agent === "string" && Array.isArray(value.events);
}

function listRunDirectories(summaryFile: SourceFile): string[] {
  return summaryFile.listDirectory(".").filter((name) => RUN_DIRECTORY.test(name));
}

/** Returns the experiment, start time and eval name in `evalDirectory`. Either name may span several path segments. */
function parseEvalPath(evalDirectory: string): JsonObject {
  const segments = evalDirectory.split(sep);
  const timeIndex = segments.slice(0, -1).findLastIndex((segment) => /^\d{4}-\d\d-\d\dT/.test(segment));
  if (timeIndex < 1) return { eval: basename(evalDirectory) };
  const isNestedExperiment = segments[timeIndex - 3] === "results" && segments[timeIndex - 2] !== "results";
  return {
    experiment: segments.slice(timeIndex - (isNestedExperiment ? 2 : 1), timeIndex).join("/"),
    started_at: parseTime(segments[timeIndex]),
    eval: segments.slice(timeIndex + 1).join("/"),
  };
}

/**
 * Reads the transcript in `runDirectory`, relative to `file`, and appends any errors to `errors`. The agent's raw log
 * is preferred if its format is supported, because it has more detail than Vercel's transcript.json.
 */
async function readTranscript(runDirectory: string, file: SourceFile, errors: RecordError[]): Promise<JsonParts> {
  const logPath = `${runDirectory}/transcript-raw.jsonl`;
  const logFile = await file.openSibling(logPath);
  const lines: JsonPart[] = [];
  for await (const line of logFile?.readRecords() ?? []) {
    lines.push(isRecordError(line) ? toJsonPart(line.raw ?? "") : line);
    // The log is the agent's standard output, so a line of plain text is not an error.
    if (isRecordError(line) && (line.raw ?? "{").startsWith("{")) {
      errors.push({ location: `${logPath}, ${line.location}`, reason: line.reason });
    }
  }
  const transcript = detectAgentLog(lines.map((line) => line.value))
    ? undefined
    : await readJsonPart(await file.openSibling(`${runDirectory}/transcript.json`), errors);
  return transcript || lines.length === 0 ? { transcript } : { log: createArrayPart(lines) };
}

/** Yields every run of an eval if `file` is its summary.json, and otherwise the one run that `file` belongs to. */
async function* readEvalRuns(file: SourceFile): AsyncIterable<RawRunRecord | RecordError> {
  const errors: RecordError[] = [];
  const readSibling = async (path: string): Promise<JsonPart | undefined> =>
    readJsonPart(await file.openSibling(path), errors);
  const isSummary = isSummaryFile(file);
  const evalDirectory = isSummary ? "." : "..";
  const pathFields = parseEvalPath(join(dirname(file.path), evalDirectory));
  const summary = isSummary ? await readJsonPart(file, errors) : await readSibling("../summary.json");
  const classification = await readSibling(`${evalDirectory}/classification.json`);
  const createRunRecord = (location: string, runNumber: number, parts: JsonParts): RawRunRecord => ({
    location,
    ...createObjectPart({ path: toJsonPart({ ...pathFields, run: runNumber }), summary, classification, ...parts }),
  });

  const savedRunNumbers = new Set<number>();
  let savedPassCount = 0;
  for (const runDirectory of isSummary ? listRunDirectories(file) : ["."]) {
    const result = await readSibling(`${runDirectory}/result.json`);
    const parts = { result, ...(await readTranscript(runDirectory, file, errors)) };
    if (!Object.values(parts).some(Boolean)) continue;
    const directoryName = isSummary ? runDirectory : basename(dirname(file.path));
    const runNumber = Number(RUN_DIRECTORY.exec(directoryName)?.[1] ?? 1);
    savedRunNumbers.add(runNumber);
    if (getPath(result?.value, "status") === "passed") savedPassCount++;
    yield createRunRecord(isSummary ? runDirectory : "", runNumber, parts);
  }
  yield* errors;
  if (!isSummary) return;
  for (const { runNumber, status } of inferUnsavedRuns(asObject(summary?.value), savedRunNumbers, savedPassCount)) {
    yield createRunRecord(`run ${runNumber}`, runNumber, { result: toJsonPart({ status }) });
  }
}

/**
 * Returns the runs that `summary` counts but that have no directory. Passes get the highest run numbers, because an
 * eval that exits early stops at its first pass.
 */
function inferUnsavedRuns(
  summary: JsonObject,
  savedRunNumbers: Set<number>,
  savedPassCount: number,
): { runNumber: number; status: string }[] {
  const runCount = parseCountField(summary.totalRuns, "totalRuns") ?? 0;
  const passCount = parseCountField(summary.passedRuns, "passedRuns") ?? 0;
  if (runCount > MAX_RUN_COUNT) throw new InputError(`totalRuns (${runCount}) exceeds the limit of ${MAX_RUN_COUNT}`);
  if (passCount > runCount) throw new InputError(`passedRuns (${passCount}) exceeds totalRuns (${runCount})`);
  const allRunNumbers = Array.from({ length: runCount }, (_, index) => index + 1);
  const runNumbers = allRunNumbers.filter((runNumber) => !savedRunNumbers.has(runNumber));
  const failCount = runNumbers.length - (passCount - savedPassCount);
  return runNumbers.map((runNumber, index) => ({ runNumber, status: index < failCount ? "failed" : "passed" }));
}
