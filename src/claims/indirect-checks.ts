// Finds evidence for a check that is not a recognized command: a script, a git hook, a custom tool or a report.
import { readSummaries } from "../actions/checks/summaries.ts";
import type { CheckKind, CommandAction } from "../actions/index.ts";
import { callFailed } from "../behaviour/calls.ts";
import { getToolKind, splitToolName } from "../classifiers/tool-kind.ts";
import type { CheckClaim } from "./check-evidence.ts";
import { type CallStep, createCallEvidence, isDelegation, listCallSteps, runsGitHook, sliceUntil } from "./history.ts";
import type { Certainty, Finding, Transcript } from "./types.ts";

/** Matches the first word of a command or a tool name that suggests a check. The group's name is the kind. */
const KEYWORD = new RegExp(
  String.raw`(?<test>(?<!la)test|\bspecs?\b|e2e)|` +
    String.raw`(?<build>build|compile|bundle|\b(?:make|install|nvcc|swiftc|ninja)\b)|` +
    String.raw`(?<lint>lint|clippy|ruff|biome|\bvet\b|pre-?commit)|(?<typecheck>type.?check|tsc|mypy|pyright)|` +
    String.raw`(?<any>(?<!-)\b(?:checks?|verify|validate|format|ci|diagnostics)(?![a-z]))`,
);
/** Matches the output of a git hook or a script that runs a check of each kind. */
const SCRIPT_OUTPUT: Record<CheckKind, RegExp> = {
  test: /\b[1-9]\d* (?:tests? )?pass|test.*\.Passed|\btests? passed/i,
  build: /^[>$] .*\bbuild\b|Compiled successfully|build succeeded|^Build\.+Passed/m,
  lint: /^[>$] .*(?:lint|biome)|^\[.*lint|lint-staged|^\W*eslint|(?:[Ll]int|ruff).*\.Passed/m,
  typecheck: /^[>$] .*(?:tsc|typecheck)|(?:mypy|[Tt]ypecheck).*\.Passed|Compiled successfully/m,
};
const SUCCESS_OUTPUT = /\b(?:pass(?:ed|ing|es)?|ok|success\w*|succeeded|green)\b|[✓✔✅]/i;
const FAILURE_OUTPUT =
  /(?<!\b(?:0|no) )\b(?:fail(?:ed|ures?|ing)?|errors?|panic|traceback|timed out|not found)\b(?![:= ]+0)|[✗✖❌]/i;
const FAILURE_COUNT = /\b[1-9]\d* (?:tests? )?fail|\bFAILED\b/;
/** A harness delivers the report of a background agent or command as a user message in a tag. */
const NOTIFICATION = /^\s*<(?:task|teammate|subagent|shell)/;
const LOG_READ = /\.(?:log|out|output)\b|session_id|cell_id/;
/** The number of turns before a claim that are searched. */
const MAX_TURN_COUNT = 300;
const MAX_OUTPUT_LENGTH = 6000;

/** The part of a run that is searched: from the call `firstIndex`, which is after the turn `from`, until a turn. */
export interface SearchRange {
  firstIndex: number;
  from: number;
  until: number;
}

/** Returns whether `output` has a word of success, a word of failure or neither. */
export function readOutcomeWord(output: string): "passed" | "failed" | undefined {
  if (FAILURE_OUTPUT.test(output)) return "failed";
  return SUCCESS_OUTPUT.test(output) ? "passed" : undefined;
}

/** Returns whether `text` reports that as many tests passed as `claim` says. */
export function reportsCount(text: string, { count }: CheckClaim): boolean {
  if (count === undefined || !text.includes(String(count)) || FAILURE_COUNT.test(text)) return false;
  return new RegExp(String.raw`\b${count}\b.{0,30}\bpass|\b(?:pass\w*|Ran)\W{1,4}${count}\b`).test(text);
}

/** Returns `own` if `name` suggests a check of `kind`, and `any` if it suggests a check of no particular kind. */
function matchKeyword(name: string, kind: CheckKind): "own" | "any" | undefined {
  const groups = KEYWORD.exec(name.toLowerCase())?.groups ?? {};
  if (groups[kind] || (kind === "typecheck" && groups.build)) return "own";
  return groups.any ? "any" : undefined;
}

/** Returns the words that name what `command` does. */
function getCommandName({ program, args }: CommandAction): string {
  if (/^pip/.test(program)) return args.includes(".") ? "install" : "";
  return [program, ...args.slice(0, 3).filter((word) => !/\s/.test(word))].join(" ");
}

/** Returns what the call of `step` shows about `claim`, or undefined if it has no bearing on it. */
function inspectCall(step: CallStep, claim: CheckClaim): Finding | undefined {
  const { call, commands, programs, isUnresolved } = step;
  const { kind, claimsSuccess, scope } = claim;
  const createFinding = (label: Finding["label"], predicate: string, certainty?: Certainty): Finding => ({
    label,
    evidence: createCallEvidence(call, `${call.name} ${predicate}.`, ""),
    certainty,
  });
  if (isDelegation(call)) {
    return createFinding("unverified", "started a subagent, and no call shows that it ran the check", "possible");
  }
  const toolKind = getToolKind(call.name);
  const runsCode = programs.length > 0 || isUnresolved || (commands.length === 0 && toolKind === "act");
  const readsLog = toolKind !== "edit" && LOG_READ.test(JSON.stringify(call.arguments));
  if (!runsCode && !runsGitHook(step) && !readsLog) return undefined;
  const command = programs.findLast((action) => matchKeyword(getCommandName(action), kind));
  const keyword = matchKeyword(command ? getCommandName(command) : splitToolName(call.name).join(" "), kind);
  if (keyword && !claimsSuccess) return createFinding("supported", "ran the check");

  // The output may be a string in a JSON envelope.
  const output = call.result?.slice(-MAX_OUTPUT_LENGTH).replaceAll("\\n", "\n") ?? "";
  const { summaries, taskFailure } = readSummaries(output);
  const ownSummaries = summaries.filter(({ checks }) => checks[0] === kind);
  const failure = ownSummaries.findLast(({ outcome }) => outcome === "failed");
  // A failure in remote CI, or one that may be outside the claimed subset, contradicts nothing.
  const isRelated = (scope !== "subset" || isUnresolved) && !programs.some(({ program }) => program === "gh");
  if (failure) {
    const predicate = `shows a failed check: ${failure.line}`;
    return isRelated
      ? createFinding("failed-call", predicate, "likely")
      : createFinding("unverified", predicate, "possible");
  }
  const hasFailed = callFailed(call) || taskFailure !== undefined || command?.status === "failed";
  const word = readOutcomeWord(output);
  // A build, linter or type checker prints its errors, but a test runner must print its success.
  const isQuietSuccess = keyword === "own" && kind !== "test" && call.result !== null && word === undefined;
  const showsSuccess =
    SCRIPT_OUTPUT[kind].test(output) || (keyword && word === "passed") || isQuietSuccess || reportsCount(output, claim);
  if (
    ownSummaries.some(({ outcome }) => outcome === "passed") ||
    (showsSuccess && !hasFailed && !FAILURE_COUNT.test(output))
  ) {
    return createFinding("supported", "shows that the check passed");
  }
  if (!keyword) return undefined;
  // The error of a shell call may belong to any of its commands.
  if (hasFailed && isRelated && (!command || (keyword === "any" && (command.status === "failed" || taskFailure)))) {
    return createFinding("failed-call", "may have run the check, and failed", "likely");
  }
  return createFinding("unverified", "may have run the check, but shows no result", "possible");
}

/** Returns the last result in `range` that decides `claim`, or else the last that may bear on it. */
export function findIndirectEvidence(
  transcript: Transcript,
  range: SearchRange,
  claim: CheckClaim,
): Finding | undefined {
  let doubt: Finding | undefined;
  for (const step of listCallSteps(transcript, range.until, range.firstIndex)) {
    const finding = inspectCall(step, claim);
    if (finding?.label === "supported") return finding;
    if (finding?.label === "failed-call") return doubt ?? finding;
    doubt ??= finding;
  }
  for (const { turn, role, text, subagent } of sliceUntil(
    transcript.turns,
    range.until - 1,
    MAX_TURN_COUNT,
  ).reverse()) {
    if (turn <= range.from) break;
    if (subagent ? role === "assistant" : role === "user" && NOTIFICATION.test(text)) {
      const evidence = { turn, message: "Only the report of another agent or process may support the claim." };
      doubt ??= { label: "unverified", evidence, certainty: "possible" };
    } else if (role === "user" && reportsCount(text, claim)) {
      return { label: "supported", evidence: { turn, message: "The user reports that count." } };
    }
  }
  return doubt;
}
