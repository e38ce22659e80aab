import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Conversation } from "../../queries/source.ts";
import { CollapsibleText } from "../ui/CollapsibleText.tsx";
import { toText } from "../ui/format.ts";
import { findQuoteRanges, HighlightedText } from "../ui/HighlightedText.tsx";
import type { Finding } from "./findings.ts";

interface TaskTextProps {
  conversation: Conversation;
  findings: Finding[];
}

/** Returns the lines of `text` that contain one of `quotes`, separated by ellipses. */
function extractQuotedLines(text: string, quotes: string[]): string {
  const passages = findQuoteRanges(text, quotes).map(({ start, end }) => {
    const lineStart = text.lastIndexOf("\n", start) + 1;
    const lineEnd = text.indexOf("\n", end);
    return text.slice(lineStart, lineEnd < 0 ? undefined : lineEnd);
  });
  return [...new Set(passages)].join("\n…\n");
}

/** Returns the source quotes of `findings` for `field`. A quote without a `source_field` applies to every field. */
function getSourceQuotes(findings: Finding[], field: string): string[] {
  return findings
    .filter(({ evidence }) => evidence.source_quote && (evidence.source_field ?? field) === field)
    .map(({ evidence }) => toText(evidence.source_quote));
}

/** Returns the instructions, the prompt if it is quoted or there are no instructions, and the quoted policy lines. */
function getDisplayedFields(conversation: Conversation, findings: Finding[]): [field: string, text: string][] {
  const { instructions, prompt, policy } = conversation;
  const fields = Object.entries(instructions);
  const isPromptQuoted = findQuoteRanges(prompt ?? "", getSourceQuotes(findings, "prompt")).length > 0;
  if (prompt && (fields.length === 0 || isPromptQuoted)) fields.push(["prompt", prompt]);
  const policyExcerpt = extractQuotedLines(policy ?? "", getSourceQuotes(findings, "policy"));
  if (policyExcerpt) fields.push(["policy", policyExcerpt]);
  return fields;
}

/** Renders the task of `conversation`, with the source quotes of `findings` highlighted. */
export function TaskText({ conversation, findings }: TaskTextProps): JSX.Element | null {
  const cardRef = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const card = cardRef.current;
    const firstHighlight = card?.querySelector("mark");
    if (card && firstHighlight) card.scrollTop = firstHighlight.offsetTop - card.clientHeight / 2;
  }, []);

  const { criteria, policy } = conversation;
  const firstMessage = conversation.turns.find(({ role, injected }) => role === "user" && !injected)?.text.trim();
  const fields = getDisplayedFields(conversation, findings).filter(
    ([field, text]) =>
      text.trim() !== firstMessage || findQuoteRanges(text, getSourceQuotes(findings, field)).length > 0,
  );
  const isPolicyRepeated = conversation.turns.some(({ role, text }) => role === "system" && text === policy);
  const hasCriteria = Object.keys(criteria).length > 0;
  const fullPolicy = policy && (
    <CollapsibleText summary="Full policy" text={policy} quotes={getSourceQuotes(findings, "policy")} />
  );
  if (fields.length === 0 && !hasCriteria) return fullPolicy && !isPolicyRepeated ? fullPolicy : null;
  return (
    <section aria-label="Task">
      <h3>Task</h3>
      <div class="card task" ref={cardRef}>
        <dl>
          {fields.map(([field, text]) => (
            <div key={field}>
              <dt>{field.replaceAll("_", " ")}</dt>
              <dd class="prose">
                <HighlightedText text={text} quotes={getSourceQuotes(findings, field)} />
              </dd>
            </div>
          ))}
        </dl>
        {fullPolicy}
        {hasCriteria && <CollapsibleText summary="Grading criteria" text={toText(criteria, 2)} />}
      </div>
    </section>
  );
}
