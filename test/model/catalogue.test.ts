import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { atMaker, listing, newestRelative } from "../../src/model/catalogue.ts";
import { findProvider, PROVIDERS } from "../../src/model/providers/table.ts";
import { openModel } from "../../src/model/providers.ts";
import { suggestModel } from "../../src/model/suggestions.ts";
import { PAGES, sourceOf } from "../docs/manual.ts";
import { ask } from "./conversation.ts";
import { refusal, serve } from "./wire.ts";

async function open(id, ...answers) {
  const { url, env, requests } = await serve(...answers);
  const more = { GROQ_API_KEY: "k", GROQ_BASE_URL: url, OLLAMA_HOST: url };
  return { requests, model: await openModel(id, { env: { ...env, ...more } }) };
}

test("every suggested model is in the catalogue", () => {
  expect(PROVIDERS.filter(({ id, suggested }) => suggested && !listing(id, suggested))).toEqual([]);
});

test("the manual, the examples and the messages name no maker's model that has left the catalogue", () => {
  const pages = [...PAGES].filter(([path]) => path !== "CHANGELOG.md").map(([, { text }]) => text);
  const files = ["comments", "repair-ci", "scheduled", "triage"].map((name) => `examples/${name}.yml`);
  const others = [...files, "action.yml", "compose.yml", ".env.example"].map((path) => readFileSync(path, "utf8"));
  const text = [...pages, ...others, sourceOf("src/cli", "src/config", "src/doctor", "src/model")].join("\n");
  const named = [
    ...text.matchAll(/(?<![\w/"-])(openai|anthropic|google|bedrock)\/((?:gpt|o\d|claude|gemini|us\.)[\w.:-]*\w)/g),
  ];
  expect(named.length).toBeGreaterThan(10);
  const gone = named.filter(([, provider, name]) => !name.includes("-oss-") && !listing(provider, name));
  expect(gone.map(([id]) => id)).toEqual([]);
});

test("the manual and Compose have each provider's variables", () => {
  const variables = PROVIDERS.flatMap(({ keys, addresses, variable = [] }) => [keys, addresses, variable].flat());
  const page = PAGES.get("docs/models.md").text;
  const byRule = (name) => name.endsWith("_BASE_URL") && page.includes(`\`${name.replace("BASE_URL", "API_KEY")}\``);
  expect(variables.filter((name) => !page.includes(`\`${name}\``) && !byRule(name))).toEqual([]);
  const { environment } = parse(readFileSync("compose.yml", "utf8"), { merge: true }).services.worker;
  const needed = PROVIDERS.flatMap(({ keys, variable = [] }) => [keys, variable].flat());
  expect(needed.filter((name) => !(name in environment))).toEqual([]);
  expect(PROVIDERS.filter(({ id }) => !page.includes(`\`${id}\``) || findProvider(id).id !== id)).toEqual([]);
});

test.each([
  ["us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"],
  ["anthropic/Claude-Sonnet-5.5", "claude-sonnet-5-5"],
  ["claude-opus-4-5@20251101", "claude-opus-4-5"],
  ["deepseek-ai/DeepSeek-V4-Pro", "deepseek-v4-pro"],
  ["qwen3-coder", undefined],
])("%s is its maker's %s", (name, own) => {
  expect(atMaker(name)?.name).toBe(own);
});

test.each([
  ["claude-sonnet-9", /^claude-sonnet-[5-8]/],
  ["eu.anthropic.claude-haiku-9-1-v1:0", /^claude-haiku-[5-8]/],
  ["claude-sonata-9", /^claude-/],
  ["gpt-9-luna", /^gpt-[\d.]+-luna$/],
  ["gemini-9-flash", /^gemini-[\d.]+-flash$/],
  ["claude-3-haiku-20240307", /^none$/],
  ["glm-4-9b", /^none$/],
  ["gpt-oss-20b", /^none$/],
  ["scripted", /^none$/],
])("%s is treated like %s", (name, relative) => {
  expect(newestRelative(name)?.name ?? "none").toMatch(relative);
});

const shown = { type: "adaptive", display: "summarized" };

test.each([
  ["anthropic/claude-sonnet-5-5", 1_000_000, 128_000, shown],
  ["anthropic/claude-sonnet-9", 1_000_000, 128_000, shown],
  ["anthropic/claude-haiku-4-5", 200_000, 64_000, undefined],
  ["anthropic/claude-opus-4-1", 200_000, 32_000, undefined],
  ["anthropic/claude-sonnet", 1_000_000, 32_000, undefined],
  ["bedrock/anthropic.claude-sonnet-5-5", 1_000_000, 128_000, shown],
  ["bedrock/global.anthropic.claude-opus-9", 1_000_000, 128_000, shown],
  ["bedrock/qwen.qwen3-coder-next", 262_144, 65_536, undefined],
  ["bedrock/unheard-of", undefined, undefined, undefined],
  ["groq/qwen/qwen3.8-27b", 131_072, 16_384, undefined],
  ["openai/gpt-6.1-sol", 1_050_000, undefined, undefined],
])("%s has a window of %s, and is asked for %s tokens and the thinking %j", async (id, window, limit, thinking) => {
  const { model, requests } = await open(id, refusal(400, { message: "Seen." }));
  await expect(ask(model)).rejects.toThrow("Seen.");
  const [{ body }] = requests;
  expect(model.contextWindow).toBe(window);
  expect(body.max_tokens ?? body.inferenceConfig?.maxTokens).toBe(limit);
  expect(body.thinking ?? body.additionalModelRequestFields?.thinking).toEqual(thinking);
});

test.each([
  ["anthropic/claude-sonnet-9", true],
  ["openai-compatible/glm-5.3", true],
  ["ollama/glm-5.3", false],
])("whether %s has a price is %s", async (id, priced) => {
  expect((await open(id)).model.hasPrice()).toBe(priced);
});

test.each([
  ["anthropic/claude-sonnet-4-5", 404, { type: "not_found_error", message: "model: m" }, "anthropic/claude-sonnet-5-5"],
  ["openai/gpt-5", 400, { code: "model_not_found", message: "The model does not exist." }, "openai/gpt-6.1-sol"],
  ["groq/llama3-70b-8192", 400, { message: "The model has been decommissioned." }, "groq/openai/gpt-oss-120b"],
  ["bedrock/m", 400, { message: "The provided model identifier is invalid." }, "bedrock/anthropic.claude-sonnet-5-5"],
])("a refusal of %s names successors", async (id, status, error, successor) => {
  const { model } = await open(id, refusal(status, error));
  await expect(ask(model)).rejects.toMatchObject({
    kind: "fatal",
    message: expect.stringContaining(`retired or misspelt. Try ${successor}`),
  });
});

test("a refusal for another reason names none", async () => {
  const { model } = await open(
    "openai/gpt-6.1-sol",
    refusal(400, { message: "The parameter is deprecated for this model." }),
  );
  await expect(ask(model)).rejects.toThrow(/model\.$/);
});

test.each([
  [{}, undefined],
  [{ OPENAI_API_KEY: " ", GEMINI_API_KEY: "k" }, "google/gemini-3.8-flash"],
  [{ HF_TOKEN: "k", ANTHROPIC_API_KEY: "k" }, "anthropic/claude-sonnet-5-5"],
])("with %j, the suggestion is %s", (env, id) => {
  expect(suggestModel(env)?.id).toBe(id);
});
