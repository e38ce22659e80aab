import { execFileSync } from "node:child_process";
import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createWorkspace } from "../test-support.ts";

const PROMPT = "---\nstage: build\n---\n\nSet up alerts.\n";
const EVAL_FILES = { "PROMPT.md": PROMPT, "EVAL.ts": "old\n", "remote/seed.json": "{}\n", "local/.env": "A=1\n" };
/** The result of hookdeck's own `scenarioFingerprint` for `EVAL_FILES`. */
const SCENARIO_FINGERPRINT = "682adca4a11a";
const TRANSCRIPT = [{ type: "message", role: "assistant", content: "Done." }];

function createRow(overrides = {}) {
  const row = { experiment: "base", eval: "alerts", ranAt: "2026-02-01T00:00:00Z", passed: true };
  return { ...row, prompt: "Set up alerts.", ...overrides };
}

function createEvalWorkspace(project = {}) {
  const workspace = createWorkspace();
  const writeEvalFile = (name, text) => workspace.write(`evals/alerts/${name}`, text);
  for (const [name, text] of Object.entries(EVAL_FILES)) writeEvalFile(name, text);
  workspace.write("rescore.config.json", { tasks: "evals", ...project });
  function commit(date) {
    const env = { ...process.env, GIT_COMMITTER_DATE: `${date}T00:00:00Z`, GIT_CONFIG_GLOBAL: "/dev/null" };
    const git = (...args) => execFileSync("git", args, { cwd: workspace.directory, env, stdio: "pipe" });
    git("init");
    git("add", "--", ".", ":!.rescore");
    git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", date);
    return git("rev-parse", "HEAD").toString().trim();
  }
  const importRows = (...rows) =>
    workspace.json("import", workspace.write(`rows-${rows[0].ranAt.slice(0, 10)}.json`, { results: rows }));
  return { ...workspace, writeEvalFile, commit, importRows };
}

