// The requests that the worker makes in a sandbox's place, once the gate has read them.
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { type Readable, Writable } from "node:stream";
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
const MAX_TEXT_MIB = 64;
const REDIRECTS = [301, 302, 303, 307, 308];

/** Range is not among them, since a secret that was fetched in pieces would not be found and masked. */
const REQUEST_HEADERS = /^(?:accept|user-agent|if-none-match|if-modified-since|git-protocol)$/;
const WHOLE_HEADERS = /^(?:accept|user-agent)$/;
const BODY_HEADERS = /^content-(?:type|length|encoding)$/;
const RESPONSE_HEADERS = /^(?:content-(?:type|length)|etag|last-modified|cache-control|retry-after|x-checksum-\w+)$/;

type Answer = Dispatcher.ResponseData;
type Found = { readonly answer: Answer; readonly url: URL } | { readonly location: URL };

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
    const { read, replace } = source;
    const method = read ? "GET" : (request.method ?? "GET");
    const secrets = secretsOf(source.authorization);
    const found = await this.#follow(source, method, request, signal);
    if ("location" in found) return void response.writeHead(307, { location: found.location.href }).end();

    const { statusCode: status, headers, body } = found.answer;
    const encoding = headers["content-encoding"] ?? "identity";
    if (status >= 400 || (encoding !== "identity" && encoding !== "gzip")) {
      // An error page can quote the request. A 401 would make the program ask for a password that it cannot have.
      await body.dump();
      const hint = [401, 403, 404].includes(status) ? source.hint?.(status) : undefined;
      const message = [`${found.url.host} answered with status ${status}.`, hint].filter(Boolean).join(" ");
      throw new Refusal(status < 400 ? 502 : status === 401 ? 403 : status, message);
    }
    const changesLength = encoding === "gzip" || replace || read;
    const passed = Object.entries(only(headers, RESPONSE_HEADERS)).filter(
      ([name, value]) => !holdsAny(`${value}`, secrets) && !(name === "content-length" && changesLength),
    );
    const steps = [
      body,
      ...(encoding === "gzip" && method !== "HEAD" && status !== 304 ? [createGunzip()] : []),
      ...secrets.map((secret) => replacing(secret, "*".repeat(Buffer.byteLength(secret)))),
      ...(replace ? [replacing(...replace)] : []),
    ];
    if (!read) return pipeline([...steps, response.writeHead(status, Object.fromEntries(passed))]);

    const next = await read(await wholeText(steps), found.url);
    if (next instanceof Refusal) throw next;
    if (typeof next !== "string") return this.serve(next, request, response, signal);
    response.writeHead(status, Object.fromEntries(passed)).end(next);
  }

  /** Passes a request on as it came, to a host that the rules have opened. */
  async pass(url: URL, request: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    const { host: _, "transfer-encoding": chunked, ...headers } = endToEnd(request.headers);
    const body = chunked || headers["content-length"] ? request : undefined;
    const answer = await this.#send(url, false, { method: request.method ?? "GET", headers, body, signal });
    const { "transfer-encoding": __, ...passed } = endToEnd(answer.headers);
    await pipeline(answer.body, response.writeHead(answer.statusCode, passed));
  }

  /** Follows redirects, except one that the sandbox can follow for itself. */
  async #follow(source: Source, method: string, request: IncomingMessage, signal: AbortSignal): Promise<Found> {
    const { authorization, named } = source;
    const sends = method === "POST";
    const headers = {
      ...only(request.headers, source.read ? WHOLE_HEADERS : REQUEST_HEADERS),
      "accept-encoding": /\bgzip\b/.test(`${request.headers["accept-encoding"]}`) ? "gzip" : "identity",
    };
    let { url } = source;
    let answer = await this.#send(url, named, {
      method,
      headers: { ...headers, ...(sends && only(request.headers, BODY_HEADERS)), authorization },
      body: sends ? request : undefined,
      signal,
    });
    for (let redirects = 0; REDIRECTS.includes(answer.statusCode); redirects++) {
      await answer.body.dump();
      const location = URL.parse(`${answer.headers.location}`, url.href);
      if (!location || sends || redirects === MAX_REDIRECTS || holdsAny(location.href, secretsOf(authorization))) {
        throw new Refusal(502, `${url.host} answered with a redirect that cannot be followed.`);
      }
      const own = source.locate?.(location);
      if (own) return { location: own };
      url = location;
      answer = await this.#send(url, named && url.origin === source.url.origin, { method, headers, signal });
    }
    return { answer, url };
  }

  async #send(url: URL, named = false, request: Omit<Dispatcher.RequestOptions, "path">): Promise<Answer> {
    const { host } = targetOf(url);
    if (this.#options.denies(host)) throw new Refusal(403, `The network permission does not allow ${host}.`);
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

async function wholeText(steps: readonly Readable[]): Promise<string> {
  const chunks: Buffer[] = [];
  let room = MAX_TEXT_MIB * 2 ** 20;
  const collector = new Writable({
    write(chunk: Buffer, _, done) {
      chunks.push(chunk);
      room -= chunk.length;
      done(room < 0 ? new Refusal(502, `The registry's answer is larger than ${MAX_TEXT_MIB} MiB.`) : null);
    },
  });
  await pipeline([...steps, collector]);
  return Buffer.concat(chunks).toString();
}

function holdsAny(text: string, secrets: readonly string[]): boolean {
  return secrets.some((secret) => text.includes(secret));
}

function only(headers: IncomingHttpHeaders, names: RegExp): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => names.test(name)));
}
