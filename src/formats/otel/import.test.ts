import { expect, test } from "vitest";
import { toLines } from "../../test-support.ts";
import { getCalls, readFiles } from "../read-test-support.ts";
import { getCallValues } from "../shared/test-support.ts";

const START_TIME_MS = Date.UTC(2026, 0, 1);

/** Creates a format-independent span. The offsets are milliseconds after `START_TIME_MS`. */
const createSpan = (id, parentId, startOffset, endOffset, attributes, errorMessage?) => ({
  id,
  parentId,
  startMs: START_TIME_MS + startOffset,
  endMs: START_TIME_MS + endOffset,
  attributes,
  errorMessage,
});
const toKeyValues = (attributes, encodeValue = (value) => value) =>
  Object.entries(attributes).map(([key, value]) => ({ key, value: encodeValue(value) }));
const toOtlpValue = (value) => (typeof value === "number" ? { intValue: String(value) } : { stringValue: value });
const toOtlpSpans = (spans, traceId = "t1") =>
  spans.map((span) => ({
    traceId,
    spanId: span.id,
    parentSpanId: span.parentId,
    name: "span",
    startTimeUnixNano: `${span.startMs}000000`,
    endTimeUnixNano: `${span.endMs}000000`,
    attributes: toKeyValues(span.attributes, toOtlpValue),
    status: span.errorMessage ? { code: 2, message: span.errorMessage } : {},
  }));
const toOtlpExport = (spans, traceId?) => ({
  resourceSpans: [{ scopeSpans: [{ spans: toOtlpSpans(spans, traceId) }] }],
});
const toJaegerSpan = (span) => ({
  traceID: "t1",
  spanID: span.id,
  operationName: "span",
  references: span.parentId ? [{ refType: "CHILD_OF", spanID: span.parentId }] : [],
  startTime: span.startMs * 1000,
  duration: (span.endMs - span.startMs) * 1000,
  tags: toKeyValues({
    ...span.attributes,
    ...(span.errorMessage && { error: true, "otel.status_description": span.errorMessage }),
  }),
});
const toSdkSpan = (span) => ({
  name: "span",
  context: { trace_id: "t1", span_id: span.id },
  parent_id: span.parentId,
  start_time: new Date(span.startMs).toISOString(),
  end_time: new Date(span.endMs).toISOString(),
  attributes: span.attributes,
  status: { status_code: span.errorMessage ? "ERROR" : "UNSET", description: span.errorMessage },
});
const createChatAttributes = (inputMessages, outputMessage) => ({
  "gen_ai.operation.name": "chat",
  "gen_ai.request.model": "m",
  "gen_ai.input.messages": JSON.stringify(inputMessages),
  "gen_ai.output.messages": JSON.stringify([outputMessage]),
  "gen_ai.usage.input_tokens": 10,
});

const USER_MESSAGE = { role: "user", parts: [{ type: "text", content: "Weather?" }] };
const CALL_MESSAGE = {
  role: "assistant",
  parts: [{ type: "tool_call", id: "c", name: "weather", arguments: { city: "Oslo" } }],
};
const RESULT_MESSAGE = { role: "tool", parts: [{ type: "tool_call_response", id: "c", response: "no data" }] };
const FINAL_MESSAGE = { role: "assistant", parts: [{ type: "text", content: "Unknown." }] };

