// Reads the files of one Harbor trial: result.json, the trajectory in agent/ or artifacts/, and the verifier output.

import { basename, dirname } from "node:path";
import { isObject } from "../../util/json.ts";
import { isAtif, listOpaqueCodexCalls } from "../atif/import.ts";
import { isSubagentRollout } from "../codex/related-rollouts.ts";
import type { Importer, JsonRecord, RawRunRecord, RecordError, SourceFile } from "../importer.ts";
import { miniSweAgentImporter } from "../mini-swe-agent/import.ts";
import { openHandsImporter } from "../openhands/import.ts";
import { AGENT_LOG_IMPORTERS } from "../shared/agent-log.ts";
import {
  addFileToLocation,
  createArrayPart,
  createObjectPart,
  type JsonPart,
  readJsonPart,
  toJsonPart,
} from "../shared/json-parts.ts";
import { inferExperimentForFile, inferExperimentFromDirectory } from "../shared/path-names.ts";
import { asArray, asObject, asObjects, asString, getPath } from "../shared/values.ts";
import { decodeUtf8, isRecordError } from "../source/parse.ts";
import { sweAgentImporter } from "../swe-agent/import.ts";
import { type DocumentChain, readDocumentChain } from "./links.ts";

/** The importers of an agent's own log, which is used if the trial has no ATIF trajectory. */
export const NATIVE_LOG_IMPORTERS: Importer[] = [
  ...AGENT_LOG_IMPORTERS,
  openHandsImporter,
  sweAgentImporter,
  miniSweAgentImporter,
];

const TRIAL_SUBDIRECTORIES = ["agent", "artifacts", "verifier", "steps"];
const STDOUT_FILE_NAMES = ["claude-code.txt", "codex.txt"];
const NATIVE_TRAJECTORY_NAME = /^(?:mini-swe-agent|swe-agent|openhands)\.trajectory\.json$/;
const NATIVE_LOG_DIRECTORY_NAME = /^(?:sessions|completions|episode-\d+)$/;
const LOG_EXTENSION = /\.(?:jsonl?|txt|traj)(?:\.gz|\.zst)?$/;
/** The deepest location of an agent's log is sessions/YEAR/MONTH/DAY/. */
const MAX_LOG_DEPTH = 4;

/** The stored record of a trial. The archive contains these keys, so they cannot be renamed. */
type TrialFiles = {
  /** result.json. */
  trial?: JsonPart;
  /** The array of consecutive ATIF documents. */
  parts?: JsonPart;
  /** The subagents' ATIF documents, keyed by the link text. */
  linked?: JsonPart;
  /** The agent's own log as `{ format, record, shared }`, if there is no ATIF document. */
  native?: JsonPart;
  /** The agent's stdout, in the same shape as `native`. It has the cost and any crash, which ATIF conversion drops. */
  printed?: JsonPart;
  /** The verifier's reward.txt or reward.json. */
  rewards?: JsonPart;
  /** The verifier's CTRF test report. */
  tests?: JsonPart;
};

/** Returns whether `value` is the content of a trial's result.json. */
export function isTrialResult(value: unknown): boolean {
  return (
    isObject(value) &&
    typeof value.task_name === "string" &&
    ["trial_name", "agent_info", "verifier_result"].some((key) => key in value)
  );
}

/** Returns the paths that belong to the trial or ATIF document in `file` and must not be imported separately. */
export async function listCompanionPaths(file: SourceFile): Promise<string[]> {
  if (file.layout === "object" && isTrialResult(file.samples[0])) {
    const trajectoryFile = await file.openSibling("trajectory.json");
    if (!trajectoryFile) return [...TRIAL_SUBDIRECTORIES];
    return [...TRIAL_SUBDIRECTORIES, "trajectory.json", ...(await listCompanionPaths(trajectoryFile))];
  }
  const isTrajectoryFile = basename(file.path).startsWith("trajectory.json");
  const nativeLogs = isTrajectoryFile ? file.listDirectory(".").filter(isNativeLogName) : [];
  const canHaveLinks = file.layout === "object" && (!file.complete || file.head.includes("_trajectory_ref"));
  if (!canHaveLinks) return nativeLogs;
  const { linkedPaths } = await readDocumentChain(file, await readJsonPart(file, []), []);
  return [...nativeLogs, ...linkedPaths];
}

