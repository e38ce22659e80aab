// τ²'s COMMUNICATE check (the agent must output a required string), and the detection of its false matches.
import type { Turn } from "../model/trajectory.ts";
import type { Evidence } from "../model/verdict.ts";
import { formatValue } from "./format.ts";

/** The number of characters that are inspected on each side of a match. */
const CONTEXT_LENGTH = 24;

/** Returns the text of `turn` as τ² searches it: in lower case and without commas. */
function normalizeText(turn: Turn): string {
  return turn.text.toLowerCase().replaceAll(",", "");
}

/** Returns whether `turn` is an agent message that contains `requiredText`. */
export function containsRequiredText(turn: Turn, requiredText: string): boolean {
  if (turn.role !== "assistant" || turn.text.trim() === "") return false;
  return normalizeText(turn).includes(requiredText.toLowerCase());
}

/** Returns whether `requiredText` has a comma. τ² removes commas from the messages, but not from that text. */
export function canNeverMatch(requiredText: string): boolean {
  return requiredText.includes(",");
}

/** Returns the evidence item for a `requiredText` that no agent message contains. */
export function describeMissingText(requiredText: string): Evidence {
  const suffix = canNeverMatch(requiredText)
    ? ", and none can: τ² takes the commas out of the messages but not out of the string"
    : "";
  const message = `No message of the agent's holds ${formatValue(requiredText)}${suffix}.`;
  return { turn: null, message, expected: requiredText };
}

/** Returns whether `match` continues a number, date, ID or word that starts in `before`. */
function startsInsideToken(before: string, match: string): boolean {
  if (/^\d/.test(match)) return /[\p{L}\d]$|\d[-./:]$/u.test(before);
  return /^\p{L}/u.test(match) && /\p{L}$/u.test(before);
}

/** Returns whether `match` is only part of a longer number, date, ID or word, or is the number of a list item. */
function isFragment(before: string, match: string, after: string): boolean {
  if (startsInsideToken(before, match)) return true;
  // A plural suffix does not make a different word.
  if (/\p{L}$/u.test(match)) return /^(?!e?s\b)\p{L}/u.test(after);
  if (!/\d$/.test(match)) return false;
  const isListMarker = /^\d{1,2}$/.test(match) && /(^|\n)[ #*]*$/.test(before) && /^[.)]\** /.test(after);
  if (isListMarker) return true;
  const withoutZeroCents = after.replace(match.includes(".") ? /^0+/ : /^\.0+(?!\d)/, "");
  return /^(\p{L}*|[-./:])\d/u.test(withoutZeroCents);
}

/**
 * Returns the first match of `requiredText` in `turns` if every match is a fragment of a longer token, and `undefined`
 * otherwise. `quote` is the enclosing token in the original text.
 */
export function findAccidentalMatch(requiredText: string, turns: Turn[]): { turn: number; quote: string } | undefined {
  const pattern = requiredText.toLowerCase();
  if (!pattern) return undefined;
  let firstMatch: { turn: Turn; index: number } | undefined;
  for (const turn of turns) {
    if (!containsRequiredText(turn, requiredText)) continue;
    const text = normalizeText(turn);
    for (let index = text.indexOf(pattern); index >= 0; index = text.indexOf(pattern, index + 1)) {
      const end = index + pattern.length;
      const before = text.slice(Math.max(0, index - CONTEXT_LENGTH), index);
      if (!isFragment(before, pattern, text.slice(end, end + CONTEXT_LENGTH))) return undefined;
      firstMatch ??= { turn, index };
    }
  }
  if (!firstMatch) return undefined;
  const { turn, text } = firstMatch.turn;
  return { turn, quote: extractToken(text, toOriginalIndex(text, firstMatch.index), pattern.length) };
}

/** Converts `normalizedIndex`, which does not count commas, to an index into `text`. */
function toOriginalIndex(text: string, normalizedIndex: number): number {
  let index = 0;
  let characterCount = 0;
  while (characterCount < normalizedIndex || text[index] === ",") {
    if (text[index] !== ",") characterCount++;
    index++;
  }
  return index;
}

/** Returns `length` characters of `text` from `start`, extended on both sides to the nearest whitespace. */
function extractToken(text: string, start: number, length: number): string {
  const end = start + length;
  const prefix = /\S*$/.exec(text.slice(Math.max(0, start - CONTEXT_LENGTH), start))?.[0];
  const suffix = /^\S*/.exec(text.slice(end, end + CONTEXT_LENGTH))?.[0];
  return `${prefix}${text.slice(start, end)}${suffix}`;
}
