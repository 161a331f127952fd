import type { Author, Mirror, Stage } from "../git/types.ts";
import type { FileChange, Pushed } from "../session/events.ts";
import { NO_THREAD } from "../session/request.ts";
import { freeBranch, homeBranch, tipOf } from "./branches.ts";
import type { Desk, Job } from "./job.ts";
import { notice } from "./prepare.ts";

const ATTEMPTS = 5;
export const ALREADY_THERE = "The branch already has this change.";

interface Change {
  readonly from: string;
  readonly to: string;
  /** The paths that the rules were asked about, and let through. */
  readonly paths: ReadonlySet<string>;
  readonly message: string;
  /** Fixed by the journal, so that another worker writes the very same commit. */
  readonly date: Date;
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
  /** The commits that the journal says were about to be pushed. */
  attempts(): readonly Pushed[];
  written(attempt: Pushed & { readonly base?: string; readonly changes: FileChange[] }): Promise<void>;
  landed(attempt: Pushed): Promise<void>;
}

/** Pushes the run's change as one commit. Resolves to the reason when no branch would take it. */
export async function pushChange(job: Job, stage: Stage, change: Change): Promise<string | undefined> {
  const { mirror, run, session } = job;
  const shipment: Shipment = {
    mirror,
    stage,
    change,
    attempts: () => run.commits,
    written: (attempt) => session.record({ type: "commit.written", ...attempt }),
    landed: ({ commit, branch }) => session.record({ type: "commit.pushed", commit, branch }),
  };

  const direct = await follow(job, shipment, () => ownRoute(job));
  if (run.pushed || direct === ALREADY_THERE) return direct;
  if (direct) await notice(job, `Not pushed to ${job.start.branch}. ${direct}`);
  return follow(job, shipment, () => sideRoute(job, stage, change));
}

/** Pushes along a route, planning it afresh when the branch moves. Resolves to what stood in the way. */
export async function follow(
  { github, lease }: Desk,
  shipment: Shipment,
  plan: () => Promise<Route | undefined>,
): Promise<string | undefined> {
  const { stage, change } = shipment;
  const { login: name, email } = await github.self();
  const author: Author = { name, email, date: change.date };
  let obstacle = "The branch kept moving.";
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (await hasLanded(shipment)) return undefined;
    const route = await plan();
    if (!route) return undefined;

    const { branch, parent } = route;
    const merge = await place(stage, change, parent);
    if (merge.kind === "conflict") return `The change conflicts with the branch in ${merge.paths.join(", ")}.`;
    const { tree, changes } = merge;
    if (changes.length === 0) return ALREADY_THERE;

    const commit = await stage.commit({ tree, parents: [parent], message: change.message, author });
    await shipment.written({ ...route, commit, changes });
    lease.signal.throwIfAborted();
    const push = await stage.push(commit, branch).catch((error: Error) => ({ kind: "unknown", error }) as const);
    if (push.kind === "refused") return `GitHub refused the push: ${push.reason}`;
    if (push.kind === "unknown") obstacle = `The push failed: ${push.error.message}`;
    if (push.kind === "pushed") {
      await shipment.landed({ commit, parent, branch });
      return undefined;
    }
  }
  return (await hasLanded(shipment)) ? undefined : obstacle;
}

/** A merge follows renames, and could carry the change to a path that the gate never judged. That is a conflict. */
async function place(stage: Stage, change: Change, onto: string): Promise<Placed> {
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
async function ownRoute({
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
  const fits = thread.pull?.merged !== false && (await place(stage, change, tip)).kind === "merged";
  return { branch, parent: fits ? tip : start.commit, base: wanted };
}
