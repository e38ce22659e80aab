import {
  type AndOr,
  type Assignment,
  type Command,
  type For,
  forEachChild,
  type ParsedScript,
  type Pipeline,
  parse,
  type Redirection,
  type Statement,
  type SyntaxNode,
} from "unbash";
import { isListed } from "../options.ts";
import { resolvePath } from "../paths.ts";
import { UNRESOLVED, type UnresolvedAction } from "../types.ts";
import { predictOutput, runCommand, type Shell } from "./run-command.ts";
import { copyFlow, type Environment, type Flow, type Step, type StepRecorder } from "./state.ts";
import { type ExpansionScope, expandParts, expandText, expandWord, FIELD_SEPARATOR } from "./words.ts";

/** The limit on the work for one call, in characters parsed or expanded. */
const MAX_COST = 4_000_000;
/** The cost of visiting one syntax node or running one command. */
const NODE_COST = 100;
const MAX_DEPTH = 200;
const MAX_VARIABLE_COUNT = 200;
const MAX_LOOP_ITERATIONS = 32;
/** The commands that are assumed never to be the cause of a nonzero exit code. */
const INFALLIBLE_COMMANDS = "cd pushd popd echo printf export unset set true sleep";
const DEFAULT_VARIABLES = new Map([
  ["HOME", "~"],
  ["TMPDIR", "/tmp"],
  ...["?", "$", "!", "#", "RANDOM"].map((name): [string, string] => [name, "*"]),
]);

class LimitError extends Error {}

/** Returns `flow` for a command whose status does not reach the exit code. */
function hideStatus(flow: Flow): Flow {
  const hiddenFlow = copyFlow(flow);
  hiddenFlow.reportsSuccess = false;
  hiddenFlow.reportsFailure = false;
  return hiddenFlow;
}

function getCommandName(node: SyntaxNode | undefined): string {
  return node?.type === "Command" ? (node.name?.value ?? "true") : "";
}

/** Returns what remains of the input of `filter` in the call's output, given what remains of its `output`. */
function filterOutput(output: Flow["output"], filter: SyntaxNode): Flow["output"] {
  const name = getCommandName(filter);
  const args = filter.type === "Command" ? filter.args.map(({ text }) => text).join(" ") : "";
  // A grep for failures shows them all, as does one that only removes noise.
  const keepsFailures =
    isListed("grep egrep rg", name) && /^-\w*v|FAIL|fail|test result/.test(args) && !/(?:^| )-\w*[cqlo]\b/.test(args);
  const isInverted = /^-\w*v/.test(args);
  if (isListed("tee cat cut sort uniq", name) || (keepsFailures && !(isInverted && /fail|error/i.test(args)))) {
    if (isInverted && /\bok\b/.test(args) && output !== "hidden" && output !== "filtered") return "errors";
    return keepsFailures && (output === undefined || output === "end") ? "failures" : output;
  }
  if (output === "failures" && name === "tail") return output;
  if (output !== undefined && output !== "end") return output === "hidden" ? output : "filtered";
  if (name === "tail") return "end";
  return name === "head" && !args.includes("-c") ? Number(/\d+/.exec(args)?.[0] ?? 10) : "filtered";
}

/** Records the commands that a script may run, by walking its syntax tree. Nothing is executed. */
export class Interpreter implements Shell, ExpansionScope {
  readonly recorder: StepRecorder;
  environment: Environment;
  /** The text that the positions of the current syntax tree refer to. */
  #source = "";
  #flow: Flow = { reportsSuccess: false, reportsFailure: false };
  /** The output of the last command, if it can be predicted. */
  #stdout = UNRESOLVED;
  /** The variables of `environment`, once they have been copied for a change. */
  #ownVariables: Map<string, string> | undefined;
  #cost = 0;
  #depth = 0;

  constructor(recorder: StepRecorder, environment: Environment) {
    this.recorder = recorder;
    this.environment = environment;
  }

  /** Records a call's script, or its words if it is run without a shell. */
  run(command: string | string[]): void {
    const flow = copyFlow({ reportsSuccess: true, reportsFailure: true });
    const text = typeof command === "string" ? command : command.join(" ");
    try {
      if (typeof command === "string") this.runScript(command, flow, text);
      else this.runWords(command, text, flow);
    } catch (error) {
      // The parser throws a RangeError if it overflows the stack.
      if (!(error instanceof LimitError || error instanceof RangeError)) throw error;
      this.recorder.addUnresolved("limit", UNRESOLVED, text.slice(0, 200));
    }
  }

  runScript(script: string, flow: Flow, text: string, reason?: UnresolvedAction["reason"]): void {
    this.#charge(script.length);
    if (reason && script.includes(UNRESOLVED)) this.recorder.addUnresolved(reason, script, text);
    if (reason && script.trim() === UNRESOLVED) return;
    this.runNode(parse(script), script, flow);
  }

