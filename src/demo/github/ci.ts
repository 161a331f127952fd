import { announce } from "./announce.ts";
import { apiUrl, appJson, fields, nodeId } from "./json/accounts.ts";
import { account, type CheckRun, type Hub, type PullThread, timestamp } from "./state.ts";

export interface FinishedCheck extends Partial<Pick<CheckRun, "conclusion" | "summary" | "annotations" | "log">> {
  readonly name: string;
  /** The head, unless given. */
  readonly commit?: string;
  /** The slug of the app that ran it: `github-actions`, unless given. */
  readonly app?: string;
}

/** Completes a suite of one check, which fails unless told otherwise. */
export function finishCheck(hub: Hub, thread: PullThread, { app = "github-actions", ...check }: FinishedCheck): void {
  const { repository, pull } = thread;
  const by = account(hub, `${app}[bot]`);
  const defaults = { commit: pull.head.commit, conclusion: "failure", externalId: "", title: "", summary: "" };
  const run = { ...defaults, ...check, id: hub.nextId(), by };
  repository.checkRuns.push(run);

  const [api, now] = [apiUrl(hub, repository), timestamp(hub.now())];
  const repo = { id: repository.id, name: repository.name, url: api };
  const [head, base] = [pull.head, pull.base].map(({ branch, commit }) => ({ ref: branch, sha: commit, repo }));
  const author = { name: thread.author.login, email: null };
  const suite = {
    ...fields("head_sha after", run.commit),
    ...fields("created_at updated_at", now),
    id: run.id,
    node_id: nodeId(run),
    url: `${api}/check-suites/${run.id}`,
    check_runs_url: `${api}/check-suites/${run.id}/check-runs`,
    head_branch: pull.head.branch,
    before: null,
    status: "completed",
    conclusion: run.conclusion,
    latest_check_runs_count: 1,
    app: { ...appJson(hub), slug: app },
    head_commit: {
      ...fields("id tree_id", run.commit),
      message: thread.title,
      timestamp: now,
      author,
      committer: author,
    },
    // GitHub names only the pull requests whose branch is in the same repository.
    pull_requests:
      pull.head.repository === repository
        ? [{ id: thread.id, number: thread.number, url: `${api}/pulls/${thread.number}`, head, base }]
        : [],
  };
  announce(hub, { event: "check_suite", action: "completed", repository, by }, { check_suite: suite });
}
