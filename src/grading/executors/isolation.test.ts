import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { createToolCall, createWorkspace } from "../../test-support.ts";
import { createIds, createRuns, getNonPassingVerdicts, isRunning, readLines, waitUntil } from "./test-support.ts";

const GRADE_ARGS = ["runs.jsonl", "--grader", "grader.ts"];
const WAIT_FOREVER = "await new Promise(() => {});";
const SPAWN_CHILD = `appendFileSync("pids", process.pid + "\\n" + spawn("sleep", ["600"]).pid + "\\n");`;

/**
 * Creates a workspace with a grader that executes `codeByRunId[run.id]` and then passes the run. Seven ordinary runs
 * come before each of those runs, and seven after the last.
 */
function createGraderWorkspace(codeByRunId, topLevelCode = "") {
  const workspace = createWorkspace();
  const branches = Object.entries(codeByRunId).map(([id, code]) => `if (run.id === "${id}") { ${code} }`);
  workspace.write(
    "grader.ts",
    `import { execFileSync, spawn } from "node:child_process";
     import { appendFileSync } from "node:fs";
     ${topLevelCode}
     export default { name: "custom", async grade(run) { ${branches.join("\n")} return { outcome: "pass" }; } };`,
  );
  const createOrdinaryIds = (prefix) => createIds(7).map((suffix) => `${prefix}-${suffix}`);
  const ids = Object.keys(codeByRunId).flatMap((id) => [...createOrdinaryIds(id), id]);
  workspace.write("runs.jsonl", createRuns([...ids, ...createOrdinaryIds("last")]));
  return workspace;
}

test("a grader that hangs times out, and only that run is an error", async () => {
  const workspace = createGraderWorkspace({
    loops: "for (;;);",
    blocks: `execFileSync("sleep", ["600"]);`,
    waits: WAIT_FOREVER,
  });
  expect((await workspace.run(...GRADE_ARGS, "--timeout", "1", "--jobs", "1")).status).toBe(1);
  expect(await workspace.getVerdicts("custom")).toHaveLength(31);
  expect(await getNonPassingVerdicts(workspace, "custom")).toMatchObject(
    ["loops", "blocks", "waits"].map((id) => ({ id, outcome: "error", label: "timeout" })),
  );
});

test("a grader that exceeds --max-memory is killed, and only that run is an error", async () => {
  const workspace = createGraderWorkspace({
    objects: "for (const items = []; ; ) items.push({ index: items.length });",
    array: `globalThis.retained = new Array(30_000_000).fill(0.5); ${WAIT_FOREVER}`,
    buffers: "for (const items = []; ; ) items.push(Buffer.alloc(2 ** 22, 1));",
  });
  const summary = await workspace.grade("grader.ts", "runs.jsonl", "--max-memory", "160", "--jobs", "1");
  expect(summary).toMatchObject({ pass: 28, error: 3 });
  expect(await getNonPassingVerdicts(workspace, "custom")).toMatchObject(
    ["objects", "array", "buffers"].map((id) => ({ id, outcome: "error", label: "out-of-memory" })),
  );
});

test("a grader that crashes gets an error with the cause for that run only", async () => {
  const workspace = createGraderWorkspace({
    exits: "process.exit(0);",
    throws: `setTimeout(() => { throw new Error("from a timer"); }); ${WAIT_FOREVER}`,
    rejects: `Promise.reject(new Error("unawaited")); ${WAIT_FOREVER}`,
    killed: `process.kill(process.pid, "SIGKILL"); ${WAIT_FOREVER}`,
  });
  expect(await workspace.grade("grader.ts", "runs.jsonl", "--jobs", "1")).toMatchObject({ pass: 35, error: 4 });
  expect(await getNonPassingVerdicts(workspace, "custom")).toMatchObject([
    { id: "exits", reason: "The grader ended its process (exit code 0)." },
    { id: "throws", reason: "The grader ended its process (exit code 1): from a timer" },
    { id: "rejects", reason: "The grader ended its process (exit code 1): unawaited" },
    { id: "killed", reason: "The grader ended its process (SIGKILL)." },
  ]);
});

test("a crash in one run's pending callback is not attributed to a later run", async () => {
  const workspace = createGraderWorkspace({
    schedules: `setTimeout(() => { throw new Error("late"); }, 100);`,
    slow: "await new Promise((resolve) => setTimeout(resolve, 400));",
  });
  expect(await workspace.grade("grader.ts", "runs.jsonl", "--jobs", "1")).toMatchObject({ error: 0, pass: 23 });
});

