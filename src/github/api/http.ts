import { setTimeout as sleep } from "node:timers/promises";
import { Octokit } from "@octokit/rest";
import { statusOf } from "./errors.ts";
import type { Pacer } from "./pacer.ts";
import { type HttpAnswer, RateLimited, throttleIn, USUAL_WAIT_MS } from "./rate-limit.ts";

/**
 * Gives the token for a request, as the last thing before each attempt. `fresh` asks for a new one, where one can be
 * had. `writes` says that the request may change something.
 */
export type TokenSource = (options?: { fresh: boolean; writes?: boolean }) => Promise<string>;

export interface Patience {
  /** For one attempt, to the last byte of the answer. */
  readonly timeoutMs: number;
  /** Before the second attempt. It doubles with each further one. */
  readonly backoffMs: number;
}

export interface Http {
  /** Repeats reads and edits that fail. A POST is repeated only if it was refused, or is marked `REPEATABLE`. */
  readonly octokit: Octokit;
  /** Creates something that is not there yet. After an uncertain result it looks before it tries again. */
  createOnce<T>(steps: { create(): Promise<T>; look(): Promise<T | undefined> }): Promise<T>;
  /** The same, for requests that are a courtesy: near a rate limit they are not sent, and reject with `RateLimited`. */
  yielding(): Http;
}

export interface HttpOptions {
  readonly patience?: Patience | undefined;
  /** Without one, a request that meets a rate limit waits by itself, and fails if that would take long. */
  readonly pacer?: Pacer | undefined;
  readonly courtesy?: boolean;
}

/** Marks a POST that does no harm when it is done twice. */
export const REPEATABLE = { request: { repeatable: true } };

const PATIENCE: Patience = { timeoutMs: 30_000, backoffMs: 500 };
const ATTEMPTS = 4;
const MAX_RATE_LIMIT_WAIT_MS = 120_000;

export function openHttp(
  apiUrl: string,
  token: TokenSource,
  { patience = PATIENCE, pacer, courtesy = false }: HttpOptions = {},
): Http {
  const baseUrl = apiUrl.replace(/\/$/, "");
  const backoff = (attempt: number): number => patience.backoffMs * 2 ** (attempt - 1);
  const quiet = (): void => {};
  const octokit = new Octokit({
    baseUrl,
    userAgent: "countersign",
    // Octokit would print each failure, expected ones included. Those that matter are thrown.
    log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
    request: { fetch: (url: string, init: RequestInit) => fetchWhole(url, init, patience.timeoutMs) },
  });

  octokit.hook.wrap("request", async (send, options) => {
    const repeatable = options.method !== "POST" || options.request?.repeatable === true;
    const outgoing = { method: options.method, path: options.url.replace(baseUrl, ""), courtesy };
    let renewals = 0;
    let fresh = false;
    let waited = 0;
    for (let attempt = 1; ; attempt++) {
      await pacer?.clear(outgoing);
      options.headers.authorization = `Bearer ${await token({ fresh, writes: options.method !== "GET" })}`;
      const { answer, error } = await settle(async () => send(options));
      // A write that has arrived must not seem to have failed because the store did.
      if (answer) await pacer?.learn(outgoing, answer).catch(quiet);
      const throttle = answer && throttleIn(answer);
      if (!error && !throttle) return answer as NonNullable<typeof answer>;

      fresh = statusOf(error) === 401 && renewals++ === 0;
      if (!throttle) {
        if (attempt === ATTEMPTS || !(fresh || (repeatable && isUncertain(error)))) throw error;
        if (!fresh) await sleep(backoff(attempt));
        continue;
      }
      const wait = throttle.waitMs ?? USUAL_WAIT_MS;
      waited += wait;
      if (pacer) {
        if (attempt === ATTEMPTS) throw new RateLimited(new Date(Date.now() + Math.max(wait, USUAL_WAIT_MS)));
      } else if (attempt === ATTEMPTS || waited > MAX_RATE_LIMIT_WAIT_MS) {
        const minutes = Math.ceil(wait / 60_000);
        throw new Error(`GitHub's rate limit is used up. Try again in ${minutes} min.`, { cause: error });
      } else await sleep(wait);
    }
  });

  let yielding: Http | undefined;
  const http: Http = {
    octokit,
    yielding() {
      yielding ??= pacer ? openHttp(apiUrl, token, { patience, pacer, courtesy: true }) : http;
      return yielding;
    },
    async createOnce({ create, look }) {
      for (let attempt = 1; ; attempt++) {
        try {
          return await create();
        } catch (error) {
          if (!isUncertain(error)) throw error;
          await sleep(backoff(attempt));
          const found = await look();
          if (found !== undefined) return found;
          if (attempt === ATTEMPTS) throw error;
        }
      }
    },
  };
  return http;
}

/** Octokit throws an answer that is a failure. There is none where the connection failed. */
async function settle<T extends HttpAnswer>(send: () => Promise<T>): Promise<{ answer?: T; error?: unknown }> {
  try {
    return { answer: await send() };
  } catch (error) {
    return { answer: (error as { response?: T }).response, error };
  }
}

/** Octokit takes an answer that is cut off midway for an empty one, so it is read to its end here. */
async function fetchWhole(url: string, init: RequestInit, timeoutMs: number): Promise<Response> {
  const response = await fetch(url, { ...init, signal: AbortSignal.timeout(timeoutMs) });
  await response.clone().arrayBuffer();
  return response;
}

/** Whether GitHub may have acted on the request. Octokit reports a timeout or a cut connection as 500. */
function isUncertain(error: unknown): boolean {
  return (statusOf(error) ?? 0) >= 500;
}
