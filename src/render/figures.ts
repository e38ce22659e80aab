// Formatting that reports, comparisons and the viewer share.
import { sumBy } from "../analysis/collections.ts";
import type { GateResult } from "../analysis/report-gates.ts";
import { EXCLUSION_REASONS, type Score } from "../analysis/report-types.ts";
import type { Interval } from "../analysis/statistics/index.ts";
import { RECORDED } from "../model/selector.ts";
import { type Block, type Column, createHeading, formatCount, type Table, type Value } from "./document.ts";

export { sumBy };

/** A table column, with the function that computes its cells. */
export interface Field<Row> extends Column {
  getValue(row: Row): Value;
  /** Whether to omit the column if every cell is null. */
  optional?: boolean;
}

const EPSILON = 1e-9;
const MAX_GATE_FAILURES = 10;

/** The columns of a score in CSV output, as unformatted numbers. */
export const SCORE_CSV_FIELDS: Field<Score>[] = [
  ...(["pass", "fail", "graded", "expected", "coverage", "tasks", "missing_tasks", "pass_rate"] as const).map((name) =>
    createNumericField<Score>(name, (score) => score[name]),
  ),
  ...buildIntervalFields<Score>("interval", (score) => score.interval),
  ...buildIntervalFields<Score>("range", (score) => score.range),
  ...EXCLUSION_REASONS.map((reason) =>
    createNumericField<Score>(`left_out_${reason}`, (score) => score.left_out[reason]),
  ),
  ...(
    [
      "regrade",
      "stale_included",
      "stale_replaced",
      "invalidated",
      "retired",
      "low_confidence",
      "low_confidence_causes",
    ] as const
  ).map((name) => createNumericField<Score>(name, (score) => score[name])),
];

/** Builds a table with one row for each of `rows` and one column for each of `fields`. */
export function buildTable<Row>(rows: Row[], fields: Field<Row>[]): Table {
  const visibleFields = fields.filter((field) => !field.optional || rows.some((row) => field.getValue(row) !== null));
  return {
    kind: "table",
    columns: visibleFields.map(({ title, align }) => ({ title, align })),
    rows: rows.map((row) => visibleFields.map((field) => field.getValue(row))),
  };
}

/** Creates a right-aligned field. */
export function createNumericField<Row>(title: string, getValue: (row: Row) => Value): Field<Row> {
  return { title, align: "right", getValue };
}

/** Creates a right-aligned field that is omitted if every cell is null. */
export function createOptionalField<Row>(title: string, getValue: (row: Row) => Value): Field<Row> {
  return { title, align: "right", getValue, optional: true };
}

/** Builds the fields `NAME_low` and `NAME_high` from the result of `getInterval`. */
export function buildIntervalFields<Row>(name: string, getInterval: (row: Row) => Interval | null): Field<Row>[] {
  return (["low", "high"] as const).map((bound) =>
    createNumericField(`${name}_${bound}`, (row: Row) => getInterval(row)?.[bound] ?? null),
  );
}

export function createNote(text: string): Block {
  return { kind: "text", text, tone: "dim" };
}

export function createWarning(text: string): Block {
  return { kind: "text", text, tone: "warn" };
}

export function formatTaskName(suite: string | null, task: string): string {
  return suite === null ? task : `${suite}/${task}`;
}

/** Formats `fraction` as a percentage, or returns null if it is unknown. */
export function formatPercent(fraction: number | null | undefined): string | null {
  return typeof fraction === "number" ? `${formatAbsolutePercent(fraction)}%` : null;
}

export function formatPercentRange(range: Interval | null): string | null {
  return range && `${(range.low * 100).toFixed(1)}–${(range.high * 100).toFixed(1)}%`;
}

/** Formats `difference` in percentage points, with a sign unless it is zero. */
export function formatPoints(difference: number): string {
  const magnitude = formatAbsolutePercent(difference);
  if (Math.abs(difference) < EPSILON) return magnitude;
  return difference < 0 ? `-${magnitude}` : `+${magnitude}`;
}

