import { describe, expect, test } from "vitest";
import { claudeVersion, familyOf } from "../../src/model/family.ts";
import { createHistory } from "../../src/model/history.ts";
import type { ModelSettings, Prompt } from "../../src/model/model.ts";
import { openModel } from "../../src/model/providers.ts";
import type { Message } from "../../src/session/messages.ts";
import { ask, hello, historyAfter } from "./conversation.ts";
import { awsEvents, events, refusal, serve } from "./wire.ts";

const arn = "bedrock/arn:aws:bedrock:us-east-1:111122223333:application-inference-profile/abc";
const sonnet = "anthropic/claude-sonnet-4-5";
const call = { type: "call", id: "functions.bash:0", tool: "bash", input: "{}" } as const;
const chatEnd = { choices: [{ delta: {}, finish_reason: "stop" }] };
const messageStart = (usage: object) => ({ type: "message_start", message: { usage } });
const messageEnd = (stop_reason = "end_turn") => [
  { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 100 } },
  { type: "message_stop" },
];

async function requestOf(id: string, prompt: Partial<Prompt>, settings?: ModelSettings, more = {}) {
  const { env, requests } = await serve(refusal(400, { message: "Seen." }));
  const model = await openModel(id, { env: { ...env, ...more }, settings });
  await expect(ask(model, prompt)).rejects.toThrow("Seen.");
  return requests[0];
}

test.each([
  ["us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude", 4.5],
  ["claude-sonnet-4-20250514", "claude", 4],
  ["claude-3-7-sonnet-latest", "claude", 3.7],
  ["anthropic/Claude-Opus-4.6", "claude", 4.6],
  ["anthropic.claude-v2:1", "claude", 2],
  ["openai.gpt-oss-120b-1:0", "gpt", 0],
  ["o3-mini", "gpt", 0],
  ["google/gemini-2.5-pro", "gemini", 0],
  ["qwen3-coder", "other", 0],
])("%s is of the family %s", (name, family, version) => {
  expect([familyOf(name), claudeVersion(name)]).toEqual([family, version]);
});

describe("tuning", () => {
  const both = { temperature: 0.2, topP: 0.9 };

  test.each([
    ["openai-compatible/qwen3-coder", {}, undefined, undefined],
    ["openai-compatible/qwen3-coder", both, 0.2, 0.9],
    ["openai-compatible/GLM-4.6", {}, 1, undefined],
    ["openai-compatible/kimi-k2-0905", {}, 0.6, undefined],
    ["openai-compatible/kimi-k2.5", {}, 1, undefined],
    ["openai-compatible/kimi-k2-thinking", { temperature: 0 }, 0, undefined],
    ["openai-compatible/gpt-5", both, undefined, undefined],
    ["openai-compatible/claude-opus-4-7", both, undefined, undefined],
    ["openai/gpt-4.1", both, 0.2, 0.9],
    [sonnet, both, 0.2, undefined],
    [sonnet, { ...both, variant: "high" }, undefined, undefined],
  ])("%s with %j samples at %s and %s", async (id, tuning, temperature, topP) => {
    const { body } = await requestOf(id, { tuning });
    expect([body.temperature, body.top_p]).toEqual([temperature, topP]);
  });

  const budget = (budget_tokens: number) => ({ thinking: { type: "enabled", budget_tokens } });
  const adaptive = { thinking: { type: "adaptive", display: "summarized" }, output_config: { effort: "max" } };
  const converse = (fields: object, maxTokens: number) => ({
    additionalModelRequestFields: fields,
    inferenceConfig: { maxTokens },
  });

  test.each([
    [sonnet, {}, "high", { ...budget(16_000), max_tokens: 64_000 }],
    [sonnet, {}, "max", { ...budget(31_999), max_tokens: 64_000 }],
    [sonnet, { maxOutput: 8000 }, "max", { ...budget(7999), max_tokens: 8000 }],
    ["anthropic/claude-opus-4-6", {}, "max", { ...adaptive, max_tokens: 128_000 }],
    [arn, { like: "claude-sonnet-4-5" }, "high", converse(budget(16_000), 64_000)],
    [arn, { like: "claude-opus-4-6" }, "max", converse(adaptive, 128_000)],
    [
      "openai/alias",
      { like: "gpt-5" },
      "low",
      { reasoning: { effort: "low" }, include: ["reasoning.encrypted_content"] },
    ],
    ["openai-compatible/m", {}, "low", { reasoning_effort: "low" }],
  ])("%s %j reasons at %s", async (id, settings, variant, sent) => {
    expect((await requestOf(id, { tuning: { variant } }, settings)).body).toMatchObject(sent);
  });

  test.each([
    ["anthropic/claude-3-5-haiku-latest", {}],
    [sonnet, { maxOutput: 1000 }],
  ])("%s %j cannot think", async (id, settings) => {
    expect((await requestOf(id, { tuning: { variant: "high" } }, settings)).body).not.toHaveProperty("thinking");
  });

  test("options are passed on, but cannot change the model or store the conversation", async () => {
    const tuning = { variant: "high", options: { top_k: 5, reasoningEffort: "low", model: "dear", store: true } };
    const { body } = await requestOf("openai-compatible/m", { tuning });
    expect(body).toMatchObject({ model: "m", top_k: 5, reasoning_effort: "high" });
    expect((await requestOf("openai/gpt-5", { tuning })).body.store).toBe(false);
  });
});

