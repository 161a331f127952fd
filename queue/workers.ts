import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Attended, Lease, Log, Sessions } from "../src/run/ports.ts";
import { attemptDelivery, type DueDelivery } from "../src/store/deliveries.ts";
import { type DueSession, withLease } from "../src/store/leases.ts";
import type { Actionable } from "../src/store/schema.ts";
import { sqlSessions } from "../src/store/sessions.ts";
import type { Mask } from "../src/store/sql-journal.ts";
import type { Backend, Endpoint, QueueName } from "./backend.ts";

const EVENT_CONCURRENCY = 8;
/** How long BullMQ gets to sign off, which it never does while Redis is down. */
const SIGN_OFF_MS = 5_000;

export interface Work {
  /** Quick work for one stored trigger, from the `events` queue. A rejection is retried with backoff. */
  admit(trigger: Actionable, sessions: Sessions): Promise<void>;
  /** Works on a session until nothing is left to do, from the `runs` queue. A rejection is retried with backoff. */
  attend(lease: Lease): Promise<Attended>;
}

export interface Workers {
  /** Aborts the leases' signals and waits for the work under way. Interrupted sessions stay due. */
  close(): Promise<void>;
}

interface Options {
  readonly concurrency: number;
  readonly leaseSeconds: number;
  readonly changed: () => void;
  readonly log: Log;
  readonly mask?: Mask;
}

/** Consumes both queues. `changed` is called whenever something may have become due. */
export function startWorkers(
  backend: Backend,
  work: Work,
  { concurrency, leaseSeconds, changed, log, mask }: Options,
): Workers {
  const { database } = backend;
  const shutdown = new AbortController();
  const arrivals = new EventEmitter();
  const active = new Set<Promise<void>>();
  const sessions = sqlSessions(database, (session) => {
    changed();
    arrivals.emit(session);
  });

  // BullMQ's defaults would leave work waiting for twice as long as a lease after a crash or an outage.
  const recovery = { lockDuration: leaseSeconds * 1000, stalledInterval: leaseSeconds * 333, runRetryDelay: 1_000 };

  // Retries are scheduled in SQL, so to BullMQ every job succeeds.
  function consume<Due>(name: QueueName, concurrency: number, attempt: (due: Due) => Promise<void>): Endpoint {
    const process = async ({ data }: { data: Due }): Promise<void> => {
      if (shutdown.signal.aborted) return;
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

  const workers = [
    consume<DueDelivery>("events", EVENT_CONCURRENCY, (due) =>
      attemptDelivery(database.db, due, (trigger) => work.admit(trigger, sessions), leaseSeconds),
    ),
    consume<DueSession>("runs", concurrency, (due) =>
      withLease(database, due, { arrivals, shutdown: shutdown.signal, log, mask, leaseSeconds }, (lease) =>
        work.attend(lease),
      ),
    ),
  ];

  return {
    async close() {
      const signedOff = Promise.allSettled(workers.map((worker) => worker.close()));
      shutdown.abort(new Error("The worker is shutting down. The session's next holder goes on."));
      await Promise.all(active);
      await Promise.race([signedOff, sleep(SIGN_OFF_MS, undefined, { ref: false })]);
    },
  };
}
