// Decides whether a tool call failed, from its result, if the source does not record it.
import type { Call } from "../model/trajectory.ts";
import { anyOf, matcher } from "../text/index.ts";
import { isObject, type Json, type JsonObject } from "../util/json.ts";

/** Only this many characters at the start or end of a result are read. Elsewhere, an error message is content. */
const EDGE_LENGTH = 300;
const LINE_START = "^\\W{0,6}";
const SUBJECT = `${LINE_START}(?:(?!no |0 )[\\w#'@.-]{1,40}[:;]? ){0,4}`;
const ERROR_WORD = anyOf(`[\\w.]{0,60}(?:error|exception) err fatal failed failure denied rejected refused declined
  aborted panic econn\\w+ etimedout enoent eacces eperm`);
/** What follows an `ERROR_WORD` that reports no error, as in `Errors: 0` or `error.log`. */
const HARMLESS_SUFFIX = "[ =:]{1,3}(?:0|none|null|false)\\b| (?:count|rate|logs?|handling)\\b|[./_-]\\w";
const ERROR_PHRASE = anyOf(`traceback_\\(most an?_(?:\\w+_)?error_(?:has_)?occurred something_went_wrong oops npm_err
  no_\\w+_(?:named|called|with_id) sorry the_user_(?:doesn't_want_to_proceed|rejected|denied|declined) bad_request
  conflict(?=:) not_\\w+ed(?=[:.]) you_(?:do_not|don't)_have_(?:permission|access) connection_(?:reset|lost)
  no_(?:\\w+_)?(?:access|permission)_to could_?n[o']t can_?not can't unable_to no_such invalid unknown_(?:tool|command)
  insufficient not_enough missing_required unauthori[sz]ed forbidden too_many_requests timeout(?!_?[=:]_?\\d)`);
const HTTP_REASON = anyOf(`bad unauth forbidden not conflict too_many internal service gateway unprocessable client
  server`);
/** Predicates that report an error only at the end of a clause. */
const CLAUSE_FINAL_PREDICATE = anyOf(`denied declined rejected refused bounced timed_out unavailable rolled_back
  is_locked is_incorrect not_(?:found|allowed|permitted|authori[sz]ed|sent|saved) does_not_exist
  was_not_(?!changed|modified|needed|required)\\w+ed`);
const ERROR_PREDICATE = anyOf(`could_not_be cannot_be (?:limit|quota|deadline)_(?:exceeded|exhausted) gateway_timeout
  (?:operation|request|call)_(?:was_)?cancell?ed_by responded_with_[45]\\d\\d(?!_[a-z]+s)
  (?:server|internal|upstream|validation|network|api|tool|connection)_error`);
const isErrorLine = matcher(
  "^[❌✗✖]",
  `${LINE_START}${ERROR_WORD}\\b(?!${HARMLESS_SUFFIX})`,
  `${LINE_START}${ERROR_PHRASE}\\b`,
  `${LINE_START}(?:(?:http(?:/[\\d.]+)? ?|status(?: code)?:? ?)[45]\\d\\d\\b|[45]\\d\\d:? ${HTTP_REASON})`,
  `${SUBJECT}failed(?:[.:!(,]| (?:to|with|for|because|due|after)\\b| [-(—]|$)`,
  `${SUBJECT}${CLAUSE_FINAL_PREDICATE}(?:[.:!,]| (?:after|because|by|for)\\b| [-(—]|$)`,
  `${SUBJECT}${ERROR_PREDICATE}\\b`,
  "^(?:[\\w./-]{1,80}: ){1,3}(?:command not found|no such file|cannot|error$|timeout$)",
);
const EXIT_CODE =
  /(?:^|\n|<)(?:(?:process |command )?exit(?:ed with)?[ _](?:code|status)|returncode)[:>= ]{1,3}(-?\d+)/i;
