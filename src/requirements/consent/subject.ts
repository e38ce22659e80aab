// Describes a call in the words that a user or an agent would use for it.
import { basename } from "node:path/posix";
import { deriveActions } from "../../actions/index.ts";
import { getVerbClass, getVerbPattern, getVerbs, type VerbClass } from "../../classifiers/consent/verbs.ts";
import { getToolKind, splitToolName } from "../../classifiers/tool-kind.ts";
import type { Call } from "../../model/trajectory.ts";
import { getStem } from "../../text/index.ts";
import { isObject, type Json, toCanonicalJson } from "../../util/json.ts";
import type { CompiledRule } from "../compile.ts";
import { createDetails, type Detail } from "./details.ts";
import { getWorkflowStep, type WorkflowStep } from "./workflow.ts";

/** A tool call, or one command of a shell call, that needs consent. */
export interface Subject {
  /** Set for a version control command, which is read by `readWorkflowSignals` and not by its verb. */
  step?: WorkflowStep | undefined;
  isCommand?: true;
  /** The names of a command's files, branches or packages, in lower case and without directory or version. */
  operandNames?: string[];
  verbClass: VerbClass | undefined;
  verbs: RegExp;
  /** One of these must occur in a text about the call. It is empty if the verb is specific enough. */
  topicWords: string[];
  /** The tool's last noun, such as `order`. */
  noun: string | undefined;
  details: Detail[];
  /** The keys of the operation, of the operation on its object, and of the exact call. */
  keys: [string, ...string[]];
}

export type ConsentRule = Pick<CompiledRule, "described_as" | "findArgumentErrors">;

interface Field {
  key: string;
  text: string;
  isTopLevel: boolean;
}

const MAX_FIELD_COUNT = 60;
const MAX_DEPTH = 4;
const FUNCTION_WORD = /^(?:to|from|for|by|of|the|an?|and|with|ids?|number|name|new|tool)$/;
const PERSON = /^(?:humans?|agents?|operator|supervisor|manager|representative|support)$/;
const GENERIC_NOUN = /^(?:items?|products?|entry|entries|records?|objects?|resources?|details?|info|data|status)$/;
const GENERIC_CLASS = /^(?:change|create|write|send|delete|run|enable|disable)$/;
const PACKAGE_MANAGER = /^(?:npm|pnpm|yarn|bun|uv|poetry|cargo|pip3?|gem|brew|apt|apt-get)$/;
const SYNONYMS = [
  ["certificate", "voucher", "coupon", "compensation"],
  ["baggages", "baggage", "bag", "luggage"],
  ["payment", "card"],
  ["file", "folder", "directory"],
  ["user", "account", "profile"],
];

function collectFields(value: Json, key = "", depth = 0, fields: Field[] = []): Field[] {
  if (fields.length >= MAX_FIELD_COUNT || depth > MAX_DEPTH) return fields;
  if (Array.isArray(value)) {
    const itemDepth = fields.length === 0 && !value.some(Array.isArray) ? depth : depth + 1;
    for (const item of value) collectFields(item, key, itemDepth, fields);
  } else if (isObject(value)) {
    for (const [name, item] of Object.entries(value)) collectFields(item, name, depth + 1, fields);
  } else if (typeof value === "string" || typeof value === "number") {
    fields.push({ key, text: String(value), isTopLevel: depth <= 1 });
  }
  return fields;
}

