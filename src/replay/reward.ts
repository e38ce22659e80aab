// τ²-bench's reward and its components.
import type { Run } from "../model/run.ts";
import type { Task } from "../model/task.ts";
import type { Call, Turn } from "../model/trajectory.ts";
import type { Evidence } from "../model/verdict.ts";
import { getOwnProperty, isObject } from "../util/json.ts";
import { checkAssertions, describeAssertion } from "./assertions.ts";
import { containsRequiredText, describeMissingText } from "./communicate.ts";
import { findDifferences } from "./compare.ts";
import { type Action, type ComponentName, type Criteria, getCriteria } from "./criteria.ts";
import { isPythonEqual } from "./domains/python.ts";
import type { Environment, Episode } from "./environment.ts";
import type { EnvironmentRegistry } from "./environment-registry.ts";
import { assertRecordedTaskMatches, assertTauTaskAvailable, isTerminatedEarly, toEpisode } from "./episode.ts";
import { explainFields, summarizeDifferences } from "./explain.ts";
import { formatCount, formatValue } from "./format.ts";
import { ReplayError } from "./replay-error.ts";
import type { Rules } from "./rules.ts";

/** One factor of τ²'s reward. */
export interface RewardComponent {
  name: ComponentName;
  /** Whether the task's `reward_basis` lists the component. */
  inRewardBasis: boolean;
  /** The result of each check, in task order. It is null for a check that a model has not judged yet. */
  checks: (boolean | null)[];
  /** The statement of each check, if a model must judge them. Otherwise it is empty. */
  statements: string[];
  /** Returns a short description of the failed checks. */
  getSummary(): string;
  /** Returns the evidence for the failed checks. */
  getEvidence(): Evidence[];
}

/** The components of τ²'s reward for one run. */
export interface Reward {
  /** Empty if `terminatedEarly` is set, because τ² checks nothing for such a run. */
  components: RewardComponent[];
  /** Whether the run was stopped before it finished, which makes the reward 0. */
  terminatedEarly: boolean;
  /** Evidence for the first call that replay does not reproduce. */
  divergence?: Evidence;
  /** Evidence for the first environment assertion that threw. */
  assertionError?: Evidence;
}

/** Returns false if any of `checks` failed, null if any other is not judged yet, and true otherwise. */
export function isMet(checks: (boolean | null)[]): boolean | null {
  if (checks.includes(false)) return false;
  return checks.includes(null) ? null : true;
}

/** Returns whether `reward` is 1, or null if that depends on a check that a model has not judged yet. */
export function isRewarded(reward: Reward): boolean | null {
  if (reward.terminatedEarly) return false;
  return isMet(reward.components.flatMap((component) => (component.inRewardBasis ? component.checks : [])));
}

export function isTauTask({ shape }: Task): boolean {
  return shape === "tau2" || shape === "tau1";
}

function requiresReplay(criteria: Criteria): boolean {
  return Boolean(criteria.actions || criteria.env_assertions);
}

/**
 * Computes τ²'s reward for `run` in its environment from `registry`, without calling a model.
 * Throws if the run has no reward; `catchReplayError` converts that exception to a verdict.
 */
export function computeReward(run: Run, registry: EnvironmentRegistry): Reward {
  assertTauTaskAvailable(run, registry);
  if (!isTauTask(run.task)) throw new ReplayError("skip", "not-tau2", "The run's task is not a τ-bench or τ² task.");
  const rules = registry.getRules(run);
  if (rules.unsupported) throw rules.unsupported;
  const environment = registry.getEnvironment(run);
  if (isTerminatedEarly(run)) return { components: [], terminatedEarly: true };
  if (!run.has_transcript && run.format !== "tau2") {
    throw new ReplayError("skip", "no-transcript", "The run has no calls to replay.");
  }
  assertRecordedTaskMatches(run);
  const criteria = getCriteria(run.task);
  const episode = requiresReplay(criteria) ? toEpisode(run, rules) : { criteria, calls: run.calls, solo: false };
  const reward = computeEpisodeReward(environment, episode, () => run.turns, rules);
  if (reward.assertionError) {
    const reason = "An assertion threw, and τ² gives such a run no reward.";
    throw new ReplayError("error", "assertion-threw", reason, reward.assertionError);
  }
  return reward;
}

