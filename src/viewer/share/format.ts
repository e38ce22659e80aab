// The data format of a shared file: blocks of JSON, each in a script element that the browser does not execute.
import type { ExperimentTask, RunRow } from "../../model/run.ts";
import type { GraderProvenance, StoredVerdict } from "../../model/verdict.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { type Conversation, isSnapshot, type Overview, type SelectorInfo, type ViewRun } from "../queries/source.ts";

/** Maps the name of each list in a file to its item type. A long list spans several blocks with the same name. */
export type BlockItems = {
  manifest: Manifest;
  rows: RunRow;
  "prompt-previews": [runKey: string, preview: string];
  "rule-changes": [a: string, b: string, descriptions: string[]];
  "expected-tasks": ExperimentTask;
  /** The indexes of the rows that a new snapshot would hold. Empty unless the file has a snapshot to diff against. */
  "latest-attempts": number;
} & Record<`verdicts-${number}`, VerdictRecord> &
  Record<`info-${number}`, SelectorInfo> &
  Record<`provenance-${number}`, [graderVersion: string, provenance: GraderProvenance]> &
  Record<`conversations-${number}`, Conversation | null>;

export interface Manifest {
  /** The lists `verdicts-N`, `info-N` and `provenance-N` belong to the selector at index N of `overview.selectors`. */
  overview: Overview;
  /** Alternative selector names, such as `preflight@1` for `preflight`. */
  aliases: [alias: string, selector: string][];
  /** At index N, the indexes of the rows whose conversations are in the list `conversations-N`. */
  conversation_rows: number[][];
}

/** Returns the selectors that `selector` combines, by their names in the file. */
export function listParts(selector: string, aliases: Manifest["aliases"]): string[] {
  const selectorsByAlias = new Map(aliases);
  return (isSnapshot(selector) ? [selector] : selector.split("+")).map((part) => selectorsByAlias.get(part) ?? part);
}

/** One run under one selector. The verdict's provenance is stored separately, because many verdicts share it. */
export type VerdictRecord = [
  rowIndex: number,
  verdict: StoredVerdict | null,
  /** Omitted for a fresh, verified run that is not carried forward. */
  status?: Pick<ViewRun, "state" | "state_reason" | "unverifiable" | "carried">,
];

/**
 * Strings of at least this length are stored once per block, in a string table. Policies and tool results repeat at
 * distances beyond gzip's window, so compression alone does not deduplicate them.
 */
const MIN_INTERNED_LENGTH = 200;
const REFERENCE_PREFIX = "\u0000";

/**
 * Encodes `value` as two lines of JSON: a string table, and `value` with references into that table. Without
 * `internsStrings` the table is empty, which is several times faster.
 */
export function encodeBlock(value: unknown, internsStrings: boolean): string {
  if (!internsStrings) return `[]\n${JSON.stringify(value)}`;
  const indexesByString = new Map<string, number>();
  const body = JSON.stringify(value, (_key, item) => {
    if (typeof item !== "string") return item;
    // A short string that looks like a reference is interned too, which escapes it.
    if (item.length < MIN_INTERNED_LENGTH && !item.startsWith(REFERENCE_PREFIX)) return item;
    if (!indexesByString.has(item)) indexesByString.set(item, indexesByString.size);
    return REFERENCE_PREFIX + indexesByString.get(item);
  });
  return `${JSON.stringify([...indexesByString.keys()])}\n${body}`;
}

/** Replaces the references in `value` with entries of `strings`. Mutating is several times faster than a reviver. */
function resolveReferences(value: Json, strings: string[]): Json {
  if (typeof value === "string") {
    return value.startsWith(REFERENCE_PREFIX) ? (strings[Number(value.slice(1))] as string) : value;
  }
  if (typeof value !== "object" || value === null) return value;
  const container = value as JsonObject;
  for (const key in container) container[key] = resolveReferences(container[key] as Json, strings);
  return value;
}

/** Decodes `text`, which `encodeBlock` returned. */
export function decodeBlock<T>(text: string): T {
  const [stringTable = "", body = ""] = text.split("\n");
  const strings: string[] = JSON.parse(stringTable);
  const value: Json = JSON.parse(body);
  return (strings.length > 0 ? resolveReferences(value, strings) : value) as T;
}
