import type { ProcessResult } from "./calls/results.ts";
import { type CheckCommand, classifyCommand } from "./checks/classify.ts";
import { type CheckContext, decideOutcome } from "./checks/outcome.ts";
import { type OutputReport, readSummaries, type Summary } from "./checks/summaries.ts";
import type { Step } from "./shell/state.ts";
import type { Action, ActionStatus, CheckAction, CommandAction } from "./types.ts";

/** The steps of one call, with its result and those of the later calls that read its output. */
export interface Execution {
  steps: Step[];
  results: ProcessResult[];
  resultTurn: number | null;
  /** The files that the call, or a later one, printed. */
  printedFiles: Set<string>;
}

/** The checks after this many in one call have an unknown outcome, unless the exit code shows it. */
const MAX_CHECK_COUNT = 64;

/** The lines that show the status of a git subcommand when its exit code is hidden. */
const GIT_STATUS_LINES = new Map([
  [
    "commit",
    {
      success: /^\[[^\]\n]{1,200} [\da-f]{7,40}\] /m,
      failure: /^(?:nothing (?:added )?to commit|no changes added to commit|husky - .{1,40} failed)/m,
    },
  ],
  [
    "push",
    {
      success: new RegExp(
        String.raw`^ [ +*-] (?:[\da-f]{7,40}\.{2,3}[\da-f]{7,40}|\[(?:new \w+|` +
          String.raw`deleted)\]) +(?![^\n]{0,200}-> (?:origin|upstream)\/)|` +
          String.raw`^ {0,3}[\da-f]{7,40}\.\.[\da-f]{7,40} +\S+ -> (?!origin\/)|^Everything up-to-date`,
        "m",
      ),
      failure: new RegExp(
        String.raw`^error: failed to push|^ ! \[(?:remote )?rejected\]|` +
          "^fatal: (?:Could not read from remote|unable to access|Authentication failed|" +
          "The current branch)",
        "m",
      ),
    },
  ],
]);

/** Appends the actions of `execution` to `actions`, with their statuses and check results. */
export function appendActions(execution: Execution, actions: Action[]): void {
  const { steps, results } = execution;
  const result = results.at(-1);
  const output = result ? results.map((item) => item.output).join("\n") : null;
  const readStatus = createStatusReader(output ?? "");
  for (const step of steps) {
    const { action } = step;
    if (action.kind === "unresolved") continue;
    action.status = result ? readStatus(step, result) : "unknown";
    if (action.kind !== "command") continue;
    action.output = output;
    action.background ||= results[0]?.isRunning ?? false;
    if (action.status === "succeeded") markPreconditions(step);
  }
  const checksByStep = findChecks(execution, output ?? "");
  for (const step of steps) actions.push(step.action, ...(checksByStep.get(step) ?? []));
}

/** Marks as succeeded the commands that `step`, which is known to have run, follows with `&&`. */
function markPreconditions(step: Step): void {
  for (let previous = step.flow.precondition; previous; previous = previous.flow.precondition) {
    if (previous.action.kind !== "command" || previous.action.status !== "unknown") return;
    previous.action.status = "succeeded";
  }
}

function createStatusReader(output: string): (step: Step, result: ProcessResult) => ActionStatus {
  const cache = new Map<string, ActionStatus>();
  const readOnce = (key: string, read: () => ActionStatus): ActionStatus => {
    if (!cache.has(key) && cache.size < MAX_CHECK_COUNT) cache.set(key, read());
    return cache.get(key) ?? "unknown";
  };
  return ({ action, flow, exitCodeLabel }, result) => {
    if (result.exit === "success" && flow.reportsSuccess) return "succeeded";
    if (result.exit === "failure" && flow.reportsFailure) return "failed";
    if (exitCodeLabel !== undefined)
      return readOnce(`echo ${exitCodeLabel}`, () => readEchoedStatus(output, exitCodeLabel));
    if (action.kind !== "command" || action.program !== "git") return "unknown";
    const subcommand = action.args.find((word) => GIT_STATUS_LINES.has(word)) ?? "";
    const lines = GIT_STATUS_LINES.get(subcommand);
    return readOnce(subcommand, () => combineStatus(lines?.success.test(output), lines?.failure.test(output)));
  };
}

function combineStatus(hasSuccess = false, hasFailure = false): ActionStatus {
  if (hasSuccess === hasFailure) return "unknown";
  return hasSuccess ? "succeeded" : "failed";
}

function readEchoedStatus(output: string, label: string): ActionStatus {
  const codes = `\n${output}`
    .split(`\n${label}`)
    .slice(1)
    .flatMap((text) => /^\d+/.exec(text) ?? []);
  return combineStatus(
    codes.includes("0"),
    codes.some((code) => code !== "0"),
  );
}

