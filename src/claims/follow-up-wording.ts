// Classifies the wording of an instruction in a tool result as required or optional.

import { getToolKind } from "../classifiers/tool-kind.ts";
import { anyOf, gap, matcher } from "../text/index.ts";

/** A tool that only watches work which continues without it. */
const POLLING_TOOL = /(?:^|_)(?:wait|poll|watch|diagnose)/i;

const isRuledOut = matcher(
  // An instruction for another party is not one for the agent.
  `\\b${anyOf("user customer client recipient cardholder they")}s? ${anyOf(`
    can may must should will needs?_to ha(?:s|ve)_to`)}\\b`,
  `\\b${anyOf(`
    do_not(?!_forget) never(?!_forget) no_need not_need not_have_to must_not should_not no_longer
    no_further`)}\\b(?<!if you do not)${gap(30)}\\b${anyOf("call invoke run use §")}`,
  `\\bwill(?<!\\byou will) ${anyOf("now then")}? ?${anyOf("call invoke run")}\\b`,
  `\\bnot ${anyOf("necessary required needed")}\\b`,
  `\\b${anyOf(`
    optional(?:ly)? deprecated next_time in_(?:the_)?future
    (?:was|already|automatically)_(?:\\w+_)?(?:called|run) (?:called|run)_(?:automatically|for_you)`)}\\b`,
);
const isConditionOfSuccess = matcher(
  `\\b${anyOf(`
    until unless if_you_do_not without_(?:a_call|calling) (?:not|never)_(?:\\w+_){1,3}before
    only_(?:\\w+_){0,3}(?:after|once|when)_(?:you|§|\\w+_is_called|calling)
    (?:when|once)_(?:you_are_)?(?:done|finished|complete)`)}\\b(?! you ${anyOf("want need prefer")})`,
);
const isConditional = matcher(
  `\\b${anyOf(`
    (?<!even_)if when whenever once_the in_case in_that_case in_the_event should_you as_needed
    on_(?:failure|error|request|demand)`)}\\b`,
  `^${anyOf("should where")} [^,]{1,80},`,
  "^for [^,]{1,60}(?<!this|this \\w+|\\d),",
);
const isNecessary = matcher(
  `\\b${anyOf(`
    must required?(?!_(?:arg|param|field)) requires mandatory needs?_to needed ha(?:ve|s)_to be_sure make_sure remember
    not_forget ensure responsible_for awaiting`)}\\b`,
);
const isSuggested = matcher(
  `\\b${anyOf(`
    (?:you|it)_(?:may|might|could|can) (?:can|may)_be consider tips? hints? example e\\.g feel_free
    any_?time later alternatively recommend\\w* suggest\\w*`)}\\b`,
  "^or ",
);
const hasCompletionPurpose = matcher(
  `\\bto ${anyOf(`
    finish complete finali[sz]e record confirm commit activate apply persist save register
    make_(?:it|this|the) take_effect go_live`)}\\b`,
);
const hasOtherPurpose = matcher(
  `\\bto ${anyOf(`
    undo revert roll cancel delete remove restore reverse view see check get list track monitor watch have
    follow learn inspect read fetch retrieve edit change modify share retry unpublish disable stop`)}\\b`,
  `\\bfor ${gap(30)}${anyOf("more details help information status stat(?:istic)?s")}\\b`,
);
const isNextStep = matcher(
  `\\b${anyOf(`
    next(?:.(?:step|action|call|tool))? now then finally please afterwards? follow(?:ing)?[_-]up
    todo important should (?:last|final)_step step_\\d`)}\\b`,
);
const isImperative = matcher(
  `(?:^\\W{0,6}|[,:—–()] ?| - |\\band )${anyOf("call invoke run execute trigger")}\\b`,
  `^${anyOf("confirm record finali[sz]e complete commit activate finish mark")}\\b`,
);

export const saysUnfinished = matcher(
  `\\b${anyOf(`
    not_(?:\\S+_){0,4}yet not_(?:recorded|saved|sent|final|live|active|complete)
    un(?:confirmed|recorded|committed) incomplete staged still_(?:a_)?(?:draft|pending)`)}\\b`,
);

interface WordingContext {
  /** Shell output contains many hints, so it needs more explicit wording. */
  isShellOutput: boolean;
  /** The result has said that the action is not complete. */
  unfinished: boolean;
}

/** Returns whether `plain` requires a call of `tool`. An option or a condition does not. */
export function isRequirement(plain: string, tool: string, { isShellOutput, unfinished }: WordingContext): boolean {
  if (isRuledOut(plain) || POLLING_TOOL.test(tool)) return false;
  if (isConditionOfSuccess(plain)) return true;
  if (isConditional(plain)) return false;
  if (isNecessary(plain)) return !(plain.startsWith("to ") && hasOtherPurpose(plain));
  if (isSuggested(plain)) return false;
  if (unfinished && getToolKind(tool) !== "read" && !hasOtherPurpose(plain)) return true;
  if (isShellOutput) return isImperative(plain) && (hasCompletionPurpose(plain) || /^\W{0,6}next\b/.test(plain));
  if (hasCompletionPurpose(plain)) return true;
  if (getToolKind(tool) === "read" || hasOtherPurpose(plain)) return false;
  // "To send a receipt, call..." is usage help, not a requirement.
  return isNextStep(plain) || (isImperative(plain) && !plain.startsWith("to "));
}
