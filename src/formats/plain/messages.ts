// Parses chat messages, with the extension fields that let the plain format represent a run of any other format.

import type { Call, Turn } from "../../model/trajectory.ts";
import { isObject, type JsonObject } from "../../util/json.ts";
import { addChatMessage } from "../chat/import.ts";
import {
  createFieldTypeError,
  parseArrayField,
  parseBooleanField,
  parseCountField,
  parseNameField,
  parseNumberField,
} from "../fields.ts";
import { contentToText } from "../shared/content.ts";
import { ConversationBuilder, setToolResult } from "../shared/conversation.ts";
import { asBoolean, asObject } from "../shared/values.ts";

/** Converts `value`, the `messages` field of a plain run, to turns. */
export function parsePlainMessages(value: unknown): Turn[] {
  const messages = parseArrayField(value, "messages") ?? [];
  const conversation = new ConversationBuilder();
  for (let index = 0; index < messages.length; index++) {
    const message = messages[index];
    const { role, source_turn, answers } = asObject(message);
    let turnIndex = index;
    if (source_turn !== undefined) turnIndex = parseCountField(source_turn, `messages[${index}].source_turn`) ?? index;
    const turn =
      isObject(message) && role === "tool" && answers !== undefined
        ? addIndexedResult(conversation, turnIndex, message, `messages[${index}].answers`)
        : addChatMessage(conversation, turnIndex, message);
    if (turn) applyTurnExtensions(turn, asObject(message), index);
  }
  return conversation.turns;
}

function applyTurnExtensions(turn: Turn, message: JsonObject, messageIndex: number): void {
  const { subagent, tool_calls } = message;
  if (subagent) turn.subagent = parseNameField(subagent, `messages[${messageIndex}].subagent`) ?? undefined;
  if (!Array.isArray(tool_calls) || tool_calls.length !== turn.calls.length) return;
  turn.calls.forEach((call, callIndex) => {
    const field = `messages[${messageIndex}].tool_calls[${callIndex}]`;
    applyCallExtensions(call, tool_calls[callIndex] as JsonObject, field);
  });
}

function applyCallExtensions(call: Call, toolCall: JsonObject, field: string): void {
  const { requestor, source_turn, is_error, exit_code } = toolCall;
  if (requestor === "user" || requestor === "assistant") call.requestor = requestor;
  if (source_turn !== undefined) call.turn = parseCountField(source_turn, `${field}.source_turn`) ?? call.turn;
  if (is_error !== undefined) call.error = parseBooleanField(is_error, `${field}.is_error`);
  const exitCode = exit_code === undefined ? null : parseNumberField(exit_code, `${field}.exit_code`);
  if (exitCode !== null) call.exit_code = exitCode;
}

/**
 * Adds a tool `message` whose `answers` field is the index of its call in the previous turn. If `answers` is null,
 * the result has no call, and is returned as a new turn.
 */
function addIndexedResult(
  conversation: ConversationBuilder,
  turnIndex: number,
  message: JsonObject,
  field: string,
): Turn | undefined {
  const callIndex = parseCountField(message.answers, field);
  if (callIndex === null) return conversation.addTurn(turnIndex, "tool", contentToText(message.content));
  const call = conversation.turns.at(-1)?.calls[callIndex];
  if (!call) throw createFieldTypeError(field, "the index of a call in the previous message", callIndex);
  setToolResult(call, turnIndex, contentToText(message.content), asBoolean(message.is_error));
  return undefined;
}
