import type { SourceRecord, Trajectory } from "../model/trajectory.ts";

/** Detects, reads and parses one format. Each is listed in registry.ts. */
export interface Importer {
  /** The value of `--format`. It is stored with each run. */
  name: string;
  /** Returns whether `file` is in this format. */
  detect(file: FilePreview): boolean;
  /**
   * Returns the files and directories, relative to the directory of `file`, that contain parts or copies of its runs.
   * They are not imported separately.
   */
  listCompanionPaths?(file: SourceFile): string[] | Promise<string[]>;
  /** Yields one record for each run in `file`. */
  read(file: SourceFile): Iterable<RawRunRecord> | AsyncIterable<RawRunRecord | RecordError>;
  /**
   * Converts a record's `value` and `shared` values to a trajectory, or throws an `InputError` that names the field.
   * It must be pure, because the archive calls it again on the stored record.
   */
  parse(value: unknown, shared: unknown[]): Trajectory;
}

/** One JSON value in a file: a line of JSON Lines, an array item, or a whole document. */
export interface JsonRecord {
  value: unknown;
  /** The source bytes, which preserve number literals such as `33.0` and 20-digit IDs in the archive. */
  text: Uint8Array;
  /** The location in the file, such as `line 12` or `simulations[3]`. */
  location: string;
}

/** A member of a top-level object, or one item of that member's array. */
export interface JsonMember extends JsonRecord {
  key: string;
}

/** A record that could not be read. The other records of the file are still imported. */
export interface RecordError {
  location: string;
  reason: string;
  /** The text that is not valid JSON, so that an importer can recognize a stack trace or other plain output. */
  raw?: string;
}

/** The start of a file, from which its format is detected. */
export interface FilePreview {
  /** An absolute path, or `-` for standard input. */
  path: string;
  /** The first bytes, decompressed. */
  head: Buffer;
  /** Whether `head` is the whole file. */
  complete: boolean;
  layout: "lines" | "array" | "object" | "other";
  /** The first few lines or array items, or the top-level object. A value that extends past `head` is truncated. */
  samples: unknown[];
}

/** An input file. It gives access to no file outside the input directory. */
export interface SourceFile extends FilePreview {
  /** Streams the lines, the array items, or the top-level object. */
  readRecords(): Iterable<JsonRecord> | AsyncIterable<JsonRecord | RecordError>;
  /** Streams the members of the top-level object. An array under one of `streamedKeys` is streamed item by item. */
  readMembers(streamedKeys: string[]): AsyncIterable<JsonMember | RecordError>;
  /** Returns the whole content, decompressed. */
  readBytes(): Promise<Buffer>;
  /** Streams the content, decompressed. */
  chunks(): AsyncIterable<Buffer>;
  /**
   * Opens `relativePath` or its `.gz` version. Returns undefined if it is missing or outside the input directory.
   * `headBytes` replaces the default length of its `head`.
   */
  openSibling(relativePath: string, headBytes?: number): Promise<SourceFile | undefined>;
  /** Returns the sorted names in the directory `relativePath`; none if it is missing or outside the input directory. */
  listDirectory(relativePath: string): string[];
  /** Returns whether `relativePath` exists and is inside the input directory. */
  canAccess(relativePath: string): boolean;
  /** Returns what `create` returned for `key` in this import, so that a directory is scanned only once. */
  getCached<Value>(key: string, create: () => Value): Value;
}

/** A value that many records refer to. They should all use the same object, so that it is processed once. */
export interface SharedValue {
  value: unknown;
  text: string;
}

/** The record of one run, before it is parsed. */
export interface RawRunRecord {
  location: string;
  /** The first argument of `Importer.parse`. */
  value: unknown;
  /** Their values are the second argument of `Importer.parse`. */
  shared?: SharedValue[];
  /** The source text of `value`. If it is omitted, as for a record built from several files, `value` is serialized. */
  text?: string | Uint8Array;
  /** The experiment name to use if the source has none. Defaults to the file name. */
  inferred_run?: string;
  /** The published snapshot that contains this record. */
  snapshot?: ImportedSnapshot;
}

export interface ImportedSnapshot {
  name: string;
  published_at: string | null;
}

export interface ImportedRun {
  kind: "run";
  file: string;
  trajectory: Trajectory;
  source: SourceRecord;
  inferred_run: string;
  snapshot?: ImportedSnapshot;
}

export type ImportEvent =
  | ImportedRun
  | { kind: "rejected"; file: string; reason: string }
  /** A file in an input directory that is in no supported format. */
  | { kind: "unrelated"; file: string };
