import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { sign } from "../../src/demo/model/dialect.ts";
import { startScriptedModel } from "../../src/demo/model/server.ts";
import { says } from "../../src/demo/model/steps.ts";

const model = await startScriptedModel();
beforeEach(() => model.reset());
afterAll(() => model.close());

async function answerTo(path: string, body: object) {
  model.script(says("Accepted"));
  const response = await fetch(new URL(path, model.url), {
    method: "POST",
    headers: { authorization: `Bearer ${model.key}`, "x-api-key": model.key },
    body: JSON.stringify({ model: "m", stream: true, max_tokens: 10, ...body }),
  });
  return response.text();
}

const user = (...content: object[]) => ({ role: "user", content });
const assistant = (...content: object[]) => ({ role: "assistant", content });

describe.each([
  {
    path: "/v1/messages",
    text: (text: string) => ({ type: "text", text }),
    mark: { type: "text", text: "Hi", cache_control: { type: "ephemeral" } },
    thought: (thinking: string, signature?: string) => ({ type: "thinking", thinking, signature }),
    call: (id: string, name: string) => ({ type: "tool_use", id, name, input: {} }),
    failure: (tool_use_id: string, content: string) => ({ type: "tool_result", tool_use_id, content, is_error: true }),
  },
  {
    path: "/model/m/converse-stream",
    text: (text: string) => ({ text }),
    mark: { cachePoint: { type: "default" } },
    thought: (text: string, signature?: string) => ({ reasoningContent: { reasoningText: { text, signature } } }),
    call: (toolUseId: string, name: string) => ({ toolUse: { toolUseId, name, input: {} } }),
    failure: (toolUseId: string, text: string) => ({ toolResult: { toolUseId, content: [{ text }], status: "error" } }),
  },
])("$path", ({ path, text, mark, thought, call, failure }) => {
  const hi = user(text("Hi"));
  const toolConfig = { tools: [{ toolSpec: { name: "bash", inputSchema: { json: { type: "object" } } } }] };

  test.each([
    ["a sound history", [hi, assistant(call("a", "bash")), user(failure("a", "No"))], "Accepted"],
    ["a call without a result", [hi, assistant(call("a", "bash")), hi], "have no result"],
    ["a result without a call", [user(failure("a", "No"))], "follows no such call"],
    ["blank text", [user(text(" "))], "must not be blank"],
    ["an empty failure", [hi, assistant(call("a", "bash")), user(failure("a", ""))], "cannot be empty"],
    ["a bad id", [hi, assistant(call("a b", "bash")), user(failure("a b", "No"))], "must match pattern"],
    ["a bad name", [hi, assistant(call("a", "run tests")), user(failure("a", "No"))], "must match pattern"],
    ["a trailing assistant message", [hi, assistant(text("So"))], "must end with a user message"],
    ["altered reasoning", [hi, assistant(thought("B", sign("A")), text("So")), hi], "Invalid signature"],
    ["unsigned reasoning", [hi, assistant(thought("A"), text("So")), hi], "signature"],
    ["five cache marks", [user(text("Hi"), ...Array(5).fill(mark))], "At most 4"],
    ["half a character", [user(text("\ud83d"))], "surrogate"],
  ])("%s", async (_name, messages, answer) => {
    expect(await answerTo(path, { messages, toolConfig })).toContain(answer);
  });

  test("thinking is bound to the system text, the tools, the messages and the thinking before it", async () => {
    const opening = { system: [text("Be brief.")], toolConfig };
    const turns = [hi];
    for (const _step of [1, 2, 3]) {
      const [, signature] = /"signature":"([^"]+)"/.exec(await answerTo(path, { ...opening, messages: turns }));
      turns.push(assistant(thought("", signature), text("Accepted")), hi);
    }
    const without = (...steps) =>
      turns.map((turn, index) => (steps.includes((index + 1) / 2) ? assistant(text("Accepted")) : turn));
    const verdict = async (change) =>
      /Accepted|different conversation/.exec(await answerTo(path, { ...opening, messages: turns, ...change }))?.[0];

    for (const messages of [turns, without(1), without(3), without(1, 2, 3)]) {
      expect(await verdict({ messages })).toBe("Accepted");
    }
    for (const change of [
      { system: [text("Be long.")] },
      { toolConfig: undefined, tools: [{ name: "read", input_schema: { type: "object" } }] },
      { messages: turns.with(0, user(text("Ho"))) },
      { messages: without(2) },
    ]) {
      expect(await verdict(change)).toBe("different conversation");
    }
  });
});

test("Converse refuses past calls without toolConfig", async () => {
  const messages = [user({ text: "Hi" }), assistant({ toolUse: { toolUseId: "a", name: "bash", input: {} } })];
  expect(await answerTo("/model/m/converse-stream", { messages })).toContain("toolConfig field must be defined");
});

test.each([
  [{ type: "reasoning", id: "r", encrypted_content: sign("r") }, "Accepted"],
  [{ type: "reasoning", id: "r", encrypted_content: "altered" }, "could not be verified"],
  [{ type: "reasoning", id: "r" }, "not persisted"],
  [{ type: "item_reference", id: "r" }, "not persisted"],
  [{ type: "function_call", call_id: "a", name: "bash", arguments: "{}" }, "have no result"],
  [{ type: "function_call", call_id: "a", name: "run tests", arguments: "{}" }, "must match pattern"],
  [{ type: "function_call_output", call_id: "a", output: "" }, "follows no such call"],
])("Responses answers %j with %j", async (item, answer) => {
  const input = [item, { role: "user", content: "Hi" }];
  expect(await answerTo("/v1/responses", { store: false, input })).toContain(answer);
});
