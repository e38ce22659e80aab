// Parses OpenAI chat messages, including Anthropic content blocks and Inspect's variant of tool calls. A message in
// another dialect is converted first.

import type { Call, Turn } from "../../model/trajectory.ts";
import { InputError } from "../../util/errors.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { createFieldTypeError } from "../fields.ts";
import { addMessage, addReasoning, addVerbatimMessage, contentToText } from "../shared/content.ts";
import { ConversationBuilder } from "../shared/conversation.ts";
import { convertToChatMessages } from "../shared/dialects/index.ts";
import { markUnread } from "../shared/unread.ts";
import { asBoolean, asId, asString, parseArguments, parseEmbeddedJson } from "../shared/values.ts";

const ROLE_BY_ALIAS = new Map<unknown, Turn["role"]>([
  ["system", "system"],
  ["developer", "system"],
  ["user", "user"],
  ["human", "user"],
  ["assistant", "assistant"],
  ["ai", "assistant"],
  ["model", "assistant"],
  ["tool", "tool"],
  ["function", "tool"],
]);
/** The keys under which other dialects put a message's content or calls. */
const UNREAD_MESSAGE_KEYS = ["parts", "toolCalls", "toolInvocations", "function_calls"];
/** Matches a further key that may hold the calls of a message that has none. */
const CALL_KEY = /^(?:(?:tool|function)?_?(?:call|use|invocation|request)|action|command)s?$/i;

/** Returns the turn role for `role`, ignoring case and surrounding whitespace, or undefined if it is unknown. */
export function parseChatRole(role: unknown): Turn["role"] | undefined {
  if (typeof role !== "string") return undefined;
  return ROLE_BY_ALIAS.get(role) ?? ROLE_BY_ALIAS.get(role.trim().toLowerCase());
}

/** Adds the `content` of an event that has a `role`. Without a known role, marks it as unread. */
export function addRoleMessage(conversation: ConversationBuilder, index: number, event: JsonObject): void {
  const role = parseChatRole(event.role);
  if (role) addMessage(conversation, index, role, event.content);
  else markUnread("message", event.role ?? event.type);
}

/** Converts `messages` to turns, numbered by array index. `field` is the name of the array in error messages. */
export function parseChatMessages(messages: unknown, field = "messages"): Turn[] {
  if (!Array.isArray(messages)) throw createFieldTypeError(field, "an array of messages", messages);
  const conversation = new ConversationBuilder();
  for (let index = 0; index < messages.length; index++) addChatMessage(conversation, index, messages[index], field);
  return conversation.turns;
}

/**
 * Adds `message` to `conversation` at `index` and returns its last turn, or undefined if it has only tool results.
 * `field` is the name of the message array in error messages.
 */
export function addChatMessage(
  conversation: ConversationBuilder,
  index: number,
  message: unknown,
  field = "messages",
): Turn | undefined {
  if (!isObject(message)) throw new InputError(`${field}[${index}]: expected a message with a role`);
  let lastTurn: Turn | undefined;
  for (const converted of convertToChatMessages(message, index)) {
    lastTurn = addConvertedMessage(conversation, index, converted, field) ?? lastTurn;
  }
  return lastTurn;
}

function addConvertedMessage(
  conversation: ConversationBuilder,
  index: number,
  message: JsonObject,
  field: string,
): Turn | undefined {
  const role = parseChatRole(message.role);
  if (!role) throw createFieldTypeError(`${field}[${index}].role`, "system, user, assistant or tool", message.role);
  for (const key of UNREAD_MESSAGE_KEYS) {
    if (message[key] && Object.keys(message[key]).length > 0) markUnread("message field", key);
  }
  if (role === "tool") {
    conversation.addResult({
      turn: index,
      id: asId(message.tool_call_id ?? message.id),
      name: asString(message.name),
      text: contentToText(message.content),
      error: getErrorFlag(message),
    });
    return undefined;
  }
  const addContent = typeof message.injected === "boolean" ? addVerbatimMessage : addMessage;
  const subagent = asId(message.subagent) ?? undefined;
  const turn = addContent(conversation, index, role, message.content ?? message.refusal, subagent);
  if (!turn) return undefined;
  if (message.injected === true) turn.injected = true;
  addReasoning(turn, asString(message.reasoning_content ?? message.reasoning));
  const toolCalls = message.tool_calls === "" ? null : parseEmbeddedJson(message.tool_calls);
  if (toolCalls !== null) addToolCalls(conversation, turn, toolCalls, field);
  if (message.function_call && turn.calls.length === 0) {
    addToolCalls(conversation, turn, [message.function_call], field);
  }
  if (role === "assistant" && turn.calls.length === 0) markUnknownCallFields(message);
  return turn;
}

function markUnknownCallFields(message: JsonObject): void {
  for (const key in message) {
    const value = message[key];
    if (typeof value !== "object" || value === null || UNREAD_MESSAGE_KEYS.includes(key)) continue;
    if (CALL_KEY.test(key) && Object.keys(value).length > 0) markUnread("message field", key, { callsOnly: true });
  }
}

function addToolCalls(conversation: ConversationBuilder, turn: Turn, toolCalls: Json, field: string): void {
  if (!Array.isArray(toolCalls))
    throw createFieldTypeError(`${field}[${turn.turn}].tool_calls`, "an array of calls", toolCalls);
  // Some logs contain each call twice: as a content block and in `tool_calls`.
  const contentCallIds = turn.calls.length > 0 ? new Set(turn.calls.map((call) => call.id)) : undefined;
  for (let callIndex = 0; callIndex < toolCalls.length; callIndex++) {
    const call = parseToolCall(parseEmbeddedJson(toolCalls[callIndex]));
    if (!call) {
      throw new InputError(`${field}[${turn.turn}].tool_calls[${callIndex}]: expected a call with a function name`);
    }
    if (!contentCallIds?.has(call.id)) conversation.addCall(turn, call.id, call.name, call.arguments);
  }
}

function parseToolCall(toolCall: Json | undefined): Pick<Call, "id" | "name" | "arguments"> | undefined {
  if (!isObject(toolCall)) return undefined;
  const body = getToolCallBody(toolCall);
  // Inspect stores the name as a string in `function`.
  const name = body.name ?? toolCall.function;
  if (typeof name !== "string") return undefined;
  return { id: asId(toolCall.id), name, arguments: parseArguments(body.arguments ?? body.input ?? body.args) };
}

function getToolCallBody(toolCall: JsonObject): JsonObject {
  if (isObject(toolCall.function)) return toolCall.function;
  return isObject(toolCall.custom) ? toolCall.custom : toolCall;
}

/** Returns the error flag of a tool message. The API defines none, so harnesses add one under various keys. */
function getErrorFlag({ is_error, error, status }: JsonObject): boolean | null {
  if (is_error !== undefined && is_error !== null) return asBoolean(is_error);
  if (error !== undefined && error !== null) return Boolean(error);
  if (status === "error") return true;
  return status === "success" ? false : null;
}
