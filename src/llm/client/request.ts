import { GraderError } from "../../grader/define.ts";
import type { ModelRequest } from "../../grader/types.ts";
import { computeFingerprint } from "../../model/fingerprint.ts";
import { getEndpointId } from "./endpoints.ts";
import { getContextWindow, type TokenCounts } from "./prices.ts";

/** The API accepts 32 MB, and JSON escaping increases the size. */
const MAX_REQUEST_BYTES = 16_000_000;
/** An allowance for the API's message framing and its structured-output instructions. */
const OVERHEAD_TOKENS = 2000;
const TYPICAL_BYTES_PER_TOKEN = 3;
const TYPICAL_OUTPUT_TOKENS = 1500;
/** A request that exceeds the context window at this ratio is not sent. For shorter ones, the API decides. */
export const MAX_BYTES_PER_TOKEN = 6;

interface RequestSize {
  byteCount: number;
  estimatedTokens: TokenCounts;
  /** An upper bound, since a token is at least one byte. */
  maxTokens: TokenCounts;
}

/** Returns the cache key of `request`. It omits `max_tokens`, because only complete replies are cached. */
export function computeRequestKey(request: ModelRequest): string {
  const { model, system, prefix = "", prompt, schema, sample = 0 } = request;
  const endpointId = getEndpointId(model);
  return computeFingerprint([endpointId ? [model, endpointId] : model, system, prefix, prompt, schema, sample]);
}

/** Returns the size of `request`. Throws a `too-long` error if it cannot fit in the model's context window. */
export function measureRequest(request: ModelRequest): RequestSize {
  const { model, system, prefix = "", prompt, schema, max_tokens } = request;
  const texts = [system, prefix, prompt, JSON.stringify(schema)];
  const byteCount = texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  const contextWindow = getContextWindow(model) ?? Number.POSITIVE_INFINITY;
  if (byteCount > Math.min(MAX_REQUEST_BYTES, contextWindow * MAX_BYTES_PER_TOKEN)) {
    throw new GraderError("too-long", `The request is ${byteCount} bytes, too long for ${model}. It was not sent.`);
  }
  return {
    byteCount,
    estimatedTokens: {
      input: Math.min(byteCount / TYPICAL_BYTES_PER_TOKEN, contextWindow),
      output: Math.min(max_tokens, TYPICAL_OUTPUT_TOKENS),
    },
    maxTokens: { input: Math.min(byteCount + OVERHEAD_TOKENS, contextWindow), output: max_tokens },
  };
}

/** Replaces the lone surrogates in `text`, which a truncated log can contain and the APIs reject. */
export function toWellFormed(text: string): string {
  return Buffer.from(text).toString();
}

export function formatPrompt({ system, prefix = "", prompt }: ModelRequest): string {
  return `SYSTEM\n${system}\n\nUSER\n${prefix}${prompt}`;
}
