import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { createZip } from "../../../bench/zip.ts";
import { getCalls, readFiles } from "../read-test-support.ts";

const HEADER = {
  version: 2,
  status: "success",
  eval: {
    task: "sums",
    task_id: "T",
    model: "m",
    model_args: { api_key: "hidden" },
    created: "2026-01-01T00:00:00-04:00",
    config: { message_limit: 9 },
  },
  plan: { steps: [{ solver: "react" }], config: { temperature: 0 } },
};
const MESSAGES = [
  { role: "user", content: "attachment://0" },
  {
    role: "assistant",
    content: [{ type: "reasoning", reasoning: "Hm." }],
    tool_calls: [{ id: "c", function: "add", arguments: { a: 1 } }],
  },
  { role: "tool", tool_call_id: "c", function: "add", content: "", error: { type: "timeout", message: "Too slow." } },
  { role: "assistant", content: "2" },
];
const SAMPLE_SUMMARY = {
  id: 7,
  epoch: 2,
  scores: { match: { value: "C" } },
  output: { choices: [{ stop_reason: "stop" }] },
  model_usage: {
    m: { input_tokens: 10, input_tokens_cache_read: 20, output_tokens: 3, total_tokens: 33 },
    judge: { input_tokens: 500 },
  },
};
const SAMPLE = { ...SAMPLE_SUMMARY, metadata: { level: "easy" }, messages: MESSAGES, attachments: { 0: "1 + 1?" } };

const createEntry = (name, value) => ({ name, content: JSON.stringify(value) });

/** Encodes `content` as a zstd frame that has no declared size and one uncompressed block. */
function encodeZstd(content) {
  const frameHeader = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x58, 0, 0, 0]);
  frameHeader.writeUIntLE(content.length * 8 + 1, 6, 3);
  return { method: 93, bytes: Buffer.concat([frameHeader, Buffer.from(content)]) };
}

const toZstdEntry = (entry) => ({ ...entry, packed: encodeZstd(entry.content) });

const HEADER_ENTRY = createEntry("header.json", HEADER);
const SAMPLE_ENTRY = createEntry("samples/7_epoch_2.json", SAMPLE);
const CHUNK_ENTRIES = Object.entries({
  sample: {
    ...SAMPLE_SUMMARY,
    message_refs: [
      [0, 1],
      [2, 5],
    ],
  },
  metadata: SAMPLE.metadata,
  "messages/2": MESSAGES.slice(1),
  "messages/0": [MESSAGES[0], { role: "user", content: "Only a grader saw this." }],
  "events/stats": {},
  "attachments/0": ["1 + 1?"],
}).map(([name, value]) => createEntry(`samples/7_epoch_2/${name}.json`, value));

test.each([
  ["a JSON log", "log.json", JSON.stringify({ ...HEADER, samples: [SAMPLE], reductions: [] }, null, 2)],
  [
    "deflate entries",
    "log.eval",
    createZip([SAMPLE_ENTRY, createEntry("summaries.json", [SAMPLE_SUMMARY]), HEADER_ENTRY]),
  ],
  ["zstd entries", "log.eval", createZip([SAMPLE_ENTRY, HEADER_ENTRY].map(toZstdEntry))],
  ["chunked entries", "log.eval", createZip([HEADER_ENTRY, ...CHUNK_ENTRIES])],
  [
    "a log that is still being written",
    "renamed",
    createZip([createEntry("_journal/start.json", HEADER), SAMPLE_ENTRY]),
  ],
  ["duplicate entries", "log.eval", createZip([createEntry(SAMPLE_ENTRY.name, { id: 7 }), SAMPLE_ENTRY, HEADER_ENTRY])],
  ["a gzipped log", "log.eval.gz", gzipSync(createZip([SAMPLE_ENTRY, HEADER_ENTRY]))],
])("imports the same sample from %s", async (_, fileName, content) => {
  const { runs, rejected, stored } = await readFiles({ [fileName]: content });
  expect(rejected).toEqual([]);
  expect(runs).toMatchObject([
    {
      id: "T:7:2",
      suite: "sums",
      task: { id: "7", attributes: { level: "easy" } },
      trial: 2,
      config: { model: "m", agent: "react", temperature: 0, message_limit: 9 },
      ran_at: "2026-01-01T04:00:00.000Z",
      turns: [{ text: "1 + 1?" }, { reasoning: "Hm." }, { turn: 3, text: "2" }],
      stop: { kind: "finished" },
      usage: { input_tokens: 30, output_tokens: 3, cost_usd: null },
      recorded: { outcome: "pass", checks: [{ name: "match", passed: true }] },
    },
  ]);
  expect(getCalls(runs[0])).toMatchObject([{ name: "add", arguments: { a: 1 }, result: "Too slow.", error: true }]);
  expect(stored[0]).not.toContain("hidden");
});

