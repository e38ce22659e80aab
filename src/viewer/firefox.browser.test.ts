// Puppeteer drives a stock Firefox over WebDriver BiDi. Playwright needs commands that Firefox ESR lacks.
import puppeteer, { type Browser } from "puppeteer-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { expectPolled, findExecutable, PAGE_KINDS } from "./browser.test-support.ts";
import { createGradedWorkspace, createRun, RUNS } from "./test-support.ts";

let browser: Browser;

beforeAll(async () => {
  const executablePath = findExecutable("FIREFOX", ["firefox-esr", "firefox"]);
  const defaultViewport = { width: 1400, height: 800 };
  browser = await puppeteer.launch({ browser: "firefox", executablePath, defaultViewport, timeout: 100_000 });
});
afterAll(() => browser?.close());

test.each(PAGE_KINDS)("%s leads to a flip, its evidence, a label and a search hit", async (_, createPageUrl) => {
  // The long message makes a shared file compress its conversations.
  const messages = [{ role: "user", content: "Hello there. ".repeat(10_000) }];
  const workspace = await createGradedWorkspace([...RUNS, createRun("beta", "rug", 0, { messages })]);
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  onTestFinished(() => page.close());
  const expectTexts = (selector) =>
    expectPolled(() => page.$$eval(selector, (elements) => elements.map((element) => element.textContent)));
  const waitForRun = (id) => expectTexts(".run[aria-busy=false] .run-metadata code").toEqual([id]);

  await page.goto(await createPageUrl(workspace));
  await expectTexts(".rates .rate").toEqual(["80.0%", "75.0%"]);
  await page.click("nav a:nth-child(2)");
  await expectTexts(".matrix button").toEqual(["5", "2", "1", "1"]);
  await waitForRun("alpha-kettle-1");
  await expectTexts(".task mark").toEqual(["Never cancel the order"]);
  await page.keyboard.press("e");
  await expectTexts("li:focus .call.cited code b").toEqual(["cancel_order"]);

  await page.keyboard.type("fjp");
  await expectTexts(".run-list em").toEqual(["labelled fail", "labelled pass"]);
  await expectTexts(".agreement").toEqual(["preflight on 2 labels · precision 50.0% (1/2) · recall 100.0% (1/1)"]);

  await page.keyboard.type('/"kettle depot"');
  await waitForRun("alpha-kettle-1");
  const getHits = () => page.evaluate(() => Array.from(CSS.highlights.get("search") ?? [], String));
  await expectPolled(getHits).toEqual(["kettle depot"]);
  await page.reload();
  await expectTexts(".run-list em").toEqual(["labelled fail"]);
  expect(errors).toEqual([]);
});
