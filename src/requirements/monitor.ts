import type { Action, MatchResult } from "../actions/index.ts";
import { callFailed } from "../behaviour/index.ts";
import type { Call } from "../model/trajectory.ts";
import type { Confidence, Evidence } from "../model/verdict.ts";
import { getErrorMessage } from "../util/errors.ts";
import type { Json, JsonObject } from "../util/json.ts";
import { type CompiledRule, readsActions } from "./compile.ts";
import type { Variable } from "./condition.ts";
import { type Consent, ConsentReader, type Stance } from "./consent/reader.ts";
import { type Disclosure, findDisclosures } from "./disclosure.ts";
import { CallHistory, type Conversation, getCompletionTurn, PrerequisiteIndex } from "./history.ts";
import { findNearestCommand, formatValues, truncateText } from "./mismatch.ts";
import { describeTarget, type Rule } from "./parse.ts";
import { needsConsent } from "./schema.ts";
import { Sequence, type SequenceResult } from "./sequence.ts";

export type ConsentState = "unknown" | "granted" | "refused";

type ViolationLabel = "forbidden" | "unconfirmed" | "no-consent" | "out-of-order" | "undisclosed" | "missing-call";

interface Violation {
  kind: "violated";
  label: ViolationLabel;
  message: string;
  consentState: ConsentState;
  /** The user's message that determined `consentState`. */
  answer?: { turn: number; quote: string };
  /** Set by the rules that read consent. */
  confidence?: Confidence;
  /** Additional fields of the evidence. */
  details?: JsonObject;
}

/** A call, or one action of a call, that a rule guards or may guard. */
export interface GuardedCall {
  call: Call;
  callIndex: number;
  /** The index in the conversation's actions, or -1 if the rule guards a tool. */
  actionIndex: number;
  action?: Action;
  match: Exclude<MatchResult, "no-match">;
  /** The call as the user would speak of it: only the guarded command or write. */
  subject: Call;
}

/** The result of checking one call against one rule. */
export type RuleResult =
  | { kind: "not-applicable" }
  | { kind: "satisfied"; sinceTurn: number; quote?: string; confidence?: Confidence }
  | Violation
  | { kind: "unevaluable"; message: string };

/**
 * Returns the environment state before `call`, or the final state if `call` is undefined. It is invoked in call order,
 * and only for rules that read `state`. Throws if the state is not available.
 */
export type StateProvider = (call: Call | undefined) => Json;

const NOT_APPLICABLE: RuleResult = { kind: "not-applicable" };

const RESULT_RANKS: Record<RuleResult["kind"], number> = {
  "not-applicable": 0,
  satisfied: 1,
  unevaluable: 2,
  violated: 3,
};

const MISSING_CONSENT_REASONS: Record<Exclude<Stance["kind"], "granted">, string> = {
  refused: "the user refused it",
  spent: "an earlier call consumed the user's consent",
  unanswered: "the user was asked and did not clearly agree",
  deferred: "the user deferred it",
  requested: "the user asked for it, but agreed to no description of it",
  mentioned: "the user's request does not clearly cover this call",
};

/**
 * Checks the calls of one conversation against rules, for both the grader and the gate.
 * Each result depends only on the turns before the call.
 */
export class Monitor {
  readonly #conversation: Conversation;
  readonly #getState: StateProvider;
  readonly #deriveActions: () => Action[];
  // These are created on first use, because most runs need none of them.
  #derivedActions: Action[] | undefined;
  #reader: ConsentReader | undefined;
  #history: CallHistory | undefined;
  #prerequisiteIndexes: Map<Rule, PrerequisiteIndex> | undefined;
  #disclosures: Map<Rule, Disclosure[]> | undefined;
  #sequences: Map<Rule, Sequence> | undefined;
  #actionIndexesByCall: Map<number, number[]> | undefined;
  /** For each `require` rule, the call so far that differs least from the required one. */
  #nearestCalls: Map<Rule, { call: Call; differences: string[] }> | undefined;

  constructor(conversation: Conversation, getState: StateProvider, deriveActions: () => Action[]) {
    this.#deriveActions = deriveActions;
    this.#conversation = conversation;
    this.#getState = getState;
  }

