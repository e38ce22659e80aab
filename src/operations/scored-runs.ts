import type { Archive } from "../archive/archive.ts";
import { buildWhereClause } from "../archive/filter.ts";
import { iterateRowPages, type StoredRow } from "../archive/runs.ts";
import { whereInSnapshot } from "../archive/snapshots.ts";
import type { ScoredRun } from "../model/run.ts";
import { RECORDED } from "../model/selector.ts";
import { resolveFilter, type Scope } from "../query/scope.ts";
import { getSelectedVerdicts } from "../query/selected-verdicts.ts";
import { listUnpinnedGraders, resolveSelector } from "../query/selectors.ts";
import { HarnessCounter } from "../staleness/harness.ts";
import { createStalenessChecker } from "../staleness/run-state.ts";

/** Runs with their verdicts under one selector. It streams from the archive, and can be iterated more than once. */
export interface ScoredRuns extends Iterable<ScoredRun> {
  /** The selector with explicit versions, such as `recorded+preflight@2`. */
  label: string;
  /** The snapshot's name, if the selector is a snapshot. */
  snapshot: string | null;
  notes: string[];
}

/**
 * Returns every run in `scope`, stale runs included, with its state and its verdict under `selector`.
 * The state `regrade` refers only to the selector's graders. A pinned version or a snapshot never needs a re-grade.
 */
export function scoredRuns(archive: Archive, selector: string, scope: Scope = {}): Promise<ScoredRuns> {
  return loadScoredRuns(archive, selector, scope);
}

/** Adds fields to one page of `runs`, which were built from `rows` in the same order. */
export type PageAnnotator = (runs: ScoredRun[], rows: StoredRow[]) => void;

/** Implements `scoredRuns`. Calls `annotatePage` before it yields the runs of each page. */
export async function loadScoredRuns(
  archive: Archive,
  selector: string,
  scope: Scope,
  annotatePage?: PageAnnotator,
): Promise<ScoredRuns> {
  const selection = resolveSelector(archive, selector);
  const { snapshot, parts, label } = selection;
  const filterWhere = buildWhereClause(resolveFilter(archive, scope.filter), snapshot !== undefined);
  const where = snapshot ? whereInSnapshot(filterWhere, snapshot.id) : filterWhere;
  const unpinnedGraders = listUnpinnedGraders(selection);
  const isFrozen = unpinnedGraders.length === 0 && (snapshot !== undefined || parts.some(({ pinned }) => pinned));
  const graders = parts.some(({ version }) => !version) ? [RECORDED, ...unpinnedGraders] : unpinnedGraders;
  const { getStaleness, joinAttributes, loader, notes } = await createStalenessChecker(archive, scope, where, graders);

  function* iterateRuns(): Generator<ScoredRun> {
    for (const rows of iterateRowPages(archive, where)) {
      const verdicts = getSelectedVerdicts(archive, selection, rows);
      const runs = rows.map((row, index) => {
        const { state, reason, baseline, unverifiable, harness } = getStaleness(row);
        const ignoresState = isFrozen && state === "regrade";
        const scored = loader.getRow(row) as ScoredRun;
        scored.state = ignoresState ? "fresh" : state;
        scored.state_reason = ignoresState ? null : reason;
        scored.baseline = baseline;
        scored.unverifiable = unverifiable;
        scored.harness = harness;
        scored.attributes = joinAttributes(row, scored.attributes);
        scored.verdict = verdicts[index] ?? null;
        return scored;
      });
      annotatePage?.(runs, rows);
      yield* runs;
    }
  }
  const harnesses = new HarnessCounter();
  for (const rows of snapshot ? iterateRowPages(archive, where) : []) {
    for (const row of rows) harnesses.add({ suite: row.suite, harness: getStaleness(row).harness });
  }
  notes.push(...harnesses.listWarnings());
  return { label, snapshot: snapshot?.name ?? null, notes, [Symbol.iterator]: iterateRuns };
}
