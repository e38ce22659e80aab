// Parses the user and assistant events that Claude Code's session logs and its stream output have in common.

import type { Stop, Turn, Usage } from "../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { addBlocks, addMessage, addVerbatimMessage } from "../shared/content.ts";
import { ConversationBuilder } from "../shared/conversation.ts";
import { REWOUND_BRANCH } from "../shared/injected.ts";
import { classifyError, classifyStopReason } from "../shared/stop.ts";
import { recordTurnMetrics } from "../shared/turn-metrics.ts";
import { markUnknownRecord, markUnread } from "../shared/unread.ts";
import { sumApiUsage } from "../shared/usage.ts";
import { asArray, asObject, asString } from "../shared/values.ts";
import { parseExitCode } from "./branches.ts";

const INTERRUPTION_PREFIX = "[Request interrupted by user";
const MAX_INTERRUPTION_REASON_LENGTH = 100;
/** The events that hold no call and no message of the user or the agent, apart from those that the importers read. */
const IRRELEVANT_EVENT_TYPES = new Set<unknown>([
  ...["system", "result", "error"],
  // Session logs
  ...["attachment", "progress", "summary", "queue-operation", "last-prompt", "mode", "permission-mode", "started"],
  ...["file-history-snapshot", "file-history-delta", "attribution-snapshot", "content-replacement", "worktree-state"],
  ...["ai-title", "custom-title", "tag", "agent-name", "agent-color", "agent-setting", "task-summary", "relocated"],
  ...["pr-link", "frame-link", "bridge-session", "atis-latch", "session-owner", "tools-used", "data-flow-records"],
  ...["cost-state", "derived-from", "data-flow-incomplete", "api-request", "api-request-shape", "api-request-blob"],
  ...["api-request-route", "call-started", "continued-in", "isolation-latch"],
  ...["artifact-autoreact-ledger", "artifact-comment-monitor"],
  // Streams. A `stream_event` is a part of a message that is then sent whole.
  ...["stream_event", "tool_progress", "tool_use_summary", "rate_limit_event", "auth_status", "prompt_suggestion"],
  ...["control_request", "control_response", "control_cancel_request", "keep_alive"],
  ...["active_goal", "conversation_reset"],
]);
/** The text that Claude Code appends to the result of a tool search. */
const TOOL_RECEIPT = "Tool loaded.";

/** Converts Claude Code events to turns, and tracks the model, stop reason and usage of the run. */
export class ClaudeMessageParser {
  readonly conversation = new ConversationBuilder();
  /** The model of the main agent's first response. */
  model: string | null = null;
  stop: Stop | null = null;
  /** A response is split into events with the same message ID, and each event has the cumulative usage. */
  readonly #usageByMessageId = new Map<unknown, Json | undefined>();
  /** The key of the main agent is undefined. */
  readonly #lastResponseBySubagent = new Map<string | undefined, { id: Json | undefined; turn: Turn }>();

  /** Adds `event` at `turnIndex` if it is a user or assistant message. An event of unknown type is marked as unread. */
  addEvent(turnIndex: number, event: JsonObject, subagent: string | undefined): void {
    const { type, message } = event;
    if (type !== "user" && type !== "assistant") {
      if (!IRRELEVANT_EVENT_TYPES.has(type)) markUnknownRecord("line", event);
      else if (asArray(event.lost).includes("transcript")) markUnread("notice", event.subtype);
    } else if (!isObject(message) || message.content === undefined) {
      markUnread("line without content", type);
    } else if (event.isWithdrawn) {
      this.#usageByMessageId.set(message.id ?? event, message.usage);
    } else if (type === "user") {
      this.#addUserEvent(turnIndex, event, subagent);
    } else {
      this.#addAssistantEvent(turnIndex, event, subagent);
    }
  }

  /** Returns the turns, with the exit code of each failed shell command. */
  finishTurns(): Turn[] {
    for (const turn of this.conversation.turns) {
      for (const call of turn.calls) {
        const exitCode = call.error ? parseExitCode(call.result) : undefined;
        if (exitCode !== undefined) call.exit_code = exitCode;
      }
    }
    return this.conversation.turns;
  }

  /** Returns the token counts of all responses, with `costUsd` as the cost. */
  getUsage(costUsd?: unknown): Usage {
    return sumApiUsage(this.#usageByMessageId.values(), costUsd);
  }

  #addUserEvent(turnIndex: number, event: JsonObject, subagent: string | undefined): void {
    const isInjected = isInjectedEvent(event) || subagent === REWOUND_BRANCH;
    const addContent = isInjected ? addVerbatimMessage : addMessage;
    const turn = addContent(this.conversation, turnIndex, "user", asObject(event.message).content, subagent);
    if (!turn) return;
    recordTurnMetrics(turn, event.timestamp);
    this.#lastResponseBySubagent.delete(subagent);
    if (isInjected || turn.text === TOOL_RECEIPT) turn.injected = true;
    if (subagent) return;
    if (turn.text.startsWith(INTERRUPTION_PREFIX)) {
      this.stop = { kind: "interrupted", reason: turn.text.slice(0, MAX_INTERRUPTION_REASON_LENGTH) };
    } else if (!turn.injected) {
      this.stop = null;
    }
  }

  #addAssistantEvent(turnIndex: number, event: JsonObject, subagent: string | undefined): void {
    const { id, model, content, usage, stop_reason } = asObject(event.message);
    if (model === "<synthetic>") {
      // Claude Code generated this message itself, for example to report an API error.
      const text = addMessage(this.conversation, turnIndex, "system", content, subagent)?.text ?? "";
      const isApiError = event.isApiErrorMessage || event.error || text.startsWith("API Error");
      if (isApiError && !subagent) this.stop = classifyApiError(text);
      return;
    }
    this.#usageByMessageId.set(id ?? event, usage);
    const lastResponse = this.#lastResponseBySubagent.get(subagent);
    if (id && lastResponse?.id === id && Array.isArray(content)) {
      addBlocks(this.conversation, lastResponse.turn, content, turnIndex);
      recordTurnMetrics(lastResponse.turn, event.timestamp, usage);
    } else {
      const turn = addMessage(this.conversation, turnIndex, "assistant", content, subagent) as Turn;
      this.#lastResponseBySubagent.set(subagent, { id, turn });
      recordTurnMetrics(turn, event.timestamp, usage);
    }
    if (subagent) return;
    this.model ??= asString(model);
    this.stop = event.aborted ? { kind: "interrupted", reason: "aborted" } : classifyStopReason(stop_reason);
  }
}

/** Returns whether the fields of the user `event` show that no person wrote it. */
function isInjectedEvent({ isMeta, isCompactSummary, isSynthetic, origin, promptSource }: JsonObject): boolean {
  if (isMeta || isCompactSummary || isSynthetic || promptSource === "system") return true;
  return isObject(origin) && origin.kind !== "human";
}

function classifyApiError(errorMessage: string): Stop {
  const { reason } = classifyError(errorMessage);
  return { kind: /prompt is too long|output token maximum/i.test(reason) ? "limit" : "infrastructure", reason };
}
