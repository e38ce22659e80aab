import { toCanonicalJson } from "../util/json.ts";
import { describeConfigChange } from "./config-changes.ts";
import { type Dependencies, describeDependency, parseDependencyKey } from "./dependencies.ts";
import type { GraderProvenance } from "./verdict.ts";

/** One difference between two versions of a grader. */
export interface VersionChange {
  kind: "grader" | "options" | "model" | "inputs";
  /** The name of the option or input. */
  name?: string;
  description: string;
}

const MAX_LISTED_DEPENDENCIES = 5;

/** Returns the differences between two versions: code first, then dependencies, then options, then inputs. */
export function diffVersions(before: GraderProvenance, after: GraderProvenance): VersionChange[] {
  const changes: VersionChange[] = [];
  const changedKeys = listChangedKeys(before.dependencies, after.dependencies);
  const sourceKeys = changedKeys.filter((key) => key.startsWith("source:"));
  if (before.code !== after.code) {
    const files = formatList(sourceKeys.map((key) => parseDependencyKey(key).name));
    changes.push({ kind: "grader", description: files ? `code changed (${files})` : "code changed" });
  }
  const dependencies = formatList(omitImpliedKeys(changedKeys, before, after).map(describeDependency));
  if (dependencies) changes.push({ kind: "grader", description: `${dependencies} changed` });
  for (const name of listSortedKeys(before.options, after.options)) {
    const [from, to] = [before.options[name], after.options[name]];
    if (toCanonicalJson(from) === toCanonicalJson(to)) continue;
    const description = `option ${describeConfigChange({ path: name, from: from ?? null, to: to ?? null })}`;
    changes.push({ kind: name === "model" || name === "model_endpoint" ? "model" : "options", name, description });
  }
  for (const name of listSortedKeys(before.inputs, after.inputs)) {
    const [from, to] = [before.inputs[name], after.inputs[name]];
    if (from !== to) changes.push({ kind: "inputs", name, description: describeInputChange(name, from, to) });
  }
  return changes;
}

/** A dependency that only one side has is not a change: the other side may not have graded the runs that read it. */
function listChangedKeys(before: Dependencies = {}, after: Dependencies = {}): string[] {
  return Object.keys(before)
    .filter((key) => key in after && before[key] !== after[key])
    .sort();
}

/** Omits each of the changed `keys` whose change is already described by another key, the code or an input. */
function omitImpliedKeys(keys: string[], before: GraderProvenance, after: GraderProvenance): string[] {
  const hasChangedFile = keys.some((key) => /^(file|source):/.test(key));
  return keys.filter((key) => {
    const { kind, name } = parseDependencyKey(key);
    if (kind === "input") return before.inputs[name] === after.inputs[name];
    if (kind === "file") return !keys.includes(`source:${name}`);
    if (kind === "path" || kind === "stat") return !keys.includes(`file:${name}`);
    return kind !== "source" && !(kind === "tree" && hasChangedFile);
  });
}

function formatList(items: string[]): string {
  const uniqueItems = [...new Set(items)];
  const omittedCount = uniqueItems.length - MAX_LISTED_DEPENDENCIES;
  return (
    uniqueItems.slice(0, MAX_LISTED_DEPENDENCIES).join(", ") + (omittedCount > 0 ? ` and ${omittedCount} more` : "")
  );
}

function listSortedKeys(a: object, b: object): string[] {
  return Object.keys({ ...a, ...b }).sort();
}

function describeInputChange(name: string, from: string | undefined, to: string | undefined): string {
  if (name === "survey") return "the result of its survey changed";
  if (from === undefined) return `${name} added`;
  return to === undefined ? `${name} dropped` : `${name} changed`;
}
