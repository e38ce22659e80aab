import { cpSync, renameSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createWorkspace, toLines } from "../test-support.ts";

/** Returns a CSV file with a row for each character of `outcomes`: P passes, F fails, and a space is no row. */
const createCsv = (outcomes, header = "run,task_id,passed", prefix = "a,") =>
  [
    header,
    ...[...outcomes].flatMap((outcome, index) => (outcome === " " ? [] : `${prefix}t${index},${outcome === "P"}`)),
  ].join("\n");

const importCsv = (workspace, name, outcomes, ...args) =>
  workspace.json("import", workspace.write(name, createCsv(outcomes)), ...args);

async function getPassRate(workspace, ...args) {
  const runs = await workspace.json("list", ...args);
  return `${runs.filter(({ recorded }) => recorded === "pass").length}/${runs.length}`;
}

const listExperiments = async (workspace) => (await workspace.json("list")).map(({ run }) => run).sort();
const moveDirectory = ({ directory }, from, to) => renameSync(join(directory, from), join(directory, to));
const createMessages = (...texts) =>
  texts.map((content, index) => ({ role: index % 2 ? "assistant" : "user", content }));

describe("equal rows of two files", () => {
  test("count twice for two seeds that are imported together, apart or into two archives", async () => {
    const workspace = createWorkspace();
    const paths = [
      workspace.write("seeds/1.csv", createCsv("PPPF")),
      workspace.write("seeds/2.csv", createCsv("PPFP")),
    ];
    expect(await workspace.json("import", "seeds")).toMatchObject({ imported: 8, ambiguities: [] });
    expect(await workspace.json("import", "seeds")).toMatchObject({ imported: 0, duplicates: 8 });
    for (const [index, path] of paths.entries()) {
      for (const db of ["apart.db", `${index}.db`]) await workspace.json("import", path, "--db", db);
    }
    await workspace.json("merge", "1.db", "0.db", "--db", "merged.db");
    for (const db of [workspace.db, "apart.db", "merged.db"])
      expect(await getPassRate(workspace, "--db", db)).toBe("6/8");
    expect(await workspace.json("doctor")).toMatchObject({ ok: true });
  });

  test("count once in a copy, an excerpt or a concatenation", async () => {
    const workspace = createWorkspace();
    await importCsv(workspace, "1.csv", "PPPF");
    await importCsv(workspace, "2.csv", "PPFP");
    expect((await importCsv(workspace, "copy.csv", "PPFP")).ambiguities).toMatchObject([{ kind: "repeated" }]);
    await importCsv(workspace, "excerpt.csv", "P  F");
    await workspace.json("import", workspace.write("all.csv", createCsv("PPPF") + createCsv("PPFP", "")));
    expect(await getPassRate(workspace)).toBe("6/8");
    await workspace.json("import", "copy.csv", "--as", "attempt");
    expect(await getPassRate(workspace)).toBe("9/12");
  });

  test("count twice once a file that looked like an excerpt has grown into another seed", async () => {
    const workspace = createWorkspace();
    await importCsv(workspace, "1.csv", "PPPF");
    await importCsv(workspace, "2.csv", "PP");
    await importCsv(workspace, "2.csv", "PPFP");
    expect(await getPassRate(workspace)).toBe("6/8");
  });

  test("still count twice after the rows in which the seeds differ are removed", async () => {
    const workspace = createWorkspace();
    await importCsv(workspace, "1.csv", "PF");
    await importCsv(workspace, "2.csv", "PP");
    await workspace.json("remove", "--task", "t1", "--yes");
    await importCsv(workspace, "other.csv", "  F");
    expect(await getPassRate(workspace)).toBe("2/3");
    expect(await workspace.json("doctor")).toMatchObject({ ok: true });
  });

  test("count twice if they are equal transcripts of two seeds", async () => {
    const workspace = createWorkspace();
    const createSeed = (...answers) =>
      answers.map((answer, index) => ({ run: "a", task_id: `t${index}`, messages: createMessages("2 + 2?", answer) }));
    workspace.write("seeds/1.jsonl", createSeed("4", "4"));
    workspace.write("seeds/2.jsonl", createSeed("4", "5"));
    expect(await workspace.json("import", "seeds")).toMatchObject({ imported: 4 });
  });
});

