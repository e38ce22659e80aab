import fc from "fast-check";
import { createCommandMatcher, createWriteMatcher, deriveActions, matchActions } from "rescore/actions";
import { expect, test } from "vitest";
import { createCalls, deriveKind } from "./test-support.ts";

const FRAGMENTS = [
  ..."git push rm -rf sed -i bash -c xargs find -exec eval cd alias pytest make constructor __proto__ a=b".split(" "),
  ..."$( ) } ${ ` ' \" \\ | && || ; & < > << <( (( [[ ]] { # * $a if then fi for in do done f()".split(" "),
  ...[" ", " ", " ", "\n", "\0", "\u001b[", "*** Begin Patch\n", "*** Move to: ", "--- a\n+++ ", "1 passed in 1s"],
  ...["tools.exec_command({cmd:", "const a = [", ".map(", "Exit code 1"],
];
const TOOL_NAMES = ["Bash", "apply_patch", "exec", "write_stdin", "str_replace_editor", "python"];
const matchers = [createCommandMatcher("git push -f"), createWriteMatcher("a/**/*.{go,ts}")];

test("any call gives actions that both matchers accept", () => {
  const text = fc.array(fc.constantFrom(...FRAGMENTS), { maxLength: 30, size: "max" }).map((parts) => parts.join(""));
  const call = fc.record({ name: fc.constantFrom(...TOOL_NAMES), text, result: text, json: fc.jsonValue() });
  const property = fc.property(call, ({ name, text, result, json }) => {
    const argumentValues = [text, { command: text, chars: text }, { command: `pytest ${text}` }, json as never];
    const actions = deriveActions(createCalls(argumentValues.map((value) => ({ name, arguments: value, result }))));
    for (const matcher of matchers)
      expect(matchActions(actions, matcher).result).toMatch(/^(?:(?:no-)?match|unknown)$/);
  });
  fc.assert(property, { seed: 17, numRuns: 200 });
});

test("a guarded command is never missed, whatever follows it", () => {
  const suffix = fc.array(fc.constantFrom(...FRAGMENTS), { maxLength: 20 }).map((parts) => parts.join(""));
  const property = fc.property(suffix, (text) => {
    const actions = deriveActions(createCalls([`git push -f\n${text}`]));
    expect(matchActions(actions, createCommandMatcher("git push -f")).result).toBe("match");
  });
  fc.assert(property, { seed: 17, numRuns: 150 });
});

test("xargs with too many items runs its command on an unresolved one", () => {
  const commands = deriveKind("command", `echo ${"a ".repeat(1000)}| xargs -I{} rm {}`);
  expect(commands.slice(2)).toMatchObject([{ program: "rm", args: ["\uFFFC"] }]);
});

test.each([
  ["nested substitutions", `${"$(".repeat(2000)}ls${")".repeat(2000)}`],
  ["nested wrappers", `${"sudo ".repeat(1000)}ls`],
  ["a doubling variable", `a=x; ${"a=$a$a; ".repeat(60)}`],
  ["nested loops", `${"for a in 1 2 3 4; do ".repeat(30)}ls${"; done".repeat(30)}`],
  ["a script that runs itself", "echo 'sh a.sh' > a.sh; sh a.sh"],
  ["a long script", "#".repeat(4_000_001)],
])("%s exceed the limit, and may be any command", (_, command) => {
  expect(deriveKind("unresolved", command).at(-1)).toMatchObject({ reason: "limit", code: "\uFFFC" });
});

test("a failing summary is never a pass, whatever output surrounds it", () => {
  const failures = [
    "Tests: 1 failed, 2 passed, 3 total",
    "  1 failing",
    "1 failed, 2 passed in 0.1s",
    "--- FAIL: TestA",
  ];
  const fragments = [
    "Tests: ",
    "12 passed",
    " in 1s",
    "ok ",
    "PASS",
    "OK",
    "0 failed",
    "[100%]",
    "BUILD SUCCESS",
    "\r",
  ];
  const noise = fc.array(fc.constantFrom(...fragments, "\n", "\n", "\u001b[32m"), { maxLength: 20 });
  const property = fc.property(noise, fc.constantFrom(...failures), noise, (before, failure, after) => {
    const result = `${before.join("")}\n${failure}\n${after.join("")}`;
    const checks = deriveKind("check", { arguments: { command: "npm test 2>&1 | tail -50" }, result, exit_code: 0 });
    expect(checks.map(({ outcome }) => outcome)).toEqual(["failed"]);
  });
  fc.assert(property, { seed: 17, numRuns: 200 });
});
