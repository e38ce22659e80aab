// Converts runs of any format and their verdicts to the parts of an Inspect log.
import type { Run, RunRow, ScoredRun } from "../../model/run.ts";
import type { Call, Turn } from "../../model/trajectory.ts";
import { isObject, type JsonObject } from "../../util/json.ts";

/** Returns the expected answer in the criteria of `task`, as Inspect's string or list of strings, or else null. */
export function findTarget({ criteria }: Run["task"]): string | string[] | null {
  const target = criteria.target ?? criteria.answer ?? null;
  const toText = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  if (target === null || target === "") return null;
  return Array.isArray(target) ? target.map(toText) : toText(target);
}

/** Returns `run` as an Inspect sample without scores or events. Its `output` is the final message. */
export function toInspectSample(run: Run): JsonObject {
  const model = run.model ?? "unknown";
  const message = { role: "assistant", content: run.final_message?.text ?? "" };
  const { input_tokens, output_tokens, cost_usd } = run.usage;
  const hasUsage = input_tokens !== null && output_tokens !== null;
  return {
    id: run.task.id,
    epoch: run.trial ?? 1,
    uuid: run.id,
    input: run.prompt ?? "",
    target: findTarget(run.task) ?? "",
    messages: run.turns.flatMap(toMessages),
    output: { model, choices: run.final_message ? [{ message, stop_reason: getStopReason(run) }] : [] },
    metadata: { ...run.task.criteria, ...run.task.attributes },
    model_usage: hasUsage
      ? { [model]: { input_tokens, output_tokens, total_tokens: input_tokens + output_tokens, total_cost: cost_usd } }
      : {},
    started_at: run.ran_at,
    ...(hasFailed(run) && { error: { message: run.stop?.reason ?? "", traceback: "", traceback_ansi: "" } }),
  };
}

/** Returns the turn of each message of `toInspectSample(run)`. */
export function listMessageTurns({ turns }: Run): number[] {
  return turns.flatMap((turn, index) => {
    const resultTurns = turn.calls.filter(({ result }) => result !== null).map(({ result_turn }) => result_turn);
    return toMessages(turn, index).map((_, offset) => resultTurns[offset - 1] ?? turn.turn);
  });
}

/** Returns the verdict of `run` as an Inspect score. Returns undefined unless it counts as a pass or a fail. */
export function toInspectScore({ verdict, state, key }: ScoredRun): JsonObject | undefined {
  if (state === "invalidated" || (verdict?.outcome !== "pass" && verdict?.outcome !== "fail")) return undefined;
  const { outcome, reason = null, label, score = null, evidence, by } = verdict;
  const metadata = { key, grader: by, label, score, state, evidence: evidence as JsonObject[] };
  return { value: outcome === "pass" ? "C" : "I", explanation: reason, metadata };
}

/** Returns every member of a log except `samples`. */
export function createLogHeader(
  { run, suite, model, ran_at }: RunRow,
  scorerName: string,
  { total, scored, passed }: Record<"total" | "scored" | "passed", number>,
): JsonObject {
  const metrics: JsonObject = scored > 0 ? { accuracy: { name: "accuracy", value: passed / scored } } : {};
  const scoreCounts = { scored_samples: scored, unscored_samples: total - scored };
  return {
    version: 2,
    status: "success",
    eval: {
      created: ran_at ?? new Date().toISOString(),
      task: suite ?? run,
      dataset: { name: suite },
      // Inspect requires PROVIDER/NAME.
      model: model?.includes("/") ? model : `none/${model ?? "none"}`,
      config: {},
      scorers: [{ name: scorerName }],
      metadata: { experiment: run },
    },
    results: {
      total_samples: total,
      completed_samples: total,
      scores: [{ name: scorerName, scorer: scorerName, ...scoreCounts, metrics }],
    },
  };
}

function hasFailed({ stop }: Run): boolean {
  return stop?.kind === "crash" || stop?.kind === "infrastructure";
}

function getStopReason({ stop }: Run): string {
  return stop?.kind === "finished" ? "stop" : "unknown";
}

/** Returns the message of `turn`, followed by the result of each of its calls that has one. */
function toMessages({ role, text, reasoning, calls }: Turn, turnIndex: number): JsonObject[] {
  const blocks: JsonObject[] = [
    { type: "reasoning", reasoning: reasoning ?? "" },
    { type: "text", text },
  ];
  const message: JsonObject = { role, content: reasoning ? blocks : text };
  // Inspect has no tool calls by a user. As assistant calls they would be attributed to the agent.
  if (role !== "assistant" || calls.length === 0) return [message];
  const getId = (call: Call, index: number): string => call.id ?? `call_${turnIndex}_${index}`;
  message.tool_calls = calls.map((call, index) => ({
    id: getId(call, index),
    function: call.name,
    arguments: isObject(call.arguments) ? call.arguments : { input: call.arguments },
  }));
  const results = calls.flatMap((call, index): JsonObject[] => {
    if (call.result === null) return [];
    const error = call.error ? { type: "unknown", message: call.result } : null;
    return [{ role: "tool", tool_call_id: getId(call, index), function: call.name, content: call.result, error }];
  });
  return [message, ...results];
}
