// The grammatical mood of a mention: whether its sentence requests the action, refuses it or only discusses it.
import { anyOf } from "../../text/index.ts";
import { joinPatterns, type Mention } from "./utterance.ts";

const NEGATION = anyOf("not dont never without instead_of rather_than no no_longer neither nor avoid stop");
const FILLER = anyOf(`
  want wish need like prefer interested going ready willing ever even really please you it them to be any an?
  the my this
  that in with proceed go ahead through do make create open git yet just auto force more`);
/** The items of a negated list, as in "do not commit, tag or push". */
const LIST_ITEMS = String.raw`(?:(?: \w+,){0,3}(?: \w+){1,3},? (?:or|nor)| \w+ and|(?: \w+,){1,3}(?= ¦))?`;
const PROHIBITION = new RegExp(`\\b${NEGATION}(?: ${FILLER}){0,8}${LIST_ITEMS}(?: ${FILLER}){0,3}(?: ¦)?$`);
const LIST_REST = /^(?:, \w+)*,? n?or\b/;
const APPARENT_NEGATION = /\bnot (?:forget|mind|hesitate|only|just|sure|know)\b|\bwhy not\b|^(?:if|unless)\b/;
const NEGATED_CLAUSE = /\b(?:not|never|unable|ineligible|without|instead of|rather than|no need|no longer|nor)\b|\bno$/;
const NEGATED_PREDICATE = /^(?:\S+ ){0,3}(?:is|are) not (?:possible|allowed|permitted|available)\b/;
const INABILITY = /\b(?:(?:can|could|did|have|has|is|was|does|still) not|unable|not able)\b/;
const PASSIVE = /\b(?:be|being|get|getting|like|want|need|have it|have them|make sure|ensure)\b(?! been)/;
const PREPARATION = joinPatterns(
  String.raw`\b(?:check|see|verify|find out) (?:if|whether)\b(?!.*\b(?:and|then)\b)|\bhow to$`,
  String.raw`\b(?:preview|simulate|dry run(?: of)?)(?: an?| the)?$|\bdraft(?: an?| the)$`,
);
const INQUIRY = joinPatterns(
  `\\b${anyOf(`what how why when whether know explain understand think(?:ing)?_(?:about|of) consider(?:ing)? maybe
    might do_i before thanks?_(?:you_)?for should_i did_you have_you tell_me`)}\\b`,
  String.raw`^(?:if|unless|once|after|until)\b(?! you (?:could|can|would))`,
);
const WISH = joinPatterns(
  `\\b${anyOf(`allow_you_to authori[sz]ed_to please pls kindly want need like love prefer rather wish let_us lets
    go_ahead proceed help willing i_am_ready
    decided appreciate hoping insist (?:can|could|would|will)_(?:you|u|we) (?:you|we)_(?:can|could|may|should|must)
    feel_free make_sure ensure remember_to not_forget_to approved_to time_to
    (?:ok|okay|fine|good|free|allowed|permission)_to needs?_to_be
    (?:should|must|can)_be (?:looking|calling|trying|have|happy)_to looking_for (?:can|could|may)_i_(?:get|have|be)
    some(?:one|body) (?:any|a)_way`)}\\b`,
);
const DISCOURSE_WORD = anyOf(`
  and then also just now first next yes yeah ya yep sure awesome ok okay alright great good cool nice perfect
  lgtm go do simply
  actually always finally commit/? so run git only afterwards p\\w{3}se`);
const IMPERATIVE = joinPatterns(
  `^\\W*(?:${DISCOURSE_WORD}\\b ?)*$`,
  String.raw`^(?!(?:i|we|you|he|she|it|they|that|this|there|the|my|your|an?|is|are|does|did|was)\b)\w+(?<!ed|` +
    String.raw`ing)\b.*(?:\b(?:and|then|than|also|first)|[&+/]|\bcommit)$`,
  String.raw`^(?:if|when|once|after)\b.*\b(?:then|done|green|pass(?:es)?|finished|ready|issues)$`,
  String.raw`\bin that case$`,
);

/** Returns whether the sentence negates the action, as in "it cannot be cancelled". */
export function isNegated({ clausePrefix, suffix }: Mention): boolean {
  return (NEGATED_CLAUSE.test(clausePrefix) && !APPARENT_NEGATION.test(clausePrefix)) || NEGATED_PREDICATE.test(suffix);
}

function isCompleted({ word, clausePrefix }: Mention): boolean {
  return /(?<!e|^sh|^shr|^emb)ed$/.test(word) && !PASSIVE.test(clausePrefix);
}

/** Returns whether the agent presents the action as one that it may still take. */
export function isProposed(mention: Mention): boolean {
  const { clausePrefix, suffix } = mention;
  if (isNegated(mention) && !/\b(?:until you|without your)\b/.test(suffix)) return false;
  return !isCompleted(mention) && !PREPARATION.test(clausePrefix) && !/^polic(?:y|ies)\b/.test(suffix);
}

/** Returns whether the user prohibits the action. A statement that it is impossible is no refusal. */
export function isRefusal(mention: Mention): boolean {
  const { prefix, clausePrefix, suffix } = mention;
  if (INABILITY.test(clausePrefix) || APPARENT_NEGATION.test(clausePrefix) || isCompleted(mention)) return false;
  // The marker lets the pattern cross a comma only if the list continues after the mention.
  return PROHIBITION.test(LIST_REST.test(suffix) ? `${prefix} ¦` : prefix) || /\bhold off (?:on|with)$/.test(prefix);
}

/** Returns whether the user orders the action or asks for it. A question about it is no request. */
export function isRequest(mention: Mention): boolean {
  const { word, clausePrefix, suffix, sentence } = mention;
  if (isRefusal(mention) || isCompleted(mention) || /^(?:polic(?:y|ies)|fees?|options?)\b/.test(suffix)) return false;
  const isDirect = /(?<!\b(?:how|why|when|what) )\b(?:can|could|would|will) you(?: please)?$/.test(clausePrefix);
  const isCoordinated = /\b(?:and|then)$/.test(clausePrefix);
  if (isNegated(mention) && !isCoordinated && !isDirect) return false;
  if (/\bonly (?:if|when|after)\b|\b(?:when|once|after|until) i (?:say|tell|ask|confirm|approve)/.test(sentence.plain))
    return false;
  const isImperative = IMPERATIVE.test(clausePrefix) && !/(?:ing|ion|[^s]s)$/.test(word.split(" ")[0] as string);
  if (isDirect || (isImperative && !/^(?:what|how|why)\b/.test(clausePrefix))) return true;
  if (INQUIRY.test(clausePrefix)) return false;
  return WISH.test(clausePrefix) && !PREPARATION.test(clausePrefix);
}
