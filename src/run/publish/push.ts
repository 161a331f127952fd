import type { Mirror, Stage } from "../../git/types.ts";
import type { BaseMerge, FileChange, Pushed } from "../../session/events.ts";
import { NO_THREAD } from "../../session/request.ts";
import type { Desk, Job } from "../job.ts";
import { notice } from "../prepare.ts";
import { freeBranch, homeBranch, tipOf } from "./branches.ts";
import { CANNOT_SIGN, sendCommit } from "./send-commit.ts";

const ATTEMPTS = 5;
export const ALREADY_THERE = "The branch already has this change.";
const MOVED_UNDER_MERGE = "The branch moved during the merge, and I have not seen its new commits.";

/** A change that has been through the gate. */
export interface Judged {
  readonly from: string;
  readonly to: string;
  /** The paths that the rules were asked about, and let through. */
  readonly paths: ReadonlySet<string>;
}

interface Change extends Judged {
  readonly message: string;
  /** Fixed by the journal, so that another worker writes the very same commit. */
  readonly date: Date;
  /** The merge that the change was made on top of. */
  readonly merge?: BaseMerge;
}

/** One way to deliver: the branch, the commit to build on and, for a new branch, its pull request's base. */
export interface Route {
  readonly branch: string;
  readonly parent: string;
  readonly base?: string;
}

type Placed =
  | { readonly kind: "merged"; readonly tree: string; readonly changes: FileChange[] }
  | { readonly kind: "conflict"; readonly paths: readonly string[] };

/** A change on its way to a branch, and how the journal keeps track of that. */
export interface Shipment {
  readonly mirror: Mirror;
  readonly stage: Stage;
  readonly change: Change;
  readonly sign: boolean;
  /** The commits that the journal says were about to be pushed. */
  attempts(): readonly Pushed[];
  written(
    attempt: Pushed & { readonly tree: string; readonly base?: string; readonly changes: FileChange[] },
  ): Promise<void>;
  landed(attempt: Pushed): Promise<void>;
}

/** Pushes the run's change as one commit. Resolves to the reason when no branch would take it. */
export async function pushChange(job: Job, stage: Stage, change: Change): Promise<string | undefined> {
  const { mirror, run, session } = job;
  const shipment: Shipment = {
    mirror,
    stage,
    change,
    sign: job.config.commit.sign,
    attempts: () => run.commits,
    written: (attempt) => session.record({ type: "commit.written", ...attempt }),
    landed: ({ commit, branch }) => session.record({ type: "commit.pushed", commit, branch }),
  };

  const direct = await follow(job, shipment, () => ownRoute(job));
  if (run.pushed || direct === ALREADY_THERE || direct?.startsWith(CANNOT_SIGN)) return direct;
  if (direct) await notice(job, `Not pushed to ${job.start.branch}. ${direct}`);
  return follow(job, shipment, () => sideRoute(job, stage, change));
}

/** Pushes along a route, planning it afresh when the branch moves. Resolves to what stood in the way. */
export async function follow(
  desk: Desk,
  shipment: Shipment,
  plan: () => Promise<Route | undefined>,
): Promise<string | undefined> {
  const { stage, change } = shipment;
  let obstacle = "The branch kept moving.";
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (await hasLanded(shipment)) return undefined;
    const route = await plan();
    if (!route) return undefined;

    const { branch, parent, base } = route;
    if (change.merge && parent !== change.merge.onto) return MOVED_UNDER_MERGE;
    const placed = await place(stage, change, change.merge?.tree ?? parent);
    if (placed.kind === "conflict") return `The change conflicts with the branch in ${placed.paths.join(", ")}.`;
    const { tree, changes } = placed;
    const merged = change.merge?.commit;
    if (changes.length === 0 && !merged) return ALREADY_THERE;

    const parents = [parent, ...(merged ? [merged] : [])] as const;
    const draft = { tree, parents, message: change.message, date: change.date };
    const sent = await sendCommit(desk, stage, draft, {
      branch: { name: branch, isNew: base !== undefined },
      sign: shipment.sign,
      written: (commit) => shipment.written({ ...route, commit, tree, merged, changes }),
    });
    if (sent.kind === "unsigned") return `${CANNOT_SIGN} ${sent.reason}`;
    if (sent.kind === "refused") return `GitHub refused the push: ${sent.reason}`;
    if (sent.kind === "unknown") obstacle = `The push failed: ${sent.error.message}`;
    if (sent.kind === "pushed") {
      await shipment.landed({ commit: sent.commit, parent, branch });
      return undefined;
    }
  }
  return (await hasLanded(shipment)) ? undefined : obstacle;
}

/** A merge follows renames, and could carry the change to a path that the gate never judged. That is a conflict. */
export async function place(stage: Stage, change: Judged, onto: string): Promise<Placed> {
  const merge = await stage.transplant({ ...change, onto });
  if (merge.kind === "conflict") return merge;
  const changes = await stage.changes(onto, merge.tree);
  const paths = changes.map(({ path }) => path).filter((path) => !change.paths.has(path));
  return paths.length > 0 ? { kind: "conflict", paths } : { ...merge, changes };
}

/** Looks for a commit whose push had no certain result, here or on a worker that died. */
async function hasLanded({ mirror, stage, attempts, landed }: Shipment): Promise<boolean> {
  for (const attempt of attempts()) {
    const tip = await tipOf(mirror, attempt.branch);
    if (!tip || !(await stage.contains(tip, attempt.commit))) continue;
    await landed(attempt);
    return true;
  }
  return false;
}

/** The branch that the run started on, as long as its pull request is open. The default branch is never pushed to. */
export async function ownRoute({
  start: { branch },
  repository,
  thread,
  github,
  mirror,
  run,
}: Job): Promise<Route | undefined> {
  // Nobody asked a workflow step to write to their branch.
  if (run.task?.step) return undefined;
  if (!branch || branch === repository.defaultBranch) return undefined;
  if (thread.pull && branch !== thread.pull.head.branch) return undefined;
  const parent = (await github.findPullRequest(branch)) && (await tipOf(mirror, branch));
  return parent ? { branch, parent } : undefined;
}

/** A new branch, whose pull request goes to where the work was meant to end up. */
async function sideRoute(job: Job, stage: Stage, change: Change): Promise<Route> {
  const { start, mirror, github, repository, run } = job;
  const thread = await github.thread(job.thread.number);
  const branch = await freeBranch(mirror, thread.number === NO_THREAD ? `agent/run-${run.id}` : homeBranch(thread));
  const onStart = { branch, parent: start.commit };
  if (start.branch === repository.defaultBranch) return { ...onStart, base: start.branch };
  const stillThere = (name: string): Promise<unknown> =>
    run.task?.step?.commit ? tipOf(mirror, name) : github.findPullRequest(name);
  if (start.branch && (await stillThere(start.branch))) return { ...onStart, base: start.branch };

  // The pull request that the run started from has been closed. If it was merged, only our change is new.
  const wanted = thread.pull?.base.branch ?? repository.defaultBranch;
  const tip = await tipOf(mirror, wanted);
  if (!tip) return { ...onStart, base: repository.defaultBranch };
  const fits = !change.merge && thread.pull?.merged !== false && (await place(stage, change, tip)).kind === "merged";
  return { branch, parent: fits ? tip : start.commit, base: wanted };
}
