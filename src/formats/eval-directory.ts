// Reads tasks that are directories: with a PROMPT.md (@vercel/agent-eval, supabase/evals and hookdeck/evals), or with
// a task.toml (Harbor).
import { readdirSync, realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { computeFingerprint, fingerprintBytes } from "../model/fingerprint.ts";
import type { Task, TaskDefinition } from "../model/task.ts";
import { createFileError, decodeText, parseDocument, readBytes } from "../util/document.ts";
import { InputError, isInputError } from "../util/errors.ts";
import type { JsonObject } from "../util/json.ts";
import { computeHarborFingerprints, computePromptFingerprints, type EvalFiles } from "./eval-fingerprints.ts";
import { toAttributes } from "./plain/task.ts";
import { asObject, asString } from "./shared/values.ts";
import { OUTSIDE_ROOT, resolveRealPathWithin } from "./source/input-root.ts";

export const PROMPT_FILE = "PROMPT.md";
export const HARBOR_FILE = "task.toml";
const ATTRIBUTE_KEYS = ["stage", "product", "topic", "interface", "gatedBy", "gated_by", "difficulty"];
/** The front matter keys that only describe a task. A change to any other key is a change to PROMPT.md. */
const LABEL_KEYS = [...ATTRIBUTE_KEYS, "suite", "motivation"];

/** A directory's entries by name. An `unreadable` entry is a special file, a cyclic link or a link out of the root. */
type DirectoryTree = Map<string, DirectoryTree | "file" | "unreadable">;

interface EvalDirectory {
  /** The path segments from the root. */
  segments: string[];
  tree: DirectoryTree;
}

/** Returns the task attributes in `metadata`, which is a prompt's front matter or a published row. */
export function getEvalAttributes(metadata: JsonObject): Task["attributes"] {
  return toAttributes(ATTRIBUTE_KEYS.map((key) => [key.replace("By", "_by"), metadata[key]]));
}

/** Returns a task definition for each directory under `path` that contains a PROMPT.md or a task.toml. */
export function readEvalDirectories(path: string): TaskDefinition[] {
  try {
    const root = realpathSync.native(path);
    const evalDirectories = findEvalDirectories([], readDirectoryTree(root, root, []));
    if (evalDirectories.length === 0) {
      throw new InputError(
        `${path}: contains no directory with a ${PROMPT_FILE} or a ${HARBOR_FILE}; ` +
          "for τ², pass one suite's tasks.json, or grade with --fresh-tasks",
      );
    }
    return evalDirectories.flatMap(({ segments, tree }) => {
      const files = new Map(readTreeFiles(tree, join(root, ...segments)));
      return parseEvalFiles(root, segments.join("/"), files) ?? [];
    });
  } catch (error) {
    throw isInputError(error) ? error : createFileError(path, error);
  }
}

/** Returns whether `path` is a directory that contains an eval directory. */
export function hasEvalDirectories(path: string): boolean {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return false;
  const root = realpathSync.native(path);
  return findEvalDirectories([], readDirectoryTree(root, root, [])).length > 0;
}

function readDirectoryTree(root: string, directory: string, ancestors: string[]): DirectoryTree {
  const tree: DirectoryTree = new Map();
  const visitedPaths = [...ancestors, directory];
  for (const name of readdirSync(directory).sort()) {
    if (name === "node_modules" || name === ".git") continue;
    const realPath = resolveRealPathWithin(root, join(directory, name));
    if (realPath === undefined || visitedPaths.includes(realPath)) {
      tree.set(name, "unreadable");
      continue;
    }
    const stats = statSync(realPath);
    if (stats.isDirectory()) tree.set(name, readDirectoryTree(root, realPath, visitedPaths));
    else tree.set(name, stats.isFile() ? "file" : "unreadable");
  }
  return tree;
}

function findEvalDirectories(segments: string[], tree: DirectoryTree): EvalDirectory[] {
  if (tree.has(PROMPT_FILE) || tree.has(HARBOR_FILE)) return [{ segments, tree }];
  return [...tree].flatMap(([name, child]) =>
    child instanceof Map && !name.startsWith(".") ? findEvalDirectories([...segments, name], child) : [],
  );
}

/** Yields the path, relative to `directory`, and the content of each file in `tree`. */
function* readTreeFiles(tree: DirectoryTree, directory: string, prefix = ""): Generator<[string, Buffer]> {
  for (const [name, child] of tree) {
    const path = join(directory, prefix, name);
    if (child === "unreadable") throw new InputError(`${path}: ${OUTSIDE_ROOT}`);
    if (child === "file") yield [prefix + name, readBytes(path)];
    else yield* readTreeFiles(child, directory, `${prefix}${name}/`);
  }
}

/** Reads the files of the eval directory `directory`, which is relative to the tasks directory `path`. */
export function readEvalFiles(path: string, directory: string): EvalFiles {
  const root = realpathSync.native(path);
  const evalPath = join(root, directory);
  return new Map(readTreeFiles(readDirectoryTree(root, evalPath, []), evalPath));
}

/** Returns the task that `files` define, or undefined if they define none. `directory` is relative to `root`. */
export function parseEvalFiles(root: string, directory: string, files: EvalFiles): TaskDefinition | undefined {
  const sortedFiles = new Map([...files].sort(([a], [b]) => comparePaths(a, b)));
  const fileFingerprints = Object.fromEntries([...sortedFiles].map(([name, bytes]) => [name, fingerprintBytes(bytes)]));
  const readText = (name: string): string => decodeText(files.get(name) ?? Buffer.of(), join(root, directory, name));
  const base = { shape: "eval-folder", criteria: {} } as const;
  if (files.has(PROMPT_FILE)) {
    const { metadata, prompt } = parsePrompt(readText(PROMPT_FILE), join(root, directory, PROMPT_FILE));
    const settings = Object.entries(metadata).filter(([key]) => !LABEL_KEYS.includes(key));
    fileFingerprints[PROMPT_FILE] = computeFingerprint([prompt, Object.fromEntries(settings)]);
    const task: Task = {
      ...base,
      id: directory || basename(root),
      instructions: { instructions: prompt },
      setup: { files: fileFingerprints, ...computePromptFingerprints(sortedFiles) },
      attributes: getEvalAttributes(metadata),
    };
    return { suite: asString(metadata.suite), task, directory };
  }
  if (!files.has(HARBOR_FILE)) return undefined;
  const config = asObject(parseDocument(readText(HARBOR_FILE), join(root, directory, HARBOR_FILE)));
  const task: Task = {
    ...base,
    id: asString(asObject(config.task).name) ?? basename(directory || root),
    instructions: { instructions: readText("instruction.md") },
    setup: { files: fileFingerprints, ...computeHarborFingerprints(sortedFiles) },
    attributes: toAttributes(Object.entries(asObject(config.metadata))),
  };
  return { suite: null, task, directory };
}

/** Orders paths as a depth-first walk with sorted names does. */
function comparePaths(a: string, b: string): number {
  return a.replaceAll("/", "\0") < b.replaceAll("/", "\0") ? -1 : 1;
}

/** Returns the prompt in `text` as the harnesses send it: the trimmed text after any front matter, else all of it. */
function parsePrompt(text: string, path: string): { metadata: JsonObject; prompt: string } {
  const frontMatter = /^---\r?\n(.*?\n)?---/s.exec(text);
  if (!frontMatter) return { metadata: {}, prompt: text };
  return {
    metadata: asObject(parseDocument(frontMatter[1] ?? "", `${path} front matter.yaml`)),
    prompt: text.slice(frontMatter[0].length).trim(),
  };
}
