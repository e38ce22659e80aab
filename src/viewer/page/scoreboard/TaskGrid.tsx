import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { RUN_STATES } from "../../../model/run.ts";
import { describeFlag, FLAG_TITLES, type Flag, findSharedFlag } from "../../queries/flags.ts";
import type { Grid, GridCell } from "../../queries/grid.ts";
import { DISPLAY_OUTCOMES } from "../../queries/outcome.ts";
import { SharedFlag } from "../ui/Badge.tsx";
import { joinClasses, joinDetails } from "../ui/format.ts";
import { Pager } from "../ui/Pager.tsx";
import { buildHref, pushParams, RESET_PAGINATION } from "../url-params.ts";

const DIRECTIONS_BY_KEY = new Map([
  ["ArrowUp", { rowDelta: -1, columnDelta: 0 }],
  ["ArrowDown", { rowDelta: 1, columnDelta: 0 }],
  ["ArrowLeft", { rowDelta: 0, columnDelta: -1 }],
  ["ArrowRight", { rowDelta: 0, columnDelta: 1 }],
]);
const STALE_STATES = RUN_STATES.filter((state) => state !== "fresh");
/** A longer task name does not fit above a cell. */
const MAX_HORIZONTAL_HEADER_LENGTH = 3;
/** Up to this many experiments, tasks with long names are the rows instead of the columns. */
const MAX_EXPERIMENT_COLUMNS = 8;

const TITLES_BY_MARK = {
  stale: "stale",
  "flag-carried": FLAG_TITLES.carried,
  "flag-low-confidence": FLAG_TITLES["low-confidence"],
  "flag-unverifiable": FLAG_TITLES.unverifiable,
};

function describeCell({ outcomes, states, flags = [] }: GridCell): string {
  const countsByFlag: Record<string, number | undefined> = states;
  return joinDetails(
    ...DISPLAY_OUTCOMES.map((outcome) => outcomes[outcome] !== undefined && `${outcomes[outcome]} ${outcome}`),
    ...flags.map((flag) => (countsByFlag[flag.name] ? `${countsByFlag[flag.name]} ` : "") + describeFlag(flag)),
  );
}

/** Returns a CSS gradient with one band for each of `outcomes`, as large as that outcome's fraction of the trials. */
function buildGradient({ outcomes }: GridCell, direction: "top" | "right"): string {
  const trialCount = Object.values(outcomes).reduce((sum, count) => sum + count, 0);
  const colorStops: string[] = [];
  let cumulativeCount = 0;
  for (const outcome of DISPLAY_OUTCOMES) {
    const count = outcomes[outcome];
    if (!count) continue;
    cumulativeCount += count;
    colorStops.push(`var(--${outcome}-fill) 0 ${(100 * cumulativeCount) / trialCount}%`);
  }
  return `linear-gradient(to ${direction}, ${colorStops.join(", ")})`;
}

/** Moves the focus to the nearest non-empty cell in the direction of the arrow key in `event`. */
function moveFocus(event: KeyboardEvent): void {
  const direction = DIRECTIONS_BY_KEY.get(event.key);
  const startCell = (event.target as HTMLElement).closest("td");
  const startRow = startCell?.closest("tr");
  if (!direction || !startCell || !startRow) return;
  event.preventDefault();
  const rows = startRow.closest("table")?.rows;
  for (let distance = 1; ; distance++) {
    const row = rows?.[startRow.rowIndex + direction.rowDelta * distance];
    const cell = row?.cells[startCell.cellIndex + direction.columnDelta * distance];
    if (!cell) return;
    const link = cell.querySelector("a");
    if (link) {
      link.focus();
      return;
    }
  }
}

/** Returns the length of the prefix that all of `names` share, up to its last separator. */
function getCommonPrefixLength(names: string[]): number {
  const [first = ""] = names;
  let prefixLength = 0;
  for (const { index } of names.length > 1 ? first.matchAll(/[-_/.: ]/g) : []) {
    const prefix = first.slice(0, index + 1);
    if (names.every((name) => name.startsWith(prefix) && name !== prefix)) prefixLength = prefix.length;
  }
  return prefixLength;
}

function listCells({ rows }: Grid): GridCell[] {
  return rows.items.flatMap(({ cells }) => cells.filter((cell) => cell !== null));
}

function listCellClasses({ states, flags = [] }: GridCell, sharedFlag: Flag | undefined): string[] {
  const flagClasses = flags.flatMap(({ name }) => (name === sharedFlag?.name ? [] : `flag-${name}`));
  return STALE_STATES.some((state) => states[state]) ? ["stale", ...flagClasses] : flagClasses;
}

interface GridProps {
  grid: Grid;
  /** A flag that every cell has, and that is therefore not drawn on them. */
  sharedFlag: Flag | undefined;
}

