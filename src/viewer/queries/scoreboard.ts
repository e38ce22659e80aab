import { FailureClassifier } from "../../analysis/failure-causes.ts";
import { buildReport, type Report, type ReportGroup, type ReportRow } from "../../analysis/report.ts";
import type { ExperimentTask, ScoredRun } from "../../model/run.ts";
import type { GraderRole } from "../../model/version.ts";
import { buildScoreNotes, describeErrors, describeUnrecordedRuns, sumBy } from "../../render/figures.ts";
import { createScopePredicate, createTaskPredicate, filterIterable } from "./filter.ts";
import { getPage, type Page } from "./paging.ts";
import type { Params } from "./params.ts";
import type { DataSource, DetectorResults } from "./source.ts";

const GROUPS_PER_PAGE = 25;

export interface Scoreboard extends Omit<Report, "groups"> {
  groups: Page<ReportGroup>;
  /** The sums over the groups of all pages. `unchecked` has the failures that each detector has not judged. */
  total: Pick<ReportGroup, "pass" | "fail" | "graded" | "expected" | "unchecked">;
  warnings: string[];
}

/** Yields `runs`, adding to each failed run the detector results from which the report derives its failure cause. */
function* attachDetectorResults(
  runs: Iterable<ScoredRun>,
  detectors: [string, DetectorResults][],
): Generator<ReportRow> {
  for (const run of runs) {
    if (run.verdict?.outcome !== "fail") {
      yield run;
      continue;
    }
    const detected = Object.fromEntries(detectors.map(([name, results]) => [name, results.get(run.key) ?? null]));
    yield { ...run, detected };
  }
}

/** Loads the results of each grader in `graderRoles` that can determine a failure cause. */
async function loadDetectorResults(
  source: DataSource,
  graderRoles: Map<string, GraderRole>,
): Promise<[string, DetectorResults][]> {
  const { graders } = new FailureClassifier(graderRoles);
  const detectors: [string, DetectorResults][] = [];
  for (const name of graders.filter((grader) => graderRoles.has(grader))) {
    detectors.push([name, await source.getDetectorResults(name)]);
  }
  return detectors;
}

/** Returns the expected tasks that match the filters in `params`. `runs` are the runs that match those filters. */
async function getExpectedTasks(
  source: DataSource,
  params: Params,
  runs: Iterable<ScoredRun>,
): Promise<Iterable<ExperimentTask>> {
  const tasks = filterIterable(await source.getExpectedTasks(), createTaskPredicate(params));
  if (!params.model) return tasks;
  // An expected task has no model, so the model filter selects the experiments that used the model.
  const experiments = new Set(Array.from(runs, ({ run }) => run));
  return filterIterable(tasks, ({ run }) => experiments.has(run));
}

function sumGroups(groups: ReportGroup[]): Scoreboard["total"] {
  const sumField = (field: "pass" | "fail" | "graded" | "expected"): number => sumBy(groups, (group) => group[field]);
  const detectors = new Set(groups.flatMap(({ unchecked }) => Object.keys(unchecked)));
  const unchecked = Object.fromEntries(
    [...detectors].map((name) => [name, sumBy(groups, (group) => group.unchecked[name] ?? 0)]),
  );
  return {
    pass: sumField("pass"),
    fail: sumField("fail"),
    graded: sumField("graded"),
    expected: sumField("expected"),
    unchecked,
  };
}

function compareByPassRate(first: ReportGroup, second: ReportGroup): number {
  return (second.pass_rate ?? -1) - (first.pass_rate ?? -1) || second.graded - first.graded;
}

/**
 * Returns one page of the report for the selector `params.grader`, grouped by `params.by`.
 * The search and the state filter are ignored, because they can select runs by outcome and so bias a rate.
 */
export async function queryScoreboard(source: DataSource, params: Params): Promise<Scoreboard> {
  const { grader = "", by = "run" } = params;
  const scoredRuns = await source.getScoredRuns(grader);
  const info = await source.getSelectorInfo(grader);
  const allRuns = info.excluded_attempts.length > 0 ? [...scoredRuns, ...info.excluded_attempts] : scoredRuns;
  const runs = filterIterable(allRuns, createScopePredicate(params));
  const expected = info.uses_expected_tasks ? await getExpectedTasks(source, params, runs) : undefined;
  const graderRoles = new Map((await source.getOverview()).grader_roles);
  const rows = attachDetectorResults(runs, await loadDetectorResults(source, graderRoles));
  const report = buildReport(rows, { by: [by], expected, graderRoles });
  // The page does not show this table, which would also need the detector results of the runs that passed.
  const groups = report.groups.map((group) => ({ ...group, silent_inconsistency: [] }));
  if (params.order !== "name") groups.sort(compareByPassRate);
  const scoreNotes = buildScoreNotes(groups, grader).flatMap((block) => (block.kind === "text" ? block.text : []));
  return {
    ...report,
    groups: getPage(groups, params.page, GROUPS_PER_PAGE),
    total: sumGroups(groups),
    warnings: [
      describeUnrecordedRuns(groups, grader),
      info.notes,
      info.report_notes,
      describeErrors(groups),
      scoreNotes,
    ].flat(),
  };
}
