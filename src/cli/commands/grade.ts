import { existsSync } from "node:fs";
import { getDeclaredOptions } from "../../config/grader-options.ts";
import { DEFAULT_LIMITS } from "../../grading/executors/executor.ts";
import { GraderRegistry } from "../../grading/grader-registry.ts";
import { type GradeOptions, type GradeReport, grade } from "../../operations/grade.ts";
import { DEFAULT_WAIT_SECONDS, gradeOnQueue } from "../../operations/queue.ts";
import type { Block } from "../../render/document.ts";
import { InputError } from "../../util/errors.ts";
import { suggestName } from "../../util/suggest.ts";
import { createTextBlock } from "../blocks.ts";
import { type CommandContext, defineCommand } from "../command.ts";
import { COMMANDS } from "../command-registry.ts";
import { collectCommaSeparated, type FilterFlags, parsePositiveInteger, parsePositiveNumber } from "../flags.ts";
import { buildGradeSummary } from "../grade-summary.ts";
import { addGraderFlags, type GraderFlags, toGraderOverrides } from "../grader-flags.ts";
import { buildImportSummary, warnAboutRejections } from "../import-summary.ts";
import { addSpendingFlags, type SpendingFlags, toSpendingOptions } from "../spending.ts";

interface Flags extends GraderFlags, SpendingFlags, FilterFlags {
  grader?: string[];
  format?: string;
  jobs?: number;
  timeout?: number;
  maxMemory?: number;
  queue?: string;
  queueWait?: number;
}

const MODEL_HELP = `
If a grader calls a model, --model selects that model, and --agent-model
filters the runs.`;

export default defineCommand<Flags>({
  // This is the default command, so it also receives mistyped command names. They must not create an archive.
  archive: (flags, args) => (isMistypedCommand(args, flags) ? "read" : "write"),
  filters: true,
  tasks: true,
  configure(command) {
    command
      .argument("[path...]", "files and directories to import before grading")
      .option(
        "-g, --grader <names>",
        "built-in grader names or grader paths, comma-separated (default: all graders in use)",
        collectCommaSeparated,
      )
      .option("--format <name>", "the format of the paths (default: detected)");
    addGraderFlags(command);
    command
      .option("--jobs <n>", "the number of threads or processes (default: up to 4, as needed)", parsePositiveInteger)
      .option(
        "--timeout <seconds>",
        `the timeout of a custom grader for one run (default: ${DEFAULT_LIMITS.timeoutSeconds})`,
        parsePositiveNumber,
      )
      .option(
        "--max-memory <MiB>",
        `the memory limit of a custom grader's process (default: ${DEFAULT_LIMITS.memoryMib})`,
        parsePositiveInteger,
      )
      .option("--queue <url>", "grade on `rescore worker` processes, through this Redis or Valkey server")
      .option(
        "--queue-wait <seconds>",
        `how long to wait for a worker or an unreachable server (default: ${DEFAULT_WAIT_SECONDS})`,
        parsePositiveNumber,
      );
    addSpendingFlags(command);
    command.addHelpText("after", MODEL_HELP);
  },
  async run(context) {
    const { archive, args, flags, warn, onProgress } = context;
    if (isMistypedCommand(args, flags)) throw createUnknownCommandError(args[0] as string);
    const options: GradeOptions = {
      ...(await resolveGraderOptions(context)),
      graders: flags.grader,
      paths: args,
      format: flags.format,
      jobs: flags.jobs,
      timeoutSeconds: flags.timeout,
      memoryMib: flags.maxMemory,
      dryRun: flags.dryRun,
      spending: toSpendingOptions(flags, flags.grader !== undefined),
      onProgress,
      onImported: (result) => warnAboutRejections(result, warn),
    };
    const { queue, queueWait: waitSeconds } = flags;
    const report = await (queue === undefined
      ? grade(archive, options)
      : gradeOnQueue(archive, { ...options, queue, waitSeconds, onNotice: warn }));
    for (const note of report.notes) warn(note);
    return { data: report, blocks: () => buildBlocks(report, flags), exitCode: getExitCode(report, flags) };
  },
});

function buildBlocks({ import: importResult, results }: GradeReport, { dryRun }: Flags): Block[] {
  const blocks = importResult ? [buildImportSummary(importResult)] : [];
  if (results.length === 0 && importResult?.imported) {
    blocks.push(createTextBlock("Name a grader with --grader to grade them."));
  }
  return [...blocks, ...buildGradeSummary(results, dryRun)];
}

function getExitCode(report: GradeReport, { dryRun }: Flags): 0 | 1 | 2 {
  if (report.import?.rejected.length) return 2;
  return !dryRun && report.results.some((result) => result.error > 0) ? 1 : 0;
}

function isMistypedCommand([firstArgument]: string[], flags: Flags): boolean {
  if (firstArgument === undefined || flags.grader) return false;
  return (
    (/^[a-z]+$/i.test(firstArgument) || Object.hasOwn(BUILT_IN_GRADERS, firstArgument)) && !existsSync(firstArgument)
  );
}

function createUnknownCommandError(name: string): InputError {
  const commandNames = COMMANDS.map((command) => command.name);
  const usages: string[] = [];
  if (Object.hasOwn(BUILT_IN_GRADERS, name)) usages.push(`\`rescore grade --grader ${name}\` for the grader`);
  if (commandNames.includes(name)) usages.push(`\`rescore ${name}\` for the command`);
  if (usages.length > 0) return new InputError(`"${name}" is not a file or directory; use ${usages.join(", or ")}`);
  const subcommandNames = commandNames.filter((commandName) => commandName.startsWith(`${name} `));
  const suggestion = suggestName(name, subcommandNames.length > 0 ? subcommandNames : commandNames);
  return new InputError(`"${name}" is not a command, file or directory; ${suggestion}`);
}

/**
 * Returns the scope and the grader overrides of `context`. `--model` sets the `model` option if a grader named by
 * `--grader` will call a model. Otherwise it filters the runs, as in every other command.
 */
async function resolveGraderOptions({ archive, flags, scope }: CommandContext<Flags>): Promise<GradeOptions> {
  const overrides = { ...scope, ...toGraderOverrides(flags) };
  if (!flags.model) return overrides;
  const registry = new GraderRegistry(archive, overrides);
  for (const name of flags.grader ?? []) {
    const { grader, bindOptions } = await registry.findGrader(name);
    if (!Object.hasOwn(getDeclaredOptions(grader), "model") || !grader.asksModel) continue;
    const options = { ...overrides.options };
    const asksModel = ((await bindOptions?.(options)) ?? grader).asksModel?.(options);
    // A grader whose model call is optional runs offline by default. For it, `--model` remains a filter.
    if (!asksModel && !("maxCost" in flags) && !flags.dryRun) continue;
    return {
      ...overrides,
      options: { ...overrides.options, model: flags.model.at(-1) ?? null },
      filter: { ...scope.filter, model: flags.agentModel },
    };
  }
  return overrides;
}
