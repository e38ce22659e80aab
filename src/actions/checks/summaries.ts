import type { CheckKind } from "../types.ts";

/** A line of output that shows the result of a check. */
export interface Summary {
  /** The kinds of check that it is about. The first is the one that prints it. */
  checks: CheckKind[];
  /** `empty` means that no test ran. */
  outcome: "passed" | "failed" | "empty";
  line: string;
  /** Whether the line covers only part of a run, such as one Go package, so that other parts may have failed. */
  isPartial: boolean;
  counts: { passed: number; failed: number } | null;
}

interface SummaryPattern {
  checks: CheckKind[];
  /** `counted` takes the outcome from the counts in the line. */
  outcome: Summary["outcome"] | "counted";
  pattern: RegExp;
  isPartial?: boolean;
}

/** Only the start of a longer line is read. */
const MAX_LINE_LENGTH = 400;
const TEST: CheckKind[] = ["test"];
const LINT: CheckKind[] = ["lint"];
const BUILD: CheckKind[] = ["build"];
const TYPECHECK: CheckKind[] = ["typecheck"];

function define(
  checks: CheckKind[],
  outcome: SummaryPattern["outcome"],
  patterns: RegExp[],
  isPartial = false,
): SummaryPattern {
  return { checks, outcome, isPartial, pattern: new RegExp(patterns.map(({ source }) => source).join("|")) };
}

