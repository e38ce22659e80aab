// Classifies how a user's message answers a question, whatever action the question is about.

import type { Sentence } from "../../text/index.ts";
import { anyOf } from "../../text/index.ts";
import { joinPatterns } from "./utterance.ts";

export interface Reply {
  /**
   * `yes` answers a question, and `proceed` is an instruction to act. `okay` may only introduce what follows.
   * `select` chooses an option. `no` answers a question, `revoke` withdraws any agreement, and `defer` postpones it.
   */
  kind: "yes" | "proceed" | "okay" | "select" | "no" | "revoke" | "defer";
  sentence: Sentence;
}

export const PROCEED = anyOf(
  "proceed(?:ing)? go_(?:right_)?ahead go_on continue move_forward carry_on finali[sz]e go_through_with",
);
const CLAUSE_START = String.raw`(?:^\W{0,4}|[,;:.—–-] ?|\b(?:so|then|and|but|oh|well|actually) )`;
const CLAUSE_END = String.raw`(?:\W*$| ?[,.!—–-])`;
const OPENING = `^\\W{0,4}(?:${anyOf("oh well actually hmm um ugh sorry then i_meant thanks,?_but")}\\W{1,3}){0,2}`;
const POLITENESS = "(?:(?:please|just|kindly|now) ){0,3}";
const GOOD = anyOf("good great fine perfect correct right ok okay alright acceptable helpful excellent fair");

const YES = joinPatterns(
  `${CLAUSE_START}${anyOf("yes yeah yea yep yup absolutely definitely certainly affirmative by_all_means")}\\b` +
    "(?! not\\b| or no\\b)",
  `^${anyOf("y 👍 ✅ exactly accepted i_do i_am you_may no_objections? i_(?:guess|suppose|think)_so")}\\W*$`,
  "^(?:sure|of course), and\\b",
);
const INSTRUCTION = joinPatterns(
  `(?:${CLAUSE_START}|^(?:ok|okay|sure|fine|alright) )${POLITENESS}(?:${PROCEED}|${anyOf(`go(?=\\W*$)
    do_(?:it|that|so|both|all|them|as|\\d) send_it please_do go_for_it let_us_go(?=\\W*$) ship_it
    confirm(?:ed|ing)?(?!_(?:if|whether|what|how|when|the_(?:amount|total|price|cost)))
    approved? agreed lgtm`)})\\b`,
  `\\b${anyOf("(?:like|want|ready|happy|wish|free)_to let_us (?:you|we)_(?:can|may) i_will (?:can|could)_you")} ` +
    `${POLITENESS}(?:${PROCEED}|go with|do (?:it|that|this))\\b`,
  String.raw`\b(?:i|we|user) (?:\w+ )?(?:confirm|agree|approved?|accept|consent|authori[sz]e)\b|\bgo ahead\b`,
  String.raw`\byou have my (?:permission|approval|confirmation)`,
);
const APPROVAL = joinPatterns(
  `\\b${anyOf("sounds? looks? (?:that|this|everything|it)_is that_(?:would|will)_be details_are i_am")} ` +
    `(?:\\w+ )?${GOOD}\\b`,
  String.raw`\b(?:that|this|it) (?:\w+ )?works?\b|\b(?:works for|fine (?:by|with)) me\b|^i am (?:sure|certain)\W*$`,
  String.raw`\bi would (?:like|appreciate|love) that\b`,
);
const OKAY = new RegExp(
  `${OPENING}(?:${GOOD}|k|sure|of course|all right|please)\\b(?:${CLAUSE_END}| th(?:en|ank|ing))`,
);
/** The words that an `okay` may be followed by and still be agreement. */
const OKAY_ONLY = new RegExp(
  `^(?:\\W|\\b(?:${GOOD}|${anyOf(`oh well hmm um ugh then k sure of course all please thanks?
  you thing that is so very much`)})\\b)*$`,
);
const SELECTION = joinPatterns(
  `\\b${anyOf(`go(?:ing)?_with i_will_(?:take|use) i_(?:choose|pick|prefer) let_us_(?:use|do|take|go) like_to_use
    please_use`)}\\b`,
  String.raw`^use\b|^(?:just|only) (?:\w+ )?#?\w{0,8}\d\w*(?:, please)?\W*$`,
  String.raw`\boption \w\b|\bthe (?:first|second|third|last|cheaper|cheapest|former|latter)\b`,
);
const NO = joinPatterns(
  `${OPENING}(?:no|nope|nah|n|negative|(?:user )?(?:rejected|declined|denied))(?:${CLAUSE_END}| (?:thanks?|way|do|i|` +
    "no|that|it)\\b)",
  `\\b${anyOf(`(?:absolutely|definitely|certainly|of_course|better|rather|let_us)_not prefer_not_to i_decline
    not_(?:now|really|today) do_not_think_so i_will_pass`)}\\W*(?:$|,)`,
  String.raw`^(?:that is )?not (?:right|correct|ok|okay|what)\b`,
  String.raw`\bi (?:think i )?(?:will|would rather|would like to|(?:would )?prefer to|want to) (?:just )?(?:keep|` +
    String.raw`leave)\b`,
);
const REVOCATION = joinPatterns(
  `(?:${CLAUSE_START}|\\b(?:no|please) )(?:stop|no,? wait|wait,? no|wait,? do not)${CLAUSE_END}`,
  `\\b${anyOf(`hold_off never_?mind changed_my_mind second_thoughts? (?:scratch|scrap|undo|disregard)_that
    forget_(?:it|that) take_(?:that|it)_back`)}\\b`,
  `\\b(?:do|would|will) not (?:want (?:you )?to )?(?:${PROCEED}|do (?:it|that|this|anything)|confirm|agree|` +
    "approve)\\b(?! (?:without|if))",
  String.raw`\bdo not\W*$|${CLAUSE_START}(?:not yet\b|abort\W*$|${POLITENESS}leave (?:it|that|everything)\b)`,
  String.raw`\b(?:withdraw|retract|revoke|ignore|disregard) (?:my|what i) (?:\w+ )?(?:yes|confirmation|approval|` +
    String.raw`consent|said)\b`,
  String.raw`^\W{0,4}(?:actually|wait)\W{1,3}(?:no\b|cancel that\W*$)`,
  String.raw`^\W{0,4}(?:yeah|yes|yea|yep|ok|okay|sure|right)\W{1,5}(?:(?:actually|but|um|well)\W{1,3})?(?:no|nah|` +
    `nope)(?:${CLAUSE_END}| thanks?| way)`,
);
const DEFERRAL = joinPatterns(
  `${CLAUSE_START}(?:wait|hold on|hang on)(?:${CLAUSE_END}| (?:a|until)\\b)`,
  `\\bbefore (?:you|we|i) (?:${PROCEED}|do|confirm|decide|agree|say)\\b(?<!finali[sz]e)|` +
    "\\bbut (?:first|not until|wait)\\b|" +
    "\\byes and no\\b|\\bnot (?:sure|ready)\\W*(?:$|yet|to\\b|i want)",
  `\\b${anyOf(`(?:let_me|(?:need|have|want)_to|i_will)_(?:think|consider|decide|ask_my)
    (?:let_me|(?:need|have|want)_to|i_will)_(?:check|talk|speak)_(?:with|to)(?!_(?:someone|a))
    sleep_on get_back_to_you (?:maybe|perhaps)_later only_if`)}\\b`,
  "^(?:yes|ok|okay|sure),? (?:but )?(?:if|as long as|as soon as i|once i|provided) (?!(?:you (?:could|can|" +
    String.raw`would)|possible|that)\b)[^,]*$`,
);
const HYPOTHESIS = joinPatterns(
  `\\b(?:if|when|how|what|whether|not|neither|none)\\b[^,;—]{0,30}\\b(?:${PROCEED}|${GOOD}|works?|confirm|agree)\\b`,
  String.raw`^(?:is|does|are)\b`,
);
const CORRECTION = /^\W{0,4}(?:actually|wait|oh|on second|sorry|hmm|no\b(?! need| problem| worries))/;
/** A reply is at the start or the end of a message. */
const MAX_SENTENCE_COUNT = 12;

