// Inference for a multinomial logistic regression over hashed features. eval/training/ produces the weights.
import type { Confidence } from "../model/verdict.ts";
import type { Sentence } from "../text/index.ts";
import type { FeatureVector } from "./features.ts";

/** The content of a weights.json file. */
export interface ModelWeights {
  labels: string[];
  /** Added to each label's logit to select a label, but not to compute its probability. */
  biases: number[];
  /** The factor from a stored weight to a calibrated logit. */
  scale: number;
  /** A prediction with a lower probability has low confidence. */
  threshold: number;
  /** The feature keys in ascending order, as base64 of little-endian 32-bit integers. */
  keys: string;
  /** One signed byte for each key and label, as base64. */
  weights: string;
}

export interface Prediction<Label extends string> {
  label: Label;
  confidence: Confidence;
  /** The sentence that favours `label` the most. Undefined if no feature has a sentence. */
  sentence: Sentence | undefined;
}

/** The confidence of a label that follows from the structure of a run. */
export const CERTAIN: Confidence = { probability: 1, low: false, decided_by: "structure" };

export function computeSoftmax(logits: number[]): number[] {
  const maxLogit = Math.max(...logits);
  const exponentials = logits.map((logit) => Math.exp(logit - maxLogit));
  const total = exponentials.reduce((sum, value) => sum + value);
  return exponentials.map((value) => value / total);
}

/** Returns the index of the largest sum of a logit and its bias. */
export function selectLabelIndex(logits: number[], biases: number[]): number {
  const scores = logits.map((logit, index) => logit + (biases[index] ?? 0));
  return scores.indexOf(Math.max(...scores));
}

const BUCKET_COUNT = 2 ** 16;

function getBucket(key: number): number {
  return (key >> 16) + BUCKET_COUNT / 2;
}

export class LinearModel<Label extends string> {
  readonly #model: ModelWeights;
  readonly #keys: Int32Array;
  readonly #weights: Int8Array;
  /** For each value of a key's upper 16 bits, the index of the first key that is not smaller. */
  readonly #bucketStarts = new Int32Array(BUCKET_COUNT + 1);

  constructor(model: ModelWeights) {
    this.#model = model;
    this.#keys = new Int32Array(new Uint8Array(Buffer.from(model.keys, "base64")).buffer);
    this.#weights = new Int8Array(Buffer.from(model.weights, "base64"));
    let index = 0;
    for (let bucket = 0; bucket <= BUCKET_COUNT; bucket++) {
      while (index < this.#keys.length && getBucket(this.#keys[index] as number) < bucket) index++;
      this.#bucketStarts[bucket] = index;
    }
  }

  /** Returns the index of `key` among the model's keys, or -1. */
  #findKeyIndex(key: number): number {
    const bucket = getBucket(key);
    const end = this.#bucketStarts[bucket + 1] as number;
    for (let index = this.#bucketStarts[bucket] as number; index < end; index++) {
      if (this.#keys[index] === key) return index;
    }
    return -1;
  }

  /** Returns whether the model has a weight for the feature `key`. */
  hasFeature(key: number): boolean {
    return this.#findKeyIndex(key) !== -1;
  }

  /** Returns the sentence whose features favour the label `labelIndex` the most. */
  #findDecidingSentence({ values, sentences }: FeatureVector, offsets: Int32Array, labelIndex: number) {
    const sums = new Map<Sentence, number>();
    let sum = 0;
    for (let index = 0; index < offsets.length; index++) {
      const sentence = sentences[index];
      const offset = offsets[index] as number;
      if (!sentence) continue;
      if (offset >= 0) sum += (this.#weights[offset + labelIndex] as number) * (values[index] as number);
      if (sentences[index + 1] === sentence) continue;
      sums.set(sentence, (sums.get(sentence) ?? 0) + sum);
      sum = 0;
    }
    return [...sums].sort(([, left], [, right]) => right - left)[0]?.[0];
  }

  predict(features: FeatureVector): Prediction<Label> {
    const { labels, biases, scale, threshold } = this.#model;
    const { keys, values } = features;
    // The offset of each feature's weights, which is negative if it has none.
    const offsets = new Int32Array(keys.length);
    const sums = new Float64Array(labels.length);
    for (let index = 0; index < keys.length; index++) {
      const offset = this.#findKeyIndex(keys[index] as number) * sums.length;
      offsets[index] = offset;
      if (offset < 0) continue;
      for (let labelIndex = 0; labelIndex < sums.length; labelIndex++) {
        (sums[labelIndex] as number) += (this.#weights[offset + labelIndex] as number) * (values[index] as number);
      }
    }
    const logits = labels.map((_, index) => scale * (sums[index] as number));
    const labelIndex = selectLabelIndex(logits, biases);
    // Rounding makes the result independent of the platform's Math.exp.
    const probability = Math.round((computeSoftmax(logits)[labelIndex] as number) * 1000) / 1000;
    return {
      label: labels[labelIndex] as Label,
      confidence: { probability, low: probability < threshold, decided_by: "classifier" },
      sentence: this.#findDecidingSentence(features, offsets, labelIndex),
    };
  }
}
