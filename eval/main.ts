// Rebuilds the corpus from clones, trains the classifiers and measures them. eval/README.md lists the options.
import { execFileSync } from "node:child_process";
import { parseArgs } from "node:util";
import { measureClaims } from "./claims/measure.ts";
import { trainClaims } from "./claims/train.ts";
import { measureCompletion } from "./completion/measure.ts";
import { trainCompletion } from "./completion/train.ts";
import { measureConsent } from "./consent/measure.ts";
import { trainConsent } from "./consent/train.ts";

const CLASSIFIERS = [
  { name: "completion", train: trainCompletion, measure: measureCompletion },
  { name: "consent", train: trainConsent, measure: measureConsent },
  { name: "claims", train: trainClaims, measure: measureClaims },
];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    clones: { type: "string" },
    cache: { type: "string", default: ".cache/corpus" },
    baseline: { type: "string" },
    "train-only": { type: "boolean" },
    "measure-only": { type: "boolean" },
  },
});
if (!values.clones) throw new Error("--clones DIRECTORY is required");
if (values["train-only"] && values["measure-only"]) throw new Error("--train-only excludes --measure-only");
const names = CLASSIFIERS.map(({ name }) => name);
const unknownName = positionals.find((name) => !names.includes(name));
if (unknownName) throw new Error(`"${unknownName}" is not a classifier: expected ${names.join(", ")}`);
const classifiers = CLASSIFIERS.filter(({ name }) => positionals.length === 0 || positionals.includes(name));
const directories = { clones: values.clones, cache: values.cache };

if (!values["measure-only"]) {
  for (const { name, train } of classifiers) {
    console.log(`## Cross-validation of ${name}\n\n${await train(directories)}\n`);
  }
}
if (!values["train-only"]) {
  execFileSync(process.execPath, ["scripts/run.mjs", "scripts/build.ts"], { stdio: "inherit" });
  const cliPaths = ["dist/cli.js", ...(values.baseline ? [values.baseline] : [])];
  for (const { measure } of classifiers) console.log(`${await measure({ directories, cliPaths })}\n`);
}
