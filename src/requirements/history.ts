// Incremental views of the calls that had completed before a given turn.
import { callFailed } from "../behaviour/index.ts";
import type { Call, Turn } from "../model/trajectory.ts";
import { isObject, type Json, toCanonicalJson } from "../util/json.ts";
import { parseJsonOrText } from "./ask-tools.ts";
import type { Rule } from "./parse.ts";

/** A complete or partial conversation. A `Run` satisfies this interface. */
export interface Conversation {
  calls: Call[];
  turns: Turn[];
  /** Set if earlier turns are omitted. It is called whenever they could change a result. */
  onStartReached?: (() => void) | undefined;
}

/** An element of the CEL variable `calls`. */
interface CompletedCall {
  name: string;
  args: Json;
  result: Json;
  failed: boolean;
  turn: number;
}

/** Returns the turn of the result of `call`, or the call's own turn if it has no result turn. */
export function getCompletionTurn(call: Call): number {
  return call.result_turn ?? call.turn;
}

/** Yields each of the agent's calls once, in completion order, so that checking a run takes linear time. */
class CallCursor {
  readonly #calls: Call[];
  #nextIndex = 0;

  constructor(calls: Call[]) {
    this.#calls = calls
      .filter(({ requestor }) => requestor === "assistant")
      .sort((a, b) => getCompletionTurn(a) - getCompletionTurn(b));
  }

  /** Yields the remaining calls that completed before `turn`. */
  *advanceTo(turn: number): Generator<Call> {
    while (this.#nextIndex < this.#calls.length) {
      const call = this.#calls[this.#nextIndex] as Call;
      if (getCompletionTurn(call) >= turn) return;
      this.#nextIndex++;
      yield call;
    }
  }
}

/** Holds the values of the CEL variables `calls` and `results`. */
export class CallHistory {
  readonly calls: CompletedCall[] = [];
  /** The latest successful result of each tool. */
  readonly results = new Map<string, Json>();
  readonly #cursor: CallCursor;

  constructor({ calls }: Conversation) {
    this.#cursor = new CallCursor(calls);
  }

  /** Adds the calls that completed before `turn`. `turn` must not decrease between invocations. */
  advanceTo(turn: number): void {
    for (const call of this.#cursor.advanceTo(turn)) {
      const result = call.result === null ? null : parseJsonOrText(call.result);
      const failed = callFailed(call);
      this.calls.push({ name: call.name, args: call.arguments, result, failed, turn: call.turn });
      if (!failed && call.result !== null) this.results.set(call.name, result);
    }
  }
}

/** Indexes the successful calls of the tools in a rule's `after` by the values of its `same` arguments. */
export class PrerequisiteIndex {
  readonly #argumentNames: string[];
  readonly #cursor: CallCursor;
  readonly #callsByKey = new Map<string, Call>();

  constructor({ after, same }: Rule, { calls }: Conversation) {
    this.#argumentNames = same;
    this.#cursor = new CallCursor(calls.filter(({ name }) => after.some(({ pattern }) => pattern === name)));
  }

  /** Returns the first prerequisite that succeeded before `call` with equal arguments. Pass calls in turn order. */
  findPrerequisite(call: Call): Call | undefined {
    for (const earlierCall of this.#cursor.advanceTo(call.turn)) {
      const key = callFailed(earlierCall) ? undefined : this.#computeKey(earlierCall);
      if (key !== undefined && !this.#callsByKey.has(key)) this.#callsByKey.set(key, earlierCall);
    }
    const key = this.#computeKey(call);
    return key === undefined ? undefined : this.#callsByKey.get(key);
  }

  /** Returns undefined if the call lacks one of the `same` arguments. Such a call matches no other call. */
  #computeKey({ arguments: args }: Call): string | undefined {
    const names = this.#argumentNames;
    if (names.length === 0) return "";
    if (!isObject(args) || !names.every((name) => Object.hasOwn(args, name))) return undefined;
    return toCanonicalJson(names.map((name) => (typeof args[name] === "number" ? String(args[name]) : args[name])));
  }
}
