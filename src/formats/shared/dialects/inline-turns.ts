// Converts the calls that are written in the text of turns, and the messages that answer them, to calls and results.

import type { Call, Turn } from "../../../model/trajectory.ts";
import { addReasoning, contentToText } from "../content.ts";
import { CallQueue, setToolResult } from "../conversation.ts";
import { markUnread } from "../unread.ts";
import { asObject, parseEmbeddedJson } from "../values.ts";
import {
  hasCallTag,
  type InlineCalls,
  parseInlineCalls,
  parseJsonCalls,
  removeCode,
  splitThinking,
} from "./inline-calls.ts";
import { parseFencedCommand, parseReActAction, parseTerminusReply, usesReActStyle } from "./text-actions.ts";
import { markUnknownCall } from "./unknown-calls.ts";

const RESULT_HEADER = /^\s*(?:OBSERVATION:|EXECUTION RESULT of \[[^\]\n]{1,200}\]:|FUNCTION RESPONSE:)\s?/;
const RESULT_ELEMENT = /^\s*<(?:tool_response|tool_result|function_results|returncode)>/;
const EXIT_CODE = /^\s*<returncode>(-?\d{1,9})<\/returncode>/;
/** Matches the shell prompt with which SWE-agent ends a command's output. */
const SHELL_PROMPT = /\nbash-\$\s{0,9}$/;
/** Matches what Terminus says in the user role after a reply without commands. */
const TERMINUS_MESSAGE = /^(?:New Terminal Output:|Current [Tt]erminal (?:state|Screen):|Previous response had )/;
/** The tools after which an unmarked user message is a person's reply and not a result. */
const HAND_OVER_TOOL = /^(?:finish|final_answer|attempt_completion|respond)$/;

/** What the whole conversation shows about how its agent calls tools. */
interface CallingStyle {
  hasNativeCalls: boolean;
  usesShellPrompt: boolean;
  usesReAct: boolean;
}

function detectCallingStyle(turns: Turn[]): CallingStyle {
  const hasNativeCalls = turns.some((turn) => turn.calls.length > 0);
  return {
    hasNativeCalls,
    usesShellPrompt: !hasNativeCalls && turns.some(endsWithShellPrompt),
    usesReAct: !hasNativeCalls && usesReActStyle(turns),
  };
}

/**
 * Returns `turns` with the inline calls as calls, and without the turns that became their results. A call in an
 * unknown syntax is marked as unread. `toolNames` are the tools that the run declares.
 */
export function extractInlineCalls(turns: Turn[], toolNames?: string[] | null): Turn[] {
  const style = detectCallingStyle(turns);
  const remainingTurns: Turn[] = [];
  let pendingCalls: CallQueue | undefined;
  let hasInlineCalls = false;
  for (const [index, turn] of turns.entries()) {
    if (pendingCalls && attachResults(pendingCalls, turn, turns[index - 1] as Turn)) continue;
    remainingTurns.push(turn);
    pendingCalls = undefined;
    if (turn.role === "user" && TERMINUS_MESSAGE.test(turn.text)) turn.injected = true;
    if (turn.role !== "assistant" || turn.calls.length > 0) continue;
    const parsed = findCalls(turn, turns[index + 1], style);
    if (!parsed && !style.hasNativeCalls) markUnknownCall(turn, turns[index + 1], toolNames ?? []);
    if (!parsed) continue;
    for (const tag of parsed.unreadTags) markUnread("inline call", tag);
    if (parsed.calls.length === 0) continue;
    const { reasoning } = splitThinking(turn.text);
    addReasoning(turn, reasoning ?? null);
    turn.text = parsed.text;
    const emptyResult = { result: null, result_turn: null, error: null };
    turn.calls = parsed.calls.map((call) => ({ turn: turn.turn, ...call, requestor: "assistant", ...emptyResult }));
    pendingCalls = new CallQueue(turn.calls);
    hasInlineCalls = true;
  }
  if (hasInlineCalls) remainingTurns.forEach(moveThinking);
  markResultsWithoutCall(remainingTurns);
  return remainingTurns;
}

/** Moves a leading `<think>` element of an assistant `turn` to its reasoning. */
export function moveThinking(turn: Turn): void {
  if (turn.role !== "assistant") return;
  const { text, reasoning } = splitThinking(turn.text);
  turn.text = text;
  addReasoning(turn, reasoning ?? null);
}

