// Converts the lines of one Codex thread to turns.

import type { Call, Stop, Turn } from "../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { parseChatRole } from "../chat/import.ts";
import { addMessage, contentToText } from "../shared/content.ts";
import { ConversationBuilder, isAsyncUserCall, setToolResult } from "../shared/conversation.ts";
import { REWOUND_BRANCH, splitInjectedText } from "../shared/injected.ts";
import { parseCommandOutput, ResponseItemParser } from "../shared/response-items.ts";
import { classifyError } from "../shared/stop.ts";
import { recordTurnMetrics } from "../shared/turn-metrics.ts";
import { markUnknownRecord, markUnread } from "../shared/unread.ts";
import { asCount, asObject, asObjects, asString, getPath } from "../shared/values.ts";
import { type Execution, parseExecution } from "./executions.ts";
import { IRRELEVANT_EVENT_TYPES, IRRELEVANT_LINE_TYPES } from "./irrelevant.ts";
import { applyContentKinds, applyQuestionReply } from "./user-messages.ts";

const LIMIT_ERROR_CODE = /^(?:context_window_exceeded|session_budget_exceeded|too_many_denials)$/;
const INFRASTRUCTURE_ERROR_CODE =
  /_limit_exceeded|unavailable|overloaded|model_not_found|connection|response_|server_error|unauthorized|sandbox/;