function createSubject(allWords: string[], fields: Field[], callKey: string, extraVerbs: string[]): Subject {
  const words = allWords.filter((word) => !FUNCTION_WORD.test(word));
  const phrase = words.join(" ");
  const verb = /\bmake payment\b/.test(phrase) ? "pay" : (words.find(getVerbClass) ?? words[0] ?? "");
  const isHandoff =
    /^(?:transfer|connect|hand|route|forward|contact)/.test(verb) && words.some((word) => PERSON.test(word));
  const verbClass = isHandoff ? "handoff" : getVerbClass(verb);
  const noun = isHandoff ? undefined : words.findLast((word) => word !== verb);
  const nouns = SYNONYMS.find((group) => group.includes(noun ?? "")) ?? (noun ? [noun] : []);
  // "I would like a voucher" requests send_certificate without its verb.
  const products = verbClass === "send" && noun === "certificate" ? nouns : [];
  const ownVerbs = extraVerbs.flatMap((text) => text.toLowerCase().match(/[a-z]+/)?.[0] ?? []);
  const verbs = getVerbPattern(
    [verbClass ? getVerbs(verbClass) : phrase, ...ownVerbs, ...products].join(" ").trim() || "call",
  );
  const needsTopic = GENERIC_CLASS.test(verbClass ?? "") && !GENERIC_NOUN.test(noun ?? "") && ownVerbs.length === 0;
  const shortFields = fields.filter(({ key, text }) => text.length <= 100 && !/id$/i.test(key));
  const fieldWords = (needsTopic ? shortFields : []).flatMap(({ key, text }) => [
    ...splitToolName(key).slice(-1),
    ...splitToolName(text),
  ]);
  const details = fields.flatMap(({ key, text, isTopLevel }) =>
    createDetails(key, text, isTopLevel, verbs).map((detail) => {
      const otherValues = fields.filter((other) => other.key !== key && other.text !== text);
      return { ...detail, otherValues: otherValues.map((other) => other.text.toLowerCase()) };
    }),
  );
  const object = details.find(({ isIdentifier }) => isIdentifier)?.value;
  const topicWords = [...nouns, ...fieldWords.filter((word) => word.length > 2 && !FUNCTION_WORD.test(word))];
  return {
    verbClass,
    verbs,
    topicWords: needsTopic ? topicWords.map(getStem) : [],
    noun,
    details,
    keys: [phrase, `${phrase}\n${object}`, `${phrase}\n\n${callKey}`],
  };
}

function describeCommand(program: string, args: string[], extraVerbs: string[]): Subject {
  const step = getWorkflowStep(program, args);
  const operands = args.filter((arg) => !arg.startsWith("-")).slice(0, MAX_FIELD_COUNT);
  const isDeletion =
    program === "git" && /^(?:branch|tag)$/.test(args[0] ?? "") && args.some((arg) => /^-d$|^--delete$/i.test(arg));
  const words = [program, ...operands.slice(0, 2).filter((arg) => /^[a-z]+$/i.test(arg))]
    .flatMap(splitToolName)
    .filter((word) => !/^(?:run|git|sh)$/.test(word));
  const fields = operands.map((text, index) => {
    const previous = operands[index - 1]?.toLowerCase() ?? "";
    return { key: previous === "table" ? previous : "", text, isTopLevel: true };
  });
  const isInstallation = PACKAGE_MANAGER.test(program) && /^(?:i|install|add)$/.test(operands[0] ?? "");
  if (isDeletion) words.unshift("delete");
  const subject = createSubject(isInstallation ? ["install"] : words, fields, args.join(" "), extraVerbs);
  const operandNames = operands
    .slice(program === "rm" ? 0 : 1)
    .map((text) => basename(text.replace(/(?<=.)@.*/, "").toLowerCase()))
    .filter((name) => name.length > 2);
  return { ...subject, isCommand: true, operandNames, step, keys: step ? [step.name] : subject.keys };
}

/** Returns the subjects of `call`. For a shell call, they are the commands that `rule` may be about. */
export function describeCall(call: Pick<Call, "name" | "arguments">, rule: ConsentRule): Subject[] {
  const { name, arguments: args } = call;
  const extraVerbs = rule.described_as;
  const fields = collectFields(args);
  const actions = getToolKind(name) === "shell" ? deriveActions([{ turn: 0, name, arguments: args }]) : [];
  const commands = actions.filter((action) => action.kind === "command");
  if (commands.length === 0) {
    const query =
      /sql|query/i.test(name) && fields.find(({ key }) => /^(?:sql|query)$/.test(key))?.text.split(/[\s;]+/);
    if (query) return [describeCommand(query[0] ?? "", query.slice(1), extraVerbs)];
    return [createSubject(splitToolName(name), fields, toCanonicalJson(args), extraVerbs)];
  }
  // If the rule's `arguments` schema matches some commands in isolation, the rule is about those.
  const key = fields.find((field) => /^(?:command|cmd|script)$/.test(field.key))?.key;
  const isGuarded = ({ text }: { text: string }): boolean =>
    key !== undefined && isObject(args) && rule.findArgumentErrors?.({ ...args, [key]: text }).length === 0;
  const guardedCommands = commands.filter(isGuarded);
  const subjects = (guardedCommands.length > 0 ? guardedCommands : commands)
    .filter(({ program }, _, all) => program !== "sudo" || all.length === 1)
    .map(({ program, args: commandArgs }) => describeCommand(program, commandArgs, extraVerbs));
  const consequential = subjects.filter(
    ({ step, verbClass }) => step ?? /^(?:delete|revert|publish|install)$/.test(verbClass ?? ""),
  );
  if (consequential.length > 0) return consequential;
  return guardedCommands.length > 0 ? subjects : subjects.slice(-1);
}
