import type { Trajectory } from "../model/trajectory.ts";

/** The total source size up to which trajectories stay in memory. */
const MAX_SOURCE_BYTES = 128 * 2 ** 20;

/**
 * Holds the trajectories that one command has parsed, by run key, for its remaining graders. It evicts nothing,
 * because each grader reads the runs in the same order, so an evicted trajectory would be the next one that is needed.
 */
export class TrajectoryCache {
  readonly #trajectories = new Map<string, Trajectory>();
  #remainingBytes = MAX_SOURCE_BYTES;

  get(key: string): Trajectory | undefined {
    return this.#trajectories.get(key);
  }

  /** Adds `trajectory`, whose source record has `sourceBytes`, unless the cache is full. */
  add(key: string, trajectory: Trajectory, sourceBytes: number): void {
    this.#remainingBytes -= sourceBytes;
    if (this.#remainingBytes > 0) this.#trajectories.set(key, trajectory);
  }

  /** Makes `add` store nothing more. */
  stopAdding(): void {
    this.#remainingBytes = 0;
  }
}
