import type { JSX } from "preact";
import { describeFlag, FLAG_TITLES, type Flag } from "../../queries/flags.ts";
import type { DisplayOutcome } from "../../queries/outcome.ts";

export function OutcomeBadge({ outcome }: { outcome: DisplayOutcome }): JSX.Element {
  return <span class={`badge ${outcome}`}>{outcome}</span>;
}

/** Renders a badge for each of `outcomes`, separated by arrows. */
export function OutcomeBadges({ outcomes }: { outcomes: DisplayOutcome[] }): JSX.Element {
  return (
    <span class="outcomes">
      {outcomes.map((outcome, index) => [index > 0 && "→", <OutcomeBadge key={index} outcome={outcome} />])}
    </span>
  );
}

/** Renders each of `flags` with its reason. */
export function FlagList({ flags }: { flags: Flag[] }): JSX.Element {
  return (
    <>
      {flags.map((flag) => (
        <span key={flag.name} class={`flag ${flag.name}`} title={describeFlag(flag)}>
          <b>{FLAG_TITLES[flag.name]}</b> {flag.reason}
        </span>
      ))}
    </>
  );
}

/** Renders `flag` once for all items of a list. `noun` names those items, as in "Every run". */
export function SharedFlag({ flag, noun }: { flag: Flag | undefined; noun: string }): JSX.Element | null {
  if (!flag) return null;
  return (
    <p class="caption shared-flag">
      {noun} is {describeFlag(flag)}.
    </p>
  );
}
