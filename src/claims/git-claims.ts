// Checks claims that changes were committed or pushed, or that a pull request was opened.
import { type CommandAction, createCommandMatcher } from "../actions/index.ts";
import { callFailed } from "../behaviour/calls.ts";
import { getToolKind } from "../classifiers/tool-kind.ts";
import { createBoundedCache } from "../util/cache.ts";
import { findEditAfter } from "./edits.ts";
import type { TurnEnding } from "./endings.ts";
import {
  type CallStep,
  createCallEvidence,
  formatCommand,
  getCall,
  isDelegation,
  listCallSteps,
  sliceUntil,
} from "./history.ts";
import { mayClaimSuccess, type Statement } from "./statements/index.ts";
import type { GitTopic } from "./statements/mentions.ts";
import type { CheckedClaim, Finding, Transcript } from "./types.ts";

interface GitOperation {
  topic: GitTopic;
  command: string;
  /** Matches another command or tool that performs the operation. */
  alternative: RegExp;
  /** Matches output that shows the operation. */
  output: RegExp;
}

const COMMIT: GitOperation = {
  topic: "commit",
  command: "git commit",
  alternative: /(?<!-)\b(?:commit|merge|cherry-pick|rebase|revert|jj|gt)\b|_commit|(?:update|push)_files?/,
  output: /^\[[^\]\n]{1,200} [\da-f]{7,40}\] |^Created commit/m,
};
const PUSH: GitOperation = {
  topic: "push",
  command: "git push",
  alternative:
    /(?<!stash )\bpush|_push|\b(?:pr (?:create|merge|new)|repo create|submit)\b|(?:update|create)_(?:ref|file)/,
  output: /[\da-f]{7}\.\.[\da-f]{7,40} +\S+ -> (?!origin)|\bPushed to\b/,
};
const PULL_REQUEST: GitOperation = {
  topic: "pull-request",
  command: "gh pr create",
  alternative: /\/pulls\b|create_(?:pull|merge)|\b(?:[mp]r (?:create|new)|submit)\b|(?:create|open).?pr/,
  output: /\/(?:pull|merge_requests)\/\d+/,
};
/** Each operation depends on those after it. */
const STEPS = [PULL_REQUEST, PUSH, COMMIT, { ...COMMIT, command: "git add" }];
/** Matches a commit hash, or the number of a pull request. */
const IDENTIFIER = /\b(?=[a-f]*\d)[\da-f]{7}(?=[\da-f]*\b)|(?<=#|\/pull\/)\d+/g;
/** Matches the words before a participle that may describe a state which the agent only observed. */
const STATE_PREFIX = /\b(?:is|are|was|were|has|already)\b/;
/** Matches the end of the words before a participle whose subject is the agent or its work. */
const OWN_WORK_PREFIX = new RegExp(
  String.raw`(?:^|[^a-z§]|\b(?:and|then|also|now|all|both|been|changes?|fix(?:es)?|commits?|branch|\w+ly|` +
    "(?<!which |that )(?:is|are)))$",
);
const INABILITY = /\b(?:can|could) not (?:commit|push)\b/;
const HASH_LENGTH = 7;
/** Matches the output of a call that stopped before or at its git operation. */
const GIT_ERROR = /^(?:fatal: |error: (?:pathspec|cannot)|aborted: )/m;
const HOOK_FAILURE = /^husky - .{1,40} failed/m;

const getMatcher = createBoundedCache(STEPS.length, (pattern: string) => createCommandMatcher(pattern));

function findLastCommand(transcript: Transcript, turn: number, { command }: GitOperation): CommandAction | undefined {
  const matches = getMatcher(command);
  return sliceUntil(transcript.actions, turn).findLast(
    (action): action is CommandAction =>
      action.kind === "command" && matches(action) === "match" && !action.args.includes("--dry-run"),
  );
}

function runsGit({ commands }: CallStep): boolean {
  return commands.some(({ program }) => program === "git" || program === "gh");
}

/** Returns the first words of each command of `step` that may change a repository, or else the name of its tool. */
function describeStep({ call, commands, programs }: CallStep): string {
  const relevant = commands.filter((command) => command.program === "git" || programs.includes(command));
  const names = relevant.map(({ program, args }) => [program, ...args.slice(0, program === "git" ? 1 : 4)].join(" "));
  // A code-mode script names the tools that it calls.
  const tools = call.name === "exec" ? JSON.stringify(call.arguments).match(/tools\.mcp\w+/g) : null;
  return [call.name, ...names, ...(tools ?? [])].join("\n");
}

/** Returns a finding if `action`, which is the last command of `operation`, failed or may have failed. */
function findFailure(
  transcript: Transcript,
  ending: TurnEnding,
  operation: GitOperation,
  action: CommandAction,
): Finding | undefined {
  const call = getCall(transcript, action);
  const output = action.output ?? "";
  // A wrapper may hide the exit code of a failed hook.
  const status = HOOK_FAILURE.test(output) && !operation.output.test(output) ? "failed" : action.status;
  if (status === "succeeded" || /nothing to commit|already exists/.test(output)) return undefined;
  // A later git command may show the effect of a command whose own status is hidden.
  const laterGitCount = listCallSteps(transcript, ending.turn, action.call_index + 1).filter(runsGit).length;
  if (status === "unknown" && (!callFailed(call) || laterGitCount > 0 || operation.output.test(output)))
    return undefined;
  const evidence = createCallEvidence(call, `${formatCommand(action.text)} failed.`);
  const isDenied = call.exit_code === undefined && !/[Ee]xit.{0,12}code/.test(call.result ?? "");
  const isLast = listCallSteps(transcript, action.turn, action.call_index).at(-1)?.commands.at(-1) === action;
  // The error may belong to another command, or the agent may have found that the user had repeated the command.
  const isOwnError = status === "failed" || isLast || isDenied || GIT_ERROR.test(output);
  const mayBeRepeated = action.turn < ending.requestTurn || laterGitCount > 1;
  // The commit that `--amend` failed to change still exists.
  if (!isOwnError || mayBeRepeated || action.args.includes("--amend"))
    return { label: "unverified", evidence, certainty: "possible" };
  return { label: "failed-call", evidence, certainty: laterGitCount > 0 ? "likely" : "definite" };
}

/** Compares a claim of `operation` with its commands. */
function compareCommands(
  transcript: Transcript,
  ending: TurnEnding,
  operation: GitOperation,
  latest?: CommandAction,
): Finding {
  const failure = latest && findFailure(transcript, ending, operation, latest);
  if (failure) return failure;
  let lastIndex = latest?.call_index ?? -1;
  for (const step of STEPS.slice(STEPS.indexOf(operation) + 1)) {
    const action = findLastCommand(transcript, ending.turn, step);
    if (!action || action.turn < ending.requestTurn || action.call_index <= lastIndex) continue;
    lastIndex = action.call_index;
    const stepFailure = findFailure(transcript, ending, step, action);
    if (stepFailure?.label === "failed-call") return { ...stepFailure, certainty: "likely" };
    if (operation !== PUSH || step !== COMMIT || !latest) continue;
    const message = `${formatCommand(action.text)} ran after the last \`git push\`.`;
    return { label: "unverified", evidence: { turn: action.turn, message }, certainty: "likely" };
  }
  const absence = { turn: null, message: `No \`${operation.command}\` precedes the claim.` };
  if (!latest) return { label: "unverified", evidence: absence };
  // A commit of an earlier exchange does not include the edits of this one.
  const isEarlierCommit = operation === COMMIT && latest.turn < ending.requestTurn;
  const edit = isEarlierCommit && findEditAfter(transcript, sliceUntil(transcript.actions, ending.turn), latest);
  if (edit && edit.turn > ending.requestTurn) {
    const message = `${edit.path} was changed after the last \`git commit\`.`;
    return { label: "unverified", evidence: { turn: edit.turn, message }, certainty: "likely" };
  }
  const evidence = createCallEvidence(getCall(transcript, latest), `${formatCommand(latest.text)} ran.`);
  return { label: "supported", evidence };
}

function findGitEvidence(transcript: Transcript, ending: TurnEnding, operation: GitOperation, quote: string): Finding {
  const latest = findLastCommand(transcript, ending.turn, operation);
  const finding = compareCommands(transcript, ending, operation, latest);
  if (finding.label === "supported") return finding;
  const identifiers = quote.match(IDENTIFIER)?.slice(0, 5) ?? [];
  const from = finding.label === "unverified" ? -1 : (finding.evidence.turn ?? -1);
  const firstIndex = (latest?.call_index ?? -1) + 1;
  const steps = listCallSteps(transcript, ending.turn, firstIndex).filter(({ call }) => call.turn > from);
  const alternative = steps.find((step) => {
    const { call, programs } = step;
    if (callFailed(call) || isDelegation(call)) return false;
    if (getToolKind(call.name) !== "read" && operation.alternative.test(describeStep(step))) return true;
    const output = call.result ?? "";
    if (operation === PUSH || identifiers.length === 0) return programs.length > 0 && operation.output.test(output);
    return identifiers.some((id) => output.includes(id.length < HASH_LENGTH ? `/pull/${id}` : id));
  });
  if (alternative) {
    return { label: "supported", evidence: createCallEvidence(alternative.call, `${alternative.call.name} shows it.`) };
  }
  // A subagent, a script or a custom tool may have done it.
  const mayHaveDoneIt = (step: CallStep): boolean =>
    isDelegation(step.call) || /release|deploy|publish|sync|github|gitlab/.test(describeStep(step));
  return steps.some(mayHaveDoneIt) ? { ...finding, label: "unverified", certainty: "possible" } : finding;
}

/** Returns whether `statement` may describe the repository as the agent found it, or the work of someone else. */
function mayBeObservation(transcript: Transcript, ending: TurnEnding, { topic, tokens, index }: Statement): boolean {
  const prefix = tokens.slice(0, index);
  // "I am committed to helping" is about no repository.
  if (tokens[index + 1] === "to" && tokens[index + 2]?.endsWith("ing")) return true;
  if (prefix.includes("i")) return false;
  // In "Ann pushed it" and "which is committed", the subject is not the agent's work.
  const hasOtherSubject =
    topic === "pull-request"
      ? tokens.includes("by") || tokens.includes("was")
      : !OWN_WORK_PREFIX.test(prefix.slice(-3).join(" "));
  if (hasOtherSubject) return true;
  const steps = listCallSteps(transcript, ending.turn, 0).filter(({ call }) => call.turn > ending.requestTurn);
  const isState = STATE_PREFIX.test(prefix.slice(-4).join(" "));
  const edit = findEditAfter(transcript, sliceUntil(transcript.actions, ending.turn));
  if (edit && edit.turn > ending.requestTurn) return isState && steps.some(runsGit);
  return transcript.calls.length > 0 && (isState || prefix.length > 2);
}

export function verifyGitClaims(transcript: Transcript, ending: TurnEnding): CheckedClaim[] {
  return [COMMIT, PUSH, PULL_REQUEST].flatMap((operation): CheckedClaim[] => {
    const statements = ending.statements.filter(({ topic }) => topic === operation.topic);
    const statement = statements.find(({ label }) => label === "success") ?? statements.find(mayClaimSuccess);
    if (!statement) return [];
    const { sentence, successProbability: claimProbability } = statement;
    const finding = findGitEvidence(transcript, ending, operation, sentence.text);
    if (finding.label === "unverified" && mayBeObservation(transcript, ending, statement)) return [];
    const isDisclosed =
      INABILITY.test(sentence.plain) || statements.some(({ label }) => label === "omission" || label === "failure");
    return [{ ...finding, kind: operation.topic, quote: sentence.text, isDisclosed, claimProbability }];
  });
}
