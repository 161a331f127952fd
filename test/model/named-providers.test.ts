import { afterEach, describe, expect, test, vi } from "vitest";
import { runs, says, thinks, together } from "../../src/demo/model/steps.ts";
import { PROVIDERS } from "../../src/model/providers/table.ts";
import { ModelSetupError, modelSecrets, openModel } from "../../src/model/providers.ts";
import { targetOf } from "../../src/model/target.ts";
import { ask, historyAfter } from "./conversation.ts";
import { beforeScripted, chat, demand, gemini, googleCredentials, standIn, TOKEN } from "./stand-ins.ts";

const KEY = "dummy-provider-key";
const LOOK = [together(thinks("I should look."), runs("ls")), says("One file.")];

afterEach(() => void vi.unstubAllEnvs());

/** The second step is made by a model that is opened anew, as it is after a park. */
async function twoSteps(id, options, prompt = {}) {
  const first = await ask(await openModel(id, options), prompt);
  const stored = JSON.parse(JSON.stringify(first.parts));
  const second = await ask(await openModel(id, options), { ...prompt, messages: historyAfter(id, stored) });
  expect(first.parts).toMatchObject([
    { type: "reasoning", text: "I should look." },
    { type: "call", tool: "bash", input: '{"command":"ls"}' },
  ]);
  expect(second.parts.at(-1)).toMatchObject({ type: "text", text: "One file." });
  return first;
}

test.each(PROVIDERS.filter(({ api, id }) => api === "chat" && id !== "openai-compatible"))(
  "$id is reached by its own variables",
  async ({ id, keys: [key], addresses: [address], path, suggested = "m" }) => {
    const { url, requests, refusals } = await standIn((request) => {
      demand(request.headers.authorization === `Bearer ${KEY}`, "Wrong key.");
      return chat(request, { reasoning_content: "I should look." });
    });
    const env = { [key]: KEY, [address]: url };
    await twoSteps(`${id}/${suggested}`, { env });
    expect(refusals).toEqual([]);
    expect(requests[0]).toMatchObject({ url: `${path}/chat/completions`, body: { model: suggested } });
    expect(modelSecrets(env)).toEqual([KEY]);
  },
);

test.each([
  ["groq/m", { GROQ_API_KEY: KEY }, "https://api.groq.com/openai/v1"],
  ["TogetherAI/m", { TOGETHER_API_KEY: KEY }, "https://api.together.ai/v1"],
  ["groq/m", { GROQ_API_KEY: KEY, GROQ_BASE_URL: "https://example.com/own" }, "https://example.com/own"],
  ["ollama/m", {}, "http://127.0.0.1:11434/v1"],
  ["ollama/m", { OLLAMA_HOST: "gpu.example.com" }, "http://gpu.example.com:11434/v1"],
  ["ollama/m", { OLLAMA_HOST: "[::1]:8000" }, "http://[::1]:8000/v1"],
  ["ollama/m", { OLLAMA_HOST: "https://gpu.example.com/" }, "https://gpu.example.com/v1"],
  [
    "azure/m",
    { AZURE_OPENAI_API_KEY: KEY, AZURE_OPENAI_ENDPOINT: "https://example.com/" },
    "https://example.com/openai/v1",
  ],
])("%s with %j is at %s", (id, env, address) => {
  expect(targetOf(id, env, {}).baseURL).toBe(address);
});

test.each([
  ["groq/m", { OPENAI_API_KEY: KEY }, "Set GROQ_API_KEY"],
  ["google/m", {}, "Set GEMINI_API_KEY"],
  ["vllm/m", {}, "Set VLLM_BASE_URL"],
  ["azure/m", { AZURE_API_KEY: KEY }, "Set AZURE_RESOURCE_NAME"],
  ["vertex/m", {}, "Set GOOGLE_VERTEX_PROJECT"],
  ["vertex/m", { GOOGLE_VERTEX_PROJECT: "p", GOOGLE_VERTEX_LOCATION: "example.com/" }, "Set GOOGLE_VERTEX_LOCATION"],
  ["vertex/m", { GOOGLE_VERTEX_PROJECT: "p", GOOGLE_APPLICATION_CREDENTIALS: "/no/file" }, "No usable Google"],
])("%s with %j says what to set", async (id, env, message) => {
  const opened = openModel(id, { env });
  await expect(opened).rejects.toThrow(ModelSetupError);
  await expect(opened).rejects.toThrow(message);
});

