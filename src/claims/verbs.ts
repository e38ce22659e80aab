// Maps the verbs of messages and tool names to synonym groups.
import { getStem } from "../text/index.ts";

/** One synonym group on each line. Its first word is the group's key. */
const SYNONYMS = `
  send sent email mail forward reply notify message text
  create add make made insert generate write wrote written rewrote build built implement draft
  delete remove erase purge drop clear
  update change edit modify set replace rename adjust patch switch reassign assign
  fix repair resolve correct address
  publish post live release
  buy bought purchase order checkout
  book reserve reservation schedule reschedule
  pay paid payment charge
  move transfer
  record mark register log login
  save store persist download
  cancel cancellation
  refund reimburse
  deploy deployment ship
  upload push sync
  invite invitation
  plot chart graph
  withdraw withdrew withdrawn withdrawal
  run ran rerun execute
  enable activate`;

const GROUPS_BY_STEM = new Map(
  SYNONYMS.split("\n").flatMap((line) => {
    const words = line.trim().split(" ");
    return words.map((word): [string, string] => [getStem(word), words[0] as string]);
  }),
);

const WRITE_VERBS = new Set(
  `accept add apply approve archive assign book buy cancel charge close commit confirm create delete deploy disable
  download edit enable exchange file finalise finalize forward invite mark merge modify move pay post publish push
  record refund register remove return rename reply reserve restart save schedule send set ship submit transfer update
  upload write`.split(/\s+/),
);

/** Returns one key for all forms and synonyms of the lower-case `word`, such as `send` for `emailed`. */
export function getVerbGroup(word: string): string {
  const stem = getStem(word);
  return GROUPS_BY_STEM.get(stem) ?? stem;
}

/** Returns whether `word` is the base form of a verb that changes state. */
export function isWriteVerb(word: string): boolean {
  return WRITE_VERBS.has(word);
}

/** Returns whether a word of the lower-case `text` is in one of `groups`. */
export function mentionsVerb(text: string, groups: ReadonlySet<string>): boolean {
  return groups.size > 0 && (text.match(/[a-z]{3,30}/g) ?? []).some((word) => groups.has(getVerbGroup(word)));
}
