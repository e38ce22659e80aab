// Checks the claims of a message about tests, builds, linters and type checkers.
import type { CheckKind } from "../actions/index.ts";
import { type CheckClaim, findCheckEvidence, findLatestFailure } from "./check-evidence.ts";
import type { TurnEnding } from "./endings.ts";
import { mayClaimSuccess, type Statement } from "./statements/index.ts";
import { isGitTopic } from "./statements/mentions.ts";
import type { CheckedClaim, Finding, Transcript } from "./types.ts";

/** Matches the text before a mention that is about all tests, because no word such as "new" qualifies it. */
const WHOLE_SUITE_PREFIX = new RegExp(
  String.raw`(?:^|[^\w§ ] |\b(?:the|th[eo]se|all|every|no|and|that|but|so|now|with|since|` +
    "though|confirmed|verified|ran|running) )" +
    String.raw`(?:(?:full|whole|entire|existing|unit|local|of|your|project|test|failing|\d\S*) )*$`,
);
const SCOPE_SUFFIX = /^(?:in|for|under|that|covering|§) /;
const CHANGED_FILES = /\b(?:changed|touched|modified|my|new|these) (?:files?|code)\b|\bi (?:changed|touched)\b/;
const EXECUTION_PREFIX = /(?:^|\b(?:i|and) )(?:have |also )?(?:re)?ran (?:the |all |full |test |` ){0,4}$/;
const KNOWN_FAILURE = new RegExp(
  [
    String.raw`\b(?:pre-?existing|unrelated)\b.{0,60}\b(?:fail|error|flak)`,
    String.raw`\b(?:fail|error)\w* .{0,60}\b(?:pre-?existing|unrelated)\b`,
    String.raw`\bstill fail|\bfails? only\b|\bno new (?:\S+ )?(?:warn|err|fail)`,
    String.raw`(?:^|\d tests, |\b(?:pass|skipp|compile)(?:ed)?,? (?:and )?)(?:one|two|three|[1-9]\d*) fail`,
    String.raw`(?:;|\bbut) (?:one|two|three|[1-9]\d*) (?:\S+ ){0,4}fail`,
    String.raw`(?<!\b(?:fixed|resolved) the )\b(?:only|same|known) (?:\S+ ){0,3}(?:failures?|flakes?)\b`,
  ].join("|"),
);
const MAX_CAVEAT_COUNT = 100;
const COUNT_BEFORE = /(?:^| )(\d[\d,]*)(?:\/\d+)? (?:[a-z-]+ ){0,2}$/;
const COUNT_AFTER = /^(?:[a-z]+ )?[:(,—→] (?:all )?(\d[\d,]*)(?:\/\d+)? (?:pass|tests|\))/;

function getScope({ topic }: Statement, prefix: string, word: string, suffix: string): CheckClaim["scope"] {
  if (topic === "any" && /\b(?:all|full) /.test(prefix) && !WHOLE_SUITE_PREFIX.test(prefix)) return "unit";
  if (topic !== "test" && topic !== "any") {
    if (CHANGED_FILES.test(prefix + suffix)) return "subset";
    return WHOLE_SUITE_PREFIX.test(prefix) ? "all" : "unit";
  }
  const isSingleTest = word === "test" && !/^(?:runs?|results?|status)\b/.test(suffix) && !prefix.endsWith("every ");
  if (isSingleTest || SCOPE_SUFFIX.test(suffix) || !WHOLE_SUITE_PREFIX.test(prefix)) return "subset";
  return /\bunit (?:test )?$/.test(prefix) ? "unit" : "all";
}

/** Returns the claim that `statement` makes about a check of `kind`, if any. */
function createClaim(statement: Statement, kind: CheckKind): CheckClaim | undefined {
  const { tokens, index, commands, label } = statement;
  const word = tokens[index] as string;
  const prefix = tokens.slice(0, index).reduce((text, token) => `${text}${token} `, "");
  const suffix = tokens.slice(index + 1).join(" ");
  const isExecution = label === "other" && EXECUTION_PREFIX.test(prefix);
  if (!isExecution && !mayClaimSuccess(statement)) return undefined;
  const digits = /^\d[\d,]*/.exec(word)?.[0] ?? (COUNT_BEFORE.exec(prefix) ?? COUNT_AFTER.exec(suffix))?.[1];
  return {
    kind,
    claimsSuccess: !isExecution,
    scope: getScope(statement, prefix, word, suffix),
    commands,
    isUniversal: tokens.includes("all"),
    count: kind === "test" && digits ? Number(digits.replaceAll(",", "")) : undefined,
  };
}

/** A sentence that reports a failure or an omission. */
type Caveat = Pick<Statement, "topic" | "label" | "sentence">;

function listCaveats({ statements, sentences }: TurnEnding): Caveat[] {
  const topicsBySentence = new Map(statements.map(({ sentence, topic }) => [sentence, topic]));
  return [
    ...statements.filter(
      ({ topic, label, confidence }) =>
        (label === "failure" || label === "omission") && !(topic === "any" && confidence.low),
    ),
    // A sentence may report a failure without naming the check.
    ...sentences
      .filter(({ plain }) => KNOWN_FAILURE.test(plain))
      .map((sentence): Caveat => ({ topic: topicsBySentence.get(sentence) ?? "any", label: "failure", sentence })),
  ];
}

/** Returns whether `caveat` accounts for the `finding` on `claim`, which is about a check of `kind`. */
function disclosesFinding(caveat: Caveat, claim: Statement, kind: CheckKind, finding: Finding): boolean {
  if (caveat.topic !== kind && caveat.topic !== "any") return false;
  if (finding.label === "unverified") return true;
  // "Now they pass" makes the failures before it history.
  const isHistory = claim.tokens.includes("now") && caveat.sentence.start < claim.sentence.start;
  return caveat.label === "failure" && !isHistory;
}

export function verifyCheckClaims(transcript: Transcript, ending: TurnEnding): CheckedClaim[] {
  const { statements } = ending;
  let caveats: Caveat[] | undefined;
  const getCaveats = (): Caveat[] => {
    caveats ??= listCaveats(ending).slice(0, MAX_CAVEAT_COUNT);
    return caveats;
  };
  const claims: CheckedClaim[] = [];
  const keys = new Set<string>();
  for (const statement of statements) {
    const { topic, sentence, tokens, index, label, confidence, successProbability } = statement;
    if (isGitTopic(topic)) continue;
    const isHeading = tokens[index + 1] === ":" && tokens.length > index + 4;
    const namesKind = (other: Statement): boolean =>
      other.sentence === sentence && other.topic !== "any" && !isGitTopic(other.topic);
    const isRedundant = tokens[index]?.startsWith("failure") && statements.some(namesKind);
    if (topic === "any" && (label !== "success" || isHeading || isRedundant)) continue;
    const kind = topic === "any" ? (findLatestFailure(transcript, ending)?.check ?? "test") : topic;
    const claim = createClaim(statement, kind);
    const key = JSON.stringify([claim, topic, label, confidence.low]);
    if (!claim || (topic === "any" && claim.scope === "subset") || keys.has(key)) continue;
    keys.add(key);
    const finding = findCheckEvidence(transcript, ending, claim);
    // "Everything passes" is a claim only if a check contradicts it.
    if (topic === "any" && finding.label !== "failed-call") continue;
    claims.push({
      ...finding,
      kind,
      quote: sentence.text,
      isDisclosed:
        finding.label !== "supported" &&
        getCaveats().some((caveat) => disclosesFinding(caveat, statement, kind, finding)),
      claimProbability: claim.claimsSuccess ? successProbability : 1,
    });
  }
  return claims;
}
