import type { ParsedScript, SyntaxNode, Word, WordPart } from "unbash";
import { UNRESOLVED } from "../types.ts";

/** What word expansion needs from the interpreter. */
export interface ExpansionScope {
  /** Returns the value of a variable, or undefined if it is not known. */
  getVariable(name: string): string | undefined;
  /** Records the commands of a substitution, and returns its output. */
  runSubstitution(script: ParsedScript | undefined): string;
  /** Records the commands of the substitutions inside `node`. */
  visitChildren(node: SyntaxNode): void;
}

/** Separates the fields of an expanded word. A shell word cannot contain it. */
export const FIELD_SEPARATOR = "\0";
const MAX_BRACE_ALTERNATIVES = 64;

/** Returns the fields that `word` expands to. A glob is kept, with `*` for each of its wildcards. */
export function expandWord(word: Word, scope: ExpansionScope): string[] {
  if (!word.parts) return [word.value];
  let alternatives = [""];
  for (const part of word.parts) {
    const maxCount = MAX_BRACE_ALTERNATIVES / alternatives.length;
    const texts =
      part.type === "BraceExpansion" ? expandBraces(part, scope, maxCount) : [expandPart(part, scope, true)];
    const prefixes = alternatives;
    alternatives = [];
    for (const prefix of prefixes) for (const text of texts) alternatives.push(prefix + text);
  }
  const isQuoted = word.parts.some((part) => part.type.endsWith("Quoted")) && word.text !== '"$@"';
  const expansion = alternatives.join(FIELD_SEPARATOR);
  // `split` is slow even if there is no separator.
  const fields = expansion.includes(FIELD_SEPARATOR) ? expansion.split(FIELD_SEPARATOR) : [expansion];
  return isQuoted ? fields : fields.filter((field) => field !== "");
}

/** Returns the expansion of `parts` without field splitting, as in an assignment or between double quotes. */
export function expandParts(parts: readonly WordPart[], scope: ExpansionScope): string {
  return parts.map((part) => expandPart(part, scope, false)).join("");
}

/** Returns the expansion of `word` as one string. */
export function expandText(word: Word, scope: ExpansionScope): string {
  return word.parts ? expandParts(word.parts, scope).replaceAll(FIELD_SEPARATOR, " ") : word.value;
}

function expandBraces(part: WordPart, scope: ExpansionScope, maxCount: number): string[] {
  const items = part.text.slice(1, -1).split(",");
  const isPlain = items.length > 1 && items.length <= maxCount && !/[{$`"'\\]/.test(items.join(""));
  return isPlain ? items : [expandPart(part, scope, true)];
}

function expandPart(part: WordPart, scope: ExpansionScope, isSplit: boolean): string {
  const split = (text: string): string => (isSplit ? text.replace(/\s+/g, FIELD_SEPARATOR) : text);
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return part.value;
    case "DoubleQuoted":
    case "LocaleString":
      return expandParts(part.parts, scope);
    case "SimpleExpansion":
      return split(scope.getVariable(part.text.slice(1)) ?? UNRESOLVED);
    case "CommandExpansion":
      return split(scope.runSubstitution(part.script).trimEnd());
    case "ProcessSubstitution":
      scope.runSubstitution(part.script);
      return "/dev/fd/63";
    case "ParameterExpansion": {
      scope.visitChildren(part);
      const value = part.prefix ? undefined : scope.getVariable(part.parameter);
      const keepsValue =
        !part.operation || (part.operation.type === "Default" && !part.operation.operator.includes("+"));
      const isWhole = !part.index || part.index.text === "@";
      return split(value && keepsValue && isWhole ? value : UNRESOLVED);
    }
    case "BraceExpansion":
      scope.visitChildren(part);
      return /^\{\d+\.\.\d+\}$/.test(part.text) ? "*" : UNRESOLVED;
    default:
      // A glob or a number, neither of which contains a slash.
      scope.visitChildren(part);
      return "*";
  }
}
