import { and, eq, sql } from "drizzle-orm";
import type { Entry } from "../session/events.ts";
import type { Journal } from "../session/journal.ts";
import { checkBlobName, checkContinues, missingBlob, parseEntry } from "../session/journal-checks.ts";
import type { Queries } from "./database.ts";
import type { RunSummary } from "./run-summary.ts";
import { keepSummaries, newestRuns, type SessionRef } from "./runs.ts";
import { blobs, entries, sessions } from "./schema.ts";

/** Runs `work` in a transaction that has checked the lease and locked the session's row. */
export type Fenced = (work: (tx: Queries, session: { length: number }) => Promise<unknown>) => Promise<void>;

/** Gives the entries with their secrets masked. */
export type Mask = (entries: readonly Entry[]) => readonly Entry[];

export async function readEntries(db: Queries, session: string): Promise<Entry[]> {
  const rows = await db
    .select({ entry: entries.entry })
    .from(entries)
    .where(eq(entries.session, session))
    .orderBy(entries.position);
  return rows.map(({ entry }, index) => parseEntry(entry, index + 1, `The journal of session ${session}`));
}

/** What goes in an entry's `masked`. */
export function maskedText(stored: string, shown: Entry | undefined): string | null {
  const text = JSON.stringify(shown);
  return text === stored ? null : text;
}

export function sqlJournal(db: Queries, ref: SessionRef, fenced: Fenced, mask: Mask = (same) => same): Journal {
  const session = ref.id;
  // Spares each append a query. It holds only for the length that it was made at, which a failed commit never reaches.
  let known: { length: number; run: RunSummary | undefined } | undefined;
  return {
    read: () => readEntries(db, session),
    append: (added) =>
      fenced(async (tx, { length }) => {
        if (added.length === 0) return;
        checkContinues(added, length);
        const shown = mask(added);
        const rows = added.map((each, index) => {
          const entry = JSON.stringify(each);
          return { session, position: each.position, entry, masked: maskedText(entry, shown[index]) };
        });
        await tx.insert(entries).values(rows);
        await tx
          .update(sessions)
          .set({ length: length + added.length })
          .where(eq(sessions.id, session));
        const [newest] = known?.length === length ? [known.run] : await newestRuns(tx, 1, session);
        known = { length: length + added.length, run: await keepSummaries(tx, ref, newest, shown) };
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
