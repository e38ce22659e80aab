// Imports the spans of Braintrust logs and experiments. A run is a root span with its descendants.

import type { Trajectory } from "../../model/trajectory.ts";
import type { JsonObject } from "../../util/json.ts";
import type { Importer } from "../importer.ts";
import { requireObjects } from "../shared/agent-turns.ts";
import { createTaskFromId, isPassingScore, toRecordedVerdict, toScore } from "../shared/harness.ts";
import { asArray, asId, asNumber, asObject, asString, getPath } from "../shared/values.ts";
import { hasSpans, parseMicroseconds, readSpansByTrace, type SpanLayout } from "./read.ts";
import { buildTracerTrajectory, getSpanKind, type SpanKind, type TracerSpan } from "./spans.ts";

const KINDS_BY_TYPE = new Map<unknown, SpanKind>([
  ["llm", "model"],
  ["tool", "tool"],
  ...["score", "classifier", "facet", "review", "automation", "preprocessor"].map((type): [string, SpanKind] => [
    type,
    "checker",
  ]),
  ...["task", "function", "eval", undefined].map((type): [unknown, SpanKind] => [type, "other"]),
]);
const LAYOUT: SpanLayout = {
  containerKeys: ["events", "data"],
  traceIdKey: "root_span_id",
  isSpan: (value) => "root_span_id" in value && "span_attributes" in value,
};

export const braintrustImporter: Importer = {
  name: "braintrust",
  detect: (file) => hasSpans(file, LAYOUT),
  read: (file) => readSpansByTrace(file, LAYOUT),
  parse: parseTrace,
};

function parseTrace(value: unknown): Trajectory {
  const spans = requireObjects(value, "spans");
  const root = spans.find((span) => asArray(span.span_parents).length === 0) ?? {};
  const trajectory = buildTracerTrajectory(asId(spans[0]?.root_span_id), spans.map(toSpan));
  const scores = spans.flatMap((span) => Object.entries(asObject(span.scores)));
  const checks = scores.map(([name, score]) => ({ name, passed: isPassingScore(toScore(score)) }));
  const values = scores.map(([, score]) => score);
  const recorded = toRecordedVerdict(values, checks);
  // A scorer that failed has no score, so the other scores do not show a pass.
  const hasFailedScorer = spans.some((span) => span.error && getPath(span.span_attributes, "type") === "score");
  trajectory.recorded = hasFailedScorer && recorded?.outcome === "pass" ? null : recorded;
  trajectory.task = createTaskFromId(asId(getPath(root.metadata, "task_id") ?? getPath(root.origin, "id")));
  if (scores.length > 0) trajectory.extra = { scores: Object.fromEntries(scores) };
  return trajectory;
}

function toSpan(span: JsonObject): TracerSpan {
  const { name, type, purpose } = asObject(span.span_attributes);
  const metrics = asObject(span.metrics);
  const metadata = asObject(span.metadata);
  const startMicros = (asNumber(metrics.start) ?? 0) * 1e6 || parseMicroseconds(span.created);
  return {
    id: asId(span.span_id),
    parentId: asId(asArray(span.span_parents)[0]),
    name: asString(name) ?? "",
    kind: purpose === "scorer" ? "checker" : getSpanKind(type ?? undefined, KINDS_BY_TYPE),
    startMicros,
    endMicros: (asNumber(metrics.end) ?? 0) * 1e6 || startMicros,
    errorMessage: span.error ? (asString(span.error) ?? JSON.stringify(span.error)) : null,
    input: span.input,
    output: span.output,
    toolCallId: metadata.toolCallId ?? metadata.tool_call_id ?? metadata["gen_ai.tool.call.id"],
    model: metadata.model ?? span.model,
    settings: metadata.params ?? metadata,
    inputTokens: metrics.prompt_tokens,
    outputTokens: metrics.completion_tokens,
    costUsd: metrics.estimated_cost ?? metrics.total_cost,
  };
}
