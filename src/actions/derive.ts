import { isObject, type Json } from "../util/json.ts";
import { findNestedCalls } from "./calls/code-mode.ts";
import { type ProcessResult, readProcessResult, splitCodeModeResult } from "./calls/results.ts";
import { readToolRequest, type ToolRequest } from "./calls/tools.ts";
import { appendActions, type Execution } from "./execution.ts";
import { isListed } from "./options.ts";
import { resolvePath } from "./paths.ts";
import { Interpreter } from "./shell/interpreter.ts";
import { recordInlineCode } from "./shell/run-command.ts";
import { createEnvironment, type Definitions, type Environment, StepRecorder } from "./shell/state.ts";
import { type Action, type ActionCall, UNRESOLVED } from "./types.ts";

/** The options of `deriveActions`. */
export interface DeriveOptions {
  /** The absolute directory that the run started in. Without it, paths stay relative to that directory. */
  directory?: string | undefined;
  /** Whether every shell call continues in the same shell. By default, this is inferred from the tool's name. */
  hasPersistentShell?: boolean | undefined;
}

/** The number of calls after a running script that are searched for its output. */
const MAX_WAIT_DISTANCE = 100;
const DIRECT_FLOW = { reportsSuccess: true, reportsFailure: true };

/** Returns the actions of `calls`, in order. It never throws: what it cannot read is an `unresolved` action. */
export function deriveActions(calls: readonly ActionCall[], options: DeriveOptions = {}): Action[] {
  return deriveActionsWith({ aliases: new Map(), functions: new Map(), files: new Map() }, calls, options);
}

/** Like `deriveActions`, but looks up and stores what the calls define in `definitions`. */
export function deriveActionsWith(
  definitions: Definitions,
  calls: readonly ActionCall[],
  options: DeriveOptions,
): Action[] {
  const reader = new CallReader(definitions, options);
  for (const [callIndex, call] of calls.entries()) {
    if (!hasRecordedNestedCalls(call, calls[callIndex + 1]))
      reader.readCall(appendCellOutput(call, calls, callIndex), callIndex);
  }
  const actions: Action[] = [];
  for (const execution of reader.executions) appendActions(execution, actions);
  return actions;
}

/** Returns true if `call` is a code-mode script, and the importer has listed the calls that it made after it. */
function hasRecordedNestedCalls(call: ActionCall, next: ActionCall | undefined): boolean {
  if (call.name !== "exec" || !next || !isListed("exec_command apply_patch write_stdin", next.name)) return false;
  return typeof call.arguments === "string" && next.turn <= (call.result_turn ?? Number.POSITIVE_INFINITY);
}

/** If `call` is a code-mode script that was still running, returns it with the results of the calls that waited. */
function appendCellOutput(call: ActionCall, calls: readonly ActionCall[], callIndex: number): ActionCall {
  const cellId = call.name === "exec" ? /^Script running with cell ID (\w+)/.exec(call.result ?? "")?.[1] : undefined;
  if (cellId === undefined) return call;
  const waits = calls
    .slice(callIndex + 1, callIndex + MAX_WAIT_DISTANCE)
    .filter(({ name, arguments: args }) => name === "wait" && isObject(args) && String(args.cell_id) === cellId);
  const result = [call, ...waits].map((other) => other.result ?? "").join("\n");
  return { ...call, result, result_turn: (waits.at(-1) ?? call).result_turn ?? null };
}

/** Reads the calls of one run, and keeps the state that carries over from one to the next. */
class CallReader {
  readonly executions: Execution[] = [];
  readonly #definitions: Definitions;
  /** The executions whose output later calls may read, by process ID and by output file. */
  readonly #executionsBySource = new Map<string, Execution>();
  readonly #argumentsByAlias = new Map<string, Json>();
  readonly #directory: string;
  readonly #hasPersistentShell: boolean;
  #environment: Environment;
  #lastShellExecution: Execution | undefined;
  /** The file that SWE-agent's `edit` command applies to. */
  #openFile = UNRESOLVED;

