import { SSEClientTransport, SseError } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { FetchLike, Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { RemoteServer } from "../../config/schema/mcp.ts";
import { describeFailure, type Web } from "../../sandbox/egress/web.ts";
import { guardedFetch } from "./fetch.ts";
import { type Link, ServerError, type Watch } from "./link.ts";
import { Login, usesOAuth } from "./login.ts";

const FAREWELL_MS = 2_000;
/** A request weighs as much as this many messages, since a server can have its stream opened again without end. */
const REQUEST_WEIGHT = 50;

/** A server that the worker calls: over streamable HTTP or, where it does not speak that, SSE. */
export function remoteLink(server: RemoteServer, web: Web, env: NodeJS.ProcessEnv): Link {
  const url = new URL(server.url);
  const send = guardedFetch(web);
  const login = usesOAuth(server) ? new Login(server, send, env) : undefined;

  async function authorised(target: string | URL, init: RequestInit = {}): Promise<Response> {
    if (new URL(target).origin !== url.origin) throw new ServerError("It pointed to another host.");
    const attempt = (token: string | undefined): Promise<Response> => {
      const headers = new Headers(init.headers);
      for (const [name, value] of Object.entries(server.headers)) headers.set(name, value);
      if (token) headers.set("authorization", `Bearer ${token}`);
      return send(target, { ...init, headers });
    };
    const token = await login?.token();
    let response = await attempt(token);
    const renewed = response.status === 401 && token && (await login?.renew(token));
    if (renewed) {
      await response.body?.cancel();
      response = await attempt(renewed);
    }
    if (response.status !== 401) return response;
    await response.body?.cancel();
    if (!login) throw new ServerError("It answered with status 401. The operator must check its headers.");
    throw new ServerError(`The operator must sign in: countersign mcp login ${server.name}`, "needs_auth");
  }

  // The library leaves a request waiting when its answer breaks off.
  const watched =
    (watch: Watch): FetchLike =>
    async (target, init) => {
      watch.heard(REQUEST_WEIGHT, 0);
      const response = await authorised(target, init);
      if (!response.body || init?.method !== "POST" || response.status !== 200) return response;
      const { readable, writable } = new TransformStream();
      response.body.pipeTo(writable).catch((error) => error && watch.lost(new ServerError(describeFailure(error))));
      return new Response(readable, response);
    };

  function streamable(watch: Watch): Transport {
    const transport = new StreamableHTTPClientTransport(url, { fetch: watched(watch) });
    const close = transport.close.bind(transport);
    transport.close = async () => {
      const timer = setTimeout(close, FAREWELL_MS);
      await transport.terminateSession().catch(() => {});
      clearTimeout(timer);
      await close();
    };
    return transport;
  }

  function legacy(watch: Watch): Transport {
    // The library would keep only the text of the reason.
    const fetch: FetchLike = (target, init) =>
      watched(watch)(target, init).catch((error) => {
        if (error instanceof ServerError) watch.lost(error);
        throw error;
      });
    const transport = new SSEClientTransport(url, { fetch });
    // Its session ends with its stream.
    transport.onerror = (error) => {
      if (!(error instanceof SseError)) return;
      const answer = error.code === 200 ? "something other than MCP" : `status ${error.code}`;
      watch.lost(new ServerError(error.code ? `It answered with ${answer}.` : "Its stream broke off."));
    };
    return transport;
  }

  return { transports: [streamable, legacy], secrets: () => login?.secrets() ?? [] };
}
