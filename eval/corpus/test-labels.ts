// The labels of the test split. Each item has two, from independent labellers.
import { type Pointer, readJsonLines } from "./items.ts";
import { readRepositories } from "./repositories.ts";

export interface TestLabel extends Pointer {
  /** The stratum that the item was sampled from. */
  sample: string;
  labels: [string, string];
}

export interface AgreedLabels {
  /** The items on whose class both labellers agree. */
  rows: (TestLabel & { expected: string })[];
  /** A sentence on the agreement and on the items that are dropped. */
  summary: string;
}

/**
 * Reads the rows of eval/test-labels/`fileName` that are from `sample`. `classes` maps a label to the class that is
 * measured, if the two differ.
 */
export function readAgreedLabels(fileName: string, sample: string, classes: Record<string, string> = {}): AgreedLabels {
  const splits = new Map(readRepositories().map(({ repository, split }) => [repository, split]));
  const all = readJsonLines<TestLabel>(`eval/test-labels/${fileName}`).filter((row) => row.sample === sample);
  const agreed = all.flatMap((row) => {
    if (splits.get(row.repository) !== "test") throw new Error(`${row.repository} is not in the test split`);
    const [first, second] = row.labels.map((label) => classes[label] ?? label) as TestLabel["labels"];
    return first === second ? [{ ...row, expected: first }] : [];
  });
  const rows = agreed.filter(({ expected }) => expected !== "unclear");
  const repositoryCount = new Set(all.map(({ repository }) => repository)).size;
  const summary =
    `The two labels agree on ${agreed.length} of ${all.length} items from ${repositoryCount} repositories. ` +
    `${all.length - rows.length} are dropped: ${all.length - agreed.length} with different labels, and ` +
    `${agreed.length - rows.length} that both call unclear.`;
  return { rows, summary };
}
