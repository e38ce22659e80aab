// Converts an Inspect `Score`, or the `Result` list of a Scout scanner, to a verdict.
import { hasUnitScale, toScoreNumber } from "../../../formats/inspect/scores.ts";
import { asArray, asNumber, asObject, asString } from "../../../formats/shared/values.ts";
import type { Evidence, Verdict } from "../../../model/verdict.ts";
import { isObject, type Json, type JsonObject } from "../../../util/json.ts";

const MAX_QUOTE_LENGTH = 200;
const THRESHOLD_HINT = "Set --option pass_threshold=NUMBER.";

/**
 * Converts the adapter's `reply` for a scorer. Its `metrics` are the scorer's metric names by key of the score's value,
 * with "" for a scalar. A list or a dictionary passes if each of its values does, and its score is their mean.
 */
export function convertScore(reply: JsonObject, { pass_threshold, score_key }: JsonObject): Verdict {
  if (!isObject(reply.score)) return { outcome: "skip", label: "no-score", reason: "The scorer returned None." };
  const { explanation, ...data } = reply.score;
  const items = listItems(data.value ?? null, score_key);
  const scores = items.flatMap(([, item]) => toScoreNumber(item) ?? []);
  if (scores.length === 0 || scores.length < items.length) {
    const location = score_key ? ` under "${score_key}"` : "";
    const reason = `The score value ${quoteValue(data.value)} has no number${location}.`;
    return { outcome: "error", label: "unscored", reason: `${reason} ${asString(explanation) ?? ""}`.trim(), data };
  }
  const score = scores.reduce((sum, item) => sum + item, 0) / scores.length;
  const results = items.map(([key, item]) =>
    isPassing(item, asNumber(pass_threshold), hasUnitScale(reply.scorer, asArray(asObject(reply.metrics)[key]))),
  );
  if (results.includes(undefined)) {
    const reason = `The scale of the score value ${quoteValue(data.value)} is unknown. ${THRESHOLD_HINT}`;
    return { outcome: "error", label: "no-threshold", reason, score, data };
  }
  return { outcome: results.every(Boolean) ? "pass" : "fail", score, reason: asString(explanation) ?? undefined, data };
}

/** Returns the members of `value` that decide the outcome, with their keys. */
function listItems(value: Json, scoreKey: Json | undefined): [key: string, item: Json][] {
  if (typeof scoreKey === "string") return [[scoreKey, asObject(value)[scoreKey] ?? null]];
  return typeof value === "object" && value !== null ? Object.entries(value) : [["", value]];
}

/** Returns undefined for a number whose scale is unknown: 1 is the best score in [0, 1], and the worst in [1, 10]. */
function isPassing(item: Json, threshold: number | null, isUnitScale: boolean): boolean | undefined {
  const score = toScoreNumber(item) as number;
  const isGrade = asNumber(item) === null;
  if (isGrade) return score === 1 || (score > 0 && score >= (threshold ?? 1));
  if (threshold !== null) return score >= threshold;
  return isUnitScale && score >= 0 && score <= 1 ? score === 1 : undefined;
}

/**
 * A run fails if any of `results` is a finding, unless `pass_if_found` is set. `getTurn` converts the index of one of
 * the sample's messages.
 */
export function convertScanResults(
  results: JsonObject[],
  { pass_threshold, pass_if_found }: JsonObject,
  getTurn: (messageIndex: number) => number,
): Verdict {
  const data = { results: results.map(({ messages: _messages, ...result }) => result) };
  const threshold = asNumber(pass_threshold);
  const findings = results.filter(({ value }) => isFinding(value, threshold) === true);
  if (pass_if_found && threshold === null && findings.some(({ value }) => asNumber(value) !== null)) {
    const reason = `The scale of the scanner's value ${quoteValue(findings[0]?.value)} is unknown. ${THRESHOLD_HINT}`;
    return { outcome: "error", label: "no-threshold", reason, data };
  }
  const undecided = results.find(({ value }) => isFinding(value, threshold) === undefined);
  if (findings.length === 0 && undecided) {
    const reason = `The scanner's value ${quoteValue(undecided.value)} is not a boolean, a number or a list.`;
    return { outcome: "error", label: "unscored", reason, data };
  }
  return {
    outcome: findings.length > 0 === (pass_if_found === true) ? "pass" : "fail",
    label: findings.length > 0 ? (asString(findings[0]?.label) ?? "found") : null,
    reason: asString((findings[0] ?? results[0])?.explanation) ?? undefined,
    evidence: findings.flatMap(({ explanation, value, messages }): Evidence[] => {
      const turns = new Set(asArray(messages).map(Number).map(getTurn));
      const message = asString(explanation) ?? JSON.stringify(value);
      return (turns.size > 0 ? [...turns] : [null]).map((turn) => ({ turn, message }));
    }),
    data,
  };
}

/** Returns undefined for a `value` that has no direction, such as a category name. */
function isFinding(value: Json | undefined, threshold: number | null): boolean | undefined {
  if (Array.isArray(value)) return value.length > 0;
  const score = toScoreNumber(typeof value === "string" ? value.toLowerCase() : value);
  if (score === null) return undefined;
  return threshold === null || asNumber(value) === null ? score !== 0 : score >= threshold;
}

function quoteValue(value: Json | undefined): string {
  return JSON.stringify(value ?? null).slice(0, MAX_QUOTE_LENGTH);
}
