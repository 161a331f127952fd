// The egress gate: an HTTP proxy that listens on no port. Its connections come from a sandbox, through the relay.
import { once } from "node:events";
import {
  type ClientRequest,
  createServer,
  request as httpRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
  STATUS_CODES,
} from "node:http";
import { connect } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { splice } from "../protocol/wire.ts";
import type { Egress } from "../sandbox.ts";
import { normalHost } from "./addresses.ts";
import { PrivateAddressError } from "./lookup.ts";
import { guardedRoute, type Route } from "./route.ts";
import { requestThrough, type Target } from "./upstream.ts";

const HOP_BY_HOP = /^(?:connection|keep-alive|proxy-.*|te|trailer|upgrade|expect|max-forwards)$/;

interface Rules {
  readonly egress: Egress;
  /** The operator's, for the proxy settings. */
  readonly env: NodeJS.ProcessEnv;
}

class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Returns the function that serves one connection. */
export function createGate(rules: Rules): (client: Duplex) => void {
  const used = new WeakSet<Duplex>();
  const server = createServer({ requireHostHeader: false }, (request, response) => {
    response.setHeader("connection", "close");
    // One request a connection, or pipelining would open any number of sockets.
    if (used.has(request.socket)) return void response.writeHead(503).end();
    used.add(request.socket);
    forward(request, response, rules).catch((error: Error) => {
      const { status, headers, body } = explain(error);
      if (response.headersSent) response.destroy();
      else response.writeHead(status, STATUS_CODES[status], headers).end(body);
    });
  });
  server.on("connect", (request: IncomingMessage, client: Duplex, head: Buffer) => {
    if (used.has(client)) return void client.destroy();
    client.unshift(head);
    tunnel(request.url ?? "", client, rules).catch((error: Error) => {
      const { status, headers, body } = explain(error);
      const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
      client.resume().end([`HTTP/1.1 ${status} ${STATUS_CODES[status]}`, ...lines, "", body].join("\r\n"));
    });
  });
  return (client) => void server.emit("connection", client);
}

async function tunnel(authority: string, client: Duplex, rules: Rules): Promise<void> {
  const [, host = "", port] = /^(.*):(\d{1,5})$/.exec(authority) ?? [];
  const target = parseTarget(host, Number(port));
  const signal = closing(client);
  const route = await findRoute("https", target, rules);
  signal.throwIfAborted();
  let remote: Duplex;
  if ("proxy" in route) {
    const path = `${bracketed(target.host)}:${target.port}`;
    const request = requestThrough(route.proxy, { method: "CONNECT", path, headers: { host: path }, signal }).end();
    const [{ statusCode }, socket, head] = await once(request, "connect");
    remote = socket;
    if (statusCode !== 200) {
      remote.destroy();
      throw proxyFailure(statusCode);
    }
    remote.allowHalfOpen = true;
    remote.unshift(head);
  } else {
    remote = connect({ ...target, ...route, signal, allowHalfOpen: true, noDelay: true });
    await once(remote, "connect");
  }
  client.write("HTTP/1.1 200 Connection established\r\n\r\n");
  splice(client, remote);
}

async function forward(request: IncomingMessage, response: ServerResponse, rules: Rules): Promise<void> {
  const { method, url: text = "" } = request;
  if (!/^http:\/\//i.test(text) || !URL.canParse(text)) {
    throw new Refusal(400, "This is a proxy. Ask it for a whole http:// URL, or use CONNECT.");
  }
  // The operator's proxy would echo the request, with its password in it.
  if (method === "TRACE") throw new Refusal(405, "TRACE is not passed on.");
  const url = new URL(text);
  const target = parseTarget(url.hostname, Number(url.port || 80));
  const signal = closing(request.socket);
  const route = await findRoute("http", target, rules);
  signal.throwIfAborted();

  // The sandbox's own Host header could name another site on the same server.
  const host = bracketed(target.host) + (url.port && `:${url.port}`);
  const path = url.pathname + url.search;
  const options = { method, headers: { ...endToEnd(request.headers), host }, signal };
  const outgoing =
    "proxy" in route
      ? requestThrough(route.proxy, { ...options, path: `http://${host}${path}` })
      : httpRequest({ ...options, ...target, ...route, path, agent: false });
  const answer = await answerTo(request.pipe(outgoing));
  const { statusCode = 502, headers } = answer;
  // A proxy's own error page can quote the request too.
  if ("proxy" in route && (statusCode === 407 || "x-squid-error" in headers)) {
    answer.destroy();
    throw proxyFailure(statusCode);
  }
  const { "transfer-encoding": _, ...passed } = endToEnd(headers);
  pipeline(answer, response.writeHead(statusCode, passed), () => {});
}

/** The policy comes first, because a DNS query is itself a message to whoever owns the name. */
async function findRoute(scheme: "http" | "https", target: Target, { egress, env }: Rules): Promise<Route> {
  const { host } = target;
  if (!egress.admits(host)) throw new Refusal(403, `The network permission does not allow ${host}.`);
  return guardedRoute(scheme, target, { env, private: egress.private });
}

function parseTarget(text: string, port: number): Target {
  const host = normalHost(text);
  if (host !== undefined && port >= 1 && port <= 65_535) return { host, port };
  throw new Refusal(400, "The request does not name a host and a port, such as example.com:443.");
}

function answerTo(request: ClientRequest): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    request.on("response", resolve).on("error", reject);
    request.on("close", () => reject(new Error("The server closed the connection without an answer.")));
  });
}

/** Nothing that a connection opened outlives it. */
function closing(client: Duplex): AbortSignal {
  const closed = new AbortController();
  client.on("close", () => closed.abort());
  return closed.signal;
}

function proxyFailure(status: number): Refusal {
  return new Refusal(502, `The operator's proxy answered with status ${status}.`);
}

function explain(error: NodeJS.ErrnoException): { status: number; headers: Record<string, string>; body: string } {
  const status = error instanceof Refusal ? error.status : error instanceof PrivateAddressError ? 403 : 502;
  // The system's own message would give away addresses on the operator's network.
  const body = `Countersign: ${error.code ? `The connection failed (${error.code}).` : error.message}\n`;
  const length = `${Buffer.byteLength(body)}`;
  return { status, body, headers: { "content-type": "text/plain", "content-length": length, connection: "close" } };
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

function bracketed(host: string): string {
  return host.includes(":") ? `[${host}]` : host;
}
