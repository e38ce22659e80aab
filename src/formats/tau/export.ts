// Exports runs as a τ² results file with new rewards. All other fields keep their source text.

import type { ScoredRun } from "../../model/run.ts";
import type { Task } from "../../model/task.ts";
import type { SourceRecord } from "../../model/trajectory.ts";
import type { StoredVerdict } from "../../model/verdict.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { decodeUtf8, parseJson } from "../source/parse.ts";
import { rewriteJson } from "../source/rewrite.ts";

/** A reward component, as the `tau-reward` grader reports it in `verdict.data.components`. */
interface RewardComponent {
  name: string;
  /** Whether the component is in the task's reward basis. */
  counts: boolean;
  met: boolean | null;
  checks: (boolean | null)[];
}

/** Returns the JSON object `text` with `fields` added or replaced. */
function setJsonFields(text: SourceRecord["text"], fields: JsonObject): string {
  const value = parseJson(typeof text === "string" ? text : decodeUtf8(text)) as JsonObject;
  return rewriteJson(text, value, { ...value, ...fields }).toString();
}

/**
 * Serializes `task` for a results file. Returns `recordedText` unless `hasChanged`. The recorded user scenario is
 * always retained, because the run was made with it.
 */
export function serializeTask(recordedText: string | undefined, task: Task, hasChanged: boolean): string {
  if (recordedText !== undefined && !hasChanged) return recordedText;
  const instructions = Object.values(task.instructions).join("\n\n");
  return setJsonFields(recordedText ?? JSON.stringify({ id: task.id, user_scenario: { instructions } }), {
    initial_state: task.setup.initial_state ?? null,
    evaluation_criteria: Object.keys(task.criteria).length > 0 ? task.criteria : null,
  });
}

export function hasReward({ verdict }: ScoredRun): boolean {
  return verdict?.outcome === "pass" || verdict?.outcome === "fail";
}

/** Serializes the simulation in `source`, with a `reward_info` made from the verdict of `scoredRun`. */
export function serializeSimulation(source: SourceRecord, task: Task, scoredRun: ScoredRun): string {
  const { verdict, state } = scoredRun;
  if (verdict?.by === "recorded") return setJsonFields(source.text, {});
  if (!verdict || !hasReward(scoredRun)) return setJsonFields(source.text, { reward_info: null });
  const rescore = { grader: verdict.by, label: verdict.label, reason: verdict.reason ?? null, state };
  return setJsonFields(source.text, {
    reward_info: { reward: Number(verdict.outcome === "pass"), ...toRewardChecks(verdict, task), info: { rescore } },
  });
}

/** Maps each evaluated check of `component`, with its entry in `criteria`, to a τ² check. Returns null for none. */
function mapChecks(
  component: RewardComponent | undefined,
  criteria: Json | undefined,
  toCheck: (criterion: Json, met: boolean, index: number) => JsonObject,
): Json {
  const checks = (component?.checks ?? []).flatMap((met, index) =>
    met === null ? [] : toCheck((criteria as Json[])[index] ?? null, met, index),
  );
  return checks.length > 0 ? checks : null;
}

/** Returns the check fields of a τ² `reward_info`. Only a `verdict` that includes `tau-reward` has checks. */
function toRewardChecks(verdict: StoredVerdict, { criteria }: Task): JsonObject {
  const data = (verdict.parts ?? [verdict]).find(({ by }) => by.startsWith("tau-reward@"))?.data;
  const components = (data?.components ?? []) as unknown as RewardComponent[];
  if (components.length === 0) return { reward_basis: null };
  const componentsByName = new Map(components.map((component) => [component.name, component]));
  const justifications = (data?.justifications ?? []) as string[];
  const rewardBasis = components.filter(({ counts }) => counts);
  const wasReplayed = Boolean(criteria.actions ?? criteria.env_assertions);
  const evaluatedComponents = rewardBasis.filter(({ name, met }) => met !== null && (name !== "DB" || wasReplayed));
  const db_match = componentsByName.get("DB")?.met === true;
  return {
    db_check: { db_match, db_reward: Number(db_match) },
    env_assertions: mapChecks(componentsByName.get("ENV_ASSERTION"), criteria.env_assertions, (env_assertion, met) => ({
      env_assertion,
      met,
      reward: Number(met),
    })),
    action_checks: mapChecks(componentsByName.get("ACTION"), criteria.actions, (action, met) => ({
      action,
      action_match: met,
      action_reward: Number(met),
    })),
    nl_assertions: mapChecks(componentsByName.get("NL_ASSERTION"), criteria.nl_assertions, (assertion, met, index) => ({
      nl_assertion: assertion,
      met,
      justification: justifications[index] ?? "",
    })),
    communicate_checks: mapChecks(componentsByName.get("COMMUNICATE"), criteria.communicate_info, (info, met) => ({
      info,
      met,
      justification: met ? "An agent message contains it." : "No agent message contains it.",
    })),
    reward_basis: rewardBasis.map(({ name }) => name),
    reward_breakdown: Object.fromEntries(evaluatedComponents.map(({ name, met }) => [name, Number(met)])),
  };
}

/** Yields the text of a results file in chunks. `info`, `tasks` and `simulations` are already serialized. */
export function* serializeResults(
  info: string,
  tasks: Iterable<string>,
  simulations: Iterable<string>,
): Generator<string> {
  yield `{"info": ${info},\n"tasks": [\n${[...tasks].join(",\n")}\n],\n"simulations": [`;
  let separator = "\n";
  for (const simulation of simulations) {
    yield separator + simulation;
    separator = ",\n";
  }
  yield "\n]}\n";
}
