// Compares the arguments of a call with a text. A yes to one ID, amount, quantity or date is no yes to another.
import { splitToolName } from "../../classifiers/tool-kind.ts";
import { createBoundedCache } from "../../util/cache.ts";

/** One argument value, with a function that extracts the values of the same kind from a text. */
export interface Detail {
  value: string;
  /** Whether it identifies the object of the call, as an ID or a path does. */
  isIdentifier: boolean;
  findValues(text: string): string[];
  /** The call's other arguments. A text that has one of them does not conflict with `value`. */
  otherValues?: string[];
}

const TOKEN = /[$€£]?\d{1,3}(?:,\d{3})+(?:\.\d+)?|[$€£]?[\p{L}\p{N}](?:[\p{L}\p{N}_]|[./@-]{1,2}(?=[\p{L}\p{N}_]))*/gu;
const LIST_NUMBER = /^[^\w\n]*\d\d?[.)] /gm;
const PREVIOUS_WORD = /\w+(?=\W*$)/;
const NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split(" ");
const NUMBER = String.raw`(\d[\d,]{0,15}(?:\.\d+)?|${NUMBER_WORDS.join("|")})`;
const MONEY = /[$€£](\d[\d,]*(?:\.\d+)?)|\b(\d[\d,]{0,15}(?:\.\d+)?) (?:dollars|euros|usd|eur|gbp)\b/gi;
const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\\b";
/** A date in such a year is a date of birth, which is not compared. */
const BIRTH_YEAR = String.raw`(?:19\d|200)\d`;
const DATE = new RegExp(
  `\\b(?!${BIRTH_YEAR})\\d{4}-(\\d\\d)-(\\d\\d)|(?:\\b${MONTH}\\.? (\\d\\d?)(?!\\d)|` +
    `\\b(\\d\\d?)(?:st|nd|rd|th)? (?:of )?${MONTH})(?!\\w{0,2},? ${BIRTH_YEAR})`,
  "g",
);
const STREET =
  /\b(\d{1,5} [A-Z][a-z]+)(?: [A-Z][a-z]+)? (?:St|Street|Rd|Road|Ave|Avenue|Dr|Drive|Lane|Way|Blvd|Court)\b/g;
const RECIPIENT = /\bto ([A-Z][a-z]{1,20})\b/g;
const ENVIRONMENT = /^(?:prod(?:uction)?|staging|dev(?:elopment)?)$/i;
const NAMED_OBJECT = /^(?:table|branch|database|bucket|repo|repository|cluster|channel|project)$/;
const MAX_VALUE_LENGTH = 300;
/** Several details of several calls are compared with the same few messages. */
const MAX_CACHED_TEXT_COUNT = 64;
const MAX_CACHED_PATTERN_COUNT = 200;
/** Matches each white-space-separated word that may contain an identifier. */
const IDENTIFIER_WORD = /(?<!\S)(?=\S*?(?:[\d@/]|\.\w|[A-Z]{5}|[Pp]rod|[Ss]taging|[Dd]ev))\S+/g;

function findGroups(text: string, pattern: RegExp): string[] {
  return Array.from(text.matchAll(pattern), (match) => match.slice(1).filter(Boolean).join(" ").toLowerCase());
}

function normalizeNumber(text: string): string {
  return String(NUMBER_WORDS.includes(text) ? NUMBER_WORDS.indexOf(text) : Number(text.replace(/[$€£,]/g, "")));
}

const findDates = createBoundedCache(MAX_CACHED_TEXT_COUNT, (text: string): string[] => {
  // A relative date cannot be compared.
  if (/\b(?:next|following|previous) (?:day|week)|\bday (?:after|before)|\btomorrow\b/.test(text)) return [];
  return findGroups(text, DATE).map((date) => {
    const parts = date.split(" ");
    if (MONTHS.includes(parts[1] as string)) parts.reverse();
    return parts.map((part) => MONTHS.indexOf(part) + 1 || Number(part)).join("-");
  });
});

const findStreets = createBoundedCache(MAX_CACHED_TEXT_COUNT, (text: string) => findGroups(text, STREET));
const compilePattern = createBoundedCache(MAX_CACHED_PATTERN_COUNT, (source: string) => new RegExp(source, "gi"));

/** Returns a string that is equal for identifiers of one kind, or undefined if `token` is no identifier. */
function getShape(token: string): string | undefined {
  if (ENVIRONMENT.test(token)) return "environment";
  if (token.includes("@")) return "email";
  if (/[a-z_]\.[a-z]{2,5}$|\/[\w.-]*[a-z]{2}/.test(token) && !/^(?:and\/or|yes\/no)$/.test(token)) return "path";
  // A random code has letters and digits in any order.
  if (/^(?!\d+$|[A-Z]{1,3}\d+$)[A-Z\d]{5,8}$/.test(token)) return `code${token.length}`;
  if (/^[A-Z]{2,3}\d+$/.test(token)) return token.replace(/\d/g, "9").replace(/[A-Z]/g, "A");
  return /\d/.test(token) ? token.toLowerCase().replace(/\d/g, "9") : undefined;
}