describe("a file that could be a correction or a new attempt", () => {
  test.each([
    ["changed", "a.csv", "PPP", ["t2"], "3/3", "3/3", "5/6"],
    ["missing", "a.csv", "P F", ["t1"], "2/3", "1/2", "3/5"],
    ["overlapping", "b c.csv", "PPP", ["t0", "t1"], "5/6", "3/3", "5/6"],
  ])("with %s rows names them, and each command gives its reading", async (kind, name, outcomes, tasks, ...rates) => {
    const workspace = createWorkspace();
    await importCsv(workspace, "a.csv", "PPF");
    const { stdout, stderr } = await workspace.run("import", workspace.write(name, createCsv(outcomes)), "--json");
    const [ambiguity, ...others] = JSON.parse(stdout).ambiguities;
    expect([ambiguity.kind, ambiguity.rows.map(({ task }) => task), others]).toEqual([kind, tasks, []]);
    expect(stderr).toMatch(new RegExp(`a/${tasks[0]} .*correction.*rescore import .*attempt: rescore import`, "s"));
    expect(await getPassRate(workspace)).toBe(rates[0]);
    for (const reading of ["correction", "attempt", "attempt", "correction"]) {
      await workspace.json(...ambiguity.commands[reading]);
      expect(await workspace.json("import", name, "a.csv")).toMatchObject({ imported: 0, ambiguities: [] });
      expect(await getPassRate(workspace), reading).toBe(rates[reading === "correction" ? 1 : 2]);
    }
  });

  test("is a new attempt each time that it is rewritten and imported with --as attempt", async () => {
    const workspace = createWorkspace();
    await importCsv(workspace, "a.csv", "PF", "--as", "attempt");
    const later = new Date(Date.now() + 1000);
    utimesSync(join(workspace.directory, "a.csv"), later, later);
    await workspace.json("import", "a.csv", "--as", "attempt");
    expect(await getPassRate(workspace)).toBe("2/4");
  });

  test("withdraws no row if some of its records are rejected", async () => {
    const workspace = createWorkspace();
    const rows = ["t0", "t1"].map((task_id) => ({ run: "a", task_id, passed: true }));
    await workspace.json("import", workspace.write("a.jsonl", rows));
    await workspace.run(
      "import",
      workspace.write("a.jsonl", `${toLines([rows[0]])}{"run": oops}\n`),
      "--as",
      "correction",
    );
    expect(await getPassRate(workspace)).toBe("2/2");
  });

  test("loses its withdrawn rows to remove", async () => {
    const workspace = createWorkspace();
    await importCsv(workspace, "a.csv", "PF");
    expect(await importCsv(workspace, "a.csv", "P", "--as", "correction")).toMatchObject({ withdrawn: 1 });
    await workspace.json("remove", "--run", "a", "--yes");
    expect(await workspace.json("doctor")).toMatchObject({ ok: true, runs: 0 });
  });

  test("is rejected with --corrects of a file that was never imported", async () => {
    const workspace = createWorkspace();
    const result = await workspace.run("import", workspace.write("a.csv", createCsv("P")), "--corrects", "b.csv");
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("no file was imported from that path") });
  });
});

