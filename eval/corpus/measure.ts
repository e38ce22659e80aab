// Measures builds of rescore on one sample of the test split.
import type { Verdict } from "../../src/model/verdict.ts";
import { formatBand, formatComparison, type Judgement } from "../training/metrics.ts";
import { type Case, gradeCases } from "./grade.ts";
import { type Extractor, type Item, resolveLabels } from "./items.ts";
import type { CorpusDirectories } from "./runs.ts";
import { readAgreedLabels } from "./test-labels.ts";

export interface Measurement<Content> {
  title: string;
  /** A file in eval/test-labels. */
  fileName: string;
  sample: string;
  /** Maps a label to the class that is measured, if the two differ. */
  classes?: Record<string, string>;
  /** The classes whose precision and recall are shown. */
  shownClasses: [string, ...string[]];
  extract: Extractor<Content>;
  grader: string;
  createCase(content: Content, index: number): Case;
  /** Returns the class that `verdict` predicts. */
  getClass(verdict: Verdict, graded: Case): string;
  /** If it is set, the tables have a row for the items in English. */
  isEnglish?(content: Content): boolean;
}

export interface MeasureOptions {
  directories: CorpusDirectories;
  /** The builds to measure. The low-confidence band is reported for the first. */
  cliPaths: string[];
}

const POPULATION_NAMES = {
  interactive: "Interactive coding",
  unattended: "Unattended coding",
  service: "Customer service",
};
const AGENT_NAMES: Record<string, string> = {
  "claude-code-session": "Claude Code",
  "codex-rollout": "Codex",
  "cursor-transcript": "Cursor",
  opencode: "OpenCode",
};
/** A smaller group has no row of its own. */
const MIN_GROUP_SIZE = 10;

/** Returns the names of the table rows that include `item`. */
function listGroups({ source: { population }, format }: Item<unknown>, isEnglish: boolean): string[] {
  const names = ["All", ...(isEnglish ? ["All, in English"] : []), POPULATION_NAMES[population]];
  if (population !== "interactive") return names;
  return [...names, `${POPULATION_NAMES[population]}, ${AGENT_NAMES[format] ?? "other agents"}`];
}

/** Returns a Markdown section with the agreement of the labels, the accuracy of each build, and the band. */
export async function measure<Content>(
  { directories, cliPaths }: MeasureOptions,
  measurement: Measurement<Content>,
): Promise<string> {
  const { rows, summary } = readAgreedLabels(measurement.fileName, measurement.sample, measurement.classes);
  const cases: (Case & { expected: string; groups: string[] })[] = [];
  for await (const [row, item] of resolveLabels(directories, measurement.extract, rows)) {
    if (!item) throw new Error(`${row.repository} ${row.path} has no item with digest ${row.position.digest}`);
    const groups = listGroups(item, measurement.isEnglish?.(item.content) ?? false);
    cases.push({ ...measurement.createCase(item.content, cases.length), expected: row.expected, groups });
  }
  const builds = cliPaths.map((cliPath) => {
    const { version, verdicts } = gradeCases(cliPath, measurement.grader, cases);
    const judgements = cases.map((graded, index): Judgement => {
      const verdict = verdicts[index] as Verdict;
      // No class is named `error`, so a failure of the grader counts as a wrong verdict.
      const actual = verdict.outcome === "error" ? "error" : measurement.getClass(verdict, graded);
      return { expected: graded.expected, actual, isLowConfidence: verdict.confidence?.low === true };
    });
    return { version, judgements };
  });
  const groups = [...new Set(cases.flatMap((graded) => graded.groups))].sort().flatMap((name) => {
    const isMember = cases.map((graded) => graded.groups.includes(name));
    const size = isMember.filter(Boolean).length;
    if (name !== "All" && (size < MIN_GROUP_SIZE || size === cases.length)) return [];
    const results = builds.map(({ version, judgements }) => ({
      version,
      judgements: judgements.filter((_, index) => isMember[index]),
    }));
    return [{ name, results }];
  });
  const tables = [formatComparison(groups, measurement.shownClasses), formatBand(groups)];
  return [`## ${measurement.title}`, summary, ...tables].join("\n\n");
}
