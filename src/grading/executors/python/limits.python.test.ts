// These tests wait for timeouts, which is too slow for `npm test`.
import { expect, test } from "vitest";
import { createWorkspace } from "../../../test-support.ts";
import { createIds, createRuns, getNonPassingVerdicts } from "../test-support.ts";

function createProject(source) {
  const workspace = createWorkspace({ VIRTUAL_ENV: "" });
  workspace.write("runs.jsonl", createRuns(createIds(7)));
  workspace.write("scorer.py", source);
  return workspace;
}

test("only the run that hangs, exits or exceeds the memory limit is an error", async () => {
  const workspace = createProject(`import os, sys, time
RESCORE_MANIFEST = {"timeout": 8}
def grade(run):
    if run["id"] == "r1":
        time.sleep(600)
    if run["id"] == "r3":
        os._exit(3)
    if run["id"] == "r4":
        sys.exit(0)
    if run["id"] == "r5":
        ballast = b"x" * 400 * 2**20
        time.sleep(600)
    return True
`);
  expect(await workspace.grade("scorer.py", "runs.jsonl", "--max-memory", "300")).toMatchObject({ pass: 3 });
  expect(await getNonPassingVerdicts(workspace, "scorer")).toMatchObject([
    { id: "r1", outcome: "error", label: "timeout" },
    { id: "r3", outcome: "error", label: "crashed" },
    { id: "r4", outcome: "error", label: "crashed" },
    { id: "r5", outcome: "error", label: "out-of-memory" },
  ]);
});

test("an import that hangs is reported once", async () => {
  const workspace = createProject("import time\ntime.sleep(600)\ndef grade(run): ...");
  const { status, stderr } = await workspace.run("runs.jsonl", "--grader", "scorer.py", "--timeout", "2");
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining("took longer than 2 s") });
});