interface CheckStep {
  step: Step;
  action: CommandAction;
  commands: CheckCommand[];
}

function findChecks(execution: Execution, output: string): Map<Step, CheckAction[]> {
  const checkSteps: CheckStep[] = [];
  for (const step of execution.steps) {
    const { action } = step;
    if (action.kind !== "command" || step.isWrapper) continue;
    const commands = classifyCommand(action);
    if (commands.length > 0) checkSteps.push({ step, action, commands });
  }
  const checksByStep = new Map<Step, CheckAction[]>();
  if (checkSteps.length === 0) return checksByStep;
  const report = readSummaries(checkSteps.length > MAX_CHECK_COUNT ? "" : output);
  // Later checks come first, because a check that has run proves that those before it in an `&&` list passed.
  for (const checkStep of checkSteps.toReversed()) {
    const { step, action, commands } = checkStep;
    const checks = commands.flatMap((command): CheckAction[] => {
      const summaries = selectSummaries(report, command, checkStep, checkSteps);
      const isShown = summaries.some(({ checks: [kind] }) => kind === command.check);
      if (command.isPossible && !isShown && !showsTask(output, command)) return [];
      const hasOwnSummary = command.check === "test" && summaries.some(({ checks: kinds }) => kinds.length === 1);
      const isOnlyTest = checkSteps.every(
        (other) => other === checkStep || other.commands.every(({ check }) => check !== "test"),
      );
      if (hasOwnSummary && isOnlyTest) markPreconditions(step);
      const outcome = decideOutcome({
        command,
        step,
        status: action.status,
        result: execution.results.at(-1),
        output,
        report,
        summaries,
        isOnlyCheck: checkSteps.length === 1,
        visibility: getVisibility(step, execution),
      });
      if (step.flow.isConditional && outcome.outcome === "unknown") return [];
      const { call_index, turn, text, background } = action;
      const { check, runner, scope, directory } = command;
      return [
        {
          kind: "check",
          call_index,
          turn,
          text,
          check,
          runner,
          ...outcome,
          scope,
          directory,
          background,
          result_turn: execution.resultTurn,
        },
      ];
    });
    checksByStep.set(step, checks);
  }
  return checksByStep;
}

/** Returns true if a task runner has printed a command line or a task name that is a check of the kind of `command`. */
function showsTask(output: string, { check }: CheckCommand): boolean {
  const names = {
    test: "test|vitest|jest|pytest",
    build: "build",
    lint: "lint|eslint|biome|ruff|vet|clippy",
    typecheck: "tsc|type-?check|mypy|pyright",
  };
  return new RegExp(String.raw`^(?:[>$] |\[|go |cargo |uv run )[^\n]{0,200}?\b(?:${names[check]})\b`, "m").test(output);
}

/** Returns the summaries in `report` that may belong to `command`. */
function selectSummaries(
  report: OutputReport,
  command: CheckCommand,
  checkStep: CheckStep,
  checkSteps: CheckStep[],
): Summary[] {
  const summaries = report.summaries.filter(({ checks }) => checks.includes(command.check));
  if (summaries.length === 0) return summaries;
  const peers = checkSteps.filter(
    (other) =>
      other === checkStep ||
      (!other.step.flow.isConditional && other.commands.some(({ check }) => check === command.check)),
  );
  if (peers.length === 1 && !checkStep.step.flow.isConditional) return summaries;
  // Runs of the same kind are paired with their summaries in order, if each printed exactly one.
  const totals = summaries.filter(({ counts, line }) => counts !== null || /^(?:ok|FAIL)\s+\S+\s/.test(line));
  if (totals.length === peers.length) return totals.slice(peers.indexOf(checkStep), peers.indexOf(checkStep) + 1);
  const successCount = summaries.filter(({ outcome }) => outcome === "passed").length;
  return successCount >= peers.length ? summaries : summaries.filter(({ outcome }) => outcome === "failed");
}

function getVisibility({ flow }: Step, { printedFiles, results }: Execution): CheckContext["visibility"] {
  if (flow.output === "hidden")
    return flow.outputFile !== undefined && printedFiles.has(flow.outputFile) ? "end" : "none";
  if (typeof flow.output !== "number") return flow.output ?? "full";
  // `head` has cut nothing if the output has fewer lines than its limit. A harness may trim blank lines at each end.
  const lineCount = results.reduce((count, { output }) => count + output.trimEnd().split("\n").length, 0);
  const isEmpty = results.every(({ output }) => output === "");
  return isEmpty || lineCount + 2 < flow.output ? "full" : "start";
}
