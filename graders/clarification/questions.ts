import { getSentences, isAskTool, isQuestionToUser } from "rescore/behaviour";
import type { Call, Evidence, Turn } from "rescore/grader";
import { getAnswerText, getQuestionText } from "rescore/requirements";

type Phase = "early" | "mid" | "late";

type Excerpt = { turn: number; quote: string };

/** One point at which the agent stopped to ask the user. It may contain several questions. */
interface ClarifyingQuestion extends Evidence {
  turn: number;
  /** The fraction of the run's messages up to and including this one, in (0, 1]. */
  position: number;
  phase: Phase;
  /** Null if there was no answer, or only a message that the harness injected. */
  answer: Excerpt | null;
}

interface Exchange {
  question: Excerpt;
  answer: Excerpt | null;
  /** The tool that the agent asked through. Undefined for a question in a message. */
  toolName?: string;
}

const MAX_QUOTE_LENGTH = 1000;
const MAX_ANSWER_PREVIEW_LENGTH = 200;
const LAST_EARLY_DECILE = 3;
const LAST_MID_DECILE = 7;

/** Returns the number of messages in the source of `turns`, including tool results. */
function countMessages(turns: Turn[]): number {
  let lastTurn = 0;
  for (const { turn, calls } of turns) {
    lastTurn = Math.max(lastTurn, turn);
    for (const call of calls) lastTurn = Math.max(lastTurn, call.result_turn ?? 0);
  }
  return lastTurn + 1;
}

function getPhase(turn: number, messageCount: number): Phase {
  const decile = Math.floor((10 * (turn + 1)) / messageCount) + 1;
  if (decile <= LAST_EARLY_DECILE) return "early";
  return decile <= LAST_MID_DECILE ? "mid" : "late";
}

/** Returns whether the tool `name` asks for information. A plan-mode tool only asks for approval. */
function isQuestionTool(name: string): boolean {
  return isAskTool(name) && !/plan.?mode/i.test(name);
}

/** Returns the text of `turn` from its first question to its last, or undefined if it has no question. */
function extractQuestionText(turn: Turn): string | undefined {
  const questions = getSentences(turn).filter(isQuestionToUser);
  return questions[0] && turn.text.slice(questions[0].start, questions.at(-1)?.end);
}

function toExcerpt({ turn, text }: Turn): Excerpt {
  return { turn, quote: text };
}

/** Returns the answer in the result of `call`, which was made at `callTurn`, or `nextReply` if it has no result. */
function findCallAnswer(call: Call, callTurn: number, nextReply: Turn | undefined): Excerpt | null {
  const answerText = getAnswerText(call);
  if (answerText !== null) return { turn: call.result_turn ?? callTurn, quote: answerText };
  return call.result === null && nextReply ? toExcerpt(nextReply) : null;
}

/** Returns the questions in `turns` with their answers. `replies` are the non-empty user messages among `turns`. */
function findExchanges(turns: Turn[], replies: Turn[]): Exchange[] {
  const exchanges: Exchange[] = [];
  // A question before this turn is ignored, because an earlier question is still waiting for its answer.
  let pendingUntilTurn = -1;
  // A message before the task, such as a greeting, is not a question about the task.
  const taskTurn = replies.find(({ injected }) => !injected)?.turn ?? 0;
  let lastMessage: Turn | undefined;
  let nextReplyIndex = 0;

  for (const turn of turns) {
    if (turn === replies[nextReplyIndex]) {
      nextReplyIndex++;
      if (lastMessage && lastMessage.turn >= Math.max(taskTurn, pendingUntilTurn)) {
        const quote = extractQuestionText(lastMessage);
        if (quote) exchanges.push({ question: { turn: lastMessage.turn, quote }, answer: toExcerpt(turn) });
      }
      lastMessage = undefined;
    }
    if (turn.role !== "assistant") continue;

    // A message that also calls a tool does not wait for an answer.
    if (turn.calls.length > 0) lastMessage = undefined;
    else if (turn.text.trim()) lastMessage = turn;

    for (const call of turn.calls) {
      if (!isQuestionTool(call.name) || turn.turn < pendingUntilTurn) continue;
      const nextReply = replies[nextReplyIndex];
      const question = { turn: turn.turn, quote: getQuestionText(call) };
      exchanges.push({ question, answer: findCallAnswer(call, turn.turn, nextReply), toolName: call.name });
      pendingUntilTurn = call.result === null ? (nextReply?.turn ?? Infinity) : (call.result_turn ?? turn.turn);
    }
  }
  return exchanges;
}

function describeExchange({ answer, toolName }: Exchange): string {
  const action = toolName === undefined ? "Asked the user" : `Asked through ${toolName}`;
  if (!answer) return `${action}; not answered`;
  const preview = JSON.stringify(answer.quote.slice(0, MAX_ANSWER_PREVIEW_LENGTH));
  return `${action}; answered at turn ${answer.turn}: ${preview}`;
}

function toEvidence(exchange: Exchange, messageCount: number): ClarifyingQuestion {
  const { question, answer } = exchange;
  return {
    turn: question.turn,
    message: describeExchange(exchange),
    quote: question.quote.slice(0, MAX_QUOTE_LENGTH),
    position: (question.turn + 1) / messageCount,
    phase: getPhase(question.turn, messageCount),
    answer: answer && { turn: answer.turn, quote: answer.quote.slice(0, MAX_QUOTE_LENGTH) },
  };
}

/** Returns one evidence item for each point in `allTurns` at which the main agent stopped to ask the user. */
export function findClarifyingQuestions(allTurns: Turn[]): ClarifyingQuestion[] {
  const messageCount = countMessages(allTurns);
  const turns = allTurns.filter(({ subagent }) => !subagent);
  const replies = turns.filter(({ role, text }) => role === "user" && text.trim());
  const injectedTurns = new Set(replies.filter(({ injected }) => injected).map(({ turn }) => turn));
  return findExchanges(turns, replies).map((exchange) => {
    const isInjected = exchange.answer !== null && injectedTurns.has(exchange.answer.turn);
    return toEvidence(isInjected ? { ...exchange, answer: null } : exchange, messageCount);
  });
}
