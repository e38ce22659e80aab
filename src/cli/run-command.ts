import { Console } from "node:console";
import { existsSync } from "node:fs";
import { Command, CommanderError, Option } from "commander";
import { type Archive, DEFAULT_ARCHIVE, toArchiveError } from "../archive/archive.ts";
import { findProject } from "../config/find-project.ts";
import { openArchive } from "../ingest/open-archive.ts";
import type { Scope } from "../query/scope.ts";
import { isInputError } from "../util/errors.ts";
import type { CommandOutput, CommandSpec, StreamOutput } from "./command.ts";
import type { CommandEntry } from "./command-registry.ts";
import { addFilterFlags, type FilterFlags, inferFormat, toRunFilter } from "./flags.ts";
import { type OutputFlags, printOutput } from "./print.ts";
import { clearProgress, showProgress, warn } from "./stderr.ts";
import { delayOptimization, limitHeapGrowthIfLarge } from "./v8-flags.ts";

interface CommonFlags extends FilterFlags, OutputFlags {
  db?: string;
  config?: string;
  tasks?: string;
}

const IMPORTING_COMMANDS = ["import", "grade", "merge"];
const EXIT_CODES_BY_SIGNAL = { SIGINT: 130, SIGTERM: 143 };

/** Parses `argv` as the arguments of the command `entry`, runs it, and returns the exit code. */
export async function runCommand(entry: CommandEntry, argv: string[]): Promise<number> {
  const finished = new AbortController();
  const originalConsole = globalThis.console;
  // Standard output is reserved for the result, so a grader's log output is redirected to standard error.
  globalThis.console = new Console(process.stderr);
  let archive: Archive | undefined;
  let archivePath = DEFAULT_ARCHIVE;
  try {
    const spec: CommandSpec<object> = (await import(`./commands/${entry.name.replace(" ", "-")}.ts`)).default;
    const command = createParser(entry, spec).parse(argv, { from: "user" });
    const { args } = command;
    const flags = command.opts<CommonFlags>();
    const project = await loadProject(spec, flags);
    archivePath = flags.db ?? project?.db ?? spec.defaultArchive ?? DEFAULT_ARCHIVE;
    const readonly = (typeof spec.archive === "string" ? spec.archive : spec.archive(flags, args)) === "read";
    if (readonly && !existsSync(archivePath) && (flags.db || spec.filters)) {
      warn(`there is no archive at ${archivePath}`);
    }
    archive = openArchive(archivePath, { readonly, onWarning: warn });
    if (!readonly) closeArchiveOnSignal(archive, finished.signal);
    delayOptimization();
    limitHeapGrowthIfLarge(archivePath, finished.signal);
    const scope = { filter: spec.filters ? toRunFilter(flags) : {}, tasks: flags.tasks, project };
    const stateSync = project?.state === undefined ? undefined : await import("../operations/sync-state.ts");
    if (project) stateSync?.applyState(archive, project);
    const output = await spec.run({ args, flags, archive, scope, warn, onProgress: showProgress });
    if (project && !readonly) stateSync?.saveState(archive, project);
    if (!readonly && IMPORTING_COMMANDS.includes(entry.name)) await recordFirstSeen(archive, scope);
    clearProgress();
    if (!output) return 0;
    await printOutput(output, resolveOutputFlags(spec, flags, output));
    return output.exitCode ?? 0;
  } catch (error) {
    return reportError(toArchiveError(archivePath, error) ?? error);
  } finally {
    archive?.close();
    finished.abort();
    globalThis.console = originalConsole;
  }
}

async function loadProject(spec: CommandSpec<object>, flags: CommonFlags): Promise<Scope["project"]> {
  const path = flags.config ?? (spec.defaultArchive ? undefined : findProject());
  if (path === undefined) return undefined;
  const { readProject } = await import("../config/read-project.ts");
  return readProject(path);
}

/** Stores the first-seen baselines of new runs. The runs are stored already, so unreadable tasks are only a warning. */
async function recordFirstSeen(archive: Archive, scope: Scope): Promise<void> {
  if (!(scope.tasks ?? scope.project?.tasks ?? scope.project?.harness)) return;
  const { recordBaselines } = await import("../staleness/record-baselines.ts");
  try {
    await recordBaselines(archive, scope);
  } catch (error) {
    if (!isInputError(error)) throw error;
    warn(`no baseline was recorded for the new runs: ${error.message}`);
  }
}

function listFormats(spec: CommandSpec<object>): string[] {
  const formats = ["table", "json", "markdown"];
  return spec.formats === "csv" ? [...formats, "csv"] : formats;
}

/** Returns the flags that control printing. Without `spec.formats`, a command defines `--format` and `--out` itself. */
function resolveOutputFlags(
  spec: CommandSpec<object>,
  { json, format, out }: CommonFlags,
  output: CommandOutput | StreamOutput,
): OutputFlags {
  if (spec.formats) return { json, out, format: format ?? inferFormat(out, listFormats(spec)) };
  return { json, out: "chunks" in output ? out : undefined };
}

function createParser({ name, summary }: CommandEntry, spec: CommandSpec<object>): Command {
  const command = new Command(`rescore ${name}`)
    .description(summary)
    .exitOverride()
    .configureOutput({ outputError: () => undefined });
  spec.configure?.(command);
  if (spec.tasks) {
    command.option("--tasks <path>", "the current task definitions: a file, or a directory of eval directories");
  }
  if (spec.formats) {
    command
      .addOption(new Option("--format <format>", "the output format").choices(listFormats(spec)))
      .option("--out <file>", "write the output to this file");
  }
  command
    .option("--json", "print the output as one JSON value")
    .option("--db <path>", `the archive file (default: ${spec.defaultArchive ?? DEFAULT_ARCHIVE})`)
    .option("--config <file>", "the project file (default: rescore.config.yaml or .json, if it exists)")
    .helpOption("-h, --help", "print this help");
  if (spec.filters) addFilterFlags(command);
  return command;
}

/** Closes `archive` and exits on SIGINT or SIGTERM. Transactions are synchronous, so a handler cannot interrupt one. */
function closeArchiveOnSignal(archive: Archive, finished: AbortSignal): void {
  for (const [signal, exitCode] of Object.entries(EXIT_CODES_BY_SIGNAL)) {
    const handleSignal = (): void => {
      archive.close();
      warn(`stopped by ${signal}; completed work is saved, so repeat the command to resume`);
      process.exit(exitCode);
    };
    process.once(signal, handleSignal);
    finished.addEventListener("abort", () => process.off(signal, handleSignal));
  }
}

/** Prints `error` to standard error and returns the exit code. */
function reportError(error: unknown): number {
  if (error instanceof CommanderError) {
    // Commander also throws after it has printed --help.
    if (error.exitCode === 0) return 0;
    warn(error.message.replace(/^error: /, "").replace(/\n/g, " "));
  } else if (isInputError(error) || (error instanceof Error && "syscall" in error)) {
    warn(error.message);
  } else {
    console.error("rescore: internal error; please report this bug.", error);
  }
  return 2;
}
