// Parses the tool calls that a model writes in its text, in the syntaxes of the common chat templates.

import type { Call } from "../../../model/trajectory.ts";
import type { Json } from "../../../util/json.ts";
import { asId, asObject, asString, parseArguments, parseEmbeddedJson } from "../values.ts";

export type InlineCall = Pick<Call, "id" | "name" | "arguments">;

export interface InlineCalls {
  /** The text without the calls. */
  text: string;
  calls: InlineCall[];
  /** The start tag of each call that could not be parsed. It remains in `text`. */
  unreadTags: string[];
}

const START_TAG = new RegExp(
  [
    String.raw`<function=([\w.:/-]{1,200})>`,
    '<invoke name="([^"<>]{1,200})">',
    "<(execute_bash|execute_ipython|execute_browse|execute)>",
    "<(tool_call|functioncall|function_call|tool_use|use_mcp_tool)>",
    String.raw`\[TOOL_CALLS\]|<\|(?:python_tag|tool_call(?:_begin|_start)?)\|>|<｜tool▁call▁begin｜>`,
  ].join("|"),
  "g",
);
const WRAPPER_TAG = /<\/?(?:function_calls|minimax:tool_call|seed:tool_call)>/g;
const PARAMETER_TAG = /<parameter(?:=| name=")([^"<>]{1,200})"?>|<arg_key>([^<>]{1,200})<\/arg_key>\s{0,9}<arg_value>/g;
/** Matches Glaive's calls, whose arguments are JSON in single quotes. */
const QUOTED_ARGUMENTS = /^\{"name": "([^"]{1,200})", "arguments": '(.*)'\}$/s;

const JSON_MESSAGE = /^(?:```\w{0,20}|<\w{1,20}>)?\s{0,9}([[{].*[\]}])\s{0,9}(?:```|<\/\w{1,20}>)?$/s;

/** Returns whether `text` may contain a call. */
export function hasCallTag(text: string): boolean {
  return text.search(START_TAG) !== -1;
}

/** Separates a leading `<think>` element from the rest of `text`. */
export function splitThinking(text: string): { text: string; reasoning?: string } {
  const startTag = /^\s*<think>/.exec(text)?.[0];
  const endIndex = startTag ? text.indexOf("</think>") : -1;
  if (!startTag || endIndex === -1) return { text };
  return {
    text: text.slice(endIndex + "</think>".length).trim(),
    reasoning: text.slice(startTag.length, endIndex).trim(),
  };
}

/** Returns the start tags in `text`, except those that are part of a parameter's value. */
function findStartTags(text: string): RegExpExecArray[] {
  let isInParameter = false;
  let offset: number | undefined;
  return [...text.matchAll(START_TAG)].filter(({ index }) => {
    const precedingText = text.slice(offset ?? index, index);
    offset = index;
    const openIndex = precedingText.lastIndexOf("<parameter");
    const closeIndex = Math.max(precedingText.lastIndexOf("</parameter>"), precedingText.lastIndexOf("</function>"));
    if (openIndex !== closeIndex) isInParameter = openIndex > closeIndex;
    return !isInParameter;
  });
}

/** Parses the calls in `text`. A missing end tag, which is often a stop sequence, is implied by the next start tag. */
export function parseInlineCalls(text: string): InlineCalls {
  const parsed: InlineCalls = { text: "", calls: [], unreadTags: [] };
  const tags = findStartTags(text);
  let offset = 0;
  for (const [tagIndex, tag] of tags.entries()) {
    const [startTag, functionName, invokeName, executeName, jsonTagName] = tag;
    const bodyIndex = tag.index + startTag.length;
    const segment = text.slice(bodyIndex, tags[tagIndex + 1]?.index);
    const endTag = `</${executeName ?? jsonTagName ?? (invokeName ? "invoke" : "function")}>`;
    const endIndex = segment.lastIndexOf(endTag);
    const body = (endIndex === -1 ? segment : segment.slice(0, endIndex)).trim();
    const name = functionName ?? invokeName;
    let calls: InlineCall[] | undefined;
    if (name) calls = [{ id: null, name, arguments: parseParameters(body) }];
    else if (executeName) calls = [{ id: null, name: executeName, arguments: { [getBodyKey(executeName)]: body } }];
    // Qwen wraps each `<function=` element in `<tool_call>`.
    else if (body === "" && tags[tagIndex + 1]?.[1]) calls = [];
    else calls = parseCallBody(body);
    if (!calls) {
      parsed.unreadTags.push(startTag);
      continue;
    }
    for (const call of calls) parsed.calls.push(call);
    parsed.text += text.slice(offset, tag.index);
    offset = bodyIndex + (endIndex === -1 ? segment.length : endIndex + endTag.length);
  }
  parsed.text = (parsed.text + text.slice(offset)).replace(WRAPPER_TAG, "").replaceAll("</tool_call>", "").trim();
  return parsed;
}

