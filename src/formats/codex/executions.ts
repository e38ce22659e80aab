// Parses the events in which Codex reports that it executed a tool. In code mode the model calls only `exec`, with a
// script, so these events are the only record of the tools that the script called.

import type { Json, JsonObject } from "../../util/json.ts";
import { contentToText } from "../shared/content.ts";
import { joinText } from "../shared/conversation.ts";
import { asArray, asId, asNumber, asObject, asString, getPath, parseArguments, pickKeys } from "../shared/values.ts";

/** One execution of a tool. */
export interface Execution {
  /** The ID of the model's call, or a new ID if a script made the call. */
  id: string | null;
  name: string;
  arguments: Json;
  result: string;
  error: boolean | null;
  exitCode?: number | null;
}

type ExecutionParser = (record: JsonObject) => Omit<Execution, "id">;

const SHELL_SCRIPT_FLAG = /^-(?:l?c|Command)$/;

/** Returns the error flag for a record of an execution, or null if the record does not show how it ended. */
export function getErrorFlag({ status, exit_code, success }: JsonObject): boolean | null {
  if (status === "failed" || status === "declined" || status === "interrupted" || success === false) return true;
  if (typeof exit_code === "number") return exit_code !== 0;
  return status === "completed" || success === true ? false : null;
}

function getOutputText({ aggregated_output, stdout, stderr }: JsonObject): string {
  return asString(aggregated_output) ?? joinText(asString(stdout) ?? "", asString(stderr) ?? "");
}

/** Gives the command the name and the arguments that it has when the model calls it directly. */
const parseCommand: ExecutionParser = (record) => {
  const outcome = { result: getOutputText(record), error: getErrorFlag(record), exitCode: asNumber(record.exit_code) };
  if (record.source === "unified_exec_interaction") {
    const args = { session_id: record.process_id ?? null, chars: record.interaction_input ?? "" };
    return { name: "write_stdin", arguments: args, ...outcome };
  }
  const words = asArray(record.command);
  const script = words.length === 3 && SHELL_SCRIPT_FLAG.test(String(words[1])) ? asString(words[2]) : null;
  const workdir = asString(record.cwd)?.replace(/^file:\/\//, "");
  const args = pickKeys({ cmd: script ?? record.command, workdir }, ["cmd", "workdir"]);
  return { name: "exec_command", arguments: args, ...outcome };
};

const parsePatch: ExecutionParser = (record) => ({
  name: "apply_patch",
  arguments: pickKeys(record, ["changes"]),
  result: getOutputText(record),
  error: getErrorFlag(record),
});

const parseMcpCall: ExecutionParser = (record) => {
  const invocation = asObject(record.invocation ?? record);
  const result = getPath(record.result, "Ok") ?? record.result;
  const error = getPath(record.result, "Err") ?? getPath(record.error, "message");
  return {
    name: asString(invocation.tool) ?? "mcp",
    arguments: parseArguments(invocation.arguments),
    result: contentToText(error ?? getPath(result, "content") ?? result),
    error: error || getPath(result, "isError") ? true : getErrorFlag(record),
  };
};

const parseDynamicCall: ExecutionParser = (record) => ({
  name: asString(record.tool) ?? "dynamic_tool",
  arguments: parseArguments(record.arguments),
  result: contentToText(record.error ?? record.content_items),
  error: getErrorFlag(record),
});

/** Returns the parser of a tool whose arguments are the `argumentKeys` of its record. `name` defaults to its `tool`. */
function createParser(name: string | null, argumentKeys: string[]): ExecutionParser {
  return (record) => ({
    name: name ?? String(record.tool),
    arguments: pickKeys(record, argumentKeys),
    result: contentToText(record.results ?? record.agents_states),
    error: getErrorFlag(record),
  });
}

/** An extension's item is one execution of its tool. Its `kind` is the name, and its fields are the arguments. */
const parseExtension: ExecutionParser = (record) => {
  const argumentKeys = Object.keys(record).filter((key) => !["type", "kind", "id", "status", "results"].includes(key));
  return createParser(String(record.kind), argumentKeys)(record);
};

const parseWebSearch = createParser("web_search", ["query", "action"]);
const parseImageView = createParser("view_image", ["path"]);
const parseImageGeneration = createParser("image_generation", ["revised_prompt"]);

/** Keyed by the type of a completed item, the kind of an extension's item, or the type of an older event. */
const PARSERS_BY_TYPE = new Map<unknown, ExecutionParser>([
  ["CommandExecution", parseCommand],
  ["exec_command_end", parseCommand],
  ["FileChange", parsePatch],
  ["patch_apply_end", parsePatch],
  ["McpToolCall", parseMcpCall],
  ["mcp_tool_call_end", parseMcpCall],
  ["DynamicToolCall", parseDynamicCall],
  ["dynamic_tool_call_response", parseDynamicCall],
  ["CollabAgentToolCall", createParser(null, ["prompt", "receiver_thread_ids"])],
  ["WebSearch", parseWebSearch],
  ["web.search", parseWebSearch],
  ["web_search_end", parseWebSearch],
  ["ImageView", parseImageView],
  ["view_image_tool_call", parseImageView],
  ["ImageGeneration", parseImageGeneration],
  ["image_gen.generation", parseImageGeneration],
  ["image_generation_end", parseImageGeneration],
  ["clock.sleep", createParser("sleep", ["duration_ms", "durationMs"])],
]);

/** Parses `record`, an event or a completed item. Returns undefined if it is not an execution. */
export function parseExecution(record: JsonObject): Execution | undefined {
  const isExtension = record.type === "Extension" && typeof record.kind === "string";
  const parse = isExtension ? (PARSERS_BY_TYPE.get(record.kind) ?? parseExtension) : PARSERS_BY_TYPE.get(record.type);
  return parse && { id: asId(record.call_id ?? record.id), ...parse(record) };
}
