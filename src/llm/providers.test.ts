import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { createCitation, createJudgement, FAIL, PASS, setUpJudge } from "./test-support.ts";

const PAID = ["--max-cost", "5", "--price", "2,10"];
const USAGE = { prompt_tokens: 1000, completion_tokens: 100 };

const createCompletion = (reply, finish_reason = "stop", usage = USAGE) => ({
  choices: [{ finish_reason, message: { content: typeof reply === "string" ? reply : JSON.stringify(reply) } }],
  usage,
});

/** Starts a mock Chat Completions server, and points every OpenAI-compatible provider of a judge workspace at it. */
async function setUpProviders(runCount, answer = () => createCompletion(FAIL)) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await json(request) });
    const { status = 200, headers, ...payload } = answer(requests.length);
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(payload));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  const env = {
    OPENAI_API_KEY: "made-up-openai-key",
    OPENAI_ORG_ID: "made-up-openai-organization",
    OPENAI_CUSTOM_HEADERS: "x-gateway: made-up-openai-header",
    OPENROUTER_API_KEY: "made-up-router-key",
  };
  for (const prefix of ["OPENAI", "OPENROUTER", "OLLAMA", "VLLM", "LLAMA_CPP", "OPENAI_COMPATIBLE"]) {
    env[`${prefix}_BASE_URL`] = url;
    env[`${prefix}_API_KEY`] ??= "";
  }
  return { requests, ...(await setUpJudge(runCount, undefined, env)) };
}

test("each provider receives only its own key and headers", async () => {
  const { requests, api, runJudge } = await setUpProviders(1);
  for (const provider of ["openai", "openrouter", "ollama", "vllm", "llama-cpp", "openai-compatible"]) {
    expect(await runJudge("--model", `${provider}/vendor/name`, ...PAID)).toMatchObject({ fail: 1 });
  }
  const [openai, openrouter, ...keyless] = requests;
  expect(openai).toMatchObject({
    url: "/v1/chat/completions",
    headers: { authorization: "Bearer made-up-openai-key" },
    body: { model: "vendor/name", max_completion_tokens: 8192, response_format: { type: "json_schema" } },
  });
  expect(openrouter).toMatchObject({ headers: { authorization: "Bearer made-up-router-key" } });
  expect(JSON.stringify(openrouter)).not.toContain("made-up-openai");
  expect(keyless.map(({ body }) => body.max_tokens)).toEqual([8192, 8192, 8192, 8192]);
  expect(JSON.stringify(keyless)).not.toMatch(/made-up|Bearer/);
  expect(api.callCount).toBe(0);
});

test("a local model needs no price, and its replies are cached", async () => {
  const { requests, runJudge } = await setUpProviders(2);
  const flags = ["--model", "llama-cpp/small", "--max-cost", "0"];
  expect(await runJudge(...flags)).toMatchObject({ fail: 2, spending: { spent_usd: 0, stopped: null } });
  expect(await runJudge(...flags, "--option", "max_tokens=99")).toMatchObject({ fail: 2, spending: { cached: 2 } });
  expect(requests).toHaveLength(2);
});

test("the replies and verdicts of one server are not reused for another URL", async () => {
  const { requests, runJudge, workspace } = await setUpProviders(1, (count) =>
    createCompletion(count > 1 ? FAIL : PASS),
  );
  const url = workspace.env.VLLM_BASE_URL;
  const results = [];
  for (const baseUrl of [url, `${url}/made-up-token`, `${url}/`]) {
    workspace.env.VLLM_BASE_URL = baseUrl;
    results.push(await runJudge("--model", "vllm/small", "--max-cost", "0"));
  }
  expect(results).toMatchObject([
    { version: 1, pass: 1 },
    { version: 2, fail: 1 },
    { version: 1, pass: 1 },
  ]);
  expect(requests).toHaveLength(2);
  const diff = await workspace.output("diff", "judge@1", "judge@2");
  expect(diff).toContain("model_endpoint");
  expect(diff).not.toContain("made-up-token");
});