describe("Claude", () => {
  test.each([
    [sonnet, {}, /cache_control/g, 4],
    [arn, { like: "claude-sonnet-4-5" }, /cachePoint/g, 4],
    [arn, {}, /cachePoint/g, 0],
  ])("%s %j gets its cache marks, and ids that it accepts", async (id, settings, mark, count) => {
    const { body } = await requestOf(id, { system: ["A", "B", "C"], messages: historyAfter(id, [call]) }, settings);
    expect(JSON.stringify(body).match(mark) ?? []).toHaveLength(count);
    expect(JSON.stringify(body).includes(call.id)).toBe(count === 0);
    expect(JSON.stringify(body.messages[0]).match(mark) ?? []).toHaveLength(count / 4);
  });

  test("redacted reasoning is replayed", async () => {
    const content_block = { type: "redacted_thinking", data: "sealed" };
    const block = [
      { type: "content_block_start", index: 0, content_block },
      { type: "content_block_stop", index: 0 },
    ];
    const answer = events(messageStart({ input_tokens: 1 }), ...block, ...messageEnd());
    const { parts } = await ask(await openModel(sonnet, await serve(answer)));
    const { body } = await requestOf(sonnet, { messages: historyAfter(sonnet, [...parts, call]) });
    expect(body.messages[1].content[0]).toEqual(content_block);
  });

  test.each([
    [messageEnd("model_context_window_exceeded"), "overflow"],
    [[{ type: "error", error: { type: "rate_limit_error", message: "The prompt is too long for now" } }], "transient"],
    [[{ type: "error", error: { type: "invalid_request_error", message: "Blocked" } }], "fatal"],
  ])("a stream that ends with %j is %s", async (ending, kind) => {
    const text = { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } };
    const model = await openModel(sonnet, await serve(events(messageStart({ input_tokens: 1 }), text, ...ending)));
    await expect(ask(model)).rejects.toMatchObject({ kind });
  });

  test.each(["", "/", "/v1", "/v1/"])("ANTHROPIC_BASE_URL may end in %j", async (ending) => {
    const { url, env, requests } = await serve(events(messageStart({ input_tokens: 1 }), ...messageEnd()));
    await ask(await openModel(sonnet, { env: { ...env, ANTHROPIC_BASE_URL: url + ending } }));
    expect(requests[0].url).toBe("/v1/messages");
  });
});

describe("Bedrock's profiles", () => {
  const bare = "anthropic.claude-sonnet-4-5-20250929-v1:0";

  test.each([
    ["us-west-2", bare, "us."],
    ["eu-central-1", bare, "eu."],
    ["us-gov-west-1", bare, ""],
    ["ap-northeast-1", bare, ""],
    ["us-east-1", `global.${bare}`, ""],
    ["us-east-1", "anthropic.claude-3-haiku-20240307-v1:0", ""],
    ["us-east-1", arn.slice("bedrock/".length), ""],
  ])("in %s, %s gains %j", async (AWS_REGION, name, prefix) => {
    const { url = "" } = await requestOf(`bedrock/${name}`, {}, {}, { AWS_REGION });
    expect(decodeURIComponent(url)).toBe(`/model/${prefix}${name}/converse-stream`);
  });

  test("a refusal of a bare id says what to write", async () => {
    const body = JSON.stringify({ message: "Invocation of model ID m with on-demand throughput isn't supported." });
    await expect(ask(await openModel("bedrock/m", await serve({ status: 400, body })))).rejects.toThrow("us., eu.");
  });
});

