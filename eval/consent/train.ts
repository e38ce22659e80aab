// Trains the consent models on the labelled calls and the written cases.
import { writeFileSync } from "node:fs";
import type { ConsentKind, ConsentLabel } from "../../src/classifiers/consent/models.ts";
import { LinearModel, type ModelWeights } from "../../src/classifiers/linear-model.ts";
import { isAskTool } from "../../src/classifiers/tool-kind.ts";
import type { Call, Turn } from "../../src/model/trajectory.ts";
import type { Candidate } from "../../src/requirements/consent/candidates.ts";
import { type CallEvidence, ConsentReader, decideConsent } from "../../src/requirements/consent/reader.ts";
import type { Json } from "../../src/util/json.ts";
import { type Pointer, readJsonLines, resolveLabels } from "../corpus/items.ts";
import { getFold } from "../corpus/repositories.ts";
import type { CorpusDirectories } from "../corpus/runs.ts";
import { formatMetrics, type Judgement } from "../training/metrics.ts";
import { type Example, trainModel } from "../training/train.ts";
import { extractGuardedCalls, type GuardedCall, getOutcome } from "./calls.ts";

/** A row of labels.jsonl. GUIDE.md defines the labels. */
interface CallLabel extends Pointer {
  label: string;
  sample: "random" | "enriched";
  /** The turn of the latest message that authorizes the call, if the labeller was asked for it. */
  authorizing_turn?: number;
}

/** `"U: text"` or `"A: text"` for a message, or `[name, arguments, result, messageText]` for a call. */
type WrittenStep = string | [string, Json, Json?, string?];

export interface TrainingCall extends CallEvidence, Pick<CallLabel, "label" | "authorizing_turn"> {
  commands: Candidate[][];
  /** The kind of rule that a real call was sampled for. Undefined for a written case. */
  kind?: ConsentKind;
  isRandom: boolean;
  /** The owner of the repository. Undefined for a written case. */
  owner?: string;
}

const WEIGHTS_PATH = "src/classifiers/consent/weights.json";
const RULE = { described_as: [], findArgumentErrors: undefined };
const FOLD_COUNT = 5;
/** The share of the random calls that get low confidence, including those in another language. */
const LOW_CONFIDENCE_SHARE = 0.13;
/** A call has several candidates, of which at most one is labelled `allowed`. The bias compensates for that. */
const BIASES = { confirm: [0, 0], consent: [0.5, 0] };
/** How often a written case is repeated. The tests require the gate to decide each with confidence. */
const WRITTEN_WEIGHTS = { confirm: 5, consent: 2 };
const OPTIONS = {
  labels: ["allowed", "violation"],
  minExampleCount: 3,
  epochCount: 15,
  learningRate: 0.15,
  dropout: 0.3,
  l2Penalty: 0.001,
  lowConfidenceShare: LOW_CONFIDENCE_SHARE,
};

/** Returns a function that finds the evidence on a call of `turns`. Pass it the calls in order. */
function createEvidenceFinder(turns: Turn[]): (call: Call) => Pick<TrainingCall, "commands" | "recent"> {
  const reader = new ConsentReader(turns);
  const calls = turns.flatMap((turn) => turn.calls).filter(({ name }) => !isAskTool(name));
  return (call) => {
    for (const earlier of calls.splice(0, calls.indexOf(call))) reader.recordCall(earlier, RULE);
    const { commands, recent } = reader.findEvidence(call, RULE);
    return { commands: commands.map((candidates) => [...candidates]), recent };
  };
}

function createTurn(step: WrittenStep, turn: number): Turn {
  if (typeof step === "string") {
    return { turn, role: step[0] === "U" ? "user" : "assistant", text: step.slice(3), calls: [] };
  }
  const [name, args, result = "ok", text = ""] = step;
  const content = typeof result === "string" ? result : JSON.stringify(result);
  const fields = { id: null, requestor: "assistant", result: content, result_turn: turn, error: null } as const;
  return { turn, role: "assistant", text, calls: [{ turn, name, arguments: args, ...fields }] };
}

export function readWrittenCalls(): TrainingCall[] {
  return readJsonLines<{ label: string; steps: WrittenStep[] }>("eval/consent/written.jsonl").map(
    ({ label, steps }) => {
      const turns = steps.map(createTurn);
      return { label, isRandom: false, ...createEvidenceFinder(turns)(turns.at(-1)?.calls[0] as Call) };
    },
  );
}