describe("an eval directory", () => {
  test.each([
    ["remote/seed.json", {}, "rerun", "task changed: remote/seed.json"],
    ["local/new.txt", {}, "rerun", "task changed: local/new.txt"],
    ["PROMPT.md", {}, "rerun", "task changed: PROMPT.md"],
    ["EVAL.ts", {}, "rerun", "scorer changed: EVAL.ts; there is no transcript to re-grade"],
    ["remote/seed.json", { grader: ["remote"] }, "rerun", /^scorer changed: remote\/seed.json/],
    ["EVAL.ts", { agent: ["*.ts"] }, "rerun", "task changed: EVAL.ts"],
  ])("an edit to %s with the roles %j is seen against the first-seen files", async (file, roles, state, reason) => {
    const workspace = createEvalWorkspace({ task_files: roles });
    await workspace.importRows(createRow());
    workspace.writeEvalFile(file, "new\n");
    expect((await workspace.json("status")).runs).toMatchObject([{ state, reason: expect.stringMatching(reason) }]);
  });

  test("an ignored file or a label changes nothing, and other front matter does", async () => {
    const workspace = createEvalWorkspace({ task_files: { ignore: ["SOLUTION.ts"] } });
    await workspace.importRows(createRow());
    workspace.writeEvalFile("SOLUTION.ts", "new\n");
    workspace.writeEvalFile("PROMPT.md", PROMPT.replace("build", "resolve"));
    expect(await workspace.json("status")).toMatchObject({ fresh: 1, unverifiable: 0, baselines: { "first-seen": 1 } });
    expect(await workspace.json("history")).toEqual([]);
    workspace.writeEvalFile("PROMPT.md", PROMPT.replace("stage", "extra_skills"));
    expect(await workspace.json("status")).toMatchObject({ rerun: 1 });
  });

  test("a run with only a prompt to compare is unverifiable", async () => {
    const workspace = createEvalWorkspace({ tasks: null });
    await workspace.importRows(createRow());
    expect(await workspace.json("status", "--tasks", "evals")).toMatchObject({ fresh: 1, unverifiable: 1 });
  });

  test("a scorer change is a re-grade unless the scorer is live, and a later attempt passes --check", async () => {
    const workspace = createEvalWorkspace();
    await workspace.importRows(createRow({ transcript: TRANSCRIPT }));
    workspace.writeEvalFile("EVAL.ts", "new\n");
    expect(await workspace.json("status")).toMatchObject({ regrade: 1, outstanding: 1 });
    await workspace.importRows(createRow({ transcript: TRANSCRIPT, ranAt: "2026-02-02T00:00:00Z" }));
    expect(await workspace.json("status")).toMatchObject({ fresh: 1, regrade: 1, outstanding: 0 });
    workspace.write("rescore.config.json", { tasks: "evals", task_files: { live_scorer: true } });
    expect(await workspace.json("status")).toMatchObject({ fresh: 1, rerun: 1 });
    expect(await workspace.run("status", "--check")).toMatchObject({ status: 0 });
  });

  test("git gives each row the files of its time, and names the files behind a recorded fingerprint", async () => {
    const workspace = createEvalWorkspace();
    workspace.commit("2026-01-01");
    workspace.writeEvalFile("EVAL.ts", "new\n");
    workspace.commit("2026-03-01");
    const ranAt = "2026-04-01T00:00:00Z";
    await workspace.importRows(
      createRow({ experiment: "before" }),
      createRow({ experiment: "after", ranAt }),
      createRow({ experiment: "old-checkout", ranAt, provenance: { scenario: SCENARIO_FINGERPRINT } }),
      createRow({ experiment: "uncommitted", ranAt, provenance: { scenario: "0123456789ab" } }),
    );
    const scorerChanged = expect.stringMatching(/^scorer changed: EVAL.ts/);
    expect(await workspace.getVerdicts("recorded")).toMatchObject([
      { state: "rerun", state_reason: scorerChanged, baseline: { source: "git" } },
      { state: "fresh", baseline: { source: "git" } },
      { state: "rerun", state_reason: scorerChanged, baseline: { source: "fingerprint" } },
      { state: "rerun", state_reason: expect.stringContaining("0123456789ab") },
    ]);
  });

  test("a hidden file that the recorded fingerprint omits is still compared", async () => {
    const workspace = createEvalWorkspace();
    await workspace.importRows(createRow({ provenance: { scenario: SCENARIO_FINGERPRINT } }));
    expect(await workspace.json("status")).toMatchObject({ fresh: 1, baselines: { fingerprint: 1 } });
    workspace.writeEvalFile("local/.env", "A=2\n");
    expect((await workspace.json("status")).reasons).toMatchObject([{ reason: "task changed: local/.env" }]);
  });

  test("Harbor's checksum is recomputed, and a change under tests/ is a change of the scorer", async () => {
    const workspace = createWorkspace();
    const files = {
      "task.toml": 'version = "1.0"\n',
      "instruction.md": "Say hello.\n",
      "tests/test.sh": "exit 0\n",
      "environment/Dockerfile": "FROM a\n",
    };
    for (const [name, text] of Object.entries(files)) workspace.write(`tasks/hello/${name}`, text);
    workspace.write("job/hello__1/result.json", {
      task_name: "hello",
      trial_name: "hello__1",
      // The result of the Python package dirhash for `files`.
      task_checksum: "cb316f51b934a9ad4e68a897cf31c8abd5d362b567a6d2fe6e8bb37b6bf0c745",
      agent_info: { name: "oracle" },
      verifier_result: { rewards: { reward: 1 } },
    });
    await workspace.json("init");
    await workspace.json("import", "job");
    expect(await workspace.json("status")).toMatchObject({ fresh: 1, baselines: { fingerprint: 1 } });
    workspace.write("tasks/hello/tests/test.sh", "exit 1\n");
    expect((await workspace.json("status")).reasons[0].reason).toMatch(/^scorer changed: tests.test.sh/);
  });

  test("a recorded revision takes precedence over the time of a run", async () => {
    const workspace = createEvalWorkspace();
    const revision = workspace.commit("2026-01-01");
    workspace.writeEvalFile("remote/seed.json", "[]");
    workspace.commit("2026-01-02");
    const run = { task_id: "alerts", passed: true, ran_at: "2026-02-01", config: { revision } };
    await workspace.json("import", workspace.write("runs.jsonl", [run]));
    expect((await workspace.json("status")).runs).toMatchObject([{ baseline: { source: "git", detail: revision } }]);
  });

  test("init finds the directory", async () => {
    const workspace = createEvalWorkspace();
    rmSync(join(workspace.directory, "rescore.config.json"));
    expect(await workspace.json("init")).toMatchObject({ tasks: "evals" });
  });
});

