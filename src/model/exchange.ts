import type { Turn } from "./trajectory.ts";

/** One user message, and the turns before the next one. */
export interface Exchange {
  /** Null for the turns before the first user message. */
  request: Turn | null;
  /** The `reply` of the previous exchange, which `request` responds to. */
  previousReply: Turn | null;
  /** The agent's last message in the exchange. */
  reply: Turn | null;
  turns: Turn[];
}

/** Splits `turns` at each user message. An injected turn starts no exchange, and a subagent's message is no reply. */
export function splitExchanges(turns: Turn[]): Exchange[] {
  let current: Exchange = { request: null, previousReply: null, reply: null, turns: [] };
  const exchanges = [current];
  for (const turn of turns) {
    const role = turn.text === "" || turn.subagent || turn.injected ? null : turn.role;
    if (role === "user") {
      current = { request: turn, previousReply: current.reply, reply: null, turns: [] };
      exchanges.push(current);
    } else if (role === "assistant") current.reply = turn;
    current.turns.push(turn);
  }
  return exchanges;
}
