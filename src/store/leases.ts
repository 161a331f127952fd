import { type EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { and, eq, isNotNull, type SQL } from "drizzle-orm";
import type { Attended, Lease, Log } from "../run/ports.ts";
import { afterBackoff, type Database, inSeconds, NOW, type Queries } from "./database.ts";
import { sessions, threads } from "./schema.ts";
import { sqlInbox } from "./sql-inbox.ts";
import { type Fenced, type Mask, sqlJournal } from "./sql-journal.ts";
import { keepTenure, LEASE_SECONDS } from "./tenure.ts";
import { type DueSession, hasRoom, isDue, type Shares } from "./turns.ts";

/** How long an interrupted holder has for its last checkpoint, before the session is passed on without it. */
export const WIND_UP_SECONDS = 10;

/** The process that holds leases. */
export interface Holder extends Pick<Lease, "leaving" | "errand"> {
  /** Emits a session's id when this process posts to it. */
  readonly arrivals: EventEmitter;
  readonly shutdown: AbortSignal;
  readonly log: Log;
  readonly mask?: Mask;
  readonly leaseSeconds?: number;
  readonly shares?: Shares;
}

/** What a holder leaves in the session's row. Without `wakeAt` it stays due, and keeps its place in line. */
interface Release {
  readonly wakeAt?: SQL | Date | null;
  readonly failures?: number;
  readonly resuming?: boolean;
  readonly urgent?: boolean;
}

/** Only for when no holder can be alive. */
export async function endAllLeases(db: Queries): Promise<void> {
  await db.update(sessions).set({ leasedUntil: null, working: false }).where(isNotNull(sessions.leasedUntil));
}

/**
 * Leases the session for the length of `attend`, unless someone else has had it since it was found due, or its
 * repository or installation has used up its share. A rejection is passed on once the next attempt is scheduled.
 */
export async function withLease(
  database: Database,
  due: DueSession,
  holder: Holder,
  attend: (lease: Lease) => Promise<Attended>,
): Promise<void> {
  const { db, transaction } = database;
  const { id, epoch } = due;
  const { arrivals, shutdown, leaving, errand, log, mask, leaseSeconds = LEASE_SECONDS } = holder;
  const claimed = await claim(database, due, holder);
  if (!claimed) return;
  const { repository } = claimed;

  const ours = and(eq(sessions.id, id), eq(sessions.epoch, epoch + 1), isNotNull(sessions.leasedUntil));
  const held = keepTenure({
    subject: `session ${id}`,
    seconds: leaseSeconds,
    log,
    renew: () =>
      db
        .update(sessions)
        .set({ leasedUntil: inSeconds(leaseSeconds) })
        .where(ours)
        .returning({ id: sessions.id }),
  });
  const fenced: Fenced = (work) =>
    transaction(async (tx) => {
      const [session] = await tx.select({ length: sessions.length }).from(sessions).where(ours).for("update");
      if (!session) {
        held.end();
        throw held.signal.reason;
      }
      await work(tx, session);
    });
  const inbox = sqlInbox(db, id, { fenced, arrivals, held: held.signal });

  const release = (next: (tx: Queries) => Promise<Release>): Promise<void> =>
    transaction(async (tx) => {
      const locked = await tx.select({ id: sessions.id }).from(sessions).where(ours).for("update");
      if (locked.length === 0) return;
      await tx
        .update(sessions)
        .set({ ...(await next(tx)), leasedUntil: null, working: false })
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
  const journal = sqlJournal(db, { id, repository }, { fenced, ours }, mask);
  const lease = {
    session: id,
    epoch: epoch + 1,
    repository,
    journal,
    inbox,
    signal,
    leaving,
    errand,
    follow,
    confirm: held.confirm,
  };
  const isInterrupted = (): boolean => signal.aborted || leaving?.aborted === true;
  try {
    const { wakeAt = null, left } = await Promise.race([attend(lease), overdue(shutdown, held.signal)]);
    await release(async (tx) => {
      if (signal.aborted || (left && isInterrupted())) return { failures: 0 };
      const unseen = await inbox.hasUnseen(tx);
      return {
        failures: 0,
        resuming: left === "begun",
        ...(!left && { wakeAt: unseen ? NOW : wakeAt }),
        ...(!unseen && { urgent: false }),
      };
    });
  } catch (cause) {
    if (isInterrupted()) return await release(async () => ({}));
    const failures = claimed.failures + 1;
    await release(async () => ({ wakeAt: afterBackoff(failures), failures, resuming: false })).catch((err: unknown) =>
      log.warn({ err, session: id }, "Could not release a lease, so it will expire"),
    );
    throw new Error(`Session ${id} failed on attempt ${failures} and will be tried again`, { cause });
  } finally {
    held.end();
  }
}

async function claim(
  { db, transaction }: Database,
  { id, epoch }: DueSession,
  { errand, shares = {}, leaseSeconds = LEASE_SECONDS }: Holder,
): Promise<Pick<typeof sessions.$inferSelect, "repository" | "failures"> | undefined> {
  // `resuming` is for the case that this holder dies.
  const kind = errand ? { working: false } : { working: true, resuming: true, servedAt: NOW };
  const take = (queries: Queries) =>
    queries
      .update(sessions)
      .set({ epoch: epoch + 1, leasedUntil: inSeconds(leaseSeconds), ...kind })
      .where(and(eq(sessions.id, id), eq(sessions.epoch, epoch), isDue))
      .returning({ repository: sessions.repository, failures: sessions.failures });
  const limited = !errand && (shares.repository || shares.installation);
  const [claimed] = await (limited
    ? transaction(async (tx) => ((await hasRoom(tx, id, shares)) ? await take(tx) : []))
    : take(db));
  return claimed;
}

/** Rejects when the holder is still at work well after the shutdown. Once the lease has ended it never settles. */
async function overdue(shutdown: AbortSignal, ended: AbortSignal): Promise<never> {
  try {
    if (!shutdown.aborted) await once(shutdown, "abort", { signal: ended });
    await sleep(WIND_UP_SECONDS * 1000, undefined, { signal: ended });
  } catch {
    return new Promise(() => {});
  }
  throw shutdown.reason;
}
