import { stripVTControlCharacters } from "node:util";
import { isObject, type Json } from "../../util/json.ts";
import type { ActionCall } from "../types.ts";

/** What a result says about a process. */
export interface ProcessResult {
  output: string;
  /** `failure` is a nonzero exit code or an error. `unknown` includes a process that is still running. */
  exit: "success" | "failure" | "unknown";
  exitCode: number | undefined;
  /** Whether the process was still running. */
  isRunning: boolean;
  /** The ID that later calls poll the process by. */
  processId: string | undefined;
  /** The file that a background process writes its output to. */
  outputFile: string | undefined;
  /** Whether the process was denied, interrupted or timed out, so that its exit code says nothing of its work. */
  isAborted: boolean;
}

/** The length of the start and of the end of a result in which a harness's own lines are searched. */
const ENVELOPE_LENGTH = 600;
const HEADER_EXIT_CODE = /^(?:Error: )?(?:Process exited with code|Exit code:?|<returncode>|<exit_code>) ?(-?\d+)/m;
const FOOTER_EXIT_CODE = new RegExp(
  String.raw`^(?:\[(?:The c|C)ommand (?:finished|completed) with exit code|Command exited with code|` +
    String.raw`\[Process exited with code|Exit Code:|<(?:exited|shellId: \S+ completed) with exit code|` +
    String.raw`<exit_code>) ?(-?\d+)`,
  "m",
);
const RUNNING = new RegExp(
  "^(?:Process running with session ID|Command running in background with ID:|" +
    String.raw`Command (?:was manually backgrounded|did not complete).{0,100}\bID:|` +
    String.raw`<command (?:started in (?:detached )?background )?with (?:shell|session)Id:) ([\w-]+)|` +
    String.raw`^<status>running<|^\[The command (?:has no new output|timed out after)`,
  "m",
);
const ABORTED = new RegExp(
  "^(?:<tool_use_error>|The user doesn't want to|Permission (?:to use|for this)|" +
    String.raw`\[Request interrupted|(?:Error: )?Command (?:timed out|aborted|was aborted)|` +
    "<status>killed<|aborted by user|exec(?:_command)? (?:command rejected|failed)|" +
    String.raw`\S*[Hh]ook (?:error|blocked))`,
  "m",
);

/** Removes ANSI codes from `text`, and turns carriage returns into line feeds. */
function cleanOutput(text: string): string {
  const plainText = text.includes("\u001b") ? stripVTControlCharacters(text) : text;
  return plainText.includes("\r") ? plainText.replace(/\r\n?/g, "\n") : plainText;
}

/** Reads the result of a shell call or a poll. Returns undefined if none was recorded. */
export function readProcessResult(call: ActionCall): ProcessResult | undefined {
  const text = call.result;
  if (typeof text !== "string") return undefined;
  const envelope = text.startsWith("{") ? readJsonEnvelope(text) : undefined;
  const body = cleanOutput(envelope?.output ?? text);
  // Codex starts a result with a header that repeats the command.
  const headerEnd = /^(?:Command|Chunk ID|Wall time|Exit code): /.test(body) ? body.indexOf("\nOutput:") : -1;
  const header =
    headerEnd === -1 ? body.slice(0, ENVELOPE_LENGTH) : body.slice(Math.max(0, headerEnd - 300), headerEnd);
  const footer = headerEnd === -1 ? body.slice(-ENVELOPE_LENGTH) : "";
  const exitHeader = headerEnd === -1 && !header.startsWith("<") ? (header.split("\n", 1)[0] as string) : header;
  const codeText = (HEADER_EXIT_CODE.exec(exitHeader) ?? FOOTER_EXIT_CODE.exec(footer))?.[1];
  const exitCode = call.exit_code ?? envelope?.exitCode ?? (codeText === undefined ? undefined : Number(codeText));
  const running = RUNNING.exec(header) ?? RUNNING.exec(footer);
  // OpenHands reports the exit code -1 for a command that is still running.
  const isRunning = exitCode === -1 || running !== null || envelope?.processId !== undefined;
  const isAborted = ABORTED.test(header) || ABORTED.test(footer) || [124, 130, 137, 143].includes(exitCode ?? 0);
  const hasFailed = exitCode === undefined ? call.error : exitCode !== 0;
  let exit: ProcessResult["exit"] = hasFailed ? "failure" : "success";
  if (isRunning || hasFailed === undefined || hasFailed === null || (isAborted && !hasFailed)) exit = "unknown";
  return {
    output: headerEnd === -1 ? body : body.slice(headerEnd + "\nOutput:\n".length),
    exit,
    exitCode,
    isRunning,
    processId: envelope?.processId ?? running?.[1],
    outputFile: isRunning ? /Output is being written to: (\S*[^\s.])/.exec(header)?.[1] : undefined,
    isAborted,
  };
}

interface Envelope {
  output: string;
  exitCode: number | undefined;
  processId: string | undefined;
}

/** Reads a result that a harness wrote as a JSON object. Returns undefined if `text` is anything else. */
function readJsonEnvelope(text: string): Envelope | undefined {
  let value: Json;
  try {
    value = JSON.parse(text);
  } catch {
    return undefined;
  }
  if (!isObject(value)) return undefined;
  const fields = [value.value, value.success, value.failure].find(isObject) ?? value;
  const streams = [fields.output, fields.stdout, fields.stderr].filter((stream) => typeof stream === "string");
  if (streams.length === 0) return undefined;
  const metadata = isObject(fields.metadata) ? fields.metadata : {};
  const exitCode = fields.exit_code ?? fields.exitCode ?? fields.returncode ?? metadata.exit_code;
  return {
    output: streams.join("\n"),
    exitCode: typeof exitCode === "number" ? exitCode : undefined,
    processId: "chunk_id" in fields && typeof fields.session_id === "number" ? String(fields.session_id) : undefined,
  };
}

/**
 * Returns the result of each of the `processCount` shell calls in a code-mode script.
 * Returns an empty list if `text` does not contain exactly one for each.
 */
export function splitCodeModeResult(text: string, processCount: number): string[] {
  const results = text
    .split("\n")
    .filter((line) => line.startsWith("{") && /"(?:chunk_id|exit_code)"/.test(line.slice(0, 100)));
  if (results.length === processCount) return results;
  return processCount === 1 ? [text] : [];
}
