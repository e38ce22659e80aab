import { InputError } from "../util/errors.ts";
import { type Archive, prepareStatement } from "./archive.ts";
import { getStoredRuns, type StoredRun } from "./runs.ts";
import { getText, type TextBody } from "./texts.ts";

/**
 * The data that grading reads: an archive, or the part of one that was sent to another machine.
 * Texts and blocks are returned as stored, without decompression.
 */
export interface RunStore {
  getRuns(ids: number[]): StoredRun[];
  getText(fingerprint: string): TextBody;
  getBlock(id: number): Uint8Array;
  /** Like `getBlock`, but returns undefined for a missing block. A store without it is not read ahead. */
  findBlock?(id: number): Uint8Array | undefined;
}

export function createRunStore(archive: Archive): RunStore {
  return {
    getRuns: (ids) => getStoredRuns(archive, ids),
    getText: (fingerprint) => getText(archive, fingerprint),
    getBlock: (id) => getBlock(archive, id),
    findBlock: (id) => findBlock(archive, id),
  };
}

function findBlock(archive: Archive, id: number): Uint8Array | undefined {
  return prepareStatement<Uint8Array>(archive, "select body from blocks where id = ?", "pluck").get(id);
}

/** Returns the compressed bytes of block `id`. Throws if the block is missing. */
export function getBlock(archive: Archive, id: number): Uint8Array {
  const body = findBlock(archive, id);
  if (!body) throw new InputError(`${archive.path}: the archive is corrupt: block ${id} is missing`);
  return body;
}
