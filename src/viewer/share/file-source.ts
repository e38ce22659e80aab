import { RUN_STATES, type RunRow, type ScoredRun } from "../../model/run.ts";
import { combineVerdicts, RECORDED } from "../../model/selector.ts";
import { createBoundedCache } from "../../util/cache.ts";
import { InputError } from "../../util/errors.ts";
import { memoizeAsync } from "../queries/memoize.ts";
import { type DataSource, isPreflight, isSnapshot } from "../queries/source.ts";
import { type BlockItems, decodeBlock, listParts, type Manifest } from "./format.ts";

const MAX_CACHED_SELECTORS = 12;
const MAX_CACHED_CONVERSATION_BATCHES = 8;

/** Returns one run under the combined `selector`, given that run under each of the selector's `parts`. */
function combineParts(selector: string, parts: ScoredRun[]): ScoredRun {
  // The run takes the worst state among the graders. `recorded` counts only if there is no grader, because a grader
  // that reads the current criteria compensates for an outdated recorded verdict.
  const graderParts = parts.filter(({ verdict }) => verdict?.by !== RECORDED);
  const worstPart = (graderParts.length > 0 ? graderParts : parts).reduce((worst, part) =>
    RUN_STATES.indexOf(part.state) > RUN_STATES.indexOf(worst.state) ? part : worst,
  );
  const verdicts = parts.map(({ verdict }) => verdict);
  const name = verdicts.every(Boolean) ? verdicts.map((verdict) => verdict?.by).join("+") : selector;
  return { ...worstPart, verdict: combineVerdicts(name, verdicts) };
}

/** Returns the runs under the combined `selector`. All lists in `runsByPart` hold the same runs in the same order. */
function combineRuns(selector: string, runsByPart: ScoredRun[][]): ScoredRun[] {
  return (runsByPart[0] ?? []).map((_, index) => {
    const parts = runsByPart.map((runs) => runs[index] as ScoredRun);
    return combineParts(selector, parts);
  });
}

/**
 * Returns a data source for the data in a shared file. Each list is decoded on first use.
 * `readBlockTexts(name)` must return the decompressed text of every block named `name`.
 */
export function createFileSource(readBlockTexts: (name: string) => Promise<string[]>): DataSource {
  const readList = async <Name extends keyof BlockItems>(name: Name): Promise<BlockItems[Name][]> =>
    (await readBlockTexts(name)).flatMap(decodeBlock<BlockItems[Name][]>);
  const getManifest = memoizeAsync(async () => (await readList("manifest"))[0] as Manifest);
  const getRows = memoizeAsync(() => readList("rows"));
  const getConversationBatch = createBoundedCache(MAX_CACHED_CONVERSATION_BATCHES, (batchIndex: number) =>
    readList(`conversations-${batchIndex}`),
  );

  const getPromptPreviews = memoizeAsync(async () => new Map(await readList("prompt-previews")));

  const readScoredRuns = async (selectorIndex: number): Promise<ScoredRun[]> => {
    const rows = await getRows();
    const provenanceByVersion = new Map(await readList(`provenance-${selectorIndex}`));
    const records = await readList(`verdicts-${selectorIndex}`);
    return records.map(([rowIndex, verdict, status]) => {
      const parts = verdict?.parts ?? (verdict ? [verdict] : []);
      for (const part of parts) part.origin = provenanceByVersion.get(part.by);
      return { ...(rows[rowIndex] as RunRow), state: "fresh", state_reason: null, ...status, verdict };
    });
  };

  const getScoredRuns = createBoundedCache(MAX_CACHED_SELECTORS, async (selector: string): Promise<ScoredRun[]> => {
    const { overview, aliases } = await getManifest();
    const selectorIndex = overview.selectors.indexOf(new Map(aliases).get(selector) ?? selector);
    if (selectorIndex >= 0) return readScoredRuns(selectorIndex);
    const parts = selector.split("+");
    if (parts.length === 1 || parts.some(isSnapshot)) {
      throw new InputError(`This file has no verdicts for the selector "${selector}".`);
    }
    return combineRuns(selector, await Promise.all(parts.map(getScoredRuns)));
  });

  return {
    getScoredRuns,
    async getSelectorInfo(selector) {
      const { overview, aliases } = await getManifest();
      const indexes = listParts(selector, aliases).map((part) => overview.selectors.indexOf(part));
      const infos = (await Promise.all(indexes.map((index) => readList(`info-${index}`)))).flat();
      return {
        notes: [...new Set(infos.flatMap((info) => info.notes))],
        report_notes: [...new Set(infos.flatMap((info) => info.report_notes))],
        excluded_attempts: infos.flatMap((info) => info.excluded_attempts),
        uses_expected_tasks: infos.every((info) => info.uses_expected_tasks),
      };
    },
    async getRuleChanges(a, b) {
      const { aliases } = await getManifest();
      const [before, after] = [a, b].map((selector) => listParts(selector, aliases).find(isPreflight));
      return (await readList("rule-changes")).find(([from, to]) => from === before && to === after)?.[2] ?? [];
    },
    getPromptPreview: async (key) => (await getPromptPreviews()).get(key) ?? null,
    getExpectedTasks: memoizeAsync(() => readList("expected-tasks")),
    getLatestAttemptKeys: memoizeAsync(async () => {
      const rows = await getRows();
      const rowIndexes = await readList("latest-attempts");
      return new Set(rowIndexes.map((rowIndex) => (rows[rowIndex] as RunRow).key));
    }),
    async getOverview() {
      return (await getManifest()).overview;
    },
    async getDetectorResults(detector) {
      return new Map((await getScoredRuns(detector)).map(({ key, verdict }) => [key, verdict]));
    },
    async findRun(selector, key) {
      return (await getScoredRuns(selector)).find((run) => run.key === key);
    },
    async getConversation(key) {
      const rowIndex = (await getRows()).findIndex((row) => row.key === key);
      for (const [batchIndex, rowIndexes] of (await getManifest()).conversation_rows.entries()) {
        const index = rowIndexes.indexOf(rowIndex);
        if (index >= 0) return (await getConversationBatch(batchIndex))[index] ?? null;
      }
      return null;
    },
    async *iterateConversations() {
      const rows = await getRows();
      for (const [batchIndex, rowIndexes] of (await getManifest()).conversation_rows.entries()) {
        const conversations = await getConversationBatch(batchIndex);
        for (const [index, rowIndex] of rowIndexes.entries()) {
          const conversation = conversations[index];
          if (conversation) yield [(rows[rowIndex] as RunRow).key, conversation];
        }
      }
    },
  };
}
