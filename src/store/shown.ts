import { and, eq, gt, sql } from "drizzle-orm";
import type { Entry } from "../session/events.ts";
import { parseEntry } from "../session/journal-checks.ts";
import type { Queries } from "./database.ts";
import { entries, sessions } from "./schema.ts";

/** Up to `limit` entries after a position, as their worker masked them. */
export async function readMasked(db: Queries, session: string, after: number, limit: number): Promise<Entry[]> {
  const rows = await db
    .select({ entry: sql<string>`coalesce(${entries.masked}, ${entries.entry})` })
    .from(entries)
    .where(and(eq(entries.session, session), gt(entries.position, after)))
    .orderBy(entries.position)
    .limit(limit);
  return rows.map(({ entry }, index) => parseEntry(entry, after + index + 1, `The journal of session ${session}`));
}

/** Whether a worker has masked the session's entries. Absent when there is no such session. */
export async function isMasked(db: Queries, session: string): Promise<boolean | undefined> {
  const [found] = await db.select({ masked: sessions.summarised }).from(sessions).where(eq(sessions.id, session));
  return found?.masked;
}
