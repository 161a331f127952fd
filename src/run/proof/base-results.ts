// The results of the checks on a base commit, which the runs that start from it share.
import { createHash, randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Job } from "../job.ts";

/** Part of every key, so that results which were read in another way are not compared with today's. */
const FORMAT = 1;
const MAX_FILES = 32;
/** Unpinned dependencies and images move, and the same commit may then fare differently. */
const MAX_AGE_MS = 7 * 24 * 3_600_000;

export interface BaseResults {
  find<T>(read: (bytes: Uint8Array) => Promise<T>): Promise<T | undefined>;
  keep(bytes: Uint8Array): Promise<void>;
}

/** Absent where no folder outlasts the run. Trouble with the folder costs only a warning. */
export function baseResults(job: Job, commit: string): BaseResults | undefined {
  const { setupCache, environment, config, engine, log } = job;
  if (!setupCache) return undefined;
  const folder = join(setupCache, "checks");
  const { sources: _, inferred: __, skipped: ___, notes: ____, ...recipe } = environment;
  const rules = [config.permission, config.limits.permission, config.egress];
  const key = createHash("sha256")
    .update(JSON.stringify([FORMAT, commit, engine.name, recipe, rules]))
    .digest("hex");
  // A name begins with its time, so the newest sort first.
  const list = async (): Promise<string[]> => (await readdir(folder).catch(() => [])).sort().reverse();
  const warn = (err: unknown): undefined => void log.warn({ err }, "The base's stored results could not be used");

  return {
    async find(read) {
      const name = (await list()).find((each) => each.endsWith(key));
      if (!name || Date.now() - Number.parseInt(name, 10) > MAX_AGE_MS) return undefined;
      return readFile(join(folder, name)).then(read).catch(warn);
    },
    async keep(bytes) {
      const draft = join(folder, `${Date.now()}-${randomUUID()}`);
      try {
        await mkdir(folder, { recursive: true, mode: 0o700 });
        await writeFile(draft, bytes, { mode: 0o600 });
        await rename(draft, join(folder, `${Date.now()}-${key}`));
        for (const name of (await list()).slice(MAX_FILES)) await rm(join(folder, name), { force: true });
      } catch (error) {
        warn(error);
      }
    },
  };
}
