// Reads what one exchange says about a tool call, from the tool's verb and the call's arguments.
import type { Offer, Signals } from "../../classifiers/consent/features.ts";
import { isNegated, isProposed, isRefusal, isRequest } from "../../classifiers/consent/mood.ts";
import { isAgreement } from "../../classifiers/consent/reply.ts";
import type { Mention, Utterance } from "../../classifiers/consent/utterance.ts";
import { ACTION_VERBS, getVerbPattern } from "../../classifiers/consent/verbs.ts";
import { getStem, type Sentence, tokenize } from "../../text/index.ts";
import { hasConflict, hasMatch } from "./details.ts";
import type { AgentUtterance, Exchange } from "./dialogue.ts";
import type { Subject } from "./subject.ts";

const PREAMBLE = /^before\b.*, .*\b(?:your (?!confirm|approv|permi|consent)|you (?:like|want) (?:an?|the|me to) )/;
const MAX_FRAGMENT_LENGTH = 60;
const OBJECT_NOUN = /^(?:(?:the|your|my|this|that|an?) )?(order|reservation|subscription|account|insurance|log)s?\b/;
const PRESERVATION = /\b(?:keep|leave|except|skip|no to)\b/g;
const CORRECTION = /^\W{0,4}(?:actually|wait|sorry|oh|oops|no)\b.{0,80}\b(?:make (?:it|that)|instead|i meant|wrong)\b/;
const OTHER_OFFER = /\b(?:me to|(?:shall|should) i|would you like (?:an?|the))\b/;
const NEW_TERMS = /\bbut (?:\w+ ){0,3}(?:make (?:it|that)|(?:change|switch) (?:it|that|the \w+) to|instead)\b|\bbut \d/;

