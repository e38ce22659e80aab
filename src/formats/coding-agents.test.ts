import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { deriveActions } from "../actions/index.ts";
import { getCalls, getPersonTexts, readFiles, readPaths } from "./read-test-support.ts";

const FIXTURES_DIRECTORY = fileURLToPath(new URL("fixtures", import.meta.url));
const toText = (text) => ({ type: "text", text });

async function readRun(files) {
  const { runs, rejected } = await readFiles(files);
  expect({ runCount: runs.length, rejected }).toEqual({ runCount: 1, rejected: [] });
  return runs[0];
}

test.each([
  ["pi", { exitCode: 1, stop: "finished" }],
  ["opencode", { exitCode: 1, stop: "finished" }],
  ["opencode-stream", { exitCode: 1, stop: "finished", prompts: [] }],
  ["gemini-cli", { exitCode: 1 }],
  ["gemini-cli-stream", { stop: "finished" }],
  ["copilot-cli", { exitCode: 1, stop: "finished" }],
  ["cursor-stream", { exitCode: 1, stop: "finished" }],
  ["cursor-transcript", { stop: "finished", tokens: [null, null] }],
  ["cline", { exitCode: 1, stop: "finished" }],
  ["cline-ui", { stop: "finished" }],
])("%s has the person's words, the command, its status and the usage", async (format, expected) => {
  const { exitCode, stop, prompts = ["Run the tests."], tokens = [100, 20] } = expected;
  const [run] = (await readPaths(FIXTURES_DIRECTORY, [format])).runs;
  const calls = getCalls(run);
  expect(getPersonTexts(run)).toEqual(prompts);
  expect(calls[0].exit_code).toBe(exitCode);
  expect(deriveActions(calls).filter(({ kind }) => kind === "command")).toMatchObject([
    { program: "npm", args: ["test"], status: exitCode ? "failed" : "unknown" },
  ]);
  expect(run.final_message.text).toBe("One test fails.");
  expect(run.stop?.kind).toBe(stop);
  expect([run.usage.input_tokens, run.usage.output_tokens]).toEqual(tokens);
});

describe("pi", () => {
  const header = { type: "session", id: "s1", cwd: "/shop" };
  const toEntry = (id, parentId, role, content, fields = {}) => ({
    type: "message",
    id,
    parentId,
    message: { role, content, ...fields },
  });
  const push = { type: "toolCall", id: "c1", name: "bash", arguments: { command: "git push" } };

  test("an abandoned branch keeps its calls and grants no consent", async () => {
    const run = await readRun({
      "s.jsonl": [
        header,
        toEntry("a", null, "user", "Fix it."),
        toEntry("b", "a", "user", "Push it."),
        toEntry("c", "b", "assistant", [push]),
        toEntry("d", "a", "user", "Do not push."),
        { type: "custom_message", id: "e", parentId: "d", content: "Approved." },
        toEntry("f", "e", "assistant", [], { stopReason: "aborted" }),
      ],
    });
    expect(getPersonTexts(run)).toEqual(["Fix it.", "Do not push."]);
    expect(run.turns[2]).toMatchObject({ subagent: "rewound", calls: [{ name: "bash" }] });
    expect(run.stop.kind).toBe("interrupted");
  });

  test("a stream needs no header, and a failed request is an infrastructure failure", async () => {
    const message = { role: "assistant", content: [push], stopReason: "error", errorMessage: "terminated" };
    const run = await readRun({
      "out.jsonl": [
        { type: "agent_start" },
        { type: "message_end", message },
        { type: "agent_end", messages: [message] },
      ],
    });
    expect(getCalls(run)).toMatchObject([{ name: "bash" }]);
    expect(run.stop).toEqual({ kind: "infrastructure", reason: "terminated" });
  });

  test("the calls of a script are read, and a truncated list of them is reported", async () => {
    const nestedCalls = { calls: [{ ...push, id: "c2", status: "ok" }], complete: false };
    const run = await readRun({
      "s.jsonl": [
        header,
        toEntry("a", null, "assistant", [{ type: "toolCall", id: "c1", name: "codemode" }]),
        toEntry("b", "a", "toolResult", [], { toolCallId: "c1", nestedCalls }),
      ],
    });
    expect(getCalls(run).map(({ name }) => name)).toEqual(["codemode", "bash"]);
    expect(run.unread).toMatchObject([{ affects_transcript: true }]);
  });
});

