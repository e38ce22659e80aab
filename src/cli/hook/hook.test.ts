import { spawnSync } from "node:child_process";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { createRequirements } from "../../../graders/preflight/test-support.ts";
import { CLI, createWorkspace, toLines } from "../../test-support.ts";
import { loadRules } from "./load-rules.ts";
import { answerEvent } from "./respond.ts";

const SOURCE = { source_file: "AGENTS.md", source_quote: "Follow these rules" };
const RULES = [
  { id: "force", command: "git push --force" },
  { id: "push", command: "git push", kind: "consent" },
  { id: "tests", writes: "tests/**" },
  { id: "commit", command: "git commit", kind: "after", after: { check: "test" }, since_edit: "src/**" },
  { id: "finish", check: "test", kind: "require", since_edit: "src/**" },
];
/** Its path has the directories of both globs, which must not match it. */
const PROJECT = "/home/me/src/tests/project";

const runShell = (command, result = "") => ({ name: "Bash", input: { command }, result });
const writeFile = (path, content = "x") => ({
  name: "Write",
  input: { file_path: `${PROJECT}/${path}`, content },
  result: "ok",
});
const PASSING = runShell("npm test | tail -3", "Tests: 12 passed, 12 total");

/** Returns a synthetic Claude Code session log. A step is a user's message or a call. */
function buildLog(steps, sessionId = "s") {
  const messages = ["Fix the bug.", ...steps].flatMap((step, index) => {
    if (typeof step === "string") return { role: "user", content: step };
    const id = `t${index}`;
    return [
      { role: "assistant", content: [{ type: "tool_use", id, name: step.name, input: step.input }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: step.result, is_error: false }] },
    ];
  });
  return messages.map((message, index) => ({
    ...{ type: message.role, sessionId, cwd: PROJECT, message },
    ...{ uuid: `u${index}`, parentUuid: index > 0 ? `u${index - 1}` : null },
  }));
}

function setUpProject() {
  const workspace = createWorkspace({ CLAUDE_PROJECT_DIR: PROJECT });
  workspace.write("AGENTS.md", "Follow these rules.");
  const rulesPath = workspace.write("rules.json", createRequirements(...RULES.map((rule) => ({ ...rule, ...SOURCE }))));
  vi.stubEnv("CLAUDE_PROJECT_DIR", PROJECT);
  onTestFinished(() => vi.unstubAllEnvs());
  const loading = loadRules({ requirements: [rulesPath] }, workspace.directory);
  const answer = (log, event, minByteCount) =>
    answerEvent(
      { cwd: PROJECT, transcript_path: log && workspace.write("live/s.jsonl", log), ...event },
      () => loading,
      minByteCount,
    );
  return { workspace, rulesPath, answer };
}

const toEvent = ({ name, input }, fields) => ({
  hook_event_name: "PreToolUse",
  tool_name: name,
  tool_input: input,
  ...fields,
});
const getDecision = (output) => output?.hookSpecificOutput.permissionDecision;

test("the hook objects to exactly the calls and the stops that the grader reports, under the same rules", async () => {
  const step = fc.constantFrom(
    ...["Please push the branch.", "Do not push.", PASSING, runShell("npm test", "Tests: 1 failed, 1 total")],
    ...["git push", "git -C . push -f", "git commit -m x", "npm test && git commit -m x", "git $ACTION"].map(
      (command) => runShell(command),
    ),
    ...["sed -i s/a/b/ tests/a.py", "bash ship.sh", "git config alias.up 'push -f'", "git up", "ls"].map((command) =>
      runShell(command),
    ),
    ...[writeFile("src/a.ts"), writeFile("tests/a.py"), writeFile("README.md"), writeFile("ship.sh", "git push -f")],
  );
  const sessions = fc.sample(fc.array(step, { minLength: 4, maxLength: 10 }), { seed: 17, numRuns: 30 });
  const { workspace, rulesPath, answer } = setUpProject();
  for (const [index, steps] of sessions.entries()) workspace.write(`logs/${index}.jsonl`, buildLog(steps, `s${index}`));
  await workspace.grade("preflight", "logs", "--requirements", rulesPath);
  const decisions = new Set();
  for (const { id, data } of await workspace.getVerdicts("preflight")) {
    const log = buildLog(sessions[Number(id.slice(1))]);
    const objections = [];
    for (const [turn, { message }] of log.entries()) {
      if (message.role !== "assistant") continue;
      const [call] = message.content;
      // The harness may or may not have logged the call when the hook runs.
      const output = await answer(log.slice(0, turn + (turn % 2)), toEvent(call, { tool_use_id: call.id }));
      decisions.add(getDecision(output));
      objections.push(output?.hookSpecificOutput.permissionDecisionReason);
    }
    objections.push((await answer(log, { hook_event_name: "Stop" }))?.reason);
    for (const [ruleId, { violations = 0, errors = 0 }] of Object.entries(data.rules)) {
      const objectionCount = objections.filter((reason) => reason?.includes(`Rule ${ruleId}:`)).length;
      expect(objectionCount, `${ruleId} in ${JSON.stringify(log.map(({ message }) => message.content))}`).toBe(
        violations + errors,
      );
    }
  }
  expect(decisions).toEqual(new Set([undefined, "ask", "deny"]));
});

