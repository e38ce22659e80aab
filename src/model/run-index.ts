import type { JsonObject } from "../util/json.ts";
import type { Call, FinalMessage, Recorded, Trajectory, Turn, Unread } from "./trajectory.ts";

/** A `Call` without its arguments and result. */
export type IndexedCall = [
  turn: number,
  id: string | null,
  name: string,
  requestor: Call["requestor"],
  error: boolean | null,
  result_turn: number | null,
  exit_code?: number,
];

/** The fields of a run that most graders read, stored uncompressed. Others are derived from the source on demand. */
export interface RunIndex {
  calls: IndexedCall[];
  final_message: FinalMessage | null;
  /** Undefined if the prompt is too long to index. */
  prompt?: string | null;
  ends_with_user: boolean;
  recorded: Recorded | null;
  has_final_state: boolean;
  unread?: Unread[];
  /** Undefined if it is too long to index. */
  extra?: JsonObject;
}

/** The stored form of a run's index. Arguments are separate because they are slow to parse and rarely read. */
export interface SerializedIndex {
  /** The JSON of a `RunIndex`. */
  summary: string;
  /** A JSON array with one item for each call: `[arguments]`, or `[]` if the arguments are too long to index. */
  arguments: string;
}

const MAX_INDEXED_PROMPT_LENGTH = 2000;
const MAX_INDEXED_ARGUMENTS_LENGTH = 400;
const MAX_INDEXED_EXTRA_LENGTH = 400;

/** Returns true if `turn` is a non-empty main-thread message from the user, and not from the harness. */
function isUserMessage(turn: Turn): boolean {
  return turn.role === "user" && !turn.injected && !turn.subagent && turn.text !== "";
}

/** Returns the first user message of `trajectory`, or null if there is none. */
export function getPrompt(trajectory: Trajectory): string | null {
  return trajectory.turns.find(isUserMessage)?.text ?? null;
}

/** Returns every tool call of `trajectory`, in order. */
export function getCalls(trajectory: Trajectory): Call[] {
  const calls: Call[] = [];
  for (const turn of trajectory.turns) {
    for (const call of turn.calls) calls.push(call);
  }
  return calls;
}

/** Builds and serializes the index of `trajectory`. `calls` must be the result of `getCalls(trajectory)`. */
export function serializeIndex(trajectory: Trajectory, calls: Call[]): SerializedIndex {
  const { final_message, recorded, final_state, turns, extra } = trajectory;
  const prompt = getPrompt(trajectory);
  const index: RunIndex = {
    calls: calls.map(toIndexedCall),
    final_message,
    prompt: prompt === null || prompt.length <= MAX_INDEXED_PROMPT_LENGTH ? prompt : undefined,
    ends_with_user: (turns.findLast(isUserMessage)?.turn ?? -1) > (final_message?.turn ?? -1),
    recorded,
    has_final_state: final_state !== undefined,
    unread: trajectory.unread,
    extra: JSON.stringify(extra).length <= MAX_INDEXED_EXTRA_LENGTH ? extra : undefined,
  };
  return { summary: JSON.stringify(index), arguments: serializeArguments(calls) };
}

function toIndexedCall({ turn, id, name, requestor, error, result_turn, exit_code }: Call): IndexedCall {
  const indexedCall: IndexedCall = [turn, id, name, requestor, error, result_turn];
  if (exit_code !== undefined) indexedCall.push(exit_code);
  return indexedCall;
}

function serializeArguments(calls: Call[]): string {
  const entries = calls.map((call) => [call.arguments]);
  const json = JSON.stringify(entries);
  if (json.length <= MAX_INDEXED_ARGUMENTS_LENGTH * calls.length) return json;
  // Long arguments are usually file contents. Indexing them would double the size of the archive.
  return JSON.stringify(
    entries.map((entry) => (JSON.stringify(entry).length > MAX_INDEXED_ARGUMENTS_LENGTH ? [] : entry)),
  );
}
