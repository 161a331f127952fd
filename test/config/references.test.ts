import { expect, test } from "vitest";
import { addRules } from "../../src/config/rules/remember.ts";
import { load, operatorOf } from "./support.ts";

const FILE = ".github/agent.yml";
const env = { MODEL: "p/m", KEY: "dummy-key", ODD: '"}, {file:a.md}' };
const operator = operatorOf("env: [MODEL, ODD]", { env });

test.each(['model: "{env:MODEL}"', "model: {env:MODEL} # {env:KEY}"])("%j reads a listed variable", async (text) => {
  expect((await load({ [FILE]: text }, { operator })).config).toMatchObject({ model: "p/m", secrets: [] });
});

test("a variable that is not listed is out of reach", async () => {
  await expect(load({ [FILE]: '\nsetup: "echo {env:KEY}"' }, { operator })).rejects.toThrow(
    `${FILE}:2: The variable "KEY"`,
  );
  const { config, warnings } = await load(
    { "opencode.json": { agent: { a: { prompt: "<{env:KEY}>" } } } },
    { operator },
  );
  expect([config.agents.get("a").prompt, warnings]).toEqual(["<>", [expect.stringContaining('"KEY"')]]);
});

test("a file is relative to the one that names it, and what is inserted stays text", async () => {
  const contents = {
    ".opencode/opencode.json": { agent: { a: { prompt: "{file:./a.md} {env:ODD}" } } },
    ".opencode/a.md": "\ufeff{env:MODEL}\r\n",
  };
  expect((await load(contents, { operator })).config.agents.get("a").prompt).toBe(`{env:MODEL} ${env.ODD}`);
});

test.each(["gone.md", "/a.md", "~/a.md", "../../a.md"])("{file:%s} is refused", async (path) => {
  await expect(load({ [FILE]: `setup: "{file:${path}}"`, "a.md": "a", ".github/a.md": "a" })).rejects.toThrow(
    "cannot be read",
  );
});

test("references cannot multiply a file without bound", async () => {
  const contents = { [FILE]: `setup: "${"{file:a}".repeat(11)}"`, ".github/a": "a".repeat(100_000) };
  await expect(load(contents)).rejects.toThrow("1024 KiB");
});

test("the operator's file reads any variable, which then is a secret", async () => {
  const text = `search: {url: "https://example.com/mcp", headers: {a: "Bearer {env:KEY}", b: "{file:key}"}}
models: {p/m: {like: gpt-5, context_window: 9, price: {input: 1, output: 2, cache_read: 0}}}`;
  const { config } = await load({}, { operator: operatorOf(text, { env, read: () => Buffer.from("other-key\n") }) });
  expect(config.secrets).toEqual(["dummy-key", "other-key"]);
  expect(config.search).toEqual({
    url: "https://example.com/mcp",
    headers: { a: "Bearer dummy-key", b: "other-key" },
    webTool: "web_search_exa",
    codeTool: "get_code_context_exa",
  });
  expect(config.models.get("p/m")).toEqual({
    like: "gpt-5",
    contextWindow: 9,
    price: { input: 1, output: 2, cacheRead: 0 },
  });
});

test("a message shows the reference, not its value", () => {
  expect(() => operatorOf('model: "{env:KEY}"', { env })).toThrow('model cannot be "{env:KEY}"');
});

test.each(["env: [KEY]", "search: {url: https://example.com}", "models: {}"])("%j is the operator's", async (text) => {
  await expect(load({ [FILE]: text })).rejects.toThrow("Only the operator");
});

test("a rule can be added to a file with references", () => {
  const text = 'model: "{env:MODEL}"\n';
  expect(addRules(text, [{ permission: "network", pattern: "a" }])).toBe(
    `${text}permission:\n  network:\n    "a": allow\n`,
  );
});
