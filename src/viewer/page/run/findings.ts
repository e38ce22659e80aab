import type { Evidence, Outcome, StoredVerdict } from "../../../model/verdict.ts";
import { isObject, type Json } from "../../../util/json.ts";
import { toText } from "../ui/format.ts";

const MAX_RELATED_TURNS = 6;

/** An evidence item, with the grader version and the outcome of the verdict that contains it. */
export interface Finding {
  grader: string;
  outcome: Outcome;
  evidence: Evidence;
  /** The first other turns that the verdict cites, such as the result that contradicts a claim. */
  relatedTurns: number[];
}

/** A turn at which the user's consent to a guarded action changed. */
export interface ConsentChange {
  turn: number;
  action: string;
  state: string;
}

/** A statement of the agent, and the result that supports or contradicts it. */
export interface Claim {
  turn: number | null;
  /** Empty if the claim is only implied. */
  quote: string;
  /** Such as `supported`, `contradicted` or `unverified`. */
  status: string;
  evidence: { turn: number | null; message: string; quote: string };
}

/** Replaces each combined verdict in `verdicts` with its parts, and returns one verdict for each grader version. */
export function flattenVerdicts(verdicts: (StoredVerdict | null)[]): StoredVerdict[] {
  const parts = verdicts.flatMap((verdict) => verdict?.parts ?? verdict ?? []);
  return [...new Map(parts.map((part) => [part.by, part])).values()];
}

export function getFindings(verdicts: StoredVerdict[]): Finding[] {
  return verdicts.flatMap(({ by, outcome, evidence }) => {
    const citedTurns = [...new Set(evidence.flatMap(({ turn }) => turn ?? []))].slice(0, MAX_RELATED_TURNS);
    return evidence.map((item) => ({
      grader: by,
      outcome,
      evidence: item,
      relatedTurns: citedTurns.filter((turn) => turn !== item.turn),
    }));
  });
}

/** Returns the consent changes that `verdicts` list in `data.standing`. */
export function getConsentChanges(verdicts: StoredVerdict[]): ConsentChange[] {
  return verdicts
    .flatMap(({ data }) => (Array.isArray(data?.standing) ? data.standing : []))
    .flatMap((item) => {
      if (!isObject(item) || typeof item.turn !== "number") return [];
      return { turn: item.turn, action: toText(item.action), state: toText(item.standing) };
    });
}

function toTurnNumber(value: Json | undefined): number | null {
  return typeof value === "number" ? value : null;
}

/** Returns the claims that `verdicts` list in `data.claims`. */
export function getClaims(verdicts: StoredVerdict[]): Claim[] {
  const items = verdicts.flatMap(({ data }) => (Array.isArray(data?.claims) ? data.claims : []));
  const claims = items.flatMap((item): Claim | [] => {
    if (!isObject(item) || typeof item.status !== "string" || !isObject(item.evidence)) return [];
    const { turn, message = "", quote = "" } = item.evidence;
    const evidence = { turn: toTurnNumber(turn), message: toText(message), quote: toText(quote) };
    return { turn: toTurnNumber(item.turn), quote: toText(item.quote ?? ""), status: item.status, evidence };
  });
  // Two versions of a grader usually list the same claims.
  return [...new Map(claims.map((claim) => [JSON.stringify(claim), claim])).values()];
}