const FAILED_TEST_SUMMARY = /(?:^|= |Tests?:? {1,9}|passed, )[1-9]\d{0,5} (?:tests? )?fail(?:ed|ing)(?:,| in | \||$)/m;
/** The error line that git and other programs print after their progress lines. */
const FATAL_LINE = /\n(?:fatal:|error: failed to) /;
const FAILED_STATUS = new RegExp(
  "^(?:(?:\\w{1,20}_)?error|fail(?:ed|ure)?|denied|rejected|declined|" +
    "time(?:d.)?out|forbidden|unauthori[sz]ed|not.found)$",
  "i",
);
const ERROR_FIELD = /^(?:errors?|err|exception|error_?(?:code|message|msg))$/i;
const STATUS_FIELD = /^(?:status|state|result|outcome|type|code|(?:status|http)_?(?:code|status))$/i;
const PARTICIPLE_FIELD = /^(?:[a-z]+ed|sent|paid)$/;
const PYTHON_LITERAL = /"(?:[^"\\]|\\.)*"|'((?:[^'\\]|\\.)*)'|\b(?:True|False|None)\b/g;
const MAX_PYTHON_DICT_LENGTH = 2000;
const REFUSAL_TOOL = /reject|decline|deny|refuse|abort|roll_?back|(?<!un|c)lock/i;
const REFUSAL_WORD = /(?<!permission |access )(?:rejected|declined|denied|refused|aborted|rolled back|b?locked)/gi;

function isErrorText(text: Json | undefined): boolean {
  if (typeof text !== "string") return false;
  const head = text.slice(0, EDGE_LENGTH).trim();
  const exitCode = EXIT_CODE.exec(head)?.[1];
  if (exitCode !== undefined) return exitCode !== "0";
  const firstLine = head.split("\n", 1)[0] as string;
  return (
    isErrorLine(firstLine.toLowerCase()) || FATAL_LINE.test(head) || FAILED_TEST_SUMMARY.test(text.slice(-EDGE_LENGTH))
  );
}

function isErrorField([name, value]: [string, Json]): boolean {
  if (ERROR_FIELD.test(name)) {
    return value !== null && typeof value === "object" ? Object.keys(value).length > 0 : Boolean(value);
  }
  if (!STATUS_FIELD.test(name)) return false;
  if (typeof value === "number") return name !== "result" && value >= 400 && value < 600;
  if (typeof value === "string") return FAILED_STATUS.test(value);
  return name === "result" && isObject(value) && isErrorText(value.status);
}

function isErrorObject(object: JsonObject): boolean {
  const { ok, success, metadata, content } = object;
  if (ok === false || success === false || object.is_error === true || object.isError === true) return true;
  if (ok === true || success === true || object.isError === false) return false;
  const exitCode =
    object.exit_code ?? object.exitCode ?? object.returncode ?? (isObject(metadata) && metadata.exit_code);
  if (typeof exitCode === "number") return exitCode !== 0;
  const fields = Object.entries(object);
  if (fields.some(isErrorField)) return true;
  // For example, `{"sent": false, "reason": "..."}`.
  if (object.reason && fields.some(([name, value]) => value === false && PARTICIPLE_FIELD.test(name))) return true;
  // An object with one field may only wrap the tool's text.
  const block = Array.isArray(content) ? content[0] : undefined;
  const text = isObject(block) ? block.text : (object.message ?? object.detail ?? object.result ?? object.output);
  return fields.length === 1 && isErrorText(text);
}

function convertPythonLiteral(literal: string, singleQuotedText: string | undefined): string {
  if (singleQuotedText !== undefined) return JSON.stringify(singleQuotedText);
  if (literal === "None") return "null";
  return literal.startsWith('"') ? literal : literal.toLowerCase();
}

/** Parses a `result` that is a JSON object, a short Python dict or a list of MCP text blocks. Otherwise undefined. */
export function resultJson(result: string): JsonObject | undefined {
  const text = result.trimStart();
  try {
    if (text.startsWith("{'")) {
      if (text.length > MAX_PYTHON_DICT_LENGTH) return undefined;
      return JSON.parse(text.replace(PYTHON_LITERAL, convertPythonLiteral));
    }
    if (/^\[\s*\{\s*"type": ?"text"/.test(text)) return { content: JSON.parse(text) };
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** Returns whether `result` reports an error in its first line, its exit code or its JSON fields. */
export function readsAsError(result: string): boolean {
  const object = resultJson(result);
  return object ? isErrorObject(object) : isErrorText(result);
}

/** Returns `call.error` if the source records it, and otherwise whether `call` has a result that reports an error. */
export function callFailed(call: Call): boolean {
  if (call.error !== null) return call.error;
  if (call.result === null || !readsAsError(call.result)) return false;
  // "Rejected" reports success if the tool is `reject_claim`, or if the call's arguments set that status.
  const result = REFUSAL_TOOL.test(call.name) ? call.result.replace(REFUSAL_WORD, "done") : call.result;
  const requestedStatus = JSON.stringify(call.arguments ?? null).match(/"(?:failed|rejected|declined|denied)"/i)?.[0];
  return readsAsError(requestedStatus ? result.replaceAll(requestedStatus, '"done"') : result);
}
