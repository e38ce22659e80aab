// Structural comparison of JSON states.
import { getOwnProperty, isObject, type Json } from "../util/json.ts";
import { getAccessedKeys, peekEntry } from "./overlay.ts";

export type Path = (string | number)[];

/** A JSON value, or `undefined` if nothing exists at a path. */
export type OptionalJson = Json | undefined;

export interface Difference {
  path: Path;
  expected: OptionalJson;
  actual: OptionalJson;
  /** Set if an unordered list has the expected items in a different order. */
  orderOnly?: true;
}

/** Returns whether the list at `path` is unordered. */
export type PathMatcher = (path: Path) => boolean;

/** Creates a matcher for dot-separated `patterns`, in which `*` matches any key or index. */
export function createPathMatcher(patterns: string[] = []): PathMatcher {
  const splitPatterns = patterns.map((pattern) => pattern.split("."));
  return (path) =>
    splitPatterns.some(
      (segments) =>
        segments.length === path.length &&
        segments.every((segment, index) => segment === "*" || segment === `${path[index]}`),
    );
}

/** Returns whether `left` and `right` are deeply equal. Key order is ignored, and an absent field equals null. */
export function isEqual(left: OptionalJson, right: OptionalJson): boolean {
  if (left === right) return true;
  if (typeof left !== "object" || typeof right !== "object" || left === null || right === null) {
    return Object.is(left ?? null, right ?? null);
  }
  if (Array.isArray(left) || Array.isArray(right)) {
    if (!Array.isArray(left) || !Array.isArray(right) || left.length !== right.length) return false;
    return left.every((item, index) => isEqual(item, right[index]));
  }
  const accessedKeys = getAccessedKeys(left, right);
  if (accessedKeys) return accessedKeys.every((key) => isEqual(peekEntry(left, key), peekEntry(right, key)));
  for (const key in left) {
    if (left[key] !== right[key] && !isEqual(left[key], getOwnProperty(right, key))) return false;
  }
  for (const key in right) {
    if (!Object.hasOwn(left, key) && (right[key] ?? null) !== null) return false;
  }
  return true;
}

/** Returns every field at which `actualRoot` differs from `expectedRoot`. `isUnordered` selects the unordered lists. */
export function findDifferences(
  expectedRoot: OptionalJson,
  actualRoot: OptionalJson,
  isUnordered: PathMatcher = () => false,
): Difference[] {
  const differences: Difference[] = [];

  function compareValues(expected: OptionalJson, actual: OptionalJson, path: Path): void {
    if (isObject(expected) && isObject(actual)) {
      const accessedKeys = getAccessedKeys(expected, actual);
      if (!accessedKeys && isEqual(expected, actual)) return;
      for (const key of accessedKeys ?? new Set([...Object.keys(expected), ...Object.keys(actual)])) {
        const expectedEntry = peekEntry(expected, key);
        const actualEntry = peekEntry(actual, key);
        if (expectedEntry !== actualEntry) compareValues(expectedEntry, actualEntry, [...path, key]);
      }
      return;
    }
    if (isEqual(expected, actual)) return;
    if (!Array.isArray(expected) || !Array.isArray(actual)) differences.push({ path, expected, actual });
    else if (isUnordered(path)) compareUnorderedLists(expected, actual, path);
    else compareOrderedLists(expected, actual, path);
  }

  /** Unlike an absent field, an absent list item does not equal null. */
  function compareItems(expected: OptionalJson, actual: OptionalJson, path: Path): void {
    if (expected === undefined || actual === undefined) differences.push({ path, expected, actual });
    else compareValues(expected, actual, path);
  }

  function compareOrderedLists(expected: Json[], actual: Json[], path: Path): void {
    for (let index = 0; index < Math.max(expected.length, actual.length); index++) {
      compareItems(expected[index], actual[index], [...path, index]);
    }
  }

  function compareUnorderedLists(expected: Json[], actual: Json[], path: Path): void {
    const getKey = (item: Json): string => toCanonicalKey(item, [...path, 0], isUnordered);
    const { missingItems, extraIndexes } = findUnmatchedItems(expected, actual, getKey);
    const unmatchedCount = Math.max(missingItems.length, extraIndexes.length);
    if (unmatchedCount === 0) differences.push({ path, expected, actual, orderOnly: true });
    for (let index = 0; index < unmatchedCount; index++) {
      // A missing item with no extra item to pair with is reported past the end of `actual`.
      const actualIndex = extraIndexes[index] ?? actual.length + index - extraIndexes.length;
      compareItems(missingItems[index], actual[actualIndex], [...path, actualIndex]);
    }
  }

  compareValues(expectedRoot, actualRoot, []);
  return differences;
}

/** Returns the items that only `expected` has, and the indexes of the items that only `actual` has. */
function findUnmatchedItems(
  expected: Json[],
  actual: Json[],
  getKey: (item: Json) => string,
): { missingItems: Json[]; extraIndexes: number[] } {
  const unmatchedByKey = new Map<string, Json[]>();
  for (const item of expected) {
    const key = getKey(item);
    const items = unmatchedByKey.get(key);
    if (items) items.push(item);
    else unmatchedByKey.set(key, [item]);
  }
  const extraIndexes: number[] = [];
  for (const [index, item] of actual.entries()) {
    const matchedItem = unmatchedByKey.get(getKey(item))?.pop();
    if (matchedItem === undefined) extraIndexes.push(index);
  }
  return { missingItems: [...unmatchedByKey.values()].flat(), extraIndexes };
}

/** Serializes `value` so that values that differ only in the order of unordered lists get the same string. */
function toCanonicalKey(value: OptionalJson, path: Path, isUnordered: PathMatcher): string {
  if (Array.isArray(value)) {
    const items = value.map((item, index) => toCanonicalKey(item, [...path, index], isUnordered));
    if (isUnordered(path)) items.sort();
    return `[${items.join(",")}]`;
  }
  if (!isObject(value)) return JSON.stringify(value ?? null);
  const fields = Object.keys(value)
    .filter((key) => (value[key] ?? null) !== null)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${toCanonicalKey(value[key], [...path, key], isUnordered)}`);
  return `{${fields.join(",")}}`;
}

/** Returns the value at `path` in `root`, or `undefined` if there is none. */
export function getValueAtPath(root: OptionalJson, path: Path): OptionalJson {
  let value = root;
  for (const segment of path) {
    if (Array.isArray(value)) value = value[Number(segment)];
    else if (isObject(value)) value = peekEntry(value, `${segment}`);
    else return undefined;
  }
  return value;
}

/** Formats `path` in JavaScript notation, such as `orders.7.refunds[0]`. */
export function formatPath(path: Path): string {
  const segments = path.map((segment, index) => {
    if (typeof segment === "number") return `[${segment}]`;
    return index === 0 ? segment : `.${segment}`;
  });
  return segments.join("");
}
