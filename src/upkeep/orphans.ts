import { join } from "node:path";
import { removeFolder } from "../run/folder.ts";
import { takeBack } from "../sandbox/engines/ownership.ts";
import type { Engine } from "../sandbox/sandbox.ts";
import { namesIn, type Premises } from "./disk.ts";
import { orphansAmong } from "./marks.ts";

/** Removes the containers, and then the workspaces, that dead or deposed workers of this deployment left. */
export async function removeOrphans(
  { db, data, log }: Premises,
  deployment: string,
  containers: Engine["containers"],
): Promise<void> {
  try {
    for (const container of await orphansAmong(db, deployment, (await containers?.list()) ?? [])) {
      log.info({ container }, "Removing a container whose lease has ended");
      await containers?.remove(container);
    }
  } finally {
    // An engine may be down because the disk is full.
    for (const name of await orphansAmong(db, deployment, await namesIn(join(data, "runs")))) {
      const folder = join(data, "runs", name);
      log.info({ folder }, "Removing a workspace whose lease has ended");
      await takeBack({ workspace: folder });
      await removeFolder({ folder, log });
    }
  }
}
