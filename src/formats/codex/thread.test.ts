import { expect, test } from "vitest";
import { toLines } from "../../test-support.ts";
import { getCalls, getPersonTexts, readFiles } from "../read-test-support.ts";

const createHeader = (fields = {}) => ({ type: "session_meta", payload: { id: "t1", ...fields } });
const createItem = (payload) => ({ type: "response_item", payload });
const createEvent = (payload) => ({ type: "event_msg", payload });
const createMessage = (role, text, fields = {}) =>
  createItem({ type: "message", role, content: [{ type: "input_text", text }], ...fields });
const createCall = (call_id, name, args = {}, output = "ok") => [
  createItem({ type: "function_call", call_id, name, arguments: JSON.stringify(args) }),
  createItem({ type: "function_call_output", call_id, output }),
];
const createTokenCount = (input_tokens) =>
  createEvent({ type: "token_count", info: { total_token_usage: { input_tokens } } });
const createCommand = (id, exit_code) =>
  createEvent({
    type: "item_completed",
    item: { type: "CommandExecution", id, command: ["sh", "-lc", "make"], exit_code },
  });
const SCRIPT_LINES = [
  createItem({ type: "custom_tool_call", call_id: "s", name: "exec", input: 'tools.exec_command({cmd: "make"})' }),
  createItem({ type: "custom_tool_call_output", call_id: "s", output: "Script completed" }),
];
const readRun = async (lines) => (await readFiles({ "r.jsonl": lines })).runs[0];

test("a script's command is a call, and a direct call is not repeated", async () => {
  const run = await readRun([
    createHeader(),
    ...SCRIPT_LINES,
    createCommand("exec-1", 2),
    ...createCall("c1", "exec_command"),
    createCommand("c1", 0),
  ]);
  expect(getCalls(run)).toMatchObject([
    { name: "exec" },
    { name: "exec_command", arguments: { cmd: "make" }, exit_code: 2, error: true },
    { id: "c1", exit_code: 0, error: false },
  ]);
  expect(run.unread).toBeUndefined();
});

test("a script whose commands were not stored leaves the transcript incomplete", async () => {
  const run = await readRun([createHeader(), ...SCRIPT_LINES]);
  expect(run.unread).toEqual([
    { kind: 'commands of script "exec"', count: 1, affects_transcript: true, calls_only: true },
  ]);
});

test("a subagent whose header is longer than 64 KiB joins its parent", async () => {
  const header = createHeader({ id: "t2", parent_thread_id: "t1", instructions: "x".repeat(2 ** 17) });
  const { runs } = await readFiles({
    "a.jsonl": [createHeader(), createMessage("user", "Go.")],
    "b.jsonl": [header, ...createCall("c1", "edit")],
  });
  expect(runs.map(getCalls)).toMatchObject([[{ name: "edit" }]]);
});

test("subagents on later days join their root, without inherited calls or tokens", async () => {
  const inherited = [createMessage("user", "Go."), ...createCall("c1", "read"), createTokenCount(1000)];
  const { runs, unrelated } = await readFiles({
    "sessions/2026/01/31/a.jsonl": [createHeader(), ...inherited, createTokenCount(1200)],
    "sessions/2026/02/01/b.jsonl": [
      createHeader({ id: "t2", parent_thread_id: "t1", forked_from_id: "t1" }),
      ...inherited,
      ...createCall("c2", "edit"),
      createTokenCount(1100),
    ],
    "sessions/2026/02/01/c.jsonl": [
      { ...createHeader({ id: "t3", parent_thread_id: "t2", subagent_history_start_ordinal: 2 }), ordinal: 0 },
      { ...createCall("c2", "edit")[0], ordinal: 1 },
      { ...createCall("c3", "push")[0], ordinal: 2 },
    ],
  });
  expect(unrelated).toEqual([]);
  expect(runs.map((run) => run.usage.input_tokens)).toEqual([1300]);
  const calls = runs[0].turns.flatMap(({ calls, subagent }) => calls.map(({ name }) => [name, subagent]));
  expect(calls).toEqual([
    ["read", undefined],
    ["edit", "t2"],
    ["push", "t3"],
  ]);
});

test("rollouts that name each other as parent are both imported", async () => {
  const { runs } = await readFiles({
    "a.jsonl": [createHeader({ parent_thread_id: "t2" })],
    "b.jsonl": [createHeader({ id: "t2", parent_thread_id: "t1" })],
  });
  expect(runs.map((run) => run.id)).toEqual(["t1", "t2"]);
});

test("the reply to an asynchronous question is its result, and the receipt is not", async () => {
  const question = createCall(
    "c1",
    "request_user_input_async",
    { questions: [{ title: "Push?" }] },
    '{"accepted":true}',
  );
  const reply =
    '<send_user_message_question_reply>\n[{"answer":"No","question":"Push?"}]\n</send_user_message_question_reply>';
  expect(getCalls(await readRun([createHeader(), ...question]))[0].result).toBeNull();
  const run = await readRun([createHeader(), ...question, createMessage("user", reply)]);
  expect(getCalls(run)).toMatchObject([{ result: '{"answers":{"Push?":"No"}}', result_turn: 3 }]);
  expect(getPersonTexts(run)).toEqual([]);
});

