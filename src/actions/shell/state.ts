import type { SyntaxNode } from "unbash";
import { type FileChange, resolvePath } from "../paths.ts";
import { type CommandAction, UNRESOLVED, type UnresolvedAction, type WriteAction } from "../types.ts";

/** The state that a subshell copies. */
export interface Environment {
  directory: string;
  /** Shared with the enclosing shell until one of them is changed. */
  variables: ReadonlyMap<string, string>;
  exitsOnError: boolean;
  hasPipefail: boolean;
}

/** What earlier calls of a run have defined. */
export interface Definitions {
  /** Shell aliases by name, and git aliases by `git NAME`. */
  aliases: Map<string, string>;
  functions: Map<string, { body: SyntaxNode; source: string }>;
  /** The content of the files that the run wrote, by resolved path. */
  files: Map<string, string>;
}

/** How a command is connected to the exit code and the output of its call. */
export interface Flow {
  /** Whether an exit code of 0 implies that the command succeeded. */
  reportsSuccess: boolean;
  /** Whether any other exit code implies that the command failed. */
  reportsFailure: boolean;
  /** Whether the shell runs the command with `&`. */
  isDetached?: boolean | undefined;
  /** Whether the command is in a branch that may not run. */
  isConditional?: boolean | undefined;
  /**
   * What reaches the call's output: that many first lines, the `end`, all `errors` but no line of success, the test
   * `failures`, other lines, or nothing.
   */
  output?: number | "end" | "errors" | "failures" | "filtered" | "hidden" | undefined;
  /** The file that the output is written to. */
  outputFile?: string | undefined;
  /** The standard input. Undefined if it is the terminal. */
  stdin?: string | undefined;
  /** The last of the commands that succeeded if this one ran. */
  precondition?: Step | undefined;
}

/** An action, with what is needed to read its status from a result. */
export interface Step {
  action: CommandAction | WriteAction | UnresolvedAction;
  flow: Flow;
  /** Whether the command only starts the commands that follow it. */
  isWrapper?: boolean;
  /** The text that a following `echo` prints before the exit code of the command. */
  exitCodeLabel?: string;
}

const NO_VARIABLES: Environment["variables"] = new Map();

export function createEnvironment(directory: string, variables = NO_VARIABLES): Environment {
  return { directory, variables, exitsOnError: false, hasPipefail: false };
}

/** Copies `flow` several times faster than a spread, because every copy has the same shape. */
export function copyFlow(flow: Flow): Flow {
  const { reportsSuccess, reportsFailure, isDetached, isConditional, output, outputFile, stdin, precondition } = flow;
  return { reportsSuccess, reportsFailure, isDetached, isConditional, output, outputFile, stdin, precondition };
}

/** Collects the steps of one call. */
export class StepRecorder {
  readonly steps: Step[] = [];
  readonly definitions: Definitions;
  readonly #callIndex: number;
  readonly #turn: number;

  constructor(definitions: Definitions, callIndex: number, turn: number) {
    this.definitions = definitions;
    this.#callIndex = callIndex;
    this.#turn = turn;
  }

  addCommand(text: string, program: string, args: string[], directory: string, flow: Flow): Step {
    const action: CommandAction = {
      kind: "command",
      call_index: this.#callIndex,
      turn: this.#turn,
      text,
      program,
      args,
      directory,
      status: "unknown",
      background: flow.isDetached ?? false,
      output: null,
    };
    const step = { action, flow, isWrapper: false };
    this.steps.push(step);
    return step;
  }

  addChanges(changes: FileChange[], directory: string, text: string, flow: Flow): void {
    for (const { operation, path: relativePath, recursive = false, isUncertain, content, insertedText } of changes) {
      const path = resolvePath(directory, relativePath);
      if (path.startsWith("/dev/")) continue;
      const { files } = this.definitions;
      // An edited script may still run its old commands, and may run the inserted ones.
      if (content !== undefined) files.set(path, content);
      else if (operation === "write" && !isUncertain && files.has(path)) {
        files.set(path, `${files.get(path)}\n${insertedText ?? UNRESOLVED}`);
      }
      const action: WriteAction = {
        kind: "write",
        call_index: this.#callIndex,
        turn: this.#turn,
        text,
        operation,
        path,
        recursive,
        certain: !isUncertain,
        status: "unknown",
      };
      this.steps.push({ action, flow });
    }
  }

  addUnresolved(reason: UnresolvedAction["reason"], code: string, text: string): void {
    const flow = { reportsSuccess: false, reportsFailure: false };
    this.steps.push({
      action: { kind: "unresolved", call_index: this.#callIndex, turn: this.#turn, text, reason, code },
      flow,
    });
  }
}
