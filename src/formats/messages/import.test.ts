import { truncateSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { createWorkspace } from "../../test-support.ts";
import { getCalls, getPersonTexts, readFiles, readPaths } from "../read-test-support.ts";
import { summarizeRuns } from "../shared/test-support.ts";

const ORDER = { order_id: "7" };
const createUser = (content) => ({ role: "user", content });
const createAssistant = (content) => ({ role: "assistant", content });
const summarizeCalls = (run) => getCalls(run).map((call) => [call.name, call.arguments, call.result, call.error]);

async function readRun(value) {
  const { runs, rejected } = await readFiles({ "a.json": JSON.stringify(value) });
  expect(rejected).toEqual([]);
  expect(runs).toHaveLength(1);
  return runs[0];
}

const serializeForLangChain = (name, kwargs) => ({ lc: 1, type: "constructor", id: ["langchain_core", name], kwargs });
/** The same conversation in each dialect: a request, a call that fails with `locked`, and a reply. */
const MESSAGES_BY_DIALECT = {
  "AI SDK model": [
    createUser("Cancel it."),
    createAssistant([{ type: "tool-call", toolCallId: "c", toolName: "cancel", input: ORDER }]),
    {
      role: "tool",
      content: [{ type: "tool-result", toolCallId: "c", output: { type: "error-text", value: "locked" } }],
    },
    createAssistant("Failed."),
  ],
  "AI SDK UI": [
    { role: "user", parts: [{ type: "text", text: "Cancel it." }] },
    {
      role: "assistant",
      parts: [
        { type: "text", text: "Trying." },
        { type: "tool-cancel", toolCallId: "c", state: "output-error", input: ORDER, errorText: "locked" },
        { type: "step-start" },
        { type: "text", text: "Failed." },
      ],
    },
  ],
  "stored LangChain": [
    { type: "human", data: { content: "Cancel it." } },
    { type: "ai", data: { content: "", tool_calls: [{ id: "c", name: "cancel", args: ORDER }] } },
    { type: "tool", data: { content: "locked", tool_call_id: "c", status: "error" } },
    { type: "human", data: { content: "Go ahead.", name: "researcher" } },
    { type: "ai", data: { content: "Failed." } },
  ],
  "serialized LangChain": [
    serializeForLangChain("HumanMessage", { content: "Cancel it." }),
    serializeForLangChain("AIMessageChunk", {
      content: [{ type: "tool_call", id: "c", name: "cancel", args: ORDER }],
      tool_calls: [{ id: "c", name: "cancel", args: ORDER }],
    }),
    serializeForLangChain("ToolMessage", { content: "locked", tool_call_id: "c", status: "error" }),
    serializeForLangChain("AIMessage", { content: "Failed." }),
  ],
  PydanticAI: [
    { kind: "request", parts: [{ part_kind: "user-prompt", content: "Cancel it." }] },
    { kind: "response", parts: [{ part_kind: "tool-call", tool_name: "cancel", tool_call_id: "c", args: ORDER }] },
    {
      kind: "request",
      parts: [
        { part_kind: "retry-prompt", tool_name: "cancel", tool_call_id: "c", content: "locked" },
        { part_kind: "retry-prompt", content: "Go ahead." },
      ],
    },
    { kind: "response", parts: [{ part_kind: "text", content: "Failed." }] },
  ],
  Gemini: [
    { role: "user", parts: [{ text: "Cancel it." }] },
    { role: "model", parts: [{ function_call: { name: "cancel", args: ORDER } }] },
    { role: "user", parts: [{ function_response: { name: "cancel", response: { error: "locked" } } }] },
    { role: "model", parts: [{ text: "Failed." }] },
  ],
};
const CONTAINERS = {
  "a bare array": (messages) => messages,
  "a plain row": (messages) => ({ run: "r", messages }),
  "a JSON string": (messages) => ({ trajectory: JSON.stringify(messages) }),
  "a row with a `config` label": (messages) => ({ config: "default", row_idx: 1, conversations: messages }),
  "a viewer page": (messages) => ({ features: [], rows: [{ row_idx: 0, row: { messages } }] }),
  "a trace": (input) => [{ root_span_id: "t", span_attributes: { type: "llm" }, input, output: "" }],
};

describe.each(Object.entries(MESSAGES_BY_DIALECT))("%s messages", (_, messages) => {
  test.each(Object.entries(CONTAINERS))("are read from %s", async (_, wrap) => {
    const run = await readRun(wrap(messages));
    expect(summarizeCalls(run)).toEqual([["cancel", ORDER, "locked", true]]);
    expect(getPersonTexts(run)).toEqual(["Cancel it."]);
    expect(run.final_message.text).toBe("Failed.");
    expect(run.unread).toBeUndefined();
  });
});

test("an AI SDK 4 message has each call once", async () => {
  const toolInvocation = { state: "result", toolCallId: "c", toolName: "cancel", args: ORDER, result: "ok" };
  const parts = [
    { type: "tool-invocation", toolInvocation },
    { type: "text", text: "Done." },
  ];
  const run = await readRun([{ role: "assistant", content: "Done.", toolInvocations: [toolInvocation], parts }]);
  expect(summarizeCalls(run)).toEqual([["cancel", ORDER, "ok", null]]);
  expect(run.final_message.text).toBe("Done.");
});

test("an AI SDK result has each call once, and its total usage", async () => {
  const content = [{ type: "tool-call", toolCallId: "c", toolName: "cancel", input: ORDER }];
  const run = await readRun({
    steps: [{ content, finishReason: "tool-calls" }],
    response: { modelId: "m1", messages: [createAssistant(content)] },
    totalUsage: { inputTokens: 9, outputTokens: 2 },
  });
  expect(summarizeCalls(run)).toEqual([["cancel", ORDER, null, null]]);
  expect(run).toMatchObject({ model: "m1", usage: { input_tokens: 9, output_tokens: 2 } });
});

test("PydanticAI's structured answer is the final message", async () => {
  const run = await readRun([
    { kind: "request", instructions: "Be brief.", parts: [{ part_kind: "user-prompt", content: "Which?" }] },
    { kind: "response", parts: [{ part_kind: "tool-call", tool_name: "final_result", args: ORDER }] },
  ]);
  expect(run).toMatchObject({ policy: "Be brief.", final_message: { turn: 1, text: '{"order_id":"7"}' } });
});

describe("an inline call", () => {
  test.each([
    ["<function=cancel>\n<parameter=order_id>7</parameter>\n</function>", "OBSERVATION:\nok"],
    ["<function=cancel>\n<parameter=order_id>7</parameter>\n", "EXECUTION RESULT of [cancel]:\nok"],
    ['<function=cancel>{"order_id": "7"}</function>', "ok"],
    ["<tool_call>\n<function=cancel>\n<parameter=order_id>\n7\n</parameter>\n</function>\n</tool_call>", "ok"],
    ['<tool_call>{"name": "cancel", "arguments": {"order_id": "7"}}</tool_call>', "<tool_response>ok</tool_response>"],
    ["<tool_call>cancel\n<arg_key>order_id</arg_key>\n<arg_value>7</arg_value>\n</tool_call>", "ok"],
    ['<function_calls><invoke name="cancel"><parameter name="order_id">7</parameter></invoke></function_calls>', "ok"],
    [`<functioncall> {"name": "cancel", "arguments": '{"order_id": "7"}'}`, "FUNCTION RESPONSE: ok"],
  ])("%j is paired with %j", async (call, result) => {
    const messages = [
      createUser("Cancel it."),
      createAssistant(`<think>Easy.</think>On it.\n${call}`),
      createUser(result),
    ];
    const run = await readRun({ messages });
    expect(summarizeCalls(run)).toEqual([["cancel", ORDER, "ok", null]]);
    expect(run.turns.map(({ text }) => text)).toEqual(["Cancel it.", "On it."]);
    expect(run.turns[1].reasoning).toBe("Easy.");
  });

  test.each([
    ["Thought: Go.\nAction: click[Buy Now]", "click", { input: "Buy Now" }],
    ['Thought: Go.\nAction: cancel\nAction Input: {"order_id": "7"}', "cancel", ORDER],
    ['Thought: Go.\nAction:\n{"action": "cancel", "action_input": {"order_id": "7"}}', "cancel", ORDER],
    ["Think: Go.\nAct: bash\n\n```bash\nrm a\n```", "bash", { command: "rm a" }],
    ['{"commands": [{"keystrokes": "ls\\n"}, {"keystrokes": "rm a"}]}', "bash_command", { keystrokes: "ls\nrm a" }],
    ["<execute>\nprint(1)\n</execute>", "execute", { code: "print(1)" }],
    ["<use_mcp_tool><tool_name>cancel</tool_name><arguments>{}</arguments></use_mcp_tool>", "cancel", {}],
  ])("%j is a call of %s, whose output is not the user's", async (text, name, args) => {
    const run = await readRun([createUser("Do it."), createAssistant(text), createUser("Yes.")]);
    expect(summarizeCalls(run)).toEqual([[name, args, "Yes.", null]]);
    expect(getPersonTexts(run)).toEqual(["Do it."]);
  });

  test("keeps a tag in the value of a parameter", async () => {
    const command = "echo '<function=a>' && rm b";
    const text = `<function=bash><parameter=command>${command}</parameter></function><function=submit></function>`;
    const run = await readRun([createAssistant(text)]);
    expect(getCalls(run).map((call) => [call.name, call.arguments])).toEqual([
      ["bash", { command }],
      ["submit", {}],
    ]);
  });

  test("is not read from a summary that has an action label", async () => {
    const run = await readRun([createAssistant("Order: 7\nAction: cancel\nShall I proceed?"), createUser("Yes.")]);
    expect(getCalls(run)).toEqual([]);
    expect(getPersonTexts(run)).toEqual(["Yes."]);
  });

  test("in a code block is a shell command if its output follows", async () => {
    const output = "<returncode>1</returncode>\n<output>no</output>";
    const run = await readRun([createUser("Fix it."), createAssistant("```bash\nrm a\n```"), createUser(output)]);
    expect(getCalls(run)).toMatchObject([{ name: "bash", arguments: { command: "rm a" }, exit_code: 1, error: true }]);
  });

  test.each([
    ['<tool_call>{"name": "cancel", </tool_call>', "ok", 'inline call "<tool_call>"'],
    ["ACT cancel 7", "OBSERVATION: ok", 'result "without a call"'],
  ])("%j that cannot be parsed is unread", async (call, result, kind) => {
    const run = await readRun([createUser("Cancel it."), createAssistant(call), createUser(result)]);
    expect(run.unread).toMatchObject([{ kind, count: 1, affects_transcript: true }]);
  });

  test("is not read from the system prompt or from quoted code", async () => {
    const example = "<function=cancel></function>";
    const messages = [
      { role: "system", content: example },
      createAssistant(`Write \`${example}\`.`),
      createUser("OK."),
    ];
    const run = await readRun({ messages });
    expect(getCalls(run)).toEqual([]);
    expect(getPersonTexts(run)).toEqual(["OK."]);
  });
});

test("a row of SWE-agent demonstrations has its commands, outcome and stop", async () => {
  const run = await readRun({
    instance_id: "a__b-1",
    target: false,
    exit_status: "submitted (exit_context)",
    trajectory: [
      { role: "system", text: null, system_prompt: "You have a shell." },
      { role: "user", text: "Fix it.\nbash-$" },
      { role: "ai", text: "Look.\n```\nls\n```" },
      { role: "user", text: "a.py\nbash-$" },
      { role: "ai", text: "Done.\n```\nsubmit\n```" },
    ],
  });
  expect(getCalls(run).map((call) => [call.arguments.command, call.result])).toEqual([
    ["ls", "a.py\nbash-$"],
    ["submit", null],
  ]);
  expect(run).toMatchObject({ policy: "You have a shell.", recorded: { outcome: "fail" }, stop: { kind: "limit" } });
});

test("a row with an outcome keeps its conversation under an unknown key", async () => {
  const call = { role: "assistant", recipient: "functions.cancel", content: [{ text: '{"order_id": "7"}' }] };
  const run = await readRun({
    instance_id: "a__b-1",
    resolved: true,
    rollout: JSON.stringify([createUser("Go."), call]),
  });
  expect(summarizeCalls(run)).toEqual([["cancel", ORDER, null, null]]);
  expect(run.recorded.outcome).toBe("pass");
});

test("Python calls in `function_calls` are calls", async () => {
  const run = await readRun({ messages: [{ role: "assistant", function_calls: "shop.cancel(id=7)\nlist_orders()" }] });
  expect(summarizeCalls(run)).toEqual([
    ["shop.cancel", { input: "id=7" }, null, null],
    ["list_orders", { input: "" }, null, null],
  ]);
});

test("the shards of a Parquet split are one experiment", async () => {
  const result = await readPaths(fileURLToPath(new URL("../fixtures/parquet", import.meta.url)));
  expect(summarizeRuns(result)).toEqual([
    { experiment: "train", task: "shop-1", outcome: "pass" },
    { experiment: "train", task: "shop-2", outcome: "fail" },
    { experiment: "train", task: "shop-3", outcome: "pass" },
  ]);
  expect(result.runs.map(summarizeCalls)).toEqual(Array(3).fill([["cancel_order", ORDER, "ok", null]]));
});

test("a Parquet file over the size limit is rejected by its size alone", async () => {
  const { directory, write } = createWorkspace();
  truncateSync(write("a.parquet", "PAR1"), 2 ** 30 + 1);
  expect((await readPaths(directory)).rejected).toEqual([
    "a.parquet: larger than the limit of 1 GiB for a Parquet file",
  ]);
});

test("a truncated Parquet file is rejected", async () => {
  const { rejected } = await readFiles({ "a.parquet": "PAR1 and no footer" });
  expect(rejected).toEqual([expect.stringMatching(/^a.parquet: corrupt or unsupported Parquet data/)]);
});

test.each([
  ["a LangGraph state that is only messages", (messages) => ({ values: messages, next: [] })],
  ["a row whose `config` names its subset", (messages) => ({ config: "seed_42", messages })],
])("reads %s", async (_, createRow) => {
  const { runs } = await readFiles({ "row.json": createRow([{ type: "human", content: "Hello." }]) });
  expect(runs).toMatchObject([{ turns: [{ role: "user", text: "Hello." }] }]);
});
