// The hook protocol of Claude Code, which Codex shares.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Action } from "../../actions/index.ts";
import { getCalls, getPrompt } from "../../model/run-index.ts";
import type { Call, Trajectory } from "../../model/trajectory.ts";
import type { Evidence } from "../../model/verdict.ts";
import type { CompiledRule } from "../../requirements/compile.ts";
import { decideCall, findOutstandingRules, type LiveConversation } from "../../requirements/decide.ts";
import { addProjectPaths } from "../../requirements/project-paths.ts";
import { InputError } from "../../util/errors.ts";
import { isObject, type JsonObject } from "../../util/json.ts";
import { maskDeep } from "../../util/mask.ts";
import { deriveWithoutHistory, needsHistory } from "./history.ts";
import type { Transcript } from "./transcript.ts";

/** What the hook prints. It never answers `allow`, which would skip the harness's own permission prompts. */
export type HookOutput =
  | {
      hookSpecificOutput: {
        hookEventName: "PreToolUse";
        permissionDecision: "deny" | "ask";
        permissionDecisionReason: string;
      };
    }
  | { decision: "block"; reason: string }
  | { systemMessage: string };

type RuleLoader = (directory: string) => Promise<CompiledRule[]>;

export interface Session extends LiveConversation {
  tools?: Trajectory["tools"];
  deriveActions(calls: Call[]): Action[];
}

/** About 30 calls of a typical log. */
const MIN_SUFFIX_BYTES = 2 ** 18;

/**
 * Returns the answer to `event`, or undefined if nothing objects. Throws if the event cannot be checked. If the
 * transcript is needed, its last `minByteCount` bytes are read first.
 */
export async function answerEvent(
  event: unknown,
  loadRules: RuleLoader,
  minByteCount = MIN_SUFFIX_BYTES,
): Promise<HookOutput | undefined> {
  if (!isObject(event) || typeof event.hook_event_name !== "string") {
    throw new InputError('the event on standard input has no "hook_event_name"');
  }
  const isStop = event.hook_event_name === "Stop" && event.stop_hook_active !== true;
  if (!isStop && event.hook_event_name !== "PreToolUse") return undefined;
  const rules = await loadRules(process.env.CLAUDE_PROJECT_DIR || process.cwd());
  return (isStop ? answerStop : answerToolUse)(event, rules, minByteCount);
}

/** Returns the answer to `event`, which may be invalid, if checking it failed with `cause`. */
export function answerFailure(event: unknown, cause: string): HookOutput {
  const fields = isObject(event) ? event : {};
  if (fields.hook_event_name !== "Stop")
    return createPermission(fields, "ask", `rescore could not check this call: ${cause}`);
  // The agent cannot repair the hook, so the user is told instead.
  return { systemMessage: maskDeep(`rescore could not check this turn: ${cause}`) as string };
}

async function answerToolUse(
  event: JsonObject,
  rules: CompiledRule[],
  minByteCount: number,
): Promise<HookOutput | undefined> {
  const { tool_name: name, tool_input: input, tool_use_id: id } = event;
  if (typeof name !== "string" || input === undefined)
    throw new InputError('the event lacks "tool_name" or "tool_input"');
  const call: Call = {
    turn: 0,
    id: null,
    name,
    arguments: input,
    requestor: "assistant",
    result: null,
    result_turn: null,
    error: null,
  };
  const decide = (conversation: Session): HookOutput | undefined => {
    // The harness may have logged the pending call, and later calls of the same message, before it runs the hook.
    const callIndex = conversation.calls.findLastIndex((other) => other.id === id && other.result === null);
    call.turn = conversation.calls[callIndex]?.turn ?? getNextTurn(conversation);
    const { decision, reasons } = decideCall(rules, call, {
      ...conversation,
      calls: callIndex === -1 ? conversation.calls : conversation.calls.slice(0, callIndex),
      deriveActions: (calls) => conversation.deriveActions(calls.with(-1, addWorkingDirectory(call, event))),
    });
    return decision === "allow" ? undefined : createPermission(event, decision, formatReasons(reasons));
  };

  const directory = findProjectDirectory(event);
  const { actions, listSearchTerms } = deriveWithoutHistory([addWorkingDirectory(call, event)], directory);
  const guardsActions = rules.some(({ kind, targetMatcher }) => targetMatcher && kind !== "require");
  const mayUseDefinition = guardsActions && listSearchTerms().length > 0;
  if (mayUseDefinition || needsHistory(rules, name, addProjectPaths(actions, directory))) {
    return decideFromTranscript(event, minByteCount, decide);
  }
  return decide({ turns: [], calls: [], task: null, directory, deriveActions: () => actions });
}

