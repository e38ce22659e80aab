import type { SyntaxNode } from "unbash";
import { getOptionValues, hasOption, isListed, parseArguments } from "../options.ts";
import { resolvePath } from "../paths.ts";
import { getDirectoryOptions, getProgramName, splitSubcommand } from "../programs.ts";
import { UNRESOLVED, type UnresolvedAction } from "../types.ts";
import { findFileChanges } from "./file-commands.ts";
import { findInlineCode, findPossibleWrites, mayStartProcess } from "./inline-script.ts";
import type { Environment, Flow, StepRecorder } from "./state.ts";
import { FIELD_SEPARATOR } from "./words.ts";
import { findInnerCommands, getFoundPaths } from "./wrappers.ts";

/** What running a simple command needs from the interpreter. */
export interface Shell {
  readonly recorder: StepRecorder;
  readonly environment: Environment;
  /** Records the commands of `script`. With `reason`, an unresolved part is taken to be code instead of a word. */
  runScript(script: string, flow: Flow, text: string, reason?: UnresolvedAction["reason"]): void;
  runNode(node: SyntaxNode, source: string, flow: Flow): void;
  runWords(words: string[], text: string, flow: Flow): void;
  runInSubshell(callback: () => void): void;
  /** An undefined `value` makes the variable unknown. */
  setVariable(name: string, value: string | undefined): void;
  readFile(path: string): string | undefined;
}

const SHELLS = "sh bash zsh dash ksh ash fish";

/** Returns the standard output of the command `words`, or undefined if it cannot be predicted. */
export function predictOutput(shell: Shell, words: string[], stdin: string | undefined): string | undefined {
  const args = words.slice(1);
  switch (words[0]) {
    case "echo":
      return args
        .filter((word) => !/^-[neE]+$/.test(word))
        .join(" ")
        .replaceAll("\\n", "\n");
    case "printf":
      if (/^%s(?:\\n)?$/.test(args[0] ?? "")) return args.slice(1).join("\n");
      return args.length === 1 ? args[0]?.replaceAll("\\n", "\n") : undefined;
    case "cat":
      if (args.length === 0) return stdin;
      return args.length === 1 ? shell.readFile(args[0] as string) : undefined;
    case "pwd":
      return shell.environment.directory;
    case "mktemp":
      return args.find((word) => word.includes("/"))?.replace(/X{3,}/, "*") ?? "/tmp/tmp.XXXXXX";
    case "which":
      return args.length === 1 ? args[0] : undefined;
    case "date":
    case "seq":
    case "nproc":
      return "*";
    case "find":
      return args.some((word) => /^-(?:exec|printf|ok)/.test(word)) ? undefined : getFoundPaths(args).join("\n");
    default:
      return undefined;
  }
}

/** Records the simple command `words`, with the files that it changes and the commands that it runs. */
export function runCommand(shell: Shell, words: string[], text: string, flow: Flow): void {
  const path = words[0];
  if (path === undefined) return;
  const args = words.slice(1);
  // Whether a definition is still in effect depends on the harness, so the program of that name is recorded too.
  runDefinition(shell, path, args, text, flow);
  const { recorder } = shell;
  const program = getProgramName(path);
  const { directory } = shell.environment;
  const step = recorder.addCommand(text, program, args, directory, flow);
  const stepCount = recorder.steps.length;
  if (runBuiltin(shell, program, args, text, flow)) return;
  if (isListed(SHELLS, program)) runShell(shell, args, text, flow);
  else if (path.includes("/")) runScriptFile(shell, path, args, text, flow);
  if (program === "git") runGitAlias(shell, args, text, flow);
  if (isListed("pwsh powershell cmd", program)) recorder.addUnresolved("inline-script", args.join(" "), text);

  for (const inner of findInnerCommands(program, args, flow.stdin)) {
    const innerFlow = getInnerFlow(program, flow);
    const run = (): void => {
      shell.environment.directory = (inner.directories ?? []).reduce(resolvePath, directory);
      if ("script" in inner) shell.runScript(inner.script, innerFlow, text);
      else shell.runWords(inner.words, text, innerFlow);
    };
    if (isListed("builtin command", program)) run();
    else shell.runInSubshell(run);
  }
  step.isWrapper = recorder.steps.length > stepCount && !isListed("find git", program) && !path.startsWith("./");

  const input = { stdin: flow.stdin, readFile: (file: string) => shell.readFile(file) };
  const changes = findFileChanges(program, args, input);
  if (changes.length > 0) {
    const directories = getDirectoryOptions({ options: splitSubcommand(program, args).globalOptions });
    recorder.addChanges(changes, directories.reduce(resolvePath, directory), text, flow);
  }
  const code = findInlineCode(program, args, input);
  if (code !== undefined) recordInlineCode(recorder, code, directory, text, flow);
}

