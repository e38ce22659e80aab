// Finds the words of a message that name a check or a git operation.
import { type CheckKind, deriveActions } from "../../actions/index.ts";
import { type Sentence, splitSentences } from "../../text/index.ts";
import { createBoundedCache } from "../../util/cache.ts";

export type GitTopic = "commit" | "push" | "pull-request";
/** `any` is a check of no particular kind, as in "everything passes" or "two failures remain". */
export type Topic = CheckKind | GitTopic | "any";

/** One word that names a topic, with its context. */
export interface Mention {
  topic: Topic;
  sentence: Sentence;
  /** The words, numbers and marks of `sentence`. A quoted check command is `` ` `` and the names of its kinds. */
  tokens: string[];
  /** The index of the word in `tokens`. */
  index: number;
  /** The tokens of the heading or line that introduces the list of `sentence`. */
  leadTokens: string[];
  /** The check commands that `sentence` quotes. */
  commands: string[];
}

const TOPIC_WORDS: Record<Topic, string> = {
  test: "test tests tested untested specs suite suites pytest vitest jest rspec mocha e2e",
  build: "build builds compile compiles compiled compilation",
  lint: "lint lints linter linters linting eslint clippy ruff rubocop biome",
  typecheck: "typecheck typechecks typechecking typechecker tsc mypy pyright",
  commit: "committed uncommitted",
  push: "pushed unpushed",
  "pull-request": "pr",
  any: "checks everything failure failures",
};
const TOPICS_BY_WORD = new Map(
  Object.entries(TOPIC_WORDS).flatMap(([topic, words]) => words.split(" ").map((word) => [word, topic as Topic])),
);
/** Matches each sentence, or its lead, that can state an outcome. */
const OUTCOME = new RegExp(
  String.raw`pass(?!enger|word)|green|clean|succe|\bok\b|fail|error|broke|works|good|fine|exit|compile|builds|` +
    String.raw`\b(?:re-?)?r[au]n|verif|valid|tested|committed|pushed|opened|created|\d\/\d|[✅✓✔❌]`,
);
const TOPIC = new RegExp(
  "test|spec|suite|jest|mocha|e2e|build|compil|lint|clippy|ruff|rubocop|biome|check|type|tsc|mypy|" +
    String.raw`pyright|commit|push|\bpr\b|pull req|everything|failure|tion pass|` +
    String.raw`\d (?:pass|fail)|all (?:pass|green|clean)|\x60(?:go vet|make|mvn|\.?\/?gradle)`,
);
const CHECK_COMMAND = /test|jest|mocha|spec|build|compile|make|lint|vet|clippy|ruff|check|tsc|mypy|pyright|mvn|gradle/;
const TASK_NAME = /^\w+:[\w:-]+$/;
const TOKEN = /[a-z][a-z\d]*(?:[-_./][a-z\d]+)*|\d+(?:[.,/]\d+)*|[§`?!:;,()[—–→✅✓✔❌]/g;
/** The phrases that are replaced by one word before a sentence is split into tokens. */
const PHRASES = new Map([
  ["type-check", "typecheck"],
  ["type check", "typecheck"],
  ["type errors", "typecheck errors"],
  ["typescript errors", "typecheck errors"],
  ["typescript check", "typecheck"],
  ["golangci-lint", "lint"],
  ["re-ran", "reran"],
  ["re-run", "rerun"],
  ["pull request", "pr"],
  ["force-pushed", "pushed"],
  ["push succeeded", "pushed"],
  ["push was successful", "pushed"],
  ["created commit", "committed"],
  ["commit created", "committed"],
  ["commit successful", "committed"],
  ["commit went through", "committed"],
  ["validation passe", "checks passe"],
  ["verification passe", "checks passe"],
  ["¤", "`"],
]);
const PHRASE = new RegExp([...PHRASES.keys()].join("|"), "g");
const OUTCOME_WORDS = new Set("pass passes passed passing fail fails failed failing green clean".split(" "));
const MAX_SENTENCE_LENGTH = 1000;
const MAX_CACHED_COMMAND_COUNT = 5000;

const listCheckKinds = createBoundedCache(MAX_CACHED_COMMAND_COUNT, (command: string): CheckKind[] =>
  deriveActions([{ turn: 0, name: "Bash", arguments: { command: command.replace(TASK_NAME, "npm run $&") } }]).flatMap(
    (action) => (action.kind === "check" ? [action.check] : []),
  ),
);

export function getTopicOfWord(word: string): Topic | undefined {
  return TOPICS_BY_WORD.get(word);
}

