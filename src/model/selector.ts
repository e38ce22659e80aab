import type { Outcome, StoredVerdict } from "./verdict.ts";

/** The selector for the verdict that a run was imported with. */
export const RECORDED = "recorded";

/** The label of the `recorded` verdict of a run that was imported without an outcome. */
export const NOT_RECORDED = "not-recorded";

const OUTCOME_PRECEDENCE: Outcome[] = ["fail", "error", "pass", "skip"];

/**
 * Returns the first of fail, error, pass and skip that is among `outcomes`. An undefined item is an ungraded part; then
 * the result is undefined unless another part fails.
 */
export function combineOutcomes(outcomes: (Outcome | undefined)[]): Outcome | undefined {
  const outcome = OUTCOME_PRECEDENCE.find((candidate) => outcomes.includes(candidate));
  return outcome !== "fail" && outcomes.includes(undefined) ? undefined : outcome;
}

/** Combines the `verdicts` of the parts of `selector`, such as `a+b`. Null is the verdict of an ungraded run. */
export function combineVerdicts(selector: string, verdicts: (StoredVerdict | null)[]): StoredVerdict | null {
  if (verdicts.length === 1) return verdicts[0] ?? null;
  const outcome = combineOutcomes(verdicts.map((part) => part?.outcome));
  if (!outcome) return null;
  const parts = verdicts.filter((part) => part !== null);
  const decidingParts = parts.filter((part) => part.outcome === outcome);
  return {
    outcome,
    label: decidingParts.find((part) => part.label !== null)?.label ?? null,
    reason: decidingParts.find((part) => part.reason !== undefined)?.reason,
    evidence: decidingParts.flatMap((part) => part.evidence),
    by: selector,
    parts,
  };
}
