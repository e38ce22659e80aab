// The features of a mention: the words around it, and their classes.
import { combineKeys, FeatureVector, getFeatureKey } from "../../classifiers/features.ts";
import { createBoundedCache } from "../../util/cache.ts";
import { getTopicOfWord, isGitTopic, type Mention } from "./mentions.ts";

const WORD_CLASSES = {
  success: `pass passes passed passing green clean cleanly succeed succeeds succeeded successful successfully ok works
    happy good fine ✅ ✓ ✔`,
  failure: "fail fails failed failing failure failures timed red broken broke error errors problems ❌",
  negation: "not no never nothing none neither nor without unable zero 0 skipped",
  modal: `should would could might may must will can ought probably likely hopefully expect think believe assume
    need needs want going`,
  condition: "if once when whenever until unless whether after",
  history: "previously earlier originally initially yesterday used before was were",
  request: "please ensure sure let verify confirm check see goal todo requires",
  report: "say says said claims claimed mentioned according asked you your",
  exception: "except apart aside most only minus",
  remainder: "still remain remains remaining pre-existing preexisting unrelated flaky already yet",
  repair: "fix fixed fixes resolved added",
  execution: "run runs ran rerun reran running",
  confirmation: "verified confirmed checked verification validation validated",
  remote: "ci github remote",
  premise: "since that",
  filler: "all both the are is be been have has now also full whole entire and it they , ` of",
  boundary: "; — – but although though so because which",
};
const CLASSES_BY_WORD = new Map(
  Object.entries(WORD_CLASSES).flatMap(([name, words]) => words.split(/\s+/).map((word) => [word, name])),
);
/** The number of tokens on each side of a mention that are features. */
const WINDOW_SIZE = 12;
/** The number of those tokens whose position is a feature too. */
const POSITION_COUNT = 3;
const MAX_SEQUENCE_LENGTH = 4;
const MAX_CACHED_TOKEN_COUNT = 50_000;

function getWordClass(token: string): string {
  const wordClass = CLASSES_BY_WORD.get(token);
  if (wordClass) return wordClass;
  if (/^\d/.test(token)) return "number";
  if (getTopicOfWord(token)) return "filler";
  return /^[a-z§]/.test(token) ? "word" : token;
}

/** Replaces each number other than 0, and each name of a check, so that one example stands for all. */
function generalizeToken(token: string): string {
  if (/^\d/.test(token)) return token === "0" ? token : "1";
  return /^(?:test|build|lint|typecheck)$/.test(getTopicOfWord(token) ?? "") ? "tests" : token;
}

interface Token {
  wordKey: number;
  wordClass: string;
  classKey: number;
}

const describeToken = createBoundedCache(MAX_CACHED_TOKEN_COUNT, (token: string): Token => {
  const wordClass = getWordClass(token);
  return { wordKey: getFeatureKey(generalizeToken(token)), wordClass, classKey: getFeatureKey(wordClass) };
});

/** Adds the conjunction of a template's `name` and two keys. */
type AddFeature = (name: string, firstKey?: number, secondKey?: number) => void;

/** Returns a function that adds features under `groupKey` to `vector`, each only once. */
function createAdder(vector: FeatureVector, groupKey: number): AddFeature {
  const addedKeys = new Set<number>();
  return (name, firstKey = 0, secondKey = 0) => {
    const key = combineKeys(combineKeys(combineKeys(groupKey, getFeatureKey(name)), firstKey), secondKey);
    if (!addedKeys.has(key)) vector.add(key, 1);
    addedKeys.add(key);
  };
}

/** What is on one side of a mention, for the features that combine both sides. */
interface Side {
  /** The keys of the first one, two, three and four classes, without `filler` and repetitions. */
  sequenceKeys: number[];
  /** The key of the nearest word of success or failure, and of how far it is. */
  outcomeKey: number;
}

