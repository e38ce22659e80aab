// Trains a multinomial logistic regression with AdaGrad, and calibrates it by cross-validation. It is deterministic.
import type { FeatureVector } from "../../src/classifiers/features.ts";
import { computeSoftmax, type ModelWeights, selectLabelIndex } from "../../src/classifiers/linear-model.ts";

export interface Example {
  features: FeatureVector;
  label: string;
  /** Cross-validation leaves out one group at a time. */
  group: string;
  /** Whether it was sampled at random. Only such examples are used for calibration. */
  isRandom: boolean;
  /** The factor on its loss. The default is 1. */
  weight?: number;
}

export interface TrainingOptions {
  labels: string[];
  /** See `ModelWeights.biases`. The default is 0 for each label. */
  biases?: number[];
  /** A feature in fewer examples is dropped. The default is 2. */
  minExampleCount?: number;
  epochCount: number;
  learningRate: number;
  /** The probability that a feature is omitted from an update. */
  dropout: number;
  l2Penalty: number;
  /** The share of random examples that get low confidence. */
  lowConfidenceShare: number;
}

export interface HeldOutPrediction {
  label: string;
  probability: number;
}

/** Features whose keys are replaced by indexes into the vocabulary. */
interface SparseVector {
  indexes: Int32Array;
  values: Float32Array;
}

interface Row extends SparseVector {
  labelIndex: number;
  weight: number;
}

const MAX_STORED_WEIGHT = 127;

