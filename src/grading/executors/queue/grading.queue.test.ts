import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Queue } from "bullmq";
import { expect, onTestFinished, test } from "vitest";
import { createWorkspace, ROOT } from "../../../test-support.ts";
import { createIds, createRuns, getNonPassingVerdicts, waitUntil } from "../test-support.ts";
import { createWorkspaceWithFiles, findFreePort, startServer, startWorker } from "./test-support.ts";

/** Returns the source of a grader that executes `body` and then passes the run. */
function createGraderSource(body = "") {
  return `export default { name: "custom", grade(run) { ${body} return { outcome: "pass" }; } };`;
}

const GRADER_FILES = { "custom.ts": createGraderSource() };

function createProject(files = GRADER_FILES, env = {}) {
  return createWorkspaceWithFiles({ "runs.jsonl": createRuns(createIds(6)), ...files }, env);
}

const getGradeArgs = (url, graders = "custom.ts") => ["runs.jsonl", "--grader", graders, "--queue", url];
const getLastLine = (text) => text.trim().split("\n").at(-1);

test("built-in graders give the same verdicts as locally, and a local run reuses them", async () => {
  const server = await startServer();
  const worker = await startWorker(server, {});
  const graders = ["preflight", "db-outcome", "silent-completion", "asked-and-stopped"];
  const getFixturePath = (name) => join(ROOT, "fixtures", name);
  const args = [join(ROOT, "trajectories"), "--grader", graders.join(), "--domains", getFixturePath("domains")];
  args.push("--requirements", getFixturePath("requirements.json"), "--tasks", getFixturePath("tasks.json"));
  const queueWorkspace = createWorkspace();
  const localWorkspace = createWorkspace();
  const { results } = await queueWorkspace.json(...args, "--queue", server.url);
  expect(results).toEqual((await localWorkspace.json(...args)).results);
  expect(results.filter(({ pass, fail }) => pass > 0 && fail > 0).length).toBeGreaterThan(1);
  for (const grader of graders) {
    expect(await queueWorkspace.getVerdicts(grader)).toEqual(await localWorkspace.getVerdicts(grader));
  }
  expect((await queueWorkspace.json(...args)).results.map(({ graded }) => graded)).toEqual([0, 0, 0, 0]);
  worker.child.kill("SIGTERM");
  const gradedCount = results.reduce((sum, { graded }) => sum + graded, 0);
  expect((await worker.done).stdout).toContain(`Graded ${gradedCount} runs`);
});