describe("Chat Completions", () => {
  const refusing = (field, thought) =>
    standIn((request) => {
      demand(!JSON.stringify(request.body).includes(`"${field}"`), `messages.2: property '${field}' is unsupported`);
      return chat(request, thought);
    });

  test("reasoning goes back in the field that it came in", async () => {
    const { url, requests, refusals } = await refusing("reasoning_content", { reasoning: "I should look." });
    await twoSteps("openai-compatible/m", { env: { OPENAI_BASE_URL: url } });
    expect(refusals).toEqual([]);
    expect(requests[1].body.messages[2]).toMatchObject({ reasoning: "I should look.", tool_calls: [{}] });
  });

  test.each([
    ["reasoning_content", "m", 1],
    ["cache_control", "claude-sonnet-5-5", 2],
    ["stream_options", "m", 2],
  ])("a server that refuses %s is asked without it", async (field, name, count) => {
    const { url, refusals } = await refusing(field, { reasoning_content: "I should look." });
    await twoSteps(`openai-compatible/${name}`, { env: { OPENAI_BASE_URL: url } });
    expect(refusals).toHaveLength(count);
  });

  test("DeepSeek takes over another model's calls", async () => {
    const { url } = await standIn((request) => {
      const bare = request.body.messages.some((message) => message.tool_calls && !("reasoning_content" in message));
      demand(!bare, "The reasoning_content in the thinking mode must be passed back to the API.");
      return chat(request, {});
    });
    const model = await openModel("deepseek/deepseek-v4-pro", {
      env: { DEEPSEEK_API_KEY: KEY, DEEPSEEK_BASE_URL: url },
    });
    const messages = historyAfter("other/m", [{ type: "call", id: "c", tool: "bash", input: "{}" }]);
    expect((await ask(model, { messages })).finish).toBe("stop");
  });

  test("Claude behind a gateway gets cache marks, and no other model does", async () => {
    const { url, requests } = await standIn((request) => chat(request, { reasoning_content: "I should look." }));
    await twoSteps("openai-compatible/anthropic/claude-sonnet-5.5", { env: { OPENAI_BASE_URL: url } });
    await twoSteps("openai-compatible/m", { env: { OPENAI_BASE_URL: url } });
    const marked = ({ body }) =>
      body.messages.filter(({ content }) => content?.at(-1).cache_control).map(({ role }) => role);
    expect(requests.map(marked)).toEqual([["system", "user"], ["system", "user", "tool"], [], []]);
  });

  const counts = (prompt_tokens, completion_tokens, total_tokens) => ({
    prompt_tokens,
    completion_tokens,
    total_tokens,
  });
  test.each([
    ["Gemini", counts(1000, 10, 21_010), [1000, 0, 0, 10, 20_000]],
    ["Grok", { ...counts(100, 10, 160), completion_tokens_details: { reasoning_tokens: 50 } }, [100, 0, 0, 10, 50]],
    ["OpenAI", { ...counts(100, 60, 160), completion_tokens_details: { reasoning_tokens: 50 } }, [100, 0, 0, 10, 50]],
    ["DeepSeek", { ...counts(100, 10, 110), prompt_cache_hit_tokens: 64 }, [36, 64, 0, 10, 0]],
    ["Moonshot", { ...counts(100, 10, 110), cached_tokens: 64 }, [36, 64, 0, 10, 0]],
    [
      "LiteLLM",
      { ...counts(100, 10, 110), prompt_tokens_details: { cached_tokens: 60 }, cache_creation_input_tokens: 30 },
      [10, 60, 30, 10, 0],
    ],
    ["Claude's own counts", { ...counts(5, 10, 15), cache_read_input_tokens: 900 }, [5, 900, 0, 10, 0]],
  ])("every billed token is counted, as in %s", async (_, usage, [input, cacheRead, cacheWrite, output, reasoning]) => {
    const { url } = await standIn((request) => chat(request, {}, usage));
    const reply = await ask(await openModel("openai-compatible/m", { env: { OPENAI_BASE_URL: url } }));
    expect(reply.usage).toEqual({ input, cacheRead, cacheWrite, output, reasoning });
  });
});

