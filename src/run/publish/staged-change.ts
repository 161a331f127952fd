import { join } from "node:path";
import { loadPacks } from "../../agent/checkpoints.ts";
import { withoutSetup } from "../../git/subtract.ts";
import type { Stage } from "../../git/types.ts";
import type { Job } from "../job.ts";

export interface Trees {
  readonly from: string;
  readonly to: string;
}

export interface StagedChange extends Trees {
  readonly stage: Stage;
}

/** The run's own repository, with its checkpoints' objects. Rejects when git refuses them. */
export async function stageChange(job: Job, packs: readonly Uint8Array[]): Promise<Stage> {
  const stage = await job.mirror.stage(join(job.folder, "stage"));
  for (const pack of packs) await stage.importPack(pack);
  return stage;
}

/**
 * The run's change as it is judged, verified and pushed: from the tree of the commit that it started on, or of the
 * merge, and without what `setup` left. Rejects when git refuses its objects.
 */
export async function changeOf(job: Job): Promise<StagedChange | undefined> {
  const { run, session, start } = job;
  if (!run.change) return undefined;
  const stage = await stageChange(job, await loadPacks(session, run));
  return { stage, ...(await withoutSetup(stage, run.change, run.merge?.tree ?? start.commit)) };
}
