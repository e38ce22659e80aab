// Groups the span records of a file by trace.

import type { JsonObject } from "../../util/json.ts";
import type { FilePreview, RawRunRecord, RecordError, SourceFile } from "../importer.ts";
import { appendToGroup, Counter } from "../shared/collections.ts";
import { createArrayPart, type JsonPart, toJsonPart } from "../shared/json-parts.ts";
import { asId, asObject } from "../shared/values.ts";
import { isRecordError } from "../source/parse.ts";
import { parseTime } from "../time.ts";

/** Describes how a tracer exports its spans. */
export interface SpanLayout {
  /** The keys under which an API response or an export has an array of spans. */
  containerKeys: string[];
  traceIdKey: string;
  isSpan(value: JsonObject): boolean;
}

/** Returns the spans in `record`, which is a span or a container. */
function unwrapSpans(record: unknown, { containerKeys }: SpanLayout): unknown[] {
  const arrays = containerKeys.map((key) => asObject(record)[key]).filter(Array.isArray);
  return arrays.length > 0 ? arrays.flat() : [record].flat();
}

export function hasSpans({ samples }: FilePreview, layout: SpanLayout): boolean {
  return samples.some((sample) => unwrapSpans(sample, layout).some((span) => layout.isSpan(asObject(span))));
}

async function* readSpans(
  file: SourceFile,
  layout: SpanLayout,
): AsyncIterable<{ traceId: string; part: JsonPart } | RecordError> {
  for await (const record of file.readRecords()) {
    if (isRecordError(record)) {
      yield record;
      continue;
    }
    for (const span of unwrapSpans(record.value, layout)) {
      const traceId = asId(asObject(span)[layout.traceIdKey]);
      if (traceId === null) yield { location: record.location, reason: `expected a span with ${layout.traceIdKey}` };
      else yield { traceId, part: span === record.value ? record : toJsonPart(span) };
    }
  }
}

/**
 * Yields the array of spans of each trace in `file`. A large file is read twice: the first pass counts the spans, and
 * the second yields each trace when it is complete. An invalid record may belong to any trace, so it is added to each
 * trace as null.
 */
export async function* readSpansByTrace(
  file: SourceFile,
  layout: SpanLayout,
): AsyncIterable<RawRunRecord | RecordError> {
  const spanCounts = new Counter();
  let hasInvalidRecord = false;
  if (!file.complete) {
    for await (const span of readSpans(file, layout)) {
      if (isRecordError(span)) hasInvalidRecord = true;
      else spanCounts.increment(span.traceId);
    }
  }
  const partsByTrace = new Map<string, JsonPart[]>();
  const takeTrace = (traceId: string): RawRunRecord => {
    const parts = partsByTrace.get(traceId) ?? [];
    partsByTrace.delete(traceId);
    return {
      location: `trace ${traceId}`,
      ...createArrayPart(hasInvalidRecord ? [...parts, toJsonPart(null)] : parts),
    };
  };
  for await (const span of readSpans(file, layout)) {
    if (isRecordError(span)) {
      hasInvalidRecord = true;
      yield span;
      continue;
    }
    appendToGroup(partsByTrace, span.traceId, span.part);
    if (partsByTrace.get(span.traceId)?.length === spanCounts.getCount(span.traceId)) yield takeTrace(span.traceId);
  }
  for (const traceId of [...partsByTrace.keys()]) yield takeTrace(traceId);
}

/** Converts a date or a Unix time to microseconds since the Unix epoch. An invalid `time` is 0. */
export function parseMicroseconds(time: unknown): number {
  return Date.parse(parseTime(time) ?? "") * 1e3 || 0;
}
