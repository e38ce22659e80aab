// The V8 flags of a command. V8 rejects every code cache once a flag has changed, so they are set after loading.
import { statSync } from "node:fs";
import { setFlagsFromString } from "node:v8";

const LARGE_ARCHIVE_BYTES = 100 * 2 ** 20;
const LARGE_PROCESS_BYTES = 250 * 2 ** 20;
const MEMORY_POLL_INTERVAL_MS = 250;

/**
 * Makes Node.js 20 optimize only the hottest functions. By default, it spends more CPU time on optimizing a command's
 * code than that saves. Later versions have a cheaper optimizing compiler, and do not have the flag.
 */
export function delayOptimization(): void {
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--interrupt-budget=800000");
}

/**
 * Lowers V8's heap growth factor if the archive at `archivePath` is large, or once this process is. The default lets
 * the heap reach four times the live data, which is faster but uses too much memory in a large job.
 */
export function limitHeapGrowthIfLarge(archivePath: string, finished: AbortSignal): void {
  const limitHeapGrowth = (): void => setFlagsFromString("--heap-growing-percent=40");
  const archiveBytes = statSync(archivePath, { throwIfNoEntry: false })?.size ?? 0;
  if (archiveBytes > LARGE_ARCHIVE_BYTES) {
    limitHeapGrowth();
    return;
  }
  const timer = setInterval(() => {
    if (process.memoryUsage.rss() > LARGE_PROCESS_BYTES) limitHeapGrowth();
  }, MEMORY_POLL_INTERVAL_MS).unref();
  finished.addEventListener("abort", () => clearInterval(timer));
}
