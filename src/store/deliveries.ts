import { and, eq, isNotNull, isNull, lt, lte, sql } from "drizzle-orm";
import { isUrgent } from "../session/request.ts";
import { afterBackoff, inSeconds, NOW, type Queries } from "./database.ts";
import { type Actionable, deliveries } from "./schema.ts";
import { keepTenure, LEASE_SECONDS } from "./tenure.ts";
import { repositoriesWith } from "./turns.ts";

/** How many deliveries of one repository are offered at a time, and so how many another can find ahead of it. */
const AHEAD = 16;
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
  const { repository, request } = trigger;
  await db
    .insert(deliveries)
    .values({ id, trigger, repositoryId: repository.id, thread: request.thread, urgent: isUrgent(request) })
    .onConflictDoNothing();
}

/**
 * The deliveries whose time has come and that wait for no earlier one of their thread, one from each repository in
 * turn. Within a repository, the threads with a `stop`, a verdict or a `status` come first, and then the oldest.
 * Every repository's first is given, even beyond `limit`.
 */
export function dueDeliveries(db: Queries, limit: number): Promise<DueDelivery[]> {
  const ready = sql`own.repository_id = busy.id AND own.due_at <= now() AND NOT EXISTS (
    SELECT FROM ${deliveries} earlier
    WHERE earlier.repository_id = own.repository_id AND earlier.thread = own.thread AND earlier.seq < own.seq
      AND earlier.due_at IS NOT NULL AND earlier.attempts < ${ATTEMPTS_IN_ORDER}
    OFFSET 0
  )`;
  const oldest = sql`SELECT seq, attempts, false AS urgent FROM ${deliveries} own WHERE ${ready} ORDER BY seq LIMIT ${AHEAD}`;
  const urgent = sql`
    SELECT head.*, true FROM (
      SELECT thread FROM ${deliveries} WHERE repository_id = busy.id AND urgent AND due_at <= now()
      ORDER BY seq LIMIT ${AHEAD}
    ) pressing, LATERAL (
      SELECT seq, attempts FROM ${deliveries} own WHERE ${ready} AND own.thread = pressing.thread ORDER BY seq LIMIT 1
    ) head`;
  const lines = sql`(
    SELECT line.*, row_number() OVER (ORDER BY turn, seq) AS place
    FROM ${repositoriesWith(deliveries, isNotNull(deliveries.dueAt))} busy, LATERAL (
      SELECT seq, attempts, row_number() OVER (ORDER BY bool_or(urgent) DESC, seq) AS turn
      FROM ((${oldest}) UNION ALL (${urgent})) offered GROUP BY seq, attempts
    ) line
  ) lines`;
  return db
    .select({ seq: sql`seq`.mapWith(Number), attempts: sql<number>`attempts` })
    .from(lines)
    .where(sql`turn = 1 OR place <= ${limit}`)
    .orderBy(sql`place`);
}

/** Makes the attempt, unless someone else has. A rejection is passed on once the next attempt is scheduled. */
export async function attemptDelivery(
  db: Queries,
  { seq, attempts }: DueDelivery,
  admit: (trigger: Actionable, confirm: () => Promise<void>) => Promise<void>,
  leaseSeconds = LEASE_SECONDS,
): Promise<void> {
  const attempt = attempts + 1;
  const [claimed] = await db
    .update(deliveries)
    .set({ attempts: attempt, dueAt: inSeconds(leaseSeconds) })
    .where(and(eq(deliveries.seq, seq), eq(deliveries.attempts, attempts), lte(deliveries.dueAt, NOW)))
    .returning({ id: deliveries.id, trigger: deliveries.trigger });
  if (!claimed?.trigger) return;
  const ours = and(eq(deliveries.seq, seq), eq(deliveries.attempts, attempt), isNotNull(deliveries.dueAt));
  let renewing: Promise<unknown[]> = Promise.resolve([]);
  const held = keepTenure({
    subject: `delivery ${claimed.id}`,
    seconds: leaseSeconds,
    renew() {
      renewing = db
        .update(deliveries)
        .set({ dueAt: inSeconds(leaseSeconds) })
        .where(ours)
        .returning({ seq: deliveries.seq })
        .execute();
      return renewing;
    },
  });
  try {
    await admit(claimed.trigger, held.confirm);
  } catch (cause) {
    // A renewal that came later would replace the pause.
    held.end();
    await renewing.catch(() => {});
    const last = attempt >= MAX_ATTEMPTS;
    await db
      .update(deliveries)
      .set({ dueAt: last ? null : cause instanceof Postponed ? cause.until : afterBackoff(attempt) })
      .where(ours);
    if (cause instanceof Postponed && !last) return;
    const next = last ? "is given up. Ask again in a new comment" : "will be tried again";
    throw new Error(`Delivery ${claimed.id} failed on attempt ${attempt} and ${next}`, { cause });
  }
  held.end();
  await db.update(deliveries).set({ trigger: null, dueAt: null }).where(eq(deliveries.seq, seq));
}

/** Makes every unhandled delivery due. Only for when no attempt can be under way. */
export async function resumeDeliveries(db: Queries): Promise<void> {
  await db.update(deliveries).set({ dueAt: NOW }).where(isNotNull(deliveries.dueAt));
}

export async function forgetOldDeliveries(db: Queries): Promise<void> {
  await db.delete(deliveries).where(and(isNull(deliveries.dueAt), lt(deliveries.receivedAt, inSeconds(-KEPT_SECONDS))));
}