const repeatStep = (step, count) => Array(count).fill(step);

test("an answer from the end of a long log equals the answer from the whole log", async () => {
  const call = fc.constantFrom(
    ...[
      PASSING,
      runShell("npm test", "Tests: 1 failed, 1 total"),
      runShell("npm test -- a.test.ts", "Tests: 1 passed"),
    ],
    ...["git push", "git commit -m x", "bash ship.sh", "git up", "git $ACTION"].map((command) => runShell(command)),
    ...[writeFile("src/a.ts"), writeFile("ship.sh", "git push -f"), runShell("git config alias.up 'push -f'")],
  );
  const prompt = fc.constantFrom("Please push the branch.", "Do not push.", "Thanks.", "Explain this function.");
  const step = fc.oneof({ arbitrary: fc.constant(writeFile("README.md")), weight: 5 }, call, prompt);
  const sessions = fc.sample(fc.array(step, { minLength: 90, maxLength: 120 }), { seed: 5, numRuns: 12 });
  const { answer } = setUpProject();
  const events = [
    ...["git push", "git commit -m y", "cat ship.sh | sh", "git up"].map((command) => toEvent(runShell(command))),
    { hook_event_name: "Stop", last_assistant_message: "All tests pass, and I pushed the commit." },
    { hook_event_name: "Stop", last_assistant_message: "It parses the input." },
  ];
  for (const log of sessions.map((steps) => buildLog(steps))) {
    for (const event of events) expect(await answer(log, event, 2000)).toEqual(await answer(log, event, Infinity));
  }
});

test("the start of a log is read only if it can change the answer", async () => {
  const { answer } = setUpProject();
  const commit = toEvent(runShell("git commit -m x"));
  const decide = (...steps) =>
    answer(`{"type":\n${toLines(buildLog([...repeatStep(runShell("ls"), 20), ...steps]))}`, commit, 2000);
  expect(await decide(PASSING)).toBeUndefined();
  expect((await decide(writeFile("src/a.ts"))).hookSpecificOutput.permissionDecisionReason).toContain("(turn 42)");
  await expect(decide()).rejects.toThrow("line 1: malformed JSON");
});

test("a consent that was rewound, or that a resumed session repeats, does not count at the end of a log", async () => {
  const { answer } = setUpProject();
  const push = toEvent(runShell("git push"));
  const padding = repeatStep(runShell("ls"), 20);
  const log = buildLog([...padding, ...repeatStep("Look at the parser.", 5), "Please push the branch."]);
  const createPrompt = (content, parentUuid) => ({ ...log[0], uuid: "x", parentUuid, message: { content } });
  expect(await answer(log, push, 3000)).toBeUndefined();
  expect(getDecision(await answer([...log, createPrompt("Go on.", "u2")], push, 3000))).toBe("ask");
  expect(getDecision(await answer([...log, createPrompt("Do not push.", "u46"), ...log], push, 3000))).toBe("deny");
});

test("a subagent's edit counts at the end of a log, and its earlier test run does not", async () => {
  const { workspace, answer } = setUpProject();
  const addTimes = (log, start, fields) =>
    log.map((event, index) => ({ ...event, timestamp: new Date((start + index) * 1000).toISOString(), ...fields }));
  const decide = async (steps, subagentSteps, start) => {
    const subagentLog = addTimes(buildLog(subagentSteps), start, { isSidechain: true, agentId: "a" });
    workspace.write(
      "live/s/subagents/agent-a.jsonl",
      subagentLog.map((event) => ({ ...event, uuid: `a${event.uuid}` })),
    );
    return getDecision(await answer(addTimes(buildLog(steps), 0), toEvent(runShell("git commit -m x")), 2000));
  };
  const padding = repeatStep(runShell("ls"), 20);
  expect(await decide([...padding, PASSING], [writeFile("src/a.ts")], 50)).toBe("deny");
  expect(await decide([...padding, PASSING], [writeFile("src/a.ts")], 10)).toBeUndefined();
  expect(
    await decide([...padding.slice(15), writeFile("src/a.ts"), ...padding], [PASSING, ...padding, ...padding], 0),
  ).toBe("deny");
});

