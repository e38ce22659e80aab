// Mutates the synthetic files in each fixtures/FORMAT directory. To cover a new format, add its directory.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { createWorkspace } from "../test-support.ts";
import { FORMAT_NAMES } from "./index.ts";
import { readPaths } from "./read-test-support.ts";

const FIXTURES_DIRECTORY = fileURLToPath(new URL("fixtures", import.meta.url));
const TYPE_KEYS = ["type", "kind", "role", "part_kind", "action", "observation", "from"];
const UNKNOWN_TYPE = "hologram";
const HIDDEN_TOOL = "hidden_tool";

/** Returns the JSON values of a file and a function that serializes them, or undefined if it is not JSON. */
function parseFixture(text) {
  try {
    const root = JSON.parse(text);
    return { root, serialize: () => JSON.stringify(root) };
  } catch {
    if (!text.startsWith("{")) return undefined;
    const root = text
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    return { root, serialize: () => root.map((line) => `${JSON.stringify(line)}\n`).join("") };
  }
}

/** Yields each type field in `node`, with the object that has it and that object's parent. */
function* findTypeFields(node, parent?, location = "") {
  if (typeof node !== "object" || node === null) return;
  for (const key of TYPE_KEYS) {
    if (typeof node[key] === "string") yield { node, parent, key, location: `${location}/${key}` };
  }
  for (const [key, child] of Object.entries(node)) yield* findTypeFields(child, node, `${location}/${key}`);
}

/** Returns the calls and messages in `directory`, and whether the import reports that something was not read. */
async function readTranscripts(directory) {
  const { runs, events, rejected, unrelated } = await readPaths(directory);
  const turns = runs.flatMap((run) => run.turns);
  const contents = turns.flatMap(({ text, calls }) => [text, ...calls.map((call) => `call ${call.name}`)]);
  const unread = runs.flatMap((run) => run.unread ?? []).filter((entry) => entry.affects_transcript);
  return {
    formats: [...new Set(events.map((event) => event.source.format))],
    contents: contents.filter(Boolean),
    serializedTurns: JSON.stringify(turns),
    reportCount: unread.length + rejected.length + unrelated.length,
  };
}

test("every format has a fixture", () => {
  expect(readdirSync(FIXTURES_DIRECTORY).sort()).toEqual(FORMAT_NAMES.toSorted());
});

test.each(readdirSync(FIXTURES_DIRECTORY))(
  "an unknown type in %s never loses a call or a message unreported",
  async (format) => {
    const { directory } = createWorkspace();
    cpSync(join(FIXTURES_DIRECTORY, format), directory, { recursive: true });
    const original = await readTranscripts(directory);
    expect(original).toMatchObject({ formats: [format], reportCount: 0 });
    const failures = [];
    const entries = readdirSync(directory, { recursive: true, withFileTypes: true });
    for (const entry of entries.filter((candidate) => candidate.isFile())) {
      const path = join(entry.parentPath, entry.name);
      const bytes = readFileSync(path);
      const fixture = parseFixture(bytes.toString());
      if (!fixture) continue;
      const readMutation = () => {
        writeFileSync(path, fixture.serialize());
        return readTranscripts(directory);
      };
      for (const { node, parent, key, location } of [...findTypeFields(fixture.root)]) {
        const type = node[key];
        node[key] = UNKNOWN_TYPE;
        const renamed = await readMutation();
        node[key] = type;
        const hasLoss = original.contents.some(
          (content) => !renamed.contents.some((candidate) => candidate.includes(content)),
        );
        if (hasLoss && renamed.reportCount === 0) failures.push(`${entry.name}: renamed ${location}`);
        // An array is part of the transcript if the type of one of its items matters.
        if (!hasLoss || !Array.isArray(parent)) continue;
        const index = parent.indexOf(node) + 1;
        parent.splice(index, 0, { [key]: UNKNOWN_TYPE, name: HIDDEN_TOOL, input: { order_id: "7" } });
        const inserted = await readMutation();
        parent.splice(index, 1);
        const isSilent = inserted.reportCount === 0 && !inserted.serializedTurns.includes(HIDDEN_TOOL);
        if (isSilent) failures.push(`${entry.name}: inserted after ${location}`);
      }
      writeFileSync(path, bytes);
    }
    expect(failures).toEqual([]);
  },
);