function GridTable({ grid, sharedFlag, onHover }: GridProps & { onHover: (text: string) => void }): JSX.Element {
  const { tasks, task_titles: titles, rows } = grid;
  const suite = grid.suite ?? undefined;
  const [firstCell] = listCells(grid);
  const experiments = rows.items.map(({ experiment }) => experiment);
  const hasLongNames = titles.some((title) => title.length > MAX_HORIZONTAL_HEADER_LENGTH);
  const isTransposed = hasLongNames && experiments.length <= MAX_EXPERIMENT_COLUMNS;
  const isRotated = hasLongNames && !isTransposed;
  const [rowNames, columnNames] = isTransposed ? [titles, experiments] : [experiments, titles];
  const prefixLength = isRotated ? getCommonPrefixLength(titles) : 0;
  const renderCell = (experimentIndex: number, taskIndex: number): JSX.Element | null => {
    const cell = rows.items[experimentIndex]?.cells[taskIndex];
    if (!cell) return null;
    const [run, task] = [experiments[experimentIndex], tasks.items[taskIndex]];
    const description = `${run} · task ${titles[taskIndex]}: ${describeCell(cell)}`;
    return (
      <a
        href={buildHref({ ...RESET_PAGINATION, view: "runs", run, task, suite, outcome: undefined })}
        class={joinClasses("cell", ...listCellClasses(cell, sharedFlag))}
        title={description}
        style={{ backgroundImage: buildGradient(cell, isTransposed ? "right" : "top") }}
        tabIndex={cell === firstCell ? 0 : -1}
        onMouseEnter={() => onHover(description)}
        onFocus={() => onHover(description)}
        onKeyDown={moveFocus}
      >
        <span class="visually-hidden">{description}</span>
      </a>
    );
  };
  return (
    <table class={joinClasses("grid", isRotated && "rotated", isTransposed && "transposed")}>
      <thead>
        <tr>
          <td class="muted">{prefixLength > 0 && `${titles[0]?.slice(0, prefixLength)}…`}</td>
          {columnNames.map((name, column) => (
            <th key={column} scope="col" title={name}>
              <span>{name.slice(prefixLength)}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rowNames.map((name, row) => (
          <tr key={row}>
            <th scope="row">{name}</th>
            {columnNames.map((_, column) => (
              <td key={column}>{isTransposed ? renderCell(column, row) : renderCell(row, column)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function SuiteButtons({ grid }: { grid: Grid }): JSX.Element {
  return (
    <div class="chips">
      {grid.suites.map((suite) => (
        <button
          key={suite}
          type="button"
          aria-pressed={suite === grid.suite}
          onClick={() => pushParams({ grid: String(suite), task_page: undefined, run_page: undefined })}
        >
          {suite ?? "no suite"}
        </button>
      ))}
    </div>
  );
}

/** Renders the meaning of each colour and mark that `grid` uses. */
function GridLegend({ grid, sharedFlag }: GridProps): JSX.Element {
  const cells = listCells(grid);
  const usedClasses = new Set(cells.flatMap((cell) => listCellClasses(cell, sharedFlag)));
  const renderItem = (title: string, outcome: string, className?: string): JSX.Element => (
    <li key={title}>
      <i class={joinClasses("cell", className)} style={{ background: `var(--${outcome}-fill)` }} /> {title}
    </li>
  );
  return (
    <ul class="legend">
      {DISPLAY_OUTCOMES.filter((outcome) => cells.some(({ outcomes }) => outcomes[outcome])).map((outcome) =>
        renderItem(outcome, outcome),
      )}
      {Object.entries(TITLES_BY_MARK)
        .filter(([className]) => usedClasses.has(className))
        .map(([className, title]) => renderItem(title, "pass", className))}
    </ul>
  );
}

export function TaskGrid({ grid }: { grid: Grid }): JSX.Element {
  const [caption, setCaption] = useState("Select a cell to open its runs.");
  const sharedFlag = findSharedFlag(listCells(grid).map(({ flags = [] }) => flags));
  // Memoized, so that hovering over a cell re-renders only the caption.
  const table = useMemo(() => <GridTable grid={grid} sharedFlag={sharedFlag} onHover={setCaption} />, [grid]);
  return (
    <section aria-label="Tasks by experiment">
      <h3>Tasks by experiment</h3>
      <div class="card">
        <div class="toolbar">
          {grid.suites.length > 1 && <SuiteButtons grid={grid} />}
          <Pager page={grid.tasks} paramName="task_page" noun="tasks" />
          <Pager page={grid.rows} paramName="run_page" noun="experiments" />
          <SharedFlag flag={sharedFlag} noun="Every cell" />
          <GridLegend grid={grid} sharedFlag={sharedFlag} />
        </div>
        <div class="scrollable">{table}</div>
        <p class="caption cell-description">{caption}</p>
      </div>
    </section>
  );
}
