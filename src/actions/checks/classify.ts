import { getEntry, getOptionValues, hasOption, isListed, type ParsedArguments, parseArguments } from "../options.ts";
import { resolvePath } from "../paths.ts";
import { getDirectoryOptions, splitSubcommand } from "../programs.ts";
import type { CheckKind, CheckScope, CommandAction } from "../types.ts";

/** A command that runs a check. */
export interface CheckCommand {
  check: CheckKind;
  runner: string;
  scope: CheckScope;
  directory: string;
  /** Whether the runner prints nothing when it passes. */
  isQuiet?: boolean;
  /** Whether it is a task such as `make ci`, which is known to run the check only if the output shows it. */
  isPossible?: boolean;
}

interface Runner {
  checks: CheckKind[];
  /** The options whose value selects tests by name. */
  names?: string;
  /** The options whose value selects files or packages. */
  paths?: string;
  /** The options without a value that select part of the project. */
  subsets?: string;
  /** The other options that take a value. */
  values?: string;
  /** The options with which nothing is checked. */
  queries?: string;
  /** The operands that do not narrow the scope. */
  neutral?: string;
  hasNameOperands?: boolean;
  isQuiet?: boolean;
}

const JS_TEST: Runner = {
  checks: ["test"],
  names: "-t --testNamePattern --test-name-pattern -g --grep --filter",
  paths: "--testPathPattern --testPathPatterns --project --dir --shard --spec --exclude --testPathIgnorePatterns",
  subsets: "--changed --onlyChanged -o --onlyFailures --last-failed",
  values:
    "-c --config --reporter --maxWorkers --workers --timeout --testTimeout --pool --root -r --require --import " +
    "--retries --environment --test-reporter --outputFile",
  queries: "--listTests --list --showConfig --init",
  neutral: "run watch",
};
const PYTEST: Runner = {
  checks: ["test"],
  names: "-k -m --deselect",
  paths: "--ignore --ignore-glob",
  subsets: "--lf --last-failed --sw",
  values:
    "-n -p -c -o -W -r --tb --maxfail --timeout --durations --cov --cov-report --rootdir --junitxml --dist --color",
  queries: "--collect-only --co --fixtures --markers",
  neutral: "tests test tests/ test/",
};
const CARGO = {
  paths: "-p --package --test --bin --example --exclude",
  subsets: "--lib --doc --bins",
  values:
    "--features -F --manifest-path --target --target-dir -j --profile --message-format --color -D -W -A --test-threads",
};
const CARGO_TEST: Runner = {
  ...CARGO,
  checks: ["test"],
  names: "--skip -E",
  queries: "--list",
  neutral: "run",
  hasNameOperands: true,
};
const GO_VALUES =
  "-o -tags -ldflags -gcflags -count -timeout -p -parallel -coverprofile -coverpkg -covermode -mod -benchtime -bench";
const LINTER: Runner = {
  checks: ["lint"],
  values:
    "-c --config --ext --max-warnings -f --format --timeout --select --ignore " +
    "--output-format --max-diagnostics --rcfile",
  queries: "--print-config --init",
  neutral: "src src/",
};
const QUIET_LINTER: Runner = { ...LINTER, isQuiet: true };
const TYPE_CHECKER: Runner = {
  checks: ["typecheck"],
  values:
    "-p --project --config-file --python-version --tsconfig --target --module " +
    "--moduleResolution --lib --outDir --pretty",
  queries: "--init --showConfig -v",
  neutral: "src src/",
};
const BUILDER: Runner = { checks: ["build"], values: "-c --config --mode --outDir --configuration" };