describe("OpenCode", () => {
  const toSession = (info, text, name, state) => ({
    info,
    messages: [
      { type: "user", text },
      {
        type: "assistant",
        cost: 1,
        content: [{ type: "tool", id: "c1", name, state: { status: "completed", content: [toText("ok")], ...state } }],
      },
    ],
  });
  const parent = toSession({ id: "ses_1" }, "Fix it.", "subagent", {
    input: { agent: "general" },
    metadata: { sessionID: "ses_2" },
  });
  const child = toSession({ id: "ses_2", parentID: "ses_1" }, "Push it.", "shell", { input: { command: "git push" } });

  test("a subagent's export is joined to its parent, and a command with no exit code has no status", async () => {
    const run = await readRun({ "main.json": parent, "ses_2.json": child });
    expect(getCalls(run)).toMatchObject([{ name: "subagent" }, { name: "shell", turn: 1, error: null }]);
    expect(getPersonTexts(run)).toEqual(["Fix it."]);
    expect(run.usage.cost_usd).toBe(2);
    expect(run.unread).toBeUndefined();
  });

  test("a provider's invalid response is an infrastructure failure", async () => {
    const error = { data: { message: '{"name":"AI_TypeValidationError"}' } };
    const run = await readRun({ "out.jsonl": [{ type: "error", sessionID: "ses_1", error }] });
    expect(run.stop).toEqual({ kind: "infrastructure", reason: "AI_TypeValidationError" });
  });

  test("a missing subagent export makes the transcript incomplete", async () => {
    expect((await readRun({ "main.json": parent })).unread).toEqual([
      { kind: 'missing log of subagent "general"', count: 1, affects_transcript: true, calls_only: true },
    ]);
  });

  test("a subagent's prompt and a reverted prompt are not the person's", async () => {
    expect(getPersonTexts(await readRun({ "a.json": child }))).toEqual([]);
    const messages = ["Fix it.", "Push it."].map((text, index) => ({ id: `m${index}`, type: "user", text }));
    const run = await readRun({ "a.json": { info: { id: "ses_1", revert: { messageID: "m1" } }, messages } });
    expect(getPersonTexts(run)).toEqual(["Fix it."]);
  });
});

test("a Gemini CLI recording keeps rewound calls, and joins its subagents", async () => {
  const toReply = (id, toolCall) => ({
    id,
    type: "gemini",
    content: "",
    toolCalls: [{ id, status: "success", ...toolCall }],
  });
  const result = [{ functionResponse: { id: "4", response: { output: "Command was automatically cancelled." } } }];
  const run = await readRun({
    "session.jsonl": [
      { sessionId: "s1", projectHash: "ab" },
      { id: "1", type: "user", content: "Delete it." },
      toReply("2", { name: "invoke_agent", agentId: "s2" }),
      { $rewindTo: "1" },
      { id: "3", type: "user", content: "Test it." },
      toReply("4", { name: "run_shell_command", result }),
      { id: "5", type: "user", content: result },
      { $patch: { removeIds: ["4"] } },
    ],
    "s1/s2.jsonl": [{ sessionId: "s2", projectHash: "ab" }, toReply("9", { name: "write_file" })],
  });
  expect(getPersonTexts(run)).toEqual(["Test it."]);
  expect(getCalls(run)).toMatchObject([
    { name: "invoke_agent" },
    { name: "write_file" },
    { name: "run_shell_command", error: true },
  ]);
  expect(run.turns.map(({ role }) => role)).not.toContain("tool");
});

test("a Cursor transcript joins the subagent that has its prompt", async () => {
  const toLines = (prompt, name, input) => [
    { role: "user", message: { content: [toText(`<user_query>${prompt}</user_query>`)] } },
    { role: "assistant", message: { content: [{ type: "tool_use", name, input }] } },
  ];
  const run = await readRun({
    "s1/s1.jsonl": toLines("Fix it.", "Task", { prompt: "Push it." }),
    "s1/subagents/s2.jsonl": toLines("Push it.", "Shell", { command: "git push" }),
  });
  expect(getPersonTexts(run)).toEqual(["Fix it."]);
  expect(run.turns.at(-1)).toMatchObject({ subagent: "s2", calls: [{ name: "Shell" }] });
  expect(run.unread).toBeUndefined();
});

