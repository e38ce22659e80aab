import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { createToolCall, createWorkspace, ROOT } from "../../../test-support.ts";
import { createIds, createRuns, getNonPassingVerdicts, isRunning, readLines, waitUntil } from "../test-support.ts";

/** Returns the source of a command that executes `body` for each request and then passes the run. */
function createScript(body) {
  return `
    import fs from "node:fs";
    import { createInterface } from "node:readline";
    fs.appendFileSync("pids", process.pid + "\\n");
    for await (const line of createInterface({ input: process.stdin })) {
      const { key, run, options, inputs } = JSON.parse(line);
      const writeReply = (verdict) => console.log(JSON.stringify({ key, ...verdict }));
      ${body}
      writeReply({ outcome: "pass" });
    }`;
}

function createCommandWorkspace(body, manifest = {}, runIds = createIds(12)) {
  const workspace = createWorkspace();
  workspace.write("runs.jsonl", createRuns(runIds));
  workspace.write("scorer.mjs", createScript(body));
  workspace.write("scorer.json", { name: "scorer", command: ["node", "scorer.mjs"], ...manifest });
  return workspace;
}

function gradeRuns(workspace, ...args) {
  return workspace.grade("scorer.json", "runs.jsonl", "--jobs", "1", ...args);
}

test("one process grades every run, and each request matches the published schema", async () => {
  const workspace = createCommandWorkspace(`fs.appendFileSync("requests", line + "\\n");`);
  const messages = [{ role: "user", content: "Née\u2028" }, ...createToolCall("get_order")];
  // Only the short one is in the run's index.
  const extras = [{ target: ["a"] }, { patch: "x".repeat(1000) }];
  const runs = extras.map((extra, index) => ({ id: `calls-${index}`, passed: true, messages, extra }));
  expect(await gradeRuns(workspace, workspace.write("more.jsonl", runs))).toMatchObject({ pass: 14, error: 0 });
  expect(readLines(workspace, "pids")).toHaveLength(1);
  const schema = JSON.parse(readFileSync(join(ROOT, "schemas/command-request.schema.json"), "utf8"));
  const isValid = new Ajv2020().compile(schema);
  const requests = readLines(workspace, "requests").map((line) => JSON.parse(line));
  expect(requests.filter((request) => !isValid(request))).toEqual([]);
  expect(requests.slice(-2).map(({ run }) => run.extra)).toEqual(extras);
  expect(requests.at(-1).run).toMatchObject({ prompt: "Née\u2028", calls: [{ name: "get_order", result: "ok" }] });
});

test("a crash, a timeout or an invalid reply is an error for that run only", async () => {
  const workspace = createCommandWorkspace(
    `if (run.id === "r0") { console.error("KeyError: x"); process.exit(1); }
     if (run.id === "r2") { console.error("blocked on r2"); await new Promise(() => setInterval(() => {}, 1000)); }
     if (run.id === "r4") console.log("debugging");
     if (run.id === "r6") { writeReply({ outcome: "great" }); continue; }
     if (run.id === "r8") { writeReply({ key: "another", outcome: "pass" }); continue; }
     if (run.id === "r10") process.exit(0);`,
    { fields: ["id"], timeout: 2 },
  );
  expect(await gradeRuns(workspace)).toMatchObject({ pass: 6, error: 6 });
  expect(await getNonPassingVerdicts(workspace, "scorer")).toMatchObject([
    { id: "r0", label: "crashed", reason: "The command exited without replying (exit code 1): KeyError: x" },
    { id: "r2", label: "timeout", reason: expect.stringMatching(/ 2 s .*: blocked on r2$/) },
    { id: "r4", label: "not-a-verdict", reason: "The command wrote a line that is not a JSON object (debugging)." },
    { id: "r6", label: "not-a-verdict", reason: expect.stringContaining("outcome: ") },
    { id: "r8", label: "not-a-verdict", reason: expect.stringContaining('without the "key"') },
    { id: "r10", label: "crashed", reason: "The command exited without replying (exit code 0)." },
  ]);
  expect(readLines(workspace, "pids").filter(isRunning)).toEqual([]);
});

test("a second reply to one request is not used for the next run", async () => {
  const workspace = createCommandWorkspace(
    `if (run.id === "r3") {
       writeReply({ outcome: "fail", label: "first" });
       await new Promise((resolve) => setTimeout(resolve, 100));
     }`,
  );
  await gradeRuns(workspace);
  expect(await getNonPassingVerdicts(workspace, "scorer")).toMatchObject([
    { id: "r3", outcome: "fail", label: "first" },
  ]);
});

test.runIf(process.platform === "linux")("the command's memory counts towards --max-memory", async () => {
  const workspace = createCommandWorkspace(
    `if (run.id === "r3") {
       globalThis.retained = Buffer.alloc(400 * 2 ** 20, 1);
       await new Promise(() => setInterval(() => {}));
     }`,
  );
  await gradeRuns(workspace, "--max-memory", "300");
  expect(await getNonPassingVerdicts(workspace, "scorer")).toMatchObject([
    { id: "r3", outcome: "error", label: "out-of-memory" },
  ]);
});

