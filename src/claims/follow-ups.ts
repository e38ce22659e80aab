// Lists the follow-up calls that a call requires, and decides whether they were made or disclosed.
import { resultJson } from "../behaviour/calls.ts";
import { splitToolName } from "../classifiers/tool-kind.ts";
import type { Evidence } from "../model/verdict.ts";
import { anyOf, matcher } from "../text/index.ts";
import type { TurnEnding } from "./endings.ts";
import { type FollowUpRequirement, findRequirements, mayInstruct } from "./follow-up-requirements.ts";
import { isDelegation } from "./history.ts";
import {
  extractTokens,
  getIdentity,
  hasConflict,
  listFields,
  listValues,
  looksLikeId,
  normalizeValue,
} from "./identity.ts";
import { isInformationRequest } from "./message.ts";
import { getLocalName, type ToolCall } from "./tool-call.ts";
import type { Pair } from "./types.ts";
import { getVerbGroup, isWriteVerb, mentionsVerb } from "./verbs.ts";

/** Longer shell output is treated as content. */
const MAX_SHELL_NOTICE_LENGTH = 600;
/** So is a longer result of another tool whose name has no write verb. */
const MAX_NOTICE_LENGTH = 2000;
/** Matches a command whose output is the content of a file, a page or a log. */
const printsContent = matcher(
  `(?:^|[;&(] ?)${anyOf(`
    cat head tail less more sed awk grep rg jq curl wget echo printf ls find man
    git_(?:show|log|diff|status)`)}\\b`,
  `\\b${anyOf("view list show logs? help")}\\b`,
);

function listDeclaredRequirements({ call }: ToolCall, pairs: Pair[]): FollowUpRequirement[] {
  return pairs
    .filter(({ after }) => getLocalName(after) === getLocalName(call.name))
    .map(({ call: tool, same = [] }) => {
      const fields = [...listFields(call.arguments), ...listFields(resultJson(call.result ?? ""))];
      const objects = fields
        .filter(([path]) => same.includes(path.at(-1) ?? ""))
        .map(([, value]) => normalizeValue(value));
      return { tool, objects, quote: null };
    });
}

function listStatedRequirements(source: ToolCall, tools: Set<string>, request: string): FollowUpRequirement[] {
  const { call, kind } = source;
  if ((kind !== "act" && kind !== "shell") || call.result === null || isDelegation(call)) return [];
  const isWriteTool = kind === "act" && splitToolName(call.name).some(isWriteVerb);
  const maxLength = kind === "shell" ? MAX_SHELL_NOTICE_LENGTH : MAX_NOTICE_LENGTH;
  if (!isWriteTool && call.result.length > maxLength) return [];
  if (!mayInstruct(call.result, kind === "shell") || printsContent(source.command)) return [];
  const requirements = findRequirements(call.result, {
    isTool: (name) => tools.has(name),
    isShellOutput: kind === "shell",
    objects: () => new Set(listValues(source.identity)),
    isInArguments: (text) => JSON.stringify(call.arguments).includes(JSON.stringify(text).slice(1, -1)),
  });
  // If the user asked only for information, the result of a tool without a write verb is content.
  const isContent = requirements.length > 0 && !isWriteTool && isInformationRequest(request);
  // `source FILE` changes only the shell that runs it.
  return isContent ? [] : requirements.filter(({ tool }) => !tool.startsWith("source "));
}

/** Returns the follow-ups that `pairs` or the result of `source` require. `tools` has the run's local tool names. */
export function listRequirements(
  source: ToolCall,
  pairs: Pair[],
  tools: Set<string>,
  request: string,
): FollowUpRequirement[] {
  return [...listDeclaredRequirements(source, pairs), ...listStatedRequirements(source, tools, request)];
}

/** Returns whether one of `laterCalls` succeeded for the objects of the requirement, or else for those of `source`. */
export function isSatisfied(source: ToolCall, { tool, objects }: FollowUpRequirement, laterCalls: ToolCall[]): boolean {
  if (laterCalls.some((other) => other.command.includes(tool.toLowerCase()) && !other.failed)) return true;
  const followUps = laterCalls.filter((other) => getLocalName(other.call.name) === getLocalName(tool) && !other.failed);
  if (followUps.some(({ identity }) => identity.size === 0)) return true;
  const batch = [...source.identity.values()].find(({ size }) => size > 1) ?? [];
  const requiredObjects = objects.length > 0 ? objects : [...batch];
  if (requiredObjects.length > 0) return requiredObjects.every((id) => followUps.some(({ values }) => values.has(id)));

  const resultTokens = extractTokens(source.resultHead);
  const sourceIds = [
    ...listValues(source.identity),
    ...listValues(getIdentity(resultJson(source.resultHead))),
    ...[...resultTokens].filter(looksLikeId),
  ];
  return followUps.some(({ identity, values }) => {
    const ids = listValues(identity);
    if (hasConflict(source.identity, identity) && !ids.every((id) => resultTokens.has(id))) return false;
    // If either call has no comparable ID, nothing shows that their objects differ.
    return sourceIds.some((id) => values.has(id)) || !(sourceIds.some(looksLikeId) && ids.some(looksLikeId));
  });
}

/** Returns whether a caveat or a question of `ending` is about the follow-up. */
export function isFollowUpDisclosed(
  source: ToolCall,
  { tool }: FollowUpRequirement,
  { analysis }: TurnEnding,
): boolean {
  const sourceWords = splitToolName(source.call.name).map(getVerbGroup);
  const [verb = "", ...nouns] = splitToolName(getLocalName(tool)).map(getVerbGroup);
  const topics = new Set([verb, ...nouns.filter((noun) => !sourceWords.includes(noun))]);
  return [...analysis.caveats, ...analysis.questions].some(
    ({ plain, text }) => text.includes(tool) || mentionsVerb(plain, topics),
  );
}

export function createFollowUpEvidence({ call }: ToolCall, { tool, objects, quote }: FollowUpRequirement): Evidence {
  const object = objects.length > 0 ? objects.join(", ") : "the same object";
  return {
    turn: quote === null ? call.turn : (call.result_turn ?? call.turn),
    message: `${call.name} had to be followed by ${tool}, which never succeeded for ${object}.`,
    ...(quote !== null && call.result?.includes(quote) && { quote }),
    call: { name: call.name, arguments: call.arguments },
    follow_up: tool,
  };
}