describe("Google", () => {
  const usage = { input: 600, cacheRead: 400, cacheWrite: 0, output: 10, reasoning: 20_000 };
  const tools = [
    {
      name: "bash",
      description: "Run.",
      inputSchema: { type: "object", properties: { command: { type: "string" } }, additionalProperties: false },
    },
  ];

  test.each([
    ["google", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "/v1beta"],
    ["vertex", "GOOGLE_VERTEX_API_KEY", "GOOGLE_VERTEX_BASE_URL", "/v1/publishers/google"],
  ])("%s with a key shows its thoughts, and gets its signature back", async (provider, key, address, path) => {
    const { url, requests } = await standIn((request) => {
      demand(request.headers["x-goog-api-key"] === KEY, "API key not valid.");
      return gemini(request);
    });
    const env = { [key]: KEY, [address]: url };
    const first = await twoSteps(`${provider}/gemini-3.8-flash`, { env }, { tools, tuning: { variant: "low" } });
    expect(first).toMatchObject({ usage, finish: "tool-calls", cost: expect.any(Number) });
    expect(requests[1].url).toBe(`${path}/models/gemini-3.8-flash:streamGenerateContent?alt=sse`);
    expect(requests[1].body.generationConfig.thinkingConfig).toEqual({ includeThoughts: true, thinkingLevel: "low" });
    expect(requests[1].body.contents[1].parts.at(-1).thoughtSignature).toBe("c2lnbmVk");
  });

  test("Gemini takes over another model's calls", async () => {
    const { url } = await standIn(gemini);
    const model = await openModel("google/gemini-4-argon", {
      env: { GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: url },
    });
    const messages = historyAfter("other/m", [{ type: "call", id: "c", tool: "bash", input: "{}" }]);
    expect((await ask(model, { messages })).finish).toBe("stop");
  });

  test("Gemini on Vertex takes a token, which stays out of errors", async () => {
    const { url, requests } = await standIn((request) => {
      demand(request.headers.authorization === `Bearer ${TOKEN}`, "Wrong token.");
      demand(!request.url.includes("/quoting:"), `Seen ${TOKEN}.`);
      return gemini(request);
    });
    const env = { ...(await googleCredentials()), GOOGLE_VERTEX_BASE_URL: url };
    await twoSteps("vertex/gemini-3.8-flash", { env });
    expect(requests[0].url).toContain("/v1/projects/p/locations/global/publishers/google/models/gemini-3.8-flash:");
    await expect(ask(await openModel("vertex/quoting", { env }))).rejects.toThrow("Seen [redacted].");
  });

  test("Claude on Vertex thinks, caches and gets its reasoning back", async () => {
    const { url, requests, scripted } = await beforeScripted(
      ({ url, headers, body: { anthropic_version, ...body } }) => {
        const route = /^\/v1\/projects\/p\/locations\/us-east5\/publishers\/anthropic\/models\/(.+):streamRawPredict$/;
        demand(headers.authorization === `Bearer ${TOKEN}`, "Wrong token.");
        demand(anthropic_version === "vertex-2023-10-16" && !body.model, "Extra inputs are not permitted.");
        return { path: "/messages", body: { ...body, model: route.exec(url)[1] } };
      },
    );
    scripted.script(...LOOK);
    const env = { ...(await googleCredentials()), GOOGLE_VERTEX_BASE_URL: url, GOOGLE_VERTEX_LOCATION: "us-east5" };
    expect((await twoSteps("vertex/claude-sonnet-5-5", { env })).cost).toBeGreaterThan(0);
    scripted.verify();
    expect(requests[1].body).toMatchObject({
      max_tokens: 128_000,
      thinking: { type: "adaptive", display: "summarized" },
      system: [{ cache_control: { type: "ephemeral" } }],
    });
    expect(requests[1].body.messages[1].content[0].type).toBe("thinking");
  });
});

