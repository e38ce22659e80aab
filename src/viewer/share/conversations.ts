import type { Run, RunRow } from "../../model/run.ts";
import type { Outcome } from "../../model/verdict.ts";
import type { ArchiveSource } from "../archive-source.ts";
import { toDetailedConversation } from "../conversation.ts";
import type { Conversation } from "../queries/source.ts";
import { renderBlocks } from "./block.ts";

const MAX_BATCH_LENGTH = 2_000_000;
/** A batch that does not fit is skipped, since smaller ones may still fit. After this many, packing stops. */
const MAX_SKIPPED_BATCHES = 20;
const RUNS_PER_QUERY = 100;

/** The order in which conversations are packed, lowest first. */
const PRIORITY = { flip: 0, failOrError: 1, other: 2, noTranscript: 3 };

interface PackedConversations {
  markup: string;
  /** For each packed batch, the indexes of the rows whose conversations it holds. */
  rowIndexes: number[][];
}

/** Returns the outcomes of the row at `rowIndex` on the two sides of the diff that the page opens with. */
export type OutcomeGetter = (rowIndex: number) => (Outcome | undefined)[];

function getPriority(row: RunRow, outcomes: (Outcome | undefined)[]): number {
  if (!row.has_transcript) return PRIORITY.noTranscript;
  if (outcomes.includes("fail") && outcomes.includes("pass")) return PRIORITY.flip;
  if (outcomes.includes("fail") || outcomes.includes("error")) return PRIORITY.failOrError;
  return PRIORITY.other;
}

/** Returns the approximate length of `value` as JSON, several times faster than serializing it. */
function estimateLength(value: unknown): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null) return 4;
  let length = 0;
  for (const child of Array.isArray(value) ? value : Object.values(value)) length += estimateLength(child) + 10;
  return length;
}

/** Yields the index and the conversation of each of `rows`, in order of priority. */
async function* iterateByPriority(
  source: ArchiveSource,
  rows: RunRow[],
  getOutcomes: OutcomeGetter,
): AsyncGenerator<[rowIndex: number, conversation: Conversation]> {
  const entries = rows
    .map((row, rowIndex) => ({ rowIndex, key: row.key, priority: getPriority(row, getOutcomes(rowIndex)) }))
    .sort((first, second) => first.priority - second.priority);
  for (let start = 0; start < entries.length; start += RUNS_PER_QUERY) {
    const page = entries.slice(start, start + RUNS_PER_QUERY);
    const runs = await source.loadRuns(page.map(({ key }) => key));
    // Each run is removed from `runs`, so that its parsed transcript can be freed.
    for (const { rowIndex } of page) yield [rowIndex, toDetailedConversation(runs.shift() as Run)];
  }
}

/** Packs as many conversations of `rows` as fit in `maxBytes`, in order of priority. */
export async function packConversations(
  source: ArchiveSource,
  rows: RunRow[],
  getOutcomes: OutcomeGetter,
  maxBytes: number,
): Promise<PackedConversations> {
  const packed: PackedConversations = { markup: "", rowIndexes: [] };
  const batch = new Map<number, Conversation>();
  let batchLength = 0;
  let remainingBytes = maxBytes;
  let skippedBatchCount = 0;
  let lastFlush = Promise.resolve();

  /** Compresses the batch in the background. The next batch is numbered only after this one is packed or skipped. */
  const flushBatch = async (): Promise<void> => {
    await lastFlush;
    const rowIndexes = [...batch.keys()];
    lastFlush = renderBlocks(`conversations-${packed.rowIndexes.length}`, batch.values()).then((markup) => {
      // The row indexes and a comma are added to the manifest.
      const byteCount = Buffer.byteLength(markup) + JSON.stringify(rowIndexes).length + 1;
      if (byteCount > remainingBytes) {
        skippedBatchCount++;
        return;
      }
      remainingBytes -= byteCount;
      packed.markup += markup;
      packed.rowIndexes.push(rowIndexes);
    });
    batch.clear();
    batchLength = 0;
  };

  // The batch limit shrinks with the remaining space, so that the last batches fit.
  let maxBatchLength = Math.min(MAX_BATCH_LENGTH, maxBytes / 2);
  for await (const [rowIndex, conversation] of iterateByPriority(source, rows, getOutcomes)) {
    const conversationLength = estimateLength(conversation);
    if (batch.size > 0 && batchLength + conversationLength > maxBatchLength) {
      await flushBatch();
      maxBatchLength = Math.min(MAX_BATCH_LENGTH, remainingBytes / 2);
    }
    if (skippedBatchCount >= MAX_SKIPPED_BATCHES) break;
    batch.set(rowIndex, conversation);
    batchLength += conversationLength;
  }
  if (batch.size > 0) await flushBatch();
  await lastFlush;
  return packed;
}