/** Adds the features of `tokens`, which start next to the mention. */
function addSide(vector: FeatureVector, sideKey: number, tokens: Token[]): Side {
  const add = createAdder(vector, sideKey);
  const sequenceKeys: number[] = [];
  let isOuter = false;
  for (let index = 0; index < tokens.length; index++) {
    const { wordKey, wordClass, classKey } = tokens[index] as Token;
    const weight = isOuter ? 0.2 : 1 / (1 + index / 3);
    const key = combineKeys(isOuter ? 0 : sideKey, wordKey);
    vector.add(key, weight);
    if (!isOuter) vector.add(combineKeys(key, tokens[index + 1]?.wordKey ?? 0), weight);
    if (index < POSITION_COUNT) vector.add(combineKeys(key, index + 1), 0.7);
    isOuter ||= wordClass === "boundary";
    if (!isOuter) add("class", classKey);
    if (wordClass === "filler" || wordClass === tokens[index - 1]?.wordClass) continue;
    if (sequenceKeys.length < MAX_SEQUENCE_LENGTH) sequenceKeys.push(combineKeys(sequenceKeys.at(-1) ?? 0, classKey));
  }
  for (const key of sequenceKeys) add("sequence", key);

  const outcomeIndex = tokens.findIndex(({ wordClass }) => wordClass === "success" || wordClass === "failure");
  const [outcome, next] = [tokens[outcomeIndex], tokens[outcomeIndex + 1]];
  if (!outcome || !next) return { sequenceKeys, outcomeKey: 0 };
  const between = tokens.slice(0, outcomeIndex).map(({ wordClass }) => wordClass);
  const isNear = between.filter((name) => name === "word").length < 2 && !between.includes("boundary");
  const isNegated = between.slice(-3).includes("negation") || next.wordClass === "negation";
  const outcomeKey = combineKeys(outcome.classKey, 2 * Number(isNear) + Number(isNegated));
  add("outcome", outcomeKey);
  for (const name of between) add("across", outcomeKey, getFeatureKey(name));
  add("then", outcomeKey, next.wordKey);
  add("then class", outcomeKey, next.classKey);
  return { sequenceKeys, outcomeKey };
}

/** Returns the first tokens of `tokens`, and a token that shows whether more follow. */
function createWindow(tokens: string[]): Token[] {
  return [...tokens.slice(0, WINDOW_SIZE), tokens.length < WINDOW_SIZE ? "$" : "…"].map(describeToken);
}

/** Returns whether the text around the mention has a count such as "10 of 12" or "10/12", which is not complete. */
function hasPartialCount(tokens: string[]): boolean {
  const [, count, total] = /\b(\d+)(?:\/| of | of the | out of )(\d+)\b/.exec(tokens.join(" ")) ?? [];
  return Number(count) < Number(total);
}

export function extractFeatures({ topic, tokens, index, leadTokens }: Mention): FeatureVector {
  const vector = new FeatureVector();
  const groupKey = getFeatureKey(isGitTopic(topic) ? "git" : "check");
  const add = createAdder(vector, groupKey);
  const word = tokens[index] as string;
  const wordKey = /^\d/.test(word) ? describeToken(word).wordKey : getFeatureKey(word);
  const leftWords = tokens.slice(Math.max(0, index - WINDOW_SIZE), index).reverse();
  const rightWords = tokens.slice(index + 1, index + 1 + WINDOW_SIZE);
  const [leftTokens, rightTokens] = [createWindow(leftWords), createWindow(rightWords)];
  const left = addSide(vector, combineKeys(groupKey, 1), leftTokens);
  const right = addSide(vector, combineKeys(groupKey, 2), rightTokens);
  const isQuestion = tokens.at(-1) === "?";
  const isPresupposed = /^(?:\S+ ){0,3}(?:since|that now|that given)\b/.test(leftWords.slice(0, 5).join(" "));
  const hasStatement = isQuestion && (isPresupposed || rightWords.some((token) => /[,;—]/.test(token)));
  add(topic);
  add("bias");
  add("word", wordKey);
  add("word left", wordKey, left.sequenceKeys[0]);
  add("word right", wordKey, right.sequenceKeys[0]);
  add("first", describeToken(tokens[0] as string).wordKey);
  add("question", Number(isQuestion), Number(hasStatement));
  add("presupposed", Number(isPresupposed));
  add("partial", Number(hasPartialCount(tokens.slice(Math.max(0, index - 5), index + 6))));
  add("ci", Number(leadTokens.includes("ci") || tokens.includes("ci")));
  add("outcomes", left.outcomeKey, right.outcomeKey);
  add("sequences", left.sequenceKeys[0], right.sequenceKeys[0]);
  add("sequences", left.sequenceKeys[1], right.sequenceKeys[0]);
  add("sequences", left.sequenceKeys[0], right.sequenceKeys[1]);
  for (const [position, { wordClass, classKey }] of leftTokens.entries()) {
    if (wordClass === "boundary" || wordClass === ":" || leftWords[position] === ",") break;
    add("clause", classKey, right.outcomeKey);
  }
  for (const { classKey } of rightTokens.slice(0, 5)) add("next", classKey, right.outcomeKey);
  for (const token of leadTokens)
    add("lead", describeToken(token).classKey, Number(index < 2 && rightWords.length < 2));
  return vector;
}
