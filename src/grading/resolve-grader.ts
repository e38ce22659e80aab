import type { Archive } from "../archive/archive.ts";
import type { SurveyResult } from "../grader/types.ts";
import { getEndpointId } from "../llm/client/endpoints.ts";
import { mergeDependencies } from "../model/dependencies.ts";
import { computeFingerprint } from "../model/fingerprint.ts";
import type { VersionSpec } from "../model/version.ts";
import { getSelectedVerdicts } from "../query/selected-verdicts.ts";
import { resolveSelector, type Selection } from "../query/selectors.ts";
import { matchVersion } from "./dependencies/match-version.ts";
import { resolveLimits } from "./executors/executor.ts";
import { GraderProcess } from "./executors/grader-process.ts";
import { encodeInputFiles, type WorkerResult } from "./executors/messages.ts";
import type { GradeRequest, GraderConfig } from "./grader-instance.ts";
import type { ConfiguredGrader } from "./grader-registry.ts";
import { runSurvey } from "./run-survey.ts";

/** A grader as one version on one archive. */
export interface ResolvedGrader extends ConfiguredGrader {
  version: VersionSpec;
  config: GraderConfig;
  /** The verdicts of other graders that it reads, by selector. */
  selections: Map<string, Selection>;
  /** The versions whose verdicts may be reused. It is unset without user code, and then every version's may be. */
  reusableVersionIds?: number[];
}

/** Determines the version of a grader: runs its survey, and resolves the selectors whose verdicts it reads. */
export async function resolveGrader(archive: Archive, configured: ConfiguredGrader): Promise<ResolvedGrader> {
  const { grader, code, options, inputs, modules, url, request } = configured;
  const sourcePath = configured.isBuiltIn ? request.inputs[Object.keys(modules)[0] ?? ""] : request.source;
  const config: GraderConfig = { name: grader.name, url, options, survey: null, inputs, modules, sourcePath };
  const surveyResult = await surveyArchive(archive, configured, config);
  const { found: survey, notes = [] } = surveyResult.value;
  const selectors = grader.verdicts?.(options) ?? [];
  const selections = new Map(selectors.map((selector) => [selector, resolveSelector(archive, selector)]));
  const versionInputs = { ...inputs };
  if (survey !== null) {
    versionInputs.survey = { path: JSON.stringify(survey), fingerprint: computeFingerprint(survey), files: {} };
  }
  for (const [selector, { label, parts }] of selections) {
    const fingerprint = computeFingerprint(parts.map(({ version }) => version?.fingerprint ?? null));
    versionInputs[`verdicts of ${selector}`] = { path: label, fingerprint, files: {} };
  }
  const dependencies = mergeDependencies(configured.dependencies, surveyResult.dependencies ?? {});
  const endpointId = typeof options.model === "string" ? getEndpointId(options.model) : undefined;
  const versionOptions = endpointId ? { ...options, model_endpoint: endpointId } : options;
  const spec = { grader: grader.name, code, options: versionOptions, inputs: versionInputs, dependencies };
  const match = sourcePath === undefined ? undefined : matchVersion(archive, spec, sourcePath);
  return {
    ...configured,
    notes: [...configured.notes, ...notes],
    version: { ...spec, dependencies: match?.dependencies ?? dependencies },
    config: { ...config, survey },
    selections,
    reusableVersionIds: match?.reusableVersionIds,
  };
}

/** Returns a request for each of `runIds`, with the verdicts of other graders that this grader reads. */
export function createGradeRequests(
  archive: Archive,
  { selections }: ResolvedGrader,
  runIds: number[],
): GradeRequest[] {
  const requests: GradeRequest[] = runIds.map((id) => ({ id }));
  for (const [selector, selection] of selections) {
    const verdicts = getSelectedVerdicts(archive, selection, requests);
    for (const [index, request] of requests.entries()) {
      request.verdicts = { ...request.verdicts, [selector]: verdicts[index] ?? null };
    }
  }
  return requests;
}

/** Runs the grader's survey, if it has one. One that involves user code runs in a child process. */
async function surveyArchive(
  archive: Archive,
  { grader, contents, limits }: ConfiguredGrader,
  config: GraderConfig,
): Promise<WorkerResult<SurveyResult>> {
  if (!grader.survey) return { value: { found: null } };
  if (config.sourcePath === undefined) return { value: await runSurvey(archive, config, contents) };
  const child = new GraderProcess(resolveLimits(limits), config.sourcePath);
  const request = {
    kind: "survey",
    config,
    archivePath: archive.path,
    files: encodeInputFiles(archive, contents),
  } as const;
  const result = await child.call<SurveyResult>(request, `${config.name}: survey()`);
  child.kill();
  return result;
}
