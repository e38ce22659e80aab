import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { startViewer, writeSharedFile } from "./test-support.ts";

const DISABLED_FEATURES = ["gpu", "quic", "background-networking", "component-update", "sync"];
const POLL_TIMEOUT_MS = 30_000;

/** The two ways to open the page, each with a function that returns its URL for a workspace. */
export const PAGE_KINDS = [
  ["a served page", async (workspace) => (await startViewer(workspace)).url],
  ["a shared file", async (workspace) => pathToFileURL((await writeSharedFile(workspace)).path).href],
];

/** Returns the value of the environment variable `variable`, or else the path of the first of `programs` on PATH. */
export function findExecutable(variable, programs) {
  const paths = process.env.PATH.split(delimiter).flatMap((directory) => programs.map((name) => join(directory, name)));
  const path = process.env[variable] ?? paths.find((candidate) => existsSync(candidate));
  if (!path) throw new Error(`${programs[0]} was not found on PATH; set ${variable} to its path`);
  return path;
}

export function expectPolled(getValue) {
  return expect.poll(getValue, { timeout: POLL_TIMEOUT_MS });
}

/**
 * Launches Chromium for the current suite. Returns a function that opens `url` with `fragment`. A script
 * error, a policy violation or a request to another URL fails the test.
 */
export function useChromium() {
  let browser: Browser;
  beforeAll(async () => {
    const args = [...DISABLED_FEATURES.map((feature) => `--disable-${feature}`), "--no-first-run"];
    browser = await chromium.launch({ executablePath: findExecutable("CHROMIUM", ["chromium"]), args });
  });
  afterAll(() => browser?.close());
  return async (url, fragment = "", options = {}) => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 800 }, ...options });
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => {
      if (message.type() === "error") errors.push(message.text());
    });
    page.on("request", (request) => {
      if (!request.url().startsWith(url)) errors.push(request.url());
    });
    onTestFinished(async () => {
      await page.close();
      expect(errors).toEqual([]);
    });
    await page.goto(`${url}#${fragment}`);
    const expectTexts = (selector) => expectPolled(() => page.locator(selector).allTextContents());
    /** Waits until the run `id` is loaded, so that keyboard shortcuts act on it. */
    const waitForRun = (id) => expectTexts(".run[aria-busy=false] .run-metadata code").toEqual([id]);
    return { page, keyboard: page.keyboard, expectTexts, waitForRun };
  };
}
