// A mark ends the name of each folder and container that a lease's holder makes: `.<deployment>.<session>.<epoch>`.
import { createHash, randomUUID } from "node:crypto";
import { and, inArray, isNotNull } from "drizzle-orm";
import type { Lease } from "../run/ports.ts";
import type { Queries } from "../store/database.ts";
import { sessions } from "../store/schema.ts";
import { deployment } from "./tables.ts";

/** Tells apart Countersigns that share an engine. A copy of the database at another `place` is another one. */
export async function deploymentId(db: Queries, place: string): Promise<string> {
  await db.insert(deployment).values({ id: randomUUID() }).onConflictDoNothing();
  const [row] = await db.select().from(deployment);
  return createHash("sha256").update(`${row?.id} ${place}`).digest("hex").slice(0, 16);
}

export function markOf(deployment: string, { session, epoch }: Pick<Lease, "session" | "epoch">): string {
  return `.${deployment}.${session}.${epoch}`;
}

/**
 * The names that this deployment marked under a lease that has ended. An ended lease never returns, so the answer
 * stays true. One that has only expired may yet be renewed, and counts once another worker has the session.
 */
export async function orphansAmong(db: Queries, deployment: string, names: readonly string[]): Promise<string[]> {
  const ours = names.flatMap((name) => {
    const [owner, session = "", epoch] = name.split(".").slice(-3);
    return owner === deployment && Number.isInteger(Number(epoch)) ? [{ name, session, epoch: Number(epoch) }] : [];
  });
  if (ours.length === 0) return [];
  const ids = ours.map(({ session }) => session);
  const held = await db
    .select({ id: sessions.id, epoch: sessions.epoch })
    .from(sessions)
    .where(and(inArray(sessions.id, ids), isNotNull(sessions.leasedUntil)));
  const epochs = new Map(held.map(({ id, epoch }) => [id, epoch]));
  return ours.filter(({ session, epoch }) => epochs.get(session) !== epoch).map(({ name }) => name);
}
