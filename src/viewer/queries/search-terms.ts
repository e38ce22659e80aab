// The search syntax, which the queries and the page's highlighting share.
import type { Turn } from "../../model/trajectory.ts";

/** The replacements that make a comparison ignore quote style, Markdown and line breaks. None lengthens the text. */
const NORMALIZATION_STEPS: [pattern: RegExp, replacement: string][] = [
  // The list, heading and quote markers at the start of a line.
  [/^[ \t]{0,40}(?:[#>+-]{1,6} ){1,8}/gm, ""],
  [/[*_`~"“”[]|\](?:\([^\s)]{0,500}\))?/g, ""],
  [/\s{2,}|[^\S ]/g, " "],
  [/[‘’]/g, "'"],
  // The only letter whose lower case is longer.
  [/İ/g, "i"],
];

export function normalizeText(text: string): string {
  const reduceStep = (result: string, [pattern, replacement]: [RegExp, string]): string =>
    result.replace(pattern, replacement);
  return NORMALIZATION_STEPS.reduce(reduceStep, text).toLowerCase();
}

/** Returns the offset in `text` of each character of `normalizeText(text)`. */
export function getSourceOffsets(text: string): number[] {
  let offsets = Array.from({ length: text.length }, (_, index) => index);
  let currentText = text;
  for (const [pattern, replacement] of NORMALIZATION_STEPS) {
    const isRemoved = new Uint8Array(currentText.length);
    currentText = currentText.replace(pattern, (match, start: number) => {
      isRemoved.fill(1, start + replacement.length, start + match.length);
      return replacement;
    });
    offsets = offsets.filter((_, index) => !isRemoved[index]);
  }
  return offsets;
}

/** Returns the distinct, non-empty normalized forms of `texts`. */
export function toSearchTerms(texts: Iterable<string>): string[] {
  return [...new Set(Array.from(texts, (text) => normalizeText(text).trim()))].filter(Boolean);
}

/** Returns the normalized form of each word or double-quoted phrase in `query`. */
export function parseSearchTerms(query: string): string[] {
  const matches = query.matchAll(/["“”]([^"“”]+)["“”]|[^\s"“”]+/g);
  return toSearchTerms(Array.from(matches, ([word, phrase]) => phrase ?? word));
}

function joinNestedText(value: unknown): string {
  if (typeof value === "string" || typeof value === "number") return `${value}\0\n`;
  return typeof value === "object" && value !== null ? Object.values(value).map(joinNestedText).join("") : "";
}

/** Returns the text in which to look for a search term: each string and number nested in `value`, normalized. */
export function toSearchableText(value: unknown): string {
  const text = joinNestedText(value);
  // Normalization removes the target of a link, which must still be found.
  return normalizeText(text.includes("](") ? text + text.replaceAll("](", " ") : text);
}

/** Returns the searchable parts of `turn`. Skips the system prompt, which is the same in every run. */
export function getSearchableContent({ role, text, reasoning, calls }: Turn): unknown[] {
  return role === "system" ? [] : [text, reasoning, calls.map((call) => [call.name, call.arguments, call.result])];
}
