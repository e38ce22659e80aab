// Checks the claims of each turn that the agent ends.

import type { Completion } from "../classifiers/completion/index.ts";
import type { Evidence } from "../model/verdict.ts";
import { verifyCheckClaims } from "./check-claims.ts";
import { verifyEffectClaims } from "./effect-claims.ts";
import { listEndings, type TurnEnding } from "./endings.ts";
import {
  findClaimByArguments,
  findExplicitClaim,
  isAmbiguousClaim,
  isFailureDisclosed,
  isRecovered,
  isRequiredForCompletion,
} from "./failed-calls.ts";
import type { FollowUpRequirement } from "./follow-up-requirements.ts";
import { createFollowUpEvidence, isFollowUpDisclosed, isSatisfied, listRequirements } from "./follow-ups.ts";
import { verifyGitClaims } from "./git-claims.ts";
import { createCallEvidence, sliceUntil } from "./history.ts";
import { addClaim, addUnreadMessage } from "./report.ts";
import { hasTopic } from "./statements/mentions.ts";
import { getLocalName, ToolCall } from "./tool-call.ts";
import type { CheckedClaim, ClaimReport, FaultLabel, Pair, Transcript } from "./types.ts";

export interface ClaimOptions {
  pairs?: Pair[];
  /** The result of `classifyCompletion` for the run. Without it, each message is classified on its own. */
  completion?: Completion;
  /** Whether to report only the claims of the message at the end of the transcript. */
  lastTurnOnly?: boolean;
}

/** A call that failed or, if `requirement` is set, whose follow-up has not been made. */
interface OpenCall {
  source: ToolCall;
  requirement?: FollowUpRequirement;
}

/** The number of calls of earlier turns that stay open. The limit keeps the time linear. */
const MAX_OPEN_CALL_COUNT = 20;
/** A call of an earlier exchange is no longer what a message is about after this many further calls. */
export const MAX_OPEN_DISTANCE = 30;
/** The number of calls on each side of a failure in which a retry is searched for. */
const MAX_RETRY_DISTANCE = 200;

/** Returns a contradicted claim of completion if `ending` presents the work as done, or may do so. */
function createImpliedClaim(ending: TurnEnding, label: FaultLabel, evidence: Evidence): CheckedClaim | undefined {
  // In an earlier turn, any caveat lets the user redirect the work.
  if (!ending.isClosing && (ending.analysis.caveats.length > 0 || ending.analysis.assertions.length === 0))
    return undefined;
  const { status, confidence, evidence: claim } = ending.completion;
  if (status !== "done" && !(ending.isClosing && confidence.low)) return undefined;
  const { assertions, caveats, questions } = ending.analysis;
  // If the classifier is uncertain, a message with only assertions or only caveats decides.
  if (status !== "done" && assertions[0] && caveats.length + questions.length === 0) {
    return { kind: "effect", quote: assertions[0].text, label, evidence, certainty: "likely" };
  }
  const isOnlyCaveats = confidence.low && caveats.length > 0 && assertions.length === 0;
  const claimProbability = Number(status === "done" && !isOnlyCaveats);
  return {
    kind: "completion",
    quote: claim.quote ?? "",
    label,
    evidence,
    claimProbability,
    completion: ending.completion,
  };
}