/** Returns the ISO 8601 `timestamp` to the minute. */
export function formatTime(timestamp: string): string {
  return timestamp.slice(0, 16).replace("T", " ");
}

/** Joins the first `maxCount` of `items` with `separator`, and appends the number of omitted items. */
export function formatTruncatedList(items: string[], maxCount: number, separator = ", "): string {
  const list = items.slice(0, maxCount).join(separator);
  return items.length > maxCount ? `${list}${separator}and ${items.length - maxCount} more` : list;
}

/** Builds the fields that show the pass rate of `scores` with its denominator and exclusions. */
export function buildScoreFields(scores: Score[]): Field<Score>[] {
  const hasRepeatedTrials = scores.some((score) => score.graded > score.tasks);
  const describeCaveats = ({ regrade, stale_included }: Score): string[] => [
    ...(regrade ? [`${regrade} to re-grade`] : []),
    ...(stale_included ? [`${stale_included} stale`] : []),
  ];
  return [
    createNumericField("pass rate", (score) => {
      const text = formatPercent(score.pass_rate);
      return text === null ? null : { text, tone: "strong" };
    }),
    createNumericField("95% interval", (score) => formatPercentRange(score.interval)),
    createOptionalField("had asks passed", (score) => formatPercentRange(score.range)),
    createNumericField("passed", (score) => `${score.pass}/${score.graded}`),
    createOptionalField("low confidence", (score) => score.low_confidence || null),
    createOptionalField("tasks", (score) => (hasRepeatedTrials ? score.tasks : null)),
    {
      title: "left out",
      getValue: (score) => createWarningCell(describeExclusions([score])),
      optional: true,
    },
    { title: "counted, but", getValue: (score) => createWarningCell(describeCaveats(score)), optional: true },
  ];
}

/** Builds a warning for each kind of exclusion or caveat in `scores`, which were counted under `selector`. */
export function buildScoreNotes(scores: Score[], selector: string): Block[] {
  const warnings: string[] = [];
  const exclusions = describeExclusions(scores);
  if (exclusions.length > 0) {
    const passCount = sumBy(scores, (score) => score.pass);
    const gradedCount = sumBy(scores, (score) => score.graded);
    const expectedCount = sumBy(scores, (score) => score.expected);
    warnings.push(
      `In all, ${passCount} of ${gradedCount} passed. ` +
        `Left out: ${expectedCount - gradedCount} of ${expectedCount} (${exclusions.join(", ")}).`,
    );
  }
  const warnIfAny = (getCount: (score: Score) => number, describe: (total: string) => string, noun = "run"): void => {
    const total = sumBy(scores, getCount);
    if (total > 0) warnings.push(describe(formatCount(total, noun)));
  };
  warnIfAny(
    (score) => score.left_out.ungraded,
    (runs) => `Partial: ${selector} has no verdict for ${runs}.`,
  );
  warnIfAny(
    (score) => score.low_confidence_causes,
    (runs) => `The cause of ${runs} rests on a verdict with low confidence.`,
    "failure",
  );
  warnIfAny(
    (score) => score.regrade,
    (runs) => `Counted, but due a re-grade: ${runs}. rescore status says why.`,
  );
  warnIfAny(
    (score) => score.left_out.stale - countInvalidatedGaps(score),
    (runs) => `Stale (due a re-run): ${runs}. rescore status says why, and --include-stale counts them.`,
  );
  warnIfAny(
    (score) => score.invalidated,
    (runs) => `Invalidated, and not counted: ${runs}. rescore history says why.`,
  );
  warnIfAny(
    (score) => score.retired,
    (runs) => `Retired (not among the current tasks), and not counted: ${runs}.`,
  );
  warnIfAny(
    (score) => score.stale_replaced,
    (runs) => `Stale, replaced by a later run, and not counted: ${runs}.`,
  );
  warnIfAny(
    (score) => score.missing_tasks,
    (cells) => `Expected, but with no run at all: ${cells} (experiment by task).`,
    "cell",
  );
  warnIfAny(
    (score) => score.causes.asked_and_stopped,
    (runs) =>
      `${runs} asked and stopped: scored as failed, though not for lack of capability. ` +
      `"Had asks passed" spans from none of them passing to all.`,
  );
  return warnings.map(createWarning);
}