describe("a correction is recognized", () => {
  test.each([
    ["the project has moved", "new/archive.db", (workspace) => moveDirectory(workspace, "old", "new")],
    [
      "the project was copied",
      "new/archive.db",
      ({ directory }) => cpSync(join(directory, "old"), join(directory, "new"), { recursive: true }),
    ],
  ])("after %s", async (_, db, relocate) => {
    const workspace = createWorkspace();
    await importCsv(workspace, "old/data/a.csv", "PPF", "--db", "old/archive.db");
    relocate(workspace);
    expect(await importCsv(workspace, "new/data/a.csv", "PFF", "--db", db)).toMatchObject({ corrected: 1 });
    expect(await getPassRate(workspace, "--db", db)).toBe("1/3");
  });

  test("in a file of which a copy was imported", async () => {
    const workspace = createWorkspace();
    await importCsv(workspace, "a.csv", "PPF");
    await importCsv(workspace, "backup.csv", "PPF");
    await importCsv(workspace, "a.csv", "PFF");
    await workspace.json("import", "backup.csv");
    expect(await getPassRate(workspace)).toBe("1/3");
  });
});

describe("a log that grows is one run", () => {
  const events = [
    { type: "thread.started", thread_id: "0199c5a0-0000-7000-8000-000000000001" },
    { type: "turn.started" },
    { type: "item.completed", item: { id: "item_0", type: "agent_message", text: "Finished." } },
    { type: "turn.completed", usage: { input_tokens: 1, output_tokens: 1 } },
  ];

  test.each(["log.jsonl", "copies/other.jsonl"])("if it was imported before its first message, as %s", async (name) => {
    const workspace = createWorkspace();
    await workspace.run("import", workspace.write(name, events.slice(0, 2)));
    await workspace.json("import", workspace.write("log.jsonl", events));
    expect(await workspace.json("list")).toMatchObject([{ has_transcript: true }]);
  });

  test("if it has no ID", async () => {
    const workspace = createWorkspace();
    for (const texts of [["hi"], ["hi", "hello"], ["hi", "hello", "bye"]]) {
      const result = await workspace.json(
        "import",
        workspace.write("log.jsonl", [{ messages: createMessages(...texts) }]),
      );
      expect(result.ambiguities).toEqual([]);
    }
    expect(await workspace.json("list")).toHaveLength(1);
  });
});

describe("an experiment name that is inferred from a path", () => {
  const writeOutcomes = (workspace, path, outcomes) => workspace.write(path, createCsv(outcomes, "task_id,passed", ""));

  test("is qualified if two experiments end alike, but not for the batches of one", async () => {
    const workspace = createWorkspace();
    writeOutcomes(workspace, "runs/control/batch_1/claude/results.csv", "P");
    writeOutcomes(workspace, "runs/control/batch_2/claude/results.csv", " P");
    writeOutcomes(workspace, "runs/hints/batch_1/claude/results.csv", "PF");
    await workspace.json("import", "runs");
    const expected = ["control/claude", "control/claude", "hints/claude", "hints/claude"];
    expect(await listExperiments(workspace)).toEqual(expected);
    moveDirectory(workspace, "runs", "moved");
    expect(await workspace.json("import", "moved")).toMatchObject({ imported: 0 });
  });

  test("is kept by the experiment that was imported first, and by a copy of its file", async () => {
    const workspace = createWorkspace();
    for (const [directory, outcomes] of [
      ["control", "P"],
      ["hints", "F"],
      ["backup", "P"],
    ]) {
      await workspace.json("import", writeOutcomes(workspace, `${directory}/claude.csv`, outcomes));
    }
    expect(await listExperiments(workspace)).toEqual(["claude", "hints/claude"]);
  });
});

test("a republished hookdeck snapshot is not ambiguous", async () => {
  const { write, json } = createWorkspace();
  for (const ranAt of ["2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z"]) {
    const results = [{ experiment: "a", eval: "e1", ranAt, passed: true, checks: [] }];
    const path = write("latest.json", { schemaVersion: 1, publishedAt: ranAt, results });
    expect(await json("import", path)).toMatchObject({ imported: 1, snapshots: [ranAt], ambiguities: [] });
  }
});
