import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { createIds, createRuns, readLines, waitUntil } from "../test-support.ts";
import { createWorkspaceWithFiles, startServer, startWorker } from "./test-support.ts";

const RUN_IDS = createIds(60);
const GRADER_FILES = {
  "slow.ts": `import { appendFileSync } from "node:fs";
    const delayMs = Number(process.env.DELAY_MS ?? 200);
    export default {
      name: "slow",
      inputs: { banned: { description: "run IDs" } },
      async grade({ id, turns }, { inputs }) {
        appendFileSync("started", id + "\\n");
        await new Promise((resolve) => setTimeout(resolve, delayMs));
        const outcome = inputs.banned.data().includes(id) ? "fail" : "pass";
        return { outcome, evidence: [{ turn: 1, quote: turns[1].text }] };
      },
    };`,
};
const GRADE_ARGS = ["runs.jsonl", "--grader", "slow.ts", "--input", "banned=banned.json", "--json"];

function createProject(env) {
  const files = { ...GRADER_FILES, "runs.jsonl": createRuns(RUN_IDS), "banned.json": ["r7", "r41"] };
  return createWorkspaceWithFiles(files, env);
}

const startSlowWorker = (server) => startWorker(server, GRADER_FILES, "--grader", "slow.ts");
const startCoordinator = (workspace, server, ...args) => workspace.spawn(...GRADE_ARGS, "--queue", server.url, ...args);
const listStartedRuns = (...workspaces) => workspaces.flatMap((workspace) => readLines(workspace, "started"));
const waitForProgress = (worker) => waitUntil(() => listStartedRuns(worker).length >= 8);

/** Asserts that `coordinator` stores the verdicts of a local run in `workspace`, once each. Returns its summary. */
async function expectSameAsLocal(workspace, coordinator) {
  const { status, stdout, stderr } = await coordinator.done;
  expect(status, stderr).toBe(0);
  const localWorkspace = createProject({ DELAY_MS: "0" });
  await localWorkspace.output(...GRADE_ARGS);
  expect(await workspace.getVerdicts("slow")).toEqual(await localWorkspace.getVerdicts("slow"));
  const [summary] = JSON.parse(stdout).results;
  expect(summary).toMatchObject({ pass: 58, fail: 2, error: 0 });
  const db = new Database(workspace.db, { readonly: true });
  expect(db.prepare("select count(*) from verdicts").pluck().get()).toBe(RUN_IDS.length);
  db.close();
  expect(listStartedRuns(workspace)).toEqual([]);
  return summary;
}

test("killing a worker loses and duplicates no verdict", async () => {
  const server = await startServer();
  const [killedWorker, otherWorker] = await Promise.all([startSlowWorker(server), startSlowWorker(server)]);
  const workspace = createProject();
  const coordinator = startCoordinator(workspace, server);
  await waitForProgress(killedWorker);
  killedWorker.child.kill("SIGKILL");
  await expectSameAsLocal(workspace, coordinator);
  expect(listStartedRuns(killedWorker, otherWorker).length).toBeLessThanOrEqual(RUN_IDS.length + 2);
});

test("a worker finishes its active jobs on SIGTERM", async () => {
  const server = await startServer();
  const firstWorker = await startSlowWorker(server);
  const workspace = createProject();
  const coordinator = startCoordinator(workspace, server);
  await waitForProgress(firstWorker);
  firstWorker.child.kill("SIGTERM");
  const { status, stdout } = await firstWorker.done;
  expect(status).toBe(0);
  expect(stdout).toContain(`Graded ${listStartedRuns(firstWorker).length} runs`);
  const secondWorker = await startSlowWorker(server);
  await expectSameAsLocal(workspace, coordinator);
  expect(listStartedRuns(firstWorker, secondWorker).sort()).toEqual(RUN_IDS.toSorted());
});

test("after the coordinator is killed, the same command collects the completed jobs and resumes", async () => {
  const server = await startServer();
  const worker = await startSlowWorker(server);
  const workspace = createProject();
  const killedCoordinator = startCoordinator(workspace, server);
  await waitForProgress(worker);
  killedCoordinator.child.kill("SIGKILL");
  await killedCoordinator.done;
  const { reused } = await expectSameAsLocal(workspace, startCoordinator(workspace, server));
  expect(reused).toBeGreaterThan(0);
  // Only a result that was collected but not yet stored is graded twice.
  expect(listStartedRuns(worker).length).toBeLessThanOrEqual(RUN_IDS.length + 2);
});

test("restarting the server without its data loses and duplicates no verdict", async () => {
  const server = await startServer();
  const firstWorker = await startSlowWorker(server);
  const workspace = createProject();
  const coordinator = startCoordinator(workspace, server);
  await waitForProgress(firstWorker);
  await server.kill();
  await waitUntil(() => coordinator.streams.stderr.includes("lost the connection"));
  await server.start();
  // The coordinator must upload the input file again for this worker.
  const secondWorker = await startSlowWorker(server);
  await expectSameAsLocal(workspace, coordinator);
  expect(listStartedRuns(firstWorker).length).toBeGreaterThan(14);
  expect(listStartedRuns(secondWorker).length).toBeGreaterThan(0);
});

test("the coordinator exits after --queue-wait without a server, and completed verdicts are saved", async () => {
  const server = await startServer();
  const worker = await startSlowWorker(server);
  const workspace = createProject();
  const coordinator = startCoordinator(workspace, server, "--queue-wait", "3");
  await waitForProgress(worker);
  await server.kill();
  expect(await coordinator.done).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/lost the connection to the queue at redis:.*completed verdicts are saved/),
  });
  expect(JSON.parse(await workspace.output(...GRADE_ARGS)).results[0].reused).toBeGreaterThan(0);
  worker.child.kill("SIGTERM");
  expect((await worker.done).status).toBe(0);
});

test("the server holds a bounded number of jobs, and no job or result afterwards", async () => {
  const server = await startServer();
  const redis = server.createClient();
  await startSlowWorker(server);
  const workspace = createProject();
  const coordinator = startCoordinator(workspace, server);
  const countJobKeys = async () =>
    (await redis.keys("rescore:*")).filter((key) => /^rescore:(slow-\w+|result):[0-9a-f]{20,}$/.test(key)).length;
  let maxKeyCount = 0;
  await waitUntil(async () => {
    maxKeyCount = Math.max(maxKeyCount, await countJobKeys());
    return coordinator.child.exitCode !== null;
  });
  await expectSameAsLocal(workspace, coordinator);
  expect(maxKeyCount).toBeGreaterThan(0);
  expect(maxKeyCount).toBeLessThanOrEqual(8);
  expect(await countJobKeys()).toBe(0);
  const inputKeys = await redis.keys("rescore:input:*");
  expect(inputKeys).toHaveLength(1);
  expect(await redis.ttl(inputKeys[0])).toBeGreaterThan(0);
});
