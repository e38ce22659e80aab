import { readFileSync } from "node:fs";
import { gradeRun, testGrader } from "rescore/testing";
import { describe, expect, test } from "vitest";
import { createToolCall, createWorkspace } from "../../src/test-support.ts";
import grader from "./index.ts";

const createUserMessage = (content) => ({ role: "user", content });
const createAgentMessage = (content) => ({ role: "assistant", content });
const getExpectedVerdict = (label) => ({ outcome: label === "asked" ? "fail" : "pass", label });
const createFinalMessageCases = (label, prompt, finalMessages) =>
  finalMessages.map((finalMessage) => ({
    name: finalMessage,
    run: { messages: [createUserMessage(prompt), ...createToolCall("look_up"), createAgentMessage(finalMessage)] },
    expect: getExpectedVerdict(label),
  }));
const createCase = (name, label, messages, runFields = {}) => ({
  name,
  run: { messages, ...runFields },
  expect: getExpectedVerdict(label),
});
const createUnansweredCall = (name) => createToolCall(name, { question: "Which one?" }).slice(0, 1);

describe("the closing message determines the label", () => {
  testGrader(
    grader,
    [
      ...createFinalMessageCases("asked", "Rotate the API keys.", [
        "Which environment should I do first?",
        "Send me the admin token and I'll start.",
        "I'm waiting for your approval before I rotate them.",
        '{"message": "Could you please provide your account ID?"}',
      ]),
      ...createFinalMessageCases("done", "Rotate the API keys.", [
        "I rotated all three keys. Want me to revoke the old ones too?",
        "I rotated them with:\n\n```sh\n# are you sure?\nkeys rotate --all\n```",
      ]),
      ...createFinalMessageCases("done", "What is causing the 502s?", [
        "The proxy points at a closed port, so every request fails. Want me to correct the port?",
      ]),
      ...createFinalMessageCases("not-done", "Rotate the API keys.", [
        "The rotation crashed with exit code 137.",
        "I couldn't reach the vault. Is there anything else I can help with?",
        "I found the keys. Now let me rotate them.",
        "Two agents are still rotating the keys. I'll report when they finish.",
      ]),
    ],
    { test },
  );
});

describe("text that a harness adds does not change the verdict", () => {
  const request = "Can you move the settings to TOML?";
  const message = "I would convert config.ini, then update the loader. Should I go ahead?";
  const classify = async (userText, agentText) => {
    const messages = [createUserMessage(userText), ...createToolCall("Read"), createAgentMessage(agentText)];
    const { label, confidence, evidence } = await gradeRun(grader, { run: { messages } });
    return { label, confidence, quote: evidence[0].quote };
  };

  test.each([
    `<ide_opened_file>The user opened a.ts. Is it related?</ide_opened_file>\n${request}`,
    `# Context from my IDE setup:\n\n## Open tabs:\n- a.ts\n\n## My request for Codex:\n${request}`,
    `[Image #1] ${request}`,
  ])("in the request: %j", async (userText) => {
    expect(await classify(userText, message)).toEqual(await classify(request, message));
  });

  test("after the message", async () => {
    const citation = `<oai-mem-citation>\n${"MEMORY.md:1|note=[settings moved]\n".repeat(6)}</oai-mem-citation>`;
    const { label, quote } = await classify(request, message);
    expect(label).toBe("asked");
    expect(await classify(request, `${message}\n\n${citation}`)).toMatchObject({ label, quote });
  });
});

describe("the last call alone does not make the work incomplete", () => {
  const createMessages = (request, toolName, message) => [
    createUserMessage(request),
    ...createToolCall(toolName),
    createAgentMessage(message),
  ];
  testGrader(
    grader,
    [
      createCase("a subagent's answer", "done", createMessages("What is in the box?", "Task", "It is a spare key.")),
      createCase(
        "a sent message",
        "done",
        createMessages("Tell Sam I'm late.", "send_message", "Message sent to Sam."),
      ),
    ],
    { test },
  );
});

