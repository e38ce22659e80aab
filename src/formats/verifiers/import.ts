// Imports the results.jsonl of the verifiers library, one rollout a line.

import { createHash } from "node:crypto";
import { basename, dirname } from "node:path";
import type { Trajectory, Turn } from "../../model/trajectory.ts";
import type { Json, JsonObject } from "../../util/json.ts";
import { parseChatMessages } from "../chat/import.ts";
import { parseNumberField, requireObject } from "../fields.ts";
import type { Importer, RecordError, SourceFile } from "../importer.ts";
import { Counter } from "../shared/collections.ts";
import {
  createChatTrajectory,
  createTaskFromId,
  getToolNames,
  pickSamplingSettings,
  toRecordedVerdict,
} from "../shared/harness.ts";
import { readJsonPart, toSharedValues } from "../shared/json-parts.ts";
import { createUsage } from "../shared/usage.ts";
import { asCount, asId, asObject, asObjects, asString, getPath } from "../shared/values.ts";
import { isRecordError } from "../source/parse.ts";
import { parseTime } from "../time.ts";
import { classifyRollout } from "./stop.ts";

const METADATA_FILE_NAME = "metadata.json";
/** Matches the numeric columns that are not the value of a reward function. */
const NON_SCORE_COLUMN = /^(?:id|example_id|answer|reward)$|_ms$/;

export const verifiersImporter: Importer = {
  name: "verifiers",
  detect: ({ samples }) => asObjects(samples).some((row) => "prompt" in row && "completion" in row && "reward" in row),
  listCompanionPaths: () => [METADATA_FILE_NAME],
  async *read(file) {
    const errors: RecordError[] = [];
    const metadata = toSharedValues(await readMetadata(file, errors)) ?? [];
    yield* errors;
    const rolloutCounts = new Counter();
    for await (const record of file.readRecords()) {
      if (isRecordError(record)) {
        yield record;
        continue;
      }
      // Two rollouts of an example can be identical, so each needs its trial number.
      const trial = rolloutCounts.increment(getExampleId(asObject(record.value))) - 1;
      yield { ...record, shared: [...metadata, ...(toSharedValues(trial) ?? [])] };
    }
  },
  parse: parseRollout,
};

/** Returns the settings of the evaluation, from metadata.json or else from the path `ENV--MODEL/RUN_ID/`. */
async function readMetadata(file: SourceFile, errors: RecordError[]): Promise<JsonObject> {
  const metadata = asObject((await readJsonPart(await file.openSibling(METADATA_FILE_NAME), errors))?.value);
  const [environment = null, ...modelParts] = basename(dirname(dirname(file.path))).split("--");
  const isStandardPath = modelParts.length > 0;
  return {
    environment: metadata.env_id ?? metadata.env ?? (isStandardPath ? environment : null),
    model: metadata.model ?? modelParts.join("/"),
    run_id: isStandardPath ? basename(dirname(file.path)) : null,
    date: metadata.date ?? null,
    settings: pickSamplingSettings(metadata.sampling_args),
  };
}

/** Returns the ID of the example in `row`, or a hash of its prompt if it has none. */
function getExampleId({ example_id, id, prompt = null }: JsonObject): string {
  return asId(example_id ?? id) ?? createHash("sha256").update(JSON.stringify(prompt)).digest("hex").slice(0, 12);
}

function parseRollout(value: unknown, [sharedValue, trial]: unknown[]): Trajectory {
  const row = requireObject(value, "rollout");
  const metadata = asObject(sharedValue);
  const exampleId = getExampleId(row);
  const model = asString(metadata.model);
  const stop = classifyRollout(row);
  const reward = parseNumberField(row.reward, "reward") ?? (stop?.kind === "limit" ? false : null);
  const columns = Object.entries({ ...row, ...asObject(row.metrics) });
  const scores = columns.filter(([key, score]) => typeof score === "number" && !NON_SCORE_COLUMN.test(key));
  return createChatTrajectory({
    id: metadata.run_id ? `${metadata.run_id}/${exampleId}/${trial}` : null,
    run: model,
    suite: asString(metadata.environment),
    task: createTaskFromId(exampleId),
    trial: asCount(trial),
    model,
    config: asObject(metadata.settings),
    ran_at: parseTime(metadata.date),
    turns: parseTurns(row),
    tools: getToolNames(row.tool_defs ?? row.oai_tools ?? getPath(row.info, "oai_tools")),
    stop,
    usage: createUsage(getPath(row.token_usage, "input_tokens"), getPath(row.token_usage, "output_tokens"), null),
    recorded: toRecordedVerdict([reward]),
    extra: { scores: Object.fromEntries(scores), answer: row.answer ?? null },
  });
}

function parseTurns({ prompt, completion }: JsonObject): Turn[] {
  const promptMessages = toMessages(prompt, "user");
  const turns = parseChatMessages([...promptMessages, ...toMessages(completion, "assistant")]);
  for (const turn of turns) {
    // After the prompt, the user role is the environment's.
    if (turn.role === "user" && turn.turn >= promptMessages.length) turn.injected = true;
  }
  return turns;
}

/** Returns `value` as chat messages. A string is one message with `role`. */
function toMessages(value: Json | undefined, role: Turn["role"]): Json[] {
  if (typeof value === "string") return [{ role, content: value }];
  return [value ?? []].flat();
}
