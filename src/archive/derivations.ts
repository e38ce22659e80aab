// Queries for runs that were imported by other importer code. See ingest/rederive-runs.ts and ingest/reread-runs.ts.
import { type Archive, prepareStatement } from "./archive.ts";
import type { NewRun } from "./run-writer.ts";
import { RECORD_COLUMNS, RUN_COLUMNS, type StoredRun } from "./runs.ts";

/** The value of `verdicts.retry` for a verdict on a trajectory that has since changed. */
export const OUTDATED_VERDICT = 2;

/** Returns the fingerprint of the code that derived the stored runs, or undefined if none is recorded. */
export function getDerivationCode(archive: Archive): string | undefined {
  return prepareStatement<string>(archive, "select code from derivation", "pluck").get();
}

export function setDerivationCode(archive: Archive, code: string): void {
  prepareStatement(archive, "delete from derivation").run();
  prepareStatement(archive, "insert into derivation values (?)").run(code);
}

/** Records that importing run `runId` again gives the key `currentKey`. */
export function setCurrentKey(archive: Archive, runId: number, currentKey: string): void {
  prepareStatement(archive, "insert or replace into rederived_runs values (?, ?)").run(runId, currentKey);
}

export function hasRederivedRuns(archive: Archive): boolean {
  return prepareStatement(archive, "select 1 from rederived_runs").get() !== undefined;
}

/** Returns the stored key of the run for which the importer computes `currentKey`, if other code imported it. */
export function findStoredKey(archive: Archive, currentKey: string): string | undefined {
  const sql = `
    select key from rederived_runs join runs on id = run_id where current_key = ?
    order by retired is not null, id limit 1`;
  return prepareStatement<string>(archive, sql, "pluck").get(currentKey);
}

/** Returns the ID of the run with `key`, if other code imported it. */
export function findRederivedRunId(archive: Archive, key: string): number | undefined {
  const sql = "select id from runs join rederived_runs on id = run_id where key = ?";
  return prepareStatement<number>(archive, sql, "pluck").get(key);
}

export interface RederivedRun {
  id: number;
  key: string;
  source_id: string | null;
  format: string;
  file: string;
}

/** Returns the runs that other code imported, except the superseded ones, oldest first. */
export function listRederivedRuns(archive: Archive): RederivedRun[] {
  const sql = `
    select id, key, source_id, format, file from rederived_runs join runs on id = run_id join records using (run_id)
    where retired is null or retired = 'attached' order by id`;
  return prepareStatement<RederivedRun>(archive, sql).all();
}

/** Returns the IDs of the runs in `keys` that this code imported. */
export function findDirectlyImportedRunIds(archive: Archive, keys: string[]): number[] {
  const sql = `
    select distinct runs.id from json_each(?) requested cross join runs on runs.key = requested.value
    where runs.id not in (select run_id from rederived_runs)`;
  return prepareStatement<number>(archive, sql, "pluck").all(JSON.stringify(keys));
}

/** Returns true if run `runId` has a verdict or is in a snapshot. */
export function hasRunDependents(archive: Archive, runId: number): boolean {
  const sql = `
    select 1 from versions cross join gradings on version_id = versions.id and run_id = :runId
    union all select 1 from snapshots cross join snapshot_rows on snapshot_id = snapshots.id and run_id = :runId`;
  return prepareStatement(archive, sql).get({ runId }) !== undefined;
}

const RETAINED_COLUMNS = new Set(["key", "run", "run_inferred", "imported_at", "position", "file"]);
const LOCATION_COLUMNS = new Set(["block", "start", "length", "shared"]);
const DERIVED_RUN_COLUMNS = RUN_COLUMNS.filter((column) => !RETAINED_COLUMNS.has(column));
const DERIVED_RECORD_COLUMNS = RECORD_COLUMNS.filter((column) => !RETAINED_COLUMNS.has(column));
const UPDATE_RUN_SQL = `update runs set ${DERIVED_RUN_COLUMNS.map((column) => `${column} = ?`)} where id = ?`;
const UPDATE_RECORD_SQL = `update records set ${DERIVED_RECORD_COLUMNS.map((column) => `${column} = ?`)}
  where run_id = ?`;

/**
 * Replaces the derived columns and the source location of `stored` with those of `rows`.
 * Returns true if a value that a grader can read has changed.
 */
export function updateDerivedColumns(archive: Archive, stored: StoredRun, { run, record }: NewRun): boolean {
  // `stored.recorded` includes an attached outcome. The run's own outcome is compared as part of `summary`.
  const hasRunChanged = DERIVED_RUN_COLUMNS.some((column) => column !== "recorded" && run[column] !== stored[column]);
  const changedColumns = DERIVED_RECORD_COLUMNS.filter((column) => record[column] !== stored[column]);
  if (!hasRunChanged && changedColumns.length === 0) return false;
  prepareStatement(archive, UPDATE_RUN_SQL).run(...DERIVED_RUN_COLUMNS.map((column) => run[column]), stored.id);
  prepareStatement(archive, UPDATE_RECORD_SQL).run(
    ...DERIVED_RECORD_COLUMNS.map((column) => record[column]),
    stored.id,
  );
  return hasRunChanged || changedColumns.some((column) => !LOCATION_COLUMNS.has(column));
}

/** Removes from the cache every verdict that read one of `runIds`, as its run or as its attached outcome. */
export function markVerdictsOutdated(archive: Archive, runIds: number[]): void {
  if (runIds.length === 0) return;
  const sql = `
    with changed as materialized (select value from json_each(?))
    update verdicts set retry = ${OUTDATED_VERDICT}
    where not retry and (run_id in changed or run_id in (select id from runs where outcome_from in changed))`;
  prepareStatement(archive, sql).run(JSON.stringify(runIds));
}
