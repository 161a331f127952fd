import { join } from "node:path";
import type { Stage } from "../../git/types.ts";
import type { Withheld } from "../../session/events.ts";
import type { Job } from "../job.ts";

export interface Trees {
  readonly from: string;
  readonly to: string;
}

/** The run's own repository, with its checkpoints' objects. Rejects when git refuses them. */
export async function stageChange(job: Job, packs: readonly Uint8Array[]): Promise<Stage> {
  const stage = await job.mirror.stage(join(job.folder, "stage"));
  for (const pack of packs) await stage.importPack(pack);
  return stage;
}

/** The change without what the gate withheld. */
export async function releasedPart(stage: Stage, change: Trees, withheld: readonly Withheld[]): Promise<Trees> {
  if (withheld.length === 0) return change;
  const paths = new Set(withheld.map(({ path }) => path));
  return { from: change.from, to: await stage.part(change, (path) => !paths.has(path)) };
}
