// Parses message content: a string, or an array of content blocks from any of the model APIs.

import type { Turn } from "../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { type ConversationBuilder, joinText } from "./conversation.ts";
import { separateInjectedText } from "./injected.ts";
import { markUnread } from "./unread.ts";
import { asBoolean, asId, asObjects, asString, getPath, parseArguments } from "./values.ts";

const MEDIA_BLOCK_TYPE = /^(?:input_|output_)?(image|audio|video|file|document)(?:_url)?$/;
const TEXT_BLOCK_TYPES = new Set<unknown>(["text", "input_text", "output_text", "summary_text", "refusal"]);
/** Matches the keys under which Bedrock and Gemini put a call or a result in a block with no type. */
const CALL_KEY = /^(?:tool_?(?:use|calls?|result)|function_?(?:call|response)|executable_?code)$/i;
/** The blocks that hold no call and no readable message. */
const IRRELEVANT_BLOCK_TYPES = new Set([
  "redacted_thinking",
  "container_upload",
  "compaction",
  "fallback",
  "encrypted_content",
  "system_content",
]);

/** Converts `content` to text. A media block becomes a placeholder such as `[image]`, and other data becomes JSON. */
export function contentToText(content: Json | undefined): string {
  if (typeof content === "string") return content;
  if (content === undefined || content === null) return "";
  const isBlockArray = Array.isArray(content) && content.some(isTextOrMediaBlock);
  return isBlockArray ? content.map(blockToText).join("\n") : JSON.stringify(content);
}

function blockToText(block: Json): string {
  if (!isObject(block)) return contentToText(block);
  const text = block.text ?? block.refusal;
  if (typeof text === "string") return text;
  const mediaMatch = MEDIA_BLOCK_TYPE.exec(String(block.type));
  return mediaMatch ? `[${mediaMatch[1]}]` : JSON.stringify(block);
}

function isTextOrMediaBlock(block: Json): boolean {
  if (!isObject(block)) return false;
  if (typeof block.text === "string") return String(block.type ?? "text").endsWith("text");
  return MEDIA_BLOCK_TYPE.test(String(block.type));
}

/**
 * Adds a message to `conversation` and returns its turn. In a user message, text that no person wrote is marked as
 * injected. Returns undefined if `content` has only tool results: these are attached to their calls and create no turn.
 */
export function addMessage(
  conversation: ConversationBuilder,
  turnIndex: number,
  role: Turn["role"],
  content: Json | undefined,
  subagent?: string,
): Turn | undefined {
  const turn = addVerbatimMessage(conversation, turnIndex, role, content, subagent);
  if (turn && role === "user") separateInjectedText(conversation.turns, turn);
  return turn;
}

/** Like `addMessage`, for a message whose author is known: its text is not searched for injected parts. */
export function addVerbatimMessage(
  conversation: ConversationBuilder,
  turnIndex: number,
  role: Turn["role"],
  content: Json | undefined,
  subagent?: string,
): Turn | undefined {
  if (isObject(content)) return addVerbatimMessage(conversation, turnIndex, role, [content], subagent);
  if (!Array.isArray(content)) return conversation.addTurn(turnIndex, role, contentToText(content), subagent);
  const hasOnlyResults =
    role !== "assistant" && content.length > 0 && content.every((block) => getPath(block, "type") === "tool_result");
  if (hasOnlyResults) {
    for (const block of asObjects(content)) addResultBlock(conversation, block, turnIndex, subagent);
    return undefined;
  }
  const turn = conversation.addTurn(turnIndex, role, "", subagent);
  addBlocks(conversation, turn, content);
  return turn;
}

/** Adds the text, reasoning and tool calls in `blocks` to `turn`. Tool results are recorded at `resultTurnIndex`. */
export function addBlocks(
  conversation: ConversationBuilder,
  turn: Turn,
  blocks: Json[],
  resultTurnIndex = turn.turn,
): void {
  let previousBlock: JsonObject | undefined;
  for (const item of blocks) {
    const block = isObject(item) ? item : { type: "text", text: contentToText(item) };
    const type = String(block.type);
    if (type.endsWith("tool_use")) {
      const args = parseArguments(block.input ?? block.arguments);
      conversation.addCall(turn, asId(block.id), asString(block.name) ?? type, args);
    } else if (type.endsWith("tool_result")) {
      addResultBlock(conversation, block, resultTurnIndex, turn.subagent);
    } else if (type === "thinking" || type === "reasoning") {
      addReasoning(turn, asString(block.redacted ? block.summary : (block.thinking ?? block.reasoning ?? block.text)));
    } else if (block.type === undefined || hasText(block) || MEDIA_BLOCK_TYPE.test(type)) {
      if (!isKnownContentBlock(block)) markUnread("block", block.type);
      // The API splits one text into several blocks at each citation, so those blocks are joined with no separator.
      const isContinuation = previousBlock?.type === "text" && (hasCitations(previousBlock) || hasCitations(block));
      turn.text = isContinuation ? turn.text + blockToText(block) : joinText(turn.text, blockToText(block));
    } else if (!IRRELEVANT_BLOCK_TYPES.has(type)) {
      markUnread("block", block.type);
    }
    previousBlock = block;
  }
}

/** Appends `text` to the reasoning of `turn`, unless `text` is null or empty. */
export function addReasoning(turn: Turn, text: string | null): void {
  if (text) turn.reasoning = joinText(turn.reasoning, text);
}

function hasText(block: JsonObject): boolean {
  return typeof (block.text ?? block.refusal) === "string";
}

/** Returns whether the text or placeholder of `block` is all that it holds. An untyped block is JSON data. */
function isKnownContentBlock(block: JsonObject): boolean {
  if (block.type === undefined) return !Object.keys(block).some((key) => CALL_KEY.test(key));
  return TEXT_BLOCK_TYPES.has(block.type) || MEDIA_BLOCK_TYPE.test(String(block.type));
}

function hasCitations(block: JsonObject): boolean {
  return asObjects(block.citations).length > 0;
}

function addResultBlock(
  conversation: ConversationBuilder,
  block: JsonObject,
  turnIndex: number,
  subagent: string | undefined,
): void {
  const hasErrorType = String(getPath(block.content, "type")).endsWith("_error");
  conversation.addResult({
    turn: turnIndex,
    id: asId(block.tool_use_id),
    text: toolResultToText(block.content),
    error: asBoolean(block.is_error) ?? (hasErrorType || null),
    subagent,
  });
}

function toolResultToText(content: Json | undefined): string {
  if (!Array.isArray(content)) return contentToText(content);
  return content.map((block) => blockToText(omitEncryptedContent(block))).join("\n");
}

/** Removes `encrypted_content` from `block`. Web search results store each page there as a long ciphertext. */
function omitEncryptedContent(block: Json): Json {
  if (!isObject(block) || !block.encrypted_content) return block;
  const { encrypted_content: _, ...otherFields } = block;
  return otherFields;
}
