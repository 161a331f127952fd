// Opens a run's pull request, and keeps it true after every later push.
import { isRefusal } from "../../github/api/errors.ts";
import { isAgentBranch, isOwnPull } from "../../github/ownership.ts";
import { composeDescription, type Link, readDescription } from "../../github/text/description.ts";
import { inert } from "../../github/text/markdown.ts";
import { fingerprint } from "../../github/text/shared-text.ts";
import type { Repository } from "../../github/types.ts";
import { renderPullRequest } from "../../github/words/pull-request.ts";
import { type PullState, pullStateOf } from "../../session/pull-state.ts";
import { asksForSetup, NO_THREAD } from "../../session/request.ts";
import type { Desk, Job } from "../job.ts";
import { notice } from "../prepare.ts";
import { publicRun } from "../report/shown.ts";
import { transcriptUrl } from "../report/transcripts.ts";
import { titleOf } from "./commit-message.ts";

/** What a branch of ours has just become. */
interface Head {
  readonly branch: string;
  readonly tree?: string;
}

/** After a run's push. `fallback` is the title of a new pull request for which the model gave none. */
export async function showInPullRequest(job: Job, fallback: string): Promise<void> {
  const { pushed, pull } = job.run;
  if (!pushed || pull) return;
  const problem = pushed.base
    ? await openPullRequest(job, { ...pushed, base: pushed.base }, fallback)
    : await refreshPullRequest(job, pushed, transcriptUrl(job));
  if (problem) await notice(job, problem);
}

async function openPullRequest(
  job: Job,
  { branch: head, base, commit, tree }: Head & { readonly base: string; readonly commit: string },
  fallback: string,
): Promise<string | undefined> {
  const { github, lease, session, repository } = job;
  const state = pullStateOf([publicRun(job)], tree);
  const [title, link, draft] = [inert(titleIn(state) ?? fallback), linkOf(job), state.draft];
  const ours = renderPullRequest(state, {
    link,
    otherBase: otherBase(repository, base),
    transcript: transcriptUrl(job),
  });
  const body = composeDescription(ours, { link, title: fingerprint(title), draft });
  try {
    const pull = await github.ensurePullRequest({ head, base, commit, title, body, draft });
    await lease.follow(pull.number);
    await session.record({ type: "pull.opened", ...pull });
    return undefined;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return `GitHub refused the pull request: ${(error as Error).message}`;
  }
}

/**
 * Brings our own pull request up to date with its branch. What people have made of its description, title and draft
 * state stays, except that work which needs a draft is one. Resolves to what GitHub refused, if anything.
 */
export async function refreshPullRequest(
  desk: Desk & { readonly repository: Repository },
  { branch, tree }: Head,
  transcript?: string,
): Promise<string | undefined> {
  const { github, session, redactor, repository } = desk;
  const found = isAgentBranch(branch) && (await github.findPullRequest(branch));
  if (!found) return undefined;
  const [thread, self] = await Promise.all([github.thread(found.number), github.self()]);
  const { number, pull } = thread;
  if (!pull || !isOwnPull(thread, self.login)) return undefined;

  const runs = session.runsOn(branch).map((run) => publicRun({ session, run, redactor }));
  const state = pullStateOf(runs, tree);
  const { written, theirs } = await readDescription(thread.body, () => github.isPullUnedited(number));
  const renamed = written.title !== undefined && written.title !== fingerprint(thread.title);
  const title = renamed ? thread.title : inert(titleIn(state) ?? thread.title);
  // It stays ours to end for as long as we could not.
  const stuck = !state.draft && pull.draft && written.draft && !(await github.setDraft(number, false));
  const draft = stuck || (state.draft && (written.draft || !pull.draft));

  const { link } = written;
  const ours = renderPullRequest(state, { link, otherBase: otherBase(repository, pull.base.branch), transcript });
  const body = composeDescription(ours, { link, title: renamed ? written.title : fingerprint(title), draft }, theirs);
  try {
    desk.lease.signal.throwIfAborted();
    await github.updatePullRequest(number, { title, body });
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return `GitHub refused to update the description of the pull request, so it is out of date: ${(error as Error).message}`;
  } finally {
    // Where there are no drafts, the description's warning has to do.
    if (state.draft && !pull.draft) await github.setDraft(number, true);
  }
  return stuck ? "GitHub refused to mark the pull request as ready for review. Mark it yourself." : undefined;
}

function titleIn({ runs }: PullState): string | undefined {
  return runs.map(titleOf).findLast(Boolean);
}

/** Neither `/agent setup` nor a workflow step was asked to settle its issue, unless that only holds the step's asks. */
function linkOf({ run, thread }: Job): Link | undefined {
  const settles = !thread.pull && (run.task?.step ? run.task.thread === NO_THREAD : !asksForSetup(run.task));
  return thread.number === NO_THREAD ? undefined : { thread: thread.number, settles };
}

function otherBase({ defaultBranch }: Repository, base: string): string | undefined {
  return base === defaultBranch ? undefined : base;
}
