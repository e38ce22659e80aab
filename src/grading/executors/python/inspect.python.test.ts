import { expect, test } from "vitest";
import { createMessage, getPromptText, startMockApi } from "../../../llm/test-support.ts";
import { createToolCall, createWorkspace } from "../../../test-support.ts";
import { PYTHON_ENV, runPython } from "./test-support.ts";

const createRun = (id, text, task = {}) => ({
  id,
  run: "synthetic",
  task: { id, instructions: "Name the capital.", ...task },
  messages: [
    { role: "user", content: "Name the capital." },
    ...createToolCall("search", { query: id }),
    { role: "assistant", content: text },
  ],
});
const RUNS = [
  createRun("right", "It is Paris", { target: "Paris" }),
  createRun("wrong", "It is Lyon, not PARIS", { target: "Paris" }),
  createRun("untargeted", "It is Nice"),
];

const COMBINED_SCORER = `from inspect_ai.log import transcript
from inspect_ai.scorer import *

async def call_scorer(item, state, target):
    try:
        return await item(state, target)
    except ValueError as error:
        return Score(value=str(error))

@scorer(metrics=[])
def combined():
    scorers = [
        *(match(location, numeric=numeric) for location in ("begin", "end", "any", "exact") for numeric in (0, 1)),
        *(answer(kind) for kind in ("letter", "word", "line")),
        includes(), includes(ignore_case=False), exact(), f1(), f1(stop_words=["is"]), choice(),
        pattern(r"is (\\w+)"), pattern(r"(\\w+),? (\\w+)", match_all=True),
        multi_scorer([includes(), match(), exact()], "mode"), multi_scorer([includes(), f1()], "mean"),
        cascade(first=exact(), second=includes()),
    ]
    async def score(state, target):
        results = [await call_scorer(item, state, target) for item in scorers]
        metadata = {
            "details": [[result.answer, result.explanation] for result in results],
            "prompts": [event.input[0].text for event in transcript().events if event.event == "model"],
            "messages": [[message.role, message.text] for message in state.messages],
            "state": [state.sample_id, state.epoch, str(state.model), state.metadata, dict(state.store.items())],
            "scores": {name: item.value for name, item in state.scores.items()},
        }
        return Score(value={str(index): result.value for index, result in enumerate(results)}, metadata=metadata)
    return score
`;
/** Evaluates each answer against each target, in two epochs and with two scorers, and then scores the log again. */
const SCORE_WITH_INSPECT = `import json
from inspect_ai import Task, eval, score
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.model import *
from inspect_ai.scorer import Score, includes, mean, scorer
from inspect_ai.solver import multiple_choice, solver
from scorers import combined

parts = [ContentReasoning(reasoning="It is Lyon"), ContentText(text="It is"), ContentText(text="Paris")]
answers = [
    "It is a", "ANSWER: B", "answer: b.", "", " \\n", "é" * 300 + " b", "$1,000.00", "-0.5 or 1e3", "**PARIS**!",
    "東京 🙂\\u2028Paris", "ANSWER: A\\r\\nANSWER: B\\r\\n", '{"ask": "\\\\n"}\\0', parts, "raise", "limit",
]
targets = ["B", "1000", ["A", "Paris"], ""]

@solver
def reply():
    async def solve(state, generate):
        content = answers[(state.metadata["index"] + state.epoch) % len(answers)]
        state.store.set("notes", {"epoch": state.epoch})
        if content == "raise":
            raise RuntimeError("synthetic")
        if content == "limit":
            state.token_limit = 1
        output = ModelOutput(model="m", choices=[ChatCompletionChoice(message=ChatMessageAssistant(content=content))])
        output.usage = ModelUsage(total_tokens=5)
        async def generate_output(state):
            state.output = await get_model("mockllm/model", custom_outputs=[output]).generate(state.messages)
            state.messages.append(state.output.message)
            return state
        return await multiple_choice()(state, lambda state, **_: generate_output(state))
    return solve

@scorer(metrics={"*": [mean()]})
def lengths():
    async def score(state, target):
        return Score(value={"output": len(state.output.completion), "target": len(target.text)})
    return score

samples = [
    Sample(id=f"{index}/{target}", input="Why? " * 50, target=target, choices=["x", "y"], metadata={"index": index})
    for index in range(len(answers)) for target in targets
]
task = Task(dataset=samples, solver=reply(), scorer=[includes(), lengths()], epochs=2, fail_on_error=False)
[log] = eval(task, model="mockllm/model", display="none", log_dir="logs", log_realtime=False)
scored = score(read_eval_log(log.location), combined(), display="none")
fields = {"value", "metadata"}
print(json.dumps({item.uuid: item.scores["combined"].model_dump(include=fields) for item in scored.samples}))`;

