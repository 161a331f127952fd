import { randomUUID } from "node:crypto";
import { and, eq, sql } from "drizzle-orm";
import type { RepositoryRef } from "../github/types.ts";
import type { Sessions } from "../run/ports.ts";
import type { Database, Queries } from "./database.ts";
import { postTo } from "./posting.ts";
import { sessions, threads } from "./schema.ts";
import { readEntries } from "./sql-journal.ts";

/** `posted` hears of each new request once it is durable. */
export function sqlSessions({ db, transaction }: Database, posted: (session: string) => void): Sessions {
  return {
    async post(repository, request) {
      const woken = await transaction(async (tx) => {
        const session = await ensureSession(tx, repository, request.thread);
        return (await postTo(tx, { id: session, repository }, request)) ? session : undefined;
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
