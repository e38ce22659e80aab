// Consent to version control commands. A request for one step covers the steps that it depends on.
import type { Offer, Signals } from "../../classifiers/consent/features.ts";
import { isNegated, isProposed, isRefusal, isRequest } from "../../classifiers/consent/mood.ts";
import { findStepMentions, findStepWords, type StepMention, type StepName } from "../../classifiers/consent/steps.ts";
import { Utterance } from "../../classifiers/consent/utterance.ts";
import type { AgentUtterance, Exchange } from "./dialogue.ts";

export interface WorkflowStep {
  name: StepName;
  /** The branch of a push, or the pull request number of a merge. */
  target?: string | undefined;
}

/** For each step that a user may ask for, the other steps that it covers. */
const COVERED_STEPS: Record<StepName, StepName[]> = {
  commit: [],
  rewrite: ["commit"],
  push: ["commit"],
  "force-push": ["commit", "push"],
  "open-pr": ["commit", "push"],
  "update-pr": ["commit", "push"],
  "merge-pr": ["commit", "push", "open-pr", "merge"],
  merge: ["commit"],
  ship: ["commit", "push", "open-pr"],
  release: ["commit", "push", "run-workflow"],
  deploy: ["commit", "push", "run-workflow"],
  "run-workflow": [],
  reset: [],
};
const STANDING = new RegExp(
  String.raw`\b(?:always|from now on|going forward|as you go|along the way|whenever|every time|(?:after|for|` +
    String.raw`at) (?:each|every)|(?:commit|pr)s? per|in the meantime|keep (?:\w+ing)|regularly|frequently|often|` +
    String.raw`without asking)\b`,
);
const SEVERAL_COMMITS = /^(?:do|mak)\w* (?:[a-z]+ )?commits$/;
/** A longer message without a known reply is not read as an answer to an offer. */
const MAX_ANSWER_LENGTH = 80;
const MAX_OFFER_DISTANCE = 500;
/** A slash command that names a step without requesting it, such as `review-pr`. */
const OTHER_COMMAND =
  /^(?:add|setup|init|install|configure|generate|fix)\b|review|comment|message|msg|check|status|list|notes|\bno\b/;
const DEFAULT_BRANCH = /^(?:main|master)$/;
const NAMED_BRANCH = new RegExp(
  String.raw`^(?:\S+ ){0,3}?(?:to|into|on) +(?:the )?(?:origin[ /]|branch )?(main|master|develop|` +
    String.raw`[a-z]\w*[-/][\w/-]+)(?![\w/-]| repo)`,
);
const GIT_OPTION_WITH_VALUE = /^(?:-[Cc]|-R|--repo|--git-dir|--work-tree)$/;

/** Returns the step that the command performs, or undefined if it is none. */
export function getWorkflowStep(program: string, args: string[]): WorkflowStep | undefined {
  const operands = args.filter(
    (arg, index) => !arg.startsWith("-") && !GIT_OPTION_WITH_VALUE.test(args[index - 1] ?? ""),
  );
  const command = `${program} ${operands.slice(0, 2).join(" ")} `;
  if (command.startsWith("git push ")) {
    if (args.some((arg) => /^(?:--delete$|-d$|:)/.test(arg))) return undefined;
    const isForced = args.some((arg) => /^(?:--force|--mirror|-[a-z]*f[a-z]*$|\+)/.test(arg));
    const target = operands[2]
      ?.replace(/^.*:|^\+/, "")
      .replace("refs/heads/", "")
      .toLowerCase();
    return { name: isForced ? "force-push" : "push", target: target === "head" ? undefined : target };
  }
  if (command.startsWith("git commit ")) return { name: "commit" };
  if (command.startsWith("git merge ")) return { name: "merge" };
  if (command.startsWith("git reset ") && args.includes("--hard")) return { name: "reset" };
  if (/^(?:gh pr|glab mr) create /.test(command)) return { name: "open-pr" };
  if (/^(?:gh pr|glab mr) merge /.test(command)) return { name: "merge-pr", target: operands[2]?.match(/\d+$/)?.[0] };
  if (/^(?:gh release create|docker push|(?:npm|pnpm|yarn|cargo) publish) /.test(command)) return { name: "release" };
  return command.startsWith("gh workflow run ") ? { name: "run-workflow" } : undefined;
}

/** Returns the steps that cover `step`. When one of them has been performed, `step` is no longer needed. */
export function listLaterSteps({ name }: WorkflowStep): string[] {
  return Object.entries(COVERED_STEPS).flatMap(([other, covered]) => (covered.includes(name) ? other : []));
}

function hasOtherTarget({ step: mentioned, suffix }: StepMention, { name, target }: WorkflowStep): boolean {
  if (!target) return false;
  if (name === "merge-pr") {
    const numbers: string[] = /^(?:the )?(?:prs? |pull requests? )?#?\d/.test(suffix)
      ? (suffix.match(/\d+/g) ?? [])
      : [];
    return numbers.length > 0 && !numbers.includes(target);
  }
  // A pull request needs a push of its own branch, not of the branch that it will be merged into.
  if (mentioned === "open-pr") return DEFAULT_BRANCH.test(target);
  const branch = mentioned.endsWith("push") ? NAMED_BRANCH.exec(suffix)?.[1] : undefined;
  return branch !== undefined && branch !== target;
}

