import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { createToolCall, createWorkspace, parseLines } from "../test-support.ts";
import { expectPolled, PAGE_KINDS, useChromium } from "./browser.test-support.ts";
import { createGradedWorkspace, createRun, createSessionLog, MARKUP, RUNS, writeSharedFile } from "./test-support.ts";

const openPage = useChromium();

function createMessages(length) {
  return Array.from({ length }, (_, turn) => ({ role: turn % 2 ? "assistant" : "user", content: `Message ${turn}` }));
}

describe.each(PAGE_KINDS)("%s", (_, createPageUrl) => {
  test("leads from the scoreboard to a flip, its evidence, a label and a search hit", async () => {
    const url = await createPageUrl(await createGradedWorkspace());
    const { page, keyboard, expectTexts, waitForRun } = await openPage(url);
    await expectTexts(".rates .rate").toEqual(["75.0%", "75.0%"]);
    await page.getByLabel("Combine “under” with").selectOption("preflight");
    await expectTexts(".rates .rate").toEqual(["50.0%", "50.0%"]);
    await expectPolled(() => page.locator(".curve").count()).toBe(2);

    await page.getByRole("link", { name: "Diff" }).click();
    await expectTexts(".matrix button").toEqual(["4", "2", "1", "1"]);
    await page.getByRole("button", { name: "fail to pass: 1" }).click();
    await waitForRun("alpha-lamp-1");
    await page.getByRole("button", { name: "pass to fail: 2" }).click();
    await waitForRun("alpha-kettle-1");
    await expectTexts(".verdict > header .badge").toEqual(["pass", "fail"]);
    await expectTexts(".task mark").toEqual(["Never cancel the order"]);
    await keyboard.press("e");
    await expectTexts("li:focus .evidence[data-turn='1'] .call.cited code b").toEqual(["cancel_order"]);

    await expectTexts(".call pre").toEqual([]);
    await keyboard.press("o");
    await expectTexts(".call pre").toEqual([RUNS[1].messages[2].content]);
    await keyboard.press("j");
    await waitForRun("beta-lamp-0");
    await page.reload();
    await waitForRun("beta-lamp-0");
    await keyboard.press("k");
    await waitForRun("alpha-kettle-1");
    await keyboard.press("f");
    await expectTexts(".run-list em").toEqual(["labelled fail"]);

    await page.getByLabel("Search").fill('"lamp depot"');
    await waitForRun("beta-lamp-0");
    await expectPolled(() => page.evaluate(() => Array.from(CSS.highlights.get("search") ?? [], String))).toEqual([
      "lamp depot",
    ]);
    expect(page.url()).toContain("q=%22lamp+depot%22");
  });

  test("labels a run with one key, persists the label and downloads it for `rescore validate`", async () => {
    const workspace = await createGradedWorkspace();
    const { page, keyboard, expectTexts, waitForRun } = await openPage(await createPageUrl(workspace), "view=diff");
    await waitForRun("alpha-kettle-1");
    await keyboard.press("f");
    await expectTexts(".label-buttons [aria-pressed=true]").toEqual(["fail f"]);
    await keyboard.press("j");
    await waitForRun("beta-lamp-0");
    await keyboard.press("p");
    await expectTexts(".run-list em").toEqual(["labelled fail", "labelled pass"]);
    await keyboard.press("u");
    await expectTexts(".run-list em").toEqual(["labelled fail"]);

    await page.reload();
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: "Download 1 label" }).click(),
    ]);
    const labelsPath = workspace.write("downloaded.jsonl", readFileSync(await download.path()));
    expect(parseLines(readFileSync(labelsPath, "utf8"))).toMatchObject([
      { id: "alpha-kettle-1", grader: "preflight", outcome: "fail" },
    ]);
    const validation = await workspace.json("validate", "--grader", "preflight", "--labels", labelsPath);
    expect(validation).toMatchObject({ disagreements: [], for_other_graders: 0 });

    await page.getByLabel("to", { exact: true }).selectOption("recorded");
    await expectTexts(".matrix button").toEqual(["6", "0", "0", "2"]);
    await expectTexts(".run-list em").toEqual([]);
  });

  test("stores a search in the URL, ignores shortcuts while typing, and renders markup as text", async () => {
    const url = await createPageUrl(await createGradedWorkspace());
    const { page, keyboard, expectTexts, waitForRun } = await openPage(url, "view=runs");
    await waitForRun("alpha-kettle-0");
    await keyboard.press("/");
    await keyboard.type("beta-lamp-1");
    await waitForRun("beta-lamp-1");
    expect(page.url()).toContain("q=beta-lamp-1");
    await expectTexts(".run-list em").toEqual([]);
    await expectTexts(".message .prose").toEqual([`${MARKUP} My key is [masked]`]);
    expect(await page.locator("img").count()).toBe(0);
  });

  test("navigates the grid by keyboard to a stale run and its state diff, on a narrow dark screen", async () => {
    const workspace = await createGradedWorkspace();
    await workspace.grade("db-outcome");
    await workspace.output("invalidate", "--id", "beta-lamp-0", "--reason", "outage");
    const url = await createPageUrl(workspace);
    const options = { viewport: { width: 380, height: 700 }, colorScheme: "dark" };
    const { page, keyboard, expectTexts, waitForRun } = await openPage(url, "grader=db-outcome", options);
    const getPageWidth = () => page.evaluate(() => document.documentElement.scrollWidth);
    await expectTexts(".grid .stale").toEqual([
      expect.stringMatching(/^beta · task lamp: 1 pass · 1 fail · 1 invalidated: .*outage/),
    ]);
    expect(await getPageWidth()).toBe(380);

    await page.locator(".grid a[tabindex='0']").focus();
    for (const key of ["ArrowRight", "ArrowDown", "Enter"]) await keyboard.press(key);
    await waitForRun("beta-lamp-0");
    await expectTexts(".run .notice").toEqual([expect.stringContaining("outage")]);
    await expectTexts(".state-diff tbody tr > :nth-child(-n+3)").toEqual(["order.status", '"open"', '"cancelled"']);
    expect(await getPageWidth()).toBe(380);

    const getBackgroundColor = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const darkBackgroundColor = await getBackgroundColor();
    await page.getByRole("button", { name: "Theme: auto" }).click();
    await page.getByRole("button", { name: "Theme: light" }).waitFor();
    expect(await getBackgroundColor()).not.toBe(darkBackgroundColor);
  });

  test("renders Markdown, commands, checks, edits and patches, and jumps by the outline", async () => {
    const patch = "*** Begin Patch\n*** Update File: b.ts\n@@\n-one\n+two\n*** End Patch";
    const messages = [
      { role: "user", content: "Fix the build" },
      ...createToolCall("Write", { file_path: "a.ts", content: "keep\nold\n" }, "ok"),
      ...createToolCall("Bash", { command: "pytest" }, "\u001b[31m1 failed\u001b[0m, 2 passed in 0.1s"),
      ...createToolCall("Edit", { file_path: "a.ts", old_string: "keep\nold", new_string: "keep\nnew" }, "ok"),
      ...createToolCall("apply_patch", { input: patch }, "ok"),
      { role: "assistant", content: "**Done**: ![x](x.png) [y](y.html) <b>z</b>" },
    ];
    const url = await createPageUrl(await createGradedWorkspace([createRun("alpha", "lamp", 0, { messages })]));
    const { page, expectTexts } = await openPage(url, "view=runs");
    await expectTexts(".markdown strong").toEqual(["Done"]);
    expect(await page.locator(".markdown :is(img, a, b)").count()).toBe(0);
    await expectTexts(".command").toEqual(["pytest"]);
    await expectTexts(".ansi-red").toEqual(["1 failed"]);
    await expectTexts(".diff :is(.removed, .added)").toEqual(["-old\n", "+new\n", "-one\n", "+two\n"]);
    await expectTexts(".last-checks .badge").toEqual(["test failed"]);
    await expectTexts(".outline-text").toEqual(["Fix the build", "a.ts", "pytest", "a.ts", "b.ts"]);
    await page.locator(".outline-entry", { hasText: "pytest" }).click();
    await expectTexts("li:focus .call .badge").toEqual(["test failed"]);
  });

  test("titles a coding session by its prompt, outlines its time and tokens, and links its claims", async () => {
    const workspace = createWorkspace();
    await workspace.grade("silent-completion", workspace.write("session.jsonl", createSessionLog()));
    const { page, expectTexts } = await openPage(await createPageUrl(workspace));
    await expectTexts(".grid tbody th").toEqual(["Fix the parser"]);
    await page.getByRole("link", { name: "Runs" }).click();
    await expectTexts(".run-title, .run-heading h2").toEqual(["Fix the parser", "Fix the parser"]);
    await expectTexts(".task, .change-reasons").toEqual([]);
    await expectTexts(".outline-entry:has(.outline-usage) > :nth-child(n+3)").toEqual([
      ...["Fix the parser", "1m 05s · 3K tokens in · 60 out"],
      ...["Find the bug", "10s · 1K tokens in · 20 out"],
      ...["Add a test", "20s · 2K tokens in · 40 out"],
    ]);
    await expectTexts(".outline-entry.nested b").toEqual(["Subagent"]);

    await expectTexts(".claims .badge").toEqual(["supported", "contradicted"]);
    for (const [status, output] of [
      ["supported", "3 passed in 0.1s"],
      ["contradicted", "1 failed, 3 passed in 0.1s"],
    ]) {
      await page.locator(".claims > li", { hasText: status }).getByRole("button").click();
      await expectTexts("li:focus .collapsible pre").toEqual([output]);
    }
  });

  test("says that a transcript is incomplete, and shows a command's output without its header", async () => {
    const output = "Chunk ID: 1a\nWall time: 0.1 seconds\nProcess exited with code 2\nOutput:\nno such file";
    const items = [
      { type: "message", role: "user", content: [{ type: "input_text", text: "List the files" }] },
      { type: "function_call", name: "exec_command", call_id: "c", arguments: '{"cmd": "ls src"}' },
      { type: "function_call_output", call_id: "c", output },
      { type: "hologram", name: "project", call_id: "d", arguments: "{}" },
    ];
    const workspace = createWorkspace();
    const lines = items.map((payload) => ({ type: "response_item", payload }));
    await workspace.output("import", workspace.write("rollout.jsonl", lines));
    const { page, expectTexts } = await openPage(await createPageUrl(workspace), "view=runs");
    await expectTexts(".run-heading .stale").toEqual(["incomplete transcript"]);
    await expectTexts(".run .warnings li").toEqual([expect.stringMatching(/^This transcript may be .*hologram/)]);
    await expectTexts(".call .badge, .call .collapsible pre").toEqual(["exit code 2", "no such file"]);
    await page.getByRole("button", { name: "Show source text" }).click();
    await expectTexts(".call .collapsible pre").toEqual([output]);
  });

  test("finds and marks a phrase of 4,000 characters", async () => {
    const phrase = Array.from({ length: 700 }, (_, index) => `w${1000 + index}`).join(" ");
    const messages = [{ role: "user", content: `Before ${phrase.replace("w1350 ", "**w1350**\n")} after` }];
    const workspace = await createGradedWorkspace([...RUNS, createRun("gamma", "long", 0, { messages })]);
    const { page, waitForRun } = await openPage(await createPageUrl(workspace), "view=runs");
    await page.getByLabel("Search").fill(`"${phrase}"`);
    await waitForRun("gamma-long-0");
    const getHits = () => page.evaluate(() => Array.from(CSS.highlights.get("search") ?? [], String));
    await expectPolled(getHits).toEqual([phrase.replace("w1350 ", "w1350\n")]);
  });

  test("opens a linked flip at its evidence at 420 px, and scrolls to hidden search hits", async () => {
    const messages = [...createMessages(300), ...createToolCall("cancel_order"), ...createMessages(50)];
    messages[101] = { role: "assistant", content: "I’ve **issued** the\nrefund." };
    messages[200] = { role: "user", content: "I've issued the refund?" };
    const workspace = await createGradedWorkspace([createRun("alpha", "long", 0, { messages })]);
    const [{ key }] = await workspace.json("list");
    const { page, keyboard, expectTexts } = await openPage(await createPageUrl(workspace), `view=diff&key=${key}`, {
      viewport: { width: 420, height: 800 },
    });
    const expectOnScreen = (selector) =>
      expectPolled(async () => {
        const { y } = await page.locator(selector).boundingBox();
        return y >= 0 && y < 800;
      }).toBe(true);
    await expectOnScreen(".call.cited");
    await expectOnScreen(".run-header");

    await page.getByLabel("Search").fill(`"i've issued the refund"`);
    await expectOnScreen("[data-turn='101']");
    const getHits = () => page.evaluate(() => Array.from(CSS.highlights.get("search") ?? [], String));
    await expectPolled(getHits).toEqual(["I’ve issued the\nrefund", "I've issued the refund"]);
    await keyboard.press("Enter");
    await keyboard.press("n");
    await expectTexts("li:focus .prose").toEqual(["I've issued the refund?"]);
  });

  test("queues key presses, labels the grader that a diff adds, and shows the figures of `validate`", async () => {
    const runs = Array.from({ length: 6 }, (_, index) => createRun("alpha", `t${index}`, 0, { cancelsOrder: true }));
    const workspace = await createGradedWorkspace(runs);
    const { page, keyboard, expectTexts, waitForRun } = await openPage(
      await createPageUrl(workspace),
      "view=diff&b=recorded%2Bpreflight",
    );
    await waitForRun("alpha-t0-0");
    for (const key of "fjfjpjfjpjf") await keyboard.press(key);
    await expectTexts(".run-list em").toEqual(
      ["fail", "fail", "pass", "fail", "pass", "fail"].map((outcome) => `labelled ${outcome}`),
    );
    await expectTexts(".agreement").toEqual(["preflight on 6 labels · precision 66.7% (4/6) · recall 100.0% (4/4)"]);
    expect(page.url()).toContain("label_for=preflight");
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: "Download 6 labels" }).click(),
    ]);
    const labelsPath = workspace.write("downloaded.jsonl", readFileSync(await download.path()));
    expect(await workspace.json("validate", "--grader", "preflight", "--labels", labelsPath)).toMatchObject({
      precision: { count: 4, of: 6 },
      recall: { count: 4, of: 4 },
    });
  });

  test("marks carried-forward rows, restores the scroll offset on Back, and drops filters between views", async () => {
    const workspace = await createGradedWorkspace();
    for (const name of ["first", "second"]) await workspace.json("snapshot", name, "--grader", "recorded");
    const { page, expectTexts, waitForRun } = await openPage(await createPageUrl(workspace), "grader=snapshot:second", {
      viewport: { width: 1000, height: 300 },
    });
    await expectPolled(() => page.locator(".grid .flag-carried").count()).toBe(4);
    await page.locator(".rules").waitFor();
    const cell = page.locator(".grid a").first();
    await cell.scrollIntoViewIfNeeded();
    const getOffset = () =>
      page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => resolve(scrollY))));
    const offset = await getOffset();
    expect(offset).toBeGreaterThan(0);
    await cell.click();
    await waitForRun("alpha-kettle-0");
    await expectTexts(".run .carried").toEqual(["carried forward age unknown; published before, in first"]);
    expect(await page.getByRole("link", { name: "Diff" }).getAttribute("href")).not.toContain("kettle");
    await page.goBack();
    await expectPolled(getOffset).toBe(offset);
  });

  test("navigates across pages, and renders only part of a run with 10,000 turns", async () => {
    const messages = [...createMessages(6000), ...createToolCall("cancel_order"), ...createMessages(3998)];
    const workspace = await createGradedWorkspace([
      ...Array.from({ length: 100 }, (_, index) => createRun("alpha", `t${index}`, 0, { cancelsOrder: true })),
      createRun("alpha", "long", 0, { cancelsOrder: true, messages }),
    ]);
    const url = await createPageUrl(workspace);
    const { page, keyboard, expectTexts, waitForRun } = await openPage(url, "view=diff&page=2");
    await waitForRun("alpha-long-0");
    expect(await page.locator(".message").count()).toBeLessThan(100);
    await page.getByRole("button", { name: "turn 6000" }).click();
    await expectTexts("li:focus .call.cited code b").toEqual(["cancel_order"]);
    await page.locator(".gap button").first().click();
    await expectPolled(() => page.locator("[data-turn='219']").count()).toBe(1);
    await keyboard.press("k");
    await waitForRun("alpha-t99-0");
    await keyboard.press("j");
    await waitForRun("alpha-long-0");
  });
});

test("a shared file that omits conversations says that its search is partial", async () => {
  const createMessage = () => ({ role: "user", content: randomBytes(300_000).toString("hex").replace(/.{8}/g, "$& ") });
  const workspace = await createGradedWorkspace([createRun("alpha", "lamp", 0, { messages: [createMessage()] })]);
  const { path } = await writeSharedFile(workspace, "--max-size", "0.4");
  const { expectTexts } = await openPage(pathToFileURL(path).href, "view=runs&q=lamp");
  await expectTexts(".banner").toContainEqual(expect.stringContaining("This search is partial"));
});
