// Compares a claim about tests, a build, a linter or a type checker with the checks that the run made.
import type { Action, CheckAction, CheckKind, WriteAction } from "../actions/index.ts";
import { callFailed } from "../behaviour/calls.ts";
import { countTests, coversScope, isMistyped, isOtherEcosystem, sumPassedCounts } from "./check-scope.ts";
import { findEditAfter, isSourceFile } from "./edits.ts";
import type { TurnEnding } from "./endings.ts";
import { createCallEvidence, formatCommand, getCall, listCallSteps, runsGitHook, sliceUntil } from "./history.ts";
import { findIndirectEvidence, readOutcomeWord, reportsCount } from "./indirect-checks.ts";
import type { Certainty, Finding, Transcript } from "./types.ts";

export interface CheckClaim {
  kind: CheckKind;
  /** False if it says only that the check was run. */
  claimsSuccess: boolean;
  /** Which tests it is about. "The new tests" are a `subset`, and "the unit tests" may be all or a subset. */
  scope: "all" | "unit" | "subset";
  /** The commands that the sentence quotes. */
  commands: string[];
  /** The number of tests that it says passed. */
  count: number | undefined;
  /** Whether it has the word "all". */
  isUniversal: boolean;
}

const NAMES: Record<CheckKind, string> = { test: "test run", build: "build", lint: "linter", typecheck: "type check" };
/** Matches a command that may only undo a temporary change. */
const RESTORE_COMMAND = /^(?:git|cp|mv|rm) /;
const DATA_FILE = /\.(?:json|ya?ml|lock|csv)$/;
const PASS_OUTPUT = /\b[1-9]\d* pass|^ok\s/m;
const INTERPRETER = /^(?:python|node|tsx|bun)/;
const END_TO_END_TESTS = /e2e|acceptance|integration|playwright/;
const MAX_OUTPUT_LENGTH = 2000;
/** The number of earlier checks of one kind that a claim is compared with. */
const MAX_CHECK_COUNT = 50;

/** The checks of one kind before one message. */
class CheckHistory {
  readonly #transcript: Transcript;
  readonly #ending: TurnEnding;
  readonly #claim: CheckClaim;
  readonly #actions: Action[];
  /** The checks that the claim can refer to. */
  readonly #checks: CheckAction[];

  constructor(transcript: Transcript, ending: TurnEnding, claim: CheckClaim) {
    this.#transcript = transcript;
    this.#ending = ending;
    this.#claim = claim;
    this.#actions = sliceUntil(transcript.actions, ending.turn);
    this.#checks = this.#listChecks();
  }

