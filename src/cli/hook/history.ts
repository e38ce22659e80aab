// Determines what a pending call, or the end of a log, may need from the calls before it.
import { existsSync } from "node:fs";
import { delimiter, join, posix } from "node:path";
import { deriveActionsWith } from "../../actions/derive.ts";
import { type Action, type ActionCall, matchActions, UNRESOLVED } from "../../actions/index.ts";
import { resolvePath } from "../../actions/paths.ts";
import type { Definitions } from "../../actions/shell/state.ts";
import type { CompiledRule } from "../../requirements/compile.ts";

const BUILTINS = new Set(
  "cd pushd popd export unset set read local declare exit return wait type command shift source eval . : [[".split(" "),
);
/** Git ignores an alias that has the name of one of its own subcommands. */
const GIT_SUBCOMMANDS = new Set(
  `add blame branch cat-file checkout cherry-pick commit diff fetch for-each-ref grep log ls-files ls-remote ls-tree
  merge merge-base pull push rebase remote reset restore rev-list rev-parse show stash status switch tag`.split(/\s+/),
);

/** A map that records each key that was looked up and not found. */
class MissRecordingMap<Value> extends Map<string, Value> {
  readonly missedKeys: string[] = [];

  override get(key: string): Value | undefined {
    if (!this.has(key)) this.missedKeys.push(key);
    return super.get(key);
  }
}

/** Returns whether one of `rules` guards a call of `toolName` with `actions`, and reads earlier turns to check it. */
export function needsHistory(rules: CompiledRule[], toolName: string, actions: Action[]): boolean {
  return rules.some(({ kind, targetMatcher, action, condition, source_field }) => {
    if (kind === "require") return false;
    const isGuarded = targetMatcher ? matchActions(actions, targetMatcher).result !== "no-match" : action === toolName;
    const readsHistory = condition?.variables.has("calls") || condition?.variables.has("results");
    return isGuarded && Boolean(kind !== "forbid" || readsHistory || source_field);
  });
}

/**
 * Returns the actions of `calls`, which start in `directory`. An earlier call can change them only by defining a
 * script, an alias or a function, and then contains one of the strings that `listSearchTerms` returns.
 */
export function deriveWithoutHistory(
  calls: ActionCall[],
  directory: string | undefined,
): { actions: Action[]; listSearchTerms(): string[] } {
  const [aliases, files] = [new MissRecordingMap<string>(), new MissRecordingMap<string>()];
  const definitions: Definitions = { aliases, files, functions: new Map() };
  const actions = deriveActionsWith(definitions, calls, { directory });
  const listSearchTerms = (): string[] => [
    ...omitPrintedFiles(files.missedKeys, actions).map((path) => posix.basename(path)),
    ...[...new Set(aliases.missedKeys)].flatMap(listDefinitionTerms),
    // Such a call may repeat an earlier one by its ID.
    ...(actions.some((action) => action.kind === "unresolved" && action.reason === "arguments") ? ["[rerun: "] : []),
  ];
  return { actions, listSearchTerms };
}

/** Returns `paths` without one occurrence for each `cat` in `actions` whose output cannot be run or applied. */
function omitPrintedFiles(paths: string[], actions: Action[]): string[] {
  const mayUseOutput = (action: Action): boolean =>
    action.kind === "command"
      ? /\b(?:patch|apply|am|xargs)\b/.test(action.text) || action.args.some((word) => word.includes(UNRESOLVED))
      : action.kind !== "check";
  const usingCallIndexes = new Set(actions.filter(mayUseOutput).map(({ call_index }) => call_index));
  const remainingPaths = [...paths];
  for (const action of actions) {
    if (action.kind !== "command" || !action.text.startsWith("cat ") || action.args.length !== 1) continue;
    const index = remainingPaths.indexOf(resolvePath(action.directory, action.args[0] as string));
    if (index !== -1 && !usingCallIndexes.has(action.call_index)) remainingPaths.splice(index, 1);
  }
  return remainingPaths;
}

/** Returns strings of which each definition of the command `name` contains one. An installed program has none. */
function listDefinitionTerms(name: string): string[] {
  if (name.startsWith("git ")) return GIT_SUBCOMMANDS.has(name.slice(4)) ? [] : [`alias.${name.slice(4)}`];
  if (BUILTINS.has(name) || name.includes("/")) return [];
  const isInstalled = (process.env.PATH ?? "").split(delimiter).some((directory) => existsSync(join(directory, name)));
  return isInstalled ? [] : [`${name}=`, `${name}()`, `${name} ()`, `function ${name}`];
}
