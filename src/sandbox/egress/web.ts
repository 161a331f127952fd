// Requests that the worker makes for the model. They pass the same address guard and proxy as a sandbox's.
import type { SecureContext } from "node:tls";
import type { Dispatcher } from "undici";
import { normalHost } from "./addresses.ts";
import { PrivateAddressError } from "./lookup.ts";
import { guardedRoute, type Network } from "./route.ts";
import { proxyLogin } from "./upstream.ts";

const MAX_MIB = 5;

export interface Web {
  /**
   * One request, with the given headers only. It follows no redirect, since the caller has to judge each host.
   * Reading a body fails past 5 MiB, counted after decompression.
   */
  fetch(url: URL, request: WebRequest): Promise<Response>;
}

interface WebRequest {
  readonly method?: string;
  readonly headers: Record<string, string>;
  readonly body?: string;
  readonly signal: AbortSignal;
}

/** Its message is fit for the model: it names no address or password of the operator's. */
export class WebError extends Error {
  override readonly name = "WebError";
}

export function openWeb(network: Network): Web {
  return {
    async fetch(url, request) {
      const { fetch } = await import("./undici.ts");
      const dispatcher = await dispatcherFor(url, network);
      try {
        const answer = await fetch(url, { ...request, dispatcher, redirect: "manual" });
        // A proxy's own error page can quote the request, with its password in it.
        if (answer.headers.has("x-squid-error")) {
          await answer.body?.cancel();
          throw new WebError(`The operator's proxy answered with status ${answer.status}.`);
        }
        const body = (answer.body as ReadableStream<Uint8Array> | null)?.pipeThrough(sizeLimit());
        return new Response(body, { status: answer.status, headers: [...answer.headers] });
      } finally {
        // It waits for the body, which is the caller's to read or cancel.
        dispatcher.close().catch(() => {});
      }
    },
  };
}

/** Says why a request or its body failed. The system's own message would give away the operator's addresses. */
export function describeFailure(error: unknown): string {
  if (error instanceof WebError || error instanceof PrivateAddressError) return error.message;
  const { code, cause } = error as NodeJS.ErrnoException;
  if (typeof code === "string") return `The connection failed (${code}).`;
  return cause ? describeFailure(cause) : "The connection failed.";
}

/** For the origin of `url` alone. Without `secureContext`, it trusts what the worker does. */
export async function dispatcherFor(url: URL, network: Network, secureContext?: SecureContext): Promise<Dispatcher> {
  const { Agent, ProxyAgent } = await import("./undici.ts");
  const scheme = url.protocol.slice(0, -1);
  const host = normalHost(url.hostname);
  if (!host || (scheme !== "http" && scheme !== "https")) throw new WebError("Only HTTP and HTTPS are spoken.");
  const port = Number(url.port || (scheme === "https" ? 443 : 80));
  const route = await guardedRoute(scheme, { host, port }, network);
  if ("lookup" in route) return new Agent({ connect: { ...route, secureContext } });
  // Most proxies open tunnels to port 443 only, so plain HTTP is forwarded.
  return new ProxyAgent({
    uri: route.proxy.origin,
    token: proxyLogin(route.proxy),
    proxyTunnel: false,
    requestTls: { secureContext },
  });
}

function sizeLimit(): TransformStream<Uint8Array, Uint8Array> {
  let room = MAX_MIB * 1024 * 1024;
  return new TransformStream({
    transform(chunk, stream) {
      room -= chunk.length;
      if (room < 0) throw new WebError(`The answer is larger than ${MAX_MIB} MiB.`);
      stream.enqueue(chunk);
    },
  });
}
