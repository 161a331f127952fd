import type { Log } from "../src/run/ports.ts";
import { dueDeliveries, forgetOldDeliveries } from "../src/store/deliveries.ts";
import { forgetOldMeters } from "../src/store/meters.ts";
import { type DueSession, dueErrands, dueSessions, type Shares } from "../src/store/turns.ts";
import type { Backend, Job } from "./backend.ts";

const SWEEP_MS = 1_000;
/**
 * How long deliveries gather for one sweep, since one for each would slow their answers. With a backlog the
 * workers have a full queue, and sweep as each job ends.
 */
const GATHER_MS = { usual: 25, backlog: 10_000 };
const TIDY_MS = 60 * 60 * 1000;
/** A longer backlog waits in SQL, and moves up as jobs end. */
const BATCH = 64;

export interface Sweep {
  /** Has the store looked at now rather than within the second. */
  nudge(): void;
  /** A nudge that is shared with those that follow closely. */
  nudgeSoon(): void;
  close(): Promise<void>;
}

interface Options {
  readonly shares: Shares;
  /** Whether it also sweeps unasked. A process without workers leaves that to those that have them. */
  readonly regular: boolean;
}

/**
 * The only source of jobs: it enqueues what SQL says is due. New work, retries, wake-up times, dead holders and a
 * queue that lost its jobs thus all take the same path. A job's id names one attempt, so repeats do not pile up.
 */
export function startSweep(backend: Backend, log: Log, { shares, regular }: Options): Sweep {
  const { db } = backend.database;
  const events = backend.producer("events");
  const errands = backend.producer("errands");
  const runs = backend.producer("runs");
  for (const queue of [events, errands, runs]) {
    queue.on("error", ({ message }: Error) => log.warn({ reason: message }, "A queue reported an error"));
  }
  let tidyAt = Date.now() + TIDY_MS;
  let backlog = false;

  async function sweep(): Promise<void> {
    const deliveries = await dueDeliveries(db, BATCH);
    backlog = deliveries.length >= BATCH;
    if (deliveries.length > 0) await events.addBulk(deliveries.map((due) => job("admit", due, due.seq, due.attempts)));
    const urgent = await dueErrands(db, BATCH);
    if (urgent.length > 0) await errands.addBulk(urgent.map(attendance));
    const sessions = await dueSessions(db, BATCH, shares);
    if (sessions.length > 0) await runs.addBulk(sessions.map(attendance));
    if (Date.now() < tidyAt) return;
    tidyAt = Date.now() + TIDY_MS;
    await forgetOldDeliveries(db);
    await forgetOldMeters(db);
    await backend.tidy?.();
  }

  let closed = false;
  let waiting = false;
  let last = Promise.resolve();
  function nudge(): void {
    if (waiting) return;
    waiting = true;
    last = last.then(async () => {
      // PGlite answers without yielding to the event loop, and sockets must get their turn between sweeps.
      await new Promise(setImmediate);
      waiting = false;
      if (!closed) await sweep().catch((err: unknown) => log.warn({ err }, "The sweep failed, and will be repeated"));
    });
  }

  let gathering = false;
  async function nudgeSoon(): Promise<void> {
    if (gathering) return;
    gathering = true;
    await new Promise((gathered) => setTimeout(gathered, backlog ? GATHER_MS.backlog : GATHER_MS.usual).unref());
    gathering = false;
    nudge();
  }

  const timer = regular ? setInterval(nudge, SWEEP_MS) : undefined;
  nudge();
  return {
    nudge,
    nudgeSoon,
    async close() {
      closed = true;
      clearInterval(timer);
      await last;
      await Promise.all([events.close(), errands.close(), runs.close()]);
    },
  };
}

/** Work that is half done goes to the front of the queue. */
function attendance(due: DueSession): Job {
  return job("attend", due, due.id, due.epoch, due.resuming);
}

function job(name: string, data: object, row: string | number, attempt: number, lifo = false): Job {
  const jobId = `${name}-${row}-${attempt}`;
  return { name, data, opts: { jobId, lifo, removeOnComplete: true, removeOnFail: true } };
}
