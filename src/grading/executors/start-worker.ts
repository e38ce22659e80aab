// The entry point of a grading thread or process. It starts worker.ts from its code cache.
import { setFlagsFromString } from "node:v8";
import { loadProgram } from "../../util/load-program.ts";

// V8 accepts the cache only under the default flags. It has already applied the heap limit, so this does not lift it.
if (process.send && process.execArgv.length > 0) setFlagsFromString("--max-old-space-size=0");
loadProgram("worker-main");