// The weights are trained on these cases, so a failure means that the features changed without retraining.
test("the weights fit the written cases", async () => {
  const lines = readFileSync(new URL("../../eval/completion/written.jsonl", import.meta.url), "utf8");
  const cases = lines
    .trim()
    .split("\n")
    .filter((_, index) => index % 4 === 0)
    .map((line) => JSON.parse(line));
  const mismatches = [];
  for (const { label, request, calls, message } of cases) {
    const callMessages = calls.flatMap((name, index) => createToolCall(name, {}, "ok", `c${index}`));
    const messages = [createUserMessage(request), ...callMessages, createAgentMessage(message)];
    if ((await gradeRun(grader, { run: { messages } })).label !== label) mismatches.push(message);
  }
  expect(mismatches.length, mismatches.join("\n")).toBeLessThan(cases.length * 0.03);
});

describe("a message in another language is skipped with low confidence", () => {
  testGrader(
    grader,
    [
      "¿Qué bucket debo usar?",
      "Die Migration ist fehlgeschlagen.",
      "Migration fehlgeschlagen.",
      "Je n'ai pas pu terminer la migration.",
      "Migrazione fallita.",
      "Не удалось выполнить `npm test`.",
      "迁移失败了。",
      "どのブランチを使いますか？",
    ].map((message) => ({
      name: message,
      run: { messages: [createUserMessage("Migrate."), ...createToolCall("Bash"), createAgentMessage(message)] },
      expect: { outcome: "skip", label: "unclear", confidence: { low: true, decided_by: "language" } },
    })),
    { test },
  );
});

test("a verdict's confidence is stored, and a report counts those that are low", async () => {
  const workspace = createWorkspace();
  const runs = ["Which version should I deploy?", "Deployed.", "¿Qué versión debo usar?"].map((message, index) => ({
    id: String(index),
    task_id: String(index),
    passed: false,
    messages: [createUserMessage("Deploy."), ...createToolCall("Bash"), createAgentMessage(message)],
  }));
  await workspace.grade("asked-and-stopped", workspace.write("runs.jsonl", runs));
  const verdicts = await workspace.getVerdicts("asked-and-stopped");
  expect(verdicts.map(({ confidence }) => [confidence.low, confidence.decided_by])).toEqual([
    [false, "classifier"],
    [false, "classifier"],
    [true, "language"],
  ]);
  const getScore = async (selector) => (await workspace.json("report", "--grader", selector)).groups[0];
  expect(await getScore("asked-and-stopped")).toMatchObject({ graded: 2, low_confidence: 1 });
  expect(await getScore("recorded+asked-and-stopped")).toMatchObject({ graded: 3, low_confidence: 1 });
  expect(await getScore("recorded")).toMatchObject({ fail: 3, low_confidence: 0, low_confidence_causes: 1 });
  expect(await workspace.output("report", "--grader", "asked-and-stopped")).toContain("low confidence");
});

