// Detects changes to the files that run states depend on: tasks, the harness, graders and their inputs.
import { existsSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Archive } from "../archive/archive.ts";
import { type GraderUse, listGraderUses } from "../archive/versions.ts";
import { isGraderPath } from "../config/grader-source.ts";
import { getInputPaths } from "../config/input-paths.ts";
import { parseDependencyKey } from "../model/dependencies.ts";
import type { Scope } from "../query/scope.ts";
import { listFiles } from "../util/list-files.ts";

/** A scan of more files than this is reused for `SCAN_REUSE_MS`, because a page sends several queries at once. */
const MAX_RESCANNED_FILE_COUNT = 1000;
const SCAN_REUSE_MS = 2000;

/** Returns the paths that the documents among a grader's inputs may refer to, such as a rule's `source_file`. */
function listReferencedPaths({ request, version }: GraderUse): string[] {
  return Object.entries(version.inputs).flatMap(([inputName, { files }]) =>
    Object.keys(files).flatMap((name) => {
      const [document = "", reference] = name.split("\0");
      if (reference === undefined) return [];
      // An input path is either the document or a directory that contains it.
      const documentPaths = getInputPaths(request.inputs, inputName).flatMap((path) => [path, join(path, document)]);
      return documentPaths.map((path) => resolve(dirname(path), reference));
    }),
  );
}

/** Returns the files that a user's grader loaded or read, apart from packages. */
function listDependencyPaths({ request, version }: GraderUse): string[] {
  return Object.keys(version.dependencies)
    .map(parseDependencyKey)
    .filter(({ kind, name }) => ["file", "source", "tree"].includes(kind) && !/node_modules|-packages/.test(name))
    .map(({ name }) => resolve(dirname(request.source), name));
}

function listWatchedPaths(archive: Archive, { project, tasks }: Scope): string[] {
  const uses = listGraderUses(archive);
  const requests = [...uses.map(({ request }) => request), ...(project?.graders ?? [])];
  const harness = project?.harness;
  return [
    [tasks, project?.tasks, project?.attributes].filter((path) => path !== undefined),
    harness?.files.map((file) => join(harness.directory, file)) ?? [],
    requests.map(({ source }) => source).filter(isGraderPath),
    requests.flatMap(({ inputs }) => Object.values(inputs)),
    uses.flatMap(listReferencedPaths),
    uses.flatMap(listDependencyPaths),
  ].flat();
}

/** Returns the name, size and change time of the file at `path`, or of each file under that directory. */
function describeFiles(path: string): string[] {
  const stats = existsSync(path) ? statSync(path) : undefined;
  if (!stats?.isDirectory()) return [`${path} ${stats?.size} ${stats?.ctimeMs}`];
  const files = listFiles(path, (name) => name.startsWith(".") || name === "node_modules" || name === "__pycache__");
  return files.flatMap((file) => describeFiles(join(path, file)));
}

/** Returns a function whose result changes when a file that the run states in `archive` depend on changes. */
export function createFileScanner(archive: Archive): (scope: Scope) => string {
  let signature = "";
  let expiresAt = 0;
  return (scope) => {
    if (Date.now() < expiresAt) return signature;
    const descriptions = [...new Set(listWatchedPaths(archive, scope))].flatMap(describeFiles);
    signature = descriptions.join("\n");
    expiresAt = descriptions.length > MAX_RESCANNED_FILE_COUNT ? Date.now() + SCAN_REUSE_MS : 0;
    return signature;
  };
}
