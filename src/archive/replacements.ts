// Queries on the rows that are not current runs. src/ingest/ decides which those are.
import { type Archive, prepareStatement } from "./archive.ts";
import type { WhereClause } from "./filter.ts";

/**
 * The value of `runs.retired`: why a row is not a current run. `replaced_by` is the run that took its place.
 * - `corrected`, `withdrawn`: a later version of its file changed or deleted it. A withdrawn row has no replacement.
 * - `continued`: another log continues it.
 * - `joined`: it is now read as a part of another run.
 * - `attached`: it is the recorded outcome of another run.
 */
export type Retirement = "corrected" | "withdrawn" | "continued" | "joined" | "attached";

/**
 * Returns the IDs of the current runs with a transcript whose keys start with each of `prefixes`, one group a prefix.
 * Omits groups with fewer than 2 or more than `maxGroupSize` runs. `includeContinued` adds the superseded logs, unless
 * that makes the group too large.
 */
export function findRunsByIdentityPrefix(
  archive: Archive,
  prefixes: string[],
  maxGroupSize: number,
  includeContinued: boolean,
): number[][] {
  // Keys are hexadecimal, so 'g' sorts after every key with the prefix.
  const isMember = `has_transcript and (retired is null or (:includeContinued and retired = 'continued'))`;
  const membersSql = `
    select id from runs where runs.key between prefix.value and prefix.value || 'g' and ${isMember}
    union all select id from rederived_runs cross join runs on id = run_id
    where current_key between prefix.value and prefix.value || 'g' and ${isMember}
      and runs.key not between prefix.value and prefix.value || 'g'
    limit ${maxGroupSize + 1}`;
  const groupsSql = `
    select value, ids from (
      select value, (select json_group_array(runs.id) from (${membersSql}) runs) as ids
      from json_each(:prefixes) prefix)
    where instr(ids, ',')`;
  return prepareStatement<[string, string]>(archive, groupsSql, "raw")
    .all({ prefixes: JSON.stringify(prefixes), includeContinued: Number(includeContinued) })
    .flatMap(([prefix, json]): number[][] => {
      const ids: number[] = JSON.parse(json);
      if (ids.length <= maxGroupSize) return [ids];
      return includeContinued ? findRunsByIdentityPrefix(archive, [prefix], maxGroupSize, false) : [];
    });
}

/** An ID of this length is unique without an experiment name. */
const MIN_GLOBAL_ID_LENGTH = 20;

/** Pairs each row that has no transcript, no outcome and no ending with the one transcript that has its ID. */
export function findStartedLogs(archive: Archive): [emptyId: number, transcriptId: number][] {
  const emptySql = `
    select * from runs where not has_transcript and recorded is null and source_id is not null and retired is null
      and ifnull(stop_kind, 'interrupted') = 'interrupted'`;
  if (!prepareStatement(archive, emptySql).get()) return [];
  const sql = `
    with empty as materialized (${emptySql})
    select empty.id, min(log.id) from runs log cross join empty using (source_id, format)
    where log.has_transcript and log.retired is null and empty.task in (empty.source_id, log.task)
      and (empty.trial = log.trial) is not 0 and (empty.suite = log.suite) is not 0
      and (empty.ran_at = log.ran_at) is not 0 and (empty.model = log.model) is not 0
      and (empty.run = log.run or (empty.run_inferred and length(source_id) >= ${MIN_GLOBAL_ID_LENGTH}))
    group by empty.id`;
  return prepareStatement<[number, number]>(archive, sql, "raw").all();
}

export function retireRun(archive: Archive, runId: number, reason: Retirement, replacementId: number | null): void {
  const sql = "update runs set retired = ?, replaced_by = ? where id = ?";
  prepareStatement(archive, sql).run(reason, replacementId, runId);
}

export function restoreRun(archive: Archive, runId: number): void {
  prepareStatement(archive, "update runs set retired = null, replaced_by = null where id = ?").run(runId);
}

/**
 * Restores each log whose continuation has been corrected or withdrawn.
 * Returns the keys of those logs and of `restoredIds`, which must be compared with their groups again.
 */
export function restoreOrphanedLogs(archive: Archive, restoredIds: number[]): string[] {
  const sql = `
    update runs set retired = null, replaced_by = null
    where id in (select value from json_each(?))
      or (retired = 'continued' and replaced_by in (select id from runs where retired in ('corrected', 'withdrawn')))
    returning key`;
  return prepareStatement<string>(archive, sql, "pluck").all(JSON.stringify(restoredIds));
}

/** Narrows a clause that includes retired rows to the withdrawn ones. */
export function whereWithdrawn({ sql, parameters }: WhereClause): WhereClause {
  return { sql: `${sql} and r.retired = 'withdrawn'`, parameters };
}

export interface ReplacementMetadata {
  run: string;
  run_inferred: number;
  imported_at: string;
  recorded: "pass" | "fail" | null;
}

/** Returns the stored columns of run `runId` that determine what its replacement inherits. */
export function getReplacementMetadata(archive: Archive, runId: number): ReplacementMetadata | undefined {
  const sql = "select run, run_inferred, imported_at, recorded from runs where id = ?";
  return prepareStatement<ReplacementMetadata>(archive, sql).get(runId);
}

export function setExperimentName(archive: Archive, runId: number, name: string): void {
  prepareStatement(archive, "update runs set run = ? where id = ?").run(name, runId);
}

/** Returns each superseded run that has history events, paired with its replacement. */
export function findReplacementsWithHistory(archive: Archive): [runId: number, replacementId: number][] {
  const sql = `
    select id, replaced_by from main.runs
    where retired in ('corrected', 'continued') and id in (select run_id from main.history)`;
  return prepareStatement<[number, number]>(archive, sql, "raw").all();
}

/**
 * Returns the IDs of the rows that the runs in `ids` supersede, directly or transitively.
 * With `includeAttachedOutcomes`, also returns the outcome-only rows that are attached to any of them.
 */
export function findReplacedRunIds(archive: Archive, ids: number[], includeAttachedOutcomes: boolean): number[] {
  const sql = `
    with recursive
      replaced as materialized (
        select id, replaced_by from runs where replaced_by is not null and (retired <> 'attached' or ?)),
      reachable(id) as (
        select id from replaced where replaced_by in (select value from json_each(?))
        union select replaced.id from reachable join replaced on replaced_by = reachable.id)
    select id from reachable`;
  return prepareStatement<number>(archive, sql, "pluck").all(Number(includeAttachedOutcomes), JSON.stringify(ids));
}

interface ImportCounts {
  /** Rows that are current runs. */
  imported: number;
  /** Outcome-only rows that were attached to a run. */
  attached: number;
}

/** Counts the rows that have the timestamp `importedAt`, or an ID above `maxEarlierId`. */
export function countImportedRuns(archive: Archive, importedAt: string, maxEarlierId: number): ImportCounts {
  const sql = `
    select count(*) filter (where retired is null) as imported, count(*) filter (where retired = 'attached') as attached
    from runs where imported_at = ? or id > ?`;
  return prepareStatement(archive, sql).get(importedAt, maxEarlierId) as ImportCounts;
}
