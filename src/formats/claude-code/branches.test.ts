import { describe, expect, test } from "vitest";
import { getCalls, getPersonTexts, readFiles } from "../read-test-support.ts";

const createToolUse = (id) => ({ type: "tool_use", id, name: "Bash", input: { command: "ls" } });
const createResult = (id, content, is_error = false) => ({ type: "tool_result", tool_use_id: id, content, is_error });

describe("sessions", () => {
  const createEvent = (uuid, parentUuid, type, content, fields = {}) => ({
    ...{ type, uuid, parentUuid, sessionId: "s1", message: { role: type, content } },
    ...fields,
  });
  const readRun = async (lines) => (await readFiles({ "s1.jsonl": lines })).runs[0];

  test("a `call-started` line is a call only if no message repeats it", async () => {
    const createStart = (toolUseId) => ({ type: "call-started", toolUseId, name: "Bash", input: { command: "rm a" } });
    const reply = createEvent("u2", "u1", "assistant", [createToolUse("c1")]);
    const run = await readRun([createEvent("u1", null, "user", "Look."), createStart("c1"), reply, createStart("c2")]);
    expect(getCalls(run).map((call) => [call.turn, call.arguments.command])).toEqual([
      [2, "ls"],
      [3, "rm a"],
    ]);
    expect(run.unread).toBeUndefined();
  });

  test("the state of an artifact leaves the transcript complete, and an unknown line does not", async () => {
    const readUnread = async (type) =>
      (await readRun([createEvent("u1", null, "user", "Look."), { type, artifacts: { a1: { threads: [] } } }])).unread;
    expect(await readUnread("artifact-comment-monitor")).toBeUndefined();
    expect(await readUnread("artifact-reply")).toMatchObject([{ affects_transcript: true }]);
  });

  test("the prompt of a subagent whose parent is missing is not the user's", async () => {
    expect(getPersonTexts(await readRun([createEvent("u1", null, "user", "Push.", { isSidechain: true })]))).toEqual(
      [],
    );
  });

  test("a rewound branch keeps its calls, and its words are not the user's", async () => {
    const run = await readRun([
      createEvent("u1", null, "user", "Look."),
      createEvent("u2", "u1", "assistant", "It is open."),
      { type: "system", subtype: "turn_duration", uuid: "u3", parentUuid: "u2", sessionId: "s1" },
      createEvent("u4", "u3", "user", "Cancel it."),
      createEvent("u5", "u4", "assistant", [{ type: "text", text: "Cancelling." }, createToolUse("c1")]),
      createEvent("u6", "u5", "user", [createResult("c1", "Exit code 2\nno", true)]),
      createEvent("u7", "u2", "user", "When?"),
    ]);
    expect(getPersonTexts(run)).toEqual(["Look.", "When?"]);
    expect(getCalls(run)).toMatchObject([{ id: "c1", exit_code: 2 }]);
    expect(run.final_message.text).toBe("It is open.");
  });

  test("a compaction or a local command does not rewind, and only a human origin is the user", async () => {
    const run = await readRun([
      createEvent("u1", null, "user", "Look.", { origin: { kind: "human" } }),
      createEvent("u2", "u1", "user", "Yes.", { origin: { kind: "coordinator" } }),
      { type: "system", subtype: "compact_boundary", uuid: "u3", parentUuid: null, sessionId: "s1" },
      createEvent("u4", "u3", "user", "Go on."),
      createEvent("u5", "u1", "user", "<command-name>/context</command-name>"),
    ]);
    expect(getPersonTexts(run)).toEqual(["Look.", "Go on."]);
  });

  test("a subagent's call is read once, from a progress event or from its own log", async () => {
    const event = createEvent("a1", null, "assistant", [createToolUse("c1")], { isSidechain: true });
    const progress = { type: "progress", data: { type: "agent_progress", agentId: "x", message: event } };
    const lines = [createEvent("u1", null, "user", "Look."), progress];
    const { runs } = await readFiles({ "s1.jsonl": lines, "s1/subagents/agent-x.jsonl": [event] });
    for (const run of [...runs, await readRun(lines)]) {
      expect(run.turns.slice(1)).toMatchObject([{ subagent: "x", calls: [{ id: "c1" }] }]);
    }
  });

  test("an unknown line affects the transcript unless it has only bookkeeping fields", async () => {
    const run = await readRun([
      createEvent("u1", null, "user", "Look."),
      { type: "marker", sessionId: "s1", count: 1 },
      { type: "remote-call", sessionId: "s1", tool: "Bash" },
    ]);
    expect(run.unread).toEqual([
      { kind: 'line "marker"', count: 1, affects_transcript: false },
      { kind: 'line "remote-call"', count: 1, affects_transcript: true },
    ]);
  });
});

describe("streams", () => {
  const INIT_EVENT = { type: "system", subtype: "init", session_id: "s1", tools: [] };
  const createEvent = (uuid, type, content) => ({ type, uuid, session_id: "s1", message: { content } });

  test("a withdrawn attempt is removed, except for a call that was executed", async () => {
    const { runs } = await readFiles({
      "a.jsonl": [
        INIT_EVENT,
        createEvent("u1", "assistant", [{ type: "text", text: "Done." }, createToolUse("c1"), createToolUse("c2")]),
        createEvent("u2", "user", [createResult("c1", "a.txt"), createResult("c2", "Invalid input", true)]),
        { type: "system", subtype: "model_refusal_fallback", retracted_message_uuids: ["u1", "u2"] },
      ],
    });
    expect(runs[0].turns).toMatchObject([{ text: "", calls: [{ id: "c1", result: "a.txt" }] }]);
  });

  test.each([
    ["completed", "finished"],
    ["aborted_tools", "interrupted"],
    ["budget_exhausted", "limit"],
    ["api_error", "infrastructure"],
    ["new_reason", "crash"],
  ])("the terminal reason %s is %s", async (terminal_reason, kind) => {
    const { runs } = await readFiles({
      "a.jsonl": [INIT_EVENT, { type: "result", subtype: "success", terminal_reason }],
    });
    expect(runs[0].stop.kind).toBe(kind);
  });

  test("a similar stream of another agent is not detected", async () => {
    const { runs } = await readFiles({
      "a.jsonl": [
        { type: "system", subtype: "init", session_id: "s1", apiKeySource: "login" },
        createEvent(undefined, "assistant", [{ type: "text", text: "Done." }]),
      ],
    });
    expect(runs.filter((run) => run.config.agent === "claude-code")).toEqual([]);
  });
});
