import { expect, test } from "vitest";
import { createZip } from "../../../bench/zip.ts";
import { createWorkspace } from "../../test-support.ts";
import { readFiles } from "../read-test-support.ts";

const createSample = (id, values, overrides = {}) => ({
  id,
  epoch: 1,
  uuid: `u${id}`,
  messages: [{ role: "user", content: "2 + 2?" }],
  scores: Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { value }])),
  ...overrides,
});
const createLog = (samples, evalFields = {}, results?) => ({
  status: "success",
  eval: { task: "sums", model: "m", ...evalFields },
  results,
  samples,
});
const readOutcomes = async (log) => (await readFiles({ "log.json": log })).runs.map((run) => run.recorded?.outcome);

test.each([
  ["no declaration", {}, undefined, "pass"],
  ["a declared scorer", { headline_metric: { scorer: "correct" } }, undefined, "fail"],
  ["a declared key", { headline_metric: { score: "b" } }, undefined, "pass"],
  ["a dictionary scorer", { headline_metric: { scorer: "parts" } }, undefined, "fail"],
  ["a resolved headline", {}, { headline: { scorer: "parts", score: "a" } }, "fail"],
  ["the first result", {}, { scores: [{ scorer: "correct", name: "correct" }] }, "fail"],
  ["a stale declaration", { headline_metric: { scorer: "gone" }, scorers: [{ name: "form" }] }, undefined, "pass"],
])("the headline score decides the outcome, with %s", async (_, evalFields, results, outcome) => {
  const sample = createSample(1, { form: "C", correct: "I", parts: { a: 0, b: true } });
  expect(await readOutcomes(createLog([sample], evalFields, results))).toEqual([outcome]);
});

test("another scorer does not replace a missing or NaN headline score", async () => {
  const samples = [createSample(1, { form: "C" }), createSample(2, { correct: "NAN", form: "C" })];
  const log = createLog(samples, { scorers: [{ name: "evals/correct" }, { name: "form" }] });
  expect(await readOutcomes(JSON.stringify(log).replace('"NAN"', "NaN"))).toEqual([undefined, undefined]);
});

test("a rating of 1 is no pass, and every number is kept", async () => {
  const samples = [createSample(1, { rating: 1, form: "P" }), createSample(2, { rating: 5, form: "C" })];
  const entries = {
    "header.json": createLog(undefined),
    "summaries.json": samples,
    "samples/1_epoch_1.json": samples[0],
  };
  const { runs } = await readFiles({
    "a.eval": createZip(Object.entries(entries).map(([name, value]) => ({ name, content: JSON.stringify(value) }))),
    "b.json": createLog(samples),
  });
  expect(runs.map((run) => run.recorded)).toEqual([null, null, null]);
  expect(runs[0].extra.scores).toEqual({ rating: 1, form: 0.5 });
});

test.each([
  ["nothing declares its scale", [1, 1], {}, undefined, [undefined, undefined]],
  [
    "its metric is the mean",
    [1],
    { scorers: [{ name: "s", metrics: [{ name: "inspect_ai/mean" }] }] },
    {},
    [undefined],
  ],
  [
    "its metric is accuracy",
    [1],
    { scorers: [{ name: "s", metrics: [{ name: "inspect_ai/accuracy" }] }] },
    {},
    ["pass"],
  ],
  ["its results have accuracy", [1], {}, { scores: [{ scorer: "s", name: "s", metrics: { accuracy: {} } }] }, ["pass"]],
  ["another sample has a fraction", [1, 0.5], {}, undefined, ["pass", "fail"]],
])("the number 1 passes only on a known scale: %s", async (_, values, evalFields, results, outcomes) => {
  const samples = values.map((value, index) => createSample(index, { s: value }));
  expect(await readOutcomes(createLog(samples, evalFields, results))).toEqual(outcomes);
});

test("a sample that reached a limit before scoring fails, unless the log has no scores", async () => {
  const timedOut = createSample(2, {}, { limit: { type: "time" } });
  const scorerTimeout = createSample(
    3,
    {},
    { error: { message: "TimeoutError()" }, events: [{ event: "span_begin", id: "s", type: "scorers" }] },
  );
  const samples = [createSample(1, { match: "C" }), timedOut, scorerTimeout];
  expect(await readOutcomes(createLog(samples))).toEqual(["pass", "fail", undefined]);
  expect(await readOutcomes(createLog([timedOut]))).toEqual([undefined]);
});

test("invalidating a sample in Inspect invalidates its archived run, and an undo survives an import", async () => {
  const workspace = createWorkspace();
  const importSample = (overrides) =>
    workspace.json("import", workspace.write("log.json", createLog([createSample(1, { match: "C" }, overrides)])));
  const invalidation = { timestamp: "2020-01-01T00:00:00Z", reason: "leaked" };
  await importSample({});
  expect(await importSample({ invalidation })).toMatchObject({ imported: 0 });
  expect(await workspace.json("status")).toMatchObject({ fresh: 0, invalidated: 1 });
  await workspace.json("invalidate", "--undo", "--all");
  await importSample({ invalidation });
  expect(await workspace.json("status")).toMatchObject({ fresh: 1, invalidated: 0 });
});

test("a log that was scored again is still one run", async () => {
  const workspace = createWorkspace();
  for (const value of ["C", "I"]) {
    await workspace.json("import", workspace.write("log.json", createLog([createSample(1, { match: value })])));
  }
  expect(await workspace.json("list")).toMatchObject([{ recorded: "fail" }]);
});
