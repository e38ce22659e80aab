/** An option of a command. A cluster such as `-rf` is one option a letter. */
export interface Option {
  name: string;
  value: string | undefined;
}

export interface ParsedArguments {
  options: Option[];
  operands: string[];
}

/** How a program reads its arguments. */
export interface OptionSyntax {
  /** The options that take a value, separated by spaces. */
  values?: string;
  /** Whether the options end at the first operand, as they do for a wrapper. */
  stopsAtOperand?: boolean;
  /** Whether `-name` is one option instead of a cluster. */
  hasSingleDashOptions?: boolean;
}

/** The lists that `splitList` has split. They are constants, so their number is bounded. */
const itemsByList = new Map<string, Set<string>>();

/** Returns the items of `list`, a constant whose items are separated by spaces. */
export function splitList(list: string): ReadonlySet<string> {
  let items = itemsByList.get(list);
  if (!items) {
    items = new Set(list.split(" ").filter(Boolean));
    itemsByList.set(list, items);
  }
  return items;
}

/** Returns true if the constant `list` contains `item`. */
export function isListed(list: string | undefined, item: string): boolean {
  return list !== undefined && splitList(list).has(item);
}

/** Returns the value of `key` in `table`, ignoring inherited properties such as `constructor`. */
export function getEntry<Value>(table: Record<string, Value>, key: string): Value | undefined {
  return Object.hasOwn(table, key) ? table[key] : undefined;
}

/** Splits `args` into options and operands, in the manner of getopt. */
export function parseArguments(args: string[], syntax: OptionSyntax = {}): ParsedArguments {
  const options: Option[] = [];
  const operands: string[] = [];
  for (let index = 0; index < args.length; index++) {
    const word = args[index] as string;
    const isOption = word.length > 1 && word.startsWith("-");
    if (word === "--") return { options, operands: operands.concat(args.slice(index + 1)) };
    if (!isOption && syntax.stopsAtOperand) return { options, operands: args.slice(index) };
    if (!isOption) {
      operands.push(word);
      continue;
    }
    const option = readOptions(word, syntax, options);
    if (option.value === undefined && isListed(syntax.values, option.name)) {
      index++;
      option.value = args[index];
    }
  }
  return { options, operands };
}

/** Appends the options in `word` to `options`, and returns the last one. */
function readOptions(word: string, syntax: OptionSyntax, options: Option[]): Option {
  if (word.startsWith("--") || syntax.hasSingleDashOptions) {
    const separator = word.indexOf("=");
    if (separator === -1) options.push({ name: word, value: undefined });
    else options.push({ name: word.slice(0, separator), value: word.slice(separator + 1) });
    return options.at(-1) as Option;
  }
  for (let index = 1; index < word.length; index++) {
    const name = `-${word[index]}`;
    const hasValue = index + 1 < word.length && (word[index + 1] === "=" || isListed(syntax.values, name));
    options.push({ name, value: hasValue ? word.slice(index + 1).replace(/^=/, "") : undefined });
    if (hasValue) break;
  }
  return options.at(-1) as Option;
}

/** Returns true if `parsed` has any of the options in `names`, which are separated by spaces. */
export function hasOption(parsed: ParsedArguments, names: string): boolean {
  return parsed.options.some((option) => isListed(names, option.name));
}

/** Returns the values of the options in `names`, which are separated by spaces. */
export function getOptionValues(parsed: Pick<ParsedArguments, "options">, names: string): string[] {
  const values: string[] = [];
  for (const { name, value } of parsed.options) if (value !== undefined && isListed(names, name)) values.push(value);
  return values;
}
