import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import type { Call } from "../../../model/trajectory.ts";
import { isObject, type Json, type JsonObject } from "../../../util/json.ts";
import type { CallSummary } from "../../queries/source.ts";
import { joinClasses, toText } from "../ui/format.ts";
import { Arguments } from "./Arguments.tsx";
import { TextOptionsContext } from "./highlights.ts";
import { FoldedText, isPatch, PreformattedText } from "./Text.tsx";

/** A longer output of a command is folded, unless a check in it failed. */
const MAX_OPEN_OUTPUT_LINES = 8;
const MAX_OPEN_OUTPUT_LENGTH = 800;
/** The header that Codex puts before the output of a command that has ended. */
const OUTPUT_HEADER = /^(?:(?:Chunk ID|Wall time|Exit code|Process exited|Original token count)\b.*\n){1,6}Output:\n?/;
const CHECK_CLASSES = { passed: "pass", failed: "fail", unknown: "skip" };

export function CheckBadge({ check }: { check: CallSummary["checks"][number] }): JSX.Element {
  return (
    <span class={`badge ${CHECK_CLASSES[check.outcome]}`} title={`${check.runner}: ${check.evidence}`}>
      {check.check} {check.outcome}
    </span>
  );
}

/** Returns `result` with its JSON indented, or with the `output` of a shell call's JSON envelope as plain text. */
function formatResult(result: string, isShell: boolean): string {
  // `JSON.parse` would round a number with more than 15 digits.
  if (!/^[[{]/.test(result) || /\d{16}/.test(result)) return result;
  try {
    const value: Json = JSON.parse(result);
    if (!isShell || !isObject(value) || typeof value.output !== "string") return toText(value, 2);
    const { output, ...metadata } = value;
    return Object.keys(metadata).length > 0 ? `${output}\n${toText(metadata)}` : toText(output);
  } catch {
    return result;
  }
}

/** Returns the arguments of `call` by name, without the one that holds `command`. */
function getOtherArguments({ arguments: value }: Call, command: string | undefined): JsonObject {
  const fields = isObject(value) ? value : { input: value };
  const isCommand = ([name, item]: [string, Json]): boolean =>
    command !== undefined && (item === command || (name === "command" && Array.isArray(item)));
  return Object.fromEntries(Object.entries(fields).filter((entry) => !isCommand(entry)));
}

function CallResult({ call, summary }: { call: Call; summary: CallSummary | undefined }): JSX.Element {
  const { isRaw } = useContext(TextOptionsContext);
  if (call.result === null) return <p class="no-result">No result was recorded</p>;
  const isShell = summary?.command !== undefined;
  // The header is redundant only if the importer has read the exit code from it.
  const output = call.exit_code === undefined ? call.result : call.result.replace(OUTPUT_HEADER, "");
  const text = isRaw ? call.result : formatResult(output, isShell);
  if (text === "") return <p class="no-result">{call.error ? "Error, with no output" : "No output"}</p>;
  const isShort = text.length <= MAX_OPEN_OUTPUT_LENGTH && text.split("\n").length <= MAX_OPEN_OUTPUT_LINES;
  const isOpen =
    (isShort && (isShell || call.error === true)) || summary?.checks.some(({ outcome }) => outcome === "failed");
  const title = isShell ? "Output" : "Result";
  return <FoldedText title={call.error ? "Error" : title} text={text} defaultOpen={isOpen} />;
}

interface ToolCallProps {
  call: Call;
  summary: CallSummary | undefined;
  isCited: boolean;
}

export function ToolCall({ call, summary, isCited }: ToolCallProps): JSX.Element {
  const command = summary?.command;
  return (
    <div class={joinClasses("call", command !== undefined && "shell", isCited && "cited", call.error && "failed")}>
      <code>
        <b>{call.name}</b>
      </code>{" "}
      {summary?.checks.map((check, index) => (
        <CheckBadge key={index} check={check} />
      ))}
      {Boolean(call.exit_code) && <span class="badge fail">exit code {call.exit_code}</span>}
      <Arguments value={getOtherArguments(call, command)} />
      {command !== undefined && (
        <div class={joinClasses(!isPatch(command) && "command")}>
          <PreformattedText text={command} />
        </div>
      )}
      <CallResult call={call} summary={summary} />
    </div>
  );
}