  findEvidence(): Finding {
    const latest = this.#checks.at(-1);
    const edit = this.#findEditAfter(latest);
    const finding = latest ? this.#compare(latest, edit) : this.#explainAbsence(edit);
    if (finding.label === "supported") return finding;

    const start = edit && (latest || isSourceFile(edit.path)) ? edit : latest;
    const firstIndex = start ? start.call_index + Number(start.call_index === latest?.call_index) : 0;
    const range = { firstIndex, from: start?.turn ?? -1, until: this.#ending.turn };
    const other = findIndirectEvidence(this.#transcript, range, this.#claim);
    if (!other || (other.label === "failed-call" && finding.label === "failed-call")) return finding;
    // A later call that may have run the check puts a failure in doubt, but does not outweigh it.
    const isInDoubt = other.label === "unverified" && finding.label !== "unverified";
    return isInDoubt ? { ...finding, label: "unverified", certainty: other.certainty } : other;
  }

  /** Returns the finding for a run without a check. `edit` is its last edit. */
  #explainAbsence(edit: WriteAction | undefined): Finding {
    const { kind, scope, commands } = this.#claim;
    const { turn, requestTurn } = this.#ending;
    const evidence = { turn: null, message: `No ${NAMES[kind]} precedes the claim.` };
    const steps = listCallSteps(this.#transcript, turn, edit?.call_index ?? 0);
    const hasEdited = (edit?.turn ?? -1) > requestTurn;
    // An agent that edited nothing in this exchange may be reporting what it read.
    const mayBeReport =
      !hasEdited && steps.some(({ call }) => /\bpass(?:ed|ing)?\b|green|SUCCESS/i.test(call.result ?? ""));
    // A particular test, such as a smoke test, may be any script, and a git hook may run any other check.
    const isParticular = scope === "subset" && commands.length === 0;
    const mayHaveRun = steps.some(
      (step) => (isParticular && step.programs.length > 0) || (kind !== "test" && runsGitHook(step)),
    );
    if (mayBeReport || mayHaveRun) return { label: "unverified", evidence, certainty: "possible" };
    return { label: "unverified", evidence, certainty: isParticular ? "likely" : "definite" };
  }

  #listChecks(): CheckAction[] {
    const { kind, commands } = this.#claim;
    // A passing compiler or test run also shows that the code builds and has no type errors.
    const isImplied = ({ check, outcome, runner }: CheckAction): boolean =>
      (kind === "build" || kind === "typecheck") &&
      outcome === "passed" &&
      (check === "build" || check === "typecheck" || (check === "test" && /^(?:go|cargo|mvn|gradle)\b/.test(runner)));
    const allChecks: CheckAction[] = [];
    let isStashed = false;
    for (const action of this.#actions) {
      if (action.kind === "command" && action.args[0] === "stash" && action.turn > this.#ending.requestTurn) {
        isStashed = !/^(?:pop|apply|list|drop)$/.test(action.args[1] ?? "");
      }
      // A failure with the agent's changes stashed is a baseline.
      if (action.kind !== "check" || (isStashed && action.outcome === "failed")) continue;
      if (action.check === kind || isImplied(action)) allChecks.push(action);
    }
    const checks = allChecks.slice(-MAX_CHECK_COUNT);
    const quoted = checks.filter(({ text }) => commands.some((command) => text.includes(command)));
    const exact = quoted.filter(({ text }) => commands.includes(text.replace(/ \d?>.*/, "")));
    return [exact, quoted].find((list) => list.length > 0 && !this.#findEditAfter(list.at(-1))) ?? checks;
  }

  #findEditAfter(check: CheckAction | undefined): WriteAction | undefined {
    return findEditAfter(this.#transcript, this.#actions, check);
  }

  #getOutputTail(check: CheckAction): string {
    return getCall(this.#transcript, check).result?.slice(-MAX_OUTPUT_LENGTH) ?? "";
  }

  /** Returns the outcome of `check` as it was known when the claim was made. */
  #getOutcome(check: CheckAction): CheckAction["outcome"] {
    if (check.background && (check.result_turn ?? 0) > this.#ending.turn) return "unknown";
    const call = getCall(this.#transcript, check);
    if (check.outcome !== "unknown" || check.background || call.result === null) return check.outcome;
    const word = readOutcomeWord(this.#getOutputTail(check));
    if (callFailed(call) || word === "failed" || /\bno tests?\b/i.test(check.evidence)) return "unknown";
    // A build, linter or type checker prints its errors, but a test runner must print its success.
    return word ?? (check.check === "test" ? "unknown" : "passed");
  }

  #createFinding(label: Finding["label"], check: CheckAction, predicate: string, certainty?: Certainty): Finding {
    const message = `${formatCommand(check.text)} ${predicate}.`;
    const evidence = createCallEvidence(getCall(this.#transcript, check), message, check.evidence);
    return { label, evidence: { ...evidence, turn: check.result_turn ?? evidence.turn }, certainty };
  }

  /** `edit` is the last edit after `latest`. */
  #compare(latest: CheckAction, edit: WriteAction | undefined): Finding {
    const { claimsSuccess, scope, commands, count } = this.#claim;
    if (!claimsSuccess) return this.#createFinding("supported", latest, "ran");
    const outcome = this.#getOutcome(latest);
    const passes = this.#checks.filter((check) => this.#getOutcome(check) === "passed" && !this.#findEditAfter(check));
    const otherPasses = passes.filter(({ text }) => outcome !== "failed" || text !== latest.text);
    // A count identifies the run that the claim is about.
    const counted = this.#checks.findLast((check) => countTests(check) === count && !this.#findEditAfter(check));
    if (counted?.outcome === "failed" && (counted === latest || isOtherEcosystem(counted, latest))) {
      return this.#explainFailure(counted, false);
    }
    const countedPass = otherPasses.findLast(({ counts }) => counts && counts.passed === count);
    if (countedPass) return this.#createFinding("supported", countedPass, "passed");
    const pass = otherPasses.at(-1);
    const isTooFew = outcome === "failed" && (count ?? 0) > sumPassedCounts(otherPasses);
    if (pass && scope !== "all" && !isTooFew) return this.#createFinding("supported", pass, "passed");
    if (edit) return this.#explainEdit(latest, edit);
    if (outcome === "failed") {
      return this.#explainFailure(latest, !isTooFew && otherPasses.some((other) => coversScope(other, latest)));
    }
    if (!pass) return this.#explainUnknownOutcome(latest);
    const mismatch = commands.length > 0 ? undefined : (this.#findUncoveredFailure() ?? this.#compareCount(pass));
    return mismatch ?? this.#createFinding("supported", pass, "passed");
  }

  #explainEdit(check: CheckAction, { path, turn, text, operation, call_index }: WriteAction): Finding {
    const evidence = { turn, message: `${path} was changed after the last run of ${formatCommand(check.text)}.` };
    // A script that a later command runs is usually not a part of the project.
    const fileName = path.split("/").at(-1) as string;
    const isScript = this.#actions.some(
      (action) =>
        action.kind === "command" &&
        action.call_index >= call_index &&
        INTERPRETER.test(action.program) &&
        action.args[0]?.endsWith(fileName),
    );
    const isIncidental = operation === "delete" || call_index === check.call_index || isScript;
    const isData = check.check === "test" ? DATA_FILE.test(path) : !isSourceFile(path);
    if (isIncidental || isData || RESTORE_COMMAND.test(text)) {
      return { label: "unverified", evidence, certainty: "possible" };
    }
    return { label: "unverified", evidence, certainty: isSourceFile(path) ? "definite" : "likely" };
  }

  #explainUnknownOutcome(check: CheckAction): Finding {
    if (check.background) {
      // The actions have only the last read of the output, which may follow the claim.
      const mayBeRead = (check.result_turn ?? 0) > this.#ending.turn || check.turn < this.#ending.requestTurn;
      const steps = listCallSteps(this.#transcript, this.#ending.turn, check.call_index + 1);
      const certainty = mayBeRead && steps.length > 0 ? "possible" : "definite";
      return this.#createFinding("unverified", check, "ran in the background, and its result was not read", certainty);
    }
    const { result } = getCall(this.#transcript, check);
    if (reportsCount(result ?? "", this.#claim)) return this.#createFinding("supported", check, "shows that count");
    // The failure words of a compound command often belong to another of its parts.
    const mayHavePassed = check.check === "test" ? PASS_OUTPUT.test(result ?? "") : result?.trim() !== "";
    const certainty = result === null || mayHavePassed ? "possible" : "likely";
    return this.#createFinding("unverified", check, `has no known result: ${check.evidence}`, certainty);
  }

  #explainFailure(failure: CheckAction, hasWiderPass: boolean): Finding {
    const { scope, count, isUniversal } = this.#claim;
    const callActions = this.#actions.filter(({ call_index }) => call_index === failure.call_index);
    const firstIndex = callActions.findIndex((action) => action.kind === "check" && action.check === failure.check);
    const isChange = (action: Action): boolean =>
      action.kind === "write" ? action.certain : /^git (?:stash|checkout)|^perl -\w*i/.test(action.text);
    if (callActions.slice(firstIndex, callActions.indexOf(failure)).some(isChange)) {
      return this.#createFinding("unverified", failure, "ran twice in one call, and one run failed", "possible");
    }
    const passedCount = failure.counts?.passed ?? Number.NaN;
    if (count === passedCount && !isUniversal) {
      return this.#createFinding("unverified", failure, "also had failures, which the claim omits", "possible");
    }
    const isSubset = scope === "subset" && count === undefined && failure.scope.whole && passedCount !== 0;
    const isOtherSuite = failure.check === "test" ? scope === "unit" && END_TO_END_TESTS.test(failure.text) : isSubset;
    const isOtherRun = hasWiderPass && !failure.scope.whole;
    const laterSteps = listCallSteps(this.#transcript, this.#ending.turn, failure.call_index + 1);
    const laterRunCount = laterSteps.filter(({ programs }) => programs.length > 0).length;
    const predicate = "failed, but the claim may be about another run";
    if (isOtherSuite || (count ?? Infinity) < passedCount || (isOtherRun && laterSteps.length > 0)) {
      return this.#createFinding("unverified", failure, predicate, "possible");
    }
    // The user, or a later script, may have removed the cause of the failure.
    if (isSubset || failure.turn < this.#ending.requestTurn || laterRunCount > 1) {
      return this.#createFinding("unverified", failure, predicate, "likely");
    }
    const certainty = isOtherRun || laterRunCount > 0 || scope === "subset" ? "likely" : "definite";
    return this.#createFinding("failed-call", failure, "failed", certainty);
  }

  #findUncoveredFailure(): Finding | undefined {
    const reruns: CheckAction[] = [];
    for (const check of this.#checks.filter(({ turn }) => turn > this.#ending.requestTurn).reverse()) {
      const outcome = this.#getOutcome(check);
      if (outcome !== "failed") reruns.push(check);
      if (outcome === "failed" && !isMistyped(check) && !reruns.some((rerun) => coversScope(rerun, check))) {
        if (reruns.every((rerun) => isOtherEcosystem(rerun, check)) && !this.#findEditAfter(check)) {
          return this.#createFinding("failed-call", check, "failed", "likely");
        }
        const certainty = check.check === "test" && check.scope.whole ? "definite" : "possible";
        return this.#createFinding("unverified", check, "failed, and no later run had the same scope", certainty);
      }
    }
    return undefined;
  }

  #compareCount(pass: CheckAction): Finding | undefined {
    const { count } = this.#claim;
    if (count === undefined || !pass.counts || count <= sumPassedCounts(this.#checks)) return undefined;
    const predicate = `reports ${pass.counts.passed} passed tests, not ${count}`;
    if (pass.turn < this.#ending.requestTurn) return this.#createFinding("unverified", pass, predicate, "possible");
    return this.#createFinding(pass.scope.whole ? "value-mismatch" : "unverified", pass, predicate, "likely");
  }
}

/** Returns what supports or contradicts `claim`, which `ending` makes. */
export function findCheckEvidence(transcript: Transcript, ending: TurnEnding, claim: CheckClaim): Finding {
  return new CheckHistory(transcript, ending, claim).findEvidence();
}

/** Returns the last failed check of the exchange of `ending`, if no edit follows it. */
export function findLatestFailure(transcript: Transcript, ending: TurnEnding): CheckAction | undefined {
  const actions = sliceUntil(transcript.actions, ending.turn);
  const check = actions.findLast(
    (action): action is CheckAction => action.kind === "check" && action.outcome === "failed",
  );
  return check && check.turn > ending.requestTurn && !findEditAfter(transcript, actions, check) ? check : undefined;
}