/** Returns the warning about the `error` verdicts in `scores`, if there are any. */
export function describeErrors(scores: Score[]): string[] {
  const errorCount = sumBy(scores, (score) => score.left_out.error);
  return errorCount > 0 ? [`${formatCount(errorCount, "run")} could not be judged: the verdict is an error`] : [];
}

/** Returns a warning if `selector` is `recorded` and `scores` have no recorded verdict. */
export function describeUnrecordedRuns(scores: Score[], selector: string): string[] {
  const isAllSkipped = scores.length > 0 && scores.every((score) => score.graded === 0 && score.left_out.skip > 0);
  return selector === RECORDED && isAllSkipped
    ? ["these runs have no recorded verdicts; select a grader with --grader"]
    : [];
}

/** Returns a warning for each kind of stale pair in a diff that pairs by `unit`. */
export function describeStalePairs(
  counts: Record<"regrade" | "stale" | "invalidated", number>,
  unit: string,
): string[] {
  const { regrade, stale, invalidated } = counts;
  const warnings: string[] = [];
  if (regrade > 0)
    warnings.push(`Counted, but due a re-grade: ${formatCount(regrade, unit)}. rescore status says why.`);
  for (const [count, state] of [
    [stale - invalidated, "due a re-run"],
    [invalidated, "invalidated"],
  ] as const) {
    if (count > 0) warnings.push(`Counted here and excluded from reports: ${formatCount(count, unit)} ${state}.`);
  }
  return warnings;
}

/** Describes the `gapCount` rows that a snapshot lacks. */
export function describeGaps(gapCount: number): string {
  return `The snapshot lacks ${formatCount(gapCount, "row")} whose every attempt was stale when it was taken.`;
}

export function buildGapBlocks(gapCount = 0): Block[] {
  return gapCount > 0 ? [createWarning(describeGaps(gapCount))] : [];
}

export function buildGateBlocks(gates: GateResult[]): Block[] {
  if (gates.length === 0) return [];
  const table = buildTable(gates, [
    { title: "gate", getValue: ({ gate }) => gate },
    {
      title: "result",
      getValue: ({ passed }) => (passed ? { text: "holds", tone: "good" } : { text: "FAILS", tone: "bad" }),
    },
    {
      title: "why",
      getValue: ({ failures }) => formatTruncatedList(failures, MAX_GATE_FAILURES, "\n") || null,
      optional: true,
    },
  ]);
  return [createHeading("Gates"), table];
}

/** Formats `|fraction| * 100` with one decimal, or with more if it would otherwise be rounded to 0 or 100. */
function formatAbsolutePercent(fraction: number): string {
  const magnitude = Math.abs(fraction);
  const distanceToBound = Math.min(magnitude, 1 - magnitude);
  const needsMoreDigits = distanceToBound > EPSILON && distanceToBound < 0.0005;
  return (magnitude * 100).toFixed(needsMoreDigits ? Math.ceil(-Math.log10(distanceToBound)) - 2 : 1);
}

/** Counts the invalidated runs among `left_out.stale`. */
function countInvalidatedGaps(score: Score): number {
  return score.invalidated - score.invalidated_replaced;
}

/** Returns a text such as `2 error` for each reason for which `scores` exclude runs. */
export function describeExclusions(scores: Score[]): string[] {
  const invalidatedCount = sumBy(scores, countInvalidatedGaps);
  const counts = EXCLUSION_REASONS.map((reason): [string, number] => {
    const count = sumBy(scores, (score) => score.left_out[reason]);
    return [reason, reason === "stale" ? count - invalidatedCount : count];
  });
  counts.push(["invalidated", invalidatedCount]);
  return counts.filter(([, count]) => count > 0).map(([reason, count]) => `${count} ${reason}`);
}

function createWarningCell(lines: string[]): Value {
  return lines.length > 0 ? { text: lines.join("\n"), tone: "warn" } : null;
}
