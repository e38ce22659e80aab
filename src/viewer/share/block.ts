import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { maskDeep } from "../../util/mask.ts";
import { type BlockItems, encodeBlock } from "./format.ts";

/** A block up to this length stays uncompressed, so that the user can read and search the file before sharing it. */
const MAX_UNCOMPRESSED_LENGTH = 100_000;
const ITEMS_PER_BLOCK = 5000;
/** With an output buffer this large, the thread pool compresses a block without waiting for the event loop. */
const GZIP_OPTIONS = { chunkSize: 2 ** 20 };

/** Returns a script element that holds `items`. All data of a shared file passes through here, so it is masked here. */
function renderBlock(name: string, items: unknown[]): Promise<string> | string {
  const text = encodeBlock(maskDeep(items), name.startsWith("conversations-"));
  const renderElement = (type: string, content: string): string =>
    `<script type="application/${type}" data-block="${name}">${content}</script>\n`;
  if (text.length <= MAX_UNCOMPRESSED_LENGTH) return renderElement("jsonl", text.replaceAll("<", "\\u003c"));
  return promisify(gzip)(text, GZIP_OPTIONS).then((bytes) => renderElement("gzip", bytes.toString("base64")));
}

/**
 * Returns the markup of the list `name`. It encodes `items` one block at a time and before it returns, so the list is
 * never copied whole. Only the compression is asynchronous.
 */
export async function renderBlocks<Name extends keyof BlockItems>(
  name: Name,
  items: Iterable<BlockItems[Name]>,
): Promise<string> {
  const blocks: (Promise<string> | string)[] = [];
  const pendingItems: unknown[] = [];
  for (const item of items) {
    pendingItems.push(item);
    if (pendingItems.length === ITEMS_PER_BLOCK) blocks.push(renderBlock(name, pendingItems.splice(0)));
  }
  if (pendingItems.length > 0) blocks.push(renderBlock(name, pendingItems));
  return (await Promise.all(blocks)).join("");
}
