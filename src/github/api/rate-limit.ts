// What GitHub's answers say of its rate limits.

export interface HttpAnswer {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | number | undefined>>;
  readonly data?: unknown;
}

export interface Throttle {
  /** A primary limit closes one resource. A secondary one closes them all. */
  readonly primary: boolean;
  /** Absent where GitHub does not say. */
  readonly waitMs?: number;
}

/** What GitHub advises where it names no time. */
export const USUAL_WAIT_MS = 60_000;

/** The request was not carried out, and can be at `until`. Whoever can wait for that should. */
export class RateLimited extends Error {
  override readonly name = "RateLimited";
  readonly until: Date;
  /** Whether only new content is held back, while reads and edits go on. */
  readonly contentOnly: boolean;

  constructor(until: Date, contentOnly = false) {
    super(`GitHub's rate limit is used up until ${inUtc(until)}.`);
    this.until = until;
    this.contentOnly = contentOnly;
  }
}

/** The rate limit that is behind a failure, if one is. */
export function rateLimitIn(error: unknown): RateLimited | undefined {
  if (error instanceof RateLimited) return error;
  return error instanceof Error ? rateLimitIn(error.cause) : undefined;
}

/** To the next whole minute. */
export function inUtc(time: Date): string {
  const minute = new Date(Math.ceil(time.getTime() / 60_000) * 60_000);
  return `${minute.toISOString().slice(0, 16).replace("T", " ")} UTC`;
}

export function throttleIn({ status, headers, data }: HttpAnswer): Throttle | undefined {
  const { message = "", errors } = (data ?? {}) as { message?: string; errors?: unknown };
  // GraphQL refuses with 200.
  const inBody = Array.isArray(errors) && errors.some((error) => error?.type === "RATE_LIMITED");
  if (status !== 403 && status !== 429 && !inBody) return undefined;
  const after = Number(headers["retry-after"]);
  if (after >= 0) return { primary: false, waitMs: after * 1000 };
  const quota = primaryIn(headers);
  if (quota?.remaining === 0) return { primary: true, waitMs: quota.resetMs };
  return status === 429 || inBody || /rate limit/i.test(message) ? { primary: false } : undefined;
}

/** How the primary limit stands. `resetMs` is by GitHub's own clock, which ours need not agree with. */
export function primaryIn(
  headers: HttpAnswer["headers"],
): { limit: number; remaining: number; resetMs: number } | undefined {
  const figure = (name: string): number => Number(headers[`x-ratelimit-${name}`]);
  const now = Date.parse(String(headers.date)) || Date.now();
  if (!(figure("reset") > 0)) return undefined;
  const resetMs = Math.max(1000, figure("reset") * 1000 - now);
  return { limit: figure("limit"), remaining: figure("remaining"), resetMs };
}
