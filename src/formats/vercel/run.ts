// Parses one @vercel/agent-eval run.

import { createIdOnlyTask, type Task } from "../../model/task.ts";
import type { Call, Recorded, Stop, Trajectory, Turn, Usage } from "../../model/trajectory.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { addRoleMessage } from "../chat/import.ts";
import { omitNulls, requireName, requireObject } from "../fields.ts";
import { detectAgentLog } from "../shared/agent-log.ts";
import { requireObjects } from "../shared/agent-turns.ts";
import { appendToGroup } from "../shared/collections.ts";
import { addReasoning, contentToText } from "../shared/content.ts";
import { ConversationBuilder, createTrajectory, setToolResult } from "../shared/conversation.ts";
import { markMissingSubagentLog, markUnread } from "../shared/unread.ts";
import { coalesceUsage, createUsage, sumNumbers } from "../shared/usage.ts";
import { asBoolean, asId, asNumber, asObject, asString, getPath } from "../shared/values.ts";

/** Calls without a result, each queued under its name, its ID and `undefined`. */
type PendingCalls = Map<Json | undefined, Call[]>;

/** Converts `value`, a record that import.ts assembles from the files of one run, to a trajectory. */
export function parseVercelRun(value: unknown): Trajectory {
  const record = requireObject(value, "");
  const summary = asObject(record.summary);
  const result = asObject(record.result);
  const transcript = asObject(record.transcript);
  const path = asObject(record.path);
  const agentLog = Array.isArray(record.log) ? detectAgentLog(record.log)?.parse(record.log, []) : undefined;
  if (record.log && !agentLog) markUnread("agent log", "unknown format");
  const base = agentLog ?? createTrajectory({ turns: parseEvents(transcript.events) });
  const model = [result.observedModel, result.model, transcript.model, base.model]
    .map(asString)
    .find((name) => name && name !== "unknown");
  const task = createTask(requireName(path.eval, "eval"), summary);
  const runNumber = asNumber(path.run) ?? 1;
  return createTrajectory({
    ...base,
    id: path.started_at ? `${path.experiment}/${path.started_at}/${task.id}/run-${runNumber}` : base.id,
    run: asString(path.experiment),
    task,
    trial: runNumber - 1,
    model,
    config: omitNulls({
      agent: transcript.agent,
      ...base.config,
      model,
      compatibility: summary.reuseCompatibilityFingerprint,
    }),
    ran_at: asString(path.started_at) ?? base.ran_at,
    stop: parseFailureStop(asObject(record.classification), result) ?? base.stop,
    usage: coalesceUsage(parseUsage(result.usage ?? getPath(transcript.summary, "usage")), base.usage),
    recorded: parseRecordedVerdict(result),
    extra: omitNulls({
      ...base.extra,
      fingerprint: summary.fingerprint,
      valid: summary.valid,
      smoke: summary.smoke,
      duration_s: result.duration,
      error: result.error,
    }),
  });
}

function createTask(id: string, summary: JsonObject): Task {
  const setup = omitNulls({ content_fingerprint: summary.contentFingerprint });
  return { ...createIdOnlyTask(id), shape: "eval-folder", setup };
}

/** Parses Vercel's `TokenUsage`, whose `inputTokens` omits the cached tokens if they are reported separately. */
function parseUsage(value: unknown): Usage {
  const { inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens, costUsd } = asObject(value);
  return createUsage(sumNumbers([inputTokens, cacheReadTokens, cacheWriteTokens]), outputTokens, costUsd);
}

function parseRecordedVerdict({ status }: JsonObject): Recorded | null {
  if (status !== "passed" && status !== "failed") return null;
  return { outcome: status === "passed" ? "pass" : "fail", score: null, checks: [] };
}

/** Returns the stop reason of a run that failed from an infrastructure error or a timeout, and null otherwise. */
function parseFailureStop(classification: JsonObject, result: JsonObject): Stop | null {
  if (result.status === "passed") return null;
  const { failureType, acknowledged } = classification;
  // The maintainer chose to count an acknowledged failure, and reports exclude `infrastructure` runs.
  if (failureType === "infra") return { kind: acknowledged ? "crash" : "infrastructure", reason: "infra" };
  const isTimeout = failureType === "timeout" || /timed out/i.test(asString(result.error) ?? "");
  return isTimeout ? { kind: "limit", reason: "timeout" } : null;
}

/** Converts the `events` of Vercel's transcript.json to turns. */
function parseEvents(events: Json | undefined): Turn[] {
  const conversation = new ConversationBuilder();
  const pendingCalls: PendingCalls = new Map();
  for (const [index, event] of requireObjects(events ?? [], "events").entries()) {
    switch (event.type) {
      case "message":
        addRoleMessage(conversation, index, event);
        break;
      case "thinking":
        addReasoning(conversation.addTurn(index, "assistant", ""), asString(event.content));
        break;
      case "error":
        conversation.addTurn(index, "system", contentToText(event.content));
        break;
      case "tool_call":
        addToolCall(conversation, pendingCalls, index, event);
        break;
      case "tool_result":
        addToolResult(conversation, pendingCalls, index, event);
        break;
      default:
        markUnread("event", event.type);
    }
  }
  return conversation.turns;
}

function addToolCall(conversation: ConversationBuilder, pending: PendingCalls, index: number, event: JsonObject): void {
  const { name, originalName, args } = asObject(event.tool);
  // Vercel adds the `_extracted*` arguments.
  const agentArguments = Object.entries(asObject(args)).filter(([key]) => !key.startsWith("_extracted"));
  const call = conversation.addCall(
    conversation.addTurn(index, "assistant", ""),
    asId(getPath(event.raw, "id")),
    asString(originalName ?? name) ?? "unknown",
    Object.fromEntries(agentArguments),
  );
  if (name === "agent_task") markMissingSubagentLog(getPath(args, "subagent_type") ?? originalName);
  for (const key of [call.name, call.id, undefined]) appendToGroup(pending, key, call);
}

function addToolResult(
  conversation: ConversationBuilder,
  pending: PendingCalls,
  index: number,
  event: JsonObject,
): void {
  const { originalName, result, success } = asObject(event.tool);
  // `originalName` is the tool name or the call ID. If it matches neither, results are paired with calls by order.
  const queue = pending.get(originalName) ?? pending.get(undefined) ?? [];
  let call = queue.shift();
  while (call && call.result !== null) call = queue.shift();
  if (call) setToolResult(call, index, contentToText(result), asBoolean(success) === null ? null : !success);
  else conversation.addTurn(index, "tool", contentToText(result));
}
