// The page must show the states, figures and warnings that the CLI gives.
import { readProject } from "rescore";
import { describe, expect, test } from "vitest";
import { createWorkspace } from "../test-support.ts";
import { expectPolled, PAGE_KINDS, useChromium } from "./browser.test-support.ts";
import { createGradedWorkspace, createRequirements, createRun, RUNS, startViewer } from "./test-support.ts";

const openPage = useChromium();

/** Returns a hookdeck results file, published on `day` of August 2026. `rows` are `[task, day of the run, passed]`. */
function createResultsFile(day, rows) {
  const toTimestamp = (dayOfMonth) => `2026-08-${dayOfMonth}T09:00:00Z`;
  const results = rows.map(([task, runDay, passed]) => ({
    experiment: "alpha",
    eval: task,
    passed,
    checks: [],
    ranAt: toTimestamp(runDay),
  }));
  return { schemaVersion: 1, publishedAt: toTimestamp(day), results };
}

describe.each(PAGE_KINDS)("%s", (_, createPageUrl) => {
  test("shows the figures and warnings of `report`, `diff`, `list` and `show`", async () => {
    const workspace = await createGradedWorkspace();
    await workspace.output("invalidate", "--id", "beta-kettle-1", "--reason", "outage");
    const requirementsPath = workspace.write("other.json", createRequirements("get_order"));
    await workspace.grade("preflight", "--requirements", requirementsPath);
    workspace.write("other.json", createRequirements("send_email"));
    const getOutput = async (...args) => (await workspace.output(...args)).replace(/\s+/g, " ");
    const { page, expectTexts, waitForRun } = await openPage(
      await createPageUrl(workspace),
      "grader=preflight&order=name",
    );
    const expectWarnings = async (selector, count, output) => {
      await expectTexts(selector).toHaveLength(count);
      for (const warning of await page.locator(selector).allTextContents()) expect(output).toContain(warning);
    };

    const { groups } = await workspace.json("report", "preflight");
    await expectTexts(".rates .rate").toEqual(groups.map((group) => `${(100 * group.pass_rate).toFixed(1)}%`));
    await expectTexts(".total").toEqual(["In all 57.1%: 4 of 7 graded runs passed, in 2 experiments; 1 left out"]);
    await expectWarnings(".stack .warnings li", 3, await getOutput("report", "preflight"));
    const { rules } = await workspace.json("report", "--by", "rule");
    await expectTexts(".rules td:nth-child(3)").toEqual(rules.map((rule) => String(rule.guarded_calls)));

    await page.getByRole("link", { name: "Diff" }).click();
    await page.getByLabel("from", { exact: true }).selectOption("preflight@1");
    const diff = await workspace.json("diff", "preflight@1", "preflight");
    const counts = [diff.pass_to_pass, diff.pass_to_fail, diff.fail_to_pass, diff.fail_to_fail];
    await expectTexts(".matrix button").toEqual(counts.map(String));
    await expectTexts(".rule-changes li").toEqual([diff.rule_changes[0].description]);
    await expectWarnings(".listing .warnings li", 2, await getOutput("diff", "preflight@1", "preflight"));
    await waitForRun(diff.flips[0].id);
    await expectTexts(".change-reasons").toEqual([`What changed: ${diff.flips[0].because.join("; ")}`]);

    await page.getByRole("link", { name: "Runs" }).click();
    const runs = await workspace.json("list");
    await expectTexts(".run-list small").toEqual(runs.map(({ run, trial }) => `${run} · trial ${trial}`));
    await waitForRun(runs[0].id);
    const { verdicts, state_reason } = await workspace.json("show", runs[0].id);
    await expectTexts(".verdict > header .badge").toEqual([verdicts.recorded.outcome, verdicts.preflight.outcome]);
    const reason = await page.locator(".run .flag").textContent();
    expect(reason.replace(`${workspace.directory}/`, "")).toBe(`needs re-grading ${state_reason}`);
  });

  test("marks retired, unverifiable and low-confidence runs with their reasons, and filters by each", async () => {
    const workspace = createWorkspace();
    const runs = [
      createRun("alpha", "kettle", 0),
      createRun("alpha", "rug", 0),
      createRun("alpha", "lamp", 0),
      createRun("alpha", "vase", 0, { task: { ...createRun("alpha", "vase", 0).task, query: "Where?" } }),
    ];
    const source = `export default {
      name: "tone",
      grade: ({ task }) => ({
        outcome: "pass",
        confidence: { probability: 0.5, low: task.id === "lamp", decided_by: "classifier" },
      }),
    };`;
    const tasks = ["kettle", "lamp", "vase"].map((task) => createRun("alpha", task, 0).task);
    await workspace.output("import", workspace.write("runs.jsonl", runs));
    await workspace.grade(
      workspace.write("tone.mjs", source),
      "--tasks",
      workspace.write("tasks.json", JSON.stringify(tasks)),
    );
    const { page, expectTexts } = await openPage(await createPageUrl(workspace), "grader=tone");
    const cases = [
      ["retired", "rug", /^retired:? its task is not among the current tasks$/],
      ["low-confidence", "lamp", /^low confidence:? .*0\.50/],
    ];
    await expectTexts(".grid .flag-unverifiable").toEqual([
      expect.stringContaining("vase: 1 pass · unverifiable: the"),
    ]);
    await expectTexts(".grid .flag-retired").toEqual([expect.stringContaining("rug: 1 pass · 1 retired: its task")]);
    await expectTexts(".grid .flag-low-confidence").toEqual([expect.stringContaining("lamp: 1 pass · low confidence")]);

    await page.getByRole("link", { name: "Runs" }).click();
    await expectTexts(".run-title").toEqual(["shop/lamp", "shop/kettle", "shop/rug", "shop/vase"]);
    for (const [state, task, pattern] of cases) {
      await page.getByLabel("state").selectOption(state);
      await expectTexts(".run-title").toEqual([`shop/${task}`]);
      await expectTexts(".flag").toEqual([expect.stringMatching(pattern), expect.stringMatching(pattern)]);
    }
    await page.getByLabel("state").selectOption("unverifiable");
    await expectTexts(".run-title").toEqual(["shop/vase"]);
    await expectTexts(".shared-flag").toEqual(["Every listed run is unverifiable: the current task has no query."]);
  });

  test("warns about pooled snapshots, gives the age of a carried row, and names a snapshot diff's sides", async () => {
    const workspace = createWorkspace();
    const first = createResultsFile(13, [
      ["kettle", 13, true],
      ["lamp", 13, true],
    ]);
    const second = createResultsFile(17, [
      ["kettle", 13, true],
      ["lamp", 17, false],
    ]);
    await workspace.output("import", workspace.write("first.json", first), workspace.write("second.json", second));
    const { page, expectTexts } = await openPage(await createPageUrl(workspace));
    const { notes } = await workspace.json("report");
    expect(notes).toEqual([expect.stringContaining("2 imported snapshots all count as trials")]);
    await expectTexts(".warnings li").toContain(notes[0]);
    await expectTexts(".rates .rate").toEqual(["66.7%"]);

    await page.getByRole("link", { name: "Open the latest snapshot" }).click();
    await expectTexts(".rates .rate").toEqual(["50.0%"]);
    await expectTexts(".warnings li").toEqual([]);
    await expectTexts(".grid .flag-carried").toEqual([
      expect.stringContaining("kettle: 1 pass · carried forward: 4 days older"),
    ]);

    const sides = [13, 17].map((day) => `snapshot:2026-08-${day}T09:00:00Z`);
    await page.getByRole("link", { name: "Diff" }).click();
    await page.getByLabel("from", { exact: true }).selectOption(sides[0]);
    await page.getByLabel("to", { exact: true }).selectOption(sides[1]);
    await expectTexts(".counts .caption b").toEqual(sides);
    await expectTexts(".verdict > header b").toEqual(sides.map((side) => `${side} · recorded`));
  });

  test("counts every experiment in the total, not one page of them", async () => {
    const runs = Array.from({ length: 30 }, (_, index) => createRun(`e${index}`, "lamp", 0, { passed: index < 27 }));
    const { expectTexts } = await openPage(await createPageUrl(await createGradedWorkspace(runs)));
    await expectTexts(".rates .rate").toHaveLength(25);
    await expectTexts(".total").toEqual(["In all 90.0%: 27 of 30 graded runs passed, in 30 experiments"]);
  });

  test("warns about a snapshot's missing rows only while that snapshot is selected", async () => {
    const workspace = await createGradedWorkspace();
    await workspace.json("invalidate", "--run", "beta", "--task", "lamp", "--reason", "outage");
    await workspace.json("snapshot", "first", "--grader", "recorded");
    const { page, expectTexts } = await openPage(await createPageUrl(workspace), "grader=snapshot:first");
    await expectTexts(".warnings li").toContainEqual(expect.stringContaining("The snapshot lacks 2 rows"));
    await page.getByLabel("under", { exact: true }).selectOption("recorded");
    await expectTexts(".warnings li").not.toContainEqual(expect.stringContaining("The snapshot lacks"));
  });
});

