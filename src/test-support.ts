// Helpers for tests that drive the built command line.
import { spawn, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
// esbuild keeps the working directory that it was loaded in, which must not be a workspace that is later deleted.
import "esbuild";
import { onTestFinished, vi } from "vitest";
import { runCli } from "../dist/run-cli.js";

export const ROOT = join(import.meta.dirname, "..");
export const CLI = join(ROOT, "dist/cli.js");

export const toLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
export const parseLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Returns one tool call and its result as OpenAI chat messages. */
export const createToolCall = (name, args = {}, result = "ok", id = name) => [
  {
    role: "assistant",
    content: null,
    tool_calls: [{ id, type: "function", function: { name, arguments: JSON.stringify(args) } }],
  },
  { role: "tool", tool_call_id: id, content: result },
];

let lastCommand = Promise.resolve();

/** Calls the CLI's entry in this process. Commands run one at a time, because they share the working directory. */
function runInProcess(args, directory, env) {
  const runCommand = async () => {
    const streams = { stdout: "", stderr: "" };
    const [originalDirectory, originalEnv] = [process.cwd(), { ...process.env }];
    const spies = Object.keys(streams).map((name) =>
      vi.spyOn(process[name], "write").mockImplementation((chunk) => {
        streams[name] += chunk;
        return true;
      }),
    );
    process.chdir(directory);
    replaceEnv(env);
    try {
      const status = await runCli(args);
      return { status, ...streams };
    } finally {
      for (const spy of spies) spy.mockRestore();
      process.chdir(originalDirectory);
      replaceEnv(originalEnv);
    }
  };
  lastCommand = lastCommand.then(runCommand, runCommand);
  return lastCommand;
}

function replaceEnv(env) {
  for (const name of Object.keys(process.env)) if (env[name] === undefined) delete process.env[name];
  for (const [name, value] of Object.entries(env)) if (value !== undefined) process.env[name] = value;
}

/** Creates an empty directory for one test, with functions that run `rescore` in it on its default archive. */
export function createWorkspace(extraEnv = {}) {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "rescore-test-")));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  // Node.js 20 parses NODE_EXTRA_CA_CERTS at start-up, which doubles the cost of each process. No test uses TLS.
  const { NODE_EXTRA_CA_CERTS: _certificates, ...inheritedEnv } = process.env;
  const env = { ...inheritedEnv, NO_COLOR: "1", COLUMNS: "160", ANTHROPIC_API_KEY: "", ...extraEnv };
  const run = (...args) => runInProcess(args, directory, env);
  const output = async (...args) => {
    const { status, stdout, stderr } = await run(...args);
    if (status === 0 || (status === 1 && stdout)) return stdout;
    throw new Error(`rescore ${args.join(" ")} exited ${status}: ${stderr}`);
  };
  const json = async (...args) => JSON.parse(await output(...args, "--json"));
  return {
    directory,
    db: join(directory, ".rescore/archive.db"),
    env,
    /** Runs a command in this process. Resolves to `{ status, stdout, stderr }`. */
    run,
    /** Resolves to the standard output of a command that must not fail. */
    output,
    /** Resolves to the parsed `--json` output of a command that must not fail. */
    json,
    /** Grades with `grader`, and resolves to its summary. */
    grade: async (grader, ...args) => (await json(...args, "--grader", grader)).results[0],
    /** Resolves to the exported verdicts of `selector`. */
    getVerdicts: async (selector, ...args) =>
      parseLines(await output("export", "--grader", selector, "--format", "jsonl", ...args)),
    /** Runs a command in a child process and blocks until it exits. */
    spawnSync: (...args) =>
      spawnSync(process.execPath, [CLI, ...args], { cwd: directory, env, encoding: "utf8", maxBuffer: 2 ** 28 }),
    /** Starts a command in a child process. `done` resolves to `{ status, signal, stdout, stderr }`. */
    spawn(...args) {
      const child = spawn(process.execPath, [CLI, ...args], { cwd: directory, env });
      onTestFinished(() => child.kill("SIGKILL"));
      const streams = { stdout: "", stderr: "" };
      for (const name of Object.keys(streams)) {
        child[name].setEncoding("utf8").on("data", (text) => {
          streams[name] += text;
        });
      }
      const done = new Promise((resolve) => {
        child.on("close", (status, signal) => resolve({ status, signal, ...streams }));
      });
      return { child, streams, done };
    },
    /** Writes `content` to the file `name`, as JSON or JSON Lines unless it is text or bytes. Returns the path. */
    write(name, content) {
      const path = join(directory, name);
      mkdirSync(dirname(path), { recursive: true });
      const text = name.endsWith(".jsonl") && Array.isArray(content) ? toLines(content) : JSON.stringify(content);
      writeFileSync(path, typeof content === "string" || Buffer.isBuffer(content) ? content : text);
      return path;
    },
  };
}
