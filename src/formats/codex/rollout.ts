// Imports Codex session files (rollouts). Each line is an envelope, `{ type, payload }`. Before version 0.33 there
// were no envelopes: the first line was the header and the other lines were response items. A run is stored as its
// array of lines, or as `{ lines, subagents, history }` if it has lines in other rollouts.

import type { Trajectory, Turn, Usage } from "../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import type { Importer, RawRunRecord, RecordError, SourceFile } from "../importer.ts";
import { markPromptsInjected } from "../shared/agent-turns.ts";
import { inferLogStop, markCorruptLines, readCompanionLog, readLogRuns } from "../shared/event-log.ts";
import { createHarnessTrajectory } from "../shared/harness.ts";
import { createArrayPart, createObjectPart, type JsonPart, toJsonPart } from "../shared/json-parts.ts";
import { markUnread } from "../shared/unread.ts";
import { createUsage } from "../shared/usage.ts";
import { asArray, asNumber, asObject, asObjects, asString, getPath, requireArray } from "../shared/values.ts";
import { isRecordError } from "../source/parse.ts";
import { parseTime } from "../time.ts";
import { findHistoryRollouts, findSubagentRollouts, getParentThreadId } from "./related-rollouts.ts";
import { countInheritedLines, markMissingRollouts } from "./subagents.ts";
import { getPayloads, ThreadParser } from "./thread.ts";

const ENVELOPE_TYPES = new Set<unknown>(["session_meta", "response_item", "turn_context", "event_msg"]);
const BARE_HEADER_KEYS = ["id", "timestamp", "instructions", "git"];

/** The lines of the main thread or of a subagent. */
interface Thread {
  header: JsonObject;
  lines: Json[];
  /** The number of leading `lines` that are another thread's history. */
  inheritedCount: number;
}

export const codexRolloutImporter: Importer = {
  name: "codex-rollout",
  detect: ({ samples }) => asObjects(samples).some(isRolloutLine),
  listCompanionPaths: findSubagentRollouts,
  read: readRollout,
  parse: parseRollout,
};

function isRolloutLine(line: JsonObject): boolean {
  const isBareHeader = "instructions" in line && Object.keys(line).every((key) => BARE_HEADER_KEYS.includes(key));
  return isObject(line.payload)
    ? ENVELOPE_TYPES.has(line.type)
    : line.record_type === "state" || (isBareHeader && "timestamp" in line);
}

async function* readRollout(file: SourceFile): AsyncIterable<RawRunRecord | RecordError> {
  const errors: RecordError[] = [];
  const subagentParts: JsonPart[] = [];
  for (const path of await findSubagentRollouts(file)) {
    const subagentFile = await file.openSibling(path);
    const log = subagentFile && (await readCompanionLog(subagentFile, errors));
    if (log) subagentParts.push(log);
  }
  yield* errors;
  const subagents = subagentParts.length > 0 ? createArrayPart(subagentParts) : undefined;
  const history = await readHistory(file);
  for await (const record of readLogRuns(file)) {
    if (isRecordError(record) || !(subagents || history)) yield record;
    else yield { ...record, ...createObjectPart({ lines: record as JsonPart, subagents, history }) };
  }
}

/** Returns the lines that the thread in `file` inherits from other rollouts, or undefined if any of them is missing. */
async function readHistory(file: SourceFile): Promise<JsonPart | undefined> {
  const prefixes: Json[][] = [];
  for (const { rollout, endOrdinal } of await findHistoryRollouts(file)) {
    // That rollout is also a run of its own, which reports its errors.
    const lines = asArray((await readCompanionLog(rollout, []))?.value);
    const lastIndex = lines.findIndex((line) => getPath(line, "ordinal") === endOrdinal - 1);
    if (lastIndex === -1) return undefined;
    prefixes.push(lines.slice(0, lastIndex + 1));
  }
  return prefixes.length > 0 ? toJsonPart(prefixes.flat()) : undefined;
}

