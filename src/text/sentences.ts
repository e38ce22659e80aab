/** One sentence of a message's prose. */
export interface Sentence {
  /** Offsets in the message: `text` is exactly `message.slice(start, end)`. */
  start: number;
  end: number;
  text: string;
  /** The normalized text: lower case, no Markdown or contractions, and `§` for each code span, quotation or link. */
  plain: string;
  /** Whether it is part of a list item, a heading or a paragraph. */
  block: "item" | "heading" | "text";
}

type Block = Pick<Sentence, "start" | "end" | "block">;

const FENCE = /^\s*(?:[-*] |\d{1,3}\. )?(`{3,}(?!.*`)|~{3,})/;
const REASONING_START = /^\s*<(think(?:ing)?|\w{0,20}thought)>/;
const NOT_PROSE = /^\s*(?:[>|│┌├└]|[-=_*:][-=_*:| ]{2,}$)/;
const TABLE_RULE = /^\s*:?-{3,}:? ?\|/;
const MARKER = /^\s*(?:(#{1,6} )|([-*+•◦–] |\(?(?:\d{1,3}|[a-zA-Z])[.)] ))?\s*/;
const INDENTED = /^(?: {4}|\t)/;

const QUOTATION_START = /^\s*["“][^"”]*$/;
const endsWithQuotationMark = (line: string): boolean => /["”]/.test(line.trimEnd().slice(-1));

/** Returns, for each of `lines`, whether it is prose. */
function markProseLines(lines: string[]): boolean[] {
  const lastQuotationEnd = lines.findLastIndex(endsWithQuotationMark);
  let isBlockEnd: ((line: string) => boolean) | null = null;
  let inTable = false;
  return lines.map((line, index) => {
    if (isBlockEnd) {
      if (isBlockEnd(line)) isBlockEnd = null;
      return false;
    }
    const fence = FENCE.exec(line)?.[1];
    const reasoningTag = REASONING_START.exec(line)?.[1];
    if (fence) isBlockEnd = (laterLine) => laterLine.trimStart().startsWith(fence);
    else if (reasoningTag && !line.includes(`</${reasoningTag}>`))
      isBlockEnd = (laterLine) => laterLine.includes(`</${reasoningTag}>`);
    else if (index < lastQuotationEnd && QUOTATION_START.test(line)) isBlockEnd = (later) => /["”]/.test(later);
    inTable = line.includes("|") && (inTable || TABLE_RULE.test(lines[index + 1] ?? ""));
    return !isBlockEnd && !reasoningTag && !inTable && !NOT_PROSE.test(line.trimEnd());
  });
}

/** Returns the paragraphs, list items and headings of `message`. Hard-wrapped lines are joined. */
function findProseBlocks(message: string): Block[] {
  const blocks: Block[] = [];
  const lines = message.split("\n");
  const isProse = markProseLines(lines);
  let lineStart = 0;
  for (const [index, line] of lines.entries()) {
    const start = lineStart;
    lineStart += line.length + 1;
    const content = line.trimEnd();
    if (!content || !isProse[index]) continue;

    // A lone "14. Anything else?" starts with an answer, not with a list marker.
    const [marker, heading, item] =
      lines.length === 1 && /^\d/.test(content) ? [""] : (MARKER.exec(content) as RegExpExecArray);
    const last = blocks.at(-1);
    const isAdjacent = last !== undefined && start - last.end <= 2 && lines[index - 1]?.trim() !== "";
    if (!item && !isAdjacent && last?.block !== "item" && INDENTED.test(content)) continue;
    const end = start + content.length;
    const isWrapped = isAdjacent && !heading && !item && last.block !== "heading" && last.end - last.start > 50;
    if (isWrapped && /[a-z]/.test(content.charAt(marker.length))) last.end = end;
    else if (heading) blocks.push({ start: start + marker.length, end, block: "heading" });
    else blocks.push({ start: start + marker.length, end, block: item ? "item" : "text" });
  }
  return blocks;
}

/** Returns a global pattern that matches any of `patterns`. */
function joinPatterns(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), "g");
}

const INLINE_SPAN = joinPatterns(
  /`(?<!``)`*[^`]{1,2000}`+/,
  /"[^"]*"|“[^“”]*”|«[^«»]*»/,
  /['‘](?<![\w.].)(?:[^'‘’]|\b['’]\b){1,600}['’](?!\w)/,
  /\[[^[\]]*\]\([^()\s]*\)|https?:\/\/\S*[\w/]/,
);
// In these patterns a look-behind follows the first character and never precedes it, so that V8 can skip ahead.
const BOUNDARY = joinPatterns(
  /[.!?](?<![.!?]{2})[.!?]*(?<!\b(?:e\.g|i\.e|vs|approx|incl|Mrs?|Ms|Dr|St|[A-Z]\.[A-Z])\.)[*_)]{0,3}(?=\s)/,
  /¶[*_)]{0,3}(?=\s+[A-Z])/,
  /[。？！]/,
  /[.?!](?<=[a-z]{2}.)(?=[A-Z][a-z]* |I')/,
);

/** Returns a mask as long as `span`. It ends with `¶` if `span` is a quotation that may end the enclosing sentence. */
function maskSpan(span: string): string {
  return "§".repeat(span.length - 1) + (/[.!?]["”'’]$/.test(span.slice(-2)) ? "¶" : "§");
}

const NORMALIZED_SEQUENCE = joinPatterns(
  /[§¶]+|\*+|<\/?[a-z_]{1,30}>|_(?<!\w_)_*|_(?<!__)_*(?!\w)|\s\s+|[^\S ]/,
  /can(?:['’]t|not)|won['’]t|n['’]t|let['’]s|['’](?:ll|ve|re|m|d)\b/,
  /['’]s(?<=\b(?:it|that|there|here|what|everything|who)..)|[’‑？]/,
);
const REPLACEMENTS = new Map([
  ["can't", "can not"],
  ["cannot", "can not"],
  ["won't", "will not"],
  ["n't", " not"],
  ["let's", "let us"],
  ["'ll", " will"],
  ["'ve", " have"],
  ["'re", " are"],
  ["'m", " am"],
  ["'d", " would"],
  ["'s", " is"],
  ["'", "'"],
  ["‑", "-"],
  ["？", "?"],
]);

function normalizeSequence(sequence: string): string {
  if (sequence[0] === "§") return "§";
  return REPLACEMENTS.get(sequence.replace("’", "'")) ?? (sequence.trim() ? "" : " ");
}

/** Returns the sentences of `message`, without those in code blocks, block quotes, tables and inline reasoning. */
export function splitSentences(message: string): Sentence[] {
  const sentences: Sentence[] = [];
  for (const { start, end, block } of findProseBlocks(message)) {
    const prose = message.slice(start, end).replace(INLINE_SPAN, maskSpan);
    let from = 0;
    while (from < prose.length) {
      BOUNDARY.lastIndex = from;
      const to = BOUNDARY.test(prose) ? BOUNDARY.lastIndex : prose.length;
      const sequence = prose.slice(from, to).trimStart();
      const plain = sequence.toLowerCase().replace(NORMALIZED_SEQUENCE, normalizeSequence).trim();
      const sentenceStart = start + to - sequence.length;
      if (plain)
        sentences.push({
          start: sentenceStart,
          end: start + to,
          text: message.slice(sentenceStart, start + to),
          plain,
          block,
        });
      from = to;
    }
  }
  return sentences;
}

const sentencesByTurn = new WeakMap<object, readonly Sentence[]>();

/** Returns the sentences of `turn`. The graders of one command share a run's turns, so each is split only once. */
export function getSentences(turn: { readonly text: string }): readonly Sentence[] {
  const sentences = sentencesByTurn.get(turn) ?? splitSentences(turn.text);
  sentencesByTurn.set(turn, sentences);
  return sentences;
}
