// Imports Langfuse traces: a download or an API response with its observations, or an export of observations.

import type { Trajectory } from "../../model/trajectory.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import type { FilePreview, Importer } from "../importer.ts";
import { requireObjects } from "../shared/agent-turns.ts";
import { readRunPerRecord } from "../shared/json-parts.ts";
import { inferExperimentForFile } from "../shared/path-names.ts";
import { sumNumbers } from "../shared/usage.ts";
import { asId, asObject, asObjects, asString, getPath, parseEmbeddedJson } from "../shared/values.ts";
import { hasSpans, parseMicroseconds, readSpansByTrace, type SpanLayout } from "./read.ts";
import { buildTracerTrajectory, getSpanKind, type SpanKind, type TracerSpan } from "./spans.ts";

const KINDS_BY_TYPE = new Map<unknown, SpanKind>([
  ["GENERATION", "model"],
  ["TOOL", "tool"],
  ["EVALUATOR", "checker"],
  ["GUARDRAIL", "checker"],
  ...["SPAN", "EVENT", "AGENT", "CHAIN", "RETRIEVER", "EMBEDDING"].map((type): [string, SpanKind] => [type, "other"]),
]);
const LAYOUT: SpanLayout = {
  containerKeys: ["data"],
  traceIdKey: "traceId",
  isSpan: (value) => "traceId" in value && "parentObservationId" in value && "type" in value,
};

function getObservations(record: unknown): Json | undefined {
  return getPath(record, "observations") ?? getPath(record, "trace", "observations");
}

function hasWholeTraces({ samples }: FilePreview): boolean {
  return samples.some((sample) => asObjects(getObservations(sample)).some(LAYOUT.isSpan));
}

export const langfuseImporter: Importer = {
  name: "langfuse",
  detect: (file) => hasWholeTraces(file) || hasSpans(file, LAYOUT),
  read: (file) =>
    hasWholeTraces(file)
      ? readRunPerRecord(file, { inferred_run: inferExperimentForFile(file) })
      : readSpansByTrace(file, LAYOUT),
  parse: parseTrace,
};

function parseTrace(value: unknown): Trajectory {
  const trace = asObject(getPath(value, "trace") ?? value);
  const observations = requireObjects(getObservations(value) ?? value, "observations");
  const trajectory = buildTracerTrajectory(asId(trace.id ?? observations[0]?.traceId), observations.map(toSpan));
  // A score has no fixed range or direction, as with `toxicity`, so it is not an outcome.
  const scores = asObjects(trace.scores ?? getPath(value, "scores")).flatMap(({ name, stringValue, value: number }) =>
    typeof name === "string" ? [[name, number ?? stringValue ?? null]] : [],
  );
  if (scores.length > 0) trajectory.extra = { scores: Object.fromEntries(scores) };
  return trajectory;
}

function toSpan(observation: JsonObject): TracerSpan {
  const attributes = asObject(parseEmbeddedJson(getPath(parseEmbeddedJson(observation.metadata), "attributes")));
  const kind = getSpanKind(observation.type, KINDS_BY_TYPE);
  // Older versions store a tool's OpenTelemetry span as a plain span.
  const toolName = asString(
    attributes["gen_ai.tool.name"] ?? attributes["tool.name"] ?? attributes["ai.toolCall.name"],
  );
  const isTool = kind === "tool" || (kind === "other" && toolName !== null);
  const usage = Object.entries(asObject(parseEmbeddedJson(observation.usageDetails)));
  const sumUsage = (pattern: RegExp): number | null =>
    sumNumbers(usage.filter(([key]) => pattern.test(key)).map(([, count]) => count));
  return {
    id: asId(observation.id),
    parentId: asId(observation.parentObservationId),
    name: (isTool ? toolName : null) ?? asString(observation.name) ?? "",
    kind: isTool ? "tool" : kind,
    startMicros: parseMicroseconds(observation.startTime),
    endMicros: parseMicroseconds(observation.endTime ?? observation.startTime),
    errorMessage: observation.level === "ERROR" ? (asString(observation.statusMessage) ?? "error") : null,
    input: observation.input,
    output: observation.output === "null" ? null : observation.output,
    toolCallId: attributes["gen_ai.tool.call.id"] ?? attributes["ai.toolCall.id"],
    model: observation.model ?? observation.providedModelName,
    settings: observation.modelParameters,
    // Langfuse counts every usage type whose name contains `input` as input.
    inputTokens: observation.inputUsage ?? sumUsage(/input/) ?? getPath(observation.usage, "input"),
    outputTokens: observation.outputUsage ?? sumUsage(/output/) ?? getPath(observation.usage, "output"),
    costUsd: observation.totalCost ?? observation.calculatedTotalCost ?? getPath(observation.costDetails, "total"),
  };
}
