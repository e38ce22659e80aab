// The verdict cache. `verdicts` is append-only, and `gradings` links each version and run to one of its rows.
import { type CacheKey, parseCacheKey, serializeCacheKey } from "../model/cache-key.ts";
import type { Outcome } from "../model/verdict.ts";
import { type Archive, prepareStatement } from "./archive.ts";
import type { WhereClause } from "./filter.ts";

/** A verdict in its stored form. `detail` is the JSON of its other fields. */
export interface VerdictColumns {
  outcome: Outcome;
  label: string | null;
  /** 0 if the verdict is final, 1 for an error to retry, and `OUTDATED_VERDICT` if the trajectory has changed. */
  retry: number;
  detail: string | null;
}

export interface VerdictRow extends VerdictColumns {
  /** The serialized cache key. */
  basis: string;
}

/** The verdict that a version gives a run. */
export interface VersionVerdictLink {
  runId: number;
  /** A new verdict, or the ID of a cached verdict. */
  verdict: VerdictColumns | number;
  /** The cache key of a new verdict. */
  cacheKey: CacheKey | null;
  /** The ID of the outcome that was attached to the run when it was graded. */
  outcomeFrom: number | null;
}

export interface CachedVerdict {
  id: number;
  cacheKey: CacheKey;
}

/** The number of runs that have one outcome and label. */
export interface LabelCount {
  outcome: Outcome;
  label: string | null;
  runs: number;
  /** The reason of the first of these verdicts. */
  reason: string | null;
}

/** Stores the new verdicts of `links` and links all of them to the version. Must be called in a transaction. */
export function storeVerdicts(
  archive: Archive,
  versionId: number,
  graderHash: string,
  links: VersionVerdictLink[],
): void {
  const insertVerdict = prepareStatement(
    archive,
    `insert into verdicts (recipe, run_id, basis, outcome, label, retry, detail, graded_at)
     values (?, ?, ?, ?, ?, ?, ?, ?)`,
  );
  const gradedAt = new Date().toISOString();
  const previousMaxId = prepareStatement<number>(archive, "select coalesce(max(id), 0) from verdicts", "pluck").get();
  const verdictIds = links.map(({ runId, verdict, cacheKey }) => {
    if (typeof verdict === "number") return verdict;
    const { outcome, label, retry, detail } = verdict;
    const basis = serializeCacheKey(cacheKey);
    return insertVerdict.run(graderHash, runId, basis, outcome, label, retry, detail, gradedAt).lastInsertRowid;
  });
  // One statement links the common case: a new verdict on a run with no attached outcome.
  prepareStatement(
    archive,
    "insert or replace into gradings select ?, run_id, id, null from verdicts where id > ?",
  ).run(versionId, previousMaxId);
  const insertLink = prepareStatement(archive, "insert or replace into gradings values (?, ?, ?, ?)");
  for (const [index, { runId, verdict, outcomeFrom }] of links.entries()) {
    if (typeof verdict === "number" || outcomeFrom !== null) {
      insertLink.run(versionId, runId, verdictIds[index], outcomeFrom);
    }
  }
}

/** Narrows a clause to the runs that have no final verdict from the version `versionId`. */
export function whereUngraded({ sql, parameters }: WhereClause, versionId: number): WhereClause {
  const finalVerdict = `select 1 from gradings g join verdicts v on v.id = g.verdict_id
    where g.version_id = ? and g.run_id = r.id and g.outcome_from is r.outcome_from and not v.retry`;
  return { sql: `${sql} and not exists (${finalVerdict})`, parameters: [...parameters, versionId] };
}

/** Narrows a clause to the runs that any version of `grader` has graded. */
export function whereGradedBy({ sql, parameters }: WhereClause, grader: string): WhereClause {
  const anyVerdict = `select 1 from versions s cross join gradings g on g.version_id = s.id and g.run_id = r.id
    where s.grader = ?`;
  return { sql: `${sql} and exists (${anyVerdict})`, parameters: [...parameters, grader] };
}

/**
 * Returns the final verdicts that are cached under `graderHash` for each of `runIds`, by run ID.
 * With `versionIds`, returns only those that one of these versions links to.
 */
