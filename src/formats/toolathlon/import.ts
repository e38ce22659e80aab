// Imports Toolathlon runs: the published MODEL_TASK.json files, and the harness's traj_log.json with its eval_res.json.

import { basename } from "node:path";
import type { Stop, Trajectory, Turn } from "../../model/trajectory.ts";
import { isObject, type JsonObject } from "../../util/json.ts";
import { parseChatMessages } from "../chat/import.ts";
import { parseBooleanField, requireObject } from "../fields.ts";
import type { Importer, RecordError } from "../importer.ts";
import { createChatTrajectory, createTaskFromId, getToolNames, toRecordedVerdict } from "../shared/harness.ts";
import { readJsonPart, readRunPerRecord, toSharedValues } from "../shared/json-parts.ts";
import { getFileStem } from "../shared/path-names.ts";
import { classifyError } from "../shared/stop.ts";
import { createUsage } from "../shared/usage.ts";
import { asObject, asString, getPath, parseEmbeddedJson } from "../shared/values.ts";
import { parseTime } from "../time.ts";

const EVALUATION_FILE_NAME = "eval_res.json";
const PUBLISHED_KEYS = new Set(["pass", "messages", "failure", "details"]);
const PUBLISHED_FILE_STEM = /^(.+)_([^_]+)$/;

export const toolathlonImporter: Importer = {
  name: "toolathlon",
  detect: ({ layout, samples: [sample] }) => layout === "object" && (isPublishedRun(sample) || isHarnessLog(sample)),
  listCompanionPaths: ({ samples: [sample] }) => (isHarnessLog(sample) ? [EVALUATION_FILE_NAME] : []),
  async *read(file) {
    if (isPublishedRun(file.samples[0])) {
      const [, model, task] = PUBLISHED_FILE_STEM.exec(getFileStem(file.path)) ?? [];
      yield* readRunPerRecord(file, { shared: toSharedValues({ model: model ?? null, task: task ?? null }) });
      return;
    }
    const errors: RecordError[] = [];
    const evaluation = await readJsonPart(await file.openSibling(EVALUATION_FILE_NAME), errors);
    yield* errors;
    yield* readRunPerRecord(file, { shared: toSharedValues({ evaluation: evaluation?.value ?? null }) });
  },
  parse: parseRun,
};

function isPublishedRun(value: unknown): boolean {
  if (!isObject(value) || !("pass" in value) || !Array.isArray(value.messages)) return false;
  return Object.keys(value).every((key) => PUBLISHED_KEYS.has(key));
}

function isHarnessLog(value: unknown): boolean {
  return isObject(value) && "initial_run_time" in value && typeof getPath(value.config, "task_dir") === "string";
}

function parseRun(value: unknown, [sharedValue]: unknown[]): Trajectory {
  const record = requireObject(value, "run");
  const source = asObject(sharedValue);
  const config = asObject(record.config);
  const evaluation = isObject(source.evaluation) ? source.evaluation : record;
  const stop = classifyStatus(asString(record.status));
  const model = asString(source.model ?? config.agent_short_name);
  const taskDirectory = asString(config.task_dir);
  // The evaluator writes null, which it counts as a failure, if the agent did not finish.
  const isUnfinished = stop?.kind === "limit" || (evaluation.pass === null && stop?.kind !== "interrupted");
  const passed = parseBooleanField(evaluation.pass, "pass") ?? (isUnfinished ? false : null);
  const notes = asString(evaluation.failure);
  const statistics = asObject(record.key_stats);
  return createChatTrajectory({
    id: asString(record.request_id),
    run: model,
    suite: "toolathlon",
    task: createTaskFromId(taskDirectory === null ? asString(source.task) : basename(taskDirectory)),
    model,
    ran_at: parseTime(record.initial_run_time),
    turns: unwrapResults(parseChatMessages(record.messages)),
    tools: getToolNames(getPath(record.tool_calls, "tools")),
    stop,
    usage: createUsage(statistics.input_tokens, statistics.output_tokens, getPath(record.agent_cost, "total_cost")),
    recorded: toRecordedVerdict([passed], notes === null ? [] : [{ name: "evaluation", passed, notes }]),
  });
}

function classifyStatus(status: string | null): Stop | null {
  if (status === null) return null;
  return status === "success" ? { kind: "finished", reason: status } : classifyError(status);
}

/** Replaces each result in `turns` that is a serialized text block with its text. */
function unwrapResults(turns: Turn[]): Turn[] {
  for (const call of turns.flatMap((turn) => turn.calls)) {
    const block: JsonObject = call.result?.startsWith('{"type"') ? asObject(parseEmbeddedJson(call.result)) : {};
    if (block.type === "text" && typeof block.text === "string") call.result = block.text;
  }
  return turns;
}
