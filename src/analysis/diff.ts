import { getExperimentTaskKey, type RunState, type ScoredRun } from "../model/run.ts";
import { isExcludedState } from "../model/run-state.ts";
import { NOT_RECORDED, RECORDED } from "../model/selector.ts";
import type { Evidence, Outcome, StoredVerdict } from "../model/verdict.ts";
import { type Cause, explainChange } from "./diff-causes.ts";

export type { Cause } from "./diff-causes.ts";

/** The two sides of one run or one cell. A side is null if it has no such run. */
export type RunPair = [a: ScoredRun | null, b: ScoredRun | null];

/**
 * The class of a pair that has a verdict on both sides. The classes are disjoint.
 * - `other_changes`: the outcomes differ, and at least one is `skip` or `error`.
 * - `not_judged`: both outcomes are `skip`, or both are `error`.
 */
export type PairClass =
  "pass_to_pass" | "pass_to_fail" | "fail_to_pass" | "fail_to_fail" | "other_changes" | "not_judged";

/** The fields that identify a run in command output. */
export type RunIdentifiers = Pick<ScoredRun, "key" | "id" | "run" | "suite" | "task" | "trial">;

/** A pair whose outcome differs between the two sides of a diff. */
export interface Change extends RunIdentifiers {
  /** The key of the run on the first side, if it is a different run. */
  from_key?: string;
  state: RunState;
  from: Outcome;
  to: Outcome;
  cause: Cause[];
  /** A description of each cause, naming the option or input. */
  because: string[];
  /** `label`, `reason` and `evidence` come from the side that failed or had an error, the second side first. */
  label: string | null;
  reason?: string;
  evidence: Evidence[];
}

/** A run that lacks a verdict on at least one side of a diff. */
export interface Unpaired extends RunIdentifiers {
  /** The side that has a verdict. */
  only_in: "a" | "b" | "neither";
}

/** The class of a pair, or "unpaired" if a side has no verdict. */
export type DiffCategory = PairClass | "unpaired";

/** The counts of a `Diff`. */
export interface DiffCounts {
  /** The number of runs or cells with a verdict on both sides. Each is in exactly one `PairClass`. */
  pairs: number;
  pass_to_pass: number;
  pass_to_fail: number;
  fail_to_pass: number;
  fail_to_fail: number;
  /** The number of pairs that are `skip` on both sides or `error` on both sides. */
  not_judged: number;
  /** The number of pairs whose run has the state `rerun` or `invalidated`. They are also counted in their class. */
  stale: number;
  /** The number of `stale` pairs with an invalidated run. */
  invalidated: number;
  /** The number of pairs with a verdict that needs a re-grade. */
  regrade: number;
}

/** The differences between the verdicts of two selectors. */
export interface Diff extends DiffCounts {
  /** Changes from `pass` to `fail`, or from `fail` to `pass`. */
  flips: Change[];
  /** Changes to or from `skip` or `error`. */
  other_changes: Change[];
  unpaired: Unpaired[];
}

/** A list that may be computed again each time that it is iterated. */
export type SizedIterable<Item> = Iterable<Item> & { length: number };

/** A `Diff` whose lists need not be in memory. */
export interface StreamedDiff extends DiffCounts {
  flips: SizedIterable<Change>;
  other_changes: SizedIterable<Change>;
  unpaired: SizedIterable<Unpaired>;
}

type KeyGetter = (row: ScoredRun) => string;

interface PairingSide {
  rows: Iterator<ScoredRun>;
  getKey: KeyGetter;
  /** Rows whose key has not yet appeared on the other side. */
  pending: Map<string, ScoredRun>;
  done: boolean;
}

/** Returns the class of a pair whose outcome is `from` on the first side and `to` on the second. */
export function classifyPair(from: Outcome, to: Outcome): PairClass {
  if (isJudged(from) && isJudged(to)) return `${from}_to_${to}`;
  return from === to ? "not_judged" : "other_changes";
}

