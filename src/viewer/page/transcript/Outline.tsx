import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { UNRESOLVED } from "../../../actions/types.ts";
import type { Turn } from "../../../model/trajectory.ts";
import type { Finding } from "../run/findings.ts";
import { joinClasses, toText } from "../ui/format.ts";
import { TruncatedList } from "../ui/TruncatedList.tsx";
import { ClaimBadge } from "./Claims.tsx";
import { CheckBadge } from "./ToolCall.tsx";
import type { TurnDetail } from "./turn-details.ts";
import { describeUsage } from "./usage.ts";

const INITIAL_ENTRY_COUNT = 200;
const PREVIEW_LENGTH = 100;
const EDIT_LABEL = "Edit";

interface OutlineEntry {
  index: number;
  turn: Turn;
  label: ComponentChildren;
  text: string;
  /** The time and tokens of the turns that the entry starts. */
  usage?: string;
}

function getFileName(path: string): string {
  return (path.split("/").at(-1) ?? path).replaceAll(UNRESOLVED, "…");
}

function describeFinding({ grader, evidence }: Finding): string {
  return toText(evidence.message ?? evidence.quote ?? grader);
}

function isPrompt({ role, injected, subagent, text }: Turn): boolean {
  return role === "user" && !injected && !subagent && text !== "";
}

/** Maps each user turn to the turns up to the next one, and the first turn of each subagent to all of its turns. */
function groupSections(details: TurnDetail[]): Map<TurnDetail, TurnDetail[]> {
  const sections = new Map<TurnDetail, TurnDetail[]>();
  const sectionsBySubagent = new Map<string | undefined, TurnDetail[]>();
  for (const detail of details) {
    const { subagent } = detail.turn;
    if (isPrompt(detail.turn) || (subagent && !sectionsBySubagent.has(subagent))) {
      const section: TurnDetail[] = [];
      sections.set(detail, section);
      sectionsBySubagent.set(subagent, section);
    }
    sectionsBySubagent.get(undefined)?.push(detail);
    if (subagent) sectionsBySubagent.get(subagent)?.push(detail);
  }
  return sections;
}

/** Returns the entries for `detail`, which is at `index`. `section` is set if the turn starts one. */
function listEntries(detail: TurnDetail, index: number, section: TurnDetail[] | undefined): OutlineEntry[] {
  const { turn, summaries, findings, claims } = detail;
  const entries: OutlineEntry[] = [];
  const addEntry = (label: ComponentChildren, text: string, usage?: string): void => {
    entries.push({ index, turn, label, text: text.slice(0, PREVIEW_LENGTH), usage });
  };
  if (section) {
    const text = turn.role === "user" && turn.text ? turn.text : (turn.subagent ?? "");
    addEntry(<b>{turn.subagent ? "Subagent" : "User"}</b>, text, describeUsage(section));
  }
  const fileNames = new Set(summaries.flatMap((summary) => summary?.paths.map(getFileName) ?? []));
  if (fileNames.size > 0) addEntry(EDIT_LABEL, [...fileNames].join(", "));
  for (const check of summaries.flatMap((summary) => summary?.checks ?? [])) {
    addEntry(<CheckBadge check={check} />, check.runner);
  }
  const faultyClaim = claims.find(({ status }) => status !== "supported");
  const finding = findings.find(({ outcome }) => outcome === "fail") ?? findings[0];
  if (faultyClaim) addEntry(<ClaimBadge status={faultyClaim.status} />, faultyClaim.quote);
  else if (finding) addEntry(<span class={`badge ${finding.outcome}`}>evidence</span>, describeFinding(finding));
  return entries;
}

/** Renders a button for each user turn, edit, check, faulty claim, evidence item and subagent in `details`. */
export function Outline({
  details,
  onSelect,
}: {
  details: TurnDetail[];
  onSelect: (index: number) => void;
}): JSX.Element | null {
  const entries = useMemo(() => {
    const sections = groupSections(details);
    const allEntries = details.flatMap((detail, index) => listEntries(detail, index, sections.get(detail)));
    // Consecutive edits of the same files are one entry.
    return allEntries.filter(({ label, text }, index) => {
      const previous = allEntries[index - 1];
      return label !== EDIT_LABEL || previous?.label !== EDIT_LABEL || previous.text !== text;
    });
  }, [details]);
  if (entries.length < 2) return null;
  return (
    <section aria-label="Outline">
      <h3>Outline</h3>
      <div class="card outline">
        <TruncatedList items={entries} initialCount={INITIAL_ENTRY_COUNT}>
          {(visibleEntries) =>
            visibleEntries.map(({ index, turn, label, text, usage }, entryIndex) => (
              <button
                key={entryIndex}
                type="button"
                class={joinClasses("outline-entry", turn.subagent && "nested")}
                title={text}
                onClick={() => onSelect(index)}
              >
                <small class="outline-position">{turn.turn}</small> <span>{label}</span>{" "}
                <span class="outline-text">{text}</span>
                {usage && <small class="outline-usage">{usage}</small>}
              </button>
            ))
          }
        </TruncatedList>
      </div>
    </section>
  );
}
