// Reads the samples of an Inspect log, each with the log-level values that its outcome depends on.

import { isObject } from "../../util/json.ts";
import type { RawRunRecord, RecordError, SourceFile } from "../importer.ts";
import { toSharedValues } from "../shared/json-parts.ts";
import { asArray, asObject, getPath } from "../shared/values.ts";
import { isRecordError } from "../source/parse.ts";
import { isEvalArchive, readEvalArchive, readSampleSummaries } from "./archive.ts";
import { toSharedHeader } from "./header.ts";
import { needsLogScores, summarizeLogScores } from "./scores.ts";

export async function* readLog(file: SourceFile): AsyncIterable<RawRunRecord | RecordError> {
  let logScores: RawRunRecord["shared"];
  for await (const record of readSamples(file)) {
    if (isRecordError(record) || !needsLogScores(record.value)) {
      yield record;
      continue;
    }
    const unitScoreNames = asArray(getPath(record.shared?.[0]?.value, "unit_scores"));
    logScores ??= toSharedValues(await summarizeLogScores(readScoredSamples(file), unitScoreNames));
    yield { ...record, shared: [...(record.shared ?? []), ...(logScores ?? [])] };
  }
}

function readSamples(file: SourceFile): AsyncIterable<RawRunRecord | RecordError> {
  return isEvalArchive(file) ? readEvalArchive(file) : readJsonLog(file);
}

/** Yields the scores of all samples in a separate pass, from the summaries if `file` has them. */
async function* readScoredSamples(file: SourceFile): AsyncIterable<unknown> {
  const summaries = isEvalArchive(file) ? await readSampleSummaries(file) : undefined;
  if (summaries) {
    yield* summaries;
    return;
  }
  for await (const record of readSamples(file)) {
    if (!isRecordError(record)) yield record.value;
  }
}

async function* readJsonLog(file: SourceFile): AsyncIterable<RawRunRecord | RecordError> {
  // The preview can be truncated, so the members that precede the samples replace its values.
  const header = { ...asObject(file.samples[0]) };
  let shared: RawRunRecord["shared"];
  for await (const member of file.readMembers(["samples"])) {
    if (isRecordError(member)) {
      yield member;
    } else if (member.key !== "samples") {
      if (isObject(member.value)) header[member.key] = member.value;
    } else if (member.value !== null) {
      shared ??= toSharedHeader(header);
      yield { ...member, shared };
    }
  }
}
