// Exports a run in the plain format. A field is omitted if the importer would infer the same value.

import type { Run } from "../../model/run.ts";
import type { Task } from "../../model/task.ts";
import type { Call, Turn } from "../../model/trajectory.ts";
import { type Json, type JsonObject, toCanonicalJson } from "../../util/json.ts";
import { omitNulls } from "../fields.ts";
import { createTrajectory } from "../shared/conversation.ts";
import { extractInlineCalls } from "../shared/dialects/inline-turns.ts";
import { splitInjectedText } from "../shared/injected.ts";
import { collectUnread } from "../shared/unread.ts";
import { asString } from "../shared/values.ts";

function omitIfEmpty<T extends object>(value: T): T | undefined {
  return Object.keys(value).length > 0 ? value : undefined;
}

/** Converts `run` to a plain-format row that imports to the same trajectory. */
export function toPlain(run: Run): JsonObject {
  const { id, suite, trial, ran_at, model, config, turns, tools, stop, usage, recorded, final_state, extra } = run;
  const row = omitNulls({
    id,
    run: run.run,
    suite,
    trial,
    ran_at,
    ...toTaskFields(run.recorded_task),
    config: omitIfEmpty(config),
  });
  if (model !== asString(config.model)) row.model = model;
  // The importer would replace a missing `config` with `{ model }`, so it is written even if it is empty.
  if (model !== null) row.config = config;
  row.messages = toMessages(turns);
  const inferred = createTrajectory({ turns });
  if (run.policy !== inferred.policy) row.policy = run.policy;
  if (toCanonicalJson(run.final_message) !== toCanonicalJson(inferred.final_message)) {
    row.final_message = run.final_message && { ...run.final_message };
  }
  if (final_state !== undefined) row.final_state = final_state;
  const outcomeFields = recorded && {
    passed: recorded.outcome === "pass",
    score: recorded.score,
    checks: omitIfEmpty(recorded.checks.map((check) => ({ ...check }))),
  };
  return {
    ...row,
    ...omitNulls({
      tools,
      stop: stop && { ...stop },
      usage: omitIfEmpty(omitNulls({ ...usage })),
      ...outcomeFields,
      extra: omitIfEmpty(extra),
      unread: run.unread?.map((entry) => ({ ...entry })) ?? (hasInlineCalls(run) ? [] : null),
    }),
  };
}

/** Returns whether the importer would find a call, read or unread, in the text of `run`. */
function hasInlineCalls({ turns, tools }: Run): boolean {
  const copies = turns.map((turn) => ({ ...turn }));
  const { unread } = collectUnread(() => extractInlineCalls(copies, tools));
  return unread.length > 0 || copies.some(({ calls }, index) => calls !== turns[index]?.calls);
}

function toTaskFields({ id, shape, instructions, setup, criteria, attributes }: Task): JsonObject {
  const isSingleInstruction = Object.keys(instructions).join() === "instructions";
  const definition = omitNulls({
    instructions: isSingleInstruction ? instructions.instructions : omitIfEmpty(instructions),
    setup: omitIfEmpty(setup),
    criteria: omitIfEmpty(criteria),
    attributes: omitIfEmpty(attributes),
  });
  if (shape === "id-only" && Object.keys(definition).length === 0) return { task_id: id };
  return { task: { id, shape, ...definition } };
}

function toMessages(turns: Turn[]): Json[] {
  const messages: JsonObject[] = [];
  const addMessage = (turnIndex: number | null, message: JsonObject): void => {
    messages.push(turnIndex === messages.length ? message : { ...message, source_turn: turnIndex });
  };
  // After a call without a result, the importer could pair a later result with it, so results need `answers`.
  let hasPendingCall = false;
  for (const turn of turns) {
    const { role, text, calls, reasoning, subagent } = turn;
    const injected = turn.injected ?? (role === "user" && splitInjectedText(text) ? false : undefined);
    const tool_calls = omitIfEmpty(calls.map((call) => toToolCall(call, turn)));
    addMessage(turn.turn, {
      role,
      content: text,
      ...omitNulls({ reasoning, tool_calls, subagent, injected }),
      ...(role === "tool" && { answers: null }),
    });
    hasPendingCall ||= calls.some((call) => call.result === null);
    for (const [callIndex, { id, result, result_turn, error }] of calls.entries()) {
      if (result === null) continue;
      const answers = hasPendingCall ? callIndex : undefined;
      addMessage(result_turn, omitNulls({ role: "tool", tool_call_id: id, content: result, is_error: error, answers }));
    }
  }
  return messages;
}

function toToolCall(call: Call, turn: Turn): JsonObject {
  const defaultRequestor = turn.role === "user" ? "user" : "assistant";
  return omitNulls({
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: JSON.stringify(call.arguments) },
    requestor: call.requestor === defaultRequestor ? undefined : call.requestor,
    source_turn: call.turn === turn.turn ? undefined : call.turn,
    is_error: call.result === null ? call.error : undefined,
    exit_code: call.exit_code,
  });
}
