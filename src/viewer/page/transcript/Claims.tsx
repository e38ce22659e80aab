import type { JSX } from "preact";
import type { Claim } from "../run/findings.ts";
import { TurnButton } from "../run/TurnButton.tsx";
import { joinDetails } from "../ui/format.ts";
import { Markdown } from "./Markdown.tsx";
import { CheckBadge } from "./ToolCall.tsx";
import type { LastCheck } from "./turn-details.ts";

const CLASSES_BY_STATUS = new Map([
  ["supported", "pass"],
  ["contradicted", "fail"],
  ["unverified", "stale"],
]);

export function ClaimBadge({ status }: Pick<Claim, "status">): JSX.Element {
  return <span class={`badge ${CLASSES_BY_STATUS.get(status) ?? "skip"}`}>{status}</span>;
}

/** Renders each of `claims` with a link to the result that supports or contradicts it. */
export function ClaimList({ claims }: { claims: Claim[] }): JSX.Element {
  return (
    <ul class="claims" aria-label="Claims">
      {claims.map(({ quote, status, evidence }, index) => (
        <li key={index}>
          <ClaimBadge status={status} />
          <div>
            <Markdown text={quote ? `“${quote}”` : "The claim is implied."} />
            <p class="annotation">
              <TurnButton turn={evidence.turn} /> {evidence.message}
            </p>
            {!evidence.message.includes(evidence.quote) && <code class="muted">{evidence.quote}</code>}
          </div>
        </li>
      ))}
    </ul>
  );
}

export function LastChecks({ lastChecks }: { lastChecks: LastCheck[] }): JSX.Element {
  return (
    <div class="last-checks">
      <p class="annotation">Last results before this message</p>
      {lastChecks.map(({ check, turn, hasLaterEdit }) => (
        <p key={check.runner}>
          <TurnButton turn={turn} /> <CheckBadge check={check} /> <code>{check.runner}</code>{" "}
          <small>{joinDetails(check.evidence, hasLaterEdit && "a later call writes files")}</small>
        </p>
      ))}
    </div>
  );
}
