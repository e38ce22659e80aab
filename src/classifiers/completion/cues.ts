// Word classes that generalize the n-gram features. A cue decides nothing: the model learns its weight.

/** Returns a pattern that matches any of the comma-separated `phrases` at word boundaries. */
function compilePhrases(phrases: string): RegExp {
  return new RegExp(`\\b(?:${phrases.trim().replace(/,\s+/g, "|")})\\b`);
}

/** Matched against the normalized text of a sentence of the closing message. */
export const MESSAGE_CUES = {
  offer: compilePhrases(`want me to, (?:would|do) you (?:like|want), (?:shall|should|may) (?:i|we), ^want, happy to,
    say (?:the word|so), if you (?:want|would like|like|would rather|prefer), let me know if, tell me if you`),
  approval: compilePhrases(`go.ahead, proceed\\w*, approv\\w+, confirm(?:ation)?, permission, green light, sign.off,
    ok(?:ay)? to, authorize`),
  verification: compilePhrases(`(?:look|sound|seem|feel)s? (?:right|good|ok|okay|correct), makes? sense, in mind,
    does (?:that|this) (?:\\w+ ){0,3}(?:work|match|align|capture|fit), is (?:that|this) (?:the )?(?:right|correct),
    (?:confirm|approve) or, (?:right|correct) (?:one|project|account), ^(?:good|ok|okay|go|agreed?)(?=\\?)`),
  implementation: compilePhrases(
    "(?:me to|shall i|should i|i will|ready to) (?:go ahead|proceed|start|implement|apply|make|do|continue|fix|build)",
  ),
  farewell: compilePhrases(`anything else, further (?:help|assistance|questions?|actions?), feel free, you are welcome,
    any (?:other |more )?(?:questions|changes|adjustments), need (?:anything|any|more)`),
  input: compilePhrases(`(?:could|can|would) you (?!like)\\w+, please (?!let|note|try|feel)\\w+, clarif\\w+,
    (?:^|[,:;—] |and |then |or )(?:(?:tell|ping) me(?! if)|(?:send|give) me|paste|(?:say|type|write) (?:go|yes)),
    ^(?:just |then |now )?(?:tell(?! me if you)|send|give|share|provide|confirm|reply|pick|choose|specify|answer),
    ^(?:just |then |now )?say(?! the| so), i need (?:to know|more),
    i (?:will |would |still |first |just )?need (?:you|your|the|an?|one|two|some),
    let me know (?:which|what|how|when|once|the|your), (?:waiting|holding|wait) (?:for|on) your?,
    if you (?:can )?(?:tell|send|give|paste|share|provide|confirm), (?:needs?|requires?|awaiting|pending) your`),
  interview: compilePhrases(`section \\d, q\\d+, question \\d,
    (?:first|second|third|next|last|one|few|two|quick|clarifying|final) (?:more )?(?:questions?|decisions?)`),
  choice: /^(?:\w+[,:] )?(?:which|what|where|who|when|how)\b.*\?|\b(?:which (?:one|option|approach)|prefer)\b/,
  alternative: /\bor\b.*\?/,
  resume: compilePhrases(`(?:and|then|so|so that) (?:i|we) (?:will|can), once (?:you|i have|that|it|confirmed|this),
    before (?:i|we|proceeding|continuing|\\w+ing any), to (?:proceed|continue|finish|go on), until you, when you are,
    waiting (?:for|on) you\\w*, (?:pending|awaiting) your, your call, after you`),
  wait: compilePhrases(`(?:once|after|until|as soon as|when) you(?! want| need), (?:needs?|needed|want) from you,
    your (?:call|go|turn|approval|decision|choice|selection|confirmation|answer|reply|input|ok)\\w*,
    (?:wait\\w*|holding|paused|blocked) (?:for|on) your?, ready for (?:your )?feedback, (?:and|then) i will,
    (?:type|write|reply|say)(?= §)`),
  claim:
    compilePhrases(`(?<!not |to )successfully, (?:has|have) been \\w+, (?:is|are) now, now \\w+s, pass(?:es|ed|ing)?,
    ^(?:all |both )?(?:done|set|clean|complete|built|sent|wrote|made|set up|\\w{2,}ed(?<!failed|need|ocked|opped)),
    i (?:have |also |just )*\\w{2,}ed(?<!tried|attempted|checked|searched|looked|need|encountered|stopped|paused),
    i (?:have |also |just )*(?:sent|wrote|written|made|built|set),
    (?:is|are) (?:done|complete|ready|live|fixed|in place)`),
  declaration: /^\W*(?:all |both |everything is )?(?:done|set|finished|complete|fixed|implemented)\b(?! the following)/,
  ownInability: compilePhrases(`(?:i|we) (?:\\w+ ){0,2}(?:can not|could not|unable|not able|never|do not have|failed),
    (?:can|could) not be \\w+ed, having (?:\\w+ )?trouble, as (?:far|much) as (?:possible|i could)`),
  conditional: /^(?:\w+, )?if you (?:want|would like|like|need|prefer|have any)\b/,
  answer: /^(?:yes|no|here (?:is|are)|short answer|summary|root cause|verdict|the (?:\w+ )?(?:cause|reason|answer))\b/,
  inability: compilePhrases(`(?:can|could|will) not, unable, not (?:able|possible|allowed|permitted), unfortunately,
    sorry, do not have, no (?:way|access), gave up, giving up, impossible, ran out, out of`),
  failure: compilePhrases(`fail(?:s|ed|ing|ure)?, errors?, abort\\w*, crash\\w*, die[ds], segfault\\w*, time[ds] out,
    denied, reject\\w+, refus\\w+, block(?:ed|s|er), broken, hangs?, stuck, killed, exit code, unsuccessful,
    insufficient, unavailable, unreachable, locked, expired, missing, rolled back, reverted, panic\\w*,
    did not (?:work|help|succeed)`),
  obstacle: compilePhrases(`blocked, blocker, paused, stopped, snag, permissions?, credentials?, log(?:ged)? ?in,
    authenticat\\w+, expired, api key, unlock\\w*, no changes`),
  remainder: compilePhrases(`not (?:\\w+ ){0,3}yet, (?:have|has) not, nothing (?:has been|was|is), still, remain\\w*,
    the rest, only, partial\\w*, partly, unchanged, incomplete, unfinished, so far`),
  intent: compilePhrases(`let (?:me(?! know)|us), ^(?:now|next|first|then)?,? ?(?:i|we) (?:will|am going to|need to),
    i would, i am \\w+ing, ^(?:now )?\\w{2,}ing(?<!thing)`),
  background: compilePhrases(`(?:waiting|holding|wait|standing by) (?:for|on|until) (?!you)\\w+, in the background,
    (?:is|are|still) (?:now |still |both )?(?:running|going|working|building|reviewing|pending|underway),
    will (?:report|continue|pick|wait|check back|let you know|keep|be notified), background (?:agent|task|job),
    (?:when|once|as soon as) (?:it|they|that|both|the \\w+) (?:\\w+ )?(?:finish|complete|report|land|return|end)\\w*,
    in (?:progress|flight), launched, dispatched, kicked off`),
  contrast: compilePhrases("but, however, although, though, except"),
  proposal: compilePhrases("options?, approach(?:es)?, plan, propos\\w+, draft, design, recommend\\w*, questions?"),
};

