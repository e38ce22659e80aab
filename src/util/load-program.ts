// Loads a program that scripts/build.ts bundled, with its V8 code cache. Node.js 20 has no code cache for ES modules.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { Script } from "node:vm";

const exportsByName = new Map<string, unknown>();

/** Returns the exports of the program `name`. V8 compiles its source if another V8 version wrote the cache. */
export function loadProgram<Exports>(name: string): Exports {
  if (!exportsByName.has(name)) exportsByName.set(name, evaluateProgram(new URL(`./${name}.js`, import.meta.url)));
  return exportsByName.get(name) as Exports;
}

function evaluateProgram(url: URL): unknown {
  const filename = fileURLToPath(url);
  const script = new Script(readFileSync(filename, "utf8"), {
    filename,
    cachedData: readFileSync(`${filename}.cache`),
  });
  const module = { exports: {} };
  script.runInThisContext()(module, createRequire(url), url.href, (specifier: string) => import(specifier));
  return module.exports;
}
