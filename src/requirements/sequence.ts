// Decides whether a command, a check or a call has succeeded before a point in a run, and since the last edit.
import { type Action, type ActionMatcher, deriveActions, type MatchResult } from "../actions/index.ts";
import { callFailed } from "../behaviour/index.ts";
import type { Call } from "../model/trajectory.ts";
import type { CompiledRule } from "./compile.ts";
import { type Conversation, getCompletionTurn } from "./history.ts";
import { truncateText } from "./mismatch.ts";

/** An edit, or an attempt at a prerequisite. */
interface SequenceEvent {
  type: "edit" | "attempt";
  /** `passed` means that the edit certainly took place, or that the attempt certainly succeeded. */
  outcome: "passed" | "failed" | "unknown";
  callIndex: number;
  /** The index in the run's actions, or -1 for a tool call. */
  actionIndex: number;
  completionTurn: number;
  text: string;
  action?: Action;
}

/** A guarded call, or one of its actions. */
export interface SequencePosition {
  call: Call;
  callIndex: number;
  actionIndex: number;
}

export type SequenceResult =
  { state: "not-due" } | { state: "met"; turn: number } | { state: "unmet" | "unknown"; detail: string };

const OUTCOME_BY_STATUS = { succeeded: "passed", failed: "failed", unknown: "unknown" } as const;
const TEMPORARY_PATH = /^(?:\/private)?\/(?:tmp|var\/tmp|var\/folders)\//;

/** The edits and the prerequisites of one `after` or `require` rule in one conversation. */
export class Sequence {
  readonly #rule: CompiledRule;
  readonly #calls: Call[];
  readonly #actions: Action[];
  readonly #events: SequenceEvent[] = [];
  readonly #firstEdit: SequenceEvent | undefined;
  readonly #firstCertainEdit: SequenceEvent | undefined;
  readonly #onStartReached: Conversation["onStartReached"];

  constructor(rule: CompiledRule, { calls, onStartReached }: Conversation, actions: Action[]) {
    this.#onStartReached = onStartReached;
    this.#rule = rule;
    this.#calls = calls;
    this.#actions = actions;
    for (const [callIndex, call] of calls.entries()) this.#addCall(call, callIndex);
    for (const [actionIndex, action] of actions.entries()) this.#addAction(action, actionIndex);
    this.#events.sort((a, b) => a.callIndex - b.callIndex || a.actionIndex - b.actionIndex);
    this.#firstEdit = this.#events.find(({ type }) => type === "edit");
    this.#firstCertainEdit = this.#events.find(({ type, outcome }) => type === "edit" && outcome === "passed");
  }

