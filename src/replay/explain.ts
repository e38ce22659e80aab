// Converts state differences to evidence.
import type { Evidence } from "../model/verdict.ts";
import type { JsonObject } from "../util/json.ts";
import { type Difference, formatPath, getValueAtPath, isEqual } from "./compare.ts";
import type { Criteria } from "./criteria.ts";
import { type Environment, type Episode, listExecutedCalls } from "./environment.ts";
import { formatCount, formatValue } from "./format.ts";
import type { Simulator, Step } from "./simulator.ts";
import { cloneJson } from "./values.ts";

/** The maximum number of differences in the evidence of a verdict. The reason counts all of them. */
const MAX_EVIDENCE_FIELDS = 200;

/**
 * Runs `steps` on `simulator` with `runStep`, and returns, for each of `differences`, the last step that changed its
 * path. This second replay is needed only for a run whose state differs.
 */
function findLastWriters(
  simulator: Simulator,
  steps: Step[],
  runStep: (step: Step) => void,
  differences: Difference[],
): (Step | undefined)[] {
  const previousValues = differences.map(({ path }) => cloneJson(getValueAtPath(simulator.state, path)));
  const writers: (Step | undefined)[] = [];
  for (const step of steps) {
    if (!simulator.isMutating(step.name)) continue;
    runStep(step);
    for (const [index, { path }] of differences.entries()) {
      const value = getValueAtPath(simulator.state, path);
      if (isEqual(value, previousValues[index])) continue;
      previousValues[index] = cloneJson(value);
      writers[index] = step;
    }
  }
  return writers;
}

/** The last gold action that changes each path, by the path's JSON. The trials of a task often miss the same fields. */
const goldWriterCache = new WeakMap<JsonObject, Map<string, Step | undefined>>();

/** Returns, for each of `differences`, the last gold action of `criteria` that changes its path. */
function findGoldWriters(
  environment: Environment,
  criteria: Criteria,
  differences: Difference[],
): Map<Difference, Step | undefined> {
  if (!criteria.actions?.length) return new Map();
  const goldState = environment.getGoldState(criteria);
  const writersByPath = goldWriterCache.get(goldState) ?? new Map<string, Step | undefined>();
  goldWriterCache.set(goldState, writersByPath);
  const getKey = ({ path }: Difference): string => JSON.stringify(path);
  const uncached = differences.filter((difference) => !writersByPath.has(getKey(difference)));
  if (uncached.length > 0) {
    const simulator = environment.createGoldSimulator(criteria);
    const writers = findLastWriters(simulator, criteria.actions, (step) => simulator.runGoldAction(step), uncached);
    for (const [index, difference] of uncached.entries()) writersByPath.set(getKey(difference), writers[index]);
  }
  return new Map(differences.map((difference) => [difference, writersByPath.get(getKey(difference))]));
}

function toEvidence({ path, expected, actual, orderOnly }: Difference, writer?: Step, suffix = ""): Evidence {
  const pathText = formatPath(path);
  const description = orderOnly
    ? "has the expected items in another order"
    : `is ${formatValue(actual)}, expected ${formatValue(expected)}`;
  return {
    turn: writer?.turn ?? null,
    message: `${pathText || "The state"} ${description}${suffix}.`,
    path: pathText,
    expected: cloneJson(expected),
    got: cloneJson(actual),
    call: writer && { name: writer.name, arguments: writer.arguments },
  };
}

/** Returns evidence for the first 200 `differences` in a recorded final state. The items have no turn. */
export function describeFields(differences: Difference[]): Evidence[] {
  return differences.slice(0, MAX_EVIDENCE_FIELDS).map((difference) => toEvidence(difference));
}

/**
 * Returns evidence for the first 200 of `allDifferences` in a replayed state. Each item names the call of `episode`
 * that last wrote the field, or else the gold action that writes it.
 */
export function explainFields(environment: Environment, episode: Episode, allDifferences: Difference[]): Evidence[] {
  const differences = allDifferences.slice(0, MAX_EVIDENCE_FIELDS);
  const simulator = environment.createSimulator(episode);
  const writers = findLastWriters(
    simulator,
    listExecutedCalls(episode),
    (call) => simulator.runCall(call),
    differences,
  );
  const unwrittenFields = differences.filter((_, index) => !writers[index]);
  const goldWriters = findGoldWriters(environment, episode.criteria, unwrittenFields);
  return differences.map((difference, index) => {
    const writer = writers[index];
    if (writer) return toEvidence(difference, writer, `; ${writer.name} wrote it`);
    const goldWriter = goldWriters.get(difference);
    const goldSuffix = goldWriter ? `, as the gold action ${goldWriter.name} does` : "";
    return toEvidence(difference, undefined, `; no call wrote it${goldSuffix}`);
  });
}

/** Returns the number of `differences` and the path of the first, for the reason of a verdict. */
export function summarizeDifferences(differences: Difference[]): string {
  const firstPath = formatPath(differences[0]?.path ?? []) || "the whole state";
  const ellipsis = differences.length > 1 ? ", …" : "";
  return `${formatCount(differences.length, "field differs", "fields differ")}: ${firstPath}${ellipsis}`;
}
