import { and, eq, inArray, isNotNull, lt, notExists, sql } from "drizzle-orm";
import { z } from "zod";
import type { Log } from "../run/ports.ts";
import { type Database, inSeconds, NOW, type Queries } from "../store/database.ts";
import { deliveries, runs, sessions, spend } from "../store/schema.ts";
import { type Named, removedRepositories, uninstalls } from "./tables.ts";

/** Every App gets these, without subscribing. */
export const UNINSTALL_EVENTS = ["installation", "installation_repositories"] as const;

/** A removal is applied again for this long, since a request that was being admitted can make a session after it. */
const SETTLING_SECONDS = 5 * 60;
/** A worker that returns within this time still learns what to clear from its disk. */
const REMEMBERED_SECONDS = 30 * 24 * 60 * 60;

export type Uninstall = Pick<typeof uninstalls.$inferSelect, "installation" | "whole" | "repositories">;
/** Asks GitHub whether an installation has a repository now. */
export type Reaches = (installation: number, repository: number) => Promise<boolean>;

const named = z
  .array(z.object({ id: z.int(), full_name: z.string() }).transform(({ id, full_name }) => ({ id, name: full_name })))
  .nullish();
const event = z.object({
  action: z.string(),
  installation: z.object({ id: z.int() }),
  repositories: named,
  repositories_removed: named,
});

export function parseUninstall(name: string, payload: unknown): Uninstall | undefined {
  if (!UNINSTALL_EVENTS.some((each) => each === name)) return undefined;
  const { data } = event.safeParse(payload);
  const whole = name === "installation";
  if (data?.action !== (whole ? "deleted" : "removed")) return undefined;
  const repositories = (whole ? data.repositories : data.repositories_removed) ?? [];
  return { installation: data.installation.id, whole, repositories };
}

export async function storeUninstall(db: Queries, id: string, uninstall: Uninstall): Promise<void> {
  await db
    .insert(uninstalls)
    .values({ id, ...uninstall })
    .onConflictDoNothing();
}

/** Deletes the rows of the repositories that the App has lost. A worker that has one's session then loses its lease. */
export async function applyUninstalls(database: Database, reaches: Reaches, log: Log): Promise<void> {
  const { db } = database;
  const settled = sql<boolean>`${uninstalls.receivedAt} < ${inSeconds(-SETTLING_SECONDS)}`;
  for (const { uninstall, last } of await db.select({ uninstall: uninstalls, last: settled }).from(uninstalls)) {
    const { id, installation, whole } = uninstall;
    try {
      for (const repository of await suspects(db, uninstall)) {
        // The event may be late, and the repository added again. An installation's id is never used again.
        if (!whole && (await reaches(installation, repository.id))) continue;
        const count = await database.transaction((tx) => forget(tx, installation, repository));
        if (count > 0) log.info({ repository: repository.name, sessions: count }, "Removed a repository's data");
      }
      if (last) await db.delete(uninstalls).where(eq(uninstalls.id, id));
    } catch (err) {
      log.warn({ err, installation }, "Could not remove an installation's data, and will try again");
    }
  }
}

/** What is left once the day is over. Today's spend stays until then, or reinstalling would lift a daily limit. */
export async function forgetUninstalled(db: Queries): Promise<void> {
  await db
    .delete(spend)
    .where(
      and(
        inArray(spend.repositoryId, db.select({ id: removedRepositories.id }).from(removedRepositories)),
        lt(spend.day, sql`(now() AT TIME ZONE 'UTC')::date`),
        notExists(db.select({ id: sessions.id }).from(sessions).where(eq(sessions.id, spend.session))),
      ),
    );
  await db.delete(removedRepositories).where(lt(removedRepositories.removedAt, inSeconds(-REMEMBERED_SECONDS)));
}

/** An event that lists nothing, as one for a change from all repositories to some may, puts them all in doubt. */
async function suspects(db: Queries, { installation, whole, repositories }: Uninstall): Promise<readonly Named[]> {
  if (!whole && repositories.length > 0) return repositories;
  const known = await db
    .selectDistinct({ repository: sessions.repository })
    .from(sessions)
    .where(eq(sessions.installation, installation));
  const all = [
    ...known.map(({ repository: { id, owner, name } }) => ({ id, name: `${owner}/${name}` })),
    ...repositories,
  ];
  return [...new Map(all.map((each) => [each.id, each])).values()];
}

/** Spares what has come through another installation since. Resolves to the number of sessions. */
async function forget(tx: Queries, installation: number, { id, name }: Named): Promise<number> {
  const unhandled = await tx
    .select({ id: deliveries.id, trigger: deliveries.trigger })
    .from(deliveries)
    .where(and(eq(deliveries.repositoryId, id), isNotNull(deliveries.trigger)));
  const moot = unhandled.filter(({ trigger }) => trigger?.repository.installation === installation);
  const ids = moot.map((delivery) => delivery.id);
  // Their ids stay, so that a redelivery after a new installation repeats nothing.
  await tx.update(deliveries).set({ trigger: null, dueAt: null }).where(inArray(deliveries.id, ids));

  const theirs = and(eq(sessions.repositoryId, id), eq(sessions.installation, installation));
  const earlier = await tx
    .selectDistinct({ name: runs.repository })
    .from(runs)
    .innerJoin(sessions, eq(sessions.id, runs.session))
    .where(theirs);
  const names = new Set([name, ...earlier.map((run) => run.name)]);
  await tx
    .insert(removedRepositories)
    .values([...names].map((name) => ({ id, name })))
    .onConflictDoUpdate({ target: [removedRepositories.id, removedRepositories.name], set: { removedAt: NOW } });
  return (await tx.delete(sessions).where(theirs).returning({ id: sessions.id })).length;
}
