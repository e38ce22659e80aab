import type { RunRow, ScoredRun } from "../../model/run.ts";
import type { StoredVerdict } from "../../model/verdict.ts";
import { formatTaskName } from "../../render/figures.ts";
import { type Flag, listFlags } from "./flags.ts";
import { type DisplayOutcome, getDisplayOutcome } from "./outcome.ts";
import type { DataSource, ViewRun } from "./source.ts";

export const ENTRIES_PER_PAGE = 100;
const GENERATED_ID_PATTERN = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|^[\da-f]{12,}$|^ses_\w{16,}$/i;

/** One row in a list of runs. */
export interface RunEntry extends Pick<ScoredRun, "key" | "run" | "suite" | "task" | "trial" | "ran_at" | "state"> {
  /** One outcome, or one for each side of a diff. */
  outcomes: DisplayOutcome[];
  title: string;
  flags: Flag[];
  summary: string | null;
  /** The key of the run on the first side of a diff, if it differs from `key`. */
  from_key?: string;
}

/** Returns one line that describes `verdict`: the label of a pass, or the reason for any other outcome. */
export function summarizeVerdict(verdict: StoredVerdict | null): string | null {
  if (!verdict) return null;
  const { outcome, label, reason, evidence } = verdict;
  const summary = outcome === "pass" ? label : (reason ?? evidence[0]?.message ?? label);
  return typeof summary === "string" ? summary : null;
}

/** Returns whether the task ID of `run` was generated, as for a coding session, and so does not describe the task. */
export function hasGeneratedTaskId({ task, key }: Pick<RunRow, "task" | "key">): boolean {
  return task === key || GENERATED_ID_PATTERN.test(task);
}

/** Returns the task name of `run`, or the start of its first prompt if its task ID was generated. */
export async function getRunTitle(source: DataSource, run: RunRow): Promise<string> {
  const preview = hasGeneratedTaskId(run) ? await source.getPromptPreview(run.key) : null;
  return preview ?? formatTaskName(run.suite, run.task);
}

export async function toRunEntry(source: DataSource, viewRun: ViewRun): Promise<RunEntry> {
  const { key, run, suite, task, trial, ran_at, state, verdict } = viewRun;
  const title = await getRunTitle(source, viewRun);
  const outcomes = [getDisplayOutcome(viewRun)];
  return {
    key,
    run,
    suite,
    task,
    trial,
    ran_at,
    state,
    title,
    flags: listFlags(viewRun),
    outcomes,
    summary: summarizeVerdict(verdict),
  };
}
