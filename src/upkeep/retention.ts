import { and, eq, gt, inArray, isNull, lt, notExists, or, sql } from "drizzle-orm";
import { type Database, inSeconds } from "../store/database.ts";
import { inbox, runs, sessions, spend } from "../store/schema.ts";

/** Keeps each transaction short, since a session's checkpoints can be large. */
const BATCH = 50;

/**
 * Deletes the sessions in which nothing is under way and nothing has happened for `days`, and counts them. Their
 * journals, checkpoints and inboxes go with them. Delivery ids stay, and so a late redelivery still repeats nothing.
 */
export async function forgetOldSessions(
  { db, transaction }: Database,
  days: number,
  signal: AbortSignal,
): Promise<number> {
  const cutoff = inSeconds(-days * 24 * 60 * 60);
  const liveRuns = and(eq(runs.session, sessions.id), or(isNull(runs.endedAt), gt(runs.updatedAt, cutoff)));
  const liveRequests = and(eq(inbox.session, sessions.id), or(isNull(inbox.settledAt), gt(inbox.settledAt, cutoff)));
  const old = and(
    lt(sessions.createdAt, cutoff),
    isNull(sessions.wakeAt),
    isNull(sessions.leasedUntil),
    sessions.summarised,
    notExists(db.select({ run: runs.run }).from(runs).where(liveRuns)),
    notExists(db.select({ key: inbox.key }).from(inbox).where(liveRequests)),
  );

  await db.delete(spend).where(lt(spend.day, sql`((${cutoff}) AT TIME ZONE 'UTC')::date`));
  for (let count = 0; ; count += BATCH) {
    signal.throwIfAborted();
    const deleted = await transaction(async (tx) => {
      // A request that is being posted holds this lock. One that comes after it is tried again, in a new session.
      const rows = await tx
        .select({ id: sessions.id })
        .from(sessions)
        .where(old)
        .limit(BATCH)
        .for("update", { skipLocked: true });
      const ids = rows.map(({ id }) => id);
      await tx.delete(sessions).where(inArray(sessions.id, ids));
      return ids.length;
    });
    if (deleted < BATCH) return count + deleted;
  }
}
