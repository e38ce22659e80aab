import { expect, test } from "vitest";
import { API_KEY, createMessage, startMockApi } from "../../llm/test-support.ts";
import { createWorkspace } from "../../test-support.ts";
import { createRuns, readLines } from "./test-support.ts";

const PRELUDE = `import { appendFileSync } from "node:fs";
  const log = (step) => appendFileSync("steps", step + " " + process.pid + "\\n");
  log("top-level");`;

function createGraderWorkspace(members) {
  const workspace = createWorkspace();
  workspace.write("runs.jsonl", createRuns(["r0"]));
  workspace.write("grader.ts", `${PRELUDE} export default { name: "custom", ${members} };`);
  return workspace;
}

function expectStepsInOtherProcesses(workspace, expectedSteps) {
  const entries = readLines(workspace, "steps").map((line) => line.split(" "));
  expect(new Set(entries.map(([step]) => step))).toEqual(new Set(expectedSteps));
  expect(entries.filter(([, pid]) => Number(pid) === process.pid)).toEqual([]);
}

test("no member of a grader runs in the main process, also during status", async () => {
  const workspace = createGraderWorkspace(`
    inputs: { mode: { description: "" } },
    verdicts() { log("verdicts"); return []; },
    survey() { log("survey"); return { found: null }; },
    setup: () => log("setup"),
    slice(run, { inputs }) { log("slice"); return inputs.mode.text(); },
    grade: () => ({ outcome: "pass" }),`);
  await workspace.grade("grader.ts", "runs.jsonl", "--input", `mode=${workspace.write("mode.txt", "old")}`);
  workspace.write("mode.txt", "new");
  expect((await workspace.json("status")).regrade).toBe(1);
  expectStepsInOtherProcesses(workspace, ["top-level", "verdicts", "survey", "setup", "slice"]);
});

test("a survey that hangs times out", async () => {
  const workspace = createGraderWorkspace("survey([suite]) { for (const run of suite.runs()) for (;;); }, grade() {}");
  expect(await workspace.run("runs.jsonl", "--grader", "grader.ts", "--timeout", "0.2")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("custom: survey() took longer than 0.2 s"),
  });
});

test("audit and requirements verify import --domain in another process", async () => {
  const workspace = createGraderWorkspace("");
  workspace.write("domain.ts", `${PRELUDE} process.exit(7);`);
  workspace.write("rules.json", {});
  await workspace.json("import", "runs.jsonl");
  for (const args of [["audit"], ["requirements", "verify", "rules.json"]]) {
    expect(await workspace.run(...args, "--domain", "domain.ts")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("the --domain module ended its process (exit code 7)"),
    });
  }
  expectStepsInOtherProcesses(workspace, ["top-level"]);
});

test("a wait for a model is not timed, a hang is, and a reply that fails its check is not cached", async () => {
  const { url } = await startMockApi(async () => {
    await new Promise((resolve) => setTimeout(resolve, 1200));
    return createMessage({});
  });
  const workspace = createGraderWorkspace(`
    asksModel: () => true,
    async grade({ id }, { ask }) {
      const check = () => (id === "rejects" ? "it is unusable" : undefined);
      await ask({ model: "claude-haiku-4-5", system: "Judge.", prompt: id, schema: {}, max_tokens: 10, check });
      while (id === "hangs");
      return { outcome: "pass" };
    },`);
  Object.assign(workspace.env, { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: API_KEY });
  workspace.write("runs.jsonl", createRuns(["passes", "hangs", "rejects"]));
  await workspace.grade("grader.ts", "runs.jsonl", "--timeout", "1", "--max-cost", "1");
  expect(await workspace.getVerdicts("custom")).toMatchObject([
    { outcome: "pass" },
    { outcome: "error", label: "timeout" },
    { outcome: "error", label: "bad-reply", reason: expect.stringContaining("it is unusable") },
  ]);
  const { spending } = await workspace.grade("grader.ts", "--dry-run", "--id", "rejects");
  expect(spending).toMatchObject({ requests: 1, cached: 0 });
});