function getBodyKey(executeName: string): string {
  return executeName === "execute_bash" ? "command" : "code";
}

/** Returns the content of the first element `name` in `text`. */
function findElementText(text: string, name: string): string | undefined {
  const startIndex = text.indexOf(`<${name}>`);
  const endIndex = text.lastIndexOf(`</${name}>`);
  return startIndex === -1 || endIndex === -1 ? undefined : text.slice(startIndex + name.length + 2, endIndex).trim();
}

/** Parses `body`, which is a sequence of parameter elements or else JSON. */
function parseParameters(body: string): Json {
  const tags = [...body.matchAll(PARAMETER_TAG)];
  if (tags.length === 0) return parseArguments(body);
  const entries = tags.map((tag, tagIndex) => {
    const segment = body.slice(tag.index + tag[0].length, tags[tagIndex + 1]?.index);
    const endIndex = segment.lastIndexOf(tag[1] ? "</parameter>" : "</arg_value>");
    return [tag[1] ?? tag[2], (endIndex === -1 ? segment : segment.slice(0, endIndex)).replace(/^\n|\n$/g, "")];
  });
  return Object.fromEntries(entries);
}

/** Parses a `body` that names its tool: JSON calls, a name before `<arg_key>` elements, or an MCP call. */
function parseCallBody(body: string): InlineCall[] | undefined {
  const name = /^[\w.-]{1,200}(?=\s*(?:<arg_key>|$))/.exec(body)?.[0];
  if (name) return [{ id: null, name, arguments: parseParameters(body.slice(name.length).trim()) }];
  const mcpName = body.startsWith("<") ? findElementText(body, "tool_name") : undefined;
  const mcpArguments = mcpName && findElementText(body, "arguments");
  if (mcpName && mcpArguments) return [{ id: null, name: mcpName, arguments: parseArguments(mcpArguments) }];
  const json = body.replace(/<\|endoftext\|>$/, "").trim();
  const [, quotedName, quotedArguments] = QUOTED_ARGUMENTS.exec(json) ?? [];
  if (quotedName) return [{ id: null, name: quotedName, arguments: parseArguments(quotedArguments) }];
  return /^[[{]/.test(json) ? toCalls(parseEmbeddedJson(json)) : undefined;
}

/** Converts `value`, a JSON call or an array of them. Returns undefined if one has no name. */
function toCalls(value: Json): InlineCall[] | undefined {
  const calls = [value].flat().map((item) => {
    const { id, name, tool, tool_name, arguments: args, parameters, args: shortArgs, input } = asObject(item);
    const toolName = asString(name ?? tool ?? tool_name) ?? "";
    return { id: asId(id), name: toolName, arguments: parseArguments(args ?? parameters ?? shortArgs ?? input) };
  });
  return calls.every(({ name }) => name !== "") ? calls : undefined;
}

/** Parses a `text` that is only JSON calls with arguments, as Llama writes them, bare or in a code block or a tag. */
export function parseJsonCalls(text: string): InlineCalls | undefined {
  const json = JSON_MESSAGE.exec(text.trim())?.[1];
  const value = json ? parseEmbeddedJson(json) : null;
  const hasArguments = (item: Json): boolean =>
    ["arguments", "parameters", "args"].some((key) => key in asObject(item));
  const calls = [value].flat().every(hasArguments) ? toCalls(value) : undefined;
  return calls?.length && calls.every(({ name }) => !name.includes(" "))
    ? { text: "", calls, unreadTags: [] }
    : undefined;
}

/** Returns `text` without its Markdown code blocks and spans. */
export function removeCode(text: string): string {
  return text.replace(/```.*?```|`[^`\n]{1,200}`/gs, "");
}
