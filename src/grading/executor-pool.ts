import { setImmediate } from "node:timers/promises";
import type { Executor } from "./executors/executor.ts";

export interface ExecutorPoolConfig {
  /** The maximum number of executors. */
  concurrency: number;
  /** Starts all the executors at once. By default, more start only if the remaining work justifies them. */
  eager?: boolean;
  maxBatchSize?: number;
  /** The remaining work that justifies more executors, each of which must load the grader and warm up. */
  minRemainingMs?: number;
  /** Creates the executor with the 0-based `index`. The pool closes it. */
  createExecutor(index: number): Executor | Promise<Executor>;
}

/** Short enough that progress is saved and shown, and long enough that the overhead of a batch is small. */
const TARGET_BATCH_MS = 40;
/** The rows of a larger batch outlive V8's young generation, and cost more to collect than the batch saves. */
const DEFAULT_MAX_BATCH_SIZE = 400;
const DEFAULT_MIN_REMAINING_MS = 800;
const WARM_UP_MS = 150;

/**
 * Passes each of `runIds` to `processBatch` exactly once, in batches that are sized by their measured duration.
 * After an error, the executors finish their current batches and the first error is thrown.
 */
export async function runExecutorPool(
  runIds: number[],
  config: ExecutorPoolConfig,
  processBatch: (executor: Executor, runIds: number[]) => Promise<void>,
): Promise<void> {
  const loops: Promise<unknown>[] = [];
  const errors: unknown[] = [];
  const { maxBatchSize = DEFAULT_MAX_BATCH_SIZE, minRemainingMs = DEFAULT_MIN_REMAINING_MS } = config;
  let nextIndex = 0;

  function growPool(size: number): void {
    while (loops.length < Math.min(size, runIds.length)) {
      loops.push(runExecutor(loops.length).catch((error) => errors.push(error)));
    }
  }

  async function runExecutor(index: number): Promise<void> {
    const executor = await config.createExecutor(index);
    let batchSize = 1;
    // The first batch includes the grader's setup, which can take seconds, and which each new executor repeats.
    let setup: { durationMs: number; endedAt: number } | undefined;
    let runCount = 0;
    try {
      while (nextIndex < runIds.length && errors.length === 0) {
        const fairShare = Math.ceil((runIds.length - nextIndex) / loops.length);
        const batch = runIds.slice(nextIndex, nextIndex + Math.min(batchSize, fairShare));
        nextIndex += batch.length;
        const batchStartedAt = performance.now();
        await processBatch(executor, batch);
        const now = performance.now();
        const msPerRun = (now - batchStartedAt) / batch.length;
        batchSize = Math.max(1, Math.min(Math.floor(TARGET_BATCH_MS / msPerRun), batchSize * 4, maxBatchSize));
        setup ??= { durationMs: now - batchStartedAt, endedAt: now };
        runCount += batch.length;
        // One slow batch, such as one that loads a domain's data, says little about the remaining runs.
        const remainingMs = Math.min(msPerRun, (now - setup.endedAt) / runCount) * (runIds.length - nextIndex);
        const isWarm = now - setup.endedAt > WARM_UP_MS;
        if (isWarm && remainingMs > Math.max(minRemainingMs, 2 * setup.durationMs)) growPool(config.concurrency);
        // Yields to the event loop, for the replies of other executors and for signals.
        await setImmediate();
      }
    } finally {
      await executor.close();
    }
  }

  growPool(config.eager ? config.concurrency : 1);
  // The array may grow during this loop.
  for (const loop of loops) await loop;
  if (errors.length > 0) throw errors[0];
}