test("a worker runs a Python grader with its imports, inputs and timeout", async () => {
  const files = {
    "helper.py": 'SLOW_ID = "r1"',
    "scorer.py": `import time, helper
from pathlib import Path
def grade(run, failing: Path):
    time.sleep(60 if run["id"] == helper.SLOW_ID else 0)
    return 1 / 0 if run["id"] == "r2" else run["id"] != failing.read_text()`,
  };
  const server = await startServer();
  await startWorker(server, files, "--grader", "scorer.py");
  const workspace = createProject({ ...files, "ids.txt": "r4" });
  const args = ["--input", "failing=ids.txt", "--timeout", "3"];
  await workspace.json(...getGradeArgs(server.url, "scorer.py"), ...args);
  expect(await getNonPassingVerdicts(workspace, "scorer")).toMatchObject([
    { id: "r1", outcome: "error", label: "timeout" },
    { id: "r2", outcome: "error", reason: expect.stringMatching(/^ZeroDivisionError.*scorer.py", line 5/s) },
    { id: "r4", outcome: "fail" },
  ]);
  expect(await workspace.grade("scorer.py", ...args)).toMatchObject({ graded: 2, reused: 4 });
});

test("a worker applies the coordinator's timeout, isolates crashes and runs command graders", async () => {
  const files = {
    "custom.ts": createGraderSource(`if (run.id === "r1") for (;;); if (run.id === "r4") process.exit(1);`),
    "scorer.yaml": "name: scorer\ncommand: [node, scorer.cjs]",
    "scorer.cjs": `require("readline").createInterface(process.stdin).on("line", (line) =>
      console.log(JSON.stringify({ key: JSON.parse(line).key, outcome: "pass" })));`,
  };
  const server = await startServer();
  await startWorker(server, files, "--grader", "custom.ts", "scorer.yaml");
  const workspace = createProject(files);
  const { results } = await workspace.json(...getGradeArgs(server.url, "custom.ts,scorer.yaml"), "--timeout", "2");
  expect(results.map(({ pass }) => pass)).toEqual([4, 6]);
  expect(await getNonPassingVerdicts(workspace, "custom")).toMatchObject([
    { id: "r1", outcome: "error", label: "timeout" },
    { id: "r4", outcome: "error", label: "crashed" },
  ]);
});

test("a grader receives other graders' verdicts, and an edited input re-grades only the changed slices", async () => {
  const files = {
    ...GRADER_FILES,
    "reader.ts": `export default {
      name: "reader",
      inputs: { labels: { description: "" } },
      verdicts: () => ["custom"],
      slice: (run, { inputs }) => inputs.labels.data()[run.id],
      grade: (run, { inputs, verdicts }) => ({ outcome: verdicts.custom.outcome, label: inputs.labels.data()[run.id] }),
    };`,
  };
  const server = await startServer();
  await startWorker(server, files, "--grader", "custom.ts,reader.ts");
  const workspace = createProject(files);
  const gradeWithLabels = (labels) => {
    const input = `labels=${workspace.write("labels.json", labels)}`;
    return workspace.grade("reader.ts,custom.ts", "runs.jsonl", "--input", input, "--queue", server.url);
  };
  expect(await gradeWithLabels({ r0: "a", r1: "b" })).toMatchObject({ graded: 6, pass: 6 });
  expect(await gradeWithLabels({ r0: "a", r1: "c" })).toMatchObject({ graded: 1, reused: 5, pass: 6 });
  expect((await workspace.getVerdicts("reader")).map(({ label }) => label)).toEqual(["a", "c", null, null, null, null]);
});

test("a worker uses its own copy of a module input, which must have the same fingerprint", async () => {
  const files = {
    "custom.ts": `export default { name: "custom", inputs: { domain: { description: "", module: true } },
      grade: (run, { inputs }) => ({ outcome: inputs.domain.module }) };`,
    "domain.ts": `export default "fail";`,
  };
  const server = await startServer();
  await startWorker(server, files, "--grader", "custom.ts", "--domain", "domain.ts");
  const workspace = createProject(files);
  const args = [...getGradeArgs(server.url), "--domain", "domain.ts", "--queue-wait", "1"];
  expect((await workspace.json(...args)).results[0].fail).toBe(6);
  workspace.write("domain.ts", `export default "pass";`);
  expect(await workspace.run(...args)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("not started with the same module for domain"),
  });
});

test("the coordinator reports that there is no worker, or why each worker is incompatible", async () => {
  const server = await startServer();
  const workspace = createProject();
  const runCoordinator = () => workspace.run(...getGradeArgs(server.url), "--queue-wait", "1");
  expect(await runCoordinator()).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/no worker is connected to redis:.*rescore worker/),
  });

  await startWorker(server, {});
  await startWorker(server, { "custom.ts": createGraderSource("if (!run.id) return;") }, "--grader", "custom.ts");
  const { status, stderr } = await runCoordinator();
  expect(status).toBe(2);
  expect(getLastLine(stderr)).toMatch(/no worker on .* can run custom/);
  expect(getLastLine(stderr)).toMatch(/its copy has the fingerprint \w{12}, not \w{12}/);
  expect(getLastLine(stderr)).toMatch(/was not started with that grader/);

  const commentedSource = `// Comments are not fingerprinted.\n${createGraderSource()}`;
  await startWorker(server, { "other/custom.ts": commentedSource }, "--grader", "other/custom.ts");
  expect((await runCoordinator()).status).toBe(0);
});

