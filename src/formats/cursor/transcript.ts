// Imports Cursor's agent transcripts, which have calls but no results.

import { basename, dirname } from "node:path";
import type { Stop, Trajectory } from "../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import type { Importer } from "../importer.ts";
import { addInjectedTurn, listLogEvents } from "../shared/agent-turns.ts";
import { addMessage, addVerbatimMessage, contentToText } from "../shared/content.ts";
import { ConversationBuilder } from "../shared/conversation.ts";
import { readLogRuns } from "../shared/event-log.ts";
import { createHarnessTrajectory } from "../shared/harness.ts";
import { getFileStem } from "../shared/path-names.ts";
import { classifyError } from "../shared/stop.ts";
import { createSessionImporter, listLogPaths, type SubagentLogs } from "../shared/subagent-logs.ts";
import { markUnknownRecord } from "../shared/unread.ts";
import { asArray, asObject, asObjects, asString, getPath } from "../shared/values.ts";

const QUERY_START = "<user_query>";
const QUERY_END = "</user_query>";
/** Matches the prompts that Cursor itself sends as a query. */
const HARNESS_QUERY =
  /^(?:Briefly inform the user about the task|The (?:beginning of the )?above subagent|Perform any necessary follow)/;
/** Cursor writes this in place of the model's reasoning. */
const REDACTED_REASONING = /(?:^|\n\n)\[REDACTED\]$/;

export const cursorTranscriptImporter: Importer = createSessionImporter({
  name: "cursor-transcript",
  detect: ({ samples }) => asObjects(samples).some(isMessageLine),
  read: (file) => readLogRuns(file),
  // A session is in ID/ID.jsonl, and its subagents are in ID/subagents/.
  listSubagentPaths: (file) =>
    basename(dirname(file.path)) === getFileStem(file.path) ? listLogPaths(file, "subagents") : [],
  parse: parseTranscript,
});

function isMessageLine(line: JsonObject): boolean {
  const hasRole = line.role === "user" || line.role === "assistant";
  return hasRole && !("type" in line || "uuid" in line) && Array.isArray(getPath(line.message, "content"));
}

function parseTranscript(value: unknown, subagentLogs: SubagentLogs): Trajectory {
  const conversation = new ConversationBuilder();
  let stop: Stop | null = null;
  let hasQueries = false;
  for (const [turnIndex, line] of listLogEvents(value)) {
    const content = getPath(line.message, "content");
    if (line.type === "turn_ended") {
      stop = classifyTurnEnd(line);
    } else if (line.role === "user" && isObject(line.message)) {
      hasQueries ||= contentToText(content).includes(QUERY_START);
      addUserLine(conversation, turnIndex, content, hasQueries);
      stop = null;
    } else if (line.role === "assistant" && content !== undefined) {
      const turn = addMessage(conversation, turnIndex, "assistant", content);
      if (turn) turn.text = turn.text.replace(REDACTED_REASONING, "");
      for (const call of turn?.calls ?? []) {
        if (call.name !== "Task") continue;
        const { prompt, resume, subagent_type } = asObject(call.arguments);
        const id = asString(resume) ?? findLogByPrompt(subagentLogs, asString(prompt));
        subagentLogs.appendLog(conversation, turnIndex, id, subagent_type);
      }
      stop = null;
    } else {
      markUnknownRecord("line", line);
    }
  }
  return createHarnessTrajectory({ config: { agent: "cursor" }, turns: conversation.turns, stop });
}

/** Returns the ID of the subagent log that starts with `prompt`. A `Task` call does not record the ID. */
function findLogByPrompt({ pendingLogs }: SubagentLogs, prompt: string | null): string | null {
  if (prompt === null) return null;
  for (const [id, lines] of pendingLogs) {
    if (contentToText(getPath(asArray(lines)[0], "message", "content")).includes(prompt.trim())) return id;
  }
  return null;
}

/**
 * Adds a user message. The person's words are in its last `<user_query>`, which follows the attached context. If the
 * transcript `hasQueries`, a message without one is Cursor's.
 */
function addUserLine(
  conversation: ConversationBuilder,
  turnIndex: number,
  content: Json | undefined,
  hasQueries: boolean,
): void {
  const turn = addVerbatimMessage(conversation, turnIndex, "user", content);
  if (!turn) return;
  const { text } = turn;
  const start = text.lastIndexOf(QUERY_START);
  const end = text.lastIndexOf(QUERY_END);
  if (start === -1 || end < start) {
    if (hasQueries || text.trimStart().startsWith("<")) turn.injected = true;
    return;
  }
  conversation.turns.pop();
  const query = text.slice(start + QUERY_START.length, end).trim();
  addInjectedTurn(conversation, turnIndex, `${text.slice(0, start)}${text.slice(end + QUERY_END.length)}`.trim());
  if (HARNESS_QUERY.test(query)) addInjectedTurn(conversation, turnIndex, query);
  else addMessage(conversation, turnIndex, "user", query);
}

function classifyTurnEnd({ status, error }: JsonObject): Stop | null {
  if (status === "success") return { kind: "finished", reason: status };
  const reason = asString(error) ?? asString(status);
  if (reason === null) return null;
  return /abort/i.test(`${status} ${reason}`) ? { kind: "interrupted", reason } : classifyError(reason);
}