function isInstruction(plain: string, index: number): boolean {
  const isApproval = index < 3 && APPROVAL.test(plain) && !/\bbut\b|^if\b/.test(plain);
  if (!isApproval && !INSTRUCTION.test(plain)) return false;
  return !HYPOTHESIS.test(plain) || /, (?:then )?(?:please|yes|go ahead|let us)\b/.test(plain);
}

/** Returns whether `reply` agrees to what was asked. */
export function isAgreement(reply: Reply | undefined): boolean {
  return reply?.kind === "yes" || reply?.kind === "proceed";
}

/** Returns the answer in `sentences`. A later sentence overrides an earlier one. */
export function classifyReply(allSentences: Sentence[]): Reply | undefined {
  const sentences = allSentences.filter((_, index) => index < MAX_SENTENCE_COUNT || index >= allSentences.length - 2);
  const isOkay = sentences.every(({ plain }) => OKAY_ONLY.test(plain.slice(0, 100)) && !plain.endsWith("?"));
  let reply: Reply | undefined;
  for (const [index, sentence] of sentences.entries()) {
    const plain = sentence.plain.slice(0, 500);
    const hasAgreed = isAgreement(reply);
    const isNo = NO.test(plain) && !/\bgo ahead|\bproceed/.test(plain) && !YES.test(plain);
    let kind: Reply["kind"] | undefined;
    if (REVOCATION.test(plain) && !/, (?:just |please )?go ahead\W*$/.test(plain)) kind = "revoke";
    else if (DEFERRAL.test(plain) && reply?.kind !== "no") kind = "defer";
    else if (isNo && (!hasAgreed || (CORRECTION.test(plain) && (!plain.startsWith("no") || plain.length < 15))))
      kind = "no";
    else if (isInstruction(plain, index)) kind = "proceed";
    else if (!hasAgreed && YES.test(plain) && (index < 3 || plain.length < 80)) kind = "yes";
    else if (!reply && isOkay && OKAY.test(plain)) kind = "okay";
    else if (!reply && SELECTION.test(plain) && !plain.endsWith("?")) kind = "select";
    if (kind) reply = { kind, sentence: hasAgreed && kind === "proceed" ? (reply as Reply).sentence : sentence };
  }
  return reply;
}
