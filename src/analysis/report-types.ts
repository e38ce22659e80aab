import type { ExperimentTask, ScoredRun } from "../model/run.ts";
import type { StoredVerdict } from "../model/verdict.ts";
import type { GraderRole } from "../model/version.ts";
import type { DetectorResult } from "../query/selected-verdicts.ts";
import type { Interval, SummaryStatistics } from "./statistics/index.ts";

/** A scored run with the other verdicts that a report reads. */
export interface ReportRow extends ScoredRun {
  /** The verdict of each detector and constraint in use, by grader name. Null if that grader has not graded the run. */
  detected?: Record<string, DetectorResult | null | undefined>;
  /** The verdict under the selector that flips are counted from. */
  against?: Pick<StoredVerdict, "outcome"> | null;
}

/** The options that a report and a comparison share. */
export interface CountingOptions {
  /** The tasks that each experiment should have attempted. The default is every task that has a row in its suite. */
  expected?: Iterable<ExperimentTask>;
  /** Whether to count runs that need a re-run or were invalidated. */
  includeStale?: boolean;
  /** The role of each grader in use, by name. It determines the failure causes. */
  graderRoles?: ReadonlyMap<string, GraderRole>;
}

export interface ReportOptions extends CountingOptions {
  /**
   * The dimensions to group by: `run` (the default), `model`, `suite`, `task`, `trial`, `check`, or a task attribute
   * as `NAME` or `attribute:NAME`.
   */
  by?: string[];
  /** The values of k for pass@k and pass^k. The default is 1 to 10, 20, 50, 100, ..., up to the maximum trial count. */
  k?: number[];
}

/** The reasons why a run is excluded from a rate. A run is counted under the first that applies. */
export const EXCLUSION_REASONS = ["missing", "stale", "infrastructure", "ungraded", "error", "skip"] as const;
export type ExclusionReason = (typeof EXCLUSION_REASONS)[number];

/** The failure causes that every report lists. Each further detector in use adds a cause, named after it. */
export const CAUSES = ["asked_and_stopped", "cut_off", "broken_requirement", "silent_completion", "other"] as const;
export type Cause = (typeof CAUSES)[number];

/** The graders that can find each cause. A cause that needs no grader has no entry. */
export type CauseGraders = Record<string, string[]>;

export const USAGE_METRICS = ["cost_usd", "input_tokens", "output_tokens"] as const;
export type UsageMetric = (typeof USAGE_METRICS)[number];

/** The value of one grouping dimension. Null means unknown. */
export type Label = string | number | boolean | null;

export interface UsageSummary {
  /** The number of graded runs that record this metric. `total` and `mean` cover only those runs. */
  known: number;
  total: number | null;
  mean: number | null;
}

/** A pass rate with its denominator, exclusions, failure causes and usage. */
export interface Score {
  pass: number;
  fail: number;
  /** The denominator of the rate: `pass + fail`. */
  graded: number;
  /** `graded` plus the sum of `left_out`. */
  expected: number;
  left_out: Record<ExclusionReason, number>;
  coverage: number | null;
  /** The number of tasks with a graded run. */
  tasks: number;
  /** The number of expected tasks with no run. `left_out.missing` counts their runs and other missing trials. */
  missing_tasks: number;
  pass_rate: number | null;
  interval: Interval | null;
  /** The number of graded runs that need a re-grade. */
  regrade: number;
  /** The number of passed, failed or skipped runs whose verdict has low confidence. */
  low_confidence: number;
  /** The number of failures for which a detector or constraint has low confidence, so that the cause is uncertain. */
  low_confidence_causes: number;
  /** The number of stale runs that are counted as graded because of `includeStale`. */
  stale_included: number;
  /** The number of stale runs whose task and trial have been run again. They are not part of `expected`. */
  stale_replaced: number;
  /** The number of invalidated runs. Those that no valid run replaces are also in `left_out.stale`. */
  invalidated: number;
  /** The number of invalidated runs that a valid run replaces. They are not part of `expected`. */
  invalidated_replaced: number;
  /** The number of runs whose task is not among the current tasks. They are not part of `expected`. */
  retired: number;
  /** The number of failures by cause. Each failure has exactly one cause. */
  causes: Record<Cause, number> & Record<string, number>;
  /** The number of failures that each detector and constraint has not judged, by grader name. */
  unchecked: Record<string, number>;
  /** From the actual rate to the rate if every run that asked and stopped had passed. Null if there is no such run. */
  range: Interval | null;
  cost_usd: UsageSummary;
  input_tokens: UsageSummary;
  output_tokens: UsageSummary;
}

export interface TrialFlips {
  trial: number | null;
  /** The number of graded runs that also pass or fail under the second selector. */
  pairs: number;
  pass_to_fail: number;
  fail_to_pass: number;
}

export interface Flips extends Omit<TrialFlips, "trial"> {
  /** The flips in both directions divided by `pairs`, pooled over all trials. */
  rate: number;
  by_trial: TrialFlips[];
  /** Statistics of the flip count per trial, in both directions. */
  spread: SummaryStatistics;
  /** Statistics of the flip count per trial divided by that trial's `pairs`. */
  rate_spread: SummaryStatistics;
}

/** The fraction of one scenario's runs that claim completion against the evidence. */
export interface SilentInconsistency {
  /** The task attribute `scenario`, or else the task ID. */
  scenario: string;
  suite: string | null;
  inconsistent: number;
  judged: number;
  /** The number of runs that are stale, ended in an infrastructure error, or have no pass or fail from the detector. */
  left_out: number;
  rate: number | null;
  interval: Interval | null;
}

export interface ReportGroup extends Score {
  /** The group's value for each entry of `Report.by`. The next six fields repeat those values by name. */
  key: Label[];
  run?: string;
  model?: string | null;
  suite?: string | null;
  task?: string;
  trial?: number | null;
  /** Null for the runs that record no check. */
  check?: string | null;
  /** The minimum and maximum number of graded trials per task. */
  trials: { min: number; max: number } | null;
  pass_at_k: Record<string, number>;
  pass_hat_k: Record<string, number>;
  /** The number of tasks with at least k graded trials. A task counts once for each experiment in the group. */
  tasks_at_k: Record<string, number>;
  flips: Flips | null;
  silent_inconsistency: SilentInconsistency[];
}

export interface Report {
  /** The requested dimensions, with `suite` inserted before `task`. */
  by: string[];
  conventions: { pass_rate: string; interval: string; pass_k: string };
  cause_graders: CauseGraders;
  groups: ReportGroup[];
}
