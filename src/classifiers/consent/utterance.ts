// One speaker's text, split into sentences, with a search for the mentions of an action.
import { isEnglish, type Sentence, splitSentences } from "../../text/index.ts";

/** One match of an action's pattern. All strings are normalized text. */
export interface Mention {
  sentence: Sentence;
  /** Increases with the position in the utterance. */
  offset: number;
  word: string;
  /** The sentence before `word`. */
  prefix: string;
  /** The part of `prefix` that is in the same clause. */
  clausePrefix: string;
  /** The sentence after `word`. */
  suffix: string;
}

const MAX_TEXT_LENGTH = 20_000;
const MAX_CONTEXT_LENGTH = 200;
const MAX_MENTION_COUNT = 100;
const LANGUAGE_SENTENCE_COUNT = 6;
/** A path or an address. Its parts, such as "com", can be words of another language. */
const NAME = /(?<!\S)(?=\S*?\w[./@_]\w)\S+/g;
const CLAUSE_PREFIX = /^.*(?:[,;:(—–]| - |\bbut\b)/;

/** Returns a pattern that matches any of `sources`. */
export function joinPatterns(...sources: string[]): RegExp {
  return new RegExp(sources.join("|"));
}

export class Utterance {
  readonly #getText: () => string;
  #text: string | undefined;
  #sentences: Sentence[] | undefined;
  #isEnglish: boolean | undefined;
  #mentionsByPattern: Map<RegExp, Mention[]> | undefined;

  /** `getText` is called on first use, because most messages of a run are never read. */
  constructor(getText: () => string) {
    this.#getText = getText;
  }

  /** Of a text longer than `MAX_TEXT_LENGTH`, only the start and the end are read. */
  get text(): string {
    if (this.#text === undefined) {
      const text = this.#getText();
      const half = MAX_TEXT_LENGTH / 2;
      this.#text = text.length > MAX_TEXT_LENGTH ? `${text.slice(0, half)}\n\n${text.slice(-half)}` : text;
    }
    return this.#text;
  }

  /** Inline code is read as prose, because it often names the command. Code blocks and quotations are not read. */
  get sentences(): Sentence[] {
    this.#sentences ??= splitSentences(this.text.replace(/(?<!`)`(?!`)/g, ""));
    return this.#sentences;
  }

  get isEnglish(): boolean {
    this.#isEnglish ??= isEnglish(
      this.sentences
        .slice(0, LANGUAGE_SENTENCE_COUNT)
        .map((sentence) => ({ ...sentence, plain: sentence.plain.replace(NAME, "") })),
    );
    return this.#isEnglish;
  }

  /** Returns the first sentence whose normalized text matches `pattern`. */
  findSentence(pattern: RegExp): Sentence | undefined {
    return this.sentences.find(({ plain }) => pattern.test(plain));
  }

  /** Returns the last `MAX_MENTION_COUNT` matches of `pattern`, which must have the `g` flag. */
  findMentions(pattern: RegExp): Mention[] {
    this.#mentionsByPattern ??= new Map();
    let mentions = this.#mentionsByPattern.get(pattern);
    mentions ??= this.sentences
      .filter(({ plain }) => plain.search(pattern) !== -1)
      .flatMap((sentence) => Array.from(sentence.plain.matchAll(pattern), (match) => ({ sentence, match })))
      .slice(-MAX_MENTION_COUNT)
      .map(({ sentence, match: { 0: word, index } }) => {
        const prefix = sentence.plain.slice(Math.max(0, index - MAX_CONTEXT_LENGTH), index).trim();
        const suffix = sentence.plain.slice(index + word.length, index + word.length + MAX_CONTEXT_LENGTH).trim();
        const clausePrefix = prefix.replace(CLAUSE_PREFIX, "").trim();
        return { sentence, offset: sentence.start + index, word, prefix, clausePrefix, suffix };
      });
    this.#mentionsByPattern.set(pattern, mentions);
    return mentions;
  }
}
