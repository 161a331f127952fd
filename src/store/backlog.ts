import { and, gt, isNotNull, lte, or } from "drizzle-orm";
import { NOW, type Queries } from "./database.ts";
import { deliveries, sessions } from "./schema.ts";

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
