import { loadProgram } from "../util/load-program.ts";
import { COMMANDS, type CommandEntry, formatHelp } from "./command-registry.ts";

const DEFAULT_COMMAND = COMMANDS.find(({ name }) => name === "grade") as CommandEntry;

/** Runs the command that `argv` names, writes to the standard streams, and returns the exit code. */
export async function runCli(argv: string[]): Promise<number> {
  const { command, args } = findCommand(argv[0] === "help" ? [...argv.slice(1), "--help"] : argv);
  if (!command && (args.includes("--help") || args.includes("-h"))) {
    process.stdout.write(formatHelp());
    return 0;
  }
  if (!command && (args.includes("--version") || args.includes("-V"))) {
    process.stdout.write(`${PACKAGE_VERSION}\n`);
    return 0;
  }
  if (command?.name === "hook") return loadProgram<typeof import("./hook/main.ts")>("hook").runHook(args);
  return loadProgram<typeof import("./run-command.ts")>("run-command").runCommand(command ?? DEFAULT_COMMAND, args);
}

/** Returns the command that `argv` names and the remaining arguments. Global options may precede the command. */
function findCommand(argv: string[]): { command: CommandEntry | undefined; args: string[] } {
  let index = 0;
  while (/^--(db|config|json)(=|$)/.test(argv[index] ?? "")) {
    const hasSeparateValue = argv[index] === "--db" || argv[index] === "--config";
    index += hasSeparateValue ? 2 : 1;
  }
  const command =
    COMMANDS.find(({ name }) => name === `${argv[index]} ${argv[index + 1]}`) ??
    COMMANDS.find(({ name }) => name === argv[index]);
  return { command, args: argv.toSpliced(index, command?.name.split(" ").length ?? 0) };
}