test.each([
  ['{"a": {"value": "I"}}', "fail"],
  ['{"a": {"value": "P"}}', "fail"],
  ['{"a": {"value": true}, "b": {"value": "I"}}', "pass"],
  ['{"a": {"value": "Yes"}}', "pass"],
  ['{"a": {"value": "1.0"}}', undefined],
  ['{"a": {"value": {"x": "C", "y": 0}}}', "fail"],
  ['{"a": {"value": NaN}}', undefined],
  ['{"a": {"value": 7}}', undefined],
  ['{"a": {"value": "constructor"}}', undefined],
  ["{}", undefined],
])("records the scores %s as %s", async (scoresJson, expectedOutcome) => {
  const { runs } = await readFiles({
    "log.json": `${JSON.stringify(HEADER).slice(0, -1)}, "samples": [{"id": 1, "scores": ${scoresJson}}]}`,
  });
  expect(runs[0].recorded?.outcome).toBe(expectedOutcome);
});

test.each([
  [{ limit: { type: "token" } }, "limit"],
  [{ limit: { type: "operator" } }, "interrupted"],
  [{ error: { message: "KeyError('x')" } }, "crash"],
])("classifies the stop of a sample with %j as %s", async (overrides, kind) => {
  const { runs } = await readFiles({ "log.json": { ...HEADER, samples: [{ ...SAMPLE, ...overrides }] } });
  expect(runs).toMatchObject([{ stop: { kind } }]);
});

test("rejects an entry that is malformed or exceeds its declared size, and imports the others", async () => {
  const oversizedContent = " ".repeat(5000);
  const gzipHeaderLength = 10;
  const deflated = { method: 8, bytes: gzipSync(oversizedContent).subarray(gzipHeaderLength) };
  const invalidEntries = [
    { name: "samples/1_epoch_1.json", content: '{"id": ' },
    { name: "samples/2_epoch_1.json", content: "{}", packed: deflated },
    { name: "samples/3_epoch_1.json", content: "{}", packed: encodeZstd(oversizedContent) },
  ];
  const { runs, rejected } = await readFiles({
    "log.eval": createZip([...invalidEntries, SAMPLE_ENTRY, HEADER_ENTRY]),
  });
  expect(runs).toHaveLength(1);
  expect(rejected).toEqual([
    expect.stringContaining("log.eval: samples/1_epoch_1.json: malformed JSON"),
    expect.stringContaining("log.eval: samples/2_epoch_1.json: cannot be decompressed"),
    expect.stringContaining("log.eval: samples/3_epoch_1.json: cannot be decompressed"),
  ]);
});

test("rejects a truncated zip file", async () => {
  const { rejected } = await readFiles({ "log.eval": createZip([SAMPLE_ENTRY, HEADER_ENTRY]).subarray(0, 200) });
  expect(rejected).toEqual([expect.stringMatching(/^log.eval: truncated or invalid zip file/)]);
});
