import type { ComponentChild, JSX } from "preact";
import { TruncatedText } from "./TruncatedText.tsx";

interface TextRange {
  start: number;
  end: number;
}

/** Returns the range of the first occurrence in `text` of each of `quotes`, sorted and with overlaps merged. */
export function findQuoteRanges(text: string, quotes: string[]): TextRange[] {
  const ranges = [...new Set(quotes)]
    .flatMap((quote) => {
      const start = quote ? text.indexOf(quote) : -1;
      return start < 0 ? [] : [{ start, end: start + quote.length }];
    })
    .sort((first, second) => first.start - second.start);
  const mergedRanges: TextRange[] = [];
  for (const range of ranges) {
    const previous = mergedRanges.at(-1);
    if (previous && range.start <= previous.end) previous.end = Math.max(previous.end, range.end);
    else mergedRanges.push(range);
  }
  return mergedRanges;
}

/** Renders `text` with `quotes` highlighted. */
export function HighlightedText({ text, quotes = [] }: { text: string; quotes?: string[] }): JSX.Element {
  const ranges = findQuoteRanges(text, quotes);
  const render = (visibleText: string): ComponentChild[] => [
    ...ranges.flatMap(({ start, end }, index) => [
      text.slice(ranges[index - 1]?.end ?? 0, start),
      <mark key={start}>{text.slice(start, end)}</mark>,
    ]),
    visibleText.slice(ranges.at(-1)?.end ?? 0),
  ];
  return <TruncatedText text={text} lastMatchEnd={ranges.at(-1)?.end ?? 0} render={render} />;
}