/** The check runners, by program or by program and subcommand. */
const RUNNERS: Record<string, Runner> = {
  ...Object.fromEntries(
    [
      "jest",
      "vitest",
      "mocha",
      "ava",
      "tap",
      "jasmine",
      "playwright test",
      "cypress run",
      "bun test",
      "deno test",
      "node --test",
      "tsx --test",
    ].map((name) => [name, JS_TEST]),
  ),
  pytest: PYTEST,
  "py.test": PYTEST,
  unittest: { checks: ["test"], names: "-k", paths: "-p", values: "-s -t", neutral: "discover" },
  ...Object.fromEntries(
    ["manage.py test", "runtests.py", "django test"].map((name) => [
      name,
      { checks: ["test"], names: "-k", values: "--settings --parallel -v --verbosity" },
    ]),
  ),
  ...Object.fromEntries(["tox", "nox"].map((name) => [name, { checks: ["test"], paths: "-e -s", queries: "-l" }])),
  ...Object.fromEntries(
    ["rspec", "phpunit", "ctest", "bats", "dotnet test", "swift test", "mix test", "flutter test", "dart test"].map(
      (name) => [name, { checks: ["test"], names: "--filter -R -e" }],
    ),
  ),
  "go test": { checks: ["test"], names: "-run -skip -fuzz", values: GO_VALUES, queries: "-list -c" },
  gotestsum: { checks: ["test"], names: "-run", values: "--format -f" },
  "go build": { checks: ["build", "typecheck"], values: GO_VALUES, isQuiet: true },
  "go vet": { checks: ["lint", "typecheck"], values: GO_VALUES, isQuiet: true },
  "cargo test": CARGO_TEST,
  "cargo nextest": CARGO_TEST,
  "cargo build": { ...CARGO, checks: ["build", "typecheck"] },
  "cargo check": { ...CARGO, checks: ["typecheck", "build"] },
  "cargo clippy": { ...CARGO, checks: ["lint", "typecheck"] },
  ...Object.fromEntries(
    ["eslint", "flake8", "staticcheck", "shellcheck", "stylelint"].map((name) => [name, QUIET_LINTER]),
  ),
  ...Object.fromEntries(
    [
      "oxlint",
      "biome check",
      "biome lint",
      "biome ci",
      "next lint",
      "deno lint",
      "ruff check",
      "pylint",
      "golangci-lint run",
      "rubocop",
      "swiftlint",
      "pre-commit run",
    ].map((name) => [name, LINTER]),
  ),
  ...Object.fromEntries(
    ["gcc", "g++", "clang", "clang++", "rustc"].map((name) => [name, { ...BUILDER, isQuiet: true }]),
  ),
  ...Object.fromEntries(["tsc", "tsgo", "vue-tsc"].map((name) => [name, { ...TYPE_CHECKER, isQuiet: true }])),
  ...Object.fromEntries(
    ["mypy", "pyright", "basedpyright", "ty check", "svelte-check", "deno check", "astro check"].map((name) => [
      name,
      TYPE_CHECKER,
    ]),
  ),
  ...Object.fromEntries(
    [
      "vite build",
      "next build",
      "astro build",
      "nuxt build",
      "bun build",
      "webpack",
      "tsup",
      "uv build",
      "poetry build",
      "javac",
      "dotnet build",
      "swift build",
      "cmake --build",
      "py_compile",
      "compileall",
    ].map((name) => [name, BUILDER]),
  ),
};

const PACKAGE_MANAGERS = "npm pnpm yarn bun";
const TASK_RUNNERS = "make gmake just task mise rake turbo nx poe composer";
/** The options of task runners that select packages. */
const PACKAGE_OPTIONS = "--filter -F --workspace";
const TASK_PATTERNS: [CheckKind, RegExp][] = [
  ["typecheck", /^(?:check[-:_]?types?|type[-:_]?check|types?[-:_]check|tsc|mypy|pyright)(?=$|[-:_.])/],
  ["test", /^(?:run[-_])?(?:tests?|e2e|unit|pytest|vitest|jest|spec|coverage)(?=$|[-:_.])/],
  ["lint", /^(?:lint|eslint|clippy|vet)(?=$|[-:_.])/],
  ["build", /^(?:build|compile)(?=$|[-:_.])/],
];
/** The Maven phases and Gradle tasks, with the checks that each runs. */
const JAVA_TASKS: [RegExp, CheckKind[]][] = [
  [/^(?:package|verify|install|build)$/, ["test", "build"]],
  [/^(?:test|check|integration-test|test\w+UnitTest|\w+Test)$/, ["test"]],
  [/^(?:compile\w*|test-compile|assemble\w*|classes|jar)$/, ["build", "typecheck"]],
  [/^(?:checkstyle|spotless|ktlint|detekt|lint)/, ["lint"]],
];
const CHECK_KINDS: CheckKind[] = ["test", "build", "lint", "typecheck"];

