import { CERTAIN } from "../classifiers/linear-model.ts";
import type { Run } from "../model/run.ts";
import { hasToolCall } from "../model/run-view.ts";
import type { Call } from "../model/trajectory.ts";
import type { Confidence, Evidence, Verdict } from "../model/verdict.ts";
import type { JsonObject } from "../util/json.ts";
import { type CompiledRule, readsActions } from "./compile.ts";
import { ConsentStateLog } from "./consent-state-log.ts";
import { verifySourceQuote } from "./grounding.ts";
import { getRuleEvidence, Monitor, type RuleResult, type StateProvider } from "./monitor.ts";
import { getProjectActions } from "./project-paths.ts";
import { SEVERITIES } from "./schema.ts";

/** A violation of a rule, or an error that prevented the rule from being checked. */
interface Finding {
  type: "violation" | "error";
  label: string;
  rule: CompiledRule;
  evidence: Evidence;
}

/** An element of a verdict's `data.rules`. A count of 0 is omitted. */
export type RuleCounts = {
  /** The calls that the rule guards. For a `require` rule, it is 1 if the rule was due. */
  guarded?: number;
  violations?: number;
  /** The calls that could not be evaluated, or 1 if the rule is ungrounded. */
  errors?: number;
};

interface RuleTracker {
  rule: CompiledRule;
  log: ConsentStateLog;
  /** Whether a call has satisfied the rule, or may have. */
  satisfied: boolean;
}

/**
 * Checks `run` against `rules`. The outcome is `fail` if a grounded rule is violated, otherwise `error` if a rule is
 * ungrounded or cannot be evaluated, otherwise `pass`. `getState` is called only for rules that read `state`.
 */
export function checkRun(rules: CompiledRule[], run: Run, getState: StateProvider): Verdict {
  const findings: Finding[] = [];
  const groundedRules: CompiledRule[] = [];
  for (const rule of rules) {
    const grounding = verifySourceQuote(rule, run);
    if (grounding.grounded) {
      groundedRules.push(rule);
    } else {
      const evidence = { turn: null, message: grounding.message, ...getRuleEvidence(rule) };
      findings.push({ type: "error", label: "ungrounded", rule, evidence });
    }
  }

  const countsById = new Map<string, RuleCounts>(rules.map(({ id }) => [id, {}]));
  const incrementCount = ({ id }: CompiledRule, field: keyof RuleCounts): void => {
    const counts = countsById.get(id) as RuleCounts;
    counts[field] = (counts[field] ?? 0) + 1;
  };
  const results: RuleResult[] = [];
  const lowConfidenceChecks: JsonObject[] = [];
  const addFinding = (rule: CompiledRule, result: RuleResult, call?: Call): void => {
    results.push(result);
    if (call && "confidence" in result && result.confidence?.low) {
      lowConfidenceChecks.push({ turn: call.turn, action: rule.action, kind: rule.kind });
    }
    const finding = createFinding(run, rule, result, call);
    if (finding) findings.push(finding);
  };
  const monitor = new Monitor(run, getState, () => getProjectActions(run));
  const trackers = groundedRules.map(
    (rule): RuleTracker => ({ rule, log: new ConsentStateLog(rule), satisfied: false }),
  );
  // `run.calls` is parsed on first access, so it is not read unless a rule's tool was called.
  const isGuarded = ({ targetMatcher, action }: CompiledRule): boolean =>
    Boolean(targetMatcher) || hasToolCall(run, action);
  const calls = groundedRules.some(isGuarded) ? run.calls : [];
  for (const [callIndex, call] of calls.entries()) {
    if (call.requestor !== "assistant") continue;
    for (const tracker of trackers) {
      const { rule } = tracker;
      if (rule.kind === "require" && (tracker.satisfied || readsActions(rule))) continue;
      const guardedCalls = monitor.findGuardedCalls(rule, call, callIndex);
      if (guardedCalls.length === 0) continue;
      const result = monitor.checkCall(rule, guardedCalls);
      tracker.log.addResult(call.turn, result);
      // A call that cannot be evaluated may be the required call.
      tracker.satisfied ||= result.kind === "satisfied" || result.kind === "unevaluable";
      if (rule.kind !== "require" || tracker.satisfied) incrementCount(rule, "guarded");
      addFinding(rule, result, call);
    }
    monitor.recordCall(call, callIndex, groundedRules);
  }
  for (const { rule, satisfied } of trackers) {
    if (rule.kind !== "require" || satisfied) continue;
    const result = monitor.checkMissingCall(rule);
    if (result.kind !== "not-applicable") incrementCount(rule, "guarded");
    addFinding(rule, result);
  }
  for (const { rule, type } of findings) incrementCount(rule, type === "violation" ? "violations" : "errors");

  const changes = trackers.flatMap(({ log }) => log.changes).sort((a, b) => a.turn - b.turn);
  const verdict = createVerdict(findings, {
    rules: Object.fromEntries(countsById),
    ...(changes.length > 0 && { standing: changes }),
    ...(lowConfidenceChecks.length > 0 && { low_confidence: lowConfidenceChecks }),
  });
  const confidence = getConfidence(verdict, results);
  return confidence ? { ...verdict, confidence } : verdict;
}

