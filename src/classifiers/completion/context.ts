// What precedes a closing message: the agent's previous message, the user's request, and the calls since.
import { readToolRequest } from "../../actions/calls/tools.ts";
import type { Exchange } from "../../model/exchange.ts";
import type { Call } from "../../model/trajectory.ts";
import { splitSentences } from "../../text/index.ts";
import { isObject } from "../../util/json.ts";
import { getToolKind } from "../tool-kind.ts";
import { MESSAGE_CUES, matchRequestCues } from "./cues.ts";

/** A message with which the agent ends its turn. */
export interface Ending {
  /** The agent's last message before `request`. */
  previousMessage: string | null;
  /** The user's last message before `message`. */
  request: string | null;
  /** The agent's calls since `request`. */
  calls: Pick<Call, "name" | "arguments" | "result">[];
  message: string;
}

export interface EndingContext {
  /** The normalized start and end of the request. */
  plainRequest: string;
  /** The first of the request's cues, or `other`. */
  requestKind: string;
  /** Whether a call writes a file or changes a repository. */
  hasChange: boolean;
  tagNames: string[];
}

/** Of a longer request, this many characters at the start and at the end are read. */
const REQUEST_EDGE_LENGTH = 200;
const PREVIOUS_MESSAGE_END_LENGTH = 400;
const CALL_COUNT_LIMITS = [1, 4, 15];
/** A call that starts a subagent or a background job is a feature only among this many last calls. */
const RECENT_CALL_COUNT = 3;
const SUBAGENT_TOOL = /^(?:task|agent)$/i;
/** The result of a subagent call that returns before the subagent finishes. */
const LAUNCH_RESULT = /^.{0,100}\b(?:async|background|launched|spawned)\b|^$/is;
const ASYNCHRONOUS_TOOL = /^sendmessage$|spawn|monitor|delegat|wake/i;
const CHANGE_COMMAND = /git (?:commit|push|merge|rebase)|gh pr (?:create|merge|edit)|sed -i|cat >|apply_patch/;
/** Text that an editor or a harness adds to a request. */
const ATTACHMENT = /<(ide_\w+|system[-_]\w+|in-app-browser-context)\b[^<]*<\/\1>|\[image[^[\]]*\]/gi;
/** Codex's IDE extension puts the state of the editor before this heading. */
const REQUEST_HEADING = /^## My request.*/m;
const MARKUP = /<command-(message|name)>[^<]*<\/command-\1>|<\/?[\w-][^<>\n]{0,60}>/g;
/** A user message that a harness or another agent wrote. */
const NOTICE = /^\s*<(?!command|ide_|pasted)[\w-]|^delegated task/i;
const SLASH_COMMAND = /^\s*(?:<command-|[/$][\w:-]+(?:\s|$))/;

export function createEnding({ previousReply, request, turns }: Exchange, message: string): Ending {
  const calls = turns.flatMap((turn) => turn.calls).filter(({ requestor }) => requestor === "assistant");
  return { previousMessage: previousReply?.text ?? null, request: request?.text ?? null, calls, message };
}

function isChange(call: Ending["calls"][number]): boolean {
  const request = getToolKind(call.name) === "read" ? undefined : readToolRequest(call.name, call.arguments);
  if (!request || request.type === "poll") return false;
  if (request.type === "files") return true;
  return CHANGE_COMMAND.test(request.type === "shell" ? String(request.command) : request.code);
}

/** Returns the part of `request` that the user wrote. */
function removeAttachments(request: string): string {
  return (request.split(REQUEST_HEADING).at(-1) as string).replace(ATTACHMENT, "");
}

function normalizeRequest(request: string): string {
  const text = request.replace(MARKUP, "\n").trim();
  const isLong = text.length > 2 * REQUEST_EDGE_LENGTH;
  const parts = isLong ? [text.slice(0, REQUEST_EDGE_LENGTH), text.slice(-REQUEST_EDGE_LENGTH)] : [text];
  return parts.flatMap((part) => splitSentences(part).map(({ plain }) => plain)).join(" ");
}

/** Returns the kind of the last question at the end of `message`. */
function getQuestionKind(message: string): string {
  const end = message.slice(-PREVIOUS_MESSAGE_END_LENGTH);
  const question = end.includes("?") && splitSentences(end).findLast(({ plain }) => plain.includes("?"));
  if (!question) return "none";
  return (["verification", "offer"] as const).find((cue) => MESSAGE_CUES[cue].test(question.plain)) ?? "other";
}

/** Returns whether a call starts work that can continue after the agent's turn. */
function isDelegation({ name, result }: Ending["calls"][number]): boolean {
  return SUBAGENT_TOOL.test(name) ? LAUNCH_RESULT.test(result ?? "") : ASYNCHRONOUS_TOOL.test(name);
}

/** Returns the tags of the last calls, which show whether the agent started work that is still running. */
function getRecentCallTagNames(calls: Ending["calls"]): string[] {
  const recentCalls = calls.slice(-RECENT_CALL_COUNT);
  const lastCall = calls.at(-1);
  const conditions = {
    delegates: recentCalls.some(isDelegation),
    startsJob: recentCalls.some((call) => isObject(call.arguments) && call.arguments.run_in_background === true),
    "lastCall:delegates": lastCall && isDelegation(lastCall),
    "lastCall:asks": lastCall && getToolKind(lastCall.name) === "ask",
  };
  return Object.entries(conditions).flatMap(([name, isTrue]) => (isTrue ? [name] : []));
}

export function analyzeContext({ previousMessage, request, calls }: Ending): EndingContext {
  const userText = removeAttachments(request ?? "");
  const plainRequest = normalizeRequest(userText);
  const requestCues = matchRequestCues(plainRequest);
  if (NOTICE.test(userText)) requestCues.unshift("notice");
  else if (SLASH_COMMAND.test(userText)) requestCues.unshift("command");
  const toolKinds = new Set(calls.map(({ name }) => getToolKind(name)));
  const hasChange = toolKinds.has("edit") || calls.some(isChange);
  const tagNames = [
    ...requestCues.map((cue) => `request:${cue}`),
    `work:${(["edit", "act", "shell", "read"] as const).find((kind) => toolKinds.has(kind)) ?? "none"}`,
    `change:${hasChange}`,
    `calls:${CALL_COUNT_LIMITS.filter((limit) => calls.length >= limit).length}`,
    ...getRecentCallTagNames(calls),
  ];
  if (previousMessage !== null) tagNames.push(`previous:${getQuestionKind(previousMessage)}`);
  return { plainRequest, requestKind: requestCues[0] ?? "other", hasChange, tagNames };
}
