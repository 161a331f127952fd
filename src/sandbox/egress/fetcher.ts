// The requests that the worker makes in a sandbox's place, once the gate has read them.
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import { createGunzip } from "node:zlib";
import type { Dispatcher } from "undici";
import { Refusal, type Source, targetOf } from "./read-only.ts";
import { replacing, secretsOf } from "./replace.ts";
import type { Network } from "./route.ts";
import { endToEnd, proxyFailure } from "./upstream.ts";
import { dispatcherFor } from "./web.ts";

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

/** Range is not among them, since a secret that was fetched in pieces would not be found and masked. */
const REQUEST_HEADERS = /^(?:accept|user-agent|if-none-match|if-modified-since|git-protocol)$/;
const BODY_HEADERS = /^content-(?:type|length|encoding)$/;
const RESPONSE_HEADERS = /^(?:content-(?:type|length)|etag|last-modified|cache-control|retry-after|x-checksum-\w+)$/;

type Answer = Dispatcher.ResponseData;

export interface FetcherOptions extends Network {
  /** The operator's extra certificates, as PEM. */
  readonly certificates: string;
  denies(host: string): boolean;
  /** Aborts when the sandbox is gone. */
  readonly gone: AbortSignal;
}

/** It keeps its connections open for as long as the sandbox lives, since a build fetches thousands of small files. */
export class Fetcher {
  readonly #options: FetcherOptions;
  readonly #dispatchers = new Map<string, Promise<Dispatcher>>();
  #trust: SecureContext | undefined;

  constructor(options: FetcherOptions) {
    this.#options = options;
    options.gone.addEventListener("abort", () => {
      for (const dispatcher of this.#dispatchers.values()) dispatcher.then((open) => open.destroy()).catch(() => {});
    });
  }

  /** Answers a request from a route's source. */
  async serve(source: Source, request: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    const { method = "GET" } = request;
    const { authorization, named } = source;
    const sends = method === "POST";
    const headers = {
      ...only(request.headers, REQUEST_HEADERS),
      "accept-encoding": /\bgzip\b/.test(`${request.headers["accept-encoding"]}`) ? "gzip" : "identity",
    };
    let { url } = source;
    let answer = await this.#send(url, named, {
      method,
      headers: { ...headers, ...(sends && only(request.headers, BODY_HEADERS)), authorization },
      body: sends ? request : undefined,
      signal,
    });
    const secrets = secretsOf(authorization);
    const isSafe = (value: unknown): boolean => !secrets.some((secret) => `${value}`.includes(secret));

    for (let redirects = 0; REDIRECTS.includes(answer.statusCode); redirects++) {
      await answer.body.dump();
      const location = URL.parse(`${answer.headers.location}`, url.href);
      if (!location || sends || redirects === MAX_REDIRECTS || !isSafe(location)) {
        throw new Refusal(502, `${url.host} answered with a redirect that cannot be followed.`);
      }
      const own = source.locate?.(location);
      if (own) return void response.writeHead(answer.statusCode, { location: own.href, "content-length": 0 }).end();
      url = location;
      const { host } = targetOf(url);
      if (this.#options.denies(host)) throw new Refusal(403, `The network permission does not allow ${host}.`);
      answer = await this.#send(url, named && url.origin === source.url.origin, { method, headers, signal });
    }

    const { statusCode: status, body } = answer;
    const encoding = answer.headers["content-encoding"] ?? "identity";
    if (status >= 400 || (encoding !== "identity" && encoding !== "gzip")) {
      // An error page can quote the request. A 401 would make the program ask for a password that it cannot have.
      await body.dump();
      const hint = status === 401 && authorization ? " The operator has to check its credential." : "";
      throw new Refusal(status < 400 ? 502 : status === 401 ? 403 : status, `${url.host} answered ${status}.${hint}`);
    }
    const { replace = [] } = source;
    const passed = Object.entries(only(answer.headers, RESPONSE_HEADERS)).filter(
      ([name, value]) => isSafe(value) && !(name === "content-length" && (encoding === "gzip" || replace.length > 0)),
    );
    response.writeHead(status, Object.fromEntries(passed));
    const masks = secrets.map((secret) => [secret, "*".repeat(Buffer.byteLength(secret))] as const);
    const unzips = encoding === "gzip" && method !== "HEAD" && status !== 304;
    const steps = [...(unzips ? [createGunzip()] : []), ...[...masks, ...replace].map((pair) => replacing(...pair))];
    await pipeline([body, ...steps, response]);
  }

  /** Passes a request on as it came, to a host that the rules have opened. */
  async pass(url: URL, request: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    const { host: _, "transfer-encoding": chunked, ...headers } = endToEnd(request.headers);
    const body = chunked || headers["content-length"] ? request : undefined;
    const answer = await this.#send(url, false, { method: request.method ?? "GET", headers, body, signal });
    const { "transfer-encoding": __, ...passed } = endToEnd(answer.headers);
    await pipeline(answer.body, response.writeHead(answer.statusCode, passed));
  }

  async #send(url: URL, named = false, request: Omit<Dispatcher.RequestOptions, "path">): Promise<Answer> {
    const dispatcher = await this.#dispatcher(url, named);
    const answer = await dispatcher.request({ ...request, origin: url.origin, path: url.pathname + url.search });
    if (!("x-squid-error" in answer.headers)) return answer;
    await answer.body.dump();
    throw proxyFailure(answer.statusCode);
  }

  #dispatcher(url: URL, named: boolean): Promise<Dispatcher> {
    const { env, private: listed, certificates, gone } = this.#options;
    gone.throwIfAborted();
    const key = `${named} ${url.origin}`;
    let dispatcher = this.#dispatchers.get(key);
    if (dispatcher) return dispatcher;
    if (certificates) this.#trust ??= createSecureContext({ ca: [...rootCertificates, certificates] });
    dispatcher = dispatcherFor(url, { env, private: named ? [targetOf(url).host] : listed }, this.#trust);
    this.#dispatchers.set(key, dispatcher);
    dispatcher.catch(() => this.#dispatchers.delete(key));
    return dispatcher;
  }
}

function only(headers: IncomingHttpHeaders, names: RegExp): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => names.test(name)));
}
