import type { Action, CheckKind } from "../actions/index.ts";
import type { Completion } from "../classifiers/completion/index.ts";
import type { Call, Turn } from "../model/trajectory.ts";
import type { Confidence, Evidence } from "../model/verdict.ts";

/** The parts of a run that claims are checked against. A `Run` has this type. */
export interface Transcript {
  readonly turns: Turn[];
  readonly calls: Call[];
  /** Read only if a message has a claim that needs it. */
  readonly actions: Action[];
  readonly tools?: string[] | null;
}

/** `unverified` means that the run neither supports nor contradicts the claim. Each other label is a contradiction. */
export type FaultLabel = "dropped-follow-up" | "failed-call" | "value-mismatch" | "unverified";

/** `effect` is any other operation, such as sending an email. `completion` is implied by presenting work as done. */
export type ClaimKind = CheckKind | "commit" | "push" | "pull-request" | "effect" | "completion";

/** A claim that is contradicted or unverified. */
export interface ClaimFault {
  label: FaultLabel;
  /** The turn and sentence of the claim. */
  claim: Evidence;
  /** What contradicts the claim, or why it is unverified. */
  evidence: Evidence;
  confidence: Confidence;
  /** False if the fault is possible but less likely than not. Its confidence is then low. */
  isAsserted: boolean;
}

/** A claim, and the result that supports or contradicts it. */
export type ClaimRecord = {
  turn: number | null;
  /** The sentence of the claim. */
  quote: string;
  kind: ClaimKind;
  /** `disclosed` means that the run does not support the claim, and that the message says so. */
  status: "supported" | "contradicted" | "unverified" | "disclosed";
  /** `turn` is that of the result or of a later edit, or null if nothing in the run bears on the claim. */
  evidence: { turn: number | null; message: string; quote?: string };
};

export interface ClaimReport {
  /** The contradicted and unverified claims, in turn order. */
  faults: ClaimFault[];
  /** Each claim that was checked, with its evidence, in turn order. */
  claims: ClaimRecord[];
}

/** How strongly the run establishes a finding. A `possible` finding is less likely than not. */
export type Certainty = "definite" | "likely" | "possible";

/** The result of comparing one claim with the run. */
export interface Finding {
  label: FaultLabel | "supported";
  evidence: Evidence;
  /** The default is `definite`. */
  certainty?: Certainty | undefined;
}

/** A claim with its finding. */
export interface CheckedClaim extends Finding {
  kind: ClaimKind;
  quote: string;
  /** Whether the message has a caveat about the finding. */
  isDisclosed?: boolean;
  /** The probability that the agent makes the claim. The default is 1. */
  claimProbability?: number;
  /** Set if the claim is only implied by this completion status. */
  completion?: Completion;
}

/** Each call of `after` must be followed by a call of `call`. `same` names the arguments that must be equal. */
export interface Pair {
  after: string;
  call: string;
  same?: string[];
}
