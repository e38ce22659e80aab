import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { getSearchableContent, parseSearchTerms, toSearchableText } from "../../queries/search-terms.ts";
import { useShortcuts } from "../shortcuts.ts";
import { formatCount } from "../ui/format.ts";
import { findRanges } from "./highlights.ts";
import { Message } from "./Message.tsx";
import type { TurnDetail } from "./turn-details.ts";

/** A transcript up to this length is shown in full. In a longer one, hidden turns are revealed this many at a time. */
const WINDOW_SIZE = 200;
/** The number of turns that are always shown at the start and at the end. */
const EDGE_TURN_COUNT = 20;
/** The number of turns that are shown before and after a cited turn. */
const CONTEXT_TURN_COUNT = 5;
const MAX_INITIAL_CITED_TURNS = 20;

/** The turn to scroll to. It is an object so that a new request for the same turn scrolls again. */
export interface ScrollTarget {
  index: number;
  /** True if the user did not request it. The turn then takes no focus, and is scrolled to only if it is off screen. */
  isAutomatic?: boolean;
}

/**
 * Returns whether each of `turnCount` turns is visible. A long transcript shows its start and end, a window from each
 * of `windowStarts`, and the context of each of `focusIndexes`.
 */
function computeVisibility(turnCount: number, windowStarts: number[], focusIndexes: number[]): boolean[] {
  const visibility = new Array<boolean>(turnCount).fill(turnCount <= WINDOW_SIZE);
  visibility.fill(true, 0, EDGE_TURN_COUNT);
  visibility.fill(true, -EDGE_TURN_COUNT);
  for (const start of windowStarts) visibility.fill(true, start, start + WINDOW_SIZE);
  for (const index of focusIndexes) {
    visibility.fill(true, Math.max(0, index - CONTEXT_TURN_COUNT), index + CONTEXT_TURN_COUNT + 1);
  }
  return visibility;
}

/** Scrolls the first match of `terms` in `item` into view, or else its evidence, or else `item`. */
function scrollToItem(item: HTMLElement, terms: string[], isAutomatic: boolean): void {
  const [range] = findRanges(item, terms);
  const element = range?.startContainer.parentElement ?? item.querySelector(".finding, .claims") ?? item;
  const getBounds = (): DOMRect => (range ?? element).getBoundingClientRect();
  const pane = item.closest(".run-body") as HTMLElement;
  const isOnScreen = (): boolean =>
    getBounds().top >= Math.max(0, pane.getBoundingClientRect().top) && getBounds().bottom <= innerHeight;
  if (isAutomatic && isOnScreen()) return;
  element.scrollIntoView({ block: element.clientHeight > innerHeight / 2 && !range ? "start" : "center" });
  // The element of a match may be taller than the screen.
  if (range && !isOnScreen())
    (pane.scrollHeight > pane.clientHeight ? pane : window).scrollBy(0, getBounds().top - innerHeight / 2);
}

interface TranscriptProps {
  details: TurnDetail[];
  query: string;
  scrollTarget: ScrollTarget | null;
  onScrollRequest: (target: ScrollTarget) => void;
}

export function Transcript({ details, query, scrollTarget, onScrollRequest }: TranscriptProps): JSX.Element {
  const [isExpanded, setIsExpanded] = useState(false);
  const [isRaw, setIsRaw] = useState(false);
  const [windowStarts, setWindowStarts] = useState<number[]>([]);
  const toggleExpanded = (): void => setIsExpanded(!isExpanded);
  const targetIndex = scrollTarget?.index;

  const searchTerms = useMemo(() => parseSearchTerms(query), [query]);
  const hitIndexes = useMemo(
    () =>
      details.flatMap(({ turn }, index) => {
        const text = searchTerms.length > 0 ? toSearchableText(getSearchableContent(turn)) : "";
        return searchTerms.some((term) => text.includes(term)) ? index : [];
      }),
    [details, searchTerms],
  );
  const showNextHit = (): void => {
    const index = hitIndexes.find((hitIndex) => hitIndex > (targetIndex ?? -1)) ?? hitIndexes[0];
    if (index !== undefined) onScrollRequest({ index });
  };
  useShortcuts({ o: toggleExpanded, n: showNextHit });
  useLayoutEffect(() => {
    if (hitIndexes[0] !== undefined) onScrollRequest({ index: hitIndexes[0], isAutomatic: true });
  }, [query]);

  const listRef = useRef<HTMLOListElement>(null);
  useLayoutEffect(() => {
    const item = listRef.current?.querySelector<HTMLElement>(`[data-index="${targetIndex}"]`);
    if (!item) return;
    if (!scrollTarget?.isAutomatic) item.focus({ preventScroll: true });
    scrollToItem(item, searchTerms, scrollTarget?.isAutomatic ?? false);
  }, [scrollTarget]);

  const citedIndexes = details.flatMap(({ findings }, index) => (findings.length > 0 ? index : []));
  const focusIndexes = [citedIndexes, hitIndexes].flatMap((indexes) => indexes.slice(0, MAX_INITIAL_CITED_TURNS));
  if (targetIndex !== undefined) focusIndexes.push(targetIndex);
  const visibility = computeVisibility(details.length, windowStarts, focusIndexes);

  const hitIndexSet = new Set(hitIndexes);
  const renderTurn = (detail: TurnDetail, index: number): JSX.Element => (
    <li key={index} data-index={index} tabIndex={-1}>
      <Message
        detail={detail}
        terms={hitIndexSet.has(index) ? searchTerms : []}
        isExpanded={isExpanded}
        isRaw={isRaw}
      />
    </li>
  );
  const renderGap = (start: number): JSX.Element => {
    const hiddenCount = visibility.indexOf(true, start) - start;
    return (
      <li key={`gap-${start}`} class="gap">
        <button type="button" class="link" onClick={() => setWindowStarts([...windowStarts, start])}>
          Show {Math.min(hiddenCount, WINDOW_SIZE)} of {formatCount(hiddenCount, "hidden message")}
        </button>
      </li>
    );
  };

  return (
    <section aria-label="Conversation">
      <h3>
        Conversation <small>{formatCount(details.length, "message")}</small>
        {hitIndexes.length > 0 && (
          <button type="button" class="link" onClick={showNextHit}>
            {formatCount(hitIndexes.length, "matching message")} <kbd>n</kbd>
          </button>
        )}
        <button type="button" class="link" onClick={() => setIsRaw(!isRaw)}>
          {isRaw ? "Show formatted text" : "Show source text"}
        </button>
        <button type="button" class="link" onClick={toggleExpanded}>
          {isExpanded ? "Collapse" : "Expand"} results <kbd>o</kbd>
        </button>
      </h3>
      <ol class="card transcript" ref={listRef}>
        {details.flatMap((detail, index) => {
          if (visibility[index]) return renderTurn(detail, index);
          return visibility[index - 1] ? renderGap(index) : [];
        })}
      </ol>
    </section>
  );
}
