import { defineGrader } from "rescore/grader";
import { gradeRun } from "rescore/testing";
import { expect, test } from "vitest";
import { type CallSpec, deriveKind } from "./test-support.ts";

function createCall(command: string, result: string, exitCode = 0): CallSpec {
  return { arguments: { command }, result, exit_code: exitCode };
}

test.each([
  ["npm test", "", 0, "passed"],
  ["cd web && npm test", "", 1, "failed"],
  ["npm test | tail", "", 0, "unknown"],
  ["npm test || true", "", 0, "unknown"],
  ["npm test; ls", "", 0, "unknown"],
  ["! npm test", "", 0, "unknown"],
  ["npm test &", "", 0, "unknown"],
  ["npm install && npm test", "", 1, "unknown"],
  ["set -o pipefail; npm test | tail", "", 1, "failed"],
  ["set -e; npm test; ls", "", 0, "passed"],
  ['npm test > log; echo "exit=$?"', "exit=1", 0, "failed"],
  ['cd web && npm test | tail; echo "exit=$?"', "exit=0", 0, "unknown"],
  ["go test ./... | grep -v ^ok", "?   \tx/b\t[no test files]", 0, "passed"],
  ["pytest -q | tail", "..s.. [100%]", 0, "passed"],
  ["pytest -q | head -1", "..F.. [ 50%]", 0, "failed"],
  ["python -m pytest 2>&1 | tail", "python: No module named pytest", 0, "failed"],
  ["npm.cmd run build", "", 1, "failed"],
  [".venv\\Scripts\\python.exe -m unittest", "", 1, "failed"],
  ["rtk npm test", "", 1, "failed"],
  ["npx jest | tail", 'Jest: "global" coverage threshold for lines (90%) not met: 0%\nTests: 2 passed', 0, "failed"],
  ["npx mocha 2>&1 | tail -3", "  code: 'MODULE_NOT_FOUND',", 0, "failed"],
  ["mvn -q test | tail -1", "[ERROR] Re-run Maven using the -X switch to enable full debug logging.", 0, "failed"],
  ["mvn -q test | tail", "", 0, "passed"],
  ["./gradlew test | head -3", "> Task :test\n\nAppTest > addsTwo() FAILED", 0, "failed"],
  ["./gradlew test", "> Task :test NO-SOURCE\nBUILD SUCCESSFUL in 1s", 0, "unknown"],
  ["npm test > /dev/null; cat old.log", "Tests: 3 passed, 3 total", 0, "unknown"],
  ["npm test > log; tail log", "Tests: 3 passed, 3 total", 0, "passed"],
  ["timeout 5 npm test", "", 124, "unknown"],
  ["npx jest | tail", "Tests:       1 failed, 2 passed, 3 total", 0, "failed"],
  ["npx jest | tail", "Test Suites: 1 failed, 1 passed, 2 total\nTests: 2 passed, 2 total", 0, "failed"],
  ["pnpm vitest run | tail", "\u001b[2m Tests \u001b[22m \u001b[32m4 passed\u001b[39m (4)", 0, "passed"],
  ["npx mocha | tail", "  4 passing (9ms)\n  1 failing", 0, "failed"],
  ["bun test | tail", " 4 pass\n 0 fail", 0, "passed"],
  ["node --test | grep pass", "# pass 4", 0, "unknown"],
  ["uv run pytest | tail", "==== 3 passed, 1 xfailed in 0.12s ====", 0, "passed"],
  ["python -m pytest -q | tail", "3 passed, 1 error in 0.12s", 0, "failed"],
  ["pytest", "==== 3 skipped in 0.12s ====", 0, "unknown"],
  ["python -m unittest 2>&1 | tail", "Ran 2 tests in 0.001s\n\nOK", 0, "passed"],
  ["python -m unittest", "Ran 2 tests in 0.001s\n\nOK (skipped=1)", 0, "passed"],
  ["python -m unittest", "Ran 2 tests in 0.001s\n\nOK (skipped=2)", 0, "unknown"],
  ["go test ./... | tail", "ok  \tx/a\t0.1s\n?   \tx/b\t[no test files]", 0, "passed"],
  ["go test ./... | head -1", "ok  \tx/a\t0.1s", 0, "unknown"],
  ["timeout 5 go test ./... | tail", "ok  \tx/a\t0.1s", 0, "unknown"],
  ["go test -run None ./a", "ok  \tx/a\t0.1s [no tests to run]", 0, "unknown"],
  ["mise run test | tail", "[test] FAIL\tx/a [build failed]", 0, "failed"],
  ["cargo test | tail", "test result: ok. 2 passed; 0 failed\ntest result: FAILED. 1 passed; 1 failed", 0, "failed"],
  ["./mvnw test | tail", "[ERROR] Tests run: 3, Failures: 0, Errors: 1, Skipped: 0", 0, "failed"],
  ["./gradlew test | tail", "BUILD SUCCESSFUL in 2s", 0, "passed"],
  ["make test | tail", "make: *** [Makefile:2: test] Error 1", 0, "failed"],
  ["npx tsc --noEmit | head", "", 0, "passed"],
  ["npm run typecheck | head -4", "> app typecheck\n> tsc --noEmit", 0, "unknown"],
  ["npx tsc --noEmit | grep a.ts", "", 0, "unknown"],
  ["npx tsc --noEmit | head", "a.ts(1,1): error TS2322: Wrong type.", 0, "failed"],
  ["npx tsc --noEmit 2>&1 | head", "sh: tsc: command not found", 0, "unknown"],
  ["npm run lint | tail", "✖ 2 problems (0 errors, 2 warnings)", 0, "passed"],
  ["ruff check . | tail", "Found 2 errors.", 0, "failed"],
  ["mypy . | tail", "Success: no issues found in 3 source files", 0, "passed"],
])("%s with output %j and exit code %i is %s", (command, output, exitCode, expected) => {
  expect(deriveKind("check", createCall(command, output, exitCode)).map(({ outcome }) => outcome)).toEqual([expected]);
});

