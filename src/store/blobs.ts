// A blob is kept in pieces, so that no query holds much memory or keeps the others waiting. The first piece has the
// blob's name, and the rest have `name/1`, `name/2` and so on. No blob's own name has a slash.
import { setImmediate } from "node:timers/promises";
import { and, eq, or, type SQL, sql } from "drizzle-orm";
import type { Queries } from "./database.ts";
import { blobs } from "./schema.ts";
import type { Fenced } from "./sql-journal.ts";

const PIECE_BYTES = 256 * 1024;

/** The blob is there whole or not at all: the later pieces are stored as drafts, and get their names with the first. */
export async function writeBlob(fenced: Fenced, session: string, name: string, bytes: Uint8Array): Promise<void> {
  const piece = (index: number): Uint8Array => bytes.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES);
  const count = Math.ceil(bytes.length / PIECE_BYTES);
  const draft = `/${name}/`;
  const drafts = and(eq(blobs.session, session), beginsWith(draft));
  // An attempt that failed has left some.
  if (count > 1) await fenced((tx) => tx.delete(blobs).where(drafts));
  for (let index = 1; index < count; index++) {
    await fenced((tx) => tx.insert(blobs).values({ session, name: `${draft}${index}`, bytes: piece(index) }));
    await letOthersIn();
  }
  await fenced(async (tx) => {
    await tx.delete(blobs).where(piecesOf(session, name));
    await tx.insert(blobs).values({ session, name, bytes: piece(0) });
    if (count <= 1) return;
    await tx
      .update(blobs)
      .set({ name: sql`replace(${blobs.name}, ${draft}, ${`${name}/`})` })
      .where(drafts);
  });
}

export async function readBlob(db: Queries, session: string, name: string): Promise<Uint8Array | undefined> {
  const pieces = await db
    .select({ name: blobs.name, length: sql<number>`length(${blobs.bytes})` })
    .from(blobs)
    .where(piecesOf(session, name))
    .orderBy(sql`length(${blobs.name})`, blobs.name);
  if (pieces.length === 0) return undefined;

  const whole = Buffer.allocUnsafe(pieces.reduce((sum, { length }) => sum + length, 0));
  let filled = 0;
  for (const piece of pieces) {
    const [row] = await db
      .select({ bytes: blobs.bytes })
      .from(blobs)
      .where(and(eq(blobs.session, session), eq(blobs.name, piece.name)));
    if (row?.bytes.length !== piece.length) return readBlob(db, session, name);
    whole.set(row.bytes, filled);
    filled += piece.length;
    if (filled < whole.length) await letOthersIn();
  }
  return whole;
}

function piecesOf(session: string, name: string): SQL | undefined {
  return and(eq(blobs.session, session), or(eq(blobs.name, name), beginsWith(`${name}/`)));
}

function beginsWith(prefix: string): SQL {
  return sql`starts_with(${blobs.name}, ${prefix})`;
}

/** PGlite answers without yielding to the event loop. */
function letOthersIn(): Promise<void> {
  return setImmediate();
}
