// node scripts/run.mjs bench/hook.ts LOG: times `rescore hook` on the events of the last quarter of a Claude Code log.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const EVENT_COUNT = 100;
const HOOK_ARGS = ["dist/cli.js", "hook", "--requirements", resolve("examples/requirements/coding-agent")];

/** Returns the hook events that the log line `line` caused. */
function listEvents(line: string): object[] {
  const { type, isSidechain, message, cwd } = JSON.parse(line);
  if (type !== "assistant" || isSidechain) return [];
  return message.content.flatMap(({ type: blockType, id, name, input }: Record<string, unknown>) => {
    if (blockType === "text" && message.stop_reason === "end_turn") return { hook_event_name: "Stop", cwd };
    const call = { hook_event_name: "PreToolUse", cwd, tool_use_id: id, tool_name: name, tool_input: input };
    return blockType === "tool_use" ? call : [];
  });
}

function measureMilliseconds(args: string[], input = "", projectDirectory = ""): number {
  // Node.js 20 parses NODE_EXTRA_CA_CERTS at start-up, which would inflate the time of bare Node.js.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined, CLAUDE_PROJECT_DIR: projectDirectory };
  const start = performance.now();
  const { stdout } = spawnSync(process.execPath, args, { input, env, encoding: "utf8" });
  if (stdout.includes("rescore could not check")) throw new Error(stdout);
  return performance.now() - start;
}

function getPercentile(values: number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1] as number;
}

const lines = readFileSync(process.argv[2] as string, "utf8")
  .trimEnd()
  .split("\n");
const projectDirectory = lines.map((line) => JSON.parse(line).cwd).find(Boolean);
const allEvents = lines.flatMap((line, lineIndex) => listEvents(line).map((event) => ({ event, lineIndex })));
const events = allEvents.filter(({ lineIndex }) => lineIndex >= lines.length * 0.75);
if (events.length === 0) throw new Error(`the last quarter of ${process.argv[2]} has no Claude Code events`);
const directory = mkdtempSync(join(tmpdir(), "rescore-bench-"));
const transcript_path = join(directory, "session.jsonl");
const [bareTimes, hookTimes]: [number[], number[]] = [[], []];
for (let index = 0; index < EVENT_COUNT; index++) {
  const { event, lineIndex } = events[Math.floor((index * events.length) / EVENT_COUNT)] as (typeof events)[number];
  writeFileSync(transcript_path, `${lines.slice(0, lineIndex + 1).join("\n")}\n`);
  bareTimes.push(measureMilliseconds(["-e", "0"]));
  hookTimes.push(measureMilliseconds(HOOK_ARGS, JSON.stringify({ ...event, transcript_path }), projectDirectory));
}
rmSync(directory, { recursive: true });
const bareTime = getPercentile(bareTimes, 50);
for (const percent of [50, 95, 100]) {
  const time = getPercentile(hookTimes, percent);
  console.log(`Percentile ${percent}: ${time.toFixed(0)} ms, ${(time / bareTime).toFixed(1)} times bare Node.js`);
}
