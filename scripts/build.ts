// Builds dist/: the library's entry points with their shared chunks, the programs, and the viewer's page.
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { resolve } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";
import { bundleModule } from "../src/config/bundle-module.ts";
import { fingerprintBytes } from "../src/model/fingerprint.ts";

/** These load on every command, and take several times longer to load as packages than from a bundle. */
const BUNDLED_PACKAGES = [
  "zod",
  "commander",
  "picocolors",
  "wrap-ansi",
  "string-width",
  "unbash",
  "picomatch",
  "stemmer",
];
const LIBRARIES = {
  index: "src/index.ts",
  ...Object.fromEntries(
    ["grader", "testing", "actions", "replay", "behaviour", "claims", "requirements", "llm"].map((name) => [
      name,
      `src/${name}/index.ts`,
    ]),
  ),
};
const PROGRAMS = {
  cli: "src/cli/main.ts",
  "run-cli": "src/cli/run-cli.ts",
  worker: "src/grading/executors/start-worker.ts",
  "parquet-decoder": "src/formats/messages/parquet-decoder.ts",
  watchdog: "src/grading/executors/watchdog.ts",
};

const { dependencies, version } = JSON.parse(readFileSync("package.json", "utf8"));
const external = Object.keys(dependencies).filter((name) => !BUNDLED_PACKAGES.includes(name));
const graderNames = readdirSync("graders").filter((name) => existsSync(`graders/${name}/index.ts`));
const builtInGraders = Object.fromEntries(await Promise.all(graderNames.map(describeBuiltInGrader)));

/** Returns the entry of BUILT_IN_GRADERS for a grader. Its code fingerprint is that of its tree-shaken bundle. */
async function describeBuiltInGrader(name: string): Promise<[string, (typeof BUILT_IN_GRADERS)[string]]> {
  const { fingerprint, url } = await bundleModule(resolve(`graders/${name}/index.ts`), resolve("tsconfig.json"));
  const { role, supersedes } = (await import(url)).default;
  // The code behind `run.actions` is outside a grader's bundle, but a change to it can change the verdicts.
  const readsActions = /\.actions\b|[{,]actions[,}]/.test(atob(url.split(/[,#]/)[1] ?? ""));
  const actionsBundle =
    readsActions && (await bundleModule(resolve("src/actions/derive.ts"), resolve("tsconfig.json")));
  const code = actionsBundle ? fingerprintBytes(`${fingerprint}${actionsBundle.fingerprint}`) : fingerprint;
  return [name, { code, role, supersedes }];
}

/** Returns the fingerprint of the importers and of all else that derives a stored run. A change migrates the runs. */
async function fingerprintDerivationCode(): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: ["src/ingest/rederive-runs.ts"],
    bundle: true,
    write: false,
    format: "esm",
    platform: "node",
    packages: "external",
    minifyWhitespace: true,
  });
  return fingerprintBytes(`${outputFiles[0]?.text}${JSON.stringify(dependencies)}`);
}

/**
 * A program is one file, because that starts faster than many chunks. An import statement would be hoisted to the top
 * of that file, so this plugin turns it into a `require` call in the module that uses the package.
 */
const requireLazily: Plugin = {
  name: "require-lazily",
  setup(builder) {
    builder.onResolve({ filter: /^[^./]/ }, ({ path, kind }) => {
      const isExternal = isBuiltin(path) || external.some((name) => `${path}/`.startsWith(`${name}/`));
      return isExternal && kind === "import-statement"
        ? { path, namespace: "required", sideEffects: false }
        : undefined;
    });
    builder.onLoad({ filter: /./, namespace: "required" }, ({ path }) => ({
      contents: `module.exports = require(${JSON.stringify(path)});`,
      resolveDir: ".",
    }));
  },
};

/** Replaces each imported weights.json with getters that read a copy in dist/, so that start-up does not scan it. */
const loadWeightsLazily: Plugin = {
  name: "load-weights-lazily",
  setup(builder) {
    builder.onLoad({ filter: /weights\.json$/ }, ({ path }) => {
      const text = readFileSync(path, "utf8");
      const copyPath = `./weights/${fingerprintBytes(text)}.json`;
      cpSync(path, resolve("dist", copyPath));
      const getters = Object.keys(JSON.parse(text)).map(
        (key) => `get ${JSON.stringify(key)}() { return require("${copyPath}")[${JSON.stringify(key)}]; }`,
      );
      return { contents: `export default { ${getters.join(", ")} };` };
    });
    builder.onResolve({ filter: /^\.\/weights\/\w+\.json$/ }, () => ({ external: true }));
  },
};

/** Omits the graders and the classifiers that the hook imports indirectly and does not use. */
const omitUnusedCode: Plugin = {
  name: "omit-unused-code",
  setup(builder) {
    builder.onResolve({ filter: /\/import-module\.ts$/ }, () => ({ external: true, sideEffects: false }));
    builder.onResolve({ filter: /\/classifiers\/.*\.ts$/ }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, path),
      sideEffects: false,
    }));
  },
};

