import { and, eq, sql } from "drizzle-orm";
import { isUrgent, type Request } from "../session/request.ts";
import { NOW, type Queries } from "./database.ts";
import type { SessionRef } from "./runs.ts";
import { inbox, sessions } from "./schema.ts";

/** Adds a request to a session's inbox and makes the session due. Resolves to false for a key that was seen before. */
export async function postTo(tx: Queries, { id: session, repository }: SessionRef, request: Request): Promise<boolean> {
  // This locks the session's row, so a holder that is releasing it either sees the request or is done first.
  await tx.update(sessions).set({ repository }).where(eq(sessions.id, session));
  const added = await tx
    .insert(inbox)
    .values({ repositoryId: repository.id, key: request.key, session, request })
    .onConflictDoNothing()
    .returning({ seq: inbox.seq });
  if (added.length === 0) return false;
  await tx
    .update(sessions)
    .set({ wakeAt: sql`least(${sessions.wakeAt}, ${NOW})`, ...(isUrgent(request) && { urgent: true }) })
    .where(eq(sessions.id, session));
  return true;
}

/** The request with this key, settled or not. */
export async function findPosted(db: Queries, { repository }: SessionRef, key: string): Promise<Request | undefined> {
  const [found] = await db
    .select({ request: inbox.request })
    .from(inbox)
    .where(and(eq(inbox.repositoryId, repository.id), eq(inbox.key, key)));
  return found?.request;
}
