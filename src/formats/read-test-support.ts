// Helpers for tests that read files without an archive.
import { join, relative } from "node:path";
import { expect } from "vitest";
import { createWorkspace } from "../test-support.ts";
import { deriveTrajectory, readRuns } from "./index.ts";

const MAX_VERIFIED_RUNS = 50;

/** Reads `paths` in `directory`, and asserts that each stored record derives the same trajectory again. */
export async function readPaths(directory, paths = ["."], options = {}) {
  const result = { events: [], runs: [], stored: [], rejected: [], unrelated: [] };
  const absolutePaths = paths.map((path) => join(directory, path));
  for await (const event of readRuns(absolutePaths, options)) {
    if (event.kind === "run") result.events.push(event);
    else if (event.kind === "rejected") result.rejected.push(`${relative(directory, event.file)}: ${event.reason}`);
    else result.unrelated.push(relative(directory, event.file));
  }
  for (const { source, trajectory } of result.events) {
    if (result.runs.length < MAX_VERIFIED_RUNS) expect(deriveTrajectory(source)).toEqual(trajectory);
    result.runs.push(trajectory);
    result.stored.push([Buffer.from(source.text).toString(), ...source.shared].join("\n"));
  }
  return result;
}

/** Writes `files` to a new directory, and reads `paths` in it, or else the whole directory. */
export function readFiles(files, paths?, options?) {
  const { directory, write } = createWorkspace();
  for (const [name, content] of Object.entries(files)) write(name, content);
  return readPaths(directory, paths, options);
}

export const getCalls = (run) => run.turns.flatMap((turn) => turn.calls);

export const getPersonTexts = (run) =>
  run.turns.filter((turn) => turn.role === "user" && !turn.injected).map((turn) => turn.text);

export const createTau2Task = (id, overrides = {}) => ({
  id,
  user_scenario: {
    persona: null,
    instructions: {
      domain: "shop",
      reason_for_call: "A parcel is late.",
      known_info: null,
      task_instructions: "Be brief.",
    },
  },
  evaluation_criteria: { actions: [{ action_id: "0", name: "refund", arguments: { order: 7, note: null } }] },
  ...overrides,
});
export const createTau2Simulation = (id, overrides = {}) => ({
  id,
  task_id: "1",
  trial: 0,
  start_time: "2026-03-09T05:05:48.695173",
  termination_reason: "user_stop",
  reward_info: { reward: 1 },
  messages: [{ role: "user", content: "Hello." }],
  ...overrides,
});
export const createTau2Results = (simulations, agentOverrides = {}) => ({
  timestamp: "2026-03-09T05:05:48",
  info: {
    git_commit: "abc",
    num_trials: 1,
    max_steps: 200,
    user_info: { implementation: "user_simulator", llm: "u1" },
    agent_info: { implementation: "llm_agent", llm: "m1", llm_args: null, ...agentOverrides },
    environment_info: { domain_name: "shop", policy: "Refund late parcels.", tool_defs: null },
  },
  tasks: [createTau2Task("1")],
  simulations,
});
