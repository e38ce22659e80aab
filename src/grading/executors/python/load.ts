// Loads a Python file as a command grader, whose command is the adapter in python/.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { splitPythonSource } from "../../../config/grader-source.ts";
import { formatDependencyKey } from "../../../model/dependencies.ts";
import { computeFingerprint, fingerprintBytes } from "../../../model/fingerprint.ts";
import { InputError } from "../../../util/errors.ts";
import { isObject, type JsonObject } from "../../../util/json.ts";
import { formatPath } from "../../../util/paths.ts";
import { DependencyReader } from "../../dependencies/reader.ts";
import { PYTHON_URL_PREFIX } from "../../import-grader.ts";
import type { LoadedGrader } from "../../loaded-grader.ts";
import { fingerprintCommand } from "../command/fingerprint.ts";
import { getActionsDependency, parseManifest } from "../command/load.ts";
import { RUN_FIELDS } from "../command/schema.ts";
import { ADAPTER_DIRECTORY, createPythonGrader, type PythonConfig } from "./grader.ts";

/** The output of describe_grader.py. */
interface Description {
  functionName: string;
  isInspect: boolean;
  /** The manifest's `options` and `inputs`, from the function's parameters. */
  parameters: JsonObject;
  manifest: unknown;
  importRoots: string[];
  packageNames: string[];
  /** The code of the file and its local imports without comments or layout, by absolute path. */
  sources: Record<string, string>;
}

const INTERPRETER_PATH = process.platform === "win32" ? "Scripts/python.exe" : "bin/python";
const DEFAULT_INTERPRETER = process.platform === "win32" ? "python" : "python3";
const DESCRIBE_TIMEOUT_MS = 30_000;
/** The timeout also applies to importing Inspect, which takes several seconds. */
const INSPECT_TIMEOUT_SECONDS = 120;

/** Loads the grader `source`, which is an absolute path with an optional `:NAME` suffix. It executes none of it. */
export function loadPythonGrader(source: string): LoadedGrader {
  const { path, name } = splitPythonSource(source);
  const directory = dirname(path);
  const toRelativePath = (target: string): string => relative(directory, target).replaceAll(sep, "/") || ".";
  const interpreter = findInterpreter(directory);
  const description = describeGrader(interpreter, path, name);
  const { functionName, isInspect, packageNames } = description;
  if (!isObject(description.manifest)) throw new InputError(`${formatPath(path)}: RESCORE_MANIFEST must be a dict`);
  const importRoots = description.importRoots.map(toRelativePath);
  const adapterConfig = JSON.stringify({ file: basename(path), functionName, isInspect, importRoots, packageNames });
  const reader = new DependencyReader({ sourcePath: path, inputs: {} });
  const program = interpreter === DEFAULT_INTERPRETER ? interpreter : reader.toName(interpreter);
  const readsActions = Object.values(description.sources).some((code) => /['"]actions['"]/.test(code));
  const manifest = parseManifest(formatPath(path), {
    name: functionName === "grade" ? basename(path, ".py") : functionName,
    fields: readsActions && !isInspect ? [...RUN_FIELDS, "actions"] : undefined,
    timeout: isInspect ? INSPECT_TIMEOUT_SECONDS : undefined,
    ...description.parameters,
    ...description.manifest,
    command: [program, join(ADAPTER_DIRECTORY, "run_grader.py"), adapterConfig],
  });
  const sourceEntries = Object.entries(description.sources).map(([file, code]): [string, string] => [
    formatDependencyKey("source", toRelativePath(file)),
    fingerprintBytes(code),
  ]);
  const declared = fingerprintCommand({ ...manifest, command: [adapterConfig] }, directory);
  const modulePaths = Object.keys(description.sources);
  const config: PythonConfig = {
    manifest,
    directory,
    isInspect,
    modulePaths,
    fingerprint: fingerprintCommand(manifest, directory, modulePaths).code,
  };
  const programKey = formatDependencyKey("program", program);
  return {
    grader: createPythonGrader(config),
    code: computeFingerprint([declared.code, Object.fromEntries(sourceEntries), fingerprintAdapter()]),
    dependencies: {
      ...declared.sources,
      ...Object.fromEntries(sourceEntries),
      ...getActionsDependency(manifest),
      [programKey]: reader.getFingerprint(programKey),
    },
    url: PYTHON_URL_PREFIX + JSON.stringify(config),
    isBuiltIn: false,
    timeoutSeconds: manifest.timeout,
  };
}

/** Returns the interpreter of the active virtual environment, or else of the nearest one at or above `directory`. */
function findInterpreter(directory: string): string {
  const environments = process.env.VIRTUAL_ENV ? [process.env.VIRTUAL_ENV] : [];
  for (let current = directory; current !== dirname(current); current = dirname(current)) {
    environments.push(join(current, ".venv"), join(current, "venv"));
  }
  return environments.map((environment) => join(environment, INTERPRETER_PATH)).find(existsSync) ?? DEFAULT_INTERPRETER;
}

function describeGrader(interpreter: string, path: string, name = ""): Description {
  const args = ["-B", join(ADAPTER_DIRECTORY, "describe_grader.py"), path, name];
  const options = { cwd: dirname(path), encoding: "utf8", timeout: DESCRIBE_TIMEOUT_MS, maxBuffer: 2 ** 28 } as const;
  const { error, status, stdout, stderr } = spawnSync(interpreter, args, options);
  if (error) throw new InputError(`${formatPath(path)}: cannot run ${interpreter}: ${error.message}`);
  if (status !== 0) throw new InputError(`${formatPath(path)}: ${stderr.trim().replace(`${path}:`, "line ")}`);
  return JSON.parse(stdout);
}

/** The package version stands for the conversions that this package applies to a request and a reply. */
function fingerprintAdapter(): string {
  const directory = join(ADAPTER_DIRECTORY, "rescore");
  const names = readdirSync(directory).filter((name) => name.endsWith(".py"));
  return computeFingerprint([PACKAGE_VERSION, names.sort().map((name) => readFileSync(join(directory, name), "utf8"))]);
}