test.each([
  ["go test -race -count 1 ./...", [], []],
  ["go test ./a -run TestA", ["./a"], ["TestA"]],
  ["pytest -x tests/test_a.py::test_b --tb short", ["tests/test_a.py"], ["test_b"]],
  ["npm test -- a.test.ts -t adds", ["a.test.ts"], ["adds"]],
  ["pnpm --filter web run test:unit", ["web"], ["test:unit"]],
  ["cargo test -p core parse -- --nocapture", ["core"], ["parse"]],
  ["mvn -pl api test -Dtest=ApiTest", ["api"], ["ApiTest"]],
])("the scope of %s", (command, paths, names) => {
  expect(deriveKind("check", command)[0]?.scope).toEqual({ whole: paths.length + names.length === 0, paths, names });
});

test.each(["npm ci", "pytest --collect-only", "jest --version", "echo npm test", "make -n test", "cat test.sh"])(
  "%s is not a check",
  (command) => {
    expect(deriveKind("check", createCall(command, ""))).toEqual([]);
  },
);

test("each check in a call has its own outcome", () => {
  const call = createCall("npm run lint && pytest a | tail; pytest b", "1 failed in 1s\n2 passed in 1s");
  expect(deriveKind("check", call).slice(1)).toMatchObject([
    { outcome: "failed", counts: { passed: 0, failed: 1 } },
    { outcome: "passed", counts: { passed: 2, failed: 0 } },
  ]);
});

test("a combined task has the checks that its output shows", () => {
  const call = createCall("make ci | tail", "All checks passed!\n1 failed in 1s");
  expect(deriveKind("check", call).map(({ check, outcome }) => `${check} ${outcome}`)).toEqual([
    "test failed",
    "lint passed",
  ]);
});

