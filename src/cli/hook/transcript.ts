// Reads a session log backwards, as suffixes of increasing size, because most decisions need only its last turns.
import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import { claudeSessionImporter } from "../../formats/claude-code/session.ts";
import { codexRolloutImporter } from "../../formats/codex/rollout.ts";
import type { Importer, SourceFile } from "../../formats/importer.ts";
import { MISSING_SUBAGENT_LOG, parseWithAccounting } from "../../formats/shared/unread.ts";
import { asObject, asObjects, asString, getPath, parseEmbeddedJson } from "../../formats/shared/values.ts";
import { type Content, openContent } from "../../formats/source/bytes.ts";
import { InputFileReader } from "../../formats/source/file.ts";
import { InputRoot } from "../../formats/source/input-root.ts";
import { formatRecordError, isRecordError } from "../../formats/source/parse.ts";
import { NEWLINE, skipWhitespace } from "../../formats/source/scan.ts";
import type { Trajectory, Unread } from "../../model/trajectory.ts";
import { createFileError, readBytes } from "../../util/document.ts";
import { InputError } from "../../util/errors.ts";
import type { Json, JsonObject } from "../../util/json.ts";

const SUFFIX_GROWTH_FACTOR = 4;

/** The whole of a session, or its last turns with the turn numbers that they have in the whole. */
export interface Transcript {
  trajectory: Trajectory;
  unread?: Unread | undefined;
  /** The bytes of the log before these turns. Unset for the whole session. */
  omittedBytes?: Buffer;
  /** The working directory of the shell after the omitted turns, if the log records it. */
  shellDirectory?: string | undefined;
}

/** A line of a log at which a model response starts. */
interface SuffixStart {
  offset: number;
  event: JsonObject;
}

/**
 * Yields suffixes of the session log at `path`, the first of about `minByteCount`, and then the whole session. Each is
 * read as an import would, with the logs of its subagents. A suffix that cannot be read on its own is skipped.
 */
export async function* readTranscripts(
  path: string,
  isCodex: boolean,
  minByteCount: number,
): AsyncIterable<Transcript> {
  const bytes = readBytes(path);
  for (let byteCount = minByteCount; byteCount <= bytes.length / 2; byteCount *= SUFFIX_GROWTH_FACTOR) {
    const start = findSuffixStart(bytes, bytes.length - byteCount);
    // If the error is in the log, reading the whole session reports it with its line number.
    const suffix = start && (await readSuffix(path, bytes, start, isCodex).catch(() => undefined));
    if (suffix) yield suffix;
  }
  try {
    const file = new InputFileReader(path, createRoot(path), await openContent(path));
    const { trajectory } = await readSession(file, isCodex);
    yield { trajectory, unread: findUnread(trajectory) };
  } catch (error) {
    throw createFileError(path, error);
  }
}

/** Returns a part of the session that could not be read, and that may hold a call or a message. */
function findUnread({ unread }: Trajectory): Unread | undefined {
  // A subagent that is starting has no log yet, and the hook checks each of its calls when it is made.
  return unread?.find(({ kind, affects_transcript }) => affects_transcript && !kind.startsWith(MISSING_SUBAGENT_LOG));
}

function createRoot(path: string): InputRoot {
  return new InputRoot(realpathSync(dirname(path)));
}

async function readSession(file: SourceFile, isCodex: boolean): Promise<{ trajectory: Trajectory; value: unknown }> {
  const importer: Importer = isCodex ? codexRolloutImporter : claudeSessionImporter;
  let value: unknown;
  for await (const record of importer.read(file)) {
    if (isRecordError(record)) throw new InputError(formatRecordError(record));
    value = record.value;
  }
  if (!value) throw new InputError("contains no messages");
  return { trajectory: parseWithAccounting(importer, value, []), value };
}

async function readSuffix(
  path: string,
  bytes: Buffer,
  { offset, event }: SuffixStart,
  isCodex: boolean,
): Promise<Transcript | undefined> {
  // The first line of a rollout identifies its thread.
  const header = bytes.subarray(0, isCodex ? bytes.indexOf(NEWLINE) + 1 : 0);
  const omittedBytes = bytes.subarray(header.length, offset);
  const file = new SuffixReader(path, Buffer.concat([header, bytes.subarray(offset)]), getTimestamp(event));
  const { trajectory, value } = await readSession(file, isCodex);
  if (findUnread(trajectory)) return undefined;
  if (!isCodex && !isSelfContained(asObjects(asObject(value).lines ?? value), omittedBytes)) return undefined;
  shiftTurns(trajectory, countLines(omittedBytes));
  return { trajectory, omittedBytes, shellDirectory: asString(event.cwd) ?? undefined };
}

