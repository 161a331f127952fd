import { EventEmitter, setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Attended, Lease, Log, Sessions } from "../src/run/ports.ts";
import { attemptDelivery, type DueDelivery } from "../src/store/deliveries.ts";
import { withLease } from "../src/store/leases.ts";
import type { Actionable } from "../src/store/schema.ts";
import { sqlSessions } from "../src/store/sessions.ts";
import type { Mask } from "../src/store/sql-journal.ts";
import type { DueSession, Shares } from "../src/store/turns.ts";
import type { Backend, Endpoint, QueueName } from "./backend.ts";

const EVENT_CONCURRENCY = 8;
const ERRAND_CONCURRENCY = 8;
/** How long BullMQ gets to sign off, which it never does while Redis is down. */
const SIGN_OFF_MS = 5_000;

export interface Work {
  /**
   * Quick work for one stored trigger, from the `events` queue. A rejection is retried with backoff.
   * `confirm` rejects once the trigger has passed to another worker.
   */
  admit(trigger: Actionable, sessions: Sessions, confirm: () => Promise<void>): Promise<void>;
  /** Works on a session until nothing is left to do, from the `runs` queue. A rejection is retried with backoff. */
  attend(lease: Lease): Promise<Attended>;
}

export interface Workers {
  /** Takes no more work, and has each session handed over after its calls under way. Waits `graceMs` at most. */
  drain(graceMs: number): Promise<void>;
  /** Aborts the leases' signals and waits for the work under way. Interrupted sessions stay due. */
  close(): Promise<void>;
}

interface Options {
  readonly concurrency: number;
  readonly leaseSeconds: number;
  readonly shares: Shares;
  readonly changed: () => void;
  readonly log: Log;
  readonly mask?: Mask;
}

/** Consumes the queues. `changed` is called whenever something may have become due. */
export function startWorkers(
  backend: Backend,
  work: Work,
  { concurrency, leaseSeconds, shares, changed, log, mask }: Options,
): Workers {
  const { database } = backend;
  const leaving = new AbortController();
  const shutdown = new AbortController();
  setMaxListeners(0, leaving.signal, shutdown.signal);
  const arrivals = new EventEmitter();
  const active = new Set<Promise<void>>();
  const sessions = sqlSessions(database, (session) => {
    changed();
    arrivals.emit(session);
  });

  // A job that a worker took just before it died holds up its repository's line, so it must stall within a lease.
  const recovery = { lockDuration: leaseSeconds * 500, stalledInterval: leaseSeconds * 166, runRetryDelay: 1_000 };

  // Retries are scheduled in SQL, so to BullMQ every job succeeds.
  function consume<Due>(name: QueueName, concurrency: number, attempt: (due: Due) => Promise<void>): Endpoint {
    const process = async ({ data }: { data: Due }): Promise<void> => {
      if (leaving.signal.aborted) return;
      const running = attempt(data).catch((err: unknown) => log.error({ err, queue: name }, "A job failed"));
      active.add(running);
      await running;
      active.delete(running);
      changed();
    };
    const worker = backend.consumer(name, process, { concurrency, ...recovery });
    worker.on("error", ({ message }: Error) =>
      log.warn({ queue: name, reason: message }, "A worker reported an error"),
    );
    return worker;
  }

  const holder = { arrivals, leaving: leaving.signal, shutdown: shutdown.signal, log, mask, leaseSeconds, shares };
  const attend = (due: DueSession, errand: boolean): Promise<void> =>
    withLease(database, due, { ...holder, errand }, (lease) => {
      // The next in its repository's line can be offered now.
      changed();
      return work.attend(lease);
    });

  const workers = [
    consume<DueDelivery>("events", EVENT_CONCURRENCY, (due) =>
      attemptDelivery(database.db, due, (trigger, confirm) => work.admit(trigger, sessions, confirm), leaseSeconds),
    ),
    consume<DueSession>("errands", ERRAND_CONCURRENCY, (due) => attend(due, true)),
    consume<DueSession>("runs", concurrency, (due) => attend(due, false)),
  ];

  let signedOff: Promise<unknown> | undefined;
  function leave(): void {
    signedOff ??= Promise.allSettled(workers.map((worker) => worker.close()));
    leaving.abort(new Error("The worker is shutting down. The session's next holder goes on."));
  }

  return {
    async drain(graceMs) {
      leave();
      await Promise.race([Promise.all(active), sleep(graceMs, undefined, { ref: false })]);
    },
    async close() {
      leave();
      shutdown.abort(leaving.signal.reason);
      await Promise.all(active);
      await Promise.race([signedOff, sleep(SIGN_OFF_MS, undefined, { ref: false })]);
    },
  };
}
