import { and, desc, eq, gt, lt, sql } from "drizzle-orm";
import type { Meters, Quota } from "../github/types.ts";
import { type Database, inSeconds, NOW, type Queries } from "./database.ts";
import { holds, uses } from "./schema.ts";

/** No quota looks further back. */
const KEPT_SECONDS = 60 * 60;

export function sqlMeters({ db, transaction }: Database): Meters {
  return {
    async holds(scope) {
      const rows = await db
        .select({ name: holds.name, until: holds.until })
        .from(holds)
        .where(and(eq(holds.scope, scope), gt(holds.until, NOW)));
      return new Map(rows.map(({ name, until }) => [name, until]));
    },
    async hold(scope, name, until) {
      await db
        .insert(holds)
        .values({ scope, name, until })
        .onConflictDoUpdate({
          target: [holds.scope, holds.name],
          set: { until: sql`greatest(${holds.until}, excluded.until)` },
        });
    },
    take: (scope, key, quotas) =>
      transaction(async (tx) => {
        await tx.execute(sql`SELECT pg_advisory_xact_lock(hashtextextended(${scope}, 0))`);
        if ((await tx.$count(uses, and(eq(uses.scope, scope), eq(uses.key, key)))) > 0) return undefined;
        const fullUntil: number[] = [];
        for (const quota of quotas) fullUntil.push(await whenFree(tx, scope, quota));
        const until = Math.max(0, ...fullUntil);
        if (until > 0) return new Date(until);
        await tx.insert(uses).values({ scope, key });
        return undefined;
      }),
  };
}

/** When the use that fills the quota leaves its window, or 0 if there is room. */
async function whenFree(tx: Queries, scope: string, { most, seconds }: Quota): Promise<number> {
  const [filling] = await tx
    .select({ at: uses.at })
    .from(uses)
    .where(and(eq(uses.scope, scope), gt(uses.at, inSeconds(-seconds))))
    .orderBy(desc(uses.at))
    .offset(most - 1)
    .limit(1);
  return filling ? filling.at.getTime() + seconds * 1000 : 0;
}

export async function forgetOldMeters(db: Queries): Promise<void> {
  await db.delete(uses).where(lt(uses.at, inSeconds(-KEPT_SECONDS)));
  await db.delete(holds).where(lt(holds.until, NOW));
}
