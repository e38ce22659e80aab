// Helpers for tests that need python/requirements-test.txt in the active virtual environment, or else in .cache/venv.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { ROOT } from "../../../test-support.ts";

export const PYTHON_ENV = { VIRTUAL_ENV: process.env.VIRTUAL_ENV ?? join(ROOT, ".cache/venv") };

/** Runs `code` in the directory of `workspace`, and parses the last line of its output as JSON. */
export function runPython({ directory }, code) {
  const interpreter = join(PYTHON_ENV.VIRTUAL_ENV, "bin/python");
  const output = execFileSync(interpreter, ["-c", code], { cwd: directory, encoding: "utf8" });
  return JSON.parse(output.trim().split("\n").at(-1));
}
