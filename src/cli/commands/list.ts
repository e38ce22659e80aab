import { listRuns } from "../../operations/list-runs.ts";
import type { Block, Table, Value } from "../../render/document.ts";
import { groupBy } from "../../util/collections.ts";
import {
  createHeading,
  createSparseTable,
  createStatusCell,
  createTable,
  createTextBlock,
  formatCount,
} from "../blocks.ts";
import { defineCommand } from "../command.ts";
import { collectCommaSeparated, parsePositiveInteger } from "../flags.ts";
import { paginateItems, takeItems } from "../iterables.ts";
import { addSelectorFlags, getSelector } from "../selector-flags.ts";
import { collectOutcomes, filterByVerdict, type ListedRun, type VerdictFilterFlags } from "../verdict-filter.ts";

const CSV_FIELDS = ["id", "run", "suite", "task", "trial", "model", "ran_at", "tool_calls", "recorded"] as const;
/** The experiment, suite and model are in each table's heading, which leaves enough width for complete IDs. */
const TABLE_FIELDS = ["id", "task", "trial", "ran_at", "tool_calls", "recorded"] as const;
const VERDICT_FIELDS = ["outcome", "label", "state"] as const;
const DEFAULT_TABLE_LIMIT = 1000;

type Field = (typeof CSV_FIELDS | typeof VERDICT_FIELDS)[number];

export default defineCommand<VerdictFilterFlags & { limit?: number }>({
  archive: "read",
  filters: true,
  formats: "csv",
  configure(command) {
    addSelectorFlags(command);
    command
      .option(
        "--outcome <outcomes>",
        "select runs whose outcome is pass, fail, skip, error or ungraded",
        collectOutcomes,
      )
      .option("--label <labels>", "select runs with this label (default selector: every grader)", collectCommaSeparated)
      .option(
        "--limit <n>",
        `the maximum number of runs to print (default: ${DEFAULT_TABLE_LIMIT} in a table; unlimited in JSON and CSV)`,
        parsePositiveInteger,
      );
  },
  async run(context) {
    const { archive, scope, flags } = context;
    const { limit } = flags;
    const usesVerdicts = (flags.outcome ?? flags.label ?? getSelector(flags)) !== undefined;
    const { runs, selector } = usesVerdicts
      ? await filterByVerdict(context)
      : { runs: listRuns(archive, scope.filter), selector: undefined };
    const csvFields = usesVerdicts ? [...CSV_FIELDS, ...VERDICT_FIELDS] : [...CSV_FIELDS];
    return {
      data: takeItems(runs, limit),
      csv: () => buildCsvTables(takeItems(runs, limit), csvFields),
      blocks: () => buildBlocks(runs, limit ?? DEFAULT_TABLE_LIMIT, selector),
    };
  },
});

function toRows(runs: ListedRun[], fields: readonly Field[]): Value[][] {
  return runs.map((run) => fields.map((field) => toCell(run, field)));
}

function toCell(run: ListedRun, field: Field): Value {
  const isStatus = field === "recorded" || field === "outcome" || field === "state";
  return isStatus ? createStatusCell(run[field] ?? null) : (run[field] ?? null);
}

function* buildCsvTables(runs: Iterable<ListedRun>, fields: Field[]): Generator<Table> {
  for (const page of paginateItems(runs)) yield createTable(fields, toRows(page, fields));
}

function buildBlocks(runs: Iterable<ListedRun>, limit: number, selector: string | undefined): Block[] {
  const listedRuns: ListedRun[] = [];
  let runCount = 0;
  for (const run of runs) {
    runCount++;
    if (runCount <= limit) listedRuns.push({ ...run, ran_at: run.ran_at?.slice(0, 10) ?? null });
  }
  const groups = [...groupBy(listedRuns, formatGroupHeading)];
  const summary =
    runCount > limit
      ? `The first ${limit} of ${runCount} runs; --limit shows more.`
      : `${formatCount(runCount, "run")}.`;
  return [
    ...groups.flatMap(([heading, groupRuns]) => [createHeading(heading), buildGroupTable(groupRuns)]),
    createTextBlock(selector ? `${summary} Verdicts are those of ${selector}.` : summary),
  ];
}

function formatGroupHeading({ run, suite, model }: ListedRun): string {
  return [run, suite && `suite ${suite}`, model && `model ${model}`].filter(Boolean).join(", ");
}

function buildGroupTable(runs: ListedRun[]): Table {
  // A session without a task uses its own ID as the task ID, which would only repeat the first column.
  const hasTasks = runs.some(({ task, id }) => task !== id);
  const fields = [...TABLE_FIELDS, ...VERDICT_FIELDS].filter((field) => field !== "task" || hasTasks);
  const titles = fields.map((field) => (field === "tool_calls" ? "calls" : field));
  return createSparseTable(titles, toRows(runs, fields));
}