test("if setup fails on a worker, the other workers get its jobs; if it fails on all, the command fails", async () => {
  const files = {
    "custom.ts": `import { existsSync } from "node:fs";
      import { InputError } from "rescore/grader";
      export default {
        name: "custom",
        setup() { if (!existsSync("licence")) throw new InputError("no licence file"); },
        grade: () => ({ outcome: "pass" }),
      };`,
  };
  const server = await startServer();
  await startWorker(server, files, "--grader", "custom.ts");
  const workspace = createProject(files);
  const { status, stderr } = await workspace.run(...getGradeArgs(server.url));
  expect(status).toBe(2);
  expect(getLastLine(stderr)).toMatch(/no worker on .* can run custom .*no licence file/);
  await startWorker(server, { ...files, licence: "" }, "--grader", "custom.ts");
  expect((await workspace.run(...getGradeArgs(server.url))).status).toBe(0);
});

/** Starts a worker, pauses its queue, and starts a coordinator in `workspace`. Returns the first job as `job`. */
async function interceptFirstJob(server, workspace) {
  const redis = server.createClient();
  await startWorker(server, GRADER_FILES, "--grader", "custom.ts");
  const queueKey = await waitUntil(async () => (await redis.keys("rescore:custom-*"))[0]);
  const queue = new Queue(queueKey.split(":")[1], { connection: redis, prefix: "rescore" });
  onTestFinished(() => queue.close());
  await queue.pause();
  const coordinator = workspace.spawn(...getGradeArgs(server.url));
  const job = await waitUntil(async () => (await queue.getJobs())[0]);
  return { redis, queue, coordinator, job };
}

test("a job contains one run and no code, and a worker rejects a job with another fingerprint", async () => {
  const { redis, queue, job } = await interceptFirstJob(await startServer(), createProject());
  expect(job.data.payload.runs).toHaveLength(1);
  expect(JSON.stringify(job.data)).not.toMatch(/data:|file:|custom\.ts|runs\.jsonl/);
  const mismatchedJob = structuredClone(job.data);
  mismatchedJob.config.capability.code = "0".repeat(64);
  await queue.add("grade", mismatchedJob, { jobId: "mismatched" });
  await queue.resume();
  expect(JSON.parse(await waitUntil(() => redis.get("rescore:result:mismatched")))).toMatchObject({
    kind: "rejected",
    reason: expect.stringMatching(/has the fingerprint \w+, not 0{12}/),
  });
});

test("an invalid result is not stored in the archive", async () => {
  const workspace = createProject();
  const { redis, queue, coordinator, job } = await interceptFirstJob(await startServer(), workspace);
  const response = { cacheKey: null, verdict: { outcome: "fail", label: null, retry: 0, detail: "{not JSON" } };
  await redis.set(`rescore:result:${job.id}`, JSON.stringify({ kind: "graded", worker: "broken", response }));
  await job.remove();
  await waitUntil(() => coordinator.streams.stderr.includes("its result is not a valid verdict"));
  await queue.resume();
  expect((await coordinator.done).status).toBe(0);
  expect((await workspace.getVerdicts("custom")).map(({ outcome }) => outcome)).toEqual(Array(6).fill("pass"));
});

test("the next coordinator deletes the jobs of an abandoned queue", async () => {
  const server = await startServer();
  const { redis, queue, coordinator, job } = await interceptFirstJob(server, createProject());
  coordinator.child.kill("SIGKILL");
  await coordinator.done;
  // Simulates the expiry of the queue's lease.
  await redis.del(`rescore:queues:${queue.name}`);
  await createProject().output(...getGradeArgs(server.url, "asked-and-stopped"));
  expect(await redis.exists(queue.toKey(job.id))).toBe(0);
});

