import { defineGrader, type Input, type Inputs } from "rescore/grader";
import { DEFAULT_MODEL, type ModelOptions, modelOptions } from "rescore/llm";
import { DOMAIN_INPUTS, EnvironmentRegistry } from "rescore/replay";
import {
  checkRun,
  compileRequirements,
  findScopes,
  REQUIREMENTS_INPUT,
  type Requirements,
  readRequirementsInput,
  type Scope,
  SEVERITIES,
  type Severity,
} from "rescore/requirements";
import { RuleIndex } from "./rule-index.ts";
import { reviewConsent } from "./second-opinion.ts";
import { createStateProvider } from "./state-provider.ts";

interface Options extends ModelOptions {
  min_severity?: Severity;
  second_opinion?: boolean;
}

interface State {
  ruleIndex: RuleIndex;
  /** Creates the registry on first use, because only rules that read `state` need it. */
  getEnvironments(): EnvironmentRegistry;
}

function readRequirements({ requirements }: Inputs): Requirements[] {
  return readRequirementsInput(requirements as Input);
}

export default defineGrader<Options, State>({
  name: "preflight",
  role: "constraint",
  description: "Fails a run that breaks a requirement quoted from its task or policy",
  options: {
    type: "object",
    properties: {
      min_severity: {
        enum: [...SEVERITIES],
        description: "ignore rules with a lower severity; rules without a severity always apply",
      },
      second_opinion: { type: "boolean", description: "Let a model decide the consent that has low confidence" },
      ...modelOptions(DEFAULT_MODEL),
    },
  },
  inputs: {
    requirements: REQUIREMENTS_INPUT,
    ...DOMAIN_INPUTS,
  },
  reads: { recorded: false },
  asksModel: (options) => options.second_opinion === true,
  survey(suites, { inputs }) {
    const scopes = findScopes(readRequirements(inputs), suites);
    const found = scopes.map((scope) => scope.suites);
    return { found: found.some(Boolean) ? found : null, notes: scopes.map(({ note }) => note) };
  },
  async setup({ inputs, options, survey }) {
    const files = await Promise.all(readRequirements(inputs).map(compileRequirements));
    let environments: EnvironmentRegistry | undefined;
    return {
      ruleIndex: new RuleIndex(files, (survey ?? []) as Scope["suites"][], options.min_severity),
      getEnvironments() {
        environments ??= new EnvironmentRegistry(inputs);
        return environments;
      },
    };
  },
  // A verdict depends on the rules of its own task, and on the domain data only if one of them reads `state`.
  slice(run, { state }) {
    const { fingerprint, readsState } = state.ruleIndex.getRules(run);
    return readsState ? [fingerprint, state.getEnvironments().getInputSlice(run)] : fingerprint;
  },
  grade(run, context) {
    const { state, options } = context;
    const { rules } = state.ruleIndex.getRules(run);
    if (rules.length === 0) return { outcome: "skip", label: "no-rules" };
    const verdict = checkRun(rules, run, createStateProvider(run, state.getEnvironments));
    return options.second_opinion && verdict.confidence?.low ? reviewConsent(run, verdict, context) : verdict;
  },
});
