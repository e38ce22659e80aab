// The import log: one row for each version of each file that was imported. See ingest/replay-imports.ts.
import { type Archive, prepareStatement } from "./archive.ts";
import type { Retirement } from "./replacements.ts";
import { RECORD_COLUMNS, RUN_COLUMNS } from "./runs.ts";

/** How a file relates to its earlier version: it replaces that version's rows, or it adds to them. */
export type Reading = "correction" | "attempt";

/** A row of `imports`, without its runs. migrations/imports.ts describes the columns. */
export interface FileImport {
  id: number;
  source: string;
  path: string;
  imported_at: string;
  confirmed_at: string;
  relative_path: string | null;
  inode_path: string | null;
  format: string;
  run_option: string | null;
  inferred_run: string | null;
  reading: Reading | null;
  decided_at: string;
  digest: string | null;
}

/** The columns that mean the same in another archive. */
export const PORTABLE_IMPORT_COLUMNS =
  "source, path, imported_at, confirmed_at, format, run_option, inferred_run, reading, decided_at, digest";
const IMPORT_COLUMNS = `${PORTABLE_IMPORT_COLUMNS}, relative_path, inode_path`;

/** Returns every import, oldest first. */
export function listImports(archive: Archive): FileImport[] {
  const sql = `select id, ${IMPORT_COLUMNS} from imports order by imported_at, path`;
  return prepareStatement<FileImport>(archive, sql).all();
}

const INSERT_IMPORT_SQL = `
  insert or replace into imports (${IMPORT_COLUMNS}, run_ids) values (${IMPORT_COLUMNS.replace(/\w+/g, ":$&")},
    (select json_group_array(runs.id) from json_each(:keys) requested cross join runs on runs.key = requested.value))`;

/** Records an import that read the runs with `keys`. Returns its ID. */
export function insertImport(archive: Archive, fileImport: Omit<FileImport, "id">, keys: string[]): number {
  const parameters = { ...fileImport, keys: JSON.stringify(keys) };
  return Number(prepareStatement(archive, INSERT_IMPORT_SQL).run(parameters).lastInsertRowid);
}

/** Writes the columns of `fileImport` that a later import of the same rows can change. */
export function updateImport(archive: Archive, fileImport: FileImport): void {
  const sql = `
    update imports set source = :source, confirmed_at = :confirmed_at, reading = :reading, decided_at = :decided_at,
      relative_path = :relative_path, inode_path = :inode_path
    where id = :id`;
  prepareStatement(archive, sql).run(fileImport);
}

export function getImportRunIds(archive: Archive, importId: number): number[] {
  const sql = "select run_ids from imports where id = ?";
  return JSON.parse(prepareStatement<string>(archive, sql, "pluck").get(importId) as string);
}

export function setImportRunIds(archive: Archive, importId: number, runIds: number[]): void {
  prepareStatement(archive, "update imports set run_ids = ? where id = ?").run(JSON.stringify(runIds), importId);
}

/** Removes the runs in `runIds` from every import, and deletes the imports that become empty. */
export function removeRunsFromImports(archive: Archive, runIds: number[]): void {
  const sql = `
    with removed as materialized (select value from json_each(?))
    update imports
    set digest = null, run_ids = (select json_group_array(value) from json_each(run_ids) where value not in removed)
    where exists (select 1 from json_each(run_ids) where value in removed)`;
  prepareStatement(archive, sql).run(JSON.stringify(runIds));
  prepareStatement(archive, "delete from imports where run_ids = '[]'").run();
}

/** Returns `sources` and every source that is connected to one of them through experiments that they share. */
export function findConnectedSources(archive: Archive, sources: string[]): Set<string> {
  const sql = `
    with recursive
      links as materialized (
        select distinct source, run from imports, json_each(run_ids) listed cross join runs on runs.id = listed.value),
      connected(source, run) as (
        select value, null from json_each(?)
        union select null, links.run from connected join links using (source)
        union select links.source, null from connected join links using (run))
    select source from connected where source is not null`;
  return new Set(prepareStatement<string>(archive, sql, "pluck").all(JSON.stringify(sources)));
}

/** What a replay of the import log reads of a run. Booleans are 0 or 1. */
export interface ImportedRow {
  id: number;
  run: string;
  suite: string | null;
  /** Null if the source names no task. */
  task: string | null;
  sourceId: string | null;
  hasTranscript: number;
  /** The row has neither a transcript nor an outcome. */
  isEmpty: number;
  /** The row has no ID, trial or time, so an equal row in another file may be another trial. */
  isAnonymous: number;
  /** Equal for two rows that differ at most in their keys. */
  signature: string;
  /** Equal for two rows of which one can correct the other. */
  slot: string;
  /** The content fingerprint and the recorded outcome. */
  result: string;
  retired: Retirement | null;
  replacedBy: number | null;
}

const IS_ANONYMOUS = "source_id is null and trial is null and ran_at is null";
const IMPORTED_ROWS_SQL = `
  select json_object(
    'id', r.id, 'run', run, 'suite', suite, 'task', nullif(task, r.key), 'sourceId', source_id,
    'hasTranscript', has_transcript, 'isEmpty', not has_transcript and recorded is null, 'isAnonymous', ${IS_ANONYMOUS},
    'signature', iif(${IS_ANONYMOUS},
      '' || json_array(iif(has_transcript and run_inferred, null, run), suite, nullif(task, r.key),
         model, content, config,
        definition, summary ->> 'recorded'),
      r.key),
    'slot', '' || json_array(iif(has_transcript and run_inferred, null, run), nullif(task, r.key), source_id, trial,
      ran_at, config, iif(has_transcript, content, null)),
    'result', content || ifnull(recorded, ''), 'retired', retired, 'replacedBy', replaced_by)
  from json_each(?) requested cross join runs r on r.id = requested.value cross join records on run_id = r.id`;

export function getImportedRows(archive: Archive, runIds: number[]): ImportedRow[] {
  return prepareStatement<string>(archive, IMPORTED_ROWS_SQL, "pluck")
    .all(JSON.stringify(runIds))
    .map((json) => JSON.parse(json));
}

const COPIED_RUN_VALUES: Record<string, string> = {
  key: ":key",
  run: "iif(run_inferred and has_transcript, ifnull(:inferred_run, run), run)",
  task: "iif(task = key, :key, task)",
  imported_at: ":imported_at",
  position: ":position",
};
const COPY_RUN_SQL = `
  insert into runs (${RUN_COLUMNS})
  select ${RUN_COLUMNS.map((column) => COPIED_RUN_VALUES[column] ?? column)} from runs where id = :runId`;
const COPY_RECORD_SQL = `
  insert into records (run_id, ${RECORD_COLUMNS})
  select ?, ${RECORD_COLUMNS.map((column) => (column === "file" ? "?" : column))} from records where run_id = ?`;

/** Stores a copy of run `runId` under `key`, as the row at `position` of `fileImport`. Returns its ID. */
export function copyRun(
  archive: Archive,
  runId: number,
  key: string,
  fileImport: FileImport,
  position: number,
): number {
  const { lastInsertRowid } = prepareStatement(archive, COPY_RUN_SQL).run({ ...fileImport, runId, key, position });
  prepareStatement(archive, COPY_RECORD_SQL).run(lastInsertRowid, fileImport.path, runId);
  return Number(lastInsertRowid);
}

/** Returns the source of the file at `path`, which is the same before and after a move. */
export function findSourceOfPath(archive: Archive, path: string): string | undefined {
  const sql = "select source from imports where path = ? and path <> '-' order by imported_at desc limit 1";
  return prepareStatement<string>(archive, sql, "pluck").get(path);
}
