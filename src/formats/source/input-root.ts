// Resolves paths inside the directory to which an import is confined. Importers look for many files that do not exist,
// so each directory is listed once, and a path is resolved from the listings.

import { type Dirent, readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";
import { createBoundedCache } from "../../util/cache.ts";

export const OUTSIDE_ROOT = "not a file inside the input directory";
const MAX_CACHED_ENTRIES = 200_000;

export interface ResolvedPath {
  realPath: string;
  stats: Pick<Stats, "isFile" | "isDirectory">;
}

/** Returns the real path of `path` if it exists and is inside `root`, which must be a real path. */
export function resolveRealPathWithin(root: string, path: string): string | undefined {
  try {
    const realPath = realpathSync.native(path);
    const relativePath = relative(root, realPath);
    const isOutside = relativePath === ".." || relativePath.startsWith(`..${sep}`) || isAbsolute(relativePath);
    return isOutside ? undefined : realPath;
  } catch {
    return undefined;
  }
}

/** A directory as one import sees it. Later changes to its files are not detected. */
export class InputRoot {
  readonly #valuesByKey = new Map<string, unknown>();
  readonly #prefix: string;

  /** Returns the entries of the directory at a real path, by name. Throws if it cannot be listed. */
  readonly readDirectory = createBoundedCache(
    MAX_CACHED_ENTRIES,
    (path: string) => new Map(readdirSync(path, { withFileTypes: true }).map((entry) => [entry.name, entry])),
    (_, entries) => entries.size + 1,
  );

  /** `path` must be a real path. */
  constructor(readonly path: string) {
    this.#prefix = join(path, sep);
  }

  /** Returns what the normalized absolute `path` refers to, or undefined if it is missing or outside the root. */
  resolvePath(path: string): ResolvedPath | undefined {
    const entry = path.startsWith(this.#prefix) ? this.#findEntry(path) : undefined;
    if (entry !== undefined) return entry ? { realPath: path, stats: entry } : undefined;
    const realPath = resolveRealPathWithin(this.path, path);
    return realPath === undefined ? undefined : { realPath, stats: statSync(realPath) };
  }

  /** Returns the value for `key`, and calls `create` if there is none yet. */
  getCached<Value>(key: string, create: () => Value): Value {
    if (!this.#valuesByKey.has(key)) this.#valuesByKey.set(key, create());
    return this.#valuesByKey.get(key) as Value;
  }

  /** Returns null if `path` is missing, and undefined if it has a symbolic link or an unreadable directory. */
  #findEntry(path: string): Dirent | null | undefined {
    let entry: Dirent | undefined;
    let directory = this.path;
    let offset = this.#prefix.length;
    try {
      for (const name of path.slice(offset).split(sep)) {
        if (entry && !entry.isDirectory()) return null;
        entry = this.readDirectory(directory).get(name);
        if (!entry) return null;
        if (entry.isSymbolicLink()) return undefined;
        directory = path.slice(0, offset + name.length);
        offset += name.length + 1;
      }
    } catch {
      return undefined;
    }
    return entry;
  }
}
