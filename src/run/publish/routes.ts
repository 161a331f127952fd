// Where a change may be pushed, and on top of which commit.
import type { Stage } from "../../git/types.ts";
import { NO_THREAD } from "../../session/request.ts";
import type { Job } from "../job.ts";
import { findBranch, homeName, tipOf } from "./branches.ts";
import { type Judged, place, placeOnFork } from "./place.ts";
import { isWorkflow } from "./workflows.ts";

/** One way to deliver: the branch, the commit to build on and, for a new branch, its pull request's base. */
export interface Route {
  readonly branch: string;
  readonly parent: string;
  readonly base?: string;
  /** The commit's tree, where that is not the merge of the change into `parent`. */
  readonly tree?: string;
}

/** The branch that the run started on, as long as its pull request is open. A base is never pushed to. */
export async function ownRoute({ start, repository, thread, github, mirror, run }: Job): Promise<Route | undefined> {
  const { branch } = start;
  // Nobody asked a workflow step to write to their branch.
  if (run.task?.step) return undefined;
  if (!branch || branch === repository.defaultBranch || branch === start.base) return undefined;
  if (thread.pull && branch !== thread.pull.head.branch) return undefined;
  const parent = (await github.findPullRequest(branch)) && (await tipOf(mirror, branch));
  return parent ? { branch, parent } : undefined;
}

/** A new branch, whose pull request goes to where the work was meant to end up. */
export async function sideRoute(job: Job, stage: Stage, change: Judged): Promise<Route> {
  const { start, mirror, github, repository, run } = job;
  const thread = await github.thread(job.thread.number);
  const { branch } = await findBranch(mirror, thread.number === NO_THREAD ? `run-${run.id}` : homeName(thread));
  const startTip = start.branch ? await tipOf(mirror, start.branch) : undefined;
  const fromStart = async (base: string): Promise<Route> => ({
    branch,
    base,
    ...(await footing(job, stage, change, startTip ?? thread.pull?.head.commit)),
  });
  const isTarget = start.branch === repository.defaultBranch || start.branch === start.base || run.task?.step?.commit;
  if (start.branch && startTip && (isTarget || (await github.findPullRequest(start.branch))))
    return fromStart(start.branch);

  // The pull request that the run started from has been closed. If it was merged, only our change is new.
  const wanted = thread.pull?.base.branch ?? start.base ?? repository.defaultBranch;
  const tip = await tipOf(mirror, wanted);
  if (!tip) return fromStart(repository.defaultBranch);
  const fits = !run.merge && thread.pull?.merged !== false && (await place(stage, change, tip)).kind === "merged";
  return fits ? { branch, parent: tip, base: wanted } : fromStart(wanted);
}

/**
 * What a new branch builds on: the commit that the run started from, unless `tip`, where that commit's branch now is,
 * has disowned it. Building on it then would bring back whatever the force-push took away.
 */
async function footing(
  job: Job,
  stage: Stage,
  change: Judged,
  tip: string | undefined,
): Promise<Pick<Route, "parent" | "tree">> {
  const { start, run, session, mirror } = job;
  const { step } = run.task ?? {};
  // These start from a commit that never was on their branch.
  const isDetached = !start.branch || (session.forked && !session.branch) || (step?.commit && !step.branch);
  if (!tip || isDetached) return { parent: start.commit };
  await mirror.ensure([tip]);
  if (await stage.contains(tip, start.commit)) return { parent: start.commit };

  const fits = run.merge || (await place(stage, change, tip)).kind === "merged";
  const fork = fits ? undefined : await stage.mergeBase(start.commit, tip);
  const tree = fork && (await placeOnFork(stage, change, fork, tip));
  return fork && tree ? { parent: fork, tree } : { parent: tip };
}

/** Without the `workflows` permission, GitHub refuses a new branch that lags behind its base in a workflow. */
export async function routeOnTip(job: Job, stage: Stage, change: Judged): Promise<Route | undefined> {
  const { branch, base, parent } = await sideRoute(job, stage, change);
  const tip = base && (await tipOf(job.mirror, base));
  if (!tip || !(await stage.contains(tip, parent))) return undefined;
  return (await stage.edits(parent, tip)).some(({ path }) => isWorkflow(path))
    ? { branch, base, parent: tip }
    : undefined;
}
