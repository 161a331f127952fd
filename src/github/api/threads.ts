import type { Remark, Thread } from "../types.ts";
import { endsInKey } from "./comments.ts";
import { type Connection, isBy } from "./connection.ts";
import { readPages } from "./pages.ts";

/** GitHub's name for a deleted account. */
export const GHOST = "ghost";

interface Said {
  readonly id: number;
  readonly node_id: string;
  readonly html_url: string;
  readonly user: { readonly login: string } | null;
  readonly body?: string | null;
  readonly updated_at?: string;
}

export async function readThread({ octokit, at }: Connection, number: number): Promise<Thread> {
  const { data: issue } = await octokit.rest.issues.get({ ...at, issue_number: number });
  const thread: Thread = {
    number,
    node: issue.node_id,
    createdAt: issue.created_at,
    updatedAt: issue.updated_at,
    title: issue.title,
    body: issue.body ?? "",
    author: issue.user?.login ?? GHOST,
    open: issue.state !== "closed",
    url: issue.html_url,
    labels: (issue.labels ?? []).flatMap((label) => (typeof label === "string" ? label : (label.name ?? []))),
  };
  if (!issue.pull_request) return thread;

  const { merged, draft, head, base } = (await octokit.rest.pulls.get({ ...at, pull_number: number })).data;
  return {
    ...thread,
    pull: {
      merged,
      draft: draft ?? false,
      fork: !head.repo || head.repo.full_name !== (base.repo?.full_name ?? `${at.owner}/${at.repo}`),
      head: { branch: head.ref, commit: head.sha },
      base: { branch: base.ref, commit: base.sha },
    },
  };
}

/** Of each kind of remark, at most a thousand: the first hundred and the latest. */
export async function readDiscussion({ octokit, at, login }: Connection, thread: Thread): Promise<Remark[]> {
  const { issues, pulls } = octokit.rest;
  const pull = { ...at, pull_number: thread.number };
  const [self, comments, reviews, reviewComments] = await Promise.all([
    login(),
    readPages((page) => issues.listComments({ ...at, issue_number: thread.number, ...page })),
    thread.pull ? readPages((page) => pulls.listReviews({ ...pull, ...page })) : [],
    thread.pull ? readPages((page) => pulls.listReviewComments({ ...pull, ...page })) : [],
  ]);

  const remark = (
    kind: Remark["kind"],
    { id, node_id, html_url, user, body, updated_at }: Said,
    createdAt: string,
  ): Remark => ({
    kind,
    id,
    url: html_url,
    author: user?.login ?? GHOST,
    ours: isBy(user, self) && endsInKey(body ?? ""),
    body: body ?? "",
    node: node_id,
    createdAt,
    updatedAt: updated_at,
  });
  const submissions = new Map(reviews.map(({ id, submitted_at }) => [id, submitted_at]));

  return [
    ...comments.map((comment) => remark("comment", comment, comment.created_at)),
    // A pending review is not said yet, and one without text only holds its comments together.
    ...reviews.flatMap((review) =>
      review.submitted_at && review.body ? remark("review", review, review.submitted_at) : [],
    ),
    ...reviewComments.map((comment) => ({
      ...remark("review-comment", comment, comment.created_at),
      root: comment.in_reply_to_id ?? comment.id,
      ...(comment.pull_request_review_id ? { review: comment.pull_request_review_id } : {}),
      submittedAt: submissions.get(comment.pull_request_review_id ?? 0),
      path: comment.path,
      ...(comment.line ? { line: comment.line } : {}),
      ...(comment.original_line && comment.subject_type !== "file" && comment.side !== "LEFT"
        ? {
            anchor: {
              commit: comment.original_commit_id,
              startLine: (comment.start_side !== "LEFT" && comment.original_start_line) || comment.original_line,
              line: comment.original_line,
            },
          }
        : {}),
    })),
  ].sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt));
}
