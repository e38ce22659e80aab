import { type Dirent, statSync } from "node:fs";
import { join, relative, sep } from "node:path";
import type { InputRoot, ResolvedPath } from "./input-root.ts";

const IGNORED_NAMES = new Set([".git", "node_modules", ".rescore", "__MACOSX"]);

export interface WalkEntry {
  path: string;
  /** Whether `path` resolves to a regular file inside the root directory. */
  isFile: boolean;
  /** Set if `path` is a directory that cannot be listed. */
  error?: unknown;
}

/** Sorts files before directories, so that detection can skip a directory that a file lists as its companion. */
function compareFilesFirst(a: Dirent, b: Dirent): number {
  return Number(a.isDirectory()) - Number(b.isDirectory()) || (a.name < b.name ? -1 : 1);
}

function isIgnored(root: string, realPath: string): boolean {
  const segments = relative(root, realPath).split(sep);
  return segments.some((name) => IGNORED_NAMES.has(name));
}

/**
 * Yields each file under `root` once, sorted by name. Symbolic links are followed last, so that a file
 * is yielded under its real path where possible.
 */
export function* walkDirectory(root: InputRoot): Generator<WalkEntry> {
  const linkPaths: string[] = [];
  const visitedLinkTargets = new Set<string>();

  function* visitPath(path: string, realPath: string, stats: ResolvedPath["stats"]): Generator<WalkEntry> {
    if (path !== realPath) {
      if (visitedLinkTargets.has(realPath)) return;
      visitedLinkTargets.add(realPath);
    }
    if (!stats.isDirectory()) {
      yield { path, isFile: stats.isFile() };
      return;
    }
    let children: Dirent[];
    try {
      children = [...root.readDirectory(realPath).values()].sort(compareFilesFirst);
    } catch (error) {
      yield { path, isFile: false, error };
      return;
    }
    for (const child of children) {
      if (IGNORED_NAMES.has(child.name)) continue;
      const childPath = join(path, child.name);
      if (child.isSymbolicLink()) linkPaths.push(childPath);
      else yield* visitPath(childPath, path === realPath ? childPath : join(realPath, child.name), child);
    }
  }

  yield* visitPath(root.path, root.path, statSync(root.path));
  // Every path under `root` that is not ignored has been visited, so only links to ignored paths add files.
  for (const path of linkPaths) {
    const target = root.resolvePath(path);
    if (!target) yield { path, isFile: false };
    else if (isIgnored(root.path, target.realPath)) yield* visitPath(path, target.realPath, target.stats);
  }
}
