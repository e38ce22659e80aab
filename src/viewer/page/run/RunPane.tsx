import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { NOT_RECORDED } from "../../../model/selector.ts";
import type { Unread } from "../../../model/trajectory.ts";
import { formatTime } from "../../../render/figures.ts";
import { describeFlag, FLAG_TITLES } from "../../queries/flags.ts";
import { getDisplayOutcome } from "../../queries/outcome.ts";
import type { Params } from "../../queries/params.ts";
import type { RunDetail } from "../../queries/run.ts";
import { useQuery } from "../backend.ts";
import type { LabelTarget } from "../labels.ts";
import { useShortcuts } from "../shortcuts.ts";
import { Outline } from "../transcript/Outline.tsx";
import { type ScrollTarget, Transcript } from "../transcript/Transcript.tsx";
import { buildTurnDetails, indexTurnNumbers } from "../transcript/turn-details.ts";
import { FlagList, OutcomeBadges } from "../ui/Badge.tsx";
import { formatCount, joinDetails } from "../ui/format.ts";
import { QueryBoundary } from "../ui/QueryBoundary.tsx";
import { Warnings } from "../ui/Warnings.tsx";
import { getUrlParams } from "../url-params.ts";
import { flattenVerdicts, getFindings } from "./findings.ts";
import { LabelAgreement, LabelButtons } from "./LabelButtons.tsx";
import { StateDiff } from "./StateDiff.tsx";
import { TaskText } from "./TaskText.tsx";
import { ShowTurnContext } from "./TurnButton.tsx";
import { VerdictCard } from "./VerdictCard.tsx";

/** The complement of the media query in browser.css. */
const NARROW_SCREEN_QUERY = "(max-width: 860px)";
const MIN_OUTLINE_TURNS = 6;

function RunMetadata({ run }: Pick<RunDetail, "run">): JSX.Element {
  const { input_tokens: inputTokens, output_tokens: outputTokens, cost_usd: costUsd } = run.usage;
  const details = joinDetails(
    run.run,
    run.model !== run.run && run.model,
    run.trial !== null && `trial ${run.trial}`,
    run.ran_at && `${formatTime(run.ran_at)} UTC`,
    run.has_transcript && formatCount(run.tool_calls, "tool call"),
    inputTokens !== null && outputTokens !== null && formatCount(inputTokens + outputTokens, "token"),
    costUsd !== null && `$${costUsd.toFixed(3)}`,
    run.stop && run.stop.kind !== "finished" && `stopped: ${run.stop.kind} (${run.stop.reason})`,
  );
  return (
    <p class="run-metadata">
      {details} · <code>{run.id}</code>
    </p>
  );
}

function describeUnread({ kind, count, affects_transcript }: Unread): string {
  const description = `The importer did not understand ${kind} (${count}).`;
  return affects_transcript ? `This transcript may be incomplete. ${description}` : description;
}

interface RunContentProps {
  detail: RunDetail;
  navigation: ComponentChildren;
  labelTarget: LabelTarget;
  /** True while another run is loading. */
  isNavigating: boolean;
}