test("a served page updates the list and the open run together when the archive changes", async () => {
  const workspace = await createGradedWorkspace();
  const { keyboard, expectTexts, waitForRun } = await openPage((await startViewer(workspace)).url, "view=diff");
  await waitForRun("alpha-kettle-1");
  await workspace.output("invalidate", "--id", "beta-lamp-0", "--reason", "outage");
  await keyboard.press("j");
  await expectTexts(":is(.run-list, .run) .flag.invalidated b").toEqual(["invalidated", "invalidated"]);
  await expectTexts(".listing .warnings li").toEqual([expect.stringContaining("1 run invalidated")]);
});

test("a served page follows the project file, the archive and the inputs without a reload", async () => {
  const workspace = await createGradedWorkspace([RUNS[0]]);
  const writeProject = (model) =>
    workspace.write("rescore.config.json", { experiments: { alpha: { config: { model } } } });
  const { url } = await startViewer(workspace, { project: readProject(writeProject("alpha-model")) });
  const { page, expectTexts } = await openPage(url);
  await expectTexts(".rates .rate").toEqual(["100.0%"]);

  writeProject("next-model");
  const retry = createRun("alpha", "kettle", 0, { id: "retry", passed: false, config: { model: "next-model" } });
  await workspace.grade("preflight", workspace.write("retry.jsonl", [retry]));
  await expectTexts(".rates .rate").toEqual(["0.0%"]);

  await page.goto(`${url}#view=runs&grader=preflight`);
  const reason = 'needs re-running config model: "alpha-model" → "next-model"';
  await expectTexts(".flag").toEqual([reason, reason]);
  workspace.write("requirements.json", createRequirements("get_order"));
  await expectPolled(() => page.locator(".run-list .flag.regrade").count()).toBe(1);
});
