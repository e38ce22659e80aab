import { getOrAdd } from "../analysis/collections.ts";
import type { Change, RunIdentifiers, SizedIterable, Unpaired } from "../analysis/diff.ts";
import type { Evidence } from "../model/verdict.ts";
import type { StreamedDiffResult } from "../operations/diff.ts";
import type { Block, Table, Value } from "../render/document.ts";
import { describeStalePairs } from "../render/figures.ts";
import { createHeading, createTable, createTextBlock, describeEvidence, formatCount, getTone } from "./blocks.ts";
import { paginateItems, takeItems } from "./iterables.ts";

const MAX_EVIDENCE_ITEMS = 5;
const MAX_EXAMPLES_PER_GROUP = 3;
const RUN_COLUMNS = ["key", "id", "run", "suite", "task", "trial"] as const;
const CHANGE_COLUMNS = ["state", "from", "to", "cause", "label", "evidence"];

/** Builds the output of `diff`. Each list shows at most `limit` entries. */
export function buildDiffBlocks(diff: StreamedDiffResult, limit: number): Block[] {
  const describeUnpaired = ({ only_in }: Unpaired): string =>
    only_in === "neither" ? "no verdict on either side" : `a verdict only under ${diff[only_in]}`;
  return [
    createHeading(`${diff.a} → ${diff.b}`),
    ...buildSummary(diff),
    ...buildCaveats(diff),
    ...buildRuleSection(diff, limit),
    ...buildFlipSection(diff.flips, limit),
    ...buildGroupedSection("Other changes", diff.other_changes, limit, describeOtherChange),
    ...buildGroupedSection("Not paired", diff.unpaired, limit, describeUnpaired),
  ];
}

/** Yields tables with one row for each flip, other change and unpaired run of `diff`. */
export function* buildDiffTables(diff: StreamedDiffResult): Generator<Table> {
  const getRunCells = (row: RunIdentifiers): Value[] => RUN_COLUMNS.map((column) => row[column]);
  const buildChangeRow = (kind: string, change: Change): Value[] => {
    const { state, from, to, cause, label } = change;
    const evidence = change.evidence.map((item) => formatTurnPrefix(item) + describeEvidence(item).join("; "));
    return [kind, ...getRunCells(change), state, from, to, cause.join(" "), label, evidence.join(" | ")];
  };
  function* iterateRows(): Generator<Value[]> {
    for (const change of diff.flips) yield buildChangeRow("flip", change);
    for (const change of diff.other_changes) yield buildChangeRow("other", change);
    for (const row of diff.unpaired) {
      yield [`only in ${row.only_in}`, ...getRunCells(row), ...CHANGE_COLUMNS.map(() => null)];
    }
  }
  for (const rows of paginateItems(iterateRows())) yield createTable(["kind", ...RUN_COLUMNS, ...CHANGE_COLUMNS], rows);
}

function buildRuleSection({ rule_changes: changes }: StreamedDiffResult, limit: number): Block[] {
  if (changes.length === 0) return [];
  const lines = changes.slice(0, limit).map(({ description }) => description);
  if (changes.length > limit) lines.push(`and ${changes.length - limit} more`);
  return [
    createHeading(`Rule changes (${changes.length})`),
    ...lines.map((line) => createTextBlock(line, undefined, 2)),
  ];
}

/** Builds the headline and the 2x2 table of `diff`. */
function buildSummary(diff: StreamedDiffResult): Block[] {
  const { pass_to_pass, pass_to_fail, fail_to_pass, fail_to_fail, paired_by } = diff;
  const judgedCount = pass_to_pass + pass_to_fail + fail_to_pass + fail_to_fail;
  if (judgedCount === 0) return [createTextBlock(`No ${paired_by} passes or fails on both sides.`, "warn")];

  const createFlipCell = (count: number, tone: "good" | "bad"): Value =>
    count > 0 ? { text: String(count), tone } : 0;
  const table = createTable(
    ["", "→ pass", "→ fail"],
    [
      ["pass", pass_to_pass, createFlipCell(pass_to_fail, "bad")],
      ["fail", createFlipCell(fail_to_pass, "good"), fail_to_fail],
    ],
  );
  if (!diff.comparable) {
    const warning =
      "Not comparable: the two hold different cells. " +
      `The table has only the ${formatCount(diff.pairs, "cell")} that they share.`;
    return [createTextBlock(warning, "warn"), table];
  }
  const headline =
    `${pass_to_pass + pass_to_fail} → ${pass_to_pass + fail_to_pass} ` +
    `of ${formatCount(judgedCount, paired_by)} pass: ` +
    `${pass_to_fail} pass → fail, ${fail_to_pass} fail → pass.`;
  return [createTextBlock(headline, "strong"), table];
}

