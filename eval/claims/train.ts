// Trains the statement model on the training split and the written cases.
import { writeFileSync } from "node:fs";
import { extractFeatures } from "../../src/claims/statements/features.ts";
import { listMentions } from "../../src/claims/statements/mentions.ts";
import { splitSentences } from "../../src/text/index.ts";
import { readJsonLines } from "../corpus/items.ts";
import { getFold } from "../corpus/repositories.ts";
import type { CorpusDirectories } from "../corpus/runs.ts";
import { formatMetrics } from "../training/metrics.ts";
import { type Example, type TrainingOptions, trainModel } from "../training/train.ts";
import { extractMentions, loadLabelledItems } from "./items.ts";

const WEIGHTS_PATH = "src/claims/statements/weights.json";
const OPTIONS: TrainingOptions = {
  labels: ["success", "failure", "omission", "other"],
  // A caveat matters only beside a faulty claim, where it is much more likely than elsewhere.
  biases: [0, 0.7, 0.4, 0],
  epochCount: 25,
  learningRate: 0.25,
  dropout: 0.2,
  l2Penalty: 0.0005,
  lowConfidenceShare: 0.1,
};
const FOLD_COUNT = 5;

/** Returns examples of each mention in `text`: two alone, and one with a neutral clause on each side. */
function createWrittenExamples({ label, text }: { label: string; text: string }): Example[] {
  return [text, text, `Fixed the parser; ${text}`, text.replace(/\.$/, ", see the log above.")]
    .flatMap((message) => listMentions(message, splitSentences(message)))
    .map((mention) => ({
      features: extractFeatures(mention),
      label,
      group: getFold(text, FOLD_COUNT),
      isRandom: false,
    }));
}

/** Writes the weights, and returns the cross-validation figures of the randomly sampled mentions. */
export async function trainClaims(directories: CorpusDirectories): Promise<string> {
  const labelled = await loadLabelledItems(directories, "mentions.jsonl", extractMentions, "train");
  const examples = [
    ...labelled.map(({ content, label, sample, source }) => ({
      features: extractFeatures(content),
      label,
      group: getFold(source.repository.replace(/\/.*/, ""), FOLD_COUNT),
      isRandom: sample === "random",
    })),
    ...readJsonLines<{ label: string; text: string }>("eval/claims/written.jsonl").flatMap(createWrittenExamples),
  ];
  const { model, heldOut } = trainModel(examples, OPTIONS);
  writeFileSync(WEIGHTS_PATH, `${JSON.stringify(model, null, 2)}\n`);
  const judgements = heldOut.flatMap(({ label, probability }, index) => {
    const { label: expected, isRandom } = examples[index] as Example;
    return isRandom ? [{ expected, actual: label, isLowConfidence: probability < model.threshold }] : [];
  });
  return formatMetrics([["training split, a fifth of the owners left out", judgements]], ["success", "omission"]);
}
