import { parsePatch } from "diff";
import { announce } from "./announce.ts";
import { newPost, requireText, rewrite } from "./issues.ts";
import { reviewCommentJson, reviewJson, simplePullJson } from "./json/pulls.ts";
import {
  type Account,
  type Anchor,
  found,
  type Hub,
  invalid,
  type Json,
  type PullThread,
  type Review,
  type ReviewComment,
} from "./state.ts";

const RESOURCE = "PullRequestReviewComment";

export interface NewReview {
  readonly body?: string;
  readonly state?: Review["state"];
  readonly commit?: string;
  readonly comments?: readonly (Anchor & { readonly body: string })[];
}

type Draft = Pick<ReviewComment, "body" | "anchor" | "hunk" | "replyTo">;

/** One bad anchor refuses the whole review. A lone review comment is a review without a body. */
export function submitReview(hub: Hub, thread: PullThread, by: Account, review: NewReview): ReviewComment[] {
  const { head, base } = thread.pull;
  const commit = review.commit ?? head.commit;
  if (!thread.repository.git.log(`${base.commit}..${head.commit}`).some(({ sha }) => sha === commit)) {
    throw invalid(RESOURCE, "commit_id is not part of the pull request", "pull_request_review_thread.end_commit_oid");
  }
  if (thread.pull.reviews.some(({ author, state }) => author === by && state === "PENDING")) {
    throw invalid("PullRequestReview", "User can only have one pending review per pull request", "user_id");
  }
  const drafts = (review.comments ?? []).map(({ body, ...anchor }) => {
    return { body, anchor, hunk: hunkAt(thread, commit, anchor) };
  });
  return publish(hub, thread, by, { ...review, commit }, drafts);
}

export function reply(hub: Hub, thread: PullThread, by: Account, rootId: number, body: string): ReviewComment {
  const { anchor, hunk, commit, replyTo } = found(thread.pull.comments.find(({ id }) => id === rootId));
  if (replyTo) throw invalid(RESOURCE, "Replies to replies are not supported", "in_reply_to");
  return found(publish(hub, thread, by, { commit }, [{ body, anchor, hunk, replyTo: rootId }])[0]);
}

export function editReviewComment(hub: Hub, thread: PullThread, post: ReviewComment, by: Account, body: string): void {
  requireText(RESOURCE, body);
  announceComment(hub, thread, post, by, "edited", rewrite(hub, post, by, body));
}

export function deleteReviewComment(hub: Hub, thread: PullThread, post: ReviewComment, by: Account): void {
  thread.pull.comments.splice(thread.pull.comments.indexOf(post), 1);
  announceComment(hub, thread, post, by, "deleted");
}

function publish(
  hub: Hub,
  thread: PullThread,
  by: Account,
  { body = "", state = "COMMENTED", commit }: NewReview & { commit: string },
  drafts: readonly Draft[],
): ReviewComment[] {
  for (const draft of drafts) requireText(RESOURCE, draft.body);
  const review = { ...newPost(hub, by, body), state, commit };
  const comments = drafts.map((draft) => ({ ...newPost(hub, by, draft.body), ...draft, commit, review: review.id }));
  thread.pull.reviews.push(review);
  if (state === "PENDING") return [];
  thread.pull.comments.push(...comments);
  thread.pull.requested = thread.pull.requested?.filter((reviewer) => reviewer !== by);
  announce(
    hub,
    { event: "pull_request_review", action: "submitted", repository: thread.repository, by, thread, post: review },
    {
      // Webhooks spell these two differently from the REST API.
      review: { ...reviewJson(hub, thread, review), body: body || null, state: state.toLowerCase() },
      pull_request: simplePullJson(hub, thread),
    },
  );
  for (const comment of comments) announceComment(hub, thread, comment, by, "created");
  return comments;
}

/** The hunk of the real diff in which an anchor lies. */
function hunkAt({ repository, pull }: PullThread, commit: string, { path, line, startLine, side }: Anchor): string {
  const refuse = (field: string, why: string) => invalid(RESOURCE, why, `pull_request_review_thread.${field}`);
  if (!repository.git.changes(pull.base.commit, commit).some((change) => change.path === path)) {
    throw refuse("path", "Path could not be resolved");
  }
  if (line === undefined) return "";
  const [patch] = parsePatch(repository.git.run(["diff", `${pull.base.commit}...${commit}`, "--", path]));
  const holding = (wanted: number) =>
    patch?.hunks.find((hunk) => {
      const [start, count] = side === "LEFT" ? [hunk.oldStart, hunk.oldLines] : [hunk.newStart, hunk.newLines];
      return wanted >= start && wanted < start + count;
    });
  const hunk = holding(line);
  if (!hunk) throw refuse("line", "pull_request_review_thread.line must be part of the diff");
  if (startLine !== undefined && startLine >= line) {
    throw refuse("start_line", "pull_request_review_thread.start_line must precede the end line.");
  }
  if (startLine !== undefined && holding(startLine) !== hunk) {
    throw refuse("start_line", "pull_request_review_thread.start_line must be part of the same hunk as the line.");
  }
  return [`@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`, ...hunk.lines].join("\n");
}

function announceComment(
  hub: Hub,
  thread: PullThread,
  post: ReviewComment,
  by: Account,
  action: string,
  changes?: Json,
): void {
  announce(
    hub,
    { event: "pull_request_review_comment", action, repository: thread.repository, by, thread, post },
    { changes, comment: reviewCommentJson(hub, thread, post), pull_request: simplePullJson(hub, thread) },
  );
}
