import {
  countPair,
  createCellKeyGetter,
  createDiffCounts,
  createRunKeyGetter,
  type DiffCategory,
  describeChange,
  getPairableVerdict,
  pairRuns,
  type RunPair,
} from "../../analysis/diff.ts";
import type { ScoredRun } from "../../model/run.ts";
import { describeStalePairs } from "../../render/figures.ts";
import { ENTRIES_PER_PAGE, type RunEntry, summarizeVerdict, toRunEntry } from "./entry.ts";
import { createRunPredicate, filterIterable } from "./filter.ts";
import { mergeFlags, sortLowConfidenceFirst } from "./flags.ts";
import { type Page, PageCollector } from "./paging.ts";
import type { Params } from "./params.ts";
import { type DataSource, isSnapshot } from "./source.ts";

export interface DiffListing {
  counts: Record<DiffCategory, number>;
  /** The category of the pairs in `page`. */
  category: DiffCategory;
  paired_by: "run" | "cell";
  warnings: string[];
  rule_changes: string[];
  page: Page<RunEntry>;
}

/** By default, the page lists the first of these that is not empty. */
const CATEGORIES_BY_PRIORITY: DiffCategory[] = [
  "pass_to_fail",
  "fail_to_pass",
  "other_changes",
  "fail_to_fail",
  "pass_to_pass",
  "not_judged",
  "unpaired",
];

function mapCategories<T>(getValue: (category: DiffCategory) => T): Record<DiffCategory, T> {
  const entries = CATEGORIES_BY_PRIORITY.map((category) => [category, getValue(category)]);
  return Object.fromEntries(entries);
}

async function toPairEntry(source: DataSource, [a, b]: RunPair): Promise<RunEntry> {
  const outcomes = [a, b].map((side) => getPairableVerdict(side)?.outcome ?? "ungraded");
  const entry = { ...(await toRunEntry(source, (b ?? a) as ScoredRun)), flags: mergeFlags(a, b), outcomes };
  if (!a?.verdict || !b?.verdict) return entry;
  const { state, from_key } = describeChange(a, b);
  return { ...entry, summary: entry.summary ?? summarizeVerdict(a.verdict), state, from_key };
}

/** Returns the runs under `selector` to compare with a snapshot, which holds only the latest attempt of each trial. */
async function getLatestAttempts(source: DataSource, selector: string): Promise<Iterable<ScoredRun>> {
  const runs = await source.getScoredRuns(selector);
  if (isSnapshot(selector)) return runs;
  const latestKeys = await source.getLatestAttemptKeys();
  return filterIterable(runs, ({ key }) => latestKeys.has(key));
}

/** Returns the counts of the diff from `params.a` to `params.b`, and one page of the category `params.cell`. */
export async function queryDiff(source: DataSource, params: Params): Promise<DiffListing> {
  const { a = "", b = "" } = params;
  const hasSnapshot = isSnapshot(a) || isSnapshot(b);
  const getRuns = (selector: string): Promise<Iterable<ScoredRun>> =>
    hasSnapshot ? getLatestAttempts(source, selector) : source.getScoredRuns(selector);
  const [before, after] = [await getRuns(a), await getRuns(b)];
  const matchesFilters = await createRunPredicate(source, [a, b], params);
  const pairs = filterIterable(
    { [Symbol.iterator]: () => pairRuns(before, after, hasSnapshot ? createCellKeyGetter : createRunKeyGetter) },
    (pair) => pair.some((run) => run && matchesFilters(run)),
  );

  const collectors = mapCategories(() => new PageCollector<RunPair>(params.page, ENTRIES_PER_PAGE));
  const diffCounts = createDiffCounts();
  for (const pair of sortLowConfidenceFirst(pairs, (runs) => runs)) collectors[countPair(diffCounts, pair)].add(pair);

  const counts = mapCategories((category) => collectors[category].total);
  const isListed = (name: DiffCategory): boolean => (params.cell ? name === params.cell : counts[name] > 0);
  const category = CATEGORIES_BY_PRIORITY.find(isListed) ?? "pass_to_fail";
  const unit = hasSnapshot ? "cell" : "run";
  const notes = [...(await source.getSelectorInfo(a)).notes, ...(await source.getSelectorInfo(b)).notes];
  return {
    counts,
    category,
    paired_by: unit,
    warnings: [...describeStalePairs(diffCounts, unit), ...new Set(notes)],
    rule_changes: await source.getRuleChanges(a, b),
    page: await collectors[category].mapPage((pair) => toPairEntry(source, pair)),
  };
}
