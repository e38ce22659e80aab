// Queries for outcome-only rows: runs with a recorded outcome and no transcript. See ingest/attach-outcomes.ts.
import { type Archive, prepareStatement } from "./archive.ts";

/** An outcome-only row paired with a run that it may belong to. Booleans are 0 or 1. */
export interface AttachmentCandidate {
  outcomeId: number;
  outcomeFile: string;
  outcomeFormat: string;
  transcriptId: number;
  transcriptFile: string;
  /** The rows have the same experiment, or the outcome names none and has the same source ID and format. */
  isSameExperiment: number;
  isSameSourceId: number;
  /** The run with the transcript has a recorded outcome of its own. */
  hasOwnOutcome: number;
  trial: number | null;
  /** Days from the import of the transcript to the import of the outcome; negative if the outcome was first. */
  importDelayDays: number;
}

/** Builds the query for pairs with equal `joinColumn`. `(a = b) is not 0` is true if they are equal or one is null. */
function buildCandidateQuery(joinColumn: "task" | "source_id"): string {
  return `
    select outcome.id as outcomeId, outcome_record.file as outcomeFile, outcome.format as outcomeFormat,
      transcript.id as transcriptId, transcript_record.file as transcriptFile,
      outcome.imported_at as outcomeImportedAt, outcome.key as outcomeKey,
      outcome.run = transcript.run
        or (outcome.run_inferred and outcome.source_id = transcript.source_id and outcome.format = transcript.format)
          is 1 as isSameExperiment,
      (outcome.source_id = transcript.source_id) is 1 as isSameSourceId,
      transcript.recorded is not null as hasOwnOutcome,
      transcript.trial,
      julianday(outcome.imported_at) - julianday(transcript.imported_at) as importDelayDays
    from runs transcript
      join runs outcome on outcome.${joinColumn} = transcript.${joinColumn} and not outcome.has_transcript
      join records outcome_record on outcome_record.run_id = outcome.id
      join records transcript_record on transcript_record.run_id = transcript.id
    where transcript.has_transcript and transcript.retired is null
      and outcome.recorded is not null and ifnull(outcome.retired, 'attached') = 'attached'
      and outcome.invalidated is null
      and (outcome.suite = transcript.suite) is not 0
      and (outcome.model = transcript.model) is not 0
      and (outcome.run = transcript.run or outcome.run_inferred)
      and (outcome.trial = transcript.trial) is not 0
      and (outcome.ran_at is null or outcome.ran_at = transcript.ran_at)
      and (outcome.format = transcript.format and outcome.source_id <> transcript.source_id) is not 1`;
}

// A row that names no task has its source ID as its task, so it is also matched by source ID.
const CANDIDATES_SQL = `
  ${buildCandidateQuery("task")}
  union
  ${buildCandidateQuery("source_id")} and (outcome.task = outcome.source_id or transcript.task = transcript.source_id)
  order by outcomeImportedAt, outcomeKey`;

/** Returns true if `archive` has both an outcome-only row and a run with a transcript. */
export function hasOutcomesAndTranscripts(archive: Archive): boolean {
  return (
    prepareStatement(archive, "select 1 from runs where not has_transcript").get() !== undefined &&
    prepareStatement(archive, "select 1 from runs where has_transcript").get() !== undefined
  );
}

/** Yields each pair of an outcome-only row and a run whose metadata does not conflict, oldest outcome first. */
export function iterateAttachmentCandidates(archive: Archive): Iterable<AttachmentCandidate> {
  return prepareStatement<AttachmentCandidate>(archive, CANDIDATES_SQL).iterate();
}

export function clearAttachments(archive: Archive): void {
  prepareStatement(
    archive,
    "update runs set retired = null, replaced_by = null where not has_transcript and retired = 'attached'",
  ).run();
  prepareStatement(archive, "update runs set outcome_from = null where outcome_from is not null").run();
}

/** Makes row `outcomeId` the recorded outcome of run `transcriptId`. */
export function addAttachment(archive: Archive, outcomeId: number, transcriptId: number): void {
  prepareStatement(archive, "update runs set retired = 'attached', replaced_by = ? where id = ?").run(
    transcriptId,
    outcomeId,
  );
  prepareStatement(archive, "update runs set outcome_from = ? where id = ?").run(outcomeId, transcriptId);
}