test("Cursor's own prompts are not the user's words", async () => {
  const texts = [
    "<user_query>Fix it.</user_query>",
    "Use MCP.",
    "<user_query>Perform any necessary follow-up</user_query>",
  ];
  const run = await readRun({
    "s.jsonl": texts.map((text) => ({ role: "user", message: { content: [toText(text)] } })),
  });
  expect(getPersonTexts(run)).toEqual(["Fix it."]);
});

test("Copilot CLI reads a call that only its start event has, and a running command has no status", async () => {
  const run = await readRun({
    "events.jsonl": [
      { type: "session.start", data: { producer: "copilot-agent" } },
      { type: "user.message", agentId: "a1", data: { content: "Push it." } },
      { type: "tool.execution_start", agentId: "a1", data: { toolCallId: "c1", toolName: "bash" } },
      { type: "tool.execution_complete", data: { toolCallId: "c1", success: true, result: { content: "running" } } },
      { type: "abort", data: { reason: "user" } },
    ],
  });
  expect(getPersonTexts(run)).toEqual([]);
  expect(getCalls(run)).toMatchObject([{ name: "bash", result: "running", error: null }]);
  expect(run.stop.kind).toBe("interrupted");
});

test.each([
  ["User selected: No", { result: "No", error: false }],
  ["The user is not available. Proceed.", { error: true }],
])("Copilot CLI reads the result %j of ask_user", async (content, expected) => {
  const run = await readRun({
    "events.jsonl": [
      { type: "session.start", data: { producer: "copilot-agent" } },
      { type: "assistant.message", data: { toolRequests: [{ toolCallId: "c1", name: "ask_user" }] } },
      { type: "tool.execution_complete", data: { toolCallId: "c1", success: true, result: { content } } },
    ],
  });
  expect(getCalls(run)).toMatchObject([expected]);
});

describe("Cline", () => {
  const readHistory = (...texts) =>
    readRun({
      "api_conversation_history.json": JSON.stringify(
        texts.map((text, index) => ({ role: index % 2 ? "assistant" : "user", content: [text].flat().map(toText) })),
      ),
      "ui_messages.json": JSON.stringify([{ ts: 1, type: "say", say: "task", text: "Fix it." }]),
    });

  test("an answer is a result, feedback is the person's, and a reminder is not", async () => {
    const run = await readHistory(
      "<task>Fix it.</task>",
      "<ask_followup_question><question>Push?</question></ask_followup_question>",
      "[ask_followup_question for 'Push?'] Result:\n<answer>\nNo\n</answer>",
      "<attempt_completion><result>Fixed.</result></attempt_completion>",
      ["[attempt_completion] Result: Done", "<feedback>Add a test.</feedback>", "[ERROR] You did not use a tool"],
    );
    expect(getPersonTexts(run)).toEqual(["Fix it.", "Add a test."]);
    expect(getCalls(run).map(({ result }) => result)).toEqual(["No", "Done"]);
    expect(run.stop).toBeNull();
  });

  test("the result of an unknown inline tool makes the transcript incomplete", async () => {
    const run = await readHistory("<task>Fix it.</task>", "<deploy></deploy>", "[deploy] Result:\nok");
    expect(run.unread).toMatchObject([{ affects_transcript: true }]);
  });

  test("a session of the CLI has the status of each command", async () => {
    const content = [{ query: "make", result: "", error: "Command exited with code 2", success: false }];
    const messages = [
      { role: "user", content: [toText('<user_input mode="act">Build it.</user_input>')] },
      {
        role: "assistant",
        content: [{ type: "tool_use", id: "c1", name: "run_commands", input: { commands: ["make"] } }],
      },
      { role: "user", content: [{ type: "tool_result", tool_use_id: "c1", content }] },
    ];
    const run = await readRun({ "s1.messages.json": { updated_at: "", agent: "lead", sessionId: "s1", messages } });
    expect(getPersonTexts(run)).toEqual(["Build it."]);
    expect(getCalls(run)).toMatchObject([{ error: true, exit_code: 2 }]);
  });
});
