// Imports τ²-bench and τ³-bench results: one file, or a results.json next to a simulations/ directory.
import { basename, dirname } from "node:path";
import { InputError } from "../../util/errors.ts";
import { isObject } from "../../util/json.ts";
import type {
  FilePreview,
  Importer,
  JsonMember,
  JsonRecord,
  RawRunRecord,
  RecordError,
  SharedValue,
  SourceFile,
} from "../importer.ts";
import { asArray, asId, asObjects, getPath } from "../shared/values.ts";
import { OUTSIDE_ROOT } from "../source/input-root.ts";
import { decodeUtf8, isRecordError } from "../source/parse.ts";
import { parseSimulation } from "./simulation.ts";

const SIMULATIONS_DIRECTORY = "simulations";
const STREAMED_KEYS = ["tasks", "simulations"];
const EMPTY_INFO: SharedValue = { value: {}, text: "{}" };
const STANDARD_PREFIX = /^\{\s*"timestamp":\s*"[^"]*",\s*"info":\s*\{\s*"git_commit"/;

type RunRecords = AsyncIterable<RawRunRecord | RecordError>;

export const tau2Importer: Importer = {
  name: "tau2",
  detect: isTau2File,
  listCompanionPaths: (file) => (isResultsLayout(file) ? listSimulationFiles(file) : []),
  read: (file) => (isResultsLayout(file) ? readResults(file) : readStandaloneSimulations(file)),
  parse: parseSimulation,
};

/** The members of a results file that its simulations share. */
class ResultsHeader {
  /** The simulation IDs in `simulation_index`. */
  indexedIds: string[] = [];
  private info: SharedValue | undefined;
  private readonly tasksById = new Map<string | null, SharedValue>();

  get isComplete(): boolean {
    return this.info !== undefined && this.tasksById.size > 0;
  }

  addMember({ key, value, text }: JsonMember): void {
    if (key === "info") this.info = { value, text: decodeUtf8(text) };
    if (key === "tasks") this.tasksById.set(asId(getPath(value, "id")), { value, text: decodeUtf8(text) });
    if (key === "simulation_index") this.indexedIds = asObjects(value).flatMap((entry) => asId(entry.id) ?? []);
  }

  /** Returns the record of a simulation, with `info` and its task as shared values. */
  toRunRecord({ value, text, location }: JsonRecord): RawRunRecord {
    const task = this.tasksById.get(asId(getPath(value, "task_id")));
    const info = this.info ?? EMPTY_INFO;
    return { value, text, location, shared: task ? [info, task] : [info] };
  }
}

function isSimulation(value: unknown): boolean {
  return isObject(value) && "task_id" in value && "termination_reason" in value && "start_time" in value;
}

/** Returns whether `file` starts as τ² writes it. Most files do, and this avoids parsing their head for detection. */
function hasStandardPrefix(file: FilePreview): boolean {
  return STANDARD_PREFIX.test(file.head.toString("latin1", 0, 200));
}

/** Returns whether the τ² `file` is a results file, as opposed to standalone simulations. */
function isResultsLayout(file: FilePreview): boolean {
  return file.layout === "object" && (hasStandardPrefix(file) || !isSimulation(file.samples[0]));
}

function isTau2File(file: FilePreview): boolean {
  if (file.layout !== "object") return file.samples.some(isSimulation);
  if (hasStandardPrefix(file)) return true;
  const [document] = file.samples;
  if (!isObject(document)) return false;
  if (isSimulation(document)) return true;
  const simulations = asObjects(document.simulations);
  if (simulations.some((simulation) => "task_id" in simulation || "messages" in simulation)) return true;
  const startsWithTasks = !file.complete && getPath(asArray(document.tasks)[0], "user_scenario") !== undefined;
  return startsWithTasks || getPath(document, "info", "environment_info", "domain_name") !== undefined;
}

/** Returns the relative paths of the files in simulations/, if that directory belongs to the results `file`. */
async function listSimulationFiles(file: SourceFile): Promise<string[]> {
  const paths = file
    .listDirectory(SIMULATIONS_DIRECTORY)
    .filter((name) => /^[^.].*\.json(?:\.gz)?$/.test(name))
    .map((name) => `${SIMULATIONS_DIRECTORY}/${name}`);
  const [firstPath] = paths;
  if (!firstPath) return [];
  const hasInlineSimulations = asArray(getPath(file.samples[0], "simulations")).length > 0;
  if (hasInlineSimulations && !basename(file.path).startsWith("results.json")) return [];
  // A directory with this name may contain other results files, as data/simulations does in the τ² repository.
  const firstFile = await file.openSibling(firstPath);
  return firstFile && isTau2File(firstFile) && isResultsLayout(firstFile) ? [] : paths;
}

/** Reads simulations that were extracted from their results file. They have no task definition or config. */
async function* readStandaloneSimulations(file: SourceFile): RunRecords {
  if (file.layout === "object" && basename(dirname(file.path)) === SIMULATIONS_DIRECTORY) {
    throw new InputError("a simulation without its task and config; import the directory that contains results.json");
  }
  for await (const record of file.readRecords()) {
    yield isRecordError(record) ? record : { ...record, shared: [EMPTY_INFO] };
  }
}

async function* readResults(file: SourceFile): RunRecords {
  const simulationPaths = await listSimulationFiles(file);
  const header = new ResultsHeader();
  // Simulations that precede the header are read in a second pass, so that they are not buffered in memory.
  let needsSecondPass = false;
  for await (const member of file.readMembers(STREAMED_KEYS)) {
    if (isRecordError(member)) {
      yield member;
    } else if (member.key !== "simulations") {
      header.addMember(member);
    } else if (simulationPaths.length === 0) {
      needsSecondPass ||= !header.isComplete;
      if (!needsSecondPass) yield header.toRunRecord(member);
    }
  }
  if (needsSecondPass) {
    for await (const member of file.readMembers(STREAMED_KEYS)) {
      if (!isRecordError(member) && member.key === "simulations") yield header.toRunRecord(member);
    }
  }
  if (simulationPaths.length > 0) yield* readSimulationFiles(file, simulationPaths, header);
}

/** Reads the simulations at `paths`, relative to `resultsFile`, and reports indexed simulations that have no file. */
async function* readSimulationFiles(resultsFile: SourceFile, paths: string[], header: ResultsHeader): RunRecords {
  const missingIds = new Set(header.indexedIds);
  const inferred_run = basename(dirname(resultsFile.path));
  for (const location of paths) {
    missingIds.delete(basename(location).replace(/\.json(?:\.gz)?$/, ""));
    const file = await resultsFile.openSibling(location);
    if (!file || file.head.length === 0) {
      yield { location, reason: file ? "the file is empty" : OUTSIDE_ROOT };
      continue;
    }
    for await (const record of file.readRecords()) {
      if (isRecordError(record)) {
        yield { location, reason: record.reason };
        break;
      }
      missingIds.delete(asId(getPath(record.value, "id")) ?? "");
      yield { ...header.toRunRecord(record), location, inferred_run };
    }
  }
  const [firstMissingId] = missingIds;
  if (!firstMissingId) return;
  yield {
    location: "simulation_index",
    reason: `${missingIds.size} simulations have no file in ${SIMULATIONS_DIRECTORY}/, such as ${firstMissingId}`,
  };
}
