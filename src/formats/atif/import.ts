// Parses Agent Trajectory Interchange Format (ATIF) 1.x documents. The importer that reads the files is in ../harbor.

import type { Trajectory, Turn, Usage } from "../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { markMissingSubagents } from "../claude-code/missing-subagents.ts";
import { createFieldTypeError, parseArrayField, requireObject } from "../fields.ts";
import { Counter } from "../shared/collections.ts";
import { addMessage, addReasoning, contentToText } from "../shared/content.ts";
import { ConversationBuilder, setToolResult } from "../shared/conversation.ts";
import { extractInlineCalls } from "../shared/dialects/inline-turns.ts";
import { markUnknownCall } from "../shared/dialects/unknown-calls.ts";
import {
  createHarnessTrajectory,
  createTaskFromId,
  getToolNames,
  pickSamplingSettings,
  toRecordedVerdict,
} from "../shared/harness.ts";
import { classifyStopReason, STOP_KINDS } from "../shared/stop.ts";
import { markMissingSubagentLog, markUnread, restoreUnread } from "../shared/unread.ts";
import { coalesceUsage, createUsage, sumApiUsage, sumNumbers } from "../shared/usage.ts";
import {
  asArray,
  asBoolean,
  asCount,
  asId,
  asNumber,
  asObject,
  asObjects,
  asString,
  getPath,
  parseArguments,
  requireArray,
} from "../shared/values.ts";
import { parseTime } from "../time.ts";

