import { randomUUID } from "node:crypto";
import { rename, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { eq, min } from "drizzle-orm";
import { type Env, gitEnvironment, Repository } from "../git/command.ts";
import { RELATED, USED } from "../git/mirror.ts";
import { lockFolder } from "../session/folder-lock.ts";
import { runs } from "../store/schema.ts";
import { changedAt, DAY_MS, type Premises, pathsIn, remove, removeOlder, unlessGone } from "./disk.ts";

/** How long a mirror, a commit in one, or a cached setup outlasts its last use. Far longer than any lease. */
export const UNUSED_MS = 14 * DAY_MS;
const PACKED = "packed";

/** Removes the mirrors that nothing has used for long, and what nothing has used from the others. */
export async function sweepMirrors(premises: Premises, env: Env, signal: AbortSignal): Promise<void> {
  const lock = await lockFolder(join(premises.data, "sweep"));
  if (lock) await sweepEach(premises, env, signal).finally(lock.release);
}

async function sweepEach({ db, data, log }: Premises, env: Env, signal: AbortSignal): Promise<void> {
  // A run touches its mirror and its commits as it starts. A parked one may be all that still has a force-pushed commit.
  const parked = await db
    .select({ id: runs.repositoryId, since: min(runs.startedAt) })
    .from(runs)
    .where(eq(runs.state, "waiting"))
    .groupBy(runs.repositoryId);
  const parkedSince = new Map(parked.map(({ id, since }) => [`${id}.git`, Number(since) - DAY_MS]));

  for (const folder of await pathsIn(join(data, "mirrors"))) {
    signal.throwIfAborted();
    const cutoff = Math.min(Date.now() - UNUSED_MS, parkedSince.get(basename(folder)) ?? Date.now());
    try {
      if (folder.endsWith(".git")) await sweepMirror(new Repository(folder, gitEnvironment(env)), cutoff, signal);
      // Half made or half removed, by a process that died.
      else if (/\.git\.[\w-]{36}$/.test(folder)) await removeOlder([folder], Date.now() - DAY_MS);
    } catch (err) {
      signal.throwIfAborted();
      log.warn({ err, folder }, "Could not sweep a mirror. It is safe to delete while its repository has no run.");
    }
  }
}

/** In one step, so that nobody opens half a mirror. */
export async function removeMirror(folder: string): Promise<void> {
  const aside = `${folder}.${randomUUID()}`;
  await rename(folder, aside).catch(unlessGone);
  await remove(aside);
}

async function sweepMirror(mirror: Repository, cutoff: number, signal: AbortSignal): Promise<void> {
  const at = (path: string): string => join(mirror.folder, path);
  const usedAt = await changedAt(at(USED));
  // An earlier release made it, so its time starts now.
  if (usedAt === undefined) return writeFile(at(USED), "").catch(unlessGone);
  if (usedAt < cutoff) return removeMirror(mirror.folder);

  const packedAt = (await changedAt(at(PACKED))) ?? 0;
  if (packedAt > usedAt || packedAt > Date.now() - DAY_MS) return;
  await writeFile(at(PACKED), "");
  await removeOlder(await pathsIn(at("lfs/objects"), 3), cutoff);
  for (const folder of await pathsIn(at(RELATED))) {
    if (folder.endsWith(".git")) await sweepMirror(new Repository(folder, mirror.env), cutoff, signal);
    else await removeOlder([folder], Date.now() - DAY_MS);
  }
  // Runs go on meanwhile: git finds an object that has moved, and what a fetch has only just brought is spared.
  await mirror.run(["repack", "-A", "-d", "-n", "-q", "--no-write-bitmap-index"], { signal });
  await mirror.run(["prune", "--expire=2.days.ago"], { signal });
  // Last, so that a commit which is asked for at this very moment keeps its objects for another day.
  await removeOlder(await pathsIn(at("refs/kept")), cutoff);
  await removeOlder(await pathsIn(at("refs/incoming")), Date.now() - DAY_MS);
}