test.each([
  [["--model", "openai/paid", "--max-cost", "1"], "no price is known"],
  [["--model", "ollama/large:120b-cloud", "--max-cost", "1"], "no price is known"],
  [["--model", "openai/paid", "--batch", ...PAID], "--batch supports only"],
])("%j is rejected before any request", async (flags, message) => {
  const { requests, runJudge } = await setUpProviders(1);
  expect(await runJudge(...flags)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect(requests).toEqual([]);
});

test.each([
  ["vllm/small", { VLLM_BASE_URL: "localhost:8000" }, "VLLM_BASE_URL must be"],
  ["openai-compatible/small", { OPENAI_COMPATIBLE_BASE_URL: "" }, "OPENAI_COMPATIBLE_BASE_URL must be"],
  ["openrouter/small", { OPENROUTER_API_KEY: "" }, "OPENROUTER_API_KEY must be set"],
])("%s with %j names the variable, and uses no other provider's", async (model, env, message) => {
  const { requests, runJudge, workspace } = await setUpProviders(1);
  Object.assign(workspace.env, env);
  expect(await runJudge("--model", model, ...PAID)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
  expect(requests).toEqual([]);
});

test("the cap counts retries and reasoning tokens", async () => {
  const rateLimit = { status: 429, headers: { "retry-after": "0" }, error: { message: "slow down" } };
  const completion = createCompletion(FAIL, "stop", { ...USAGE, total_tokens: 9000 });
  const { requests, runJudge } = await setUpProviders(4, (count) => (count === 1 ? rateLimit : completion));
  const result = await runJudge("--model", "openai/paid", "--price", "2,10", "--max-cost", "0.2");
  expect(result).toMatchObject({ fail: 2, error: 2, spending: { stopped: "cap" } });
  expect(result.spending.spent_usd).toBeCloseTo(0.164, 9);
  expect(requests).toHaveLength(3);
});

test("an incomplete, ungrounded or truncated exchange is an error", async () => {
  const responses = [
    createCompletion(PASS, "length"),
    createCompletion(PASS, "content_filter"),
    createCompletion(PASS, null),
    { choices: [] },
    createCompletion(createJudgement("fail", createCitation(4, "not in the run"))),
    { status: 400, error: { message: "the request exceeds the available context size" } },
    createCompletion(PASS, "stop", { prompt_tokens: 20, completion_tokens: 9 }),
    createCompletion(PASS, "stop", { prompt_tokens: 4096, completion_tokens: 9 }),
    createCompletion(`<think>${JSON.stringify(PASS)}</think>${JSON.stringify(FAIL)}`),
  ];
  const { runJudge, getLabels } = await setUpProviders(responses.length, (count) => responses[count - 1]);
  const result = await runJudge("--model", "ollama/small", "--max-cost", "0", "--concurrency", "1");
  expect(result).toMatchObject({ pass: 0, fail: 1, error: 8 });
  const expected = ["cut-off", "refused", "bad-reply", "bad-reply", "ungrounded", ...Array(3).fill("too-long")];
  expect((await getLabels()).slice(0, 8)).toEqual(expected);
});

test.each([
  { status: 401, error: { message: "bad key made-up-openai-key" } },
  { status: 429, error: { message: "You exceeded your current quota", code: "insufficient_quota" } },
  { status: 307, headers: { location: "/elsewhere" } },
])("sending stops after status $status, and the key is not stored", async (response) => {
  const { requests, runJudge, workspace } = await setUpProviders(3, () => response);
  expect(await runJudge("--model", "openai/paid", ...PAID)).toMatchObject({ error: 3, spending: { stopped: "api" } });
  expect(requests).toHaveLength(1);
  expect(await workspace.output("export", "--grader", "judge", "--lossless")).not.toContain("made-up-openai-key");
});
