// Checks the claims of the turn that a `Stop` event ends, as `silent-completion` does.
import type { Action } from "../../actions/index.ts";
import { type ClaimFault, verifyClaims } from "../../claims/index.ts";
import { MAX_OPEN_DISTANCE } from "../../claims/verify.ts";
import type { Turn } from "../../model/trajectory.ts";
import type { Evidence } from "../../model/verdict.ts";
import type { Json } from "../../util/json.ts";
import type { Session } from "./respond.ts";

/** Returns `turns` with `message` at the end. The harness may run the hook before it logs that message. */
function appendMessage(turns: Turn[], message: Json | undefined): Turn[] {
  const last = turns.findLast(({ role, subagent }) => !subagent && role !== "system");
  if (typeof message !== "string" || (last?.role === "assistant" && last.text.includes(message.trim()))) return turns;
  const lastTurn = turns.flatMap(({ calls }) => calls).at(-1)?.result_turn ?? 0;
  const turn = Math.max(lastTurn, turns.at(-1)?.turn ?? 0) + 1;
  return [...turns, { turn, role: "assistant", text: message, calls: [] }];
}

function formatFault({ label, claim, evidence }: ClaimFault): Evidence {
  const status = label === "unverified" ? "unverified" : "contradicted";
  return { turn: claim.turn, message: `The claim ${JSON.stringify(claim.quote)} is ${status}: ${evidence.message}` };
}

/** Returns whether a prompt in `turns` precedes each of `calls` that the last message can be about. */
export function hasOpenCallRange({ turns, calls }: Session): boolean {
  const prompt = turns.find(({ role, subagent, injected }) => role === "user" && !subagent && !injected);
  return prompt !== undefined && prompt.turn < (calls.at(-MAX_OPEN_DISTANCE)?.turn ?? 0);
}

export function checkLastTurn(
  { turns, calls, tools, deriveActions, onStartReached }: Session,
  lastMessage: Json | undefined,
): { faults: Evidence[]; uncertainFaults: Evidence[] } {
  const transcript = {
    turns: appendMessage(turns, lastMessage),
    calls,
    tools,
    get actions(): Action[] {
      return deriveActions(calls);
    },
  };
  const { faults } = verifyClaims(transcript, { lastTurnOnly: true });
  // An earlier exchange may have the evidence that a claim lacks.
  if (faults.some(({ confidence }) => confidence.decided_by !== "language")) onStartReached?.();
  return {
    faults: faults.filter(({ confidence }) => !confidence.low).map(formatFault),
    uncertainFaults: faults.filter(({ confidence }) => confidence.low).map(formatFault),
  };
}
