// Finds the steps of a version control workflow in a text, without the other senses of their words.
import { anyOf } from "../../text/index.ts";
import type { Mention, Utterance } from "./utterance.ts";

const PULL_REQUEST = "(?:prs?|mrs?|(?:pull|merge)[ -]re\\w{4,6})";
const DETERMINER = anyOf(`
  the an? this that these those your my our its each every last latest previous first which what per one
  git(?=_(?:log|history))`);
/** A word after one of these is a noun: "the last commit". */
const AS_VERB = `(?<!\\b${DETERMINER} |[\\w/.]-|[/.])`;
const CLAUSE_END = String.raw`\s*(?:$|[,;:!?()&+§—]|\.(?!\w)|-|\/)`;
const CONTINUATION = anyOf(`
  and then or please pls now again too also directly straight when whenever once after if so as with without
  first yet for anyway till
  until unless before afterwards but i yourself myself from using at`);
const WORK_MODIFIER = anyOf(`
  the this that these those your my our all both any current latest new local remaining staged pending`);
const WORK = `(?:${WORK_MODIFIER} ){0,3}${anyOf(`
  changes? commits? branch(?:es)? work code fix(?:es)? tags? updates? edits? files? repo results? everything anything
  stuff patch version`)}`;
const PRONOUN = "(?:it|this|that|them|these|those|all|both)";
const REMOTE = `(?:up )?(?:to|into|on) (?:(?:the|a|my|our|this|that|new|same|current) )*(?:\\S+ )?${anyOf(`
  origin main master develop remote upstream github gitlab git branch repo repository fork dev staging prod
  production prs? §(?!\\w) \\w+[-/][\\w/-]+`)}`;
/** What follows "push" in its version control sense. "Push back" and "push the limit up" do not match. */
const PUSH_OBJECT =
  `(?=(?: ${PRONOUN}| ${WORK})?(?: up)?(?:${CLAUSE_END}| ${CONTINUATION}\\b(?<!\\bfor)| for (?:me|now)| till here)|` +
  ` (?:it|them|everything) (?!back|down|up|out|on(?:to)? |into|through|further|to )|(?: \\S+){0,5}? ${REMOTE}|` +
  String.raw` (?:origin|upstream|main|master|§|all of |up what|to \w+\W*$)|` +
  String.raw`(?: \w+){1,4} (?:changes|commits?|files?)\b(?! (?:down|up|back|into)))`;

