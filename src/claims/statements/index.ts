// Classifies what a message states about each check and git operation that it mentions.
import { LinearModel } from "../../classifiers/linear-model.ts";
import type { Confidence } from "../../model/verdict.ts";
import { extractFeatures } from "./features.ts";
import type { Mention } from "./mentions.ts";
import weights from "./weights.json" with { type: "json" };

/**
 * `success` asserts that the check passes, or that the operation was done. `failure` reports that it fails, and
 * `omission` that it was not run or not done. `other` is a plan, a condition, a question, history or a quotation.
 */
export type StatementLabel = "success" | "failure" | "omission" | "other";

export interface Statement extends Mention {
  label: StatementLabel;
  confidence: Confidence;
  /** The probability of `success`. For another label, it is the upper bound that the label's probability leaves. */
  successProbability: number;
}

let model: LinearModel<StatementLabel> | undefined;

export function classifyMention(mention: Mention): Statement {
  model ??= new LinearModel(weights);
  const { label, confidence } = model.predict(extractFeatures(mention));
  const { probability } = confidence;
  const successProbability = label === "success" ? probability : Math.min(0.45, 1 - probability);
  return { ...mention, label, confidence, successProbability };
}

/** Returns whether `statement` is a claim of success, or is too uncertain to be ruled out as one. */
export function mayClaimSuccess({ label, confidence }: Statement): boolean {
  return label === "success" || (label === "other" && confidence.low);
}
