import { getEntry, getOptionValues, hasOption, isListed, parseArguments } from "../options.ts";
import { getDirectoryOptions, splitSubcommand } from "../programs.ts";
import { UNRESOLVED } from "../types.ts";

/** A command that another command runs: its words, or a script for a shell. */
export type InnerCommand = ({ words: string[] } | { script: string }) & { directories?: string[] };

interface Wrapper {
  /** The options that take a value. */
  values?: string;
  /** The number of operands before the command. */
  skip?: number;
  /** The options with which no command is run. */
  queries?: string;
  /** The options whose value is a script. */
  scripts?: string;
  /** Whether the operands are joined and passed to a shell. */
  joins?: boolean;
}

const NPX: Wrapper = { values: "-p --package -c --call -w --workspace --prefix", scripts: "-c --call" };
const UV: Wrapper = {
  values:
    "--with --with-requirements --with-editable --from -p --python --project --directory --package --extra --group " +
    "--only-group --env-file --index --index-url",
};
const CONTAINER: Wrapper = {
  values:
    "-e --env --env-file -u --user -w --workdir -v --volume --mount -p --publish --name --network --platform " +
    "--entrypoint -m --memory --cpus -l --label --add-host",
  skip: 1,
};
const CONDA: Wrapper = { values: "-n --name -p --prefix --cwd" };

/** The programs that run their operands as a command, by program or by program and subcommand. */
const WRAPPERS: Record<string, Wrapper> = {
  env: { values: "-u --unset -C --chdir -S --split-string", scripts: "-S --split-string" },
  sudo: { values: "-u --user -g --group -h -p -D --chdir -R -T -U -r -t", queries: "-l -v -k" },
  doas: { values: "-u" },
  su: { values: "-c --command -s", scripts: "-c --command", skip: Number.POSITIVE_INFINITY },
  script: { values: "-c --command", scripts: "-c --command", skip: 1 },
  timeout: { values: "-s --signal -k --kill-after", skip: 1 },
  gtimeout: { values: "-s --signal -k --kill-after", skip: 1 },
  time: { values: "-f --format -o --output" },
  nice: { values: "-n --adjustment" },
  ionice: { values: "-c -n" },
  stdbuf: { values: "-i -o -e" },
  strace: { values: "-e -o -p -s" },
  flock: { values: "-w --timeout -E -c --command", scripts: "-c --command", skip: 1 },
  taskset: { skip: 1 },
  chroot: { skip: 1 },
  command: { queries: "-v -V" },
  exec: { values: "-a" },
  watch: { values: "-n --interval", joins: true },
  ssh: { values: "-i -p -o -l -F -J -L -R -D -b -c -E", skip: 1, joins: true },
  "xvfb-run": { values: "-s --server-args -n" },
  dotenv: { values: "-e -v" },
  ...Object.fromEntries(
    "nohup setsid builtin busybox unbuffer caffeinate cross-env corepack noglob nyc c8"
      .split(" ")
      .map((name) => [name, {}]),
  ),
  ...Object.fromEntries(
    ["npx", "bunx", "pnpx", "npm exec", "npm x", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bun x"].map(
      (name) => [name, NPX],
    ),
  ),
  ...Object.fromEntries(
    ["poetry run", "pipenv run", "pdm run", "hatch run", "rye run", "pixi run", "bundle exec", "go tool"].map(
      (name) => [name, {}],
    ),
  ),
  uvx: UV,
  "uv run": UV,
  "pipx run": { values: "--spec" },
  "conda run": CONDA,
  "micromamba run": CONDA,
  "coverage run": { values: "--source --rcfile --include --omit" },
  "rustup run": { skip: 1 },
  "direnv exec": { skip: 1 },
  "docker exec": CONTAINER,
  "docker run": CONTAINER,
  "podman exec": CONTAINER,
  "podman run": CONTAINER,
};

const MAX_ITEM_COUNT = 32;
/** The programs that run the words after `--`. */
const SEPARATOR_WRAPPERS = ["mise exec", "kubectl exec", "op run", "doppler run", "devbox run", "aws-vault exec"];
/** The tools that pnpm, yarn and bun run directly, without `exec`. */
const PACKAGE_BINARIES = "vitest jest mocha tsc eslint biome prettier playwright oxlint turbo tsx prisma";

/** Returns the commands that `program` runs when it is called with `args`. `stdin` is its input, if that is known. */
export function findInnerCommands(program: string, args: string[], stdin: string | undefined): InnerCommand[] {
  if (program === "xargs" || program === "parallel") return readXargs(args, stdin);
  if (program === "find") return readFind(args);
  if (program === "trap") return args.length > 1 && !args[0]?.startsWith("-") ? [{ script: args[0] as string }] : [];
  if (program === "tmux") return readTmux(args);
  if (program === "python") return readPythonModule(args);
  if (program === "rtk") return readWrapper({}, args.slice(args[0] === "proxy" ? 1 : 0), []);
  const direct = getEntry(WRAPPERS, program);
  if (direct) return readWrapper(direct, args, []);

  const split = splitSubcommand(program, args);
  const name = split.name ?? args[0] ?? "";
  const rest = split.name === undefined ? args.slice(1) : split.args;
  const directories = getDirectoryOptions({ options: split.globalOptions });
  const key = `${program} ${name}`;
  const wrapper = getEntry(WRAPPERS, key);
  if (wrapper) return readWrapper(wrapper, rest, directories);
  if (SEPARATOR_WRAPPERS.includes(key))
    return rest.includes("--") ? [{ words: rest.slice(rest.indexOf("--") + 1) }] : [];
  if (isListed("pnpm yarn bun", program) && isListed(PACKAGE_BINARIES, name)) {
    return [{ words: [name, ...rest], directories }];
  }
  if (key === "uv pip") return [{ words: ["pip", ...rest], directories }];
  if (key === "uv tool" && rest[0] === "run") return readWrapper(UV, rest.slice(1), directories);
  if (key === "docker compose") {
    const index = rest.findIndex((word) => word === "exec" || word === "run");
    return index === -1 ? [] : readWrapper(CONTAINER, rest.slice(index + 1), []);
  }
  return program === "git" ? readGit(name, rest) : [];
}

