import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import type Database from "better-sqlite3";
import { getErrorMessage, InputError } from "../util/errors.ts";
import { MIGRATIONS } from "./migrations/index.ts";

/** The SQLite `application_id` of an archive: "rscr" in ASCII. */
const APPLICATION_ID = 0x72736372;
const SCHEMA_VERSION: number = MIGRATIONS.length;
const BUSY_TIMEOUT_MS = 120_000;
const BUSY_RETRY_INTERVAL_MS = 10;

/** Changes the data of a database that has the current schema. It is called before writes are disabled. */
type Upgrade = (database: Database.Database) => void;

/** Opens the SQLite file at `path`, migrates it, calls `upgrade` and configures the connection. */
export function openDatabase(path: string, readonly: boolean, upgrade: Upgrade): Database.Database {
  const open = (source: string | Buffer): Database.Database =>
    prepareDatabase(connect(source), path, readonly, upgrade);
  if (readonly && !existsSync(path)) return open(":memory:");
  mkdirSync(dirname(resolve(path)), { recursive: true });
  try {
    return open(resolve(path));
  } catch (error) {
    if (!readonly || !isPermissionError(error, path)) throw error;
    // SQLite cannot migrate a read-only file, or read a WAL-mode file in a read-only directory. Load a copy into
    // memory instead, with header bytes 18 and 19 set to 1, which selects rollback-journal mode.
    return open(readFileSync(path).fill(1, 18, 20));
  }
}

/** Returns true if the archive at `path` can be read in place, and opening it would not migrate it. */
export function isArchiveUpToDate(path: string): boolean {
  const database = connect(resolve(path));
  try {
    if (readSchemaVersion(database, path) !== SCHEMA_VERSION) return false;
    return database.prepare("select code from derivation").pluck().get() === DERIVATION_CODE;
  } catch (error) {
    if (isPermissionError(error, path)) return false;
    throw error;
  } finally {
    database.close();
  }
}

function isPermissionError(error: unknown, path: string): boolean {
  const isFile = statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  return isFile && /^SQLITE_(READONLY|CANTOPEN)/.test(getErrorCode(error));
}

/** Returns the `code` property of `error`, or an empty string if it has none. */
export function getErrorCode(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code ?? "");
}

function connect(source: string | Buffer): Database.Database {
  // `require` avoids the export scan that Node runs when an ES module imports a CommonJS package.
  const Sqlite = createRequire(import.meta.url)("better-sqlite3") as typeof Database;
  try {
    return new Sqlite(source, { timeout: BUSY_TIMEOUT_MS });
  } catch (error) {
    if (!/bindings file|NODE_MODULE_VERSION/.test(getErrorMessage(error))) throw error;
    throw new InputError(
      "better-sqlite3 is not built for this Node.js; allow its install script, and run `npm rebuild better-sqlite3`",
    );
  }
}

/** Migrates and configures `database`, and returns it. Closes it if that fails. */
function prepareDatabase(
  database: Database.Database,
  path: string,
  readonly: boolean,
  upgrade: Upgrade,
): Database.Database {
  try {
    migrateSchema(database, path);
    database.pragma("synchronous = normal");
    database.pragma("cache_size = -32000");
    database.pragma("wal_autocheckpoint = 8000");
    upgrade(database);
    database.pragma(`query_only = ${readonly}`);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** Applies the pending migrations in one transaction, so that an interrupted process leaves the file unchanged. */
function migrateSchema(database: Database.Database, path: string): void {
  if (database.transaction(readSchemaVersion)(database, path) === SCHEMA_VERSION) return;
  // Larger pages mean fewer writes. The pragma affects only a new file.
  database.pragma("page_size = 16384");
  enableWriteAheadLog(database);
  const applyMigrations = database.transaction(() => {
    // Read the version again under the write lock, since another process may have migrated the file.
    for (const migration of MIGRATIONS.slice(readSchemaVersion(database, path))) {
      if (typeof migration === "string") database.exec(migration);
      else migration(database);
    }
    database.pragma(`application_id = ${APPLICATION_ID}`);
    database.pragma(`user_version = ${SCHEMA_VERSION}`);
  });
  applyMigrations.immediate();
}

/** Returns the schema version of `database`. Throws if it belongs to another program or to a newer release. */
function readSchemaVersion(database: Database.Database, path: string): number {
  const version = database.pragma("user_version", { simple: true }) as number;
  const isEmpty = version === 0 && !database.prepare("select 1 from sqlite_schema").get();
  if (!isEmpty && database.pragma("application_id", { simple: true }) !== APPLICATION_ID) {
    throw new InputError(`${path}: a SQLite database, but not a rescore archive; the file was not modified`);
  }
  if (version > SCHEMA_VERSION) {
    throw new InputError(
      `${path}: written by a newer rescore (schema version ${version}; ` +
        `this release supports up to ${SCHEMA_VERSION}); upgrade rescore to open it`,
    );
  }
  return version;
}

/** Switches to WAL mode. SQLite ignores the busy timeout for this pragma, so it is retried while the file is locked. */
function enableWriteAheadLog(database: Database.Database): void {
  const deadline = Date.now() + BUSY_TIMEOUT_MS;
  while (true) {
    try {
      database.pragma("journal_mode = wal");
      return;
    } catch (error) {
      if (!getErrorCode(error).startsWith("SQLITE_BUSY") || Date.now() > deadline) throw error;
      sleepSync(BUSY_RETRY_INTERVAL_MS);
    }
  }
}

function sleepSync(durationMs: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, durationMs);
}