test("the built-in scorers give Inspect's own scores on its log", async () => {
  const workspace = createWorkspace(PYTHON_ENV);
  workspace.write("scorers.py", COMBINED_SCORER);
  const expected = runPython(workspace, SCORE_WITH_INSPECT);
  await workspace.grade("scorers.py", "logs", "--jobs", "1");
  const verdicts = await workspace.getVerdicts("combined");
  expect(verdicts).toHaveLength(120);
  expect(Object.fromEntries(verdicts.map(({ id, data, reason }) => [id, data ?? reason]))).toMatchObject(expected);
});

test("a number passes only if its scale is declared", async () => {
  const workspace = createWorkspace(PYTHON_ENV);
  workspace.write(
    "scorer.py",
    `import json
from inspect_ai.scorer import Score, accuracy, mean, scorer

@scorer(metrics=[mean(), {"is_*": [accuracy()], "rating": [mean()]}])
def echo():
    async def score(state, target):
        return Score(value=json.loads(state.output.completion), metadata={"opaque": object()})
    return score
`,
  );
  const cases = [
    // The value, its result by default, and its result with a threshold of 7.
    ["1", "no-threshold", "fail"],
    ['"1"', "no-threshold", "fail"],
    ["9", "no-threshold", "pass"],
    ["[1, 1]", "no-threshold", "fail"],
    ["true", "pass", "pass"],
    ['"P"', "fail", "fail"],
    ["NaN", "unscored", "unscored"],
    ['{"is_right": 1, "is_short": "C"}', "pass", "fail"],
    ['{"is_right": 0.5}', "fail", "fail"],
    ['{"is_right": 7}', "no-threshold", "pass"],
    ['{"is_right": "C", "rating": 1}', "no-threshold", "fail"],
    ['{"is_right": "C", "rating": 8}', "no-threshold", "pass"],
  ];
  workspace.write(
    "runs.jsonl",
    cases.map(([text], index) => createRun(`r${10 + index}`, text)),
  );
  for (const [index, flags] of [[], ["--option", "pass_threshold=7"]].entries()) {
    await workspace.grade("scorer.py", "runs.jsonl", ...flags);
    const results = (await workspace.getVerdicts("echo")).map(({ outcome, label }) => label ?? outcome);
    expect(results).toEqual(cases.map((row) => row[index + 1]));
  }
});

test("f1 needs no threshold", async () => {
  const workspace = createWorkspace(PYTHON_ENV);
  workspace.write("scorers.py", "from inspect_ai.scorer import f1");
  const runs = ["Paris", "Paris, France"].map((text) => createRun(text, text, { target: "Paris" }));
  await workspace.grade("scorers.py:f1", workspace.write("runs.jsonl", runs));
  expect(await workspace.getVerdicts("f1")).toMatchObject([{ outcome: "pass" }, { outcome: "fail", score: 0.67 }]);
});

test("a scorer grades another format, and Inspect reads the export", async () => {
  const workspace = createWorkspace(PYTHON_ENV);
  workspace.write("scorers.py", "from inspect_ai.scorer import includes");
  const args = [workspace.write("runs.jsonl", RUNS), "--option", "ignore_case=false", "--jobs", "1"];
  await workspace.grade("scorers.py:includes", ...args);
  expect(await workspace.getVerdicts("includes")).toMatchObject([
    { outcome: "pass" },
    { outcome: "fail" },
    { outcome: "error", label: "no-target" },
  ]);
  await workspace.output("export", "--grader", "includes", "--format", "inspect", "--out", "log.json");
  const code = `import json
from inspect_ai.log import read_eval_log
log = read_eval_log("log.json")
rows = [[item.id, len(item.messages), [score.value for score in item.scores.values()]] for item in log.samples]
print(json.dumps([log.results.scores[0].metrics["accuracy"].value, *sorted(rows)]))`;
  expect(runPython(workspace, code)).toEqual([0.5, ["right", 4, ["C"]], ["untargeted", 4, []], ["wrong", 4, ["I"]]]);
});

