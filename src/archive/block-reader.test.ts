import { expect, test } from "vitest";
import { createWorkspace } from "../test-support.ts";

test("each run gets its own source while the following blocks are read ahead", async () => {
  const workspace = createWorkspace();
  const ids = Array.from({ length: 12 }, (_, index) => `run-${index}`);
  const runs = ids.map((id) => ({ id, messages: [{ role: "user", content: id.padEnd(2 ** 20) }] }));
  const grader = workspace.write(
    "echo.mjs",
    `export default { name: "echo", async grade(run) {
      await new Promise((resolve) => setTimeout(resolve, 10));
      return { outcome: "pass", reason: run.turns[0].text.trim() };
    } };`,
  );
  await workspace.grade(grader, workspace.write("runs.jsonl", runs));
  const verdicts = await workspace.getVerdicts("echo");
  expect(verdicts.map(({ id, reason }) => [id, reason]).sort()).toEqual(ids.map((id) => [id, id]).sort());
});