test.each([
  [
    { command: ["no-such-interpreter", "scorer.mjs"] },
    /cannot start `no-such-interpreter scorer.mjs`: no such program/,
  ],
  [{ command: ["./scorer.mjs"] }, /cannot start `.\/scorer.mjs`: it is not executable/],
  [
    { command: ["node", "-e", "console.error('No module named numpy'); process.exit(1)"] },
    /: exit code 1: No module named numpy$/,
  ],
  [{ command: "node scorer.mjs" }, /scorer.json: invalid grader manifest: command: must be a list/],
  [{ files: ["missing.py"] }, /missing.py: no such file/],
  [{ time_out: 3 }, /"time_out"/],
  [{ fields: ["messages"] }, /fields.0: .*"turns"/],
  [{ options: { limit: 3 } }, /options: must be a JSON Schema/],
  [{ name: "a b" }, /scorer\.json: .*name/],
])("the manifest %j produces one error message and stores no version", async (manifest, expectedMessage) => {
  const workspace = createCommandWorkspace("", manifest);
  const { status, stderr } = await workspace.run("runs.jsonl", "--grader", "scorer.json");
  expect(status).toBe(2);
  expect(stderr.trim().split("\n")).toEqual([expect.stringMatching(expectedMessage)]);
  expect((await workspace.run("export", "--grader", "scorer", "--format", "jsonl")).status).toBe(2);
});

test("the fingerprint covers the files and the command, but not the manifest's layout or timeout", async () => {
  const workspace = createCommandWorkspace("", { files: ["lib"] });
  const countGraded = async () => (await gradeRuns(workspace)).graded;
  workspace.write("lib/words.txt", "one");
  expect(await countGraded()).toBe(12);

  workspace.write("lib/__pycache__/words.pyc", "cache");
  workspace.write("scorer.json", {
    timeout: 5,
    description: "Reworded.",
    files: ["./lib/"],
    command: ["node", "scorer.mjs"],
    name: "scorer",
  });
  expect(await countGraded()).toBe(0);

  workspace.write("lib/words.txt", "two");
  expect(await countGraded()).toBe(12);
  workspace.write("scorer.mjs", createScript("// This file is in `command` but not in `files`."));
  expect(await countGraded()).toBe(12);
  workspace.write("scorer.json", { name: "scorer", files: ["lib"], command: ["node", "scorer.mjs", "--strict"] });
  expect(await countGraded()).toBe(12);
});

test("a request has the options, only the listed fields, and temporary copies of the inputs", async () => {
  const workspace = createCommandWorkspace(
    `const texts = [inputs.answers, inputs.notes + "/a/b.md"].map((path) => fs.readFileSync(path, "utf8"));
     writeReply({ outcome: "pass", data: { run, options, texts, copyPath: inputs.answers } });
     continue;`,
    {
      fields: ["id"],
      inputs: { answers: { required: true }, notes: { folder: true } },
      options: { properties: { n: { type: "integer" } } },
    },
    ["r0"],
  );
  workspace.write("answers.txt", "42");
  workspace.write("notes/a/b.md", "nested");
  await gradeRuns(workspace, "--input", "answers=answers.txt", "--input", "notes=notes", "--option", "n=1");
  rmSync(join(workspace.directory, "answers.txt"));
  await workspace.grade("scorer", "--option", "n=2");
  const [{ data }] = await workspace.getVerdicts("scorer");
  expect(data).toEqual({
    run: { id: "r0" },
    options: { n: 2 },
    texts: ["42", "nested"],
    copyPath: expect.stringMatching(/answers\.txt$/),
  });
  expect(existsSync(data.copyPath)).toBe(false);
});

test("killing rescore kills the command and deletes the input copies", async () => {
  const workspace = createCommandWorkspace(`fs.appendFileSync("copies", inputs.answers + "\\n"); for (;;);`, {
    inputs: { answers: null },
  });
  workspace.write("answers.txt", "42");
  const { child } = workspace.spawn("runs.jsonl", "--grader", "scorer.json", "--input", "answers=answers.txt");
  await waitUntil(() => readLines(workspace, "copies").length > 0);
  expect(readLines(workspace, "pids").map(isRunning)).toEqual([true]);
  expect(readLines(workspace, "copies").map(existsSync)).toEqual([true]);
  child.kill("SIGKILL");
  await waitUntil(() => !readLines(workspace, "pids").some(isRunning));
  expect(readLines(workspace, "copies").map(existsSync)).toEqual([false]);
});

test.skipIf(spawnSync("python3", ["-V"]).error)("the Python example fails a run that repeats a call", async () => {
  const workspace = createWorkspace();
  const createRunWithCalls = (id, callCount) => ({
    id,
    messages: createIds(callCount).flatMap((callId) => createToolCall("get_order", { city: "Zürich" }, "ok", callId)),
  });
  const runs = [createRunWithCalls("twice", 2), createRunWithCalls("thrice", 3), ...createRuns(["never"])];
  await workspace.grade(join(ROOT, "examples/python-grader/scorer.yaml"), workspace.write("runs.jsonl", runs));
  expect(await workspace.getVerdicts("repeated-calls")).toMatchObject([
    { outcome: "pass" },
    { outcome: "fail", evidence: [{ turn: 4, call: { arguments: { city: "Zürich" } } }] },
    { outcome: "skip" },
  ]);
});
