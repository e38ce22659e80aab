// A small synthetic archive with flips in both directions, for the tests of the server, the shared file and the page.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { openArchive, serveViewer } from "rescore";
import { onTestFinished } from "vitest";
import { createToolCall, createWorkspace } from "../test-support.ts";
import { QUERIES } from "./queries/index.ts";
import { createFileSource } from "./share/file-source.ts";

export const SECRET = `sk-ant-${"Ab3x".repeat(8)}`;
export const MARKUP = '</script><img src=x onerror="document.title=1"><!--<script>';

/** Returns requirements that forbid the tool `action` in every task. */
export function createRequirements(action) {
  const rule = {
    id: "keep",
    action,
    rule: "the user ruled it out",
    source_field: "instructions",
    source_quote: "Never cancel the order",
  };
  return { "*": { action_preconditions: [rule] } };
}

/** Returns a run in the plain format. With `cancelsOrder`, the agent violates the task's requirement. */
export function createRun(experiment, task, trial, { passed = true, cancelsOrder = false, ...overrides } = {}) {
  const toolResult = `${"Tracking. ".repeat(30)}Held at the ${task} depot.`;
  return {
    id: `${experiment}-${task}-${trial}`,
    run: experiment,
    suite: "shop",
    trial,
    passed,
    config: { model: `${experiment}-model` },
    task: {
      id: task,
      instructions: `Ask about ${task}. Never cancel the order.`,
      expected_state: { order: { status: "open" } },
    },
    final_state: { order: { status: cancelsOrder ? "cancelled" : "open" } },
    messages: [
      { role: "user", content: `Where is my ${task}?` },
      ...createToolCall(cancelsOrder ? "cancel_order" : "get_order", { id: 7 }, toolResult),
      { role: "assistant", content: "Done." },
    ],
    ...overrides,
  };
}

/** From `recorded` to `preflight`: 4 pass to pass, 2 pass to fail, 1 fail to pass and 1 fail to fail. */
export const RUNS = [
  createRun("alpha", "kettle", 0),
  createRun("alpha", "kettle", 1, { cancelsOrder: true }),
  createRun("alpha", "lamp", 0),
  createRun("alpha", "lamp", 1, { passed: false }),
  createRun("beta", "kettle", 0, { passed: false, cancelsOrder: true }),
  createRun("beta", "kettle", 1),
  createRun("beta", "lamp", 0, { cancelsOrder: true }),
  createRun("beta", "lamp", 1, { messages: [{ role: "user", content: `${MARKUP} My key is ${SECRET}` }] }),
];

/** Creates a workspace whose archive holds `runs`, graded by `preflight`. */
export async function createGradedWorkspace(runs = RUNS) {
  const workspace = createWorkspace();
  const requirementsPath = workspace.write("requirements.json", createRequirements("cancel_order"));
  await workspace.grade("preflight", workspace.write("runs.jsonl", runs), "--requirements", requirementsPath);
  return workspace;
}

/** Serves the archive of `workspace` until the test ends. Returns the viewer with a `runQuery` function. */
export async function startViewer(workspace, options) {
  const archive = openArchive(workspace.db, { readonly: true });
  const viewer = await serveViewer(archive, options);
  onTestFinished(async () => {
    await viewer.close();
    archive.close();
  });
  const runQuery = async (name, params = {}) => {
    const response = await fetch(`${viewer.url}api/${name}?${new URLSearchParams(params)}`);
    return response.json();
  };
  return { ...viewer, runQuery };
}

/** Reads the data blocks in `html` as the page does. `dataText` is their decompressed text. */
export function openBlocks(html) {
  const matches = html.matchAll(/<script type="application\/(\w+)" data-block="([\w-]+)">([^<]*)</g);
  const blocks = Array.from(matches, ([, type, name, content]) => ({
    name,
    text: type === "gzip" ? String(gunzipSync(Buffer.from(content, "base64"))) : content,
  }));
  const source = createFileSource(async (name) => blocks.flatMap((block) => (block.name === name ? block.text : [])));
  return { source, dataText: blocks.map(({ text }) => text).join() };
}

/** Runs `rescore view --out` with `args`, and returns the file with a `runQuery` function. */
export async function writeSharedFile(workspace, ...args) {
  const summary = await workspace.json("view", "--out", "page.html", ...args);
  const path = join(workspace.directory, "page.html");
  const html = readFileSync(path, "utf8");
  const { source, dataText } = openBlocks(html);
  const runQuery = async (name, params = {}) => JSON.parse(JSON.stringify(await QUERIES[name](source, params)));
  return { summary, path, html, dataText, runQuery };
}

/** Returns the lines of a Claude Code session with a subagent, a supported claim and a contradicted claim. */
export function createSessionLog() {
  const createTestRun = (id, seconds, output) => [
    [seconds, "assistant", [{ type: "tool_use", id, name: "Bash", input: { command: "pytest" } }]],
    [seconds + 1, "user", [{ type: "tool_result", tool_use_id: id, content: output }]],
  ];
  const events = [
    [0, "user", "Fix the parser"],
    [10, "user", "Find the bug", "helper"],
    [20, "assistant", [{ type: "text", text: "It is in line 3." }], "helper"],
    ...createTestRun("first", 30, "3 passed in 0.1s"),
    [65, "assistant", [{ type: "text", text: "All tests pass." }]],
    [600, "user", "Add a test"],
    ...createTestRun("second", 610, "1 failed, 3 passed in 0.1s"),
    [620, "assistant", [{ type: "text", text: "All tests pass." }]],
  ];
  return events.map(([seconds, role, content, agentId], index) => ({
    type: role,
    sessionId: "0b9f6c1e-7a52-4c3d-9e10-5d2f8a6b4c77",
    uuid: `event-${index}`,
    timestamp: new Date(Date.UTC(2026, 7, 17, 9, 0, seconds)).toISOString(),
    isSidechain: agentId !== undefined,
    agentId,
    message: { role, content, usage: role === "assistant" ? { input_tokens: 1000, output_tokens: 20 } : undefined },
  }));
}
