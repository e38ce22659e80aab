// τ² derives the ID of each new record from the Python text of the call's arguments.
import { hash } from "node:crypto";
import { isObject, type Json } from "../../../util/json.ts";
import { formatFloat } from "../python.ts";
import type { BankingContext } from "./tool.ts";

function formatNumber(value: number, { hasFloatArguments }: BankingContext): string {
  return hasFloatArguments || !Number.isInteger(value) ? formatFloat(value) : `${value}`;
}

/** Returns Python's `str(value)`. */
export function toPythonText(value: Json, context: BankingContext): string {
  if (typeof value === "string") return value;
  if (typeof value === "number") return formatNumber(value, context);
  if (typeof value === "boolean") return value ? "True" : "False";
  if (value === null) return "None";
  const formatItem = (item: Json): string => (typeof item === "string" ? `'${item}'` : toPythonText(item, context));
  if (Array.isArray(value)) return `[${value.map(formatItem).join(", ")}]`;
  return `{${Object.entries(value)
    .map(([key, item]) => `'${key}': ${formatItem(item)}`)
    .join(", ")}}`;
}

/** Returns Python's `json.dumps(value, sort_keys=True)`. */
export function toPythonJson(value: Json, context: BankingContext): string {
  if (typeof value === "number") return formatNumber(value, context);
  if (Array.isArray(value)) return `[${value.map((item) => toPythonJson(item, context)).join(", ")}]`;
  if (isObject(value)) {
    const formatMember = (key: string): string =>
      `${toPythonJson(key, context)}: ${toPythonJson(value[key] as Json, context)}`;
    return `{${Object.keys(value).sort().map(formatMember).join(", ")}}`;
  }
  return JSON.stringify(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Returns the first `length` hexadecimal digits of the SHA-256 of `parts`, joined by colons. */
export function computeId(context: BankingContext, length: number, ...parts: Json[]): string {
  const seed = parts.map((part) => toPythonText(part, context)).join(":");
  return hash("sha256", seed, "hex").slice(0, length);
}
