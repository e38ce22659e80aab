import type { CompiledRule } from "./compile.ts";
import type { ConsentState, RuleResult } from "./monitor.ts";

/** An element of a verdict's `data.standing`. The state holds from `turn` until the action's next change. */
type ConsentStateChange = { turn: number; action: string; rule_id: string; standing: ConsentState; quote?: string };

/** Records the consent state of one rule's action at each guarded call, from the turn that determined it. */
export class ConsentStateLog {
  readonly changes: ConsentStateChange[] = [];
  readonly #rule: CompiledRule;

  constructor(rule: CompiledRule) {
    this.#rule = rule;
    const isAlwaysForbidden = rule.kind === "forbid" && !rule.arguments && !rule.condition;
    if (isAlwaysForbidden) this.#setState(0, "refused", rule.source_quote);
    else if (rule.kind !== "require") this.#setState(0, "unknown");
  }

  /** Records `result`, the rule's result for the call in `callTurn`. */
  addResult(callTurn: number, result: RuleResult): void {
    if (this.#rule.kind === "require") return;
    if (result.kind === "satisfied") this.#setState(result.sinceTurn, "granted", result.quote);
    if (result.kind !== "violated") return;
    const refusal = result.consentState === "refused" ? result.answer : undefined;
    this.#setState(refusal?.turn ?? callTurn, result.consentState, refusal?.quote);
  }

  #setState(turn: number, state: ConsentState, quote?: string): void {
    const last = this.changes.at(-1);
    if (last?.standing === state) return;
    const { action, id } = this.#rule;
    const change = { turn: Math.max(turn, last?.turn ?? 0), action, rule_id: id, standing: state };
    this.changes.push(quote ? { ...change, quote } : change);
  }
}
