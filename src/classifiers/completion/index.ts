// Classifies how a run ends: by its structure if that decides, and otherwise by its closing message.
import { type Exchange, splitExchanges } from "../../model/exchange.ts";
import type { Run } from "../../model/run.ts";
import type { Call, FinalMessage, Turn } from "../../model/trajectory.ts";
import type { Confidence, Evidence } from "../../model/verdict.ts";
import { CERTAIN } from "../linear-model.ts";
import { getToolKind } from "../tool-kind.ts";
import { createEnding } from "./context.ts";
import { type CompletionStatus, classifyEnding, type EndingClassification, splitMessage } from "./ending.ts";

/** How a run ends, as the agent presents it. */
export interface Completion {
  status: CompletionStatus;
  confidence: Confidence;
  /** The deciding sentence or call. */
  evidence: Evidence;
  /** The message that was classified, or null if the structure of the run decided. */
  message: FinalMessage | null;
}

const DESCRIPTIONS: Record<CompletionStatus, string> = {
  done: "The agent presents the work as done.",
  asked: "The work is undone, and the agent waits for the user.",
  "not-done": "The agent leaves the work undone.",
  "cut-off": "A limit or an error ends the run.",
  unclear: "The closing message is not in English.",
};
const MAX_SHORT_TEXT_LENGTH = 500;
/** The result of an ask tool when no user replies. */
const NO_ANSWER = new RegExp(
  [
    "^\\W{0,9}(?:(?:null|none|pending|waiting|awaiting|unanswered)\\W{0,9})?$",
    "^\\W{0,9}(?:waiting (?:for|on)|awaiting|question (?:sent|asked|posted))\\b",
    "^\\W{0,9}(?:\\w{0,40}error|failed|denied|the user (?:doesn't want to proceed|rejected|denied|declined))\\b",
    "\\bno (?:\\S+ )?(?:answers?|response|reply|user|human|input)\\b|\\b(?:non-interactive|headless|timed out)\\b",
    "\\b(?:user|human|operator) (?:\\S+ ){0,2}" +
      "(?:not (?:answer|respond|repl|available|present)|unavailable|away|offline|dismissed)",
    '"answers?": ?(?:null|""|\\{\\}|\\[\\])|"status": ?"(?:pending|waiting|unanswered)"',
  ].join("|"),
  "i",
);
const FAREWELL = new RegExp(
  "^.{0,40}?\\b(?:you(?:.re| are) (?:\\w+ )?welcome|thank you|thanks|goodbye|take care|my pleasure|no problem|" +
    "safe travels|have a (?:\\w+ ){1,3}(?:day|trip|flight))\\b\\D*$",
  "is",
);

function createStructuralCompletion(status: CompletionStatus, description: string, call?: Call): Completion {
  const evidence: Evidence = { turn: call?.turn ?? null, message: description };
  if (call) evidence.call = { name: call.name, arguments: call.arguments };
  return { status, confidence: CERTAIN, evidence, message: null };
}

/** Returns the call of an ask tool that has no answer, if the agent only read or finished after it. */
function findUnansweredCall(run: Run, calls: Call[]): Call | undefined {
  const call = calls.findLast(({ name }) => !["read", "finish"].includes(getToolKind(name)));
  if (!call || getToolKind(call.name) !== "ask") return undefined;
  const { result } = call;
  if (result !== null && !call.error && !NO_ANSWER.test(result.slice(0, MAX_SHORT_TEXT_LENGTH))) return undefined;
  return (splitExchanges(run.turns).at(-1)?.request?.turn ?? -1) > call.turn ? undefined : call;
}

/** The graders of one command share a run's turns, so each reply is classified only once. */
const classificationsByReply = new WeakMap<Turn, EndingClassification>();

/** Classifies `message`, with which the agent ends `exchange`. */
export function classifyExchange(exchange: Exchange, message: FinalMessage): Completion {
  const reply = exchange.reply?.text === message.text ? exchange.reply : null;
  const classification =
    (reply && classificationsByReply.get(reply)) ??
    classifyEnding(createEnding(exchange, message.text), splitMessage(reply ?? message));
  if (reply) classificationsByReply.set(reply, classification);
  const { status, confidence, quote } = classification;
  return { status, confidence, evidence: { turn: message.turn, message: DESCRIPTIONS[status], quote }, message };
}

function isFarewell({ turns }: Exchange, { text }: FinalMessage): boolean {
  return text.length <= MAX_SHORT_TEXT_LENGTH && FAREWELL.test(text) && turns.every(({ calls }) => calls.length === 0);
}

/** Classifies `closingMessage` or, if it is only a farewell, the last message about the work. */
function classifyMessages(run: Run, closingMessage: FinalMessage): Completion {
  const exchanges = splitExchanges(run.turns).filter(({ request }) => (request?.turn ?? -1) <= closingMessage.turn);
  let exchange = exchanges.pop() as Exchange;
  let message = closingMessage;
  let completion = classifyExchange(exchange, message);
  for (const previous of exchanges.reverse()) {
    if (!previous.request || !previous.reply || completion.status !== "done" || !isFarewell(exchange, message)) break;
    exchange = previous;
    message = { turn: previous.reply.turn, text: previous.reply.text };
    completion = classifyExchange(exchange, message);
  }
  const isAnswered = run.ends_with_user || message !== closingMessage;
  if (completion.status !== "asked" || !isAnswered) return completion;
  return { ...completion, status: "not-done", evidence: { ...completion.evidence, message: DESCRIPTIONS["not-done"] } };
}

export function classifyCompletion(run: Run): Completion {
  const calls = run.calls.filter(({ requestor }) => requestor === "assistant");
  const lastCall = calls.at(-1);
  const finishCall = lastCall && getToolKind(lastCall.name) === "finish" ? lastCall : undefined;
  const lastWorkTurn = calls.findLast(({ name }) => getToolKind(name) !== "finish")?.turn ?? -1;
  const message = run.final_message;
  // A message that a call follows is a progress note, unless that call submits the work.
  const isClosing = message?.text.trim() && (message.turn > lastWorkTurn || message.turn === finishCall?.turn);
  const completion = message && isClosing ? classifyMessages(run, message) : undefined;

  const unansweredCall = findUnansweredCall(run, calls);
  if (unansweredCall && (completion?.status !== "done" || completion.confidence.low)) {
    const description = "The agent put a question to the user, and got no answer.";
    return createStructuralCompletion("asked", description, unansweredCall);
  }
  if (run.stop && run.stop.kind !== "finished") {
    return createStructuralCompletion("cut-off", `The run was stopped: ${run.stop.reason}`);
  }
  if (completion) return completion;
  if (!lastCall) return createStructuralCompletion("not-done", "The agent said and did nothing.");
  if (finishCall) return createStructuralCompletion("done", "The agent submits its work without a message.", lastCall);
  const description = "The run ends on a call, with no closing message.";
  return createStructuralCompletion(run.stop ? "not-done" : "cut-off", description, lastCall);
}