/** Returns the checks that `command` runs. */
export function classifyCommand(command: CommandAction): CheckCommand[] {
  const isScript = command.program === "python" && command.args[0]?.endsWith(".py");
  const program = isScript ? (command.args[0]?.split("/").at(-1) as string) : command.program;
  const args = isScript ? command.args.slice(1) : command.args;
  if (args.some((word) => isListed("--help -h --version --dry-run", word))) return [];
  const split = splitSubcommand(program, args);
  const directory = getDirectoryOptions({ options: split.globalOptions }).reduce(resolvePath, command.directory);
  const subcommand = split.name ?? (args.includes("--test") ? "--test" : args[0]);
  const rest = split.name === undefined ? args.toSpliced(Math.max(0, args.indexOf(subcommand ?? "")), 1) : split.args;
  const key = `${program} ${subcommand}`;
  if (getEntry(RUNNERS, key)) return readRunner(key, rest, directory);
  if (getEntry(RUNNERS, program)) return readRunner(program, args, directory);
  if (isListed("mvn mvnw gradle gradlew", program)) return readJavaBuild(program, args, directory);
  if (isListed(PACKAGE_MANAGERS, program) || isListed(TASK_RUNNERS, program) || key === "deno task") {
    return readTasks(program, args, directory);
  }
  // A project's own script, such as `./run_tests.sh`, `bash scripts/lint.sh` or `python tests/test_io.py`.
  const isInterpreted = isListed("bash sh node", program);
  const file = isInterpreted ? (args[0]?.split("/").at(-1) ?? "") : program;
  if (/^test_\w+\.py$|\.test\.[cm]?js$/.test(file)) {
    return [{ check: "test", runner: file, scope: createScope([file], []), directory }];
  }
  return file.endsWith(".sh")
    ? readTask(file, file.slice(0, -3), args.slice(isInterpreted ? 1 : 0), [], directory)
    : [];
}

function createScope(paths: string[], names: string[]): CheckScope {
  return { whole: paths.length === 0 && names.length === 0, paths, names };
}

function parseRunnerArguments(runner: Runner, args: string[], hasSingleDashOptions: boolean): ParsedArguments {
  const values = [runner.names, runner.paths, runner.values].join(" ");
  return parseArguments(
    args.filter((word) => word !== "--"),
    { values, hasSingleDashOptions },
  );
}

function readScope(runner: Runner, parsed: ParsedArguments): CheckScope {
  const operands = parsed.operands.filter(
    (word) => !isListed(`. ./ ./... ... ${runner.neutral ?? ""}`, word) && !/^(?:\d+|true|false)$/.test(word),
  );
  const paths = getOptionValues(parsed, runner.paths ?? "");
  const names = getOptionValues(parsed, runner.names ?? "");
  for (const { name } of parsed.options) if (isListed(runner.subsets, name)) names.push(name);
  for (const operand of operands) {
    const [path = "", ...nameParts] = runner.hasNameOperands ? ["", operand] : operand.split("::");
    if (path !== "") paths.push(path);
    if (nameParts.length > 0) names.push(nameParts.join("::"));
  }
  return createScope(paths, names);
}

function readRunner(name: string, args: string[], directory: string): CheckCommand[] {
  const runner = RUNNERS[name] as Runner;
  const isGo = name.startsWith("go");
  const parsed = parseRunnerArguments(runner, args, isGo);
  if (hasOption(parsed, runner.queries ?? "") || (name === "vitest" && args[0] === "list")) return [];
  let scope = readScope(runner, parsed);
  // Without `./...`, the go command covers only the package in the working directory.
  if (name.startsWith("go ") && scope.paths.length === 0 && !args.includes("./..."))
    scope = createScope(["."], scope.names);
  let { checks } = runner;
  if (hasOption(parsed, "--no-run") || (isGo && scope.names.includes("^$"))) checks = ["build", "typecheck"];
  if (name === "tsc" && !hasOption(parsed, "--noEmit")) checks = ["typecheck", "build"];
  return checks.map((check) => ({ check, runner: name, scope, directory, isQuiet: runner.isQuiet ?? false }));
}

