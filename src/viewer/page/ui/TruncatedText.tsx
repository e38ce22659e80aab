import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { formatCount } from "./format.ts";

const MAX_TRAILING_LENGTH = 6000;

interface TruncatedTextProps {
  text: string;
  /** The end offset of the last part of `text` that must be visible. */
  lastMatchEnd: number;
  render: (visibleText: string) => ComponentChildren;
}

/** Renders `text` with `render`. A long text is truncated, but never before its last match. */
export function TruncatedText({ text, lastMatchEnd, render }: TruncatedTextProps): JSX.Element {
  const [isComplete, setIsComplete] = useState(false);
  const visibleLength = isComplete ? text.length : lastMatchEnd + MAX_TRAILING_LENGTH;
  return (
    <>
      {render(text.slice(0, visibleLength))}
      {visibleLength < text.length && (
        <button type="button" class="link show-more" onClick={() => setIsComplete(true)}>
          Show {formatCount(text.length - visibleLength, "more character")}
        </button>
      )}
    </>
  );
}
