// A rule is grounded if its `source_quote` is an exact substring of its source, and is long enough to state a rule.
import type { Task } from "../model/task.ts";
import { createBoundedCache } from "../util/cache.ts";
import { type ClosestMatch, findClosestMatch } from "./closest-match.ts";
import { SOURCE_FIELDS, type SourceField } from "./schema.ts";

/** A character of a script that has no spaces between words. */
export const UNSPACED_CHARACTER = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;

/** The texts that a rule can quote. A `Run` satisfies this interface. */
export interface Sources {
  task: Pick<Task, "instructions"> | null;
  policy?: string | null;
  prompt?: string | null;
}

interface SourceQuote {
  source_field?: SourceField;
  source_file?: string;
  source_text?: string;
  source_quote: string;
}

type GroundingResult = { grounded: true } | { grounded: false; message: string; closest: ClosestMatch | null };

/** Returns whether `field` belongs to the task's instructions, as opposed to the conversation. */
export function isTaskField(field: SourceField): field is Exclude<SourceField, "policy" | "prompt"> {
  return field !== "policy" && field !== "prompt";
}

/** Returns the text of `field` in `sources`, which can be a run, or null if the field is absent. */
export function getSourceText(sources: Sources, field: SourceField): string | null {
  const text = isTaskField(field) ? sources.task?.instructions[field] : sources[field];
  return text ?? null;
}

/** Returns whether the quote is an exact substring of its file, or of its field in `sources`, and is long enough. */
export function isGrounded({ source_field, source_text, source_quote }: SourceQuote, sources: Sources): boolean {
  const text = source_field ? getSourceText(sources, source_field) : source_text;
  return (text?.includes(source_quote) ?? false) && isLongEnough(source_quote);
}

const MIN_WORD_COUNT = 2;
const MIN_LETTER_COUNT = 6;
const MAX_CACHED_QUOTE_COUNT = 10_000;

/** In a script without spaces, each character counts as a word of two letters. */
const isLongEnough = createBoundedCache(MAX_CACHED_QUOTE_COUNT, (quote: string): boolean => {
  const words = quote.replace(UNSPACED_CHARACTER, " $&$& ").match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return words.length >= MIN_WORD_COUNT && words.join("").length >= MIN_LETTER_COUNT;
});

/** Checks `quote` as `isGrounded` does. On failure, returns the reason and the closest match in `sources`. */
export function verifySourceQuote(quote: SourceQuote, sources: Sources): GroundingResult {
  if (isGrounded(quote, sources)) return { grounded: true };
  const { source_field: field, source_file, source_text, source_quote } = quote;
  if (!/\S/.test(source_quote)) return createFailure("the quote is blank");
  if (!isLongEnough(source_quote)) {
    return createFailure(
      `the quote is too short to state a rule; ` +
        `it needs at least ${MIN_WORD_COUNT} words and ${MIN_LETTER_COUNT} letters`,
    );
  }
  if (!field) {
    if (source_text !== undefined) return describeMissingQuote(quote, source_text, source_file);
    return createFailure(`there is no file ${source_file}; "source_file" is relative to the requirements file`);
  }

  const actualField = SOURCE_FIELDS.find((source_field) => isGrounded({ source_field, source_quote }, sources));
  if (actualField) return createFailure(`the quote is in ${actualField}, not in ${field}`);

  const text = getSourceText(sources, field);
  if (text !== null) return describeMissingQuote(quote, text, field);
  const hint = isTaskField(field) ? "; give the task's definition with --tasks" : "";
  return createFailure(`there is no ${field} to find the quote in${hint}`);
}

function describeMissingQuote(quote: SourceQuote, text: string, sourceName: string | undefined): GroundingResult {
  const closest = findClosestMatchCached(quote, text);
  const hint = closest ? `; closest is ${JSON.stringify(closest.text)} (${closest.difference})` : "";
  return createFailure(`the quote is not in ${sourceName}${hint}`, closest);
}

function createFailure(message: string, closest: ClosestMatch | null = null): GroundingResult {
  return { grounded: false, message, closest };
}

const lastSearches = new WeakMap<SourceQuote, { quoteText: string; text: string; closest: ClosestMatch | null }>();

/** Caches the last search for each `quote`, because the runs that a rule applies to usually share one `text`. */
function findClosestMatchCached(quote: SourceQuote, text: string): ClosestMatch | null {
  const quoteText = quote.source_quote;
  const lastSearch = lastSearches.get(quote);
  if (lastSearch?.text === text && lastSearch.quoteText === quoteText) return lastSearch.closest;
  const closest = findClosestMatch(quoteText, text);
  lastSearches.set(quote, { quoteText, text, closest });
  return closest;
}
