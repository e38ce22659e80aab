import { expect, onTestFinished, test, vi } from "vitest";
import { createWorkspace } from "../test-support.ts";
import { createApiError, createMessage, FAIL, getPromptText, NO_RESPONSE, PASS, setUpJudge } from "./test-support.ts";

const BATCH = ["--batch", "--max-cost", "5"];
const getOrderId = (params) => Number(/Where is order (\d+)/.exec(getPromptText(params))[1]);

test("results are matched by ID and billed at half price, and the next command resends failed requests", async () => {
  const results = [
    createMessage(PASS),
    createMessage(FAIL),
    { type: "expired" },
    createApiError(500, "api_error"),
    { type: "canceled" },
    createMessage("{"),
    createMessage(PASS, { stop_reason: "max_tokens" }),
  ];
  const { api, runJudge, workspace } = await setUpJudge(results.length, (params) => results[getOrderId(params)]);
  api.pollsUntilEnded = 1;
  expect((await runJudge(...BATCH)).spending.spent_usd).toBeCloseTo((4 * 0.003) / 2, 9);
  const outcomes = (await workspace.getVerdicts("judge")).map(({ outcome, label }) => label ?? outcome);
  expect(outcomes).toEqual(["pass", "fail", "api-error", "api-error", "api-error", "bad-reply", "cut-off"]);

  api.answer = () => createMessage(PASS);
  expect(await runJudge(...BATCH)).toMatchObject({ status: 0, pass: 6, fail: 1 });
  expect(api.batches.map(({ requests }) => requests.length)).toEqual([7, 5]);
});

async function killDuringBatch() {
  const fixture = await setUpJudge(3);
  fixture.api.pollsUntilEnded = Number.POSITIVE_INFINITY;
  const { child, done } = fixture.workspace.spawn("--grader", "judge", "--rubric", "rubric.md", ...BATCH);
  await vi.waitUntil(() => fixture.api.batches[0]?.pollCount > 1, 60_000);
  child.kill("SIGKILL");
  await done;
  fixture.api.pollsUntilEnded = 0;
  return fixture;
}

/** Leaves a batch open without a child process, by rejecting its first poll. */
async function abandonBatch() {
  const fixture = await setUpJudge(3);
  fixture.api.intercept = ({ method }) => (method === "GET" ? createApiError(401, "authentication_error") : undefined);
  await fixture.runJudge(...BATCH);
  fixture.api.intercept = () => undefined;
  return fixture;
}

test.each([
  [BATCH, killDuringBatch],
  [["--batch"], abandonBatch],
  [["--max-cost", "5"], abandonBatch],
])("%j collects an open batch and does not ask again", async (flags, openBatch) => {
  const { api, runJudge } = await openBatch();
  const callCount = api.callCount;
  expect(await runJudge()).toMatchObject({ error: 3, spending: { requests: 0, waiting: 3 } });
  expect(api.callCount).toBe(callCount);
  expect(await runJudge(...flags)).toMatchObject({ status: 0, fail: 3 });
  expect([api.batches.length, api.requests.length]).toEqual([1, 3]);
});

test("a batch remains open while it cannot be read, and is closed once the API returns 404", async () => {
  const { api, runJudge } = await abandonBatch();
  api.intercept = () => createApiError(401, "authentication_error");
  expect(await runJudge(...BATCH)).toMatchObject({ error: 3 });
  api.intercept = () => undefined;
  api.batches.length = 0;
  expect(await runJudge(...BATCH)).toMatchObject({ error: 3, spending: { waiting: 3 } });
  expect(await runJudge(...BATCH)).toMatchObject({ fail: 3, spending: { requests: 3 } });
});

test("a batch is limited by the cap, and another is sent while budget remains", async () => {
  const { api, runJudge } = await setUpJudge(8, () =>
    createMessage(FAIL, { usage: { input_tokens: 0, output_tokens: 6000 } }),
  );
  const { spending, fail, error } = await runJudge("--batch", "--max-cost", "0.16");
  expect(api.batches.map(({ requests }) => requests.length)).toEqual([3, 1]);
  expect([fail, error, spending.stopped, spending.spent_usd]).toEqual([4, 4, "cap", expect.closeTo(0.12)]);
});

test("batch creation is retried after a rate limit, but not after a timeout", async () => {
  const { api, runJudge } = await setUpJudge(2);
  api.intercept = () =>
    api.callCount === 1 ? createApiError(429, "rate_limit_error", "wait", { "retry-after": "0" }) : NO_RESPONSE;
  const { spending, error } = await runJudge(...BATCH, "--request-timeout", "1");
  expect([api.callCount, error]).toEqual([2, 2]);
  expect(spending.unconfirmed_usd).toBeCloseTo(spending.worst_case_usd, 9);
});

/** Moves the clock past the time for which a new batch may be absent from the list. */
function skipListingDelay() {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 10_000, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

test("a batch whose creation was interrupted is found among others of its size, and is not sent again", async () => {
  const { api, runJudge, workspace } = await setUpJudge(2);
  Object.assign(api, { dropsCreateResponse: true, pollsUntilEnded: -1 });
  const { child, done } = workspace.spawn("--grader", "judge", "--rubric", "rubric.md", ...BATCH);
  await vi.waitUntil(() => api.batches.length > 0, 60_000);
  child.kill("SIGKILL");
  await done;
  const [batch] = api.batches;
  const requests = batch.requests.map((request, index) => ({ ...request, custom_id: `other-${index}` }));
  api.batches.push({ ...batch, id: "msgbatch_other", requests });
  skipListingDelay();
  expect(await runJudge(...BATCH)).toMatchObject({ status: 0, fail: 2 });
  expect(api.batches).toHaveLength(2);
});

test("a batch that the API never accepted is sent by the next command", async () => {
  const { api, runJudge } = await setUpJudge(2);
  Object.assign(api, { intercept: () => createApiError(502, "api_error"), pollsUntilEnded: -1 });
  expect(await runJudge(...BATCH)).toMatchObject({ error: 2 });
  api.intercept = () => undefined;
  skipListingDelay();
  expect(await runJudge(...BATCH)).toMatchObject({ status: 0, fail: 2 });
  expect(api.batches).toHaveLength(1);
});

test("an open batch survives a merge and a 404 under another key, until it is discarded", async () => {
  const { api, url, workspace } = await abandonBatch();
  const other = createWorkspace({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "made-up-other-key" });
  await other.output("merge", workspace.db);
  api.intercept = () => createApiError(404, "not_found_error");
  const getSpending = async (...flags) => {
    const rubric = `${workspace.directory}/rubric.md`;
    const { stdout } = await other.run("--grader", "judge", "--rubric", rubric, ...BATCH, "--json", ...flags);
    return JSON.parse(stdout).results[0].spending;
  };
  expect(await getSpending()).toMatchObject({ waiting: 3, requests: 0 });
  expect(await getSpending()).toMatchObject({ waiting: 3, requests: 0 });
  expect(await getSpending("--discard-batches")).toMatchObject({ waiting: 0, requests: 3 });
});
