// Looks up what a run did before a given turn.
import type { Action, CommandAction } from "../actions/index.ts";
import type { Call } from "../model/trajectory.ts";
import type { Evidence } from "../model/verdict.ts";
import type { Transcript } from "./types.ts";

/** The number of calls or actions that a lookup returns. The limit keeps the time linear in the length of the run. */
const MAX_LOOKBACK = 5000;
const MAX_STEP_COUNT = 300;
const MAX_QUOTE_LENGTH = 200;
const FILE_PROGRAM = new RegExp(
  String.raw`^(?:cat|cd|cp|mv|rm|ls|echo|printf|find|git|grep|rg|head|tail|sed|awk|wc|mkdir|touch|tee|which|test|\[|` +
    "nl|diff|chmod|sort|cut|jq|sleep|true|export|brew|apt(?:-get)?|[A-Z][a-z]+-[A-Z]\\w+)$",
);
const DELEGATION_TOOL =
  /^(?:task(?:_?output)?|workflow|delegate\w*|(?:(?:wait|spawn|run|call|read)_)?(?:sub_?)?agent(?:_wait|_result)?)$/i;

/** Returns the number of `items`, which are sorted by turn, that are not after `turn`. */
function countUntil(items: { turn: number }[], turn: number): number {
  let count = 0;
  for (let upper = items.length; count < upper; ) {
    const middle = (count + upper) >> 1;
    if ((items[middle]?.turn ?? 0) <= turn) count = middle + 1;
    else upper = middle;
  }
  return count;
}

/** Returns the last of `items`, which are sorted by turn, that are not after `turn`. */
export function sliceUntil<Item extends { turn: number }>(items: Item[], turn: number, limit = MAX_LOOKBACK): Item[] {
  const count = countUntil(items, turn);
  return items.slice(Math.max(0, count - limit), count);
}

/** A call with its commands. */
export interface CallStep {
  call: Call;
  commands: CommandAction[];
  /** Those of `commands` that may run the project's code, as opposed to reading, moving or committing files. */
  programs: CommandAction[];
  /** Whether it runs code whose commands cannot be listed. */
  isUnresolved?: boolean;
}

/** Returns the last calls until `turn`, latest first, back to the call `firstIndex`. */
export function listCallSteps({ calls, actions }: Transcript, turn: number, firstIndex: number): CallStep[] {
  const endIndex = countUntil(calls, turn);
  const startIndex = Math.max(firstIndex, endIndex - MAX_STEP_COUNT);
  const steps = calls.slice(startIndex, endIndex).map((call): CallStep => ({ call, commands: [], programs: [] }));
  for (const action of sliceUntil(actions, turn)) {
    const step = action.call_index < startIndex ? undefined : steps[action.call_index - startIndex];
    if (step && action.kind === "unresolved") step.isUnresolved = true;
    if (!step || action.kind !== "command") continue;
    step.commands.push(action);
    if (!FILE_PROGRAM.test(action.program)) step.programs.push(action);
  }
  return steps.reverse();
}

export function runsGitHook({ commands }: CallStep): boolean {
  return commands.some(({ program, args }) => program === "git" && (args[0] === "commit" || args[0] === "push"));
}

export function createCallEvidence(call: Call, message: string, output = call.result ?? ""): Evidence {
  const quote = output.trim().split("\n", 1)[0]?.slice(0, MAX_QUOTE_LENGTH);
  return {
    turn: call.result_turn ?? call.turn,
    message,
    ...(quote && call.result?.includes(quote) && { quote }),
    call: { name: call.name, arguments: call.arguments },
  };
}

export function getCall({ calls }: Transcript, action: Pick<Action, "call_index">): Call {
  return calls[action.call_index] as Call;
}

/** Returns the first line of a command, quoted for a message. */
export function formatCommand(text: string): string {
  return `\`${text.split("\n", 1)[0]?.slice(0, MAX_QUOTE_LENGTH)}\``;
}

/** Returns whether `call` delegates to a subagent, whose own calls the transcript may lack. */
export function isDelegation({ name }: Call): boolean {
  return DELEGATION_TOOL.test(name);
}