/** Computes the reward of `episode` in `environment`. `getTurns` is called only if the task has required strings. */
export function computeEpisodeReward(
  environment: Environment,
  episode: Episode,
  getTurns: () => Turn[],
  rules: Rules,
): Reward {
  const { criteria, calls } = episode;
  // τ-bench v1 does not send the user the text of a message that has a tool call.
  const isSent = (turn: Turn): boolean => rules.version !== "tau1" || turn.calls.length === 0;
  const replay = requiresReplay(criteria) ? environment.replayEpisode(episode) : undefined;
  const differences = replay ? findDifferences(environment.getGoldState(criteria), replay.simulator.state) : [];
  const assertionResults = replay ? checkAssertions(environment, criteria, replay.simulator) : [];
  const components: RewardComponent[] = [
    {
      name: "DB",
      inRewardBasis: criteria.reward_basis.includes("DB"),
      checks: [differences.length === 0],
      statements: [],
      getSummary: () => summarizeDifferences(differences),
      getEvidence: () => explainFields(environment, episode, differences),
    },
    createComponent("ENV_ASSERTION", criteria, {
      items: assertionResults,
      checkItem: ({ passed }) => passed,
      describeFailure: describeAssertion,
    }),
    createComponent("ACTION", criteria, {
      items: criteria.actions ?? [],
      checkItem: (action) => calls.some((call) => matchesAction(call, action)),
      describeFailure: (action) => describeMissingAction(action, calls),
    }),
    createComponent("COMMUNICATE", criteria, {
      items: criteria.communicate_info ?? [],
      checkItem: (requiredText) =>
        rules.judgesCommunication
          ? null
          : getTurns().some((turn) => isSent(turn) && containsRequiredText(turn, requiredText)),
      toStatement: (requiredText) =>
        `At some point, the agent communicates this to the user, in any wording, notation or language: ${requiredText}`,
      describeFailure: describeMissingText,
    }),
    createComponent("NL_ASSERTION", criteria, {
      items: criteria.nl_assertions ?? [],
      checkItem: () => null,
      toStatement: (assertion) => assertion,
      describeFailure: (assertion) => ({ turn: null, message: assertion }),
    }),
  ];
  const firstError = assertionResults.find(({ errorMessage }) => errorMessage);
  return {
    components: components.filter(({ inRewardBasis, checks }) => inRewardBasis || checks.length > 0),
    terminatedEarly: false,
    divergence: replay?.divergence,
    assertionError: firstError && describeAssertion(firstError),
  };
}

interface ComponentChecks<Item> {
  items: Item[];
  checkItem(item: Item): boolean | null;
  /** Returns the statement that a model judges if `checkItem` returns null. */
  toStatement?(item: Item): string;
  describeFailure(item: Item): Evidence;
}

/** Creates the component `name`, with one check for each of `items`. */
function createComponent<Item>(
  name: ComponentName,
  criteria: Criteria,
  { items, checkItem, toStatement, describeFailure }: ComponentChecks<Item>,
): RewardComponent {
  const checks = items.map(checkItem);
  const getFailedItems = (): Item[] => items.filter((_, index) => checks[index] === false);
  return {
    name,
    inRewardBasis: criteria.reward_basis.includes(name),
    checks,
    statements: toStatement && checks.includes(null) ? items.map(toStatement) : [],
    getSummary: () => `${getFailedItems().length} of ${formatCount(checks.length, "check", "checks")} failed`,
    getEvidence: () => getFailedItems().map(describeFailure),
  };
}

/**
 * Returns whether `call` matches the gold `action`. Without `compare_args`, τ² compares only the arguments that the
 * call has, so a call with no arguments matches.
 */
function matchesAction(call: Call, action: Action): boolean {
  if (call.name !== action.name) return false;
  const args = call.arguments;
  if (!isObject(args)) return false;
  const keys = action.compare_args ?? Object.keys(args);
  return keys.every((key) => isPythonEqual(getOwnProperty(args, key), getOwnProperty(action.arguments, key)));
}

function describeMissingAction({ name, arguments: expected }: Action, calls: Call[]): Evidence {
  const lastCall = calls.findLast((call) => call.name === name);
  if (!lastCall) {
    return { turn: null, message: `${name} was never called; expected ${formatValue(expected)}.`, expected };
  }
  return {
    turn: lastCall.turn,
    message: `${name} was never called with ${formatValue(expected)}.`,
    call: { name, arguments: lastCall.arguments },
    expected,
    got: lastCall.arguments,
  };
}
