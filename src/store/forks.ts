import { and, eq, lte, sql } from "drizzle-orm";
import type { Entry } from "../session/events.ts";
import type { Queries } from "./database.ts";
import { readVerdict, type SessionRef } from "./runs.ts";
import { entries, runs, sessions } from "./schema.ts";

export interface Fork {
  readonly id: string;
  /** How many of the original's entries it begins with. */
  readonly position: number;
  /** The entries after those, already masked. */
  readonly added: readonly Entry[];
}

/** Creates the fork, unless its id exists. Nothing is spent twice: the original keeps the cost of what is copied. */
export async function storeFork(tx: Queries, original: SessionRef, { id, position, added }: Fork): Promise<void> {
  const created = await tx
    .insert(sessions)
    .values({ id, repository: original.repository, length: position + added.length })
    .onConflictDoNothing()
    .returning({ id: sessions.id });
  if (created.length === 0) return;

  await tx.execute(sql`INSERT INTO ${entries} (session, position, entry, masked)
    SELECT ${id}, position, entry, masked FROM ${entries} WHERE session = ${original.id} AND position <= ${position}`);
  await tx
    .insert(entries)
    .values(added.map((entry) => ({ session: id, position: entry.position, entry: JSON.stringify(entry) })));

  // These rows limit what the fork's readers are shown.
  const guarded = await tx
    .select()
    .from(runs)
    .where(and(eq(runs.session, original.id), lte(runs.position, position), runs.confidential));
  for (const run of guarded) {
    const ending = run.endedAt ? {} : { state: "cancelled" as const, endedAt: new Date(), asks: [] };
    const verdict = await readVerdict(tx, id, run.position, position + added.length);
    await tx.insert(runs).values({ ...run, ...ending, verdict, session: id, steps: 0, cost: 0, unpriced: false });
  }
}
