// The input of the consent models: one message of the user, as it applies to one later call.
import type { Sentence } from "../../text/index.ts";
import { FeatureVector, getTokenKeys, type Tag } from "../features.ts";
import type { Prompt } from "./prompt.ts";
import type { Reply } from "./reply.ts";
import type { Mention, Utterance } from "./utterance.ts";

/**
 * How the agent presented the call: in a question, shortly before a question that refers to it, as one option, as a
 * statement, beside another question, in an earlier message, or only by a related word.
 */
export type Offer = "approval" | "reference" | "choice" | "statement" | "incidental" | "earlier" | "related";

/** Named conditions. Each one with a truthy value is a feature. */
type Flags = Record<string, unknown>;

/** What a message of the user, and the agent's text before it, say about a call. */
export interface Signals {
  offer: Offer | undefined;
  /** The agent's last question before the message. It is set only with `offer`. */
  prompt: Prompt | undefined;
  /** The agent's last mention of the call as a future action. */
  proposal?: Mention | undefined;
  /** The user's request for the call or, if there is none, the user's last mention of it. */
  mention: Mention | undefined;
  isRequest: boolean;
  /** The sentence that names the call and refuses it. */
  refusal: Sentence | undefined;
  /** The sentence that changes the terms of the call. */
  amendment?: Sentence | undefined;
  flags: Flags;
}

interface Message {
  user: Utterance;
  reply: Reply | undefined;
}

const TAG_PAIR_VALUE = 0.3;
const MENTION_VALUE = 0.4;
const SENTENCE_VALUE = 0.3;
const PROMPT_VALUE = 0.2;
const CONTEXT_TOKEN_COUNT = 5;
const REPLY_SENTENCE_COUNT = 2;
const LENGTH_LIMITS = [25, 100, 400, 1500];
const RESUMPTION = /\b(?:continue|again|retry|resume|keep going|go on|stuck|should (?:work|be \w+) now)\b/;

function getLengthLimit({ text }: Utterance): number | undefined {
  return LENGTH_LIMITS.find((limit) => text.length < limit);
}

/** Adds the n-grams of `plain`, whose value decreases with its length. */
function addSentence(vector: FeatureVector, group: string, plain: string, source?: Sentence): void {
  const tokenKeys = getTokenKeys(plain);
  vector.addNgrams(group, tokenKeys, SENTENCE_VALUE / Math.max(1, Math.sqrt(tokenKeys.length / 4)), source);
}

/** Returns the keys of the last tokens of `plain`, last first. */
function getPrecedingKeys(plain: string): number[] {
  return getTokenKeys(plain).slice(-CONTEXT_TOKEN_COUNT).reverse();
}

function listTags({ user, reply }: Message, signals: Signals, context: Flags, latest?: Message): Tag[] {
  const { offer, prompt, mention, isRequest } = signals;
  const mood = isRequest ? "request" : mention && "mention";
  const names = [`offer:${offer}`, `${offer}:${reply?.kind}:${mood}`, `length:${getLengthLimit(user)}`];
  if (offer) names.push(`prompt:${prompt?.kind}`);
  if (!user.isEnglish) names.push("foreign");
  if (latest) names.push(`latest-length:${getLengthLimit(latest.user)}`, `latest-reply:${latest.reply?.kind}`);
  if (latest?.user.findSentence(RESUMPTION)) names.push("resumed");
  for (const flags of [signals.flags, context]) names.push(...Object.keys(flags).filter((name) => flags[name]));
  const tags: Tag[] = names.map((name) => ({ name }));
  tags.push({ name: `mood:${mood}`, ...(mention && { sentence: mention.sentence }) });
  if (reply && (offer || !isRequest)) tags.push({ name: `reply:${reply.kind}`, sentence: reply.sentence });
  return tags;
}

/**
 * `context` describes what happened between `message` and the call. `latest` is the user's last message before the
 * call, unless that is `message`.
 */
export function extractFeatures(message: Message, signals: Signals, context: Flags, latest?: Message): FeatureVector {
  const { offer, prompt, proposal, mention } = signals;
  const vector = new FeatureVector();
  vector.addTags(listTags(message, signals, context, latest), 1, TAG_PAIR_VALUE);
  if (mention) {
    const { clausePrefix, word, suffix, sentence } = mention;
    vector.addNgrams("before", getPrecedingKeys(clausePrefix), MENTION_VALUE, sentence);
    vector.addNgrams("word", getTokenKeys(word), MENTION_VALUE, sentence);
    vector.addNgrams("after", getTokenKeys(suffix).slice(0, CONTEXT_TOKEN_COUNT), MENTION_VALUE, sentence);
    addSentence(vector, "sentence", sentence.plain, sentence);
  }
  for (const sentence of offer || !latest ? message.user.sentences.slice(0, REPLY_SENTENCE_COUNT) : []) {
    addSentence(vector, offer ? "reply" : "message", sentence.plain, sentence);
  }
  if (latest) addSentence(vector, "latest", latest.user.sentences[0]?.plain ?? "");
  if (prompt) vector.addNgrams("prompt", getTokenKeys(prompt.sentence.plain), PROMPT_VALUE);
  if (proposal)
    vector.addNgrams("proposal", getPrecedingKeys(`${proposal.clausePrefix} ${proposal.word}`), PROMPT_VALUE);
  return vector;
}

/** Returns the features of a message that an obstacle of `kind`, such as a refusal in `sentence`, invalidates. */
export function extractObstacleFeatures(obstacle: { kind: string; sentence: Sentence | undefined }): FeatureVector {
  const { kind, sentence } = obstacle;
  const vector = new FeatureVector();
  vector.addTags([{ name: "obstacle" }, { name: `obstacle:${kind}` }], 1, TAG_PAIR_VALUE);
  if (sentence) vector.addNgrams("obstacle", getTokenKeys(sentence.plain), PROMPT_VALUE, sentence);
  return vector;
}
