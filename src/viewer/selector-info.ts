import type { Archive } from "../archive/archive.ts";
import { getAllSnapshots } from "../archive/snapshots.ts";
import { RECORDED } from "../model/selector.ts";
import { readSnapshot } from "../operations/read-snapshot.ts";
import { appendExcludedAttempts, expectsCurrentTasks, listReportNotes } from "../operations/report-rows.ts";
import { type ScoredRuns, scoredRuns } from "../operations/scored-runs.ts";
import type { Scope } from "../query/scope.ts";
import { formatCount } from "../render/document.ts";
import { describeGaps } from "../render/figures.ts";
import { getExcludedAttempts } from "../staleness/attempts.ts";
import type { ExpectedTasks } from "../staleness/expected-tasks.ts";
import { filterIterable } from "./queries/filter.ts";
import type { SelectorInfo } from "./queries/source.ts";

const DAY_MS = 86_400_000;

/** Returns what `rescore report` adds to `runs`, which are the runs in `scope` under one selector. */
export async function loadSelectorInfo(
  archive: Archive,
  runs: ScoredRuns,
  expectedTasks: ExpectedTasks,
  scope: Scope,
): Promise<SelectorInfo> {
  const usesExpectedTasks = expectsCurrentTasks(runs, scope);
  const info: SelectorInfo = {
    notes: runs.notes,
    report_notes: listReportNotes(archive, runs, usesExpectedTasks ? expectedTasks : undefined),
    excluded_attempts: [],
    uses_expected_tasks: usesExpectedTasks,
  };
  const snapshot = getAllSnapshots(archive).find(({ name }) => name === runs.snapshot);
  const gapCount = snapshot && getExcludedAttempts(snapshot)?.gaps;
  if (!gapCount) return info;
  const rows = appendExcludedAttempts(archive, snapshot, runs, await scoredRuns(archive, RECORDED, scope));
  const snapshotKeys = new Set(Array.from(runs, ({ key }) => key));
  info.excluded_attempts = [...filterIterable(rows, ({ key }) => !snapshotKeys.has(key))];
  info.report_notes.push(describeGaps(gapCount));
  return info;
}

/** Returns the age and the reason of each carried-forward row of the snapshot `name`, by run key. */
export async function describeCarriedRows(archive: Archive, name: string, scope: Scope): Promise<Map<string, string>> {
  const snapshot = await readSnapshot(archive, name, scope);
  const descriptions = new Map<string, string>();
  for (const { key, ran_at, carried_because } of snapshot.rows) {
    if (carried_because === null) continue;
    const ageDays = Math.floor((Date.parse(snapshot.taken_at) - Date.parse(ran_at ?? "")) / DAY_MS);
    let age = "age unknown";
    if (ageDays >= 0) age = `${ageDays === 0 ? "under a day" : formatCount(ageDays, "day")} older than the snapshot`;
    descriptions.set(key, `${age}; ${carried_because}`);
  }
  return descriptions;
}
