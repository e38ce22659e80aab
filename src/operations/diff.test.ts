import { expect, test } from "vitest";
import { classifyPair, diffPairs } from "../analysis/diff.ts";
import {
  createGradedWorkspace,
  createRequirements,
  createShopRun,
  createShopRuns,
  KEEP,
  NO_CANCEL,
} from "./shop.test-support.ts";

test.each([
  ["pass", "pass", "pass_to_pass"],
  ["pass", "fail", "pass_to_fail"],
  ["fail", "pass", "fail_to_pass"],
  ["fail", "fail", "fail_to_fail"],
  ["pass", "skip", "other_changes"],
  ["error", "fail", "other_changes"],
  ["skip", "error", "other_changes"],
  ["skip", "skip", "not_judged"],
  ["error", "error", "not_judged"],
])("classifies %s to %s as %s", (from, to, expected) => {
  expect(classifyPair(from, to)).toBe(expected);
});

test.each([0, 1, 10])("a diff that retains %i items of each list yields all of them, in order", (maxRetainedCount) => {
  const createSide = (id, outcome) =>
    outcome && { id, key: id, state: "fresh", verdict: { outcome, evidence: [], by: "recorded" } };
  const outcomePairs = ["pass fail", "pass pass", "fail pass", "pass error", "pass", "skip fail", "pass fail", "fail"];
  const pairs = outcomePairs.map((text, index) =>
    [0, 1].map((side) => createSide(index, text.split(" ")[side]) ?? null),
  );
  const { flips, other_changes, unpaired } = diffPairs(pairs, maxRetainedCount);
  expect([flips, other_changes, unpaired].map((list) => [list.length, Array.from(list, ({ id }) => id)])).toEqual([
    [3, [0, 2, 6]],
    [2, [3, 5]],
    [2, [4, 7]],
  ]);
});

test("gives the table, and each flip with its evidence and cause", async () => {
  const workspace = await createGradedWorkspace();
  await workspace.grade("preflight", "--requirements", workspace.write("other.json", createRequirements(NO_CANCEL)));
  const diff = await workspace.json("diff", "preflight@1", "preflight@2");
  expect(diff).toMatchObject({
    pairs: 6,
    pass_to_pass: 3,
    pass_to_fail: 1,
    fail_to_pass: 1,
    fail_to_fail: 1,
    unpaired: [],
  });
  expect(diff.flips).toMatchObject([
    {
      id: "keep-0",
      from: "pass",
      to: "fail",
      cause: ["inputs"],
      evidence: [{ turn: 1, source_quote: "Never cancel the order" }],
    },
    {
      id: "keep-1",
      from: "fail",
      to: "pass",
      cause: ["inputs"],
      evidence: [{ turn: 1, source_quote: "do not email me" }],
    },
  ]);
  expect(await workspace.output("diff", "preflight@1", "preflight@2")).toMatch(
    /turn 1: cancel_order is forbidden[\s\S]*"Never cancel the order"/,
  );
  expect(
    (await workspace.output("diff", "preflight@1", "preflight@2", "--format", "csv")).trim().split("\n"),
  ).toHaveLength(3);
});

test("lists unpaired runs and changes other than flips separately", async () => {
  const workspace = await createGradedWorkspace([
    ...createShopRuns(),
    createShopRun({ id: "free", instructions: "Hi." }, 2),
    createShopRun(KEEP, 3, { passed: undefined }),
  ]);
  expect(await workspace.json("diff", "recorded", "preflight")).toMatchObject({
    pairs: 7,
    not_judged: 0,
    other_changes: [{ id: "free-2", from: "pass", to: "skip" }],
    unpaired: [{ id: "keep-3", only_in: "b" }],
  });
});

test("--fail-on fails on a pass that becomes a fail or an error", async () => {
  const workspace = await createGradedWorkspace();
  const getExitCode = async (...args) => (await workspace.run("diff", ...args)).status;
  expect(await getExitCode("recorded", "preflight")).toBe(0);
  expect(await getExitCode("recorded", "preflight", "--fail-on", "pass-to-fail")).toBe(1);
  expect(await getExitCode("preflight", "recorded", "--fail-on", "pass-to-fail")).toBe(0);
  expect(await getExitCode("preflight", "recorded", "--fail-on", "any")).toBe(1);
  await workspace.grade(
    workspace.write("broken.js", `export default { name: "broken", grade() { throw new Error("no"); } };`),
  );
  expect(await getExitCode("recorded", "broken", "--fail-on", "pass-to-fail")).toBe(1);
});

test("an empty comparison is an error", async () => {
  const workspace = await createGradedWorkspace(createShopRuns({ passed: undefined }));
  const { status, stderr } = await workspace.run("diff", "recorded", "preflight");
  expect([status, stderr]).toEqual([2, expect.stringMatching(/nothing to compare/)]);
});

test("a combination is not a pass while one of its parts has no verdict", async () => {
  const workspace = await createGradedWorkspace();
  await workspace.json(
    "import",
    workspace.write("new.jsonl", [createShopRun(KEEP, 3), createShopRun(KEEP, 4, { passed: false })]),
  );
  expect((await workspace.getVerdicts("recorded+preflight", "--trial", "3,4")).map(({ outcome }) => outcome)).toEqual([
    null,
    "fail",
  ]);
});

test("show puts evidence at its turn, and keeps escape sequences from the terminal", async () => {
  const run = createShopRun(KEEP, 1);
  run.messages.at(-1).content = "Done.\u001b[2J";
  const workspace = await createGradedWorkspace([run]);
  const shown = await workspace.output("show", "keep-1");
  expect(shown).toMatch(
    /\[1\] assistant\n.*send_email[\s\S]*preflight@1 \(fail\)[\s\S]*"do not email me"[\s\S]*\[3\] assistant/,
  );
  expect(shown).not.toContain("\u001b");
});

test("show rejects an id that several runs have, and names their keys", async () => {
  const workspace = await createGradedWorkspace([createShopRun(KEEP, 1), createShopRun(KEEP, 1, { run: "other" })]);
  const [key] = /[0-9a-f]{24}/.exec((await workspace.run("show", "keep-1")).stderr);
  expect(await workspace.json("show", key)).toMatchObject({ key, verdicts: { preflight: { outcome: "fail" } } });
  expect((await workspace.json("show", "keep-1", "--run", "other")).run).toBe("other");
});

test("describes an invalidated run as invalidated", async () => {
  const workspace = await createGradedWorkspace();
  await workspace.json("invalidate", "--id", "keep-0", "--reason", "outage");
  expect(await workspace.json("diff", "recorded", "preflight")).toMatchObject({ stale: 1, invalidated: 1 });
  const { stdout } = await workspace.run("diff", "recorded", "preflight");
  expect(stdout).toContain("1 run invalidated.");
  expect(stdout).not.toContain("re-run");
});
