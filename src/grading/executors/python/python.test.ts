import { spawnSync } from "node:child_process";
import { delimiter, dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { createToolCall, createWorkspace } from "../../../test-support.ts";

// A version manager's shim takes longer to start than the interpreter does.
const pythonPath = spawnSync("python3", ["-c", "import sys; print(sys.executable)"], {
  encoding: "utf8",
}).stdout?.trim();

function createProject(source) {
  const workspace = createWorkspace({ VIRTUAL_ENV: "", PATH: dirname(pythonPath) + delimiter + process.env.PATH });
  const runs = ["done", "stuck"].map((text) => ({
    id: text,
    task: { id: text },
    messages: [
      { role: "user", content: "Go." },
      ...createToolCall("bash", { command: `echo ${text}` }),
      { role: "assistant", content: text },
    ],
  }));
  workspace.write("runs.jsonl", runs);
  workspace.write("scorer.py", source);
  return workspace;
}

describe.skipIf(!pythonPath)("a Python function", () => {
  test("receives options, inputs and actions, and may print", async () => {
    const { grade, getVerdicts, write } = createProject(`from pathlib import Path
async def check(run, words: Path, limit=-1):
    print("debugging")
    text = run["final_message"]["text"]
    if text not in words.read_text():
        raise ValueError(text)
    return {"outcome": "pass", "score": limit + 1, "label": run["actions"][0]["program"]}
def other(run): ...
`);
    write("words.txt", "done");
    await grade("scorer.py:check", "runs.jsonl", "--input", "words=words.txt", "--option", "limit=4");
    expect(await getVerdicts("check")).toMatchObject([
      { outcome: "pass", score: 5, label: "echo" },
      { outcome: "error", label: "threw", reason: expect.stringMatching(/^ValueError: stuck\n.*scorer.py", line 6/) },
    ]);
  });

  test("gets a new version when its code, an import or a file changes, but not for a comment", async () => {
    const source = 'import helper\ndef grade(run):\n    return run["final_message"]["text"] == helper.WORD\n';
    const { grade, getVerdicts, write } = createProject(source);
    const getResults = async () => {
      await grade("scorer.py", "runs.jsonl");
      return (await getVerdicts("scorer")).map(({ grader, outcome }) => `${grader} ${outcome}`);
    };
    write("word.txt", "done");
    write("helper.py", 'WORD = open("word.txt").read()');
    expect(await getResults()).toEqual(["scorer@1 pass", "scorer@1 fail"]);
    write("scorer.py", `# A comment\n${source}`);
    write("helper.py", "WORD = open('word.txt').read()  # A comment");
    expect(await getResults()).toEqual(["scorer@1 pass", "scorer@1 fail"]);
    write("word.txt", "stuck");
    expect(await getResults()).toEqual(["scorer@2 fail", "scorer@2 pass"]);
    write("helper.py", 'WORD = ""');
    expect(await getResults()).toEqual(["scorer@3 fail", "scorer@3 fail"]);
  });

  test("runs in the project's virtual environment, and is an error if it returns None", async () => {
    const { grade, getVerdicts, directory } = createProject(`import sys
def grade(run):
    if run["id"] == "done":
        return sys.prefix.endswith(".venv")
`);
    await grade("scorer.py", "runs.jsonl");
    expect(await getVerdicts("scorer")).toMatchObject([{ outcome: "fail" }, { label: "not-a-verdict" }]);
    spawnSync(pythonPath, ["-m", "venv", "--without-pip", join(directory, ".venv")]);
    await grade("scorer.py");
    expect(await getVerdicts("scorer")).toMatchObject([{ outcome: "pass" }, { outcome: "error" }]);
  });

  test.each([
    ["def grade(run:\n", /scorer.py: line 1:\d+: /],
    ["def a(run): ...\ndef b(run): ...\n", /select a function with FILE.py:NAME.*'a', 'b'/],
    ["import missing_package\ndef grade(run): ...\n", /No module named 'missing_package'/],
  ])("is refused if it cannot be loaded: %j", async (source, expected) => {
    const { status, stderr } = await createProject(source).run("runs.jsonl", "--grader", "scorer.py");
    expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringMatching(expected) });
  });
});
