// Grades runs with a build of rescore, through its command line.
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Call, Turn } from "../../src/model/trajectory.ts";
import type { Verdict } from "../../src/model/verdict.ts";

/** A run to grade. */
export interface Case {
  /** In the plain format. */
  messages: object[];
  /** The entry of the run's task in a requirements file. */
  requirements?: object;
}

function createCallMessages(call: Call, id: string, subagent: string | undefined): object[] {
  const { name, requestor, result, error, exit_code } = call;
  const toolCall = { id, function: { name, arguments: JSON.stringify(call.arguments) }, exit_code };
  const request = { role: requestor, tool_calls: [toolCall], subagent };
  if (result === null) return [request];
  return [request, { role: "tool", tool_call_id: id, content: result, is_error: error, subagent }];
}

/** Converts `turns` to messages with one text or call each, using only what every release of the plain format reads. */
export function createMessages(turns: Turn[]): object[] {
  return turns
    .filter(({ role }) => role !== "tool")
    .flatMap(({ role, text, injected, subagent, calls }, turnIndex) => [
      ...(text ? [{ role, content: text, injected, subagent }] : []),
      ...calls.flatMap((call, callIndex) => createCallMessages(call, `c${turnIndex}-${callIndex}`, subagent)),
    ]);
}

/** Returns the version of the build at `cliPath`, and the verdict of its `grader` for each of `cases`. */
export function gradeCases(cliPath: string, grader: string, cases: Case[]): { version: string; verdicts: Verdict[] } {
  const directory = mkdtempSync(join(tmpdir(), "rescore-eval-"));
  const runCli = (...args: string[]): string =>
    execFileSync(process.execPath, [resolve(cliPath), ...args], { cwd: directory, maxBuffer: 2 ** 28 })
      .toString()
      .trim();
  try {
    for (const [index, { messages }] of cases.entries()) {
      const run = { id: String(index), task_id: String(index), messages };
      appendFileSync(join(directory, "runs.jsonl"), `${JSON.stringify(run)}\n`);
    }
    const tasks = cases.map(({ requirements }) => requirements);
    writeFileSync(join(directory, "rules.json"), JSON.stringify({ ...tasks }));
    runCli("grade", "runs.jsonl", "--grader", grader, ...(tasks.some(Boolean) ? ["--requirements", "rules.json"] : []));
    const lines = runCli("export", "--grader", grader, "--format", "jsonl").split("\n");
    if (lines.length !== cases.length) throw new Error(`${cliPath} graded ${lines.length} of ${cases.length} runs`);
    const verdicts: (Verdict & { id: string })[] = lines.map((line) => JSON.parse(line));
    verdicts.sort((left, right) => Number(left.id) - Number(right.id));
    return { version: runCli("--version"), verdicts };
  } finally {
    rmSync(directory, { recursive: true });
  }
}
