import type { Stage } from "../../git/types.ts";
import { isAgentBranch } from "../../github/ownership.ts";
import type { Comparison } from "../../session/comparison.ts";
import type { Job } from "../job.ts";
import { tipOf } from "../publish/branches.ts";

type Base = Comparison["base"];

/**
 * The commit whose tests and results a change is held to. On our own pull request that is where the branch began,
 * since an earlier run may have broken a test or deleted it. On a person's, their commits are not ours to judge.
 * There is none for a merge into a person's branch: neither side alone has all the tests. Nor is there one for a
 * proposed environment, which must pass whatever the base does.
 */
export async function baseOf(job: Job, stage: Stage): Promise<Base | undefined> {
  const { run, start, mirror } = job;
  if (job.environment.proposed) return undefined;
  const target = await targetOfOwnPull(job);
  const tip = target && (await tipOf(mirror, target));
  const commit = tip && (await stage.mergeBase(tip, run.merge?.commit ?? start.commit));
  if (commit) return { commit, branch: target };
  return run.merge ? undefined : { commit: start.commit, branch: start.branch };
}

async function targetOfOwnPull({ start: { branch }, thread, github }: Job): Promise<string | undefined> {
  if (!branch || !isAgentBranch(branch)) return undefined;
  if (thread.pull?.head.branch === branch) return thread.pull.base.branch;
  const pull = await github.findPullRequest(branch);
  return pull && (await github.thread(pull.number)).pull?.base.branch;
}