  constructor(definitions: Definitions, { directory = ".", hasPersistentShell = false }: DeriveOptions) {
    this.#definitions = definitions;
    this.#directory = directory;
    this.#hasPersistentShell = hasPersistentShell;
    this.#environment = createEnvironment(directory);
  }

  readCall(call: ActionCall, callIndex: number): void {
    const request = readToolRequest(call.name, this.#resolveRerun(call));
    if (request?.type === "code-mode") {
      this.#readCodeMode(request.code, call, callIndex);
      return;
    }
    this.#trackFileReads(call);
    if (!request) return;
    const recorder = new StepRecorder(this.#definitions, callIndex, call.turn);
    const execution: Execution = {
      steps: recorder.steps,
      results: [],
      printedFiles: new Set(),
      resultTurn: call.result_turn ?? null,
    };
    this.executions.push(execution);
    if (request.type === "shell") this.#readShell(request, call, recorder, execution);
    else if (request.type === "poll") this.#readPoll(request, call, recorder);
    else if (request.type === "files") this.#readFiles(request, call, recorder, execution);
    else if (request.type === "code") this.#readCode(request.code, recorder);
    else recorder.addUnresolved("arguments", request.code, `${call.name} ${JSON.stringify(call.arguments)}`);
  }

  /** Returns the arguments of `call` or, if it repeats an earlier call by its alias, those of that call. */
  #resolveRerun({ name, arguments: args, result }: ActionCall): Json {
    if (name !== "Bash" || !isObject(args)) return args;
    const resolved = (typeof args.rerun === "string" && this.#argumentsByAlias.get(args.rerun)) || args;
    const alias = /\[rerun: (\w+)\]$/.exec(result?.slice(-30) ?? "")?.[1];
    if (alias) this.#argumentsByAlias.set(alias, resolved);
    return resolved;
  }

  #readCodeMode(code: string, call: ActionCall, callIndex: number): void {
    const nestedCalls = findNestedCalls(code);
    const processCalls = nestedCalls.filter(({ name }) => isListed("exec_command write_stdin shell_command", name));
    const results = splitCodeModeResult(call.result ?? "", processCalls.length);
    const resultsByCall = new Map(processCalls.map((nested, index) => [nested, results[index]]));
    for (const nested of nestedCalls) {
      const result = typeof call.result === "string" ? (resultsByCall.get(nested) ?? null) : null;
      const fields = { turn: call.turn, result, result_turn: call.result_turn ?? null };
      const isUnresolved = nested.name === UNRESOLVED || nested.name === "exec";
      this.readCall(
        isUnresolved ? { ...fields, name: "shell", arguments: { code } } : { ...fields, ...nested },
        callIndex,
      );
    }
  }

  #readShell(
    request: ToolRequest & { type: "shell" },
    call: ActionCall,
    recorder: StepRecorder,
    execution: Execution,
  ): void {
    const isPersistent = request.isPersistent || this.#hasPersistentShell;
    const base = isPersistent ? this.#environment : createEnvironment(this.#directory);
    // Claude Code keeps the working directory between calls, but not the variables.
    const variables = call.name === "Bash" ? undefined : base.variables;
    const environment = createEnvironment(resolvePath(base.directory, request.directory ?? "."), variables);
    new Interpreter(recorder, environment).run(request.command);

    const result = readProcessResult(call);
    if (result && request.isBackground && result.exitCode === undefined && result.exit !== "failure") {
      Object.assign(result, { isRunning: true, exit: "unknown" });
    }
    const wasDenied = result?.isAborted && result.exitCode === undefined;
    if (isPersistent && !request.isBackground && !wasDenied && request.directory === undefined) {
      const resetDirectory = /^Shell cwd was reset to (.+)/m.exec(result?.output.slice(-500) ?? "")?.[1];
      this.#environment = { ...environment, directory: resetDirectory ?? environment.directory };
    }
    this.#lastShellExecution = execution;
    if (!result) return;
    execution.results.push(result);
    const outputFiles = recorder.steps.map(({ flow }) => flow.outputFile);
    for (const source of [result.processId, result.outputFile, ...outputFiles]) {
      if (source !== undefined) this.#executionsBySource.set(source, execution);
    }
    if (this.#executionsBySource.size === 0) return;
    const readPaths = new Set<string>();
    for (const { action } of recorder.steps) {
      if (action.kind !== "command" || !isListed("cat tail head grep rg", action.program)) continue;
      for (const path of action.args) readPaths.add(resolvePath(action.directory, path));
    }
    for (const path of readPaths) this.#addFileOutput(path, call, execution);
  }

  #readPoll({ processId, input }: ToolRequest & { type: "poll" }, call: ActionCall, recorder: StepRecorder): void {
    const execution = processId === undefined ? this.#lastShellExecution : this.#executionsBySource.get(processId);
    const result = readProcessResult(call);
    if (execution?.results.at(-1)?.isRunning && result) {
      // The error flag of a poll describes the poll, not the process.
      const polled = result.exitCode === undefined ? { ...result, exit: "unknown" as const } : result;
      addResult(execution, polled, call);
    }
    // The program that receives the input is not known to be a shell, but it may be one.
    const text = input.replace(/^C-[a-z]$|[^\P{Cc}\n\t]|\{enter\}/gu, "\n");
    if (text.trim() === "") return;
    recorder.addUnresolved("input", /[$`]/.test(text) ? `${text}${UNRESOLVED}` : text, input);
  }

  #readFiles(
    request: ToolRequest & { type: "files" },
    call: ActionCall,
    recorder: StepRecorder,
    execution: Execution,
  ): void {
    const directory = this.#hasPersistentShell ? this.#environment.directory : this.#directory;
    for (const change of request.changes) {
      const path =
        change.path === UNRESOLVED && isListed("edit insert append", call.name) ? this.#openFile : change.path;
      recorder.addChanges([{ ...change, path }], directory, `${call.name} ${path}`, DIRECT_FLOW);
      if (call.name === "create") this.#openFile = resolvePath(directory, path);
    }
    const result = readProcessResult({ ...call, result: call.result?.slice(0, 2000) ?? null });
    if (!result) return;
    const hasFailed =
      result.exit === "failure" ||
      result.isAborted ||
      /^(?:error\b|apply_patch verification failed)/i.test(result.output);
    execution.results.push({ ...result, exit: hasFailed ? "failure" : "success", isRunning: false });
  }

  /** Reads a notebook cell or other code. IPython passes a line that starts with `!` to a shell. */
  #readCode(code: string, recorder: StepRecorder): void {
    const { directory } = this.#environment;
    const shellLines = code.split("\n").flatMap((line) => /^\s*(?:!|%(?=pip|cd))(.+)/.exec(line)?.[1] ?? []);
    const script = /^%%(?:ba)?sh.*\n([\s\S]*)/.exec(code)?.[1] ?? shellLines.join("\n");
    new Interpreter(recorder, createEnvironment(directory)).run(script);
    recordInlineCode(recorder, code, directory, code, DIRECT_FLOW);
  }

  #trackFileReads(call: ActionCall): void {
    if (!isListed("open Read read read_file view", call.name) || !isObject(call.arguments)) return;
    const { file_path, path, command } = call.arguments;
    const file =
      file_path ?? path ?? (typeof command === "string" ? command.split(/\s+/)[1]?.replace(/["']/g, "") : null);
    if (typeof file !== "string") return;
    const resolvedPath = resolvePath(this.#environment.directory, file);
    if (call.name === "open") this.#openFile = resolvedPath;
    this.#addFileOutput(resolvedPath, call);
  }

  /** If the file at `path` holds the output of an execution other than `reader`, adds the result of `call` to it. */
  #addFileOutput(path: string, call: ActionCall, reader?: Execution): void {
    const execution = this.#executionsBySource.get(path);
    execution?.printedFiles.add(path);
    const result = execution && execution !== reader ? readProcessResult(call) : undefined;
    const previous = execution?.results.at(-1);
    if (!execution || !result || !previous) return;
    addResult(execution, { ...previous, output: result.output.replace(/^ *\d+[→\t]/gm, "") }, call);
  }
}

function addResult(execution: Execution, result: ProcessResult, call: ActionCall): void {
  execution.results.push(result);
  execution.resultTurn = call.result_turn ?? execution.resultTurn;
}