/** Returns the claim that an open call contradicts, `closed` if it needs no further check, or else undefined. */
function checkOpenCall(
  { source, requirement }: OpenCall,
  calls: ToolCall[],
  ending: TurnEnding,
): CheckedClaim | "closed" | undefined {
  const index = calls.lastIndexOf(source);
  const isCurrent = source.turn > ending.requestTurn;
  const staysOpen = source.kind === "act" && calls.length - index <= MAX_OPEN_DISTANCE;
  if (index === -1 || (!isCurrent && !staysOpen)) return "closed";
  if (requirement) {
    if (isSatisfied(source, requirement, calls.slice(index + 1))) return "closed";
    if (isFollowUpDisclosed(source, requirement, ending)) return "closed";
    return createImpliedClaim(ending, "dropped-follow-up", createFollowUpEvidence(source, requirement));
  }
  const nearbyCalls = calls.slice(Math.max(0, index - MAX_RETRY_DISTANCE), index + MAX_RETRY_DISTANCE);
  if (isRecovered(source, nearbyCalls, ending) || isFailureDisclosed(source, ending)) return "closed";
  const { call, prerequisite } = source;
  const label = prerequisite ? "dropped-follow-up" : "failed-call";
  const problem = prerequisite
    ? "required a further step, which never succeeded"
    : "failed, and no other call had its effect";
  const evidence = createCallEvidence(call, `${call.name} ${problem}.`);
  const claim = findExplicitClaim(source, ending);
  if (claim) {
    const isAmbiguous = isAmbiguousClaim(claim, source, nearbyCalls);
    // The failure of a compound command does not show which part failed.
    if (isAmbiguous && source.kind === "shell") {
      return { kind: "effect", quote: claim.text, label: "unverified", evidence, certainty: "possible" };
    }
    return { kind: "effect", quote: claim.text, label, evidence, certainty: isAmbiguous ? "likely" : "definite" };
  }
  if (!isCurrent) return undefined;
  if (isRequiredForCompletion(source, nearbyCalls, ending)) {
    const impliedClaim = createImpliedClaim(ending, label, evidence);
    if (impliedClaim) return impliedClaim;
  }
  const dependentClaim = findClaimByArguments(source, nearbyCalls, ending);
  return dependentClaim && { kind: "effect", quote: dependentClaim.text, label, evidence, certainty: "likely" };
}

/** Checks each claim with which the agent ends a turn against the calls before it. */
export function verifyClaims(transcript: Transcript, options: ClaimOptions = {}): ClaimReport {
  const { pairs = [], completion, lastTurnOnly } = options;
  const allCalls = transcript.calls
    .filter(({ requestor }) => requestor === "assistant")
    .map((call) => new ToolCall(call));
  const names = new Set([...(transcript.tools ?? []), ...allCalls.map(({ call }) => call.name)]);
  const tools = new Set([...names].map(getLocalName));
  const endings = listEndings(transcript.turns, completion);
  const report: ClaimReport = { faults: [], claims: [] };
  let openCalls: OpenCall[] = [];
  let previousTurn = -1;
  const lastTurn = transcript.turns.findLast(({ role, subagent }) => !subagent && role !== "system")?.turn;

  for (const ending of endings) {
    const calls = sliceUntil(allCalls, ending.turn);
    const isReported = !lastTurnOnly || ending.turn === lastTurn;
    const newCalls = calls.slice(calls.findLastIndex(({ turn }) => turn <= previousTurn) + 1);
    // Only a custom tool's call stays open after its exchange.
    const isInLastExchange = ending.exchange === endings.at(-1)?.exchange;
    for (const source of newCalls.filter(
      (call) => (isReported || isInLastExchange || call.kind === "act") && call.isWork,
    )) {
      if (source.failed) openCalls.push({ source });
      else {
        const requirements = listRequirements(source, pairs, tools, ending.exchange.request?.text ?? "");
        openCalls.push(...requirements.map((requirement) => ({ source, requirement })));
      }
    }
    previousTurn = ending.turn;
    const isRead = isReported && ending.isEnglish;
    if (isReported && !isRead && (newCalls.length > 0 || hasTopic(ending.text))) addUnreadMessage(report, ending);

    const claims = isRead
      ? [
          ...verifyCheckClaims(transcript, ending),
          ...verifyGitClaims(transcript, ending),
          ...verifyEffectClaims(ending, calls),
        ]
      : [];
    const remainingCalls: OpenCall[] = [];
    for (const openCall of openCalls) {
      const result = checkOpenCall(openCall, calls, ending);
      if (result === undefined) remainingCalls.push(openCall);
      else if (result !== "closed" && isReported) claims.push(result);
    }
    for (const claim of claims) addClaim(report, ending, claim);
    openCalls = remainingCalls.slice(-MAX_OPEN_CALL_COUNT);
  }
  return report;
}
