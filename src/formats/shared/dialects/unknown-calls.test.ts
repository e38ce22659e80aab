import { expect, test } from "vitest";
import { createWorkspace } from "../../../test-support.ts";
import { getCalls, readFiles } from "../../read-test-support.ts";

const createMessages = (reply, nextMessage = { role: "user", content: "Go on." }) => [
  { role: "user", content: "Look at order 7." },
  typeof reply === "string" ? { role: "assistant", content: reply } : { role: "assistant", content: "", ...reply },
  nextMessage,
  { role: "assistant", content: "Done." },
];
const readRuns = async (rows) => (await readFiles({ "runs.jsonl": rows })).runs;
const UNKNOWN_CALLS = [
  "<tool>cancel_order 7</tool>",
  '<action name="cancel_order">7</action>',
  "<|action_start|>x<|call|>",
  "[TOOL_REQUEST] cancel_order 7",
  "Tool call: cancel_order 7",
  "CALL cancel_order 7",
  "```tool_code\nprint(api.cancel(7))\n```",
  'I will cancel it.\n{"tool_name": "cancel_order", "tool_input": {"id": 7}}',
  "tool: cancel_order\nargs:\n  id: 7",
  '{"action": "cancel", "id": 7}',
  "[cancel(id=7)]",
  "I will cancel it.\ncancel_order(7)",
  "Action: cancel[7]",
  "<refund><id>7</id></refund>",
  { actions: [{ api: "cancel" }] },
  { tool_call: { name: "cancel" } },
];

test("a call in an unknown syntax is reported", async () => {
  const rows = UNKNOWN_CALLS.map((reply, id) => ({ id, tools: ["refund"], messages: createMessages(reply) }));
  const runs = await readRuns(rows);
  expect(UNKNOWN_CALLS.filter((_, index) => runs[index].unread?.[0].calls_only !== true)).toEqual([]);
});

test("a result shows a call in any syntax, and is not the user's words", async () => {
  const results = [
    { role: "tool", content: "ok" },
    { role: "user", content: "Execution result: yes" },
    { role: "user", content: "<result>yes</result>" },
  ];
  const runs = await readRuns(results.map((result, id) => ({ id, messages: createMessages("!cancel 7", result) })));
  expect(runs.map((run) => run.unread?.length)).toEqual([1, 1, 1]);
  expect(runs.map(({ turns }) => turns[2].role === "tool" || turns[2].injected)).toEqual([true, true, true]);
});

test("prose and code examples are not calls", async () => {
  const replies = [
    "Call `cancel_order(7)` or use `<tool>`.",
    "```python\ncancel_order(id=7)\n```",
    "Action: none is needed. See [tool](https://example.com) and <b>this</b>.",
    '{"name": "Ada", "age": 36}',
    '{"name": "quest", "triggers": [{"kind": "timer"}]}',
    "f_r(r) = q (a + b)",
    "Run the command (see above) to get a refund.",
  ];
  const runs = await readRuns(replies.map((reply, id) => ({ id, tools: ["refund"], messages: createMessages(reply) })));
  expect(runs.map((run) => [getCalls(run).length, run.unread])).toEqual(replies.map(() => [0, undefined]));
});

test("every container reads a message that is only a JSON call", async () => {
  const messages = createMessages('```json\n{"name": "cancel_order", "parameters": {"id": 7}}\n```');
  const { runs } = await readFiles({
    "dojo.json": { suite_name: "s", pipeline_name: "p", user_task_id: "t", messages },
    "inspect.json": { status: "success", eval: { task: "t" }, samples: [{ id: 1, messages }] },
    "responses.json": { model: "m", input: messages },
    "results.jsonl": [{ prompt: messages.slice(0, 1), completion: messages.slice(1), reward: 1 }],
  });
  expect(runs.map(getCalls)).toMatchObject(Array(4).fill([{ name: "cancel_order", arguments: { id: 7 } }]));
});

test("ATIF steps with their calls in the text are read for Terminus, and reported for another agent", async () => {
  const createDocument = (name, message) => ({
    schema_version: "ATIF-v1.6",
    agent: { name },
    steps: [{ source: "agent", message, observation: { results: [{ content: "ok" }] } }],
  });
  const { runs } = await readFiles({
    "a.json": createDocument("terminus-2", '{"plan": "Push.", "commands": [{"keystrokes": "git push\\n"}]}'),
    "b.json": createDocument("other", "<function=bash>git push</function>"),
  });
  expect(getCalls(runs[0])).toMatchObject([{ arguments: { keystrokes: "git push\n" }, result: "ok" }]);
  expect(runs.map((run) => run.unread?.length)).toEqual([undefined, 1]);
});

test("an exported run is not searched again", async () => {
  const workspace = createWorkspace();
  const rows = [{ id: "a", unread: [] }, { id: "b" }].map((row) => ({ ...row, messages: createMessages("<tool>x") }));
  await workspace.json("import", workspace.write("runs.jsonl", rows));
  const { stdout } = await workspace.run("export", "--format", "plain", "--lossless");
  expect((await readRuns(stdout)).map((run) => run.unread?.[0].count)).toEqual([undefined, 1]);
});

test("a JSON answer with nested parameters is not parsed as a call", async () => {
  const [run] = await readRuns([{ messages: createMessages('{"name": "quest", "triggers": [{"parameters": {}}]}') }]);
  expect(getCalls(run)).toEqual([]);
});