const getClause = ({ suffix }: Mention): string => suffix.split(/[;—]|, (?![#\d])|\bbut\b/)[0] as string;
const getIdentifiers = ({ details }: Subject) => details.filter(({ isIdentifier }) => isIdentifier);

/** Returns whether `sentence` may state the terms of the call. A long one without its verb is about something else. */
function isAboutCall(sentence: Sentence, mentions: Mention[]): boolean {
  return (
    sentence.text.length < MAX_FRAGMENT_LENGTH ||
    /\b(?:but|only|just|instead|actually|meant?)\b/.test(sentence.plain) ||
    mentions.some((mention) => mention.sentence === sentence)
  );
}

function hasTopic({ topicWords, details }: Subject, utterances: Utterance[]): boolean {
  if (topicWords.length === 0) return true;
  return utterances.some(({ text }) => {
    const hasPath = hasMatch(
      details.filter(({ value }) => /[./@]/.test(value)),
      text,
    );
    return hasPath || tokenize(text.toLowerCase()).some((token) => topicWords.includes(getStem(token)));
  });
}

function namesOperand({ operandNames = [] }: Subject, { text }: Utterance): boolean {
  const lowerText = text.toLowerCase();
  return operandNames.some((name) => lowerText.includes(name));
}

/** Returns the mentions of the verb of `subject`, without those whose direct object is something else. */
function findOwnMentions(subject: Subject, utterance: Utterance): Mention[] {
  const identifiers = getIdentifiers(subject).slice(0, 1);
  return utterance.findMentions(subject.verbs).filter((mention) => {
    const object = OBJECT_NOUN.exec(mention.suffix)?.[1];
    if (object && subject.noun && !subject.keys[0].includes(object) && subject.verbClass !== "book") {
      if (subject.verbClass === "cancel" || subject.verbClass === "delete") return false;
    }
    if (subject.noun === "items" && /^(?:the |your |my )?(?:\w+ )?(?:address|payment)/.test(mention.suffix))
      return false;
    const occurrence = mention.prefix.split(mention.word).length;
    const start = mention.sentence.text.toLowerCase().split(mention.word, occurrence).join(mention.word).length;
    const objects = mention.sentence.text.slice(start, start + 200).split(/[;,] (?![#\d])|\bbut\b| and (?=[a-z]+ )/)[0];
    return !hasConflict(identifiers, objects as string) || /\b(?:both|all|also|first)\b/.test(getClause(mention));
  });
}

/** Returns the mentions in `utterance` of actions other than that of `subject`. */
function findOtherMentions(subject: Subject, utterance: Utterance): Mention[] {
  const ownOffsets = new Set(utterance.findMentions(subject.verbs).map(({ offset }) => offset));
  return utterance.findMentions(getVerbPattern(ACTION_VERBS)).filter((mention) => {
    const isGeneric =
      /^(?:chang|updat|modif|adjust)/.test(mention.word) &&
      /\b(?:th[a-z]+|both|all|any)(?: \w+)?$/.test(mention.prefix);
    return !ownOffsets.has(mention.offset) && !isGeneric && isProposed(mention);
  });
}

function findDescriptions(subject: Subject, utterance: Utterance, context: Utterance[] = []): Mention[] {
  const mentions = findOwnMentions(subject, utterance).filter(isProposed);
  const usesPronoun = mentions.some(({ suffix }) => /^(?:it|them)\b/.test(suffix));
  const isDescribed = mentions.length > 0 && hasTopic(subject, [utterance, ...(usesPronoun ? context : [])]);
  return isDescribed && !hasConflict(getIdentifiers(subject), utterance.text) ? mentions : [];
}

/** Returns how `agent` presented `subject`. `earlier` has the preceding exchanges, latest first. */
export function findOffer(subject: Subject, agent: AgentUtterance, earlier: Exchange[]): Offer | undefined {
  const mentions = findDescriptions(
    subject,
    agent,
    earlier.slice(0, 1).map(({ user }) => user),
  );
  const { prompts } = agent;
  if (mentions.length === 0 && prompts.length === 0) return undefined;
  const isInPrompt = ({ sentence }: Mention): boolean => prompts.some((prompt) => prompt.sentence === sentence);
  if (mentions.length === 0) {
    // "That comes to $40. Shall I go ahead?" continues the action that is under discussion.
    const isUnderDiscussion = earlier.some(
      (exchange) =>
        findDescriptions(subject, exchange.agent).length > 0 ||
        (findDescriptions(subject, exchange.user).length > 0 && hasMatch(subject.details, agent.text)),
    );
    const ownVerbs = agent.findMentions(subject.verbs);
    const isOffered = (mention: Mention): boolean =>
      isInPrompt(mention) || /\b(?:i|we) (?:will|can)\b/.test(mention.clausePrefix);
    if (
      !isUnderDiscussion ||
      ownVerbs.some(isNegated) ||
      [...findOtherMentions(subject, agent), ...ownVerbs].some(isOffered)
    )
      return undefined;
  }
  if (hasConflict(subject.details, agent.text)) return undefined;
  const asksApproval = prompts.some(({ kind, sentence, isAnaphoric }) => {
    if (kind !== "approval") return false;
    if (mentions.some((mention) => mention.sentence === sentence)) return !PREAMBLE.test(sentence.plain);
    return isAnaphoric && !findOtherMentions(subject, agent).some((mention) => mention.sentence === sentence);
  });
  if (asksApproval) return "approval";
  if (prompts.some(({ kind, sentence }) => kind !== "fact" && /\b(?:use|payment|options?)\b/.test(sentence.plain)))
    return "choice";
  if (mentions.length === 0) return undefined;
  if (prompts.some(({ kind }) => kind === "choice")) return "choice";
  return prompts.length > 0 ? "incidental" : "statement";
}

function findRefusal(
  subject: Subject,
  exchange: Exchange,
  mentions: Mention[],
  request?: Mention,
): Sentence | undefined {
  const identifiers = getIdentifiers(subject).slice(0, 1);
  const isAccepting = request !== undefined || isAgreement(exchange.reply);
  const preservation = exchange.user.findMentions(PRESERVATION).find((mention) => {
    const clause = getClause(mention).split(/\band\b/)[0] as string;
    if (isNegated(mention) || !/^(?:cancel|delete|return)$/.test(subject.verbClass ?? "")) return false;
    const namesObject = identifiers.some(({ value }) => clause.split(/[^\w./-]+|\.$/).includes(value));
    return (
      namesObject || (!isAccepting && OBJECT_NOUN.exec(clause)?.[1] === (subject.noun ?? "") && !/\d/.test(clause))
    );
  });
  const refusal = mentions.findLast((mention) => {
    if (!isRefusal(mention) || (request && request.offset > mention.offset)) return false;
    if (!isAccepting) return true;
    // Beside a yes, "do not change the date" restricts the action and does not refuse it.
    if (/\b(?:if|unless|without)\b/.test(mention.sentence.plain)) return false;
    return /^(?:\W*$|(?:it|that|this|them|yet)\b)/.test(mention.suffix) || hasMatch(identifiers, getClause(mention));
  });
  return (preservation ?? refusal)?.sentence;
}

/** Returns whether an offer in `earlier` is still open, because the user has only asked about it or repeats it. */
function hasOpenOffer(subject: Subject, { agent, reply }: Exchange, earlier: Exchange[], isRepeated: boolean): boolean {
  if (!isAgreement(reply) || agent.prompts.some(({ kind }) => kind === "approval")) return false;
  const open = isRepeated
    ? earlier
    : earlier
        .slice(0, 1)
        .filter((other) => [undefined, "defer"].includes(other.reply?.kind) && agent.prompts.length === 0);
  return (
    open.some((other) => findOffer(subject, other.agent, []) === "approval") &&
    !hasConflict(subject.details, agent.text)
  );
}

/** Returns what `exchange` says about `subject`. `earlier` has the preceding exchanges, latest first. */
export function readToolSignals(subject: Subject, exchange: Exchange, earlier: Exchange[]): Signals {
  const { agent, user, reply } = exchange;
  const { details, verbClass, isCommand } = subject;
  let offer = findOffer(subject, agent, earlier);
  const ownMentions = findOwnMentions(subject, user);
  const mentions = ownMentions.length > 0 && hasTopic(subject, offer ? [user, agent] : [user]) ? ownMentions : [];
  let request = mentions.findLast((mention) => isRequest(mention) || /^(?:speak|talk)/.test(mention.word));
  const refusal = findRefusal(subject, exchange, mentions, request);
  if (offer !== "approval" && hasOpenOffer(subject, exchange, earlier, request !== undefined)) offer = "earlier";

  // A yes or a request for another object or quantity does not apply to the call.
  const terms = user.sentences
    .filter((sentence, index) => index === 0 || isAboutCall(sentence, ownMentions))
    .map(({ text }) => text)
    .join("\n");
  const hasOtherTerms = hasConflict(details, terms) && !user.findSentence(/\b(?:both|all|everything|these|also)\b/);
  const isNarrowed =
    hasOtherTerms &&
    (hasConflict(getIdentifiers(subject).slice(0, 1), terms) || user.findSentence(/\b(?:but|only|just)\b/));
  const answersOther =
    offer === "incidental" && !request && agent.prompts.some(({ sentence }) => OTHER_OFFER.test(sentence.plain));
  if (isNarrowed || answersOther) offer = undefined;
  const quantities = details.filter(({ isIdentifier, value }) => !isIdentifier && /^[\d.]+$/.test(value));
  if (request && hasConflict(quantities, request.sentence.text)) request = undefined;

  const correction = isAgreement(reply) ? undefined : user.findSentence(CORRECTION);
  // The agent asked for facts, and the user only repeats the request.
  const isRepetition = request !== undefined && reply === undefined && !/[\d@]/.test(user.text);
  return {
    offer,
    prompt: offer && agent.prompts.at(-1),
    mention: request ?? (isCommand ? ownMentions : mentions).at(-1),
    isRequest: request !== undefined || (correction !== undefined && !hasOtherTerms && hasMatch(details, user.text)),
    refusal,
    amendment: correction ?? user.findSentence(NEW_TERMS),
    flags: {
      [`verb:${verbClass}`]: verbClass === "handoff" || verbClass === "change",
      "other-prompt": !offer && agent.prompts.some(({ kind }) => kind !== "fact"),
      "details-missing": offer === "incidental" && isRepetition,
      "reply-first": reply && reply.sentence === user.sentences[0],
      "opens-no": /^no\b/.test(user.sentences[0]?.plain ?? ""),
      "opens-yes": /^yes\b/.test(user.sentences[0]?.plain ?? ""),
      "ends-question": user.sentences.at(-1)?.plain.endsWith("?"),
      [`command:${verbClass}`]: isCommand,
      "user-names": isCommand && namesOperand(subject, user),
      "agent-names": isCommand && namesOperand(subject, agent),
      "agent-verb": isCommand && agent.findMentions(subject.verbs).some(isProposed),
      "off-topic": isCommand && mentions.length < ownMentions.length,
      "details-stated": offer && hasMatch(details, agent.text),
    },
  };
}
