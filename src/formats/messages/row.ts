// Converts a row that contains a conversation, under any of the usual keys, to a trajectory.

import type { Stop, Trajectory, Usage } from "../../model/trajectory.ts";
import { InputError } from "../../util/errors.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { parseChatRole } from "../chat/import.ts";
import { requireObject } from "../fields.ts";
import { parsePlainRun } from "../plain/import.ts";
import { ConversationBuilder } from "../shared/conversation.ts";
import { isMessageLike } from "../shared/dialects/index.ts";
import { moveThinking } from "../shared/dialects/inline-turns.ts";
import { findInputMessages, findOutputMessages, getOutputMessages, repeatsInput } from "../shared/dialects/payloads.ts";
import { createChatTrajectory, createTaskFromId, getToolNames, toRecordedVerdict } from "../shared/harness.ts";
import { classifyError, classifyStopReason } from "../shared/stop.ts";
import { markUnread } from "../shared/unread.ts";
import { createUsage, sumNumbers } from "../shared/usage.ts";
import {
  asArray,
  asBoolean,
  asCount,
  asId,
  asObject,
  asObjects,
  asString,
  getPath,
  parseEmbeddedJson,
} from "../shared/values.ts";
import { parseTime } from "../time.ts";
import { createMessageAdder } from "./conversation.ts";

