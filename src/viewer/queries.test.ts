import { expect, test } from "vitest";
import { createWorkspace } from "../test-support.ts";
import {
  createGradedWorkspace,
  createRequirements,
  createRun,
  RUNS,
  SECRET,
  startViewer,
  writeSharedFile,
} from "./test-support.ts";

async function getRunKey(workspace, id) {
  const runs = await workspace.json("list");
  return runs.find((run) => run.id === id).key;
}

/** Returns the IDs, as `createRun` assigns them, of the runs in a query result's `page`. */
function getRunIds({ page }) {
  return page.items.map(({ run, task, trial }) => `${run}-${task}-${trial}`);
}

/** Returns the counts in the output of `rescore diff`, in the shape of the diff query's `counts`. */
function getDiffCounts(diff) {
  const { pass_to_pass, pass_to_fail, fail_to_pass, fail_to_fail, not_judged } = diff;
  const listCounts = { other_changes: diff.other_changes.length, unpaired: diff.unpaired.length };
  return { pass_to_pass, pass_to_fail, fail_to_pass, fail_to_fail, not_judged, ...listCounts };
}

/** Opens `workspace` as a served page and as a shared file. `runQuery` asserts that both give the same result. */
async function openViewer(workspace) {
  const [served, shared] = [await startViewer(workspace), await writeSharedFile(workspace)];
  const runQuery = async (name, params) => {
    const result = await served.runQuery(name, params);
    // Only the command that writes the file runs in the workspace, so only its paths are relative.
    const resultJson = JSON.stringify(result).replaceAll(`${workspace.directory}/`, "");
    expect(await shared.runQuery(name, params)).toEqual(JSON.parse(resultJson));
    return result;
  };
  return { runQuery };
}

test("the scoreboard and the grid match `rescore report`", async () => {
  const workspace = await createGradedWorkspace([...RUNS, createRun("gamma", "lamp", 0)]);
  await workspace.output("invalidate", "--id", "beta-kettle-1", "--reason", "outage");
  const { runQuery } = await openViewer(workspace);
  for (const [grader, by, filter] of [
    ["recorded", "run", {}],
    ["recorded+preflight", "task", {}],
    ["preflight@1", "run", { model: "gamma-model" }],
  ]) {
    const flags = Object.entries(filter).flatMap(([name, value]) => [`--${name}`, value]);
    const { groups } = await workspace.json("report", "--grader", grader, "--by", by, ...flags);
    const scoreboard = await runQuery("scoreboard", { grader, by, order: "name", ...filter });
    expect(scoreboard.groups.items).toEqual(groups.map((group) => ({ ...group, flips: null })));
  }

  const scoreboardWithSearch = await runQuery("scoreboard", { grader: "recorded", q: "kettle" });
  expect(scoreboardWithSearch.groups.items).toMatchObject([
    { run: "gamma", graded: 1, left_out: { missing: 1, stale: 0 } },
    { run: "alpha", graded: 4, left_out: { missing: 0, stale: 0 } },
    { run: "beta", graded: 3, left_out: { missing: 0, stale: 1 } },
  ]);

  const grid = await runQuery("grid", { grader: "recorded" });
  expect(grid.tasks.items).toEqual(["kettle", "lamp"]);
  expect(grid.rows.items.map(({ cells }) => cells[0])).toMatchObject([
    { outcomes: { pass: 2 }, states: { fresh: 2 } },
    {
      outcomes: { pass: 1, fail: 1 },
      states: { fresh: 1, invalidated: 1 },
      flags: expect.arrayContaining([{ name: "invalidated", reason: expect.stringContaining("outage") }]),
    },
    null,
  ]);
});

