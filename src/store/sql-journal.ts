import { eq, type SQL, sql } from "drizzle-orm";
import type { Entry } from "../session/events.ts";
import type { Journal } from "../session/journal.ts";
import { checkBlobName, checkContinues, missingBlob, parseEntry } from "../session/journal-checks.ts";
import { readBlob, writeBlob } from "./blobs.ts";
import type { Queries } from "./database.ts";
import { leavesAlone, type RunSummary } from "./run-summary.ts";
import { keepSummaries, newestRuns, type SessionRef } from "./runs.ts";
import { entries, sessions } from "./schema.ts";

/** Runs `work` in a transaction that has checked the lease and locked the session's row. */
export type Fenced = (work: (tx: Queries, session: { length: number }) => Promise<unknown>) => Promise<void>;

export interface Fence {
  readonly fenced: Fenced;
  /** Selects the session's row for as long as the lease holds. */
  readonly ours: SQL | undefined;
}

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

export function sqlJournal(
  db: Queries,
  ref: SessionRef,
  { fenced, ours }: Fence,
  mask: Mask = (same) => same,
): Journal {
  const session = ref.id;
  // Spares each append a query. It holds only for the length that it was made at, which a failed commit never reaches.
  let known: { length: number; run: RunSummary | undefined } | undefined;

  /** Checks the lease and the journal's length, and stores the entries, in one statement. Says whether it did. */
  async function extend(
    queries: Queries,
    length: number,
    added: readonly Entry[],
    shown: readonly Entry[],
  ): Promise<boolean> {
    checkContinues(added, length);
    const texts = added.map((each) => JSON.stringify(each));
    const masked = texts.map((text, index) => maskedText(text, shown[index]));
    const { rows } = (await queries.execute(sql`
      WITH held AS (
        UPDATE ${sessions} SET length = ${length + added.length} WHERE ${ours} AND length = ${length} RETURNING id
      )
      INSERT INTO ${entries} (session, position, entry, masked)
      SELECT id, ${length} + place, entry, masked
      FROM held, unnest(${sql.param(texts)}::text[], ${sql.param(masked)}::text[]) WITH ORDINALITY added (entry, masked, place)
      RETURNING position`)) as { rows: unknown[] };
    return rows.length > 0;
  }

  /** Most entries leave the run's summary as it is, and so need no transaction. Says whether they were stored. */
  async function appendDirectly(added: readonly Entry[], shown: readonly Entry[]): Promise<boolean> {
    if (!known || added[0]?.position !== known.length + 1) return false;
    const { length, run } = known;
    const stored = shown.every((each) => leavesAlone(run, each)) && (await extend(db, length, added, shown));
    if (stored) known = { length: length + added.length, run };
    return stored;
  }

  return {
    read: () => readEntries(db, session),
    async append(added) {
      const shown = mask(added);
      if (await appendDirectly(added, shown)) return;
      await fenced(async (tx, { length }) => {
        if (added.length === 0) return;
        await extend(tx, length, added, shown);
        const [newest] = known?.length === length ? [known.run] : await newestRuns(tx, 1, session);
        known = { length: length + added.length, run: await keepSummaries(tx, ref, newest, shown) };
      });
    },
    async putBlob(name, bytes) {
      checkBlobName(name);
      await writeBlob(fenced, session, name, bytes);
    },
    async getBlob(name) {
      checkBlobName(name);
      const blob = await readBlob(db, session, name);
      if (!blob) throw missingBlob(name, `The journal of session ${session}`);
      return blob;
    },
  };
}