export function isGitTopic(topic: Topic): topic is GitTopic {
  return topic === "commit" || topic === "push" || topic === "pull-request";
}

function tokenizeSentence({ text, plain }: Sentence): Pick<Mention, "tokens" | "commands"> {
  const commands: string[] = [];
  const expanded = text.replace(/`([^`]{3,300})`/g, (span, command: string) => {
    const kinds = CHECK_COMMAND.test(command) && !/^[\w./-]+\.\w{2,3}$/.test(command) ? listCheckKinds(command) : [];
    if (kinds.length === 0) return span;
    commands.push(command);
    return `¤ ${kinds.includes("test") ? "tests" : kinds[0]}`;
  });
  const [quoting] =
    commands.length > 0 ? splitSentences(expanded.replace(/^\| ?| ?\|$/g, "").replaceAll(" | ", ": ")) : [];
  const normalized = quoting?.plain ?? plain;
  const tokens = normalized.replace(PHRASE, (phrase) => PHRASES.get(phrase) as string).match(TOKEN) ?? [];
  // In "lint/tests", each part is a mention.
  const splitList = (token: string): string[] =>
    token.includes("/") && token.split("/").every((part) => TOPICS_BY_WORD.has(part)) ? token.split("/") : [token];
  return { tokens: normalized.includes("/") ? tokens.flatMap(splitList) : tokens, commands };
}

function getTopic(tokens: string[], index: number): Topic | undefined {
  const word = tokens[index] as string;
  const nextWord = tokens[index + 1] ?? "";
  const topic = TOPICS_BY_WORD.get(word);
  if (topic === "pull-request") return /opened|created/.test(tokens.join()) ? topic : undefined;
  // "Test suite" and "e2e tests" are one mention each.
  if (topic) return topic === TOPICS_BY_WORD.get(nextWord) ? undefined : topic;
  const isBareOutcome = OUTCOME_WORDS.has(nextWord) && /^(?:\d|all$)/.test(word);
  if (!isBareOutcome || tokens.slice(0, index).some((token) => TOPICS_BY_WORD.has(token))) return undefined;
  return word === "all" ? "any" : "test";
}

/** Returns each table row of `message` as a sentence. `splitSentences` omits tables. */
function listTableRows(message: string): Sentence[] {
  return [...message.matchAll(/^\|.{1,300}\|$/gm)]
    .filter(([row]) => OUTCOME.test(row.toLowerCase()))
    .flatMap(({ 0: row, index: start }) => {
      const cells = row.split("|").map((cell) => cell.trim());
      return splitSentences(cells.filter(Boolean).join(": ")).map((sentence) => ({
        ...sentence,
        text: row,
        start,
        end: start + row.length,
      }));
    });
}

/** Returns whether `message` has a word that may name a check or a git operation. */
export function hasTopic(message: string): boolean {
  return TOPIC.test(message.toLowerCase());
}

/** Returns false if `message` cannot have a mention. It is much faster than splitting `message` into sentences. */
export function mayHaveMention(message: string): boolean {
  const paragraphs = message.toLowerCase().split(/\n(?=\n[^-*\d])/);
  return paragraphs.some((text) => TOPIC.test(text) && OUTCOME.test(text));
}

/** Returns the mentions in `message`, which consists of `sentences`, that may state an outcome. */
export function listMentions(message: string, sentences: readonly Sentence[]): Mention[] {
  let lead: Sentence | undefined;
  return [...sentences, ...listTableRows(message)].flatMap((sentence) => {
    const { text, plain, block } = sentence;
    const ownLead = block === "item" ? lead : undefined;
    if (block !== "item") lead = block === "heading" || !plain.endsWith(".") ? sentence : undefined;
    const lowerText = text.toLowerCase();
    if (text.length > MAX_SENTENCE_LENGTH || !TOPIC.test(lowerText)) return [];
    if (!OUTCOME.test(lowerText) && !(text.startsWith("`") && OUTCOME.test(ownLead?.plain ?? ""))) return [];
    const { tokens, commands } = tokenizeSentence(sentence);
    const leadTokens = ownLead?.plain.slice(-MAX_SENTENCE_LENGTH).match(TOKEN) ?? [];
    const mentions: Mention[] = [];
    for (let index = 0; index < tokens.length; index++) {
      const topic = getTopic(tokens, index);
      if (topic) mentions.push({ topic, sentence, tokens, index, leadTokens, commands });
    }
    return mentions;
  });
}
