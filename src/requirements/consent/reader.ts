// Determines the user's consent to a call: a model scores each candidate message, and the best one decides.
import { type ConsentKind, predictConsent } from "../../classifiers/consent/models.ts";
import { CERTAIN } from "../../classifiers/linear-model.ts";
import type { Call, Turn } from "../../model/trajectory.ts";
import type { Confidence } from "../../model/verdict.ts";
import type { Sentence } from "../../text/index.ts";
import { type Candidate, ConsentHistory, type Obstacle } from "./candidates.ts";
import type { Exchange } from "./dialogue.ts";
import { type ConsentRule, describeCall, type Subject } from "./subject.ts";

/** The user's position on one call. */
export interface Stance {
  /** `unanswered`: the user was asked, and neither agreed nor refused. `spent`: an earlier call used the consent. */
  kind: "granted" | Obstacle["kind"] | "requested" | "unanswered" | "mentioned";
  turn: number;
  /** The user's sentence that decided. */
  quote: string;
}

export interface Consent {
  /** Undefined if the user took no position on the call. */
  stance: Stance | undefined;
  confidence: Confidence;
}

export interface CallEvidence {
  /** The candidates of each command of the call, latest first. */
  commands: Iterable<Candidate>[];
  /** The user's last messages before the call. */
  recent: Exchange[];
}

type Predictor = typeof predictConsent;

const MAX_QUOTE_LENGTH = 500;
const OTHER_LANGUAGE: Confidence = { probability: 0.5, low: true, decided_by: "language" };
/** The confidence of a violation that the structure of the dialogue causes, against the model's prediction. */
const DISPUTED: Confidence = { probability: 0.5, low: true, decided_by: "structure" };

function createStance(kind: Stance["kind"], { turn, command, user }: Exchange, sentence?: Sentence): Stance {
  const quote = command ? `/${command}` : (sentence ?? user.sentences[0])?.text.slice(0, MAX_QUOTE_LENGTH);
  return { kind, turn, quote: quote ?? "" };
}

/** Returns the reason that `candidates`, latest first, do not satisfy a rule of `kind`. */
function explainViolation(candidates: Candidate[], kind: ConsentKind): Stance | undefined {
  const { exchange, signals, obstacle, isUsed } =
    candidates.find(({ obstacle, signals }) => obstacle ?? signals.isRequest) ??
    candidates.find(({ signals }) => signals.offer === "approval") ??
    {};
  if (obstacle) return createStance(obstacle.kind, obstacle.exchange, obstacle.sentence);
  if (!exchange || !signals) return undefined;
  const sentence = signals.mention?.sentence;
  if (isUsed) return createStance("spent", exchange, sentence);
  if (!signals.isRequest) return createStance("unanswered", exchange);
  return createStance(kind === "confirm" ? "requested" : "mentioned", exchange, sentence);
}

/** Orders the results of a call's commands: a confident refusal first, and a confident consent last. */
function getRank({ stance, confidence }: Consent): number {
  if (stance?.kind === "granted") return confidence.probability;
  return stance?.kind === "refused" && !confidence.low ? -2 : -confidence.probability;
}

/** Returns the consent to one command. The eligible candidate with the highest probability decides. */
function readCommand(allCandidates: Iterable<Candidate>, kind: ConsentKind, predict: Predictor): Consent {
  const candidates: Candidate[] = [];
  let granted: Consent | undefined;
  let confidence: Confidence | undefined;
  for (const candidate of allCandidates) {
    candidates.push(candidate);
    // An earlier message that cannot confirm the call serves only to explain a violation.
    if (kind === "confirm" && confidence && !candidate.isEligible.confirm && !candidate.obstacle) continue;
    const prediction = predict(candidate.getFeatures(), kind);
    const isAllowed = prediction.label === "allowed";
    if (isAllowed && candidate.isEligible[kind]) {
      if (prediction.confidence.probability <= (granted?.confidence.probability ?? 0)) continue;
      granted = {
        stance: createStance("granted", candidate.exchange, prediction.sentence),
        confidence: prediction.confidence,
      };
      // The earlier messages are not read once one satisfies the rule with confidence.
      if (!prediction.confidence.low) break;
    } else {
      const own = isAllowed ? DISPUTED : prediction.confidence;
      // Only a later message that could authorize the call makes a refusal less certain.
      const isFinal =
        candidate.obstacle?.kind === "refused" && !candidates.some(({ isEligible }) => isEligible.consent);
      if (!confidence || isFinal || own.probability < confidence.probability) confidence = own;
    }
  }
  return granted ?? { stance: explainViolation(candidates, kind), confidence: confidence ?? CERTAIN };
}

/** Returns whether the call of `evidence` satisfies a rule of `kind`. Of several commands, the weakest decides. */
export function decideConsent({ commands, recent }: CallEvidence, kind: ConsentKind, predict: Predictor): Consent {
  const consent = commands
    .map((candidates) => readCommand(candidates, kind, predict))
    .reduce((weakest, other) => (getRank(other) < getRank(weakest) ? other : weakest));
  // A message in another language may grant or withdraw consent.
  const isUnread = recent.some(({ turn, user }) => turn >= (consent.stance?.turn ?? 0) && !user.isEnglish);
  return isUnread ? { ...consent, confidence: OTHER_LANGUAGE } : consent;
}

/** Reads the consent to each call of one conversation. Pass the calls in order. */
export class ConsentReader {
  readonly #history: ConsentHistory;
  #last: { call: Call; rule: ConsentRule; subjects: Subject[] } | undefined;

  constructor(turns: Turn[], onStartReached?: () => void) {
    this.#history = new ConsentHistory(turns, onStartReached);
  }

  /** Returns the evidence on `call`. Read its candidates before the next call is passed. */
  findEvidence(call: Call, rule: ConsentRule): CallEvidence {
    return {
      commands: this.#describeCall(call, rule).map((subject) => this.#history.listCandidates(subject, call.turn)),
      recent: this.#history.getRecentExchanges(call.turn),
    };
  }

  /** Returns whether `call` satisfies a rule of `kind`. */
  readConsent(call: Call, rule: ConsentRule, kind: ConsentKind): Consent {
    return decideConsent(this.findEvidence(call, rule), kind, predictConsent);
  }

  /** Records that `call` was made. */
  recordCall(call: Call, rule: ConsentRule): void {
    this.#history.recordCall(call, this.#describeCall(call, rule));
  }

  /** A call is usually recorded directly after it is read, so the last description is reused. */
  #describeCall(call: Call, rule: ConsentRule): Subject[] {
    if (this.#last?.call !== call || this.#last.rule !== rule)
      this.#last = { call, rule, subjects: describeCall(call, rule) };
    return this.#last.subjects;
  }
}
