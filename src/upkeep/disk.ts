import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Log } from "../run/ports.ts";
import type { Queries } from "../store/database.ts";

export const DAY_MS = 24 * 60 * 60 * 1000;

/** What a sweep of a worker's data folder works with. Other workers may be sweeping the same one. */
export interface Premises {
  readonly db: Queries;
  readonly data: string;
  readonly log: Log;
}

export async function namesIn(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(unlessGone)) ?? [];
}

/** The paths that lie exactly `depth` levels below a folder. */
export async function pathsIn(folder: string, depth = 1): Promise<string[]> {
  const paths = (await namesIn(folder)).map((name) => join(folder, name));
  return depth === 1 ? paths : (await Promise.all(paths.map((path) => pathsIn(path, depth - 1)))).flat();
}

export async function changedAt(path: string): Promise<number | undefined> {
  return (await stat(path).catch(unlessGone))?.mtimeMs;
}

export function remove(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true, maxRetries: 3 });
}

/** Removes those of the paths that were last changed before `time`, and gives them. */
export async function removeOlder(paths: readonly string[], time: number): Promise<string[]> {
  const removed: string[] = [];
  for (const path of paths) {
    if (((await changedAt(path)) ?? time) >= time) continue;
    await remove(path);
    removed.push(path);
  }
  return removed;
}

export function unlessGone(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
}
