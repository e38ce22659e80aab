// Records the parts of a source that an importer does not understand. The records are collected around the synchronous
// call of `Importer.parse`, so that no importer can omit what a shared dialect has marked.

import type { Trajectory, Unread } from "../../model/trajectory.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { parseBooleanField, parseCountField, requireName, requireObject } from "../fields.ts";
import type { Importer } from "../importer.ts";

/** The prefix of the kind that `markMissingSubagentLog` records. */
export const MISSING_SUBAGENT_LOG = "missing log of subagent";
const MAX_TYPE_LENGTH = 80;
/** Limits the size of a run's index. Further kinds are counted as `OVERFLOW_KIND`. */
const MAX_KINDS = 50;
const OVERFLOW_KIND = "other records";
const BOOKKEEPING_KEY = /^(?:type|timestamp|version|cwd|gitBranch|userType|(?:session|parent|leaf)?_?(?:uu)?id)$/i;

/** The entries of the innermost `collectUnread` call, by kind. */
let entriesByKind: Map<string, Unread> | undefined;

/**
 * Marks one `unit` of the source, such as a `line`, `block` or `event`, as unread. `type` is its type in the source.
 * Pass `affectsTranscript: false` only if the unit cannot hold a tool call or a message, and `callsOnly: true` if it
 * can hold calls but no message of the main thread.
 */
export function markUnread(unit: string, type: unknown, { affectsTranscript = true, callsOnly = false } = {}): void {
  const typeText = typeof type === "string" ? JSON.stringify(type.slice(0, MAX_TYPE_LENGTH)) : "without a type";
  addUnread({ kind: `${unit} ${typeText}`, count: 1, affects_transcript: affectsTranscript, calls_only: callsOnly });
}

/** Marks `record`, a `unit` of unknown type, as unread. With only bookkeeping fields, it holds no call. */
export function markUnknownRecord(unit: string, record: JsonObject): void {
  const affectsTranscript = Object.entries(record).some(([key, value]) =>
    typeof value === "string" ? !BOOKKEEPING_KEY.test(key) : typeof value === "object" && value !== null,
  );
  markUnread(unit, record.type, { affectsTranscript });
}

/** Marks the log of a subagent of `type`, which is not in the input or lacks some of its calls, as unread. */
export function markMissingSubagentLog(type: unknown): void {
  markUnread(MISSING_SUBAGENT_LOG, type, { callsOnly: true });
}

/** Marks a line or an item that is not a valid JSON object as unread. */
export function markInvalidRecord(): void {
  addUnread({ kind: "invalid JSON", count: 1, affects_transcript: true });
}

/** Adds `entry` to the unread records of the run that is being parsed. */
export function addUnread({ kind, count, affects_transcript, calls_only }: Unread): void {
  if (!entriesByKind) return;
  const key = entriesByKind.size < MAX_KINDS || entriesByKind.has(kind) ? kind : OVERFLOW_KIND;
  const entry: Unread = entriesByKind.get(key) ?? { kind: key, count: 0, affects_transcript: false };
  entry.count += count;
  if (affects_transcript && !calls_only) delete entry.calls_only;
  else if (affects_transcript && !entry.affects_transcript) entry.calls_only = true;
  entry.affects_transcript ||= affects_transcript;
  entriesByKind.set(key, entry);
}

/**
 * Calls `parse`, and returns its result with the records that it marked. An enclosing call does not get those records,
 * so use it to parse something that may be discarded, and pass each record to `addUnread` if it is kept.
 */
export function collectUnread<Result>(parse: () => Result): { result: Result; unread: Unread[] } {
  const enclosingEntries = entriesByKind;
  const entries = new Map<string, Unread>();
  entriesByKind = entries;
  try {
    const result = parse();
    return { result, unread: [...entries.values()].sort((a, b) => (a.kind < b.kind ? -1 : 1)) };
  } finally {
    entriesByKind = enclosingEntries;
  }
}

/** Parses a record with `importer`, and sets the trajectory's `unread` field if anything was marked. */
export function parseWithAccounting(importer: Importer, value: unknown, shared: unknown[]): Trajectory {
  const { result: trajectory, unread } = collectUnread(() => importer.parse(value, shared));
  if (unread.length > 0) trajectory.unread = unread;
  return trajectory;
}

/** Records `entry`, the item at `index` of an exported run's `unread` field. */
export function restoreUnread(entry: Json, index: number): void {
  const field = `unread[${index}]`;
  const { kind, count, affects_transcript, calls_only } = requireObject(entry, field);
  addUnread({
    kind: requireName(kind, `${field}.kind`),
    count: parseCountField(count, `${field}.count`) ?? 1,
    affects_transcript: parseBooleanField(affects_transcript, `${field}.affects_transcript`) ?? true,
    calls_only: parseBooleanField(calls_only, `${field}.calls_only`) ?? false,
  });
}
