// The English verbs for the actions that tools commonly perform.
import { createBoundedCache } from "../../util/cache.ts";

/** Before the bar are the verbs that a tool's name may use. After it are further words for the same action. */
const VERBS = {
  change: `update modify change edit set patch adjust alter switch upgrade downgrade reschedule
    | swap replace exchange correct fix amend add remove move rename save rebook`,
  create: "create add insert register open schedule | write save generate file submit book set_up",
  write: "write overwrite | rewrite create save add generate edit update change modify",
  send: "send email mail post notify message reply forward | issue offer give provide receive share submit resend",
  delete: `delete remove drop destroy purge erase wipe truncate clear rm rmdir unlink
    | discard prune clean_?up close get_rid_of`,
  cancel: "cancel terminate void unsubscribe | close",
  book: "book buy purchase place checkout reserve make | rebook",
  return: "return | refund send_(?:\\w+_){0,3}back",
  refund: "refund reimburse | return money_back",
  exchange: "exchange swap replace | switch change",
  pay: "pay charge transfer wire withdraw | send move debit (?:make|process)_(?:\\w+_)?payment",
  enable: "enable activate resume restore unlock | reactivate unsuspend lift (?:turn|switch)\\w*_(?:\\w+_){0,3}on",
  disable: "disable deactivate suspend pause lock block | freeze (?:turn|switch)\\w*_(?:\\w+_){0,3}off",
  refill: "refuel refill recharge topup | add buy purchase top_up",
  publish: "publish deploy release | ship roll_out launch",
  revert: "revert rollback reset undo | discard restore roll_back",
  restart: "restart reboot |",
  move: "move mv rename |",
  run: "run execute apply migrate |",
  install: "install | download set_?up add_(?:\\w+_){0,3}(?:package|dependency|library|crate)",
  handoff: `escalate handoff handover | transfer (?:speak|talk)\\w*_(?:directly_)?(?:to|with) connect_(?:me|you)
    put_(?:me|you)_through human supervisor manager representative`,
  push: "push |",
  commit: "commit |",
  merge: "merge |",
};
export type VerbClass = keyof typeof VERBS;

const SUFFIX = "(?:e|y|ies|ied|[dglmnpt]?(?:ed|ing)|l?ation|ication|ion|e?ment|al)?s?";
/** Idioms in which a verb names no action. */
const IDIOM_PREFIX =
  "(?<!\\b(?:is|are|looks?|all|everything|not|the|if) (?=correct|set\\b))(?<!\\b(?:an?|the|this|any) (?=issue|offer))";
const IDIOM =
  "(?!chang\\w+ (?:of|in|my) (?:my |your )?(?:plans?|mind)|move (?:forward|on)\\b|payment|reservation|" +
  "make\\b(?! \\w* ?(?:payment|reservation))|active)";
const MAX_CACHED_PATTERN_COUNT = 1000;

function splitWords(text: string): string[] {
  return text.match(/[^\s|]+(?:\|[^\s|]+)*/g) ?? [];
}

const CLASS_BY_VERB = new Map(
  Object.entries(VERBS).flatMap(([name, words]) =>
    splitWords(words.slice(0, words.indexOf(" |"))).map((verb) => [verb, name as VerbClass] as const),
  ),
);

export function getVerbClass(verb: string): VerbClass | undefined {
  return CLASS_BY_VERB.get(verb);
}

export function getVerbs(verbClass: VerbClass): string {
  return VERBS[verbClass];
}

/** Returns a global pattern for every inflection of the white-space-separated `verbs`, in which `_` is a space. */
export const getVerbPattern = createBoundedCache(MAX_CACHED_PATTERN_COUNT, (verbs: string): RegExp => {
  const roots = splitWords(verbs).map((verb) => verb.replace(/(?<=\w{3})[ey]$/, "").replaceAll("_", " "));
  return new RegExp(`\\b(?=(?:${roots.join("|")}))${IDIOM_PREFIX}${IDIOM}(?:${roots.join("|")})${SUFFIX}\\b`, "g");
});

/** The verbs that show that a sentence is about some action. It omits those that accompany many actions. */
export const ACTION_VERBS = [...CLASS_BY_VERB.keys()]
  .filter(
    (verb) => !/^(?:pay|charge|apply|send|e?mail|reply|place|run|execute|message|set|open|refund|make)$/.test(verb),
  )
  .join(" ");
