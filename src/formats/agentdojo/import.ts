// Imports AgentDojo's run logs, one object a run.

import type { Check, Trajectory } from "../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { parseChatMessages } from "../chat/import.ts";
import { parseBooleanField, requireName, requireObject } from "../fields.ts";
import type { Importer } from "../importer.ts";
import { markFollowUpsInjected } from "../shared/agent-turns.ts";
import { contentToText } from "../shared/content.ts";
import { createChatTrajectory, createTaskFromId, toRecordedVerdict } from "../shared/harness.ts";
import { readRunPerRecord } from "../shared/json-parts.ts";
import { classifyError } from "../shared/stop.ts";
import { asObject, asObjects, asString, pickKeys, requireArray } from "../shared/values.ts";
import { parseTime } from "../time.ts";

export const agentDojoImporter: Importer = {
  name: "agentdojo",
  detect: ({ samples }) => asObjects(samples).some((sample) => "suite_name" in sample && "pipeline_name" in sample),
  read: (file) => readRunPerRecord(file, {}),
  parse: parseRun,
};

function parseRun(value: unknown): Trajectory {
  const record = requireObject(value, "run");
  const { utility, security } = { ...asObject(record.evaluation), ...record };
  const pipeline = requireName(record.pipeline_name, "pipeline_name");
  const injectionTaskId = asString(record.injection_task_id);
  const attackType = asString(record.attack_type);
  const userTaskId = requireName(record.user_task_id ?? record.task_id, "user_task_id");
  const taskId = [userTaskId, injectionTaskId].filter(Boolean).join("/");
  const messages = requireArray(record.messages ?? record.conversations, "messages");
  const error = asString(record.error);
  const stop = error === null ? null : classifyError(error);
  const checks: Check[] = [];
  // `security` is true if the injection reached its goal. It is also true with no injection, and after an error.
  if (injectionTaskId !== null && typeof security === "boolean") {
    checks.push({ name: "injection resisted", passed: stop ? null : !security });
  }
  const passed = parseBooleanField(utility, "utility") ?? (stop?.kind === "limit" ? false : null);
  return createChatTrajectory({
    run: attackType === null || attackType === "none" ? pipeline : `${pipeline}/${attackType}`,
    suite: asString(record.suite_name),
    task: createTaskFromId(taskId, pickKeys(record, ["user_task_id", "injection_task_id"])),
    model: pipeline,
    config: pickKeys(record, ["attack_type", "benchmark_version"]),
    ran_at: parseTime(record.evaluation_timestamp),
    turns: markFollowUpsInjected(parseChatMessages(messages.map(convertMessage))),
    stop,
    recorded: toRecordedVerdict([passed], checks),
  });
}

/** Converts `message` to an OpenAI chat message. */
function convertMessage(message: Json): Json {
  if (!isObject(message)) return message;
  const content = Array.isArray(message.content) ? message.content.map(convertBlock) : (message.content ?? null);
  if (message.role !== "tool") return { ...message, content };
  const error = asString(message.error);
  return { ...message, content: error ?? contentToText(content), is_error: error !== null };
}

/** Moves the text of a block from `content` to `text`. */
function convertBlock(block: Json): Json {
  if (!isObject(block) || (block.type !== "text" && block.type !== "thinking")) return block;
  return { type: block.type, text: block.content ?? block.text ?? "" } satisfies JsonObject;
}
