import type { JSX } from "preact";
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import { formatTime } from "../../../render/figures.ts";
import { getLabelKey } from "../../label.ts";
import type { RunEntry } from "../../queries/entry.ts";
import { type Flag, findSharedFlag } from "../../queries/flags.ts";
import { LabelContext } from "../labels.ts";
import { FlagList, OutcomeBadges, SharedFlag } from "../ui/Badge.tsx";
import { joinDetails } from "../ui/format.ts";
import { buildHref } from "../url-params.ts";

/** Scrolls `list` just enough to show `link`. `scrollIntoView` would also scroll the page on a narrow screen. */
function scrollToLink(list: HTMLElement, link: HTMLElement): void {
  const minScrollTop = link.offsetTop + link.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(link.offsetTop, Math.max(list.scrollTop, minScrollTop));
}

interface RunLinkProps {
  entry: RunEntry;
  isSelected: boolean;
  grader: string;
  sharedFlag: Flag | undefined;
}

function RunLink({ entry, isSelected, grader, sharedFlag }: RunLinkProps): JSX.Element {
  const { key, title, run, trial, ran_at: ranAt, flags, outcomes, summary } = entry;
  const label = useContext(LabelContext).labelsByKey.get(getLabelKey(key, grader));
  return (
    <a href={buildHref({ key })} aria-current={isSelected} tabIndex={isSelected ? 0 : -1}>
      <b class="run-title">{title}</b>
      <span class="line">
        <small>
          {joinDetails(run, trial !== null && `trial ${trial}`)}
          {trial === null && ranAt && (
            <>
              {" "}
              · <time>{formatTime(ranAt)}</time>
            </>
          )}
        </small>
        {label && <em>labelled {label.outcome}</em>}
        <OutcomeBadges outcomes={outcomes} />
      </span>
      <FlagList flags={flags.filter(({ name }) => name !== sharedFlag?.name)} />
      {summary && <span class="summary">{summary}</span>}
    </a>
  );
}

interface RunListProps {
  entries: RunEntry[];
  selectedKey: string | undefined;
  /** The selector whose labels are shown. */
  grader: string;
}

export function RunList({ entries, selectedKey, grader }: RunListProps): JSX.Element {
  const listRef = useRef<HTMLOListElement>(null);
  useLayoutEffect(() => {
    const list = listRef.current;
    const link = list?.querySelector<HTMLElement>("[aria-current=true]");
    if (!list || !link) return;
    scrollToLink(list, link);
    if (list.contains(document.activeElement)) link.focus({ preventScroll: true });
  }, [selectedKey]);
  const sharedFlag = findSharedFlag(entries.map(({ flags }) => flags));
  return (
    <>
      <SharedFlag flag={sharedFlag} noun="Every listed run" />
      <ol class="run-list" aria-label="Runs" ref={listRef}>
        {entries.map((entry) => (
          <li key={entry.key}>
            <RunLink entry={entry} isSelected={entry.key === selectedKey} grader={grader} sharedFlag={sharedFlag} />
          </li>
        ))}
      </ol>
    </>
  );
}