function isNativeLogName(name: string): boolean {
  return STDOUT_FILE_NAMES.includes(name) || NATIVE_TRAJECTORY_NAME.test(name) || NATIVE_LOG_DIRECTORY_NAME.test(name);
}

/** Yields a run for each trial result or ATIF document in `file`. */
export async function* readTrials(file: SourceFile): AsyncIterable<RawRunRecord | RecordError> {
  for await (const record of file.readRecords()) {
    if (isRecordError(record)) {
      yield record;
      continue;
    }
    const errors: RecordError[] = [];
    const { files, experiment } = await readTrialFiles(file, record, errors);
    yield* errors;
    yield { location: record.location, ...createObjectPart(files), inferred_run: experiment };
  }
}

async function readTrialFiles(
  file: SourceFile,
  record: JsonRecord,
  errors: RecordError[],
): Promise<{ files: TrialFiles; experiment: string | undefined }> {
  // A record of a multi-run file has no companion files.
  if (file.layout !== "object") {
    const files = isTrialResult(record.value) ? { trial: record } : { parts: createArrayPart([record]) };
    return { files, experiment: inferExperimentForFile(file) };
  }
  if (isTrialResult(record.value)) {
    const transcript = await readTranscript(file, record.value, errors);
    const verifierOutput = await readVerifierOutput(file, ".", errors);
    const experiment = await inferJobExperiment(file, record.value);
    return { files: { trial: record, ...transcript, ...verifierOutput }, experiment };
  }
  const transcript = mergeChains([await readDocumentChain(file, record, errors)]);
  const directory = dirname(file.path);
  const isInsideTrial = ["agent", "artifacts"].includes(basename(directory));
  if (!isInsideTrial) return { files: transcript, experiment: inferExperimentForFile(file) };
  const verifierOutput = await readVerifierOutput(file, "..", errors);
  return { files: { ...transcript, ...verifierOutput }, experiment: inferExperimentFromDirectory(dirname(directory)) };
}

function mergeChains(chains: DocumentChain[]): TrialFiles {
  const linkedEntries = chains.flatMap((chain) => [...chain.linkedDocuments]);
  return {
    parts: createArrayPart(chains.flatMap((chain) => chain.documents)),
    linked: linkedEntries.length > 0 ? createObjectPart(Object.fromEntries(linkedEntries)) : undefined,
  };
}

/** Reads the ATIF trajectories of a trial or, if it has none, the agent's own log. Also reads the agent's stdout. */
async function readTranscript(resultFile: SourceFile, trial: unknown, errors: RecordError[]): Promise<TrialFiles> {
  const chains = await readTrajectoryChains(resultFile, trial, errors);
  // With an ATIF trajectory, stdout adds only totals, so its invalid lines are not reported.
  const printed = await readStdout(resultFile, chains.length > 0 ? [] : errors);
  if (chains.length > 0) {
    const rollout = chains.length === 1 ? await readCodexRollout(resultFile, chains[0]) : undefined;
    return { ...(rollout ?? mergeChains(chains)), printed };
  }
  const log =
    (await findLog(resultFile, "agent", MAX_LOG_DEPTH, errors)) ?? (await findLog(resultFile, "artifacts", 0, errors));
  return { ...log, printed };
}

/** Reads the rollout of a Codex trial whose ATIF `chain` lacks calls. Returns undefined for any other trial. */
async function readCodexRollout(
  resultFile: SourceFile,
  chain: DocumentChain | undefined,
): Promise<TrialFiles | undefined> {
  const document = chain?.documents[0]?.value;
  if (listOpaqueCodexCalls(document).length === 0) return undefined;
  return findLog(resultFile, "agent/sessions", MAX_LOG_DEPTH - 1, []);
}

/** Reads the trajectory.json of the trial and of each of its steps. */
async function readTrajectoryChains(
  resultFile: SourceFile,
  trial: unknown,
  errors: RecordError[],
): Promise<DocumentChain[]> {
  const stepDirectories = asObjects(getPath(trial, "step_results")).map((step) => `steps/${step.step_name}`);
  const chains: DocumentChain[] = [];
  for (const directory of [".", ...new Set(stepDirectories)]) {
    for (const subdirectory of ["agent", "artifacts", "."]) {
      const file = await resultFile.openSibling(`${directory}/${subdirectory}/trajectory.json`);
      const root = await readJsonPart(file, errors);
      if (!file || !isAtif(root?.value)) continue;
      chains.push(await readDocumentChain(file, root, errors));
      break;
    }
  }
  return chains;
}

