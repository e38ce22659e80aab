import { createBoundedCache } from "../util/cache.ts";
import { decompress, decompressSync } from "./compression.ts";
import type { RunStore } from "./run-store.ts";

const CACHE_CAPACITY_BYTES = 4 * 2 ** 20;
const READ_AHEAD_BLOCKS = 6;
/** A larger block holds one very large run, and several of those would use too much memory. */
const MAX_READ_AHEAD_BYTES = 2 ** 20;

/**
 * Returns a function that returns the decompressed block `id` of `store`. While blocks are requested in order, those
 * that follow are decompressed on another thread. A block that is not ready in time is decompressed on this one.
 */
export function createBlockReader(store: RunStore): (id: number) => Buffer {
  const readAheadById = new Map<number, { bytes?: Buffer }>();
  let pendingCount = 0;
  let previousId: number | undefined;

  function readAhead(id: number): void {
    if (readAheadById.has(id) || pendingCount >= READ_AHEAD_BLOCKS) return;
    const entry: { bytes?: Buffer } = {};
    readAheadById.set(id, entry);
    const body = store.findBlock?.(id);
    if (!body || body.length > MAX_READ_AHEAD_BYTES) return;
    pendingCount++;
    // If the block is corrupt, `decompressSync` reports that when it is requested.
    void Promise.allSettled([decompress(body)]).then(([result]) => {
      pendingCount--;
      if (result.status === "fulfilled") entry.bytes = result.value;
    });
  }

  function readBlock(id: number): Buffer {
    const bytes = readAheadById.get(id)?.bytes;
    readAheadById.delete(id);
    if (previousId !== id - 1) readAheadById.clear();
    else for (let offset = 1; offset <= READ_AHEAD_BLOCKS; offset++) readAhead(id + offset);
    previousId = id;
    return bytes ?? decompressSync(store.getBlock(id));
  }

  return createBoundedCache(CACHE_CAPACITY_BYTES, readBlock, (_, bytes) => bytes.length);
}
