import { getOrAdd } from "../analysis/collections.ts";
import type { Archive } from "../archive/archive.ts";
import { buildWhereClause } from "../archive/filter.ts";
import { countRuns, findRunId, getStoredRuns, iterateRowPages } from "../archive/runs.ts";
import type { Run } from "../model/run.ts";
import { RECORDED } from "../model/selector.ts";
import { archivedRuns } from "../operations/archived-runs.ts";
import { listRuleChanges } from "../operations/diff-rules.ts";
import { type ScoredRuns, scoredRuns } from "../operations/scored-runs.ts";
import { getDetectorResults } from "../query/selected-verdicts.ts";
import { resolveSelector } from "../query/selectors.ts";
import { selectNewestAttempts } from "../staleness/attempts.ts";
import { loadCurrentDefinitions } from "../staleness/current-definitions.ts";
import { listExpectedTasks } from "../staleness/expected-tasks.ts";
import { createBoundedCache } from "../util/cache.ts";
import { getPromptPreview, toConversation, toDetailedConversation } from "./conversation.ts";
import { buildOverview, type ViewOptions } from "./overview.ts";
import { memoizeAsync } from "./queries/memoize.ts";
import type { DataSource, DetectorResults, ViewRun } from "./queries/source.ts";
import { describeCarriedRows, loadSelectorInfo } from "./selector-info.ts";

/** A larger archive is read again for each query, which is slower but keeps memory use constant. */
const MAX_CACHED_RUNS = 200_000;
const MAX_CACHED_VERDICTS = 300_000;
/** Added to each selector's weight in the cache, which bounds the number of cached selectors in a small archive. */
const SELECTOR_BASE_WEIGHT = 100;
const MAX_CACHED_DETECTORS = 16;
const MAX_OPEN_SELECTORS = 16;

export interface ArchiveSource extends DataSource {
  /** Returns the runs with `keys`, in order. Each parses its transcript on first use. */
  loadRuns(keys: string[]): Promise<Run[]>;
}

/** Reads the results of `detector`. To save memory, runs with the same result share one object. */
function readDetectorResults(archive: Archive, detector: string): DetectorResults {
  const resultsByKey: DetectorResults = new Map();
  const version = resolveSelector(archive, detector).parts[0]?.version;
  if (!version) return resultsByKey;
  const internedResults: DetectorResults = new Map();
  for (const rows of iterateRowPages(archive, buildWhereClause({}, true))) {
    const resultsByRun = getDetectorResults(archive, version, rows);
    for (const { id, key } of rows) {
      const result = resultsByRun.get(id) ?? null;
      const internedResult = getOrAdd(internedResults, JSON.stringify(result), () => result);
      resultsByKey.set(key, internedResult);
    }
  }
  return resultsByKey;
}

/** Returns a function that saves memory by making all copies of a run, one per selector, share their metadata. */
function createRunInterner(): (run: ViewRun) => ViewRun {
  const runsByKey = new Map<string, ViewRun>();
  return (run) => {
    const existing = runsByKey.get(run.key);
    const { state, state_reason, verdict, unverifiable, carried } = run;
    if (existing) return { ...existing, state, state_reason, verdict, unverifiable, carried };
    runsByKey.set(run.key, run);
    return run;
  };
}

/**
 * Returns a data source for the runs of `archive` that are in the scope of `options`. The source caches what it reads,
 * so create a new one after the archive changes. With `cacheRuns`, it also keeps the scored runs in memory.
 */
export function createArchiveSource(
  archive: Archive,
  options: ViewOptions,
  { cacheRuns }: { cacheRuns: boolean },
): ArchiveSource {
  const runCount = countRuns(archive);
  const isInMemory = cacheRuns && runCount <= MAX_CACHED_RUNS;
  const internRun = createRunInterner();
  const getDefinitions = memoizeAsync(() => loadCurrentDefinitions(archive, options));
  const openSelector = createBoundedCache(MAX_OPEN_SELECTORS, (selector: string) =>
    scoredRuns(archive, selector, options),
  );
  const getCarriedRows = createBoundedCache(MAX_OPEN_SELECTORS, (name: string) =>
    describeCarriedRows(archive, name, options),
  );
  const annotateRuns = async (runs: ScoredRuns): Promise<Iterable<ViewRun>> => {
    if (runs.snapshot === null) return runs;
    const carriedByKey = await getCarriedRows(runs.snapshot);
    return {
      *[Symbol.iterator](): Generator<ViewRun> {
        for (const run of runs) yield { ...run, carried: carriedByKey.get(run.key) };
      },
    };
  };
  const loadRuns = async (keys: string[]): Promise<Run[]> => {
    const { loader } = await getDefinitions();
    const runIds = keys.flatMap((key) => findRunId(archive, key) ?? []);
    return getStoredRuns(archive, runIds).map((stored) => loader.getRun(stored));
  };
  const getExpectedTasks = memoizeAsync(() => listExpectedTasks(archive, options));
  const getScoredRuns = createBoundedCache(
    MAX_CACHED_VERDICTS,
    async (selector: string): Promise<Iterable<ViewRun>> => {
      const runs = await annotateRuns(await openSelector(selector));
      return isInMemory ? Array.from(runs, internRun) : runs;
    },
    () => Math.min(runCount, MAX_CACHED_RUNS) + SELECTOR_BASE_WEIGHT,
  );
  return {
    getScoredRuns,
    getSelectorInfo: createBoundedCache(MAX_OPEN_SELECTORS, async (selector: string) =>
      loadSelectorInfo(archive, await openSelector(selector), await getExpectedTasks(), options),
    ),
    getRuleChanges: async (a, b) => listRuleChanges(archive, a, b).map(({ description }) => description),
    async getPromptPreview(key) {
      const [run] = await loadRuns([key]);
      return run ? getPromptPreview(run) : null;
    },
    getDetectorResults: createBoundedCache(MAX_CACHED_DETECTORS, async (detector: string) =>
      readDetectorResults(archive, detector),
    ),
    getOverview: memoizeAsync(async () => buildOverview(archive, await getScoredRuns(RECORDED), options)),
    getExpectedTasks,
    getLatestAttemptKeys: memoizeAsync(async () => {
      const { rows } = selectNewestAttempts(archive, await getScoredRuns(RECORDED));
      return new Set(Array.from(rows, ({ key }) => key));
    }),
    async findRun(selector, key) {
      const candidates = isInMemory
        ? await getScoredRuns(selector)
        : await annotateRuns(await scoredRuns(archive, selector, { ...options, filter: { id: [key] } }));
      for (const run of candidates) {
        if (run.key === key) return run;
      }
      return undefined;
    },
    async getConversation(key) {
      const [run] = await loadRuns([key]);
      return run ? toDetailedConversation(run) : null;
    },
    loadRuns,
    async *iterateConversations() {
      for (const run of archivedRuns(archive, options.filter)) yield [run.key, toConversation(run)];
    },
  };
}
