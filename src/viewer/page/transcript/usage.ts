import { joinDetails } from "../ui/format.ts";
import type { TurnDetail } from "./turn-details.ts";

const COMPACT_NUMBER = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** Returns `milliseconds` in its two largest units, such as "3m 05s". */
function formatDuration(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  const minutes = Math.floor(seconds / 60);
  const padRemainder = (value: number): string => String(value % 60).padStart(2, "0");
  if (minutes >= 60) return `${Math.floor(minutes / 60)}h ${padRemainder(minutes)}m`;
  return minutes > 0 ? `${minutes}m ${padRemainder(seconds)}s` : `${seconds}s`;
}

/** Describes the time from the first to the last of `details`, and their tokens. It omits what is not known. */
export function describeUsage(details: TurnDetail[]): string {
  const times = details.flatMap(({ metrics }) => (metrics?.at ? Date.parse(metrics.at) : []));
  const duration = (times.at(-1) ?? 0) - (times[0] ?? 0);
  const formatTokens = (field: "input_tokens" | "output_tokens", suffix: string): string | false => {
    const tokenCount = details.reduce((sum, { metrics }) => sum + (metrics?.[field] ?? 0), 0);
    return tokenCount > 0 && `${COMPACT_NUMBER.format(tokenCount)} ${suffix}`;
  };
  return joinDetails(
    duration > 0 && formatDuration(duration),
    formatTokens("input_tokens", "tokens in"),
    formatTokens("output_tokens", "out"),
  );
}
