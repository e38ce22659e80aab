import Anser from "anser";
import type { ComponentChildren, JSX } from "preact";
import { useContext } from "preact/hooks";
import { Collapsible } from "../ui/Collapsible.tsx";
import { formatCount, joinClasses } from "../ui/format.ts";
import { TruncatedText } from "../ui/TruncatedText.tsx";
import { findMatches, TextOptionsContext } from "./highlights.ts";

const PREVIEW_LENGTH = 160;
const DIFF_LINE_CLASSES: [pattern: RegExp, className: string][] = [
  [/^(?:@@|\*\*\* |diff --git |(?:\+\+\+|---) (?:[ab]\/|\/))/, "hunk"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];

/** Renders `text` with `render`, up to and beyond the last match of the transcript's terms. */
export function SearchedText(props: { text: string; render: (text: string) => ComponentChildren }): JSX.Element {
  const { terms } = useContext(TextOptionsContext);
  const lastMatchEnd = Math.max(0, ...findMatches(props.text, terms).map(([, end]) => end));
  return <TruncatedText {...props} lastMatchEnd={lastMatchEnd} />;
}

function renderAnsi(text: string): ComponentChildren {
  if (!text.includes("\u001b")) return text;
  return Anser.ansiToJson(text, { use_classes: true, remove_empty: true }).map(
    ({ content, fg, decorations }, index) => (
      <span key={index} class={joinClasses(fg?.replace("bright-", ""), ...decorations.map((name) => `ansi-${name}`))}>
        {content}
      </span>
    ),
  );
}

function renderDiffLines(text: string): ComponentChildren {
  return text
    .split("\n")
    .map((line, index) => (
      <span key={index} class={DIFF_LINE_CLASSES.find(([pattern]) => pattern.test(line))?.[1]}>{`${line}\n`}</span>
    ));
}

export function isPatch(text: string): boolean {
  return /^(?:\*\*\* Begin Patch|@@ -\d+(?:,\d+)? \+\d)/m.test(text);
}

export function DiffText({ text }: { text: string }): JSX.Element {
  return (
    <pre class="diff">
      <SearchedText text={text.trimEnd()} render={renderDiffLines} />
    </pre>
  );
}

/** Renders `text` preformatted: as a diff if it is a patch, and otherwise with its ANSI colours. */
export function PreformattedText({ text }: { text: string }): JSX.Element {
  if (isPatch(text) && !text.includes("\u001b")) return <DiffText text={text} />;
  return (
    <pre>
      <SearchedText text={text} render={renderAnsi} />
    </pre>
  );
}

interface FoldedTextProps {
  title: string;
  text: string;
  defaultOpen?: boolean;
  /** Replaces the preformatted text. */
  children?: ComponentChildren;
}

/** Renders `text` folded to a preview, unless the transcript is expanded or `text` has a match. */
export function FoldedText({ title, text, defaultOpen, children }: FoldedTextProps): JSX.Element {
  const { terms, isExpanded } = useContext(TextOptionsContext);
  const lineCount = text.trimEnd().split("\n").length;
  const summary = (
    <>
      <b>{title}</b> <span class="preview">{Anser.ansiToText(text.slice(0, PREVIEW_LENGTH))}</span>{" "}
      <span>{lineCount > 1 ? formatCount(lineCount, "line") : formatCount(text.length, "character")}</span>
    </>
  );
  const isOpen = defaultOpen || isExpanded || findMatches(text, terms).length > 0;
  return (
    <Collapsible summary={summary} defaultOpen={isOpen}>
      {() => children ?? <PreformattedText text={text} />}
    </Collapsible>
  );
}
