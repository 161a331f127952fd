import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { packsOf } from "../../agent/checkpoints.ts";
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

/** The gate, verification and the push all ask for the change. A `start` lasts as long as the stage that has its trees. */
const latest = new WeakMap<Job["start"], { readonly key: string; readonly trees: Trees }>();

/** The run's own repository, with its checkpoints' objects. Rejects when git refuses them. */
export async function stageChange(job: Job): Promise<Stage> {
  const folder = join(job.folder, "stage");
  const stage = await job.mirror.stage(folder);
  for (const name of packsOf(job.run)) {
    const mark = join(folder, `imported-${name}`);
    if (existsSync(mark)) continue;
    await stage.importPack(await job.session.journal.getBlob(name));
    await writeFile(mark, "");
  }
  return stage;
}

/**
 * The run's change as it is judged, verified and pushed: from the tree of the commit that it started on, or of the
 * merge, and without what `setup` left. Rejects when git refuses its objects.
 */
export async function changeOf(job: Job): Promise<StagedChange | undefined> {
  const { run, start } = job;
  if (!run.change) return undefined;
  const stage = await stageChange(job);
  const base = run.merge?.tree ?? start.commit;
  const key = JSON.stringify([run.change, base]);
  const last = latest.get(start);
  const trees = last?.key === key ? last.trees : await withoutSetup(stage, run.change, base);
  latest.set(start, { key, trees });
  return { stage, ...trees };
}