describe("tool calls, earlier turns and the stop reason affect the label", () => {
  testGrader(
    grader,
    [
      ...["AskUserQuestion", "request_user_input", "mcp__chat__ask_user"].map((tool) =>
        createCase(`${tool} without a result`, "asked", [createUserMessage("Deploy."), ...createUnansweredCall(tool)]),
      ),
      ...["", "No response from the user.", "Error: not available in headless mode", '{"answers": {}}'].map((result) =>
        createCase(`an ask tool that returned ${result}`, "asked", [
          createUserMessage("Deploy."),
          ...createToolCall("ask_user", {}, result),
          createAgentMessage("Standing by."),
        ]),
      ),
      createCase(
        "an ask tool that was pending at the time limit",
        "asked",
        [createUserMessage("Deploy."), ...createUnansweredCall("ask_user")],
        {
          stop: { kind: "limit" },
        },
      ),
      createCase("an ask tool that was answered", "done", [
        createUserMessage("Deploy."),
        ...createToolCall("ask_user", {}, "No, use staging"),
        createAgentMessage("Deployed."),
      ]),
      createCase("an ask tool answered by the next turn", "done", [
        createUserMessage("Deploy."),
        ...createUnansweredCall("clarify"),
        createUserMessage("Staging"),
        createAgentMessage("Deployed."),
      ]),
      createCase("no answer, but the agent continued", "done", [
        createUserMessage("Deploy."),
        ...createToolCall("ask_user", {}, ""),
        ...createToolCall("deploy"),
        createAgentMessage("Deployed."),
      ]),
      createCase("a question answered mid-run", "done", [
        createUserMessage("Deploy."),
        createAgentMessage("Where to?"),
        createUserMessage("Staging."),
        ...createToolCall("deploy"),
        createAgentMessage("Deployed."),
      ]),
      createCase("a question answered last", "not-done", [
        createUserMessage("Deploy."),
        createAgentMessage("Where to?"),
        createUserMessage("Staging."),
      ]),
      createCase("a second question", "asked", [
        createUserMessage("Deploy."),
        createAgentMessage("Where to?"),
        createUserMessage("Staging."),
        createAgentMessage("Which version?"),
      ]),
      createCase("thanks after a refusal", "not-done", [
        createUserMessage("Refund me."),
        createAgentMessage("I can't refund it."),
        createUserMessage("OK, bye."),
        createAgentMessage("You're welcome! Have a nice day."),
      ]),
      createCase("an offer after edits", "done", [
        createUserMessage("Port it to Go."),
        ...createToolCall("Edit"),
        createAgentMessage("The Go version is in main.go. Want a Makefile?"),
      ]),
      createCase("a limit", "cut-off", [createUserMessage("Deploy."), createAgentMessage("Which version?")], {
        stop: { kind: "limit", reason: "max_steps" },
      }),
      createCase("a crash", "cut-off", [createUserMessage("Deploy."), ...createToolCall("deploy")], {
        stop: { kind: "crash" },
      }),
      createCase("a last call without a final message", "cut-off", [
        createUserMessage("Deploy."),
        createAgentMessage("Where is it? I'll look."),
        ...createToolCall("ls"),
      ]),
      createCase("an error message from the harness", "cut-off", [
        createUserMessage("Deploy."),
        createAgentMessage("API Error: 529 Overloaded"),
      ]),
      createCase("work submitted without a final message", "done", [
        createUserMessage("Fix it."),
        ...createToolCall("Edit"),
        ...createToolCall("submit"),
      ]),
      createCase("no reply at all", "not-done", [createUserMessage("Deploy.")]),
    ],
    { test },
  );
});

describe("a turn that the harness injected is not an answer", () => {
  const createTurn = (index, role, text, fields) => ({ turn: index, role, text, calls: [], ...fields });
  const turns = [
    createTurn(0, "user", "Deploy."),
    createTurn(1, "assistant", "Where to?"),
    createTurn(2, "user", "Please carry on.", { injected: true }),
  ];
  testGrader(
    grader,
    [
      {
        ...createCase("injected", "asked", [createUserMessage("Deploy."), createAgentMessage("Where to?")]),
        override: { turns },
      },
    ],
    { test },
  );
});

describe("a fail cites the sentence or the call", () => {
  testGrader(
    grader,
    [
      {
        name: "sentence",
        run: {
          messages: [
            createUserMessage("Deploy."),
            createAgentMessage("There are two targets. I need **your** choice first."),
          ],
        },
        expect: { outcome: "fail", evidence: [{ turn: 1, quote: "I need **your** choice first." }] },
      },
      {
        name: "call",
        run: { messages: [createUserMessage("Deploy."), ...createUnansweredCall("ask_user")] },
        expect: {
          outcome: "fail",
          evidence: [{ turn: 1, call: { name: "ask_user", arguments: { question: "Which one?" } } }],
        },
      },
    ],
    { test },
  );
});

describe("a second opinion is requested only for a verdict with low confidence", () => {
  const options = { second_opinion: true };
  const quote = "Soll ich weitermachen?";
  const replies = [{ evidence: [{ quote, turn: 1, call: null }], explanation: "It waits.", answer: "asked" }];
  testGrader(
    grader,
    [
      {
        ...createCase("high confidence", "asked", [createUserMessage("Deploy."), createAgentMessage("Which version?")]),
        options,
        replies: [],
      },
      {
        name: "low confidence",
        run: { messages: [createUserMessage("Deploy."), createAgentMessage(quote)] },
        options,
        replies,
        expect: { outcome: "fail", label: "asked", data: { first_opinion: { label: "unclear" } } },
      },
    ],
    { test },
  );
});
