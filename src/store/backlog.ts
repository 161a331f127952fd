import { and, gt, isNotNull, lte, or, type SQL, sql } from "drizzle-orm";
import { NOW, type Queries } from "./database.ts";
import { deliveries, sessions } from "./schema.ts";

export type Backlog = readonly { queue: "events" | "runs"; count: number; seconds: number }[];

/** What waits for each queue, and for how long the oldest has. A parked session waits for nothing of ours. */
export async function measureBacklog(db: Queries): Promise<Backlog> {
  const waitingSince = (time: SQL): Record<"count" | "seconds", SQL<number>> => ({
    count: sql`count(*)`.mapWith(Number),
    seconds: sql`coalesce(extract(epoch FROM now() - min(${time})), 0)`.mapWith(Number),
  });
  // A session whose holder died has waited only since the lease ran out.
  const dueAt = sql`greatest(${sessions.wakeAt}, ${sessions.leasedUntil})`;
  const [events, runs] = await Promise.all([
    db
      .select(waitingSince(sql`${deliveries.receivedAt}`))
      .from(deliveries)
      .where(isNotNull(deliveries.dueAt)),
    db
      .select(waitingSince(dueAt))
      .from(sessions)
      .where(and(lte(sessions.wakeAt, NOW), lte(dueAt, NOW))),
  ]);
  return [
    ...events.map((row) => ({ queue: "events" as const, ...row })),
    ...runs.map((row) => ({ queue: "runs" as const, ...row })),
  ];
}

/** Whether any delivery or session is due, under way, or waiting to be tried again. */
export async function hasBacklog(db: Queries): Promise<boolean> {
  // One statement, so that a delivery cannot turn into a due session between two looks.
  const rows = await db
    .select({ id: deliveries.id })
    .from(deliveries)
    .where(isNotNull(deliveries.dueAt))
    .unionAll(
      db
        .select({ id: sessions.id })
        .from(sessions)
        .where(and(isNotNull(sessions.wakeAt), or(lte(sessions.wakeAt, NOW), gt(sessions.failures, 0)))),
    )
    .limit(1);
  return rows.length > 0;
}
