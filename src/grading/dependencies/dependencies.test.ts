import { spawnSync } from "node:child_process";
import { cpSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { grade, openArchive, scoredRuns, status } from "rescore";
import { expect, test } from "vitest";
import { createWorkspace } from "../../test-support.ts";
import { createIds, createRuns } from "../executors/test-support.ts";

function createProject(files) {
  const workspace = createWorkspace();
  workspace.write("runs.jsonl", createRuns(["r0"]));
  for (const [name, content] of Object.entries(files)) workspace.write(name, content);
  return workspace;
}

/** Returns the source of a grader whose label is the value of `expression`. */
function createGrader(expression, imports = "", members = "") {
  return `import fs from "node:fs"; import { createRequire } from "node:module"; ${imports}
    export default { name: "custom", ${members}
      grade: async (run, context) => ({ outcome: "pass", label: String(${expression}) }) };`;
}

/** Applies each edit in turn, and expects a re-grade with its label, and `rescore graders` to name its dependency. */
async function expectRegrades(workspace, args, edits) {
  await workspace.grade(...args);
  expect(await workspace.grade(...args)).toMatchObject({ version: 1, graded: 0, error: 0 });
  for (const [edit, label, change] of edits) {
    edit();
    expect(await workspace.grade(...args)).toMatchObject({ graded: 1, labels: [{ label }] });
    expect((await workspace.output("graders")).replace(/[\s│]+/g, " ")).toContain(change);
  }
}

test("a change to a package, a required file, a listing or a variable re-grades, and is named", async () => {
  const workspace = createProject({
    "grader.ts": createGrader(
      `[(await import("direct")).word, createRequire(import.meta.url)("./a.json"), fs.readdirSync("rules").length,
        process.env.RESCORE_TEST_WORD].join("-")`,
    ),
    "a.json": "1",
    "rules/one.txt": "",
    "node_modules/direct/package.json": { version: "1.0.0", type: "module" },
    "node_modules/direct/index.js": 'export { word } from "indirect";',
    "node_modules/indirect/package.json": { version: "1.0.0", type: "module", main: "index.js" },
    "node_modules/indirect/index.js": 'export const word = "old";',
  });
  const editPackage = () => workspace.write("node_modules/indirect/index.js", 'export const word = "new";');
  const setVariable = () => Object.assign(workspace.env, { RESCORE_TEST_WORD: "private" });
  await expectRegrades(
    workspace,
    ["grader.ts", "runs.jsonl"],
    [
      [editPackage, "new-1-1-", "package indirect changed"],
      [() => workspace.write("a.json", "2"), "new-2-1-", "file a.json changed"],
      [() => workspace.write("rules/two.txt", ""), "new-2-2-", "the listing of rules changed"],
      [setVariable, "new-2-2-private", "environment variable RESCORE_TEST_WORD changed"],
    ],
  );
  delete workspace.env.RESCORE_TEST_WORD;
  expect((await workspace.json("status")).regrade).toBe(1);
  expect(await workspace.grade("grader.ts")).toMatchObject({ version: 4, graded: 0 });
});

test("a command depends on its manifest's directory and on the variables that it mentions", async () => {
  const workspace = createProject({
    "scorer.json": { name: "custom", command: ["sh", "scorer.sh"], fields: [] },
    "scorer.sh": String.raw`. ./lib/word.sh; while read -r line; do key=$(echo "$line" | cut -d '"' -f 4)
      printf '{"key":"%s","outcome":"pass","label":"%s"}\n' "$key" "$word$RESCORE_TEST_WORD"; done`,
    "lib/word.sh": "word=old",
  });
  await expectRegrades(
    workspace,
    ["scorer.json", "runs.jsonl"],
    [
      [() => workspace.write("lib/word.sh", "word=new"), "new", "file lib/word.sh changed"],
      [() => Object.assign(workspace.env, { RESCORE_TEST_WORD: "er" }), "newer", "an environment variable mentioned"],
    ],
  );
});

test.skipIf(spawnSync("python3", ["-V"]).error)("a Python command depends on what it imports and reads", async () => {
  const workspace = createProject({
    "grader/scorer.yaml": "{ name: custom, command: [python3, -m, scorer], inputs: { expected: } }",
    "grader/scorer.py": `
import json, os, sys
sys.path.append("../shared")
import words
for line in sys.stdin:
    request = json.loads(line)
    expected = json.load(open(request["inputs"]["expected"]))
    label = [words.WORD, os.path.exists("flag"), os.environ.get("RESCORE_TEST_WORD"), type(expected).__name__]
    print(json.dumps({"key": request["key"], "outcome": "pass", "label": "-".join(map(str, label))}))`,
    "shared/words.py": "WORD = 'old'",
    "expected.json": "1234567890123456789",
  });
  const args = ["grader/scorer.yaml", "runs.jsonl", "--input", "expected=expected.json"];
  await expectRegrades(workspace, args, [
    [() => workspace.write("shared/words.py", "WORD = 'new'"), "new-False-None-int", "file ../shared/words.py"],
    [() => workspace.write("grader/flag", ""), "new-True-None-int", "path flag"],
    [() => Object.assign(workspace.env, { RESCORE_TEST_WORD: "x" }), "new-True-x-int", "RESCORE_TEST_WORD"],
    [() => workspace.write("expected.json", '"1234567890123456789"'), "new-True-x-str", "input expected"],
  ]);
  workspace.write("grader/notes.txt", "Not read.");
  expect((await workspace.grade(...args)).graded).toBe(0);
});

test("a helper has its own import.meta, and a directory input has its deep files", async () => {
  const workspace = createProject({
    "grader.ts": createGrader(
      "word + context.inputs.tree.files.size",
      'import { word } from "./lib/word.ts";',
      'inputs: { tree: { description: "", files: /./ } },',
    ),
    "lib/word.ts": `import fs from "node:fs"; export const word = fs.readFileSync(new URL("a.txt", import.meta.url));`,
    "lib/a.txt": "helper",
    "a.txt": "entry",
    "tree/1/2/3/4/5/6/7/8/deep.txt": "",
  });
  symlinkSync("..", join(workspace.directory, "tree/1/cycle"));
  const { labels } = await workspace.grade("grader.ts", "runs.jsonl", "--input", "tree=tree");
  expect(labels).toMatchObject([{ label: "helper1" }]);
});

test("a copied project whose archive is in a subdirectory reads its own files", async () => {
  const original = createProject({ "grader.ts": createGrader("'original'") });
  await original.grade("grader.ts", "runs.jsonl", "--db", "data/runs.db");
  const copy = createWorkspace();
  cpSync(original.directory, copy.directory, { recursive: true });
  copy.write("grader.ts", createGrader("'copy'"));
  expect((await copy.json("--db", "data/runs.db")).results[0].labels).toMatchObject([{ label: "copy" }]);
});

test("after any edits to files that only some runs read, the verdicts equal those from scratch", async () => {
  const runIds = createIds(3);
  const stepArbitrary = fc.record({
    fileId: fc.constantFrom(...runIds),
    content: fc.constantFrom("a", "b", null),
    gradedIds: fc.subarray(runIds, { minLength: 1 }),
  });
  const property = fc.asyncProperty(fc.array(stepArbitrary, { minLength: 5, maxLength: 5 }), async (steps) => {
    const readOwnFile = `await fs.promises.readFile(new URL(run.id, import.meta.url), "utf8").catch(() => "missing")`;
    const workspace = createProject({ "grader.ts": createGrader(readOwnFile) });
    const archive = openArchive(workspace.db);
    const options = { graders: [join(workspace.directory, "grader.ts")] };
    const paths = [workspace.write("runs.jsonl", createRuns(runIds))];
    const contents = {};
    for (const { fileId, content, gradedIds } of [...steps, { ...steps[0], gradedIds: runIds }]) {
      contents[fileId] = content;
      if (content) workspace.write(fileId, content);
      else rmSync(join(workspace.directory, fileId), { force: true });
      await grade(archive, { ...options, paths, filter: { id: gradedIds } });
      const gradedRuns = [...(await scoredRuns(archive, "custom"))].filter(({ verdict }) => verdict);
      expect(gradedRuns.map(({ id }) => id)).toEqual(expect.arrayContaining(gradedIds));
      for (const { id, verdict } of gradedRuns) expect(verdict.label).toBe(contents[id] ?? "missing");
    }
    expect((await status(archive)).regrade).toBe(0);
    archive.close();
  });
  await fc.assert(property, { seed: 3, numRuns: 2, endOnFailure: true });
});
