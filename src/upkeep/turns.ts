import { and, eq, isNull, lte, or, sql } from "drizzle-orm";
import { inSeconds, NOW, type Queries } from "../store/database.ts";
import { chores } from "./tables.ts";

/** A process that is silent for so long is presumed dead. Every chore is harmless when done twice. */
const HELD_SECONDS = 60;

export interface Turn<Note> {
  readonly note: Note | undefined;
  /** Leaves a note for the next turn, and prolongs this one. Rejects if another process has taken over. */
  keep(note: Note): Promise<void>;
}

/** Does a chore, unless another process is at it or began it within `gapSeconds`. Resolves to whether it did. */
export async function inTurn<Note>(
  db: Queries,
  { name, gapSeconds }: { name: string; gapSeconds: number },
  work: (turn: Turn<Note>) => Promise<void>,
): Promise<boolean> {
  const held = { heldUntil: inSeconds(HELD_SECONDS), beganAt: NOW };
  const [claimed] = await db
    .insert(chores)
    .values({ name, ...held })
    .onConflictDoUpdate({
      target: chores.name,
      set: { ...held, turn: sql`${chores.turn} + 1` },
      setWhere: and(
        or(isNull(chores.heldUntil), lte(chores.heldUntil, NOW)),
        lte(chores.beganAt, inSeconds(-gapSeconds)),
      ),
    })
    .returning({ turn: chores.turn, note: chores.note });
  if (!claimed) return false;

  const ours = and(eq(chores.name, name), eq(chores.turn, claimed.turn));
  async function keep(note: Note): Promise<void> {
    const kept = await db.update(chores).set({ note, heldUntil: held.heldUntil }).where(ours).returning();
    if (kept.length === 0) throw new Error(`Another process has taken over the sweep of ${name}.`);
  }
  try {
    await work({ note: (claimed.note ?? undefined) as Note | undefined, keep });
  } finally {
    await db.update(chores).set({ heldUntil: null }).where(ours);
  }
  return true;
}