const ROLE_BY_SOURCE = new Map<unknown, Turn["role"]>([
  ["system", "system"],
  ["user", "user"],
  ["agent", "assistant"],
]);
/** Matches the text that converters insert into a step that has tool calls and no message. */
const PLACEHOLDER_MESSAGE = /^(?:Executed \S+(?: \S+)?|\(tool use\)|All done! What's next on the agenda\?)$/;
/** Matches the user step with which Terminus continues after it has summarized its context. */
const HANDOFF_MESSAGE = /^Here are the answers the other agent provided/;
const MAX_SUBAGENT_DEPTH = 20;

export function isAtif(value: unknown): value is JsonObject {
  return isObject(value) && String(value.schema_version).startsWith("ATIF");
}

/** Returns the `subagent_trajectory_ref` entries in the observations of `steps`. */
export function findSubagentReferences(steps: unknown[]): JsonObject[] {
  const references: Json[] = [];
  for (const step of steps) {
    for (const result of getStepResults(step)) {
      if (result.subagent_trajectory_ref) references.push(result.subagent_trajectory_ref);
    }
  }
  return asObjects(references.flat());
}

/**
 * Returns the tool names of the calls in a Codex `document` that stand for other calls, which the conversion omits:
 * code-mode scripts, and subagents that are not embedded.
 */
export function listOpaqueCodexCalls(document: unknown): string[] {
  if (getPath(document, "agent", "name") !== "codex") return [];
  const steps = asObjects(getPath(document, "steps"));
  const hasSubagents = Boolean(getPath(document, "subagent_trajectories")) || steps.some(getStepSubagent);
  const names = steps.flatMap((step) => asObjects(step.tool_calls)).map((call) => String(call.function_name));
  return names.filter((name) => name === "exec" || (name.endsWith("spawn_agent") && !hasSubagents));
}

/**
 * Parses the consecutive `documents` of one run.
 * `linkedDocuments` maps each referenced `trajectory_path` to the subagent document in that file.
 */
export function parseAtif(documents: JsonObject[], linkedDocuments: JsonObject): Trajectory {
  const steps = asObjects(documents.flatMap((document) => requireArray(document.steps, "steps")));
  const parser = new StepParser(linkedDocuments);
  let turnIndex = 0;
  for (const document of documents) turnIndex = parser.addDocument(document, turnIndex);
  const missingContinuation = documents.at(-1)?.continued_trajectory_ref;
  if (missingContinuation) markUnread("missing continuation", missingContinuation);
  const [firstDocument = {}] = documents;
  const agent = asObject(firstDocument.agent);
  const { turns } = parser.conversation;
  // rescore's export has the calls that a script made, and those that were in the text.
  const isExported = getPath(steps[0], "extra", "source_turn") !== undefined;
  if (!isExported) {
    for (const name of documents.flatMap(listOpaqueCodexCalls)) markUnread("calls made by", name, { callsOnly: true });
    // The converter gives all subagents one name, so their number is unknown if there is any.
    if (agent.name === "claude-code" && !turns.some((turn) => turn.subagent)) markMissingSubagents(turns, []);
  }
  asArray(getPath(firstDocument.extra, "unread")).forEach(restoreUnread);
  const agentSteps = steps.filter((step) => step.source === "agent" && !step.is_copied_context);
  return createHarnessTrajectory({
    id: asId(firstDocument.trajectory_id ?? firstDocument.session_id),
    model: inferModel(asString(agent.model_name), agentSteps),
    config: { agent: agent.name, agent_version: agent.version, ...pickSamplingSettings(agent.extra) },
    ran_at: parseTime(steps.find((step) => step.timestamp)?.timestamp),
    turns: isExported ? turns : resolveTextCalls(turns, String(agent.name)),
    tools: getToolNames(agent.tool_definitions),
    stop: classifyStopReason(getPath(agentSteps.at(-1), "extra", "stop_reason")),
    usage: computeUsage(documents, agentSteps),
    ...parseExportedFields(asObject(firstDocument.extra)),
  });
}

/** Handles the `turns` of a document whose converter left every call in the text of the messages. */
function resolveTextCalls(turns: Turn[], agentName: string): Turn[] {
  if (turns.some(({ calls }) => calls.length > 0)) return turns;
  // Harbor documents this form for Terminus, as its `raw_content` option.
  if (agentName.startsWith("terminus")) return extractInlineCalls(turns);
  for (const [index, turn] of turns.entries()) {
    if (turn.role === "assistant") markUnknownCall(turn, turns[index + 1], []);
  }
  return turns;
}

/**
 * Returns the most frequent model of `agentSteps`, because converters can declare an auxiliary model as the agent's.
 * Returns `declaredModel` if it is that model with a prefix, or if no step names a model.
 */
function inferModel(declaredModel: string | null, agentSteps: JsonObject[]): string | null {
  const stepCounts = new Counter();
  let mostFrequent = "";
  for (const step of agentSteps) {
    const model = asString(step.model_name);
    if (!model || model === "<synthetic>" || getPath(step.extra, "is_sidechain")) continue;
    stepCounts.increment(model);
    if (stepCounts.getCount(model) > stepCounts.getCount(mostFrequent)) mostFrequent = model;
  }
  return !mostFrequent || declaredModel?.endsWith(mostFrequent) ? declaredModel : mostFrequent;
}

/** Returns the `final_metrics` of `documents`, with missing values summed from the metrics of `agentSteps`. */
function computeUsage(documents: JsonObject[], agentSteps: JsonObject[]): Usage {
  // The totals of a continuation include the documents that it continues.
  const finalDocuments = documents.filter(
    (document) => !document.continued_trajectory_ref || document === documents.at(-1),
  );
  const sumFinalMetric = (key: string): number | null =>
    sumNumbers(finalDocuments.map((document) => getPath(document.final_metrics, key)));
  const finalUsage = createUsage(
    sumFinalMetric("total_prompt_tokens"),
    sumFinalMetric("total_completion_tokens"),
    sumFinalMetric("total_cost_usd"),
  );
  const stepMetrics = agentSteps.map((step) => asObject(step.metrics));
  const stepUsage = sumApiUsage(stepMetrics, sumNumbers(stepMetrics.map((metrics) => metrics.cost_usd)));
  return coalesceUsage(finalUsage, stepUsage);
}

/** Parses the fields that rescore's ATIF export writes to `extra`, because ATIF does not define them. */
function parseExportedFields({ run, suite, task_id, trial, passed, score, stop }: JsonObject): Partial<Trajectory> {
  const recorded = toRecordedVerdict([asBoolean(passed)]);
  const fields: Partial<Trajectory> = {
    run: asString(run),
    suite: asString(suite),
    task: createTaskFromId(asId(task_id)),
    trial: asCount(trial),
    recorded: recorded && { ...recorded, score: asNumber(score) },
  };
  const kind = STOP_KINDS.find((candidate) => candidate === getPath(stop, "kind"));
  if (kind) fields.stop = { kind, reason: asString(getPath(stop, "reason")) ?? kind };
  return fields;
}

function getStepResults(step: unknown): JsonObject[] {
  return asObjects(getPath(step, "observation", "results"));
}

/** Returns the exit code in the `extra` of a result. ATIF has no field for it, so each converter chooses its own. */
function getExitCode(extra: JsonObject): number | null {
  const toolUseResult = asObject(getPath(extra.tool_result_metadata, "tool_use_result"));
  return asNumber(extra.exit_code ?? toolUseResult.exitCode ?? toolUseResult.exit_code);
}

function getStepSubagent(step: JsonObject): string | undefined {
  const extra = asObject(step.extra);
  return asString(extra.subagent) ?? (extra.is_sidechain ? "sidechain" : undefined);
}

/** Converts ATIF steps to turns, and inlines the steps of each referenced subagent once. */
class StepParser {
  readonly conversation = new ConversationBuilder();
  readonly #embeddedDocumentsById = new Map<Json | undefined, JsonObject>();
  readonly #inlinedDocuments = new Set<JsonObject>();

  constructor(private readonly linkedDocuments: JsonObject) {}

  /**
   * Adds the steps of `document`, numbered from `startIndex`, and returns the next turn index.
   * All steps of a `subagent` have the index of the step that started it.
   */
  addDocument(document: JsonObject, startIndex: number, subagent?: string, depth = 0): number {
    for (const embedded of asObjects(document.subagent_trajectories)) {
      this.#embeddedDocumentsById.set(embedded.trajectory_id ?? embedded.session_id, embedded);
    }
    const steps = requireArray(document.steps, "steps");
    for (const [stepIndex, item] of steps.entries()) {
      const step = requireObject(item, `steps[${stepIndex}]`);
      if (step.is_copied_context) continue;
      const turnIndex = subagent ? startIndex : startIndex + stepIndex;
      this.#addStep(step, stepIndex, turnIndex, subagent ?? getStepSubagent(step));
      for (const reference of findSubagentReferences([step])) {
        const subagentDocument = this.#findDocument(reference);
        if (isObject(subagentDocument) && depth < MAX_SUBAGENT_DEPTH) {
          const name = asId(reference.trajectory_id ?? reference.session_id) ?? asString(reference.trajectory_path);
          this.#addSubagent(subagentDocument, name, turnIndex, depth + 1);
        } else if (step.source !== "system") {
          // A system step refers to the harness's own summarization, which has no tools.
          markMissingSubagentLog("trajectory");
        }
      }
    }
    // A converter can embed a subagent without identifying the call that started it.
    const lastTurnIndex = subagent ? startIndex : startIndex + Math.max(steps.length - 1, 0);
    for (const embedded of depth < MAX_SUBAGENT_DEPTH ? asObjects(document.subagent_trajectories) : []) {
      this.#addSubagent(embedded, asId(embedded.trajectory_id ?? embedded.session_id), lastTurnIndex, depth + 1);
    }
    return startIndex + steps.length;
  }

  #findDocument(reference: JsonObject): Json | undefined {
    const path = asString(reference.trajectory_path);
    if (path !== null && Object.hasOwn(this.linkedDocuments, path)) return this.linkedDocuments[path];
    return this.#embeddedDocumentsById.get(reference.trajectory_id ?? reference.session_id);
  }

  #addSubagent(document: JsonObject, name: string | null, turnIndex: number, depth: number): void {
    if (this.#inlinedDocuments.has(document)) return;
    this.#inlinedDocuments.add(document);
    this.addDocument(document, turnIndex, name ?? "subagent", depth);
  }

  #addStep(step: JsonObject, stepIndex: number, turnIndex: number, subagent: string | undefined): void {
    const role = ROLE_BY_SOURCE.get(asString(step.source)?.trim().toLowerCase());
    if (!role) throw createFieldTypeError(`steps[${stepIndex}].source`, "system, user or agent", step.source);
    // ATIF allows calls only on an agent step, so rescore's export writes a simulated user's calls to `extra`.
    const callFields = role === "user" && getPath(step.extra, "tool_calls") ? asObject(step.extra) : step;
    const toolCalls = (parseArrayField(callFields.tool_calls, `steps[${stepIndex}].tool_calls`) ?? []).map(asObject);
    const turn = addMessage(this.conversation, turnIndex, role, step.message, subagent);
    if (!turn) return;
    if (toolCalls.length > 0 && PLACEHOLDER_MESSAGE.test(turn.text)) turn.text = "";
    const isHandoff = role === "user" && HANDOFF_MESSAGE.test(turn.text);
    if (isHandoff || getPath(step.extra, "injected") === true) turn.injected = true;
    addReasoning(turn, asString(step.reasoning_content));
    for (const toolCall of toolCalls) {
      const name = asString(toolCall.function_name) ?? "unnamed";
      if (!toolCall.function_name) markUnread("call", toolCall.type);
      this.conversation.addCall(turn, asId(toolCall.tool_call_id), name, parseArguments(toolCall.arguments));
    }
    this.#addResults({ observation: callFields.observation ?? null, extra: step.extra ?? null }, turn);
  }

  #addResults(step: JsonObject, { turn: turnIndex, calls, subagent }: Turn): void {
    const results = getStepResults(step).filter((result) => (result.content ?? result.source_call_id ?? null) !== null);
    const isSingleResult = results.length === 1;
    const failedCallIds = new Set<unknown>(asArray(getPath(step.extra, "failed_call_ids")));
    const lastCall = calls.at(-1);
    for (const result of results) {
      const flags = { ...(isSingleResult ? asObject(step.extra) : {}), ...asObject(result.extra) };
      const errorFlag = flags.tool_result_is_error ?? flags.is_error ?? getPath(flags.tool_result_metadata, "is_error");
      const id = asId(result.source_call_id);
      const exitCode = asNumber(getPath(step.extra, "exit_codes", id ?? "")) ?? getExitCode(flags);
      const error = failedCallIds.has(id) || (asBoolean(errorFlag) ?? (exitCode ? true : null));
      const text = contentToText(result.content);
      if (id === null && !lastCall) {
        this.conversation.addTurn(turnIndex, "tool", text, subagent);
      } else if (id === null && lastCall && isSingleResult) {
        // A single result with no ID after several commands is the terminal content after the last command.
        setToolResult(lastCall, turnIndex, text, error);
        if (exitCode !== null) lastCall.exit_code = exitCode;
      } else {
        this.conversation.addResult({ turn: turnIndex, id, text, error, subagent, exitCode });
      }
    }
  }
}
