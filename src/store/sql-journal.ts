import { and, eq, sql } from "drizzle-orm";
import type { Entry } from "../session/events.ts";
import type { Journal } from "../session/journal.ts";
import { checkBlobName, checkContinues, missingBlob, parseEntry } from "../session/journal-checks.ts";
import type { Queries } from "./database.ts";
import { blobs, entries, sessions } from "./schema.ts";

/** Runs `work` in a transaction that has checked the lease and locked the session's row. */
export type Fenced = (work: (tx: Queries, session: { length: number }) => Promise<unknown>) => Promise<void>;

export async function readEntries(db: Queries, session: string): Promise<Entry[]> {
  const rows = await db
    .select({ entry: entries.entry })
    .from(entries)
    .where(eq(entries.session, session))
    .orderBy(entries.position);
  return rows.map(({ entry }, index) => parseEntry(entry, index + 1, `The journal of session ${session}`));
}

export function sqlJournal(db: Queries, session: string, fenced: Fenced): Journal {
  return {
    read: () => readEntries(db, session),
    append: (added) =>
      fenced(async (tx, { length }) => {
        if (added.length === 0) return;
        checkContinues(added, length);
        const rows = added.map((entry) => ({ session, position: entry.position, entry: JSON.stringify(entry) }));
        await tx.insert(entries).values(rows);
        await tx
          .update(sessions)
          .set({ length: length + added.length })
          .where(eq(sessions.id, session));
      }),
    putBlob: (name, bytes) =>
      fenced(async (tx) => {
        checkBlobName(name);
        await tx
          .insert(blobs)
          .values({ session, name, bytes })
          .onConflictDoUpdate({ target: [blobs.session, blobs.name], set: { bytes: sql`excluded.bytes` } });
      }),
    async getBlob(name) {
      checkBlobName(name);
      const [blob] = await db
        .select({ bytes: blobs.bytes })
        .from(blobs)
        .where(and(eq(blobs.session, session), eq(blobs.name, name)));
      if (!blob) throw missingBlob(name, `The journal of session ${session}`);
      return blob.bytes;
    },
  };
}
