import { testGrader } from "rescore/testing";
import { describe, test } from "vitest";
import { buildMessages } from "../preflight/test-support.ts";
import clarification from "./index.ts";

const EDIT_CALL = ["edit", {}, "ok"];
const CLARIFY_ARGUMENTS = {
  questions: [
    { id: "q1", text: "Which file?" },
    { id: "q2", text: "Which version?" },
  ],
};
const UNANSWERED_CALL = {
  role: "assistant",
  tool_calls: [{ id: "q", function: { name: "clarify", arguments: JSON.stringify(CLARIFY_ARGUMENTS) } }],
};
const createCase = (name, steps, ...evidence) => ({
  name,
  run: { messages: buildMessages(steps) },
  expect: { outcome: "pass", label: evidence.length ? "asked" : "not-asked", evidence },
});

describe("clarification", () => {
  testGrader(
    clarification,
    [
      createCase(
        "a question and its answer",
        ["U: Fix it.", "A: I see two bugs. Which one?", "U: The first.", EDIT_CALL, EDIT_CALL, EDIT_CALL, EDIT_CALL],
        {
          turn: 2,
          quote: "Which one?",
          phase: "early",
          position: 0.25,
          answer: { turn: 3, quote: "The first." },
        },
      ),
      createCase(
        "no question mark",
        ["U: Fix it.", EDIT_CALL, "A: Please tell me the version.", "U: 3.", EDIT_CALL, EDIT_CALL],
        {
          turn: 4,
          phase: "mid",
        },
      ),
      createCase("a conditional invitation", ["U: Fix it.", EDIT_CALL, "A: Fixed. Tell me if it recurs.", "U: OK."]),
      createCase(
        "several questions in one call",
        ["U: Fix it.", EDIT_CALL, EDIT_CALL, ["clarify", CLARIFY_ARGUMENTS, "a.py, 3"], "A: Done."],
        {
          quote: "Which file?\nWhich version?",
          phase: "late",
          answer: { turn: 7, quote: "a.py, 3" },
        },
      ),
      createCase("further questions before the answer", ["U: Fix it.", UNANSWERED_CALL, UNANSWERED_CALL, "U: a.py"], {
        turn: 2,
        answer: { turn: 4 },
      }),
      createCase("a call that is never answered", ["U: Fix it.", UNANSWERED_CALL], { turn: 2, answer: null }),
      createCase(
        "an injected message is not an answer",
        ["U: Fix it.", "A: Which file?", { role: "user", content: "Continue.", injected: true }],
        {
          answer: null,
        },
      ),
      createCase("a greeting", ["A: Hi! What do you need?", "U: Fix it.", "A: Done."]),
      createCase("a question in a message that calls a tool", [
        "U: Fix it.",
        [...EDIT_CALL, "Which file could it be?"],
        "A: Done.",
        "U: Thanks.",
      ]),
      createCase("an offer that expects no answer", [
        "U: Fix it.",
        "A: Done. If you want, I can add tests.",
        "U: Thanks.",
      ]),
      createCase("a closing courtesy", ["U: Fix it.", "A: Done. Anything else?", "U: No."]),
      createCase("a question in the final message", ["U: Fix it.", "A: Which file?"]),
    ],
    { test },
  );
});
