// How much a sandbox has written.
import { lstatSync, readdirSync, type Stats, statSync } from "node:fs";
import { setImmediate } from "node:timers/promises";

const FILES_PER_TURN = 2000;
const JUST_NOW_MS = 3000;

export interface Usage {
  bytes: number;
  /** The largest of the files that the sandbox created, and has written to just now. */
  largest?: { readonly path: Buffer; readonly bytes: number };
}

/**
 * Counts what has changed in `folders` since a time, and the deleted files that `processes` hold open. It stays on the
 * folders' file system, and counts a file with several names once.
 */
export async function usageOf(
  { device, folders }: { readonly device: number; readonly folders: readonly string[] },
  since: number,
  processes: readonly number[],
): Promise<Usage> {
  const usage: Usage = { bytes: 0 };
  const justNow = Date.now() - JUST_NOW_MS;
  const seen = new Set<number>();
  function add(stats: Stats): number {
    if (stats.ctimeMs < since || seen.has(stats.ino)) return 0;
    if (stats.nlink !== 1) seen.add(stats.ino);
    usage.bytes += stats.blocks * 512;
    return stats.blocks * 512;
  }

  // Paths are in Latin-1, which carries any name.
  const pending = folders.map((folder) => Buffer.from(folder).toString("latin1"));
  for (let visited = 1; pending.length > 0; visited++) {
    if (visited % FILES_PER_TURN === 0) await setImmediate();
    const name = pending.pop() ?? "";
    const path = Buffer.from(name, "latin1");
    const stats = unlessGone(() => lstatSync(path));
    if (!stats || (stats.isDirectory() && (stats.dev !== device || seen.has(stats.ino)))) continue;
    const bytes = add(stats);
    if (stats.isDirectory()) {
      for (const child of unlessGone(() => readdirSync(path, "latin1")) ?? []) pending.push(`${name}/${child}`);
    } else if (stats.birthtimeMs >= since && stats.ctimeMs >= justNow && bytes > (usage.largest?.bytes ?? 0)) {
      usage.largest = { path, bytes };
    }
  }

  for (const id of processes) {
    for (const descriptor of unlessGone(() => readdirSync(`/proc/${id}/fd`)) ?? []) {
      const stats = unlessGone(() => statSync(`/proc/${id}/fd/${descriptor}`));
      if (stats?.isFile() && stats.nlink === 0 && stats.dev === device) add(stats);
    }
  }
  return usage;
}

/** Files come and go while they are counted, and an image has folders that only root may enter. */
export function unlessGone<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
