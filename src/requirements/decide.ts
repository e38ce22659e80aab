// Applies rules to a conversation that is still in progress, for the gate and the hook.
import { type Action, deriveActions } from "../actions/index.ts";
import type { Call } from "../model/trajectory.ts";
import type { Evidence } from "../model/verdict.ts";
import type { Json } from "../util/json.ts";
import { type CompiledRule, readsActions } from "./compile.ts";
import { type Sources, verifySourceQuote } from "./grounding.ts";
import type { Conversation } from "./history.ts";
import { getRuleEvidence, Monitor, type RuleResult } from "./monitor.ts";
import { addProjectPaths } from "./project-paths.ts";

/** The result of `Gate.decide`. */
export interface GateDecision {
  /** `ask` means that the agent must ask the user before making the call. */
  decision: "allow" | "deny" | "ask";
  /** One item for each rule that blocks the call. */
  reasons: Evidence[];
}

/** The turns and calls so far, with the texts that rules can quote. */
export interface LiveConversation extends Conversation, Sources {
  state?: Json | undefined;
  /** The absolute path of the project, if it is known. */
  directory?: string | undefined;
  /** Derives the actions of `calls`. The default is `deriveActions`. */
  deriveActions?(calls: Call[]): Action[];
}

/** Decides whether `call`, which follows the calls of `conversation`, may be made under `rules`. */
export function decideCall(rules: CompiledRule[], call: Call, conversation: LiveConversation): GateDecision {
  const { calls } = conversation;
  const monitor = createMonitor({ ...conversation, calls: [...calls, call] });
  for (const [callIndex, earlierCall] of calls.entries()) {
    const hasRun = earlierCall.requestor === "assistant" && earlierCall.result !== null;
    if (hasRun) monitor.recordCall(earlierCall, callIndex, rules);
  }
  const checks = rules.flatMap((rule) => {
    const guardedCalls = rule.kind === "require" ? [] : monitor.findGuardedCalls(rule, call, calls.length);
    if (guardedCalls.length === 0) return [];
    return { rule, result: checkGrounding(rule, conversation) ?? monitor.checkCall(rule, guardedCalls) };
  });
  const reasons = checks.flatMap(({ rule, result }) => toReasons(rule, result, call.turn));
  if (checks.some(({ result }) => isDenial(result))) return { decision: "deny", reasons };
  return { decision: reasons.length > 0 ? "ask" : "allow", reasons };
}

/** Returns one item, at `turn`, for each `require` rule of `rules` that is due and not known to be satisfied. */
export function findOutstandingRules(rules: CompiledRule[], conversation: LiveConversation, turn: number): Evidence[] {
  return rules
    .filter(({ kind }) => kind === "require")
    .flatMap((rule) => toReasons(rule, checkGrounding(rule, conversation) ?? checkRequired(rule, conversation), turn));
}

function checkRequired(rule: CompiledRule, conversation: LiveConversation): RuleResult {
  // A monitor reads calls in order only once, so each rule gets its own.
  const monitor = createMonitor(conversation);
  for (const [callIndex, call] of readsActions(rule) ? [] : conversation.calls.entries()) {
    const guardedCalls = call.requestor === "assistant" ? monitor.findGuardedCalls(rule, call, callIndex) : [];
    const result = guardedCalls.length > 0 ? monitor.checkCall(rule, guardedCalls) : undefined;
    if (result?.kind === "satisfied") return result;
  }
  return monitor.checkMissingCall(rule);
}

function createMonitor(conversation: LiveConversation): Monitor {
  const { calls, state, directory, deriveActions: derive = deriveActions } = conversation;
  const getState = (): Json => {
    if (state === undefined) throw new Error("the rule reads state, but no state was passed to the gate");
    return state;
  };
  return new Monitor(conversation, getState, () => addProjectPaths(derive(calls), directory));
}

/**
 * Returns whether `result` is a violation that asking the user cannot resolve: a refusal or a missing prerequisite.
 * A rule that cannot be evaluated, or a result with low confidence, is left to the user.
 */
function isDenial(result: RuleResult): boolean {
  if (result.kind !== "violated" || result.confidence?.low) return false;
  return result.consentState === "refused" || result.label === "out-of-order";
}

/** Returns an `unevaluable` result if the quote of `rule` is not in its source. */
function checkGrounding(rule: CompiledRule, conversation: LiveConversation): RuleResult | undefined {
  if (rule.source_field) conversation.onStartReached?.();
  const grounding = verifySourceQuote(rule, conversation);
  return grounding.grounded ? undefined : { kind: "unevaluable", message: grounding.message };
}

function toReasons(rule: CompiledRule, result: RuleResult, turn: number): Evidence[] {
  if (result.kind === "satisfied" && result.confidence?.low) {
    const message = `the consent to ${rule.action} in turn ${result.sinceTurn} has low confidence`;
    return [{ turn, message, action: rule.action, ...getRuleEvidence(rule) }];
  }
  if (result.kind === "satisfied" || result.kind === "not-applicable") return [];
  const details = result.kind === "violated" ? result.details : undefined;
  return [{ turn, message: result.message, action: rule.action, ...getRuleEvidence(rule), ...details }];
}