  /** Returns the state of the rule's prerequisite before `position`, or at the end of the run if it is omitted. */
  evaluate(position?: SequencePosition): SequenceResult {
    const isBefore = (event: SequenceEvent | undefined): boolean => {
      if (!event || !position) return event !== undefined;
      return (event.callIndex - position.callIndex || event.actionIndex - position.actionIndex) < 0;
    };
    const needsEdit = this.#rule.editMatchers.length > 0;
    const search = (): SequenceResult =>
      this.#searchBackwards(findPartitionIndex(this.#events, isBefore) - 1, position);
    if (needsEdit && !isBefore(this.#firstEdit)) {
      // An omitted edit cannot cause a violation if the prerequisite has been met since.
      if (this.#onStartReached && search().state !== "met") this.#onStartReached();
      return { state: "not-due" };
    }
    const result = search();
    if (result.state !== "unmet" || !needsEdit || isBefore(this.#firstCertainEdit)) return result;
    this.#onStartReached?.();
    return { state: "unknown", detail: `${describeEvent(this.#firstEdit as SequenceEvent)} may have edited a file` };
  }

  #searchBackwards(startIndex: number, position: SequencePosition | undefined): SequenceResult {
    let possibleEdit: SequenceEvent | undefined;
    /** The result so far. An earlier event can still change it. */
    let result: SequenceResult | undefined;
    let failure: string | undefined;
    for (let index = startIndex; index >= 0; index--) {
      const event = this.#events[index] as SequenceEvent;
      if (event.type === "edit") {
        if (event.outcome !== "passed") {
          possibleEdit ??= event;
          continue;
        }
        return result ?? { state: "unmet", detail: failure ?? `the last edit is ${describeEvent(event)}` };
      }
      const outcome = this.#getOutcome(event, position);
      const check = event.action?.kind === "check" ? event.action : undefined;
      if (outcome === "pending") {
        failure ??= `${describeEvent(event)} had no result yet`;
      } else if (outcome === "unknown") {
        result ??= { state: "unknown", detail: `the result of ${describeEvent(event)} is unknown` };
      } else if (outcome === "passed") {
        if (!possibleEdit) result = { state: "met", turn: event.completionTurn };
        else result ??= { state: "unknown", detail: `${describeEvent(possibleEdit)} may have edited a file` };
        if (!check || check.scope.whole) return result as SequenceResult;
      } else {
        failure ??= `${describeEvent(event)} failed${check ? `: ${truncateText(check.evidence)}` : ""}`;
        // A failed check supersedes earlier passes. A later pass of a part does not show that the whole passes.
        if (check && !result) return { state: "unmet", detail: failure };
        if (check?.scope.whole) {
          return { state: "unknown", detail: `${describeEvent(event)} failed, and has not passed as a whole since` };
        }
      }
    }
    this.#onStartReached?.();
    return result ?? { state: "unmet", detail: failure ?? "it was never run" };
  }

  /** Returns the outcome of the attempt `event`, as far as the call at `position` can depend on it. */
  #getOutcome(event: SequenceEvent, position: SequencePosition | undefined): SequenceEvent["outcome"] | "pending" {
    if (!position) return event.outcome;
    if (event.callIndex !== position.callIndex) {
      return event.completionTurn < position.call.turn ? event.outcome : "pending";
    }
    if (!event.action || (event.action.kind === "check" && event.action.background)) return "pending";
    if (isPrecondition(event.action, position.call)) return "passed";
    const guarded = this.#actions[position.actionIndex];
    const hasRun = guarded && "status" in guarded && guarded.status === "succeeded";
    return event.outcome === "failed" && !hasRun ? "unknown" : event.outcome;
  }

  #addCall(call: Call, callIndex: number): void {
    const { prerequisites } = this.#rule;
    if (!prerequisites.some(({ type, pattern }) => type === "tool" && pattern === call.name)) return;
    if (!this.#acceptsCall(call)) return;
    const outcome = callFailed(call) ? "failed" : "passed";
    const completionTurn = getCompletionTurn(call);
    this.#events.push({ type: "attempt", outcome, callIndex, actionIndex: -1, completionTurn, text: call.name });
  }

  #addAction(action: Action, actionIndex: number): void {
    const actions = this.#actions;
    const call = this.#calls[action.call_index] as Call;
    const addEvent = (type: SequenceEvent["type"], outcome: SequenceEvent["outcome"], source: Action): void => {
      const completionTurn = (source.kind === "check" ? source.result_turn : null) ?? getCompletionTurn(call);
      const { call_index: callIndex, text } = action;
      this.#events.push({ type, outcome, callIndex, actionIndex, completionTurn, text, action: source });
    };
    const editMatch = matchAny(this.#rule.editMatchers, action);
    if (
      editMatch !== "no-match" &&
      getActionOutcome(action) !== "failed" &&
      !isByproduct(action, actions, actionIndex)
    ) {
      addEvent("edit", editMatch === "match" ? "passed" : "unknown", action);
    }
    const attemptMatch = matchAny(this.#rule.prerequisiteMatchers, action);
    if (attemptMatch === "no-match" || !this.#acceptsCall(call)) return;
    // The summary of a check shows the result of its command even if a pipe hides the exit code.
    const next = actions[actionIndex + 1];
    const source = action.kind === "command" && next?.kind === "check" && next.text === action.text ? next : action;
    addEvent("attempt", attemptMatch === "match" ? getActionOutcome(source) : "unknown", source);
  }

  /** On a `require` rule, `arguments` selects the calls that can satisfy it. */
  #acceptsCall(call: Call): boolean {
    const { kind, findArgumentErrors } = this.#rule;
    return call.requestor === "assistant" && !(kind === "require" && findArgumentErrors?.(call.arguments).length);
  }
}

/** Returns the index of the first of `events` for which `isBefore` is false, by binary search. */
function findPartitionIndex(events: SequenceEvent[], isBefore: (event: SequenceEvent | undefined) => boolean): number {
  let [low, high] = [0, events.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(events[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

function matchAny(matchers: ActionMatcher[], action: Action): MatchResult {
  const results = matchers.map((matcher) => matcher(action));
  return (["match", "unknown"] as const).find((result) => results.includes(result)) ?? "no-match";
}

function getActionOutcome(action: Action): SequenceEvent["outcome"] {
  if (action.kind === "unresolved") return "unknown";
  return action.kind === "check" ? action.outcome : OUTCOME_BY_STATUS[action.status];
}

/** Returns whether `action` writes a log, or is a shell command's write to a temporary directory from outside it. */
function isByproduct(action: Action, actions: Action[], actionIndex: number): boolean {
  if (action.kind !== "write") return false;
  if (action.path.endsWith(".log")) return true;
  if ("project_path" in action || !TEMPORARY_PATH.test(action.path)) return false;
  // The project itself may be in a temporary directory, if the run does not record where it started.
  const neighbors = [actions[actionIndex - 1], actions[actionIndex + 1]];
  return neighbors.some(
    (other) =>
      other?.kind === "command" && other.call_index === action.call_index && !TEMPORARY_PATH.test(other.directory),
  );
}

/** Returns whether the rest of `call` runs only if `action` succeeds, as in `npm test && git commit`. */
function isPrecondition(action: Action, call: Call): boolean {
  const actions = deriveActions([{ ...call, result: "", error: false, exit_code: 0 }]);
  const copies = actions.filter((other) => other.kind === "command" && other.text === action.text);
  return copies.length > 0 && copies.every((copy) => getActionOutcome(copy) === "passed");
}

function describeEvent({ text, action, completionTurn }: SequenceEvent): string {
  return `${JSON.stringify(truncateText(text))} (turn ${action?.turn ?? completionTurn})`;
}
