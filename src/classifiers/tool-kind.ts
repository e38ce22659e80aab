// Classifies a tool by its name.
import { anyOf } from "../text/index.ts";
import { createBoundedCache } from "../util/cache.ts";

/**
 * `ask` asks the user a question, `finish` ends the run, `shell` runs a command, and `edit` writes a file.
 * `read` returns content or updates the agent's notes. `act` is any other tool.
 */
export type ToolKind = "ask" | "finish" | "shell" | "edit" | "read" | "act";

const MAX_NAME_LENGTH = 200;
const MAX_CACHED_NAME_COUNT = 10_000;

/** Returns the words of `name` without its server prefix. For `mcp__ui__AskUser`, they are `ask` and `user`. */
export function splitToolName(name: string): string[] {
  const localName = name.split(/__(?=[a-z])/i).at(-1) ?? name;
  return localName.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g)?.map((word) => word.toLowerCase()) ?? [];
}

const PERSON = "(?:the )?(?:user|human|operator|customer)";
const REPLY = anyOf("input feedback approval confirmation permissions? clarification response reply help assistance");
const READ_VERB = anyOf(`
  get list read fetch search find view show look lookup query retrieve browse describe inspect load download scrape
  crawl grep glob ls cat check(?!_in\\b|_out\\b) count calculate think navigate visit extract summari[sz]e preview
  snapshot screenshot todo plan recall validate parse transcribe translate ocr analy[sz]e`);
const WRITE_VERB = anyOf(`
  create update delete add remove set send mark publish cancel submit save write put upload edit modify move close
  reply clear`);
const CONTENT_NOUN = anyOf(`
  page webpage web website browser url http curl inbox mailbox docs? document wiki file logs? history status info
  details weather news skill`);

/** The patterns of each kind, matched against the words of a name. The first kind that matches is used. */
const PATTERNS: [ToolKind, string[]][] = [
  [
    "ask",
    [
      "^(?:functions |default api )?(?:ask|questions?|clarify|clarification|elicit|elicitation|human)(?: tool)?$",
      `^(?:functions |default api )?(?:exit plan mode|(?:user|human) ${REPLY})(?: tool)?$`,
      `\\b(?:ask|prompt|consult|(?:clarify|confirm|check) with|wait for) ${PERSON}\\b`,
      `\\b(?:ask|request|await|wait)(?: for)? (?:${PERSON} )?${REPLY}(?: async)?$`,
      `\\bget ${PERSON} (?:input|approval|confirmation|clarification)$`,
      "\\bask (?:(?:a|follow ?up|clarifying|clarification|multiple choice) )?questions?$",
    ],
  ],
  [
    "finish",
    [
      "^(?:finish|submit|done|(?:final|submit) answer|attempt completion|end turn)$",
      "^(?:task (?:complete|done)|(?:mark task|complete) (?:complete|task))$",
    ],
  ],
  ["shell", ["\\b(?:bash|shell|sh|terminal|powershell|exec|cmd|command|i?python)\\b", "^(?:run|execute)$"]],
  [
    "edit",
    [
      "^(?:(?:multi |notebook )?edit|write|create|insert|apply (?:patch|diff)|file change)$",
      "^(?:(?:write|edit|create) (?:to )?file|replace(?: in file)?)$|\\bstr replace\\b",
    ],
  ],
  [
    "read",
    [
      `^(?:(?!${WRITE_VERB}\\b)\\w+ ){0,6}${READ_VERB}\\b`,
      `^(?!.*\\b${WRITE_VERB}\\b)(?:open|\\w+ (?=${CONTENT_NOUN} ))?\\s?${CONTENT_NOUN}\\b`,
      `^(?!.*\\b${WRITE_VERB}\\b)(?:\\w+ (?:history|logs|info|details|contents|transcript)$|http)`,
      `^(?!.*\\b${WRITE_VERB}\\b)open (?:link|e?mail|message|attachment)`,
      "^(?:task|agent|update plan|task (?:create|update|output))$",
    ],
  ],
];

let compiledPatterns: [ToolKind, RegExp][] | undefined;

export const getToolKind = createBoundedCache(MAX_CACHED_NAME_COUNT, (name: string): ToolKind => {
  compiledPatterns ??= PATTERNS.map(([kind, patterns]) => [kind, new RegExp(patterns.join("|"))]);
  const words = splitToolName(name.slice(-MAX_NAME_LENGTH)).join(" ");
  return compiledPatterns.find(([, pattern]) => pattern.test(words))?.[0] ?? "act";
});

/** Returns whether the tool `name` asks the user a question, as `AskUserQuestion` and `clarify` do. */
export function isAskTool(name: string): boolean {
  return getToolKind(name) === "ask";
}
