import { basename, dirname, join, parse } from "node:path";
import { eq, sql } from "drizzle-orm";
import type { Queries } from "../store/database.ts";
import { runs, sessions } from "../store/schema.ts";
import { changedAt, namesIn, type Premises, pathsIn, remove } from "./disk.ts";
import { removeMirror } from "./mirrors.ts";
import { removeEmptied } from "./old-files.ts";
import { removedRepositories } from "./tables.ts";

/** A run that has lost its session can write for as long as a lease lasts. */
const STRAGGLING_MS = 10 * 60_000;

/** Clears this worker's disk of the repositories that the App has lost. */
export async function removeUninstalledFiles({ db, data }: Premises): Promise<void> {
  const removed = await db.select().from(removedRepositories);
  if (removed.length === 0) return;

  const [mirrors, caches] = [join(data, "mirrors"), join(data, "setup-cache")];
  const kept = new Set([...(await namesIn(mirrors)), ...(await namesIn(caches))].map((name) => parse(name).name));
  for (const { id } of removed.filter(({ id }) => kept.has(`${id}`))) {
    // With a session, it has been installed again.
    if ((await db.$count(sessions, eq(sessions.repositoryId, id))) > 0) continue;
    await removeMirror(join(mirrors, `${id}.git`));
    await remove(join(caches, `${id}`));
  }

  for (const folder of await pathsIn(join(data, "transcripts"), 2)) {
    const name = `${basename(dirname(folder))}/${basename(folder)}`.toLowerCase();
    const times = removed.filter((each) => each.name.toLowerCase() === name).map(({ removedAt }) => Number(removedAt));
    if (times.length > 0) await removeTranscripts(db, folder, name, Math.max(...times) + STRAGGLING_MS);
  }
}

/** The name may since have passed to another repository, so the transcripts of known runs stay. */
async function removeTranscripts(db: Queries, folder: string, name: string, before: number): Promise<void> {
  const old: string[] = [];
  for (const path of await pathsIn(folder, 2)) if (((await changedAt(path)) ?? before) < before) old.push(path);
  if (old.length === 0) return;
  const known = await db
    .select({ run: runs.run })
    .from(runs)
    .where(eq(sql`lower(${runs.repository})`, name));
  const spared = new Set(known.map(({ run }) => run));
  const gone = old.filter((path) => !spared.has(parse(path).name));
  for (const path of gone) await remove(path);
  await removeEmptied(gone);
}