async function readStdout(resultFile: SourceFile, errors: RecordError[]): Promise<JsonPart | undefined> {
  const name = resultFile.listDirectory("agent").find((entry) => STDOUT_FILE_NAMES.includes(entry));
  const file = name && (await resultFile.openSibling(`agent/${name}`));
  return file ? (await readLogFile(file, errors))?.native : undefined;
}

/** Reads the first transcript under `directory` that is not trajectory.json, a subagent log or stdout. */
async function findLog(
  resultFile: SourceFile,
  directory: string,
  remainingDepth: number,
  errors: RecordError[],
): Promise<TrialFiles | undefined> {
  const names = resultFile
    .listDirectory(directory)
    .filter((name) => !/^agent-|^trajectory\.json/.test(name) && !STDOUT_FILE_NAMES.includes(name));
  const fileNames = names.filter((name) => LOG_EXTENSION.test(name));
  // Of the subdirectories of agent/, only sessions/ contains transcripts.
  const subdirectories = names.filter(
    (name) => remainingDepth > 0 && !name.includes(".") && (directory !== "agent" || name === "sessions"),
  );
  for (const name of [...fileNames, ...subdirectories]) {
    const path = `${directory}/${name}`;
    const file = await resultFile.openSibling(path);
    if (file && isSubagentRollout(file)) continue;
    const log = file ? await readLogFile(file, errors) : await findLog(resultFile, path, remainingDepth - 1, errors);
    if (log) return log;
  }
  return undefined;
}

/** Reads `file` as ATIF, or reads its last run in a native format. Returns undefined if it contains neither. */
async function readLogFile(file: SourceFile, errors: RecordError[]): Promise<TrialFiles | undefined> {
  if (isAtif(file.samples[0])) {
    return mergeChains([await readDocumentChain(file, await readJsonPart(file, errors), errors)]);
  }
  const importer = NATIVE_LOG_IMPORTERS.find((candidate) => candidate.detect(file));
  if (!importer) return undefined;
  let lastRun: RawRunRecord | undefined;
  for await (const record of importer.read(file)) {
    if (isRecordError(record)) errors.push(addFileToLocation(file, record));
    else lastRun = record;
  }
  if (!lastRun) return undefined;
  const { value, text, shared = [] } = lastRun;
  const native = createObjectPart({
    format: toJsonPart(importer.name),
    record: text instanceof Uint8Array ? { value, text } : toJsonPart(value),
    shared: toJsonPart(shared.map((sharedValue) => sharedValue.value)),
  });
  return { native };
}

/** Reads the rewards and test report in the verifier/ directory of `trialDirectory`, which is relative to `file`. */
async function readVerifierOutput(
  file: SourceFile,
  trialDirectory: string,
  errors: RecordError[],
): Promise<TrialFiles> {
  const directory = `${trialDirectory}/verifier`;
  if (file.listDirectory(directory).length === 0) return {};
  const rewardFile = await file.openSibling(`${directory}/reward.txt`);
  const reward = Number.parseFloat(rewardFile ? decodeUtf8(rewardFile.head) : "");
  const rewards = Number.isFinite(reward)
    ? toJsonPart(reward)
    : await readJsonPart(await file.openSibling(`${directory}/reward.json`), errors);
  const tests = await readJsonPart(await file.openSibling(`${directory}/ctrf.json`), errors);
  return { rewards, tests };
}

/** Returns the name of the job directory, or `JOB/AGENT/MODEL` if the job is configured with several agents. */
async function inferJobExperiment(resultFile: SourceFile, trial: unknown): Promise<string | undefined> {
  const jobName = resultFile.path === "-" ? undefined : basename(dirname(dirname(resultFile.path))) || undefined;
  const jobConfig = (await resultFile.openSibling("../config.json"))?.samples[0];
  if (asArray(getPath(jobConfig, "agents")).length <= 1) return jobName;
  const { name, model_name } = asObject(getPath(trial, "config", "agent"));
  return [jobName, name, model_name].filter(asString).join("/");
}
