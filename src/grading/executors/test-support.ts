// Helpers for tests of graders that run in other processes.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";

/** Returns a plain-format run for each of `ids`. Each run's final message is its ID. */
export function createRuns(ids) {
  return ids.map((id) => ({
    id,
    messages: [
      { role: "user", content: "Go." },
      { role: "assistant", content: id },
    ],
  }));
}

/** Returns `count` IDs: r0, r1, and so on. */
export function createIds(count) {
  return Array.from({ length: count }, (_, index) => `r${index}`);
}

/** Returns the complete lines of the file `name` in `workspace`, or none if the file does not exist. */
export function readLines(workspace, name) {
  const path = join(workspace.directory, name);
  return existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
}

/** Polls `condition` and resolves to its first truthy result. */
export function waitUntil(condition) {
  return vi.waitUntil(condition, { timeout: 60_000, interval: 50 });
}

/** Returns whether the process `pid` exists and is not a zombie. */
export function isRunning(pid) {
  const { stdout, error } = spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" });
  if (error) throw error;
  return /^[^Z]/.test(stdout.trim());
}

/** Resolves to the verdicts of `selector` in `workspace` whose outcome is not `pass`. */
export async function getNonPassingVerdicts(workspace, selector) {
  return (await workspace.getVerdicts(selector)).filter(({ outcome }) => outcome !== "pass");
}