  runNode(node: SyntaxNode, source: string, flow: Flow): void {
    const outerSource = this.#source;
    this.#source = source;
    this.#visit(node, flow);
    this.#source = outerSource;
  }

  runWords(words: string[], text: string, flow: Flow): void {
    this.#charge(words.reduce((length, word) => length + word.length + 1, NODE_COST));
    this.#descend();
    runCommand(this, words, text, flow);
    this.#depth--;
  }

  runInSubshell(callback: () => void): void {
    const outer = this.environment;
    const outerVariables = this.#ownVariables;
    this.environment = { ...outer };
    this.#ownVariables = undefined;
    callback();
    this.environment = outer;
    this.#ownVariables = outerVariables;
  }

  getVariable(name: string): string | undefined {
    const { variables, directory } = this.environment;
    const value = name === "PWD" ? directory : (variables.get(name) ?? DEFAULT_VARIABLES.get(name));
    this.#charge(value?.length ?? 0);
    return value;
  }

  setVariable(name: string, value: string | undefined): void {
    this.#ownVariables ??= new Map(this.environment.variables);
    const variables = this.#ownVariables;
    this.environment.variables = variables;
    if (value === undefined) variables.delete(name);
    else if (variables.has(name) || variables.size < MAX_VARIABLE_COUNT) variables.set(name, value);
  }

  readFile(path: string): string | undefined {
    const content = this.recorder.definitions.files.get(resolvePath(this.environment.directory, path));
    this.#charge(content?.length ?? 0);
    return content;
  }