/** Creates a key function that pairs each run with itself. */
export function createRunKeyGetter(): KeyGetter {
  return (row) => row.key;
}

/**
 * Creates a key function that pairs runs by experiment, task and trial. Repeated attempts pair in order, so the
 * function is stateful and each side needs its own.
 */
export function createCellKeyGetter(): KeyGetter {
  const attemptCounts = new Map<string, number>();
  return (row) => {
    const cell = `${getExperimentTaskKey(row)}${row.trial}`;
    const attemptNumber = (attemptCounts.get(cell) ?? 0) + 1;
    attemptCounts.set(cell, attemptNumber);
    return `${cell} ${attemptNumber}`;
  };
}

/**
 * Yields the rows of `a` and `b` paired by key, then the rows that have no counterpart. It reads both sides in
 * lockstep, so sides in the same order are paired in constant memory.
 */
export function* pairRuns(
  a: Iterable<ScoredRun>,
  b: Iterable<ScoredRun>,
  createKeyGetter: () => KeyGetter = createRunKeyGetter,
): Generator<RunPair> {
  const createSide = (rows: Iterable<ScoredRun>): PairingSide => ({
    rows: rows[Symbol.iterator](),
    getKey: createKeyGetter(),
    pending: new Map(),
    done: false,
  });
  const first = createSide(a);
  const second = createSide(b);
  while (!first.done || !second.done) {
    const firstMatch = advanceSide(first, second);
    if (firstMatch) yield [firstMatch.row, firstMatch.counterpart];
    const secondMatch = advanceSide(second, first);
    if (secondMatch) yield [secondMatch.counterpart, secondMatch.row];
  }
  for (const row of first.pending.values()) yield [row, null];
  for (const row of second.pending.values()) yield [null, row];
}

/** Reads one row of `side`. Returns it with its counterpart if that is pending on `otherSide`, or else null. */
function advanceSide(side: PairingSide, otherSide: PairingSide): { row: ScoredRun; counterpart: ScoredRun } | null {
  if (side.done) return null;
  const next = side.rows.next();
  if (next.done) {
    side.done = true;
    return null;
  }
  const key = side.getKey(next.value);
  const counterpart = otherSide.pending.get(key);
  if (!counterpart) {
    side.pending.set(key, next.value);
    return null;
  }
  otherSide.pending.delete(key);
  return { row: next.value, counterpart };
}

/** Returns the verdict of `row`, or null if it has none or only the placeholder for a missing recorded verdict. */
export function getPairableVerdict(row: ScoredRun | null): StoredVerdict | null {
  const verdict = row?.verdict;
  if (!verdict) return null;
  return verdict.label === NOT_RECORDED && !verdict.parts ? null : verdict;
}

function getCategory([a, b]: RunPair): DiffCategory {
  const before = getPairableVerdict(a);
  const after = getPairableVerdict(b);
  return before && after ? classifyPair(before.outcome, after.outcome) : "unpaired";
}

export function createDiffCounts(): DiffCounts {
  const classCounts = { pass_to_pass: 0, pass_to_fail: 0, fail_to_pass: 0, fail_to_fail: 0, not_judged: 0 };
  return { pairs: 0, ...classCounts, stale: 0, invalidated: 0, regrade: 0 };
}

/** Adds `pair` to `counts`, and returns its category. */
export function countPair(counts: DiffCounts, pair: RunPair): DiffCategory {
  const category = getCategory(pair);
  const [a, b] = pair;
  if (!a || !b || category === "unpaired") return category;
  counts.pairs++;
  if (a.state === "invalidated" || b.state === "invalidated") counts.invalidated++;
  if (isExcludedState(a.state) || isExcludedState(b.state)) counts.stale++;
  else if (needsRegrade(a) || needsRegrade(b)) counts.regrade++;
  if (category !== "other_changes") counts[category]++;
  return category;
}

