// Imports supabase/evals and hookdeck/evals: published snapshots of result rows, and raw runs with transcripts.
import { createHash } from "node:crypto";
import type { Task } from "../../model/task.ts";
import type { Recorded, Stop, Trajectory, Turn } from "../../model/trajectory.ts";
import { isObject, type JsonObject } from "../../util/json.ts";
import { addRoleMessage } from "../chat/import.ts";
import { getEvalAttributes } from "../eval-directory.ts";
import { inferExperimentName } from "../experiment-name.ts";
import {
  omitNulls,
  parseBooleanField,
  parseChecksField,
  parseTimeField,
  requireName,
  requireObject,
} from "../fields.ts";
import type { ImportedSnapshot, Importer, RawRunRecord, RecordError, SourceFile } from "../importer.ts";
import { requireObjects } from "../shared/agent-turns.ts";
import { contentToText } from "../shared/content.ts";
import { ConversationBuilder, createTrajectory, findFinalMessage, setToolResult } from "../shared/conversation.ts";
import { classifyStopReason } from "../shared/stop.ts";
import { markUnread } from "../shared/unread.ts";
import { asArray, asNumber, asObject, asObjects, asString, getPath, parseArguments } from "../shared/values.ts";
import { isRecordError } from "../source/parse.ts";
import { parseTime } from "../time.ts";

export const evalsImporter: Importer = {
  name: "supabase-evals",
  detect: ({ samples }) =>
    samples.some((value) => isResultRow(value) || isResultRow(asArray(getPath(value, "results"))[0])),
  read: readRows,
  parse: parseRow,
};

function isResultRow(value: unknown): boolean {
  return isObject(value) && typeof value.experiment === "string" && typeof value.eval === "string";
}

/** Returns whether `value` has a transcript. Such a row is a raw run, and is not part of a published snapshot. */
function isRawRun(value: unknown): boolean {
  return isObject(value) && ("transcript" in value || "toolCalls" in value || "agentReport" in value);
}

/**
 * Names a snapshot by the publication time in `header`, because several snapshots can share a `runId`. Without a
 * time, the name has a hash of `file`, which distinguishes the versions of that file.
 */
async function identifySnapshot(header: unknown, file: SourceFile): Promise<ImportedSnapshot> {
  const published_at = parseTime(getPath(header, "publishedAt") ?? getPath(header, "ts"));
  if (published_at) return { name: published_at.replace(".000Z", "Z"), published_at };
  const hash = createHash("sha256");
  for await (const chunk of file.chunks()) hash.update(chunk);
  return { name: `${inferExperimentName(file.path)}-${hash.digest("hex").slice(0, 8)}`, published_at };
}

function readRows(file: SourceFile): AsyncIterable<RawRunRecord | RecordError> {
  const isSnapshotDocument = file.layout === "object" && !isResultRow(file.samples[0]);
  return isSnapshotDocument ? readSnapshotDocument(file) : readRecordSequence(file);
}

/** Reads a `file` that is one object with its rows under `results`. */
async function* readSnapshotDocument(file: SourceFile): AsyncIterable<RawRunRecord | RecordError> {
  let snapshot: ImportedSnapshot | undefined;
  for await (const member of file.readMembers(["results"])) {
    if (isRecordError(member) || isRawRun(member.value)) {
      yield member;
    } else if (member.key === "results") {
      snapshot ??= await identifySnapshot(file.samples[0], file);
      yield { ...member, snapshot };
    }
  }
}

/** Reads a `file` in which each record is a row or a whole snapshot. */
async function* readRecordSequence(file: SourceFile): AsyncIterable<RawRunRecord | RecordError> {
  let fileSnapshot: ImportedSnapshot | undefined;
  for await (const record of file.readRecords()) {
    if (isRecordError(record)) {
      yield record;
      continue;
    }
    const rows = getPath(record.value, "results");
    if (Array.isArray(rows)) {
      const snapshot = await identifySnapshot(record.value, file);
      for (const [index, value] of rows.entries()) {
        yield { location: `${record.location}: results[${index}]`, value, snapshot };
      }
    } else if (isRawRun(record.value) || file.layout === "object") {
      yield record;
    } else {
      fileSnapshot ??= await identifySnapshot(file.samples[0], file);
      yield { ...record, snapshot: fileSnapshot };
    }
  }
}

