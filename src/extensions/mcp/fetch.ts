import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport.js";
import { describeFailure, type Web } from "../../sandbox/egress/web.ts";
import { ServerError } from "./link.ts";

/** For the requests of OAuth, to which the library gives no signal. */
const PATIENCE_MS = 30_000;

/** The worker's way out, in the shape that the library expects. */
export function guardedFetch(web: Web): FetchLike {
  return (target, { method, headers, body, signal } = {}) =>
    web
      .fetch(new URL(target), {
        method,
        headers: Object.fromEntries(new Headers(headers)),
        body: body?.toString(),
        signal: signal ?? AbortSignal.timeout(PATIENCE_MS),
      })
      .catch((error) => {
        throw signal?.aborted ? error : new ServerError(describeFailure(error));
      });
}
