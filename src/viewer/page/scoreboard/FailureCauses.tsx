import type { JSX } from "preact";
import type { ReportGroup } from "../../../analysis/report-types.ts";
import { formatCount, formatNumber } from "../ui/format.ts";

const COLOR_COUNT = 8;
/** The cause of the failures that no detector explains. */
const OTHER_CAUSE = "other";

/** Returns the distinct causes that `groups` report. A cause's index in this list determines its colour. */
export function listCauses(groups: ReportGroup[]): string[] {
  return [...new Set(groups.flatMap(({ causes }) => Object.keys(causes)))];
}

function getCauseClass(cause: string, allCauses: string[]): string {
  return cause === OTHER_CAUSE ? "cause-other" : `cause-${allCauses.indexOf(cause) % COLOR_COUNT}`;
}

function formatCause(cause: string): string {
  return cause.replaceAll("_", " ");
}

/** Renders the failure count of `group`, and a bar with one segment for each cause. */
export function CauseBar({ group, allCauses }: { group: ReportGroup; allCauses: string[] }): JSX.Element {
  const counts = Object.entries(group.causes).filter(([, count]) => count > 0);
  const description = counts.map(([cause, count]) => `${count} ${formatCause(cause)}`).join(", ") || "no failure";
  return (
    <div class="causes" role="img" aria-label={description} title={description}>
      <span>{formatNumber(group.fail)}</span>
      <div>
        {counts.map(([cause, count]) => (
          <i
            key={cause}
            class={getCauseClass(cause, allCauses)}
            style={{ width: `${(100 * count) / group.graded}%` }}
          />
        ))}
      </div>
    </div>
  );
}

/** Renders the colour of each cause that at least one failure in `groups` has. */
export function CauseLegend({ groups, allCauses }: { groups: ReportGroup[]; allCauses: string[] }): JSX.Element {
  const usedCauses = allCauses.filter((cause) => groups.some(({ causes }) => causes[cause]));
  return (
    <ul class="legend">
      {usedCauses.map((cause) => (
        <li key={cause}>
          <i class={getCauseClass(cause, allCauses)} /> {formatCause(cause)}
        </li>
      ))}
    </ul>
  );
}

/** Describes how many failures each detector has not judged. Returns "" if there are none. */
export function describeUncheckedFailures({
  unchecked,
  fail: failureCount,
}: Pick<ReportGroup, "unchecked" | "fail">): string {
  const countsByDetector = Object.entries(unchecked).filter(([, count]) => count > 0);
  if (countsByDetector.length === 0) return "";
  const detectors = countsByDetector.map(([detector, count]) => `${detector} has not judged ${formatNumber(count)}`);
  return (
    `Of ${formatCount(failureCount, "failure")}, ${detectors.join(", ")}. ` +
    `Those may be under “${OTHER_CAUSE}” instead of their actual cause.`
  );
}
