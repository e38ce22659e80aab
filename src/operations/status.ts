import { getOrAdd } from "../analysis/collections.ts";
import type { Archive } from "../archive/archive.ts";
import { buildWhereClause } from "../archive/filter.ts";
import { iterateRowPages, type StoredRow } from "../archive/runs.ts";
import {
  type Baseline,
  type ExperimentTask,
  getExperimentTaskKey,
  RUN_STATES,
  type RunRow,
  type RunState,
} from "../model/run.ts";
import { isExcludedState } from "../model/run-state.ts";
import { resolveFilter, type Scope } from "../query/scope.ts";
import { getAttemptOrder, getTrialKey } from "../staleness/attempts.ts";
import { listExpectedTasks } from "../staleness/expected-tasks.ts";
import { HarnessCounter } from "../staleness/harness.ts";
import { createStalenessChecker, type RunStaleness } from "../staleness/run-state.ts";

/** A run that is not fresh. */
export interface StaleRun extends Pick<RunRow, "key" | "id" | "run" | "suite" | "task" | "trial" | "ran_at"> {
  state: RunState;
  reason: string | null;
  baseline: Baseline | null;
}

/**
 * The result of `status`. Each run counts once among `fresh`, `regrade`, `rerun` and `invalidated`. A retired run has
 * no current task to be compared with, so it also counts as `fresh` and `unverifiable`.
 */
export interface Status extends Record<RunState, number> {
  /** The number of fresh runs that could not be compared with the current definitions. */
  unverifiable: number;
  /** The number of fresh runs that cannot be graded again: they have no transcript, or a live grader's verdict. */
  not_regradable: number;
  /** The number of `regrade` and `rerun` runs that a valid attempt at the same trial replaces. */
  replaced: number;
  /** The number of other `regrade` and `rerun` runs. `status --check` fails unless it is 0. */
  outstanding: number;
  /** The number of runs by what their task was compared with. */
  baselines: Record<Baseline["source"], number>;
  /** The worst state first, and then the most frequent reason. */
  reasons: { state: RunState; reason: string; runs: number }[];
  unverifiable_reasons: { state: "unverifiable"; reason: string; runs: number }[];
  /** The experiment tasks in which a trial has only `rerun` or invalidated attempts. */
  rerun_cells: ExperimentTask[];
  /** The expected experiment tasks that have no run. It streams from the archive. */
  missing_cells: Iterable<ExperimentTask>;
  missing: number;
  /** Every run that is not fresh. It streams from the archive. */
  runs: Iterable<StaleRun>;
  notes: string[];
}

/** The stale attempts at one trial. */
interface StaleTrial {
  task: ExperimentTask;
  rerunCount: number;
  /** Whether any attempt is `rerun`, or is invalidated and of a current task. */
  hasExcludedAttempt: boolean;
  hasValidAttempt: boolean;
  /** The sort keys of the `regrade` attempts that were made under old criteria. */
  oldCriteriaOrders: string[];
  newestFreshOrder: string;
}

type CheckedRows = Iterable<[StoredRow, RunStaleness]>;

/** Classifies each run in `scope` by its state, with the reason. Writes nothing. */
export async function status(archive: Archive, scope: Scope = {}): Promise<Status> {
  const where = buildWhereClause(resolveFilter(archive, scope.filter));
  const { getStaleness, notes } = await createStalenessChecker(archive, scope, where);
  const rows: CheckedRows = {
    *[Symbol.iterator]() {
      for (const page of iterateRowPages(archive, where)) for (const row of page) yield [row, getStaleness(row)];
    },
  };
  const { attemptedTasks, harnessWarnings, ...counts } = countStates(rows);
  const hasStaleRuns = counts.reasons.length > 0;
  const trials = hasStaleRuns ? findStaleTrials(rows) : [];
  const replaced = trials.reduce((sum, trial) => sum + countReplacedAttempts(trial), 0);
  const trialsToRerun = trials.filter((trial) => trial.hasExcludedAttempt && !trial.hasValidAttempt);

  const expectedTasks = await listExpectedTasks(archive, scope);
  function* iterateMissingTasks(): Generator<ExperimentTask> {
    for (const task of expectedTasks) if (!attemptedTasks.get(task.run)?.get(task.suite)?.has(task.task)) yield task;
  }
  function* iterateStaleRuns(): Generator<StaleRun> {
    for (const [row, { state, reason, baseline }] of hasStaleRuns ? rows : []) {
      if (state === "fresh") continue;
      const { key, run, suite, task, trial, ran_at } = row;
      yield { id: row.source_id ?? key, key, run, suite, task, trial, ran_at, state, reason, baseline };
    }
  }
  let missingCount = 0;
  for (const _ of iterateMissingTasks()) missingCount++;
  return {
    ...counts,
    replaced,
    outstanding: counts.regrade + counts.rerun - replaced,
    missing: missingCount,
    rerun_cells: [...new Map(trialsToRerun.map(({ task }) => [getExperimentTaskKey(task), task])).values()],
    missing_cells: { [Symbol.iterator]: iterateMissingTasks },
    runs: { [Symbol.iterator]: iterateStaleRuns },
    notes: [...notes, ...harnessWarnings, ...expectedTasks.notes],
  };
}

