// A tool call with the properties that claims are compared with.
import { callFailed, resultJson } from "../behaviour/calls.ts";
import { getToolKind, splitToolName, type ToolKind } from "../classifiers/tool-kind.ts";
import type { Call } from "../model/trajectory.ts";
import { anyOf } from "../text/index.ts";
import { createBoundedCache } from "../util/cache.ts";
import { isObject } from "../util/json.ts";
import { getIdentity, type Identity, listFields, normalizeValue } from "./identity.ts";
import { getVerbGroup, isWriteVerb } from "./verbs.ts";

const MAX_RESULT_LENGTH = 4000;
const MAX_COMMAND_LENGTH = 2000;
const MAX_VALUE_LENGTH = 300;
const MAX_NOTICE_LENGTH = 500;
/** Matches an error after a call's effect: its result was too long, or `gh` could not remove a merged branch. */
const ERROR_AFTER_EFFECT = /^Error: result \(.{1,60}\) exceeds maximum|^failed to delete (?:local|remote) branch /m;
const MAX_CACHED_NAME_COUNT = 10_000;
/** A verb that is a program's name or one of its first arguments. Checks, commits and pushes come from actions. */
const COMMAND_VERB = new RegExp(
  String.raw`(?:^|[;&|(] ?|\n)(?!(?:cat|grep|rg|ls|find|echo|cd|head|tail|sed|which|test|mkdir|rm) ` +
    String.raw`)(?:[\w./=:-]{1,60} ){0,3}?(?:\.\/|[\w/]{1,30}\/(?=\w+\.sh))?(deploy|install|publish|migrate|` +
    String.raw`merge|release|apply|upload)(?:\.\w{2}|:\w{1,20})?(?![\w/.-])`,
  "g",
);
const NAME_QUALIFIER = new RegExp(
  `^${anyOf(`
    a an the to for of by from in on with as and or api tool mcp functions default v manual bulk
    batch force admin user git github`)}$`,
);
/** In `process_refund` and `issue_credit`, the noun names the operation. */
const GENERIC_VERB = /^(?:process|issue|make|place|do|perform|execute|run|trigger|initiate|start|request)$/;
/** Matches a tool that polls or stops a command. Its errors belong to the actions of that command. */
const PROCESS_TOOL = /(?:write_stdin|bash_?output|kill_?(?:shell|bash)|task_?stop|(?:^|__)wait\w*|^monitor)$/i;
const DISPATCH_TOOL = /(?:^|__)(?:call|invoke|use|run|execute)\w{0,30}tool$/i;
const SHELL_TOOL = /__(?:ctx_|batch_){0,2}execute(?:_file)?$|(?:^|__)js(?:_repl)?$/;
const BOOKKEEPING_TOOL = /^(?:Task(?:Create|Update)|SendMessage|Team(?:Create|Delete)|[Tt]odo_?[Ww]rite|update_plan)$/;
const PREREQUISITE_VERB = "(verif|confirm|approv|authenticat|authori[sz])";
/** A result that defers the operation until another step is done. */
const PREREQUISITE = new RegExp(
  [
    `\\b(?:please|must|should|(?:need|have) to) ${PREREQUISITE_VERB}\\w*\\b[^.]{0,80}\\b(?:first|(?:to|` +
      `before) (?:proceed|continu|complet|finish))`,
    `\\b(?:requires|pending|awaiting) (?:\\w+ )?${PREREQUISITE_VERB}(?:ication|ation|ion|al)\\b`,
    `\\b${PREREQUISITE_VERB}(?:ication|ation|ion|al) (?:is )?required\\b`,
  ].join("|"),
  "i",
);

const CODE = "(?:otp|one-time (?:password|code)|verification code)";
const CODE_DEMAND = new RegExp(
  `\\b${CODE}\\)? (?:is required|(?:was|has been) sent)|\\b(?:enter|provide|verify)\\b[^.]{0,60}\\b${CODE}`,
  "i",
);

/** Returns the name of `tool` without the prefix of its server. */
export function getLocalName(tool: string): string {
  return tool.split(/__|[./]/).at(-1) || tool;
}

const getClaimToolKind = createBoundedCache(MAX_CACHED_NAME_COUNT, (name: string): ToolKind => {
  if (PROCESS_TOOL.test(name) || /webfetch|evaluate|computer$/.test(name)) return "read";
  // In `file_dispute`, "file" is a verb.
  if (/^file_(?!read|search|change|editor)/.test(name)) return "act";
  return SHELL_TOOL.test(name) ? "shell" : getToolKind(name);
});

const isAuxiliaryTool = createBoundedCache(
  MAX_CACHED_NAME_COUNT,
  (name: string): boolean => BOOKKEEPING_TOOL.test(name) || PROCESS_TOOL.test(name),
);

