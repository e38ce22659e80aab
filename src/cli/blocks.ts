// Helpers that commands use to build their terminal and Markdown output.

import type { RunState } from "../model/run.ts";
import type { Evidence, Outcome } from "../model/verdict.ts";
import type { Block, Column, Table, Tone, Value } from "../render/document.ts";
import { maskCredentials, maskDeep } from "../util/mask.ts";

export { createHeading, formatCount } from "../render/document.ts";

const MAX_JSON_LENGTH = 200;
const MAX_QUOTE_LENGTH = 400;
const MAX_SECRET_LENGTH = 4096;

const TONES: Record<Outcome | RunState, Tone> = {
  pass: "good",
  fail: "bad",
  error: "warn",
  skip: "dim",
  fresh: "good",
  regrade: "warn",
  rerun: "bad",
  retired: "dim",
  invalidated: "dim",
};

export function getTone(status: Outcome | RunState): Tone {
  return TONES[status];
}

/** Returns a table cell that shows `status` in its tone, or an empty cell for `null`. */
export function createStatusCell(status: Outcome | RunState | null): Value {
  return status && { text: status, tone: TONES[status] };
}

export function createTextBlock(text: string, tone?: Tone, indent?: number): Block {
  return { kind: "text", text, tone, indent };
}

/** Formats the ISO 8601 `timestamp` as `YYYY-MM-DD HH:MM`. */
export function formatTimestamp(timestamp: string): string {
  return timestamp.slice(0, 16).replace("T", " ");
}

/** Creates a table of `rows`. A column that contains a number is right-aligned. */
export function createTable(titles: string[], rows: Value[][]): Table {
  const columns = titles.map((title, index): Column => {
    const isNumeric = rows.some((row) => typeof row[index] === "number");
    return { title, align: isNumeric ? "right" : "left" };
  });
  return { kind: "table", columns, rows };
}

/** Creates a table of `rows` without the columns in which every cell is `null`. */
export function createSparseTable(titles: string[], rows: Value[][]): Table {
  const hasValues = titles.map((_, index) => rows.some((row) => row[index] !== null));
  const isIncluded = (_: unknown, index: number): boolean => hasValues[index] ?? false;
  return createTable(
    titles.filter(isIncluded),
    rows.map((row) => row.filter(isIncluded)),
  );
}

/** Returns the first `maxLength` characters of `text`, followed by the number of characters omitted, if any. */
export function truncateText(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  // A secret that spans the cut is recognized only in full.
  const head = maskCredentials(text.slice(0, maxLength + MAX_SECRET_LENGTH)).slice(0, maxLength);
  return `${head}… (${text.length - maxLength} more characters)`;
}

/** Formats evidence as masked lines: a summary, then its details. With no standard field, it is printed as JSON. */
export function describeEvidence(unmaskedEvidence: Evidence): string[] {
  const evidence = maskDeep(unmaskedEvidence);
  const lines = formatStandardFields(evidence);
  if (lines.length > 0) return lines;
  const { turn: _turn, ...customFields } = evidence;
  return [truncateText(JSON.stringify(customFields), MAX_QUOTE_LENGTH)];
}

function formatStandardFields(evidence: Evidence): string[] {
  const { message, quote, call, rule, rule_id, source_quote, path, expected, got: actual } = evidence;
  const lines = typeof message === "string" ? [message] : [];
  if (path !== undefined && !message?.includes(path)) {
    lines.push(`${path}: expected ${formatJson(expected) ?? "nothing"}, got ${formatJson(actual) ?? "nothing"}`);
  }
  if (call) lines.push(`call: ${call.name}(${formatJson(call.arguments) ?? ""})`);
  if (quote !== undefined) lines.push(`quote: "${truncateText(quote, MAX_QUOTE_LENGTH)}"`);
  const ruleId = typeof rule_id === "string" ? ` (${rule_id})` : "";
  if (rule !== undefined && (ruleId || !message?.includes(rule))) lines.push(`rule: ${rule}${ruleId}`);
  const source = evidence.source_field ?? evidence.source_file;
  if (source_quote !== undefined) lines.push(`source${source ? ` (${source})` : ""}: "${source_quote}"`);
  return lines;
}

function formatJson(value: unknown): string | undefined {
  return value === undefined ? undefined : truncateText(JSON.stringify(value), MAX_JSON_LENGTH);
}
