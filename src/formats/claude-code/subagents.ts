// Finds the subagent logs of a Claude Code session. Version 2.0 writes them to the session's directory, and 2.1 and
// later to SESSION_ID/subagents/.

import { basename, dirname } from "node:path";
import type { JsonObject } from "../../util/json.ts";
import type { SourceFile } from "../importer.ts";
import { appendToGroup } from "../shared/collections.ts";
import { contentToText } from "../shared/content.ts";
import { getFileStem } from "../shared/path-names.ts";
import { asObjects, asString, getPath } from "../shared/values.ts";

const SUBAGENT_LOG_NAME = /^agent-.+\.jsonl(?:\.gz)?$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/;
const MAX_DIRECTORY_DEPTH = 3;

interface DirectoryIndex {
  entryNames: Set<string>;
  logsBySessionId: Map<string, string[]>;
  /** Logs with no prompt and no tool call. Claude Code creates them to warm its prompt cache. */
  warmupLogs: string[];
  /** The path of the one session that claims all warm-up logs, including those of other sessions. */
  warmupOwnerPath: string;
}

export function isSessionEvent(event: JsonObject): boolean {
  return (
    typeof event.type === "string" && typeof event.uuid === "string" && ("parentUuid" in event || "sessionId" in event)
  );
}

/** Returns the subagent logs of the session `file` and the warm-up logs that it claims, relative to its directory. */
export async function findSubagentLogs(file: SourceFile): Promise<{ sessionLogs: string[]; warmupLogs: string[] }> {
  const isSubagentLog =
    SUBAGENT_LOG_NAME.test(basename(file.path)) && getSampledEvents(file).every((event) => event.isSidechain);
  if (file.path === "-" || isSubagentLog) return { sessionLogs: [], warmupLogs: [] };
  const sessionIds = getSessionIds(file);
  const index = await file.getCached(`claude-code:${dirname(file.path)}`, () => buildDirectoryIndex(file));
  const siblingLogs = sessionIds.flatMap((id) => index.logsBySessionId.get(id) ?? []);
  const nestedLogs = sessionIds
    .filter((id) => index.entryNames.has(id))
    .flatMap((id) => listLogsRecursively(file, `${id}/subagents`, MAX_DIRECTORY_DEPTH));
  return {
    sessionLogs: [...siblingLogs, ...nestedLogs],
    warmupLogs: index.warmupOwnerPath === file.path ? index.warmupLogs : [],
  };
}

function getSampledEvents(file: SourceFile | undefined): JsonObject[] {
  return asObjects(file?.samples).filter(isSessionEvent);
}

function getSessionIds(file: SourceFile): string[] {
  // A UUID file name has priority, because the first lines of a resumed session have the previous session's ID.
  const stem = getFileStem(file.path);
  if (UUID.test(stem)) return [stem];
  return [...new Set([stem, ...getSampledEvents(file).flatMap((event) => asString(event.sessionId) ?? [])])];
}

function listLogsRecursively(file: SourceFile, directory: string, remainingDepth: number): string[] {
  return file.listDirectory(directory).flatMap((name) => {
    const path = `${directory}/${name}`;
    if (SUBAGENT_LOG_NAME.test(name)) return path;
    return remainingDepth > 0 && !name.includes(".") ? listLogsRecursively(file, path, remainingDepth - 1) : [];
  });
}

async function buildDirectoryIndex(file: SourceFile): Promise<DirectoryIndex> {
  const index: DirectoryIndex = {
    entryNames: new Set(file.listDirectory(".")),
    logsBySessionId: new Map(),
    warmupLogs: [],
    warmupOwnerPath: file.path,
  };
  for (const name of index.entryNames) {
    if (!SUBAGENT_LOG_NAME.test(name)) continue;
    const events = getSampledEvents(await file.openSibling(name));
    const sessionId = asString(events[0]?.sessionId);
    if (!sessionId || !events.every((event) => event.isSidechain)) continue;
    if (events.every(isWarmupEvent)) index.warmupLogs.push(name);
    else appendToGroup(index.logsBySessionId, sessionId, name);
  }
  return index;
}

/** Returns whether an event contains neither a real prompt nor a tool call. */
function isWarmupEvent({ type, message }: JsonObject): boolean {
  const content = getPath(message, "content");
  if (type === "user") return contentToText(content) === "Warmup";
  return !asObjects(content).some((block) => block.type === "tool_use");
}
