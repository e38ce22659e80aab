import * as z from "zod";
import type { Task } from "../model/task.ts";
import { isObject, type Json, type JsonObject } from "../util/json.ts";
import type { InitializationData } from "./domain.ts";
import { ReplayError } from "./replay-error.ts";

const COMPONENT_NAMES = ["DB", "ENV_ASSERTION", "ACTION", "COMMUNICATE", "NL_ASSERTION"] as const;
export type ComponentName = (typeof COMPONENT_NAMES)[number];
export type Requestor = "assistant" | "user";

/** A gold action, or a tool call in a task's message history. */
export interface Action {
  name: string;
  arguments: JsonObject;
  requestor: Requestor;
  compare_args?: string[] | null;
}

/** An initialization action or an environment assertion of a task. */
export interface FunctionCall {
  env_type: Requestor;
  func_name: string;
  arguments: JsonObject;
  assert_value: boolean;
}

/** The initial state and evaluation criteria of a task, in τ²'s schema. An absent list differs from an empty one. */
export interface Criteria {
  actions?: Action[] | null;
  env_assertions?: FunctionCall[] | null;
  communicate_info?: string[] | null;
  nl_assertions?: string[] | null;
  reward_basis: ComponentName[];
  expected_state?: Json;
  initial_state?: {
    initialization_data?: InitializationData | null;
    initialization_actions?: FunctionCall[] | null;
    message_history?: { role: string; content?: string | null; tool_calls?: Action[] | null }[] | null;
  } | null;
}

function createCriteriaSchema(): z.ZodType<Criteria> {
  const object = z.custom<JsonObject>(isObject, "expected an object");
  const requestor = z.enum(["assistant", "user"]).default("assistant");
  const strings = z.array(z.string()).nullish();
  const action = z.object({ name: z.string(), arguments: object.default({}), requestor, compare_args: strings });
  const actions = z.array(action).nullish();
  const functionCall = z.object({
    env_type: requestor,
    func_name: z.string(),
    arguments: object.default({}),
    assert_value: z.boolean().default(true),
  });
  const functionCalls = z.array(functionCall).nullish();
  const message = z.object({ role: z.string(), content: z.string().nullish(), tool_calls: actions });
  const initialState = z.object({
    initialization_data: z.object({ agent_data: object.nullish(), user_data: object.nullish() }).nullish(),
    initialization_actions: functionCalls,
    message_history: z.array(message).nullish(),
  });
  return z.object({
    actions,
    env_assertions: functionCalls,
    communicate_info: strings,
    nl_assertions: strings,
    reward_basis: z.array(z.enum(COMPONENT_NAMES)).default(["DB", "COMMUNICATE"]),
    expected_state: z.custom<Json>().optional(),
    initial_state: initialState.nullish(),
  });
}

/** Converts a τ-bench v1 task's criteria to τ²'s schema. An action's arguments are in `kwargs` or `arguments`. */
function convertTau1Criteria({ actions = [], outputs }: JsonObject): object {
  const convertAction = (action: Json): Json =>
    isObject(action) ? { arguments: action.kwargs ?? {}, ...action } : action;
  return { actions: Array.isArray(actions) ? actions.map(convertAction) : actions, communicate_info: outputs };
}

let criteriaSchema: z.ZodType<Criteria> | undefined;
const criteriaCache = new WeakMap<Task, Criteria>();

/**
 * Returns the validated criteria of `task`, or throws a `ReplayError` if they are malformed.
 * The same task always yields the same object, so the result can be a cache key.
 */
export function getCriteria(task: Task): Criteria {
  const cached = criteriaCache.get(task);
  if (cached) return cached;
  criteriaSchema ??= createCriteriaSchema();
  const input =
    task.shape === "tau1"
      ? convertTau1Criteria(task.criteria)
      : { ...task.criteria, initial_state: task.setup.initial_state };
  const { data, error } = criteriaSchema.safeParse(input, { jitless: true });
  if (error) {
    const [issue] = error.issues;
    throw new ReplayError("error", "bad-task", `Task ${task.id}: ${issue?.path.join(".")}: ${issue?.message}.`);
  }
  criteriaCache.set(task, data);
  return data;
}
