import type { Log } from "../run/ports.ts";

export const LEASE_SECONDS = 30;
const HEARTBEATS_PER_LEASE = 6;

/** A claim on a row, which lasts for as long as it is renewed. */
export interface Tenure {
  /** Aborts when it has ended, or may have. */
  readonly signal: AbortSignal;
  /** Renews it now, and rejects if that is too late. A process that was paused cannot tell from its own clock. */
  confirm(): Promise<void>;
  end(): void;
}

interface Terms {
  /** What is claimed, as messages name it. */
  readonly subject: string;
  readonly seconds: number;
  readonly log?: Log;
  /** Resolves to the rows that it renewed: none once another has the claim. */
  renew(): Promise<unknown[]>;
}

export function keepTenure({ subject, seconds, log, renew }: Terms): Tenure {
  const held = new AbortController();
  const { signal } = held;
  // A holder that cannot reach the database must assume that the claim has passed to another.
  let expiry = setTimeout(end, seconds * 1000);
  let endsAt = performance.now() + seconds * 1000;
  const heartbeat = setInterval(
    () => confirm().catch((err: unknown) => signal.aborted || log?.warn({ err, subject }, "Could not renew a lease")),
    (seconds * 1000) / HEARTBEATS_PER_LEASE,
  );

  function end(): void {
    clearTimeout(expiry);
    clearInterval(heartbeat);
    held.abort(new Error(`This worker no longer holds ${subject}. Its next holder goes on.`));
  }

  async function confirm(): Promise<void> {
    signal.throwIfAborted();
    // Counted from the question, since the answer may have lain unread through a pause.
    const asked = performance.now();
    const renewed = (await renew()).length > 0;
    endsAt = Math.max(endsAt, asked + seconds * 1000);
    const left = endsAt - performance.now();
    if (!renewed || left <= 0) end();
    signal.throwIfAborted();
    clearTimeout(expiry);
    expiry = setTimeout(end, left);
  }

  return { signal, confirm, end };
}