const CHANGE_VERB = `(?:fix|add|implement|create|update|delete|remove|change|make|move|set|send|cancel|book|write|\
build|migrate|deploy|rename|refactor|commit|push|install|merge|switch|go with|do it|address|apply|replace|rebase)`;

/** Matched against the normalized text of the user's request. The first cue that matches is its kind. */
const REQUEST_CUES = {
  assent: /^(?:(?:yes|yeah|yep|ok|okay|sure|go|do it|continue|proceed)\b.{0,30}|[a-d1-4]\W*)$/,
  composition: compilePhrases(
    "(?:write|draft|give) (?:\\S+ ){0,4}(?:response|reply|message|description|summary|prompt|post)",
  ),
  imperative: new RegExp(
    "(?:^|[.,!?] )(?:(?:ok|okay|now|also|then|and|just|yes|please|lets|let us|(?:can|could|would) (?:you|u|we)) )" +
      `{0,4}${CHANGE_VERB}\\b`,
  ),
  wish: compilePhrases(`i (?:\\w+ )?(?:want|would like|need)(?! to (?:know|understand)), we (?:need|should),
    let(?:s| us)(?! think| look)`),
  question: new RegExp(
    "(?:^(?:\\w+,? )?|[.,?!] )(?:what|why|how|which|where|when|who|is|are|does|do (?:we|i|you)|did|should|would|" +
      "was|has)\\b(?! you like)[^.]*(?:\\?|$)",
  ),
  analysis: compilePhrases(`review, check, explain, why, think, opinion, investigate, diagnose, look, analy[sz]e,
    compare, summari[sz]e, plan, suggest\\w*, recommend\\w*, tell me, show, list, status, (?:work|find|figure) out`),
  symptom: compilePhrases("error, fail\\w*, not work\\w*, does not, still, broken, bug, wrong, can not, crash\\w*"),
  change: compilePhrases(`${CHANGE_VERB}, run, return, exchange, buy, transfer`),
  questionMark: /\?$/,
};

/** Returns a function from a normalized text to the names of the `cues` that match it. */
function createCueMatcher(cues: Record<string, RegExp>): (plain: string) => string[] {
  const entries = Object.entries(cues);
  return (plain) => entries.filter((entry) => entry[1].test(plain)).map((entry) => entry[0]);
}

export const matchMessageCues = createCueMatcher(MESSAGE_CUES);
export const matchRequestCues = createCueMatcher(REQUEST_CUES);
