import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import { operatorOf } from "../extensions/mcp-support.ts";
import { filesOf } from "./support.ts";

const url = "https://example.com/mcp";
const load = (files, operator = undefined) => loadConfig({ files: filesOf(files), operator });

test("a local server is read in the forms that people write", async () => {
  const { config, warnings } = await load({
    ".github/agent.yml":
      "\uFEFFmcp:\r\n  a: { command: node a.js, args: [1], env: { N: 2 }, timeout: 90s }\r\n  c:\r\n",
    "opencode.json": { mcp: { b: { type: "local", command: ["b"], timeout: 5000 }, x: { enabled: false } } },
  });
  expect(warnings).toEqual([]);
  expect(config.mcp.servers).toEqual([
    { name: "b", enabled: true, command: ["b"], env: {}, timeoutMs: 5000 },
    { name: "a", enabled: true, command: ["node", "a.js", "1"], env: { N: "2" }, timeoutMs: 90_000 },
  ]);
});

test("a repository cannot declare a remote server, move one, or switch one on", async () => {
  const headers = { Authorization: "Bearer written-out" };
  const mcp = { a: { url, headers }, b: { url, headers }, c: { url, enabled: false }, d: { url, headers } };
  const operator = operatorOf({ mcp });
  const theirs = {
    a: { url: "https://example.org" },
    b: { command: ["b"] },
    c: { enabled: true },
    d: { enabled: false },
  };
  const { config, warnings } = await load({ "opencode.json": { mcp: theirs } }, operator);
  expect(warnings).toEqual([expect.stringContaining('"a" is ignored. Only the operator')]);
  expect(config.mcp.servers).toEqual([
    { name: "a", enabled: true, url, headers, oauth: {} },
    { name: "b", enabled: true, command: ["b"], env: {} },
    { name: "c", enabled: false, url, headers: {}, oauth: {} },
    { name: "d", enabled: false, url, headers, oauth: {} },
  ]);
  expect(config.secrets).toContain("written-out");
  await expect(load({ ".github/agent.yml": `mcp:\n  a: { url: "${url}" }` })).rejects.toThrow(/:2.*Only the operator/);
});

test("the operator cannot hand a secret to a local server", () => {
  const mcp = { a: { command: ["a"], environment: { KEY: "{env:KEY}" } } };
  expect(() => operatorOf({ mcp }, { KEY: "dummy" })).toThrow('runs in the sandbox, so it cannot be given "{env:KEY}"');
  expect(operatorOf({ mcp, env: ["KEY"] }, { KEY: "shared" }).settings.mcp.a.environment).toEqual({ KEY: "shared" });
});

test.each([
  [{}, "either a command or a url"],
  [{ command: ["a"], url }, "either a command or a url"],
  [{ comand: ["a"] }, 'Did you mean "command"?'],
  [{ command: "a | b" }, "as a list"],
  [{ url: "example.com" }, "starts with https://"],
  [{ url: "https://me:pw@example.com" }, "password in headers"],
  [{ url, timeout: "soon" }, "Write milliseconds"],
])("the server %j is refused", (server, message) => {
  expect(() => operatorOf({ mcp: { a: server } })).toThrow(message);
});