/** The pairs in some categories. It retains the first items, and iterates all pairs again to yield the others. */
class PairList<Item> implements SizedIterable<Item> {
  length = 0;
  readonly #retainedItems: Item[] = [];

  constructor(
    private readonly allPairs: Iterable<RunPair>,
    private readonly categories: DiffCategory[],
    private readonly toItem: (pair: RunPair) => Item,
  ) {}

  /** Adds `pair` if this list includes its `category`. */
  add(pair: RunPair, category: DiffCategory, maxRetainedCount: number): void {
    if (!this.categories.includes(category)) return;
    this.length++;
    if (this.length <= maxRetainedCount) this.#retainedItems.push(this.toItem(pair));
  }

  *[Symbol.iterator](): Generator<Item> {
    yield* this.#retainedItems;
    if (this.length === this.#retainedItems.length) return;
    let count = 0;
    for (const pair of this.allPairs) {
      if (!this.categories.includes(getCategory(pair))) continue;
      count++;
      if (count > this.#retainedItems.length) yield this.toItem(pair);
    }
  }
}

/**
 * Counts `pairs` by class, and lists those that changed or lack a verdict. Each list holds at most `maxRetainedCount`
 * items in memory, so `pairs` must be iterable more than once.
 */
export function diffPairs(pairs: Iterable<RunPair>, maxRetainedCount: number): StreamedDiff {
  const counts = createDiffCounts();
  const toChange = ([a, b]: RunPair): Change => describeChange(a as ScoredRun, b as ScoredRun);
  const flips = new PairList(pairs, ["pass_to_fail", "fail_to_pass"], toChange);
  const otherChanges = new PairList(pairs, ["other_changes"], toChange);
  const unpaired = new PairList(pairs, ["unpaired"], describeUnpaired);
  for (const pair of pairs) {
    const category = countPair(counts, pair);
    for (const list of [flips, otherChanges, unpaired]) list.add(pair, category, maxRetainedCount);
  }
  return { ...counts, flips, other_changes: otherChanges, unpaired };
}

/** Describes the change from `a` to `b`. Both rows must have a verdict. */
export function describeChange(a: ScoredRun, b: ScoredRun): Change {
  const before = a.verdict as StoredVerdict;
  const after = b.verdict as StoredVerdict;
  const isSameRun = a.key === b.key;
  const usesFirstSide = after.outcome === "pass" || (after.outcome === "skip" && before.outcome !== "pass");
  const { label, reason, evidence } = usesFirstSide ? before : after;
  const explanations = explainChange(before, after, isSameRun);
  return {
    ...getRunIdentifiers(b),
    from_key: isSameRun ? undefined : a.key,
    state: isExcludedState(a.state) && !isExcludedState(b.state) ? a.state : b.state,
    from: before.outcome,
    to: after.outcome,
    cause: [...new Set(explanations.map(({ cause }) => cause))],
    because: [...new Set(explanations.map(({ description }) => description))],
    label,
    reason,
    evidence,
  };
}

/** Returns a copy of the identifying fields of `row`. */
export function getRunIdentifiers({ key, id, run, suite, task, trial }: RunIdentifiers): RunIdentifiers {
  return { key, id, run, suite, task, trial };
}

function describeUnpaired([a, b]: RunPair): Unpaired {
  const identifiers = getRunIdentifiers((b ?? a) as ScoredRun);
  if (getPairableVerdict(a)) return { ...identifiers, only_in: "a" };
  return { ...identifiers, only_in: getPairableVerdict(b) ? "b" : "neither" };
}

function isJudged(outcome: Outcome): outcome is "pass" | "fail" {
  return outcome === "pass" || outcome === "fail";
}

/** Ignores a recorded verdict: it cannot be re-graded, and a diff against it is how its drift is measured. */
function needsRegrade({ state, verdict }: ScoredRun): boolean {
  return state === "regrade" && verdict?.by !== RECORDED;
}
