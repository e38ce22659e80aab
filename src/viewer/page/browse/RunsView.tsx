import type { JSX } from "preact";
import { RECORDED } from "../../../model/selector.ts";
import { DISPLAY_OUTCOMES } from "../../queries/outcome.ts";
import { FILTER_PARAMS, pickParams } from "../../queries/params.ts";
import type { RunListing } from "../../queries/runs.ts";
import { isSnapshot } from "../../queries/source.ts";
import { useQuery } from "../backend.ts";
import { formatNumber } from "../ui/format.ts";
import { SelectorPicker } from "../ui/SelectorPicker.tsx";
import { pushParams, RESET_PAGINATION } from "../url-params.ts";
import type { ViewProps } from "../view-props.ts";
import { RunBrowser } from "./RunBrowser.tsx";

/** Renders a filter button for all runs, and one for each outcome that has runs or equals `selected`. */
function OutcomeCounts({ counts, selected }: { counts: RunListing["counts"]; selected?: string }): JSX.Element {
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const outcomes = DISPLAY_OUTCOMES.filter((outcome) => counts[outcome] > 0 || outcome === selected);
  const renderButton = (outcome: string | undefined, count: number): JSX.Element => (
    <button
      key={outcome}
      type="button"
      aria-pressed={outcome === selected}
      onClick={() => pushParams({ ...RESET_PAGINATION, outcome })}
    >
      {outcome ?? "all"} <b>{formatNumber(count)}</b>
    </button>
  );
  return (
    <div class="counts">
      <div class="chips">
        {renderButton(undefined, total)}
        {outcomes.map((outcome) => renderButton(outcome, counts[outcome]))}
      </div>
    </div>
  );
}

export function RunsView({ params, overview }: ViewProps): JSX.Element {
  const query = useQuery("runs", pickParams(params, [...FILTER_PARAMS, "grader", "outcome", "page"]));
  // The run pane shows the recorded verdict beside a grader's. A list of recorded verdicts uses the diff's grader.
  const grader = (params.grader === RECORDED ? params.b : params.grader) ?? RECORDED;
  return (
    <RunBrowser
      query={query}
      selectors={{ a: grader === RECORDED || isSnapshot(grader) ? undefined : RECORDED, b: grader }}
      controls={<SelectorPicker label="under" paramName="grader" params={params} overview={overview} />}
      renderCounts={({ counts }) => <OutcomeCounts counts={counts} selected={params.outcome} />}
    />
  );
}
