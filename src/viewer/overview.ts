import { compareLabels } from "../analysis/report-order.ts";
import type { Archive } from "../archive/archive.ts";
import type { RunFilter, RunRow } from "../model/run.ts";
import { RECORDED } from "../model/selector.ts";
import { getGraderRoles } from "../query/grader-roles.ts";
import { listSelectors } from "../query/list-selectors.ts";
import type { Scope } from "../query/scope.ts";
import { InputError } from "../util/errors.ts";
import { isSnapshot, type Overview } from "./queries/source.ts";

/** The options that `serveViewer` and `viewerHtml` share. */
export interface ViewOptions extends Scope {
  /** The initial selector of the scoreboard and of the run list. */
  grader?: string;
  /** Opens the page on the diff of these two selectors. */
  diff?: [a: string, b: string];
}

type SelectorEntries = ReturnType<typeof listSelectors>;

interface RowSummary extends Pick<Overview, "facets" | "attributes"> {
  hasRecordedVerdicts: boolean;
}

function sortValues(values: Set<string | null>): string[] {
  return [...values].filter((value) => value !== null).sort(compareLabels);
}

function summarizeRows(rows: Iterable<RunRow>): RowSummary {
  const experiments = new Set<string>();
  const suites = new Set<string | null>();
  const models = new Set<string | null>();
  const attributes = new Set<string>();
  let hasRecordedVerdicts = false;
  for (const row of rows) {
    experiments.add(row.run);
    suites.add(row.suite);
    models.add(row.model);
    for (const name in row.attributes) attributes.add(name);
    hasRecordedVerdicts ||= row.recorded !== null;
  }
  return {
    facets: { run: sortValues(experiments), suite: sortValues(suites), model: sortValues(models) },
    attributes: sortValues(attributes),
    hasRecordedVerdicts,
  };
}

/** Returns the selectors in `entries` that name a version of the same grader as `selector`. */
function listVersions(entries: SelectorEntries, selector: string): string[] {
  const [graderName] = selector.split("@");
  return entries
    .filter((entry) => entry.kind === "version" && entry.selector.split("@")[0] === graderName)
    .map((entry) => entry.selector);
}

/**
 * Returns the initial view and selectors. Unless `options` sets them, the diff compares the recorded verdicts with the
 * grader used last. Without recorded verdicts, the baseline is that grader's previous version or another grader.
 */
function getDefaults(entries: SelectorEntries, options: ViewOptions, hasRecorded: boolean): Overview["defaults"] {
  const { grader, diff } = options;
  if (diff) return { view: "diff", grader: grader ?? diff[1], a: diff[0], b: diff[1] };
  const graders = entries.filter(({ kind }) => kind === "grader").map(({ selector }) => selector);
  const b = grader ?? graders[0] ?? RECORDED;
  if (hasRecorded) return { view: "scoreboard", grader: grader ?? RECORDED, a: RECORDED, b };
  const a = listVersions(entries, b).at(-2) ?? graders.find((other) => other !== b) ?? RECORDED;
  return { view: "scoreboard", grader: b, a, b };
}

function describeFilter(filter: RunFilter = {}): string[] {
  const terms = Object.entries(filter)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name.replace("_", " ")} ${[value].flat().join(", ")}`);
  return terms.length > 0 ? [`This page includes only the runs that match: ${terms.join("; ")}.`] : [];
}

/** Returns the overview of `rows`, which are the runs of `archive` in the scope of `options`. Throws if it is empty. */
export function buildOverview(archive: Archive, rows: Iterable<RunRow>, options: ViewOptions): Overview {
  const { facets, attributes, hasRecordedVerdicts } = summarizeRows(rows);
  if (facets.run.length === 0) throw new InputError("there are no runs to view; add some with `rescore import PATH`");
  const entries = listSelectors(archive);
  // The only version of a grader is equivalent to the grader's name, so it is not listed separately.
  const selectors = entries
    .filter(({ kind, selector }) => kind !== "version" || listVersions(entries, selector).length > 1)
    .map(({ selector }) => selector);
  return {
    selectors,
    latest_snapshot: selectors.findLast(isSnapshot),
    grader_roles: [...getGraderRoles(archive)],
    defaults: getDefaults(entries, options, hasRecordedVerdicts),
    facets,
    attributes,
    notices: describeFilter(options.filter),
  };
}