const SCRIPT_COMMAND_CALL = /\btools\.(?:exec_command|shell_command|shell)\s*\(/;

/** Returns the payloads of the envelopes of `type` in `lines`. */
export function getPayloads(lines: Json[], type: string): JsonObject[] {
  const payloads: JsonObject[] = [];
  for (const line of lines) {
    if (isObject(line) && line.type === type) payloads.push(asObject(line.payload));
  }
  return payloads;
}

/** Parses the lines of one thread. An instance is used once. */
export class ThreadParser {
  readonly #conversation = new ConversationBuilder();
  readonly #itemParser = new ResponseItemParser(this.#conversation, parseCommandOutput);
  readonly #executionsById = new Map<unknown, Execution>();
  readonly #callsByQuestion = new Map<string, Call>();
  /** The code-mode scripts that contain a shell command, and after which no command has been reported. */
  #unreportedScripts: Call[] = [];
  /** The index in `turns` of each prompt that has not been rolled back. */
  readonly #promptIndexes: number[] = [];
  /** Events duplicate the response items, so the message of an event is used only if no item has its role. */
  readonly #itemRoles: Set<unknown>;
  /** Older versions give a hosted search no ID, so its event cannot be matched to it. */
  readonly #hasAnonymousSearch: boolean;
  #stop: Stop | null = null;
  #lastTotalTokens: Json | undefined;

  /** `modelCallIds` are the IDs of the response items of the run. An execution with another ID is a further call. */
  constructor(
    private readonly lines: Json[],
    private readonly modelCallIds: Set<unknown>,
  ) {
    const items = getPayloads(lines, "response_item");
    const isInjected = ({ role, content }: JsonObject): boolean =>
      role === "user" && splitInjectedText(contentToText(content))?.personText === "";
    this.#itemRoles = new Set(items.filter((item) => !isInjected(item)).map((item) => item.role));
    this.#hasAnonymousSearch = items.some((item) => item.type === "web_search_call" && !item.id);
  }

  parseLines(): { turns: Turn[]; stop: Stop | null } {
    for (const [turnIndex, line] of this.lines.entries()) {
      if (!isObject(line)) continue;
      this.#addLine(turnIndex, line);
      this.#recordMetrics(line);
    }
    const { turns } = this.#conversation;
    for (const call of turns.flatMap((turn) => turn.calls)) {
      const execution = this.#executionsById.get(call.id);
      call.error ??= execution?.error ?? null;
      if (typeof execution?.exitCode === "number") call.exit_code ??= execution.exitCode;
    }
    // Only the paginated history stores a script's commands, and only once they have ended.
    const isPaginated = getPayloads(this.lines, "session_meta")[0]?.history_mode === "paginated";
    for (const script of this.#unreportedScripts) {
      if (!isPaginated || script.result === null) markUnread("commands of script", script.name, { callsOnly: true });
    }
    return { turns, stop: this.#stop };
  }

  /** A token count follows the response that it belongs to. One that repeats the running total is not a response. */
  #recordMetrics(line: JsonObject): void {
    const turn = this.#conversation.turns.at(-1);
    const totalTokens = getPath(line, "payload", "info", "total_token_usage", "total_tokens");
    const isNewCount = totalTokens !== undefined && totalTokens !== this.#lastTotalTokens;
    if (isNewCount) this.#lastTotalTokens = totalTokens;
    const usage = isNewCount ? getPath(line, "payload", "info", "last_token_usage") : undefined;
    if (turn) recordTurnMetrics(turn, line.timestamp, usage);
  }

  #addLine(turnIndex: number, line: JsonObject): void {
    const payload = asObject(line.payload);
    if (line.type === "response_item") {
      this.#addItem(turnIndex, payload);
    } else if (line.type === "event_msg" || line.type === "realtime_item") {
      this.#addEvent(turnIndex, payload.type === "item_completed" ? asObject(payload.item) : payload);
    } else if (line.type === "inter_agent_communication") {
      this.#conversation.addTurn(turnIndex, "user", contentToText(payload.content)).injected = true;
    } else if (line.payload) {
      if (!IRRELEVANT_LINE_TYPES.has(line.type)) markUnknownRecord("line", line);
    } else if (line.type !== undefined || line.role !== undefined) {
      // Before version 0.33, items had no envelope, and the header and state lines had no type.
      this.#addItem(turnIndex, line);
    } else if (turnIndex > 0 && line.record_type !== "state") {
      markUnknownRecord("line", line);
    }
  }

  #addItem(turnIndex: number, item: JsonObject): void {
    const turn = this.#itemParser.addItem(turnIndex, item);
    if (!turn || turn.role === "system") return;
    if (turn.role === "user") {
      applyContentKinds(turn, item);
      applyQuestionReply(turn, this.#callsByQuestion);
      if (turn.injected) return;
      this.#promptIndexes.push(this.#conversation.turns.length - 1);
    }
    this.#stop = null;
    for (const call of turn.calls) {
      if (call.name === "exec" && SCRIPT_COMMAND_CALL.test(String(item.input))) this.#unreportedScripts.push(call);
      if (!isAsyncUserCall(call)) continue;
      for (const { title } of asObjects(getPath(call.arguments, "questions"))) {
        this.#callsByQuestion.set(String(title), call);
      }
    }
  }

  /** Adds `event`, which is the payload of an event or a completed item. */
  #addEvent(turnIndex: number, event: JsonObject): void {
    switch (event.type) {
      case "task_started":
      case "turn_started":
        this.#stop = null;
        break;
      case "user_message":
      case "UserMessage":
        this.#addEventMessage(turnIndex, "user", event);
        this.#stop = null;
        break;
      case "agent_message":
      case "AgentMessage":
        this.#addEventMessage(turnIndex, "assistant", event);
        break;
      case "transcript_segment":
        addMessage(this.#conversation, turnIndex, parseChatRole(event.role) ?? "system", event.text);
        break;
      case "task_complete":
      case "turn_complete": {
        const message = event.last_agent_message ?? null;
        if (this.#conversation.turns.at(-1)?.text !== message)
          this.#addEventMessage(turnIndex, "assistant", { message });
        if (isObject(event.error)) this.#stop = classifyTurnError(event.error);
        this.#stop ??= { kind: "finished", reason: event.type };
        break;
      }
      case "turn_aborted": {
        const reason = asString(event.reason) ?? event.type;
        this.#stop = { kind: reason === "budget_limited" ? "limit" : "interrupted", reason };
        break;
      }
      case "error":
        this.#stop = classifyTurnError(event);
        break;
      case "thread_rolled_back":
        this.#rollBackPrompts(asCount(event.num_turns) ?? 0);
        break;
      default:
        if (!IRRELEVANT_EVENT_TYPES.has(event.type)) this.#addExecution(turnIndex, event);
    }
  }

  #addEventMessage(turnIndex: number, role: Turn["role"], { message, content }: JsonObject): void {
    if (this.#itemRoles.has(role)) return;
    const text =
      asString(message) ??
      asObjects(content)
        .flatMap((part) => asString(part.text) ?? [])
        .join("\n");
    if (text) addMessage(this.#conversation, turnIndex, role, text);
  }

  #addExecution(turnIndex: number, event: JsonObject): void {
    const execution = parseExecution(event);
    if (!execution) {
      markUnread("event", event.type);
      return;
    }
    const { id, name, result, error, exitCode } = execution;
    const isRepeated = id !== null && (this.modelCallIds.has(id) || this.#executionsById.has(id));
    if (id !== null) this.#executionsById.set(id, execution);
    if (name === "exec_command") this.#unreportedScripts = [];
    const isHostedSearch = name === "web_search" && this.#hasAnonymousSearch && !id?.startsWith("exec-");
    // A command that the user ran is recorded in an injected message.
    if (isRepeated || isHostedSearch || event.source === "user_shell") return;
    const turn = this.#conversation.addTurn(turnIndex, "assistant", "");
    const call = this.#conversation.addCall(turn, id, name, execution.arguments);
    setToolResult(call, turnIndex, result, error);
    if (typeof exitCode === "number") call.exit_code = exitCode;
  }

  /** Moves the last `promptCount` prompts, and the turns that follow them, off the main thread. */
  #rollBackPrompts(promptCount: number): void {
    if (promptCount === 0) return;
    const { turns } = this.#conversation;
    const [startIndex = turns.length] = this.#promptIndexes.splice(-promptCount);
    for (const turn of turns.slice(startIndex)) {
      turn.subagent = REWOUND_BRANCH;
      if (turn.role === "user") turn.injected = true;
    }
  }
}

/** Classifies the error that ended a turn. Its code is a string, or the only key of an object. */
function classifyTurnError({ message, codex_error_info }: JsonObject): Stop {
  const code = asString(codex_error_info) ?? Object.keys(asObject(codex_error_info))[0] ?? "";
  const stop = classifyError(asString(message) ?? (code || "error"));
  if (LIMIT_ERROR_CODE.test(code)) return { ...stop, kind: "limit" };
  return INFRASTRUCTURE_ERROR_CODE.test(code) ? { ...stop, kind: "infrastructure" } : stop;
}