  runSubstitution(script: ParsedScript | undefined): string {
    if (!script) throw new LimitError();
    const flow: Flow = { ...hideStatus(this.#flow), output: "filtered", stdin: undefined };
    this.runInSubshell(() => this.runNode(script, script.source ?? this.#source, flow));
    return script.commands.length === 1 ? this.#stdout : UNRESOLVED;
  }

  visitChildren(node: SyntaxNode): void {
    const flow = hideStatus(this.#flow);
    forEachChild(node, (child) => this.#visit(child, flow));
  }

  #charge(cost: number): void {
    this.#cost += cost;
    if (this.#cost > MAX_COST) throw new LimitError();
  }

  #descend(): void {
    this.#depth++;
    if (this.#depth > MAX_DEPTH) throw new LimitError();
  }

  #visit(node: SyntaxNode, flow: Flow): void {
    this.#charge(NODE_COST);
    const outerFlow = this.#flow;
    this.#flow = flow;
    const { type } = node;
    this.#descend();
    this.#dispatch(node, flow);
    this.#depth--;
    if (type !== "Command" && type !== "Pipeline" && type !== "Script") this.#stdout = UNRESOLVED;
    this.#flow = outerFlow;
  }

  #dispatch(node: SyntaxNode, flow: Flow): void {
    switch (node.type) {
      case "Script":
        if (node.errors?.length) this.recorder.addUnresolved("parse-error", this.#source, this.#source);
        this.#visitStatements(node.commands, flow);
        break;
      case "CompoundList":
        this.#visitStatements(node.commands, flow);
        break;
      case "AndOr":
        this.#visitAndOr(node, flow);
        break;
      case "Pipeline":
        this.#visitPipeline(node, flow);
        break;
      case "Command":
        this.#visitCommand(node, flow);
        break;
      case "Redirected":
        this.#visit(
          node.command,
          this.#applyRedirects(node.redirects, this.#getText(node), flow, () => undefined),
        );
        break;
      case "Subshell":
        this.runInSubshell(() => this.#visit(node.body, flow));
        break;
      case "BraceGroup":
        this.#visit(node.body, flow);
        break;
      case "Function":
        this.recorder.definitions.functions.set(node.name.value, { body: node.body, source: this.#source });
        break;
      case "For":
        this.#visitFor(node, hideStatus(flow));
        break;
      case "If":
      case "While":
      case "Case":
      case "Select":
      case "ArithmeticFor":
        forEachChild(node, (child) => this.#visitBranch(child, hideStatus(flow)));
        break;
      case "CommandExpansion":
      case "ProcessSubstitution":
      case "ArithmeticCommandExpansion":
        this.runSubstitution(node.script);
        break;
      default:
        this.visitChildren(node);
    }
  }

  /** Visits a node that may not run. What it changes in the environment is unresolved afterwards. */
  #visitBranch(node: SyntaxNode, flow: Flow): void {
    let branch = this.environment;
    this.runInSubshell(() => {
      this.#visit(node, { ...flow, isConditional: true });
      branch = this.environment;
    });
    if (branch.directory !== this.environment.directory) this.environment.directory = UNRESOLVED;
    if (branch.variables === this.environment.variables) return;
    for (const [name, value] of branch.variables) {
      if (this.environment.variables.get(name) !== value) this.setVariable(name, UNRESOLVED);
    }
  }

  #visitStatements(statements: readonly Statement[], flow: Flow): void {
    const { steps } = this.recorder;
    let mayHaveExited = false;
    for (const [index, { command, background }] of statements.entries()) {
      const isLast = index === statements.length - 1;
      const { exitsOnError } = this.environment;
      // `set -e` ignores a failure inside an and-or list.
      const reachesExitCode = !background && (isLast || (exitsOnError && command.type !== "AndOr"));
      const firstStep = steps.length;
      const statementFlow = copyFlow(flow);
      statementFlow.reportsSuccess &&= reachesExitCode && !mayHaveExited;
      statementFlow.reportsFailure &&= isLast && !background && !mayHaveExited && !exitsOnError;
      statementFlow.isDetached ||= background;
      this.#visit(command, statementFlow);
      mayHaveExited ||= !isLast && /\b(?:exit|return)\b(?! *[=:$a-z"])/.test(this.#getText(command));
      const label = this.#findExitCodeLabel(statements[index + 1]?.command, command);
      const step = label === undefined ? undefined : this.#findLeadingStep(firstStep, command);
      if (step && label !== undefined && !background) step.exitCodeLabel = label;
    }
  }

  /** If `node` is an `echo` of the exit code of `previous`, returns the text that it prints before the code. */
  #findExitCodeLabel(node: SyntaxNode | undefined, previous: SyntaxNode): string | undefined {
    if (!node || getCommandName(node) !== "echo") return undefined;
    const last = previous.type === "AndOr" ? previous.commands.at(-1) : previous;
    const pattern = last?.type === "Pipeline" ? /\$\{PIPESTATUS\[0\]\}|\$\{?pipestatus\[1\]/ : /\$\?/;
    const text = this.#getText(node);
    const index = text.search(pattern);
    const label = index === -1 ? "" : text.slice("echo".length, index).replace(/["']/g, "").trimStart();
    return label === "" || label.includes("$") ? undefined : label;
  }

  /** Returns the step, at or after `firstStep`, of the program that determines the status of the start of `node`. */
  #findLeadingStep(firstStep: number, node: SyntaxNode): Step | undefined {
    let command: SyntaxNode | undefined = node;
    if (command.type === "AndOr") {
      const isSetup = (member: SyntaxNode): boolean => isListed(INFALLIBLE_COMMANDS, getCommandName(member));
      command = command.commands.slice(0, -1).every(isSetup) ? command.commands.at(-1) : undefined;
    }
    if (command?.type === "Pipeline") command = command.commands[0];
    if (command?.type !== "Command") return undefined;
    const text = this.#getText(command);
    return this.recorder.steps
      .slice(firstStep)
      .findLast(({ action }) => action.kind === "command" && action.text === text);
  }

  #visitAndOr({ commands, operators }: AndOr, flow: Flow): void {
    const lastOrIndex = operators.lastIndexOf("||");
    const fallibleCount = commands.filter((node) => !isListed(INFALLIBLE_COMMANDS, getCommandName(node))).length;
    const exitsOnFailure = lastOrIndex === operators.length - 1 && /^exit [1-9]/.test(this.#getText(commands.at(-1)));
    const isConjunction = operators.indexOf("||") === (exitsOnFailure ? lastOrIndex : -1);
    let { precondition } = flow;
    for (const [index, node] of commands.entries()) {
      const isFallible = !isListed(INFALLIBLE_COMMANDS, getCommandName(node));
      const isAlternative = operators[index - 1] === "||";
      if (isAlternative) precondition = flow.precondition;
      const memberFlow = copyFlow(flow);
      memberFlow.reportsSuccess &&= isConjunction || index > lastOrIndex + 1;
      memberFlow.reportsFailure &&= isFallible && fallibleCount === 1 && lastOrIndex === -1;
      memberFlow.precondition = precondition;
      const firstStep = this.recorder.steps.length;
      if (isAlternative) {
        this.#visitBranch(node, memberFlow);
        continue;
      }
      this.#visit(node, memberFlow);
      if (node.type === "Command") precondition = this.#findLeadingStep(firstStep, node) ?? precondition;
    }
  }

  #visitPipeline({ commands, prefixes }: Pipeline, outerFlow: Flow): void {
    const flow = prefixes.some((prefix) => prefix.type === "Negation") ? hideStatus(outerFlow) : outerFlow;
    const lastFilterIndex = commands.findLastIndex((node) => !isListed("tee cat head tail", getCommandName(node)));
    const { hasPipefail } = this.environment;
    const outputs = [flow.output];
    for (const node of commands.slice(1).reverse()) outputs.push(filterOutput(outputs.at(-1), node));
    outputs.reverse();
    let { stdin } = flow;
    for (const [index, node] of commands.entries()) {
      const isLast = index === commands.length - 1;
      const memberFlow = copyFlow(flow);
      memberFlow.stdin = stdin;
      memberFlow.reportsSuccess &&= isLast || hasPipefail;
      memberFlow.reportsFailure &&= hasPipefail ? index === 0 && lastFilterIndex === 0 : isLast;
      memberFlow.output = outputs[index];
      if (commands.length === 1) this.#visit(node, memberFlow);
      else this.runInSubshell(() => this.#visit(node, memberFlow));
      stdin = this.#stdout;
    }
  }

  #visitFor(node: For, flow: Flow): void {
    const items = node.wordlist?.flatMap((word) => expandWord(word, this)) ?? [UNRESOLVED];
    for (const item of items.length > MAX_LOOP_ITERATIONS ? [UNRESOLVED] : new Set(items)) {
      this.setVariable(node.name.value, item);
      this.#visit(node.body, flow);
    }
  }

  #visitCommand(node: Command, flow: Flow): void {
    const text = this.#getText(node);
    const words = node.name ? expandWord(node.name, this) : [];
    // An unquoted variable may hold a program together with its arguments.
    if (words[0] === UNRESOLVED && !node.name?.text.startsWith('"'))
      this.recorder.addUnresolved("program", UNRESOLVED, text);
    for (const argument of node.args) {
      if (argument.type === "Assignment") words.push(`${argument.name}=${this.#assign(argument)}`);
      else for (const field of expandWord(argument, this)) words.push(field);
    }
    let stdout = UNRESOLVED;
    const run = (): void => {
      for (const prefix of node.prefix) if (prefix.type === "Assignment") this.#assign(prefix);
      const commandFlow = this.#applyRedirects(node.redirects, text, flow, (stdin) =>
        predictOutput(this, words, stdin),
      );
      stdout = predictOutput(this, words, commandFlow.stdin) ?? UNRESOLVED;
      if (words.length > 0) this.runWords(words, text, commandFlow);
    };
    if (node.name && node.prefix.some((prefix) => prefix.type === "Assignment")) this.runInSubshell(run);
    else run();
    this.#stdout = stdout;
  }

  #assign({ name, value, append, index }: Assignment): string {
    const text =
      value.type === "Word"
        ? expandText(value, this)
        : value.elements.flatMap((word) => expandWord(word, this)).join(FIELD_SEPARATOR);
    this.setVariable(name, append || index ? UNRESOLVED : text);
    return text;
  }

  /** Records the files that `redirects` write, and returns the flow of the redirected command. */
  #applyRedirects(
    redirects: readonly Redirection[],
    text: string,
    outerFlow: Flow,
    getOutput: (stdin: string | undefined) => string | undefined,
  ): Flow {
    if (redirects.length === 0) return outerFlow;
    const flow = copyFlow(outerFlow);
    const targets: { path: string; isAppend: boolean; isStdout: boolean }[] = [];
    for (const redirect of redirects) {
      if (redirect.type === "HereDoc") {
        flow.stdin = redirect.body.parts ? expandParts(redirect.body.parts, this) : redirect.body.text;
        continue;
      }
      const { operator, descriptor } = redirect;
      const target = redirect.target ? expandText(redirect.target, this) : UNRESOLVED;
      if (operator === "<<<") flow.stdin = target;
      else if (operator === "<") flow.stdin = target === "/dev/null" ? "" : (this.readFile(target) ?? UNRESOLVED);
      else if (!operator.endsWith("&") || !/^(?:\d+-?|-)$/.test(target)) {
        const isStdout = descriptor?.type !== "FileDescriptor" || descriptor.value === 1;
        targets.push({ path: target, isAppend: operator.endsWith(">>"), isStdout });
      }
    }
    const { directory } = this.environment;
    for (const { path, isAppend, isStdout } of targets) {
      const output = isStdout ? getOutput(flow.stdin) : undefined;
      const content = output !== undefined && isAppend ? `${this.readFile(path) ?? ""}\n${output}` : output;
      // The shell opens the file before the command runs, so a failed command has still written it.
      this.recorder.addChanges([{ operation: "write", path, content }], directory, text, {
        ...flow,
        reportsFailure: false,
      });
      flow.output = isStdout ? "hidden" : (flow.output ?? "filtered");
      if (isStdout && !path.startsWith("/dev/")) flow.outputFile = resolvePath(directory, path);
    }
    return flow;
  }

  #getText(node: SyntaxNode | undefined): string {
    return node ? this.#source.slice(node.pos, node.end) : "";
  }
}
