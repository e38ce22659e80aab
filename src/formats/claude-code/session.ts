// Imports Claude Code session logs. A run is stored as its array of lines, or as `{ lines, subagents }` if it has
// separate subagent logs.

import type { Trajectory, Turn } from "../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import type { FilePreview, Importer, RawRunRecord, RecordError, SourceFile } from "../importer.ts";
import { markPromptsInjected } from "../shared/agent-turns.ts";
import { ConversationBuilder } from "../shared/conversation.ts";
import { inferLogStop, markCorruptLines, readCompanionLog, readLog } from "../shared/event-log.ts";
import { createHarnessTrajectory } from "../shared/harness.ts";
import { REWOUND_BRANCH } from "../shared/injected.ts";
import { createObjectPart, type JsonPart } from "../shared/json-parts.ts";
import { getFileStem, inferExperimentFromDirectory } from "../shared/path-names.ts";
import { markUnread } from "../shared/unread.ts";
import { sumNumbers } from "../shared/usage.ts";
import { asArray, asObject, asObjects, asString, parseArguments, requireArray } from "../shared/values.ts";
import { decodeUtf8, isRecordError } from "../source/parse.ts";
import { parseTime } from "../time.ts";
import { createWithdrawalFilter, findRewoundUuids } from "./branches.ts";
import { ClaudeMessageParser } from "./messages.ts";
import { markMissingSubagents } from "./missing-subagents.ts";
import { findSubagentLogs, isSessionEvent } from "./subagents.ts";

const METADATA_EVENT_TYPE = /^(?:summary|file-history-snapshot|queue-operation)$/;

interface LogEntry {
  turnIndex: number;
  event: JsonObject;
  subagent: string | undefined;
}

export const claudeSessionImporter: Importer = {
  name: "claude-code-session",
  detect: isSessionLog,
  async listCompanionPaths(file) {
    const { sessionLogs, warmupLogs } = await findSubagentLogs(file);
    return [...sessionLogs, ...warmupLogs];
  },
  read: readSession,
  parse: parseSession,
};

function isSessionLog({ samples, head }: FilePreview): boolean {
  const events = asObjects(samples).filter(
    (event) => isSessionEvent(event) || METADATA_EVENT_TYPE.test(String(event.type)),
  );
  if (events.length === 0) return false;
  // A project directory also contains logs with no message. The first message can follow the sampled lines.
  const messages = asObjects(events.map((event) => event.message));
  if (messages.length > 0) return messages.some((message) => "content" in message);
  return /"role": ?"(?:user|assistant)"/.test(decodeUtf8(head));
}

async function* readSession(file: SourceFile): AsyncIterable<RawRunRecord | RecordError> {
  const errors: RecordError[] = [];
  const subagentParts: [string, JsonPart][] = [];
  for (const path of (await findSubagentLogs(file)).sessionLogs) {
    const subagentFile = await file.openSibling(path);
    const log = subagentFile && (await readCompanionLog(subagentFile, errors));
    if (log) subagentParts.push([getFileStem(path).replace(/^agent-/, ""), log]);
  }
  yield* errors;
  for await (const record of readLog(file)) {
    if (isRecordError(record)) {
      yield record;
    } else if (asObjects(record.value).some((event) => event.message)) {
      const part =
        subagentParts.length > 0
          ? createObjectPart({ lines: record, subagents: createObjectPart(Object.fromEntries(subagentParts)) })
          : record;
      yield { location: "", ...part, inferred_run: inferExperimentFromDirectory(file.path) };
    }
  }
}

function parseSession(value: unknown): Trajectory {
  const lines = requireArray(isObject(value) ? value.lines : value, "lines");
  const events = asObjects(lines);
  const messageEvents = events.filter((event) => event.message);
  // A subagent log that is imported without its parent session is treated as the main agent.
  const isSubagentOnly = messageEvents.every((event) => event.isSidechain);
  const logsBySubagent = asObject(asObject(value).subagents);
  for (const log of [lines, ...Object.values(logsBySubagent)]) markCorruptLines(asArray(log));
  const entries = [...mergeSubagentLogs(toLogEntries(lines, isSubagentOnly, logsBySubagent), logsBySubagent)];
  const removeWithdrawn = createWithdrawalFilter(events);
  const parser = new ClaudeMessageParser();
  const messagesByUuid = new Map<Json, Json | undefined>();
  for (const { turnIndex, event, subagent } of entries) {
    // A resumed session can repeat earlier lines.
    const key = event.uuid ?? event;
    const earlierMessage = messagesByUuid.get(key);
    if (earlierMessage && JSON.stringify(earlierMessage) === JSON.stringify(event.message)) continue;
    messagesByUuid.set(key, event.message);
    parser.addEvent(turnIndex, convertQueuedPrompt(event) ?? removeWithdrawn(event), subagent);
  }
  const turns = parser.finishTurns();
  const allEvents = entries.map(({ event }) => event);
  addStartedCalls(turns, entries);
  markMissingSubagents(turns, allEvents);
  if (isSubagentOnly) markPromptsInjected(turns);
  return createHarnessTrajectory({
    id: getRunId(messageEvents, isSubagentOnly),
    model: parser.model,
    config: { agent: "claude-code", agent_version: messageEvents[0]?.version, system_prompt: null },
    ran_at: parseTime(messageEvents[0]?.timestamp),
    turns,
    extra: messageEvents[0]?.cwd ? { directory: messageEvents[0].cwd } : {},
    stop: inferLogStop(lines, parser.stop),
    usage: parser.getUsage(sumNumbers(messageEvents.map((event) => event.costUSD))),
  });
}

