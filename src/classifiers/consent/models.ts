// One model for each kind of rule. eval/consent/train.ts produces the weights.
import type { FeatureVector } from "../features.ts";
import { LinearModel, type Prediction } from "../linear-model.ts";
import weights from "./weights.json" with { type: "json" };

export type ConsentKind = "confirm" | "consent";
export type ConsentLabel = "allowed" | "violation";

const models: Partial<Record<ConsentKind, LinearModel<ConsentLabel>>> = {};

/** Predicts whether the message that `features` describes satisfies a rule of `kind`. */
export function predictConsent(features: FeatureVector, kind: ConsentKind): Prediction<ConsentLabel> {
  // The weights are decoded on first use, because most calls need no consent.
  models[kind] ??= new LinearModel(weights[kind]);
  return models[kind].predict(features);
}
