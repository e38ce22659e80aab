// Compares what two runs of a check cover.
import type { CheckAction } from "../actions/index.ts";
import { getEcosystem } from "./edits.ts";

function normalizePath(path: string): string {
  return path.replace(/^\.\/|\/?\.\.\.$|\/$|::.*/g, "");
}

export function countTests({ counts }: CheckAction): number {
  return counts ? counts.passed + counts.failed : Number.NaN;
}

/** A command that selects tests and fails before it runs one was usually mistyped. */
export function isMistyped({ scope, evidence }: CheckAction): boolean {
  return !scope.whole && /^exit code|setup failed/.test(evidence);
}

export function isOtherEcosystem(first: CheckAction, second: CheckAction): boolean {
  const ecosystems = [getEcosystem(first), getEcosystem(second)];
  return !ecosystems.includes(-1) && ecosystems[0] !== ecosystems[1];
}

/** Returns whether `rerun` includes what `failure` ran. */
export function coversScope(rerun: CheckAction, failure: CheckAction): boolean {
  if (isOtherEcosystem(rerun, failure)) return false;
  if (rerun.scope.whole || (!failure.scope.whole && countTests(rerun) > countTests(failure))) return true;
  if (failure.scope.whole || (rerun.scope.names.length > 0 && failure.scope.names.length === 0)) return false;
  const rerunPaths = rerun.scope.paths.map(normalizePath);
  const isCovered = (path: string): boolean => rerunPaths.some((other) => path.includes(other));
  return rerunPaths.length === 0 || failure.scope.paths.map(normalizePath).every(isCovered);
}

/** Returns the number of tests that passed in the last run of each command, or Infinity if one has no count. */
export function sumPassedCounts(checks: CheckAction[]): number {
  const countsByCommand = new Map(checks.map(({ text, counts }) => [text, counts?.passed ?? Infinity]));
  return [...countsByCommand.values()].reduce((sum, count) => sum + count, 0);
}
