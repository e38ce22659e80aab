// Finds the rollouts of a thread's subagents, and those that hold its earlier history.

import { basename, dirname, relative, resolve } from "node:path";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import type { FilePreview, SourceFile } from "../importer.ts";
import { appendToGroup } from "../shared/collections.ts";
import { asObject, asString, getPath, parseEmbeddedJson } from "../shared/values.ts";

/** Captures the rollout ID. It is the thread's ID, except in the file that Codex starts when a thread is reverted. */
const ROLLOUT_NAME = /([\da-f-]{36})?\.jsonl(?:\.gz|\.zst)?$/;
/** Codex stores a rollout in sessions/YEAR/MONTH/DAY/, so a subagent that starts on a later day is elsewhere. */
const DATE_DIRECTORY_NAME = /^(?:\d{2}|\d{4})$/;
const DATE_DIRECTORY_DEPTH = 3;
/** Holds the first line of nearly every rollout. A sessions directory may have gigabytes of them. */
const HEADER_BYTES = 2 ** 16;
interface RolloutIndex {
  subagentsByParentId: Map<string, { id: string; path: string }[]>;
  pathsByRolloutId: Map<string, string>;
}

/** Returns the ID of the thread that started the subagent whose `session_meta` payload is `header`, or null. */
export function getParentThreadId(header: JsonObject): string | null {
  const spawn = getPath(header.source, "subagent", "thread_spawn");
  return asString(header.parent_thread_id ?? getPath(spawn, "parent_thread_id"));
}

/** Returns the `session_meta` payload of `file`, without parsing its other lines. */
function readHeader({ head }: FilePreview): JsonObject {
  const lineEnd = head.indexOf("\n");
  const line = asObject(parseEmbeddedJson(head.toString("utf8", 0, lineEnd === -1 ? head.length : lineEnd)));
  return asObject(line.type === "session_meta" ? line.payload : undefined);
}

/** Returns whether `file` is the rollout of a subagent, which is read together with its parent's. */
export function isSubagentRollout(file: FilePreview): boolean {
  return getParentThreadId(readHeader(file)) !== null;
}

/** Returns the rollouts of the subagents of `file` and of their subagents, relative to the directory of `file`. */
export async function findSubagentRollouts(file: SourceFile): Promise<string[]> {
  const threadId = asString(readHeader(file).id);
  if (threadId === null || file.path === "-") return [];
  const { subagentsByParentId } = await getRolloutIndex(file);
  const threadIds = new Set([threadId]);
  const paths: string[] = [];
  for (const parentId of threadIds) {
    for (const { id, path } of subagentsByParentId.get(parentId) ?? []) {
      // In a cycle each file would be the companion of another, and none would be imported.
      if (id === threadId) return [];
      threadIds.add(id);
      paths.push(relative(dirname(file.path), path));
    }
  }
  return paths;
}

/**
 * Returns the rollouts that hold the history before `file`, oldest first. Each has the ordinal of its first line that
 * is not inherited. Returns none if one of them is missing.
 */
export async function findHistoryRollouts(file: SourceFile): Promise<{ rollout: SourceFile; endOrdinal: number }[]> {
  const header = readHeader(file);
  if (!header.history_base || getParentThreadId(header) !== null || file.path === "-") return [];
  const { pathsByRolloutId } = await getRolloutIndex(file);
  const history: { rollout: SourceFile; endOrdinal: number }[] = [];
  for (let base: Json | undefined = header.history_base; isObject(base); ) {
    const path = pathsByRolloutId.get(String(base.thread_id));
    const rollout = path && history.length < pathsByRolloutId.size ? await file.openSibling(path) : undefined;
    if (!rollout) return [];
    history.unshift({ rollout, endOrdinal: Number(base.end_ordinal_exclusive) });
    base = readHeader(rollout).history_base;
  }
  return history;
}

/** Returns the index of the sessions directory that contains `file`, or else of its own directory. */
function getRolloutIndex(file: SourceFile): Promise<RolloutIndex> {
  let top = dirname(file.path);
  for (let depth = 0; depth < DATE_DIRECTORY_DEPTH && DATE_DIRECTORY_NAME.test(basename(top)); depth++) {
    if (file.canAccess(dirname(top))) top = dirname(top);
  }
  return file.getCached(`codex:${top}`, () => indexRollouts(file, top));
}

/** Indexes the rollouts in `top` and its date directories. */
async function indexRollouts(file: SourceFile, top: string): Promise<RolloutIndex> {
  const index: RolloutIndex = { subagentsByParentId: new Map(), pathsByRolloutId: new Map() };
  const directories = [{ directory: top, depth: 0 }];
  for (const { directory, depth } of directories) {
    for (const name of file.listDirectory(directory)) {
      const path = resolve(directory, name);
      if (depth < DATE_DIRECTORY_DEPTH && DATE_DIRECTORY_NAME.test(name)) {
        directories.push({ directory: path, depth: depth + 1 });
      }
      // A file that cannot be opened is reported when the import reaches it.
      const match = ROLLOUT_NAME.exec(name);
      const rollout = match && (await openRollout(file, path).catch(() => undefined));
      if (!rollout) continue;
      const header = readHeader(rollout);
      const id = asString(header.id) ?? path;
      index.pathsByRolloutId.set(match[1] ?? id, path);
      const parentId = getParentThreadId(header);
      if (parentId !== null) appendToGroup(index.subagentsByParentId, parentId, { id, path });
    }
  }
  return index;
}

/** Opens the rollout at `path`, a sibling of `file`, with a head that is no longer than `readHeader` needs. */
async function openRollout(file: SourceFile, path: string): Promise<SourceFile | undefined> {
  const rollout = await file.openSibling(path, HEADER_BYTES);
  return rollout?.complete || rollout?.head.includes("\n") ? rollout : file.openSibling(path);
}
