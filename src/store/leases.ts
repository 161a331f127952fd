import type { EventEmitter } from "node:events";
import { and, eq, isNotNull, isNull, lte, or, type SQL } from "drizzle-orm";
import type { Attended, Lease, Log } from "../run/ports.ts";
import { afterBackoff, type Database, inSeconds, NOW, type Queries } from "./database.ts";
import { sessions, threads } from "./schema.ts";
import { sqlInbox } from "./sql-inbox.ts";
import { type Fenced, type Mask, sqlJournal } from "./sql-journal.ts";

export const LEASE_SECONDS = 30;
const HEARTBEATS_PER_LEASE = 6;

export interface DueSession {
  readonly id: string;
  /** The epoch of its last lease. */
  readonly epoch: number;
}

/** The process that holds leases. */
export interface Holder {
  /** Emits a session's id when this process posts to it. */
  readonly arrivals: EventEmitter;
  readonly shutdown: AbortSignal;
  readonly log: Log;
  readonly mask?: Mask;
  readonly leaseSeconds?: number;
}

function isDue(): SQL | undefined {
  return and(lte(sessions.wakeAt, NOW), or(isNull(sessions.leasedUntil), lte(sessions.leasedUntil, NOW)));
}

/** The sessions that have waited longest for a holder. */
export function dueSessions(db: Queries, limit: number): Promise<DueSession[]> {
  return db
    .select({ id: sessions.id, epoch: sessions.epoch })
    .from(sessions)
    .where(isDue())
    .orderBy(sessions.wakeAt)
    .limit(limit);
}

/** Only for when no holder can be alive. */
export async function endAllLeases(db: Queries): Promise<void> {
  await db.update(sessions).set({ leasedUntil: null }).where(isNotNull(sessions.leasedUntil));
}

/**
 * Leases the session for the length of `attend`, unless someone else has had it since it was found due.
 * A rejection is passed on once the next attempt is scheduled.
 */
export async function withLease(
  { db, transaction }: Database,
  { id, epoch }: DueSession,
  { arrivals, shutdown, log, mask, leaseSeconds = LEASE_SECONDS }: Holder,
  attend: (lease: Lease) => Promise<Attended>,
): Promise<void> {
  const [claimed] = await db
    .update(sessions)
    .set({ epoch: epoch + 1, leasedUntil: inSeconds(leaseSeconds) })
    .where(and(eq(sessions.id, id), eq(sessions.epoch, epoch), isDue()))
    .returning({ repository: sessions.repository, failures: sessions.failures });
  if (!claimed) return;
  const { repository } = claimed;

  const ours = and(eq(sessions.id, id), eq(sessions.epoch, epoch + 1), isNotNull(sessions.leasedUntil));
  const held = new AbortController();
  const end = (): void => held.abort(new Error(`This worker no longer holds session ${id}. Its next holder goes on.`));
  const fenced: Fenced = (work) =>
    transaction(async (tx) => {
      const [session] = await tx.select({ length: sessions.length }).from(sessions).where(ours).for("update");
      if (!session) {
        end();
        throw held.signal.reason;
      }
      await work(tx, session);
    });
  const inbox = sqlInbox(db, id, { fenced, arrivals, held: held.signal });

  // A holder that cannot reach the database must assume that the session has passed to another.
  const expiry = setTimeout(end, leaseSeconds * 1000);
  const heartbeatMs = (leaseSeconds * 1000) / HEARTBEATS_PER_LEASE;
  const heartbeat = setInterval(async () => {
    try {
      const renewed = await db
        .update(sessions)
        .set({ leasedUntil: inSeconds(leaseSeconds) })
        .where(ours)
        .returning({ id: sessions.id });
      if (renewed.length === 0) end();
      else if (!held.signal.aborted) expiry.refresh();
    } catch (err) {
      log.warn({ err, session: id }, "Could not renew a lease");
    }
  }, heartbeatMs);

  const release = (next: (tx: Queries) => Promise<{ wakeAt: SQL | Date | null; failures?: number }>): Promise<void> =>
    transaction(async (tx) => {
      const locked = await tx.select({ id: sessions.id }).from(sessions).where(ours).for("update");
      if (locked.length === 0) return;
      await tx
        .update(sessions)
        .set({ ...(await next(tx)), leasedUntil: null })
        .where(ours);
    });

  const signal = AbortSignal.any([held.signal, shutdown]);
  const follow = (number: number): Promise<void> =>
    fenced((tx) =>
      tx
        .insert(threads)
        .values({ repositoryId: repository.id, number, session: id })
        .onConflictDoUpdate({ target: [threads.repositoryId, threads.number], set: { session: id } }),
    );
  try {
    const { wakeAt = null } = await attend({
      session: id,
      epoch: epoch + 1,
      repository,
      journal: sqlJournal(db, { id, repository }, fenced, mask),
      inbox,
      signal,
      follow,
    });
    const interrupted = signal.aborted;
    await release(async (tx) => ({ wakeAt: interrupted || (await inbox.hasUnseen(tx)) ? NOW : wakeAt, failures: 0 }));
  } catch (cause) {
    if (signal.aborted) return await release(async () => ({ wakeAt: NOW }));
    const failures = claimed.failures + 1;
    await release(async () => ({ wakeAt: afterBackoff(failures), failures })).catch((err: unknown) =>
      log.warn({ err, session: id }, "Could not release a lease, so it will expire"),
    );
    throw new Error(`Session ${id} failed on attempt ${failures} and will be tried again`, { cause });
  } finally {
    clearTimeout(expiry);
    clearInterval(heartbeat);
    end();
  }
}
