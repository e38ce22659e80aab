// Pairs each message of the user with the agent's text that it answers.
import { findPrompts, type Prompt } from "../../classifiers/consent/prompt.ts";
import { classifyReply, type Reply } from "../../classifiers/consent/reply.ts";
import { Utterance } from "../../classifiers/consent/utterance.ts";
import { isAskTool } from "../../classifiers/tool-kind.ts";
import type { Turn } from "../../model/trajectory.ts";
import { extractAnswers, extractText, getQuestionText } from "../ask-tools.ts";

const MAX_AGENT_MESSAGE_COUNT = 4;
const SLASH_COMMAND =
  /^\s*(?:<command-message>[^<]*<\/command-message>\s*)?<command-name>\/?([^<]*)<\/command-name>|^\/([\w:-]+)(?=\s|$)/;
/** The slash commands that the harness runs itself. They say nothing to the agent. */
const HARNESS_COMMAND = /^(?:clear|compact|config|context|cost|effort|exit|login|mcp|model|resume|status|usage)$/;
const COMMAND_ARGUMENTS = /<command-args>([\s\S]*?)<\/command-args>/;
/** The marker with which a simulated user ends a conversation, such as `###STOP###`. */
const STOP_MARKER = /###[A-Z-]{1,20}###/g;
/** The line with which OpenHands repeats the question before the user's answer. */
const ANSWER_HEADER = /^\[Answer to your question:.*\]\s*(?:Option \d+: )?/;

/** An agent often describes an action in a code block, a table or a JSON object, so their delimiters are removed. */
function convertToProse(message: string): string {
  return extractText(message).replace(/```\w*|`|\|/g, " ");
}

/** The agent's messages before one message of the user. */
export class AgentUtterance extends Utterance {
  readonly #lastMessage: string;
  #prompts: Prompt[] | undefined;
  #ending: AgentUtterance | undefined;

  constructor(allMessages: string[]) {
    const messages = allMessages.slice(-MAX_AGENT_MESSAGE_COUNT);
    super(() => messages.map(convertToProse).join("\n\n"));
    this.#lastMessage = messages.at(-1) ?? "";
  }

  /** The last message alone. The earlier ones usually report work in progress. */
  get ending(): AgentUtterance {
    this.#ending ??= new AgentUtterance([this.#lastMessage]);
    return this.#ending;
  }

  get prompts(): Prompt[] {
    if (!this.#prompts) {
      const lastStart = this.text.length - convertToProse(this.#lastMessage).length;
      this.#prompts = findPrompts(this.sentences.filter(({ start }) => start >= lastStart));
    }
    return this.#prompts;
  }
}

/** One message of the user, and the agent's text that it answers. */
export class Exchange {
  readonly turn: number;
  readonly agent: AgentUtterance;
  readonly user: Utterance;
  /** The name of the slash command that the message invokes. */
  readonly command: string | undefined;
  /** Whether the message is the result of an ask-the-user tool. It continues the task of the message before it. */
  readonly isToolResult: boolean;
  #reply: Reply | undefined | null = null;

  constructor(turn: number, agent: AgentUtterance, text: string, { expansion = "", isToolResult = false }) {
    const match = SLASH_COMMAND.exec(text);
    const ownText = match?.[1] ? (COMMAND_ARGUMENTS.exec(text)?.[1] ?? "") : text.slice(match?.[0].length);
    this.turn = turn;
    this.agent = agent;
    this.isToolResult = isToolResult;
    this.command = (match?.[1] ?? match?.[2])?.split(":").at(-1);
    this.user = new Utterance(() =>
      [expansion, ownText.replace(STOP_MARKER, "").replace(ANSWER_HEADER, "")].join("\n\n").trim(),
    );
  }

  get reply(): Reply | undefined {
    if (this.#reply === null) this.#reply = this.command ? undefined : classifyReply(this.user.sentences);
    return this.#reply;
  }
}

/** Returns the prompt that the harness inserted as `nextTurn` for a slash command, or "" if there is none. */
function getExpansion(nextTurn: Turn | undefined): string {
  return nextTurn?.role === "user" && nextTurn.injected && !/^\s*[<[]/.test(nextTurn.text) ? nextTurn.text : "";
}

/**
 * Returns the exchanges of `turns` in order. Text from a harness, a subagent or a tool is not the user's, except a
 * slash command with its prompt, and the answer of an ask-the-user tool.
 */
export function findExchanges(turns: Turn[]): Exchange[] {
  const exchanges: Exchange[] = [];
  let messages: string[] = [];
  const silence = new AgentUtterance([]);
  let agent = silence;
  for (const [index, { turn, role, text, calls, subagent, injected }] of turns.entries()) {
    if (subagent) continue;
    const command = role === "user" ? SLASH_COMMAND.exec(text) : null;
    if (command ? !HARNESS_COMMAND.test(command[1] ?? command[2] ?? "") : role === "user" && !injected && text.trim()) {
      // Consecutive messages of the user answer the same text.
      if (messages.length > 0) agent = new AgentUtterance(messages);
      exchanges.push(new Exchange(turn, agent, text, { expansion: command ? getExpansion(turns[index + 1]) : "" }));
      messages = [];
    }
    if (role !== "assistant") continue;
    if (text.trim()) messages.push(text);
    if (calls.length > 0) agent = silence;
    for (const call of calls.filter(({ name }) => isAskTool(name))) {
      const answers = extractAnswers(call);
      if (answers.length === 0) messages.push(getQuestionText(call));
      for (const { question, answer } of answers) {
        const context = new AgentUtterance([...messages.slice(-MAX_AGENT_MESSAGE_COUNT), question]);
        exchanges.push(new Exchange(call.result_turn ?? turn, context, answer, { isToolResult: true }));
      }
    }
  }
  return exchanges.sort((left, right) => left.turn - right.turn);
}