test("the warnings, the total and the stale rows of a snapshot match the CLI", async () => {
  const workspace = await createGradedWorkspace();
  await workspace.output("invalidate", "--run", "beta", "--task", "lamp", "--reason", "outage");
  await workspace.output("snapshot", "first", "--grader", "recorded");
  await workspace.output("snapshot", "second", "--grader", "recorded");
  workspace.write("requirements.json", createRequirements("get_order"));
  const { runQuery } = await openViewer(workspace);
  const getOutput = async (...args) => (await workspace.run(...args)).stdout.replace(/\s+/g, " ");

  for (const grader of ["recorded+preflight", "snapshot:second"]) {
    const { groups, warnings, total } = await runQuery("scoreboard", { grader, order: "name" });
    const expected = await workspace.json("report", grader);
    expect(groups.items).toEqual(expected.groups.map((group) => ({ ...group, flips: null })));
    expect(total).toMatchObject({ graded: 6, expected: 8 });
    expect(warnings).toContain("Invalidated, and not counted: 2 runs. rescore history says why.");
    const output = await getOutput("report", grader);
    for (const warning of warnings) expect(expected.notes.join() + output).toContain(warning);
  }

  const { warnings } = await runQuery("diff", { a: "recorded", b: "preflight" });
  expect(warnings).toEqual([
    expect.stringContaining("re-grade: 6 runs"),
    expect.stringContaining("2 runs invalidated"),
  ]);
  for (const warning of warnings) expect(await getOutput("diff", "recorded", "preflight")).toContain(warning);

  const { page } = await runQuery("runs", { grader: "snapshot:second", state: "carried" });
  expect(page.total).toBe(6);
  expect(page.items[0].flags).toContainEqual({ name: "carried", reason: "age unknown; published before, in first" });
  expect((await runQuery("runs", { grader: "snapshot:first", state: "carried" })).page.total).toBe(0);
});

test("the rule table and the rule changes match the CLI", async () => {
  const workspace = await createGradedWorkspace();
  await workspace.grade(
    "preflight",
    "--requirements",
    workspace.write("requirements.json", createRequirements("get_order")),
  );
  const { runQuery } = await openViewer(workspace);
  const [, table] = await runQuery("rules", { grader: "recorded" });
  const { rules } = await workspace.json("report", "--by", "rule");
  expect(rules).toMatchObject([{ guarded_calls: 4, passes_flipped: { count: 3, total: 6 } }]);
  expect(table.rows).toEqual([
    ["shop", "keep", 4, ...["4/4", "4/8", "3/6"].map((text) => expect.stringContaining(text))],
  ]);

  const { rule_changes } = await workspace.json("diff", "preflight@1", "preflight");
  const listing = await runQuery("diff", { a: "preflight@1", b: "recorded+preflight" });
  expect(listing.rule_changes).toEqual([rule_changes[0].description]);
});

test("a search ignores curly quotes, Markdown and line breaks, and a UUID gives way to the prompt", async () => {
  const messages = [
    { role: "user", content: "Fix the\nbuild" },
    { role: "assistant", content: "I’ve **fixed** the\n`build`, see [the log](log.txt) now." },
  ];
  const task = "0b9f6c1e-7a52-4c3d-9e10-5d2f8a6b4c77";
  const { runQuery } = await openViewer(
    await createGradedWorkspace([...RUNS, createRun("alpha", task, 0, { messages })]),
  );
  const { page } = await runQuery("runs", { grader: "recorded", q: "“I've fixed the build, see the log now”" });
  expect(page.items).toMatchObject([{ task, title: "Fix the build" }]);
  expect((await runQuery("runs", { grader: "recorded", q: "log.txt" })).page.items).toMatchObject([{ task }]);
});

test("the diff has the counts of `rescore diff`, and lists any category", async () => {
  const outcomeOnlyRun = { run: "alpha", suite: "shop", task_id: "rug", passed: true };
  const workspace = await createGradedWorkspace([...RUNS, outcomeOnlyRun]);
  await workspace.output("import", workspace.write("later.jsonl", [createRun("gamma", "lamp", 0)]));
  const { runQuery } = await openViewer(workspace);
  const selectors = { a: "recorded", b: "preflight" };
  const expected = await workspace.json("diff", "recorded", "preflight");

  const listing = await runQuery("diff", selectors);
  expect(listing.counts).toEqual(getDiffCounts(expected));
  expect(listing.counts).toMatchObject({ other_changes: 1, not_judged: 0, unpaired: 1 });
  expect(getRunIds(listing)).toEqual(expected.flips.filter(({ to }) => to === "fail").map(({ id }) => id));

  const listRunIds = async (params) => getRunIds(await runQuery("diff", { ...selectors, ...params }));
  expect(await listRunIds({ cell: "fail_to_fail" })).toEqual(["beta-kettle-0"]);
  expect(await listRunIds({ cell: "unpaired" })).toEqual(["gamma-lamp-0"]);
  expect(await listRunIds({ run: "beta" })).toEqual(["beta-lamp-0"]);
});

