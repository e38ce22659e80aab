import type { ProcessResult } from "../calls/results.ts";
import { isListed } from "../options.ts";
import type { Step } from "../shell/state.ts";
import type { ActionStatus, CheckAction } from "../types.ts";
import type { CheckCommand } from "./classify.ts";
import type { OutputReport, Summary } from "./summaries.ts";

export type CheckOutcome = Pick<CheckAction, "outcome" | "evidence" | "counts">;

/** What is known about one check in a call. */
export interface CheckContext {
  command: CheckCommand;
  step: Step;
  /** The status of the command, from the exit code. */
  status: ActionStatus;
  /** The last result of the call. */
  result: ProcessResult | undefined;
  output: string;
  report: OutputReport;
  /** The summaries that may be those of this check. */
  summaries: Summary[];
  /** Whether no other command of the call is a check. */
  isOnlyCheck: boolean;
  /** The part of the check's output that is in `output`. */
  visibility: "full" | "end" | "start" | "errors" | "failures" | "filtered" | "none";
}

const ERROR_TEXT = new RegExp(
  String.raw`\b(?:errors?|fail(?:ed|ure)?|fatal|panic|not found|no such|cannot|denied|killed|unknown|` +
    String.raw`undefined)\b|^\S+:\d+:|^In \S+ line \d|\bERR[_!]`,
  "im",
);
const QUIET_SCRIPT = /^[>$] (?:tsc|eslint|vue-tsc)\b[^&|;\n]*$/m;
const TRUNCATION = /\d (?:tokens|chars|characters|lines) (?:truncated|omitted)|Output too large|[Oo]utput truncated/;

/** Decides the outcome of a check from its summaries and its exit code. */
export function decideOutcome(context: CheckContext): CheckOutcome {
  const { summaries } = context;
  // Claude Code repeats the output of a failed command.
  const distinct = new Map(
    summaries.map((summary, index) => [summary.outcome === "failed" ? summary.line : index, summary]),
  );
  const counted = [...distinct.values()].flatMap(({ counts }) => counts ?? []);
  const counts =
    counted.length === 0
      ? null
      : counted.reduce((sum, { passed, failed }) => ({ passed: sum.passed + passed, failed: sum.failed + failed }));
  const [outcome, evidence] = findOutcome(context);
  return { outcome, evidence, counts };
}

function findOutcome(context: CheckContext): [CheckAction["outcome"], string] {
  const { command, status, result, report, summaries, isOnlyCheck } = context;
  if (!result) return ["unknown", "no result was recorded"];
  const failure =
    summaries.findLast(({ outcome, counts }) => outcome === "failed" && counts) ??
    summaries.find(({ outcome }) => outcome === "failed");
  const success = summaries.findLast(({ outcome }) => outcome === "passed");
  const empty = success ? undefined : summaries.find(({ outcome }) => outcome === "empty");
  // A task's script may hide a failure from its exit code, but the lines of another command prove nothing.
  if (failure && (status !== "succeeded" || (isOnlyCheck && failure.counts))) return ["failed", failure.line];
  if (result.isAborted && status !== "succeeded")
    return ["unknown", "the command was denied, interrupted or timed out"];
  if (context.visibility === "errors" && isSilentSuccess(context)) return ["passed", "no diagnostics"];
  if (empty && status !== "failed") return ["unknown", `no test ran: ${empty.line}`];
  if (status === "succeeded") {
    if (failure && isOnlyCheck) return ["unknown", `exit code 0, but the output has: ${failure.line}`];
    return ["passed", success?.line ?? "exit code 0"];
  }
  const isOwnFailure = isOnlyCheck && !command.isPossible;
  if (status === "failed" && !command.isPossible)
    return ["failed", result.exitCode ? `exit code ${result.exitCode}` : "a nonzero exit code"];
  if (report.taskFailure && isOwnFailure) return ["failed", report.taskFailure];
  if (result.isRunning && (!success || success.isPartial)) return ["unknown", "the command was still running"];
  if (success && isConclusive(success, context)) return ["passed", success.line];
  if (report.taskSuccess && isOwnFailure) return ["passed", report.taskSuccess];
  if (isSilentSuccess(context)) return ["passed", "no diagnostics"];
  if (report.crash && isOwnFailure && !success && command.check === "test") return ["failed", report.crash];
  return [
    "unknown",
    success ? "part of the output is missing" : "neither the exit code nor the output shows the result",
  ];
}

/** Returns true if `success` shows that the whole check passed, given that no failure is in the output. */
function isConclusive(success: Summary, { visibility, output, result }: CheckContext): boolean {
  if (visibility === "none") return false;
  // Biome, mocha, bun and node:test print their failures on a later line.
  const mayPrecedeFailure = success.isPartial || /^Checked |^\d+ pass|^. pass/.test(success.line);
  if (!mayPrecedeFailure) return true;
  return isListed("full end errors failures", visibility) && !result?.isRunning && !output.includes("Output too large");
}

/** Returns true if a runner that always prints its failures has finished and printed none. */
function isSilentSuccess({ command, step, result, output, visibility }: CheckContext): boolean {
  const isVisible = isListed("full end errors", visibility) && !step.flow.isDetached && !step.flow.isConditional;
  if (!isVisible || !result || TRUNCATION.test(output)) return false;
  // grep exits with 1 if it removes every line.
  if (visibility === "errors") return !result.isRunning && !ERROR_TEXT.test(output);
  if (result.exit !== "success") return false;
  // npm prints the script that it runs.
  const isQuiet = command.isQuiet || (command.check !== "test" && QUIET_SCRIPT.test(output));
  // These task runners end with an error line if the task fails.
  const reportsFailure =
    /^(?:make|just|task|mise|pnpm|bun) /.test(command.runner) &&
    !command.isPossible &&
    !/ (?:-s|-i|-q|--silent|--quiet)\b/.test(step.action.text);
  return (isQuiet || reportsFailure || isListed("mvn gradle", command.runner)) && !ERROR_TEXT.test(output);
}