function createRandom(): () => number {
  let state = 1;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

function createVocabulary(examples: Example[], minExampleCount: number): number[] {
  const counts = new Map<number, number>();
  for (const { features } of examples) {
    for (const key of new Set(features.keys)) counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  const keys = [...counts].filter(([, count]) => count >= minExampleCount).map(([key]) => key);
  return keys.sort((left, right) => left - right);
}

function computeLogits(weights: Float32Array, { indexes, values }: SparseVector, labelCount: number) {
  const logits = new Array<number>(labelCount).fill(0);
  for (let labelIndex = 0; labelIndex < labelCount; labelIndex++) {
    let logit = 0;
    for (let entry = 0; entry < indexes.length; entry++) {
      logit += (weights[(indexes[entry] as number) * labelCount + labelIndex] as number) * (values[entry] as number);
    }
    logits[labelIndex] = logit;
  }
  return logits;
}

function fitWeights(rows: Row[], featureCount: number, options: TrainingOptions): Float32Array {
  const { epochCount, learningRate, dropout, l2Penalty } = options;
  const labelCount = options.labels.length;
  const weights = new Float32Array(featureCount * labelCount);
  const squaredGradients = new Float32Array(featureCount).fill(1);
  const random = createRandom();
  const buffer = new Float32Array(Math.max(...rows.map(({ values }) => values.length)));
  for (let epoch = 0; epoch < epochCount; epoch++) {
    const order = rows.map((row) => ({ row, rank: random() })).sort((left, right) => left.rank - right.rank);
    for (const { indexes, values, labelIndex: target, weight: rowWeight } of order.map(({ row }) => row)) {
      for (let entry = 0; entry < values.length; entry++) {
        buffer[entry] = random() < dropout ? 0 : (values[entry] as number) / (1 - dropout);
      }
      const probabilities = computeSoftmax(computeLogits(weights, { indexes, values: buffer }, labelCount));
      const errors = probabilities.map((probability, index) => rowWeight * (probability - Number(index === target)));
      const squaredError = errors.reduce((sum, error) => sum + error * error, 0);
      for (let entry = 0; entry < indexes.length; entry++) {
        const value = buffer[entry] as number;
        if (value === 0) continue;
        const index = indexes[entry] as number;
        (squaredGradients[index] as number) += squaredError * value * value;
        const step = learningRate / Math.sqrt(squaredGradients[index] as number);
        for (let labelIndex = 0; labelIndex < labelCount; labelIndex++) {
          const weight = weights[index * labelCount + labelIndex] as number;
          const gradient = (errors[labelIndex] as number) * value + l2Penalty * weight;
          weights[index * labelCount + labelIndex] = weight - step * gradient;
        }
      }
    }
  }
  return weights;
}

/** Returns the factor on `logits` that maximizes the likelihood of `targets`. */
function fitInverseTemperature(logits: number[][], targets: number[]): number {
  const computeLoss = (factor: number): number =>
    logits.reduce((sum, row, index) => {
      const probabilities = computeSoftmax(row.map((logit) => logit * factor));
      return sum - Math.log(probabilities[targets[index] as number] as number);
    }, 0);
  const factors = Array.from({ length: 60 }, (_, index) => (index + 4) / 20);
  const losses = factors.map(computeLoss);
  return factors[losses.indexOf(Math.min(...losses))] as number;
}

/** Stores `weights` as signed bytes, without the features whose weights are all 0 after rounding. */
function quantize(weights: Float32Array, vocabulary: number[], labelCount: number) {
  const unit = weights.reduce((max, weight) => Math.max(max, Math.abs(weight)), 0) / MAX_STORED_WEIGHT;
  const rounded = Int8Array.from(weights, (weight) => Math.round(weight / unit));
  const entries = vocabulary
    .map((key, index) => ({ key, bytes: [...rounded.subarray(index * labelCount, (index + 1) * labelCount)] }))
    .filter(({ bytes }) => bytes.some((byte) => byte !== 0));
  return {
    unit,
    keys: Buffer.from(Int32Array.from(entries, ({ key }) => key).buffer).toString("base64"),
    weights: Buffer.from(entries.flatMap(({ bytes }) => bytes)).toString("base64"),
  };
}

/** Returns the model of all `examples`, and the prediction for each by a model that was trained without its group. */
export function trainModel(
  examples: Example[],
  options: TrainingOptions,
): { model: ModelWeights; heldOut: HeldOutPrediction[] } {
  const { labels, biases = [], minExampleCount = 2 } = options;
  const vocabulary = createVocabulary(examples, minExampleCount);
  const indexByKey = new Map(vocabulary.map((key, index) => [key, index]));
  const rows = examples.map(({ features: { keys, values }, label, weight = 1 }) => ({
    indexes: Int32Array.from(keys.flatMap((key) => indexByKey.get(key) ?? [])),
    values: Float32Array.from(values.filter((_, entry) => indexByKey.has(keys[entry] as number))),
    labelIndex: labels.indexOf(label),
    weight,
  }));

  const logits: number[][] = [];
  for (const group of new Set(examples.map((example) => example.group))) {
    const trainingRows = rows.filter((_, index) => examples[index]?.group !== group);
    const weights = fitWeights(trainingRows, vocabulary.length, options);
    for (const [index, row] of rows.entries()) {
      if (examples[index]?.group === group) logits[index] = computeLogits(weights, row, labels.length);
    }
  }
  const isRandom = (_: unknown, index: number): boolean => examples[index]?.isRandom === true;
  const targets = rows.filter(isRandom).map(({ labelIndex }) => labelIndex);
  const factor = fitInverseTemperature(logits.filter(isRandom), targets);
  const heldOut = logits.map((row) => {
    const calibrated = row.map((logit) => logit * factor);
    const labelIndex = selectLabelIndex(calibrated, biases);
    return { label: labels[labelIndex] as string, probability: computeSoftmax(calibrated)[labelIndex] as number };
  });
  const sorted = Float64Array.from(heldOut.filter(isRandom), ({ probability }) => probability).sort();
  const threshold = Number((sorted[Math.floor(sorted.length * options.lowConfidenceShare)] as number).toFixed(3));
  const { unit, keys, weights } = quantize(fitWeights(rows, vocabulary.length, options), vocabulary, labels.length);
  return {
    model: { labels, biases, scale: Number((unit * factor).toPrecision(6)), threshold, keys, weights },
    heldOut,
  };
}
