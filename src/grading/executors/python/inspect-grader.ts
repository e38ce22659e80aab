// Sends each run to an Inspect scorer or a Scout scanner as a sample, and answers its model calls.
import { findTarget, listMessageTurns, toInspectSample } from "../../../formats/inspect/export.ts";
import { asObject, asObjects } from "../../../formats/shared/values.ts";
import type { AskModel } from "../../../grader/types.ts";
import type { Json, JsonObject } from "../../../util/json.ts";
import { createFailureVerdict } from "../../call-grader.ts";
import type { SourceContext } from "../../grader-instance.ts";
import type { CommandGrader } from "../command/grader.ts";
import { convertScanResults, convertScore } from "./inspect-verdict.ts";

/** The options that rescore reads. The scorer receives only those that it declares too. */
const ADAPTER_OPTIONS = {
  model: { type: "string", description: "The model that answers the scorer's model calls." },
  max_tokens: { type: "integer", minimum: 1, description: "The maximum length of a model's reply." },
  pass_threshold: { type: "number", description: "The lowest score that passes, or that counts as a finding." },
  score_key: { type: "string", description: "The key to use from a dictionary of scores." },
  pass_if_found: { type: "boolean", description: "Makes a scanner's finding a pass instead of a fail." },
};
const DEFAULT_MAX_TOKENS = 4096;
const REPLY_SCHEMA = {
  type: "object",
  properties: { text: { type: "string" } },
  required: ["text"],
  additionalProperties: false,
};
const REPLY_INSTRUCTION = 'Put your whole reply, in the format that is requested, in the JSON field "text".';

/** Adapts `grader`, whose command is the Python adapter. */
export function createInspectGrader(grader: CommandGrader): CommandGrader {
  const scorerOptions = asObject(grader.options?.properties);
  return {
    ...grader,
    options: { ...grader.options, properties: { ...scorerOptions, ...ADAPTER_OPTIONS } },
    reads: { task: true, recorded: true },
    asksModel: ({ model }) => model !== undefined,
    async grade(run, context) {
      const { options, state, ask } = context;
      const source = run.format === "inspect" ? (context as Partial<SourceContext>).getSource?.() : undefined;
      const request = JSON.stringify({
        key: run.key,
        options: Object.fromEntries(Object.entries(options).filter(([name]) => Object.hasOwn(scorerOptions, name))),
        inputs: state.copies.paths,
        isConverted: !source,
        model: run.model,
        suite: run.suite,
        success: run.recorded && run.recorded.outcome === "pass",
        target: findTarget(run.task),
      });
      // In JSON text, a line break can only be whitespace between tokens.
      const sample = source
        ? Buffer.from(source.text)
            .toString()
            .replace(/[\r\n]+/g, "")
        : JSON.stringify(toInspectSample(run));
      const requestLine = `${request.slice(0, -1)},"sample":${sample}}`;
      const reply = await state.runner.gradeRun(run.key, requestLine, createModelHandler(ask, options));
      if (!reply.data) return reply;
      if (!reply.data.results) return convertScore(reply.data, options);
      const turns = source ? undefined : listMessageTurns(run);
      return convertScanResults(asObjects(reply.data.results), options, (index) => turns?.[index] ?? index);
    },
  };
}

/** Returns a function that answers one run's model calls, each of which is a list of `[role, text]`. */
function createModelHandler(ask: AskModel, { model, max_tokens }: JsonObject): (messages: Json) => Promise<Json> {
  const requestCounts = new Map<string, number>();
  return async (value): Promise<Json> => {
    if (typeof model !== "string") {
      return { label: "no-model", message: "The scorer calls a model. Set --option model=NAME and --max-cost." };
    }
    const messages = value as [role: string, text: string][];
    const systemTexts = messages.filter(([role]) => role === "system").map(([, text]) => text);
    const dialogue = messages.filter(([role]) => role !== "system");
    const prompt = dialogue.map(([role, text]) => (dialogue.length > 1 ? `[${role}]\n${text}` : text)).join("\n\n");
    // A repeated request is a vote or a retry, so it needs its own reply.
    const sample = requestCounts.get(prompt);
    requestCounts.set(prompt, (sample ?? 0) + 1);
    try {
      const system = [...systemTexts, REPLY_INSTRUCTION].join("\n\n");
      const maxTokens = Number(max_tokens ?? DEFAULT_MAX_TOKENS);
      const reply = await ask({ model, system, prompt, schema: REPLY_SCHEMA, max_tokens: maxTokens, sample });
      return { ...asObject(reply), model };
    } catch (error) {
      const { label, reason } = createFailureVerdict(error);
      return { label: label ?? null, message: reason ?? null };
    }
  };
}
