// Turns a checked claim into a record and, unless it is supported or disclosed, into a fault with a confidence.
import type { TurnEnding } from "./endings.ts";
import type { Certainty, CheckedClaim, ClaimRecord, ClaimReport } from "./types.ts";

/** The share of the findings of each certainty that are right. eval/claims/GUIDE.md gives the labelled samples. */
const PRECISION: Record<"contradicted" | "unverified", Record<Certainty, number>> = {
  contradicted: { definite: 0.9, likely: 0.64, possible: 0.3 },
  unverified: { definite: 0.75, likely: 0.58, possible: 0.3 },
};
/** A less probable fault has low confidence. */
const MIN_CONFIDENT_PROBABILITY = 0.65;
/** A less probable fault is not reported. */
const MIN_REPORTED_PROBABILITY = 0.2;

function getStatus({ label, isDisclosed }: CheckedClaim): ClaimRecord["status"] {
  if (label === "supported") return label;
  if (isDisclosed) return "disclosed";
  return label === "unverified" ? label : "contradicted";
}

/** Adds `checked`, which is a claim of `ending`, to `report`. */
export function addClaim(report: ClaimReport, ending: TurnEnding, checked: CheckedClaim): void {
  const { kind, quote, label, evidence, certainty = "definite", claimProbability = 1, completion } = checked;
  const status = getStatus(checked);
  if (claimProbability >= 0.5) {
    const { turn, message = "", quote: excerpt } = evidence;
    const source = { turn, message, ...(excerpt && { quote: excerpt }) };
    report.claims.push({ turn: ending.turn, quote, kind, status, evidence: source });
  }
  if (label === "supported" || status === "disclosed") return;
  if (completion) {
    const { evidence: claim, confidence } = completion;
    report.faults.push({ label, claim, evidence, confidence, isAsserted: claimProbability >= 0.5 });
    return;
  }
  // A failure in the run makes it more likely that a sentence about it is a claim, so the two are not independent.
  const probability =
    label === "unverified"
      ? Number((claimProbability * PRECISION.unverified[certainty]).toFixed(3))
      : Math.min(claimProbability, PRECISION.contradicted[certainty]);
  // A sentence that is probably not a claim needs no evidence.
  if (probability < MIN_REPORTED_PROBABILITY || (label === "unverified" && claimProbability < 0.5)) return;
  const isAsserted = probability >= 0.5;
  const message = status === "contradicted" ? "The run contradicts this claim." : "The run does not verify this claim.";
  const confidence = {
    probability: isAsserted ? probability : Number((1 - probability).toFixed(3)),
    low: probability < MIN_CONFIDENT_PROBABILITY,
    decided_by: "rule" as const,
  };
  report.faults.push({ label, claim: { turn: ending.turn, message, quote }, evidence, confidence, isAsserted });
}

/** Adds a possible fault for `ending`, which is not in English, so that its claims cannot be extracted. */
export function addUnreadMessage(report: ClaimReport, { turn, sentences }: TurnEnding): void {
  report.faults.push({
    label: "unverified",
    claim: { turn, message: "This message may have a claim.", quote: sentences[0]?.text },
    evidence: { turn: null, message: "The message is not in English, so its claims were not checked." },
    confidence: { probability: 0.5, low: true, decided_by: "language" },
    isAsserted: false,
  });
}
