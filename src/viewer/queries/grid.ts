import { getOrAdd } from "../../analysis/collections.ts";
import { compareLabels } from "../../analysis/report-order.ts";
import type { RunState, ScoredRun } from "../../model/run.ts";
import { formatTime } from "../../render/figures.ts";
import { getRunTitle, hasGeneratedTaskId } from "./entry.ts";
import { getMatchingRuns } from "./filter.ts";
import { type Flag, listFlags } from "./flags.ts";
import { type DisplayOutcome, getDisplayOutcome } from "./outcome.ts";
import { getPage, type Page } from "./paging.ts";
import type { Params } from "./params.ts";
import type { DataSource } from "./source.ts";

const TASKS_PER_PAGE = 120;
const EXPERIMENTS_PER_PAGE = 40;

/** The trial counts of one task in one experiment, by outcome and by run state. */
export interface GridCell {
  outcomes: Partial<Record<DisplayOutcome, number>>;
  states: Partial<Record<RunState, number>>;
  /** The first flag of each name among the trials. Unset if there are none. */
  flags?: Flag[];
}

interface GridRow {
  experiment: string;
  /** One cell for each task on the page, or null if the experiment has no trial of that task. */
  cells: (GridCell | null)[];
}

export interface Grid {
  suites: (string | null)[];
  /** The displayed suite. A grid shows only one, because task IDs are unique only within a suite. */
  suite: string | null;
  tasks: Page<string>;
  /** The heading of each task on the page: its ID, or the start of its first prompt if that ID was generated. */
  task_titles: string[];
  rows: Page<GridRow>;
}

interface SuiteSummary {
  firstRunsByTask: Map<string, ScoredRun>;
  experiments: Set<string>;
  hasPassOrFail: boolean;
}

function summarizeSuites(runs: Iterable<ScoredRun>): Map<string | null, SuiteSummary> {
  const summaries = new Map<string | null, SuiteSummary>();
  for (const scoredRun of runs) {
    const { suite, task, run, verdict } = scoredRun;
    const summary = getOrAdd(summaries, suite, () => ({
      firstRunsByTask: new Map(),
      experiments: new Set<string>(),
      hasPassOrFail: false,
    }));
    getOrAdd(summary.firstRunsByTask, task, () => scoredRun);
    summary.experiments.add(run);
    summary.hasPassOrFail ||= verdict?.outcome === "pass" || verdict?.outcome === "fail";
  }
  return summaries;
}

function buildRows(runs: Iterable<ScoredRun>, suite: string | null, experiments: string[], tasks: string[]): GridRow[] {
  const columnsByTask = new Map(tasks.map((task, column) => [task, column]));
  const cellsByExperiment = new Map(experiments.map((name) => [name, tasks.map((): GridCell | null => null)]));
  for (const run of runs) {
    const cells = cellsByExperiment.get(run.run);
    const column = columnsByTask.get(run.task);
    if (run.suite !== suite || !cells || column === undefined) continue;
    const cell = cells[column] ?? { outcomes: {}, states: {} };
    const outcome = getDisplayOutcome(run);
    cell.outcomes[outcome] = (cell.outcomes[outcome] ?? 0) + 1;
    cell.states[run.state] = (cell.states[run.state] ?? 0) + 1;
    for (const flag of listFlags(run)) {
      cell.flags ??= [];
      if (cell.flags.every(({ name }) => name !== flag.name)) cell.flags.push(flag);
    }
    cells[column] = cell;
  }
  return Array.from(cellsByExperiment, ([experiment, cells]) => ({ experiment, cells }));
}

/** Returns the title of the task of each of `runs`. Equal titles are distinguished by their runs' times. */
async function listTaskTitles(source: DataSource, runs: ScoredRun[]): Promise<string[]> {
  const titles = await Promise.all(runs.map((run) => (hasGeneratedTaskId(run) ? getRunTitle(source, run) : run.task)));
  return runs.map(({ ran_at, task }, index) => {
    const title = titles[index] ?? task;
    const isUnique = titles.indexOf(title) === titles.lastIndexOf(title);
    return isUnique ? title : `${title} (${ran_at ? formatTime(ran_at) : task})`;
  });
}

/**
 * Returns one page of the grid of tasks by experiment for the suite `params.grid`.
 * The default is the first suite that has a pass or a fail.
 */
export async function queryGrid(source: DataSource, params: Params): Promise<Grid> {
  const runs = await getMatchingRuns(source, params);
  const summaries = summarizeSuites(runs);
  const suites = [...summaries.keys()].sort(compareLabels);
  // Null is a valid suite, so `find` with `??` cannot express this order of preference.
  const requestedSuites = suites.filter((name) => String(name) === params.grid);
  const gradedSuites = suites.filter((name) => summaries.get(name)?.hasPassOrFail);
  const suite = [...requestedSuites, ...gradedSuites, ...suites][0] ?? null;

  const summary = summaries.get(suite);
  // Generated IDs have no meaningful order, so those tasks are sorted by time.
  const getSortKey = (run: ScoredRun): string => (hasGeneratedTaskId(run) && run.ran_at) || run.task;
  const firstRuns = [...(summary?.firstRunsByTask.values() ?? [])];
  firstRuns.sort((first, second) => compareLabels(getSortKey(first), getSortKey(second)));
  const experimentNames = [...(summary?.experiments ?? [])].sort(compareLabels);
  const runPage = getPage(firstRuns, params.task_page, TASKS_PER_PAGE);
  const tasks = { ...runPage, items: runPage.items.map(({ task }) => task) };
  const titles = await listTaskTitles(source, runPage.items);
  const experiments = getPage(experimentNames, params.run_page, EXPERIMENTS_PER_PAGE);
  const rows = { ...experiments, items: buildRows(runs, suite, experiments.items, tasks.items) };
  return { suites, suite, tasks, task_titles: titles, rows };
}
