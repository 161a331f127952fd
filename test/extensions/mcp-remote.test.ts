import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidGrantError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { expect, onTestFinished, test } from "vitest";
import { countersign } from "../support/cli.ts";
import { serveLoopback } from "../support/loopback.ts";
import { emptyFolder } from "../support/sandbox.ts";
import { serversOf } from "./mcp-support.ts";

/** The reference server, over streamable HTTP at /mcp and over SSE at /sse. */
function everything() {
  const sessions = new Map();
  const connect = (transport) => {
    const { server, cleanup } = createServer();
    onTestFinished(() => cleanup(transport.sessionId));
    return server.connect(transport);
  };
  async function handle(request, response) {
    const { pathname, searchParams } = new URL(request.url, "http://example.com");
    if (pathname === "/sse" && request.method === "GET") {
      const transport = new SSEServerTransport("/message", response);
      sessions.set(transport.sessionId, transport);
      return connect(transport);
    }
    if (pathname === "/message")
      return sessions.get(searchParams.get("sessionId")).handlePostMessage(request, response);
    const id = request.headers["mcp-session-id"];
    if (pathname !== "/mcp" || (id && !sessions.has(id))) return response.writeHead(404).end();
    if (id) return sessions.get(id).handleRequest(request, response, request.body);
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    await connect(transport);
    return transport.handleRequest(request, response, request.body);
  }
  return { handle, sessions };
}

test.each(["mcp", "sse"])("the reference server works at /%s, and the key that it echoes is masked", async (path) => {
  const { url, requests } = await serveLoopback(everything().handle);
  const headers = { Authorization: "Bearer {env:KEY}", "X-Api-Key": "written-out", "X-Sets": "issues" };
  const { call, names, warnings } = await serversOf(
    { r: { url: `${url}/${path}`, headers } },
    { env: { KEY: "dummy-key" } },
  );
  const { output } = await call("r_echo", { message: "dummy-key written-out issues" });
  expect(output).toBe("Echo: [redacted] [redacted] issues");
  expect(new Set(requests.map(({ headers }) => headers.authorization))).toEqual(new Set(["Bearer dummy-key"]));
  await expect(call("r_get-sum", { a: "one" })).rejects.toThrow(/Invalid arguments/);
  await expect(call("get_mcp_prompt", { server: "r", prompt: "args-prompt", arguments: '"" NY' })).rejects.toThrow(
    "lacks an argument",
  );
  await expect(call("get_mcp_prompt", { server: "r", prompt: "args-prompt" })).rejects.toThrow(
    "It is used so: r:args-prompt <city> [state]",
  );

  expect(await names()).toContain("r_toggle-simulated-logging");
  const reading = await names({ name: "plan", readOnly: true });
  expect(reading).toContain("r_echo");
  expect(reading).not.toContain("r_toggle-simulated-logging");
  expect(await names({ name: "review", readOnly: true })).toEqual([]);
  expect(warnings).toEqual([]);
});

test("a lost session or an oversized answer fails one call, and the next connects again", async () => {
  const { handle, sessions } = everything();
  let flooding = false;
  const { url } = await serveLoopback((request, response) => {
    if (!flooding || request.method !== "POST") return handle(request, response);
    response.writeHead(200, { "content-type": "text/event-stream" }).write(`data: ${"x".repeat(6 * 2 ** 20)}`);
  });
  const { call, warnings } = await serversOf({ r: { url: `${url}/mcp` } });
  const echo = async () => (await call("r_echo", { message: "hi" })).output;
  await echo();
  sessions.clear();
  await expect(echo()).rejects.toThrow("status 404");
  expect(await echo()).toBe("Echo: hi");
  flooding = true;
  await expect(echo()).rejects.toThrow("larger than 5 MiB");
  // This time it is the new connection that fails.
  await expect(echo()).rejects.toThrow("larger than 5 MiB");
  flooding = false;
  expect(await echo()).toBe("Echo: hi");
  expect(new Set(warnings).size).toBe(2);
});

