// Whose turn it is. Each repository has a line of its own, and only the head of each line is offered to the workers.
import { and, eq, gt, isNull, lte, not, or, type SQL, sql } from "drizzle-orm";
import type { PgTable } from "drizzle-orm/pg-core";
import { NOW, type Queries } from "./database.ts";
import { sessions } from "./schema.ts";

/** How many errands of one repository are offered at a time. */
const ERRANDS_AHEAD = 4;

/** How many sessions may work at once, over all workers. */
export interface Shares {
  readonly repository?: number;
  readonly installation?: number;
}

export interface DueSession {
  readonly id: string;
  /** The epoch of its last lease. */
  readonly epoch: number;
  readonly resuming?: boolean;
}

export const isDue = and(lte(sessions.wakeAt, NOW), or(isNull(sessions.leasedUntil), lte(sessions.leasedUntil, NOW)));
const isWorking = and(sessions.working, gt(sessions.leasedUntil, NOW));

/** The ids of the repositories that have such rows. It leaps through an index, so a long backlog costs no more. */
export function repositoriesWith(table: PgTable, condition: SQL | undefined): SQL {
  const first = (after: SQL): SQL =>
    sql`(SELECT repository_id FROM ${table} WHERE ${condition} AND ${after} ORDER BY repository_id LIMIT 1)`;
  return sql`(
    WITH RECURSIVE found (id) AS (
      ${first(sql`true`)}
      UNION ALL SELECT ${first(sql`repository_id > found.id`)} FROM found WHERE found.id IS NOT NULL
    ) SELECT id FROM found WHERE id IS NOT NULL
  )`;
}

/**
 * The next session of each repository that has room. Work that is half done comes first, then the repositories with
 * the least at work, then those whose last turn is longest ago. How long a backlog has waited earns it nothing.
 */
export function dueSessions(db: Queries, limit: number, shares: Shares = {}): Promise<DueSession[]> {
  const fairly = sql`resuming DESC, at_work, last_turn NULLS FIRST, wake_at`;
  const anyDue = sql`(SELECT min(wake_at) FROM ${sessions}) <= now()`;
  const heads = sql`
    SELECT head.*,
      (SELECT count(*) FROM ${sessions} WHERE ${isWorking} AND repository_id = busy.id) AS at_work,
      (SELECT max(served_at) FROM ${sessions} WHERE repository_id = busy.id) AS last_turn
    FROM ${repositoriesWith(sessions, and(anyDue, lte(sessions.wakeAt, NOW)))} busy, LATERAL (
      SELECT id, epoch, installation, resuming, wake_at FROM ${sessions}
      WHERE repository_id = busy.id AND ${and(isDue, not(sessions.urgent))}
      ORDER BY resuming DESC, wake_at LIMIT 1
    ) head`;
  const ranked = sql`(
    SELECT *, row_number() OVER (PARTITION BY installation ORDER BY ${fairly}) AS place FROM (${heads}) heads
    WHERE ${shares.repository ? sql`at_work < ${shares.repository}` : sql`true`}
  ) ranked`;
  const taken = sql`(SELECT count(*) FROM ${sessions} WHERE ${isWorking} AND installation = ranked.installation)`;
  return db
    .select({ id: sql<string>`id`, epoch: sql<number>`epoch`, resuming: sql<boolean>`resuming` })
    .from(ranked)
    .where(shares.installation ? sql`place + ${taken} <= ${shares.installation}` : undefined)
    .orderBy(fairly)
    .limit(limit);
}

/** The sessions with a `stop` or a verdict to hear, and nobody to hear it. No share limits them. */
export function dueErrands(db: Queries, limit: number): Promise<DueSession[]> {
  const { id, epoch, repositoryId, wakeAt, urgent } = sessions;
  const place = sql<number>`row_number() OVER (PARTITION BY ${repositoryId} ORDER BY ${wakeAt})`.as("place");
  const due = db.select({ id, epoch, wakeAt, place }).from(sessions).where(and(urgent, isDue)).as("due");
  return db
    .select({ id: due.id, epoch: due.epoch })
    .from(due)
    .where(lte(due.place, ERRANDS_AHEAD))
    .orderBy(sql`place`, due.wakeAt)
    .limit(limit);
}

/** Whether the session may begin to work. The answer holds until the transaction ends, as others who ask wait for that. */
export async function hasRoom(tx: Queries, session: string, shares: Shares): Promise<boolean> {
  const [own] = await tx
    .select({ installation: sessions.installation, repository: sessions.repositoryId })
    .from(sessions)
    .where(eq(sessions.id, session));
  const columns = { installation: sessions.installation, repository: sessions.repositoryId };
  for (const scope of ["installation", "repository"] as const) {
    const [id, share] = [own?.[scope], shares[scope]];
    if (!id || !share) continue;
    await tx.execute(sql`SELECT pg_advisory_xact_lock(hashtextextended(${`countersign ${scope} ${id}`}, 0))`);
    if ((await tx.$count(sessions, and(isWorking, eq(columns[scope], id)))) >= share) return false;
  }
  return true;
}
