import { dirname, isAbsolute, relative } from "node:path";
import type Database from "better-sqlite3";

const SQL = `
  create table imports (
    id integer primary key,
    -- Imports with the same source are versions of one file, wherever it was.
    source text not null,
    path text not null,
    imported_at text not null,
    -- The last time at which the file was imported with the same rows.
    confirmed_at text not null,
    -- The path relative to the archive, and the directory's inode with the file name. Both survive a move.
    relative_path text,
    inode_path text,
    format text not null,
    -- The value of --run, and the experiment name that was inferred from the path.
    run_option text,
    inferred_run text,
    -- 'correction' or 'attempt' if the user has said which it is, and the time of that decision.
    reading text,
    decided_at text not null default '',
    -- A JSON array of run IDs, and the fingerprint of their keys. It is null if the array may be incomplete.
    run_ids text not null,
    digest text,
    unique (path, imported_at)
  );
  create index imports_by_source on imports (source);

  insert into imports (source, path, imported_at, confirmed_at, relative_path, format, inferred_run, run_ids)
  select iif(file = '-', '- ' || at, file), file, at, at, relative_to_archive(file), format, inferred_run, run_ids
  from (
    select file, max(max(imported_at, iif(file = '-', '', substr(corrected, 1, 24)))) as at, min(format) as format,
      min(iif(run_inferred, run, null)) as inferred_run, json_group_array(id) as run_ids
    from runs join records on run_id = id where not restated group by file, iif(file = '-', imported_at, ''));

  -- Why the row is not a current run, or null if it is one. replaced_by is the run that took its place, if any.
  alter table runs add column retired text;
  update runs set retired = case when restated then 'corrected' when has_transcript then 'continued' else 'attached' end
  where replaced_by is not null or restated;
  alter table runs drop column restated;
  alter table runs drop column corrected;
`;

/** Records each import of a file, and replaces the columns that marked corrections. See ingest/replay-imports.ts. */
export function addImports(database: Database.Database): void {
  database.function("relative_to_archive", (path: string) =>
    isAbsolute(path) && !database.memory ? relative(dirname(database.name), path) : null,
  );
  database.exec(SQL);
}
