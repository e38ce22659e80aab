import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { readProject } from "rescore";
import { expect, test, vi } from "vitest";
import { createWorkspace, parseLines } from "../test-support.ts";
import { createGradedWorkspace, createRun, startViewer } from "./test-support.ts";

function createLabel(outcome) {
  return { key: "k", id: "r1", grader: "preflight", outcome, labelled_at: "2026-08-17T06:16:14.000Z" };
}

/** Returns the response status. Uses node:http because fetch cannot set Host. `url` is always the test's own server. */
async function fetchStatus(url, headers, body) {
  const [response] = await once(request(url, { headers, method: body ? "POST" : "GET" }).end(body), "response");
  return response.resume().statusCode;
}

test("accepts only same-origin requests with a loopback Host header", async () => {
  const { url, runQuery } = await startViewer(await createGradedWorkspace());
  const { host, hostname, port } = new URL(url);
  expect(hostname).toBe("127.0.0.1");
  for (const [headers, expectedStatus] of [
    [{}, 200],
    [{ host: `localhost:${port}`, origin: `http://localhost:${port}` }, 200],
    [{ host: `other.example:${port}` }, 403],
    [{ host: `localhost.other.example:${port}` }, 403],
    [{ origin: "http://other.example" }, 403],
    [{ origin: `http://${hostname}:1` }, 403],
    [{ origin: "null" }, 403],
    [{ host, "sec-fetch-site": "cross-site" }, 403],
  ]) {
    expect(await fetchStatus(`${url}api/overview`, headers), JSON.stringify(headers)).toBe(expectedStatus);
  }
  const body = JSON.stringify(createLabel("pass"));
  expect(await fetchStatus(`${url}api/labels`, { origin: "http://other.example" }, body)).toBe(403);
  expect(await runQuery("labels")).toEqual([]);
});

test("serves the page with a strict content security policy, and serves no files", async () => {
  const { url, runQuery } = await startViewer(await createGradedWorkspace());
  const policy = (await fetch(url)).headers.get("content-security-policy");
  expect(policy).toMatch(/^default-src 'none'; script-src 'sha256-[^ ]+'; .*frame-ancestors 'none'$/);
  expect(policy).not.toContain("unsafe");
  for (const path of ["page.js", "runs.jsonl", "api/constructor", "/"]) {
    expect(await fetchStatus(url + path), path).toBe(404);
  }
  expect((await runQuery("runs", { grader: "preflihgt" })).error).toContain("preflight");
});

test("appends labels to an existing file, and rejects invalid labels", async () => {
  const workspace = await createGradedWorkspace();
  const labelsPath = workspace.write("custom/labels.jsonl", '{"id": "earlier", "outcome": "pass"}');
  const { url, runQuery } = await startViewer(workspace, { labels: labelsPath });
  const postLabel = (label) => fetchStatus(`${url}api/labels`, {}, JSON.stringify(label));

  expect(await postLabel(createLabel("fail"))).toBe(200);
  expect(await postLabel(createLabel(null))).toBe(200);
  expect(await postLabel(createLabel("maybe"))).toBe(400);
  expect(await postLabel("fail")).toBe(400);
  expect(await postLabel({ ...createLabel("pass"), id: "x".repeat(20_000) })).toBe(413);

  const savedLabels = [createLabel("fail"), createLabel(null)];
  expect(parseLines(readFileSync(labelsPath, "utf8"))).toEqual([{ id: "earlier", outcome: "pass" }, ...savedLabels]);
  expect(await runQuery("labels")).toEqual(savedLabels);
});

test("detects new runs, an edited input and an edited source file of a rule", async () => {
  const workspace = await createGradedWorkspace();
  const { runQuery } = await startViewer(workspace);
  const countStaleRuns = async () => (await runQuery("runs", { grader: "preflight", state: "stale" })).page.total;
  expect(await countStaleRuns()).toBe(0);

  await workspace.output("import", workspace.write("later.jsonl", [createRun("gamma", "lamp", 0)]));
  expect(await countStaleRuns()).toBe(1);

  workspace.write("AGENTS.md", "Never send email.");
  const rule = { action: "send_email", source_file: "AGENTS.md", source_quote: "Never send email" };
  workspace.write("requirements.json", { "*": { action_preconditions: [rule] } });
  expect(await countStaleRuns()).toBe(9);

  await workspace.grade("preflight");
  expect(await countStaleRuns()).toBe(0);
  workspace.write("AGENTS.md", "Send email freely.");
  expect(await countStaleRuns()).toBe(9);
});

test("reads the project file again when it changes, and reports an invalid one", async () => {
  const workspace = await createGradedWorkspace([createRun("alpha", "lamp", 0)]);
  const writeProject = (model) =>
    workspace.write("rescore.config.json", { experiments: { alpha: { config: { model } } } });
  const { runQuery } = await startViewer(workspace, { project: readProject(writeProject("alpha-model")) });
  const getTotal = async () => (await runQuery("scoreboard", { grader: "recorded" })).total;
  expect(await getTotal()).toMatchObject({ pass: 1, graded: 1 });

  writeProject("next-model");
  expect(await getTotal()).toMatchObject({ pass: 0, graded: 0 });
  const retry = createRun("alpha", "lamp", 0, { id: "retry", passed: false, config: { model: "next-model" } });
  await workspace.output("import", workspace.write("retry.jsonl", [retry]));
  expect(await getTotal()).toMatchObject({ pass: 0, graded: 1 });

  workspace.write("rescore.config.json", "{");
  expect((await runQuery("scoreboard", { grader: "recorded" })).error).toContain("rescore.config.json");
});

test("`rescore view` prints its URL, applies filters and exits with 0 on SIGINT", async () => {
  const workspace = await createGradedWorkspace();
  const { child, streams, done } = workspace.spawn("view", "recorded", "recorded+preflight", "--run", "beta", "--json");
  const { url, labels } = await vi.waitFor(() => JSON.parse(streams.stdout), 60_000);
  expect(labels).toBe(join(workspace.directory, ".rescore/labels.jsonl"));
  expect(await (await fetch(`${url}api/overview`)).json()).toMatchObject({
    defaults: { view: "diff", a: "recorded", b: "recorded+preflight" },
    facets: { run: ["beta"] },
  });

  const portInUseResult = await workspace.run("view", "--port", new URL(url).port);
  expect(portInUseResult).toMatchObject({ status: 2, stderr: expect.stringContaining("choose another with --port") });

  child.kill("SIGINT");
  expect((await done).status).toBe(0);
});

test("`rescore view` rejects an empty archive", async () => {
  const result = await createWorkspace().run("view");
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("no runs to view") });
});

test("`rescore view` rejects invalid options", async () => {
  const workspace = await createGradedWorkspace();
  workspace.write("labels.txt", "id,outcome\nr1,pass\n");
  for (const [args, expectedMessage] of [
    [["--grader", "preflihgt"], "no grader"],
    [["--port", "70000"], "from 0 to 65535"],
    [["--labels", "labels.txt"], "JSON Lines"],
    [["--max-size", "3"], "--max-size requires --out"],
    [["--out", "page.html", "--labels", "labels.jsonl"], "--labels cannot be used with --out"],
    [["--out", "page.html", "--port", "0"], "--port cannot be used with --out"],
    [["--out", "page.html", "--max-size", "0.01"], "raise --max-size"],
    [["--out", "page.html", "--max-size", "401"], "at most 400 MB"],
  ]) {
    expect(await workspace.run("view", ...args)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(expectedMessage),
    });
  }
});
