import { describe, expect, test } from "vitest";
import { openModel } from "../../src/model/providers.ts";
import { ask, historyAfter } from "./conversation.ts";
import { awsEvents, events, refusal, serve } from "./wire.ts";

const call = { type: "call", id: "a", tool: "bash", input: '{"command":"ls"}' } as const;

describe("openai", () => {
  const item = (value: object) =>
    ["added", "done"].map((stage) => ({ type: `response.output_item.${stage}`, output_index: 0, item: value }));
  const usage = {
    input_tokens: 1000,
    input_tokens_details: { cached_tokens: 400 },
    output_tokens: 100,
    output_tokens_details: { reasoning_tokens: 30 },
  };
  const completed = { type: "response.completed", response: { usage } };

  test("stores nothing, and replays encrypted reasoning", async () => {
    const written = { type: "function_call", call_id: "a", name: "bash", arguments: call.input };
    const reasoning = { type: "reasoning", id: "rs_1", encrypted_content: "sealed" };
    const reply = events(...item(reasoning), ...item({ ...written, id: "fc_1", status: "completed" }), completed);
    const { env, requests } = await serve(reply, events(completed));
    const model = await openModel("openai/gpt-5", { env });
    await ask(model, { messages: historyAfter(model.id, JSON.parse(JSON.stringify((await ask(model)).parts))) });
    const { body } = requests[1];
    expect(body).toMatchObject({ store: false, include: ["reasoning.encrypted_content"], tools: [{ strict: false }] });
    expect(body.input.slice(2)).toEqual([
      { ...reasoning, summary: [] },
      written,
      { type: "function_call_output", call_id: "a", output: "a.txt" },
    ]);
  });

  test("counts each token once, and prices it", async () => {
    const model = await openModel("openai/gpt-5", await serve(events(completed)));
    const reply = await ask(model);
    expect(reply.usage).toEqual({ input: 600, cacheRead: 400, cacheWrite: 0, output: 70, reasoning: 30 });
    expect(reply.cost).toBeCloseTo((600 * 1.25 + 400 * 0.125 + 100 * 10) / 1e6, 10);
    expect(model).toMatchObject({ contextWindow: 400_000, maxOutput: 32_000 });
  });

  test("does without reasoning summaries once they are refused", async () => {
    const refused = refusal(400, { message: "Verify your organization.", param: "reasoning.summary" });
    const { env, requests } = await serve(refused, events(completed), events(completed));
    const model = await openModel("openai/gpt-5", { env });
    await ask(model);
    await ask(model);
    expect(requests.map(({ body }) => body.reasoning?.summary)).toEqual(["auto", undefined, undefined]);
  });
});

describe("openai-compatible", () => {
  const finish = { choices: [{ delta: {}, finish_reason: "stop" }] };
  const usage = { choices: [], usage: { prompt_tokens: 1000, completion_tokens: 100 } };

  test.each([["same"], [""], [undefined]])("tells apart two calls whose id is %j", async (id) => {
    const calls = ["ls", "pwd"].map((command, index) => ({
      choices: [
        { delta: { tool_calls: [{ index, id, function: { name: "bash", arguments: `{"c":"${command}"}` } }] } },
      ],
    }));
    const { parts, deltas } = await ask(await openModel("openai-compatible/m", await serve(events(...calls, finish))));
    expect(parts).toMatchObject([{ input: '{"c":"ls"}' }, { input: '{"c":"pwd"}' }]);
    const ids = parts.map((part) => part.type === "call" && part.id);
    expect(new Set(ids.filter(Boolean)).size).toBe(2);
    expect(deltas).toMatchObject(ids.map((call) => ({ type: "call.pending", call })));
  });

  test("replays the signature on Gemini's call", async () => {
    const extra_content = { google: { thought_signature: "signed" } };
    const written = { index: 0, id: "a", function: { name: "bash", arguments: "{}" }, extra_content };
    const { env, requests } = await serve(
      events({ choices: [{ delta: { tool_calls: [written] } }] }, finish),
      events(finish),
    );
    const model = await openModel("openai-compatible/gemini-3-pro", { env });
    await ask(model, { messages: historyAfter(model.id, (await ask(model)).parts) });
    expect(requests[1].body.messages[2].tool_calls).toMatchObject([{ extra_content }]);
  });

  test("needs no key, and sends one system message", async () => {
    const { url, requests } = await serve(events(finish));
    await ask(await openModel("openai-compatible/org/m", { env: { OPENAI_BASE_URL: url } }), {
      system: ["A", "", "B"],
    });
    expect(requests[0].headers.authorization).toBeUndefined();
    expect(requests[0].body).toMatchObject({ model: "org/m", messages: [{ content: "A\n\nB" }, { role: "user" }] });
  });

  test.each([
    ["a listed model", "gpt-4o", events(finish, usage), 0.0035],
    ["an unlisted model", "home-made", events(finish, usage), undefined],
    ["a server that reports no usage", "gpt-4o", events(finish), undefined],
  ])("the cost of %s", async (_name, name, answer, cost) => {
    const reply = await ask(await openModel(`openai-compatible/${name}`, await serve(answer)));
    expect(reply.cost).toEqual(cost && expect.closeTo(cost, 10));
  });
});

