// Imports requests and responses of the model APIs, alone or nested in a proxy, batch or training record.

import type { Trajectory, Turn } from "../../model/trajectory.ts";
import type { Json } from "../../util/json.ts";
import { addChatMessage } from "../chat/import.ts";
import { requireObject } from "../fields.ts";
import type { Importer } from "../importer.ts";
import { parsePlainRun } from "../plain/import.ts";
import { contentToText } from "../shared/content.ts";
import { ConversationBuilder } from "../shared/conversation.ts";
import {
  createChatTrajectory,
  createTaskFromId,
  getToolNames,
  pickSamplingSettings,
  toRecordedVerdict,
} from "../shared/harness.ts";
import { readRecordsAsRun, readRunPerRecord } from "../shared/json-parts.ts";
import { inferExperimentForFile, inferExperimentFromDirectory } from "../shared/path-names.ts";
import { ResponseItemParser } from "../shared/response-items.ts";
import { classifyError, classifyStopReason } from "../shared/stop.ts";
import { markInvalidRecord, markUnread } from "../shared/unread.ts";
import { sumApiUsage } from "../shared/usage.ts";
import {
  asArray,
  asBoolean,
  asCount,
  asId,
  asObject,
  asObjects,
  asString,
  getPath,
  requireArray,
} from "../shared/values.ts";
import { parseTime } from "../time.ts";
import {
  type ApiName,
  detectFileApi,
  type Exchange,
  extractExchange,
  isPlainRow,
  isSingleConversation,
} from "./exchange.ts";

const REPLY_KEYS = ["response", "choices"];

export const openaiResponsesImporter: Importer = createApiImporter("openai-responses", parseResponsesTurns);
export const anthropicMessagesImporter: Importer = createApiImporter("anthropic-messages", parseChatTurns);
export const openaiChatImporter: Importer = createApiImporter("openai-chat", parseChatTurns);

function createApiImporter(name: ApiName, parseTurns: (exchange: Exchange) => Turn[]): Importer {
  return {
    name,
    detect: (file) => detectFileApi(file) === name,
    read(file) {
      if (isSingleConversation(file)) {
        return readRecordsAsRun(file, { inferred_run: inferExperimentFromDirectory(file.path) });
      }
      return readRunPerRecord(file, { inferred_run: inferExperimentForFile(file) });
    },
    parse(value) {
      // Detection samples only the first rows, so a later row can be in the plain format.
      if (isPlainRow(value)) return parsePlainRun(value);
      const exchange = extractExchange(Array.isArray(value) ? value : requireObject(value, ""));
      return buildTrajectory(exchange, parseTurns(exchange));
    },
  };
}

function parseChatTurns({ row, request, response }: Exchange): Turn[] {
  const reply = asObjects(response.choices)[0]?.message ?? (response.type === "message" ? response : undefined);
  const messages = reply && request.messages === undefined ? [] : requireArray(request.messages, "messages");
  const conversation = new ConversationBuilder();
  for (const [index, message] of messages.entries()) {
    if (message === null) markInvalidRecord();
    else addChatMessage(conversation, index, message);
  }
  if (reply) addChatMessage(conversation, messages.length, reply);
  // The conversation continues from the first choice, so the others are not part of it.
  for (const _ of asArray(response.choices).slice(1)) markUnread("choice", "alternative", { affectsTranscript: false });
  // A reply in another shape, such as streamed chunks, may hold calls.
  const unreadKey = reply ? undefined : REPLY_KEYS.find((key) => typeof row[key] === "object" && row[key] !== null);
  if (unreadKey && !getPath(row[unreadKey], "error")) markUnread("field", unreadKey);
  return conversation.turns;
}

function parseResponsesTurns({ request, response }: Exchange): Turn[] {
  const input = request.input ?? request.messages;
  const outputItems = asArray(response.output ?? request.output);
  const inputItems = toInputItems(input, outputItems.length > 0);
  const conversation = new ConversationBuilder();
  const parser = new ResponseItemParser(conversation);
  for (const [index, item] of [...inputItems, ...outputItems].entries()) {
    if (item === null) markInvalidRecord();
    else parser.addItem(index, requireObject(item, `input[${index}]`));
  }
  return conversation.turns;
}

/** Converts the `input` of a Responses request to items. It can be missing only if the record has output items. */
function toInputItems(input: Json | undefined, hasOutput: boolean): Json[] {
  if (typeof input === "string") return [{ role: "user", content: input }];
  return !input && hasOutput ? [] : requireArray(input, "input");
}

function buildTrajectory({ row, request, response }: Exchange, turns: Turn[]): Trajectory {
  const hasPendingCall = turns.at(-1)?.calls.at(-1)?.result === null;
  const stopReason =
    asObjects(response.choices)[0]?.finish_reason ??
    response.stop_reason ??
    getPath(response.incomplete_details, "reason") ??
    (hasPendingCall ? null : response.status);
  const errorMessage = asString(getPath(response.error, "message"));
  const costUsd = row.cost ?? row.response_cost ?? getPath(response.usage, "cost");
  return createChatTrajectory({
    id: asId(row.id ?? response.id),
    task: createTaskFromId(asId(row.instance_id ?? row.task_id ?? row.custom_id ?? row._ng_task_index)),
    trial: asCount(row.trial ?? row._ng_rollout_index),
    model: asString(request.model ?? response.model ?? row.model),
    config: pickSamplingSettings({ ...asObject(row.kwargs), ...request }),
    ran_at: parseTime(response.created ?? response.created_at ?? row.timestamp),
    turns,
    policy: contentToText(request.system ?? request.instructions ?? response.instructions) || null,
    tools: getToolNames(request.tools ?? request.functions ?? getPath(row.kwargs, "tools") ?? response.tools),
    stop: errorMessage ? classifyError(errorMessage) : classifyStopReason(stopReason),
    usage: sumApiUsage([response.usage ?? row.usage], costUsd),
    recorded: toRecordedVerdict([row.resolved ?? row.reward ?? row.passed ?? asBoolean(row.target)]),
  });
}