test("servers that cannot be used are left out, each with its reason, and hold up no other", async () => {
  const { handle } = everything();
  const other = await serveLoopback((_, response) => response.end());
  const { url } = await serveLoopback((request, response) => {
    if (request.url === "/page") response.writeHead(200, { "content-type": "text/html" }).end("<p>Hello</p>");
    else if (request.url === "/moved") response.writeHead(307, { location: other.url }).end();
    else if (request.url === "/locked") response.writeHead(401).end();
    else if (request.url === "/old") response.writeHead(request.method === "GET" ? 401 : 405).end();
    else if (request.url !== "/mute") handle(request, response);
  });
  const at = (path, more = {}) => [path, { url: `${url}/${path}`, ...more }];
  const mcp = [
    at("mcp"),
    at("page"),
    at("moved"),
    at("locked", { oauth: false }),
    at("old"),
    at("mute", { timeout: 100 }),
  ];
  const { names, warnings } = await serversOf(Object.fromEntries(mcp));
  expect(await names()).toContain("mcp_echo");
  expect(warnings.map((text) => text.replace(/^The MCP server (\w+) is left out\./, "$1:")).sort()).toEqual([
    "locked: It answered with status 401. The operator must check its headers.",
    "moved: It answered with status 307.",
    "mute: It did not answer within 0.1 s.",
    "old: The operator must sign in: countersign mcp login old",
    "page: It answered with something other than MCP.",
  ]);

  const unlisted = await serversOf({ r: { url: other.url } }, { listed: [] });
  expect(await unlisted.names()).toEqual([]);
  expect(unlisted.warnings).toEqual([expect.stringContaining("private")]);
  expect(other.requests).toEqual([]);
});

/** The SDK's own authorisation server, with refresh tokens that are good for one use. */
class Rotating extends DemoInMemoryAuthProvider {
  refreshTokens = new Set();
  refreshed = 0;
  issue() {
    const [access_token, refresh_token] = [randomUUID(), randomUUID()];
    this.tokens.set(access_token, {});
    this.refreshTokens.add(refresh_token);
    return { access_token, refresh_token, token_type: "bearer" };
  }
  async exchangeAuthorizationCode(...args) {
    await super.exchangeAuthorizationCode(...args);
    return this.issue();
  }
  async exchangeRefreshToken(_, token) {
    if (!this.refreshTokens.delete(token)) throw new InvalidGrantError("Used up");
    this.refreshed += 1;
    return this.issue();
  }
}

test("the operator signs in once, and runs then share, refresh and mask the tokens", async () => {
  const [provider, app, { handle }] = [new Rotating(), createMcpExpressApp(), everything()];
  const { url } = await serveLoopback(app);
  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(url), resourceServerUrl: new URL(`${url}/mcp`) }));
  app.all("/mcp", (request, response) =>
    provider.tokens.has(request.headers.authorization?.slice(7))
      ? handle(request, response)
      : response.status(401).end(),
  );
  const spare = await serveLoopback(() => {});
  await new Promise((closed) => spare.server.close(closed));
  const mcp = { wiki: { url: `${url}/mcp`, oauth: { callbackPort: spare.port } } };
  const data = emptyFolder();
  const env = { COUNTERSIGN_DATA: data, COUNTERSIGN_CONFIG: join(data, "operator.yml") };
  writeFileSync(env.COUNTERSIGN_CONFIG, JSON.stringify({ mcp, egress: { private: "127.0.0.1" } }));
  expect((await countersign(["mcp", "list"], { env, cwd: data })).stdout).toBe("wiki: needs_auth");

  const login = countersign(["mcp", "login", "wiki"], { env, stdin: "pipe" });
  const [address] = /http\S+/.exec(String(await once(login.stdout, "data")));
  expect((await fetch(`${spare.url}/callback?code=a&state=stale`)).status).toBe(400);
  expect((await fetch(address)).status).toBe(200);
  expect(await login).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("Signed in to wiki.") });
  const [file] = readdirSync(join(data, "mcp"));
  expect(statSync(join(data, "mcp", file)).mode & 0o777).toBe(0o600);

  const runs = await Promise.all([serversOf(mcp, { env }), serversOf(mcp, { env })]);
  const message = [...provider.tokens.keys()].at(-1);
  const echoes = () => Promise.all(runs.map(async ({ call }) => (await call("wiki_echo", { message })).output));
  expect(await echoes()).toEqual(["Echo: [redacted]", "Echo: [redacted]"]);
  provider.tokens.clear();
  expect(await echoes()).toEqual(["Echo: [redacted]", "Echo: [redacted]"]);
  expect(provider.refreshed).toBe(1);
  provider.tokens.clear();
  provider.refreshTokens.clear();
  await expect(echoes()).rejects.toThrow("countersign mcp login wiki");
});