describe("the harness", () => {
  test("a snapshot that mixes harnesses is flagged, and a declared value makes the others stale", async () => {
    const workspace = createEvalWorkspace();
    const rows = ["h1", "h2"].map((harness) =>
      createRow({ experiment: harness, runId: harness, provenance: { harness } }),
    );
    await workspace.importRows(...rows);
    expect((await workspace.json("snapshot", "one")).notes).toEqual([
      "The rows were measured under different harnesses: h1 (1), h2 (1).",
    ]);
    const exported = JSON.parse(await workspace.output("export", "--snapshot", "one", "--format", "hookdeck"));
    expect(exported.composition).toMatchObject({ mixed: true, carried: 1, runs: [{ rows: 1 }, { rows: 1 }] });
    workspace.write("rescore.config.json", { tasks: "evals", harness: { value: "h2" } });
    expect((await workspace.json("status")).runs).toMatchObject([
      { run: "h1", reason: 'harness changed: value: "h1" → "h2"' },
    ]);
  });

  test.each([true, false])(
    "a declared file is compared, and refingerprint accepts one change (git: %s)",
    async (usesGit) => {
      const workspace = createEvalWorkspace({ harness: { files: ["sandbox"] } });
      workspace.write("sandbox/Dockerfile", "FROM a\n");
      if (usesGit) workspace.commit("2026-01-01");
      await workspace.importRows(createRow());
      workspace.write("sandbox/Dockerfile", "FROM b\n");
      expect((await workspace.json("status")).reasons).toMatchObject([
        { reason: "harness changed: sandbox/Dockerfile" },
      ]);
      await workspace.json("refingerprint", "--reason", "the same image");
      expect(await workspace.json("status")).toMatchObject({ fresh: 1, unverifiable: 0 });
      workspace.write("sandbox/Dockerfile", "FROM c\n");
      expect(await workspace.json("status")).toMatchObject({ rerun: 1 });
    },
  );
});

