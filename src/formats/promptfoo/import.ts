// Imports the JSON and JSON Lines output of `promptfoo eval`. Each row is one test with one prompt and provider.

import type { Check, Recorded, Stop, Trajectory } from "../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { parseBooleanField, requireObject } from "../fields.ts";
import type { Importer, RawRunRecord } from "../importer.ts";
import { createChatTrajectory, createTaskFromId } from "../shared/harness.ts";
import { toSharedValues } from "../shared/json-parts.ts";
import { classifyError, classifyStopReason } from "../shared/stop.ts";
import { createUsage } from "../shared/usage.ts";
import { asArray, asBoolean, asId, asNumber, asObject, asObjects, asString, getPath } from "../shared/values.ts";
import { isRecordError } from "../source/parse.ts";
import { parseTime } from "../time.ts";
import { parseTurns } from "./transcript.ts";

/** The `failureReason` of a row whose provider or grader failed. An ordinary failed assertion has 1. */
const ERROR_FAILURE_REASON = 2;

export const promptfooImporter: Importer = {
  name: "promptfoo",
  detect: ({ samples }) => samples.some((sample) => isRow(sample) || getRows(sample).some(isRow) || hasEvalId(sample)),
  async *read(file) {
    for await (const record of file.readRecords()) {
      if (isRecordError(record) || isRow(record.value)) yield record;
      else yield* splitDocument(asObject(record.value), record);
    }
  },
  parse: parseRow,
};

function isRow(value: unknown): boolean {
  return isObject(value) && "promptIdx" in value && "testIdx" in value && "success" in value;
}

function hasEvalId(value: unknown): boolean {
  return isObject(value) && "evalId" in value && typeof getPath(value.results, "version") === "number";
}

function getRows(document: unknown): Json[] {
  return asArray(getPath(document, "results", "results") ?? getPath(document, "results"));
}

/** Returns a record for each row of `document`. Without `results`, returns `record`, which is then rejected. */
function splitDocument(document: JsonObject, record: RawRunRecord): RawRunRecord[] {
  if (!document.results) return [record];
  const shared = toSharedValues({
    timestamp: getPath(document.results, "timestamp") ?? document.timestamp ?? null,
    description: getPath(document.config, "description") ?? null,
  });
  return getRows(document).map((value, index) => ({ location: `results[${index}]`, value, shared }));
}

function parseRow(value: unknown, [header]: unknown[]): Trajectory {
  const row = requireObject(value, "result");
  const provider = requireObject(row.provider, "provider");
  const response = asObject(row.response);
  const providerId = asString(provider.id) ?? "provider";
  const providerName = asString(provider.label) ?? providerId;
  const testCase = asObject(row.testCase);
  const errorStop = classifyRowError(row);
  const { prompt: inputTokens, completion: outputTokens } = asObject(response.tokenUsage);
  return createChatTrajectory({
    id: asString(row.id),
    // `promptIdx` is the index of the pair of prompt and provider.
    run: row.promptIdx ? `${providerName}#${row.promptIdx}` : providerName,
    suite: asString(getPath(header, "description")),
    task: createTaskFromId(asId(row.testIdx), {
      ...asObject(testCase.metadata),
      description: testCase.description ?? null,
    }),
    model: providerId,
    config: { prompt: getPath(row.prompt, "label"), system_prompt: null },
    ran_at: parseTime(getPath(header, "timestamp")),
    turns: parseTurns(row, providerId),
    stop: errorStop ?? classifyStopReason(response.finishReason),
    usage: createUsage(inputTokens, outputTokens, row.cost),
    recorded: errorStop?.kind === "infrastructure" ? null : parseVerdict(row),
  });
}

/** Returns the stop of a row that ended with an error. `error` is also set for a failed assertion. */
function classifyRowError({ failureReason, error, gradingResult }: JsonObject): Stop | null {
  if (failureReason !== ERROR_FAILURE_REASON && (!error || gradingResult || failureReason === 1)) return null;
  const { kind, reason } = classifyError(asString(error) ?? "error");
  return { kind: kind === "limit" ? kind : "infrastructure", reason };
}

function parseVerdict({ success, score, gradingResult }: JsonObject): Recorded | null {
  const passed = parseBooleanField(success, "success");
  if (passed === null) return null;
  const checks = asObjects(getPath(gradingResult, "componentResults")).map(({ assertion, pass, reason }): Check => {
    const name = asString(getPath(assertion, "metric") ?? getPath(assertion, "type")) ?? "assertion";
    const notes = asString(reason);
    return { name, passed: asBoolean(pass), ...(notes !== null && { notes }) };
  });
  return { outcome: passed ? "pass" : "fail", score: asNumber(score), checks };
}
