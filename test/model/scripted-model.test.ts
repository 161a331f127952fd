import { afterAll, beforeEach, expect, test } from "vitest";
import { startScriptedModel } from "../../src/demo/model/server.ts";
import { calls, runs, says, thinks, together, withUsage, writes } from "../../src/demo/model/steps.ts";
import { openModel } from "../../src/model/providers.ts";
import { ask, historyAfter } from "./conversation.ts";

const model = await startScriptedModel();
beforeEach(() => model.reset());
afterAll(() => model.close());

const user = { role: "user", content: "Hello" };
const call = { role: "assistant", tool_calls: [{ id: "a", function: { name: "bash", arguments: "{}" } }] };
const result = { role: "tool", tool_call_id: "a", content: "done" };

function post(messages: object[], key = model.key) {
  return fetch(`${model.url}/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${key}` },
    body: JSON.stringify({ model: "scripted", stream: true, messages }),
  });
}

test("a step can read its request", async () => {
  model.script(async (request) => says(`${request.system}/${request.lastMessage}`));
  const response = await post([{ role: "system", content: "Rules" }, user, call, result]);
  expect(await response.text()).toContain("Rules/done");
  expect(model.requests[0]?.text).toContain("Hello");
  model.verify();
});

test.each([
  ["a call without a result", [user, call], "have no result: a"],
  ["a result that comes late", [user, call, user, result], "have no result: a"],
  ["a result without a call", [user, result], "follows no such call"],
  ["two results for one call", [user, call, result, result], "follows no such call"],
  ["no messages", [], "messages"],
  ["more than the window", [{ role: "user", content: "x".repeat(404) }], "maximum context length"],
])("refuses %s", async (_name, messages, reason) => {
  model.window = 100;
  model.script(says("Never sent."));
  expect((await post(messages)).status).toBe(400);
  expect(() => model.verify()).toThrow(reason);
});

test("refuses a wrong key", async () => {
  expect((await post([user], "wrong")).status).toBe(401);
  expect(() => model.verify()).toThrow("Incorrect API key");
});

test("reports an unexpected request, a step that threw and an unused step", async () => {
  await post([user]);
  model.script(() => Promise.reject(new Error("Broken step")), says("Left over"));
  await post([user]);
  expect(() => model.verify()).toThrow(/no step for: Hello\n.*Broken step\nUnused step.*Left over/);
});

test("the real client reads a reply of several parts, and its history is accepted", async () => {
  const reply = together(
    thinks("Let me see."),
    says("On it."),
    runs("ls -l"),
    writes("a", "b c"),
    calls("read", "{oops"),
  );
  model.script(withUsage(reply, { input: 12, output: 3 }), says("Done."));
  const env = { OPENAI_BASE_URL: model.url, OPENAI_API_KEY: model.key };
  const client = await openModel("openai-compatible/scripted", { env });
  const { parts, usage } = await ask(client);
  expect(usage).toMatchObject({ input: 12, output: 3 });
  expect(parts).toMatchObject([
    { type: "reasoning", text: "Let me see." },
    { type: "text", text: "On it." },
    { tool: "bash", input: '{"command":"ls -l"}' },
    { tool: "write", input: '{"filePath":"a","content":"b c"}' },
    { tool: "read", input: "{oops" },
  ]);
  await ask(client, { messages: historyAfter(client.id, parts) });
  expect(model.requests[1]).toMatchObject({ system: "Be brief.", toolNames: ["bash"], lastMessage: "a.txt" });
  model.verify();
});