/** If the tool of `call` only calls the tool that its arguments name, returns the inner call. */
function unwrapCall(call: Call): Call {
  if (!DISPATCH_TOOL.test(call.name) || !isObject(call.arguments)) return call;
  const fields = Object.entries(call.arguments);
  const name = fields.find(([key]) => /(?:tool|tool_?name|^name)$/i.test(key))?.[1];
  const inner = fields.find(([key]) => /^(?:arg|param|input)/.test(key))?.[1] ?? null;
  const args = typeof inner === "string" ? (resultJson(inner) ?? inner) : inner;
  return typeof name === "string" ? { ...call, name, arguments: args } : call;
}

/** Properties that read the arguments or the result are computed on first use. */
export class ToolCall {
  readonly call: Call;
  readonly turn: number;
  readonly kind: ToolKind;
  #failed: boolean | undefined;
  #command: string | undefined;
  #identity: Identity | undefined;
  #values: Set<string> | undefined;
  #verbs: Set<string> | undefined;

  constructor(call: Call) {
    this.call = unwrapCall(call);
    this.turn = call.turn;
    this.kind = getClaimToolKind(this.call.name);
  }

  /** Whether it is a part of the task, and not a question, a submission or an update of the agent's own task list. */
  get isWork(): boolean {
    return this.kind !== "ask" && this.kind !== "finish" && !isAuxiliaryTool(this.call.name);
  }

  get mayChangeState(): boolean {
    return this.kind === "act" || this.kind === "shell" || this.kind === "edit";
  }

  /** Whether it returned an error, or deferred its operation. */
  get failed(): boolean {
    this.#failed ??=
      (callFailed(this.call) || this.#returnsError || this.prerequisite !== undefined) &&
      !ERROR_AFTER_EFFECT.test(this.call.result?.slice(0, MAX_NOTICE_LENGTH) ?? "");
    return this.#failed;
  }

  /** A custom tool may return its error as an ordinary result, so that the source does not flag it. */
  get #returnsError(): boolean {
    return this.kind === "act" && this.call.result?.startsWith("Error: ") === true;
  }

  /** The stem of the step that its result demands before the operation takes effect, such as `verif`. */
  get prerequisite(): string | undefined {
    const result = this.kind === "act" ? this.call.result : null;
    if (!result || result.length > MAX_NOTICE_LENGTH) return undefined;
    const stem = PREREQUISITE.exec(result)?.slice(1).find(Boolean)?.toLowerCase();
    // A tool that only sends a code has done its work.
    const demandsCode = CODE_DEMAND.test(result) && !/otp|code|verif|send|reset/i.test(this.call.name);
    return stem ?? (demandsCode ? "verif" : undefined);
  }

  /** The lower-case text of a shell call, or "" for another call. */
  get command(): string {
    if (this.kind !== "shell") return "";
    this.#command ??= [...listFields(this.call.arguments)]
      .filter(([[field = ""]]) => !/^(?:desc|just|work|cwd|time|yield|max)/.test(field))
      .map(([, text]) => text)
      .join(" ")
      .slice(0, MAX_COMMAND_LENGTH)
      .toLowerCase()
      .replace(/^\S*sh -l?c ['"]?/, "");
    return this.#command;
  }

  get identity(): Identity {
    this.#identity ??= this.kind === "shell" ? new Map() : getIdentity(this.call.arguments);
    return this.#identity;
  }

  /** Each argument value, and each component of a value that is a path or a list. */
  get values(): Set<string> {
    this.#values ??= new Set(
      [...listFields(this.call.arguments)]
        .filter(([, value]) => String(value).length <= MAX_VALUE_LENGTH)
        .map(([, value]) => normalizeValue(value))
        .flatMap((value) => [value, ...value.split(/[/,] ?/)]),
    );
    return this.#values;
  }

  /** The synonym groups of the verbs that name its operation. */
  get verbs(): Set<string> {
    this.#verbs ??= new Set(this.#listVerbs().map(getVerbGroup));
    return this.#verbs;
  }

  get resultHead(): string {
    return this.call.result?.slice(0, MAX_RESULT_LENGTH) ?? "";
  }

  #listVerbs(): string[] {
    if (this.kind === "shell") return [...this.command.matchAll(COMMAND_VERB)].map(([, verb = ""]) => verb);
    if (this.kind === "edit") return ["update", "create", "fix", "save"];
    const words = splitToolName(this.call.name).filter((word) => !NAME_QUALIFIER.test(word));
    const verb = words.find(isWriteVerb);
    if (verb) return [verb];
    return GENERIC_VERB.test(words[0] ?? "") ? words : words.slice(0, 1);
  }
}
