// Formats the accuracy of predictions as Markdown.
import { computeWilsonInterval } from "../../src/analysis/statistics/index.ts";

export interface Judgement {
  expected: string;
  actual: string;
  isLowConfidence: boolean;
}

/** The judgements of several versions on the same items. */
export interface Group {
  name: string;
  results: { version: string; judgements: Judgement[] }[];
}

const BAND_TITLES = ["Low confidence", "Errors that have low confidence"];

/** Returns the share of `items` that satisfy `predicate`, with its 95% Wilson interval and its counts. */
export function formatShare<Item>(items: Item[], predicate: (item: Item) => boolean): string {
  if (items.length === 0) return "-";
  const count = items.filter(predicate).length;
  const { low, high } = computeWilsonInterval(count, items.length);
  return `${(count / items.length).toFixed(2)} (${low.toFixed(2)}–${high.toFixed(2)}, ${count}/${items.length})`;
}

export function formatTable(header: string[], rows: string[][]): string {
  return [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function isCorrect({ expected, actual }: Judgement): boolean {
  return expected === actual;
}

function listAccuracyTitles(labels: string[]): string[] {
  if (labels.length === 1) return ["Precision", "Recall"];
  return labels.flatMap((label) => [`\`${label}\` precision`, `\`${label}\` recall`]);
}

function listAccuracyCells(judgements: Judgement[], labels: string[]): string[] {
  return labels
    .flatMap((label) => [
      judgements.filter(({ actual }) => actual === label),
      judgements.filter(({ expected }) => expected === label),
    ])
    .map((subset) => formatShare(subset, isCorrect));
}

function listBandCells(judgements: Judgement[]): string[] {
  const errors = judgements.filter((judgement) => !isCorrect(judgement));
  return [judgements, errors].map((subset) => formatShare(subset, ({ isLowConfidence }) => isLowConfidence));
}

/** Returns a table with one row for each of `groups`: precision and recall of `labels`, and the low-confidence band. */
export function formatMetrics(groups: [name: string, judgements: Judgement[]][], labels: string[]): string {
  return formatTable(
    ["", ...listAccuracyTitles(labels), ...BAND_TITLES],
    groups.map(([name, judgements]) => [name, ...listAccuracyCells(judgements, labels), ...listBandCells(judgements)]),
  );
}

/** Returns a table of the precision and recall of `labels`, with one row for each group and version. */
export function formatComparison(groups: Group[], labels: string[]): string {
  const rows = groups.flatMap(({ name, results }) =>
    results.map(({ version, judgements }, index) => [
      ...(index === 0 ? [name, String(judgements.length)] : ["", ""]),
      version,
      ...listAccuracyCells(judgements, labels),
    ]),
  );
  return formatTable(["Agent", "Items", "Version", ...listAccuracyTitles(labels)], rows);
}

/** Returns a table of the low-confidence band of each group's first version. */
export function formatBand(groups: Group[]): string {
  const rows = groups.map(({ name, results }) => [name, ...listBandCells(results[0]?.judgements ?? [])]);
  return formatTable(["Agent", ...BAND_TITLES], rows);
}