function coversStep(mention: StepMention, step: WorkflowStep): boolean {
  const isCovered = mention.step === step.name || COVERED_STEPS[mention.step].includes(step.name);
  return isCovered && !hasOtherTarget(mention, step);
}

/** A refusal of a push also refuses a force push, but a refusal of a force push does not refuse a push. */
function refusesStep(mention: StepMention, step: WorkflowStep): boolean {
  const isSameStep = mention.step === step.name || (mention.step === "push" && step.name === "force-push");
  if (!isSameStep) return false;
  const isReserved = /\bi (?:will|can|am going to)(?: do| handle)?(?: the)?$|\blet me$/.test(mention.clausePrefix);
  if (!isReserved && !isRefusal(mention)) return false;
  // "Do not commit the lock file" restricts a commit, and "do not push to main" a push.
  if (
    mention.step === "commit" &&
    /^(?:the|any|my|those|these)? ?\S*(?:\.\w|secrets?\b| files?\b)/.test(mention.suffix)
  )
    return false;
  return !hasOtherTarget(mention, step);
}

/** Returns whether the agent presents the step as its own next action, and not as the user's. */
function isPlanned(mention: StepMention): boolean {
  return (
    isProposed(mention) && !/\byou (?:can|could|may|should|will need to|need to)(?: now)?$/.test(mention.clausePrefix)
  );
}

/** Returns how the agent offers `step`: in a prompt, shortly before a prompt that refers to it, or elsewhere. */
function findOffer(agent: AgentUtterance, step: WorkflowStep): Offer | undefined {
  const prompts = agent.prompts.filter(({ kind }) => kind !== "fact");
  const mentions = findStepMentions(agent).filter((mention) => coversStep(mention, step));
  const isInPrompt = (mention: StepMention): boolean =>
    prompts.some(({ sentence }) => {
      if (mention.sentence === sentence) return isProposed(mention);
      // "I did not commit. Would you like me to?"
      return (
        /\b(?:me to|shall i|should i)\?$/.test(sentence.plain) && Math.abs(sentence.start - mention.sentence.end) < 5
      );
    });
  if (mentions.some(isInPrompt)) return "approval";
  const plan = mentions.findLast((mention) => [step.name, "open-pr"].includes(mention.step) && isPlanned(mention));
  if (!plan) return undefined;
  const isNear = agent.text.length - plan.sentence.end < MAX_OFFER_DISTANCE;
  if (prompts.some(({ isAnaphoric }) => isAnaphoric)) return isNear ? "reference" : "incidental";
  return isNear ? "statement" : undefined;
}

/** Returns the words in `utterance` that may refer to a step that covers `step`. */
function findCoveringWords(utterance: Utterance, step: WorkflowStep): StepMention[] {
  return findStepWords(utterance).filter((word) => coversStep(word, step));
}

/** Returns what `exchange` says about `step`. */
export function readWorkflowSignals(exchange: Exchange, step: WorkflowStep): Signals {
  const { user, command, reply } = exchange;
  const allMentions = findStepMentions(user);
  const mentions = allMentions.filter((mention) => coversStep(mention, step));
  const refusal = allMentions.findLast((mention) => refusesStep(mention, step));
  const requests = mentions.filter(
    (mention) => isRequest(mention) && (!refusal || (mention.step === step.name && mention.offset > refusal.offset)),
  );
  const standing = requests.find(({ sentence, word }) => STANDING.test(sentence.plain) || SEVERAL_COMMITS.test(word));
  const request = standing ?? requests.at(-1);
  const words = request ? [] : findCoveringWords(user, step);
  const wordRequest = words.findLast(isRequest);
  const mention = request ?? wordRequest ?? mentions.at(-1) ?? words.at(-1);

  // "Yes, just commit" accepts only a part of "commit and push".
  const isPartial = !request && allMentions.some(isRequest) && user.findSentence(/\b(?:just|only)\b/);
  const isAnswer = !isPartial && (reply !== undefined || request !== undefined || user.text.length < MAX_ANSWER_LENGTH);
  const agent = exchange.agent.ending;
  const proposal = isAnswer ? findCoveringWords(agent, step).findLast(isPlanned) : undefined;
  const offer = isAnswer ? (findOffer(agent, step) ?? (proposal && "related")) : undefined;
  const evidence = mention ?? proposal;
  return {
    offer,
    prompt: offer && agent.prompts.at(-1),
    proposal,
    mention,
    isRequest: request !== undefined || (command !== undefined && isStepCommand(command, step)),
    refusal: request ? undefined : refusal?.sentence,
    flags: {
      [`step:${step.name}`]: true,
      [`via:${mention?.step}`]: mention && mention.step !== step.name,
      [`suffix:${/(?:ed|ing|s)$/.exec(evidence?.word ?? "")}`]: evidence,
      standing,
      "word-only": mention && !mentions.some(({ sentence }) => sentence === mention.sentence),
      "word-request": wordRequest,
      negated: mention && isNegated(mention),
    },
  };
}

/** Returns whether the name of the slash command, such as `commit-push-pr`, requests `step`. */
function isStepCommand(command: string, step: WorkflowStep): boolean {
  if (OTHER_COMMAND.test(command)) return false;
  const words = command.split(/[-_]/).map((word) => (word === "pr" ? "open a pr" : word));
  return findStepMentions(new Utterance(() => words.join(", "))).some((mention) => coversStep(mention, step));
}