test("the diff matches on every pair of outcomes, and a user's detector is a failure cause", async () => {
  const outcomes = ["pass", "fail", "skip", "error"];
  const runs = outcomes.flatMap((from) => outcomes.map((to) => createRun(from, to, 0, { passed: false })));
  const workspace = createWorkspace();
  // Version 1 returns the experiment's name as its outcome, and version 2 returns the task's.
  const source = `export default {
      name: "gave-up",
      role: "detector",
      options: { type: "object", properties: { part: { type: "integer" } } },
      grade: (run, { options }) => ({
        outcome: run.id.split("-")[options.part],
        reason: "from the ID",
        evidence: [{ turn: 0, message: "from the ID" }],
      }),
    };`;
  await workspace.grade(
    workspace.write("gave-up.mjs", source),
    workspace.write("runs.jsonl", runs),
    "--option",
    "part=0",
  );
  await workspace.grade("gave-up", "--option", "part=1");
  const { runQuery } = await openViewer(workspace);

  const { groups } = await runQuery("scoreboard", { grader: "recorded" });
  expect(groups.items.map(({ causes }) => causes)).toMatchObject(Array(4).fill({ gave_up: 1, other: 3 }));
  const { warnings } = await runQuery("scoreboard", { grader: "gave-up@1" });
  expect(warnings).toContain("4 runs could not be judged: the verdict is an error");

  const listing = await runQuery("diff", { a: "gave-up@1", b: "gave-up@2", cell: "not_judged" });
  expect(listing.counts).toEqual(getDiffCounts(await workspace.json("diff", "gave-up@1", "gave-up@2")));
  expect(listing.counts).toEqual({
    pass_to_pass: 1,
    pass_to_fail: 1,
    fail_to_pass: 1,
    fail_to_fail: 1,
    other_changes: 10,
    not_judged: 2,
    unpaired: 0,
  });
  expect(getRunIds(listing)).toEqual(["skip-skip-0", "error-error-0"]);
});

test("a run has both verdicts, the reason for its flip and its masked conversation", async () => {
  const workspace = await createGradedWorkspace();
  const requirementsPath = workspace.write("requirements.json", createRequirements("get_order"));
  await workspace.grade("preflight", "--requirements", requirementsPath);
  const { runQuery } = await openViewer(workspace);

  const key = await getRunKey(workspace, "alpha-kettle-1");
  const detail = await runQuery("run", { key, a: "preflight@1", b: "preflight" });
  expect(detail.sides).toMatchObject([
    { verdict: { by: "preflight@1", outcome: "fail" } },
    { verdict: { by: "preflight@2", outcome: "pass" } },
  ]);
  expect(detail.change_reasons).toEqual(["requirements changed"]);
  expect(detail.conversation.turns[1].calls[0].result).toBe(RUNS[1].messages[2].content);

  const { conversation } = await runQuery("run", { key: await getRunKey(workspace, "beta-lamp-1"), b: "recorded" });
  expect(conversation.turns[0].text).toBe(RUNS[7].messages[0].content.replace(SECRET, "[masked]"));
});

test("a diff against a snapshot pairs by trial, and each verdict has the key of its own attempt", async () => {
  const workspace = await createGradedWorkspace();
  await workspace.output("snapshot", "august", "--grader", "recorded");
  const retry = createRun("alpha", "lamp", 0, { passed: false, id: "retry", ran_at: "2026-09-01T00:00:00Z" });
  await workspace.output("import", workspace.write("retry.jsonl", [retry]));
  const { runQuery } = await openViewer(workspace);

  const selectors = { a: "snapshot:august", b: "recorded" };
  const listing = await runQuery("diff", selectors);
  expect(listing.counts).toEqual(getDiffCounts(await workspace.json("diff", "august", "recorded")));
  expect(listing).toMatchObject({ counts: { unpaired: 0 }, paired_by: "cell" });

  const { key, from_key } = listing.page.items[0];
  const detail = await runQuery("run", { ...selectors, key, from_key });
  expect(detail.sides).toMatchObject([
    { key: await getRunKey(workspace, "alpha-lamp-0") },
    { key: await getRunKey(workspace, "retry") },
  ]);
  expect(detail.change_reasons).toContain("a new run");
});

