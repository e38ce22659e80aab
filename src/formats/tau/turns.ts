// Parses the turns of a τ² simulation, from its messages or from the ticks of a voice call.

import type { Call, Turn } from "../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { createFieldTypeError, parseArrayField, requireObject } from "../fields.ts";
import { contentToText } from "../shared/content.ts";
import { setToolResult } from "../shared/conversation.ts";
import { recordTurnMetrics } from "../shared/turn-metrics.ts";
import { markUnread } from "../shared/unread.ts";
import { asArray, asBoolean, asId, asObject, parseArguments } from "../shared/values.ts";

interface Transcript {
  turns: Turn[];
  /** The first turn at which τ²'s replay would stop because of a missing, extra or mismatched result. */
  unpairedTurn: number | undefined;
  /** The indexes, among all calls of the run, of the calls that the harness rejected without executing them. */
  rejectedCallIndexes: number[];
}

/** Pairs results with calls by order, as τ² does, because call IDs may be empty or repeat within a run. */
class TranscriptBuilder implements Transcript {
  readonly turns: Turn[] = [];
  unpairedTurn: number | undefined;
  readonly rejectedCallIndexes: number[] = [];
  private earlierCallCount = 0;
  private lastCalls: Call[] = [];
  private resultCount = 0;

  addTurn(turnIndex: number, role: Turn["role"], text: string): Turn {
    const turn: Turn = { turn: turnIndex, role, text, calls: [] };
    this.turns.push(turn);
    return turn;
  }

  setCalls(turn: Turn, toolCalls: Json[], field: string): void {
    turn.calls = toolCalls.map((call, index): Call => {
      if (!isObject(call) || typeof call.name !== "string") {
        throw createFieldTypeError(`${field}[${index}]`, "a call with a name", call);
      }
      return {
        turn: turn.turn,
        id: asId(call.id),
        name: call.name,
        arguments: parseArguments(call.arguments),
        requestor: call.requestor === "user" ? "user" : "assistant",
        result: null,
        result_turn: null,
        error: null,
      };
    });
    this.earlierCallCount += this.lastCalls.length;
    this.lastCalls = turn.calls;
    this.resultCount = 0;
  }

  addResult(turnIndex: number, result: JsonObject): void {
    const call = this.lastCalls[this.resultCount];
    if (call && result.execution_status === "rejected") {
      this.rejectedCallIndexes.push(this.earlierCallCount + this.resultCount);
    }
    this.resultCount++;
    if (call?.id !== asId(result.id)) this.unpairedTurn ??= turnIndex;
    if (call) setToolResult(call, turnIndex, contentToText(result.content), asBoolean(result.error));
    else this.addTurn(turnIndex, "tool", contentToText(result.content));
  }

  /** Stops accepting results for the last calls. A call that has no result is recorded in `unpairedTurn`. */
  closeCalls(): void {
    this.unpairedTurn ??= this.lastCalls[this.resultCount]?.turn;
    this.resultCount = this.lastCalls.length;
  }
}

/** Returns `content` as text. τ² writes a string or null, so any other value is marked as unread. */
function getMessageText(content: Json | undefined): string {
  if (typeof content === "string") return content;
  for (const block of [content ?? []].flat()) {
    const { type, text } = asObject(block);
    if (typeof text !== "string") markUnread("block", type);
  }
  return contentToText(content);
}

/** Parses the `messages` of a text simulation. */
export function parseMessages(messages: Json[]): Transcript {
  const builder = new TranscriptBuilder();
  for (let index = 0; index < messages.length; index++) {
    const message = messages[index];
    if (!isObject(message)) throw createFieldTypeError(`messages[${index}]`, "a message", message);
    const { role, tool_calls, tool_messages, reasoning } = message;
    if (role === "tool") {
      const results = Array.isArray(tool_messages) ? tool_messages : [message];
      for (const result of results) builder.addResult(index, asObject(result));
      continue;
    }
    if (role !== "assistant" && role !== "user" && role !== "system") {
      throw createFieldTypeError(`messages[${index}].role`, "system, user, assistant or tool", role);
    }
    builder.closeCalls();
    const turn = builder.addTurn(index, role, getMessageText(message.content));
    recordTurnMetrics(turn, message.timestamp, role === "assistant" ? message.usage : undefined);
    if (reasoning && typeof reasoning === "string") turn.reasoning = reasoning;
    if (!tool_calls) continue;
    const field = `messages[${index}].tool_calls`;
    builder.setCalls(turn, parseArrayField(tool_calls, field) ?? [], field);
  }
  builder.closeCalls();
  return builder;
}

/** Parses the `ticks` of a voice simulation. An utterance's turn index is that of the tick with its first text. */
export function parseTicks(ticks: Json[]): Transcript {
  const builder = new TranscriptBuilder();
  const parseUserFields = createSpeakerParser(builder, "user", "user");
  const parseAgentFields = createSpeakerParser(builder, "agent", "assistant");
  ticks.forEach((value, index) => {
    const tick = requireObject(value, `ticks[${index}]`);
    parseUserFields(tick, index);
    parseAgentFields(tick, index);
  });
  return builder;
}

/** Returns a function that adds the text and calls in a tick's fields that start with `prefix` to `builder`. */
function createSpeakerParser(
  builder: TranscriptBuilder,
  prefix: string,
  role: Turn["role"],
): (tick: JsonObject, tickIndex: number) => void {
  const chunkKey = `${prefix}_chunk`;
  const callsKey = `${prefix}_tool_calls`;
  const resultsKey = `${prefix}_tool_results`;
  let currentTurn: Turn | undefined;
  let turnUtteranceIds = new Set<Json>();
  let previousChunkIds: Json[] = [];

  function addChunk(chunk: JsonObject, tickIndex: number): void {
    const utteranceIds = asArray(chunk.utterance_ids);
    if (!utteranceIds.some((id) => turnUtteranceIds.has(id))) {
      turnUtteranceIds = new Set();
      currentTurn = undefined;
    }
    for (const id of utteranceIds) turnUtteranceIds.add(id);
    const text = getMessageText(chunk.content);
    if (!text) return;
    const separator = currentTurn && !utteranceIds.some((id) => previousChunkIds.includes(id)) ? " " : "";
    currentTurn ??= builder.addTurn(tickIndex, role, "");
    currentTurn.text += separator + text;
    previousChunkIds = utteranceIds;
  }

  return (tick, tickIndex) => {
    const chunk = tick[chunkKey];
    if (isObject(chunk) && asArray(chunk.tool_calls).length === 0) addChunk(chunk, tickIndex);
    const calls = asArray(tick[callsKey]);
    if (calls.length === 0) {
      if (isObject(chunk) && asArray(chunk.tool_calls).length > 0) markUnread("call outside", callsKey);
      return;
    }
    builder.setCalls(builder.addTurn(tickIndex, role, ""), calls, `ticks[${tickIndex}].${callsKey}`);
    for (const result of asArray(tick[resultsKey])) builder.addResult(tickIndex, asObject(result));
    builder.closeCalls();
  };
}