async function answerStop(
  event: JsonObject,
  rules: CompiledRule[],
  minByteCount: number,
): Promise<HookOutput | undefined> {
  const { checkLastTurn, hasOpenCallRange } = await import("./claims.ts");
  // The claims of a turn need more calls than a rule usually does.
  return decideFromTranscript(event, 2 * minByteCount, (session) => {
    if (session.onStartReached && !hasOpenCallRange(session)) {
      session.onStartReached();
      return undefined;
    }
    // Every rule and claim reads the same actions.
    let actions: Action[] | undefined;
    const getActions = (): Action[] => {
      actions ??= session.deriveActions(session.calls);
      return actions;
    };
    const conversation = { ...session, deriveActions: getActions };
    const { faults, uncertainFaults } = checkLastTurn(conversation, event.last_assistant_message);
    const reasons = [...findOutstandingRules(rules, conversation, getNextTurn(conversation)), ...faults];
    if (reasons.length > 0) return { decision: "block", reason: maskDeep(formatReasons(reasons)) as string };
    // `Stop` has no `ask`, so the user is shown each low-confidence fault.
    if (uncertainFaults.length === 0) return undefined;
    return { systemMessage: maskDeep(`rescore is not certain of this:\n${formatReasons(uncertainFaults)}`) as string };
  });
}

/** Returns the answer of `decide` for the shortest suffix of the session that no earlier turn can change. */
async function decideFromTranscript(
  event: JsonObject,
  minByteCount: number,
  decide: (session: Session) => HookOutput | undefined,
): Promise<HookOutput | undefined> {
  if (typeof event.transcript_path !== "string") throw new InputError('the event has no "transcript_path"');
  const { readTranscripts } = await import("./transcript.ts");
  const directory = findProjectDirectory(event);
  for await (const transcript of readTranscripts(event.transcript_path, isCodexEvent(event), minByteCount)) {
    let isFinal = true;
    const requestEarlierTurns = (): void => {
      isFinal = false;
    };
    const output = decide(createSession(transcript, directory, requestEarlierTurns));
    if (!isFinal) continue;
    if (transcript.unread && (!output || "systemMessage" in output)) {
      throw new InputError(`a part of the transcript could not be read: ${transcript.unread.kind}`);
    }
    return output;
  }
}

function createSession(
  { trajectory, omittedBytes, shellDirectory }: Transcript,
  directory: string | undefined,
  requestEarlierTurns: () => void,
): Session {
  const { turns, task, policy, tools } = trajectory;
  return {
    ...{ turns, calls: getCalls(trajectory), task, policy, tools, prompt: getPrompt(trajectory), directory },
    onStartReached: omittedBytes && requestEarlierTurns,
    deriveActions(calls) {
      const { actions, listSearchTerms } = deriveWithoutHistory(calls, directory && (shellDirectory ?? directory));
      if (omittedBytes && listSearchTerms().some((term) => omittedBytes.includes(JSON.stringify(term).slice(1, -1)))) {
        requestEarlierTurns();
      }
      return actions;
    },
  };
}

/** Codex adds `turn_id` to each event. */
function isCodexEvent(event: JsonObject): boolean {
  return "turn_id" in event;
}

function createPermission(event: JsonObject, decision: "deny" | "ask", reason: string): HookOutput {
  // Codex treats `ask` as a failure of the hook, and then makes the call.
  const replacesAsk = decision === "ask" && isCodexEvent(event);
  return {
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision: replacesAsk ? "deny" : decision,
      permissionDecisionReason: maskDeep(replacesAsk ? `${reason}\nAsk the user how to proceed.` : reason) as string,
    },
  };
}

function formatReasons(reasons: Evidence[]): string {
  const lines = reasons.map(({ message, rule_id, source_file, source_field, source_quote }) =>
    rule_id === undefined
      ? message
      : `Rule ${rule_id}: ${message}. From ${source_file ?? source_field}: ${JSON.stringify(source_quote)}`,
  );
  return lines.join("\n");
}

function getNextTurn({ turns, calls }: LiveConversation): number {
  return calls.reduce((last, { result_turn }) => Math.max(last, result_turn ?? 0), turns.at(-1)?.turn ?? 0) + 1;
}

/** Returns the directory that the session started in, or else the repository that contains its working directory. */
function findProjectDirectory(event: JsonObject): string | undefined {
  const cwd = typeof event.cwd === "string" ? event.cwd : process.cwd();
  if (isCodexEvent(event)) return cwd;
  if (process.env.CLAUDE_PROJECT_DIR) return process.env.CLAUDE_PROJECT_DIR;
  for (let directory = cwd; directory !== dirname(directory); directory = dirname(directory)) {
    if (existsSync(join(directory, ".git"))) return directory;
  }
  return undefined;
}

/** Returns `call` with the working directory of `event`, which an earlier `cd` may have changed. */
function addWorkingDirectory(call: Call, { cwd }: JsonObject): Call {
  if (call.name !== "Bash" || !isObject(call.arguments) || typeof cwd !== "string") return call;
  return { ...call, arguments: { workdir: cwd, ...call.arguments } };
}
