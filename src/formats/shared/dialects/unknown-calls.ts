// Recognizes the evidence of a tool call that is written in a syntax that no parser reads.

import type { Turn } from "../../../model/trajectory.ts";
import { markUnread } from "../unread.ts";
import { removeCode } from "./inline-calls.ts";

const CALL_WORD = "tool|func(?:tion)?|action|invoke|call|exec(?:ute)?|run|command|cmd|bash|shell|terminal";
const CALL_SUFFIX = "[_ ▁-]?(?:calls?|use|code|request|name|command|bash|shell|python)";
const CALL_NAME = String.raw`(?:\w{1,20}[_:-])?(?:${CALL_WORD})s?(?:${CALL_SUFFIX})?`;
/** Matches a tag, a special token or a label that announces a call. It may be an example if it is in Markdown code. */
const CALL_MARKUP = new RegExp(
  [
    String.raw`<[|｜]?${CALL_NAME}(?:[|｜]?>|[=:]|\s\w{1,20}=)`,
    String.raw`\[(?:tool|function|call|action)(?:[_ ](?:call|use|request))?(?:\](?!\()|:)`,
    "^[ *#]{0,9}(?:tool|function|api)[_ ]?(?:call|use|request)[ *]{0,9}:",
    String.raw`\bto=functions\.|^CALL:? [\w.]{1,200}[ ({]`,
  ].join("|"),
  "im",
);
/** Matches a line that is only a call expression, such as `Action: click[buy]`, `[search(id=7)]` or `get_order(7)`. */
const CALL_LINE = new RegExp(
  [
    String.raw`^(?:Action|Call|Tool|Function): ?(?!answer|finish|final|respond)[\w.]{1,200} ?[([{]`,
    String.raw`^\[?[a-z][\w.]{0,200}\(\w{1,40}=.*\)\]?$`,
    String.raw`^\[?[a-z]{1,40}(?:_[a-z]{1,40}){1,9}\((?!.*\) ?=).*\)\]?$`,
  ].join("|"),
  "im",
);
/** Matches a code block whose language is named like a call, or a JSON object whose first key is. */
const CALL_BLOCK = /^```(?:tool|function|action)\w{0,20}$|^\{\s{0,9}"(?:tool|action|command|cmd)":/im;
/** Match the keys of a call that is written as JSON, YAML or a Python dictionary. */
const NAME_KEY = /(?:["']|^[ -]{0,9})(?:name|tool|tool_name|function|function_name|action)["']?: ?["']?\w/m;
const ARGUMENTS_KEY = /(?:["']|^ {0,9})(?:arguments|args|parameters|params|(?:tool|action)_(?:input|args))["']?:/m;
/** Matches the start of a message in which a harness returns a tool's output. */
const RESULT_START = new RegExp(
  String.raw`^\s{0,9}(?:[<[]?(?:tool|function|execution|command|api)[_ ]?(?:result|output|response)s?\b|` +
    String.raw`[<[](?:result|output|observation)s?[>\]]|observation:|exitcode: )`,
  "i",
);

/** Returns whether `text` names one of `toolNames` as a call, a tag or a JSON string. */
function hasToolReference(text: string, toolNames: string[]): boolean {
  return toolNames.some((name) =>
    [`${name}(`, `<${name}>`, `<${name} `, `: "${name}"`].some((use) => text.includes(use)),
  );
}

function hasCallSyntax(text: string, toolNames: string[]): boolean {
  if (hasToolReference(text, toolNames) || CALL_BLOCK.test(text)) return true;
  if (ARGUMENTS_KEY.test(text) && NAME_KEY.test(text)) return true;
  const prose = removeCode(text);
  return CALL_MARKUP.test(prose) || CALL_LINE.test(prose);
}

/**
 * Marks the assistant `turn`, in which no call was found, as unread if its text or `nextTurn` suggests that it has one.
 * `toolNames` are the tools that the run declares.
 */
export function markUnknownCall(turn: Turn, nextTurn: Turn | undefined, toolNames: string[]): void {
  const hasResult = nextTurn?.role === "user" && !nextTurn.injected && RESULT_START.test(nextTurn.text);
  if (hasResult) nextTurn.injected = true;
  if (hasResult || hasCallSyntax(turn.text, toolNames))
    markUnread("inline call", "unknown syntax", { callsOnly: true });
}
