import type { Hub, Json, PullThread, Repository, Review, ReviewComment } from "../state.ts";
import { apiUrl, links, nodeId, repositoryJson, userJson, webUrl } from "./accounts.ts";
import { issueApiUrl, postJson, reactionsJson, threadJson, threadUrl } from "./issues.ts";

/** A pull request as lists and review webhooks give it: without `merged` or any counts. */
export function simplePullJson(hub: Hub, thread: PullThread): Json {
  const { head, base, draft, merge } = thread.pull;
  const url = pullApiUrl(hub, thread);
  const html = threadUrl(hub, thread);
  const issue = issueApiUrl(hub, thread);
  const related = ["comments", "commits", "statuses", "review_comments", "review_comment"];
  return {
    ...threadJson(hub, thread),
    ...links(url, related.join(" ")),
    url,
    issue_url: issue,
    diff_url: `${html}.diff`,
    patch_url: `${html}.patch`,
    _links: hrefs({ self: url, html, issue, ...Object.fromEntries(related.map((name) => [name, `${url}/${name}`])) }),
    head: endJson(hub, head.repository, head),
    base: endJson(hub, thread.repository, base),
    draft,
    merged_at: merge ? thread.closedAt : null,
    merge_commit_sha: merge?.commit ?? null,
    auto_merge: null,
    requested_reviewers: (thread.pull.requested ?? []).map((reviewer) => userJson(hub, reviewer)),
    requested_teams: [],
  };
}

export function pullJson(hub: Hub, thread: PullThread): Json {
  const { head, base, merge, comments } = thread.pull;
  const changes = thread.repository.git.changes(base.commit, head.commit);
  return {
    ...simplePullJson(hub, thread),
    merged: merge !== undefined,
    merged_by: merge ? userJson(hub, merge.by) : null,
    mergeable: null,
    mergeable_state: "unknown",
    maintainer_can_modify: false,
    comments: thread.comments.length,
    review_comments: comments.length,
    commits: thread.repository.git.log(`${base.commit}..${head.commit}`).length,
    changed_files: changes.length,
    additions: changes.reduce((sum, change) => sum + change.additions, 0),
    deletions: changes.reduce((sum, change) => sum + change.deletions, 0),
  };
}

export function reviewJson(hub: Hub, thread: PullThread, review: Review): Json {
  const html = `${threadUrl(hub, thread)}#pullrequestreview-${review.id}`;
  return {
    id: review.id,
    node_id: nodeId(review),
    user: userJson(hub, review.author),
    author_association: postJson(hub, thread, review).author_association,
    body: review.body,
    state: review.state,
    commit_id: review.commit,
    submitted_at: review.createdAt,
    html_url: html,
    pull_request_url: pullApiUrl(hub, thread),
    _links: hrefs({ html, pull_request: pullApiUrl(hub, thread) }),
  };
}

export function reviewCommentJson(hub: Hub, thread: PullThread, comment: ReviewComment): Json {
  // GitHub reports a comment on a whole file as being on line 1.
  const { path, line = 1, startLine = null, side = "RIGHT" } = comment.anchor;
  const url = `${apiUrl(hub, thread.repository)}/pulls/comments/${comment.id}`;
  const html = `${threadUrl(hub, thread)}#discussion_r${comment.id}`;
  return {
    ...postJson(hub, thread, comment),
    url,
    html_url: html,
    pull_request_url: pullApiUrl(hub, thread),
    _links: hrefs({ self: url, html, pull_request: pullApiUrl(hub, thread) }),
    pull_request_review_id: comment.review,
    in_reply_to_id: comment.replyTo,
    commit_id: comment.commit,
    original_commit_id: comment.commit,
    diff_hunk: comment.hunk,
    subject_type: comment.anchor.line === undefined ? "file" : "line",
    path,
    side,
    line,
    original_line: line,
    start_line: startLine,
    original_start_line: startLine,
    start_side: startLine === null ? null : side,
    position: 1,
    original_position: 1,
    reactions: reactionsJson(comment, url),
  };
}

function pullApiUrl(hub: Hub, thread: PullThread): string {
  return `${apiUrl(hub, thread.repository)}/pulls/${thread.number}`;
}

function endJson(hub: Hub, repository: Repository, { branch, commit }: PullThread["pull"]["base"]): Json {
  return {
    label: `${repository.owner.login}:${branch}`,
    ref: branch,
    sha: commit,
    user: userJson(hub, repository.owner),
    repo: repositoryJson(hub, repository),
  };
}

function hrefs(urls: Record<string, string>): Json {
  return Object.fromEntries(Object.entries(urls).map(([name, href]) => [name, { href }]));
}

/** GitHub's `patch` begins at the first hunk, and a binary file has none. */
export function changedFileJson(
  hub: Hub,
  { repository, pull }: PullThread,
  { path, additions, deletions }: { path: string; additions: number; deletions: number },
): Json {
  const diff = repository.git.run(["diff", "--full-index", `${pull.base.commit}...${pull.head.commit}`, "--", path]);
  const [header = "", ...hunks] = diff.replace(/\n$/, "").split(/\n(?=@@ )/);
  const status = header.includes("\nnew file") ? "added" : header.includes("\ndeleted file") ? "removed" : "modified";
  const [, before, after] = /\nindex (\w+)\.\.(\w+)/.exec(header) ?? [];
  const file = encodeURIComponent(path);
  return {
    sha: (status === "removed" ? before : after) ?? null,
    filename: path,
    status,
    additions,
    deletions,
    changes: additions + deletions,
    blob_url: `${webUrl(hub, repository)}/blob/${pull.head.commit}/${file}`,
    raw_url: `${webUrl(hub, repository)}/raw/${pull.head.commit}/${file}`,
    contents_url: `${apiUrl(hub, repository)}/contents/${file}?ref=${pull.head.commit}`,
    ...(hunks.length > 0 && { patch: hunks.join("\n") }),
  };
}
