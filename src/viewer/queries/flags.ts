import { formatConfidence } from "../../model/confidence.ts";
import type { RunState } from "../../model/run.ts";
import type { Confidence } from "../../model/verdict.ts";
import type { ViewRun } from "./source.ts";

/** A property of a run that qualifies its verdict. */
export type FlagName = Exclude<RunState, "fresh"> | "carried" | "unverifiable" | "low-confidence";

export const FLAG_TITLES: Record<FlagName, string> = {
  regrade: "needs re-grading",
  rerun: "needs re-running",
  retired: "retired",
  invalidated: "invalidated",
  carried: "carried forward",
  unverifiable: "unverifiable",
  "low-confidence": "low confidence",
};

export interface Flag {
  name: FlagName;
  reason: string | null;
}

function findLowConfidence({ verdict }: ViewRun): Confidence | undefined {
  return (verdict?.parts ?? [verdict]).find((part) => part?.confidence?.low)?.confidence;
}

/** Returns the flags of `run`, the most severe first. */
export function listFlags(run: ViewRun): Flag[] {
  const { state, state_reason, carried, unverifiable } = run;
  const flags: Flag[] = [];
  if (state !== "fresh") flags.push({ name: state, reason: state_reason });
  if (carried) flags.push({ name: "carried", reason: carried });
  const confidence = findLowConfidence(run);
  if (confidence) flags.push({ name: "low-confidence", reason: formatConfidence(confidence) });
  if (unverifiable) flags.push({ name: "unverifiable", reason: unverifiable });
  return flags;
}

/** Returns the flags of the runs on the two sides of a diff, with the second side's reason if both have a flag. */
export function mergeFlags(before: ViewRun | null | undefined, after: ViewRun | null | undefined): Flag[] {
  const afterFlags = after ? listFlags(after) : [];
  // As in `rescore status`, only a fresh run is unverifiable.
  const isStaleAfter = after && after.state !== "fresh";
  const isOnlyBefore = ({ name }: Flag): boolean =>
    afterFlags.every((flag) => flag.name !== name) && !(name === "unverifiable" && isStaleAfter);
  return [...afterFlags, ...(before ? listFlags(before).filter(isOnlyBefore) : [])];
}

/** Yields the `items` that have a run with low confidence, then the others. It iterates `items` twice. */
export function* sortLowConfidenceFirst<T>(items: Iterable<T>, getRuns: (item: T) => (ViewRun | null)[]): Generator<T> {
  for (const isLowExpected of [true, false]) {
    for (const item of items) {
      if (getRuns(item).some((run) => run && findLowConfidence(run)) === isLowExpected) yield item;
    }
  }
}

/** Returns the `unverifiable` flag if each of `flagLists` has it with the same reason, so that it can be shown once. */
export function findSharedFlag(flagLists: Flag[][]): Flag | undefined {
  const flags = flagLists.map((list) => list.find(({ name }) => name === "unverifiable"));
  return flags.every((flag) => flag && flag.reason === flags[0]?.reason) ? flags[0] : undefined;
}

export function describeFlag({ name, reason }: Flag): string {
  return reason ? `${FLAG_TITLES[name]}: ${reason}` : FLAG_TITLES[name];
}
