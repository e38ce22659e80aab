import type { ExperimentTask, ScoredRun } from "../../model/run.ts";
import { listFlags } from "./flags.ts";
import type { Params } from "./params.ts";
import { createSearchPredicate } from "./search.ts";
import type { DataSource } from "./source.ts";

type RunPredicate = (run: ScoredRun) => boolean;

/** Returns a predicate for the `run`, `suite` and `task` parameters. */
export function createTaskPredicate({ run, suite, task }: Params): (item: ExperimentTask) => boolean {
  return (item) => (!run || item.run === run) && (!suite || item.suite === suite) && (!task || item.task === task);
}

/** Returns a predicate for the filters in `params` that are independent of the outcome, and so cannot bias a rate. */
export function createScopePredicate(params: Params): RunPredicate {
  const matchesTask = createTaskPredicate(params);
  return (run) => matchesTask(run) && (!params.model || run.model === params.model);
}

function matchesState(run: ScoredRun, state: string | undefined): boolean {
  if (!state) return true;
  if (state === "stale") return run.state !== "fresh";
  return run.state === state || listFlags(run).some(({ name }) => name === state);
}

/** Returns a predicate for all filters in `params`, including the run state and the search under `selectors`. */
export async function createRunPredicate(
  source: DataSource,
  selectors: string[],
  params: Params,
): Promise<RunPredicate> {
  const matchesScope = createScopePredicate(params);
  const matchesSearch = await createSearchPredicate(source, selectors, params.q ?? "");
  return (run) => matchesScope(run) && matchesState(run, params.state) && matchesSearch(run);
}

/** Filters `items` lazily. Unlike a generator, the result can be iterated more than once. */
export function filterIterable<T>(items: Iterable<T>, predicate: (item: T) => boolean): Iterable<T> {
  return {
    *[Symbol.iterator](): Generator<T> {
      for (const item of items) {
        if (predicate(item)) yield item;
      }
    },
  };
}

/** Returns the runs of `source` that pass all filters in `params`, scored by the selector `params.grader`. */
export async function getMatchingRuns(source: DataSource, params: Params): Promise<Iterable<ScoredRun>> {
  const { grader = "" } = params;
  return filterIterable(await source.getScoredRuns(grader), await createRunPredicate(source, [grader], params));
}
