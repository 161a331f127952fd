// Faults that pass by themselves, and the way to wait for that.
import { setTimeout as sleep } from "node:timers/promises";

/** GitHub, a git server, the database or the disk cannot serve for now. That says nothing of the work that needed it. */
export class Outage extends Error {
  override readonly name: string = "Outage";
}

/** How many times a failure in a row is followed by another attempt. */
export const RETRIES = 11;
const FIRST_PAUSE_MS = 2_000;

/** Errors from git and from a sandbox are only text, and git often leaves the system's reason out. */
const FULL_DISK =
  /no space left on device|disk quota exceeded|out of diskspace|(?:unable to|couldn't|could not|failed to) write (?!request|response)/i;
const OTHER_REASON = /permission denied|not permitted|read-only|name too long|broken pipe|is a directory/i;

/** Whether a fault that may well pass is behind a failure. Octokit reports a timeout or a cut connection as 500. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const { status } = error as { status?: number };
  return error instanceof Outage || isBusy(status) || meansFullDisk(error.message) || isOutage(error.cause);
}

/** Whether an HTTP status asks for a later attempt. 501 and 507 say that the server cannot do this at all. */
export function isBusy(status = 0): boolean {
  return status === 408 || status === 429 || (status >= 500 && status !== 501 && status !== 507);
}

export function meansFullDisk(text: string): boolean {
  return FULL_DISK.test(text) && !OTHER_REASON.test(text);
}

/** The pause after so many failures in a row. It stays short enough for a lease of the Action to outlast an outage. */
export function pauseMs(failures: number, firstMs = FIRST_PAUSE_MS): number {
  return firstMs * Math.min(2 ** (failures - 1), 8);
}

export interface Patience {
  /** Once it has aborted there is no further attempt. */
  readonly signal?: AbortSignal;
  /** The first pause. */
  readonly retryMs?: number;
  readonly log?: { warn(fields: object, message: string): void };
  /** How many further attempts a failure that is no outage gets. */
  otherRetries?(error: unknown): number;
  /** Failures are counted afresh whenever this changes. */
  progress?(): unknown;
}

/**
 * Repeats `work` through an outage of over two minutes. It is for what no other worker could take up: a run that can
 * go on from its journal lets the error through instead, and frees its worker.
 */
export async function outlast<T>(patience: Patience, work: () => Promise<T>): Promise<T> {
  const { signal, retryMs, log, otherRetries, progress } = patience;
  for (let failures = 1; ; failures++) {
    const before = progress?.();
    try {
      return await work();
    } catch (error) {
      if (progress?.() !== before) failures = 1;
      if (signal?.aborted || failures > (isOutage(error) ? RETRIES : (otherRetries?.(error) ?? 0))) throw error;
      log?.warn({ err: error }, "Trying again after a failure");
      await sleep(pauseMs(failures, retryMs), undefined, { signal });
    }
  }
}