describe("bedrock", () => {
  const claude = "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0";
  const usage = { inputTokens: 400, outputTokens: 100, cacheReadInputTokens: 500, cacheWriteInputTokens: 100 };
  const ending = [{ messageStop: { stopReason: "end_turn" } }, { metadata: { usage } }];
  const delta = (contentBlockIndex: number, delta: object) => ({ contentBlockDelta: { contentBlockIndex, delta } });

  test("replays signed reasoning exactly", async () => {
    const reply = awsEvents(
      delta(0, { reasoningContent: { text: " Think. \n" } }),
      delta(0, { reasoningContent: { signature: "signed" } }),
      { contentBlockStop: { contentBlockIndex: 0 } },
      delta(1, { text: "Looking." }),
      ...ending,
    );
    const { env, requests } = await serve(reply, awsEvents(...ending));
    const model = await openModel(claude, { env });
    await ask(model, { messages: historyAfter(claude, [...(await ask(model)).parts, call]) });
    expect(requests[1].body.messages[1].content[0]).toEqual({
      reasoningContent: { reasoningText: { text: " Think. \n", signature: "signed" } },
    });
  });

  test("counts and prices the cache", async () => {
    const reply = await ask(await openModel(claude, await serve(awsEvents(...ending))));
    expect(reply.usage).toEqual({ input: 400, cacheRead: 500, cacheWrite: 100, output: 100, reasoning: 0 });
    expect(reply.cost).toBeCloseTo((400 * 3.3 + 500 * 0.33 + 100 * 4.125 + 100 * 16.5) / 1e6, 10);
  });

  test.each([
    [claude, 4, 64_000],
    ["amazon-bedrock/anthropic.claude-3-haiku-20240307-v1:0", 0, 4096],
  ])("%s gets %i cache points on every call", async (id, points, maxTokens) => {
    const { env, requests } = await serve(awsEvents(...ending), awsEvents(...ending));
    const model = await openModel(id, { env });
    const messages = historyAfter(id, [call]);
    await ask(model, { messages: messages.slice(0, 1) });
    await ask(model, { system: ["A", "B", "C"], messages });
    expect(JSON.stringify(requests[1].body).split("cachePoint")).toHaveLength(points + 1);
    expect(requests[1].body.inferenceConfig).toEqual({ maxTokens });
  });

  test("keeps past calls, as text, when no tools are offered", async () => {
    const { env, requests } = await serve(awsEvents(...ending));
    await ask(await openModel(claude, { env }), { messages: historyAfter(claude, [call]), tools: [] });
    const sent = JSON.stringify(requests[0].body);
    expect(sent).toMatch(/Called bash.*ls.*Result of bash.*a\.txt/);
    expect(sent).not.toMatch(/toolUse|toolResult/);
  });
});
