import { rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { DAY_MS, pathsIn, removeOlder } from "./disk.ts";
import { UNUSED_MS } from "./mirrors.ts";

/** Removes cached setups that are no longer used, and transcripts past the retention, if there is one. */
export async function removeOldFiles(data: string, retentionDays: number): Promise<void> {
  await removeOlder(await pathsIn(join(data, "setup-cache"), 2), Date.now() - UNUSED_MS);
  if (retentionDays === 0) return;
  for (const repository of await pathsIn(join(data, "transcripts"), 2)) {
    await removeEmptied(await removeOlder(await pathsIn(repository, 2), Date.now() - retentionDays * DAY_MS));
  }
}

/** Removes the folders of thread, repository and owner that these transcripts have left empty. */
export async function removeEmptied(transcripts: readonly string[]): Promise<void> {
  for (const thread of new Set(transcripts.map((path) => dirname(path)))) {
    // It refuses a folder that holds anything.
    for (const folder of [thread, dirname(thread), dirname(dirname(thread))]) await rmdir(folder).catch(() => {});
  }
}
