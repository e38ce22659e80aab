// The result of a job. This is the only file of the queue that depends on the members of `GradeResponse`.
import * as z from "zod";
import { OUTCOMES, verdictSchema } from "../../../model/verdict.ts";
import { type GradeResponse, isCached } from "../../grader-instance.ts";
import { type Job, tryParseJson } from "./protocol.ts";

export type JobResult =
  | { kind: "graded"; worker: string; response: GradeResponse }
  | { kind: "rejected"; worker: string; reason: string }
  /** An input file is not on the server. */
  | { kind: "missing-inputs"; worker: string };

const detailSchema = verdictSchema.omit({ outcome: true, label: true, retry: true });

const verdictColumnsSchema = z.object({
  outcome: z.enum(OUTCOMES),
  label: z.string().nullable(),
  retry: z.literal([0, 1]),
  detail: z
    .string()
    .refine((text) => tryParseJson(detailSchema, text) !== undefined)
    .nullable(),
});

const cacheKeySchema = z.object({ task: z.string(), inputs: z.string(), verdicts: z.string() });
const responseSchema = z.object({
  cacheKey: cacheKeySchema.nullable(),
  verdict: verdictColumnsSchema.optional(),
  dependencies: z.record(z.string(), z.string()).optional(),
});

const resultSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("graded"), worker: z.string(), response: responseSchema }),
  z.object({ kind: z.literal("rejected"), worker: z.string(), reason: z.string() }),
  z.object({ kind: z.literal("missing-inputs"), worker: z.string() }),
]);

/**
 * Parses `text` as the result of `job`. A response must hold a valid verdict or name one of the request's cached keys.
 * Anything else becomes a rejection, so that it never reaches the archive.
 */
export function parseJobResult(text: string, job: Job): JobResult {
  const result = tryParseJson(resultSchema, text);
  if (!result) return createInvalidResult("a worker");
  if (result.kind !== "graded") return result;
  const { cacheKey, verdict, dependencies } = result.response;
  if (!verdict && !isCached(job.request, cacheKey)) return createInvalidResult(result.worker);
  const outcomeFrom = job.payload.runs[0]?.row.outcome_from ?? null;
  return { ...result, response: { cacheKey, outcomeFrom, verdict, dependencies } };
}

function createInvalidResult(worker: string): JobResult {
  return { kind: "rejected", worker, reason: "its result is not a valid verdict" };
}
