// Imports OpenTelemetry traces with GenAI or OpenInference attributes. A run is one trace: `{ resource, spans }`.

import type { Stop, Trajectory, Turn, Usage } from "../../model/trajectory.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { requireObject } from "../fields.ts";
import type { Importer } from "../importer.ts";
import { contentToText } from "../shared/content.ts";
import { extractInlineCalls } from "../shared/dialects/inline-turns.ts";
import { createHarnessTrajectory, getToolNames, pickSamplingSettings } from "../shared/harness.ts";
import { classifyError, classifyStopReason } from "../shared/stop.ts";
import { createUsage, sumNumbers } from "../shared/usage.ts";
import { asId, asObjects, asString, getPath, parseEmbeddedJson, requireArray } from "../shared/values.ts";
import { parseTime } from "../time.ts";
import { buildTraceTurns } from "./conversation.ts";
import { getArrayAttribute, getInputMessages, getOutputMessages, type Message } from "./messages.ts";
import { isTraceFile, readTraces } from "./read-traces.ts";
import { getAttribute, getTraceId, parseSpan, type Span } from "./spans.ts";
import { classifySpan, type ModelCall, Trace } from "./trace.ts";

const TOOL_DEFINITION_KEYS = ["gen_ai.tool.definitions", "llm.tools", "llm.request.functions"];
const FINISH_REASON_KEYS = ["gen_ai.response.finish_reasons", "gen_ai.completion.0.finish_reason", "llm.finish_reason"];

export const otelImporter: Importer = {
  name: "otel",
  detect: isTraceFile,
  read: readTraces,
  parse: parseTrace,
};

function parseTrace(value: unknown): Trajectory {
  const rawSpans = asObjects(requireArray(requireObject(value, "").spans, "spans"));
  return buildTraceTrajectory(asId(getTraceId(rawSpans[0] ?? {})), rawSpans.map(parseSpan));
}

/** Builds the run of the trace `traceId`. The importers of other tracers convert their spans and call it too. */
export function buildTraceTrajectory(traceId: string | null, traceSpans: Span[]): Trajectory {
  const trace = new Trace(traceSpans);
  trace.markUnknownSpans();
  const { spans, modelCalls } = trace;
  const firstCall = modelCalls[0];
  const lastCall = modelCalls.at(-1);
  const agentSpan = spans.find((span) => classifySpan(span) === "agent");
  const rootSpan = agentSpan ?? spans.find((span) => span.attributes.has("input.value"));
  const tools = collectToolNames(modelCalls);
  const turns = extractInlineCalls(buildTraceTurns(trace), tools);
  return createHarnessTrajectory({
    id: traceId,
    model: asString(
      getCallAttribute(firstCall, "gen_ai.request.model", "llm.model_name", "gen_ai.response.model") ??
        (agentSpan && getAttribute(agentSpan, "gen_ai.request.model")),
    ),
    config: {
      agent: agentSpan && getAttribute(agentSpan, "gen_ai.agent.name", "agent.name"),
      ...getSamplingSettings(firstCall),
    },
    ran_at: parseTime(Math.floor((spans[0]?.startMicros ?? 0) / 1e3)),
    turns: rootSpan && !turns.some((turn) => turn.text) ? addRootMessages(turns, rootSpan) : turns,
    tools,
    stop: inferStop(rootSpan ?? lastCall?.spans[0], lastCall),
    usage: computeUsage(modelCalls),
  });
}

/** Returns the value of one of `keys` from the innermost span of `call` that has any of them. */
function getCallAttribute(call: ModelCall | undefined, ...keys: string[]): Json | undefined {
  return call?.spans.map((span) => getAttribute(span, ...keys)).findLast((value) => value !== undefined);
}

function getSamplingSettings(call: ModelCall | undefined): JsonObject {
  const attributes = [...(call?.spans[0]?.attributes ?? [])];
  const requestSettings = attributes.map(([key, value]) => [key.replace(/^gen_ai\.request\./, ""), value]);
  return {
    ...pickSamplingSettings(Object.fromEntries(requestSettings)),
    ...pickSamplingSettings(parseEmbeddedJson(getCallAttribute(call, "llm.invocation_parameters"))),
  };
}

/** Returns `turns` between the input and output of `rootSpan`, for a trace whose model calls have no message text. */
function addRootMessages(turns: Turn[], rootSpan: Span): Turn[] {
  const createTurns = (turnIndex: number, role: Turn["role"], messages: Message[], fallbackKey: string): Turn[] => {
    const message = messages.findLast((candidate) => candidate.role === role);
    const text = message?.text ?? contentToText(rootSpan.attributes.get(fallbackKey));
    return text ? [{ turn: turnIndex, role, text, calls: [] }] : [];
  };
  return [
    ...createTurns(0, "user", getInputMessages(rootSpan), "input.value"),
    ...turns,
    ...createTurns(turns.length, "assistant", getOutputMessages(rootSpan), "output.value"),
  ];
}

function collectToolNames(modelCalls: ModelCall[]): string[] | null {
  const names = new Set<string>();
  for (const { attributes } of modelCalls.flatMap((call) => call.spans)) {
    const entries = TOOL_DEFINITION_KEYS.flatMap((key) => getArrayAttribute(attributes, key));
    const definitions = entries.map((entry) => parseEmbeddedJson(getPath(entry, "tool", "json_schema") ?? entry));
    for (const name of getToolNames(definitions) ?? []) names.add(name);
  }
  return names.size > 0 ? [...names] : null;
}

function inferStop(rootSpan: Span | undefined, lastCall: ModelCall | undefined): Stop | null {
  if (rootSpan?.errorMessage) return classifyError(rootSpan.errorMessage);
  const finishReasons = parseEmbeddedJson(getCallAttribute(lastCall, ...FINISH_REASON_KEYS));
  return classifyStopReason(Array.isArray(finishReasons) ? finishReasons[0] : finishReasons);
}

function computeUsage(modelCalls: ModelCall[]): Usage {
  const sumAttribute = (...keys: string[]): number | null =>
    sumNumbers(modelCalls.map((call) => getCallAttribute(call, ...keys)));
  return createUsage(
    sumAttribute("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    sumAttribute("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    sumAttribute("llm.cost.total", "gen_ai.usage.cost") ??
      sumNumbers([sumAttribute("gen_ai.usage.input_cost"), sumAttribute("gen_ai.usage.output_cost")]),
  );
}
