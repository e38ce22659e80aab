// Checks that a task's `expected_state` is a subset of a state.
import { getOwnProperty, isObject, type Json, type JsonObject } from "../util/json.ts";
import { type Difference, isEqual, type OptionalJson, type Path, type PathMatcher } from "./compare.ts";
import { computeMaximumMatching } from "./matching.ts";

/** The maximum number of rows that are searched for the closest one to report. It does not affect the outcome. */
const MAX_CLOSEST_ROW_CANDIDATES = 100;

/**
 * Returns every field of `expectedState` that is missing from `actualState` or has another value there.
 *
 * - An object may have extra fields.
 * - A table (a list of objects at the top level of the state) may have extra rows, in any order.
 * - Any other list must have exactly the expected items. `isUnordered` selects the lists whose order is ignored.
 */
export function findSubsetMismatches(
  expectedState: Json,
  actualState: OptionalJson,
  isUnordered: PathMatcher = () => false,
): Difference[] {
  function compareValues(expected: Json, actual: OptionalJson, path: Path, inRow: boolean): Difference[] {
    if (path.length <= 1 && isRowList(actual)) {
      if (isObject(expected)) return compareRowsById(expected, actual, path);
      if (isRowList(expected) && expected.length > 0) return compareUnordered(expected, actual, path, true);
    }
    if (isObject(expected) && isObject(actual)) {
      return Object.entries(expected).flatMap(([key, value]) =>
        compareValues(value, getOwnProperty(actual, key), [...path, key], inRow),
      );
    }
    if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
      return compareLists(expected, actual, path, inRow);
    }
    if (isEqual(expected, actual) || (inRow && isEqualInSqlite(expected, actual))) return [];
    return [{ path, expected, actual }];
  }

  function compareLists(expected: Json[], actual: Json[], path: Path, inRow: boolean): Difference[] {
    const ordered = expected.flatMap((item, index) => compareValues(item, actual[index], [...path, index], inRow));
    if (ordered.length === 0 || !isUnordered(path)) return ordered;
    const unordered = compareUnordered(expected, actual, path, inRow);
    return unordered.length > 0 ? unordered : [{ path, expected, actual, orderOnly: true }];
  }

  /** Compares each entry of `expected` with the row whose `id`, or else first column, equals the entry's key. */
  function compareRowsById(expected: JsonObject, rows: JsonObject[], path: Path): Difference[] {
    const indexById = new Map(
      rows.map((row, index) => [`${getOwnProperty(row, "id") ?? Object.values(row)[0]}`, index]),
    );
    return Object.entries(expected).flatMap(([id, expectedRow]) => {
      const index = indexById.get(id);
      if (index === undefined) return compareValues(expectedRow, undefined, [...path, id], true);
      return compareValues(expectedRow, rows[index], [...path, index], true);
    });
  }

  /** Matches each expected item to a distinct actual item, or else compares it with the closest unused one. */
  function compareUnordered(expected: Json[], actual: Json[], path: Path, inRow: boolean): Difference[] {
    const comparePair = (expectedIndex: number, actualIndex: number): Difference[] =>
      compareValues(expected[expectedIndex] as Json, actual[actualIndex], [...path, actualIndex], inRow);
    const candidateLists = expected.map(createCandidateFinder(actual));
    const matching = computeMaximumMatching(candidateLists, (expectedIndex, actualIndex) =>
      comparePair(expectedIndex, actualIndex).every((difference) => difference.orderOnly),
    );
    const matchedExpectedIndexes = new Set(matching.values());
    return expected.flatMap((item, expectedIndex) => {
      if (matchedExpectedIndexes.has(expectedIndex)) return [];
      const [closest] = (candidateLists[expectedIndex] as number[])
        .filter((actualIndex) => !matching.has(actualIndex))
        .slice(0, MAX_CLOSEST_ROW_CANDIDATES)
        .map((actualIndex) => comparePair(expectedIndex, actualIndex))
        .sort((left, right) => left.length - right.length);
      return closest ?? [{ path, expected: item, actual: undefined }];
    });
  }

  return compareValues(expectedState, actualState, [], false);
}

function isRowList(value: OptionalJson): value is JsonObject[] {
  return Array.isArray(value) && value.every(isObject);
}

/** Returns whether `actual` is the SQLite representation of `expected`. SQLite stores booleans as 1 and 0. */
function isEqualInSqlite(expected: Json, actual: OptionalJson): boolean {
  if (typeof expected === "boolean") return actual === Number(expected);
  return typeof expected === "number" && parseLongInteger(actual) === expected;
}

/**
 * Converts `value` to a number if it is the digits of an unsafe integer, and returns it unchanged otherwise.
 * The importer stores such a SQLite integer as a string, because a JSON number cannot hold it exactly.
 */
function parseLongInteger(value: OptionalJson): OptionalJson {
  const isLongInteger =
    typeof value === "string" && /^-?\d{16,19}$/.test(value) && !Number.isSafeInteger(Number(value));
  return isLongInteger ? Number(value) : value;
}

function toLookupKey(value: OptionalJson): unknown {
  return typeof value === "boolean" ? Number(value) : parseLongInteger(value);
}

/** Returns a map from each value of `field` to the indexes of the `items` that have it. */
function buildFieldLookup(items: Json[], field: string): Map<unknown, number[]> {
  const lookup = new Map<unknown, number[]>();
  for (const [index, item] of items.entries()) {
    const key = toLookupKey(isObject(item) ? getOwnProperty(item, field) : undefined);
    const indexes = lookup.get(key);
    if (indexes) indexes.push(index);
    else lookup.set(key, [index]);
  }
  return lookup;
}

/**
 * Creates a function that returns the indexes of the `items` that may match an expected row: those with the same `id`,
 * or, if the row has no `id`, those with the same value in its most selective field.
 */
function createCandidateFinder(items: Json[]): (expected: Json) => number[] {
  const lookupsByField = new Map<string, Map<unknown, number[]>>();
  let allIndexes: number[] | undefined;

  function findIndexes([field, value]: [string, Json]): number[] {
    let lookup = lookupsByField.get(field);
    if (!lookup) {
      lookup = buildFieldLookup(items, field);
      lookupsByField.set(field, lookup);
    }
    return lookup.get(toLookupKey(value)) ?? [];
  }

  return (expected) => {
    const fields = Object.entries(isObject(expected) ? expected : {});
    const scalarFields = fields.filter(([, value]) => typeof value !== "object");
    if (scalarFields.length === 0) {
      allIndexes ??= [...items.keys()];
      return allIndexes;
    }
    const idField = scalarFields.find(([field]) => field === "id");
    if (idField) return findIndexes(idField);
    const indexLists = scalarFields.map(findIndexes).filter((indexes) => indexes.length > 0);
    return indexLists.sort((left, right) => left.length - right.length)[0] ?? [];
  };
}
