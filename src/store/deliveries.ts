import { and, eq, isNotNull, isNull, lt, lte, notExists } from "drizzle-orm";
import { alias } from "drizzle-orm/pg-core";
import { afterBackoff, inSeconds, NOW, type Queries } from "./database.ts";
import { LEASE_SECONDS } from "./leases.ts";
import { type Actionable, deliveries } from "./schema.ts";

/** After this many attempts a delivery stops holding back its thread, where someone may be asking to stop. */
const ATTEMPTS_IN_ORDER = 5;
/** About a day's worth, which outlasts an outage at GitHub. */
const MAX_ATTEMPTS = 150;
/** Well past the seven days for which GitHub can redeliver. */
const KEPT_SECONDS = 30 * 24 * 60 * 60;

/** One attempt at a delivery. `attempts` counts those before it. */
export interface DueDelivery {
  readonly seq: number;
  readonly attempts: number;
}

/** Names the time of the next attempt. Until then the delivery keeps its place in its thread. */
export class Postponed extends Error {
  override readonly name = "Postponed";
  readonly until: Date;

  constructor(until: Date, cause: Error) {
    super(cause.message, { cause });
    this.until = until;
  }
}

/** An id that is already stored changes nothing. */
export async function storeDelivery(db: Queries, id: string, trigger: Actionable): Promise<void> {
  await db
    .insert(deliveries)
    .values({ id, trigger, repositoryId: trigger.repository.id, thread: trigger.request.thread })
    .onConflictDoNothing();
}

/** The oldest deliveries whose time has come and that wait for no earlier one of their thread. */
export function dueDeliveries(db: Queries, limit: number): Promise<DueDelivery[]> {
  const earlier = alias(deliveries, "earlier");
  const ahead = db
    .select({ seq: earlier.seq })
    .from(earlier)
    .where(
      and(
        eq(earlier.repositoryId, deliveries.repositoryId),
        eq(earlier.thread, deliveries.thread),
        lt(earlier.seq, deliveries.seq),
        isNotNull(earlier.dueAt),
        lt(earlier.attempts, ATTEMPTS_IN_ORDER),
      ),
    );
  return db
    .select({ seq: deliveries.seq, attempts: deliveries.attempts })
    .from(deliveries)
    .where(and(lte(deliveries.dueAt, NOW), notExists(ahead)))
    .orderBy(deliveries.seq)
    .limit(limit);
}

/** Makes the attempt, unless someone else has. A rejection is passed on once the next attempt is scheduled. */
export async function attemptDelivery(
  db: Queries,
  { seq, attempts }: DueDelivery,
  admit: (trigger: Actionable) => Promise<void>,
  leaseSeconds = LEASE_SECONDS,
): Promise<void> {
  const attempt = attempts + 1;
  const [claimed] = await db
    .update(deliveries)
    // An attempt that has not reported back by then is presumed dead.
    .set({ attempts: attempt, dueAt: inSeconds(2 * leaseSeconds) })
    .where(and(eq(deliveries.seq, seq), eq(deliveries.attempts, attempts), lte(deliveries.dueAt, NOW)))
    .returning({ id: deliveries.id, trigger: deliveries.trigger });
  if (!claimed?.trigger) return;
  try {
    await admit(claimed.trigger);
  } catch (cause) {
    const last = attempt >= MAX_ATTEMPTS;
    await db
      .update(deliveries)
      .set({ dueAt: last ? null : cause instanceof Postponed ? cause.until : afterBackoff(attempt) })
      .where(and(eq(deliveries.seq, seq), eq(deliveries.attempts, attempt), isNotNull(deliveries.dueAt)));
    if (cause instanceof Postponed && !last) return;
    const next = last ? "is given up. Ask again in a new comment" : "will be tried again";
    throw new Error(`Delivery ${claimed.id} failed on attempt ${attempt} and ${next}`, { cause });
  }
  await db.update(deliveries).set({ trigger: null, dueAt: null }).where(eq(deliveries.seq, seq));
}

/** Makes every unhandled delivery due. Only for when no attempt can be under way. */
export async function resumeDeliveries(db: Queries): Promise<void> {
  await db.update(deliveries).set({ dueAt: NOW }).where(isNotNull(deliveries.dueAt));
}

export async function forgetOldDeliveries(db: Queries): Promise<void> {
  await db.delete(deliveries).where(and(isNull(deliveries.dueAt), lt(deliveries.receivedAt, inSeconds(-KEPT_SECONDS))));
}
