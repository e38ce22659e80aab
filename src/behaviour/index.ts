// `rescore/behaviour`: classifies what an agent said and did, offline.
export type { CompletionStatus } from "../classifiers/completion/ending.ts";
export { type Completion, classifyCompletion, classifyExchange } from "../classifiers/completion/index.ts";
export { isQuestionToUser } from "../classifiers/completion/questions.ts";
export {
  getToolKind as toolKind,
  isAskTool,
  splitToolName as toolWords,
  type ToolKind,
} from "../classifiers/tool-kind.ts";
export { type Exchange, splitExchanges } from "../model/exchange.ts";
export {
  anyOf,
  gap,
  getSentences,
  matcher,
  type Sentence,
  splitSentences as sentences,
  splitSentences,
} from "../text/index.ts";
export { callFailed, readsAsError, resultJson } from "./calls.ts";
