// Detects the format of every input file before any is imported, because a file may be a companion of another.
import { closeSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import { describeFileError } from "../util/document.ts";
import { MISSING_HEADER } from "./csv/import.ts";
import type { Importer, SourceFile } from "./importer.ts";
import { FORMAT_NAMES, IMPORTERS, isGenericFormat } from "./registry.ts";
import { detectAgentLog } from "./shared/agent-log.ts";
import { type Content, openContent, readWholeContent, spoolToTempFile } from "./source/bytes.ts";
import { InputFileReader } from "./source/file.ts";
import { InputRoot, OUTSIDE_ROOT } from "./source/input-root.ts";
import { MAX_DETECTION_BYTES } from "./source/limits.ts";
import { formatRecordError, isRecordError } from "./source/parse.ts";
import { parseSamples } from "./source/preview.ts";
import { skipWhitespace } from "./source/scan.ts";
import { type WalkEntry, walkDirectory } from "./source/walk.ts";

/** A path argument of the import. */
interface InputPath {
  /** The path as the user wrote it. */
  argument: string;
  /** The directory outside which nothing may be read. A pipe or a missing path has none. */
  root?: InputRoot;
  isDirectory: boolean;
  /** For a pipe, the file descriptor of its temporary copy. */
  descriptor?: number;
}

/** A file to import. Keep it small: a directory may have a million. With no `importer` or `error`, it is skipped. */
export interface InputFile {
  inputPath: InputPath;
  path: string;
  importer: Importer | undefined;
  error: string | undefined;
}

const MAX_CACHE_BYTES = 56 * 2 ** 20;
/** The memory that is counted for a cached file, however small it is. */
const MIN_CACHE_ENTRY_BYTES = 2 ** 15;
export const FILES_PER_EVENT_LOOP_TURN = 20;
const RUN_FILE_EXTENSION = /\.(?:json|jsonl|ndjson|traj|eval)(?:\.gz|\.zst)?$/i;
const JSON_EXTENSION = /\.(?:json|jsonl|ndjson|traj)(?:\.gz|\.zst)?$/i;
const GIT_LFS_POINTER = "version https://git-lfs.github.com/spec/";
const CSV_EXTENSION = /\.[ct]sv(?:\.gz|\.zst)?$/i;

/** Returns the path of a file in terms of its path argument, for messages. */
export function getDisplayPath({ inputPath, path }: InputFile): string {
  const { argument, root, isDirectory } = inputPath;
  return isDirectory && root ? join(argument, path.slice(root.path.length)) : argument;
}

function createInputFile(inputPath: InputPath, path: string, error?: string): InputFile {
  return { inputPath, path, importer: undefined, error };
}

/** The files of one import, each with its importer. */
export class ImportPlan {
  /** The path arguments that are directories. */
  readonly directories: InputPath[] = [];
  private readonly filesByPath = new Map<string, InputFile>();
  /** Maps each companion path to the file whose importer reads it. */
  private readonly ownersByCompanionPath = new Map<string, InputFile>();
  /** Maps a file to the other directory arguments that contain it or one of its companions. */
  private readonly overlappingDirectories = new Map<InputFile, Set<InputPath>>();
  /** The content that detection read, so that the first files are not read twice. */
  private readonly contentCache = new Map<string, Content>();
  /** Files that were detected from their whole content. Their importers must get the same preview. */
  private readonly fullyReadPaths = new Set<string>();
  private readonly rootsByPath = new Map<string, InputRoot>();
  private readonly tempDescriptors: number[] = [];
  private remainingCacheBytes = MAX_CACHE_BYTES;
  private visitedFileCount = 0;

  /** `requestedImporter` is the importer of the `--format` option. */
  constructor(private readonly requestedImporter: Importer | undefined) {}

  /** Adds the file, directory or pipe at `argument`. An error is recorded on the file and not thrown. */
  async addPath(argument: string): Promise<void> {
    try {
      const stats = argument === "-" ? undefined : statSync(argument);
      if (stats?.isDirectory()) {
        await this.addDirectory({ argument, root: this.getRoot(argument), isDirectory: true });
      } else if (stats?.isFile()) {
        const root = this.getRoot(dirname(resolve(argument)));
        await this.addFile({ argument, root, isDirectory: false }, join(root.path, basename(argument)));
      } else {
        const descriptor = await spoolToTempFile(argument);
        this.tempDescriptors.push(descriptor);
        await this.addFile({ argument, isDirectory: false, descriptor }, argument);
      }
    } catch (error) {
      const inputPath = { argument, isDirectory: false };
      this.filesByPath.set(argument, createInputFile(inputPath, argument, describeFileError(error)));
    }
  }

  /** Returns the path arguments that contain `input` or one of its companions. */
  getInputPaths(input: InputFile): InputPath[] {
    return [input.inputPath, ...(this.overlappingDirectories.get(input) ?? [])];
  }

  /** Removes all files from the plan, and returns those that are not companions. */
  takeFiles(): InputFile[] {
    const files = [...this.filesByPath.values()].filter(({ path }) => !this.findOwner(path));
    this.filesByPath.clear();
    this.ownersByCompanionPath.clear();
    return files;
  }

  async openFile({ inputPath, path }: InputFile): Promise<SourceFile> {
    let content = this.contentCache.get(path) ?? (await openContent(inputPath.descriptor ?? path));
    this.contentCache.delete(path);
    if (!content.complete && this.fullyReadPaths.has(path)) {
      content = (await readWholeContent(content, MAX_DETECTION_BYTES)) ?? content;
    }
    return new InputFileReader(path, inputPath.root, content);
  }

  close(): void {
    for (const descriptor of this.tempDescriptors) closeSync(descriptor);
  }

  private getRoot(directory: string): InputRoot {
    const realPath = realpathSync.native(directory);
    const root = this.rootsByPath.get(realPath) ?? new InputRoot(realPath);
    this.rootsByPath.set(realPath, root);
    return root;
  }

  private async addDirectory(directory: InputPath & { root: InputRoot }): Promise<void> {
    this.directories.push(directory);
    for (const entry of walkDirectory(directory.root)) {
      const { path } = entry;
      this.visitedFileCount++;
      // Detection reads synchronously, so signals and timers need a turn of the event loop.
      if (this.visitedFileCount % FILES_PER_EVENT_LOOP_TURN === 0) await setImmediate();
      if (entry.isFile) await this.addFile(directory, path);
      else this.filesByPath.set(path, createInputFile(directory, path, describeUnreadableEntry(entry)));
      const owner = this.findOwner(path) ?? (this.filesByPath.get(path) as InputFile);
      if (owner.inputPath === directory) continue;
      const directories = this.overlappingDirectories.get(owner) ?? new Set<InputPath>();
      this.overlappingDirectories.set(owner, directories.add(directory));
    }
  }

  private async addFile(inputPath: InputPath, path: string): Promise<void> {
    const existing = this.filesByPath.get(path);
    if (existing?.importer || existing?.error || this.findOwner(path)) return;
    const input = createInputFile(inputPath, path);
    this.filesByPath.set(path, input);
    try {
      const { file, importer } = await this.detectFormat(input);
      input.importer = importer;
      if (!importer) {
        input.error = await describeUndetectedFile(file, inputPath);
        return;
      }
      this.cacheContent(file);
      for (const relativePath of (await importer.listCompanionPaths?.(file)) ?? []) {
        if (file.canAccess(relativePath)) this.ownersByCompanionPath.set(resolve(dirname(path), relativePath), input);
      }
    } catch (error) {
      input.error = describeFileError(error);
    }
  }

  /** Detects the format of `input` from its head, or from its whole content if the head is inconclusive. */
  private async detectFormat(input: InputFile): Promise<{ file: SourceFile; importer: Importer | undefined }> {
    const file = await this.openFile(input);
    const importer = this.findImporter(file, input.inputPath);
    const isInconclusive = file.layout === "object" && !file.complete && (!importer || isGenericFormat(importer));
    const wholeContent = isInconclusive && (await readWholeContent(file, MAX_DETECTION_BYTES));
    if (!wholeContent) return { file, importer };
    this.fullyReadPaths.add(input.path);
    const wholeFile = new InputFileReader(input.path, input.inputPath.root, wholeContent);
    return { file: wholeFile, importer: this.findImporter(wholeFile, input.inputPath) };
  }

  private findImporter(file: SourceFile, inputPath: InputPath): Importer | undefined {
    const { requestedImporter } = this;
    if (!requestedImporter) return detectFromFirstLine(file) ?? IMPORTERS.find((importer) => importer.detect(file));
    return !inputPath.isDirectory || requestedImporter.detect(file) ? requestedImporter : undefined;
  }

  private cacheContent({ path, head, complete, byteCount, chunks }: SourceFile & Content): void {
    this.remainingCacheBytes -= Math.max(head.length, MIN_CACHE_ENTRY_BYTES);
    if (this.remainingCacheBytes > 0) this.contentCache.set(path, { head, complete, byteCount, chunks });
  }

  /** Returns the other file that lists `filePath`, or a directory above it, as a companion. */
  private findOwner(filePath: string): InputFile | undefined {
    if (this.ownersByCompanionPath.size === 0) return undefined;
    for (let path = filePath; path !== dirname(path); path = dirname(path)) {
      const owner = this.ownersByCompanionPath.get(path);
      if (owner && owner.path !== filePath) return owner;
    }
    return undefined;
  }
}

/** Most logs of coding agents show their format in the first line, so that no other line is parsed twice. */
function detectFromFirstLine({ head, layout }: SourceFile): Importer | undefined {
  return layout === "lines" ? detectAgentLog(parseSamples(head, layout, 1)) : undefined;
}

/** Returns the error message for an entry that is not a readable file, or undefined if it can be skipped. */
function describeUnreadableEntry({ path, error }: WalkEntry): string | undefined {
  if (error) return describeFileError(error);
  return RUN_FILE_EXTENSION.test(path) ? `${OUTSIDE_ROOT}; pass its path as an argument to import it` : undefined;
}

/** Returns the error message for a `file` that no importer detected, or undefined if it can be skipped. */
async function describeUndetectedFile(file: SourceFile, inputPath: InputPath): Promise<string | undefined> {
  if (!inputPath.isDirectory) {
    return (await findContentError(file)) ?? `not in a supported format (${FORMAT_NAMES.join(", ")})`;
  }
  // JSON with comments is a configuration file, such as tsconfig.json, and not a malformed run.
  const hasComments = (): boolean => /^[ \t]*\/[/*]/m.test(file.head.toString("latin1", 0, 4096));
  return RUN_FILE_EXTENSION.test(file.path) && file.complete && !hasComments() ? findContentError(file) : undefined;
}

/** Returns an error message if `file` is empty or malformed. */
async function findContentError(file: SourceFile): Promise<string | undefined> {
  const { head, layout, path } = file;
  if (skipWhitespace(head, 0) === head.length) return "the file is empty";
  if (head.subarray(0, 64).includes(GIT_LFS_POINTER)) return "the file is a Git LFS pointer; run `git lfs pull`";
  if (file.complete && /^\s*\[\s*\]\s*$/.test(head.toString("latin1", 0, 64))) return "the file contains no runs";
  if (CSV_EXTENSION.test(path)) return `${MISSING_HEADER}, or the file is not UTF-8`;
  if (layout === "other" && !JSON_EXTENSION.test(path)) return undefined;
  for await (const firstRecord of file.readRecords()) {
    return isRecordError(firstRecord) ? formatRecordError(firstRecord) : undefined;
  }
  return undefined;
}
