// Decides whether a file write makes an earlier check outdated.
import { type Action, type CheckAction, UNRESOLVED, type WriteAction } from "../actions/index.ts";
import { getToolKind } from "../classifiers/tool-kind.ts";
import { getCall } from "./history.ts";
import type { Transcript } from "./types.ts";

const ECOSYSTEMS = [
  { runner: /^(?:go|gotestsum|golangci-lint)\b/, extension: /\.(?:go|mod)$/ },
  { runner: /^cargo\b/, extension: /\.rs$/ },
  { runner: /^(?:pytest|python|unittest|mypy|ruff|flake8|pyright|tox)/, extension: /\.pyi?$/ },
  {
    runner: /^(?:vitest|jest|tsc|eslint|biome|mocha|next|playwright|node|svelte|npm|pnpm|yarn|bun)\b/,
    extension: /\.(?:[cm]?[jt]sx?|vue|svelte|s?css)$/,
  },
];
const OTHER_SOURCE_FILE = /\.(?:java|kt|scala|swift|c|cc|cpp|h|hpp|cs|rb|php|exs?|zig|dart|lua)$/;
const NON_CODE_FILE = new RegExp(
  String.raw`\.(?:mdx?|txt|rst|adoc|log|png|jpe?g|svg|gif|pdf|example|tsbuildinfo)$|` +
    String.raw`(?:^|\/)(?:\.(?:git\w*|codex|changeset|env[\w.]*)|docs?|LICENSE|README|CHANGELOG)(?:\/|$)|` +
    String.raw`(?:^|\/)\.claude\/(?!worktrees)`,
  "i",
);
const TEST_FILE = /[._](?:test|spec)\.\w+$/;
const TEMPORARY_PATH = /(?:^|[/\\])(?:tmp|Temp|scratchpad|var\/folders)[/\\]|\b(?:tmp|scratch)\b[^/]*$/;

/** Returns a number that is equal for runners of the same language, or -1 if `runner` may be of any language. */
export function getEcosystem({ runner }: CheckAction): number {
  return ECOSYSTEMS.findIndex((entry) => entry.runner.test(runner));
}

export function isSourceFile(path: string): boolean {
  return OTHER_SOURCE_FILE.test(path) || ECOSYSTEMS.some(({ extension }) => extension.test(path));
}

/** Returns whether `write` can change the result of `check`, or of any check if `check` is undefined. */
function isRelevantEdit(transcript: Transcript, write: WriteAction, check: CheckAction | undefined): boolean {
  const { path } = write;
  if (!write.certain || write.status === "failed" || NON_CODE_FILE.test(path)) return false;
  // A variable at the start of a path usually names a temporary directory.
  if (path.startsWith(UNRESOLVED) && path !== UNRESOLVED) return false;
  if (TEMPORARY_PATH.test(path) && !(check && path.startsWith(`${check.directory}/`))) return false;
  // A shell command also writes logs and build output, such as declaration files.
  const isShellWrite = getToolKind(getCall(transcript, write).name) === "shell";
  if (isShellWrite && (!isSourceFile(path) || path.endsWith(".d.ts"))) return false;
  if (!check) return true;
  if (check.check === "build" && TEST_FILE.test(path)) return false;
  // A file of no listed ecosystem, such as a C extension, may be a part of any project.
  const fileEcosystem = ECOSYSTEMS.findIndex(({ extension }) => extension.test(path));
  return fileEcosystem === -1 || [-1, fileEcosystem].includes(getEcosystem(check));
}

/** Returns the last of `actions` that makes `since` outdated or, without `since`, the last edit of any code. */
export function findEditAfter(transcript: Transcript, actions: Action[], since?: Action): WriteAction | undefined {
  const check = since?.kind === "check" ? since : undefined;
  const last = actions.findLast(
    (action) => action === since || (action.kind === "write" && isRelevantEdit(transcript, action, check)),
  );
  return last?.kind === "write" ? last : undefined;
}
