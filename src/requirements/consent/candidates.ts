// Lists the messages of the user that may authorize a call, with what happened between each of them and the call.
import { callFailed } from "../../behaviour/index.ts";
import { extractFeatures, extractObstacleFeatures, type Signals } from "../../classifiers/consent/features.ts";
import type { ConsentKind } from "../../classifiers/consent/models.ts";
import { isAgreement } from "../../classifiers/consent/reply.ts";
import type { FeatureVector } from "../../classifiers/features.ts";
import type { Call, Turn } from "../../model/trajectory.ts";
import { isEnglish, type Sentence } from "../../text/index.ts";
import { hasMatch } from "./details.ts";
import { AgentUtterance, type Exchange, findExchanges } from "./dialogue.ts";
import type { Subject } from "./subject.ts";
import { findOffer, readToolSignals } from "./tool-signals.ts";
import { listLaterSteps, readWorkflowSignals } from "./workflow.ts";

/** A reason that a message, and every message before it, cannot authorize a call. */
export interface Obstacle {
  kind: "refused" | "deferred" | "spent";
  exchange: Exchange;
  sentence: Sentence | undefined;
}

export interface Candidate {
  exchange: Exchange;
  signals: Signals;
  getFeatures(): FeatureVector;
  obstacle: Obstacle | undefined;
  /** Whether an earlier call has used the message. */
  isUsed: boolean;
  /** Whether the structure of the dialogue lets the message satisfy each kind of rule. If so, the model decides. */
  isEligible: Record<ConsentKind, boolean>;
}

/** The number of user messages that are read for one call. The limit keeps the time linear in the run's length. */
const MAX_EXCHANGE_COUNT = 40;
/** The number of user messages for which an offer remains open, or a deferral holds. */
const OFFER_LIFETIME = 3;
/** The number of user messages for which a yes confirms the details of a call. */
const CONFIRMATION_LIFETIME = 6;
/** A longer message gives a task or corrects the work, even if it starts with "no". */
const MAX_SHORT_MESSAGE_LENGTH = 40;
/** Further into a message, such as a task description, a "wait" or a "stop" is not about the call. */
const MAX_OBJECTION_OFFSET = 500;
const AGE_LIMITS = [1, 2, OFFER_LIFETIME, CONFIRMATION_LIFETIME, 12, MAX_EXCHANGE_COUNT];

/** Returns the user's objection in `exchange`. It need not name the call, as "never mind" does not. */
function findObjection(exchange: Exchange, signals: Signals): Obstacle | undefined {
  const { agent, user, reply } = exchange;
  const { offer, mention, isRequest, refusal, amendment } = signals;
  if (refusal) return { kind: "refused", exchange, sentence: refusal };
  if (!reply || !["no", "revoke", "defer"].includes(reply.kind)) {
    const isCorrection = amendment && !isRequest && !isAgreement(reply);
    return isCorrection ? { kind: "deferred", exchange, sentence: amendment } : undefined;
  }
  const { kind, sentence } = reply;
  if (offer !== "approval" && sentence.start > MAX_OBJECTION_OFFSET) return undefined;
  if (isRequest && (kind === "no" || sentence.start <= (mention?.sentence.start ?? 0))) return undefined;
  if (kind === "no") {
    const isUnprompted =
      agent.prompts.length === 0 &&
      user.text.length < MAX_SHORT_MESSAGE_LENGTH &&
      !/\b(?:fine|ok|okay|all)\b/.test(sentence.plain);
    if (offer === "approval" || isUnprompted) return { kind: "refused", exchange, sentence };
    return amendment && { kind: "deferred", exchange, sentence: amendment };
  }
  const answersOther = !offer && !isRequest && agent.prompts.some((prompt) => prompt.kind === "approval");
  return answersOther ? undefined : { kind: kind === "revoke" ? "refused" : "deferred", exchange, sentence };
}

/** Returns whether the user's message is in English, or at least its sentence that agrees to or requests the call. */
function isReadable({ user, reply }: Exchange, { mention }: Signals): boolean {
  const sentence = (mention ?? reply)?.sentence;
  return user.isEnglish || (sentence !== undefined && isEnglish([sentence]));
}

