import { deriveActions } from "../actions/derive.ts";
import type { Action } from "../actions/types.ts";
import type { Json, JsonObject } from "../util/json.ts";
import type { Run } from "./run.ts";
import { getCalls, getPrompt, type IndexedCall, type RunIndex } from "./run-index.ts";
import type { Call, Trajectory, Turn } from "./trajectory.ts";

/** The fields of a run that are available without its index or its source record. */
export type RunMetadata = Omit<Run, keyof RunIndex | "actions" | "turns" | "final_state"> & Pick<Run, "recorded">;

/** A trajectory, or a function that derives it from the source record. */
type TrajectorySource = Trajectory | (() => Trajectory);

/** Derives a trajectory on first use, and caches it. */
class LazyTrajectory {
  #source: TrajectorySource;
  #calls: Call[] | undefined;
  /** `SerializedIndex.arguments`, which is parsed on first use. */
  #indexedArguments: string | Json[][];

  constructor(source: TrajectorySource, indexedArguments: string) {
    this.#source = source;
    this.#indexedArguments = indexedArguments;
  }

  getTrajectory(): Trajectory {
    if (typeof this.#source === "function") this.#source = this.#source();
    return this.#source;
  }

  /** Returns the calls if the trajectory is already loaded, and otherwise undefined. */
  getLoadedCalls(): Call[] | undefined {
    return typeof this.#source === "function" ? undefined : getCalls(this.#source);
  }

  /** Returns the arguments of the call at `callIndex`. Loads the trajectory only if they are not indexed. */
  getArguments(callIndex: number): Json {
    if (typeof this.#indexedArguments === "string") {
      this.#indexedArguments = JSON.parse(this.#indexedArguments) as Json[][];
    }
    const indexedValue = this.#indexedArguments[callIndex]?.[0];
    return indexedValue === undefined ? this.getCall(callIndex).arguments : indexedValue;
  }

  getCall(callIndex: number): Call {
    this.#calls ??= getCalls(this.getTrajectory());
    return this.#calls[callIndex] as Call;
  }
}

/**
 * Returns a descriptor for a lazy property. It is enumerable, so spreading or serializing a run includes it.
 * Each descriptor is shared by all objects, so that V8 keeps them in fast mode.
 */
function createLazyProperty<This>(get: (this: This) => unknown): PropertyDescriptor {
  return { get, enumerable: true };
}

/** A base class whose constructor returns `target`, so that a subclass adds its private fields to a plain object. */
class PrivateFieldInjector {
  constructor(target: object) {
    // biome-ignore lint/correctness/noConstructorReturn: the returned object becomes `this` in the subclass
    return target;
  }
}

class LazyCall extends PrivateFieldInjector {
  static readonly RESULT = createLazyProperty(function (this: LazyCall): string | null {
    return this.#source.getCall(this.#callIndex).result;
  });
  static readonly ARGUMENTS = createLazyProperty(function (this: LazyCall): Json {
    return this.#source.getArguments(this.#callIndex);
  });
  readonly #source: LazyTrajectory;
  readonly #callIndex: number;

  constructor(call: object, source: LazyTrajectory, callIndex: number) {
    super(call);
    this.#source = source;
    this.#callIndex = callIndex;
  }
}

function createCallView(indexedCall: IndexedCall, source: LazyTrajectory, callIndex: number): Call {
  const fields: Partial<Call> = {
    turn: indexedCall[0],
    id: indexedCall[1],
    name: indexedCall[2],
    requestor: indexedCall[3],
    error: indexedCall[4],
    result_turn: indexedCall[5],
  };
  if (indexedCall[6] !== undefined) fields.exit_code = indexedCall[6];
  Object.defineProperty(fields, "arguments", LazyCall.ARGUMENTS);
  const call = new LazyCall(fields, source, callIndex) as unknown as Call;
  return Object.defineProperty(call, "result", LazyCall.RESULT);
}

class LazyRun extends PrivateFieldInjector {
  static readonly CALLS = createLazyProperty(function (this: LazyRun): Call[] {
    this.#calls ??=
      this.#source.getLoadedCalls() ??
      this.#indexedCalls.map((call, callIndex) => createCallView(call, this.#source, callIndex));
    return this.#calls;
  });
  /** Not enumerable, so that spreading or serializing a run does not parse its commands. */
  static readonly ACTIONS: PropertyDescriptor = {
    get(this: LazyRun & Run): Action[] {
      this.#actions ??= deriveActions(this.calls, { hasPersistentShell: this.format === "swe-agent" });
      return this.#actions;
    },
  };
  static readonly PROMPT = createLazyProperty(function (this: LazyRun): string | null {
    return getPrompt(this.#source.getTrajectory());
  });
  static readonly TURNS = createLazyProperty(function (this: LazyRun): Turn[] {
    return this.#source.getTrajectory().turns;
  });
  static readonly FINAL_STATE = createLazyProperty(function (this: LazyRun): Json | undefined {
    return this.#source.getTrajectory().final_state;
  });
  static readonly EXTRA = createLazyProperty(function (this: LazyRun): JsonObject {
    return this.#source.getTrajectory().extra;
  });
  readonly #indexedCalls: IndexedCall[];
  readonly #source: LazyTrajectory;
  #calls: Call[] | undefined;
  #actions: Action[] | undefined;

  constructor(run: object, indexedCalls: IndexedCall[], source: LazyTrajectory) {
    super(run);
    this.#indexedCalls = indexedCalls;
    this.#source = source;
  }

  /** Returns the indexed calls of `run`, or undefined if `createRunView` did not create it. */
  static getIndexedCalls(run: object): IndexedCall[] | undefined {
    return #indexedCalls in run ? run.#indexedCalls : undefined;
  }
}

/**
 * Returns true if the agent or the user called the tool `name` in `run`.
 * It is several times faster than searching `run.calls`, which creates an object for each call.
 */
export function hasToolCall(run: Run, name: string): boolean {
  const indexedCalls = LazyRun.getIndexedCalls(run);
  return indexedCalls ? indexedCalls.some((call) => call[2] === name) : run.calls.some((call) => call.name === name);
}

/** Adds the fields of `index`, and lazy properties that read `source`, to `metadata`. Returns that same object. */
export function createRunView(
  metadata: RunMetadata,
  index: RunIndex,
  indexedArguments: string,
  source: TrajectorySource,
): Run {
  const run = new LazyRun(metadata, index.calls, new LazyTrajectory(source, indexedArguments)) as unknown as Run;
  run.final_message = index.final_message;
  run.ends_with_user = index.ends_with_user;
  if (index.unread) run.unread = index.unread;
  if (index.prompt === undefined) Object.defineProperty(run, "prompt", LazyRun.PROMPT);
  else run.prompt = index.prompt;
  if (index.has_final_state) Object.defineProperty(run, "final_state", LazyRun.FINAL_STATE);
  Object.defineProperty(run, "calls", LazyRun.CALLS);
  Object.defineProperty(run, "actions", LazyRun.ACTIONS);
  Object.defineProperty(run, "turns", LazyRun.TURNS);
  if (index.extra === undefined) Object.defineProperty(run, "extra", LazyRun.EXTRA);
  else run.extra = index.extra;
  return run;
}
