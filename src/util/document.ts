// Reads the JSON, YAML and TOML files that users write, with errors that name the file and the position.
import { readFileSync } from "node:fs";
import { getErrorMessage, InputError } from "./errors.ts";
import { isExactNumber, parseJsonLossless } from "./json.ts";
import { findDuplicateKeyError, findJsonSyntaxError } from "./json-syntax-errors.ts";

const FILE_ERROR_MESSAGES: Record<string, string> = {
  ENOENT: "no such file or directory",
  ENOTDIR: "no such file or directory",
  EISDIR: "is a directory, not a file",
  EACCES: "permission denied",
};

/** Longer JSON is machine-generated, so a second pass to find duplicate keys is not worth its time. */
const MAX_DUPLICATE_KEY_CHECK_LENGTH = 2 ** 19;

export const NOT_UTF8 = "not UTF-8 text; save it as UTF-8";

/** Returns a short description of `error` if it has a common file system error code, and its message otherwise. */
export function describeFileError(error: unknown): string {
  return FILE_ERROR_MESSAGES[(error as NodeJS.ErrnoException).code ?? ""] ?? getErrorMessage(error);
}

/** Converts `error`, thrown while accessing `path`, to an `InputError` that names the path. */
export function createFileError(path: string, error: unknown): InputError {
  return new InputError(`${path}: ${describeFileError(error)}`);
}

/** Returns the content of the file at `path`, or throws an `InputError`. */
export function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw createFileError(path, error);
  }
}

/** Decodes `bytes` as UTF-8, or throws an `InputError` that names `path`. */
export function decodeText(bytes: Uint8Array, path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new InputError(`${path}: ${NOT_UTF8}`);
  }
}

/** Reads and parses the JSON, YAML or TOML file at `path`. */
export function readDocument(path: string): unknown {
  return parseDocument(decodeText(readBytes(path), path), path);
}

/** Parses `text` as YAML or TOML if `path` has that extension, and as JSON otherwise. */
export function parseDocument(text: string, path: string): unknown {
  try {
    if (/\.ya?ml$/i.test(path)) return parseYaml(text);
    if (/\.toml$/i.test(path)) return parseToml(text);
    return parseStrictJson(text);
  } catch (error) {
    const [firstLine = ""] = getErrorMessage(error).split("\n");
    throw new InputError(`${path}: ${firstLine.replace(/:$/, "")}`);
  }
}

function parseStrictJson(text: string): unknown {
  let data: unknown;
  try {
    data = parseJsonLossless(text);
  } catch (error) {
    throw new SyntaxError(findJsonSyntaxError(text) ?? getErrorMessage(error));
  }
  const duplicateKeyError = text.length < MAX_DUPLICATE_KEY_CHECK_LENGTH && findDuplicateKeyError(text, data);
  if (duplicateKeyError) throw new SyntaxError(duplicateKeyError);
  return data;
}

// The TOML and YAML parsers load on first use, because most commands need neither.
function parseToml(text: string): unknown {
  const toml = require("smol-toml") as typeof import("smol-toml");
  try {
    return toml.parse(text);
  } catch (error) {
    throw error instanceof toml.TomlError ? new SyntaxError(`line ${error.line}: ${error.message}`) : error;
  }
}

function parseYaml(text: string): unknown {
  const yaml = require("yaml") as typeof import("yaml");
  const document = yaml.parseDocument(text.replace(/\r(?!\n)/g, "\n"), {
    merge: true,
    stringKeys: true,
    intAsBigInt: true,
  });
  if (document.errors[0]) throw document.errors[0];
  yaml.visit(document, {
    Scalar(_key, node, ancestors) {
      const parent = ancestors.at(-1);
      const isFloatId = yaml.isPair(parent) && /(^|_)id$/.test(String(parent.key)) && typeof node.value === "number";
      const hasLeadingZero = /^0\d+$/.test(node.source ?? "");
      // IDs keep their source text, so that 007 differs from 7, and 4.10 from 4.1.
      node.value = isFloatId || hasLeadingZero ? node.source : convertBigInt(node.value);
    },
  });
  return document.toJS();
}

/** Converts a bigint `value` to a number, or to a string if that would lose digits. Other values are unchanged. */
export function convertBigInt(value: unknown): unknown {
  if (typeof value !== "bigint") return value;
  return isExactNumber(String(value)) ? Number(value) : String(value);
}
