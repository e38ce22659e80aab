// The options and gate handling that `report` and `compare` share.
import type { Command } from "commander";
import type { GateResult, Gates } from "../analysis/report-gates.ts";
import type { Score } from "../analysis/report-types.ts";
import { describeErrors, describeUnrecordedRuns, formatTruncatedList } from "../render/figures.ts";
import { collectCommaSeparated, parseFraction } from "./flags.ts";
import { addSelectorFlags, type SelectorFlags } from "./selector-flags.ts";

export interface ScoreFlags extends Gates, SelectorFlags {
  includeStale?: boolean;
}

const MAX_LISTED_FAILURES = 3;

/** Adds the selector and gate options to `command`. `conditions` are the values that `--fail-on` accepts. */
export function addScoreFlags(command: Command, conditions: string[]): void {
  addSelectorFlags(command);
  command
    .option("--include-stale", "include runs that need a re-run or are invalidated")
    .option("--min-pass-rate <fraction>", "exit 1 if a pass rate is below this, such as 0.8 or 80%", parseFraction)
    .option("--min-coverage <fraction>", "exit 1 if a smaller fraction of the expected runs is graded", parseFraction)
    .option("--fail-on <conditions>", `exit 1 on any of: ${conditions.join(", ")}`, collectCommaSeparated);
}

/**
 * Passes the notes, the failed gates and the number of errors in `scores` to `warn`, so that they are visible in every
 * output format. Returns the exit code.
 */
export function reportGateFailures(
  { gates, notes, selector }: { gates: GateResult[]; notes: string[]; selector: string },
  scores: Score[],
  warn: (message: string) => void,
): 0 | 1 {
  const failureMessages = gates
    .filter(({ passed }) => !passed)
    .map(({ gate, failures }) => `${gate}: ${formatTruncatedList(failures, MAX_LISTED_FAILURES, "; ")}`);
  failureMessages.push(...describeErrors(scores));
  for (const message of [...describeUnrecordedRuns(scores, selector), ...notes, ...failureMessages]) warn(message);
  return failureMessages.length > 0 ? 1 : 0;
}
