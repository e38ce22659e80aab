// Separates a person's words from the text that a harness, a tool or another agent sends in the user role.

import type { Turn } from "../../model/trajectory.ts";

/** A message that starts with one of these tags is injected as a whole. */
const MESSAGE_TAGS = [
  // Claude Code
  String.raw`local-command-\w+|command-name|bash-(?:input|stdout|stderr)|task-notification`,
  "teammate-message|agent-message|cross-session-message|channel source",
  // Codex
  "turn_aborted|user_shell_command|subagent_notification|agent_message_board_notification|hook_prompt",
  "codex_internal_context|goal_context|user_action|heartbeat|codex_delegation",
  // Tool results, for models that have no tool role
  "tool_response|tool_result|function_results",
];
const MESSAGE_PREFIXES = [
  String.raw`Caveat: The messages below|\[Request interrupted|[A-Z]\w{1,30} hook (?:feedback|blocking error)`,
  "This session is being continued from a previous conversation|Another Claude session sent a message",
  String.raw`# AGENTS\.md instructions|Warning: (?:The maximum number of unified exec|apply_patch was requested via)`,
  "Warning: Your account was flagged for potentially high-risk",
  String.raw`OBSERVATION:|EXECUTION RESULT of \[`,
];
/** These elements are also added before or after a person's words, in the same message. */
const CONTEXT_TAGS = [
  "system[-_](?:reminder|instructions?)|ide_(?:opened_file|selection|diagnostics)",
  String.raw`user-prompt-submit-hook|external_\w{1,60}`,
  "environment_(?:context|details)|user_instructions|skill|recommended_plugins",
];
const INJECTED_MESSAGE = new RegExp(
  String.raw`^\s*(?:<(?:${MESSAGE_TAGS.join("|")})[\s>=]|${MESSAGE_PREFIXES.join("|")})`,
);
const CONTEXT_START_TAG = new RegExp(String.raw`<(${[...CONTEXT_TAGS, ...MESSAGE_TAGS].join("|")})[\s>]`, "g");
/** Codex's apps put the attached files and the editor's state first, and the person's words after this heading. */
const REQUEST_HEADING = /\n## My request(?: for Codex)?:\s*(?=\S)/;

/** The value of `Turn.subagent` on a branch of the conversation that the user abandoned. */
export const REWOUND_BRANCH = "rewound";

/** Splits the `text` of a user message by author. Returns undefined if none of it is injected. */
export function splitInjectedText(text: string): { personText: string; injectedText: string } | undefined {
  if (INJECTED_MESSAGE.test(text)) return { personText: "", injectedText: text };
  const heading = text.includes("## My request") ? REQUEST_HEADING.exec(text) : null;
  if (heading) {
    const request = text.slice(heading.index + heading[0].length);
    return { personText: request.trim(), injectedText: text.slice(0, heading.index).trim() };
  }
  if (!text.includes("</")) return undefined;
  const personParts: string[] = [];
  const injectedParts: string[] = [];
  let offset = 0;
  for (const { index, 1: tag } of text.matchAll(CONTEXT_START_TAG)) {
    if (index < offset) continue;
    const endTag = `</${tag}>`;
    const endIndex = text.indexOf(endTag, index);
    // Ending the search at an unclosed tag keeps it linear.
    if (endIndex === -1) break;
    personParts.push(text.slice(offset, index).trim());
    offset = endIndex + endTag.length;
    injectedParts.push(text.slice(index, offset));
  }
  if (injectedParts.length === 0) return undefined;
  const personText = [...personParts, text.slice(offset).trim()].filter(Boolean).join("\n");
  return { personText, injectedText: personText ? injectedParts.join("\n") : text };
}

/**
 * Marks the user `turn` as injected if no person wrote it. If it has both kinds of text, moves the injected text to a
 * new turn before it in `turns`.
 */
export function separateInjectedText(turns: Turn[], turn: Turn): void {
  const parts = splitInjectedText(turn.text);
  if (!parts) return;
  if (parts.personText === "") {
    turn.injected = true;
    return;
  }
  turns.splice(turns.lastIndexOf(turn), 0, { ...turn, text: parts.injectedText, calls: [], injected: true });
  turn.text = parts.personText;
}
