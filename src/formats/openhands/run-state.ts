// The state that both generations of OpenHands events update.

import type { Call, Stop, Turn } from "../../model/trajectory.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { addMessage } from "../shared/content.ts";
import { ConversationBuilder, setToolResult } from "../shared/conversation.ts";
import { asId, asNumber } from "../shared/values.ts";

/** The keys that the harness adds to the model's arguments in an action. */
const HARNESS_KEYS = new Set([
  "id",
  "action",
  "source",
  "timestamp",
  "thought",
  "keep_prompt",
  "is_confirmed",
  "confirmation_state",
  "kernel_init_code",
  "impl_source",
  "kind",
]);
/** Matches the messages that the evaluation harness, a critic, a hook or the agent loop sends as the user. */
const HARNESS_MESSAGE = new RegExp(
  String.raw`^(?:The task appears incomplete \(iteration|The goal is NOT yet complete \(audit|` +
    "Please continue (?:working on the task|on whatever approach)|" +
    "Your (?:previous response was blocked|last response did not include)|" +
    String.raw`\[Stop hook feedback\]|Missing required parameters for function|Function '[^']*' not found in|` +
    "Parameter '[^']*' is (?:not allowed|expected to be))",
);
/** The tools whose result is the next user message. */
const QUESTION_TOOLS = new Set(["clarify", "ask_user"]);
/** The exit code of a command that is still running. */
const RUNNING_EXIT_CODE = -1;

export class RunState {
  readonly conversation = new ConversationBuilder();
  tools: string[] | null = null;
  stop: Stop | null = null;
  #pendingQuestions: Call[] = [];

  /** Adds a message of the system or the agent. */
  addTurn(turnIndex: number, role: Turn["role"], content: Json | undefined, subagent?: string): Turn {
    return (
      addMessage(this.conversation, turnIndex, role, content, subagent) ??
      this.conversation.addTurn(turnIndex, role, "", subagent)
    );
  }

  /** Adds a message with the user's role. Only a message that a person wrote answers the pending questions. */
  addUserTurn(turnIndex: number, content: Json | undefined, isInjected: boolean, subagent?: string): void {
    const turn = this.addTurn(turnIndex, "user", content, subagent);
    this.stop = null;
    if (isInjected || turn.injected || HARNESS_MESSAGE.test(turn.text)) {
      turn.injected = true;
      return;
    }
    for (const call of this.#pendingQuestions) {
      if (call.result === null) setToolResult(call, turnIndex, turn.text, null);
    }
    this.#pendingQuestions = [];
  }

  addCall(turn: Turn, id: Json | undefined, name: string, args: Json): Call {
    if (!turn.subagent) this.stop = name === "finish" || name === "reject" ? { kind: "finished", reason: name } : null;
    const call = this.conversation.addCall(turn, asId(id), name, args);
    if (QUESTION_TOOLS.has(name)) this.#pendingQuestions.push(call);
    return call;
  }
}

/** Returns `value` as an exit code, or null if it is not a number or the command has not exited. */
export function parseExitCode(value: Json | undefined): number | null {
  const exitCode = asNumber(value);
  return exitCode === RUNNING_EXIT_CODE ? null : exitCode;
}

/** Returns whether a call failed, or null if it reports no error and has no `exitCode`. */
export function getErrorFlag(reportsError: boolean, exitCode: number | null): boolean | null {
  return reportsError || (exitCode === null ? null : exitCode !== 0);
}

export function omitHarnessKeys(args: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(args).filter(([key, value]) => value !== null && !HARNESS_KEYS.has(key)));
}