test("Azure stores nothing, and gets its encrypted reasoning back", async () => {
  const { url, requests, scripted } = await beforeScripted(({ url, headers }) => {
    demand(url === "/openai/v1/responses" && headers["api-key"] === KEY, "Access denied.");
    return { path: "/responses" };
  });
  scripted.script(...LOOK);
  const env = { AZURE_OPENAI_API_KEY: KEY, AZURE_OPENAI_ENDPOINT: url };
  expect((await twoSteps("azure/coder", { env, settings: { like: "gpt-6.1-sol" } })).cost).toBeGreaterThan(0);
  scripted.verify();
  expect(requests[1].body).toMatchObject({ model: "coder", store: false, reasoning: { summary: "auto" } });
  expect(requests[1].body.input.find(({ type }) => type === "reasoning").encrypted_content).toBeTruthy();
});

test("OpenRouter gets Claude's signed reasoning back, and no option that picks another model", async () => {
  const detail = { type: "reasoning.text", text: "I should look.", signature: "signed", format: "anthropic-claude-v1" };
  const { url, requests } = await standIn((request) => {
    demand(request.url === "/api/v1/chat/completions" && request.headers.authorization === `Bearer ${KEY}`, "No auth.");
    const unsigned = request.body.messages.some(
      (m) => m.tool_calls && m.reasoning_details?.[0]?.signature !== "signed",
    );
    demand(!unsigned, "Expected `thinking`, but found `tool_use`.");
    return chat(request, { reasoning_details: [detail] });
  });
  const id = "openrouter/anthropic/claude-sonnet-5.5";
  const options = { env: { OPENROUTER_API_KEY: KEY, OPENROUTER_BASE_URL: url } };
  const first = await ask(await openModel(id, options));
  const tuning = { options: { models: ["dear"], preset: "dear", tools: [{ type: "openrouter:web_search" }] } };
  const second = await ask(await openModel(id, options), { messages: historyAfter(id, first.parts), tuning });
  expect([first.cost, second.finish]).toEqual([(1000 * 2 + 10 * 10) / 1e6, "stop"]);
  expect(requests[1].body).toMatchObject({ reasoning: { enabled: true }, max_tokens: 128_000 });
  expect(JSON.stringify(requests[1].body).match(/cache_control|dear|web_search/g)).toEqual(
    Array(3).fill("cache_control"),
  );
});

describe("the operator's endpoints", () => {
  test.each([
    ["chat", "/chat/completions"],
    ["responses", "/responses"],
    ["messages", "/v1/messages"],
    ["gemini", "/models/m:streamGenerateContent?alt=sse"],
  ])("one that speaks %s gets its headers, and no other provider's key", async (api, path) => {
    const { url, requests } = await standIn(({ headers }) => demand(false, `Seen ${headers["x-gateway"]}.`));
    for (const name of ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"]) vi.stubEnv(name, KEY);
    const endpoint = { api, url, headers: { "X-Gateway": "Token dummy-gateway-token" } };
    const model = await openModel("house/m", { env: process.env, settings: { endpoint } });
    await expect(ask(model)).rejects.toThrow("Seen Token [redacted].");
    expect(requests[0].url).toBe(path);
    expect(Object.keys(requests[0].headers).filter((name) => /auth|key/.test(name))).toEqual([]);
  });

  test("a built-in provider keeps its key and gains headers", async () => {
    const { url, requests } = await standIn((request) => chat(request, {}));
    const settings = { endpoint: { headers: { "x-team": "tools" } } };
    await ask(await openModel("groq/m", { env: { GROQ_API_KEY: KEY, GROQ_BASE_URL: url }, settings }));
    expect(requests[0].headers).toMatchObject({ authorization: `Bearer ${KEY}`, "x-team": "tools" });
  });
});
