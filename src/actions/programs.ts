import {
  getEntry,
  getOptionValues,
  isListed,
  type Option,
  type OptionSyntax,
  type ParsedArguments,
  parseArguments,
} from "./options.ts";

const PACKAGE_MANAGER_OPTIONS = "--prefix -C --dir --cwd --workspace --filter -F --registry --loglevel --reporter";
const PIP_OPTIONS = "--python --log --proxy --cache-dir";

/** The global options that take a value, for each program that has subcommands. Its other global options take none. */
const GLOBAL_OPTIONS: Record<string, string> = {
  git: "-C -c --git-dir --work-tree --namespace --config-env --attr-source",
  npm: `${PACKAGE_MANAGER_OPTIONS} -w`,
  pnpm: PACKAGE_MANAGER_OPTIONS,
  yarn: PACKAGE_MANAGER_OPTIONS,
  bun: PACKAGE_MANAGER_OPTIONS,
  go: "-C",
  cargo: "-C -Z --config --color",
  uv: "--directory --project --config-file --cache-dir --color",
  poetry: "-C --directory -P --project",
  pip: PIP_OPTIONS,
  mise: "-C --cd -E --env -j --jobs",
  gh: "-R --repo",
  docker: "-H --host -c --context --config -l --log-level",
};

/** The options that take a value, by program or by program and subcommand. */
const VALUE_OPTIONS: Record<string, string> = {
  "git commit": "-m --message -F --file -C -c --author --date --fixup --squash -t --template --trailer",
  "git push": "-o --push-option --repo --receive-pack",
  "git tag": "-m --message -F --file -u",
  "git merge": "-m -s --strategy -X",
  "git stash": "-m --message",
  "git checkout": "-b -B --orphan",
  "git switch": "-c -C --create",
  "git restore": "-s --source",
  "git clean": "-e --exclude",
  "git config": "-f --file",
  "docker compose": "-f --file -p --project-name --profile --env-file --project-directory",
  gh: "-R --repo -t --title -b --body -B --base -H --head --body-file --json -q --jq -X --method",
  kubectl: "-n --namespace --context --kubeconfig --cluster --user -f --filename -l --selector -o --output",
  curl: "-X --request -H --header -d --data -o --output -u --user -w -m -A -F -b -c -T",
  make: "-C --directory -f --file -I -o -W",
};

/** The spellings of one option, by program or by program and subcommand. The first spelling is the canonical one. */
const OPTION_SYNONYMS: Record<string, string> = {
  "git push": "--force -f,--delete -d,--set-upstream -u,--dry-run -n",
  "git commit": "--no-verify -n,--all -a,--message -m,--signoff -s,--gpg-sign -S",
  "git add": "--all -A,--force -f,--update -u,--patch -p",
  "git clean": "--dry-run -n",
  "git branch": "--delete -d,--move -m",
  "git tag": "--delete -d,--annotate -a",
  "git rebase": "--interactive -i",
  "git pull": "--rebase -r",
  rm: "--recursive -r -R",
  cp: "--recursive -r -R",
  chmod: "--recursive -R",
  chown: "--recursive -R",
  sed: "--in-place -i",
  npm: "--global -g,--save-dev -D",
  pnpm: "--global -g,--save-dev -D",
  pip: "--upgrade -U,--editable -e,--requirement -r",
  kubectl: "--namespace -n,--all-namespaces -A,--filename -f",
  curl: "--request -X,--insecure -k,--data -d",
  gh: "--repo -R,--method -X",
  docker: "--all -a,--volumes -v",
  jest: "--updateSnapshot -u",
  vitest: "--update -u",
};

/** The abbreviations of subcommands. */
const SUBCOMMAND_ALIASES: Record<string, string> = {
  "npm i": "install",
  "npm add": "install",
  "npm t": "test",
  "npm run-script": "run",
  "npm rm": "uninstall",
  "npm remove": "uninstall",
  "pnpm i": "install",
  "pnpm t": "test",
  "bun i": "install",
  "cargo t": "test",
  "cargo b": "build",
  "cargo c": "check",
  "mise r": "run",
  "mise x": "exec",
};

/** Returns the name of the program at `path`, without its directory, extension or the version of Python, pip or npx. */
export function getProgramName(path: string): string {
  if (/^[a-z]*$/.test(path)) return path;
  // Bash removes the unquoted backslashes of `.venv\Scripts\python.exe`.
  const name = path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
  return name
    .replace(/^.{0,40}venvScripts/, "")
    .replace(/\.(?:exe|cmd|bat)$|(?<=.)@[\w.^~-]{1,40}$|(?<=^python|^pip)[\d.]+$/, "");
}

/** The arguments of a program, split at its subcommand. */
export interface Subcommand {
  globalOptions: Option[];
  /** Undefined if there is none, or if the program's global options are not known. */
  name: string | undefined;
  args: string[];
}

/** Skips the global options of `program` in `args`, and expands an abbreviated subcommand. */
export function splitSubcommand(program: string, args: string[]): Subcommand {
  const values = getEntry(GLOBAL_OPTIONS, program);
  if (values === undefined) return { globalOptions: [], name: undefined, args };
  const programArgs = program === "cargo" && args[0]?.startsWith("+") ? args.slice(1) : args;
  const { options, operands } = parseArguments(programArgs, { values, stopsAtOperand: true });
  const name = getEntry(SUBCOMMAND_ALIASES, `${program} ${operands[0]}`) ?? operands[0];
  return { globalOptions: options, name, args: operands.slice(1) };
}

/** Returns what is known of the option syntax of `subcommand` of `program`. */
export function getOptionSyntax(program: string, subcommand: string | undefined): OptionSyntax {
  return {
    values: getEntry(VALUE_OPTIONS, `${program} ${subcommand}`) ?? getEntry(VALUE_OPTIONS, program),
    hasSingleDashOptions: isListed("go find terraform tofu java xcodebuild gofmt", program),
  };
}

/** Returns the canonical spelling of the option `name`. */
export function normalizeOptionName(program: string, subcommand: string | undefined, name: string): string {
  if (getOptionSyntax(program, subcommand).hasSingleDashOptions) return name.replace(/^--/, "-");
  const synonyms = getEntry(OPTION_SYNONYMS, `${program} ${subcommand}`) ?? getEntry(OPTION_SYNONYMS, program) ?? "";
  const spellings = `${synonyms},--force -f,--yes -y`.split(",").find((list) => isListed(list, name));
  return spellings?.split(" ")[0] ?? name;
}

/** Returns the directories that the global options of a program change to, in order. */
export function getDirectoryOptions(parsed: Pick<ParsedArguments, "options">): string[] {
  return getOptionValues(parsed, "-C --prefix --dir --cwd --directory --cd --chdir");
}
