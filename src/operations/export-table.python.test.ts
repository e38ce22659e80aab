import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runPython } from "../grading/executors/python/test-support.ts";
import { ROOT } from "../test-support.ts";
import { createGradedWorkspace } from "./shop.test-support.ts";

test("pandas and DuckDB run the documented example, and read the documented types", async () => {
  const workspace = await createGradedWorkspace();
  const run = {
    id: "007",
    task: { id: "1", attributes: { level: 3, is_hard: true, ratio: 0.5 } },
    ran_at: "2026-01-02T03:04:05.678Z",
    usage: { input_tokens: 5_000_000_000, cost_usd: 0.25 },
    passed: true,
  };
  await workspace.output("import", workspace.write("typed.jsonl", [run]));
  await workspace.output("export", "--grader", "recorded", "--grader", "preflight", "--out", "runs.parquet");
  await workspace.output("export", "--grader", "preflight", "--table", "evidence", "--out", "evidence.parquet");
  const [, example] = /```python\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/tables.md"), "utf8"));
  const code = `${example}
import json
runs = pd.read_parquet("runs.parquet", dtype_backend="numpy_nullable")
types = {name: kind for name, kind, *_ in duckdb.sql("describe from 'runs.parquet'").fetchall()}
row = runs.query("id == '007'").iloc[0]
columns = {name: [str(runs[name].dtype), types[name], str(row[name])] for name in runs}
join = "select distinct r.id from 'evidence.parquet' e join 'runs.parquet' r using (key) order by 1"
print(json.dumps({**columns, "failed": [value for value, in duckdb.sql(join).fetchall()]}))`;
  const failures = (await workspace.getVerdicts("preflight")).filter(({ outcome }) => outcome === "fail");
  expect(failures).not.toEqual([]);
  expect(runPython(workspace, code)).toMatchObject({
    task: ["string", "VARCHAR", "1"],
    trial: ["Int64", "BIGINT", "<NA>"],
    ran_at: ["datetime64[ms, UTC]", "TIMESTAMP WITH TIME ZONE", "2026-01-02 03:04:05.678000+00:00"],
    input_tokens: ["Int64", "BIGINT", "5000000000"],
    cost_usd: ["Float64", "DOUBLE", "0.25"],
    "recorded.outcome": ["string", "VARCHAR", "pass"],
    "preflight.outcome": ["string", "VARCHAR", "<NA>"],
    "attribute:level": ["Int64", "BIGINT", "3"],
    "attribute:is_hard": ["boolean", "BOOLEAN", "True"],
    "attribute:ratio": ["Float64", "DOUBLE", "0.5"],
    failed: failures.map(({ id }) => id).sort(),
  });
});