/** Yields each line of `bytes` that starts after `offset`. A line that is not a JSON object has an empty `event`. */
function* parseLinesAfter(bytes: Buffer, offset: number): Iterable<SuffixStart> {
  for (let start = bytes.indexOf(NEWLINE, offset) + 1; start > 0; start = bytes.indexOf(NEWLINE, start) + 1) {
    yield { offset: start, event: parseLineAt(bytes, start) };
  }
}

function parseLineAt(bytes: Buffer, offset: number): JsonObject {
  const end = bytes.indexOf(NEWLINE, offset);
  return asObject(parseEmbeddedJson(bytes.toString("utf8", offset, end === -1 ? bytes.length : end)));
}

/** Returns the first line after `minOffset` that no earlier line shares a model response with. */
function findSuffixStart(bytes: Buffer, minOffset: number): SuffixStart | undefined {
  let previousId: Json | undefined;
  for (const line of parseLinesAfter(bytes, minOffset)) {
    const { type, payload, message, isSidechain } = line.event;
    if (getPath(payload, "type") === "reasoning" || getPath(payload, "role") === "user") return line;
    if (type !== "assistant" || isSidechain) continue;
    const id = getPath(message, "id");
    if (id === undefined || (previousId !== undefined && id !== previousId)) return line;
    previousId = id;
  }
  return undefined;
}

/** Returns false if Claude Code's `events` rewind to an event in `omittedBytes`, or repeat events from there. */
function isSelfContained(events: JsonObject[], omittedBytes: Buffer): boolean {
  const [first, ...others] = events.filter(({ uuid, isSidechain }) => uuid && !isSidechain);
  const uuids = new Set(events.map(({ uuid }) => uuid));
  const isLinked = ({ type, parentUuid }: JsonObject): boolean =>
    parentUuid ? uuids.has(parentUuid) : type === "system";
  return others.every(isLinked) && !omittedBytes.includes(JSON.stringify(first?.uuid));
}

function getTimestamp(event: JsonObject): string {
  return asString(event.timestamp) ?? "";
}

/** Returns the number of lines in `bytes` that are not blank. */
function countLines(bytes: Buffer): number {
  let lineCount = 0;
  for (let end = 0; end !== -1; lineCount++) {
    const start = skipWhitespace(bytes, end);
    if (start >= bytes.length) break;
    end = bytes.indexOf(NEWLINE, start);
  }
  return lineCount;
}

function shiftTurns({ turns }: Trajectory, turnCount: number): void {
  for (const turn of turns) {
    turn.turn += turnCount;
    for (const call of turn.calls) {
      call.turn += turnCount;
      if (call.result_turn !== null) call.result_turn += turnCount;
    }
  }
}

/**
 * The `bytes` of a log from `startTime` on. It hides the log of each subagent that ended before that time, and throws
 * on any other that has or copies events from before it.
 */
class SuffixReader extends InputFileReader {
  constructor(
    path: string,
    bytes: Buffer,
    private readonly startTime: string,
  ) {
    const chunks: Content["chunks"] = async function* () {
      yield bytes;
    };
    super(path, createRoot(path), { head: bytes, complete: true, chunks });
  }

  override async openSibling(relativePath: string, headBytes?: number): Promise<SourceFile | undefined> {
    const file = await super.openSibling(relativePath, headBytes);
    if (!file || headBytes !== undefined) return file;
    const { head } = file;
    const endTime = file.complete && getTimestamp(parseLineAt(head, head.lastIndexOf(NEWLINE, -2) + 1));
    if (endTime && endTime < this.startTime) return undefined;
    const first = parseLineAt(head, 0);
    const startsLater = this.startTime !== "" && getTimestamp(first) > this.startTime;
    if (startsLater && !getPath(first, "payload", "forked_from_id")) return file;
    throw new Error(`${file.path} has events from before ${this.startTime}`);
  }
}
