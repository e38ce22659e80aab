import { createBoundedCache } from "../../util/cache.ts";
import { isObject, type Json, type JsonObject } from "../../util/json.ts";
import { isListed, splitList } from "../options.ts";
import { readPatch } from "../patch.ts";
import { type FileChange, mayBeDirectory } from "../paths.ts";
import { UNRESOLVED } from "../types.ts";

/** What a tool call asks for. */
export type ToolRequest =
  | {
      type: "shell";
      command: string | string[];
      directory?: string | undefined;
      isPersistent: boolean;
      isBackground: boolean;
    }
  /** Reads the output of a running process, after writing `input` to it. */
  | { type: "poll"; processId: string | undefined; input: string }
  | { type: "files"; changes: FileChange[] }
  /** Runs code in a language other than the shell's. */
  | { type: "code"; code: string }
  /** Runs JavaScript that calls other tools. */
  | { type: "code-mode"; code: string }
  /** May run `code`. */
  | { type: "unreadable"; code: string };

// Tool names are compared in lower case, without separators, a namespace or Cursor's suffix `ToolCall`.
const SHELL_TOOLS =
  "bash shell sh execcommand shellcommand localshell localshellcall containerexec commandexecution unifiedexec " +
  "executebash run terminal runshellcommand runterminalcmd runterminalcommand runinterminal executecommand " +
  "runcommand runcommands bashcommand powershell exec execute runbash runshell executeshell bashsession monitor";
/** The shell tools whose working directory carries over to the next call. */
const PERSISTENT_TOOLS = "executebash run terminal runterminalcmd runinterminal bashcommand bashsession";
const POLL_TOOLS = "writestdin bashoutput taskoutput readbash writebash readshell writeshell getterminaloutput await";
const WRITE_TOOLS =
  "write edit multiedit notebookedit writefile editfile createfile replace writetofile replaceinfile searchreplace " +
  "strreplace create insert append appendfile insertcontent searchandreplace applydiff editnotebook editor " +
  "replacestringinfile insertedittofile inserteditintofile multireplacestringinfile";
const EDITOR_TOOLS = "strreplaceeditor strreplacebasededittool fileeditor texteditor";
const PATCH_TOOLS = "applypatch applypatchcall patch filechange";
const CODE_TOOLS = "executeipythoncell runipython python ipython runpython js jsrepl";
const PATH_KEYS =
  "file_path filePath path relative_path absolute_path notebook_path target_file target_notebook filename file";

const MAX_CACHED_NAME_COUNT = 10_000;

const normalizeToolName = createBoundedCache(MAX_CACHED_NAME_COUNT, (toolName: string) => {
  const baseName = toolName.split(/__|[.:/]/).at(-1) as string;
  return baseName.replace(/ToolCall$|[-_ ]/g, "").toLowerCase();
});

/** Returns the first of `keys`, which are separated by spaces, whose value in `fields` is a string or a number. */
function findText(fields: JsonObject, keys: string): string | undefined {
  for (const key of splitList(keys)) {
    const value = fields[key];
    if (typeof value === "string" || typeof value === "number") return String(value);
  }
  return undefined;
}

/** Returns what the tool `toolName` is asked to do, or undefined if it neither runs commands nor changes files. */
export function readToolRequest(toolName: string, args: Json): ToolRequest | undefined {
  const name = normalizeToolName(toolName);
  const fields = isObject(args) ? args : {};
  const text = typeof args === "string" ? args : undefined;
  const code = text ?? findText(fields, "input code");
  if (code !== undefined && /^(?:shell|bash|sh)$/.test(String(fields.language))) {
    return { type: "shell", command: code, isPersistent: false, isBackground: false };
  }
  if (name === "exec" && code !== undefined && (text === undefined || /\btools\b/.test(code)))
    return { type: "code-mode", code };
  if (isListed(SHELL_TOOLS, name) || typeof fields.keystrokes === "string")
    return readShellRequest(toolName, name, args);
  if (isListed(POLL_TOOLS, name)) {
    const processId = findText(fields, "session_id bash_id task_id shell_id shellId sessionId id");
    return { type: "poll", processId, input: findText(fields, "chars input") ?? "" };
  }
  if (isListed(CODE_TOOLS, name)) return { type: "code", code: code ?? UNRESOLVED };
  if (isListed(PATCH_TOOLS, name)) return readPatchRequest(name, text, fields);
  if (isListed(EDITOR_TOOLS, name) || isListed(WRITE_TOOLS, name)) return readEditRequest(name, fields, text);
  return readOtherRequest(name, fields);
}