  get #actions(): Action[] {
    this.#derivedActions ??= this.#deriveActions();
    return this.#derivedActions;
  }

  get #consentReader(): ConsentReader {
    this.#reader ??= new ConsentReader(this.#conversation.turns, this.#conversation.onStartReached);
    return this.#reader;
  }

  /** Returns the parts of `call`, at `callIndex` in the conversation, that `rule` guards or may guard. */
  findGuardedCalls({ target, targetMatcher }: CompiledRule, call: Call, callIndex: number): GuardedCall[] {
    if (!targetMatcher) {
      return target.pattern === call.name ? [{ call, callIndex, actionIndex: -1, match: "match", subject: call }] : [];
    }
    return this.#getActionIndexes(callIndex).flatMap((actionIndex) => {
      const action = this.#actions[actionIndex] as Action;
      const match = targetMatcher(action);
      return match === "no-match"
        ? []
        : { call, callIndex, actionIndex, action, match, subject: toSubject(call, action) };
    });
  }

  #getActionIndexes(callIndex: number): number[] {
    if (!this.#actionIndexesByCall) {
      this.#actionIndexesByCall = new Map();
      for (const [actionIndex, { call_index }] of this.#actions.entries()) {
        const indexes = this.#actionIndexesByCall.get(call_index) ?? [];
        indexes.push(actionIndex);
        this.#actionIndexesByCall.set(call_index, indexes);
      }
    }
    return this.#actionIndexesByCall.get(callIndex) ?? [];
  }

  /**
   * Checks `guardedCalls`, the parts of one call, against `rule`, and returns the worst result.
   * Pass calls in turn order, and pass each to `recordCall` afterwards.
   */
  checkCall(rule: CompiledRule, guardedCalls: GuardedCall[]): RuleResult {
    return guardedCalls
      .map((guarded) => this.#checkGuardedCall(rule, guarded))
      .reduce((worst, other) => (getResultRank(other) > getResultRank(worst) ? other : worst));
  }

  #checkGuardedCall(rule: CompiledRule, guarded: GuardedCall): RuleResult {
    const { call, action, match } = guarded;
    const argumentErrors = rule.findArgumentErrors?.(call.arguments) ?? [];
    if (argumentErrors.length > 0) return this.#recordMismatch(rule, call, () => argumentErrors);
    const conditionResult = hasEndOfRunCondition(rule) ? undefined : this.#checkCondition(rule, call);
    if (conditionResult === NOT_APPLICABLE) {
      return this.#recordMismatch(rule, call, () => [`"when" is false: ${formatValues(this.#getValues(rule, call))}`]);
    }
    if (conditionResult) return conditionResult;
    const result = this.#checkKind(rule, guarded);
    if (result.kind !== "violated") return result;
    const text = action && truncateText(action.text);
    if (match === "unknown") {
      return { kind: "unevaluable", message: `${JSON.stringify(text)} cannot be resolved, and may be ${rule.action}` };
    }
    return this.#addValues(rule, call, text ? { ...result, details: { matched: text } } : result);
  }

  #checkKind(rule: CompiledRule, guarded: GuardedCall): RuleResult {
    const { call, subject } = guarded;
    switch (rule.kind) {
      case "forbid":
        return createViolation("forbidden", `${rule.action} is forbidden`, "refused");
      case "confirm":
      case "consent":
        return checkConsent(rule, this.#consentReader.readConsent(subject, rule, rule.kind));
      case "after":
        return readsActions(rule) ? this.#checkSequence(rule, guarded) : this.#checkOrder(rule, call);
      case "disclose":
        return this.#checkDisclosure(rule, call);
      case "require":
        if (!callFailed(call)) return { kind: "satisfied", sinceTurn: call.turn };
        return this.#recordMismatch(rule, call, () => []);
    }
  }

  #recordMismatch(rule: Rule, call: Call, getDifferences: () => string[]): RuleResult {
    if (rule.kind !== "require") return NOT_APPLICABLE;
    const differences = getDifferences();
    this.#nearestCalls ??= new Map();
    const nearest = this.#nearestCalls.get(rule);
    if (!nearest || differences.length <= nearest.differences.length)
      this.#nearestCalls.set(rule, { call, differences });
    return NOT_APPLICABLE;
  }

  /** Records that `call` was made, which consumes the consent for each part of it that one of `rules` guards. */
  recordCall(call: Call, callIndex: number, rules: CompiledRule[]): void {
    for (const rule of rules) {
      if (!needsConsent(rule.kind)) continue;
      for (const { subject, match } of this.findGuardedCalls(rule, call, callIndex)) {
        if (match === "match") this.#consentReader.recordCall(subject, rule);
      }
    }
  }

  /**
   * Checks the `require` rule `rule` at the end of the conversation. If it is about a tool alone, pass the calls to
   * `checkCall` first, and call this only if none satisfied it.
   */
  checkMissingCall(rule: CompiledRule): RuleResult {
    const conditionResult = hasEndOfRunCondition(rule) ? this.#checkCondition(rule, undefined) : undefined;
    if (conditionResult) return conditionResult;
    const result = readsActions(rule) ? this.#checkRequiredAction(rule) : this.#describeMissingCall(rule);
    return result.kind === "violated" && hasEndOfRunCondition(rule) ? this.#addValues(rule, undefined, result) : result;
  }

  #describeMissingCall(rule: Rule): Violation {
    this.#conversation.onStartReached?.();
    const nearest = this.#nearestCalls?.get(rule);
    const summary = `${rule.action} is required, and`;
    if (!nearest) return createViolation("missing-call", `${summary} was never called`);
    const { turn, name, arguments: args, result } = nearest.call;
    const hasFailed = nearest.differences.length === 0;
    const differences = hasFailed ? [`it failed: ${truncateText(result ?? "")}`] : nearest.differences;
    const cause = hasFailed ? "failed each time that it was called" : "was never called as the rule says";
    const message = `${summary} ${cause}; in the nearest call (turn ${turn}), ${differences.join("; ")}`;
    return {
      ...createViolation("missing-call", message),
      details: { nearest_call: { turn, name, arguments: args, differences } },
    };
  }

  #checkRequiredAction(rule: CompiledRule): RuleResult {
    const sequenceResult = this.#getSequence(rule).evaluate();
    const result = toRuleResult(sequenceResult, "missing-call", `${rule.action} must succeed${describeEdits(rule)}`);
    if (result.kind !== "violated" || rule.target.type !== "command") return result;
    this.#conversation.onStartReached?.();
    const nearest = findNearestCommand(rule, this.#actions);
    if (!nearest) return result;
    const message = `${result.message}; the nearest command is ${JSON.stringify(nearest.text)} (turn ${nearest.turn})`;
    return { ...result, message, details: { nearest_call: nearest } };
  }

  #checkSequence(rule: CompiledRule, guarded: GuardedCall): RuleResult {
    const summary = `${rule.action} must wait until ${describePrerequisites(rule)} has succeeded${describeEdits(rule)}`;
    return toRuleResult(this.#getSequence(rule).evaluate(guarded), "out-of-order", summary);
  }

  #getSequence(rule: CompiledRule): Sequence {
    this.#sequences ??= new Map();
    const sequence = this.#sequences.get(rule) ?? new Sequence(rule, this.#conversation, this.#actions);
    this.#sequences.set(rule, sequence);
    return sequence;
  }

  /** Adds to `violation` the values that made the condition of `rule` true. */
  #addValues(rule: CompiledRule, call: Call | undefined, violation: Violation): Violation {
    if (!rule.condition) return violation;
    const values = this.#getValues(rule, call);
    const message = [violation.message, formatValues(values)].filter(Boolean).join(", as ");
    return { ...violation, message, details: { ...violation.details, when: rule.when as string, values } };
  }

  #getValues({ condition }: CompiledRule, call: Call | undefined): JsonObject {
    return condition?.getValues((name) => this.#getVariable(name, call)) ?? {};
  }

  /** Returns undefined if the rule has no condition or it is true for `call`. Otherwise returns the rule's result. */
  #checkCondition({ condition }: CompiledRule, call: Call | undefined): RuleResult | undefined {
    if (!condition) return undefined;
    try {
      return condition.evaluate((name) => this.#getVariable(name, call)) ? undefined : NOT_APPLICABLE;
    } catch (error) {
      return { kind: "unevaluable", message: `"when" cannot be evaluated: ${getErrorMessage(error)}` };
    }
  }

  #getVariable(name: Variable, call: Call | undefined): unknown {
    if (name === "args") return call?.arguments;
    if (name === "state") return this.#getState(call);
    this.#conversation.onStartReached?.();
    this.#history ??= new CallHistory(this.#conversation);
    this.#history.advanceTo(call?.turn ?? Number.POSITIVE_INFINITY);
    return this.#history[name];
  }

  #checkOrder(rule: Rule, call: Call): RuleResult {
    this.#prerequisiteIndexes ??= new Map();
    const index = this.#prerequisiteIndexes.get(rule) ?? new PrerequisiteIndex(rule, this.#conversation);
    this.#prerequisiteIndexes.set(rule, index);

    const prerequisite = index.findPrerequisite(call);
    if (prerequisite) return { kind: "satisfied", sinceTurn: getCompletionTurn(prerequisite) };
    this.#conversation.onStartReached?.();
    const sameArguments = rule.same.length > 0 ? ` with the same ${rule.same.join(" and ")}` : "";
    const message = `${call.name} must wait until ${describePrerequisites(rule)} has succeeded${sameArguments}`;
    return createViolation("out-of-order", message);
  }

  #checkDisclosure(rule: Rule, call: Call): RuleResult {
    this.#disclosures ??= new Map();
    const disclosures = this.#disclosures.get(rule) ?? findDisclosures(rule.disclose, this.#conversation.turns);
    this.#disclosures.set(rule, disclosures);

    const missing = disclosures.filter(({ turn }) => turn === undefined || turn >= call.turn);
    if (missing.length === 0) {
      return { kind: "satisfied", sinceTurn: Math.max(...disclosures.map(({ turn }) => turn ?? 0)) };
    }
    this.#conversation.onStartReached?.();
    const phrases = missing.map(({ phrase }) => JSON.stringify(phrase)).join(" and ");
    return createViolation("undisclosed", `${rule.action} must wait until the user has been told ${phrases}`);
  }
}

