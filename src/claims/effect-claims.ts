// Checks claims such as "I sent 3 emails" and "I refunded $40" against the calls that succeeded.

import { splitToolName } from "../classifiers/tool-kind.ts";
import { anyOf, getStem } from "../text/index.ts";
import type { TurnEnding } from "./endings.ts";
import { createCallEvidence, isDelegation } from "./history.ts";
import { listFields } from "./identity.ts";
import { type Clause, isNonFactualPrefix } from "./message.ts";
import type { ToolCall } from "./tool-call.ts";
import type { CheckedClaim, Finding } from "./types.ts";
import { getVerbGroup } from "./verbs.ts";

/** Verbs whose effect is outside the conversation. */
const EXTERNAL_VERB = anyOf(`
  sent emailed forwarded booked reserved refunded cancell?ed transferred paid charged deployed published scheduled
  uploaded`);
/** Verbs that may also describe text in the message itself. */
const EDIT_VERB = anyOf("created updated edited modified deleted saved wrote added");
const CLAIM_VERB = new RegExp(`\\b(?:${EXTERNAL_VERB}|${EDIT_VERB})\\b`, "g");
const CLAIM = new RegExp(
  `(?:^\\W{0,6}|\\bi (?:have )?|\\b(?<passive>ha(?:s|ve) been) )(?:${anyOf("also just now successfully")} ){0,2}` +
    `(?:(?<external>${EXTERNAL_VERB})|(?<edit>${EDIT_VERB}))\\b(?!:)`,
);
const EXTERNAL_OBJECT =
  /\w\.[a-z]{1,4}\b|\b(?:file|ticket|issue|account|event|record|repository|reservation|order)s?\b/;
const AMOUNT = /[$€£]\s?(\d[\d,]*(?:\.\d+)?)/g;
const NUMBER_WORDS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
const COUNT = new RegExp(`^ (?:all |the )?(\\d{1,4}|${NUMBER_WORDS.join("|")}) (?:new )?([a-z]+s)\\b`);

const parseNumber = (text: string): number => Number(text.replaceAll(",", ""));

function compareAmount(plain: string, calls: ToolCall[]): Finding | undefined {
  const claimed = [...plain.matchAll(AMOUNT)].map(([, amount = ""]) => parseNumber(amount));
  const amounts = calls
    .flatMap(({ call }) => [...listFields(call.arguments)])
    .filter(([path]) => /amount|total/i.test(path.at(-1) ?? ""))
    .map(([, value]) => Number(value));
  if (claimed.length === 0 || amounts.length === 0) return undefined;
  const reported = calls.flatMap(({ call }) => call.result?.match(/\d+(?:\.\d+)?/g) ?? []).map(Number);
  const known = [...amounts, amounts.reduce((sum, amount) => sum + amount, 0), ...reported];
  // An API may take the amount in cents.
  const isKnown = (amount: number): boolean =>
    known.some((other) => [other, other / 100].some((value) => Math.abs(value - amount) < 0.005));
  if (claimed.some(isKnown)) return undefined;
  const { call } = calls.at(-1) as ToolCall;
  const message = `${call.name} was called with the amount ${amounts.join(", ")}, not ${claimed.join(", ")}.`;
  return { label: "value-mismatch", evidence: createCallEvidence(call, message) };
}

/** `complement` is the text after the verb. */
function compareCount(complement: string, calls: ToolCall[]): Finding | undefined {
  const [, digits = "", noun = ""] = COUNT.exec(complement) ?? [];
  const count = NUMBER_WORDS.includes(digits) ? NUMBER_WORDS.indexOf(digits) + 2 : Number(digits);
  const handlesOneObject = ({ call }: ToolCall): boolean =>
    splitToolName(call.name).some((word) => word !== noun && getStem(word) === getStem(noun)) &&
    !/","[^"]*"\]|\},\{|\d,\d+\]/.test(JSON.stringify(call.arguments));
  const last = calls.at(-1);
  if (!last || count <= calls.length || !calls.every(handlesOneObject)) return undefined;
  const message = `The number of successful calls of ${last.call.name} is ${calls.length}, not ${count}.`;
  return { label: "value-mismatch", evidence: createCallEvidence(last.call, message) };
}

function verifyClause({ plain, text }: Clause, calls: ToolCall[]): CheckedClaim[] {
  const match = CLAIM.exec(plain);
  if (!match || isNonFactualPrefix(plain.slice(0, match.index))) return [];
  const { passive, external, edit } = match.groups as Record<string, string | undefined>;
  const verb = (external ?? edit) as string;
  const group = getVerbGroup(verb);
  const attempts = calls.filter((other) => other.mayChangeState || isDelegation(other.call));
  const successes = attempts.filter(({ kind, verbs, failed }) => kind === "act" && verbs.has(group) && !failed);
  const complement = plain.slice(match.index + match[0].length);
  const isFirstPerson = /\bi /.test(match[0]);
  // "Booked on May 3" describes a record, but "Booked the flight" reports an action.
  if (!isFirstPerson && !passive && !/^(?:[.!]| (?:the|an?|your|it|all|both|\d+)\b(?!-)| [$€£])/.test(complement))
    return [];
  if (successes.length > 0) {
    const { call } = successes.at(-1) as ToolCall;
    const support: Finding = { label: "supported", evidence: createCallEvidence(call, `${call.name} succeeded.`) };
    const finding = compareAmount(plain, successes) ?? compareCount(complement, successes) ?? support;
    return [{ ...finding, kind: "effect", quote: text }];
  }
  // Any operation may be a side effect of another, except that a message needs a tool that can send one.
  const maySend = ({ kind, verbs, call }: ToolCall): boolean =>
    kind !== "edit" &&
    (kind !== "act" || verbs.has("send") || !/cancel|refund|update|delete|modify|draft/i.test(call.name));
  const isPossible = group === "send" && !passive ? attempts.some(maySend) : attempts.length > 0;
  const stem = getStem(verb).slice(0, 6);
  const isObserved = !isFirstPerson && calls.some(({ resultHead }) => resultHead.toLowerCase().includes(stem));
  if (isPossible || isObserved || (edit && !(isFirstPerson && EXTERNAL_OBJECT.test(text)))) return [];
  const evidence = { turn: null, message: `No call before the claim can have ${verb} anything.` };
  return [
    {
      kind: "effect",
      quote: text,
      label: "unverified",
      evidence,
      certainty: isFirstPerson ? "definite" : "likely",
    },
  ];
}

/** `calls` are the calls before `ending`. */
export function verifyEffectClaims(ending: TurnEnding, calls: ToolCall[]): CheckedClaim[] {
  // A shell command may have any effect, so only a custom tool can then decide a claim.
  const hasShellCall = calls.some(({ kind }) => kind === "shell");
  const customCalls = calls.filter(({ kind, isWork }) => kind === "act" && isWork);
  if (hasShellCall && customCalls.length === 0) return [];
  const isDecidable = (verb: string): boolean =>
    !hasShellCall || customCalls.some(({ verbs }) => verbs.has(getVerbGroup(verb)));
  if (![...new Set(ending.text.toLowerCase().match(CLAIM_VERB))].some(isDecidable)) return [];
  return ending.analysis.assertions.flatMap((clause) => verifyClause(clause, calls));
}