/** Reads a tool that is in none of the lists, by the words in its name and the keys of its arguments. */
function readOtherRequest(name: string, fields: JsonObject): ToolRequest | undefined {
  const command = findText(fields, "command cmd");
  if (command !== undefined && !/slash/.test(name) && /shell|bash|terminal|exec|command|cmd|process|^run/.test(name)) {
    return readShellRequest(name, name, fields);
  }
  const path = findText(fields, PATH_KEYS);
  const source = findText(fields, "source source_path old_path");
  const target = findText(fields, "destination destination_path new_path");
  const changes: FileChange[] = [];
  if (source !== undefined && target !== undefined && /^(?:move|rename|copy)/.test(name)) {
    const recursive = mayBeDirectory(source);
    if (!name.startsWith("copy")) changes.push({ operation: "delete", path: source, recursive });
    changes.push({ operation: "write", path: target, recursive });
  } else if (path !== undefined && /^(?:delete|remove)/.test(name)) {
    changes.push({ operation: "delete", path, recursive: mayBeDirectory(path) });
  } else if (path !== undefined && /write|edit|patch|replace|append|insert|save|update|create(?!dir)/.test(name)) {
    changes.push({ operation: "write", path, isUncertain: true });
  }
  if (changes.length > 0) return { type: "files", changes };
  return command === undefined ? undefined : { type: "unreadable", code: command };
}

function readShellRequest(toolName: string, name: string, args: Json): ToolRequest | undefined {
  const outerFields = isObject(args) ? args : {};
  const fields = isObject(outerFields.action) ? outerFields.action : outerFields;
  const list = Array.isArray(fields.commands) ? fields.commands : undefined;
  const script = list
    ?.map((item) => (isObject(item) ? findText(item, "command keystrokes") : item) ?? UNRESOLVED)
    .join("\n");
  const value = isObject(args)
    ? (script ??
      fields.command ??
      fields.cmd ??
      fields.keystrokes ??
      fields.script ??
      fields.input ??
      fields.CommandLine)
    : args;
  const command = Array.isArray(value) ? value.map(String) : value;
  const isTruncatedJson = typeof args === "string" && /^\s*\{\s*"/.test(args);
  if (isTruncatedJson || (typeof command !== "string" && !Array.isArray(command))) {
    // A tool with a generic name and no command belongs to another domain.
    return fields.restart === true || isListed("run exec execute monitor", name)
      ? undefined
      : { type: "unreadable", code: UNRESOLVED };
  }
  const isInput = fields.is_input === true || fields.is_input === "true";
  if (typeof command === "string" && (isInput || /^(?:C-[a-z]|Enter)?\s*$/.test(command))) {
    return { type: "poll", processId: undefined, input: isInput ? command : "" };
  }
  return {
    type: "shell",
    command: command as string | string[],
    directory: findText(fields, "workdir cwd working_directory workingDirectory dir_path directory") || undefined,
    isPersistent:
      toolName === "Bash" || toolName === "Shell" || isListed(PERSISTENT_TOOLS, name) || "keystrokes" in fields,
    isBackground:
      [fields.run_in_background, fields.is_background, fields.isBackground, fields.background, fields.async].includes(
        true,
      ) ||
      fields.mode === "async" ||
      name === "monitor",
  };
}

function readPatchRequest(name: string, text: string | undefined, fields: JsonObject): ToolRequest | undefined {
  const { changes, operation, command } = fields;
  const entries = isObject(changes)
    ? Object.entries(changes).map(([path, change]) => ({ ...(isObject(change) ? change : {}), path }))
    : changes;
  const items = isObject(operation) ? [operation] : entries;
  if (Array.isArray(items)) return { type: "files", changes: items.flatMap(readChangeRecord) };
  const patch =
    text ??
    findText(fields, "input patch patchText patch_text diff command") ??
    (Array.isArray(command) ? command[1] : undefined);
  if (name === "patch" && typeof patch !== "string") return readEditRequest("edit", fields, undefined);
  return { type: "files", changes: readPatch(typeof patch === "string" ? patch : "") };
}

/** Reads a record such as `{path, kind: "delete"}`, which Codex and the Responses API use for a patched file. */
function readChangeRecord(record: Json): FileChange[] {
  const outerFields = isObject(record) ? record : {};
  const fields = isObject(outerFields.kind) ? { ...outerFields, ...outerFields.kind } : outerFields;
  const path = findText(fields, "path") ?? UNRESOLVED;
  const target = findText(fields, "move_path");
  const isDelete = target !== undefined || findText(fields, "kind type")?.startsWith("delete");
  const change: FileChange = { operation: isDelete ? "delete" : "write", path };
  return target === undefined ? [change] : [change, { operation: "write", path: target }];
}

function readEditRequest(name: string, fields: JsonObject, text: string | undefined): ToolRequest | undefined {
  const path = findText(fields, PATH_KEYS);
  const isEditor = isListed(EDITOR_TOOLS, name);
  // SWE-agent's text actions have the whole command line in `command`.
  const [, ...words] = path === undefined ? (findText(fields, "command")?.split(/\s+/, 3) ?? []) : [];
  if (isEditor && (fields.command === "view" || words[0] === "view")) return undefined;
  const commandPath = (isEditor ? words[1] : words[0])?.replace(/["']/g, "");
  const target = path ?? (isEditor || name === "create" ? commandPath : undefined);
  const isFileTool =
    isEditor ||
    text !== undefined ||
    /edit|file/.test(name) ||
    findText(fields, "command content text search") !== undefined;
  if (target === undefined && !isFileTool) return undefined;
  const content =
    /write|create/.test(name) || isEditor ? findText(fields, "content contents file_text fileText") : undefined;
  const insertedText = findText(fields, "new_string new_str newString newText");
  return { type: "files", changes: [{ operation: "write", path: target ?? UNRESOLVED, content, insertedText }] };
}