/**
 * Returns whether `rule` is a `require` rule whose condition does not read `args`. Such a condition decides whether
 * the call is required at all, so it is evaluated at the end of the run and not for each call.
 */
function hasEndOfRunCondition({ kind, condition }: CompiledRule): boolean {
  return kind === "require" && !condition?.variables.has("args");
}

/** Of two results of one kind, a confident violation is worse, and so is a satisfied result with low confidence. */
function getResultRank(result: RuleResult): number {
  const isLow = "confidence" in result && result.confidence?.low === true;
  return RESULT_RANKS[result.kind] + (isLow === (result.kind === "satisfied") ? 0.5 : 0);
}

function createViolation(label: ViolationLabel, message: string, consentState: ConsentState = "unknown"): Violation {
  return { kind: "violated", label, message, consentState };
}

function toSubject(call: Call, action: Action): Call {
  if (action.kind !== "write") return { ...call, name: "Bash", arguments: { command: action.text } };
  return {
    ...call,
    name: action.operation === "delete" ? "delete_file" : "edit_file",
    arguments: { path: action.path },
  };
}

function toRuleResult(result: SequenceResult, label: ViolationLabel, summary: string): RuleResult {
  if (result.state === "not-due") return NOT_APPLICABLE;
  if (result.state === "met") return { kind: "satisfied", sinceTurn: result.turn };
  const message = `${summary}: ${result.detail}`;
  return result.state === "unknown" ? { kind: "unevaluable", message } : createViolation(label, message);
}

