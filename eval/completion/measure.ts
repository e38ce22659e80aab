// Measures the asked-and-stopped grader on the endings of the test split.
import { splitExchanges } from "../../src/model/exchange.ts";
import type { Turn } from "../../src/model/trajectory.ts";
import { isEnglish, splitSentences } from "../../src/text/index.ts";
import { createMessages } from "../corpus/grade.ts";
import type { Extractor } from "../corpus/items.ts";
import { type MeasureOptions, measure } from "../corpus/measure.ts";
import { extractEndings } from "./endings.ts";

/** Returns the turns of each ending's exchange up to the ending, after the two messages of the previous exchange. */
const extractTurns: Extractor<Turn[]> = (trajectory) => {
  const endingTurns = new Set(extractEndings(trajectory).map(({ turn }) => turn));
  return splitExchanges(trajectory.turns).flatMap(({ reply, previousReply, turns }, index, exchanges) => {
    if (!reply || !endingTurns.has(reply.turn)) return [];
    const previous = [exchanges[index - 1]?.request, previousReply].flatMap((turn) => turn ?? []);
    const content = [...previous.map((turn) => ({ ...turn, calls: [] })), ...turns.slice(0, turns.indexOf(reply) + 1)];
    return [{ turn: reply.turn, anchor: reply.text, content }];
  });
};

export function measureCompletion(options: MeasureOptions): Promise<string> {
  return measure(options, {
    title: "Endings",
    fileName: "endings.jsonl",
    sample: "random",
    shownClasses: ["asked", "done"],
    extract: extractTurns,
    grader: "asked-and-stopped",
    createCase: (turns) => ({ messages: createMessages(turns) }),
    getClass: ({ label, outcome }) => label ?? outcome,
    isEnglish: (turns) => isEnglish(splitSentences(turns.at(-1)?.text ?? "")),
  });
}
