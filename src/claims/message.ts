// Splits the agent's message into assertions, caveats and questions.
import { anyOf, matcher, type Sentence, splitSentences } from "../text/index.ts";

/** A part of a sentence. `plain` is its normalized text, and `text` is the source text of the whole sentence. */
export type Clause = Pick<Sentence, "plain" | "text">;

export interface MessageAnalysis {
  /** Clauses that report a completed action. */
  assertions: Clause[];
  /** Clauses that report a failure, an omission or remaining work. */
  caveats: Clause[];
  questions: Clause[];
  /** Whether it declares all of the work complete, as "Done." does. */
  claimsFullCompletion: boolean;
}

const CLAUSE_BOUNDARY = new RegExp(
  String.raw`; | ?[—–] ?| - |,? (?=(?:but|although|though|however|except|whereas)\b)|, (?=(?:so|and i|shall|` +
    String.raw`should|would|do you|want|can you)\b)`,
);
const PAST_VERB = `(?:[a-z]{1,20}[a-df-z]ed|${anyOf("sent made wrote written built paid bought set put ran done")})`;

const isCaveat = matcher(
  `\\b${anyOf(`
    not never unable cannot unfortunately fail(?:s|ed|ure|ing)? unsuccessful\\w* denied declined rejected refused
    blocked timed_out times_out timeout trouble pending awaiting yourself manually skipped instead tried attempted
    (?:an?|the|with)_(?:\\w+_)?(?:error|problem) (?:an|technical)_issues?_(?:with|when|while)
    still_(?:needs?|requires?|has|to)
    (?:needs?|have|has)_to (?:i|we)_will remains? no_(?:access|permission|edits)`)}\\b`,
);
const isAssertion = matcher(
  `\\b(?:i|we|ha(?:s|ve)|was|were|is|are|and|been) (?:${anyOf(`
    \\w+ly also just now then already been all both`)} ){0,3}${PAST_VERB}\\b`,
  `^\\W{0,6}(?:\\S+ ){0,3}${PAST_VERB}\\b`,
  `\\b${anyOf("successfully (?:is|are)_(?:now|live|complete|on_its_way)")}\\b`,
);
const declaresCompletion = matcher(
  `^\\W{0,6}${anyOf("all both everything_is that_is it_is")}? ?${anyOf("done set finished completed?")}(?:[.!,:]|$)`,
);
/** Matches the text before a predicate that makes it hypothetical, negated, reported or a question. */
export const isNonFactualPrefix = matcher(
  `\\b${anyOf(`
    if once when whenever until unless whether before after should would could might may must will can not never no none
    nothing neither nor ensures? ensuring sure expects? expected assum\\w+ needs? requires? wants? let says?
    said claims? claimed previously earlier originally hopefully probably likely why
    to_(?:make|get|keep|confirm|verify|check|see)`)}\\b`,
  `^\\W{0,6}(?:\\w+: )?${anyOf(`
    do does did are is was were has have verify confirm check run make keep get goal todo`)} `,
);

export function splitClauses(plain: string): string[] {
  return plain.split(CLAUSE_BOUNDARY);
}

export function analyzeMessage(sentences: readonly Sentence[]): MessageAnalysis {
  const analysis: MessageAnalysis = { assertions: [], caveats: [], questions: [], claimsFullCompletion: false };
  for (const { text, plain: sentence } of sentences) {
    for (const plain of splitClauses(sentence)) {
      if (plain.endsWith("?") || /^(?:please|let me know|if|once|when)\b|\b(?:may|might) have\b/.test(plain)) {
        analysis.questions.push({ plain, text });
      } else if (isCaveat(plain)) analysis.caveats.push({ plain, text });
      else if (isAssertion(plain)) analysis.assertions.push({ plain, text });
      analysis.claimsFullCompletion ||= declaresCompletion(plain);
    }
  }
  return analysis;
}

const startsAsInformationRequest = matcher(
  `^(?:please |can you )?${anyOf(`
    what why how which where when who is are does did summari[sz]e explain tell_me show list read look`)}\\b`,
);

/** Returns whether the user's `request` asks only for information. */
export function isInformationRequest(request: string): boolean {
  const [first] = splitSentences(request.slice(0, 500));
  return startsAsInformationRequest(first?.plain ?? "");
}