describe("a tasks file", () => {
  const createRun = (task, overrides = {}) => ({ run: "base", task, passed: true, ...overrides });
  const [FIRST, SECOND] = ["a", "b"].map((id) => ({ id, instructions: `Do ${id}.` }));
  async function importRuns(runs) {
    const workspace = createWorkspace();
    await workspace.json("import", workspace.write("runs.jsonl", runs));
    return workspace;
  }

  test.each([
    [{ query: "3+3?" }, { rerun: 1 }],
    [{ ground_truth: "6" }, { regrade: 1 }],
    [{ hint: "Add." }, { rerun: 1 }],
    [{ Remarks: "Checked." }, { fresh: 1 }],
    [{ query: undefined }, { fresh: 1, unverifiable: 1 }],
    [
      { difficulty: "hard", attributes: { squad: "x" } },
      { fresh: 1, unverifiable: 0 },
    ],
  ])("the edit %j gives %j", async (edit, counts) => {
    const task = { ...FIRST, query: "2+2?", ground_truth: "4", difficulty: "easy" };
    const workspace = await importRuns([createRun(task, { messages: [{ role: "assistant", content: "4" }] })]);
    const tasksFile = workspace.write("tasks.json", [{ ...task, ...edit }]);
    expect(await workspace.json("status", "--tasks", tasksFile)).toMatchObject(counts);
  });

  test("a removed task is retired, and another benchmark's tasks are not", async () => {
    const other = createRun({ id: "z", instructions: "Other." }, { run: "other" });
    const workspace = await importRuns([createRun(FIRST), createRun(SECOND, { passed: false }), other]);
    const tasksArgs = ["--tasks", workspace.write("tasks.json", [SECOND])];
    expect(await workspace.json("status", ...tasksArgs)).toMatchObject({ retired: 1, outstanding: 0, rerun_cells: [] });
    const { groups } = await workspace.json("report", ...tasksArgs);
    expect(groups).toMatchObject([{ pass: 0, fail: 1, retired: 1, coverage: 1 }, { pass: 1 }]);
  });

  test("a CSV file of attributes labels tasks, and neither expects nor replaces any", async () => {
    const workspace = await importRuns([
      createRun(FIRST),
      createRun(SECOND),
      createRun({ id: "c", instructions: "C" }),
    ]);
    workspace.write("tasks.json", [FIRST, SECOND, { id: "c", instructions: "New" }]);
    workspace.write("rescore.config.json", { tasks: "tasks.json" });
    workspace.write("labels.csv", "Labels\n\nTask ID;Squad\na;red\nc;red\nunrun;blue\n");
    const { groups } = await workspace.json("report", "--tasks", "labels.csv", "--by", "squad");
    expect(groups.map(({ key, pass, left_out }) => [key[0], pass, left_out.stale, left_out.missing])).toEqual([
      ["red", 1, 1, 0],
      [null, 1, 0, 0],
    ]);
  });

  test("an inferred expectation is dropped for a small experiment, except under a coverage gate", async () => {
    const runs = Array.from({ length: 20 }, (_, index) => createRun({ id: `t${index}` }));
    const workspace = await importRuns([...runs, createRun({ id: "t0" }, { run: "probe" })]);
    expect(await workspace.json("status")).toMatchObject({ missing: 0, notes: [expect.stringMatching(/^probe /)] });
    expect(await workspace.run("report", "--min-coverage", "0.9")).toMatchObject({ status: 1 });
  });

  test("an invalidated trial is reported as invalidated, in a snapshot too", async () => {
    const createTrials = (task) =>
      [1, 2].map((day) => createRun(task, { id: task.id + day, ran_at: `2026-01-0${day}` }));
    const workspace = await importRuns([FIRST, SECOND].flatMap(createTrials));
    await workspace.json("invalidate", "--id", "a1", "--reason", "outage");
    const expected = { invalidated: 1, stale_replaced: 0, left_out: { missing: 0 } };
    expect((await workspace.json("report")).groups).toMatchObject([expected]);
    expect(await workspace.output("report")).toContain("1 invalidated");
    await workspace.json("invalidate", "--task", "a", "--reason", "outage");
    await workspace.json("snapshot", "one");
    expect((await workspace.json("report", "--snapshot", "one")).groups).toMatchObject([expected]);
  });

  test.each(["requirements.json", "mine.mjs"])("a missing %s blocks --check, a gate and a snapshot", async (file) => {
    const workspace = await importRuns([createRun(FIRST, { messages: [{ role: "assistant", content: "Done." }] })]);
    workspace.write("requirements.json", { a: { action_preconditions: [] } });
    workspace.write("mine.mjs", 'export default { name: "mine", grade: () => ({ outcome: "pass" }) };');
    const isGrader = file === "mine.mjs";
    await (isGrader ? workspace.grade("./mine.mjs") : workspace.grade("preflight", "--requirements", file));
    renameSync(join(workspace.directory, file), join(workspace.directory, "moved"));
    const selectorArgs = ["--grader", isGrader ? "recorded+mine" : "recorded+preflight"];
    expect(await workspace.run("status", "--check")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining(file),
    });
    expect(await workspace.run("report", "--fail-on", "regrade", ...selectorArgs)).toMatchObject({ status: 1 });
    expect((await workspace.run("snapshot", "one", ...selectorArgs)).stderr).toContain(`${file} is missing`);
  });

  test("an edited τ² policy needs a re-run, and other line endings do not", async () => {
    const workspace = createWorkspace();
    const tasks = [{ id: "1", user_scenario: { instructions: "Ask." }, evaluation_criteria: { actions: [] } }];
    const info = { environment_info: { domain_name: "airline", policy: "Be kind.\nBe brief.\n" } };
    const simulations = [{ id: "s", task_id: "1", messages: [{ role: "user", content: "Hi" }] }];
    await workspace.json("import", workspace.write("results.json", { info, tasks, simulations }));
    const tasksArgs = ["--tasks", workspace.write("airline/tasks.json", tasks)];
    workspace.write("airline/policy.md", "Be kind.\r\nBe brief.");
    expect(await workspace.json("status", ...tasksArgs)).toMatchObject({ fresh: 1, unverifiable: 0 });
    workspace.write("airline/policy.md", "Be kind.\n");
    expect((await workspace.json("status", ...tasksArgs)).reasons).toMatchObject([
      { reason: "task changed: policy.md" },
    ]);
  });

  test("the state file restores decisions in a new archive, and deleting an event undoes it", async () => {
    const workspace = await importRuns([FIRST, SECOND].map((task) => createRun(task, { config: { timeout: 60 } })));
    workspace.write("rescore.config.json", { state: "state.yaml", experiments: { base: { config: { timeout: 90 } } } });
    await workspace.grade("asked-and-stopped");
    await workspace.json("graders", "name", "asked-and-stopped@1", "v1");
    await workspace.json("refingerprint", "--assume-same-tasks", "--reason", "unused");
    const stateBefore = readFileSync(join(workspace.directory, "state.yaml"), "utf8");
    await workspace.json("invalidate", "--task", "a", "--reason", "outage");
    rmSync(join(workspace.directory, ".rescore"), { recursive: true });
    await workspace.grade("asked-and-stopped", "runs.jsonl");
    const verdicts = await workspace.getVerdicts("asked-and-stopped@v1");
    expect(verdicts).toMatchObject([{ state: "invalidated", state_reason: "outage" }, { state: "fresh" }]);
    workspace.write("state.yaml", stateBefore);
    expect(await workspace.json("status")).toMatchObject({ fresh: 2 });
    workspace.write("state.yaml", "events: [{at: yesterday}]");
    expect((await workspace.run("status")).stderr).toMatch(/state.yaml: events.0.at/);
  });
});