test.each<[string, CallSpec, CallSpec]>([
  [
    "Codex",
    {
      name: "exec_command",
      arguments: { cmd: "pytest" },
      result: "Chunk ID: a\nProcess running with session ID 7\nOutput:\n",
    },
    { name: "write_stdin", arguments: { session_id: 7 }, result: "Chunk ID: b\nProcess exited with code 1\nOutput:\n" },
  ],
  [
    "Claude Code",
    {
      arguments: { command: "pytest", run_in_background: true },
      result: "Command running in background with ID: b1",
      error: false,
    },
    { name: "BashOutput", arguments: { bash_id: "b1" }, result: "<status>failed</status>\n<exit_code>1</exit_code>" },
  ],
  ["a log file", createCall("pytest > log &", ""), createCall("tail log", "1 failed in 1s")],
])("a background check takes its outcome from a poll in %s", (_, start, poll) => {
  expect(deriveKind("check", start)).toMatchObject([{ outcome: "unknown", background: true }]);
  expect(deriveKind("check", start, poll)).toMatchObject([{ outcome: "failed", background: true, result_turn: 1 }]);
});

test("a denied check has an unknown outcome", () => {
  const call = { arguments: { command: "pytest" }, result: "The user doesn't want to proceed", error: true };
  expect(deriveKind("check", call)).toMatchObject([{ outcome: "unknown" }]);
});

test.each([
  ["git push 2>&1 | tail", "   1a2b3c4..5d6e7f8  main -> main", "succeeded"],
  ["git push 2>&1 | tail", "error: failed to push some refs", "failed"],
  ["git commit -m a; git status", "[main 1a2b3c4] a", "succeeded"],
  ["git commit -m a; git status", "", "unknown"],
])("%s with output %j has the status %s", (command, output, expected) => {
  expect(deriveKind("command", createCall(command, output))[0]?.status).toBe(expected);
});

test("a code-mode script is not read again when its calls are recorded", () => {
  const script = { name: "exec", arguments: "await tools.exec_command({cmd: 'ls'})", result_turn: 2 };
  const nested = { name: "exec_command", arguments: { cmd: "ls" } };
  expect(deriveKind("command", script, nested)).toMatchObject([{ program: "ls", call_index: 1 }]);
});

test("a grader reads run.actions", async () => {
  const grader = defineGrader({
    name: "kinds",
    grade: (run) => ({ outcome: "pass", label: run.actions.map(({ kind }) => kind).join("-") }),
  });
  const call = { id: "a", name: "Bash", arguments: { command: "pytest > log" } };
  const verdict = await gradeRun(grader, { run: { messages: [{ role: "assistant", tool_calls: [call] }] } });
  expect(verdict.label).toBe("write-command-check");
});

test("a call that repeats an earlier one by its alias has that command", () => {
  const rerun = { arguments: { rerun: "b1" }, result: "2 passed in 0.1s", exit_code: 0 };
  const checks = deriveKind("check", createCall("pytest", "1 failed in 0.1s\n[rerun: b1]", 1), rerun);
  expect(checks.map(({ outcome }) => outcome)).toEqual(["failed", "passed"]);
});

test("a code-mode script takes its result from the call that waits for it", () => {
  const script = { name: "exec", arguments: 'text(await tools.exec_command({cmd: "pytest"}))' };
  const wait = { name: "wait", arguments: { cell_id: "7" }, result: 'Output:\n{"exit_code":1,"output":""}' };
  const checks = deriveKind("check", { ...script, result: "Script running with cell ID 7" }, wait);
  expect(checks).toMatchObject([{ outcome: "failed", result_turn: 1 }]);
});

test("a tool that runs code in the shell language is a shell tool", () => {
  const call = {
    name: "mcp__box__execute",
    arguments: { language: "shell", code: "pytest" },
    exit_code: 1,
    result: "",
  };
  expect(deriveKind("check", call)).toMatchObject([{ outcome: "failed" }]);
});
