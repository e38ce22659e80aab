// Imports LangSmith runs, as its API lists them or as its SDK uploads them. A run of rescore is one trace.

import type { Trajectory } from "../../model/trajectory.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { omitNulls } from "../fields.ts";
import type { Importer } from "../importer.ts";
import { requireObjects } from "../shared/agent-turns.ts";
import { markUnread } from "../shared/unread.ts";
import { asArray, asId, asObject, asString, getPath } from "../shared/values.ts";
import { hasSpans, parseMicroseconds, readSpansByTrace, type SpanLayout } from "./read.ts";
import { buildTracerTrajectory, getSpanKind, type SpanKind, type TracerSpan } from "./spans.ts";

const KINDS_BY_TYPE = new Map<unknown, SpanKind>([
  ["llm", "model"],
  ["tool", "tool"],
  ...["chain", "retriever", "embedding", "prompt", "parser"].map((type): [string, SpanKind] => [type, "other"]),
]);
const LAYOUT: SpanLayout = {
  containerKeys: ["runs", "post", "patch"],
  traceIdKey: "trace_id",
  isSpan: (value) => "run_type" in value && "trace_id" in value && "dotted_order" in value,
};

export const langSmithImporter: Importer = {
  name: "langsmith",
  detect: (file) => hasSpans(file, LAYOUT),
  read: (file) => readSpansByTrace(file, LAYOUT),
  parse: parseTrace,
};

function parseTrace(value: unknown): Trajectory {
  const runsById = new Map<unknown, JsonObject>();
  const pendingRuns = requireObjects(value, "spans");
  for (const run of pendingRuns) {
    // An upload has a `post` and a `patch` for one run.
    const id = run.dotted_order ?? run.id ?? run;
    runsById.set(id, { ...runsById.get(id), ...omitNulls(run) });
    for (const child of requireObjects(run.child_runs ?? [], "child_runs")) pendingRuns.push(child);
  }
  const runs = [...runsById.values()];
  const parentIds = new Set(runs.map((run) => run.parent_run_id));
  // An export of root runs only names their children, which have the calls.
  for (const run of runs) {
    if (asArray(run.child_run_ids).length > 0 && !parentIds.has(run.id)) markUnread("field", "child_run_ids");
  }
  return buildTracerTrajectory(asId(runs[0]?.trace_id), runs.map(toSpan));
}

function toSpan(run: JsonObject): TracerSpan {
  const kind = getSpanKind(run.run_type, KINDS_BY_TYPE);
  const settings = asObject(getPath(run.extra, "invocation_params"));
  return {
    id: asId(run.id),
    parentId: asId(run.parent_run_id),
    name: asString(run.name) ?? "",
    kind,
    startMicros: parseMicroseconds(run.start_time),
    endMicros: parseMicroseconds(run.end_time ?? run.start_time),
    errorMessage: asString(run.error),
    input: kind === "tool" ? unwrapOnlyMember(run.inputs, "input") : run.inputs,
    output: kind === "tool" ? unwrapOnlyMember(run.outputs, "output") : run.outputs,
    model: getPath(run.extra, "metadata", "ls_model_name") ?? settings.model,
    settings,
    inputTokens: run.prompt_tokens,
    outputTokens: run.completion_tokens,
    costUsd: run.total_cost,
  };
}

/** LangSmith wraps an input or an output that is not a dictionary under `key`. */
function unwrapOnlyMember(value: Json | undefined, key: string): Json | undefined {
  return Object.keys(asObject(value)).length === 1 ? (getPath(value, key) ?? value) : value;
}
