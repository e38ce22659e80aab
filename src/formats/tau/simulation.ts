// Parses one τ² simulation.

import type { Task } from "../../model/task.ts";
import type { Stop, Trajectory, Usage } from "../../model/trajectory.ts";
import { InputError } from "../../util/errors.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { omitNulls, parseArrayField, parseCountField, parseNameField, requireName, requireObject } from "../fields.ts";
import { memoizeByObject } from "../memoize.ts";
import { getIdOnlyTask } from "../plain/task.ts";
import { createTrajectory } from "../shared/conversation.ts";
import { asNumber, asObject, asString, getPath } from "../shared/values.ts";
import { parseTime } from "../time.ts";
import { parseReward, parseTau2Checks } from "./reward.ts";
import { parseTau2Task } from "./task.ts";
import { parseMessages, parseTicks } from "./turns.ts";

const STOP_KINDS_BY_REASON = new Map<string, Stop["kind"]>([
  ["user_stop", "finished"],
  ["agent_stop", "finished"],
  ["max_steps", "limit"],
  ["timeout", "limit"],
  ["too_many_errors", "limit"],
  ["context_window_exceeded", "limit"],
  ["infrastructure_error", "infrastructure"],
]);

const parseSharedTask = memoizeByObject<JsonObject, Task>(parseTau2Task);

const parseSharedInfo = memoizeByObject((info: JsonObject) => {
  const { git_commit: _commit, num_trials: _trials, agent_info, user_info, environment_info, ...settings } = info;
  const { implementation: agent, llm: model, ...agentSettings } = asObject(agent_info);
  const { domain_name, policy, tool_defs } = asObject(environment_info);
  const tools = isObject(tool_defs) ? Object.keys(tool_defs) : null;
  const config = { model, agent, ...agentSettings, system_prompt: policy, tools, user: user_info, ...settings };
  return {
    suite: asString(domain_name),
    model: asString(model),
    policy: asString(policy),
    tools,
    config: normalizeSettings(config),
    isSolo: agent === "llm_agent_solo" && getPath(user_info, "implementation") === "dummy_user",
  };
});

/** Removes nulls and `output_dir` from `settings`. The nulls that each τ² release adds are no config change. */
function normalizeSettings(settings: Record<string, Json | undefined>): JsonObject {
  const entries = Object.entries(omitNulls(settings)).filter(([key]) => key !== "output_dir");
  return Object.fromEntries(entries.map(([key, value]) => [key, isObject(value) ? normalizeSettings(value) : value]));
}

/** Converts the simulation `value` to a trajectory. The shared values are its file's `info` and its task. */
export function parseSimulation(value: unknown, [info, task]: unknown[]): Trajectory {
  const simulation = requireObject(value, "");
  const header = parseSharedInfo(asObject(info));
  const messages = parseArrayField(simulation.messages, "messages");
  const ticks = parseArrayField(simulation.ticks, "ticks");
  const reason = asString(simulation.termination_reason);
  if (!messages && !ticks && !reason) {
    throw new InputError("a simulation needs `messages`, `ticks` or `termination_reason`");
  }
  const isVoice = Boolean(ticks?.length);
  const { turns, unpairedTurn, rejectedCallIndexes } =
    ticks && isVoice ? parseTicks(ticks) : parseMessages(messages ?? []);
  const rewardInfo = asObject(simulation.reward_info);
  const extra: JsonObject = {
    termination_reason: reason,
    reward_info: simulation.reward_info ?? null,
    solo: header.isSolo,
    voice: isVoice,
  };
  if (unpairedTurn !== undefined) extra.unpaired_turn = unpairedTurn;
  if (rejectedCallIndexes.length > 0) extra.rejected_calls = rejectedCallIndexes;
  return createTrajectory({
    suite: header.suite,
    model: header.model,
    config: header.config,
    tools: header.tools,
    id: parseNameField(simulation.id, "id"),
    task: isObject(task) ? parseSharedTask(task) : getIdOnlyTask(requireName(simulation.task_id, "task_id")),
    trial: parseCountField(simulation.trial, "trial"),
    ran_at: parseTime(simulation.start_time ?? simulation.timestamp),
    turns,
    policy: asString(simulation.policy) ?? header.policy,
    stop: reason === null ? null : { kind: STOP_KINDS_BY_REASON.get(reason) ?? "crash", reason },
    usage: sumAgentUsage(messages ?? [], simulation.agent_cost),
    recorded: parseReward(rewardInfo.reward, "reward_info.reward", parseTau2Checks(rewardInfo)),
    extra,
  });
}

function sumAgentUsage(messages: Json[], cost: Json | undefined): Usage {
  const usage: Usage = { input_tokens: null, output_tokens: null, cost_usd: asNumber(cost) };
  for (const message of messages) {
    if (!isObject(message) || message.role !== "assistant" || !isObject(message.usage)) continue;
    const { prompt_tokens, completion_tokens } = message.usage;
    if (typeof prompt_tokens === "number") usage.input_tokens = (usage.input_tokens ?? 0) + prompt_tokens;
    if (typeof completion_tokens === "number") usage.output_tokens = (usage.output_tokens ?? 0) + completion_tokens;
  }
  // τ² writes a cost of 0 for a model without a price.
  if (usage.cost_usd === 0 && usage.input_tokens) usage.cost_usd = null;
  return usage;
}
