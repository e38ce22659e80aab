import type { Archive } from "../archive/archive.ts";
import { getSnapshotVerdicts } from "../archive/snapshots.ts";
import { getOutcomes, getRecordedOutcomes, getVerdicts } from "../archive/verdicts.ts";
import { combineVerdicts, NOT_RECORDED, RECORDED } from "../model/selector.ts";
import type { Recorded } from "../model/trajectory.ts";
import type { StoredVerdict } from "../model/verdict.ts";
import { formatVersionLabel, getProvenance, type Version } from "../model/version.ts";
import type { Selection } from "./selectors.ts";

/** Returns the verdict of each of `rows` under a selection, in order. It is null for a run that is not graded. */
export function getSelectedVerdicts(
  archive: Archive,
  { label, parts, snapshot }: Selection,
  rows: { id: number }[],
): (StoredVerdict | null)[] {
  const runIds = rows.map((row) => row.id);
  if (snapshot) {
    const verdictJsonByRun = getSnapshotVerdicts(archive, snapshot.id, runIds);
    return runIds.map((runId) => JSON.parse(verdictJsonByRun.get(runId) ?? "null"));
  }
  const verdictsByPart = parts.map(({ version }) =>
    version ? getVersionVerdicts(archive, version, runIds) : getRecordedVerdicts(archive, runIds),
  );
  return runIds.map((_, index) => {
    const partVerdicts = verdictsByPart.map((verdicts) => verdicts[index] ?? null);
    return combineVerdicts(label, partVerdicts);
  });
}

/** The fields of a verdict that give a failure its cause. */
export interface DetectorResult extends Pick<StoredVerdict, "outcome" | "label"> {
  confidence?: { low: boolean };
}

/** Returns the result that `version` gives each of `rows` that it graded, by run ID. */
export function getDetectorResults(
  archive: Archive,
  version: Version,
  rows: { id: number }[],
): Map<number, DetectorResult> {
  const runIds = rows.map((row) => row.id);
  const resultsByRun = new Map<number, DetectorResult>();
  for (const [runId, outcome, label, low] of getOutcomes(archive, version.id, runIds)) {
    resultsByRun.set(runId, { outcome, label, confidence: { low } });
  }
  return resultsByRun;
}

/** Returns the verdict that the selector `recorded` gives a run whose recorded outcome is `recorded`. */
export function toRecordedVerdict(recorded: Recorded | null): StoredVerdict {
  if (!recorded) {
    return {
      outcome: "skip",
      label: NOT_RECORDED,
      reason: "The run came with no verdict.",
      evidence: [],
      by: RECORDED,
    };
  }
  const failedChecks = recorded.outcome === "fail" ? recorded.checks.filter((check) => check.passed === false) : [];
  const evidence = failedChecks.map(({ name, notes }) => ({
    turn: null,
    message: `Failed check: ${name}${notes ? ` (${notes})` : ""}`,
  }));
  const verdict: StoredVerdict = { outcome: recorded.outcome, label: null, evidence, by: RECORDED };
  if (recorded.score !== null) verdict.score = recorded.score;
  if (recorded.checks.length > 0) verdict.data = { checks: recorded.checks.map((check) => ({ ...check })) };
  return verdict;
}

function getVersionVerdicts(archive: Archive, version: Version, runIds: number[]): (StoredVerdict | null)[] {
  const rowsByRun = getVerdicts(archive, version.id, runIds);
  const by = formatVersionLabel(version);
  const origin = getProvenance(version);
  return runIds.map((runId) => {
    const row = rowsByRun.get(runId);
    if (!row) return null;
    const { outcome, label, basis, retry, detail } = row;
    const verdict: StoredVerdict = { outcome, label, evidence: [], by, origin, basis };
    if (retry === 1) verdict.retry = true;
    return detail === null ? verdict : Object.assign(verdict, JSON.parse(detail));
  });
}

function getRecordedVerdicts(archive: Archive, runIds: number[]): StoredVerdict[] {
  const outcomeJsonByRun = getRecordedOutcomes(archive, runIds);
  return runIds.map((runId) => toRecordedVerdict(JSON.parse(outcomeJsonByRun.get(runId) ?? "null")));
}
