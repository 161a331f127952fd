// An outage sets a run back: it gives up its worker, and is taken up again from its journal after a growing pause.
import { statfs } from "node:fs/promises";
import { rateLimitIn } from "../github/api/rate-limit.ts";
import { isOutage, Outage, RETRIES } from "../session/outage.ts";
import { isStoreFailure } from "../session/store-failure.ts";
import type { Desk } from "./job.ts";

/** After how many setbacks in a row a run does without something. It is given up after `RETRIES` of them. */
export const PATIENCE = {
  /** For what it can name as missing: a submodule, a log, its transcript. */
  usual: 7,
  /** For the push, whose change then becomes a patch. */
  push: RETRIES - 1,
} as const;

const FULL_BELOW_BYTES = 8 * 2 ** 20;
const WATCH_MS = 250;

/** Without a lease, as on a person's own machine, nobody would take the run up again. */
type Waiter = Pick<Desk, "session"> & Partial<Pick<Desk, "lease">>;

/** Comes first in a `catch` that would turn a failure into a result, which an outage may become only once it has lasted. */
export function rethrowOutage({ session, lease }: Waiter, error: unknown, patience: number = PATIENCE.usual): void {
  if (!lease) return;
  if (rateLimitIn(error) || isStoreFailure(error)) throw error;
  const { run } = session;
  if (isOutage(error) && (!run || run.closed || run.stalls.setbacks < patience)) throw error;
}

/**
 * Commands fail in every manner on a full disk, and may have freed it by the time they end. So it is watched while
 * they run, and sets the run back if it was full and they have `failed`.
 */
export async function unlessDiskFills<T>(
  waiter: Waiter,
  folder: string,
  work: () => Promise<T>,
  failed: (result: T) => boolean,
): Promise<T> {
  let wasFull = false;
  async function look(): Promise<void> {
    const disk = await statfs(folder).catch(() => undefined);
    if (disk?.blocks && disk.bavail * disk.bsize < FULL_BELOW_BYTES) wasFull = true;
  }
  const watch = setInterval(look, WATCH_MS);
  const result = await work().finally(() => clearInterval(watch));
  if (!failed(result)) return result;
  await look();
  if (wasFull) rethrowOutage(waiter, new Outage("The worker's disk was full while the repository's commands ran."));
  return result;
}
