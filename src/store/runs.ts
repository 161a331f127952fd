import { and, between, desc, eq, gte, inArray, or, type SQL, sql } from "drizzle-orm";
import type { RepositoryRef } from "../github/types.ts";
import { DELETED } from "../session/comments.ts";
import type { Entry } from "../session/events.ts";
import { parseEntry } from "../session/journal-checks.ts";
import { runsOf } from "../session/runs.ts";
import { type Cost, type VerdictKind, verdictOf } from "../session/verdict.ts";
import type { Queries } from "./database.ts";
import { isCharge, type RunSummary, summarise, titlesOf } from "./run-summary.ts";
import { entries, runs, spend } from "./schema.ts";

export type RunRow = typeof runs.$inferSelect;

export interface SessionRef {
  readonly id: string;
  readonly repository: RepositoryRef;
}

/** In US dollars, by days in UTC. */
export interface RepositorySpend {
  readonly repositoryId: number;
  readonly repository: string;
  readonly today: number;
  readonly month: number;
  readonly total: number;
  /** Whether each of those leaves out a call whose price is unknown. */
  readonly unpriced: { readonly today: boolean; readonly month: boolean; readonly total: boolean };
}

/** Writes what `added` changes, in the transaction that appends it. Takes the session's newest run, and gives it. */
export async function keepSummaries(
  tx: Queries,
  { id: session, repository }: SessionRef,
  newest: RunSummary | undefined,
  added: readonly Entry[],
): Promise<RunSummary | undefined> {
  const changed = new Map<number, RunSummary>();
  const spent = new Map<string, Cost>();
  let run = newest;
  for (const entry of added) {
    const before = run;
    run = summarise(run, entry);
    if (run && !run.verdict && entry.type === "run.closed") {
      run = { ...run, verdict: await readVerdict(tx, session, run.position, entry.position) };
    }
    if (run && run !== before) changed.set(run.position, run);
    if (!isCharge(entry) || entry.cost === 0) continue;
    const day = entry.at.slice(0, 10);
    const { cost = 0, unpriced = false } = spent.get(day) ?? {};
    spent.set(day, { cost: cost + (entry.cost ?? 0), unpriced: unpriced || entry.cost === undefined });
  }

  const place = {
    session,
    repositoryId: repository.id,
    repository: `${repository.owner}/${repository.name}`,
    installation: repository.installation,
  };
  for (const summary of changed.values()) {
    const row = { ...summary, ...place };
    await tx
      .insert(runs)
      .values(row)
      .onConflictDoUpdate({ target: [runs.session, runs.position], set: row });
  }
  for (const titles of added.flatMap((entry) => (entry.type === "comment.deleted" ? [titlesOf(entry)] : []))) {
    await tx
      .update(runs)
      .set({ title: DELETED })
      .where(and(eq(runs.session, session), inArray(runs.title, titles)));
  }
  for (const [day, cost] of spent) {
    await tx
      .insert(spend)
      .values({ ...place, day, ...cost })
      .onConflictDoUpdate({
        target: [spend.day, spend.session],
        set: { cost: sql`${spend.cost} + excluded.cost`, unpriced: sql`${spend.unpriced} OR excluded.unpriced` },
      });
  }
  return run;
}

/** That of the run which begins at `first`, if it is closed by `last`. */
export async function readVerdict(
  db: Queries,
  session: string,
  first: number,
  last: number,
): Promise<VerdictKind | null> {
  const rows = await db
    .select({ entry: entries.entry, position: entries.position })
    .from(entries)
    .where(and(eq(entries.session, session), between(entries.position, first, last)))
    .orderBy(entries.position);
  const [run] = runsOf(
    rows.map(({ entry, position }) => parseEntry(entry, position, `The journal of session ${session}`)),
  );
  return run?.closed ? verdictOf(run).kind : null;
}

/** Newest first: of one session, or of all. */
export function newestRuns(db: Queries, limit: number, session?: string): Promise<RunRow[]> {
  return db
    .select()
    .from(runs)
    .where(session === undefined ? undefined : eq(runs.session, session))
    .orderBy(desc(session === undefined ? runs.startedAt : runs.position))
    .limit(limit);
}

/** Oldest first. */
export function waitingRuns(db: Queries, limit: number): Promise<RunRow[]> {
  return db.select().from(runs).where(eq(runs.state, "waiting")).orderBy(runs.startedAt).limit(limit);
}

/** Whether any of the session's runs has a transcript that only the operator may read. */
export async function isConfidential(db: Queries, session: string): Promise<boolean> {
  return (await db.$count(runs, and(eq(runs.session, session), runs.confidential))) > 0;
}

/** In US dollars, since midnight in UTC. */
export async function spentToday(
  db: Queries,
  { id, installation = 0 }: RepositoryRef,
): Promise<{ repository: number; installation: number }> {
  const [here, installed] = [eq(spend.repositoryId, id), eq(spend.installation, installation)];
  const sum = (where: SQL): SQL<number> => sql`coalesce(sum(${spend.cost}) FILTER (WHERE ${where}), 0)`.mapWith(Number);
  const [spent] = await db
    .select({ repository: sum(here), installation: sum(installed) })
    .from(spend)
    .where(and(eq(spend.day, new Date().toISOString().slice(0, 10)), or(here, installed)));
  return spent ?? { repository: 0, installation: 0 };
}

/** The dearest of the last 30 days comes first. */
export function spendByRepository(db: Queries): Promise<RepositorySpend[]> {
  const today = sql`(now() AT TIME ZONE 'UTC')::date`;
  const within = (days: number): SQL => gte(spend.day, sql`${today} - ${days - 1}::int`);
  const lastDays = (days: number) =>
    sql`coalesce(sum(${spend.cost}) FILTER (WHERE ${within(days)}), 0)`.mapWith(Number);
  const unpriced = (when: SQL) => sql<boolean>`bool_or(${spend.unpriced} AND ${when})`;
  return db
    .select({
      repositoryId: spend.repositoryId,
      // A repository may have been renamed.
      repository: sql<string>`(array_agg(${spend.repository} ORDER BY ${spend.day} DESC))[1]`,
      today: lastDays(1),
      month: lastDays(30),
      total: sql`sum(${spend.cost})`.mapWith(Number),
      unpriced: { today: unpriced(within(1)), month: unpriced(within(30)), total: unpriced(sql`true`) },
    })
    .from(spend)
    .groupBy(spend.repositoryId)
    .orderBy(desc(lastDays(30)), spend.repositoryId);
}
