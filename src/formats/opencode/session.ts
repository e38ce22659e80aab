// Imports the output of `opencode export`.

import { basename } from "node:path";
import type { Stop, Trajectory } from "../../model/trajectory.ts";
import type { JsonObject } from "../../util/json.ts";
import type { Importer, SourceFile } from "../importer.ts";
import { addInjectedTurn, addPrompt, markPromptsInjected, requireObjects } from "../shared/agent-turns.ts";
import { contentToText } from "../shared/content.ts";
import { ConversationBuilder } from "../shared/conversation.ts";
import { createHarnessTrajectory } from "../shared/harness.ts";
import { REWOUND_BRANCH } from "../shared/injected.ts";
import { readRunPerRecord } from "../shared/json-parts.ts";
import { inferExperimentFromDirectory } from "../shared/path-names.ts";
import { createSessionImporter, type SubagentLogs } from "../shared/subagent-logs.ts";
import { markUnread } from "../shared/unread.ts";
import { asArray, asObject, asObjects, asString, getPath } from "../shared/values.ts";
import { parseTime } from "../time.ts";
import { addAssistantPart, classifyReply, getSubagent, IRRELEVANT_PART_TYPES, sumStepUsage } from "./parts.ts";

const IRRELEVANT_MESSAGE_TYPES = new Set<unknown>(["idle", "agent-switched", "model-switched", "location-switched"]);
const SESSION_ID_FIELD = /"sessionI[dD]": ?"(ses_\w+)"/g;
const INJECTED_MESSAGE_TYPES = new Set<unknown>(["synthetic", "compaction", "system", "skill"]);
/** Precedes the assistant message in which version 1 records a command that the user ran. */
const USER_COMMAND_NOTICE = "The following tool was executed by the user";

export const openCodeImporter: Importer = createSessionImporter({
  name: "opencode",
  detect: ({ samples }) => samples.some(isExport),
  read: (file) => readRunPerRecord(file, { inferred_run: inferExperimentFromDirectory(file.path) }),
  listSubagentPaths,
  parse: parseSession,
});

function isExport(value: unknown): boolean {
  const id = asString(getPath(value, "info", "id"));
  const [message] = asArray(getPath(value, "messages"));
  return id !== null && (id.startsWith("ses_") || getPath(message, "info", "sessionID") === id);
}

/** Returns the exports beside `file` that are named `SESSION_ID.json`, and that it mentions as a subagent's session. */
async function listSubagentPaths(file: SourceFile): Promise<string[]> {
  const paths: string[] = [];
  const content = file.complete ? file.head : await file.readBytes();
  const ids = new Set(Array.from(content.toString("latin1").matchAll(SESSION_ID_FIELD), ([, id]) => id));
  const ownId = getPath(file.samples[0], "info", "id");
  ids.delete(String(ownId));
  for (const id of ids) {
    const sibling = await file.openSibling(`${id}.json`);
    if (sibling && getPath(sibling.samples[0], "info", "parentID") === ownId) paths.push(basename(sibling.path));
  }
  return paths;
}

function parseSession(value: unknown, subagentLogs: SubagentLogs): Trajectory {
  const session = asObject(getPath(value, "info"));
  const messages = requireObjects(getPath(value, "messages"), "messages").map(flattenMessage);
  const conversation = new ConversationBuilder();
  const revertedId = getPath(session, "revert", "messageID");
  let subagent: string | undefined;
  let model: string | null = null;
  let stop: Stop | null = null;
  for (const [turnIndex, message] of messages.entries()) {
    if (revertedId && message.id === revertedId) subagent = REWOUND_BRANCH;
    const isUserCommand = conversation.turns.at(-1)?.text === USER_COMMAND_NOTICE;
    addSessionMessage(conversation, turnIndex, message, subagent, isUserCommand);
    for (const child of asObjects(message.content).map(getSubagent)) {
      if (child) subagentLogs.appendLog(conversation, turnIndex, child.id, child.type);
    }
    if (subagent) continue;
    if (message.type === "user") stop = null;
    if (message.type !== "assistant" || message.summary === true) continue;
    model = asString(message.modelID ?? getPath(message.model, "id")) ?? model;
    stop = classifyReply(message.error, message.finish);
  }
  if (session.parentID) markPromptsInjected(conversation.turns);
  return createHarnessTrajectory({
    id: asString(session.id),
    model,
    config: { agent: "opencode", agent_version: session.version, system_prompt: null },
    ran_at: parseTime(getPath(session, "time", "created")),
    turns: conversation.turns,
    stop: applySessionOutcome(stop, asString(session.outcome)),
    usage: sumStepUsage(messages),
  });
}

/** Converts a message of version 1, `{info, parts}`, to the layout of version 2. */
function flattenMessage(message: JsonObject): JsonObject {
  if (!message.info) return message;
  const info = asObject(message.info);
  return { ...info, type: info.role ?? null, content: message.parts ?? [] };
}

function addSessionMessage(
  conversation: ConversationBuilder,
  turnIndex: number,
  message: JsonObject,
  subagent: string | undefined,
  isUserCommand: boolean,
): void {
  const { type, text, summary } = message;
  const parts = requireObjects(message.content ?? [], `messages[${turnIndex}].parts`);
  if (type === "user") {
    addUserParts(conversation, turnIndex, text === undefined ? parts : [{ type: "text", text }], subagent);
  } else if (type === "assistant") {
    // A compaction summary is not a message to the user.
    const isAgentMessage = summary !== true && !isUserCommand;
    const turn = conversation.addTurn(turnIndex, isAgentMessage ? "assistant" : "user", "", subagent);
    if (!isAgentMessage) turn.injected = true;
    for (const part of parts) addAssistantPart(conversation, turn, part);
  } else if (type === "shell") {
    addInjectedTurn(conversation, turnIndex, `$ ${message.command}\n${contentToText(message.output)}`, subagent);
  } else if (INJECTED_MESSAGE_TYPES.has(type)) {
    addInjectedTurn(conversation, turnIndex, contentToText(text ?? summary), subagent);
  } else if (!IRRELEVANT_MESSAGE_TYPES.has(type)) {
    markUnread("message", type);
  }
}

function addUserParts(
  conversation: ConversationBuilder,
  turnIndex: number,
  parts: JsonObject[],
  subagent: string | undefined,
): void {
  const personTexts: string[] = [];
  for (const { type, text, prompt, synthetic, ignored } of parts) {
    if (type === "text" && !synthetic && !ignored) personTexts.push(contentToText(text));
    else if (type === "text" || type === "subtask") {
      addInjectedTurn(conversation, turnIndex, contentToText(text ?? prompt), subagent);
    } else if (!IRRELEVANT_PART_TYPES.has(type)) markUnread("part", type);
  }
  if (personTexts.length > 0) addPrompt(conversation, turnIndex, personTexts.join("\n"), subagent);
}

/** Combines the `stop` of the last reply with the session's `outcome`, which is how it ended and not a grade. */
function applySessionOutcome(stop: Stop | null, outcome: string | null): Stop | null {
  if (stop && stop.kind !== "finished") return stop;
  if (outcome === "interrupted") return { kind: "interrupted", reason: outcome };
  return outcome === "failed" ? { kind: "crash", reason: outcome } : stop;
}