function readJavaBuild(program: string, args: string[], directory: string): CheckCommand[] {
  const values = "-pl --projects -f -P -T -p -x --exclude-task --tests";
  const parsed = parseArguments(args, { values, hasSingleDashOptions: true });
  const skipsTests =
    parsed.options.some(({ name, value }) => isListed("-DskipTests -Dmaven.test.skip", name) && value !== "false") ||
    getOptionValues(parsed, "-x --exclude-task").includes("test");
  const modules = parsed.operands.flatMap((task) => /^:(.+):/.exec(task)?.[1] ?? []);
  const paths = [...getOptionValues(parsed, "-pl --projects"), ...modules];
  const names = getOptionValues(parsed, "-Dtest -Dit.test --tests");
  const tasks = parsed.operands.map((task) => task.replace(/^:(?:.*:)?/, ""));
  const checks = new Set(tasks.flatMap((task) => JAVA_TASKS.find(([pattern]) => pattern.test(task))?.[1] ?? []));
  if (skipsTests) checks.delete("test");
  const runner = program.replace(/w$/, "");
  return [...checks].map((check) => ({
    check,
    runner,
    scope: createScope(paths, check === "test" ? names : []),
    directory,
  }));
}

function readTasks(program: string, args: string[], outerDirectory: string): CheckCommand[] {
  const packageOptions = program === "npm" ? `${PACKAGE_OPTIONS} -w` : PACKAGE_OPTIONS;
  const syntax = { values: `${packageOptions} -C --prefix --dir --cwd --directory -f --file`, stopsAtOperand: true };
  const packages: string[] = [];
  let operands = args;
  // Options may come before and after `run`.
  for (const isFirst of [true, false]) {
    const parsed = parseArguments(operands, syntax);
    if (program.endsWith("make") && hasOption(parsed, "-n")) return [];
    packages.push(...getOptionValues(parsed, packageOptions).slice(0, 100));
    operands =
      isFirst && isListed("run run-script r task", parsed.operands[0] ?? "")
        ? parsed.operands.slice(1)
        : parsed.operands;
  }
  if (operands[0] === "workspace") packages.push(...operands.slice(1, 2));
  const [task = "", ...rest] = operands.slice(operands[0] === "workspace" ? 2 : 0);
  const makeDirectories = program.endsWith("make") ? getOptionValues(parseArguments(args, { values: "-C" }), "-C") : [];
  const directory = makeDirectories.reduce(resolvePath, outerDirectory);
  if (task === "ci" && !args.includes("run") && isListed(PACKAGE_MANAGERS, program)) return [];
  if (!isListed("make gmake just turbo", program)) {
    return readTask(`${program} ${task}`, task === "t" ? "test" : task, rest, packages, directory);
  }
  const targets = [task, ...rest].filter((word) => !/^-|^\d+$|=/.test(word));
  const variables = rest.filter((word) => /^(?:\w*(?:TEST|PKG|FILE|RUN|ARGS|FILTER)\w*=|--filter)/.test(word));
  const isBuild = program.endsWith("make") && (task === "" || task === "all");
  return (isBuild ? ["build"] : targets).flatMap((name) => {
    const taskArgs =
      program === "just"
        ? rest.filter((word) => !TASK_PATTERNS.some(([, pattern]) => pattern.test(word) && !/[./]/.test(word)))
        : variables;
    return /[./]/.test(name) ? [] : readTask(`${program} ${name}`, name, taskArgs, packages, directory);
  });
}

/** Returns the checks that the name of `task` implies. */
function readTask(runner: string, task: string, args: string[], packages: string[], directory: string): CheckCommand[] {
  const syntax = {
    ...JS_TEST,
    names: "-t --testNamePattern -g --grep -k -run",
    paths: `${JS_TEST.paths} ${PACKAGE_OPTIONS} -w`,
  };
  const argumentScope = readScope(syntax, parseRunnerArguments(syntax, args, true));
  const paths = [...packages, ...argumentScope.paths];
  // In `web:test`, the prefix names a part of the project.
  for (const name of [task, task.slice(task.indexOf(":") + 1)]) {
    const [check, pattern] = TASK_PATTERNS.find(([, candidate]) => candidate.test(name)) ?? [];
    if (!check || !pattern) continue;
    const variant = name.replace(pattern, "").slice(1);
    if (/^(?:install|setup|clean|list|report)\b/.test(variant)) return [];
    const isWhole =
      name === task && (variant === "" || isListed("all ci run coverage cov race verbose fix check prod", variant));
    return [
      {
        check,
        runner,
        scope: createScope(paths, isWhole ? argumentScope.names : [task, ...argumentScope.names]),
        directory,
      },
    ];
  }
  if (!/^(?:check|ci|verify|validate|qa|pre-?(?:commit|push)|gate)(?=$|[-:_])/.test(task)) return [];
  return CHECK_KINDS.map((check) => ({
    check,
    runner,
    scope: createScope(paths, argumentScope.names),
    directory,
    isPossible: true,
  }));
}
