import { setTimeout as sleep } from "node:timers/promises";
import { isRefusal } from "../../src/github/api/errors.ts";
import type { Log } from "../../src/run/ports.ts";
import { StateError } from "../ports.ts";

const ATTEMPTS = 5;

/** Rides out a short outage. Once `signal` has aborted there is no further attempt. */
export async function retry<T>(
  { retryMs, signal, log }: { retryMs: number; signal: AbortSignal; log: Log },
  work: () => Promise<T>,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt === ATTEMPTS || signal.aborted || error instanceof StateError || isRefusal(error)) throw error;
      log.warn({ err: error }, "Trying again after a failure");
      await sleep(retryMs * 2 ** (attempt - 1), undefined, { signal });
    }
  }
}