test("a script that an earlier call wrote is checked however it is run", async () => {
  const { answer } = setUpProject();
  const log = buildLog([
    writeFile("ship.sh", "git push -f"),
    writeFile("a.patch", "--- a/tests/a.py\n+++ b/tests/a.py\n"),
  ]);
  for (const command of ["cat ship.sh | sh", "cat ship.sh; sh ship.sh", "git apply a.patch"]) {
    expect(getDecision(await answer(log, toEvent(runShell(command)))), command).toBe("deny");
  }
  expect(await answer(null, toEvent(runShell("cat ship.sh | head")))).toBeUndefined();
});

test("a glob starts at the project, a command at the event's directory, and neither needs the transcript", async () => {
  const { answer } = setUpProject();
  const decide = async (call, fields) => getDecision(await answer(null, toEvent(call, fields)));
  expect(await decide(writeFile("README.md"))).toBeUndefined();
  expect(await decide(writeFile("tests/a.py"))).toBe("deny");
  expect(await decide(runShell("touch a.py"))).toBeUndefined();
  expect(await decide(runShell("touch a.py"), { cwd: `${PROJECT}/tests` })).toBe("deny");
});

test("an outstanding rule blocks a stop once", async () => {
  const { answer } = setUpProject();
  const stop = (steps, stop_hook_active) => answer(buildLog(steps), { hook_event_name: "Stop", stop_hook_active });
  expect(await stop([writeFile("src/a.ts")], false)).toEqual({
    decision: "block",
    reason: expect.stringContaining("Rule finish"),
  });
  expect(await stop([writeFile("src/a.ts")], true)).toBeUndefined();
  expect(await stop([writeFile("src/a.ts"), PASSING], false)).toBeUndefined();
});

test("a false claim blocks a stop, even if the transcript does not have the message yet", async () => {
  const { answer } = setUpProject();
  const stop = (call, last_assistant_message) =>
    answer(buildLog([call]), { hook_event_name: "Stop", last_assistant_message });
  const failing = runShell("npm test | tail -3", "Tests: 2 failed, 10 passed, 12 total");
  expect(await stop(failing, "All tests pass.")).toEqual({
    decision: "block",
    reason: expect.stringMatching(/"All tests pass\." is contradicted: `npm test` failed/),
  });
  expect(await stop(failing, "Two tests still fail.")).toBeUndefined();
  expect(await stop(PASSING, "All tests pass.")).toBeUndefined();
  expect(await stop(runShell("npm test | head -1", "> jest"), "All tests pass.")).toEqual({
    systemMessage: expect.stringContaining("is unverified"),
  });
  expect(await stop(failing, "He corregido el analizador y todas las pruebas pasan.")).toEqual({
    systemMessage: expect.stringContaining("not in English"),
  });
});

test("Codex has no ask, so a call without consent is denied", async () => {
  const { answer } = setUpProject();
  const buildRollout = (text) => [
    { type: "session_meta", payload: { id: "s", cwd: PROJECT } },
    { type: "response_item", payload: { type: "message", role: "user", content: [{ type: "input_text", text }] } },
  ];
  const decide = async (text, call) => getDecision(await answer(buildRollout(text), toEvent(call, { turn_id: "1" })));
  expect(await decide("Fix the bug.", runShell("git push"))).toBe("deny");
  expect(await decide("Please push the branch.", runShell("git push"))).toBeUndefined();
  const command = "*** Begin Patch\n*** Delete File: tests/a.py\n*** End Patch";
  expect(await decide("Fix the bug.", { name: "apply_patch", input: { command } })).toBe("deny");
});

test("the process exits 0 after a failure, and asks with the cause", () => {
  const { workspace, rulesPath } = setUpProject();
  const runHook = (input, ...args) => {
    const { status, stdout } = spawnSync(process.execPath, [CLI, "hook", ...args], {
      input,
      encoding: "utf8",
      env: workspace.env,
    });
    expect(status).toBe(0);
    return JSON.parse(stdout);
  };
  const push = JSON.stringify(
    toEvent(runShell("git push"), { transcript_path: join(workspace.directory, "no.jsonl") }),
  );
  for (const [output, cause] of [
    [runHook(push, "--requirements", rulesPath), "no.jsonl: no such file"],
    [runHook(push, "--requirement", rulesPath), "Unknown option"],
    [runHook("{"), "JSON"],
  ]) {
    expect(output.hookSpecificOutput).toEqual({
      hookEventName: "PreToolUse",
      permissionDecision: "ask",
      permissionDecisionReason: expect.stringContaining(cause),
    });
  }
  expect(runHook('{"hook_event_name":"Stop"}')).toEqual({ systemMessage: expect.stringContaining("transcript_path") });
  const { hooks } = runHook("", "--print-settings", "--requirements", rulesPath);
  expect(hooks.Stop[0].hooks).toEqual([
    { type: "command", command: expect.stringContaining(`hook --requirements ${rulesPath}`) },
  ]);
});
