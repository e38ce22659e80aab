// The input of the completion model: the words of the closing message, and its context.
import type { Sentence } from "../../text/index.ts";
import { combineKeys, FeatureVector, getFeatureKey, getTokenKeys } from "../features.ts";
import { analyzeContext, type Ending } from "./context.ts";
import { matchMessageCues } from "./cues.ts";

/** N-grams and cues come from this many sentences at the start and the end of a message, and the last questions. */
const HEAD_LENGTH = 3;
const TAIL_LENGTH = 5;
const MAX_QUESTION_COUNT = 3;
/** The set of words comes from this many sentences at the start. */
const MAX_WORD_SET_SENTENCE_COUNT = 40;
const MAX_REQUEST_TOKEN_COUNT = 8;
const MAX_SENTENCE_LENGTH = 600;
const MESSAGE_LENGTH_LIMITS = [250, 700, 1800];
const CALL_AS_TEXT =
  /<(?:function|tool_call|invoke)\b|"(?:action_input|parameters|arguments)\\?":|^\w{1,40}_\w{1,40}(?:\(.*\)$| \{"|$)/;
/** The kinds of request that a message fulfils without a change. */
const TEXT_REQUEST_KINDS = ["question", "questionMark", "analysis", "composition"];
const ASK_CUES = ["offer", "input", "wait"];

/**
 * The values of each kind of feature. A larger value gives its weight a weaker prior. Most are divided by a function of
 * their count, so that a long sentence or message does not outweigh a short one.
 */
const VALUES = { ngram: 3.8, edgeNgram: 1.4, word: 2, requestNgram: 0.3, tag: 1, tagPair: 4.8 };
const MIN_TOKEN_COUNT = 4;
/** The factor on a sentence's n-grams for each sentence between it and the nearer end of the message. */
const DISTANCE_FACTOR = 0.75;
const LIST_ITEM_FACTOR = 0.6;

/** Each tag's name, and the sentence that it was found in. */
type Tags = Map<string, Sentence | undefined>;

/** Returns the key of the feature that `word` has in a statement. */
export function getWordKey(word: string): number {
  return combineKeys(getFeatureKey("statement"), getTokenKeys(word)[0] ?? 0);
}

/** Returns the cues of the sentence `plain`, and whether it addresses a question, offer or request to the user. */
function analyzeSentence(plain: string, isQuestion: boolean): { cues: string[]; isAsk: boolean } {
  const cues = matchMessageCues(plain);
  // "Should I deploy?" is an offer, but "Where should I deploy?" is not.
  const isOffer = cues.includes("farewell") || (cues.includes("offer") && !cues.includes("choice"));
  if (isQuestion) cues.push(isOffer ? "question" : "openQuestion");
  return { cues, isAsk: isQuestion || cues.some((cue) => ASK_CUES.includes(cue)) };
}

/** Adds the n-grams and the words of `allSentences` to `features`, and returns the tags of their cues. */
function addSentences(features: FeatureVector, allSentences: readonly Sentence[]): Tags {
  const tags: Tags = new Map();
  const wordKeys = new Set<number>();
  const questions = allSentences.filter(({ plain }) => plain.includes("?")).slice(-MAX_QUESTION_COUNT);
  const sentences: Sentence[] = [];
  for (const [index, sentence] of allSentences.entries()) {
    if (index < HEAD_LENGTH || index >= allSentences.length - TAIL_LENGTH || questions.includes(sentence)) {
      sentences.push(sentence);
    } else if (index < MAX_WORD_SET_SENTENCE_COUNT) {
      for (const key of getTokenKeys(sentence.plain.slice(0, MAX_SENTENCE_LENGTH))) wordKeys.add(key);
    }
  }

  for (const [index, sentence] of sentences.entries()) {
    const plain = sentence.plain.slice(0, MAX_SENTENCE_LENGTH);
    const tokenKeys = getTokenKeys(plain);
    for (const key of tokenKeys) wordKeys.add(key);
    const { cues, isAsk } = analyzeSentence(plain, questions.includes(sentence));
    let region = index < HEAD_LENGTH ? "head" : "tail";
    if (isAsk) {
      region = cues.includes("farewell") ? "farewell" : "ask";
      tags.set(region, sentence);
    }
    for (const cue of cues) tags.set(`${region}:${cue}`, sentence);

    const lengthFactor = 1 / Math.sqrt(Math.max(tokenKeys.length, MIN_TOKEN_COUNT));
    const distance = Math.min(index, sentences.length - 1 - index);
    const positionFactor = DISTANCE_FACTOR ** distance * (sentence.block === "item" ? LIST_ITEM_FACTOR : 1);
    const value = (VALUES.ngram * lengthFactor * positionFactor) / Math.sqrt(sentences.length);
    features.addNgrams(isAsk ? "ask" : "statement", tokenKeys, value, sentence);
    const edges = index === 0 ? ["first"] : [];
    if (index === sentences.length - 1) edges.push("last");
    for (const edge of edges) {
      for (const cue of isAsk ? [region] : cues) tags.set(`${edge}:${cue}`, sentence);
      features.addNgrams(edge, tokenKeys, VALUES.edgeNgram * lengthFactor, sentence);
    }
  }

  const groupKey = getFeatureKey("word");
  for (const key of wordKeys) features.add(combineKeys(groupKey, key), VALUES.word / Math.sqrt(wordKeys.size));
  return tags;
}

/** Returns the features of `ending`, whose message consists of `sentences`. */
export function extractFeatures(ending: Ending, sentences: readonly Sentence[]): FeatureVector {
  const { message } = ending;
  const { plainRequest, requestKind, hasChange, tagNames } = analyzeContext(ending);
  const features = new FeatureVector();
  const tags = addSentences(features, sentences);
  const hasResult = tags.has("head:claim") || tags.has("first:answer");
  const messageTagNames = [
    `length:${MESSAGE_LENGTH_LIMITS.filter((limit) => message.length >= limit).length}`,
    `state:${requestKind}:${hasChange}:${hasResult}`,
    ...["ask", "head:claim"].filter((name) => !tags.has(name)).map((name) => `no:${name}`),
  ];
  if (tags.has("ask")) {
    const requestsText = TEXT_REQUEST_KINDS.includes(requestKind);
    messageTagNames.push(`askState:${requestsText}:${hasChange}:${tags.has("ask:alternative")}`);
  }
  if (CALL_AS_TEXT.test(message)) messageTagNames.push("callAsText");
  for (const name of [...tagNames, ...messageTagNames]) tags.set(name, undefined);
  if (message.trimEnd().endsWith(":")) tags.set("endsWithColon", sentences.at(-1));

  const tagList = Array.from(tags, ([name, sentence]) => ({ name, sentence }));
  features.addTags(tagList, VALUES.tag, VALUES.tagPair / tagList.length);
  features.addNgrams("request", getTokenKeys(plainRequest).slice(0, MAX_REQUEST_TOKEN_COUNT), VALUES.requestNgram);
  features.add(getFeatureKey("bias"), 1);
  return features;
}