function RunContent({ detail, navigation, labelTarget, isNavigating }: RunContentProps): JSX.Element {
  const { run, title, flags, sides, change_reasons: changeReasons, conversation } = detail;
  // The evidence of another attempt's verdict does not refer to this transcript.
  const { findings, details, indexesByTurn } = useMemo(() => {
    const verdicts = flattenVerdicts(sides.filter(({ key }) => key === run.key).map(({ verdict }) => verdict));
    return {
      findings: getFindings(verdicts),
      details: conversation ? buildTurnDetails(conversation, verdicts) : [],
      indexesByTurn: indexTurnNumbers(conversation?.turns ?? []),
    };
  }, [detail]);
  const citedIndexes = details.flatMap((item, index) => (item.findings.length > 0 ? index : []));
  const warningFlags = flags.filter(({ name }) => name !== "unverifiable");
  const shownSides = sides.filter(
    ({ verdict }, index) => index === sides.length - 1 || verdict?.parts || verdict?.label !== NOT_RECORDED,
  );

  // On a narrow screen the run is below the list, and only a run that the URL names is scrolled to.
  const { key: linkedKey, q: query = "" } = getUrlParams();
  const isNarrow = matchMedia(NARROW_SCREEN_QUERY).matches;
  const [scrollTarget, setScrollTarget] = useState<ScrollTarget | null>(() => {
    const turn = findings.find(({ outcome, evidence }) => outcome === "fail" && evidence.turn !== null)?.evidence.turn;
    const index = indexesByTurn.get(turn ?? -1) ?? -1;
    const opensAtEvidence = index >= 0 && (changeReasons.length > 0 || shownSides.length === 1);
    return opensAtEvidence && (linkedKey || !isNarrow) ? { index, isAutomatic: true } : null;
  });
  const showTurn = (turn: number): void => setScrollTarget({ index: indexesByTurn.get(turn) ?? -1 });
  const showNextEvidence = (): void => {
    const index = citedIndexes.find((citedIndex) => citedIndex > (scrollTarget?.index ?? -1)) ?? citedIndexes[0];
    if (index !== undefined) setScrollTarget({ index });
  };
  useShortcuts({ e: showNextEvidence });

  // Take the focus, unless another element has it, so that the space bar and the arrow keys scroll this pane.
  const bodyRef = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (document.activeElement === document.body) bodyRef.current?.focus({ preventScroll: true });
    if (isNarrow && linkedKey && !scrollTarget) bodyRef.current?.parentElement?.scrollIntoView();
  }, []);

  return (
    <ShowTurnContext value={showTurn}>
      <header class="run-header">
        <div class="run-heading">
          <h2 title={title}>{title}</h2>
          <OutcomeBadges outcomes={shownSides.map(getDisplayOutcome)} />
          {warningFlags.map((flag) => (
            <span key={flag.name} class="badge stale" title={describeFlag(flag)}>
              {FLAG_TITLES[flag.name]}
            </span>
          ))}
          {conversation?.unread?.some((item) => item.affects_transcript) && (
            <span class="badge stale">incomplete transcript</span>
          )}
        </div>
        <div class="run-actions">
          {citedIndexes.length > 0 && (
            <button type="button" onClick={showNextEvidence}>
              Evidence <kbd>e</kbd>
            </button>
          )}
          <LabelButtons run={run} isNavigating={isNavigating} target={labelTarget} />
          {navigation}
        </div>
        <LabelAgreement grader={labelTarget.grader} />
      </header>
      <div class="run-body" tabIndex={-1} ref={bodyRef}>
        <RunMetadata run={run} />
        {flags.length > 0 && (
          <p class={warningFlags.length > 0 ? "notice" : "run-metadata"}>
            <FlagList flags={flags} />
          </p>
        )}
        <Warnings warnings={(conversation?.unread ?? []).map(describeUnread)} />
        <div class="verdicts">
          {shownSides.map((side, index) => (
            <VerdictCard key={index} side={side} isDisplayedRun={side.key === run.key} />
          ))}
        </div>
        {changeReasons.length > 0 && (
          <p class="change-reasons">
            <b>What changed:</b> {changeReasons.join("; ")}
          </p>
        )}
        <StateDiff findings={findings} />
        <div class="run-columns">
          <div class="run-sidebar">
            {conversation && <TaskText conversation={conversation} findings={findings} />}
            {details.length >= MIN_OUTLINE_TURNS && (
              <Outline details={details} onSelect={(index) => setScrollTarget({ index })} />
            )}
          </div>
          {details.length > 0 && (
            <Transcript details={details} query={query} scrollTarget={scrollTarget} onScrollRequest={setScrollTarget} />
          )}
        </div>
        {!run.has_transcript && <p class="empty">This run has an outcome but no transcript.</p>}
        {run.has_transcript && !conversation && (
          <p class="notice">
            The file omits this conversation to stay within its size limit. To include it, add filters to{" "}
            <code>rescore view --out</code> or raise <code>--max-size</code>.
          </p>
        )}
      </div>
    </ShowTurnContext>
  );
}

/** Loads and renders the run that `params` identifies, with the `navigation` controls in its header. */
export function RunPane({
  params,
  ...props
}: { params: Params } & Pick<RunContentProps, "navigation" | "labelTarget">): JSX.Element {
  const query = useQuery("run", params);
  return (
    <QueryBoundary query={query} class="run">
      {(detail) => <RunContent key={detail.run.key} detail={detail} isNavigating={query.isPending} {...props} />}
    </QueryBoundary>
  );
}
