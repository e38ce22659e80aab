import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, brotliDecompressSync } from "node:zlib";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { createToolCall, createWorkspace } from "../test-support.ts";

const OLD_KEY = "0123456789abcdef01234567";
const GRADER = "asked-and-stopped";

const createRun = (id, fields = {}) => ({
  id,
  task_id: id,
  passed: true,
  messages: [
    { role: "user", content: `Fix ${id}.` },
    ...createToolCall("edit"),
    { role: "assistant", content: "Done." },
  ],
  ...fields,
});

/** Makes the archive look as if other importer code had written it, and had derived what `sql` sets. */
function simulateOldImporter(workspace, sql = "") {
  const database = new Database(workspace.db);
  database.function("edit_block", (body, before, after) =>
    brotliCompressSync(brotliDecompressSync(body).toString().replace(before, after)),
  );
  database.exec(`update derivation set code = 'old'; ${sql}`);
  database.close();
}

const MISREAD_FIRST_RUN = `
  update runs set key = '${OLD_KEY}', tool_calls = 0 where id = 1; update records set content = 'old' where run_id = 1`;

async function createArchivedRuns(runs = [createRun("a"), createRun("b")]) {
  const workspace = createWorkspace();
  await workspace.grade(GRADER, workspace.write("logs/runs.jsonl", runs));
  return workspace;
}

test("a run that is now read differently keeps its key and snapshot, and needs only a re-grade", async () => {
  const workspace = await createArchivedRuns();
  await workspace.json("snapshot", "published", "--grader", "recorded");
  simulateOldImporter(workspace, MISREAD_FIRST_RUN);
  expect((await workspace.run("list")).stderr).toMatch(/reads 1 of the archived runs differently/);
  expect(await workspace.json("list")).toMatchObject([{ key: OLD_KEY, tool_calls: 1 }, { id: "b" }]);
  expect(await workspace.json("status")).toMatchObject({ regrade: 1, fresh: 1 });
  expect((await workspace.run("status")).stdout).toContain("the run is now read differently");
  expect(await workspace.json("import", "logs")).toMatchObject({ imported: 0, duplicates: 2 });
  expect(await workspace.grade(GRADER)).toMatchObject({ graded: 1, reused: 1 });
  expect(await workspace.getVerdicts("snapshot:published")).toMatchObject([{ key: OLD_KEY }, { id: "b" }]);
  expect(await workspace.json("doctor")).toMatchObject({ ok: true });
});

test("a run that has two keys in two archives is merged as one run", async () => {
  const [oldWorkspace, newWorkspace] = [await createArchivedRuns(), await createArchivedRuns()];
  await oldWorkspace.json("snapshot", "published", "--grader", "recorded");
  simulateOldImporter(oldWorkspace, MISREAD_FIRST_RUN);
  expect((await newWorkspace.json("merge", oldWorkspace.db)).merged).toMatchObject([{ runs: 0 }]);
  expect(await newWorkspace.getVerdicts("snapshot:published")).toHaveLength(2);
  expect((await oldWorkspace.json("merge", newWorkspace.db)).merged).toMatchObject([{ runs: 0 }]);
});

test("a record that no longer parses is reported and left as it was", async () => {
  const workspace = await createArchivedRuns();
  simulateOldImporter(workspace, "update runs set format = 'retired' where id = 1");
  expect((await workspace.run("list")).stderr).toMatch(/runs\.jsonl\): unknown format "retired".*unchanged/s);
  expect(await workspace.json("list")).toMatchObject([{ id: "a", tool_calls: 1, recorded: "pass" }, { id: "b" }]);
  expect((await workspace.json("doctor")).problems).toHaveLength(1);
  expect(await workspace.json("import", "logs")).toMatchObject({ imported: 0 });
  expect(await workspace.json("doctor")).toMatchObject({ ok: true, runs: 2 });
});

test("a credential that was stored is removed from the archive", async () => {
  const workspace = await createArchivedRuns([createRun("a", { config: { comment: "hunter2hunter2" } })]);
  simulateOldImporter(workspace, "update blocks set body = edit_block(body, 'comment', 'api_key')");
  expect(await workspace.output("show", "a", "--source")).not.toContain("hunter2");
  expect(readFileSync(workspace.db, "latin1")).not.toContain("hunter2");
  expect(await workspace.json("doctor")).toMatchObject({ ok: true });
});

