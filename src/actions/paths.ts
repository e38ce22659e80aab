import { posix } from "node:path";
import { UNRESOLVED } from "./types.ts";

const MAX_PATH_LENGTH = 4096;
const NEEDS_NORMALIZING = /^\.|\/\.{0,2}(?:\/|$)/;

/** Returns true if `path` does not depend on the working directory. */
export function isAbsolutePath(path: string): boolean {
  return /^(?:[/~]|[A-Za-z]:[/\\])/.test(path);
}

/** Resolves `path` against `directory`, which may be relative. A Windows path gets forward slashes. */
export function resolvePath(directory: string, path: string): string {
  if (directory.length + path.length > MAX_PATH_LENGTH) return UNRESOLVED;
  const posixPath = /^(?:[A-Za-z]:|\.)\\/.test(path) ? path.replaceAll("\\", "/") : path;
  const joined =
    isAbsolutePath(posixPath) || posixPath.startsWith(UNRESOLVED) ? posixPath : `${directory}/${posixPath}`;
  if (!NEEDS_NORMALIZING.test(joined)) return joined;
  const resolved = posix.normalize(joined).replace(/(?<=.)\/$/, "");
  // `..` must not remove a segment that stands for an unknown number of directories.
  const isLost = !resolved.includes(UNRESOLVED) && joined.includes(UNRESOLVED);
  return isLost ? `${UNRESOLVED}/${resolved}` : resolved;
}

/** A write, before its path is resolved and its call is known. */
export interface FileChange {
  operation: "write" | "delete";
  path: string;
  recursive?: boolean;
  /** True if `path` may be left unchanged. */
  isUncertain?: boolean;
  /** The new content of the file, if all of it is known. */
  content?: string | undefined;
  /** The text that an edit adds to the file, if it is known. */
  insertedText?: string | undefined;
}

/** Returns true unless the last segment of `path` has a file extension. */
export function mayBeDirectory(path: string): boolean {
  return !/[^/.]\.(?!d$)[A-Za-z]\w{0,9}$/.test(path);
}