const nodeOptions = {
  outdir: "dist",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  // Less to scan at start-up. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  external,
  define: {
    BUILT_IN_GRADERS: JSON.stringify(builtInGraders),
    DERIVATION_CODE: JSON.stringify(await fingerprintDerivationCode()),
    PACKAGE_VERSION: JSON.stringify(version),
  },
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  logLevel: "warning",
} satisfies BuildOptions;

/** Writes the program `name` as the function expression that src/util/load-program.ts calls, and its V8 code cache. */
async function buildCachedProgram(name: string, entryPoint: string, plugins: Plugin[] = []): Promise<Metafile> {
  const { metafile } = await build({
    ...nodeOptions,
    entryPoints: { [name]: entryPoint },
    format: "cjs",
    external: external.filter((packageName) => packageName !== "yaml"),
    define: { ...nodeOptions.define, "import.meta.url": "programUrl" },
    banner: { js: '(function (module, require, programUrl, importModule) { "use strict";' },
    footer: { js: "})" },
    plugins: [requireLazily, loadWeightsLazily, ...plugins],
    metafile: true,
  });
  const filename = `dist/${name}.js`;
  // A script from a code cache has no module loader, so `import()` would throw in it.
  const source = readFileSync(filename, "utf8")
    .replace(/\bawait\s+import\(/g, "await importModule(")
    // `__toESM` would define a getter for each export of a built-in module, once for each import of it.
    .replace(/__toESM\((require_node_\w+\(\))(?:,\s*1)?\)/g, "{__proto__:$1,default:$1}");
  if (/\bimport\("[^.]/.test(source)) throw new Error(`${filename} has an import() that does not follow "await"`);
  writeFileSync(filename, source);
  // The cache holds only compiled functions, and V8 accepts it only under the flags that were set when it was created.
  setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename });
  setFlagsFromString("--lazy");
  writeFileSync(`${filename}.cache`, script.createCachedData());
  return metafile;
}

for (const name of existsSync("dist") ? readdirSync("dist") : [])
  if (name !== "types") rmSync(`dist/${name}`, { recursive: true });
const [metafile] = await Promise.all([
  buildCachedProgram("run-command", "src/cli/run-command.ts"),
  build({ ...nodeOptions, entryPoints: PROGRAMS, plugins: [requireLazily, loadWeightsLazily] }),
  buildCachedProgram("hook", "src/cli/hook/main.ts", [omitUnusedCode]),
  buildCachedProgram("worker-main", "src/grading/executors/worker.ts"),
  build({ ...nodeOptions, entryPoints: LIBRARIES, splitting: true, plugins: [loadWeightsLazily] }),
  build({
    entryPoints: { page: "src/viewer/page/main.tsx" },
    outdir: "dist",
    bundle: true,
    minify: true,
    target: "es2022",
  }),
]);
const testFile = Object.keys(metafile.inputs).find((path) => /\.test\.ts$|test-support/.test(path));
if (testFile) throw new Error(`${testFile} was bundled, because every file in src/cli/commands is a command`);
chmodSync("dist/cli.js", 0o755);
cpSync("src/grading/dependencies/sitecustomize.py", "dist/python-tracer/sitecustomize.py");

const notices = [...BUNDLED_PACKAGES, "yaml", "preact", "marked", "anser", "diff"].map(
  (name) => `${name}\n\n${readLicense(name)}`,
);
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", notices.join("\n\n"));

function readLicense(packageName: string): string {
  const directory = `node_modules/${packageName}`;
  return readFileSync(`${directory}/${readdirSync(directory).find((name) => /^licen[cs]e/i.test(name))}`, "utf8");
}
