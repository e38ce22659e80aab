// The public repositories of the corpus, and their split.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

export type Split = "train" | "test";

/** One entry of eval/repositories.json. */
export interface Repository {
  /** `owner/name` on GitHub. */
  repository: string;
  /** The commit that is listed. Null if all logs are under refs/entire/checkpoints, where each has its own commit. */
  commit: string | null;
  /** An SPDX identifier, `other`, or `none` if the repository has no licence file. */
  licence: string;
  /** `checkpoints` is the layout of the Entire CLI. `workbench` is the result table of WorkBench. */
  layout: "checkpoints" | "files" | "workbench";
  /** A regular expression for the paths of its run files. */
  paths: string;
  population: "interactive" | "unattended" | "service";
  /** Set if its owner's runs were read during development, so that it cannot be in the test split. */
  development?: true;
  split: Split;
}

/** The share of the owners without `development` that is in the test split. Few publish runs of the last two kinds. */
const TEST_SHARES = { interactive: 0.6, unattended: 1, service: 1 };

/** Returns the cross-validation fold of `key`, out of `foldCount`. */
export function getFold(key: string, foldCount: number): string {
  return String(Number.parseInt(getDigest(key).slice(0, 8), 16) % foldCount);
}

export function getDigest(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** The owner is hashed instead of the name, because the repositories of one owner share users and prompts. */
export function getSplit({ repository, population, development }: Omit<Repository, "split">): Split {
  const owner = repository.slice(0, repository.indexOf("/")).toLowerCase();
  const quantile = Number.parseInt(getDigest(owner).slice(0, 8), 16) / 2 ** 32;
  return !development && quantile < TEST_SHARES[population] ? "test" : "train";
}

export function readRepositories(): Repository[] {
  const repositories: Repository[] = JSON.parse(readFileSync("eval/repositories.json", "utf8"));
  for (const entry of repositories) {
    if (entry.split !== getSplit(entry)) throw new Error(`${entry.repository}: split must be "${getSplit(entry)}"`);
  }
  return repositories;
}

/** Returns `items` in a fixed pseudo-random order, which depends only on their keys. */
export function shuffleByKey<Item>(items: Item[], getKey: (item: Item) => string): Item[] {
  return items
    .map((item) => ({ item, digest: getDigest(getKey(item)) }))
    .sort((left, right) => left.digest.localeCompare(right.digest))
    .map(({ item }) => item);
}