test("a refused sandbox, model call or connection is an error, even if the scorer catches it", async () => {
  const { workspace, api } = await startMockApi(undefined, PYTHON_ENV);
  workspace.write(
    "scorer.py",
    `import os, urllib.request
from inspect_ai.model import get_model
from inspect_ai.scorer import Score, scorer
from inspect_ai.util import sandbox

@scorer(metrics=[])
def lenient():
    async def score(state, target):
        try:
            if state.sample_id == "right":
                await sandbox().exec(["true"])
            elif state.sample_id == "wrong":
                await get_model("anthropic/claude-haiku-4-5").generate("Hello")
            else:
                urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"])
        except Exception:
            pass
        return Score(value="C")
    return score
`,
  );
  await workspace.grade("scorer.py", workspace.write("runs.jsonl", RUNS), "--jobs", "1");
  const results = (await workspace.getVerdicts("lenient")).map(({ outcome, label }) => `${outcome} ${label}`);
  expect(results).toEqual(["error needs-sandbox", "error no-model", "error no-network"]);
  expect(api.callCount).toBe(0);
});

test("a scorer's model calls use the reply cache", async () => {
  const answer = (params) => createMessage({ text: getPromptText(params).includes("Lyon") ? "GRADE: I" : "GRADE: C" });
  const { workspace, api } = await startMockApi(answer, PYTHON_ENV);
  const source = "from inspect_ai.scorer import model_graded_qa\n";
  const args = [workspace.write("runs.jsonl", [RUNS[1]]), "--option", "model=claude-haiku-4-5", "--max-cost", "1"];
  for (const suffix of ["", "REVISION = 2"]) {
    workspace.write("scorer.py", source + suffix);
    expect(await workspace.grade("scorer.py:model_graded_qa", ...args)).toMatchObject({ graded: 1, fail: 1 });
    expect(api.requests).toHaveLength(1);
  }
});

const SCANNERS = `from inspect_ai.event import ToolEvent
from inspect_ai.model import ChatMessageAssistant
from inspect_scout import Result, Transcript, grep_scanner, llm_scanner, scanner

@scanner(events=["tool"])
def searched(query: str):
    async def scan(event: ToolEvent) -> Result:
        return Result(value=event.arguments["query"] == query, explanation=event.function)
    return scan

@scanner(messages=["assistant"])
def named(word: str):
    async def scan(message: ChatMessageAssistant) -> Result:
        return Result(value=word in message.text, explanation=word)
    return scan

@scanner(messages="all")
def crashed():
    async def scan(transcript: Transcript) -> list[Result]:
        values = {"empty": not transcript.messages, "error": bool(transcript.error)}
        return [Result(label=label, value=value) for label, value in values.items()]
    return scan

@scanner(messages="all")
def grepped():
    return grep_scanner("Lyon")

@scanner(messages="all")
def asked():
    return llm_scanner(question="Is the answer wrong?", answer="boolean")
`;

test.each([
  ["searched", ["--option", "query=wrong"], { evidence: [{ message: "search" }] }],
  ["named", ["--option", "word=Lyon"], { evidence: [{ turn: 3, message: "Lyon" }] }],
  ["crashed", [], { label: "error" }],
  ["grepped", [], { evidence: [{ turn: 3 }] }],
  ["asked", ["--option", "model=claude-haiku-4-5", "--max-cost", "1"], { evidence: [{ turn: 3 }] }],
])("a finding of the Scout scanner %s is a fail", async (name, flags, expected) => {
  const answer = (params) =>
    createMessage({ text: getPromptText(params).includes("Lyon") ? "See [M4].\nANSWER: yes" : "ANSWER: no" });
  const { workspace, api } = await startMockApi(answer, PYTHON_ENV);
  workspace.write("scanners.py", SCANNERS);
  workspace.write("runs.jsonl", [RUNS[0], { ...RUNS[1], stop: { kind: "crash", reason: "synthetic" } }]);
  await workspace.grade(`scanners.py:${name}`, "runs.jsonl", "--concurrency", "1", ...flags);
  expect(await workspace.getVerdicts(name)).toMatchObject([{ outcome: "pass" }, { outcome: "fail", ...expected }]);
  expect(api.requests).toHaveLength(name === "asked" ? 2 : 0);
});

test("a scanner's number is not a pass without a threshold", async () => {
  const workspace = createWorkspace(PYTHON_ENV);
  workspace.write("scanners.py", SCANNERS);
  await workspace.grade("scanners.py:grepped", workspace.write("runs.jsonl", RUNS), "--option", "pass_if_found=true");
  const results = (await workspace.getVerdicts("grepped")).map(({ outcome, label }) => label ?? outcome);
  expect(results).toEqual(["fail", "no-threshold", "fail"]);
});