/** The first pattern that matches a trimmed line applies. */
const SUMMARY_PATTERNS: SummaryPattern[] = [
  define(TEST, "empty", [
    /^ok\s+\S+\s.*\[no tests to run\]/, // go
    /^\?\s+\S+\s+\[no test files\]/,
    /^(?:=+ )?no tests ran in /, // pytest
    /^(?:Ran 0 tests|NO TESTS RAN|No tests? (?:files )?found|(?:\[INFO\] )?(?:No tests to run|Tests are skipped))/,
    /^[#ℹ] tests 0$|^> Task :test (?:NO-SOURCE|SKIPPED)/,
  ]),
  define(TEST, "counted", [/^test result: (?:ok|FAILED)\./], true), // cargo, once for each target
  define(TEST, "counted", [
    /^Tests:?\s+\d+ (?:passed|failed|skipped|todo)/, // jest, vitest
    /^(?:=+ )?\d+ (?:passed|failed|errors?|skipped|deselected|xfailed)\b.* in \d[\d.]*(?:s| seconds)/, // pytest
    /^\d+ (?:passing|failing|pass|fail|(?:tests? )?(?:passed|failed))(?: \([\d.]+ ?\w+\))?$/,
    /^[#ℹ] (?:pass|fail) \d+$/, // node:test, tap
    /^(?:ok|FAILED) \| \d+ passed/, // deno
    /^Summary \[.{1,20}\] +[\d/]+ tests? run:/, // nextest
    /^(?:\[\w+\] )?Tests run: \d+, Failures: \d+(?!.*Time elapsed)/, // maven
    /^\d+ (?:examples?|tests?|specs?|runs?), (?:\d+ assertions, )?\d+ failures?/, // rspec, exunit, jasmine, minitest
    /^\d+ tests completed, \d+ failed/, // gradle
    /^(?:Passed|Failed)! +- Failed:/, // dotnet
  ]),
  define(TEST, "failed", [
    /^--- FAIL: |^FAIL(?:$|\s+\S)|^panic: test timed out/, // go, jest, vitest
    new RegExp(
      String.raw`^(?:FAILED|ERROR) \S+(?:\.py|::)|^\S+::\S.* (?:FAILED|ERROR)\b|` +
        String.raw`Interrupted: \d+ errors? during collection`,
    ),
    /^FAILED \((?:failures|errors)=|^(?:FAIL|ERROR): test\w* \(/, // unittest
    /^Test (?:Files|Suites):?\s+\d+ failed|^Errors\s+\d+ errors?$/,
    /^test \S+ \.\.\. FAILED|^error: test (?:run )?failed/, // cargo
    /^[.sxX]*[FE][.sxXFE]* +\[ *\d+%\]$/,
    /^Jest: .* coverage threshold|^\S+ > .* FAILED$|maven-(?:surefire|failsafe)-plugin.*(?:fail|error)/,
    /^pytest: error: |^ImportError while loading conftest/,
    /^\(fail\) |^not ok \d+ (?!.*# (?:TODO|SKIP))|^✖ failing tests:/,
    /^> Task \S*[tT]est FAILED|<<< (?:FAILURE|ERROR)!|There (?:are|were) (?:test failures|failing tests)/,
  ]),
  define(TEST, "passed", [/^ok\s+\S+\s+(?:\d[\d.]*s|\(cached\))/, /^PASS$/, /^[.sxX]+ +\[100%\]$/], true),
  define(TEST, "passed", [
    /^OK \((?:skipped=|expected failures=|\d+ tests?,)/,
    /^Test Files\s+\d+ passed/,
    /^100% tests passed/,
  ]),
  define(["typecheck", "build"], "failed", [/\berror TS\d+:/, /^Type error: /]),
  define(TYPECHECK, "failed", [
    /^Found [1-9]\d* errors? in \d+ files?/, // mypy
    /^\S+\.pyi?:\d+:(?:\d+)?(?::| -)? error:/,
    /^(?:svelte-check found )?[1-9]\d* errors?(?:,| and) \d+ warnings?/, // pyright
  ]),
  define(TYPECHECK, "passed", [
    /^Success: no issues found/,
    /^(?:svelte-check found )?0 errors(?:,| and) \d+ warnings?/,
  ]),
  define(["build", "typecheck", "test", "lint"], "failed", [
    /^error\[E\d+\]|^error: could not compile/, // rustc
    new RegExp(
      String.raw`^(?:vet: )?\S+\.go:\d+:\d+: (?:undefined|syntax error|cannot use|declared and not used|` +
        'missing |too (?:many|few)|not enough|".*" imported)',
    ),
    /COMPILATION ERROR|^\S+\.java:\d+: error:/,
  ]),
  define(LINT, "failed", [
    /^[✖✗x] \d+ problems? \([1-9]\d* errors?/, // eslint
    /^ESLint found too many warnings|^× Some (?:errors|warnings) were emitted/,
    new RegExp(
      String.raw`^Found [1-9]\d* errors?\.$|^Found \d+ errors? \(\d+ fixed, [1-9]|` +
        String.raw`^Found \d+ warnings? and [1-9]\d* errors?`,
    ),
    /^[1-9]\d* issues?:$|^\S+\.go:\d+:\d+: .* \(\w+\)$/, // golangci-lint
    /^\S+\.py:\d+:\d+: [A-Z]{1,4}\d{3,4}\b/, // flake8, pylint
    /\.{5}Failed$/, // pre-commit
  ]),
  define(LINT, "passed", [
    /^[✖⚠] \d+ problems? \(0 errors/,
    /^All checks passed!|^Found \d+ errors? \(\d+ fixed, 0 remaining|^Found \d+ warnings? and 0 errors/,
    /^0 issues\.$|No ESLint warnings or errors|no offenses detected|rated at 10\.00\/10/,
    /^Checked [1-9]\d* files? in \S+ (?:No fixes applied|Fixed \d)/,
  ]),
  define(BUILD, "failed", [
    new RegExp(
      "^Failed to compile|^error during build|Build (?:failed|error occurred|FAILED)|" +
        String.raw`^\*\* BUILD FAILED|compiled with \d+ errors?`,
    ),
  ]),
  define(BUILD, "passed", [
    new RegExp(
      String.raw`^(?:✓ )?built in \d|Build (?:success|succeeded|complete)|^\*\* BUILD SUCCEEDED|` +
        String.raw`^Successfully built |^webpack .* compiled successfully|^[○●ƒλ] +\((?:Static|SSG|` +
        String.raw`Dynamic)\)`,
    ),
  ]),
  define(["build", "typecheck", "lint"], "passed", [/^Finished [`\w].* target\(s\) in /]),
];

/** Matches a line in which a task runner or a build tool reports the status of all that it ran. */
const TASK_FAILURE = new RegExp(
  String.raw`^(?:g?make(?:\[\d+\])?: \*\*\* .*Error \d+$|npm (?:ERR!|error) (?:Test failed|` +
    String.raw`Lifecycle script|code ELIFECYCLE)|ELIFECYCLE\s|error Command failed with exit code|` +
    'error: (?:script ".*" exited with code|[Rr]ecipe .* failed)|' +
    "(?:mise )?ERROR +(?:task failed|run failed)|task: Failed to run task|" +
    String.raw`(?:\[\w+\] )?BUILD FAIL(?:URE|ED)|\[ERROR\] (?:Failed to execute goal|Re-run Maven))`,
);
/** Matches a line which shows that a runner did not start, or ended with an exception. */
const CRASH = new RegExp(
  "No module named|command not found|cannot find main module|Cannot find module|Failed to run |" +
    String.raw`error: unrecognized arg|^(?:Import|Syntax|Assertion)Error\b|` +
    String.raw`^code: '(?:ERR_ASSERTION|MODULE_NOT_FOUND)|^error: expect\(`,
);
const FAILED_TASK_NAME = /(?:^\[|["`]|\d: )(test|build|lint|typecheck)(?:[-:][\w:-]*)?["`\]]/;
const TASK_SUCCESS = /^(?:(?:\[INFO\] )?BUILD SUCCESS|Tasks: +([1-9]\d*) successful, \1 total)/;
/** Matches the prefix that mise, turbo or pnpm adds to each line of a task, or the line number that grep adds. */
const LINE_PREFIX = /^(?:\[[a-z][\w:.-]*\] |[@\w./-]+[: ](?:test|lint|build|typecheck|check)[\w:-]*: |\d+[:-](?!\d))/;
/** Matches every line that any pattern can match, and is much faster than trying each. */
const KEYWORD = new RegExp(
  "pass|fail|skip|deselect|error|test|^ok|issue|problem|warning|succe|buil|finished|" +
    String.raw`checked|offenses|rated|lifecycle|static|ssg|dynamic|\.(?:go|py):|%\]|found|module|jest`,
  "i",
);

/** What the output of a call says about checks. */
export interface OutputReport {
  summaries: Summary[];
  /** The line in which a task runner reports a failure. */
  taskFailure: string | undefined;
  /** The line in which a build tool reports that all of its tasks succeeded. */
  taskSuccess: string | undefined;
  /** The first line that shows a program which did not start, or ended with an exception. */
  crash?: string;
}

/** Finds the lines of `output` that show the result of a check. */
export function readSummaries(output: string): OutputReport {
  const report: OutputReport = { summaries: [], taskFailure: undefined, taskSuccess: undefined };
  let unittestCount = 0;
  for (const rawLine of output.split("\n")) {
    const line = rawLine.slice(0, MAX_LINE_LENGTH).trim().replace(LINE_PREFIX, "").trim();
    if (!KEYWORD.test(line)) continue;
    if (TASK_FAILURE.test(line)) {
      report.taskFailure ??= line;
      const check = FAILED_TASK_NAME.exec(rawLine.slice(0, MAX_LINE_LENGTH))?.[1] as CheckKind | undefined;
      if (check) report.summaries.push({ checks: [check], outcome: "failed", line, isPartial: true, counts: null });
    }
    if (CRASH.test(line)) report.crash ??= line;
    if (TASK_SUCCESS.test(line)) report.taskSuccess = line;
    unittestCount = Number(/^Ran (\d+) tests? in /.exec(line)?.[1] ?? unittestCount);
    if (unittestCount > 0 && /^OK(?:$| \()/.test(line)) {
      const passed = Math.max(0, unittestCount - Number(/skipped=(\d+)/.exec(line)?.[1] ?? 0));
      const outcome = passed > 0 ? "passed" : "empty";
      report.summaries.push({ checks: TEST, outcome, line, isPartial: false, counts: { passed, failed: 0 } });
      unittestCount = 0;
      continue;
    }
    const match = SUMMARY_PATTERNS.find(({ pattern }) => pattern.test(line));
    // Zero failures on a line of their own do not show whether any test ran.
    if (match && !/^(?:0 fail|[#ℹ] fail 0)$/.test(line)) report.summaries.push(createSummary(match, line));
  }
  return report;
}

function createSummary({ checks, outcome, isPartial = false }: SummaryPattern, line: string): Summary {
  if (outcome !== "counted") return { checks, outcome, line, isPartial, counts: null };
  // A count either precedes its label, as in `2 failed`, or follows it, as in `Failures: 2`.
  const isLabelFirst = /^[#ℹ]|Tests run:|- Failed:/.test(line);
  const sumCounts = (label: string): number => {
    const pattern = new RegExp(
      isLabelFirst ? String.raw`\b(?:${label}):? +(\d+)` : String.raw`\b(\d+) (?:tests? )?(?:${label})\b`,
      "gi",
    );
    return [...line.matchAll(pattern)].reduce((sum, match) => sum + Number(match[1]), 0);
  };
  const failed = sumCounts("fail(?:ed|ing|ures?)?|errors?|timed out");
  const total = sumCounts(isLabelFirst ? "run" : "examples?|specs?|runs?|completed|tests?(?=,)");
  const passed = /pass/i.test(line)
    ? sumCounts("pass(?:ed|ing)?")
    : Math.max(0, total - failed - sumCounts("skipped|pending"));
  const counts = { passed, failed };
  if (failed > 0 || line.includes("FAILED")) return { checks, outcome: "failed", line, isPartial, counts };
  return { checks, outcome: passed > 0 ? "passed" : "empty", line, isPartial, counts };
}
