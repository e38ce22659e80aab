import type { JSX } from "preact";
import type { DiffCategory } from "../../../analysis/diff.ts";
import type { DiffListing } from "../../queries/diff.ts";
import { FILTER_PARAMS, type Params, pickParams } from "../../queries/params.ts";
import { useQuery } from "../backend.ts";
import { Collapsible } from "../ui/Collapsible.tsx";
import { formatCount, formatNumber } from "../ui/format.ts";
import { SelectorPicker } from "../ui/SelectorPicker.tsx";
import { pushParams, RESET_PAGINATION } from "../url-params.ts";
import type { ViewProps } from "../view-props.ts";
import { RunBrowser } from "./RunBrowser.tsx";

const MATRIX_OUTCOMES = ["pass", "fail"] as const;
type MatrixOutcome = (typeof MATRIX_OUTCOMES)[number];

/** The categories that are listed below the 2x2 matrix. */
const OTHER_CATEGORIES: [category: DiffCategory, description: string][] = [
  ["other_changes", "to or from skip or error"],
  ["not_judged", "judged by neither"],
  ["unpaired", "unpaired"],
];

function selectCategory(category: DiffCategory): void {
  pushParams({ ...RESET_PAGINATION, cell: category });
}

function MatrixCell(props: { listing: DiffListing; from: MatrixOutcome; to: MatrixOutcome }): JSX.Element {
  const { listing, from, to } = props;
  const category = `${from}_to_${to}` as const;
  const count = listing.counts[category];
  return (
    <td>
      <button
        type="button"
        class={from !== to && count > 0 ? to : "skip"}
        aria-label={`${from} to ${to}: ${count}`}
        aria-pressed={category === listing.category}
        onClick={() => selectCategory(category)}
      >
        {formatNumber(count)}
      </button>
    </td>
  );
}

function DiffCounts({ listing, params }: { listing: DiffListing; params: Params }): JSX.Element {
  const { counts } = listing;
  const otherCategories = OTHER_CATEGORIES.filter(([category]) => counts[category] > 0);
  return (
    <div class="counts">
      <table class="matrix">
        <thead>
          <tr>
            <td />
            {MATRIX_OUTCOMES.map((to) => (
              <th key={to} scope="col">
                to {to}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {MATRIX_OUTCOMES.map((from) => (
            <tr key={from}>
              <th scope="row">from {from}</th>
              {MATRIX_OUTCOMES.map((to) => (
                <MatrixCell key={to} listing={listing} from={from} to={to} />
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {otherCategories.length > 0 && (
        <div class="chips">
          {otherCategories.map(([category, description]) => (
            <button
              key={category}
              type="button"
              aria-pressed={category === listing.category}
              onClick={() => selectCategory(category)}
            >
              <b>{formatNumber(counts[category])}</b> {description}
            </button>
          ))}
        </div>
      )}
      {listing.paired_by === "cell" && (
        <p class={counts.unpaired > 0 ? "notice" : "caption"}>
          From <b>{params.a}</b> to <b>{params.b}</b>, paired by experiment, task and trial.
          {counts.unpaired > 0 && " The two sides cover different trials, so their totals are not comparable."}
        </p>
      )}
      {listing.rule_changes.length > 0 && (
        <Collapsible summary={formatCount(listing.rule_changes.length, "rule change")} defaultOpen>
          {() => (
            <ul class="rule-changes">
              {listing.rule_changes.map((text) => (
                <li key={text}>{text}</li>
              ))}
            </ul>
          )}
        </Collapsible>
      )}
    </div>
  );
}

export function DiffView({ params, overview }: ViewProps): JSX.Element {
  const query = useQuery("diff", pickParams(params, [...FILTER_PARAMS, "a", "b", "cell", "page"]));
  const controls = (
    <>
      <SelectorPicker label="from" paramName="a" params={params} overview={overview} />
      <SelectorPicker label="to" paramName="b" params={params} overview={overview} />
    </>
  );
  return (
    <RunBrowser
      query={query}
      selectors={pickParams(params, ["a", "b"])}
      controls={controls}
      renderCounts={(listing) => <DiffCounts listing={listing} params={params} />}
    />
  );
}