function readWrapper(wrapper: Wrapper, args: string[], outerDirectories: string[]): InnerCommand[] {
  const syntax = { values: wrapper.values ?? "", stopsAtOperand: true };
  const leading = parseArguments(args, syntax);
  // Options may also follow the operands that precede the command, as in `flock FILE -c SCRIPT`.
  const trailing = parseArguments(leading.operands.slice(Math.min(wrapper.skip ?? 0, 1)), syntax);
  const parsed = { options: leading.options.concat(trailing.options), operands: trailing.operands };
  if (hasOption(parsed, wrapper.queries ?? "") && !hasOption(parsed, "-k")) return [];
  const directories = outerDirectories.concat(getDirectoryOptions(parsed));
  const [script] = getOptionValues(parsed, wrapper.scripts ?? "");
  if (script !== undefined) return [{ script, directories }];
  const start = parsed.operands.findIndex((word) => word !== "-" && !/^\w+=/.test(word));
  if (start === -1 || (wrapper.skip ?? 0) > 1) return [];
  const words = parsed.operands.slice(start);
  return [wrapper.joins ? { script: words.join(" "), directories } : { words, directories }];
}

function readXargs(args: string[], stdin: string | undefined): InnerCommand[] {
  const valueOptions = "-I -J -n -P -L -d -E -s -a -j --max-args --max-procs --delimiter --arg-file --jobs";
  const parsed = parseArguments(args, { values: valueOptions, stopsAtOperand: true });
  const separator = parsed.operands.indexOf(":::");
  const words = separator === -1 ? parsed.operands : parsed.operands.slice(0, separator);
  const input = (hasOption(parsed, "-a --arg-file") ? undefined : stdin) ?? UNRESOLVED;
  const items = separator === -1 ? input.split(/\s+/).filter(Boolean) : parsed.operands.slice(separator + 1);
  if (words.length === 0) return separator === -1 ? [] : items.map((script) => ({ script }));
  const placeholder = getOptionValues(parsed, "-I -J --replace")[0] || "{}";
  if (!words.some((word) => word.includes(placeholder))) return [{ words: words.concat(items) }];
  const values = items.length > MAX_ITEM_COUNT ? [UNRESOLVED] : items;
  return values.map((item) => ({ words: words.map((word) => word.split(placeholder).join(item)) }));
}

/** Returns patterns for the paths that `find` prints when it is called with `args`. */
export function getFoundPaths(args: string[]): string[] {
  const words = args.filter((word) => !isListed("-L -H -P -E", word));
  const end = words.findIndex((word) => /^[-(!]/.test(word));
  const roots = end === -1 ? words : words.slice(0, end);
  const names = words.filter((_, index) => words[index - 1] === "-name" && !isListed("! -not", words[index - 2] ?? ""));
  const alternativeCount = words.filter((word) => word === "-o" || word === "-or").length;
  const isFilteredByName = names.length > alternativeCount && !words.includes("-prune");
  const suffixes = isFilteredByName
    ? names.slice(0, 16).map((name) => `**/${name.replace(/\[[^\]]{0,99}\]|\?/g, "*")}`)
    : [UNRESOLVED];
  return (roots.length > 0 ? roots.slice(0, 16) : ["."]).flatMap((root) =>
    suffixes.map((suffix) => `${root}/${suffix}`),
  );
}

function readFind(args: string[]): InnerCommand[] {
  const templates: string[][] = [];
  let template: string[] | undefined;
  for (const word of args) {
    if (word === ";" || word === "+") template = undefined;
    else if (template) template.push(word);
    else if (isListed("-exec -execdir -ok -okdir", word)) {
      template = [];
      templates.push(template);
    }
  }
  const paths = templates.length > 0 ? getFoundPaths(args) : [];
  return templates.flatMap((words) =>
    paths.map((path) => ({ words: words.map((word) => word.split("{}").join(path)) })),
  );
}

function readTmux(args: string[]): InnerCommand[] {
  const [subcommand = "", ...rest] = parseArguments(args, { values: "-L -S -f", stopsAtOperand: true }).operands;
  if (!isListed("send-keys send new-session new new-window split-window run-shell", subcommand)) return [];
  const { operands } = parseArguments(rest, { values: "-t -s -n -c -x -y -e", stopsAtOperand: true });
  return [{ script: operands.map((word) => (isListed("Enter C-m", word) ? "\n" : word)).join(" ") }];
}

function readPythonModule(args: string[]): InnerCommand[] {
  const index = args.indexOf("-m");
  const isModule = index !== -1 && parseArguments(args.slice(0, index), { values: "-W -X" }).operands.length === 0;
  return isModule ? [{ words: args.slice(index + 1) }] : [];
}

function readGit(subcommand: string, args: string[]): InnerCommand[] {
  if (subcommand === "bisect" && args[0] === "run") return [{ words: args.slice(1) }];
  if (subcommand === "submodule" && args.includes("foreach")) {
    return readWrapper({ joins: true }, args.slice(args.indexOf("foreach") + 1), []);
  }
  if (subcommand !== "rebase") return [];
  return getOptionValues(parseArguments(args, { values: "-x --exec" }), "-x --exec").map((script) => ({ script }));
}
