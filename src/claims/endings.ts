// Lists the messages with which the agent ends a turn.
import { type Completion, classifyExchange } from "../classifiers/completion/index.ts";
import { type Exchange, splitExchanges } from "../model/exchange.ts";
import type { FinalMessage, Turn } from "../model/trajectory.ts";
import { getSentences, isEnglish, type Sentence } from "../text/index.ts";
import { analyzeMessage, type MessageAnalysis } from "./message.ts";
import { classifyMention, type Statement } from "./statements/index.ts";
import { listMentions, mayHaveMention } from "./statements/mentions.ts";

/** A message that ends a turn. Its properties are computed on first use. */
export class TurnEnding {
  readonly turn: number;
  readonly text: string;
  readonly exchange: Exchange;
  /** Whether it is the message that the run's completion status is based on. */
  readonly isClosing: boolean;
  #completion: Completion | undefined;
  #analysis: MessageAnalysis | undefined;
  #statements: Statement[] | undefined;

  constructor({ turn, text }: FinalMessage, exchange: Exchange, closingCompletion?: Completion) {
    this.turn = turn;
    this.text = text;
    this.exchange = exchange;
    this.isClosing = closingCompletion !== undefined;
    this.#completion = closingCompletion;
  }

  /** The turn of the user message that it answers, or -1 if there is none. */
  get requestTurn(): number {
    return this.exchange.request?.turn ?? -1;
  }

  get completion(): Completion {
    this.#completion ??= classifyExchange(this.exchange, { turn: this.turn, text: this.text });
    return this.#completion;
  }

  get sentences(): readonly Sentence[] {
    return getSentences(this.exchange.reply?.text === this.text ? this.exchange.reply : this);
  }

  get isEnglish(): boolean {
    return isEnglish(this.sentences);
  }

  get analysis(): MessageAnalysis {
    this.#analysis ??= analyzeMessage(this.sentences);
    return this.#analysis;
  }

  get statements(): Statement[] {
    this.#statements ??= mayHaveMention(this.text) ? listMentions(this.text, this.sentences).map(classifyMention) : [];
    return this.#statements;
  }
}

/** Returns each main-thread message that no call or further message of the agent follows before a user turn. */
function listEndingTurns(turns: Turn[]): Turn[] {
  const dialogue = turns.filter(
    ({ role, subagent, text, calls }) =>
      !subagent && (role === "user" || role === "assistant") && (text !== "" || calls.length > 0),
  );
  return dialogue.filter(
    ({ role, calls }, index) => role === "assistant" && calls.length === 0 && dialogue[index + 1]?.role !== "assistant",
  );
}

/** Returns the endings of `turns` in order. `closing` is the completion status of the whole run, if it is known. */
export function listEndings(turns: Turn[], closing?: Completion): TurnEnding[] {
  const exchanges = splitExchanges(turns);
  const endings = exchanges.flatMap((exchange) =>
    listEndingTurns(exchange.turns).map((turn) => new TurnEnding(turn, exchange)),
  );
  if (!closing || (!closing.message && closing.status !== "done")) return endings;
  // The closing message may be an argument of a finish call, or absent.
  const message = closing.message ?? { turn: closing.evidence.turn ?? 0, text: "" };
  const exchange = exchanges.findLast(({ request }) => (request?.turn ?? -1) <= message.turn) as Exchange;
  return [
    ...endings.filter(({ turn }) => turn < message.turn),
    new TurnEnding(message, exchange, closing),
    ...endings.filter(({ turn }) => turn > message.turn),
  ];
}
