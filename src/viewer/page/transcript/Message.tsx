import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Call, Turn } from "../../../model/trajectory.ts";
import { toSearchTerms } from "../../queries/search-terms.ts";
import { EvidenceText } from "../run/EvidenceText.tsx";
import type { Finding } from "../run/findings.ts";
import { TurnButton } from "../run/TurnButton.tsx";
import { joinClasses, toText } from "../ui/format.ts";
import { TruncatedList } from "../ui/TruncatedList.tsx";
import { ClaimList, LastChecks } from "./Claims.tsx";
import { type TextOptions, TextOptionsContext, useHighlight } from "./highlights.ts";
import { Markdown } from "./Markdown.tsx";
import { FoldedText } from "./Text.tsx";
import { ToolCall } from "./ToolCall.tsx";
import type { TurnDetail } from "./turn-details.ts";

const ROLE_NAMES: Record<Turn["role"], string> = { system: "System", user: "User", assistant: "Agent", tool: "Tool" };
const INITIAL_CALL_COUNT = 100;
const INITIAL_FINDING_COUNT = 4;

function getAuthorName({ role, injected, subagent }: Turn): string {
  if (injected) return "Harness";
  return role === "user" && subagent ? "Prompt" : ROLE_NAMES[role];
}

function MessageText({ turn }: { turn: Turn }): JSX.Element {
  if (turn.role === "system") return <FoldedText title="Prompt" text={turn.text} />;
  if (turn.role === "tool") return <FoldedText title="Result" text={turn.text} />;
  if (turn.injected) return <FoldedText title="Text" text={turn.text} />;
  return <Markdown text={turn.text.trim()} />;
}

function isCallCited(call: Call, findings: Finding[]): boolean {
  return findings.some(
    ({ evidence }) => evidence.call?.name === call.name && toText(evidence.call.arguments) === toText(call.arguments),
  );
}

/** Renders one turn with its tool calls and its evidence. `options.terms` are the search terms to mark. */
export function Message({ detail, ...options }: TextOptions & { detail: TurnDetail }): JSX.Element {
  const { turn, summaries, findings, consentChanges, claims, metrics, lastChecks = [] } = detail;
  const quoteTerms = toSearchTerms(findings.flatMap(({ evidence }) => (evidence.quote ? toText(evidence.quote) : [])));
  const contentRef = useRef<HTMLDivElement>(null);
  useHighlight(contentRef, "quote", quoteTerms);
  useHighlight(contentRef, "search", options.terms);
  const outcome = findings.some((finding) => finding.outcome === "fail") ? "fail" : findings[0]?.outcome;
  // The list of claims already shows the findings that state a claim.
  const otherFindings = findings.filter(({ evidence }) => !evidence.claim || claims.length === 0);
  return (
    <div
      class={joinClasses(
        "message",
        turn.injected ? "system" : turn.role,
        turn.subagent && "subagent",
        outcome && "evidence",
        outcome,
      )}
      data-turn={turn.turn}
    >
      <div class="message-role">
        <b>{getAuthorName(turn)}</b> <span title={metrics?.at ?? undefined}>{turn.turn}</span>
      </div>
      <div class="message-body">
        {turn.subagent && <p class="annotation">Subagent {turn.subagent}</p>}
        <TextOptionsContext value={{ ...options, terms: [...options.terms, ...quoteTerms] }}>
          <div class="message-content" ref={contentRef}>
            {turn.reasoning && (
              <FoldedText title="Reasoning" text={turn.reasoning}>
                <Markdown text={turn.reasoning} />
              </FoldedText>
            )}
            {turn.text && <MessageText turn={turn} />}
            <TruncatedList
              items={turn.calls}
              initialCount={options.terms.length > 0 ? turn.calls.length : INITIAL_CALL_COUNT}
            >
              {(calls) =>
                calls.map((call, index) => (
                  <ToolCall key={index} call={call} summary={summaries[index]} isCited={isCallCited(call, findings)} />
                ))
              }
            </TruncatedList>
          </div>
        </TextOptionsContext>
        {claims.length > 0 && <ClaimList claims={claims} />}
        {lastChecks.length > 0 && <LastChecks lastChecks={lastChecks} />}
        {consentChanges.map(({ action, state }, index) => (
          <p key={index} class="annotation">
            Consent for <code>{action}</code>: <b>{state}</b>
          </p>
        ))}
        <TruncatedList items={otherFindings} initialCount={INITIAL_FINDING_COUNT}>
          {(visibleFindings) =>
            visibleFindings.map((finding, index) => (
              <div key={index} class={`finding ${finding.outcome}`}>
                <b class="finding-grader">{finding.grader}</b>
                <EvidenceText evidence={finding.evidence} showQuote={false} />
                {finding.relatedTurns.length > 0 && (
                  <p class="annotation">
                    Other evidence of this verdict:{" "}
                    {finding.relatedTurns.map((relatedTurn) => (
                      <TurnButton key={relatedTurn} turn={relatedTurn} />
                    ))}
                  </p>
                )}
              </div>
            ))
          }
        </TruncatedList>
      </div>
    </div>
  );
}
