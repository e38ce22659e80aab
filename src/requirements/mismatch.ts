// Describes how a call differs from the one that a rule requires.
import type { ErrorObject } from "ajv";
import type { Action } from "../actions/index.ts";
import type { Json, JsonObject } from "../util/json.ts";
import type { CompiledRule } from "./compile.ts";

const MAX_TEXT_LENGTH = 160;

export function truncateText(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}…` : text;
}

function formatValue(value: unknown): string {
  return truncateText(JSON.stringify(value) ?? "missing");
}

/** Returns `value`, or its truncated JSON if it is too long for evidence. */
export function abbreviateValue(value: unknown): Json {
  const text = JSON.stringify(value, (_key, item) => (typeof item === "bigint" ? Number(item) : item)) ?? "null";
  return text.length > MAX_TEXT_LENGTH ? truncateText(text) : JSON.parse(text);
}

/** Formats the values that a `when` expression read, as in `args.amount is 300`. */
export function formatValues(values: JsonObject): string {
  return Object.entries(values)
    .map(([expression, value]) => `${expression} is ${JSON.stringify(value)}`)
    .join(", ");
}

/** Returns the last command that runs the program of `rule` and lacks the fewest of its words, if none matches. */
export function findNearestCommand(
  { target, targetMatcher }: CompiledRule,
  actions: Action[],
): { turn: number; text: string; differences: string[] } | undefined {
  if (actions.some((action) => targetMatcher?.(action) === "match")) return undefined;
  const [program, ...words] = target.pattern.trim().split(/\s+/);
  const candidates = actions.flatMap((action) => {
    if (action.kind !== "command" || action.program !== program) return [];
    const differences = words.filter((word) => !action.args.includes(word)).map((word) => `${word} is missing`);
    return { turn: action.turn, text: truncateText(action.text), differences };
  });
  return candidates.sort((a, b) => b.differences.length - a.differences.length).at(-1);
}

/** Describes `error`, from a validator that was compiled with the option `verbose`. */
export function describeArgumentError({ instancePath, keyword, params, message, data }: ErrorObject): string {
  const path = instancePath.slice(1).replaceAll("/", ".");
  if (keyword === "required") return `${path ? `${path}.` : ""}${params.missingProperty} is missing`;
  const actual = `${path || "the input"} is ${formatValue(data)}`;
  if (keyword === "const") return `${actual}, expected ${formatValue(params.allowedValue)}`;
  if (keyword === "enum") return `${actual}, expected one of ${formatValue(params.allowedValues)}`;
  return `${actual}, but ${message}`;
}
