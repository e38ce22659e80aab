// Reconstructs one conversation from the model calls and tool spans of a trace.

import type { Call, Turn } from "../../model/trajectory.ts";
import { appendToGroup, Counter } from "../shared/collections.ts";
import { addReasoning, contentToText } from "../shared/content.ts";
import { CallQueue, ConversationBuilder, setToolResult } from "../shared/conversation.ts";
import { separateInjectedText } from "../shared/injected.ts";
import { markUnread } from "../shared/unread.ts";
import { asId, asString, parseArguments } from "../shared/values.ts";
import { getInputMessages, type Message, type MessageCall, unwrapToolResult } from "./messages.ts";
import { getAttribute, type Span } from "./spans.ts";
import { classifySpan, getCallSignature, type ModelCall, type Trace } from "./trace.ts";

const TOOL_ARGUMENT_KEYS = [
  "gen_ai.tool.call.arguments",
  "gen_ai.tool.args",
  "tool_arguments",
  "input.value",
  "traceloop.entity.input",
];
const ARGUMENTS_REF_KEY = "gen_ai.tool.call.arguments_ref";
const TOOL_RESULT_KEYS = ["gen_ai.output", "tool_response", "output.value", "traceloop.entity.output"];

/** Identifies a tool call in a model input: by its ID, or as the nth call with its signature. */
interface CallReference {
  call: MessageCall;
  signature: string;
  occurrenceIndex: number;
}

/** Returns the turns of `trace`. Spans inside a tool span belong to a subagent that has the tool's name. */
export function buildTraceTurns(trace: Trace): Turn[] {
  const parser = new SpanParser();
  const modelCallsByOuterSpan = new Map(trace.modelCalls.map((call) => [call.spans[0], call]));
  for (const span of trace.spans) {
    const modelCall = modelCallsByOuterSpan.get(span);
    if (!modelCall && classifySpan(span) !== "tool") continue;
    const enclosingSpan = trace.findEnclosingSpan(span);
    const subagent = enclosingSpan && classifySpan(enclosingSpan) === "tool" ? getToolName(enclosingSpan) : undefined;
    if (modelCall) parser.addModelCall(modelCall, subagent);
    else if (subagent !== getToolName(span)) parser.addToolSpan(span, subagent);
  }
  return parser.conversation.turns;
}

function getToolName(span: Span): string {
  const name = asString(getAttribute(span, "gen_ai.tool.name", "tool.name", "traceloop.entity.name"));
  return name ?? span.name.replace(/^execute_tool /, "");
}

function getToolResult(span: Span): string | null {
  const wrappedResult = getAttribute(span, "gen_ai.tool.call.result");
  if (wrappedResult !== undefined) return unwrapToolResult(wrappedResult);
  const output = getAttribute(span, ...TOOL_RESULT_KEYS);
  return output === undefined ? span.errorMessage : contentToText(output);
}

function getMessageKey({ role, text }: Message): string {
  return `${role}\0${text.trim()}`;
}

/** Converts spans to turns. The input of each model call repeats the history, so only its new messages are added. */
class SpanParser {
  readonly conversation = new ConversationBuilder();
  /** The number of turns with each message key. */
  readonly #messageCounts = new Counter();
  readonly #callsById = new Map<string | null, Call>();
  readonly #callsBySignature = new Map<string, Call[]>();
  /** The calls that the model requested, each queued under both its signature and its name. */
  readonly #requestedCalls = new Map<string, CallQueue>();
  /** The calls that have been matched to a tool span. */
  readonly #executedCalls = new Set<Call>();

  addModelCall({ spans, outputs }: ModelCall, subagent: string | undefined): void {
    const inputs = spans.map(getInputMessages).findLast((messages) => messages.length > 0) ?? [];
    // A `_ref` attribute is the URI of content in external storage.
    for (const [key, messages] of [
      ["gen_ai.input.messages_ref", inputs],
      ["gen_ai.output.messages_ref", outputs],
    ] as const) {
      if (messages.length === 0 && spans.some((span) => span.attributes.has(key))) markUnread("attribute", key);
    }
    // Instrumentations record no content by default.
    const explainsOutput = ({ attributes, errorMessage }: Span): boolean =>
      errorMessage !== null || attributes.has("gen_ai.output.messages") || attributes.has("gen_ai.output.messages_ref");
    if (outputs.length === 0 && !spans.some(explainsOutput)) markUnread("model span", "without an output");
    this.#addInputMessages(inputs, subagent);
    for (const message of outputs) this.#addMessage(message, subagent);
  }

