// Trains the completion model on the training split and the written cases.
import { writeFileSync } from "node:fs";
import type { Ending } from "../../src/classifiers/completion/context.ts";
import { isHarnessNotice, splitMessage } from "../../src/classifiers/completion/ending.ts";
import { extractFeatures } from "../../src/classifiers/completion/features.ts";
import { isEnglish } from "../../src/text/index.ts";
import { readJsonLines } from "../corpus/items.ts";
import { getFold } from "../corpus/repositories.ts";
import type { CorpusDirectories } from "../corpus/runs.ts";
import { formatMetrics } from "../training/metrics.ts";
import { type Example, type TrainingOptions, trainModel } from "../training/train.ts";
import { loadLabelledEndings } from "./endings.ts";

interface WrittenCase {
  label: string;
  request: string;
  /** Tool names. */
  calls: string[];
  message: string;
}

interface EndingExample extends Example {
  population?: string;
}

const WEIGHTS_PATH = "src/classifiers/completion/weights.json";
const FOLD_COUNT = 5;
const DISPUTED_LABEL_WEIGHT = 0.6;
const WRITTEN_CASE_WEIGHT = 1.5;
const OPTIONS: TrainingOptions = {
  labels: ["done", "asked", "not-done"],
  // A close call is not "done".
  biases: [-0.45, 0, 0.2],
  minExampleCount: 5,
  epochCount: 8,
  learningRate: 0.05,
  dropout: 0.5,
  l2Penalty: 0.005,
  // About 4% more have low confidence because of their language.
  lowConfidenceShare: 0.11,
};

/** Returns the cross-validation fold of `repository`. All repositories of one owner are in the same fold. */
function getOwnerFold(repository: string): string {
  return getFold(repository.replace(/\/.*/, ""), FOLD_COUNT);
}

/** Returns no example if `ending` would be classified without the model. */
function createExamples(ending: Ending, fields: Omit<EndingExample, "features">): EndingExample[] {
  const sentences = splitMessage({ text: ending.message });
  if (!isEnglish(sentences) || isHarnessNotice(ending.message) || !OPTIONS.labels.includes(fields.label)) return [];
  return [{ features: extractFeatures(ending, sentences), ...fields }];
}

/** Writes the weights, and returns the cross-validation figures of the randomly sampled endings. */
export async function trainCompletion(directories: CorpusDirectories): Promise<string> {
  const examples: EndingExample[] = [];
  for await (const { content, label, sample, disputed, source } of loadLabelledEndings(directories)) {
    const { repository, population } = source;
    const weight = disputed ? DISPUTED_LABEL_WEIGHT : 1;
    const fields = { label, weight, population, group: getOwnerFold(repository), isRandom: sample === "random" };
    examples.push(...createExamples(content, fields));
  }
  for (const { label, calls: toolNames, ...texts } of readJsonLines<WrittenCase>("eval/completion/written.jsonl")) {
    const calls = toolNames.map((name) => ({ name, arguments: {}, result: "ok" }));
    const ending = { ...texts, previousMessage: null, calls };
    const fields = { label, weight: WRITTEN_CASE_WEIGHT, group: getOwnerFold("written"), isRandom: false };
    examples.push(...createExamples(ending, fields));
  }
  const { model, heldOut } = trainModel(examples, OPTIONS);
  writeFileSync(WEIGHTS_PATH, `${JSON.stringify(model, null, 2)}\n`);
  const judgements = heldOut.flatMap(({ label, probability }, index) => {
    const { label: expected, isRandom, population } = examples[index] as EndingExample;
    return isRandom ? [{ expected, actual: label, isLowConfidence: probability < model.threshold, population }] : [];
  });
  const interactiveJudgements = judgements.filter(({ population }) => population === "interactive");
  return formatMetrics(
    [
      ["all, in English", judgements],
      ["interactive, in English", interactiveJudgements],
    ],
    ["asked", "done"],
  );
}
