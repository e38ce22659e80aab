// Imports the traces.jsonl of verifiers v1, one episode a line. Each trace of an episode is one run.

import type { Recorded, Stop, Trajectory, Turn } from "../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { parseChatMessages } from "../chat/import.ts";
import { requireObject } from "../fields.ts";
import type { Importer } from "../importer.ts";
import { markFollowUpsInjected, requireObjects } from "../shared/agent-turns.ts";
import { createChatTrajectory, createTaskFromId, getToolNames, toRecordedVerdict } from "../shared/harness.ts";
import { createUsage, sumNumbers } from "../shared/usage.ts";
import { asArray, asId, asNumber, asObject, asObjects, asString, getPath } from "../shared/values.ts";
import { isRecordError } from "../source/parse.ts";
import { parseTime } from "../time.ts";
import { classifyRollout } from "./stop.ts";

export const verifiersTracesImporter: Importer = {
  name: "verifiers-traces",
  detect: ({ samples }) => samples.some((sample) => asArray(getPath(sample, "traces")).some(isTrace)),
  async *read(file) {
    for await (const record of file.readRecords()) {
      if (isRecordError(record)) {
        yield record;
        continue;
      }
      const { traces, ...episode } = asObject(record.value);
      // An episode that failed before its agent started has no trace, and is still a run.
      const items = asArray(traces).length > 0 ? asArray(traces) : [null];
      for (const trace of items) yield { location: record.location, value: { episode, trace } };
    }
  },
  parse: parseTrace,
};

function isTrace(value: Json): boolean {
  return isObject(value) && isObject(value.verifiers) && isObject(value.task);
}

function parseTrace(value: unknown): Trajectory {
  const episode = asObject(getPath(value, "episode"));
  const trace = asObject(getPath(value, "trace") ?? episode);
  const task = requireObject(trace.task, "task");
  const { id, name, idx } = asObject(task.data);
  const calls = asObjects(trace.calls);
  const model = asString(getPath(trace.agent, "config", "model") ?? calls.at(-1)?.model);
  const agentName = asString(getPath(trace.agent, "name")) ?? "agent";
  const usages = calls.map((call) => asObject(call.usage));
  const stop = classifyTrace(trace);
  return createChatTrajectory({
    id: asString(trace.id),
    run: agentName === "agent" ? model : `${model}/${agentName}`,
    suite: asString(getPath(episode.env, "id")),
    task: createTaskFromId(asId(id ?? name ?? idx ?? task.key)),
    model,
    ran_at: parseTime(getPath(trace.timing, "start")),
    turns: parseNodes(trace.nodes ?? []),
    tools: getToolNames(trace.tools),
    stop,
    usage: createUsage(
      sumNumbers(usages.flatMap((usage) => [usage.prompt_tokens, usage.cached_input_tokens])),
      sumNumbers(usages.map((usage) => usage.completion_tokens)),
      sumNumbers(usages.map((usage) => usage.cost)),
    ),
    recorded: parseVerdict(trace, stop),
    extra: { scores: { ...asObject(trace.metrics), ...asObject(trace.rewards) } },
    ...(asString(trace.dropped) && { invalidation: { at: null, reason: String(trace.dropped) } }),
  });
}

/** Returns the messages of every branch, in the order in which they were recorded. */
function parseNodes(value: Json): Turn[] {
  return markFollowUpsInjected(parseChatMessages(requireObjects(value, "nodes").map((node) => node.message)));
}

function classifyTrace({
  ok,
  errors,
  is_timeout,
  stop_condition = null,
  is_completed = null,
}: JsonObject): Stop | null {
  // `errors` also has those of earlier attempts.
  const { type: error = null, stage } = asObject(ok === true ? null : asArray(errors).at(-1));
  if (stage && stage !== "agent") return { kind: "infrastructure", reason: `${stage}: ${error}` };
  if (is_timeout === true) return { kind: "limit", reason: asString(stop_condition) ?? "timeout" };
  return classifyRollout({ error, stop_condition, is_completed });
}

function parseVerdict({ rewards, passed }: JsonObject, stop: Stop | null): Recorded | null {
  const values = asObjects(Object.values(asObject(rewards))).map(
    ({ score, weight = 1 }) => Number(score) * Number(weight),
  );
  const reward = asNumber(sumNumbers(values));
  const verdict = toRecordedVerdict([passed ?? reward ?? (stop?.kind === "limit" ? false : null)]);
  return verdict && { ...verdict, score: reward };
}
