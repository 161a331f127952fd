import { announce } from "./announce.ts";
import { addThread, announceThread, type NewThread, updateThread } from "./issues.ts";
import { type Account, type Hub, invalid, isPull, type PullThread, Refusal, type Repository } from "./state.ts";

export interface NewPull extends NewThread {
  readonly head: { readonly repository: Repository; readonly branch: string };
  readonly base: string;
  readonly draft?: boolean;
}

const CLOSING_KEYWORD = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)/gi;

export function openPull(hub: Hub, repository: Repository, by: Account, request: NewPull): PullThread {
  const { head, base, draft = false } = request;
  const baseCommit = tipOf(repository, base, "base");
  const headCommit = tipOf(head.repository, head.branch, "head");
  if (openPulls(repository, head).some(({ pull }) => pull.base.branch === base)) {
    throw invalid("PullRequest", `A pull request already exists for ${head.repository.owner.login}:${head.branch}.`);
  }
  copyCommit(head.repository, repository, headCommit);
  const ahead = repository.git.log(`${baseCommit}..${headCommit}`);
  if (ahead.length === 0) throw invalid("PullRequest", `No commits between ${base} and ${head.branch}`);
  if (ahead.some((commit) => commit.parents.length === 0)) {
    throw invalid("PullRequest", `The ${head.branch} branch has no history in common with ${base}`);
  }
  if (draft && !repository.drafts) {
    throw invalid("PullRequest", "Draft pull requests are not supported in this repository.");
  }
  const ends = { head: { ...head, commit: headCommit }, base: { branch: base, commit: baseCommit } };
  const thread = addThread(hub, repository, by, { ...request, pull: { ...ends, draft, reviews: [], comments: [] } });
  repository.git.run(["update-ref", `refs/pull/${thread.number}/head`, headCommit]);
  announceThread(hub, thread, by, "opened");
  return thread;
}

export function setDraft(hub: Hub, thread: PullThread, by: Account, draft: boolean): void {
  if (thread.pull.draft === draft) return;
  thread.pull.draft = draft;
  announceThread(hub, thread, by, draft ? "converted_to_draft" : "ready_for_review");
}

/** Brings open pull requests up to date with a branch that was pushed to or, without a commit, deleted. */
export function branchMoved(hub: Hub, repository: Repository, branch: string, by: Account, after?: string): void {
  announce(hub, { event: "push", action: after ? "pushed" : "deleted", repository, by, branch });
  const upstream = repository.parent ?? repository;
  for (const thread of openPulls(upstream, { repository, branch })) {
    if (!after) {
      updateThread(hub, thread, by, { state: "closed" });
      continue;
    }
    const { head, base } = thread.pull;
    const before = head.commit;
    // Pushes that overlap can each notice the same move.
    if (before === after) continue;
    copyCommit(repository, upstream, after);
    upstream.git.run(["update-ref", `refs/pull/${thread.number}/head`, after]);
    head.commit = after;
    base.commit = upstream.git.branches().get(base.branch) ?? base.commit;
    announceThread(hub, thread, by, "synchronize", { before, after });
  }
}

export function mergePull(hub: Hub, thread: PullThread, by: Account): void {
  const { repository, pull } = thread;
  if (thread.closedAt) throw new Refusal(405, "Pull Request is not mergeable");
  const message = `Merge pull request #${thread.number}`;
  pull.merge = { by, commit: repository.git.merge(pull.base.branch, pull.head.commit, { author: by.login, message }) };
  updateThread(hub, thread, by, { state: "closed" });
  branchMoved(hub, repository, pull.base.branch, by, pull.merge.commit);
  if (pull.base.branch !== repository.defaultBranch) return;
  for (const [, number] of thread.body.matchAll(CLOSING_KEYWORD)) {
    const issue = repository.threads[Number(number) - 1];
    if (issue) updateThread(hub, issue, by, { state: "closed" });
  }
}

function openPulls(repository: Repository, head: NewPull["head"]): PullThread[] {
  return repository.threads
    .filter(isPull)
    .filter(({ closedAt, pull }) => !closedAt && pull.head.repository === head.repository)
    .filter(({ pull }) => pull.head.branch === head.branch);
}

function tipOf(repository: Repository, branch: string, field: string): string {
  const commit = repository.git.branches().get(branch);
  if (!commit) throw new Refusal(422, "Validation Failed", [{ resource: "PullRequest", field, code: "invalid" }]);
  return commit;
}

function copyCommit(from: Repository, to: Repository, commit: string): void {
  if (from !== to) to.git.run(["fetch", "--quiet", from.git.folder, commit]);
}