function addToolCall(conversation: ConversationBuilder, turnIndex: number, toolCall: Partial<JsonObject>): void {
  const { name, input, output, error } = toolCall;
  const turn = conversation.addTurn(turnIndex, "assistant", "");
  const call = conversation.addCall(turn, null, asString(name) ?? "unknown", parseArguments(input));
  if (error) setToolResult(call, turnIndex, contentToText(error), true);
  else if (output !== undefined) setToolResult(call, turnIndex, contentToText(output), null);
}

function parseTurns(row: JsonObject): Turn[] {
  const conversation = new ConversationBuilder();
  const entries = requireObjects(row.transcript ?? [], "transcript");
  for (const [index, entry] of entries.entries()) {
    if (entry.type === "tool_call") addToolCall(conversation, index, entry);
    else if ((entry.type ?? "message") === "message") addRoleMessage(conversation, index, entry);
    else markUnread("transcript entry", entry.type);
  }
  // `toolCalls` duplicates the calls in the transcript, so it is used only if the transcript has none.
  if (!entries.some((entry) => entry.type === "tool_call")) {
    for (const [index, { endpoint, body, result, error }] of asObjects(row.toolCalls).entries()) {
      addToolCall(conversation, entries.length + index, { name: endpoint, input: body, output: result, error });
    }
  }
  const agentReport = asString(row.agentReport);
  if (agentReport && findFinalMessage(conversation.turns)?.text.trim() !== agentReport.trim()) {
    const nextTurnIndex = (conversation.turns.at(-1)?.turn ?? -1) + 1;
    conversation.addTurn(nextTurnIndex, "assistant", agentReport);
  }
  return conversation.turns;
}

function parseStop(reason: string | null): Stop | null {
  if (reason === null) return null;
  if (/timeout|max[_-]|length|tool-calls/.test(reason)) return { kind: "limit", reason };
  if (reason.includes("error")) return { kind: "crash", reason };
  return reason === "success" || reason === "complete" ? { kind: "finished", reason } : classifyStopReason(reason);
}

function parseTask(row: JsonObject): Task {
  const prompt = asString(row.prompt);
  const fingerprint = asString(getPath(row.provenance, "scenario"));
  return {
    id: requireName(row.eval, "eval"),
    shape: prompt === null && fingerprint === null ? "id-only" : "eval-folder",
    instructions: prompt === null ? {} : { instructions: prompt },
    setup: omitNulls({ scenario_fingerprint: fingerprint }),
    criteria: {},
    attributes: getEvalAttributes(row),
  };
}

function parseRecordedVerdict(row: JsonObject): Recorded | null {
  const passed = parseBooleanField(row.passed, "passed");
  if (passed === null) return null;
  const checks = asArray(row.checks).map((check) =>
    isObject(check) ? { ...check, notes: check.notes ?? check.judgeNotes } : check,
  );
  return { outcome: passed ? "pass" : "fail", score: null, checks: parseChecksField(checks, "checks") };
}

function parseRow(value: unknown): Trajectory {
  const row = requireObject(value, "");
  const { modelId, agent, modelProvider, reasoningEffort } = asObject(row.experimentDisplay);
  const { inputTokens, outputTokens, costUsd } = asObject(row.usage);
  return createTrajectory({
    run: requireName(row.experiment, "experiment"),
    suite: asString(row.suite),
    task: parseTask(row),
    model: asString(modelId),
    config: omitNulls({
      model: modelId,
      agent,
      model_provider: modelProvider,
      reasoning_effort: reasoningEffort,
      harness_fingerprint: getPath(row.provenance, "harness"),
    }),
    ran_at: parseTimeField(row.ranAt, "ranAt"),
    turns: parseTurns(row),
    stop: parseStop(asString(row.stoppedReason)),
    usage: { input_tokens: asNumber(inputTokens), output_tokens: asNumber(outputTokens), cost_usd: asNumber(costUsd) },
    recorded: parseRecordedVerdict(row),
    extra: omitNulls({ attempts: row.attempts, skills: row.skills, run_id: row.runId }),
  });
}