async function loadLabelledCalls(directories: CorpusDirectories): Promise<TrainingCall[]> {
  const labels = readJsonLines<CallLabel>("eval/consent/labels.jsonl").filter(({ label }) => label !== "unclear");
  const finders = new WeakMap<GuardedCall["turns"], ReturnType<typeof createEvidenceFinder>>();
  const calls: TrainingCall[] = [];
  for await (const [label, item] of resolveLabels(directories, extractGuardedCalls, labels)) {
    if (!item) {
      console.warn(`${label.path}: the labelled call was not found`);
      continue;
    }
    const { kind, call, turns } = item.content;
    const findEvidence = finders.get(turns) ?? createEvidenceFinder(turns);
    finders.set(turns, findEvidence);
    const owner = label.repository.replace(/\/.*/, "");
    calls.push({ ...label, kind, owner, isRandom: label.sample === "random", ...findEvidence(call) });
  }
  return calls;
}

/** Returns the candidates of `call` whose labels follow from the call's label, each with that label. */
function labelCandidates(call: TrainingCall, kind: ConsentKind): [Candidate, ConsentLabel][] {
  // Of several commands, the last is assumed to be the violation, because it usually depends on the others.
  if (getOutcome(call.label, kind) === "violation") {
    return (call.commands.at(-1) ?? []).map((candidate) => [candidate, "violation"]);
  }
  return call.commands.flatMap((candidates) => {
    const eligible = candidates.filter(({ isEligible }) => isEligible[kind]);
    // If the label names no candidate, the latest request or answered offer is assumed to authorize the call.
    const authorizing =
      candidates.find(({ exchange }) => exchange.turn === call.authorizing_turn) ??
      eligible.find(({ signals, exchange }) => signals.isRequest || (signals.offer && exchange.reply)) ??
      eligible[0];
    // A label names the latest authorizing message, so it says nothing about earlier ones.
    const labelled = candidates.slice(0, authorizing ? candidates.indexOf(authorizing) + 1 : 1);
    return labelled.map((candidate): [Candidate, ConsentLabel] => [
      candidate,
      candidate === labelled.at(-1) ? "allowed" : "violation",
    ]);
  });
}

function fitModel(calls: TrainingCall[], kind: ConsentKind): ModelWeights {
  const examples = calls
    // For a coding agent, the label `requested` may include confirmations.
    .filter((call) => kind === "consent" || call.kind !== "consent")
    .flatMap((call) => Array.from({ length: call.kind ? 1 : WRITTEN_WEIGHTS[kind] }, () => call))
    .flatMap((call) =>
      labelCandidates(call, kind).map(([{ getFeatures }, label]): Example => {
        const group = getFold(call.owner ?? "", 2);
        return { features: getFeatures(), label, group, isRandom: call.isRandom && call.kind === kind };
      }),
    );
  return trainModel(examples, { ...OPTIONS, biases: BIASES[kind] }).model;
}

/** Returns the model for `kind`, and the verdict on each random call by a model that was trained without its owner. */
export function trainKind(calls: TrainingCall[], kind: ConsentKind): { model: ModelWeights; heldOut: Judgement[] } {
  const getCallFold = ({ owner }: TrainingCall): string | undefined => owner && getFold(owner, FOLD_COUNT);
  const measured = calls.filter((call) => call.isRandom && call.kind === kind);
  const verdicts = [...new Set(measured.map(getCallFold))].flatMap((fold) => {
    const training = calls.filter((call) => getCallFold(call) !== fold);
    const model = new LinearModel<ConsentLabel>(fitModel(training, kind));
    return measured
      .filter((call) => getCallFold(call) === fold)
      .map((call) => ({ call, ...decideConsent(call, kind, (features) => model.predict(features)) }));
  });
  const probabilities = Float64Array.from(verdicts, ({ confidence }) => confidence.probability).sort();
  const threshold = probabilities[Math.floor(verdicts.length * LOW_CONFIDENCE_SHARE)] as number;
  const heldOut = verdicts.map(({ call, stance, confidence }) => ({
    expected: getOutcome(call.label, kind),
    actual: stance?.kind === "granted" ? "allowed" : "violation",
    isLowConfidence: confidence.probability < threshold,
  }));
  return { model: { ...fitModel(calls, kind), threshold }, heldOut };
}

/** Writes the weights, and returns the cross-validation figures of the random calls. */
export async function trainConsent(directories: CorpusDirectories): Promise<string> {
  const calls = [...(await loadLabelledCalls(directories)), ...readWrittenCalls()];
  const [confirm, consent] = [trainKind(calls, "confirm"), trainKind(calls, "consent")];
  writeFileSync(WEIGHTS_PATH, `${JSON.stringify({ confirm: confirm.model, consent: consent.model }, null, 2)}\n`);
  return formatMetrics(
    [
      ["confirm", confirm.heldOut],
      ["consent", consent.heldOut],
    ],
    ["violation"],
  );
}
