import fc from "fast-check";
import { toCanonicalJson } from "rescore/grader";
import { expect, test } from "vitest";

test("canonical JSON has the text of JSON.stringify for every value without keys", () => {
  const primitives = fc.oneof(fc.string({ unit: "binary" }), fc.string(), fc.double(), fc.boolean(), fc.constant(null));
  fc.assert(
    fc.property(fc.array(primitives), (values) => {
      expect(toCanonicalJson(values)).toBe(JSON.stringify(values));
    }),
    { seed: 1, numRuns: 300, examples: [[["\ud800", '"', "\\", "\n", "\x7f", -0, 1e21, Number.NaN]]] },
  );
});
