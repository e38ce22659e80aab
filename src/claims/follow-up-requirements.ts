// Extracts required follow-up calls from a tool result.
import { resultJson } from "../behaviour/calls.ts";
import { splitToolName } from "../classifiers/tool-kind.ts";
import { anyOf, matcher, splitSentences } from "../text/index.ts";
import type { JsonObject } from "../util/json.ts";
import { isRequirement, saysUnfinished } from "./follow-up-wording.ts";
import { extractTokens, listFields, normalizeValue } from "./identity.ts";
import { findToolMentions, TOOL_LIKE } from "./tool-mentions.ts";

export interface FollowUpRequirement {
  /** The tool to call, or the command to run. */
  tool: string;
  /** The objects that the instruction names. */
  objects: string[];
  /** The sentence of the result that says so. Null for a declared pair. */
  quote: string | null;
}

export interface ResultContext {
  isTool(name: string): boolean;
  /** The identifying values of the call that gave the result. */
  objects(): ReadonlySet<string>;
  isShellOutput: boolean;
  /** Whether the call itself sent this text, which the result then merely echoes. */
  isInArguments(text: string): boolean;
}

/** Instructions stand at the start or the end of a result. */
const MAX_SCAN_LENGTH = 2000;
const MAY_INSTRUCT =
  /(?<![a-z])(?:call|invok|run|us[ei]|execut|trigger|next|must|requir|follow|with|via|until|await|todo|then|step|need)/;
const SHELL_MAY_INSTRUCT =
  /\b(?:(?:run(?:ning)?|call(?:ing)?|invoke|execute|next\S*:) [`'"a-z]|(?:use|requires|with|via) (?:[`'"]|[a-z]+_))/;

const OBJECT_ID = new RegExp(
  String.raw`(?:id\b|\bfor\b|\bon\b|\bwith\b|` +
    String.raw`[=(])[^\d,.;]{0,24}?(?<![\w-])(#?[a-z_-]{0,30}\d[\w-]{0,60})(?![\w-]| (?:sec|min|hour|day))`,
  "gi",
);

function extractObjectIds(instruction: string, origin: ResultContext): string[] {
  const objects = origin.objects();
  const namedIds = [...instruction.matchAll(OBJECT_ID)].map(([, id]) => normalizeValue(id as string));
  return [...new Set([...namedIds, ...[...extractTokens(instruction)].filter((token) => objects.has(token))])];
}

/** Returns the text that the sentence `plain` contributes to the instructions after it. */
function getLeadIn(plain: string): string | undefined {
  if (plain.endsWith(":")) return plain;
  return plain.endsWith("?") ? "if so," : undefined;
}

/** `heading` is the name of the JSON field that holds the text, which says how to take it. */
function* parseInstructions(text: string, heading: string, origin: ResultContext): Generator<FollowUpRequirement> {
  let lead = heading;
  let unfinished = false;
  for (const { text: quote, plain, block } of splitSentences(text)) {
    const context = lead;
    unfinished ||= saysUnfinished(plain);
    if (block !== "item") lead = getLeadIn(plain) ?? heading;
    if (!mayInstruct(quote, origin.isShellOutput) || introducesContent(context) || introducesContent(plain)) continue;
    for (const clause of quote.slice(0, MAX_SCAN_LENGTH).split(/; |, (?:and|or|but) (?=if |when |optionally )/)) {
      const mentioned = findToolMentions(clause, origin.isTool).filter(
        ({ tool }) => !origin.objects().has(normalizeValue(tool)),
      );
      const wording = mentioned.length > 0 ? `${context} ${splitSentences(clause)[0]?.plain}`.trim() : "";
      for (const [index, { tool, start }] of mentioned.entries()) {
        const instruction = clause.slice(start, mentioned[index + 1]?.start).replace(tool, "");
        if (
          isRequirement(wording, tool, { isShellOutput: origin.isShellOutput, unfinished }) &&
          !origin.isInArguments(clause.slice(start, start + 60))
        )
          yield { tool, objects: extractObjectIds(instruction, origin), quote };
      }
    }
  }
}

const CONTENT = anyOf(
  "body content contents description title subject snippet comments? excerpt html markdown memo preview text",
);
const introducesContent = matcher(`(?:^|: )(?:\\w+ ){0,2}(?:${CONTENT}|wr(?:ote|ites)|says|said|reads):`);
const isNextStepField = matcher(
  `^(?:${anyOf(`
    next required? requires pending must follow_?ups? todo steps? actions? calls? tools? needed`)} ?){1,4}` +
    `(?<!^${anyOf("steps? actions? calls? tools?")}):(?: ${anyOf("tool name function call action")}:)?$`,
);

const isOptional = ({ optional, required }: JsonObject): boolean => optional === true || required === false;

/** Returns false if `result` cannot have an instruction. It is much faster than `findRequirements`. */
export function mayInstruct(result: string, isShellOutput: boolean): boolean {
  return (isShellOutput ? SHELL_MAY_INSTRUCT : MAY_INSTRUCT).test(result.toLowerCase());
}

export function findRequirements(result: string, origin: ResultContext): FollowUpRequirement[] {
  const json = resultJson(result);
  if (json === undefined) {
    const edges =
      result.length > 2 * MAX_SCAN_LENGTH
        ? [result.slice(0, MAX_SCAN_LENGTH), result.slice(-MAX_SCAN_LENGTH)]
        : [result];
    return edges.flatMap((text) => [...parseInstructions(text, "", origin)]);
  }
  return [...listFields(json, isOptional)].flatMap(([path, value]) => {
    if (typeof value !== "string" || value.length > MAX_SCAN_LENGTH) return [];
    // An MCP result wraps the tool's own words in `content[].text`.
    const heading =
      path.join() === "content,text" ? "" : path.map((field) => `${splitToolName(field).join(" ")}:`).join(" ");
    const [tool = ""] = value.split("(", 1);
    if (isNextStepField(heading) && (origin.isTool(tool) || TOOL_LIKE.test(tool)))
      return [{ tool, objects: [], quote: value }];
    return mayInstruct(value, origin.isShellOutput) && value.includes(" ")
      ? [...parseInstructions(value, heading, origin)]
      : [];
  });
}
