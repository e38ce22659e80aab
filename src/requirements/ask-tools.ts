// Extracts questions and answers from calls of ask-the-user tools, such as Claude Code's AskUserQuestion.
import { callFailed } from "../behaviour/index.ts";
import type { Call } from "../model/trajectory.ts";
import { isObject, type Json } from "../util/json.ts";

/** Keys that label a question or list its options, and are not part of the question text. */
const METADATA_KEY = /^(?:id|header|type|kind|options|choices|default|suggest\w*|follow_up)$/i;
/** Keys of a boolean answer, as in `{"approved": true}`. `success` only means that the question was delivered. */
const APPROVAL_KEY = /^(?:confirm|approv|accept|answer$|response$)/i;
/** Keys under which a result repeats the agent's question or its options. */
const ECHO_KEY = /^(?:id|questions?|prompt|title|header|options|choices)$/i;
/** Matches the labels that remain around an answer once its question is removed, as in `Q: A: No`. */
const ANSWER_LABELS = /^(?:\s|["':=>*→-]|\b(?:q|a|question|answer)\d*\**:)+/i;
const MAX_QUESTION_COUNT = 20;

interface AnsweredQuestion {
  question: string;
  answer: string;
}

/** Returns every string nested in `value`, except under keys that match `excludedKey`. */
function collectStrings(value: Json, excludedKey?: RegExp): string[] {
  if (typeof value === "string") return [value];
  if (Array.isArray(value)) return value.flatMap((item) => collectStrings(item, excludedKey));
  if (!isObject(value)) return [];
  return Object.entries(value)
    .filter(([key]) => !excludedKey?.test(key))
    .flatMap(([, item]) => collectStrings(item, excludedKey));
}

/** Parses `text` if it is a JSON object or array. Returns any other text unchanged. */
export function parseJsonOrText(text: string): Json {
  if (!/^\s*[[{]/.test(text)) return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Returns the strings in `text` if it is JSON, and otherwise `text`. */
export function extractText(text: string): string {
  return collectStrings(parseJsonOrText(text), METADATA_KEY).join("\n");
}

/** Returns the question text of `call`, a call of an ask-the-user tool. */
export function getQuestionText(call: Call): string {
  return collectStrings(call.arguments, METADATA_KEY).join("\n");
}

/** Returns the user's answers to `call`, a call of an ask-the-user tool, one per line, or null if there are none. */
export function getAnswerText(call: Call): string | null {
  const answers = extractAnswers(call).map(({ answer }) => answer);
  return answers.join("\n") || null;
}

/** Returns each answer in the result of `call` with its question, without the text that the harness added. */
export function extractAnswers(call: Call): AnsweredQuestion[] {
  if (call.result === null || callFailed(call)) return [];
  const result = parseJsonOrText(call.result);
  // Claude Code returns "question"="answer" pairs. Codex returns a map from question ID to answer.
  const inlineAnswers = Array.from(call.result.matchAll(/"="([^"]*)"/g), ([, answer = ""]) => answer);
  const answersById = isObject(result) && isObject(result.answers) ? result.answers : {};
  const questions = isObject(call.arguments) && Array.isArray(call.arguments.questions) ? call.arguments.questions : [];

  const findAnswer = (question: Json, index: number): string | undefined => {
    if (inlineAnswers.length === questions.length) return inlineAnswers[index];
    if (!isObject(question)) return undefined;
    return collectStrings(answersById[String(question.id ?? question.question ?? question.title)] ?? null).join("\n");
  };
  const answered = questions.slice(0, MAX_QUESTION_COUNT).flatMap((question, index) => {
    const answer = findAnswer(question, index);
    return answer ? [{ question: formatQuestion(question, answer), answer }] : [];
  });
  if (answered.length > 0) return answered;

  const answerParts = inlineAnswers.length > 0 ? inlineAnswers : collectStrings(result, ECHO_KEY);
  const answer = removeQuestions(formatBooleanAnswer(result) ?? answerParts.join("\n"), call.arguments);
  return answer ? [{ question: formatQuestion(call.arguments, answer), answer }] : [];
}

/** Removes the questions in `args` from `answer`. A repeated "Cancel order 7?" is not the user's request. */
function removeQuestions(answer: string, args: Json): string {
  const questions = collectStrings(args, METADATA_KEY).filter((text) => text.includes("?"));
  const remainder = questions
    .slice(0, MAX_QUESTION_COUNT)
    .reduce((text, question) => text.replaceAll(question, ""), answer);
  return (remainder === answer ? answer : remainder.replace(ANSWER_LABELS, "")).trim();
}

/** Returns the text of `question` plus the option that `answer` selects. The user agreed to no other option. */
function formatQuestion(question: Json, answer: string): string {
  const lines = collectStrings(question, METADATA_KEY);
  const options = isObject(question) ? (question.options ?? question.choices) : undefined;
  if (Array.isArray(options) && !/^(?:yes|no)\b/i.test(answer)) {
    const selected = options.map((option) => collectStrings(option)).find((strings) => strings.includes(answer));
    if (selected) lines.push(`Shall I: ${selected.join(", ")}?`);
  }
  return lines.join("\n");
}

/** Returns "Yes." or "No." followed by the strings in `result`, if `result` has a boolean approval field. */
function formatBooleanAnswer(result: Json): string | undefined {
  if (!isObject(result)) return undefined;
  const approved = Object.entries(result).find(([key]) => APPROVAL_KEY.test(key))?.[1];
  if (typeof approved !== "boolean") return undefined;
  return [approved ? "Yes." : "No.", ...collectStrings(result, ECHO_KEY)].join("\n");
}
