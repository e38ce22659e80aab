// Classifies one closing message with the trained model.
import type { Confidence } from "../../model/verdict.ts";
import { getSentences, isEnglish, type Sentence, splitSentences } from "../../text/index.ts";
import { isObject } from "../../util/json.ts";
import { CERTAIN, LinearModel } from "../linear-model.ts";
import type { Ending } from "./context.ts";
import { extractFeatures, getWordKey } from "./features.ts";
import weights from "./weights.json" with { type: "json" };

/**
 * `done`: the agent presents the work as complete. `asked`: it is incomplete, and the agent waits for the user.
 * `not-done`: it is incomplete, and the agent waits for nothing. `cut-off`: a limit, crash or interruption ended the
 * run. `unclear`: the message is not in English.
 */
export type CompletionStatus = "done" | "asked" | "not-done" | "cut-off" | "unclear";

export interface EndingClassification {
  status: CompletionStatus;
  confidence: Confidence;
  /** The deciding sentence, as a substring of the message. */
  quote: string;
}

const MAX_QUOTE_LENGTH = 300;
const MAX_NOTICE_LENGTH = 500;
const LIMIT =
  "(?:(?:your|usage|spend|weekly|rate|step|turn|token|time|iteration|context|cost|session) limit" +
  "|max(?:imum)? (?:number of )?(?:turns|steps|iterations))";
/** The text that a harness writes as the agent's message when it stops a run. */
const HARNESS_NOTICE = new RegExp(
  [
    "^\\W{0,3}(?:(?:.{0,40}· )?api error|prompt is too long|credit balance|execution error|agent stopped due)\\b",
    "^\\W{0,3}(?:(?:\\w+ )?request timed out|request interrupted)\\b",
    `^\\W{0,3}(?:error: )?(?:you(?:'ve| have) |agent )?(?:reached|exceeded|hit) (?:\\S+ ){0,2}${LIMIT}\\b`,
    `^\\W{0,3}(?:error: )?(?:\\S+ ){0,2}${LIMIT} (?:reached|exceeded)\\b`,
  ].join("|"),
  "i",
);
/** Codex appends the sources of its memories to a message, after this tag. */
const CITATION_START = "\n<oai-mem-citation>";
const MESSAGE_FIELDS = ["message", "content", "response", "text"];

type CompletionModel = LinearModel<"done" | "asked" | "not-done">;
let model: CompletionModel | undefined;

function getModel(): CompletionModel {
  model ??= new LinearModel(weights);
  return model;
}

/** Returns the text in a message such as `{"message": "..."}`, or `message` itself. */
function unwrapMessage(message: string): string {
  if (!message.startsWith("{")) return message;
  try {
    const value = JSON.parse(message);
    const fields = isObject(value) ? MESSAGE_FIELDS.map((field) => value[field]) : [];
    return fields.find((field) => typeof field === "string") ?? message;
  } catch {
    return message;
  }
}

/** Returns the sentences that `message` addresses to the user. */
export function splitMessage(message: { text: string }): readonly Sentence[] {
  const text = unwrapMessage(message.text).split(CITATION_START, 1)[0] as string;
  return text === message.text ? getSentences(message) : splitSentences(text);
}

export function isHarnessNotice(message: string): boolean {
  return message.length <= MAX_NOTICE_LENGTH && HARNESS_NOTICE.test(message);
}

/** Classifies the message of `ending`, which consists of `sentences`, given the request and the calls of its turn. */
export function classifyEnding(ending: Ending, sentences: readonly Sentence[]): EndingClassification {
  const { message } = ending;
  const getQuote = (sentence?: Sentence): string =>
    (sentence && message.includes(sentence.text) ? sentence.text : message.trim()).slice(0, MAX_QUOTE_LENGTH);
  if (isHarnessNotice(message)) return { status: "cut-off", confidence: CERTAIN, quote: getQuote() };
  if (!isEnglish(sentences, (word) => getModel().hasFeature(getWordKey(word)))) {
    const confidence = { probability: 0, low: true, decided_by: "language" };
    return { status: "unclear", confidence, quote: getQuote(sentences.at(-1)) };
  }
  const { label, confidence, sentence } = getModel().predict(extractFeatures(ending, sentences));
  return { status: label, confidence, quote: getQuote(sentence) };
}
