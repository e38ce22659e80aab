// The text layer that all classifiers share.
export { anyOf, gap, matcher } from "./grammar.ts";
export { isEnglish } from "./language.ts";
export { getSentences, type Sentence, splitSentences } from "./sentences.ts";
export { getStem, tokenize } from "./tokens.ts";
