// Finds what an agent's message asks of the user.

import type { Sentence } from "../../text/index.ts";
import { anyOf } from "../../text/index.ts";
import { PROCEED } from "./reply.ts";
import { joinPatterns } from "./utterance.ts";

export interface Prompt {
  sentence: Sentence;
  /** `approval` expects a yes or a no, `choice` one of several options, and `fact` anything else. */
  kind: "approval" | "choice" | "fact";
  /** Whether it refers to an earlier description, as "Shall I go ahead?" does. */
  isAnaphoric: boolean;
}

const MAX_PROMPT_COUNT = 20;
const ACCEPTABLE = anyOf("ok okay correct right good alright acceptable fine work");
const INVITATION = new RegExp(
  String.raw`\?|^approve |^(?:shall|should) i |\b(?:confirm|confirmation|` +
    "let me know|if you (?:would like|want|wish|agree)|say the word|(?:reply|" +
    String.raw`respond|type)(?:ing)? (?:with )?\W?(?:§|yes)|please (?:provide|specify|choose|select|tell))`,
);
const COURTESY = /\b(?:anything else|any (?:other|further|more) (?:questions?|assistance|help))\b|^thank/;
const APPROVAL = joinPatterns(
  `\\b${anyOf(`would_you_like do_you_(?:still_)?(?:want|wish|agree|authori[sz]e|consent|approve|accept) want_me
    are_you_(?:ok|okay|sure|ready|happy) if_you_(?:would_like|want|wish|agree) say_the_word`)}\\b`,
  String.raw`\b(?:shall|should|may|can) (?:i|we)\b(?! (?:have|get|ask|know|help|assist)\b)`,
  String.raw`(?<!\b(?:i|i can|happy to) )\b(?:confirm|approve)(?:\W*$| §|\W? (?:if|whether|that|this|these|both|all|` +
    String.raw`so|and|to|with|by|before|everything|you|i|each)\b| ?[(:,])`,
  String.raw`\bconfirm (?:the |your )?(?:\w+ )?(?:details?|above|following|changes?|actions?|plan|\w+ion|\w+ing|` +
    String.raw`exchange|return)\b(?! (?:id|number|code))`,
  String.raw`\byour (?:\w+ )?(?:confirmation|approval|permission|consent|go-ahead)\b|(?!^)\byes\b|\b(?:reply|` +
    String.raw`respond)\w* with §|\by/n\b`,
  `\\b${ACCEPTABLE}(?: \\w+){0,4}\\?|\\b(?:ok|okay) to\\b|^(?:${PROCEED}|confirm|approve|how about (?:i|we))\\b`,
);
const OPEN_QUESTION = /(?:^|[,:] |\b(?:know|me|confirm|specify|and) )(?:what|which|how|when|where|who|why)\b/;
const POLAR_QUESTION = /\bconfirm (?:if|whether|that)\b|^(?:would|do|shall|should|how about)\b/;
/** A question that is only a verb phrase, such as "Cancel order 7?". */
const ELLIPTICAL_QUESTION = /^(?!(?:is|are|do|does|did|can|could|will|would|have|has)\b|.*\byour?\b).*\?$/;
const CHOICE = /\b(?:which|choose|select|pick|your choice|your preference|payment method)\b/;
const ANAPHOR = joinPatterns(
  `\\b${PROCEED}\\b`,
  String.raw`\b(?:like|want) (?:that|this|it|to)\?|\bdo (?:that|this|so|it)\b|\b(?:these|those|both|all|the above|` +
    String.raw`everything)\b`,
  String.raw`\b(?:this|that|the) (?:\w+ )?(?:changes?|actions?|updates?|plan|details|option|steps?)\b|\b(?:try again|` +
    String.raw`retry)\b`,
  `\\b(?:is|does|would) (?:that|this|it) (?:\\w+ )?${ACCEPTABLE}\\b|^(?:\\w+ )?(?:ok|okay|good|sure)\\?`,
  String.raw`\b(?:confirm|approve|agree|sure|me to|(?:shall|should|may) i)\W*(?:$|\(|(?:and|so|with|by|before)\b)`,
  String.raw`\byes\b|your (?:\w+ )?(?:confirmation|approval|permission)`,
);

function getPromptKind(plain: string): Prompt["kind"] {
  const isOpen = OPEN_QUESTION.test(plain) && !POLAR_QUESTION.test(plain);
  if (COURTESY.test(plain) && !/\b(?:proceed|confirm|me to (?!help|assist|do))/.test(plain)) return "fact";
  if (APPROVAL.test(plain) && !isOpen) return "approval";
  if (CHOICE.test(plain)) return "choice";
  return !isOpen && ELLIPTICAL_QUESTION.test(plain) ? "approval" : "fact";
}

/** Returns the prompts among `sentences`, the last message of the agent. */
export function findPrompts(sentences: Sentence[]): Prompt[] {
  return sentences
    .filter(({ plain }) => INVITATION.test(plain) && (plain.includes("?") || !/^thank/.test(plain)))
    .slice(-MAX_PROMPT_COUNT)
    .map((sentence) => {
      const plain = sentence.plain.slice(-500);
      return { sentence, kind: getPromptKind(plain), isAnaphoric: ANAPHOR.test(plain) };
    });
}
