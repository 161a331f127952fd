import {
  type ClientRequest,
  request as httpRequest,
  type IncomingHttpHeaders,
  type OutgoingHttpHeaders,
} from "node:http";
import { request as httpsRequest } from "node:https";
import { BlockList, isIP } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { addRange, family, normalHost } from "./addresses.ts";
import { Refusal } from "./read-only.ts";

const HOP_BY_HOP = /^(?:connection|keep-alive|proxy-.*|te|trailer|upgrade|expect|max-forwards)$/;

export interface Target {
  readonly host: string;
  readonly port: number;
}

/** The operator's proxy for a target, if there is one. A tunnel counts as `https`. */
export function upstreamFor(scheme: "http" | "https", target: Target, env: NodeJS.ProcessEnv): URL | undefined {
  const name = `${scheme.toUpperCase()}_PROXY`;
  const value = (env[name.toLowerCase()] || env[name])?.trim();
  const exceptions = (env.no_proxy || env.NO_PROXY || "").toLowerCase().split(/[\s,]+/);
  if (!value || exceptions.some((entry) => covers(entry, target))) return undefined;
  const url = value.includes("://") ? value : `http://${value}`;
  if (/^https?:/i.test(url) && URL.canParse(url)) return new URL(url);
  // The value may hold a password, and this message reaches the sandbox.
  throw new Error(`The operator has to set ${name} to a URL such as http://proxy.example.com:3128.`);
}

export function requestThrough(
  proxy: URL,
  options: { method: string | undefined; path: string; headers: OutgoingHttpHeaders; signal: AbortSignal },
): ClientRequest {
  const host = normalHost(proxy.hostname) ?? proxy.hostname;
  const login = proxyLogin(proxy);
  const authorization = login ? { "proxy-authorization": login } : {};
  return (proxy.protocol === "https:" ? httpsRequest : httpRequest)({
    ...options,
    host,
    port: proxy.port,
    // Node would check the proxy's certificate against the Host header, which names the target.
    servername: isIP(host) ? "" : host,
    headers: { ...options.headers, ...authorization },
    agent: false,
  });
}

/** The value of the Proxy-Authorization header, if the proxy's address holds a login. */
export function proxyLogin({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  return `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}`;
}

export function proxyFailure(status: number): Refusal {
  return new Refusal(502, `The operator's proxy answered with status ${status}.`);
}

export function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

/** An entry of NO_PROXY is `*`, a range, or an address or domain with an optional port. */
function covers(entry: string, { host, port }: Target): boolean {
  if (entry === "*") return true;
  const range = new BlockList();
  if (addRange(range, entry)) return isIP(host) !== 0 && range.check(host, family(host));
  const [, name = "", onlyPort] = /^(?:\*?\.)?(.*?)(?::(\d+))?$/.exec(entry) ?? [];
  const domain = normalHost(name);
  if (domain === undefined || Number(onlyPort ?? port) !== port) return false;
  return host === domain || host.endsWith(`.${domain}`);
}
