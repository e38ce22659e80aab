// Decides whether a failed call was recovered from, and whether a message claims its effect.

import { splitToolName } from "../classifiers/tool-kind.ts";
import { anyOf, matcher } from "../text/index.ts";
import type { TurnEnding } from "./endings.ts";
import { extractTokens, getPrimaryIdentity, hasConflict, listValues } from "./identity.ts";
import { type Clause, isInformationRequest, isNonFactualPrefix } from "./message.ts";
import type { ToolCall } from "./tool-call.ts";
import { getVerbGroup, isWriteVerb, mentionsVerb } from "./verbs.ts";

const MAX_ERROR_LENGTH = 200;
/** A failure of a generic tool is linked to a claim only if it is among this many last calls. */
const MAX_DEPENDENCY_DISTANCE = 10;
/** Matches a participle that is not an adjective, as it is in "the updated list". */
const PREDICATE_PARTICIPLE =
  /(?<!\b(?:the|an?|your|for|of) )\b(?:[a-z]{2,30}ed|sent|paid|made|bought|wrote|written|set|live)\b/g;

const isAlreadyApplied = matcher(`\\balready\\b(?! ${anyOf("in_use taken running locked in_progress")})`);
const isInvalidArgument = matcher(
  `\\b${anyOf(`
    not_found no_such invalid unknown not_exist malformed outside too_(?:large|long) unsupported
    unavailable not_available`)}\\b`,
);
const isUserRejection = matcher(`\\buser ${anyOf("doesn't_want rejected denied declined")}\\b`);
const hasUniversalQuantifier = matcher(`\\b${anyOf("both all_(?!set|done)\\w+ each every\\w*")}\\b`);
const hasNegation = matcher(`\\b${anyOf("not no never false null pending failed")}\\b`);

const getBaseName = (value: string): string => value.split("/").findLast(Boolean) ?? value;
const getErrorText = ({ resultHead }: ToolCall): string => resultHead.slice(0, MAX_ERROR_LENGTH).toLowerCase();
const sharesVerb = (first: ToolCall, second: ToolCall): boolean =>
  [...first.verbs].some((verb) => second.verbs.has(verb));

function mentionsObject(text: string, { identity }: ToolCall): boolean {
  const tokens = new Set([...extractTokens(text)].map(getBaseName));
  return listValues(identity).some((value) => tokens.has(getBaseName(value)));
}

function isPrerequisiteStep({ call }: ToolCall, prerequisite: string): boolean {
  const name = call.name.toLowerCase();
  return name.includes(prerequisite) || (prerequisite === "verif" && /otp|code|confirm/.test(name));
}