test("Mistral gets ids of nine characters, and a turn between a result and the user", async () => {
  const id = "openai-compatible/devstral-small";
  const { body } = await requestOf(id, { system: [], messages: [...historyAfter(id, [call]), hello, hello] });
  const roles = "user assistant tool assistant user assistant user";
  expect(body.messages.map(({ role }: Message) => role).join(" ")).toBe(roles);
  expect(body.messages[2].tool_call_id).toMatch(/^[a-z\d]{9}$/);
  expect(body.messages[1].tool_calls[0].id).toBe(body.messages[2].tool_call_id);
});

test("a result keeps its call's id when the history before them is shortened", () => {
  const history = createHistory("p/m");
  const [, assistant, result] = historyAfter("other/m", [call]);
  history({ system: [], tools: [], messages: [hello, hello, assistant, result] });
  const prompt = history({ system: [], tools: [], messages: [hello, { ...assistant }, result] });
  const ids = JSON.stringify(prompt).match(/call_\w+/g) ?? [];
  expect(ids).toEqual([ids[0], ids[0]]);
});

test("an attachment that the provider refuses becomes a note, now and later", async () => {
  const { env, requests } = await serve(
    refusal(400, { message: "m is not a multimodal model" }),
    events(chatEnd),
    events(chatEnd),
  );
  const model = await openModel("openai-compatible/m", { env });
  const messages: Message[] = [
    { role: "user", text: "See", attachments: [{ name: "a.png", mediaType: "image/png", base64: "AAAA" }] },
  ];
  await ask(model, { messages });
  await ask(model, { messages });
  const bodies = requests.map(({ body }) => JSON.stringify(body).match(/AAAA|left out/g));
  expect(bodies).toEqual([["AAAA"], ["left out"], ["left out"]]);
});

describe("cost and limits", () => {
  const usage = { inputTokens: 400, outputTokens: 100, cacheReadInputTokens: 500, cacheWriteInputTokens: 100 };

  test.each([
    [{}, undefined],
    [{ like: "claude-sonnet-4-5" }, 400 * 3 + 500 * 0.3 + 100 * 3.75 + 100 * 15],
    [{ price: { input: 2, output: 10 } }, 1000 * 2 + 100 * 10],
    [{ price: { input: 2, output: 10, cacheRead: 0, cacheWrite: 3 } }, 400 * 2 + 100 * 3 + 100 * 10],
    [{ price: { input: 0, output: 0 } }, 0],
  ])("an ARN with %j", async (settings, millionths) => {
    const { env } = await serve(awsEvents({ messageStop: { stopReason: "end_turn" } }, { metadata: { usage } }));
    const { cost } = await ask(await openModel(arn, { env, settings }));
    expect(cost).toEqual(millionths && expect.closeTo(millionths / 1e6, 10));
  });

  test("a long prompt is priced at the higher tier", async () => {
    const answer = events(chatEnd, { choices: [], usage: { prompt_tokens: 300_000, completion_tokens: 1000 } });
    const { cost } = await ask(await openModel("openai-compatible/gemini-3.1-pro-preview", await serve(answer)));
    expect(cost).toBeCloseTo((300_000 * 4 + 1000 * 18) / 1e6, 10);
  });

  test("the operator's window wins, and bounds the reply", async () => {
    const { env } = await serve();
    const model = await openModel(sonnet, { env, settings: { contextWindow: 4000 } });
    expect([model.contextWindow, model.maxOutput, model.surelyFits(5000)]).toEqual([4000, 1000, false]);
    const listed = await openModel(sonnet, { env });
    expect([listed.surelyFits(5000), listed.surelyFits(50_000)]).toEqual([true, false]);
  });
});
