// Locates the request and response in an API record, and detects which API they belong to.

import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { parseChatRole } from "../chat/import.ts";
import type { FilePreview } from "../importer.ts";
import { asArray, asObject, asObjects, getPath } from "../shared/values.ts";

export type ApiName = "openai-responses" | "anthropic-messages" | "openai-chat";

export interface Exchange {
  /** The whole record. It is also the request or the response if that is not nested. */
  row: JsonObject;
  request: JsonObject;
  response: JsonObject;
}

/** A row with one of these keys is in the plain format, whose importer is the only one that reads them. */
const PLAIN_ONLY_KEYS = [
  ...["run", "suite", "ran_at", "task", "config"],
  ...["final_state", "passed", "final_message", "policy"],
];
/** Keys that the plain format does not read. */
const API_ONLY_KEYS = ["system", "response", "choices", "instance_id", "reward", "resolved", "cost", "kwargs"];
const PLAIN_IDENTITY_KEYS = ["id", "task_id", "trial"];

/** Returns the request and response in `record`. An array is treated as the messages of a request. */
export function extractExchange(record: unknown): Exchange {
  if (Array.isArray(record)) return { row: {}, request: { messages: record }, response: {} };
  const row = asObject(record);
  const requests = [row, row.responses_create_params, getPath(row.request, "body"), row.request, row.body, row.params];
  const responses = [getPath(row.response, "body"), row.response, getPath(row.result, "message"), row];
  const request = asObjects(requests).find((candidate) => candidate.messages || candidate.input);
  const response = asObjects(responses).find(
    (candidate) => isResponse(candidate) || (candidate !== row && Array.isArray(candidate.output)),
  );
  return { row, request: request ?? row, response: response ?? {} };
}

/** Returns the API of the first sampled record in `file` that belongs to one. */
export function detectFileApi(file: FilePreview): ApiName | undefined {
  if (file.samples.some(isPlainRow)) return undefined;
  const records = isSingleConversation(file) ? [file.samples] : file.samples;
  return records.map(detectRecordApi).find(Boolean);
}

/** Returns whether the records of a file are the messages of one conversation, and not one run each. */
export function isSingleConversation({ layout, samples }: FilePreview): boolean {
  if (layout === "object") return false;
  const messageCount = samples.filter(
    (sample) => (isMessage(sample) && !isResponse(asObject(sample))) || isCallOrReasoningItem(sample),
  ).length;
  return messageCount > 0 && messageCount * 2 >= samples.length;
}

/** Returns whether `row` has `messages` and a key that only the plain format reads. */
export function isPlainRow(row: unknown): boolean {
  return isObject(row) && "messages" in row && hasAnyKey(row, PLAIN_ONLY_KEYS);
}

function detectRecordApi(record: unknown): ApiName | undefined {
  const exchange = extractExchange(record);
  const { row, request, response } = exchange;
  if (hasAnyKey(row, PLAIN_ONLY_KEYS) && !row.responses_create_params) return undefined;
  const messages = asArray(request.messages ?? request.input);
  if (isResponsesExchange(exchange, messages)) return "openai-responses";
  if (!isResponse(response)) {
    const isChatRequest = request.messages && messages.some(isMessage);
    if (!isChatRequest || (request === row && prefersPlainFormat(row))) return undefined;
  }
  const isAnthropic =
    response.type === "message" ||
    "system" in request ||
    messages.some((message) => hasBlockType(message, /tool_(?:use|result)$/));
  return isAnthropic ? "anthropic-messages" : "openai-chat";
}

function isResponsesExchange({ row, request, response }: Exchange, messages: Json[]): boolean {
  const isResponsesItem = (item: Json): boolean =>
    isCallOrReasoningItem(item) || hasBlockType(item, /^(?:in|out)put_text$/);
  if (Array.isArray(response.output)) return true;
  if (messages.some(isResponsesItem) || asArray(row.output).some(isResponsesItem)) return true;
  const hasMessagesInInput = !request.messages && messages.some(isMessage);
  return hasMessagesInInput && (hasAnyKey(request, ["model", "tools"]) || request !== row);
}

/** Returns whether `row`, which is valid both as a chat request and as a plain row, is imported as a plain row. */
function prefersPlainFormat(row: JsonObject): boolean {
  if (hasAnyKey(row, API_ONLY_KEYS)) return false;
  return hasAnyKey(row, PLAIN_IDENTITY_KEYS) || !hasAnyKey(row, ["model", "tools"]);
}

function isResponse(value: JsonObject): boolean {
  return (
    asObjects(value.choices).some((choice) => isMessage(choice.message)) ||
    (value.type === "message" && "stop_reason" in value) ||
    (value.object === "response" && Array.isArray(value.output))
  );
}

function isMessage(value: unknown): boolean {
  return isObject(value) && parseChatRole(value.role) !== undefined && hasAnyKey(value, ["content", "tool_calls"]);
}

function isCallOrReasoningItem(value: unknown): boolean {
  const { type, call_id, summary, status } = asObject(value);
  // The Responses API has no `tool_call` item. The event logs of several agents do.
  return (
    /^(?!tool_call$)(?:\w+_call(?:_output)?|reasoning)$/.test(String(type)) &&
    (call_id ?? summary ?? status) !== undefined
  );
}

function hasBlockType(message: unknown, typePattern: RegExp): boolean {
  return asObjects(getPath(message, "content")).some((block) => typePattern.test(String(block.type)));
}

function hasAnyKey(object: JsonObject, keys: string[]): boolean {
  return keys.some((key) => key in object);
}
