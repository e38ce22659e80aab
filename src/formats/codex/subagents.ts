// Separates the lines of a subagent from those that it inherited, and reports the subagents that have no rollout.

import type { Turn } from "../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { contentToText } from "../shared/content.ts";
import { markMissingSubagentLog } from "../shared/unread.ts";
import { asArray, asNumber, asObject, asString, getPath, parseEmbeddedJson } from "../shared/values.ts";

const SPAWN_FAILURE = /^(?:collab spawn failed|Agent depth limit reached|failed to parse function arguments)/;

/** Many forks may have the same parent. */
const replayKeysByLines = new WeakMap<Json[], Set<string | undefined>>();

/** Returns a key that is equal for a line of a thread and its copy in a fork, or undefined for any other line type. */
function getReplayKey(line: Json | undefined): string | undefined {
  const { type, role, content, call_id, info } = asObject(getPath(line, "payload"));
  if (type === "token_count") return info ? JSON.stringify(getPath(info, "total_token_usage")) : undefined;
  if (getPath(line, "type") !== "response_item") return undefined;
  return role
    ? `${role}:${contentToText(content)}`
    : JSON.stringify(call_id ? [type, call_id] : getPath(line, "payload"));
}

/** Returns how many of the first `lines` of a subagent with `header` are a copy of the history in `parentLines`. */
export function countInheritedLines(lines: Json[], header: JsonObject, parentLines: Json[]): number {
  const startOrdinal = asNumber(header.subagent_history_start_ordinal);
  if (startOrdinal !== null) {
    return lines.findLastIndex((line) => isObject(line) && (asNumber(line.ordinal) ?? Infinity) < startOrdinal) + 1;
  }
  if (!header.forked_from_id) return 0;
  const parentKeys = replayKeysByLines.get(parentLines) ?? new Set(parentLines.map(getReplayKey));
  replayKeysByLines.set(parentLines, parentKeys);
  let count = 0;
  for (const [index, line] of lines.entries()) {
    const key = getReplayKey(line);
    if (key === undefined) continue;
    if (parentKeys.has(key)) count = index + 1;
    // Codex rewrites the instructions of a fork, so only the model's own output ends the copy.
    else if (!/^(?:user|developer|system):/.test(key)) break;
  }
  return count;
}

/** Marks each subagent that a call in `turns` started, and whose rollout has none of `headers`, as unread. */
export function markMissingRollouts(turns: Turn[], headers: JsonObject[]): void {
  // Codex also starts threads of its own, such as a review of an approval request.
  const spawnedHeaders = headers.filter(
    ({ source }) => !getPath(source, "subagent") || getPath(source, "subagent", "thread_spawn"),
  );
  const unclaimedIds = new Set(spawnedHeaders.map(({ id }) => id));
  const typesWithoutId: Json[] = [];
  for (const { name, arguments: args, result, error } of turns.flatMap((turn) => turn.calls)) {
    if (!name.endsWith("spawn_agent")) continue;
    const type = getPath(args, "agent_type") ?? "default";
    const reportedId = getPath(parseEmbeddedJson(result ?? ""), "agent_id");
    const id = asString(reportedId ?? asArray(getPath(args, "receiver_thread_ids"))[0]);
    if (id === null) {
      if (!error && !SPAWN_FAILURE.test(result ?? "")) typesWithoutId.push(type);
    } else if (!unclaimedIds.delete(id)) {
      markMissingSubagentLog(type);
    }
  }
  for (const type of typesWithoutId.slice(unclaimedIds.size)) markMissingSubagentLog(type);
}