/** Builds a line for the pairs outside the 2x2 table, and a line for each kind of stale pair. */
function buildCaveats(diff: StreamedDiffResult): Block[] {
  const exclusions: string[] = [];
  const outsideTableCount = diff.not_judged + diff.other_changes.length;
  if (outsideTableCount > 0) exclusions.push(`${outsideTableCount} skipped or in error on a side`);
  if (diff.unpaired.length > 0) exclusions.push(`${diff.unpaired.length} not paired`);

  const blocks = exclusions.length > 0 ? [createTextBlock(`Left out: ${exclusions.join(", ")}.`, "dim")] : [];
  return [...blocks, ...describeStalePairs(diff, diff.paired_by).map((warning) => createTextBlock(warning, "warn"))];
}

function buildFlipSection(flips: SizedIterable<Change>, limit: number): Block[] {
  if (flips.length === 0) return [];
  const shownFlips = limit > 0 ? [...takeItems(flips, limit)] : [];
  const blocks = [createHeading(`Flips (${flips.length})`), ...shownFlips.flatMap(buildFlipBlocks)];
  if (flips.length > limit) {
    blocks.push(createTextBlock(`And ${flips.length - limit} more; --json lists them all.`, "dim"));
  }
  return blocks;
}

function buildFlipBlocks(flip: Change): Block[] {
  const { from, to, state, label, reason, evidence } = flip;
  const stateSuffix = state === "fresh" ? "" : `, ${state}`;
  const causes = flip.because.join("; ") || "none known; the grader may not be deterministic";
  const blocks = [
    createTextBlock(`${from} → ${to}  ${describeRun(flip)}${stateSuffix}${formatLabelSuffix(label)}`, getTone(to)),
    createTextBlock(`cause: ${causes}`, "dim", 2),
    ...evidence.slice(0, MAX_EVIDENCE_ITEMS).flatMap(buildEvidenceBlocks),
  ];
  if (evidence.length === 0 && reason) blocks.push(createTextBlock(reason, undefined, 2));
  if (evidence.length > MAX_EVIDENCE_ITEMS) {
    blocks.push(
      createTextBlock(`And ${evidence.length - MAX_EVIDENCE_ITEMS} more: rescore show ${flip.key}`, "dim", 2),
    );
  }
  return blocks;
}

function buildEvidenceBlocks(evidence: Evidence): Block[] {
  const [summary, ...details] = describeEvidence(evidence);
  return [
    createTextBlock(formatTurnPrefix(evidence) + summary, undefined, 2),
    ...details.map((line) => createTextBlock(line, undefined, 4)),
  ];
}

/**
 * Builds a section that groups `items` by `describe`, smallest group first, with a count and a few examples for each
 * group. Many runs often change for the same reason.
 */
function buildGroupedSection<Item extends RunIdentifiers>(
  title: string,
  items: SizedIterable<Item>,
  limit: number,
  describe: (item: Item) => string,
): Block[] {
  if (items.length === 0) return [];
  const groups = new Map<string, { count: number; examples: Item[] }>();
  for (const item of items) {
    const group = getOrAdd(groups, describe(item), () => ({ count: 0, examples: [] }));
    group.count++;
    if (group.count <= Math.min(limit, MAX_EXAMPLES_PER_GROUP)) group.examples.push(item);
  }
  const blocks = [createHeading(`${title} (${items.length})`)];
  let shownCount = 0;
  for (const [description, { count, examples }] of [...groups]
    .sort(([, a], [, b]) => a.count - b.count)
    .slice(0, limit)) {
    blocks.push(createTextBlock(`${count}: ${description}`));
    blocks.push(...examples.map((item) => createTextBlock(describeRun(item), "dim", 2)));
    shownCount += examples.length;
  }
  if (shownCount < items.length) blocks.push(createTextBlock("--json lists them all.", "dim"));
  return blocks;
}

function describeOtherChange({ from, to, label, because }: Change): string {
  const causeSuffix = because.length > 0 ? `; cause: ${because.join("; ")}` : "";
  return `${from} → ${to}${formatLabelSuffix(label)}${causeSuffix}`;
}

function describeRun({ suite, task, trial, run, id }: RunIdentifiers): string {
  const taskName = suite ? `${suite} task ${task}` : `task ${task}`;
  return [taskName, trial !== null && `trial ${trial}`, run, `id ${id}`].filter(Boolean).join(", ");
}

function formatLabelSuffix(label: string | null): string {
  return label ? ` (${label})` : "";
}

function formatTurnPrefix({ turn }: Evidence): string {
  return turn === null ? "" : `turn ${turn}: `;
}
