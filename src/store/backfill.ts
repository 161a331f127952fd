import { and, eq, not } from "drizzle-orm";
import type { Log } from "../run/ports.ts";
import type { Database } from "./database.ts";
import { keepSummaries } from "./runs.ts";
import { entries, sessions } from "./schema.ts";
import { type Mask, maskedText, readEntries } from "./sql-journal.ts";

/** Gives older sessions their run summaries and masked entries. That takes a worker, which knows the secrets. */
export async function backfill({ db, transaction }: Database, mask: Mask, log: Log): Promise<void> {
  for (const { id } of await db.select({ id: sessions.id }).from(sessions).where(not(sessions.summarised))) {
    await transaction(async (tx) => {
      const [session] = await tx
        .update(sessions)
        .set({ summarised: true })
        .where(and(eq(sessions.id, id), not(sessions.summarised)))
        .returning({ id: sessions.id, repository: sessions.repository });
      if (!session) return;
      const journal = await readEntries(tx, id);
      const shown = mask(journal);
      for (const [index, entry] of journal.entries()) {
        const masked = maskedText(JSON.stringify(entry), shown[index]);
        const row = and(eq(entries.session, id), eq(entries.position, entry.position));
        if (masked) await tx.update(entries).set({ masked }).where(row);
      }
      await keepSummaries(tx, session, undefined, shown);
    }).catch((err: unknown) => log.warn({ err, session: id }, "Could not summarise a session until the next start"));
  }
}
