// The time and the token counts of each turn. Only the viewer shows them, so they are not part of a trajectory, and
// they are parsed only while `collectTurnMetrics` runs.

import type { Turn, Usage } from "../../model/trajectory.ts";
import { parseTime } from "../time.ts";
import { sumApiUsage } from "./usage.ts";

/** A value that the source does not record is null. */
export interface TurnMetrics extends Omit<Usage, "cost_usd"> {
  /** ISO 8601 in UTC. */
  at: string | null;
}

let metricsByTurn: Map<Turn, TurnMetrics> | undefined;

/** Records the `timestamp` of `turn`, unless it has one, and the API's `usage` block if that is given. */
export function recordTurnMetrics(turn: Turn, timestamp: unknown, usage?: unknown): void {
  if (!metricsByTurn) return;
  const previous = metricsByTurn.get(turn);
  const { input_tokens, output_tokens } = usage || !previous ? sumApiUsage([usage]) : previous;
  metricsByTurn.set(turn, { at: previous?.at ?? parseTime(timestamp), input_tokens, output_tokens });
}

/** Returns the metrics of each turn that `parseTurns` parses and returns, or undefined if the source has none. */
export function collectTurnMetrics(parseTurns: () => Turn[]): (TurnMetrics | null)[] | undefined {
  const collected = new Map<Turn, TurnMetrics>();
  metricsByTurn = collected;
  try {
    const turns = parseTurns();
    return collected.size > 0 ? turns.map((turn) => collected.get(turn) ?? null) : undefined;
  } finally {
    metricsByTurn = undefined;
  }
}
