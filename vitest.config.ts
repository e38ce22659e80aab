import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// Tests import "rescore", which is the built package. Tests that need a browser, a server or a Python package have
// separate commands.
const NEEDS_SERVICE = ["**/*.browser.test.ts", "**/*.queue.test.ts", "**/*.live.test.ts", "**/*.python.test.ts"];
const kind = process.env.RESCORE_TESTS;

export default defineConfig({
  test: {
    include: kind ? [`src/**/*.${kind}.test.ts`] : ["{src,graders,docs,examples}/**/*.test.ts"],
    exclude: kind ? [] : NEEDS_SERVICE,
    maxWorkers: availableParallelism(),
    // A process for each file would add a third to the time. A test must restore any global state that it changes.
    isolate: kind !== undefined,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    server: { deps: { external: [/\/dist\//] } },
  },
});
