import {
  createCellKeyGetter,
  createRunKeyGetter,
  type Diff,
  diffPairs,
  pairRuns,
  type StreamedDiff,
} from "../analysis/diff.ts";
import type { Archive } from "../archive/archive.ts";
import type { ScoredRun } from "../model/run.ts";
import type { Scope } from "../query/scope.ts";
import type { RuleChange } from "../requirements/rule-changes.ts";
import { selectNewestAttempts } from "../staleness/attempts.ts";
import { InputError } from "../util/errors.ts";
import { listRuleChanges } from "./diff-rules.ts";
import { type ScoredRuns, scoredRuns } from "./scored-runs.ts";

/** The result of `diff`. */
export interface DiffResult extends Diff {
  /** The two selectors, with explicit version numbers. */
  a: string;
  b: string;
  /** `cell` (experiment, task and trial) if either side is a snapshot, and otherwise `run`. */
  paired_by: "run" | "cell";
  /** False if the sides are paired by cell and hold different cells, so that their totals cannot be compared. */
  comparable: boolean;
  /** The rules that differ, if both selectors have a version of `preflight`. */
  rule_changes: RuleChange[];
  notes: string[];
}

/** A `DiffResult` whose long lists stream from the archive. */
export type StreamedDiffResult = Omit<DiffResult, keyof Diff> & StreamedDiff;

/**
 * Compares the verdicts of the selectors `a` and `b` on the runs in `scope`. Throws an `InputError` if there is nothing
 * to compare.
 */
export async function diff(archive: Archive, a: string, b: string, scope: Scope = {}): Promise<DiffResult> {
  const result = await streamDiff(archive, a, b, scope, Number.POSITIVE_INFINITY);
  const { flips, other_changes, unpaired } = result;
  return { ...result, flips: [...flips], other_changes: [...other_changes], unpaired: [...unpaired] };
}

/** Implements `diff`. Each list holds at most `maxRetainedCount` items in memory. */
export async function streamDiff(
  archive: Archive,
  a: string,
  b: string,
  scope: Scope,
  maxRetainedCount: number,
): Promise<StreamedDiffResult> {
  const before = await scoredRuns(archive, a, scope);
  const after = await scoredRuns(archive, b, scope);
  const pairsByCell = before.snapshot !== null || after.snapshot !== null;
  const unit = pairsByCell ? "cell" : "run";
  // A selector that is compared with a snapshot is reduced to the rows that a snapshot of it would hold now.
  const getRows = (side: ScoredRuns): Iterable<ScoredRun> =>
    pairsByCell && side.snapshot === null ? selectNewestAttempts(archive, side).rows : side;
  const createKeyGetter = pairsByCell ? createCellKeyGetter : createRunKeyGetter;
  const [rowsBefore, rowsAfter] = [getRows(before), getRows(after)];
  const pairs = { [Symbol.iterator]: () => pairRuns(rowsBefore, rowsAfter, createKeyGetter) };
  const result = diffPairs(pairs, maxRetainedCount);
  if (result.pairs === result.not_judged) {
    const reason =
      result.pairs === 0 ? `no ${unit} has a verdict under both` : "every run is skipped or in error under both";
    throw new InputError(`nothing to compare between ${before.label} and ${after.label}: ${reason}`);
  }
  return {
    a: before.label,
    b: after.label,
    paired_by: unit,
    comparable: !pairsByCell || result.unpaired.length === 0,
    ...result,
    rule_changes: listRuleChanges(archive, a, b),
    notes: [...new Set([...before.notes, ...after.notes])],
  };
}
