// Reads the bytes of a file, a pipe or standard input. Content is decompressed, and can be read more than once.
import { randomUUID } from "node:crypto";
import { closeSync, createReadStream, fstatSync, openSync, read, readSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline, Readable } from "node:stream";
import { promisify } from "node:util";
import { createGunzip } from "node:zlib";
import { getErrorMessage, InputError, isInputError } from "../../util/errors.ts";
import { COMPRESSION_RATIO_EXCEEDED, MAX_COMPRESSION_RATIO, MAX_RECORD_BYTES } from "./limits.ts";

const HEAD_BYTES = 2 ** 22;
const CHUNK_BYTES = 2 ** 20;
const ZSTD_MAGIC_NUMBER = 0xfd2fb528;
/** The input that is decompressed at once. It limits how much output is held before the ratio is checked. */
const ZSTD_INPUT_BYTES = 2 ** 12;
const readAsync = promisify(read);

/** The decompressed content of a file, without a byte order mark. */
export interface Content {
  /** The first bytes. */
  head: Buffer;
  /** Whether `head` is the whole content. */
  complete: boolean;
  /** The size of the file, if it is not compressed. */
  byteCount?: number | undefined;
  /** Streams the content from its start. */
  chunks(): AsyncIterable<Buffer>;
}

/**
 * Copies the pipe at `path` (`-` for standard input) to an unlinked temporary file, because some formats need two
 * passes. Returns the file descriptor, which the caller must close.
 */
export async function spoolToTempFile(path: string): Promise<number> {
  const tempPath = join(tmpdir(), `rescore-${randomUUID()}`);
  const descriptor = openSync(tempPath, "wx+", 0o600);
  unlinkSync(tempPath);
  const stream = path === "-" ? process.stdin : createReadStream(path);
  for await (const chunk of stream) writeFileSync(descriptor, chunk);
  return descriptor;
}

/** Reads the first `headBytes` of `source`, which is a path or a file descriptor. A descriptor is left open. */
export async function openContent(source: string | number, headBytes = HEAD_BYTES): Promise<Content> {
  const { fileSize, rawHead } = readRawHead(source, headBytes);
  const head = stripBom(rawHead);
  async function* readChunks(): AsyncIterable<Buffer> {
    yield head;
    if (rawHead.length === headBytes) yield* readFromOffset(source, headBytes);
  }
  const isGzip = rawHead[0] === 0x1f && rawHead[1] === 0x8b;
  if (isGzip) return openCompressedContent(() => decompressGzip(readChunks()), headBytes);
  const isZstd = rawHead.length >= 4 && rawHead.readUInt32LE(0) === ZSTD_MAGIC_NUMBER;
  if (isZstd) return openCompressedContent(() => decompressZstd(readChunks()), headBytes);
  return { head, complete: fileSize <= headBytes, byteCount: fileSize, chunks: readChunks };
}

async function openCompressedContent(chunks: Content["chunks"], headBytes: number): Promise<Content> {
  const headChunks: Buffer[] = [];
  let byteCount = 0;
  try {
    for await (const chunk of chunks()) {
      headChunks.push(chunk);
      byteCount += chunk.length;
      if (byteCount >= headBytes) break;
    }
  } catch (error) {
    // A partial head is enough to detect the format. The error recurs, with its location, when the records are read.
    if (byteCount === 0) throw error;
  }
  return { head: Buffer.concat(headChunks), complete: byteCount < headBytes, chunks };
}

/** Returns a copy of `content` whose head is the whole content, or undefined if that is larger than `maxBytes`. */
export async function readWholeContent(content: Content, maxBytes: number): Promise<Content | undefined> {
  if ((content.byteCount ?? 0) > maxBytes) return undefined;
  const parts: Buffer[] = [];
  let byteCount = 0;
  for await (const chunk of content.chunks()) {
    byteCount += chunk.length;
    if (byteCount > maxBytes) return undefined;
    parts.push(chunk);
  }
  const head = parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
  return { head, complete: true, chunks: content.chunks };
}

function stripBom(bytes: Buffer): Buffer {
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? bytes.subarray(3) : bytes;
}

function readRawHead(source: string | number, headBytes: number): { fileSize: number; rawHead: Buffer } {
  const descriptor = typeof source === "number" ? source : openSync(source, "r");
  try {
    const fileSize = fstatSync(descriptor).size;
    const buffer = Buffer.allocUnsafe(Math.min(fileSize, headBytes));
    const bytesRead = readSync(descriptor, buffer, 0, buffer.length, 0);
    return { fileSize, rawHead: buffer.subarray(0, bytesRead) };
  } finally {
    if (descriptor !== source) closeSync(descriptor);
  }
}

async function* readFromOffset(source: string | number, startOffset: number): AsyncIterable<Buffer> {
  const descriptor = typeof source === "number" ? source : openSync(source, "r");
  try {
    let offset = startOffset;
    while (true) {
      const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
      const { bytesRead } = await readAsync(descriptor, buffer, 0, CHUNK_BYTES, offset);
      if (bytesRead === 0) return;
      offset += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    if (descriptor !== source) closeSync(descriptor);
  }
}

async function* decompressGzip(compressed: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const gunzip = createGunzip({ chunkSize: CHUNK_BYTES });
  let byteCount = 0;
  try {
    for await (const chunk of pipeline(Readable.from(compressed, { highWaterMark: 1 }), gunzip, () => {})) {
      yield byteCount === 0 ? stripBom(chunk) : chunk;
      byteCount += chunk.length;
      const maxBytes = Math.max(MAX_RECORD_BYTES, gunzip.bytesWritten * MAX_COMPRESSION_RATIO);
      if (byteCount > maxBytes) throw new InputError(COMPRESSION_RATIO_EXCEEDED);
    }
  } catch (error) {
    throw isInputError(error) ? error : new InputError(`corrupt gzip data: ${getErrorMessage(error)}`);
  }
}

async function* decompressZstd(compressed: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const { Decompress } = await import("fzstd");
  const blocks: Buffer[] = [];
  let inputByteCount = 0;
  let byteCount = 0;
  const decompressor = new Decompress((block) => {
    if (block.length > 0) blocks.push(byteCount === 0 ? stripBom(Buffer.from(block)) : Buffer.from(block));
    byteCount += block.length;
    const maxBytes = Math.max(MAX_RECORD_BYTES, inputByteCount * MAX_COMPRESSION_RATIO);
    if (byteCount > maxBytes) throw new InputError(COMPRESSION_RATIO_EXCEEDED);
  });
  try {
    for await (const chunk of compressed) {
      for (let offset = 0; offset < chunk.length; offset += ZSTD_INPUT_BYTES) {
        const input = chunk.subarray(offset, offset + ZSTD_INPUT_BYTES);
        inputByteCount += input.length;
        decompressor.push(input);
        yield* blocks.splice(0);
      }
    }
    decompressor.push(new Uint8Array(0), true);
    yield* blocks;
  } catch (error) {
    throw isInputError(error) ? error : new InputError(`corrupt zstd data: ${getErrorMessage(error)}`);
  }
}
