import { availableParallelism } from "node:os";
import type { Archive } from "../archive/archive.ts";
import { createRunStore } from "../archive/run-store.ts";
import type { ExecutorPoolConfig } from "./executor-pool.ts";
import { type Executor, type Limits, resolveLimits } from "./executors/executor.ts";
import { createInlineExecutor } from "./executors/inline.ts";
import { encodeInputFiles } from "./executors/messages.ts";
import { createProcessExecutor, type ProcessOptions } from "./executors/process.ts";
import { createThreadExecutor } from "./executors/thread.ts";
import type { ResolvedGrader } from "./resolve-grader.ts";
import type { TrajectoryCache } from "./trajectory-cache.ts";

/** Each additional thread costs about 80 MiB, and more than this many wait for the single writer. */
const MAX_DEFAULT_JOBS = 4;
/** A thread parses its runs again and repeats V8's warm-up. V8's own threads already use a second core. */
const MIN_REMAINING_MS_FOR_THREADS = availableParallelism() > 2 ? 4000 : 10_000;

export interface LocalPoolOptions extends Partial<Limits> {
  /** The number of threads or processes. By default up to 4 start, if the work is long enough. */
  jobs?: number;
}

/** Returns the pool for this machine: processes for a user's code, or else this thread and then worker threads. */
export function createLocalPoolConfig(
  archive: Archive,
  resolved: ResolvedGrader,
  options: LocalPoolOptions,
  trajectories?: TrajectoryCache,
): ExecutorPoolConfig {
  const { config, contents } = resolved;
  const { jobs } = options;
  const size = { concurrency: jobs ?? Math.min(availableParallelism(), MAX_DEFAULT_JOBS), eager: jobs !== undefined };
  if (config.sourcePath !== undefined) return { ...size, createExecutor: () => createExecutor(archive, resolved) };
  return {
    ...size,
    minRemainingMs: MIN_REMAINING_MS_FOR_THREADS,
    createExecutor: (index) =>
      index === 0
        ? createInlineExecutor(config, createRunStore(archive), { contents, trajectories })
        : createThreadExecutor(config, archive.path),
  };
}

/** Returns one executor: a child process if the grader has user code, and otherwise this thread. */
export function createExecutor(
  archive: Archive,
  resolved: ResolvedGrader,
  options: Pick<ProcessOptions, "ask" | "keysOnly"> = {},
): Executor {
  const { config, contents, takeProcess } = resolved;
  if (config.sourcePath === undefined) {
    return createInlineExecutor(config, createRunStore(archive), { ...options, contents });
  }
  const limits = resolveLimits(resolved.limits, resolved);
  const files = encodeInputFiles(archive, contents);
  return createProcessExecutor(config, archive.path, limits, { ...options, files, takeProcess });
}