/** The keys under which a row has its messages. The first that has any is read. */
const MESSAGE_KEYS = [
  ...["messages", "conversations", "conversation", "trajectory", "traj", "chat", "history"],
  ...["message_history", "chat_history", "chat_messages", "all_messages"],
  // The state of a LangGraph thread may be only its messages.
  "values",
];
/** The keys under which LangGraph has the state of a thread or a checkpoint. */
const STATE_KEYS = ["values", "channel_values"];
const OUTCOME_KEYS = ["resolved", "is_resolved", "reward"];
const TASK_KEYS = ["instance_id", "task_id", "task_name"];
/** A row with one of these keys is in the plain format. Data sets use its other keys, such as `config`, differently. */
const PLAIN_KEYS = ["passed", "run", "suite", "ran_at", "final_state"];
const ENCODED_JSON = /^\s*[[{]/;

interface RowMessages {
  field: string;
  messages: Json[];
}

function findMessageArray(value: Json | undefined): Json[] | undefined {
  const decoded = typeof value === "string" && ENCODED_JSON.test(value) ? parseEmbeddedJson(value) : value;
  const items = asArray(getPath(decoded, "messages") ?? decoded);
  // Some data sets encode each message separately.
  const messages = items.map((item) => (typeof item === "string" && item[0] === "{" ? parseEmbeddedJson(item) : item));
  return messages.some(isMessageLike) ? messages : undefined;
}

/** Returns the conversation in `row`, or undefined if it has none. */
export function findRowMessages(row: JsonObject): RowMessages | undefined {
  for (const container of [row, ...STATE_KEYS.map((key) => asObject(row[key]))]) {
    for (const field of MESSAGE_KEYS) {
      const messages = findMessageArray(container[field]);
      if (messages) return { field, messages };
    }
  }
  return findExchangeMessages(row) ?? findLongestConversation(row);
}

/** Searches every field of a `row` that names its task. A row with only a prompt is a task, and not a run. */
function findLongestConversation(row: JsonObject): RowMessages | undefined {
  if (!TASK_KEYS.some((key) => key in row)) return undefined;
  let longest: RowMessages | undefined;
  for (const field in row) {
    const messages = findMessageArray(row[field]) ?? [];
    const hasReply = messages.some((message) => parseChatRole(getPath(message, "role")) === "assistant");
    if (hasReply && messages.length > (longest?.messages.length ?? 0)) longest = { field, messages };
  }
  return longest;
}

/** Returns the messages of a row that is an AI SDK result, or that has the input and the output of a model call. */
function findExchangeMessages(row: JsonObject): RowMessages | undefined {
  const isResult = asObjects(row.steps).some((step) => "finishReason" in step) || getPath(row.response, "messages");
  const input = row.input ?? row.prompt;
  const output = isResult ? row : (row.output ?? row.completion);
  const requests = findInputMessages(isResult ? row : input);
  const isChatInput = typeof input === "object" && requests !== undefined;
  if (output === undefined || !(isChatInput || findOutputMessages(output)?.some(isMessageLike))) return undefined;
  if (!requests && input) return undefined;
  const replies = getOutputMessages(output);
  return { field: "messages", messages: repeatsInput(replies) ? replies : [...(requests ?? []), ...replies] };
}

/** Converts `value`, a row or a bare array of messages, to a trajectory. */
export function parseMessageRow(value: unknown): Trajectory {
  const row: JsonObject = Array.isArray(value) ? { messages: value } : requireObject(value, "");
  const found = Array.isArray(value) ? { field: "messages", messages: value } : findRowMessages(row);
  if (!found) throw new InputError(`expected an array of messages under one of ${MESSAGE_KEYS.join(", ")}`);
  const { field, messages } = found;
  if (isObject(row.task) || PLAIN_KEYS.some((key) => key in row)) return parsePlainRun({ ...row, messages });
  for (const key of MESSAGE_KEYS) {
    const otherMessages = key === field ? undefined : findMessageArray(row[key]);
    if (otherMessages && otherMessages.length > messages.length) markUnread("field", key);
  }
  const conversation = new ConversationBuilder();
  messages.forEach(createMessageAdder(conversation, field));
  conversation.turns.forEach(moveThinking);
  const replies = messages.filter(isObject).map((message) => asObject(message.kwargs ?? message.data ?? message));
  const result = isObject(row.output) ? row.output : row;
  return createChatTrajectory({
    id: asId(row.id ?? row.traj_id ?? row.trajectory_id),
    task: createTaskFromId(asId(TASK_KEYS.map((key) => row[key]).find(isPresent))),
    trial: asCount(row.trial),
    model:
      asString(row.model ?? row.model_name ?? getPath(result.response, "modelId")) ??
      replies.map(getModelName).find(Boolean),
    ran_at: parseTime(row.timestamp ?? row.created_at ?? replies.find((reply) => reply.timestamp)?.timestamp),
    turns: conversation.turns,
    policy: asString(row.system),
    tools: getToolNames(parseEmbeddedJson(row.tools)),
    stop: inferStop(row, result.finishReason ?? getFinishReason(asObject(replies.at(-1)))),
    usage: computeUsage(result, replies),
    // A `target` that is not a boolean is a reference answer.
    recorded: toRecordedVerdict([OUTCOME_KEYS.map((key) => row[key]).find(isPresent) ?? asBoolean(row.target)]),
  });
}

function isPresent(value: Json | undefined): boolean {
  return value !== undefined && value !== null;
}

function getModelName({ model_name, response_metadata }: JsonObject): string | null {
  return asString(model_name ?? getPath(response_metadata, "model_name") ?? getPath(response_metadata, "model"));
}

function getFinishReason({ finish_reason, response_metadata }: JsonObject): Json | undefined {
  return finish_reason ?? getPath(response_metadata, "finish_reason") ?? getPath(response_metadata, "stop_reason");
}

function inferStop(row: JsonObject, finishReason: Json | undefined): Stop | null {
  const exitStatus = asString(row.exit_status);
  if (exitStatus === null) return classifyStopReason(finishReason);
  if (/^submit(?:ted)?$/i.test(exitStatus)) return { kind: "finished", reason: exitStatus };
  const stop = classifyError(exitStatus);
  return stop.kind === "crash" && !/error/i.test(exitStatus) ? null : stop;
}

/** Returns the total usage of `result`, or else the sum over its steps or over `replies`. */
function computeUsage(result: JsonObject, replies: JsonObject[]): Usage {
  const sources = [
    [result.totalUsage],
    asObjects(result.steps).map((step) => step.usage),
    [result.usage],
    replies.map((reply) => reply.usage ?? reply.usage_metadata),
  ];
  const blocks = sources.map(asObjects).find((candidates) => candidates.length > 0) ?? [];
  const sumField = (...keys: string[]): number | null =>
    sumNumbers(blocks.map((block) => keys.map((key) => block[key]).find(isPresent)));
  return createUsage(
    sumField("input_tokens", "inputTokens", "request_tokens", "prompt_tokens", "promptTokens"),
    sumField("output_tokens", "outputTokens", "response_tokens", "completion_tokens", "completionTokens"),
    null,
  );
}