function parseRollout(value: unknown): Trajectory {
  const history = asArray(asObject(value).history);
  const mainThread = createThread(requireArray(isObject(value) ? value.lines : value, "lines"), history);
  const { header, lines } = mainThread;
  const subagents = createSubagentThreads(asArray(asObject(value).subagents), mainThread);
  const threads = [mainThread, ...subagents];
  const items = threads.flatMap((thread) => getPayloads(thread.lines, "response_item"));
  const modelCallIds = new Set(items.map((item) => item.call_id ?? item.id));
  const { turns, stop } = new ThreadParser(lines, modelCallIds).parseLines();
  const subagentTurns = subagents.flatMap((subagent) => parseSubagentTurns(subagent, lines, modelCallIds));
  const allTurns = [...turns, ...subagentTurns].sort((a, b) => a.turn - b.turn);
  if (getParentThreadId(header) !== null || getPath(header.source, "subagent")) markPromptsInjected(allTurns);
  // A subagent that was started in the inherited history is part of the run that it was inherited from.
  const ownTurns = allTurns.filter(({ turn }) => turn >= history.length);
  const subagentHeaders = subagents.map((subagent) => subagent.header);
  markMissingRollouts(ownTurns, subagentHeaders);
  for (const thread of threads) markCorruptLines(thread.lines);
  const lacksHistory = header.history_base && history.length === 0 && getParentThreadId(header) === null;
  if (lacksHistory) markUnread("earlier history in", "another rollout");
  const context = getPayloads(lines, "turn_context")[0] ?? {};
  const policy = asString(getPath(header.base_instructions, "text") ?? header.instructions);
  return createHarnessTrajectory({
    id: asString(header.id),
    model: asString(context.model),
    config: {
      agent: "codex",
      agent_version: header.cli_version,
      reasoning_effort: context.effort,
      approval_policy: context.approval_policy,
      sandbox: getPath(context.sandbox_policy, "type") ?? getPath(context.sandbox_policy, "mode"),
      system_prompt: policy,
    },
    ran_at: parseTime(header.timestamp ?? getPath(lines.find(isObject), "timestamp")),
    turns: allTurns,
    policy,
    extra: header.cwd ? { directory: header.cwd } : {},
    stop: inferLogStop(lines, stop),
    usage: sumThreadUsage(threads),
  });
}

function createThread(ownLines: Json[], history: Json[] = []): Thread {
  const header = getPayloads(ownLines, "session_meta")[0] ?? ownLines.find(isObject) ?? {};
  return { header, lines: history.concat(ownLines), inheritedCount: history.length };
}

function createSubagentThreads(logs: Json[], mainThread: Thread): Thread[] {
  const threads = logs.map((log) => createThread(asArray(log)));
  const linesByThreadId = new Map([mainThread, ...threads].map(({ header, lines }) => [header.id, lines]));
  for (const thread of threads) {
    const parentLines = linesByThreadId.get(getParentThreadId(thread.header)) ?? [];
    thread.inheritedCount = countInheritedLines(thread.lines, thread.header, parentLines);
  }
  return threads;
}

/** Returns the turns of a subagent. Each has the index of the last of `mainLines` that is not later than it. */
function parseSubagentTurns(thread: Thread, mainLines: Json[], modelCallIds: Set<unknown>): Turn[] {
  const { header, inheritedCount } = thread;
  const lines = thread.lines.filter((_, index) => index === 0 || index >= inheritedCount);
  const getTimestamp = (line: Json | undefined): string => asString(getPath(line, "timestamp")) ?? "";
  let mainIndex = 0;
  const mainIndexes = lines.map((line) => {
    const timestamp = getTimestamp(line);
    while (mainIndex + 1 < mainLines.length && getTimestamp(mainLines[mainIndex + 1]) <= timestamp) mainIndex++;
    return mainIndex;
  });
  const { turns } = new ThreadParser(lines, modelCallIds).parseLines();
  for (const turn of turns) {
    turn.subagent = asString(header.id) ?? "subagent";
    turn.turn = mainIndexes[turn.turn] as number;
    for (const call of turn.calls) {
      call.turn = turn.turn;
      if (call.result_turn !== null) call.result_turn = mainIndexes[call.result_turn] as number;
    }
  }
  return turns;
}

function sumThreadUsage(threads: Thread[]): Usage {
  const sumTokens = (key: string): number => threads.reduce((sum, thread) => sum + countOwnTokens(thread, key), 0);
  return createUsage(sumTokens("input_tokens"), sumTokens("output_tokens"), null);
}

/**
 * Returns the tokens under `key` that `thread` itself used. Its running total starts at the parent's in a fork, and
 * restarts at 0 when an older version resumes the thread.
 */
function countOwnTokens({ header, lines, inheritedCount }: Thread, key: string): number {
  let isFirstOfSubagent = getParentThreadId(header) !== null;
  let previousTotal = 0;
  let ownCount = 0;
  for (const [index, line] of lines.entries()) {
    const info = getPath(line, "payload", "info");
    const total = info ? asNumber(getPath(info, "total_token_usage", key)) : null;
    if (total === null || total === previousTotal) continue;
    const increase = total > previousTotal ? total - previousTotal : total;
    previousTotal = total;
    if (index < inheritedCount) continue;
    // The inherited total may be in another file, so a subagent's first increase is taken from its last response.
    const lastCount = isFirstOfSubagent ? asNumber(getPath(info, "last_token_usage", key)) : null;
    ownCount += lastCount ?? increase;
    isFirstOfSubagent = false;
  }
  return ownCount;
}