test.each(["logs", "moved"])(
  "a fuller record of a stored run, read from %s, replaces its source",
  async (directory) => {
    const workspace = await createArchivedRuns();
    await workspace.json("invalidate", "--id", "a", "--reason", "outage");
    const [{ key }] = await workspace.json("list");
    simulateOldImporter(workspace);
    renameSync(join(workspace.directory, "logs"), join(workspace.directory, directory));
    workspace.write(`${directory}/runs.jsonl`, [createRun("a", { config: { mode: "oauth" } }), createRun("b")]);
    expect(await workspace.json("import", directory)).toMatchObject({ imported: 0, duplicates: 2 });
    expect(await workspace.json("import", directory)).toMatchObject({ imported: 0, duplicates: 2 });
    expect(await workspace.json("list")).toMatchObject([{ key }, { id: "b" }]);
    expect(await workspace.output("show", "a", "--source")).toContain("oauth");
    expect(await workspace.json("status")).toMatchObject({ invalidated: 1, fresh: 1 });
    expect(await workspace.json("doctor")).toMatchObject({ ok: true, runs: 2 });
  },
);

test("an unchanged file whose stored record is unlike the new one adds nothing", async () => {
  const workspace = await createArchivedRuns([createRun("a")]);
  simulateOldImporter(workspace, `update blocks set body = edit_block(body, 'Done.', 'Lost.'); ${MISREAD_FIRST_RUN}`);
  expect(await workspace.json("import", "logs")).toMatchObject({ imported: 0 });
  expect(await workspace.output("show", "a", "--source")).toContain("Done.");
});

test("a new attempt in the file of a stored run does not replace it", async () => {
  const workspace = await createArchivedRuns([createRun("a")]);
  simulateOldImporter(workspace);
  workspace.write("logs/runs.jsonl", [createRun("a", { messages: [{ role: "user", content: "Try again." }] })]);
  expect(await workspace.json("import", "logs")).toMatchObject({ imported: 1 });
  expect(await workspace.json("list")).toHaveLength(2);
});

test("a stored run that is now read as part of another run is no longer counted", async () => {
  const workspace = createWorkspace();
  const [parent, child] = [createRun("parent"), createRun("child")];
  await workspace.json("import", workspace.write("parent.jsonl", [parent]), workspace.write("child.jsonl", [child]));
  simulateOldImporter(workspace);
  const joinedPath = workspace.write("parent.jsonl", [{ ...parent, model: "m", subagents: [child] }]);
  expect(await workspace.json("import", joinedPath)).toMatchObject({ imported: 0 });
  expect(await workspace.json("list")).toMatchObject([{ id: "parent", model: "m" }]);
});

test.each([
  ["rewritten", "logs", "r1", 2],
  ["moved", "moved", "r1", 2],
  ["copied", "copied", "r1", 2],
  ["another run's", "other", "r2", 3],
])("a Terminal-Bench file that was stored as a SWE-bench report and is %s", async (_, directory, id, runCount) => {
  const workspace = createWorkspace();
  const report = { resolved_ids: ["a"], unresolved_ids: [] };
  await workspace.json("import", workspace.write("logs/tb/results.json", report), "--run", "tb");
  simulateOldImporter(workspace);
  const results = [false, true].map((is_resolved, index) => ({
    task_id: "a",
    trial_name: `a.${index + 1}-of-2`,
    is_resolved,
  }));
  workspace.write("logs/tb/results.json", { id: "r1", results, ...report });
  if (directory === "moved") rmSync(join(workspace.directory, "logs"), { recursive: true });
  const path = workspace.write(`${directory}/tb/results.json`, { id, results, ...report });
  await workspace.json("import", path, "--run", "tb");
  expect(await workspace.json("list")).toHaveLength(runCount);
  expect(await workspace.json("import", path, "--run", "tb")).toMatchObject({ imported: 0 });
});
