import { Option } from "commander";
import { type StreamedDiffResult, streamDiff } from "../../operations/diff.ts";
import { formatCount } from "../blocks.ts";
import { defineCommand } from "../command.ts";
import { buildDiffBlocks, buildDiffTables } from "../diff-blocks.ts";
import { parseNonNegativeInteger } from "../flags.ts";

type Gate = "pass-to-fail" | "any";

/** A longer list of changes is read from the archive again when it is printed. */
const MAX_RETAINED_COUNT = 20_000;

export default defineCommand<{ failOn?: Gate; limit: number }>({
  archive: "read",
  filters: true,
  tasks: true,
  formats: "csv",
  configure(command) {
    command
      .argument("<from>", "a selector, such as recorded or preflight@1")
      .argument("<to>", "a second selector, such as recorded+preflight or preflight@2")
      .addOption(
        new Option("--fail-on <change>", "exit 1 on a pass that became a fail or an error, or on any change").choices([
          "pass-to-fail",
          "any",
        ]),
      )
      .option("--limit <n>", "print at most this many of each list", parseNonNegativeInteger, 50);
  },
  async run({ archive, args: [from = "", to = ""], flags, scope, warn }) {
    const result = await streamDiff(archive, from, to, scope, MAX_RETAINED_COUNT);
    const gateFailure = flags.failOn && describeGateFailure(flags.failOn, result);
    for (const note of result.notes) warn(note);
    if (gateFailure) warn(`--fail-on ${flags.failOn}: ${gateFailure}`);
    return {
      data: result,
      blocks: () => buildDiffBlocks(result, flags.limit),
      csv: () => buildDiffTables(result),
      exitCode: gateFailure ? 1 : 0,
    };
  },
});

/**
 * Returns why a diff fails `gate`, or an empty string if it passes. Errors, missing verdicts and stale verdicts fail
 * too, so that a grader that crashed or was not run cannot pass the gate.
 */
function describeGateFailure(gate: Gate, result: StreamedDiffResult): string {
  const { flips, other_changes, unpaired, regrade, b } = result;
  const changedCount =
    gate === "any"
      ? flips.length + other_changes.length
      : result.pass_to_fail + countItems(other_changes, ({ from, to }) => from === "pass" && to === "error");
  const missingCount = countItems(unpaired, ({ only_in }) => only_in === "a");
  const reasons: string[] = [];
  if (changedCount > 0) reasons.push(`${formatCount(changedCount, "verdict")} changed`);
  if (missingCount > 0) reasons.push(`${b} has no verdict for ${formatCount(missingCount, "run")}`);
  if (regrade > 0) reasons.push(`${formatCount(regrade, "run")} must be re-graded first`);
  return reasons.join("; ");
}

function countItems<Item>(items: Iterable<Item>, isCounted: (item: Item) => boolean): number {
  let count = 0;
  for (const item of items) if (isCounted(item)) count++;
  return count;
}
