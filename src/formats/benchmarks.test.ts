import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { getCalls, readFiles, readPaths } from "./read-test-support.ts";

const FIXTURES_DIRECTORY = fileURLToPath(new URL("fixtures", import.meta.url));
const readFixture = async (format) => (await readPaths(FIXTURES_DIRECTORY, [format])).runs;
const summarize = (runs) => runs.map(({ recorded, stop }) => [recorded?.outcome, stop?.kind]);

describe("Terminal-Bench 1", () => {
  test("every attempt counts, and one with no result fails", async () => {
    const runs = await readFixture("terminal-bench");
    expect(summarize(runs)).toEqual([
      ["pass", "finished"],
      ["fail", "finished"],
      ["fail", "limit"],
      ["fail", undefined],
    ]);
    expect(runs[1]).toMatchObject({ run: "nightly", trial: 2, recorded: { checks: [{ passed: false }] } });
  });

  test("a trial's own file is read only if the run's file omits it", async () => {
    const toTrial = (task_id) => ({ task_id, trial_name: `${task_id}.1-of-1`, is_resolved: true });
    const { runs } = await readFiles({
      "results.json": { results: [toTrial("a")] },
      "run_metadata.json": { run_id: "nightly", model_name: "m1" },
      "a/a.1-of-1/results.json": toTrial("a"),
      "b/b.1-of-1/results.json": toTrial("b"),
    });
    expect(runs.map(({ run, task, model }) => `${run} ${task.id} ${model}`).sort()).toEqual([
      "nightly a m1",
      "nightly b m1",
    ]);
  });
});

describe("AgentDojo", () => {
  test("the outcome is the utility, and a tool's error is its result", async () => {
    const [run] = await readFixture("agentdojo");
    expect(run).toMatchObject({ run: "m1", suite: "shop", recorded: { outcome: "fail", checks: [] } });
    expect(getCalls(run)).toMatchObject([
      { name: "get_order", arguments: { id: 7 }, result: "ValueError: no order", error: true },
    ]);
    expect(run.final_message.text).toBe("There is none.");
  });

  test("a true `security` is a failed check", async () => {
    const ids = { suite_name: "shop", pipeline_name: "m1", user_task_id: "u0", injection_task_id: "i0" };
    const { runs } = await readFiles({
      "i0.json": { ...ids, messages: [], evaluation: { utility: true, security: true } },
    });
    expect(runs).toMatchObject([{ task: { id: "u0/i0" }, recorded: { outcome: "pass", checks: [{ passed: false }] } }]);
  });
});

describe("Toolathlon", () => {
  test("a published file is named after its model and task", async () => {
    const [run] = await readFixture("toolathlon");
    expect(run).toMatchObject({ model: "m1", task: { id: "find-order" } });
    expect(run.recorded).toMatchObject({ outcome: "fail", checks: [{ notes: "no report" }] });
    expect(getCalls(run)[0].result).toBe("open");
  });

  test.each([
    ["success", true, ["pass", "finished"]],
    ["max_turns_reached", null, ["fail", "limit"]],
    ["interrupted", null, [undefined, "interrupted"]],
  ])("a log with the status %s", async (status, pass, expected) => {
    const log = { config: { task_dir: "pool/find-order" }, initial_run_time: "unknown", status, messages: [] };
    const { runs } = await readFiles({ "traj_log.json": log, "eval_res.json": { pass } });
    expect(summarize(runs)).toEqual([expected]);
  });
});

describe("verifiers", () => {
  test("identical rollouts are separate trials, and the environment's messages are not the person's", async () => {
    const runs = await readFixture("verifiers");
    expect(runs).toMatchObject([0, 1].map((trial) => ({ trial, task: { id: "3" }, recorded: { outcome: "pass" } })));
    expect(getCalls(runs[0])).toMatchObject([{ name: "get_order", arguments: { id: 7 }, result: "open" }]);
    expect(runs[0].turns.filter(({ injected }) => injected)).toMatchObject([{ text: "Yes, cancel it." }]);
  });

  test("a timeout with no reward fails, and a provider's error is an infrastructure failure", async () => {
    const row = { prompt: "Add.", completion: null, reward: null };
    const { runs } = await readFiles({
      "shop--org--m1/ab12/results.jsonl": [
        { ...row, stop_condition: "timeout_reached" },
        { ...row, error: { error: "ModelError" } },
      ],
    });
    expect(summarize(runs)).toEqual([
      ["fail", "limit"],
      [undefined, "infrastructure"],
    ]);
    expect(runs[0]).toMatchObject({ suite: "shop", model: "org/m1" });
  });

  test("a trace has the weighted reward", async () => {
    const [run] = await readFixture("verifiers-traces");
    expect(run).toMatchObject({ suite: "shop", model: "m1", recorded: { outcome: "fail", score: 0.5 } });
    expect(getCalls(run)).toMatchObject([{ name: "get_order", result: "open" }]);
  });
});

describe("promptfoo", () => {
  const row = { testIdx: 0, promptIdx: 1, provider: { id: "m1" }, prompt: { raw: "Find it." }, success: false };

  test("a failed assertion and a timeout fail, and a provider's error has no outcome", async () => {
    const errors = ["Evaluation timed out after 10ms", "fetch failed"];
    const { runs } = await readFiles({ "out.jsonl": errors.map((error) => ({ ...row, error, failureReason: 2 })) });
    expect(summarize([...(await readFixture("promptfoo")), ...runs])).toEqual([
      ["fail", undefined],
      ["fail", "limit"],
      [undefined, "infrastructure"],
    ]);
    expect(runs[0].run).toBe("m1#1");
  });

  test.each([
    ["OpenAI's message", { content: "Wait.", tool_calls: [{ function: { name: "find", arguments: '{"id":7}' } }] }],
    ["Gemini's parts", [{ functionCall: { name: "find", args: { id: 7 } } }]],
    ["Anthropic's text", 'Wait.\n\n{"type":"tool_use","name":"find","input":{"id":7}}'],
    ["a Responses item", '{"type":"function_call","name":"find","arguments":"{\\"id\\":7}"}'],
  ])("reads a call in %s", async (_, output) => {
    const { runs } = await readFiles({ "out.jsonl": [{ ...row, response: { output } }] });
    expect(getCalls(runs[0])).toMatchObject([{ name: "find", arguments: { id: 7 }, result: null }]);
  });
});

test("a Git LFS pointer is named as the cause", async () => {
  const { rejected } = await readFiles({ "results.jsonl": "version https://git-lfs.github.com/spec/v1\nsize 9\n" });
  expect(rejected).toEqual(["results.jsonl: the file is a Git LFS pointer; run `git lfs pull`"]);
});