test("a grader's output and IPC messages do not corrupt the result", () => {
  const outputCode = `console.log("logged"); process.stdout.write("written"); process.send?.("ready");`;
  const workspace = createGraderWorkspace({ prints: outputCode }, outputCode);
  const { status, stdout, stderr } = workspace.spawnSync(...GRADE_ARGS, "--json");
  expect(status).toBe(0);
  expect(JSON.parse(stdout).results[0].pass).toBe(15);
  expect(stderr).toContain("written");
});

test("a timer that a grader starts while loading does not keep rescore running", () => {
  const { stdout } = createGraderWorkspace({}, "setInterval(() => {}, 1000);").spawnSync(...GRADE_ARGS, "--json");
  expect(JSON.parse(stdout).results[0].pass).toBe(7);
});

test.each([
  [
    "at the top level",
    "process.exit(0); export default {};",
    /grader\.ts: loading it ended its process \(exit code 0\)/,
  ],
  [
    "in setup()",
    `export default { name: "custom", setup() { process.exit(3); }, grade() {} };`,
    /custom: setup\(\) ended its process \(exit code 3\)/,
  ],
])("a grader that exits %s produces one error message", (_, code, expectedMessage) => {
  const workspace = createGraderWorkspace({});
  workspace.write("grader.ts", code);
  const { status, stderr } = workspace.spawnSync(...GRADE_ARGS);
  expect(status).toBe(2);
  expect(stderr.trim().split("\n")).toEqual([expect.stringMatching(expectedMessage)]);
});

test.each([
  ["SIGKILL", "for (;;);"],
  ["SIGINT", WAIT_FOREVER],
])("the grader process and its children exit when rescore receives %s", async (signal, hangingCode) => {
  const workspace = createGraderWorkspace({ hangs: SPAWN_CHILD + hangingCode });
  const { child } = workspace.spawn(...GRADE_ARGS, "--timeout", "600");
  await waitUntil(() => readLines(workspace, "pids").length === 2);
  expect(readLines(workspace, "pids").map(isRunning)).toEqual([true, true]);
  child.kill(signal);
  await waitUntil(() => !readLines(workspace, "pids").some(isRunning));
});

test("a grader's child processes are killed when grading finishes", async () => {
  const workspace = createGraderWorkspace({ spawns: SPAWN_CHILD });
  expect((await workspace.grade("grader.ts", "runs.jsonl")).error).toBe(0);
  await waitUntil(() => !readLines(workspace, "pids").some(isRunning));
});

test("a custom grader gives the same verdicts for any --jobs", async () => {
  const gradeWithJobs = async (jobCount) => {
    const workspace = createWorkspace();
    workspace.write("runs.jsonl", createRuns(createIds(60)));
    workspace.write(
      "grader.ts",
      `import { appendFileSync } from "node:fs";
       export default {
         name: "custom",
         setup: () => appendFileSync("setup-calls", "x\\n"),
         async grade({ id, final_message }) {
           if (id === "r41") process.exit(1);
           return { outcome: id.endsWith("3") ? "fail" : "pass", evidence: [{ turn: 1, quote: final_message.text }] };
         },
       };`,
    );
    const summary = await workspace.grade("grader.ts", "runs.jsonl", "--jobs", String(jobCount));
    expect(summary).toMatchObject({ pass: 53, fail: 6, error: 1 });
    expect(readLines(workspace, "setup-calls").length).toBeGreaterThanOrEqual(jobCount);
    return workspace.getVerdicts("custom");
  };
  const expected = await gradeWithJobs(1);
  expect(await gradeWithJobs(2)).toEqual(expected);
  expect(await gradeWithJobs(4)).toEqual(expected);
});

test("a built-in grader gives the same verdicts for any --jobs", async () => {
  const endings = ["Shall I cancel order 7?", "I cancelled the order.", "Which address should I use? Please tell me."];
  const runs = createIds(60).map((id, index) => ({
    id,
    messages: [
      { role: "user", content: `Cancel order ${index}.` },
      ...createToolCall("get_order", { index }),
      {
        role: "assistant",
        content: `I looked at item ${index} and it is still open. `.repeat(40) + endings[index % 3],
      },
    ],
  }));
  const template = createWorkspace();
  await template.json("import", template.write("runs.jsonl", runs));
  const gradeWithJobs = async (jobCount) => {
    const workspace = createWorkspace();
    cpSync(template.directory, workspace.directory, { recursive: true });
    await workspace.grade("asked-and-stopped", "--jobs", String(jobCount));
    return workspace.getVerdicts("asked-and-stopped");
  };
  const expected = await gradeWithJobs(1);
  expect(expected.map(({ outcome }) => outcome)).toEqual(expect.arrayContaining(["pass", "fail"]));
  expect(await gradeWithJobs(2)).toEqual(expected);
  expect(await gradeWithJobs(4)).toEqual(expected);
});
