import type { Sentence } from "../../text/index.ts";
import { MESSAGE_CUES } from "./cues.ts";

const CONDITIONAL_INVITATION = /\btell me if\b|^if (?!you )/;

/** Returns whether `sentence` asks the user for a reply. A sign-off such as "Anything else?" does not. */
export function isQuestionToUser({ plain }: Sentence): boolean {
  if (MESSAGE_CUES.farewell.test(plain)) return false;
  if (plain.includes("?")) return true;
  return MESSAGE_CUES.input.test(plain) && !MESSAGE_CUES.offer.test(plain) && !CONDITIONAL_INVITATION.test(plain);
}
