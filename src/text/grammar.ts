// Builds regular expressions that match a sentence's `plain` text.

/** Returns a group that matches any of the white-space-separated `alternatives`, in which `_` is a space. */
export function anyOf(alternatives: string): string {
  return `(?:${alternatives.trim().split(/\s+/).join("|").replaceAll("_", " ")})`;
}

/** Returns whether `pattern` has a `|` outside all groups and character classes. */
function hasTopLevelAlternation(pattern: string): boolean {
  let depth = 0;
  for (const token of pattern.match(/\\.|\[(?:\\.|[^\]\\])*\]|[(|)]/g) ?? []) {
    if (token === "(") depth++;
    else if (token === ")") depth--;
    else if (token === "|" && depth === 0) return true;
  }
  return false;
}

/** V8 compiles a pattern to machine code at once, without the slower bytecode step, if its first input is this long. */
const EAGER_COMPILATION_LENGTH = 1000;

/** Joins the `patterns` that start with the same anchor, so that V8 tests the anchor once at each position. */
function compilePatterns(patterns: string[]): RegExp[] {
  const suffixesByAnchor = new Map<string, string[]>();
  for (const pattern of patterns) {
    const anchor = hasTopLevelAlternation(pattern) ? "" : (/^(?:\^|\\b)/.exec(pattern)?.[0] ?? "");
    suffixesByAnchor.set(anchor, [...(suffixesByAnchor.get(anchor) ?? []), pattern.slice(anchor.length)]);
  }
  return [...suffixesByAnchor].map(([anchor, suffixes]) => {
    const expression = new RegExp(`${anchor}(?:${suffixes.join("|")})`);
    expression.test("~".repeat(EAGER_COMPILATION_LENGTH));
    return expression;
  });
}

/** Returns a function that tests whether any of `patterns` matches. It compiles them on its first call. */
export function matcher(...patterns: string[]): (plain: string) => boolean {
  let expressions: RegExp[] | undefined;
  return (plain) => {
    expressions ??= compilePatterns(patterns);
    return expressions.some((expression) => expression.test(plain));
  };
}

/** Returns a pattern for up to `maxLength` characters. The bound keeps matching linear in time. */
export function gap(maxLength: number): string {
  return `.{0,${maxLength}}?`;
}
