import { readToolRequest } from "../actions/calls/tools.ts";
import { collectTurnMetrics } from "../formats/shared/turn-metrics.ts";
import type { Run } from "../model/run.ts";
import { maskCredentials } from "../util/mask.ts";
import type { CallSummary, Conversation } from "./queries/source.ts";

const PROMPT_PREVIEW_LENGTH = 80;

/** Returns the last user turn before the agent's first, for a run whose only prompts the harness wrote. */
function findHarnessPrompt({ turns }: Run): string | undefined {
  const firstResponseIndex = turns.findIndex(({ role }) => role === "assistant");
  return turns.findLast(({ role }, index) => role === "user" && index < firstResponseIndex)?.text;
}

/** Returns the start of the first prompt of `run` as one line, or null if it has none. */
export function getPromptPreview(run: Run): string | null {
  // Mask first, because a truncated credential would not be recognized.
  const prompt = maskCredentials(run.prompt ?? findHarnessPrompt(run) ?? "");
  const text = prompt.replace(/\s+/g, " ").trim();
  return text.length > PROMPT_PREVIEW_LENGTH ? `${text.slice(0, PROMPT_PREVIEW_LENGTH)}…` : text || null;
}

/** Returns the conversation of `run`. An instruction that changed after the run is included in both versions. */
export function toConversation(run: Run): Conversation {
  const { task, recorded_task: recordedTask, policy, prompt, turns, unread } = run;
  const instructions = { ...task.instructions };
  for (const [field, text] of Object.entries(recordedTask.instructions)) {
    if (text !== task.instructions[field]) instructions[`${field}, as the agent saw it`] = text;
  }
  return { instructions, criteria: task.criteria, policy, prompt, turns, unread };
}

/** Returns the conversation of `run` with its turn metrics and call summaries. `run.turns` must not have been read. */
export function toDetailedConversation(run: Run): Conversation {
  const turnMetrics = collectTurnMetrics(() => run.turns);
  return { ...toConversation(run), turn_metrics: turnMetrics, call_summaries: summarizeCalls(run) };
}

/** Returns the command line of the argument list `words`, quoting each word that a shell would split or expand. */
function formatCommand(words: string[]): string {
  const [program = "", flag = "", script] = words;
  if (words.length === 3 && /(?:^|\/)(?:ba|z)?sh$/.test(program) && /^-l?c$/.test(flag)) return script as string;
  return words.map((word) => (/^[\w./:=@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

/** Returns the command, the written paths and the check results of each call of `run` that has any. */
function summarizeCalls(run: Run): Record<number, CallSummary> {
  const summaries: Record<number, CallSummary> = {};
  for (const [index, call] of run.calls.entries()) {
    const request = readToolRequest(call.name, call.arguments);
    if (request?.type !== "shell") continue;
    const command = Array.isArray(request.command) ? formatCommand(request.command) : request.command;
    summaries[index] = { command, paths: [], checks: [] };
  }
  for (const action of run.actions) {
    if (action.kind !== "check" && action.kind !== "write") continue;
    const summary = summaries[action.call_index] ?? { paths: [], checks: [] };
    summaries[action.call_index] = summary;
    if (action.kind === "check") {
      const { check, runner, outcome, evidence } = action;
      summary.checks.push({ check, runner, outcome, evidence });
    } else if (action.certain) {
      summary.paths.push(action.path);
    }
  }
  return summaries;
}
