import { anyOf, matcher } from "rescore/behaviour";
import { expect, test } from "vitest";

test("a matcher accepts what any of its patterns does", () => {
  const matches = matcher(`^${anyOf("all_set done")}`, "\\bok\\b", "^yes|no$", "^[|(]x");
  expect(["all set", "it is ok", "say no", "|x"].filter(matches)).toHaveLength(4);
  expect(["not done", "broken", "say yes", "a|x"].filter(matches)).toEqual([]);
});