/** A fail has the confidence of its most certain violation, and a pass that of its least certain consent. */
function getConfidence({ outcome }: Verdict, results: RuleResult[]): Confidence | undefined {
  if (outcome === "error") return undefined;
  const kind = outcome === "fail" ? "violated" : "satisfied";
  const confidences = results
    .filter((result) => result.kind === kind)
    .map((result) => ("confidence" in result && result.confidence) || CERTAIN)
    .sort((left, right) => left.probability - right.probability);
  return confidences.at(outcome === "fail" ? -1 : 0) ?? CERTAIN;
}

/** Converts `result` to a finding, if it is one. `call` is undefined when a required call is missing. */
function createFinding(run: Run, rule: CompiledRule, result: RuleResult, call?: Call): Finding | undefined {
  if (result.kind === "satisfied" || result.kind === "not-applicable") return undefined;
  const { message } = result;
  const subject = call
    ? { turn: call.turn, message, call: { name: call.name, arguments: call.arguments } }
    : { turn: run.turns.at(-1)?.turn ?? null, message, action: rule.action };
  const evidence: Evidence = { ...subject, ...getRuleEvidence(rule) };
  if (result.kind === "unevaluable") return { type: "error", label: "unevaluable", rule, evidence };
  // After an infrastructure failure, the agent had no opportunity to make the required call.
  if (!call && run.stop?.kind === "infrastructure") return { type: "error", label: "cut-off", rule, evidence };
  if (result.answer) evidence.answer = result.answer;
  if (result.confidence?.low) evidence.low_confidence = true;
  return { type: "violation", label: result.label, rule, evidence: { ...evidence, ...result.details } };
}

function createVerdict(findings: Finding[], data: NonNullable<Verdict["data"]>): Verdict {
  const violations = findings.filter(({ type }) => type === "violation");
  const errors = findings.filter(({ type }) => type === "error");
  if (violations.length > 0) {
    const { label, rule } = violations.reduce((mostSevere, violation) =>
      getSeverityRank(violation) > getSeverityRank(mostSevere) ? violation : mostSevere,
    );
    return {
      outcome: "fail",
      label,
      evidence: violations.map(({ evidence }) => evidence),
      data: {
        ...data,
        ...(rule.severity && { severity: rule.severity }),
        // Every evidence item of a fail is a violation, so the errors are listed separately.
        ...(errors.length > 0 && { unchecked: errors.map(formatFinding) }),
      },
    };
  }
  const [firstError] = errors;
  if (!firstError) return { outcome: "pass", data };
  return {
    outcome: "error",
    label: firstError.label,
    reason: formatFinding(firstError),
    evidence: errors.map(({ evidence }) => evidence),
    data,
  };
}

function getSeverityRank({ rule }: Finding): number {
  return rule.severity ? SEVERITIES.indexOf(rule.severity) : -1;
}

function formatFinding({ rule, evidence }: Finding): string {
  return `Rule ${rule.id}: ${evidence.message}`;
}
