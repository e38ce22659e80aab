import fc from "fast-check";
import { createGate } from "rescore/requirements";
import { gradeRun } from "rescore/testing";
import { expect, test } from "vitest";
import preflight from "../../graders/preflight/index.ts";
import { buildMessages, createRequirements, createRule } from "../../graders/preflight/test-support.ts";

const CANCEL = { name: "cancel_order", arguments: '{"order_id": "7"}' };
const decideCancel = async (fields, steps = [], state = undefined) =>
  (await createGate(createRequirements(createRule("cancel_order", fields)))).decide({
    messages: buildMessages(steps),
    call: CANCEL,
    state,
  });

test("returns deny for a violation that the user cannot resolve, and ask for others", async () => {
  expect(await decideCancel({})).toMatchObject({
    decision: "deny",
    reasons: [{ source_quote: "Ask before you act." }],
  });
  expect((await decideCancel({ kind: "after", after: "get_order" })).decision).toBe("deny");
  expect((await decideCancel({ kind: "disclose", disclose: "fee" })).decision).toBe("ask");
  expect((await decideCancel({ when: "state.locked" }, [], { locked: false })).decision).toBe("allow");
});

test("does not allow a call if a rule cannot be evaluated", async () => {
  expect(await decideCancel({ source_quote: "Not in the policy" })).toMatchObject({
    decision: "ask",
    reasons: [{ message: /not in policy/ }],
  });
  expect(await decideCancel({ when: "state.locked" })).toMatchObject({
    decision: "ask",
    reasons: [{ message: /no state/ }],
  });
});

test("lists the required calls that have not been made", async () => {
  const requirements = {
    t: {
      action_preconditions: [
        { action: "notify", kind: "require", source_field: "instructions", source_quote: "Tell me" },
      ],
    },
  };
  const gate = await createGate(requirements, { task: { id: "t", instructions: "Tell me when it is done." } });
  expect(gate.outstanding({ messages: buildMessages(["U: Hi"]) })).toMatchObject([{ action: "notify" }]);
  expect(gate.outstanding({ messages: buildMessages([["notify"]]) })).toEqual([]);
});

test("blocks exactly the calls that the grader reports in the complete run", async () => {
  const requirements = createRequirements(
    createRule("cancel_order", { kind: "confirm" }),
    createRule("refund", { kind: "after", after: "cancel_order", same: "order_id" }),
    createRule("refund", { when: "size(calls) > 3" }),
    createRule("get_order", { kind: "disclose", disclose: "cancel" }),
  );
  const gate = await createGate(requirements);
  const call = fc.tuple(
    fc.constantFrom("cancel_order", "refund", "get_order"),
    fc.constantFrom({ order_id: "7" }, { order_id: "8" }),
    fc.constantFrom("ok", "Error: no"),
  );
  const message = fc.constantFrom(
    "A: Shall I cancel order 7?",
    "A: Shall I cancel order 8?",
    "U: Yes.",
    "U: No.",
    "U: Wait.",
    "U: Cancel order 7.",
  );
  const property = fc.asyncProperty(
    fc.array(fc.oneof(call, message, message), { minLength: 4, maxLength: 14 }),
    async (steps) => {
      const messages = buildMessages(steps);
      const { evidence = [] } = await gradeRun(preflight, { run: { messages }, inputs: { requirements } });
      const isBlocked = (turn) => {
        const pendingCall = messages[turn].tool_calls?.[0].function;
        if (!pendingCall) return false;
        const { reasons } = gate.decide({ messages: messages.slice(0, turn), call: pendingCall });
        // The grader passes a consent with low confidence, and the gate asks about it.
        return reasons.some(({ message }) => !message.endsWith("has low confidence"));
      };
      const blockedTurns = [...messages.keys()].filter(isBlocked);
      expect(blockedTurns).toEqual([...new Set(evidence.map(({ turn }) => turn))]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
});
