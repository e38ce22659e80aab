import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ReportGroup } from "../../../analysis/report-types.ts";
import { formatPercent } from "../../../render/figures.ts";
import type { Scoreboard } from "../../queries/scoreboard.ts";
import { formatCount, formatNumber, joinClasses } from "../ui/format.ts";
import { formatGroupName } from "./groups.ts";

const COLOR_COUNT = 8;
const MAX_TABLE_COLUMNS = 6;
/** The bounds of the plot area, and the horizontal padding inside it, in SVG units. */
const PLOT = { left: 40, right: 448, top: 10, bottom: 226, padding: 12 };
const GRID_LINE_RATES = [0, 0.25, 0.5, 0.75, 1];
const DIMMED_OPACITY = 0.15;

/** Returns the CSS classes of the series at `index`. Once the colours are used up, they repeat with dashed lines. */
function getSeriesClass(index: number): string {
  return joinClasses(`series-${index % COLOR_COUNT}`, index >= COLOR_COUNT && "dashed");
}

function computeX(k: string, kValues: string[]): number {
  const width = PLOT.right - PLOT.left - 2 * PLOT.padding;
  return PLOT.left + PLOT.padding + (width * kValues.indexOf(k)) / (kValues.length - 1);
}

function computeY(rate: number): number {
  return PLOT.bottom - (PLOT.bottom - PLOT.top) * rate;
}

function formatPoints(points: { x: number; y: number }[]): string {
  return points.map(({ x, y }) => `${x},${y}`).join(" ");
}

function Curve({ group, kValues }: { group: ReportGroup; kValues: string[] }): JSX.Element {
  const points = Object.entries(group.pass_hat_k).map(([k, rate]) => {
    const taskCount = formatCount(group.tasks_at_k[k] ?? 0, "task");
    const title = `${formatGroupName(group)}: pass^${k} ${formatPercent(rate)} over ${taskCount}`;
    const hasFewerTasks = group.tasks_at_k[k] !== group.tasks_at_k[1];
    return { k, x: computeX(k, kValues), y: computeY(rate), title, hasFewerTasks };
  });
  return (
    <>
      <polyline class="partial" points={formatPoints(points)} />
      <polyline points={formatPoints(points.filter(({ hasFewerTasks }) => !hasFewerTasks))} />
      {points.map(({ k, x, y, title, hasFewerTasks }) => (
        <circle key={k} cx={x} cy={y} r="3" class={hasFewerTasks ? "hollow" : ""}>
          <title>{title}</title>
        </circle>
      ))}
    </>
  );
}

interface CurveData {
  groups: ReportGroup[];
  kValues: string[];
}

function Chart({ groups, kValues, hoveredGroup }: CurveData & { hoveredGroup: ReportGroup | null }): JSX.Element {
  return (
    <svg viewBox="0 0 456 250" role="img" aria-label="pass^k against k. The table beside it gives the figures.">
      {GRID_LINE_RATES.map((rate) => (
        <g key={rate}>
          <line x1={PLOT.left} x2={PLOT.right} y1={computeY(rate)} y2={computeY(rate)} />
          <text x={PLOT.left - 6} y={computeY(rate) + 4} text-anchor="end">
            {100 * rate}%
          </text>
        </g>
      ))}
      {kValues.map((k, index) => (
        <text key={k} x={computeX(k, kValues)} y={PLOT.bottom + 18} text-anchor="middle">
          {index === 0 ? `k=${k}` : k}
        </text>
      ))}
      {groups.map((group, index) => (
        <g
          key={index}
          class={`curve ${getSeriesClass(index)}`}
          opacity={hoveredGroup && hoveredGroup !== group ? DIMMED_OPACITY : 1}
        >
          <Curve group={group} kValues={kValues} />
        </g>
      ))}
    </svg>
  );
}

function ValueTable(props: CurveData & { onHover: (group: ReportGroup | null) => void }): JSX.Element {
  const { groups, kValues, onHover } = props;
  const columns = kValues.filter((_, index) => index < MAX_TABLE_COLUMNS - 1 || index === kValues.length - 1);
  return (
    <table>
      <thead>
        <tr>
          <td />
          {columns.map((k) => (
            <th key={k} class="numeric">
              k={k}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {groups.map((group, index) => (
          <tr key={index} onMouseEnter={() => onHover(group)} onMouseLeave={() => onHover(null)}>
            <th scope="row" title={formatGroupName(group)}>
              <i class={`swatch ${getSeriesClass(index)}`} /> {formatGroupName(group)}
            </th>
            {columns.map((k) => (
              <td key={k} class="numeric">
                {formatPercent(group.pass_hat_k[k])}{" "}
                {group.tasks_at_k[k] && <small>({formatNumber(group.tasks_at_k[k])})</small>}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Renders pass^k as a chart and a table, for the groups of `scoreboard` that have repeated trials. */
export function PassKCurves({ scoreboard }: { scoreboard: Scoreboard }): JSX.Element | null {
  const [hoveredGroup, setHoveredGroup] = useState<ReportGroup | null>(null);
  const groups = scoreboard.groups.items.filter(({ trials }) => trials && trials.max > 1);
  if (groups.length === 0) return null;
  const kValues = [...new Set(groups.flatMap((group) => Object.keys(group.pass_hat_k)))];
  kValues.sort((first, second) => Number(first) - Number(second));
  return (
    <section aria-label="Over repeated trials">
      <h3>
        Over repeated trials <small>pass^k</small>
      </h3>
      <div class="card">
        <div class="curves">
          <Chart groups={groups} kValues={kValues} hoveredGroup={hoveredGroup} />
          <div class="scrollable">
            <ValueTable groups={groups} kValues={kValues} onHover={setHoveredGroup} />
          </div>
        </div>
        <p class="caption">
          {scoreboard.conventions.pass_k} The task count is in brackets. A hollow point has fewer tasks than k=1, so it
          is not comparable.
        </p>
      </div>
    </section>
  );
}