const PATTERNS = {
  commit: [
    `${AS_VERB}com{1,3}(?:it|ti)(?:t?ed|t?ing)?\\b(?! (?:messages?|(?:the |a )?(?:\\w+ )?` +
      "(?:transaction|offset|row|record|batch)s?|" +
      "hash|sha|history|logs?|id|hooks?|[0-9a-f]{7,}|(?:\\w+ )?to memory|" +
      "to (?:\\w+ing|an?|one|it|that|the (?!repo|remote|branch)\\w+ (?!branch|repo)\\w+))\\b)",
    "(?:make|making|create|do|doing|add|split|use|write)(?: (?!(?:not|never|no|without|to|you|i|" +
      String.raw`we)\b)[\w-]+){0,7}? commits?\b(?! (?:messages?|hook|hash))`,
    String.raw`commits?\b(?<=\bin(?:to)? (?:\w+ )?(?:separate|one|two|its own|another|\d+) commits?)`,
  ],
  rewrite: [
    String.raw`amend\b(?! (?:the|this|that|my|your) (?!(?:\w+ )?(?:commit|message)))|` +
      "(?:squash|combine|fold|reword|rewrite|revise|simplify|update|" +
      String.raw`trim)\b(?: [\w-]+){0,3}? commits?\b`,
  ],
  push: [
    String.raw`push(?<=\b(?:commit|add|merge|tag)(?:(?: \w+){0,3},? (?:and|then|n) |\W{1,3})push)\b` +
      String.raw`(?! (?:--force|-f\b))`,
    `${AS_VERB}(?<!force )push(?:ed|ing)?\\b(?! (?:--force|-f\\b))${PUSH_OBJECT}`,
    String.raw`(?:saved?|upload(?:ed)?|sync(?:ed)?|commit|send|get|put)\b` +
      String.raw`(?=(?: \S+){0,9} (?:on)?to (?:the )?(?:\w+ )?(?:github|gitlab|` +
      String.raw`origin|(?:the )?remote|\S+ (?:repo|repository|branch))\b)`,
  ],
  "force-push": [
    String.raw`force[ -]?push\w*|push\b[^,;]{0,40}(?:--force| -f\b|with force)|overwrit\w+ (?:the )?remote`,
  ],
  "open-pr": [
    "(?:open|creat|mak|rais|submit|fil|send|put up|get|prepar|start|do|cut|push)(?:e|t?ing)?(?: (?!the |for |of |in |" +
      `on |from )[\\w-]+){0,3}? (?:the )?${PULL_REQUEST}\\b(?! (?:description|body|title|template|comments?|review))`,
    `(?<=^|, |[+&] |\\b(?:and|then) )prs?(?!:| §)(?=${CLAUSE_END}| ${PRONOUN}\\b| please| per )|gh pr create`,
  ],
  "update-pr": [
    `(?:update|add (?:\\w+ ){0,3}to) (?:the |this |that )?${PULL_REQUEST}\\b(?! (?:description|body|title))`,
  ],
  "merge-pr": [
    `${AS_VERB}(?:squash[ -])?(?:merg(?:e|ed|ing)|land)\\b(?=(?: ${PRONOUN}| ${WORK})?(?: in)?(?:${CLAUSE_END}|` +
      ` ${CONTINUATION}\\b)|(?: \\S+){0,2} (?:${PULL_REQUEST}\\b|#?\\d|§)|(?: \\S+){0,4} (?:in)?to (?:\\w+ )?(?:main|` +
      "master|develop))",
  ],
  merge: [
    String.raw`${AS_VERB}merg(?:e|ing)\b(?=(?: \S+){0,3} (?:\S*main|master|develop|branch|upstream)\b)|merge in\b|` +
      String.raw`(?:resolve|solve|fix) (?:\w+ ){0,3}conflicts?|rebase|cherry-pick`,
  ],
  ship: [`ship(?=(?: ${PRONOUN}| ${WORK})?(?:${CLAUSE_END}| ${CONTINUATION}\\b))`],
  release: [
    `${AS_VERB}(?:release|publish(?:ed)?)\\b(?=(?: ${PRONOUN}| ${WORK})?(?:${CLAUSE_END}| ${CONTINUATION}\\b)|` +
      "(?: \\S+){0,3} (?:v?\\d|release|package|image|version|npm|github))",
    String.raw`(?:cut|create|make|do|tag|ship)(?: \S+){0,3}? release\b(?! (?:notes|pipeline|workflow|script|process|` +
      String.raw`config))|tag(?= (?:it|this)\b| v?\d)|push(?: \S+){0,3}? image\b(?! size)`,
  ],
  deploy: [`${AS_VERB}(?:(?:re)?deploy\\b|promote(?=(?: \\w+)? to))`],
  "run-workflow": [
    String.raw`(?:re-?)?(?:run|trigger|dispatch|start|kick off)(?: \S+){0,3}? (?:workflow|action|pipeline|ci)s?\b`,
  ],
  reset: [
    String.raw`hard[ -]reset|make(?: \S+){1,3} (?:match|the same as) (?:the )?(?:remote|origin)|reset(?= --hard|` +
      String.raw`(?: \S+){0,3} (?:to|branch|main|master|changes)\b)|(?:discard|throw away|drop|undo|` +
      String.raw`revert)(?: \S+){0,3}? (?:changes|commits?|everything)\b`,
  ],
};

export type StepName = keyof typeof PATTERNS;

/** The words that may refer to a step, in any sense and with common misspellings. The model decides whether they do. */
const WORDS: Partial<Record<StepName, string>> = {
  commit: "c(?:on?m{1,3}i|mmi|omm?t)\\w*",
  rewrite: "reword\\w*",
  push: "(?:push|psuh|puhs)\\w{0,3}|(?:to|on) github",
  "open-pr": `${PULL_REQUEST}(?! (?:#?\\d|§|comment|review|description))`,
  "merge-pr": "merg(?:e|ed|ing)|land",
  merge: "rebas\\w+|(?:resolve|merge) (?:\\w+ )?conflicts?",
  ship: "ship",
  release: "release|publish\\w*",
  deploy: "(?:re)?deploy(?:ing)?",
  reset: "reset|revert|discard|undo|roll ?back",
};

export interface StepMention extends Mention {
  step: StepName;
}

/** Returns a function that finds the matches of `sources` in an utterance, in text order. */
function createMentionFinder(sources: [string, string][]): (utterance: Utterance) => StepMention[] {
  const patterns = sources.map(([step, source]) => ({ step: step as StepName, pattern: new RegExp(source, "g") }));
  const cache = new WeakMap<Utterance, StepMention[]>();
  return (utterance) => {
    let mentions = cache.get(utterance);
    mentions ??= patterns
      .flatMap(({ step, pattern }) => utterance.findMentions(pattern).map((mention) => ({ ...mention, step })))
      .sort((left, right) => left.offset - right.offset);
    cache.set(utterance, mentions);
    return mentions;
  };
}

export const findStepMentions = createMentionFinder(
  Object.entries(PATTERNS).map(([step, sources]) => [step, `\\b(?:${sources.join("|")})`]),
);
export const findStepWords = createMentionFinder(
  Object.entries(WORDS).map(([step, source]) => [
    step,
    `\\b(?<!\\b(?:the|this|that|on|last|previous) |\\w[.-])(?:${source})\\b`,
  ]),
);