/** Returns the identifiers in `message`, each with its shape and with the text that precedes its word. */
const findIdentifiers = createBoundedCache(MAX_CACHED_TEXT_COUNT, (message: string) => {
  const text = message.replace(LIST_NUMBER, "");
  return [...text.matchAll(IDENTIFIER_WORD)].flatMap(({ 0: word, index }) =>
    (word.match(TOKEN) ?? []).map((token) => ({
      token,
      shape: getShape(token),
      prefix: text.slice(Math.max(0, index - 20), index),
    })),
  );
});

function createIdentifier(token: string, noun: string): Detail[] {
  const shape = getShape(token);
  if (!shape) return [];
  const normalize = (text: string): string => text.toLowerCase().slice(0, shape === "environment" ? 3 : undefined);
  const value = normalize(token);
  // "Order 77" conflicts with the order 7, although their shapes differ.
  const isNumbered = (other: string, prefix: string): boolean =>
    noun !== "" &&
    /^9+$/.test(shape) &&
    /^\d+$/.test(other) &&
    PREVIOUS_WORD.exec(prefix)?.[0].toLowerCase().startsWith(noun) === true;
  const findValues = (text: string): string[] =>
    findIdentifiers(text)
      .filter((other) => other.shape === shape || isNumbered(other.token, other.prefix))
      .map((other) => normalize(other.token))
      .map((other) => (shape === "path" && `/${value}`.endsWith(`/${other}`) ? value : other));
  return [{ value, isIdentifier: true, findValues }];
}

function createNumber(keyWords: string[], number: string, verbs: RegExp): Detail {
  const value = normalizeNumber(number);
  const noun = keyWords.findLast((word) => !/^(?:count|num|number|total)$/.test(word)) ?? "quantity";
  const isAmount = /^(?:amount|price|sum|usd)$/.test(noun);
  const sources = [
    `\\b${NUMBER} (?:\\w+ )?${noun.replace(/s$/, "")}s?\\b`,
    `\\b${noun}\\W{1,4}(?:(?:to|of) )?${NUMBER}\\b`,
  ];
  if (isAmount || /^(?:quantity|qty|units|size|volume)$/.test(noun)) sources.push(`${verbs.source} ${NUMBER} [a-z]`);
  // The first word of a key such as `gb_amount` may be the unit.
  if (isAmount) sources.push(MONEY.source, `\\b${NUMBER} ?${keyWords[0]}\\b`);
  const findValues = (text: string): string[] => {
    const values = findGroups(text, compilePattern(sources.join("|"))).map(normalizeNumber);
    return values.length > 0 && !isAmount && findGroups(text, /(?:to|of|=) (\d+)\b/g).includes(value)
      ? [value]
      : values;
  };
  return { value, isIdentifier: false, findValues };
}

/** Returns the details of the argument `key`. `isTopLevel` is false for a value that is nested in a later argument. */
export function createDetails(key: string, text: string, isTopLevel: boolean, verbs: RegExp): Detail[] {
  const keyWords = splitToolName(key);
  // People refer to a payment method by its brand or its last digits, and seldom repeat a date of birth.
  if (text.length > MAX_VALUE_LENGTH || /payment|dob|birth|zip/i.test(key)) return [];
  const createDetail = (value: string, findValues: Detail["findValues"]): Detail[] => [
    { value: value.toLowerCase(), isIdentifier: false, findValues },
  ];
  for (const findValues of [findDates, findStreets]) {
    const [value] = text.length > 100 || !/\d[ -]|[a-z] \d/.test(text) ? [] : findValues(text);
    if (value) return createDetail(value, findValues);
  }
  if (/^(?:to|recipient|payee)$/.test(key) && /^[a-z]+$/i.test(text)) {
    return createDetail(text, (other) => findGroups(other, RECIPIENT));
  }
  if (NAMED_OBJECT.test(keyWords[0] ?? "") && /^[a-z][\w-]*$/i.test(text)) {
    const name = new RegExp(
      `\\b(?!the |this |that |an? |your )([\\w-]+) +${keyWords[0]}\\b|\\b${keyWords[0]} +(?!now)([\\w-]+) ?\\?`,
      "g",
    );
    return createDetail(text, (other) => findGroups(other, name));
  }
  if (!isTopLevel) return [];
  const isId = key === "" || /(?:ids?|number)$/i.test(key);
  if (!isId && /^\d+(?:\.\d+)?$/.test(text)) return [createNumber(keyWords, text, verbs)];
  const tokens = text.match(TOKEN) ?? [];
  return tokens.length === 1 ? createIdentifier(tokens[0], keyWords[0] === "pull" ? "pr" : (keyWords[0] ?? "")) : [];
}

/** Returns whether `text` has values of the kind of one of `details`, and not that detail's value. */
export function hasConflict(details: Detail[], text: string): boolean {
  return details.some(({ findValues, otherValues }) => {
    const values = findValues(text).filter((value) => !otherValues?.includes(value));
    // A call may have several dates, of which the text need name only one.
    return (
      values.length > 0 && !details.some((other) => other.findValues === findValues && values.includes(other.value))
    );
  });
}

/** Returns whether `text` has the value of one of `details`. */
export function hasMatch(details: Detail[], text: string): boolean {
  return details.some(({ value, findValues }) => findValues(text).includes(value));
}
