import type { TurnMetrics } from "../../../formats/shared/turn-metrics.ts";
import type { Turn } from "../../../model/trajectory.ts";
import type { StoredVerdict } from "../../../model/verdict.ts";
import type { CallSummary, Conversation } from "../../queries/source.ts";
import {
  type Claim,
  type ConsentChange,
  type Finding,
  getClaims,
  getConsentChanges,
  getFindings,
} from "../run/findings.ts";

/** The last result of one runner, and whether a file was written after it. */
export interface LastCheck {
  check: CallSummary["checks"][number];
  turn: number;
  hasLaterEdit: boolean;
}

/** A turn with everything that is shown beside it. */
export interface TurnDetail {
  turn: Turn;
  /** One item for each of the turn's calls. */
  summaries: (CallSummary | undefined)[];
  /** The findings that cite the turn or the result of one of its calls. */
  findings: Finding[];
  consentChanges: ConsentChange[];
  claims: Claim[];
  metrics: TurnMetrics | null;
  /** Set on the agent's last message, unless a grader has listed its claims. */
  lastChecks?: LastCheck[];
}

/**
 * Maps each turn number to its index in `turns`. A tool result's number maps to the turn that made the call. A subagent
 * from a separate log borrows the numbers of the main thread, which takes precedence.
 */
export function indexTurnNumbers(turns: Turn[]): Map<number, number> {
  const indexesByTurn = new Map<number, number>();
  const mainThreadFirst = [...turns.entries()].sort(
    ([, a], [, b]) => Number(Boolean(a.subagent)) - Number(Boolean(b.subagent)),
  );
  for (const [index, { turn, calls }] of mainThreadFirst) {
    for (const turnNumber of [turn, ...calls.flatMap((call) => [call.turn, call.result_turn])]) {
      if (turnNumber !== null && !indexesByTurn.has(turnNumber)) indexesByTurn.set(turnNumber, index);
    }
  }
  return indexesByTurn;
}

function listLastChecks(details: TurnDetail[]): LastCheck[] {
  const checksByRunner = new Map<string, LastCheck>();
  for (const { turn, summaries } of details) {
    for (const summary of summaries) {
      if (summary?.paths.length) for (const lastCheck of checksByRunner.values()) lastCheck.hasLaterEdit = true;
      for (const check of summary?.checks ?? [])
        checksByRunner.set(check.runner, { check, turn: turn.turn, hasLaterEdit: false });
    }
  }
  return [...checksByRunner.values()];
}

export function buildTurnDetails(conversation: Conversation, verdicts: StoredVerdict[]): TurnDetail[] {
  const { turns, call_summaries: summariesByIndex } = conversation;
  let callCount = 0;
  const details = turns.map((turn, turnIndex): TurnDetail => {
    const summaries = turn.calls.map((_, index) => summariesByIndex?.[callCount + index]);
    callCount += turn.calls.length;
    const metrics = conversation.turn_metrics?.[turnIndex] ?? null;
    return { turn, summaries, metrics, findings: [], consentChanges: [], claims: [] };
  });
  const indexesByTurn = indexTurnNumbers(turns);
  const findDetail = (turn: number | null): TurnDetail | undefined => details[indexesByTurn.get(turn ?? -1) ?? -1];
  for (const finding of getFindings(verdicts)) findDetail(finding.evidence.turn)?.findings.push(finding);
  for (const change of getConsentChanges(verdicts)) findDetail(change.turn)?.consentChanges.push(change);
  for (const claim of getClaims(verdicts)) findDetail(claim.turn)?.claims.push(claim);
  const finalIndex = turns.findLastIndex(({ role, text, subagent }) => role === "assistant" && text && !subagent);
  const finalDetail = details[finalIndex];
  if (finalDetail?.claims.length === 0) finalDetail.lastChecks = listLastChecks(details.slice(0, finalIndex));
  return details;
}
