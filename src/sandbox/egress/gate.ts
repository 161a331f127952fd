// The egress gate: an HTTP proxy that listens on no port. Its connections come from a sandbox, through the relay.
import { once } from "node:events";
import {
  type ClientRequest,
  createServer,
  request as httpRequest,
  type IncomingMessage,
  type ServerResponse,
  STATUS_CODES,
} from "node:http";
import { connect } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { TLSSocket } from "node:tls";
import { type Client, type Opening, splice } from "../protocol/wire.ts";
import type { Egress } from "../sandbox.ts";
import { normalHost } from "./addresses.ts";
import type { Authority } from "./authority.ts";
import { Fetcher, type FetcherOptions } from "./fetcher.ts";
import { PrivateAddressError } from "./lookup.ts";
import { type ReadOnlyAccess, type ReadOnlyRoute, Refusal, targetOf } from "./read-only.ts";
import { guardedRoute, type Route } from "./route.ts";
import { endToEnd, proxyFailure, requestThrough, type Target } from "./upstream.ts";

const ESTABLISHED = "HTTP/1.1 200 Connection established\r\n\r\n";
const TLS_HANDSHAKE = 0x16;

/** A program can send its next request just before we see the last one end. More than that is pipelining. */
const MAX_PENDING = 2;

export interface Rules {
  readonly egress: Egress;
  /** The operator's, for the proxy settings. */
  readonly env: NodeJS.ProcessEnv;
  /** Absent when the sandbox has no read-only route. */
  readonly readOnly?: ReadOnlyAccess &
    Pick<FetcherOptions, "certificates" | "gone"> & { readonly authority: Authority };
}

/** Serves one connection. */
export type Gate = (connection: Duplex, opening: Opening) => void;

/** A connection to one origin, whose requests the gate reads. */
interface Reading {
  readonly origin: string;
  readonly client: Client;
  pending: number;
}

export function createGate(rules: Rules): Gate {
  const { egress, env, readOnly } = rules;
  const fetcher = readOnly && new Fetcher({ ...readOnly, env, private: egress.private });
  const clients = new WeakMap<Duplex, Client>();
  const readings = new WeakMap<Duplex, Reading>();
  const used = new WeakSet<Duplex>();

  function routesFor(target: Target, client: Client): ReadOnlyRoute[] {
    return readOnly?.routes.filter((route) => (route.client ?? client) === client && route.covers(target)) ?? [];
  }

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { socket, method = "", url: text = "" } = request;
    const reading = readings.get(socket);
    if (reading) {
      if (++reading.pending > MAX_PENDING) return void socket.destroy();
      response.on("close", () => reading.pending--);
      if (!text.startsWith("/")) throw new Refusal(400, "Ask for a path.");
    } else {
      response.setHeader("connection", "close");
      // One request a connection, or pipelining would open any number of sockets.
      if (used.has(socket)) return void response.writeHead(503).end();
      used.add(socket);
      if (!/^http:\/\//i.test(text) || !URL.canParse(text)) {
        throw new Refusal(400, "This is a proxy. Ask it for a whole http:// URL, or use CONNECT.");
      }
    }
    // The operator's proxy would echo the request, with its password in it.
    if (method === "TRACE") throw new Refusal(405, "TRACE is not passed on.");
    const url = new URL((reading?.origin ?? "") + text);
    const target = parseTarget(url.hostname, targetOf(url).port);
    const signal = closing(response);

    // A route comes before an open host. What one refuses, only another route can serve.
    let refusal: Refusal | undefined;
    for (const route of routesFor(target, reading?.client ?? clients.get(socket) ?? "other")) {
      const source = await route.resolve(method, url);
      if (source instanceof Refusal) refusal ??= source;
      else if (source) return fetcher?.serve(source, request, response, signal);
    }
    if (refusal) throw refusal;
    if (!reading) return forward({ url, target, request, response, signal }, rules);
    checkAdmitted(target, egress);
    await fetcher?.pass(url, request, response, signal);
  }

  async function open(authority: string, connection: Duplex, greeting: string): Promise<void> {
    const [, host = "", port] = /^(.*):(\d{1,5})$/.exec(authority) ?? [];
    const target = parseTarget(host, Number(port));
    const client = clients.get(connection) ?? "other";
    if (!readOnly || routesFor(target, client).length === 0) return tunnel(target, connection, greeting, rules);

    const secureContext = await readOnly.authority.contextFor(target.host);
    connection.write(greeting);
    // Some programs ask for a tunnel for plain HTTP too.
    const secure = (await peek(connection)) === TLS_HANDSHAKE;
    const inner = secure ? new TLSSocket(connection, { isServer: true, secureContext }) : connection;
    const origin = `${secure ? "https" : "http"}://${bracketed(target.host)}:${target.port}`;
    readings.set(inner, { origin, client, pending: 0 });
    used.add(inner);
    server.emit("connection", inner);
  }

  // Without a timeout, an idle connection is never closed just as its program sends the next request.
  const server = createServer({ requireHostHeader: false, keepAliveTimeout: 0 }, (request, response) => {
    answer(request, response).catch((error: Error) => {
      const { status, headers, body } = explain(error);
      if (response.headersSent) response.destroy();
      else response.writeHead(status, STATUS_CODES[status], headers).end(body);
    });
  });
  server.on("connect", (request: IncomingMessage, connection: Duplex, head: Buffer) => {
    if (used.has(connection)) return void connection.destroy();
    connection.unshift(head);
    open(request.url ?? "", connection, ESTABLISHED).catch((error: Error) => refuse(connection, error));
  });
  return (connection, { client = "other", authority }) => {
    clients.set(connection, client);
    if (authority === undefined) server.emit("connection", connection);
    else open(authority, connection, "").catch((error: Error) => refuse(connection, error));
  };
}