test("the password is used, and is never printed or stored", async () => {
  const server = await startServer("hunter2/#");
  const worker = await startWorker(server, GRADER_FILES, "--grader", "custom.ts");
  const workspace = createProject();
  const workspaceWithPassword = createProject(GRADER_FILES, { RESCORE_QUEUE_PASSWORD: "hunter2/#" });
  const runCoordinator = (url) => workspace.spawnSync(...getGradeArgs(url));
  const address = `127.0.0.1:${server.port}`;
  const results = [
    runCoordinator(server.url),
    workspaceWithPassword.spawnSync(...getGradeArgs(`redis://${address}`)),
    runCoordinator(`redis://:hunter2-wrong@${address}`),
    runCoordinator(`redis://${address}`),
    runCoordinator(`redis://:hunter2/#@${address}`),
    runCoordinator(`redis://:hunter2@127.0.0.1:${await findFreePort()}`),
  ];
  expect(results.map(({ status }) => status)).toEqual([0, 0, 2, 2, 2, 2]);
  expect(results.slice(2).map(({ stderr }) => stderr)).toEqual([
    expect.stringMatching(/^rescore: cannot reach the queue at redis:.*WRONGPASS.*\n$/),
    expect.stringMatching(/^rescore: cannot reach the queue at redis:.*NOAUTH.*\n$/),
    expect.stringMatching(/^rescore: the queue URL must be .*\n$/),
    expect.stringMatching(/^rescore: cannot reach the queue at redis:.*ECONNREFUSED.*\n$/),
  ]);
  const archiveDirectory = join(workspace.directory, ".rescore");
  const fileContents = readdirSync(archiveDirectory).map((name) =>
    readFileSync(join(archiveDirectory, name), "latin1"),
  );
  const outputs = [...results, worker.streams].flatMap(({ stdout, stderr }) => [stdout, stderr]);
  expect([...fileContents, ...outputs].filter((text) => text.includes("hunter2"))).toEqual([]);
  expect(existsSync(worker.db)).toBe(false);
});

test("a grader that calls a model runs on the coordinator, with a note", async () => {
  const server = await startServer();
  const workspace = createProject({
    "custom.ts": `export default { name: "custom", asksModel: () => true, grade: () => ({ outcome: "pass" }) };`,
  });
  const { stdout, stderr } = await workspace.run(...getGradeArgs(server.url), "--json");
  expect(stderr).toContain("custom calls a model, so it ran in this process");
  expect(JSON.parse(stdout).results[0].pass).toBe(6);
});

test("a Redis Cluster node is refused", async () => {
  const workspace = createWorkspaceWithFiles({ "runs.jsonl": createRuns(["r0"]) });
  const clusterArgs = [
    "--cluster-enabled",
    "yes",
    "--cluster-port",
    await findFreePort(),
    "--dir",
    workspace.directory,
  ];
  const server = await startServer(undefined, clusterArgs);
  for (const args of [["worker"], ["runs.jsonl", "--grader", "silent-completion"]]) {
    expect(await workspace.run(...args, "--queue", server.url)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("is a node of a Redis Cluster"),
    });
  }
});

test("a verdict is accepted only if the worker read the same files as the coordinator has", async () => {
  const server = await startServer();
  const files = {
    "custom.ts": `import { readFileSync } from "node:fs";
      export default { name: "custom", grade: () => ({ outcome: readFileSync("outcome.txt", "utf8") }) };`,
    "outcome.txt": "pass",
  };
  await startWorker(server, files, "--grader", "custom.ts");
  const workspace = createWorkspaceWithFiles({ ...files, "runs.jsonl": createRuns(["r0"]) });
  expect(await workspace.grade("custom.ts", "runs.jsonl", "--queue", server.url)).toMatchObject({ pass: 1 });
  expect(await workspace.grade("custom.ts")).toMatchObject({ graded: 0 });
  workspace.write("outcome.txt", "fail");
  expect(await workspace.run("--queue", server.url)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("file outcome.txt is different on the coordinator's machine"),
  });
});
