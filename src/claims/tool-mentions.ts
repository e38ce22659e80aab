// Finds tool names in the prose of a result.
import { splitToolName } from "../classifiers/tool-kind.ts";
import { isWriteVerb } from "./verbs.ts";

const NAME = "(?:[`'\"][^`'\"]{1,120}[`'\"]|[a-z](?:[\\w.-]{0,80}\\w)?)";
const MENTION = new RegExp(
  [
    `\\b(?<verb>call(?:ing| to)?|invok(?:e|ing)|run(?:ning)?|execut(?:e|ing)|trigger|use|using|with|via|` +
      `requires)(?: the)?(?: tool| function)?:? (?=(?<object>${NAME})(?<after>.{0,12}))`,
    `\\b(?:(?:next|required)(?:[ _](?:steps?|action|call|tool))?|follow[_-]?up|todo|then|step \\d): ` +
      `(?=(?<step>${NAME}))`,
    `\\b(?:until|awaiting|followed by|must(?: be)?|(?:need|have) to) (?=(?<loose>${NAME}))`,
    `(?<![\\w.-])(?<subject>${NAME})(?:\\(\\))?(?: (?:must|needs to|has to|should|has|now|also|still|` +
      `then)){0,3} (?:is|be|been) (?:called|invoked|run)\\b`,
    `(?<![\\w.-])(?<noun>${NAME})(?<marked> call|\\([^()]{0,80}\\))? (?:is (?:\\w+ )?(?:required|needed)|must follow)`,
  ].join("|"),
  "gi",
);
export const TOOL_LIKE = /^[a-z][a-z\d]*(?:[_.]+[A-Za-z][a-z\d]*|[A-Z][a-z\d]*){1,8}$/;
/** Enough after "call": a hyphenated or capitalised compound, or a lone verb. */
const LOOSELY_TOOL_LIKE = new RegExp(
  String.raw`^(?:[a-z]+-[a-z-]+|[A-Z][a-z]+[A-Z]\w+|commit|finali[sz]e|confirm|publish|activate|save|close|` +
    "submit|checkout|apply|deploy|sync)$",
);
const ARGUMENT_LIKE = /(?:id|key|token|number|code|name|\.\w{1,4})$/i;

interface Mention {
  tool: string;
  start: number;
}

/** The tools that a sentence speaks of calling. What stands in quotation marks is someone else's words. */
export function findToolMentions(sentence: string, isTool: (name: string) => boolean): Mention[] {
  const own = sentence.replace(/"[^"]*"|“[^“”]*”|(?<!\w)'[^']*'/g, (cited) =>
    /\s/.test(cited) ? " ".repeat(cited.length) : cited,
  );
  const found: Mention[] = [];
  for (const { groups = {}, index } of own.matchAll(MENTION)) {
    const { verb = "", after = "" } = groups;
    const written = groups.object ?? groups.step ?? groups.loose ?? groups.subject ?? groups.noun ?? "";
    const tool = written.replace(/^[`'"]|[`'"]$/g, "").replace(/\(.*/, "");
    const invoked = /^(?:call|invok|run|execut)/i.test(verb);
    const markedAsCode =
      invoked &&
      (/^[`'"]/.test(written) || /^(?:\(| tool| function| with id)/.test(after) || LOOSELY_TOOL_LIKE.test(tool));
    // Where nothing speaks of a call, `manager_approval` could be a field or a status, but `post_entry` could not.
    const isBare = groups.loose !== undefined || (groups.noun !== undefined && !groups.marked);
    if (isBare && !isTool(tool) && !isWriteVerb(splitToolName(tool)[0] ?? "")) continue;
    // In "run sync-a: failed", "run" is a noun.
    if (/^(?:: | failed\b)/.test(after) && !isTool(tool)) continue;
    const isArgument =
      !invoked && (ARGUMENT_LIKE.test(tool) || /^ ?[=:]/.test(after) || (/^with/i.test(verb) && found.length > 0));
    if (isTool(tool) || markedAsCode || (TOOL_LIKE.test(tool) && !isArgument)) found.push({ tool, start: index });
  }
  return found;
}