/** Returns the flow of the commands that `program` runs. */
function getInnerFlow(program: string, flow: Flow): Flow {
  // A command that is killed leaves output that looks complete.
  if (isListed("timeout gtimeout", program)) return flow.output === "hidden" ? flow : { ...flow, output: "filtered" };
  if (!isListed("xargs parallel find tmux trap watch", program)) return flow;
  return { ...flow, reportsSuccess: flow.reportsSuccess && program === "xargs", stdin: undefined };
}

/** Records what `code`, in a language other than the shell's, may run and write. */
export function recordInlineCode(
  recorder: StepRecorder,
  code: string,
  directory: string,
  text: string,
  flow: Flow,
): void {
  if (mayStartProcess(code)) recorder.addUnresolved("inline-script", code, text);
  recorder.addChanges(findPossibleWrites(code), directory, text, { ...flow, reportsFailure: false });
}

function quoteWords(words: string[]): string {
  return words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
}

function setPositionalParameters(shell: Shell, args: string[]): void {
  for (let index = 0; index < 9; index++) shell.setVariable(String(index + 1), args[index] ?? "");
  shell.setVariable("@", args.join(FIELD_SEPARATOR));
  shell.setVariable("*", args.join(" "));
}

/** Runs the function or alias `name`, if the run has defined one. */
function runDefinition(shell: Shell, name: string, args: string[], text: string, flow: Flow): void {
  const { aliases, functions } = shell.recorder.definitions;
  const alias = aliases.get(name);
  const definition = functions.get(name);
  // A definition is removed while it runs, because it may call the program of the same name.
  if (alias !== undefined) {
    aliases.delete(name);
    shell.runScript(`${alias} ${quoteWords(args)}`, flow, text);
    aliases.set(name, alias);
  } else if (definition) {
    functions.delete(name);
    const outerVariables = [...shell.environment.variables].filter(([variable]) => /^[\d@*]$/.test(variable));
    setPositionalParameters(shell, args);
    shell.runNode(definition.body, definition.source, flow);
    for (const variable of "123456789@*") shell.setVariable(variable, UNRESOLVED);
    for (const [variable, value] of outerVariables) shell.setVariable(variable, value);
    functions.set(name, definition);
  }
}

