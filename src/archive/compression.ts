import { promisify } from "node:util";
import {
  type BrotliOptions,
  brotliCompress,
  brotliCompressSync,
  brotliDecompress,
  brotliDecompressSync,
  constants,
} from "node:zlib";

function getBrotliOptions(byteCount: number): BrotliOptions {
  return {
    // A large chunk avoids an event loop iteration for every 16 KiB of output.
    chunkSize: Math.max(1024, byteCount >> 1),
    // Quality 1 compresses as fast as the importers parse.
    params: { [constants.BROTLI_PARAM_QUALITY]: 1, [constants.BROTLI_PARAM_SIZE_HINT]: byteCount },
  };
}

/** Compresses `bytes` on the libuv thread pool. */
export function compress(bytes: Uint8Array): Promise<Buffer> {
  return promisify(brotliCompress)(bytes, getBrotliOptions(bytes.length));
}

export function compressSync(bytes: Uint8Array): Buffer {
  return brotliCompressSync(bytes, getBrotliOptions(bytes.length));
}

function getDecompressionOptions(byteCount: number): BrotliOptions {
  return { chunkSize: Math.min(Math.max(16_384, byteCount * 32), 2 ** 21) };
}

/** Decompresses `bytes` on the libuv thread pool. */
export function decompress(bytes: Uint8Array): Promise<Buffer> {
  return promisify(brotliDecompress)(bytes, getDecompressionOptions(bytes.length));
}

export function decompressSync(bytes: Uint8Array): Buffer {
  return brotliDecompressSync(bytes, getDecompressionOptions(bytes.length));
}
