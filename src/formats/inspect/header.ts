import type { RawRunRecord } from "../importer.ts";
import { toSharedValues } from "../shared/json-parts.ts";
import { asObjects, getPath, pickKeys } from "../shared/values.ts";
import { listUnitScores } from "./scores.ts";

/** Returns the parts of a log's `header` that its samples share: `eval`, `plan` and what its results say of scores. */
export function toSharedHeader(header: unknown): RawRunRecord["shared"] {
  const fields = pickKeys(header, ["eval", "plan"]);
  fields.unit_scores = listUnitScores(header);
  const [firstScore] = asObjects(getPath(header, "results", "scores"));
  const headline = getPath(header, "results", "headline");
  if (headline) fields.headline = pickKeys(headline, ["scorer", "score"]);
  else if (firstScore?.scorer && !getPath(fields.eval, "headline_metric")) {
    fields.headline = { scorer: firstScore.scorer, score: firstScore.name ?? null };
  }
  return toSharedValues(fields);
}