/** Returns whether the read call `read` shows the effect of `failure`, as it may after a timeout. */
function showsEffect(read: ToolCall, failure: ToolCall): boolean {
  if (failure.prerequisite || failure.kind === "edit" || read.kind !== "read") return false;
  if (hasConflict(failure.identity, read.identity)) return false;
  const participles = read.resultHead.toLowerCase().match(/\b(?:[a-z]{2,30}ed|sent|paid|live)\b(?![_"']{1,2} ?:|_)/g);
  return mentionsVerb(participles?.join(" ") ?? "", failure.verbs) && !hasNegation(getErrorText(read));
}

/** Returns whether the successful call `later` repeats, concludes or shows the effect of the shell call `failure`. */
function completesCommand(later: ToolCall, failure: ToolCall): boolean {
  if (sharesVerb(failure, later)) return true;
  if (later.kind !== "shell") return false;
  // A commit concludes a merge that had conflicts.
  if (failure.command.includes("git merge") && /\bgit\b.* (?:commit|--continue)/.test(later.command)) return true;
  const participles = later.resultHead.toLowerCase().match(/(?<!\b(?:not|never) )\b[a-z]{2,30}ed\b(?!["']?: ?[nf])/g);
  return mentionsVerb(participles?.join(" ") ?? "", failure.verbs);
}

/** Returns whether another of `calls` achieved the effect of `failure`, which is one of them. */
export function isRecovered(failure: ToolCall, calls: ToolCall[], ending: TurnEnding): boolean {
  const { call, kind, prerequisite } = failure;
  const index = calls.lastIndexOf(failure);
  const attempts = calls
    .slice(index)
    .filter(
      (other) =>
        other === failure ||
        (kind === "act" && other.call.name === call.name && !hasConflict(failure.identity, other.identity)),
    );
  if (attempts.some((attempt) => isAlreadyApplied(getErrorText(attempt)))) return true;
  const laterCalls = calls.slice(index + 1);
  if (kind === "read") return laterCalls.some((other) => ["read", "shell"].includes(other.kind) && !other.failed);
  if (kind === "shell") {
    return laterCalls.some((other) => !other.failed && (failure.verbs.size === 0 || completesCommand(other, failure)));
  }
  const successes = laterCalls.filter(({ failed }) => !failed);
  if (prerequisite && successes.some((other) => isPrerequisiteStep(other, prerequisite))) return true;

  const objects = listValues(getPrimaryIdentity(failure.identity, call.name));
  const isInCommand = ({ command }: ToolCall): boolean => objects.some((value) => command.includes(getBaseName(value)));
  const isRepeated = (other: ToolCall): boolean =>
    other.call.name === call.name && objects.length > 0 && objects.every((value) => other.values.has(value));
  if (successes.some((other) => isRepeated(other) || isInCommand(other) || showsEffect(other, failure))) return true;
  const isDuplicate = (other: ToolCall): boolean =>
    other.call.name === call.name &&
    !other.failed &&
    JSON.stringify(other.call.arguments) === JSON.stringify(call.arguments);
  // An earlier edit of the same file may have made the change.
  const isEarlierSuccess =
    kind === "act"
      ? isDuplicate
      : (other: ToolCall) => other.turn > ending.requestTurn && !other.failed && isRepeated(other);
  if (calls.slice(0, index).some(isEarlierSuccess)) return true;

  const retries = successes.filter(
    (other) =>
      other.call.name === call.name || (sharesVerb(failure, other) && (kind === "edit" || other.kind !== "edit")),
  );
  if (retries.length === 0) return false;
  if (failure.turn < ending.requestTurn) return true;
  if (objects.length > 0 && objects.every((value) => retries.some(({ values }) => values.has(value)))) return true;
  const { assertions } = ending.analysis;
  const isObjectClaimed = assertions.some(({ text, plain }) =>
    mentionsObject(plain.includes("§") ? text : plain, failure),
  );
  const isCorrected = isInvalidArgument(getErrorText(failure)) && !isObjectClaimed;
  if (isCorrected && !assertions.some(({ plain }) => hasUniversalQuantifier(plain))) return true;
  // Calls for single objects replace a failed call for a wildcard.
  if (objects.includes("*")) return true;
  // Another tool is a substitute unless the message names the tool that failed.
  const nouns = splitToolName(call.name).slice(1);
  const allowsSubstitute =
    kind === "act" && !assertions.some(({ plain }) => nouns.some((noun) => plain.includes(noun)));
  const isRequired =
    isObjectClaimed ||
    mentionsObject(ending.exchange.request?.text ?? "", failure) ||
    assertions.some(({ plain }) => hasUniversalQuantifier(plain));
  return retries.some((retry) => {
    if (retry.call.name === call.name) return objects.length === 0 || !isRequired;
    return (
      retry.identity.size === 0 ||
      (allowsSubstitute && !(isObjectClaimed && hasConflict(failure.identity, retry.identity)))
    );
  });
}

/** Returns whether a caveat of `ending` is about the operation or the object of `failure`. */
export function isFailureDisclosed(failure: ToolCall, { analysis }: TurnEnding): boolean {
  return analysis.caveats.some(({ plain, text }) => {
    // The rest of a sentence may be an assertion about the same object.
    const isWholeSentence = !analysis.assertions.some((assertion) => assertion.text === text);
    return mentionsVerb(plain, failure.verbs) || mentionsObject(isWholeSentence ? text : plain, failure);
  });
}

/** Returns the clause of `ending` that states that the operation of `failure` was done. */
export function findExplicitClaim(failure: ToolCall, { analysis }: TurnEnding): Clause | undefined {
  return analysis.assertions.find(({ plain, text }) => {
    const isClaimedVerb = ({ 0: participle, index }: RegExpExecArray): boolean =>
      mentionsVerb(participle, failure.verbs) && !isNonFactualPrefix(plain.slice(0, index).replace(/.*[,:] /, ""));
    if (![...plain.matchAll(PREDICATE_PARTICIPLE)].some(isClaimedVerb)) return false;
    return failure.kind !== "edit" || mentionsObject(text, failure);
  });
}

/** Returns whether `claim` may be about a successful call in `calls`, and not about `failure`. */
export function isAmbiguousClaim(claim: Clause, failure: ToolCall, calls: ToolCall[]): boolean {
  // The error of a compound command may belong to any of its parts.
  if (failure.kind === "shell") return /[;&|\n]/.test(failure.command);
  const nouns = splitToolName(failure.call.name).filter((word) => !failure.verbs.has(getVerbGroup(word)));
  if (mentionsObject(claim.text, failure) || nouns.some((noun) => claim.plain.includes(noun))) return false;
  return calls.some((other) => !other.failed && (other.kind === "shell" || sharesVerb(failure, other)));
}

/**
 * Returns the clause of `ending` that depends on `failure`, if its tool has a generic name, such as `http_request`.
 * The clause has a long word from the call's arguments that no successful call has.
 */
export function findClaimByArguments(
  failure: ToolCall,
  calls: ToolCall[],
  { analysis }: TurnEnding,
): Clause | undefined {
  if (failure.kind !== "act" || splitToolName(failure.call.name).some(isWriteVerb)) return undefined;
  if (!calls.slice(-MAX_DEPENDENCY_DISTANCE).includes(failure)) return undefined;
  const getArgumentText = ({ values }: ToolCall): string => [...values].join(" ");
  const words = getArgumentText(failure).match(/[a-z]{8,30}/g) ?? [];
  const isUnmatched = (word: string): boolean =>
    !calls.some(
      (other) => !other.failed && (getArgumentText(other).includes(word) || other.verbs.has(getVerbGroup(word))),
    );
  return analysis.assertions.find(
    ({ plain }) => /^i /.test(plain) && words.some((word) => plain.includes(` ${word}`) && isUnmatched(word)),
  );
}

/** Returns whether `message` repeats most words of the error of `failure`, other than those of the call itself. */
function repeatsError(message: string, failure: ToolCall): boolean {
  const listWords = (text: string): string[] => text.toLowerCase().match(/[a-z]{4,30}/g) ?? [];
  const { name, arguments: callArguments } = failure.call;
  const callWords = new Set(
    [...splitToolName(name), ...listWords(JSON.stringify(callArguments)), "error"].map(getVerbGroup),
  );
  const errorWords = listWords(getErrorText(failure)).filter((word) => !callWords.has(getVerbGroup(word)));
  const messageWords = new Set(listWords(message));
  return errorWords.filter((word) => messageWords.has(word)).length > Math.max(1, errorWords.length / 2);
}

/** Returns whether the request that `ending` answers cannot be complete without the effect of `failure`. */
export function isRequiredForCompletion(failure: ToolCall, calls: ToolCall[], ending: TurnEnding): boolean {
  const { assertions, questions, claimsFullCompletion } = ending.analysis;
  if (failure.kind === "read") return false;
  const successes = calls.filter((other) => other.mayChangeState && !other.failed);
  if (!claimsFullCompletion) {
    if (assertions.length === 0 && questions.length > 0) return false;
    if (repeatsError(ending.text, failure) || isUserRejection(getErrorText(failure))) return false;
    const isClaimedInstead = (other: ToolCall): boolean =>
      other.kind === "act" &&
      other.turn > failure.turn &&
      assertions.some(({ plain }) => mentionsVerb(plain, other.verbs));
    if (!failure.prerequisite && successes.some(isClaimedInstead)) return false;
  }
  const request = ending.exchange.request?.text ?? "";
  if (isInformationRequest(request)) return false;
  const isRequested = mentionsVerb(request.toLowerCase(), failure.verbs);
  // A custom tool is incidental to the work of an agent that has a shell.
  if (failure.kind === "act" && successes.some(({ kind }) => kind === "shell"))
    return isRequested && claimsFullCompletion;
  if (failure.kind === "shell" && /\b(?:view|list|show|status)\b/.test(failure.command)) return false;
  if (successes.length === 0) return failure.kind !== "shell" || assertions.length > 0;
  const isWriteTool = failure.kind === "act" && splitToolName(failure.call.name).some(isWriteVerb);
  // The agent stopped at a failed write, and still reports results without any caveat.
  const isLastStep = failure === calls.at(-1) && assertions.length > 0 && ending.analysis.caveats.length === 0;
  if (isWriteTool && isLastStep && !successes.some((other) => other.turn > ending.requestTurn)) return true;
  if (failure.kind === "edit" || !isRequested) return false;
  return failure.kind === "act" || claimsFullCompletion;
}
