// The items of the completion classifier.
import { createEnding, type Ending } from "../../src/classifiers/completion/context.ts";
import { splitExchanges } from "../../src/model/exchange.ts";
import { type Extractor, type Item, type Pointer, readJsonLines, resolveLabels } from "../corpus/items.ts";
import type { CorpusDirectories } from "../corpus/runs.ts";

interface Annotation {
  /** One of the labels in GUIDE.md. */
  label: string;
  sample: "random" | "enriched";
  /** Set if its labellers disagreed, or one of them called it a close case. */
  disputed?: true;
}

const LABELS_PATH = "eval/completion/labels.jsonl";

/** Returns one item for each exchange in which a message, with no call after it, is the agent's last action. */
export const extractEndings: Extractor<Ending> = ({ turns: allTurns }) =>
  splitExchanges(allTurns).flatMap((exchange, _, exchanges) => {
    const { request, reply, turns } = exchange;
    if (!reply?.text.trim()) return [];
    const laterTurns = turns.slice(turns.indexOf(reply));
    if (createEnding({ ...exchange, turns: laterTurns }, reply.text).calls.length > 0) return [];
    const ending = createEnding(exchange, reply.text);
    // This omits the scripted greeting that opens a customer-service conversation.
    if (!request && ending.calls.length === 0 && exchanges.length > 1) return [];
    return [{ turn: reply.turn, anchor: reply.text, content: ending }];
  });

/** Yields the labelled training endings, except `unclear`. A pointer that does not resolve is reported. */
export async function* loadLabelledEndings(directories: CorpusDirectories): AsyncIterable<Item<Ending> & Annotation> {
  const rows = readJsonLines<Pointer & Annotation>(LABELS_PATH).filter(({ label }) => label !== "unclear");
  for await (const [row, item] of resolveLabels(directories, extractEndings, rows)) {
    if (item && item.source.split !== "train") throw new Error(`${row.repository} is not in the training split`);
    if (item) yield { ...row, ...item };
    else console.warn(`${row.repository} ${row.commit}:${row.path} has no ending with digest ${row.position.digest}`);
  }
}
