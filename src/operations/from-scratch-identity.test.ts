// Property test of run identity: the runs of an archive depend on what its files now say, not on how they got there.
import { cpSync, mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { doctor, importRuns, listRuns, merge, openArchive } from "rescore";
import { expect, test, vi } from "vitest";
import { createWorkspace } from "../test-support.ts";

const FILE_COUNT = 3;
const SHARD_COUNT = 3;
const TASKS = ["a", "b", "c"];

/** The files are seeds of anonymous outcomes, outcomes with a trial, or transcripts with an ID. */
const ROW_FACTORIES = {
  anonymous: () => ({}),
  numbered: (fileIndex) => ({ trial: fileIndex }),
  transcript: (fileIndex, task) => ({ id: `${task}${fileIndex}`, messages: [{ role: "user", content: task }] }),
};

const fileArbitrary = fc.nat(FILE_COUNT - 1);
const shardArbitrary = fc.nat(SHARD_COUNT - 1);
const stepArbitrary = fc.oneof(
  { weight: 3, arbitrary: fc.record({ flip: fc.constantFrom(...TASKS), file: fileArbitrary }) },
  { weight: 1, arbitrary: fc.record({ drop: fc.constantFrom(...TASKS), file: fileArbitrary }) },
  { weight: 2, arbitrary: fc.record({ relocate: fc.constantFrom("copy", "move"), file: fileArbitrary }) },
  { weight: 1, arbitrary: fc.record({ file: fileArbitrary }) },
);

function createFile(kind, fileIndex) {
  // The last task is the file's own, so that no seed is an excerpt of another.
  const rows = [...TASKS, `own${fileIndex}`].map((task) => ({
    run: "base",
    task_id: task,
    passed: true,
    ...ROW_FACTORIES[kind](fileIndex, task),
  }));
  return { name: `seed${fileIndex}/runs.jsonl`, rows };
}

/** Applies `step` to `file`, and returns the path and the options of the import that follows it. */
function applyStep(workspace, file, step, stepIndex) {
  if (step.relocate) {
    const name = `${step.relocate}${stepIndex}/runs.jsonl`;
    const [from, to] = [file.name, name].map((path) => join(workspace.directory, path));
    mkdirSync(dirname(to));
    (step.relocate === "copy" ? cpSync : renameSync)(from, to);
    file.name = name;
    return [to, {}];
  }
  const row = file.rows.find(({ task_id }) => task_id === step.flip);
  if (row) row.passed = !row.passed;
  file.rows = file.rows.filter(({ task_id }) => task_id !== step.drop);
  return [workspace.write(file.name, file.rows), step.drop ? { as: "correction" } : {}];
}

const describeRuns = (archive) =>
  [...listRuns(archive)].map(({ task, trial, recorded }) => `${task} ${trial} ${recorded}`).sort();
const describeFiles = (files) =>
  files
    .flatMap(({ rows }) => rows.map((row) => `${row.task_id} ${row.trial ?? null} ${row.passed ? "pass" : "fail"}`))
    .sort();

test("after moves, copies, corrections and merges in any order, the runs are those of the final files", async () => {
  const property = fc.asyncProperty(
    fc.constantFrom(...Object.keys(ROW_FACTORIES)),
    fc.array(fc.tuple(stepArbitrary, shardArbitrary), { minLength: 3, maxLength: 10 }),
    fc.shuffledSubarray([0, 1, 2], { minLength: SHARD_COUNT }),
    async (kind, steps, mergeOrder) => {
      const workspace = createWorkspace();
      const open = (name) => openArchive(join(workspace.directory, `${name}.db`));
      const [single, merged, ...shards] = ["single", "merged", 0, 1, 2].map(open);
      const files = Array.from({ length: FILE_COUNT }, (_, index) => createFile(kind, index));
      const initialSteps = files.map((_, index) => [{ file: index }, index]);
      for (const [stepIndex, [step, shardIndex]] of [...initialSteps, ...steps].entries()) {
        const [path, options] = applyStep(workspace, files[step.file], step, stepIndex);
        vi.setSystemTime(Date.now() + 1000);
        for (const archive of [single, shards[shardIndex]]) await importRuns(archive, [path], options);
        if (stepIndex >= FILE_COUNT) expect(describeRuns(single)).toEqual(describeFiles(files));
      }
      merge(
        merged,
        [...mergeOrder, mergeOrder[0]].map((index) => shards[index].path),
      );
      expect(describeRuns(merged)).toEqual(describeFiles(files));
      merge(single, [merged.path]);
      expect(describeRuns(single)).toEqual(describeFiles(files));
      expect(doctor(merged).problems).toEqual([]);
      for (const archive of [single, merged, ...shards]) archive.close();
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 10 }).finally(vi.useRealTimers);
});
