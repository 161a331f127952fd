import { setTimeout as sleep } from "node:timers/promises";
import { Octokit } from "@octokit/rest";

/** Gives the token for a request. `fresh` asks for a new one, where one can be had. */
export type TokenSource = (options?: { fresh: boolean }) => Promise<string>;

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
}

/** Marks a POST that does no harm when it is done twice. */
export const REPEATABLE = { request: { repeatable: true } };

const PATIENCE: Patience = { timeoutMs: 30_000, backoffMs: 500 };
const ATTEMPTS = 4;
const MAX_RATE_LIMIT_WAIT_MS = 120_000;

export function openHttp(apiUrl: string, token: TokenSource, patience: Patience = PATIENCE): Http {
  const backoff = (attempt: number): number => patience.backoffMs * 2 ** (attempt - 1);
  const quiet = (): void => {};
  const octokit = new Octokit({
    baseUrl: apiUrl.replace(/\/$/, ""),
    userAgent: "countersign",
    // Octokit would print each failure, expected ones included. Those that matter are thrown.
    log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
    request: { fetch: (url: string, init: RequestInit) => fetchWhole(url, init, patience.timeoutMs) },
  });

  octokit.hook.wrap("request", async (send, options) => {
    const repeatable = options.method !== "POST" || options.request?.repeatable === true;
    let renewals = 0;
    let fresh = false;
    let waited = 0;
    for (let attempt = 1; ; attempt++) {
      options.headers.authorization = `Bearer ${await token({ fresh })}`;
      try {
        return await send(options);
      } catch (error) {
        if (attempt === ATTEMPTS) throw error;
        fresh = statusOf(error) === 401 && renewals++ === 0;
        if (fresh) continue;
        const wait = repeatable && isUncertain(error) ? backoff(attempt) : rateLimitWait(error);
        if (wait === undefined) throw error;
        waited += wait;
        if (waited > MAX_RATE_LIMIT_WAIT_MS) {
          const minutes = Math.ceil(wait / 60_000);
          throw new Error(`GitHub's rate limit is used up. Try again in ${minutes} min.`, { cause: error });
        }
        await sleep(wait);
      }
    }
  });

  return {
    octokit,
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
}

/** Octokit takes an answer that is cut off midway for an empty one, so it is read to its end here. */
async function fetchWhole(url: string, init: RequestInit, timeoutMs: number): Promise<Response> {
  const response = await fetch(url, { ...init, signal: AbortSignal.timeout(timeoutMs) });
  await response.clone().arrayBuffer();
  return response;
}

interface Failure extends Error {
  readonly status?: number;
  readonly response?: { readonly headers: Record<string, string | undefined> };
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof Error ? (error as Failure).status : undefined;
}

/** Whether GitHub may have acted on the request. Octokit reports a timeout or a cut connection as 500. */
function isUncertain(error: unknown): boolean {
  return (statusOf(error) ?? 0) >= 500;
}

/** How long GitHub wants us to wait, in milliseconds, if this failure is a rate limit. */
function rateLimitWait(error: unknown): number | undefined {
  const status = statusOf(error);
  if (status !== 403 && status !== 429) return undefined;
  const { message, response } = error as Failure;
  const headers = response?.headers ?? {};
  const after = Number(headers["retry-after"]);
  if (after >= 0) return after * 1000;
  const reset = Number(headers["x-ratelimit-reset"]);
  if (headers["x-ratelimit-remaining"] === "0" && reset > 0) return Math.max(1000, reset * 1000 - Date.now());
  return status === 429 || /rate limit/i.test(message) ? 60_000 : undefined;
}

/** For `catch`: a 404 is an answer, and anything else stays a fault. */
export function unlessMissing(error: unknown): undefined {
  if (statusOf(error) !== 404) throw error;
  return undefined;
}
