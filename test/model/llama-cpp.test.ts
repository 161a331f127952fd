import { expect, test } from "vitest";
import { openModel } from "../../src/model/providers.ts";
import { ask, historyAfter } from "./conversation.ts";
import { events, serve } from "./wire.ts";

test("llama.cpp's Responses are read without their indices and ids, and it gets items that name their type", async () => {
  const call = { type: "function_call", call_id: "fc_1", name: "bash" };
  const message = { type: "message", id: "msg_1", role: "assistant" };
  const answer = events(
    { type: "response.created", response: { id: "resp_1", object: "response", status: "in_progress" } },
    { type: "response.output_item.added", item: message },
    { type: "response.output_text.delta", item_id: "msg_1", delta: "Looking." },
    { type: "response.output_item.added", item: { ...call, arguments: "", status: "in_progress" } },
    { type: "response.function_call_arguments.delta", item_id: "fc_1", delta: "{}" },
    { type: "response.output_item.done", item: message },
    { type: "response.output_item.done", item: { ...call, arguments: "{}", status: "completed" } },
    { type: "response.completed", response: { usage: { input_tokens: 9, output_tokens: 3, total_tokens: 12 } } },
  );
  const { url, requests } = await serve(answer, answer);
  const model = await openModel("lab/m", { env: {}, settings: { endpoint: { api: "responses", url } } });
  const { parts, usage } = await ask(model);
  expect(parts).toMatchObject([{ text: "Looking." }, { id: "fc_1", tool: "bash", input: "{}" }]);
  expect(usage).toMatchObject({ input: 9, output: 3 });
  await ask(model, { messages: historyAfter(model.id, parts) });
  expect(requests[1].body.input.find(({ role }) => role === "assistant").type).toBe("message");
});
