import { dirname, resolve } from "node:path";
import { InputError } from "../../util/errors.ts";
import type { JsonRecord, RecordError, SourceFile } from "../importer.ts";
import { type Content, openContent, readWholeContent } from "./bytes.ts";
import type { InputRoot, ResolvedPath } from "./input-root.ts";
import { MAX_RECORD_BYTES, TOO_LARGE } from "./limits.ts";
import { isRecordError, parseRecord } from "./parse.ts";
import { detectLayout, parseSamples } from "./preview.ts";
import { trimWhitespace } from "./scan.ts";
import { splitArrayItems, splitLines, splitMembers, splitObjects } from "./split.ts";

const SPLITTERS = { array: splitArrayItems, object: splitObjects, lines: splitLines, other: splitLines };

/** The file at `path` with `content`. It gives access to no file outside `root`, and to none if that is undefined. */
export class InputFileReader implements SourceFile {
  readonly head: Buffer;
  readonly complete: boolean;
  readonly byteCount: number | undefined;
  readonly chunks: Content["chunks"];
  #layout: SourceFile["layout"] | undefined;
  #samples: unknown[] | undefined;
  #document: JsonRecord | null | undefined;

  constructor(
    readonly path: string,
    private readonly root: InputRoot | undefined,
    { head, complete, byteCount, chunks }: Content,
  ) {
    this.head = head;
    this.complete = complete;
    this.byteCount = byteCount;
    this.chunks = chunks;
  }

  get layout(): SourceFile["layout"] {
    this.#layout ??= detectLayout(this.head, this.path);
    return this.#layout;
  }

  get samples(): unknown[] {
    const document = this.#parseDocument();
    this.#samples ??= document ? [document.value] : parseSamples(this.head, this.layout);
    return this.#samples;
  }

  readRecords(): Iterable<JsonRecord> | AsyncIterable<JsonRecord | RecordError> {
    const document = this.#parseDocument();
    return document ? [document] : SPLITTERS[this.layout](this.chunks());
  }

  readMembers(streamedKeys: string[]): ReturnType<SourceFile["readMembers"]> {
    return splitMembers(this.chunks(), streamedKeys);
  }

  async readBytes(): Promise<Buffer> {
    const wholeContent = await readWholeContent(this, MAX_RECORD_BYTES);
    if (!wholeContent) throw new InputError(TOO_LARGE);
    return wholeContent.head;
  }

  async openSibling(relativePath: string, headBytes?: number): Promise<SourceFile | undefined> {
    const siblingPath = resolve(dirname(this.path), relativePath);
    const path = [siblingPath, `${siblingPath}.gz`].find((name) => this.root?.resolvePath(name)?.stats.isFile());
    return path === undefined ? undefined : new InputFileReader(path, this.root, await openContent(path, headBytes));
  }

  canAccess(relativePath: string): boolean {
    return this.#resolvePath(relativePath) !== undefined;
  }

  listDirectory(relativePath: string): string[] {
    const resolved = this.#resolvePath(relativePath);
    return this.root && resolved?.stats.isDirectory()
      ? [...this.root.readDirectory(resolved.realPath).keys()].sort()
      : [];
  }

  getCached<Value>(key: string, create: () => Value): Value {
    return this.root ? this.root.getCached(key, create) : create();
  }

  #resolvePath(relativePath: string): ResolvedPath | undefined {
    return this.root?.resolvePath(resolve(dirname(this.path), relativePath));
  }

  /** Returns the record of a file that is one valid object and fits in `head`, which needs no splitting. */
  #parseDocument(): JsonRecord | null {
    if (this.#document !== undefined) return this.#document;
    const record = this.complete && this.layout === "object" ? parseRecord(trimWhitespace(this.head), "") : null;
    this.#document = record && !isRecordError(record) ? record : null;
    return this.#document;
  }
}
