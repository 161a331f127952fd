import { mkdir, readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { takeBack } from "../sandbox/engines/ownership.ts";
import type { Assignment, Desk } from "./job.ts";

export function workFolder({ data, lease }: Desk, name: string): string {
  return join(data, "runs", `${name}${lease.mark ?? ""}`);
}

/** Makes this worker's folder for the run, and clears away what an earlier worker on this machine left of it. */
export async function makeFolder({ folder, run, log }: Assignment): Promise<void> {
  const runs = dirname(folder);
  await mkdir(runs, { recursive: true });
  for (const name of (await readdir(runs)).filter((name) => name.startsWith(`${run.id}-`))) {
    await takeBack({ workspace: join(runs, name) });
    await removeFolder({ folder: join(runs, name), log });
  }
  await mkdir(folder, { mode: 0o700 });
}

/** A folder that will not go must not keep a run from its receipt. */
export async function removeFolder({ folder, log }: Pick<Assignment, "folder" | "log">): Promise<void> {
  await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch((error) =>
    log.warn({ err: error, folder }, "Could not remove a run's folder"),
  );
}