export function findCachedVerdicts(
  archive: Archive,
  graderHash: string,
  runIds: number[],
  versionIds?: number[],
): Map<number, CachedVerdict[]> {
  const isLinked = `exists (select 1 from json_each(?) version cross join gradings g
    on g.version_id = version.value and g.run_id = v.run_id where g.verdict_id = v.id)`;
  const rowsJson = prepareStatement<string>(
    archive,
    `select json_group_array(json_array(run_id, basis, v.id))
     from json_each(?) requested cross join verdicts v on recipe = ? and run_id = requested.value
     where not retry ${versionIds ? `and ${isLinked}` : ""}`,
    "pluck",
  ).get(JSON.stringify(runIds), graderHash, ...(versionIds ? [JSON.stringify(versionIds)] : []));
  const verdictsByRun = new Map<number, CachedVerdict[]>();
  for (const [runId, basis, id] of JSON.parse(rowsJson as string) as [number, string, number][]) {
    verdictsByRun.set(runId, [...(verdictsByRun.get(runId) ?? []), { id, cacheKey: parseCacheKey(basis) }]);
  }
  return verdictsByRun;
}

/** Returns the ID of the oldest final verdict that each of `runIds` has from any version of `grader`, by run ID. */
export function findFirstVerdictIds(archive: Archive, grader: string, runIds: number[]): Map<number, number> {
  // The rows are newest first, so the oldest is the one that the map retains.
  const rows = prepareStatement<[runId: number, verdictId: number]>(
    archive,
    `select g.run_id, v.id from versions s cross join json_each(?) requested
     cross join gradings g on g.version_id = s.id and g.run_id = requested.value join verdicts v on v.id = g.verdict_id
     where s.grader = ? and v.retry <> 1 order by v.graded_at desc, v.id desc`,
    "raw",
  ).all(JSON.stringify(runIds), grader);
  return new Map(rows);
}

/** Returns the verdict that the version `versionId` gives each of `runIds`, by run ID. */
export function getVerdicts(archive: Archive, versionId: number, runIds: number[]): Map<number, VerdictRow> {
  const rows = prepareStatement<[number, string, Outcome, string | null, number, string | null]>(
    archive,
    `select g.run_id, basis, outcome, label, retry, detail from json_each(?) requested
     cross join gradings g on g.version_id = ? and g.run_id = requested.value join verdicts v on v.id = g.verdict_id`,
    "raw",
  ).all(JSON.stringify(runIds), versionId);
  return new Map(
    rows.map(([runId, basis, outcome, label, retry, detail]) => [runId, { basis, outcome, label, retry, detail }]),
  );
}

type OutcomeRow = [runId: number, outcome: Outcome, label: string | null, hasLowConfidence: boolean];

/** Returns the outcome that the version `versionId` gives each of `runIds` that it graded, without the evidence. */
export function getOutcomes(archive: Archive, versionId: number, runIds: number[]): OutcomeRow[] {
  // `instr` is much faster than parsing each verdict's JSON.
  const isLow = `instr(detail, '"low":true') and detail ->> '$.confidence.low'`;
  const rowsJson = prepareStatement<string>(
    archive,
    `select json_group_array(json_array(g.run_id, outcome, label, json(iif(${isLow}, 'true', 'false'))))
     from json_each(?) requested cross join gradings g on g.version_id = ? and g.run_id = requested.value
     join verdicts v on v.id = g.verdict_id`,
    "pluck",
  ).get(JSON.stringify(runIds), versionId);
  return JSON.parse(rowsJson as string);
}

/** Counts the verdicts of the version `versionId` on the runs that `where` selects. The largest count is first. */
export function countVerdictsByLabel(archive: Archive, versionId: number, where: WhereClause): LabelCount[] {
  return prepareStatement<LabelCount>(
    archive,
    `select outcome, label, runs, (select detail ->> 'reason' from verdicts where id = example) as reason from (
       select outcome, label, count(*) as runs, min(v.id) as example
       from gradings g join runs r on r.id = g.run_id join verdicts v on v.id = g.verdict_id
       where g.version_id = ? and ${where.sql} group by 1, 2
     ) order by runs desc, label`,
  ).all(versionId, ...where.parameters);
}

/** Adds up `labelCounts` by outcome. */
export function sumByOutcome(labelCounts: LabelCount[]): Record<Outcome, number> {
  const counts = { pass: 0, fail: 0, skip: 0, error: 0 };
  for (const { outcome, runs } of labelCounts) counts[outcome] += runs;
  return counts;
}

/** Returns the JSON of the recorded outcome of each of `runIds`, by run ID. An attached outcome takes precedence. */
export function getRecordedOutcomes(archive: Archive, runIds: number[]): Map<number, string | null> {
  const rows = prepareStatement<[number, string | null]>(
    archive,
    `select r.id, c.summary ->> 'recorded' from json_each(?) requested cross join runs r on r.id = requested.value
     cross join records c on c.run_id = coalesce(r.outcome_from, r.id)`,
    "raw",
  ).all(JSON.stringify(runIds));
  return new Map(rows);
}
