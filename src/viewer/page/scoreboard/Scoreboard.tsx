import type { JSX } from "preact";
import { GROUP_FIELDS } from "../../../analysis/report.ts";
import { FILTER_PARAMS, pickParams } from "../../queries/params.ts";
import { useQuery } from "../backend.ts";
import { QueryBoundary } from "../ui/QueryBoundary.tsx";
import { Select } from "../ui/Select.tsx";
import { SelectorPicker } from "../ui/SelectorPicker.tsx";
import { Warnings } from "../ui/Warnings.tsx";
import { buildHref, pushParams, RESET_PAGINATION } from "../url-params.ts";
import type { ViewProps } from "../view-props.ts";
import { PassKCurves } from "./PassKCurves.tsx";
import { RateTable } from "./RateTable.tsx";
import { RuleTable } from "./RuleTable.tsx";
import { TaskGrid } from "./TaskGrid.tsx";

const RULE_PARAMS = ["run", "suite", "model", "task", "grader"];
const SCOREBOARD_PARAMS = [...RULE_PARAMS, "by", "order", "page"];
const GRID_PARAMS = [...FILTER_PARAMS, "grader", "grid", "task_page", "run_page"];

export function Scoreboard({ params, overview }: ViewProps): JSX.Element {
  const scoreboardQuery = useQuery("scoreboard", pickParams(params, SCOREBOARD_PARAMS));
  const gridQuery = useQuery("grid", pickParams(params, GRID_PARAMS));
  const groupByOptions = [...GROUP_FIELDS, ...overview.attributes.map((name) => `attribute:${name}`)];
  const rulesQuery = useQuery("rules", pickParams(params, RULE_PARAMS));
  const latestSnapshot = overview.selectors.find((selector) => selector === overview.latest_snapshot);
  return (
    <div class="scoreboard">
      <header>
        <h2>Pass rate</h2>
        <SelectorPicker label="under" paramName="grader" params={params} overview={overview} />
        <Select
          label="by"
          value={params.by ?? "run"}
          options={groupByOptions}
          onChange={(by) => pushParams({ ...RESET_PAGINATION, by })}
        />
        <Select
          label="sort by"
          value={params.order ?? "rate"}
          options={["rate", "name"]}
          onChange={(order) => pushParams({ ...RESET_PAGINATION, order })}
        />
        {latestSnapshot && params.grader !== latestSnapshot && (
          <a href={buildHref({ ...RESET_PAGINATION, grader: latestSnapshot })}>Open the latest snapshot</a>
        )}
      </header>
      {(params.q || params.state) && (
        <p class="notice">The search and the state filter apply to the grid and the run lists, but not to the rates.</p>
      )}
      <QueryBoundary query={scoreboardQuery} class="stack">
        {(scoreboard) =>
          scoreboard.groups.total === 0 ? (
            <p class="empty">No run matches these filters.</p>
          ) : (
            <>
              <Warnings warnings={scoreboard.warnings} />
              <RateTable scoreboard={scoreboard} />
              <PassKCurves scoreboard={scoreboard} />
            </>
          )
        }
      </QueryBoundary>
      {!scoreboardQuery.error && (
        <QueryBoundary query={gridQuery}>{(grid) => grid.rows.total > 0 && <TaskGrid grid={grid} />}</QueryBoundary>
      )}
      {!scoreboardQuery.error && (
        <QueryBoundary query={rulesQuery}>
          {(blocks) => blocks.length > 0 && <RuleTable blocks={blocks} />}
        </QueryBoundary>
      )}
    </div>
  );
}