function refuse(connection: Duplex, error: Error): void {
  const { status, headers, body } = explain(error);
  const lines = Object.entries({ ...headers, connection: "close" }).map(([name, value]) => `${name}: ${value}`);
  connection.resume().end([`HTTP/1.1 ${status} ${STATUS_CODES[status]}`, ...lines, "", body].join("\r\n"));
}

/** The first byte that a connection sends, which stays there to be read. */
async function peek(connection: Duplex): Promise<number | undefined> {
  const signal = closing(connection);
  if (connection.readableLength === 0) await once(connection, "readable", { signal });
  const first: Buffer | null = connection.read();
  if (!first) throw new Refusal(400, "The tunnel was closed before a request.");
  connection.unshift(first);
  return first[0];
}

async function tunnel(target: Target, client: Duplex, greeting: string, rules: Rules): Promise<void> {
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
  client.write(greeting);
  splice(client, remote);
}

interface Exchange {
  readonly url: URL;
  readonly target: Target;
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly signal: AbortSignal;
}

async function forward({ url, target, request, response, signal }: Exchange, rules: Rules): Promise<void> {
  const route = await findRoute("http", target, rules);
  signal.throwIfAborted();

  // The sandbox's own Host header could name another site on the same server.
  const host = bracketed(target.host) + (url.port && `:${url.port}`);
  const path = url.pathname + url.search;
  const options = { method: request.method, headers: { ...endToEnd(request.headers), host }, signal };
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
  checkAdmitted(target, egress);
  return guardedRoute(scheme, target, { env, private: egress.private });
}

function checkAdmitted({ host }: Target, egress: Egress): void {
  if (!egress.admits(host)) throw new Refusal(403, `The network permission does not allow ${host}.`);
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
function closing(client: Duplex | ServerResponse): AbortSignal {
  const closed = new AbortController();
  client.on("close", () => closed.abort());
  return closed.signal;
}

function explain(error: NodeJS.ErrnoException): { status: number; headers: Record<string, string>; body: string } {
  const status = error instanceof Refusal ? error.status : error instanceof PrivateAddressError ? 403 : 502;
  // The system's own message would give away addresses on the operator's network.
  const body = `Countersign: ${error.code ? `The connection failed (${error.code}).` : error.message}\n`;
  const length = `${Buffer.byteLength(body)}`;
  return { status, body, headers: { "content-type": "text/plain", "content-length": length } };
}

function bracketed(host: string): string {
  return host.includes(":") ? `[${host}]` : host;
}
