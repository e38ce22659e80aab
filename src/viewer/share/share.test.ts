import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  createGradedWorkspace,
  createRun,
  MARKUP,
  openBlocks,
  RUNS,
  SECRET,
  writeSharedFile,
} from "../test-support.ts";
import { renderBlocks } from "./block.ts";
import { decodeBlock, encodeBlock } from "./format.ts";

/** Returns `run` with an additional message of about `length` characters that compresses poorly. */
function padRun(run, length) {
  const hashes = Array.from({ length: length / 64 }, (_, index) => hash("sha256", `${run.id} ${index}`));
  return { ...run, messages: [...run.messages, { role: "user", content: hashes.join(" ") }] };
}

test("a block round-trips any JSON, including strings that look like references", () => {
  const strings = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("\u00000", "\u0000", "line\n".repeat(100)));
  const property = fc.property(fc.array(fc.oneof(fc.jsonValue(), strings)), fc.boolean(), (value, internsStrings) => {
    expect(JSON.stringify(decodeBlock(encodeBlock(value, internsStrings)))).toBe(JSON.stringify(value));
  });
  fc.assert(property, { seed: 7 });
});

test("the file contains no credential, no unescaped markup from a run and no local path", async () => {
  const workspace = await createGradedWorkspace();
  const graderSource = `export default {
    name: "broken",
    grade() { throw new Error("cannot read " + process.cwd() + "/private/rules.json"); },
  };`;
  await workspace.grade(workspace.write("broken.mjs", graderSource));
  const { html, dataText } = await writeSharedFile(workspace);
  expect(dataText).toContain("My key is [masked]");
  expect(dataText).toContain("/rules.json");
  for (const forbiddenText of [SECRET, MARKUP, workspace.directory]) {
    expect(html + dataText).not.toContain(forbiddenText);
  }
  // The page's own script contains this tag, in a part of the Markdown library that the page does not call.
  const pageScript = readFileSync(new URL("../../../dist/page.js", import.meta.url), "utf8");
  expect(html.replace(pageScript, "") + dataText).not.toContain("<img");
  expect(html).not.toContain("connect-src");
});

test("a list that spans several compressed blocks is decoded completely and in order", async () => {
  const tasks = Array.from({ length: 5200 }, (_, index) => ({ run: "alpha", suite: "shop", task: `t${index}` }));
  const markup = await renderBlocks("expected-tasks", tasks);
  expect(markup.match(/application\/\w+/g)).toEqual(["application/gzip", "application/jsonl"]);
  expect(await openBlocks(markup).source.getExpectedTasks()).toEqual(tasks);
});

test("filters exclude other runs from the file, and a notice lists them", async () => {
  const { summary, dataText, runQuery } = await writeSharedFile(await createGradedWorkspace(), "--run", "alpha");
  expect(summary).toMatchObject({ runs: 4, conversations: 4, conversations_left_out: 0 });
  expect(dataText).not.toContain("beta");
  expect((await runQuery("overview")).notices).toEqual([expect.stringContaining("run alpha")]);
});

test("at the size limit, the file keeps all verdicts and the flips' conversations, and counts omissions", async () => {
  const oversizedFlip = padRun(createRun("gamma", "huge", 0, { cancelsOrder: true }), 1_280_000);
  const fillerRuns = Array.from({ length: 60 }, (_, index) => padRun(createRun("gamma", `t${index}`, 0), 12_800));
  const workspace = await createGradedWorkspace([oversizedFlip, ...fillerRuns, ...RUNS]);
  const { summary, runQuery } = await writeSharedFile(workspace, "--max-size", "0.4");
  expect(summary.bytes).toBeLessThanOrEqual(400_000);
  expect(summary.conversations + summary.conversations_left_out).toBe(69);
  expect(summary.conversations_left_out).toBeGreaterThan(20);

  const expectedNotice = `omits ${summary.conversations_left_out} conversations`;
  expect((await runQuery("overview")).notices).toEqual([expect.stringContaining(expectedNotice)]);
  expect((await workspace.run("view", "--out", "page.html", "--max-size", "0.4")).stderr).toContain(expectedNotice);
  expect((await runQuery("runs", { grader: "preflight" })).counts).toMatchObject({ pass: 65, fail: 4 });

  const flips = (await runQuery("diff", { a: "recorded", b: "preflight" })).page.items;
  const details = await Promise.all(flips.map(({ key }) => runQuery("run", { key, b: "preflight" })));
  expect(details).toMatchObject([
    { run: { task: "huge" }, conversation: null },
    { run: { task: "kettle" }, conversation: { turns: expect.any(Array) } },
    { run: { task: "lamp" }, conversation: { turns: expect.any(Array) } },
  ]);
});
