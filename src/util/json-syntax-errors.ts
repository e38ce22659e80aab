// Locates errors in JSON files. JSON.parse reports no position for many syntax errors, and accepts duplicate keys.
import { createRequire } from "node:module";
import type { JSONVisitor } from "jsonc-parser";

type JsoncParser = typeof import("jsonc-parser");

const require = createRequire(import.meta.url);
const loadParser = (): JsoncParser => require("jsonc-parser");

const MAX_TOKEN_LENGTH = 20;
const MAX_KEY_LENGTH = 80;

/** Messages by jsonc-parser's error code. */
const SYNTAX_ERROR_MESSAGES: Record<string, string> = {
  InvalidNumberFormat: "invalid number",
  PropertyNameExpected: "expected a key in double quotes",
  ValueExpected: "expected a value",
  ColonExpected: 'expected ":"',
  CommaExpected: 'expected "," or a closing bracket',
  CloseBraceExpected: 'expected "}"',
  CloseBracketExpected: 'expected "]"',
  EndOfFileExpected: "unexpected text after the end of the document",
  InvalidCommentToken: "JSON allows no comments",
  UnexpectedEndOfComment: "JSON allows no comments",
  UnexpectedEndOfString: "unterminated string",
  UnexpectedEndOfNumber: "incomplete number",
  InvalidUnicode: "invalid Unicode escape in a string",
  InvalidEscapeCharacter: "invalid escape sequence in a string",
  InvalidCharacter: "unescaped control character in a string",
};

/** Thrown by a visitor to stop the parser at the first error. `line` and `column` are 0-based. */
class LocatedError extends Error {
  constructor(line: number, column: number, message: string) {
    super(`line ${line + 1}, column ${column + 1}: ${message}`);
  }
}

/** Parses `text` with `visitor`, and returns the message of the `LocatedError` that the visitor throws, if any. */
function findFirstError(text: string, visitor: JSONVisitor): string | undefined {
  try {
    loadParser().visit(text, visitor, { disallowComments: true });
  } catch (error) {
    if (error instanceof LocatedError) return error.message;
    // The parser is recursive, so very deep nesting overflows the stack. Callers check the depth themselves.
    if (!(error instanceof RangeError)) throw error;
  }
  return undefined;
}

/** Returns the line, column and cause of the first syntax error in `text`, or undefined if none is found. */
export function findJsonSyntaxError(text: string): string | undefined {
  if (text.trim() === "") return "the file is empty";
  let lastSeparator = { offset: 0, line: 0, column: 0 };
  return findFirstError(text, {
    onSeparator(_character, offset, _length, line, column) {
      lastSeparator = { offset, line, column };
    },
    onError(code, offset, length, line, column) {
      if (/^,\s*[\]}]$/.test(text.slice(lastSeparator.offset, offset + length))) {
        throw new LocatedError(lastSeparator.line, lastSeparator.column, "JSON allows no comma after the last item");
      }
      const token = text.slice(offset, offset + Math.min(length, MAX_TOKEN_LENGTH));
      throw new LocatedError(line, column, describeSyntaxError(loadParser().printParseErrorCode(code), token));
    },
  });
}

function describeSyntaxError(codeName: string, token: string): string {
  if (token.startsWith("#")) return "JSON allows no comments";
  return SYNTAX_ERROR_MESSAGES[codeName] ?? `${token} is not JSON; a string needs double quotes`;
}

/** Returns the number of keys of all objects in `root`. */
function countKeys(root: unknown): number {
  let keyCount = 0;
  const values = [root];
  for (const value of values) {
    if (typeof value !== "object" || value === null) continue;
    const members = Object.values(value);
    if (!Array.isArray(value)) keyCount += members.length;
    for (const member of members) values.push(member);
  }
  return keyCount;
}

/**
 * Returns the line and column of the first duplicate key in `text`, which parses to `value`, or else undefined.
 * JSON.parse keeps only the last value, so a task that is listed twice would silently lose rules.
 */
export function findDuplicateKeyError(text: string, value: unknown): string | undefined {
  // Each key ends with a match, so the slow search is needed only if there are more matches than parsed keys.
  if ((text.match(/"\s*:/g)?.length ?? 0) === countKeys(value)) return undefined;
  const keysByDepth: Set<string>[] = [];
  return findFirstError(text, {
    onObjectBegin() {
      keysByDepth.push(new Set());
    },
    onObjectEnd() {
      keysByDepth.pop();
    },
    onObjectProperty(key, _offset, _length, line, column) {
      const keys = keysByDepth.at(-1);
      if (keys?.has(key)) {
        throw new LocatedError(line, column, `the key ${JSON.stringify(key.slice(0, MAX_KEY_LENGTH))} is given twice`);
      }
      keys?.add(key);
    },
  });
}