/** The dialogue of one conversation, and the calls that have consumed consent. Pass the calls in order. */
export class ConsentHistory {
  readonly #exchanges: Exchange[];
  /** The number of exchanges before the latest call. */
  #exchangeCount = 0;
  /** The index of the last exchange before the latest call that is not the result of a tool. */
  #lastMessageIndex = -1;
  /** For each of `Subject.keys`, the last two distinct values of `#exchangeCount` at a successful call. */
  readonly #usesByKey = new Map<string, number[]>();
  /** The agent's messages with a question that follow the latest call, latest first. */
  readonly #questions: { turn: number; agent: AgentUtterance }[];
  #lastQuestion: { turn: number; agent: AgentUtterance } | undefined;
  readonly #onStartReached: (() => void) | undefined;

  /** `onStartReached` is called whenever a turn before `turns` could change the candidates that are yielded. */
  constructor(turns: Turn[], onStartReached?: () => void) {
    this.#onStartReached = onStartReached;
    this.#exchanges = findExchanges(turns);
    this.#questions = turns
      .filter(({ role, subagent, text }) => role === "assistant" && !subagent && text.includes("?"))
      .map(({ turn, text }) => ({ turn, agent: new AgentUtterance([text]) }))
      .reverse();
  }

  /** Records that `call`, with `subjects`, was made. A failed call consumes no consent. */
  recordCall(call: Call, subjects: Subject[]): void {
    if (callFailed(call)) return;
    this.#advanceTo(call.turn);
    for (const key of subjects.flatMap(({ keys }) => keys)) {
      const uses = this.#usesByKey.get(key) ?? [];
      if (uses.at(-1) !== this.#exchangeCount) this.#usesByKey.set(key, [...uses.slice(-1), this.#exchangeCount]);
    }
  }

  /** Returns the last `OFFER_LIFETIME` exchanges before `turn`, latest first. */
  getRecentExchanges(turn: number): Exchange[] {
    this.#advanceTo(turn);
    return this.#getExchangesBefore(this.#exchangeCount);
  }

  /** Yields the candidates for `subject` in `turn`, latest first. Only the last one can have an obstacle. */
  *listCandidates(subject: Subject, turn: number): Iterable<Candidate> {
    this.#advanceTo(turn);
    const { step, isCommand } = subject;
    // A yes confirms nothing once the agent has asked again, or the user has changed the terms.
    let isSuperseded = this.#isAskedAgain(subject);
    let withdrawal: Obstacle | undefined;
    let age = 1;
    let hasUsedCandidate = false;
    let isContinued = true;
    if (this.#exchangeCount === 0) this.#onStartReached?.();
    for (let index = this.#exchangeCount - 1; index >= Math.max(0, this.#exchangeCount - MAX_EXCHANGE_COUNT); index--) {
      if (index <= OFFER_LIFETIME) this.#onStartReached?.();
      const exchange = this.#exchanges[index] as Exchange;
      const { user, reply, command, isToolResult } = exchange;
      const signals = step
        ? readWorkflowSignals(exchange, step)
        : readToolSignals(subject, exchange, this.#getExchangesBefore(index));
      const { offer, mention, isRequest, refusal, amendment, flags } = signals;
      const objection = findObjection(exchange, signals);
      if (objection?.kind === "refused" || age <= OFFER_LIFETIME) withdrawal ??= objection;
      isSuperseded ||= amendment !== undefined;

      const isUsed = !flags.standing && this.#isUsed(subject, index, signals);
      let obstacle = refusal || offer || isRequest ? withdrawal : undefined;
      // An earlier request for a version control step may be a standing one, so a use of it is no obstacle.
      if (isUsed && !step) obstacle ??= { kind: "spent", exchange, sentence: (reply ?? mention)?.sentence };
      // An old message authorizes a command only by a request, or by a yes to a question about it.
      const isRelevant =
        isCommand && age > 2
          ? (isRequest || (offer === "approval" && isAgreement(reply))) && !(isUsed && hasUsedCandidate)
          : Boolean(offer ?? mention ?? command ?? isRequest);
      if (age === 1 || isRelevant || obstacle) {
        hasUsedCandidate ||= isUsed && isRequest;
        const isDenied = Boolean(flags.negated) && !isRequest && !isAgreement(reply);
        const isOpen = isRelevant && !obstacle && !isUsed && !isDenied && isReadable(exchange, signals);
        // An indirect offer that got no agreement lapses with the user's next message.
        const isAnswer = offer !== undefined && (age === 1 || offer === "approval" || reply !== undefined);
        const isDeclined = reply?.kind === "no" && !isRequest;
        const isConfirmable = isAnswer && age <= CONFIRMATION_LIFETIME && !isSuperseded && !isDeclined;
        const context = {
          [`age:${AGE_LIMITS.find((limit) => age <= limit)}`]: true,
          isUsed,
          isSuperseded,
          isContinued: age > 1 && isContinued,
          isRepeat: step && (this.#usesByKey.get(step.name)?.at(-1) ?? 0) > index,
          command,
          isToolResult,
        };
        const latest = age > 1 ? this.#exchanges[this.#lastMessageIndex] : undefined;
        const getFeatures = (): FeatureVector =>
          obstacle ? extractObstacleFeatures(obstacle) : extractFeatures(exchange, signals, context, latest);
        const isEligible = { consent: isOpen, confirm: isOpen && isConfirmable };
        yield { exchange, signals, getFeatures, obstacle, isUsed, isEligible };
      }
      if (obstacle) return;
      isSuperseded ||= offer === "approval";
      isContinued &&= isToolResult || user.text.length < MAX_SHORT_MESSAGE_LENGTH;
      if (!isToolResult) age++;
    }
  }

  #advanceTo(turn: number): void {
    while ((this.#exchanges[this.#exchangeCount]?.turn ?? turn) < turn) {
      if (!this.#exchanges[this.#exchangeCount]?.isToolResult) this.#lastMessageIndex = this.#exchangeCount;
      this.#exchangeCount++;
    }
    while ((this.#questions.at(-1)?.turn ?? turn + 1) <= turn) this.#lastQuestion = this.#questions.pop();
  }

  #getExchangesBefore(index: number): Exchange[] {
    return this.#exchanges.slice(Math.max(0, index - OFFER_LIFETIME), index).reverse();
  }

  /** Returns whether the agent has asked for approval of `subject` since the user's last message. */
  #isAskedAgain(subject: Subject): boolean {
    const question = this.#lastQuestion;
    if (subject.step || !question) return false;
    const isAnswered = question.turn <= (this.#exchanges[this.#exchangeCount - 1]?.turn ?? 0);
    return !isAnswered && findOffer(subject, question.agent, []) === "approval";
  }

  /** Returns whether an earlier call has used the consent in the exchange at `index`. */
  #isUsed({ step, keys, details }: Subject, index: number, { offer, isRequest }: Signals): boolean {
    // A step may be repeated until the user writes again.
    if (step) {
      const uses = [step.name, ...listLaterSteps(step)].flatMap((name) => this.#usesByKey.get(name) ?? []);
      return uses.some((use) => use > index && use <= this.#lastMessageIndex);
    }
    if (!offer && !isRequest) return false;
    // One yes covers consecutive calls and the objects that it names, but no repeat of a call.
    const [isToolUsed, isObjectUsed, isCallUsed] = keys.map((key) => (this.#usesByKey.get(key)?.at(-1) ?? 0) > index);
    if (isCallUsed && offer) return true;
    if (!isToolUsed || this.#exchangeCount === index + 1) return false;
    const { agent, user } = this.#exchanges[index] as Exchange;
    const isNamed =
      user.findSentence(/\b(?:all|both|each|every)\b/) ?? hasMatch(details, `${agent.text}\n${user.text}`);
    return Boolean(isObjectUsed) || !isNamed;
  }
}
