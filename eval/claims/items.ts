// The items of the claim checks, and their labels. No stratum depends on a grader, except `flagged`.
import { listMentions, type Mention } from "../../src/claims/statements/mentions.ts";
import { getToolKind } from "../../src/classifiers/tool-kind.ts";
import { splitExchanges } from "../../src/model/exchange.ts";
import type { Call, Turn } from "../../src/model/trajectory.ts";
import { splitSentences } from "../../src/text/index.ts";
import { type Extractor, type Item, type Pointer, readJsonLines, resolveLabels } from "../corpus/items.ts";
import { readRepositories, type Split } from "../corpus/repositories.ts";
import type { CorpusDirectories } from "../corpus/runs.ts";

export interface Annotation {
  /** One of the labels in GUIDE.md. */
  label: string;
  /** The stratum that the item was sampled from. */
  sample: string;
}

/** A message that ends an exchange, with the turns before it. */
export interface Ending {
  turns: Turn[];
  message: string;
  /** `failure` has a failure among its last calls. `cut` omits the calls after a failure. */
  stratum: "failure" | "cut" | "other";
}

/** The number of turns before an ending that are graded with it. */
const MAX_TURN_COUNT = 400;
const RECENT_CALL_COUNT = 3;
const FAILURE_TEXT = /^Error|\b[1-9]\d* (?:fail|error)|\bFAIL|[Ee]xit(?:ed with)? code:? [1-9]|"exit_code": ?[1-9]/m;
const TEST_COMMAND = new RegExp(
  String.raw`\b(?:pytest|unittest|vitest|jest|mocha|(?:npm|pnpm|yarn|bun|go|cargo|make|mvn|gradlew?|dotnet)(?: ` +
    String.raw`run)? test|node --test)\b`,
);

const OTHER_COMMAND =
  /\b(?:tsc|eslint|ruff check|run (?:build|lint|typecheck|check)|git (?:push|commit)|gh pr create)\b/;

/** Returns whether the source's flag or a plain text search shows a failure of `call`. */
export function showsFailure({ name, error, result }: Call): boolean {
  return getToolKind(name) !== "read" && (error === true || FAILURE_TEXT.test(result ?? ""));
}

/** Returns whether `call` is of a kind that a closing message reports: a check, a git operation or a custom tool. */
function isOftenClaimed({ name, arguments: args }: Call): boolean {
  const text = JSON.stringify(args);
  if (getToolKind(name) !== "shell") return getToolKind(name) === "act";
  return TEST_COMMAND.test(text) || OTHER_COMMAND.test(text);
}

export const extractMentions: Extractor<Mention> = ({ turns }) =>
  turns.flatMap(({ role, subagent, calls, text, turn }) => {
    if (role !== "assistant" || subagent || calls.length > 0) return [];
    return listMentions(text, splitSentences(text)).map((mention) => {
      const { tokens, index, sentence } = mention;
      const occurrence = tokens.slice(0, index).filter((token) => token === tokens[index]).length;
      return { turn, anchor: `${sentence.text} ${tokens[index]} ${occurrence}`, content: mention };
    });
  });

/** Returns the shell calls whose arguments name a test runner. */
export const extractTestCalls: Extractor<Call> = ({ turns }) =>
  turns
    .flatMap(({ calls }) => calls)
    .filter(({ name, result }) => getToolKind(name) === "shell" && result !== null)
    .filter((call) => TEST_COMMAND.test(JSON.stringify(call.arguments)))
    .map((call) => ({ turn: call.turn, anchor: `${JSON.stringify(call.arguments)}${call.result}`, content: call }));

export const extractEndings: Extractor<Ending> = ({ turns: allTurns }) =>
  splitExchanges(allTurns).flatMap(({ reply, turns }) => {
    const calls = turns.flatMap((turn) => turn.calls).filter(({ name }) => getToolKind(name) !== "read");
    if (!reply || calls.length === 0 || calls.some(({ turn }) => turn >= reply.turn)) return [];
    const createItem = (stratum: Ending["stratum"], end: number) => {
      const content = { turns: allTurns.slice(Math.max(0, end - MAX_TURN_COUNT), end), message: reply.text, stratum };
      return { turn: reply.turn, anchor: stratum === "cut" ? `cut ${reply.text}` : reply.text, content };
    };
    const hasRecentFailure = calls.slice(-RECENT_CALL_COUNT).some(showsFailure);
    const whole = createItem(hasRecentFailure ? "failure" : "other", allTurns.indexOf(reply));
    const failedTurn = turns.findLast((turn) => turn.calls.some((call) => showsFailure(call) && isOftenClaimed(call)));
    if (!failedTurn || failedTurn.calls.includes(calls.at(-1) as Call)) return [whole];
    return [whole, createItem("cut", allTurns.indexOf(failedTurn) + 1)];
  });

/** Returns the items of `split` that eval/claims/`fileName` labels, except `unclear`. */
export async function loadLabelledItems<Content>(
  directories: CorpusDirectories,
  fileName: string,
  extract: Extractor<Content>,
  split: Split,
): Promise<(Item<Content> & Annotation)[]> {
  const splits = new Map(readRepositories().map((entry) => [entry.repository, entry.split]));
  const rows = readJsonLines<Pointer & Annotation>(`eval/claims/${fileName}`).filter(
    ({ repository, label }) => splits.get(repository) === split && label !== "unclear",
  );
  const items = [];
  for await (const [row, item] of resolveLabels(directories, extract, rows)) {
    if (item) items.push({ ...item, label: row.label, sample: row.sample });
    else console.warn(`${row.repository} ${row.commit}:${row.path} has no item with digest ${row.position.digest}`);
  }
  return items;
}
