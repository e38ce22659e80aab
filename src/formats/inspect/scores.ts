// Converts the scores of an Inspect sample to a recorded verdict.

import type { Check, Recorded } from "../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { isPassingScore, toRecordedVerdict, toScore } from "../shared/harness.ts";
import { asArray, asNumber, asObject, asObjects, asString, getPath } from "../shared/values.ts";

/** The strings that Inspect converts to numbers. The letters mean correct, partial, incorrect and no answer. */
const SCORE_BY_STRING = new Map(Object.entries({ C: 1, P: 0.5, I: 0, N: 0, yes: 1, true: 1, no: 0, false: 0 }));

interface NamedScore {
  scorer: string;
  /** The key of the score, if the scorer returns a dictionary. */
  key?: string;
  /** `SCORER` or `SCORER.KEY`. */
  name: string;
  value: Json | undefined;
  explanation: string | null;
}

/** What one sample's scores mean depends on these properties of the whole log. The archive contains these keys. */
export interface LogScores {
  has_scores: boolean;
  /** The names of the scores that are not known to be in [0, 1], so that their pass threshold is unknown. */
  rating_names: string[];
}

/** Returns whether the outcome of `sample` depends on `LogScores`. A letter or a boolean is a verdict by itself. */
export function needsLogScores(sample: unknown): boolean {
  const scores = listScores(sample);
  return scores.length === 0 || scores.some(({ value }) => asNumber(value) !== null);
}

/** Returns whether `scorerName`, or one of its `metricNames`, declares that its numbers are in [0, 1]. */
export function hasUnitScale(scorerName: unknown, metricNames: unknown[]): boolean {
  const isBuiltIn = (name: unknown, expected: string): boolean =>
    name === expected || name === `inspect_ai/${expected}`;
  return isBuiltIn(scorerName, "f1") || metricNames.some((name) => isBuiltIn(name, "accuracy"));
}

/** Returns the names of the scores that the log's `header` declares to be in [0, 1]. */
export function listUnitScores(header: unknown): string[] {
  const resultNames = asObjects(getPath(header, "results", "scores"))
    .filter(({ scorer, metrics }) => hasUnitScale(scorer, Object.keys(asObject(metrics))))
    .map(({ scorer, name }) => (scorer === name ? String(name) : `${scorer}.${name}`));
  // A log that was cancelled has no results.
  const scorerNames = asObjects(getPath(header, "eval", "scorers"))
    .filter(({ name, metrics }) =>
      hasUnitScale(
        name,
        asObjects(metrics).map((metric) => metric.name),
      ),
    )
    .map(getScorerName);
  return [...new Set([...resultNames, ...scorerNames])];
}

function getScorerName({ name, score_name }: JsonObject): string {
  return String(score_name ?? name).replace(/^.*\//, "");
}

/**
 * Summarizes the scores of all `samples`. A score that is always the number 1 may be the lowest rating, unless it is
 * one of `unitScoreNames`.
 */
export async function summarizeLogScores(samples: AsyncIterable<unknown>, unitScoreNames: Json[]): Promise<LogScores> {
  const names = new Set<string>();
  const unitNames = new Set(unitScoreNames);
  const ratingNames = new Set<string>();
  for await (const sample of samples) {
    for (const { name, value } of listScores(sample)) {
      const score = toScoreNumber(value);
      names.add(name);
      if (isRating(score)) ratingNames.add(name);
      else if (score !== null && asNumber(value) !== 1) unitNames.add(name);
    }
  }
  const rating_names = [...names].filter((name) => ratingNames.has(name) || !unitNames.has(name)).sort();
  return { has_scores: names.size > 0, rating_names };
}

/** Returns the number of each score of `sample` that has one, by name. */
export function getScoreNumbers(sample: JsonObject): JsonObject {
  const entries = listScores(sample).map(({ name, value }) => [name, toScoreNumber(value)] as const);
  return Object.fromEntries(entries.filter(([, score]) => score !== null));
}

/**
 * Returns the verdict of the headline score of `sample`, with one check per score. Returns null if that score is
 * missing, NaN or a rating: another scorer measures something else, and cannot replace it.
 */
export function parseScores(sample: JsonObject, header: JsonObject, logScores: JsonObject): Recorded | null {
  const ratingNames = new Set(asArray(logScores.rating_names));
  const getReward = ({ name, value }: NamedScore): number | null => {
    const score = toScoreNumber(value);
    return ratingNames.has(name) || isRating(score) ? null : score;
  };
  const scores = listScores(sample);
  const checks = scores.map((score) => toCheck(score, getReward(score)));
  return toRecordedVerdict(selectHeadlineScores(scores, header).map(getReward), checks);
}

/** Returns the `scores` of the headline scorer, or only its headline key. The default is the log's first scorer. */
function selectHeadlineScores(scores: NamedScore[], header: JsonObject): NamedScore[] {
  const declaredScorers = asObjects(getPath(header.eval, "scorers")).map(getScorerName);
  const declared = asObject(getPath(header.eval, "headline_metric"));
  // Inspect ignores a declaration that names none of the log's scorers.
  const isStale = declared.scorer && declaredScorers.length > 0 && !declaredScorers.includes(String(declared.scorer));
  const headline = asObject(header.headline ?? (isStale ? null : declared));
  const scorer =
    headline.scorer ??
    scores.find((score) => headline.score && [score.scorer, score.key].includes(String(headline.score)))?.scorer ??
    (scores.some((score) => declaredScorers.includes(score.scorer)) ? declaredScorers[0] : scores[0]?.scorer);
  const scorerScores = scores.filter((score) => score.scorer === scorer);
  const keyScores = scorerScores.filter(({ key }) => key !== undefined && key === headline.score);
  return keyScores.length > 0 ? keyScores : scorerScores;
}

function listScores(sample: unknown): NamedScore[] {
  return Object.entries(asObject(getPath(sample, "scores"))).flatMap(([scorer, result]): NamedScore[] => {
    const { value } = asObject(result);
    const explanation = asString(getPath(result, "explanation"));
    if (!isObject(value)) return [{ scorer, name: scorer, value, explanation }];
    return Object.entries(value).map(([key, item]) => ({
      scorer,
      key,
      name: `${scorer}.${key}`,
      value: item,
      explanation,
    }));
  });
}

export function toScoreNumber(value: Json | undefined): number | null {
  const mappedScore =
    typeof value === "string" ? (SCORE_BY_STRING.get(value) ?? SCORE_BY_STRING.get(value.toLowerCase())) : undefined;
  return mappedScore ?? toScore(value);
}

function isRating(score: number | null): boolean {
  return score !== null && (score > 1 || score < 0);
}

function toCheck({ name, explanation }: NamedScore, reward: number | null): Check {
  const check: Check = { name, passed: isPassingScore(reward) };
  if (explanation) check.notes = explanation;
  return check;
}
