import type { ScoredRun } from "../../model/run.ts";
import { formatTaskName } from "../../render/figures.ts";
import { getSearchableContent, parseSearchTerms, toSearchableText } from "./search-terms.ts";
import type { DataSource } from "./source.ts";

/** The result of the last search of each source, cached because it reads every conversation. */
const lastSearchBySource = new WeakMap<DataSource, { cacheKey: string; runKeys: Promise<Set<string>> }>();

function getMetadataText({ id, run, suite, task, model, verdict }: ScoredRun): string {
  const verdictFields = [verdict?.label, verdict?.reason, verdict?.evidence];
  return toSearchableText([formatTaskName(suite, task), id, run, model, verdictFields]);
}

/** Returns the keys of the runs in whose metadata, conversation or verdicts under `selectors` all `terms` occur. */
async function searchRuns(source: DataSource, selectors: string[], terms: string[]): Promise<Set<string>> {
  const termsFoundByKey = new Map<string, string[]>();
  for (const selector of selectors) {
    for (const run of await source.getScoredRuns(selector)) {
      const text = getMetadataText(run);
      const earlierTerms = termsFoundByKey.get(run.key);
      const foundTerms = terms.filter(
        (term) => text.includes(term) || term === run.key || earlierTerms?.includes(term),
      );
      if (foundTerms.length > 0) termsFoundByKey.set(run.key, foundTerms);
    }
  }
  const runKeys = new Set<string>();
  for (const [key, foundTerms] of termsFoundByKey) if (foundTerms.length === terms.length) runKeys.add(key);
  for await (const [key, { instructions, turns }] of source.iterateConversations()) {
    if (runKeys.has(key)) continue;
    const text = toSearchableText([instructions, turns.map(getSearchableContent)]);
    if (terms.every((term) => termsFoundByKey.get(key)?.includes(term) || text.includes(term))) runKeys.add(key);
  }
  return runKeys;
}

/** Returns a predicate that accepts the runs that match `query`. Their verdicts under `selectors` are searched too. */
export async function createSearchPredicate(
  source: DataSource,
  selectors: string[],
  query: string,
): Promise<(run: ScoredRun) => boolean> {
  const terms = parseSearchTerms(query);
  if (terms.length === 0) return () => true;
  const cacheKey = JSON.stringify([selectors, terms]);
  let search = lastSearchBySource.get(source);
  if (search?.cacheKey !== cacheKey) {
    search = { cacheKey, runKeys: searchRuns(source, selectors, terms) };
    lastSearchBySource.set(source, search);
  }
  const runKeys = await search.runKeys;
  return ({ key }) => runKeys.has(key);
}
