import type { CheckAction } from "../../actions/types.ts";
import type { TurnMetrics } from "../../formats/shared/turn-metrics.ts";
import type { ExperimentTask, RunRow, ScoredRun } from "../../model/run.ts";
import type { Turn, Unread } from "../../model/trajectory.ts";
import type { GraderRole } from "../../model/version.ts";
import type { DetectorResult } from "../../query/selected-verdicts.ts";
import type { JsonObject } from "../../util/json.ts";

export function isSnapshot(selector: string): boolean {
  return selector.startsWith("snapshot:");
}

export function isPreflight(selector: string): boolean {
  return selector.split("@")[0] === "preflight";
}

/** The data that the page loads first, and needs to build any other query. */
export interface Overview {
  selectors: string[];
  /** The selector of the newest snapshot, which a shared file may omit. */
  latest_snapshot?: string;
  /** The role of each grader in use. The roles determine the failure causes on the scoreboard. */
  grader_roles: [grader: string, role: GraderRole][];
  /** The default values of the URL parameters for the view and the selectors. */
  defaults: { view: string; grader: string; a: string; b: string };
  /** The distinct values of each filter. */
  facets: Record<"run" | "suite" | "model", string[]>;
  /** The task attributes that the scoreboard can group by. */
  attributes: string[];
  /** Messages about the whole page: the filters that were applied, and the data that was omitted. */
  notices: string[];
  /** The number of conversations that a shared file omits, and that its search therefore does not cover. */
  omitted_conversations?: number;
}

/** A scored run with the annotations that only the viewer shows. */
export interface ViewRun extends ScoredRun {
  /** The age of a snapshot's row, and why it counts as carried forward. Unset for any other row. */
  carried?: string;
}

/** Returns the fields of `run` that are the same under every selector. */
export function toRunRow(run: ViewRun): RunRow {
  const { verdict, state, state_reason, unverifiable, carried, baseline, harness, ...row } = run;
  return row;
}

/** What the CLI reports about a selector, apart from its runs. */
export interface SelectorInfo {
  /** The warnings of every command that reads the selector. */
  notes: string[];
  /** The further warnings of `rescore report`. */
  report_notes: string[];
  /** A stale attempt at each trial that a snapshot lacks. A report counts these as stale, not as missing. */
  excluded_attempts: ScoredRun[];
  /** False for a snapshot: tasks that were added after it are not missing from it. */
  uses_expected_tasks: boolean;
}

/** What one tool call did. */
export interface CallSummary {
  /** The command line of a shell call. */
  command?: string;
  /** The paths that the call writes or deletes, or tries to. */
  paths: string[];
  checks: Pick<CheckAction, "check" | "runner" | "outcome" | "evidence">[];
}

export interface Conversation {
  /** The parts of the source that the importer did not understand. */
  unread?: Unread[];
  /** By the index of a call among all calls of `turns`. A call that runs and writes nothing has no entry. */
  call_summaries?: Record<number, CallSummary>;
  /** By the index of a turn in `turns`. Unset if the format records none. */
  turn_metrics?: (TurnMetrics | null)[];
  instructions: Record<string, string>;
  criteria: JsonObject;
  policy: string | null;
  prompt: string | null;
  turns: Turn[];
}

/** Maps a run's key to the outcome and label that one detector or constraint gave it. */
export type DetectorResults = Map<string, DetectorResult | null>;

/** The data behind the page's queries: an archive, or the data embedded in a shared file. */
export interface DataSource {
  getOverview(): Promise<Overview>;
  /** Returns all runs with their verdicts under `selector`. The result can be iterated more than once. */
  getScoredRuns(selector: string): Promise<Iterable<ViewRun>>;
  findRun(selector: string, key: string): Promise<ViewRun | undefined>;
  getSelectorInfo(selector: string): Promise<SelectorInfo>;
  /** Describes each rule that differs between the versions of `preflight` in the selectors `a` and `b`. */
  getRuleChanges(a: string, b: string): Promise<string[]>;
  /** Returns the start of the first prompt of the run `key`, or null if it has none. */
  getPromptPreview(key: string): Promise<string | null>;
  getDetectorResults(detector: string): Promise<DetectorResults>;
  getExpectedTasks(): Promise<Iterable<ExperimentTask>>;
  /** Returns the keys of the runs that a new snapshot would hold. */
  getLatestAttemptKeys(): Promise<Set<string>>;
  /** Returns the conversation of the run `key`, or null if a shared file omits it. */
  getConversation(key: string): Promise<Conversation | null>;
  iterateConversations(): AsyncIterable<[key: string, conversation: Conversation]>;
}
