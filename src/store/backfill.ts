import { and, eq, isNotNull, isNull, not, sql } from "drizzle-orm";
import type { Log } from "../run/ports.ts";
import type { Database, Queries } from "./database.ts";
import { keepSummaries, readVerdict } from "./runs.ts";
import { entries, runs, sessions } from "./schema.ts";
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
  await giveVerdicts(db, log);
}

/** For the runs that were closed before verdicts were stored. */
async function giveVerdicts(db: Queries, log: Log): Promise<void> {
  const next = sql<number>`coalesce((
    SELECT min(later.position) - 1 FROM ${runs} later WHERE later.session = runs.session AND later.position > runs.position
  ), ${sessions.length})`;
  const ended = await db
    .select({ session: runs.session, position: runs.position, last: next })
    .from(runs)
    .innerJoin(sessions, eq(sessions.id, runs.session))
    .where(and(isNull(runs.verdict), isNotNull(runs.endedAt)));
  for (const { session, position, last } of ended) {
    try {
      const verdict = await readVerdict(db, session, position, last);
      if (verdict)
        await db
          .update(runs)
          .set({ verdict })
          .where(and(eq(runs.session, session), eq(runs.position, position)));
    } catch (err) {
      log.warn({ err, session }, "Could not read a run's verdict until the next start");
    }
  }
}
