import { randomUUID } from "node:crypto";
import { and, eq, sql } from "drizzle-orm";
import type { RepositoryRef } from "../github/types.ts";
import type { Sessions } from "../run/ports.ts";
import { type Database, NOW, type Queries } from "./database.ts";
import { inbox, sessions, threads } from "./schema.ts";
import { readEntries } from "./sql-journal.ts";

/** `posted` hears of each new request once it is durable. */
export function sqlSessions({ db, transaction }: Database, posted: (session: string) => void): Sessions {
  return {
    async post(repository, request) {
      const woken = await transaction(async (tx) => {
        const session = await ensureSession(tx, repository, request.thread);
        // This locks the session's row, so a holder that is releasing it either sees the request or is done first.
        await tx.update(sessions).set({ repository }).where(eq(sessions.id, session));
        const added = await tx
          .insert(inbox)
          .values({ repositoryId: repository.id, key: request.key, session, request })
          .onConflictDoNothing()
          .returning({ seq: inbox.seq });
        if (added.length === 0) return undefined;
        await tx
          .update(sessions)
          .set({ wakeAt: sql`least(${sessions.wakeAt}, ${NOW})` })
          .where(eq(sessions.id, session));
        return session;
      });
      if (woken) posted(woken);
    },
    has: async (repository, thread) => (await findSession(db, repository, thread)) !== undefined,
    async read(repository, thread) {
      const session = await findSession(db, repository, thread);
      return session ? readEntries(db, session) : [];
    },
  };
}

async function findSession(db: Queries, repository: RepositoryRef, number: number): Promise<string | undefined> {
  const [thread] = await db
    .select({ session: threads.session })
    .from(threads)
    .where(and(eq(threads.repositoryId, repository.id), eq(threads.number, number)));
  return thread?.session;
}

async function ensureSession(tx: Queries, repository: RepositoryRef, number: number): Promise<string> {
  // Before a thread's first request there is no row to lock.
  await tx.execute(sql`SELECT pg_advisory_xact_lock(hashtext(${String(repository.id)}), ${number})`);
  const found = await findSession(tx, repository, number);
  if (found) return found;
  const session = randomUUID();
  await tx.insert(sessions).values({ id: session, repository });
  await tx.insert(threads).values({ repositoryId: repository.id, number, session });
  return session;
}