/** Adds each call that a `call-started` line has and no message repeats, as when the process ends during the call. */
function addStartedCalls(turns: Turn[], entries: LogEntry[]): void {
  const startEntries = entries.filter(({ event }) => event.type === "call-started");
  if (startEntries.length === 0) return;
  const callIds = new Set<unknown>(turns.flatMap(({ calls }) => calls.map((call) => call.id)));
  const conversation = new ConversationBuilder();
  for (const { turnIndex, event, subagent } of startEntries) {
    if (callIds.has(event.toolUseId)) continue;
    const turn = conversation.addTurn(turnIndex, "assistant", "", subagent);
    conversation.addCall(turn, asString(event.toolUseId), String(event.name), parseArguments(event.input));
    turns.push(turn);
  }
  turns.sort((a, b) => a.turn - b.turn);
}

function getRunId(messageEvents: JsonObject[], isSubagentOnly: boolean): string | null {
  // The first lines of a resumed session have the ID of the previous session.
  if (!isSubagentOnly) return asString(messageEvents.at(-1)?.sessionId);
  const { sessionId, agentId, uuid } = messageEvents[0] ?? {};
  return [sessionId, agentId ?? uuid].filter(asString).join("/") || null;
}

/** Converts a prompt that the user queued while the agent was running to a user event. Otherwise returns undefined. */
function convertQueuedPrompt({ attachment }: JsonObject): JsonObject | undefined {
  const { type, commandMode, prompt = "", isMeta = false, origin = null } = asObject(attachment);
  if (commandMode !== "prompt") return undefined;
  if (type === "queued_command") return { type: "user", isMeta, origin, message: { content: prompt } };
  markUnread("attachment", type);
  return undefined;
}

/**
 * Returns the events in `lines`, with each sidechain event assigned to a subagent unless `isSubagentOnly`.
 * A progress event has a copy of a subagent's event, which is used if `logsBySubagent` lacks that subagent.
 */
function toLogEntries(lines: Json[], isSubagentOnly: boolean, logsBySubagent: JsonObject): LogEntry[] {
  const rewoundUuids = findRewoundUuids(asObjects(lines));
  const entries: LogEntry[] = [];
  const subagentByUuid = new Map<Json | undefined, string>();
  for (const [turnIndex, event] of lines.entries()) {
    if (!isObject(event)) continue;
    const progress = asObject(event.type === "progress" ? event.data : undefined);
    if (isObject(progress.message)) {
      const subagent = asString(progress.agentId ?? event.parentToolUseID) ?? `sidechain-${turnIndex}`;
      if (!Object.hasOwn(logsBySubagent, subagent)) entries.push({ turnIndex, event: progress.message, subagent });
      continue;
    }
    let subagent = rewoundUuids.has(event.uuid) ? REWOUND_BRANCH : undefined;
    if (event.isSidechain && !isSubagentOnly) {
      subagent = asString(event.agentId) ?? subagentByUuid.get(event.parentUuid) ?? `sidechain-${turnIndex}`;
      subagentByUuid.set(event.uuid, subagent);
    }
    entries.push({ turnIndex, event, subagent });
  }
  return entries;
}

/** Merges `logsBySubagent` into `entries` by timestamp. A merged event has the turn index of the preceding entry. */
function* mergeSubagentLogs(entries: LogEntry[], logsBySubagent: JsonObject): Iterable<LogEntry> {
  const subagentEvents = sortSubagentEvents(logsBySubagent);
  let nextIndex = 0;
  let turnIndex = 0;
  for (const entry of entries) {
    const timestamp = entry.event.message ? (asString(entry.event.timestamp) ?? "") : "";
    let next = subagentEvents[nextIndex];
    while (next && next.timestamp < timestamp) {
      yield { ...next, turnIndex };
      nextIndex++;
      next = subagentEvents[nextIndex];
    }
    yield entry;
    turnIndex = entry.turnIndex;
  }
  for (const remaining of subagentEvents.slice(nextIndex)) yield { ...remaining, turnIndex };
}

/** Returns the events of all subagents in timestamp order, and preserves the order within each log. */
function sortSubagentEvents(logsBySubagent: JsonObject): { event: JsonObject; subagent: string; timestamp: string }[] {
  const events = Object.entries(logsBySubagent).flatMap(([subagent, lines]) => {
    let timestamp = "";
    return asObjects(lines).map((event) => {
      if (typeof event.timestamp === "string" && event.timestamp > timestamp) timestamp = event.timestamp;
      return { event, subagent, timestamp };
    });
  });
  return events.sort((a, b) => {
    if (a.timestamp === b.timestamp) return 0;
    return a.timestamp < b.timestamp ? -1 : 1;
  });
}
