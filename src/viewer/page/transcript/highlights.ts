// Marks text with the CSS Custom Highlight API, because a match may span several elements of rendered Markdown.
import { createContext, type RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { getSourceOffsets, normalizeText } from "../../queries/search-terms.ts";

const MAX_MATCH_COUNT = 1000;
const BLOCK_SELECTOR = "p, li, pre, div, td, th, dt, dd, summary";

export interface TextOptions {
  /** The normalized search terms and evidence quotes. A folded or truncated text that matches one is shown. */
  terms: string[];
  isExpanded: boolean;
  /** Whether messages and results are shown as their source text, without Markdown or JSON formatting. */
  isRaw: boolean;
}

export const TextOptionsContext = createContext<TextOptions>({ terms: [], isExpanded: false, isRaw: false });

/** Returns the start and end offsets of the first matches of the normalized `terms` in `text`. */
export function findMatches(text: string, terms: string[]): [start: number, end: number][] {
  const normalizedText = terms.length > 0 ? normalizeText(text) : "";
  const matches: [number, number][] = [];
  let offsets: number[] | undefined;
  for (const term of terms) {
    let index = normalizedText.indexOf(term);
    while (index >= 0 && matches.length < MAX_MATCH_COUNT) {
      offsets ??= getSourceOffsets(text);
      matches.push([offsets[index] as number, (offsets[index + term.length - 1] as number) + 1]);
      index = normalizedText.indexOf(term, index + term.length);
    }
  }
  return matches.sort(([firstStart], [secondStart]) => firstStart - secondStart);
}

/** Returns a range for each match of `terms` in the text of `root`. */
export function findRanges(root: Element, terms: string[]): Range[] {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const segments: { node: Node; start: number }[] = [];
  let text = "";
  let previousBlock: Element | null | undefined;
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    if (node.parentElement?.closest(".preview")) continue;
    const block = node.parentElement?.closest(BLOCK_SELECTOR);
    if (block !== previousBlock) text += "\n";
    previousBlock = block;
    segments.push({ node, start: text.length });
    text += node.textContent;
  }
  return findMatches(text, terms).flatMap(([start, end]) => {
    const first = segments.findLast((segment) => segment.start <= start);
    const last = segments.findLast((segment) => segment.start < end);
    if (!first || !last) return [];
    const range = new Range();
    range.setStart(first.node, Math.min(start - first.start, first.node.textContent?.length ?? 0));
    range.setEnd(last.node, Math.min(end - last.start, last.node.textContent?.length ?? 0));
    return range;
  });
}

/** Keeps the matches of `terms` in the element of `ref` marked with the highlight `name`. */
export function useHighlight(ref: RefObject<HTMLElement | null>, name: string, terms: string[]): void {
  useLayoutEffect(() => {
    const root = ref.current;
    if (!root || terms.length === 0 || !CSS.highlights) return;
    const highlight = CSS.highlights.get(name) ?? new Highlight();
    CSS.highlights.set(name, highlight);
    let ranges: Range[] = [];
    const replaceRanges = (newRanges: Range[]): void => {
      for (const range of ranges) highlight.delete(range);
      for (const range of newRanges) highlight.add(range);
      ranges = newRanges;
    };
    replaceRanges(findRanges(root, terms));
    const observer = new MutationObserver(() => replaceRanges(findRanges(root, terms)));
    observer.observe(root, { childList: true, characterData: true, subtree: true });
    return () => {
      observer.disconnect();
      replaceRanges([]);
    };
  }, [name, terms.join()]);
}