const TOOL_ATTRIBUTES = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "weather" };
const TOOL_SPAN = createSpan("tool", "root", 30, 40, TOOL_ATTRIBUTES, "no data");
const FINAL_ATTRIBUTES = createChatAttributes([USER_MESSAGE, CALL_MESSAGE, RESULT_MESSAGE], FINAL_MESSAGE);
const FINAL_SPAN = createSpan("final", "root", 50, 60, FINAL_ATTRIBUTES);
const SPANS = [
  createSpan("db", "root", 1, 2, { "db.system": "sqlite" }),
  createSpan("inner", "outer", 11, 19, createChatAttributes([USER_MESSAGE], CALL_MESSAGE)),
  createSpan("outer", "root", 10, 20, { "gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 10 }),
  createSpan("sibling", "root", 12, 18, createChatAttributes([USER_MESSAGE], CALL_MESSAGE)),
  TOOL_SPAN,
  FINAL_SPAN,
  createSpan("root", undefined, 0, 70, { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "helper" }),
];

test.each([
  ["OTLP", toOtlpExport(SPANS)],
  ["an array of OTLP batches", SPANS.map((span) => toOtlpExport([span]))],
  ["OTLP lines with a duplicate span", toLines([...SPANS, TOOL_SPAN].map((span) => toOtlpExport([span])))],
  ["Tempo", { batches: [{ instrumentationLibrarySpans: [{ spans: toOtlpSpans(SPANS) }] }] }],
  ["Jaeger", { data: [{ traceID: "t1", spans: SPANS.map(toJaegerSpan) }] }],
  ["an SDK dump", { spans: SPANS.map(toSdkSpan) }],
  ["console exporter output", SPANS.map((span) => JSON.stringify(toSdkSpan(span), null, 4)).join("\n")],
])("%s: merges three spans of one model call, and deduplicates the message history", async (_, content) => {
  const { runs } = await readFiles({ "trace.json": content });
  expect(runs).toMatchObject([
    {
      id: "t1",
      task: null,
      config: { model: "m", agent: "helper" },
      ran_at: "2026-01-01T00:00:00.000Z",
      turns: [{ role: "user", text: "Weather?" }, { role: "assistant" }, { text: "Unknown." }],
      usage: { input_tokens: 20, output_tokens: null },
    },
  ]);
  expect(getCalls(runs[0])).toMatchObject([
    { name: "weather", arguments: { city: "Oslo" }, result: "no data", error: true },
  ]);
});

test("OpenInference: distinguishes two identical calls that have no IDs and no tool spans", async () => {
  const flattenMessages = (prefix, messages) =>
    Object.fromEntries(
      messages.flatMap((message, index) =>
        Object.entries(message).map(([key, value]) => [`${prefix}.${index}.message.${key}`, value]),
      ),
    );
  const callMessage = {
    role: "assistant",
    "tool_calls.0.tool_call.function.name": "poll",
    "tool_calls.0.tool_call.function.arguments": "{}",
  };
  const history = [
    { role: "user", "contents.0.message_content.text": "Poll.", "__proto__.polluted": "yes" },
    callMessage,
    { role: "tool", content: "busy" },
    callMessage,
    { role: "tool", content: "ready" },
    { role: "assistant", content: "Ready." },
  ];
  const spans = [1, 3, 5].map((outputIndex) =>
    createSpan(`s${outputIndex}`, undefined, outputIndex, outputIndex + 1, {
      "openinference.span.kind": "LLM",
      ...flattenMessages("llm.input_messages", history.slice(0, outputIndex)),
      ...flattenMessages("llm.output_messages", [history[outputIndex]]),
    }),
  );
  const { runs } = await readFiles({ "trace.json": toOtlpExport(spans) });
  expect(getCallValues(runs[0], "result")).toEqual(["busy", "ready"]);
  expect(runs[0].turns.map((turn) => turn.text)).toEqual(["Poll.", "", "", "Ready."]);
  expect({}).not.toHaveProperty("polluted");
});

test("distinguishes numeric trace IDs that differ only beyond double precision", async () => {
  const traceIds = ["100927429609276260000000000000000000001", "100927429609276260000000000000000000002"];
  const spanTexts = traceIds.map((traceId) => JSON.stringify(toSdkSpan(FINAL_SPAN)).replace('"t1"', traceId));
  const { runs } = await readFiles({ "dump.json": `{"spans": [${spanTexts.join(",")}]}` });
  expect(runs.map((run) => run.id)).toEqual(traceIds);
});

test("groups interleaved traces in a large file, and skips a trace with no GenAI span", async () => {
  const httpSpan = createSpan("n", undefined, 0, 1, { "http.url": "x".repeat(5_000_000) });
  const interleavedBatches = SPANS.flatMap((span) => [toOtlpExport([span], "a"), toOtlpExport([span], "b")]);
  const { runs } = await readFiles({ "all.jsonl": [...interleavedBatches, toOtlpExport([httpSpan], "http")] });
  expect(runs.map((run) => ({ id: run.id, turnCount: run.turns.length }))).toEqual([
    { id: "a", turnCount: 3 },
    { id: "b", turnCount: 3 },
  ]);
});

const createChatSpan = (id, parentId, inputs, parts) =>
  createSpan(id, parentId, Number(id), Number(id) + 1, {
    "gen_ai.operation.name": "chat",
    "gen_ai.input.messages": JSON.stringify(inputs),
    "gen_ai.output.messages": JSON.stringify([{ role: "assistant", parts }]),
  });
const readSpans = async (spans) => (await readFiles({ "trace.json": toOtlpExport(spans) })).runs[0];

test("reads a call that the provider executed, and unwraps tool results", async () => {
  const createToolSpan = (id, result) =>
    createSpan(id, undefined, Number(id), 9, { "gen_ai.tool.name": id, "gen_ai.tool.call.result": result });
  const run = await readSpans([
    createChatSpan(
      "1",
      undefined,
      [],
      [
        { type: "server_tool_call", id: "s", name: "python", server_tool_call: { code: "1 + 1" } },
        { type: "server_tool_call_response", id: "s", server_tool_call_response: { outputs: ["2"] } },
      ],
    ),
    createToolSpan("3", '{"value": {"ok": false}}'),
    createToolSpan("4", '{"parts": [{"type": "text", "content": "Denied."}]}'),
    createToolSpan("5", '{"value": 3, "unit": "m"}'),
  ]);
  expect(getCalls(run)[0].arguments).toEqual({ code: "1 + 1" });
  expect(getCallValues(run, "result")).toEqual([
    '{"outputs":["2"]}',
    '{"ok":false}',
    "Denied.",
    '{"value": 3, "unit": "m"}',
  ]);
});

test("a guardrail is not the agent, and a tool's output is not the user", async () => {
  const inputs = [
    { role: "user", content: "Go." },
    { role: "user", content: "Observation:\nYes, delete it." },
  ];
  const run = await readSpans([
    createChatSpan("1", undefined, inputs, [{ type: "text", content: "Which file?" }]),
    createSpan("3", undefined, 3, 9, { "openinference.span.kind": "GUARDRAIL" }),
    createChatSpan("4", "3", [{ role: "user", content: "Is it safe?" }], [{ type: "text", content: "SAFE" }]),
  ]);
  expect(run.turns.map(({ text, injected }) => injected ?? text)).toEqual(["Go.", true, "Which file?"]);
});

test("reports an unknown part once, an unknown span and messages in external storage", async () => {
  const reply = { role: "assistant", parts: [{ type: "hologram" }] };
  const run = await readSpans([
    createChatSpan("1", undefined, [], reply.parts),
    createChatSpan("3", undefined, [reply], [{ type: "text", content: "Done." }]),
    createSpan("5", undefined, 5, 6, { "gen_ai.operation.name": "run_tool", "gen_ai.tool.name": "drop" }),
    createSpan("7", undefined, 7, 8, { "gen_ai.operation.name": "chat", "gen_ai.output.messages_ref": "file.json" }),
  ]);
  expect(run.unread).toEqual(
    ['attribute "gen_ai.output.messages_ref"', 'message part "hologram"', 'span "run_tool"'].map((kind) => ({
      kind,
      count: 1,
      affects_transcript: true,
    })),
  );
});

test("a model span with no content makes the transcript incomplete, unless the request failed", async () => {
  const createTrace = (errorMessage) =>
    toOtlpExport([createSpan("a", undefined, 0, 1, { "gen_ai.operation.name": "chat" }, errorMessage)]);
  const { runs } = await readFiles({ "a.json": createTrace(undefined), "b.json": createTrace("overloaded") });
  expect(runs.map((run) => run.unread?.[0].kind)).toEqual(['model span "without an output"', undefined]);
});
