import { askCommentWriter, editComment } from "./api/ask-comments.ts";
import { ensureCheckRun } from "./api/check-runs.ts";
import { commentWriter, react, removeDuplicates } from "./api/comments.ts";
import { type Connection, yielding } from "./api/connection.ts";
import { unlessMissing } from "./api/errors.ts";
import { readFailures, rethrowUnlessOfGitHub } from "./api/failed-checks.ts";
import { gitData } from "./api/git-data.ts";
import { openHttp, type Patience, REPEATABLE, type TokenSource } from "./api/http.ts";
import { closeIssue, ensureIssue } from "./api/issues.ts";
import { readDefaultFile, readLastEdit, readOriginal, readRenames } from "./api/originals.ts";
import type { Pacer } from "./api/pacer.ts";
import {
  ensurePullRequest,
  findPullRequest,
  isPullUnedited,
  readFileDiffs,
  setDraft,
  updatePullRequest,
} from "./api/pulls.ts";
import { readReviewThreads, resolveReviewThread } from "./api/review-threads.ts";
import { ensureReview, readOwnReviews } from "./api/reviews.ts";
import { isApprover, readRole } from "./api/roles.ts";
import { searchThreads } from "./api/search.ts";
import { readDiscussion, readThread } from "./api/threads.ts";
import { triageClient } from "./api/triage.ts";
import { openFeed } from "./events/feed.ts";
import { readHandovers } from "./events/handovers.ts";
import type { GitHub, RepositoryRef } from "./types.ts";

export interface GitHubOptions {
  readonly repository: RepositoryRef;
  readonly apiUrl: string;
  /** Asked for every request. */
  readonly token: TokenSource;
  /** The account that the token writes as. */
  readonly self: () => Promise<{ login: string }>;
  readonly mayPushWorkflows?: GitHub["mayPushWorkflows"];
  readonly patience?: Patience;
  readonly pacer?: Pacer | undefined;
}

/** A client remembers the comments it wrote, so make one for each job. */
export function connectGitHub(options: GitHubOptions): GitHub {
  const { repository, apiUrl, token, self, patience, pacer, mayPushWorkflows = async () => true } = options;
  const connection: Connection = {
    ...openHttp(apiUrl, token, { patience, pacer }),
    at: { owner: repository.owner, repo: repository.name },
    login: async () => (await self()).login,
  };
  const { octokit, at } = connection;
  let email: string | undefined;

  return {
    async self() {
      const login = await connection.login();
      email ??= await commitEmail(connection, login);
      return { login, email };
    },
    async repository() {
      const { data } = await octokit.rest.repos.get({ ...at });
      return {
        fullName: data.full_name,
        defaultBranch: data.default_branch,
        private: data.private,
        cloneUrl: data.clone_url,
        url: data.html_url ?? `https://github.com/${at.owner}/${at.repo}`,
      };
    },
    async hasBranch(name) {
      return (await octokit.rest.git.getRef({ ...at, ref: `heads/${name}` }).catch(unlessMissing)) !== undefined;
    },
    gitData: gitData(connection),
    gitToken: () => token({ fresh: true, writes: true }),
    mayPushWorkflows,
    role: (login) => readRole(connection, login),
    isApprover: (login, approvers) => isApprover(connection, login, approvers),
    thread: (number) => readThread(connection, number),
    discussion: (thread) => readDiscussion(connection, thread),
    lastEdit: (node) => readLastEdit(connection, node),
    renames: (thread) => readRenames(connection, thread),
    handovers: (thread) => readHandovers(connection, thread),
    original: (thread, origin) => readOriginal(connection, thread, origin),
    readFile: (path) => readDefaultFile(connection, path),
    feed: (thread, slug) => openFeed(connection, { repository, thread, slug }),
    searchThreads: (query) => searchThreads(connection, query),
    fileDiffs: (pull) => readFileDiffs(connection, pull),
    triage: triageClient(connection),
    failures: (commit, rethrow = rethrowUnlessOfGitHub) => readFailures(connection, commit, rethrow),
    react: (thread, origin) => react(yielding(connection), thread, origin),
    ensureComment: commentWriter(connection),
    removeDuplicates: (place, used) => removeDuplicates(connection, place, used),
    ensureAskComment: askCommentWriter(connection),
    editComment: (comment, content) => editComment(connection, comment, content),
    ensureReview: (pull, review) => ensureReview(connection, pull, review),
    ownReviews: (pull) => readOwnReviews(connection, pull),
    reviewThreads: (pull) => readReviewThreads(connection, pull),
    async requestReview(pull, login) {
      await octokit.rest.pulls.requestReviewers({ ...at, pull_number: pull, reviewers: [login], ...REPEATABLE });
    },
    resolveReviewThread: (id) => resolveReviewThread(connection, id),
    ensureCheckRun: (check) => ensureCheckRun(connection, check),
    ensureIssue: (issue) => ensureIssue(connection, issue),
    closeIssue: (number) => closeIssue(connection, number),
    findPullRequest: (branch) => findPullRequest(connection, branch),
    ensurePullRequest: (pull) => ensurePullRequest(connection, pull),
    updatePullRequest: (pull, text) => updatePullRequest(connection, pull, text),
    setDraft: (pull, draft) => setDraft(connection, pull, draft),
    isPullUnedited: (pull) => isPullUnedited(connection, pull),
  };
}

/** GitHub links a commit to an account by the id in this address. Without one, the commit only lacks its avatar. */
async function commitEmail({ octokit }: Connection, username: string): Promise<string> {
  const user = await octokit.rest.users.getByUsername({ username }).catch(unlessMissing);
  return `${user ? `${user.data.id}+` : ""}${username}@users.noreply.github.com`;
}