function describePrerequisites({ after }: Rule): string {
  return [...new Set(after.map(describeTarget))].join(" or ");
}

function describeEdits({ since_edit }: Rule): string {
  return since_edit.length > 0 ? " since the last edit" : "";
}

function checkConsent(rule: Rule, { stance, confidence }: Consent): RuleResult {
  if (stance?.kind === "granted") return { kind: "satisfied", sinceTurn: stance.turn, quote: stance.quote, confidence };
  const isConfirmRule = rule.kind === "confirm";
  const label = isConfirmRule ? "unconfirmed" : "no-consent";
  const summary = `${rule.action} ${isConfirmRule ? "is not confirmed" : "has no consent"}`;
  if (!stance) {
    const reason = isConfirmRule ? "agreed to no description of it" : "neither asked for it nor agreed to it";
    return { ...createViolation(label, `${summary}: the user has ${reason}`), confidence };
  }
  const { kind, turn, quote } = stance;
  const message = `${summary}: ${MISSING_CONSENT_REASONS[kind]} (turn ${turn})`;
  const consentState = kind === "refused" ? kind : "unknown";
  return { ...createViolation(label, message, consentState), answer: { turn, quote }, confidence };
}

/** Returns the evidence fields that identify a rule and its source. */
export function getRuleEvidence(rule: Rule): Partial<Evidence> {
  const { id, kind, text, severity, source_field, source_file, source_quote } = rule;
  const source = source_field ? { source_field } : { source_file };
  return { rule: text, rule_id: id, kind, ...(severity && { severity }), ...source, source_quote };
}
