import { createBlockReader } from "../archive/block-reader.ts";
import type { RunStore } from "../archive/run-store.ts";
import type { StoredRow, StoredRun } from "../archive/runs.ts";
import { decompressText } from "../archive/texts.ts";
import type { CurrentTasks } from "../config/current-tasks.ts";
import { deriveTrajectory } from "../formats/index.ts";
import type { Run, RunRow } from "../model/run.ts";
import type { RunIndex } from "../model/run-index.ts";
import { createRunView } from "../model/run-view.ts";
import { createIdOnlyTask, resolveEffectiveTask, type Task } from "../model/task.ts";
import type { SourceRecord, Stop, Trajectory, Usage } from "../model/trajectory.ts";
import { createBoundedCache } from "../util/cache.ts";
import { type JsonObject, toCanonicalJson } from "../util/json.ts";

const CACHE_CAPACITY_BYTES = 16 * 2 ** 20;

/** Builds runs from stored rows. It caches the texts, tasks and blocks that several runs share. */
export class RunLoader {
  readonly #currentTasks: CurrentTasks | undefined;
  readonly #getText: (fingerprint: string) => string;
  readonly #getJson: (fingerprint: string) => unknown;
  readonly #getBlock: (id: number) => Buffer;
  readonly #getIdOnlyTask = createBoundedCache(50_000, createIdOnlyTask);
  readonly #effectiveTasks = new WeakMap<Task, { current: Task; task: Task }>();

  constructor(store: RunStore, currentTasks?: CurrentTasks) {
    this.#currentTasks = currentTasks;
    const readText = (fingerprint: string): string => {
      const body = store.getText(fingerprint);
      return typeof body === "string" ? body : decompressText(body).toString();
    };
    this.#getText = createBoundedCache(CACHE_CAPACITY_BYTES, readText, (_, value) => value.length + 100);
    // The value is frozen, because a grader that mutated a shared task would change the verdicts of other runs.
    this.#getJson = createBoundedCache(
      CACHE_CAPACITY_BYTES,
      (fingerprint: string): unknown => deepFreeze(JSON.parse(this.#getText(fingerprint))),
      (fingerprint) => this.#getText(fingerprint).length + 500,
    );
    this.#getBlock = createBlockReader(store);
  }

  getConfig(row: StoredRow): JsonObject {
    return this.#getJson(row.config) as JsonObject;
  }

  getRecordedTask(row: StoredRow): Task {
    return row.definition === null ? this.#getIdOnlyTask(row.task) : (this.#getJson(row.definition) as Task);
  }

  /** Returns the task to grade against. It is the `recorded` object itself unless the current definition differs. */
  getTask(row: StoredRow, recorded: Task = this.getRecordedTask(row)): Task {
    const current = this.#currentTasks?.find(row.suite, recorded);
    if (!current) return recorded;
    let cached = this.#effectiveTasks.get(recorded);
    if (cached?.current !== current) {
      const task = resolveEffectiveTask(recorded, current);
      cached = { current, task: toCanonicalJson(task) === toCanonicalJson(recorded) ? recorded : deepFreeze(task) };
      this.#effectiveTasks.set(recorded, cached);
    }
    return cached.task;
  }

  getSource({ format, block, start, length, shared }: StoredRun): SourceRecord {
    return {
      format,
      text: this.#getBlock(block).subarray(start, start + length),
      shared: shared ? shared.split(" ").map(this.#getText) : [],
    };
  }

  getSourceText(stored: StoredRun): string {
    return this.getSource(stored).text.toString();
  }

  getTrajectory(stored: StoredRun): Trajectory {
    return deriveTrajectory(this.getSource(stored));
  }

  getRow(row: StoredRow): RunRow {
    return {
      key: row.key,
      id: row.source_id ?? row.key,
      run: row.run,
      suite: row.suite,
      task: row.task,
      trial: row.trial,
      model: row.model,
      ran_at: row.ran_at,
      format: row.format,
      has_transcript: row.has_transcript === 1,
      tool_calls: row.tool_calls,
      recorded: row.recorded,
      stop: row.outcome_failure ? { kind: "infrastructure", reason: row.outcome_failure } : getStop(row),
      usage: getUsage(row),
      attributes: this.getTask(row).attributes,
    };
  }

  getRun(stored: StoredRun, trajectory?: Trajectory | (() => Trajectory)): Run {
    const index: RunIndex = JSON.parse(stored.summary);
    const recorded_task = this.getRecordedTask(stored);
    const metadata = {
      key: stored.key,
      id: stored.source_id ?? stored.key,
      run: stored.run,
      suite: stored.suite,
      task: this.getTask(stored, recorded_task),
      recorded_task,
      trial: stored.trial,
      model: stored.model,
      config: this.getConfig(stored),
      ran_at: stored.ran_at,
      format: stored.format,
      has_transcript: stored.has_transcript === 1,
      policy: stored.policy === null ? null : this.#getText(stored.policy),
      tools: stored.tools === null ? null : (this.#getJson(stored.tools) as string[]),
      stop: getStop(stored),
      usage: getUsage(stored),
      recorded: (stored.outcome_summary === null ? index : (JSON.parse(stored.outcome_summary) as RunIndex)).recorded,
    };
    return createRunView(metadata, index, stored.arguments, trajectory ?? (() => this.getTrajectory(stored)));
  }
}

function getStop({ stop_kind, stop_reason }: StoredRow): Stop | null {
  return stop_kind && { kind: stop_kind, reason: stop_reason ?? stop_kind };
}

function getUsage({ input_tokens, output_tokens, cost_usd }: StoredRow): Usage {
  return { input_tokens, output_tokens, cost_usd };
}

function deepFreeze<Value>(value: Value): Value {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  for (const member of Object.values(Object.freeze(value))) deepFreeze(member);
  return value;
}
