import type { OptionalJson } from "../compare.ts";
import { defineTool, type Tool, throwToolError } from "../domain.ts";
import type { RulesVersion } from "../rules.ts";
import { caseFold, parseString } from "./python.ts";

export const transferToHumanTool: Tool<unknown> = defineTool(["summary"]);

export const thinkTool: Tool<unknown> = defineTool(["thought"]);

export const calculateTool: Tool<unknown> = defineTool(["expression"], (_, { expression }) => {
  if (/[^\d+\-*/(). ]/.test(parseString(expression))) {
    throwToolError(`expression ${JSON.stringify(expression)} contains non-arithmetic characters`);
  }
});

/** The currency of a localized τ² 2.0 database. */
export interface Currency {
  code: string;
  /** The factor by which each fee in US dollars is multiplied. */
  scale: number;
}

/** Selects one variant of a built-in domain. */
export interface DomainVariant {
  version: RulesVersion;
  currency?: Currency;
}

/** Converts an argument with `parseValue`, as τ²'s data models do. τ-bench v1 has none, and stores `value` as is. */
export function convertArgument<Value>(
  { version }: DomainVariant,
  value: OptionalJson,
  parseValue: (value: OptionalJson) => Value,
): Value {
  return version === "tau1" ? (value as Value) : parseValue(value);
}

/** Returns `text` without surrounding whitespace, accents or case, as τ² 2.0 compares names and IDs. */
export function foldText(text: string): string {
  return caseFold(
    text
      .trim()
      .normalize("NFD")
      .replace(/[\u0300-\u036f]/g, ""),
  );
}