/** Applies a builtin command to the shell. Returns false if `program` is not one that has an effect. */
function runBuiltin(shell: Shell, program: string, args: string[], text: string, flow: Flow): boolean {
  const { environment, recorder } = shell;
  switch (program) {
    case "cd":
    case "pushd":
    case "popd": {
      const target = program === "popd" ? "-" : (parseArguments(args).operands[0] ?? "~");
      const previous = environment.variables.get("OLDPWD") ?? UNRESOLVED;
      shell.setVariable("OLDPWD", program === "popd" ? UNRESOLVED : environment.directory);
      environment.directory = target === "-" ? previous : resolvePath(environment.directory, target);
      return true;
    }
    case "set":
      for (const [index, word] of args.entries()) {
        if (/^[-+][a-z]{0,9}e/.test(word)) environment.exitsOnError = word.startsWith("-");
        if (word === "pipefail") environment.hasPipefail = args[index - 1]?.startsWith("-") ?? false;
      }
      if (args[0] === "--") setPositionalParameters(shell, args.slice(1));
      return true;
    case "read":
    case "unset":
    case "mapfile":
      for (const name of args) shell.setVariable(name, undefined);
      return true;
    case "shift":
      for (const name of "123456789@*") shell.setVariable(name, undefined);
      return true;
    case "alias":
      for (const word of args) {
        const separator = word.indexOf("=");
        if (separator > 0) recorder.definitions.aliases.set(word.slice(0, separator), word.slice(separator + 1));
      }
      return true;
    case "eval":
      shell.runScript(args.join(" "), flow, text, "eval");
      return true;
    case "source":
    case ".": {
      const script = readScript(shell, args[0] ?? "", flow);
      if (script !== undefined) shell.runScript(script, { ...flow, stdin: undefined }, text, "piped-script");
      return true;
    }
    default:
      return false;
  }
}

/** Returns the script at `path`. Undefined means an ordinary file whose content the run does not show. */
function readScript(shell: Shell, path: string, flow: Flow): string | undefined {
  if (path === "-" || path === "/dev/stdin") return flow.stdin;
  return path.startsWith("/dev/fd/") || path === UNRESOLVED ? UNRESOLVED : shell.readFile(path);
}

function runShell(shell: Shell, args: string[], text: string, flow: Flow): void {
  const words = args.map((word) => word.replace(/^\+[a-z]*?([oO]?)$/, "-x$1"));
  const parsed = parseArguments(words, { values: "-o -O --rcfile --init-file", stopsAtOperand: true });
  if (hasOption(parsed, "-n --version --help")) return;
  const [operand = "-", ...rest] = hasOption(parsed, "-s") ? ["-", ...parsed.operands] : parsed.operands;
  const isInline = hasOption(parsed, "-c");
  const script = isInline ? operand : readScript(shell, operand, flow);
  if (script === undefined) return;
  shell.runInSubshell(() => {
    shell.environment.exitsOnError = hasOption(parsed, "-e");
    shell.environment.hasPipefail = getOptionValues(parsed, "-o").includes("pipefail");
    shell.setVariable("0", isInline ? (rest[0] ?? "sh") : operand);
    setPositionalParameters(shell, rest.slice(isInline ? 1 : 0));
    if (isInline) shell.runScript(script, flow, text);
    else shell.runScript(script, { ...flow, stdin: undefined }, text, "piped-script");
  });
}

/** Runs the executable file at `path`, if the run shows its content. */
function runScriptFile(shell: Shell, path: string, args: string[], text: string, flow: Flow): void {
  const script = shell.readFile(path);
  if (script === undefined) return;
  const isShellScript = !script.startsWith("#!") || /^#!.{0,40}sh\b/.test(script);
  if (isShellScript) runShell(shell, ["--", path, ...args], text, flow);
  else recordInlineCode(shell.recorder, script, shell.environment.directory, text, flow);
}

/** Records the git aliases that `args` define, and runs the one that they use. */
function runGitAlias(shell: Shell, args: string[], text: string, flow: Flow): void {
  const { aliases } = shell.recorder.definitions;
  const { globalOptions, name, args: rest } = splitSubcommand("git", args);
  const settings = getOptionValues({ options: globalOptions }, "-c");
  const keyIndex = name === "config" ? rest.findIndex((word) => word.startsWith("alias.")) : -1;
  if (keyIndex !== -1 && keyIndex + 1 < rest.length) settings.push(`${rest[keyIndex]}=${rest[keyIndex + 1]}`);
  for (const setting of settings) {
    const [, alias, value] = /^alias\.([\w-]+)=(.*)/s.exec(setting) ?? [];
    if (value !== undefined) aliases.set(`git ${alias}`, value.startsWith("!") ? value.slice(1) : `git ${value}`);
  }
  runDefinition(shell, `git ${name}`, rest, text, flow);
}
