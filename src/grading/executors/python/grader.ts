import { fileURLToPath } from "node:url";
import { getRecorder } from "../../dependencies/recorder.ts";
import { type CommandGrader, createCommandGrader } from "../command/grader.ts";
import type { CommandConfig } from "../command/runner.ts";
import { createInspectGrader } from "./inspect-grader.ts";

/** The package's python/ directory, relative to a built file in dist/. */
export const ADAPTER_DIRECTORY = fileURLToPath(new URL("../python", import.meta.url));

/** The adapter answers a request with this key without calling the grader. */
const READY_CHECK_KEY = "";

export interface PythonConfig extends CommandConfig {
  /** Whether the function is an Inspect scorer or a Scout scanner. */
  isInspect: boolean;
  modulePaths: string[];
}

export function createPythonGrader(config: PythonConfig): CommandGrader {
  // The code fingerprint covers these files. As dependencies, their comments and their location would count too.
  for (const path of [ADAPTER_DIRECTORY, ...config.modulePaths]) getRecorder()?.ignorePath(path);
  const commandGrader = createCommandGrader(config);
  const grader: CommandGrader = {
    ...commandGrader,
    // Waits for the imports, so that they have their own timeout and a failure is reported once, not for every run.
    async setup(context) {
      const state = await (commandGrader as Required<CommandGrader>).setup(context);
      await state.runner.gradeRun(READY_CHECK_KEY, JSON.stringify({ key: READY_CHECK_KEY }));
      return state;
    },
  };
  return config.isInspect ? createInspectGrader(grader) : grader;
}