test("a search matches every term literally, in metadata and conversations", async () => {
  const { runQuery } = await openViewer(await createGradedWorkspace());
  const searchRuns = async (q, params) => getRunIds(await runQuery("runs", { grader: "preflight", q, ...params }));
  expect(await searchRuns("BETA cancel_order")).toEqual(["beta-kettle-0", "beta-lamp-0"]);
  expect(await searchRuns('"lamp depot" alpha')).toEqual(["alpha-lamp-0", "alpha-lamp-1"]);
  expect(await searchRuns(".* (")).toEqual([]);
  expect(await searchRuns('"kettle? Tracking"')).toEqual([]);
  expect(await searchRuns("", { outcome: "fail", task: "lamp" })).toEqual(["beta-lamp-0"]);
});

test("the run list and the grid are paginated", async () => {
  const runs = Array.from({ length: 230 }, (_, index) => createRun("alpha", `t${index}`, 0, { messages: undefined }));
  const { runQuery } = await openViewer(await createGradedWorkspace(runs));
  const queryPage = (page) => runQuery("runs", { grader: "recorded", page });
  const listings = await Promise.all(["1", "2", "3"].map(queryPage));
  expect(new Set(listings.flatMap(getRunIds)).size).toBe(230);
  expect((await queryPage("99")).page).toMatchObject({ number: 3, page_count: 3, offset: 200, total: 230 });

  const grid = await runQuery("grid", { grader: "recorded", task_page: "2" });
  expect(grid.tasks.items.slice(0, 2)).toEqual(["t120", "t121"]);
});

test("a Codex turn has the time of its first line and the tokens of its response, counted once", async () => {
  const createLine = (second, type, payload) => ({ timestamp: `2026-08-17T09:00:0${second}Z`, type, payload });
  const createMessage = (role, type) => ({ type: "message", role, content: [{ type, text: "Hello" }] });
  const usage = { input_tokens: 900, output_tokens: 30, total_tokens: 930 };
  const tokenCount = { type: "token_count", info: { total_token_usage: usage, last_token_usage: usage } };
  const workspace = createWorkspace();
  const logPath = workspace.write("rollout.jsonl", [
    createLine(0, "response_item", createMessage("user", "input_text")),
    createLine(2, "response_item", createMessage("assistant", "output_text")),
    createLine(3, "event_msg", tokenCount),
    createLine(7, "response_item", createMessage("user", "input_text")),
    createLine(8, "event_msg", tokenCount),
  ]);
  await workspace.output("import", logPath);
  const [{ key }] = await workspace.json("list");
  const { runQuery } = await openViewer(workspace);
  expect((await runQuery("run", { key, b: "recorded" })).conversation.turn_metrics).toEqual([
    { at: "2026-08-17T09:00:00.000Z", input_tokens: null, output_tokens: null },
    { at: "2026-08-17T09:00:02.000Z", input_tokens: 900, output_tokens: 30 },
    { at: "2026-08-17T09:00:07.000Z", input_tokens: null, output_tokens: null },
  ]);
  const { warnings } = await runQuery("scoreboard", { grader: "recorded" });
  expect((await workspace.run("report")).stderr).toBe(`rescore: ${warnings[0]}\n`);
});

test("a session whose only prompt the harness wrote is titled by that prompt", async () => {
  const messages = [
    { role: "user", content: "The directory is /app", injected: true },
    { role: "user", content: "Review the branch", injected: true },
    { role: "assistant", content: "It is correct." },
  ];
  const { runQuery } = await openViewer(await createGradedWorkspace([{ messages }]));
  expect((await runQuery("grid", { grader: "recorded" })).task_titles).toEqual(["Review the branch"]);
});
