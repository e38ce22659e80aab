#!/usr/bin/env node
// The executable. It owns the process: its streams and its exit.
import { runCli } from "./run-cli.ts";

const argv = process.argv.slice(2);
if (argv[0] === "hook") {
  // The hook usually prints nothing and runs no user code, so it need not spend time on creating the streams.
  process.exitCode = await runCli(argv);
} else {
  // EPIPE means that the reader closed the pipe, as `| head` does, which is not a failure.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") process.stderr.write(`rescore: cannot write the output: ${error.message}\n`);
    process.exit(error.code === "EPIPE" ? undefined : 2);
  });
  process.stderr.on("error", () => undefined);

  process.exitCode = await runCli(argv);
  // A timer or socket that a user's module opened while loading would keep the process alive.
  process.stdout.write("", () => process.stderr.write("", () => process.exit()));
}