test("context, hooks, other agents and rolled-back prompts are not the user", async () => {
  const withKind = (kind) => ({ internal_chat_message_metadata_passthrough: { content_item_kinds: [kind] } });
  const run = await readRun([
    createHeader(),
    createMessage("user", "Look.", withKind("user.text")),
    createMessage("user", "Yes.", withKind("hooks.context")),
    createMessage("user", '<hook_prompt hook_run_id="1">Yes.</hook_prompt>'),
    createItem({ type: "agent_message", author: "/root/a", content: [{ type: "input_text", text: "Yes." }] }),
    createMessage("user", "Push it."),
    createEvent({ type: "thread_rolled_back", num_turns: 1 }),
  ]);
  expect(getPersonTexts(run)).toEqual(["Look."]);
});

test.each([
  ["usage_limit_exceeded", "infrastructure"],
  [{ http_connection_failed: { http_status_code: 502 } }, "infrastructure"],
  ["context_window_exceeded", "limit"],
  ["other", "crash"],
])("a turn that ends with the error %j is %s", async (codex_error_info, kind) => {
  const error = { message: "It failed.", codex_error_info };
  const run = await readRun([createHeader(), createEvent({ type: "task_complete", error })]);
  expect(run.stop).toEqual({ kind, reason: "It failed." });
});

test("reads a zstd rollout, and reports a truncated one", async () => {
  const content = Buffer.from(toLines([createHeader(), createMessage("user", "Go.")]));
  // A single-segment frame with one raw block.
  const header = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x20, content.length, 0, 0, 0]);
  header.writeUIntLE((content.length << 3) | 1, 6, 3);
  const frame = Buffer.concat([header, content]);
  const { runs, rejected } = await readFiles({ "a.jsonl.zst": frame, "b.jsonl.zst": frame.subarray(0, 40) });
  expect(runs.map(getPersonTexts)).toEqual([["Go."]]);
  expect(rejected).toEqual([expect.stringContaining("b.jsonl.zst: corrupt zstd data")]);
});

test.each([
  [{ cache_write_input_tokens: 0 }, 40],
  [{}, 30],
])("exec usage with the fields %j has %i input tokens", async (fields, expected) => {
  const turns = [10, 30].map((input_tokens) => ({ type: "turn.completed", usage: { input_tokens, ...fields } }));
  const run = await readRun([{ type: "thread.started", thread_id: "t1" }, ...turns]);
  expect(run.usage.input_tokens).toBe(expected);
});

test("the item of an unknown extension is a call", async () => {
  const item = { type: "Extension", kind: "mail.send", id: "e1", to: "a", status: "completed" };
  const run = await readRun([createHeader(), createEvent({ type: "item_completed", item })]);
  expect(getCalls(run)).toMatchObject([{ name: "mail.send", arguments: { to: "a" }, error: false }]);
  expect(run.unread).toBeUndefined();
});

test("a forked or reverted thread starts with the lines that it inherits, and counts only its own tokens", async () => {
  const numberLines = (start, lines) => lines.map((line, index) => ({ ...line, ordinal: start + index }));
  const revertId = "0199aaaa-0000-7000-8000-000000000002";
  const createBase = (thread_id, end_ordinal_exclusive) => ({ history_base: { thread_id, end_ordinal_exclusive } });
  const fork = numberLines(7, [createHeader({ id: "t2", ...createBase(revertId, 7) }), createTokenCount(25)]);
  const original = [
    createHeader(),
    createMessage("user", "Push it."),
    createTokenCount(10),
    ...createCall("a", "late"),
  ];
  const reverted = [createHeader(createBase("t1", 3)), ...createCall("b", "push"), createMessage("assistant", "Done.")];
  const { runs } = await readFiles({
    "2026/01/03/fork.jsonl": fork,
    "2026/01/01/original.jsonl": numberLines(0, original),
    [`2026/01/02/rollout-t1_${revertId}.jsonl`]: numberLines(3, reverted),
  });
  expect(runs.map((run) => getCalls(run).map(({ name }) => name))).toEqual([["late"], ["push"], ["push"]]);
  expect(runs[2]).toMatchObject({ id: "t2", usage: { input_tokens: 15 } });
  expect(getPersonTexts(runs[2])).toEqual(["Push it."]);
  expect(runs.flatMap((run) => run.unread ?? [])).toEqual([]);
  expect((await readRun(fork)).unread).toMatchObject([{ kind: 'earlier history in "another rollout"' }]);
});

test("attached context, a delegation and the prompt of a subagent are not the user's words", async () => {
  const texts = ["# Files mentioned by the user:\nPush it.\n## My request:\nRead it.", "<codex_delegation>Push it."];
  const messages = texts.map((text) => createMessage("user", text));
  expect(getPersonTexts(await readRun([createHeader(), ...messages]))).toEqual(["Read it."]);
  expect(getPersonTexts(await readRun([createHeader({ parent_thread_id: "t0" }), ...messages]))).toEqual([]);
});