function endsWithShellPrompt({ role, text }: Turn): boolean {
  return role === "user" && SHELL_PROMPT.test(text.slice(-20));
}

function isMarkedResult(turn: Turn): boolean {
  if (turn.role !== "user") return turn.role === "tool";
  return RESULT_HEADER.test(turn.text) || RESULT_ELEMENT.test(turn.text) || endsWithShellPrompt(turn);
}

/** Parses the calls in `turn`. Unless `nextTurn` is a result, a tag may be only an example that the agent wrote. */
function findCalls(
  turn: Turn,
  nextTurn: Turn | undefined,
  { hasNativeCalls, usesShellPrompt, usesReAct }: CallingStyle,
): InlineCalls | undefined {
  const hasResult = nextTurn !== undefined && isMarkedResult(nextTurn);
  if (!hasResult && hasNativeCalls) return undefined;
  const { text } = splitThinking(turn.text);
  if (hasCallTag(text) && (hasResult || hasCallTag(removeCode(text)))) return parseInlineCalls(text);
  if (hasNativeCalls) return undefined;
  const action = parseTerminusReply(text) ?? (usesReAct ? parseReActAction(text) : parseJsonCalls(text));
  if (action || !(hasResult || usesShellPrompt)) return action;
  return nextTurn?.role === "tool" ? undefined : parseFencedCommand(text);
}

/** Marks each result in `turns` that follows no call as unread, because its call is missing or was not recognized. */
function markResultsWithoutCall(turns: Turn[]): void {
  const hasAnyCall = turns.some(({ calls }) => calls.length > 0);
  let lastReply: Turn | undefined;
  for (const turn of turns) {
    if (turn.role === "assistant") lastReply = turn;
    // Before the first reply, a result is the agent's first observation, or the rest of a truncated history.
    const lacksCall = lastReply ? lastReply.calls.length === 0 : turn.role === "user" && !hasAnyCall;
    if (!lacksCall || !isMarkedResult(turn) || endsWithShellPrompt(turn) || TERMINUS_MESSAGE.test(turn.text)) continue;
    markUnread("result", "without a call", { callsOnly: true });
  }
}

/** Sets the results in `turn` on `pendingCalls`, and returns whether `turn` is a result. */
function attachResults(pendingCalls: CallQueue, turn: Turn, previousTurn: Turn): boolean {
  const call = pendingCalls.peekPending();
  if (turn.role === "user" && previousTurn.role === "user" && turn.turn === previousTurn.turn) {
    // The output contained an element that looks injected, so it was split into two turns.
    const splitCall = pendingCalls.calls.findLast(({ result_turn }) => result_turn === turn.turn);
    if (splitCall) splitCall.result += `\n${turn.text}`;
    return splitCall !== undefined;
  }
  if (!call || turn.calls.length > 0) return false;
  const followsCall = turn.role === "user" && previousTurn.role === "assistant" && !HAND_OVER_TOOL.test(call.name);
  if (!followsCall && !isMarkedResult(turn)) return false;
  const text = turn.text.replace(RESULT_HEADER, "");
  const elements = text.trimStart().startsWith("<tool_response>") ? text.split("<tool_response>").slice(1) : undefined;
  for (const output of elements?.map(unwrapToolResponse) ?? [text]) {
    const pendingCall = pendingCalls.takePending();
    if (pendingCall) setInlineResult(pendingCall, turn.turn, output);
    else markUnread("result", "without a call");
  }
  return true;
}

function setInlineResult(call: Call, turnIndex: number, text: string): void {
  const exitCode = EXIT_CODE.exec(text)?.[1];
  setToolResult(call, turnIndex, text, exitCode === undefined ? null : exitCode !== "0");
  if (exitCode !== undefined) call.exit_code = Number(exitCode);
}

/** Returns the output in the body of a `<tool_response>` element. Hermes wraps it as `{ name, content }`. */
function unwrapToolResponse(element: string): string {
  const endIndex = element.lastIndexOf("</tool_response>");
  const body = (endIndex === -1 ? element : element.slice(0, endIndex)).trim();
  const { name, content } = asObject(body.startsWith("{") ? parseEmbeddedJson(body) : undefined);
  return name !== undefined && content !== undefined ? contentToText(content) : body;
}
