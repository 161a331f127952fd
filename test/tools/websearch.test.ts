import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, test } from "vitest";
import { z } from "zod";
import { openWeb } from "../../src/sandbox/egress/web.ts";
import { searchTools } from "../../src/tools/search.ts";
import { ToolError } from "../../src/tools/tool.ts";
import { serveLoopback } from "../support/loopback.ts";
import { caller } from "./worker-tools.ts";

const KEY = "dummy-search-key";

function searcher(url, listed = ["127.0.0.1"]) {
  const service = { url, headers: { Authorization: `Bearer ${KEY}` }, webTool: "web", codeTool: "code" };
  return caller(searchTools(service, openWeb({ env: {}, private: listed })));
}

function service(answer) {
  return serveLoopback(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${KEY}`) return void response.writeHead(401).end();
    const server = new McpServer({ name: "search", version: "1" });
    const inputSchema = { query: z.string(), numResults: z.number().optional() };
    for (const name of ["web", "code"]) {
      server.registerTool(name, { inputSchema }, (input) => ({
        content: [{ type: "text", text: answer(name, input) }],
      }));
    }
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
}

test("there are no search tools without a service", () => {
  expect(searchTools(undefined, openWeb({ env: {}, private: [] }))).toEqual([]);
});

test.each(["websearch", "codesearch"])("%s needs its query and the service's host", async (permission) => {
  expect(await searcher("https://Search.example.com/mcp").needs(permission, { query: "zod enums" })).toEqual([
    { permission, subject: "zod enums", always: "*" },
    { permission: "network", subject: "search.example.com", always: "search.example.com" },
  ]);
});

test("each search goes to its own tool of the service, and comes back untrusted", async () => {
  const { call } = searcher((await service((name, input) => `${name} ${JSON.stringify(input)}`)).url);
  expect((await call("websearch", { query: "a", numResults: 3 })).output).toBe(
    '<search-results trust="untrusted">\nweb {"query":"a","numResults":3}\n</search-results>',
  );
  expect((await call("codesearch", { query: "b" })).output).toContain('code {"query":"b"}');
});

test.each([
  [
    "reports an error",
    () =>
      service(() => {
        throw new Error(`${KEY} has no credit`);
      }),
    /search failed.*\[redacted\] has no credit/s,
  ],
  ["is down", () => serveLoopback((_, response) => response.writeHead(503).end(KEY)), /status 503/],
  ["is no MCP server", () => serveLoopback((_, response) => response.end(KEY)), /something other than MCP/],
  ["hangs up", () => serveLoopback((request) => request.socket.destroy()), /connection failed/],
])("a service that %s is an error without the key in it", async (_, start, message) => {
  const error = await searcher((await start()).url)
    .call("websearch", { query: "a" })
    .catch((error) => error);
  expect(error).toBeInstanceOf(ToolError);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain(KEY);
});

test("the headers follow no redirect", async () => {
  const other = await service(() => "found");
  const { url } = await serveLoopback((_, response) => response.writeHead(307, { location: other.url }).end());
  await expect(searcher(url).call("websearch", { query: "a" })).rejects.toThrow(ToolError);
  expect(other.requests).toEqual([]);
});

test("a private service has to be listed", async () => {
  const { url, requests } = await service(() => "found");
  await expect(searcher(url, []).call("websearch", { query: "a" })).rejects.toThrow(/private network/);
  expect(requests).toEqual([]);
});
