// `rescore hook`. It is built as a program of its own, because it runs before each tool call and must start quickly.
import { fstatSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { getErrorMessage } from "../../util/errors.ts";
import { loadRules } from "./load-rules.ts";
import { answerEvent, answerFailure } from "./respond.ts";

const STDIN_FD = 0;

const HELP = `Usage: rescore hook [options]

Answers one PreToolUse or Stop hook event of Claude Code or Codex, read from
standard input. It needs no archive.

Options:
  --requirements <path>  the rules: a file or a directory; repeatable
                         (default: those of preflight in the project file)
  --config <path>        the project file
  --print-settings       print the hook settings to add, and read no event
  -h, --help             print this help
`;

const OPTIONS = {
  requirements: { type: "string", multiple: true },
  config: { type: "string" },
  "print-settings": { type: "boolean" },
  help: { type: "boolean", short: "h" },
  // Every command accepts these two.
  db: { type: "string" },
  json: { type: "boolean" },
} as const;

/** Runs the command with the arguments `argv`, and returns the exit code. */
export async function runHook(argv: string[]): Promise<number> {
  const readsEvent = !argv.some((argument) => ["--help", "-h", "--print-settings"].includes(argument));
  let event: unknown;
  try {
    // Creating `process.stdin` takes several milliseconds, so it is avoided for a pipe.
    if (readsEvent && fstatSync(STDIN_FD).isCharacterDevice() && process.stdin.isTTY)
      return reportUsageError("expected a hook event on standard input; see --help");
    if (readsEvent) event = JSON.parse(readFileSync(STDIN_FD, "utf8"));
    const { values } = parseArgs({ args: argv, options: OPTIONS });
    if (values.help) {
      process.stdout.write(HELP);
      return 0;
    }
    if (readsEvent) {
      printJson(await answerEvent(event, (directory) => loadRules(values, directory)));
      return 0;
    }
    await loadRules(values, process.cwd());
    process.stdout.write(`${JSON.stringify(buildSettings(values), null, 2)}\n`);
  } catch (error) {
    if (!readsEvent) return reportUsageError(getErrorMessage(error));
    // Any exit code but 0 or 2 would let the call proceed, and 2 would block it without asking the user.
    printJson(answerFailure(event, getErrorMessage(error)));
  }
  return 0;
}

function reportUsageError(message: string): number {
  process.stderr.write(`rescore: ${message}\n`);
  return 2;
}

function printJson(output: object | undefined): void {
  if (output) process.stdout.write(`${JSON.stringify(output)}\n`);
}

/** Returns the settings of both harnesses. Paths are absolute, because a hook runs in the agent's working directory. */
function buildSettings({ requirements = [], config }: { requirements?: string[]; config?: string }): object {
  const words = [
    process.execPath,
    process.argv[1] as string,
    "hook",
    ...requirements.flatMap((path) => ["--requirements", resolve(path)]),
    ...(config === undefined ? [] : ["--config", resolve(config)]),
  ];
  const hooks = [{ type: "command", command: words.map(quoteShellWord).join(" ") }];
  return { hooks: { PreToolUse: [{ matcher: "*", hooks }], Stop: [{ hooks }] } };
}

function quoteShellWord(word: string): string {
  return /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
