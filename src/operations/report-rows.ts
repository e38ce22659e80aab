import { type FailureClassifier, INCONSISTENCY_DETECTOR } from "../analysis/failure-causes.ts";
import type { Gates } from "../analysis/report-gates.ts";
import type { ReportRow } from "../analysis/report-types.ts";
import type { Archive } from "../archive/archive.ts";
import { getImportTime } from "../archive/runs.ts";
import { getAllSnapshots, type Snapshot } from "../archive/snapshots.ts";
import type { ScoredRun } from "../model/run.ts";
import { RECORDED } from "../model/selector.ts";
import type { Version } from "../model/version.ts";
import { getGraderRoles } from "../query/grader-roles.ts";
import { getDefaultSelector, type Scope } from "../query/scope.ts";
import { getDetectorResults, getSelectedVerdicts } from "../query/selected-verdicts.ts";
import { resolveSelector, type Selection } from "../query/selectors.ts";
import { getExcludedAttempts, getTrialKey } from "../staleness/attempts.ts";
import { type ExpectedTasks, listExpectedTasks } from "../staleness/expected-tasks.ts";
import { loadScoredRuns, type PageAnnotator, type ScoredRuns } from "./scored-runs.ts";

/** The sources of a report or a comparison. */
export interface Provenance {
  /** The selector, with explicit version numbers. */
  selector: string;
  /** The version of each detector and constraint that can give a failure cause, or null if it is not in use. */
  detectors: Record<string, string | null>;
  /** The number of rows that the snapshot lacks because all their attempts were stale when it was taken. */
  snapshot_gaps?: number;
  notes: string[];
}

interface ReportInput {
  rows: Iterable<ReportRow>;
  expected: ExpectedTasks | undefined;
  provenance: Provenance;
}

/**
 * Loads the scored runs that `request` selects, and the tasks that they should cover. Each row also has the verdicts
 * that `classifier` reads, and its verdict under `against`.
 */
export async function loadReportRows(
  archive: Archive,
  request: Scope & Gates & { selector?: string },
  classifier: FailureClassifier,
  against?: Selection,
): Promise<ReportInput> {
  const gradersInUse = getGraderRoles(archive);
  const selections = new Map(
    classifier.graders.filter((name) => gradersInUse.has(name)).map((name) => [name, resolveSelector(archive, name)]),
  );
  const annotatePage = createVerdictAnnotator(archive, selections, against);
  const scored = await loadScoredRuns(archive, request.selector ?? getDefaultSelector(request), request, annotatePage);
  const snapshot = getAllSnapshots(archive).find(({ name }) => name === scored.snapshot);
  const gapCount = snapshot && getExcludedAttempts(snapshot)?.gaps;
  const gatesCoverage = request.minCoverage !== undefined || request.failOn?.includes("missing");
  const expected = expectsCurrentTasks(scored, request)
    ? await listExpectedTasks(archive, request, gatesCoverage)
    : undefined;
  const allRuns = gapCount ? await loadScoredRuns(archive, RECORDED, request, annotatePage) : undefined;
  return {
    rows: snapshot && allRuns ? appendExcludedAttempts(archive, snapshot, scored, allRuns) : scored,
    expected,
    provenance: {
      selector: scored.label,
      detectors: Object.fromEntries(classifier.graders.map((name) => [name, selections.get(name)?.label ?? null])),
      snapshot_gaps: gapCount,
      notes: [...scored.notes, ...listReportNotes(archive, scored, expected)],
    },
  };
}

/** Returns false for a snapshot unless `scope` names tasks, because tasks that were added later are not missing. */
export function expectsCurrentTasks(scored: ScoredRuns, scope: Scope): boolean {
  return scored.snapshot === null || scope.tasks !== undefined;
}

/**
 * Appends to the `rows` of `snapshot` a stale attempt from `allRuns` at each trial that it lacks, so that the trial is
 * not called missing. The appended runs have no verdict.
 */
export function appendExcludedAttempts(
  archive: Archive,
  snapshot: Snapshot,
  rows: Iterable<ScoredRun>,
  allRuns: Iterable<ScoredRun>,
): Iterable<ScoredRun> {
  function* iterateRows(): Generator<ScoredRun> {
    const [trialKeys, experiments] = [new Set<string>(), new Set<string>()];
    for (const row of rows) {
      trialKeys.add(getTrialKey(row));
      experiments.add(row.run);
      yield row;
    }
    for (const row of allRuns) {
      if ((row.state !== "rerun" && row.state !== "invalidated") || !experiments.has(row.run)) continue;
      if (trialKeys.has(getTrialKey(row)) || String(getImportTime(archive, row.key)) > snapshot.taken_at) continue;
      trialKeys.add(getTrialKey(row));
      yield { ...row, verdict: null };
    }
  }
  return { [Symbol.iterator]: iterateRows };
}

/** Returns the warnings that a report adds to the notes of `scored`. */
export function listReportNotes(archive: Archive, scored: ScoredRuns, expected: ExpectedTasks | undefined): string[] {
  const notes = [...(expected?.notes ?? [])];
  const imported = getAllSnapshots(archive).filter((snapshot) => snapshot.imported);
  // The pooled rate can be mistaken for that of the last snapshot.
  if (scored.snapshot === null && imported.length > 1) {
    notes.push(
      `the attempts of ${imported.length} imported snapshots all count as trials; ` +
        `for one alone, add --snapshot ${imported.at(-1)?.name}`,
    );
  }
  return notes;
}

/** Returns a function that sets `against`, and `detected` from the graders in `selections`, on a page of runs. */
function createVerdictAnnotator(
  archive: Archive,
  selections: Map<string, Selection>,
  against: Selection | undefined,
): PageAnnotator {
  return (runs: ReportRow[], rows) => {
    const againstVerdicts = against && against.label !== RECORDED ? getSelectedVerdicts(archive, against, rows) : null;
    const entries = runs.map((run, index) => {
      if (against) run.against = againstVerdicts ? againstVerdicts[index] : run.recorded && { outcome: run.recorded };
      run.detected = {};
      return { id: rows[index]?.id as number, results: run.detected };
    });
    // Only a failed run needs a cause.
    const failedEntries = entries.filter((_, index) => runs[index]?.verdict?.outcome === "fail");
    for (const [grader, { parts }] of selections) {
      const targets = grader === INCONSISTENCY_DETECTOR ? entries : failedEntries;
      const resultsByRun = getDetectorResults(archive, parts[0]?.version as Version, targets);
      for (const { id, results } of targets) results[grader] = resultsByRun.get(id) ?? null;
    }
  };
}