/** The attempted task IDs by suite, by experiment. */
type AttemptedTasks = Map<string, Map<string | null, Set<string>>>;

type StateCounts = Pick<
  Status,
  RunState | "unverifiable" | "not_regradable" | "baselines" | "reasons" | "unverifiable_reasons"
> & { attemptedTasks: AttemptedTasks; harnessWarnings: string[] };

function countStates(rows: CheckedRows): StateCounts {
  const counts = { fresh: 0, regrade: 0, rerun: 0, invalidated: 0, unverifiable: 0, retired: 0, not_regradable: 0 };
  const baselines = { recorded: 0, fingerprint: 0, git: 0, "first-seen": 0 };
  const reasons = new Map<string, Status["reasons"][number]>();
  const unverifiableCounts = new Map<string, number>();
  const attemptedTasks: AttemptedTasks = new Map();
  const harnesses = new HarnessCounter();
  for (const [row, { state, reason, baseline, unverifiable, harness, isRegradable }] of rows) {
    counts[state]++;
    const tasksBySuite = getOrAdd(attemptedTasks, row.run, () => new Map<string | null, Set<string>>());
    getOrAdd(tasksBySuite, row.suite, () => new Set<string>()).add(row.task);
    if (baseline) baselines[baseline.source]++;
    if (!isExcludedState(state)) harnesses.add({ suite: row.suite, harness });
    if (state === "fresh" && !isRegradable) counts.not_regradable++;
    if (unverifiable !== null) {
      counts.unverifiable++;
      unverifiableCounts.set(unverifiable, (unverifiableCounts.get(unverifiable) ?? 0) + 1);
    }
    if (reason === null) continue;
    const reasonCount = reasons.get(state + reason) ?? { state, reason, runs: 0 };
    reasonCount.runs++;
    reasons.set(state + reason, reasonCount);
  }
  return {
    ...counts,
    fresh: counts.fresh + counts.retired,
    unverifiable: counts.unverifiable + counts.retired,
    baselines,
    reasons: [...reasons.values()].sort(
      (a, b) => RUN_STATES.indexOf(b.state) - RUN_STATES.indexOf(a.state) || b.runs - a.runs,
    ),
    unverifiable_reasons: [...unverifiableCounts].map(([reason, runs]) => ({ state: "unverifiable", reason, runs })),
    attemptedTasks,
    harnessWarnings: harnesses.listWarnings(),
  };
}

/** Returns each trial that has an attempt which only a new run could replace. */
function findStaleTrials(rows: CheckedRows): StaleTrial[] {
  const trials = new Map<string, StaleTrial>();
  const getOrder = (row: StoredRow): string => getAttemptOrder(row.ran_at, () => row.imported_at);
  for (const [row, { state, hasOldCriteria, isRetired }] of rows) {
    if (isRetired || state === "fresh" || (state === "regrade" && !hasOldCriteria)) continue;
    const trial = trials.get(getTrialKey(row)) ?? {
      task: { run: row.run, suite: row.suite, task: row.task },
      rerunCount: 0,
      hasExcludedAttempt: false,
      hasValidAttempt: false,
      oldCriteriaOrders: [],
      newestFreshOrder: "",
    };
    trials.set(getTrialKey(row), trial);
    if (state === "regrade") trial.oldCriteriaOrders.push(getOrder(row));
    else trial.hasExcludedAttempt = true;
    if (state === "rerun") trial.rerunCount++;
  }
  for (const [row, { state }] of trials.size > 0 ? rows : []) {
    const trial = isExcludedState(state) ? undefined : trials.get(getTrialKey(row));
    if (!trial) continue;
    trial.hasValidAttempt = true;
    if (state === "fresh" && getOrder(row) > trial.newestFreshOrder) trial.newestFreshOrder = getOrder(row);
  }
  return [...trials.values()];
}

function countReplacedAttempts({
  rerunCount,
  hasValidAttempt,
  oldCriteriaOrders,
  newestFreshOrder,
}: StaleTrial): number {
  return (hasValidAttempt ? rerunCount : 0) + oldCriteriaOrders.filter((order) => order < newestFreshOrder).length;
}
