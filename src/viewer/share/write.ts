import type { RunRow } from "../../model/run.ts";
import { combineOutcomes } from "../../model/selector.ts";
import type { GraderProvenance, Outcome, StoredVerdict } from "../../model/verdict.ts";
import { formatCount } from "../../render/document.ts";
import { createBoundedCache } from "../../util/cache.ts";
import { InputError } from "../../util/errors.ts";
import type { ArchiveSource } from "../archive-source.ts";
import { renderPageDocument } from "../document.ts";
import { hasGeneratedTaskId } from "../queries/entry.ts";
import { type DataSource, isPreflight, isSnapshot, type Overview, toRunRow, type ViewRun } from "../queries/source.ts";
import { renderBlocks } from "./block.ts";
import { type OutcomeGetter, packConversations } from "./conversations.ts";
import { type BlockItems, listParts, type Manifest, type VerdictRecord } from "./format.ts";
import { redactPaths } from "./redact-paths.ts";

/** The result of `viewerHtml`. */
export interface SharedPage {
  html: string;
  /** The number of runs in the file. */
  runs: number;
  /** The number of conversations in the file. */
  conversations: number;
  /** The number of conversations that did not fit. Their runs and verdicts are still in the file. */
  conversations_left_out: number;
  /** The grader versions and snapshots that did not fit. */
  selectors_left_out: string[];
}

/** The space reserved for the notices about omitted data, which are known only after packing. */
const RESERVED_NOTICE_BYTES = 2000;
/** Optional selectors are added only while the verdicts take less than this fraction of the maximum size. */
const MAX_VERDICT_FRACTION = 0.25;

/** Many runs have the same status. */
const getRedactedStatus = createBoundedCache(1000, (json: string): VerdictRecord[2] => redactPaths(JSON.parse(json)));

/** Stores each run's metadata once, so that the verdicts of every selector can refer to it by index. */
class RowTable {
  readonly rows: RunRow[] = [];
  readonly indexesByKey = new Map<string, number>();
  /** The outcome of each row by its index, by selector. */
  readonly outcomesBySelector = new Map<string, (Outcome | undefined)[]>();

  /** Adds `run` unless it is present, and returns its row index. */
  addRun(run: ViewRun): number {
    const existingIndex = this.indexesByKey.get(run.key);
    if (existingIndex !== undefined) return existingIndex;
    const index = this.rows.length;
    this.rows.push(toRunRow(run));
    this.indexesByKey.set(run.key, index);
    return index;
  }
}

/** Returns the markup of the verdicts of `runs` and of their provenance. Adds the runs to `table`. */
async function renderSelectorBlocks(selector: string, runs: Iterable<ViewRun>, table: RowTable): Promise<string> {
  const selectorIndex = table.outcomesBySelector.size;
  const outcomes: (Outcome | undefined)[] = [];
  table.outcomesBySelector.set(selector, outcomes);
  const provenanceByVersion = new Map<string, GraderProvenance>();
  const compactVerdict = ({ origin, parts, ...verdict }: StoredVerdict): StoredVerdict => {
    if (origin) provenanceByVersion.set(verdict.by, origin);
    const redacted = verdict.outcome === "error" ? redactPaths(verdict) : verdict;
    return { ...redacted, parts: parts?.map(compactVerdict) };
  };
  function* iterateRecords(): Generator<VerdictRecord> {
    for (const run of runs) {
      const rowIndex = table.addRun(run);
      const verdict = run.verdict && compactVerdict(run.verdict);
      outcomes[rowIndex] = verdict?.outcome;
      const { state, state_reason, unverifiable, carried } = run;
      const hasStatus = state !== "fresh" || unverifiable || carried;
      const status = hasStatus && getRedactedStatus(JSON.stringify({ state, state_reason, unverifiable, carried }));
      yield status ? [rowIndex, verdict, status] : [rowIndex, verdict];
    }
  }
  // Rendering the verdicts fills `provenanceByVersion`, so it must come first.
  const verdictMarkup = await renderBlocks(`verdicts-${selectorIndex}`, iterateRecords());
  return verdictMarkup + (await renderBlocks(`provenance-${selectorIndex}`, redactPaths([...provenanceByVersion])));
}

/**
 * Returns all selectors that the file could hold, and those that it must hold: `recorded`, each grader's current
 * version, and the parts of the default selectors in `overview`.
 */
function listCandidateSelectors(
  overview: Overview,
  aliases: Manifest["aliases"],
): { candidates: string[]; required: string[] } {
  const { grader, a, b } = overview.defaults;
  const defaultParts = [grader, a, b].flatMap((selector) => listParts(selector, aliases));
  const candidates = [...new Set([...overview.selectors, ...defaultParts])];
  const isHistorical = (selector: string): boolean => selector.includes("@") || isSnapshot(selector);
  const required = candidates.filter((selector) => defaultParts.includes(selector) || !isHistorical(selector));
  return { candidates, required };
}

