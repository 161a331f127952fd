import type { LookupFunction } from "node:net";
import { guardedLookup } from "./lookup.ts";
import { type Target, upstreamFor } from "./upstream.ts";

export type Route = { readonly proxy: URL } | { readonly lookup: LookupFunction };

export interface Network {
  /** The operator's, for the proxy settings. */
  readonly env: NodeJS.ProcessEnv;
  /** Host names, addresses and CIDR ranges that may be reached although they are private. */
  readonly private: readonly string[];
}

/** The way to a target that passes the address guard. Check the policy first, since this sends a DNS query. */
export async function guardedRoute(scheme: "http" | "https", target: Target, network: Network): Promise<Route> {
  const proxy = upstreamFor(scheme, target, network.env);
  try {
    const lookup = await guardedLookup(target.host, network.private);
    return proxy ? { proxy } : { lookup };
  } catch (error) {
    // Behind a proxy, it is often the proxy alone that can resolve outside names.
    if (proxy && (error as NodeJS.ErrnoException).syscall === "getaddrinfo") return { proxy };
    throw error;
  }
}
