// Imports Inspect AI logs (.json or .eval). A run is stored as one sample, and shares the log's header.

import type { Stop, Trajectory, Usage } from "../../model/trajectory.ts";
import { isObject, type JsonObject } from "../../util/json.ts";
import { omitNulls, parseArrayField, requireName, requireObject } from "../fields.ts";
import type { FilePreview, Importer } from "../importer.ts";
import { findFinalMessage } from "../shared/conversation.ts";
import {
  createChatTrajectory,
  createTaskFromId,
  getToolNames,
  pickSamplingSettings,
  toRecordedVerdict,
} from "../shared/harness.ts";
import { classifyError, classifyStopReason } from "../shared/stop.ts";
import { sumApiUsage, sumNumbers } from "../shared/usage.ts";
import { asCount, asObject, asObjects, asString, getPath, pickKeys } from "../shared/values.ts";
import { parseTime } from "../time.ts";
import { isEvalArchive } from "./archive.ts";
import { mergeEventCalls } from "./event-calls.ts";
import { EventIndex } from "./events.ts";
import { createAttachmentResolver, parseMessages } from "./messages.ts";
import { readLog } from "./read.ts";
import { getScoreNumbers, parseScores } from "./scores.ts";

const LIMIT_KEYS = ["message_limit", "token_limit", "turn_limit", "time_limit", "working_limit", "cost_limit"];

export const inspectImporter: Importer = {
  name: "inspect",
  detect: (file) => isEvalArchive(file) || isJsonLog(file),
  read: readLog,
  parse: parseSample,
};

function isJsonLog({ layout, samples }: FilePreview): boolean {
  if (layout !== "object") return false;
  const log = asObject(samples[0]);
  return typeof getPath(log.eval, "task") === "string" && ("status" in log || "samples" in log || "plan" in log);
}

function parseSample(value: unknown, [header, logScores]: unknown[]): Trajectory {
  const sample = requireObject(value, "");
  const evalSpec = asObject(getPath(header, "eval"));
  const plan = asObject(getPath(header, "plan"));
  const sampleId = requireName(sample.id, "id");
  const events = asObjects(sample.events);
  const model = asString(evalSpec.model);
  const solvers = asObjects(plan.steps).map((step) => step.solver);
  const eventIndex = new EventIndex(sample);
  const resolveAttachments = createAttachmentResolver(asObject(sample.attachments));
  const messages = (parseArrayField(sample.messages, "messages") ?? []).map(resolveAttachments);
  const messageTurns = parseMessages(messages, plan);
  // The last message includes the submitted answer, whereas the `submit` call in the events has only the answer.
  const finalMessage = findFinalMessage(messageTurns);
  const stop = parseStop(sample);
  const scores = getScoreNumbers(sample);
  // In a scored log, a sample that a limit ended before it could be scored is a failure of the agent.
  const isUnscoredLimit =
    stop?.kind === "limit" &&
    getPath(logScores, "has_scores") === true &&
    !eventIndex.hasScoringStarted &&
    Object.keys(asObject(sample.scores)).length === 0;
  const trajectory = createChatTrajectory({
    id: asString(sample.uuid) ?? [evalSpec.task_id, sampleId, sample.epoch].join(":"),
    suite: asString(evalSpec.task),
    task: createTaskFromId(sampleId, sample.metadata),
    trial: asCount(sample.epoch),
    model,
    config: {
      ...pickSamplingSettings({ ...asObject(evalSpec.model_generate_config), ...asObject(plan.config) }),
      ...pickKeys(evalSpec.config, LIMIT_KEYS),
      ...pickKeys(evalSpec, ["task_version", "task_args", "solver_args"]),
      // With uncommitted changes, the commit does not identify the task's definition.
      revision: getPath(evalSpec.revision, "dirty") === true ? null : getPath(evalSpec.revision, "commit"),
      agent: solvers.join(", ") || null,
      // A solver renders the system prompt per sample, so it is not part of the config.
      system_prompt: null,
    },
    ran_at: parseTime(sample.started_at ?? events[0]?.timestamp ?? evalSpec.created),
    turns: mergeEventCalls(messageTurns, messages, eventIndex, resolveAttachments),
    final_message: finalMessage,
    tools: getToolNames(events.find((event) => event.event === "model")?.tools),
    stop,
    usage: getModelUsage(asObject(sample.model_usage), model),
    recorded: isUnscoredLimit ? toRecordedVerdict([false]) : parseScores(sample, asObject(header), asObject(logScores)),
    extra: omitNulls({
      target: sample.target,
      scores: Object.keys(scores).length > 0 ? scores : null,
    }),
  });
  if (isObject(sample.invalidation)) {
    const { timestamp, reason } = sample.invalidation;
    trajectory.invalidation = { at: parseTime(timestamp), reason: asString(reason) ?? "invalidated in Inspect" };
  }
  return trajectory;
}

function parseStop({ error, limit, output }: JsonObject): Stop | null {
  if (error) return classifyError(asString(getPath(error, "message")) ?? "error");
  const limitType = asString(getPath(limit, "type"));
  if (limitType) return { kind: limitType === "operator" ? "interrupted" : "limit", reason: `${limitType} limit` };
  const reason = asObjects(getPath(output, "choices"))[0]?.stop_reason;
  return reason === "tool_calls" ? { kind: "finished", reason } : classifyStopReason(reason);
}

/** Returns the usage of the evaluated `model`, which excludes grader models. If it has no entry, sums all models. */
function getModelUsage(usageByModel: JsonObject, model: string | null): Usage {
  const hasEntry = model !== null && Object.hasOwn(usageByModel, model);
  const usageBlocks = asObjects(hasEntry ? [usageByModel[model]] : Object.values(usageByModel));
  // `input_tokens` includes cached tokens only in older logs, but `total_tokens` includes them in all versions.
  const tokenCounts = usageBlocks.map(({ total_tokens, input_tokens, output_tokens }) => ({
    input_tokens: total_tokens ? Number(total_tokens) - Number(output_tokens ?? 0) : input_tokens,
    output_tokens,
  }));
  return sumApiUsage(tokenCounts, sumNumbers(usageBlocks.map((block) => block.total_cost)));
}