/** Returns the markup of the lists that all selectors share: the rows, the expected tasks and the latest attempts. */
async function renderRowBlocks(source: DataSource, table: RowTable, hasSnapshot: boolean): Promise<string> {
  const latestKeys = hasSnapshot ? await source.getLatestAttemptKeys() : [];
  const latestRowIndexes = Array.from(latestKeys, (key) => table.indexesByKey.get(key) as number);
  const previews: BlockItems["prompt-previews"][] = [];
  for (const { key } of table.rows.filter(hasGeneratedTaskId)) {
    const preview = await source.getPromptPreview(key);
    if (preview) previews.push([key, preview]);
  }
  const blocks = await Promise.all([
    renderBlocks("rows", table.rows),
    renderBlocks("prompt-previews", previews),
    renderBlocks("expected-tasks", await source.getExpectedTasks()),
    renderBlocks("latest-attempts", latestRowIndexes),
  ]);
  return blocks.join("");
}

/** Returns the markup of the rule changes between every two versions of `preflight` in `selectors`. */
async function renderRuleChanges(source: DataSource, selectors: string[]): Promise<string> {
  const versions = selectors.filter(isPreflight);
  const items: BlockItems["rule-changes"][] = [];
  for (const a of versions) {
    for (const b of versions) items.push([a, b, await source.getRuleChanges(a, b)]);
  }
  return renderBlocks("rule-changes", items);
}

/**
 * Returns the page with the data of `source` embedded, in at most `maxBytes`. Every run and every current verdict is
 * included. Older verdicts, snapshots and conversations are included while they fit.
 */
export async function buildSharedPage(
  source: ArchiveSource,
  aliases: Manifest["aliases"],
  maxBytes: number,
): Promise<SharedPage> {
  const overview = await source.getOverview();
  const { candidates, required } = listCandidateSelectors(overview, aliases);
  const optionalNewestFirst = candidates.filter((selector) => !required.includes(selector)).reverse();

  const table = new RowTable();
  const selectors: string[] = [];
  let markup = "";
  for (const selector of [...required, ...optionalNewestFirst]) {
    if (!required.includes(selector) && markup.length > maxBytes * MAX_VERDICT_FRACTION) break;
    markup += await renderSelectorBlocks(selector, await source.getScoredRuns(selector), table);
    markup += await renderBlocks(`info-${selectors.length}`, [redactPaths(await source.getSelectorInfo(selector))]);
    selectors.push(selector);
  }
  markup += await renderRowBlocks(source, table, selectors.some(isSnapshot));
  markup += await renderRuleChanges(source, selectors);

  const { rows } = table;
  const manifestBytes = JSON.stringify([overview, aliases]).length + RESERVED_NOTICE_BYTES;
  const usedBytes = Buffer.byteLength(renderPageDocument(markup).html) + manifestBytes;
  if (usedBytes > maxBytes) {
    throw new InputError(
      `the verdicts of ${formatCount(rows.length, "run")} need ${Math.ceil(usedBytes / 1e5) / 10} MB, ` +
        `but the limit is ${maxBytes / 1e6} MB; add filters or raise --max-size`,
    );
  }

  const outcomesByPartBySide = [overview.defaults.a, overview.defaults.b].map((selector) =>
    listParts(selector, aliases).map((part) => table.outcomesBySelector.get(part) ?? []),
  );
  const getOutcomes: OutcomeGetter = (rowIndex) =>
    outcomesByPartBySide.map((outcomesByPart) => combineOutcomes(outcomesByPart.map((outcomes) => outcomes[rowIndex])));
  const packed = await packConversations(source, rows, getOutcomes, maxBytes - usedBytes);
  const transcriptCount = rows.filter((row) => row.has_transcript).length;
  const packedCount = packed.rowIndexes.flat().filter((rowIndex) => rows[rowIndex]?.has_transcript).length;
  const omittedCount = transcriptCount - packedCount;
  const omittedSelectors = candidates.filter((selector) => !selectors.includes(selector));
  const notices = [...overview.notices, ...describeOmissions(omittedCount, omittedSelectors)];
  const manifest: Manifest = {
    overview: { ...overview, selectors, notices, omitted_conversations: omittedCount },
    aliases,
    conversation_rows: packed.rowIndexes,
  };
  return {
    html: renderPageDocument((await renderBlocks("manifest", [manifest])) + markup + packed.markup).html,
    runs: rows.length,
    conversations: packedCount,
    conversations_left_out: omittedCount,
    selectors_left_out: omittedSelectors,
  };
}

/** Returns the notices for a shared file that omits `conversationCount` conversations and the listed `selectors`. */
export function describeOmissions(conversationCount: number, selectors: string[]): string[] {
  const notices: string[] = [];
  if (conversationCount > 0) {
    const conversations = formatCount(conversationCount, "conversation");
    notices.push(`The file omits ${conversations} to stay within its size limit. All figures include their verdicts.`);
  }
  if (selectors.length > 0) {
    notices.push(`The file omits the verdicts of ${selectors.join(", ")} to stay within its size limit.`);
  }
  return notices;
}