  addToolSpan(span: Span, subagent: string | undefined): void {
    const spanCall: MessageCall = {
      id: asId(getAttribute(span, "gen_ai.tool.call.id", "tool.id", "tool_call.id")),
      name: getToolName(span),
      arguments: parseArguments(getAttribute(span, ...TOOL_ARGUMENT_KEYS)),
    };
    const call =
      this.#callsById.get(spanCall.id) ??
      this.#takeRequestedCall(getCallSignature(spanCall)) ??
      this.#takeRequestedCall(spanCall.name) ??
      this.#addCall(this.#addTurn("assistant", "", subagent), spanCall);
    this.#executedCalls.add(call);
    if (JSON.stringify(call.arguments) === "{}") call.arguments = spanCall.arguments;
    if (JSON.stringify(call.arguments) === "{}" && span.attributes.has(ARGUMENTS_REF_KEY)) {
      markUnread("attribute", ARGUMENTS_REF_KEY);
    }
    const text = getToolResult(span);
    if (text !== null) setToolResult(call, this.#getLastTurnIndex(), text, span.errorMessage ? true : null);
  }

  /** Adds the texts, calls and results in `inputs` that the conversation does not contain yet. */
  #addInputMessages(inputs: Message[], subagent: string | undefined): void {
    // Counts the message keys and call signatures in `inputs`.
    const inputCounts = new Counter();
    // The calls of the last message that has any, in reverse order.
    let pendingCalls: (Call | undefined)[] = [];
    for (const message of inputs) {
      const messageKey = getMessageKey(message);
      const isNewText = inputCounts.increment(messageKey) > this.#messageCounts.getCount(messageKey);
      const text = isNewText ? message.text : "";
      const references = message.calls.map((call): CallReference => {
        const signature = getCallSignature(call);
        return { call, signature, occurrenceIndex: inputCounts.increment(signature) - 1 };
      });
      const newCalls = references.filter((reference) => !this.#findCall(reference)).map(({ call }) => call);
      if (text.trim() || newCalls.length > 0) this.#addMessage({ ...message, text, calls: newCalls }, subagent);
      if (references.length > 0) pendingCalls = references.map((reference) => this.#findCall(reference)).reverse();
      for (const result of message.results) {
        const nextPendingCall = pendingCalls.pop();
        const call = this.#callsById.get(result.id) ?? nextPendingCall;
        if (call?.result === null) setToolResult(call, this.#getLastTurnIndex(), result.text, result.error);
      }
    }
  }

  #findCall({ call, signature, occurrenceIndex }: CallReference): Call | undefined {
    return this.#callsById.get(call.id) ?? this.#callsBySignature.get(signature)?.[occurrenceIndex];
  }

  #addMessage(message: Message, subagent: string | undefined): void {
    const turn = this.#addTurn(message.role, message.text, subagent);
    addReasoning(turn, message.reasoning);
    if (message.isInjected) turn.injected = true;
    else if (message.role === "user") separateInjectedText(this.conversation.turns, turn);
    for (const type of message.unreadTypes) markUnread("message part", type);
    this.#messageCounts.increment(getMessageKey(message));
    for (const messageCall of message.calls) {
      const call = this.#addCall(turn, messageCall);
      this.#enqueueRequestedCall(getCallSignature(call), call);
      this.#enqueueRequestedCall(call.name, call);
    }
    for (const result of message.results) {
      const call = this.#callsById.get(result.id);
      if (call?.result === null) setToolResult(call, turn.turn, result.text, result.error);
    }
  }

  #addTurn(role: Turn["role"], text: string, subagent: string | undefined): Turn {
    return this.conversation.addTurn(this.#getLastTurnIndex() + 1, role, text, subagent);
  }

  #getLastTurnIndex(): number {
    return this.conversation.turns.at(-1)?.turn ?? -1;
  }

  #addCall(turn: Turn, { id, name, arguments: args }: MessageCall): Call {
    const call = this.conversation.addCall(turn, id, name, args);
    appendToGroup(this.#callsBySignature, getCallSignature(call), call);
    if (id !== null) this.#callsById.set(id, call);
    return call;
  }

  #enqueueRequestedCall(key: string, call: Call): void {
    const queue = this.#requestedCalls.get(key);
    if (queue) queue.calls.push(call);
    else this.#requestedCalls.set(key, new CallQueue([call]));
  }

  /** Dequeues the first call under `key` that has no tool span yet. */
  #takeRequestedCall(key: string): Call | undefined {
    const queue = this.#requestedCalls.get(key);
    let call = queue?.takePending();
    while (call && this.#executedCalls.has(call)) call = queue?.takePending();
    return call;
  }
}
