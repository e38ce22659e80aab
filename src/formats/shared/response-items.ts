// Parses the items of OpenAI's Responses API. Codex rollouts and mini-swe-agent use them too.

import type { Turn } from "../../model/trajectory.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { parseChatRole } from "../chat/import.ts";
import { addMessage, addReasoning, addVerbatimMessage, contentToText } from "./content.ts";
import { type ConversationBuilder, joinText, setToolResult } from "./conversation.ts";
import { markUnread } from "./unread.ts";
import {
  asId,
  asNumber,
  asObject,
  asObjects,
  asString,
  getPath,
  parseArguments,
  parseEmbeddedJson,
  pickKeys,
} from "./values.ts";

export interface ToolOutput {
  text: string;
  error: boolean | null;
  exitCode?: number | null;
}

/** Matches the calls that the provider executes. Such an item contains its result, and no output item follows. */
const HOSTED_CALL_TYPE = /^(?:web_search|file_search|code_interpreter|image_generation|mcp)_call$/;
/** The items that hold no call and no readable message. An approved MCP call has its own `mcp_call` item. */
const IRRELEVANT_ITEM_TYPES = new Set([
  ...["mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "additional_tools", "configuration_update"],
  ...["compaction", "compaction_summary", "compaction_trigger", "context_compaction", "ghost_snapshot"],
]);
const EXIT_CODE_LINE = /^(?:Exit code:|Process exited with code) (-?\d+)$/m;
const MAX_OUTPUT_HEADER_LENGTH = 300;

/** Adds Responses API items to a conversation. */
export class ResponseItemParser {
  /** The text of the reasoning items that precede the next message or call. */
  #pendingReasoning = "";

  constructor(
    private readonly conversation: ConversationBuilder,
    private readonly parseToolOutput = parseTextOutput,
  ) {}

  /** Adds `item` at `turnIndex`. Returns the new turn if `item` is a message or a tool call. */
  addItem(turnIndex: number, item: JsonObject): Turn | undefined {
    const type = asString(item.type) ?? "message";
    const role = type === "message" ? parseChatRole(item.role) : undefined;
    if (role) return this.#flushReasoning(addMessage(this.conversation, turnIndex, role, item.content));
    if (type.endsWith("_call")) return this.#flushReasoning(this.#addCall(turnIndex, item, type));
    // The Agents SDK for JavaScript writes `function_call_result` and `callId`.
    if (type.endsWith("_output") || type === "function_call_result") {
      const { text, error, exitCode } = this.#parseOutput(type, item.output ?? item.tools);
      const id = asId(item.call_id ?? item.callId ?? item.id);
      this.conversation.addResult({ turn: turnIndex, id, text, error: item.status === "failed" || error, exitCode });
    } else if (type === "agent_message") {
      // A message from another agent.
      const turn = addVerbatimMessage(this.conversation, turnIndex, "user", item.content);
      if (turn) turn.injected = true;
    } else if (type === "reasoning") {
      for (const part of [...asObjects(item.summary), ...asObjects(item.content)]) {
        this.#pendingReasoning = joinText(this.#pendingReasoning, asString(part.text) ?? "");
      }
    } else if (!IRRELEVANT_ITEM_TYPES.has(type)) {
      markUnread("item", type);
    }
    return undefined;
  }

  #parseOutput(type: string, output: Json | undefined): ToolOutput {
    if (type === "shell_call_output" && Array.isArray(output)) return parseShellOutputs(asObjects(output));
    return type === "local_shell_call_output" ? parseCommandOutput(output) : this.parseToolOutput(output);
  }

  #addCall(turnIndex: number, item: JsonObject, type: string): Turn {
    const turn = this.conversation.addTurn(turnIndex, "assistant", "");
    const name = asString(item.name) ?? type.slice(0, -"_call".length);
    const call = this.conversation.addCall(
      turn,
      asId(item.call_id ?? item.callId ?? item.id),
      name,
      getCallArguments(item),
    );
    if (HOSTED_CALL_TYPE.test(type) && (item.status ?? item.output ?? item.error)) {
      setToolResult(call, turnIndex, getHostedCallResult(item), item.status === "failed" || Boolean(item.error));
    }
    return turn;
  }

  /** Moves the pending reasoning to `turn` if it is an assistant turn, and otherwise discards it. Returns `turn`. */
  #flushReasoning(turn: Turn | undefined): Turn | undefined {
    if (turn?.role === "assistant") addReasoning(turn, this.#pendingReasoning);
    this.#pendingReasoning = "";
    return turn;
  }
}

function parseTextOutput(output: Json | undefined): ToolOutput {
  return { text: contentToText(output), error: null };
}

/** Parses the `outputs` of a shell call, one for each command. The exit code is that of the first that failed. */
function parseShellOutputs(outputs: JsonObject[]): ToolOutput {
  const text = outputs.flatMap(({ stdout, stderr }) => [stdout, stderr].filter(asString)).join("\n");
  const exitCodes = outputs.map(({ outcome }) => asNumber(getPath(outcome, "exit_code")));
  const exitCode = exitCodes.find(Boolean) ?? (exitCodes.includes(null) ? null : exitCodes[0]);
  if (outputs.some(({ outcome }) => getPath(outcome, "type") === "timeout")) return { text, error: true, exitCode };
  return { text, error: typeof exitCode === "number" ? exitCode !== 0 : null, exitCode };
}

/** Parses a tool `output` as Codex writes it. The exit code is in a JSON wrapper or in a text header. */
export function parseCommandOutput(output: Json | undefined): ToolOutput {
  const isJsonWrapper = typeof output === "string" && output.startsWith('{"output"');
  const wrapper = asObject(isJsonWrapper ? parseEmbeddedJson(output) : output);
  const exitCode = asNumber(getPath(wrapper.metadata, "exit_code"));
  if (exitCode !== null) return { text: contentToText(wrapper.output), error: exitCode !== 0, exitCode };
  const text = asString(wrapper.text ?? wrapper.content) ?? contentToText(output);
  const [header = ""] = text.slice(0, MAX_OUTPUT_HEADER_LENGTH).split("\nOutput:");
  const headerExitCode = EXIT_CODE_LINE.exec(header)?.[1];
  if (headerExitCode) return { text, error: headerExitCode !== "0", exitCode: Number(headerExitCode) };
  return { text, error: wrapper.success === false ? true : null };
}

function getCallArguments(item: JsonObject): Json {
  const args = item.arguments ?? item.input ?? item.action ?? item.operation;
  return parseArguments(args ?? pickKeys(item, ["queries", "code", "revised_prompt"]));
}

function getHostedCallResult(item: JsonObject): string {
  const result = item.error ?? item.output ?? item.outputs ?? item.results ?? getPath(item.action, "sources");
  return contentToText(result ?? (item.result ? "[image]" : ""));
}
