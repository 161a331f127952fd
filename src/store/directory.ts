import { desc, eq, type SQL, sql } from "drizzle-orm";
import type { RepositoryRef } from "../github/types.ts";
import type { Queries } from "./database.ts";
import { inbox, sessions, threads } from "./schema.ts";

/** What can be said of a session without reading its journal. */
export interface Listed {
  readonly id: string;
  readonly repository: RepositoryRef;
  /** In ascending order. */
  readonly threads: number[];
  readonly createdAt: Date;
  readonly length: number;
  /** How many requests wait in its inbox. */
  readonly queued: number;
  /** Whether a worker has masked its entries. */
  readonly masked: boolean;
}

/** Newest first, from the session after `cursor`. */
export function listSessions(db: Queries, limit: number, cursor?: string): Promise<Listed[]> {
  // Compared in the database, whose times are finer than JavaScript's.
  const older = sql`(sessions.created_at, sessions.id) <
    (SELECT mark.created_at, mark.id FROM ${sessions} mark WHERE mark.id = ${cursor})`;
  return select(db, cursor === undefined ? undefined : older, limit);
}

export async function findListed(db: Queries, id: string): Promise<Listed | undefined> {
  return (await select(db, eq(sessions.id, id), 1))[0];
}

function select(db: Queries, where: SQL | undefined, limit: number): Promise<Listed[]> {
  return db
    .select({
      id: sessions.id,
      repository: sessions.repository,
      threads: sql<number[]>`array(SELECT number FROM ${threads} WHERE session = sessions.id ORDER BY number)`,
      createdAt: sessions.createdAt,
      length: sessions.length,
      queued: sql<number>`(SELECT count(*)::int FROM ${inbox} WHERE session = sessions.id AND settled_at IS NULL)`,
      masked: sessions.summarised,
    })
    .from(sessions)
    .where(where)
    .orderBy(desc(sessions.createdAt), desc(sessions.id))
    .limit(limit);
}
