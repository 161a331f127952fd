import { z } from "zod";
import { reviewCommentJson, reviewJson, simplePullJson } from "../json/pulls.ts";
import { inRepository, page, type RepositoryCall, type Routes, updatedSince } from "../rest.ts";
import { deleteReviewComment, editReviewComment, reply, submitReview } from "../reviews.ts";
import { account, found, invalid, type PullThread, Refusal, type ReviewComment } from "../state.ts";
import { pullOf, reviewCommentOf } from "./find.ts";
import { text } from "./issues.ts";

const maybeReply = text.extend({ in_reply_to: z.int().optional() });
const onFile = text.extend({ commit_id: z.string(), path: z.string() });
const newComment = z.discriminatedUnion("subject_type", [
  onFile.extend({
    subject_type: z.literal("file"),
    line: z.undefined().optional(),
    start_line: z.undefined().optional(),
  }),
  onFile.extend({
    subject_type: z.literal("line").optional(),
    line: z.int(),
    start_line: z.int().optional(),
    side: z.enum(["LEFT", "RIGHT"]).optional(),
  }),
]);

const STATES = { COMMENT: "COMMENTED", APPROVE: "APPROVED", REQUEST_CHANGES: "CHANGES_REQUESTED" } as const;
const newReview = z.object({
  commit_id: z.string().optional(),
  body: z.string().max(65_536).optional(),
  event: z.enum(["COMMENT", "APPROVE", "REQUEST_CHANGES"]).optional(),
  comments: z.array(text.extend({ path: z.string(), line: z.int(), start_line: z.int().optional() })).default([]),
});

export const reviewRoutes: Routes = {
  "POST /repos/{owner}/{repo}/pulls/{pull_number}/reviews": inRepository((call) => {
    const thread = pullOf(call);
    const { commit_id: commit, body, event, comments } = call.body(newReview);
    if (event && event !== "APPROVE" && !body) throw invalid("PullRequestReview", "Body can't be blank", "body");
    submitReview(call.hub, thread, call.token.account, {
      commit,
      body,
      state: event ? STATES[event] : "PENDING",
      comments: comments.map(({ start_line: startLine, ...comment }) => ({ ...comment, startLine })),
    });
    return { json: reviewJson(call.hub, thread, found(thread.pull.reviews.at(-1))) };
  }),

  "DELETE /repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}": inRepository((call) => {
    const thread = pullOf(call);
    const { reviews } = thread.pull;
    const review = found(reviews.find(({ id }) => id === Number(call.params.review_id)));
    if (review.state !== "PENDING") throw invalid("PullRequestReview", "Can not delete a non-pending review");
    reviews.splice(reviews.indexOf(review), 1);
    return { json: reviewJson(call.hub, thread, review) };
  }),

  "POST /repos/{owner}/{repo}/pulls/{pull_number}/requested_reviewers": inRepository((call) => {
    call.needs("pull_requests");
    const thread = pullOf(call);
    const reviewers = call
      .body(z.object({ reviewers: z.array(z.string()) }))
      .reviewers.map((login) => account(call.hub, login));
    if (reviewers.includes(thread.author))
      throw new Refusal(422, "Review cannot be requested from pull request author.");
    if (!reviewers.every((reviewer) => call.repository.roles.has(reviewer))) {
      throw new Refusal(422, "Reviews may only be requested from collaborators.");
    }
    thread.pull.requested = [...new Set([...(thread.pull.requested ?? []), ...reviewers])];
    return { status: 201, json: simplePullJson(call.hub, thread) };
  }),

  "GET /repos/{owner}/{repo}/pulls/{pull_number}/reviews": inRepository((call) => {
    const thread = pullOf(call);
    return page(call, thread.pull.reviews, (review) => reviewJson(call.hub, thread, review));
  }),

  "GET /repos/{owner}/{repo}/pulls/{pull_number}/reviews/{review_id}": inRepository((call) => {
    const thread = pullOf(call);
    const review = found(thread.pull.reviews.find(({ id }) => id === Number(call.params.review_id)));
    return { json: reviewJson(call.hub, thread, review) };
  }),

  "GET /repos/{owner}/{repo}/pulls/{pull_number}/comments": inRepository((call) => {
    const thread = pullOf(call);
    return page(call, updatedSince(call, thread.pull.comments), (each) => reviewCommentJson(call.hub, thread, each));
  }),

  "POST /repos/{owner}/{repo}/pulls/{pull_number}/comments": inRepository((call) => {
    const thread = pullOf(call);
    const { body, in_reply_to: root } = call.body(maybeReply);
    const comment = root ? reply(call.hub, thread, call.token.account, root, body) : startThread(call, thread);
    return { status: 201, json: reviewCommentJson(call.hub, thread, comment) };
  }),

  "POST /repos/{owner}/{repo}/pulls/{pull_number}/comments/{comment_id}/replies": inRepository((call) => {
    const thread = pullOf(call);
    const comment = reply(call.hub, thread, call.token.account, Number(call.params.comment_id), call.body(text).body);
    return { status: 201, json: reviewCommentJson(call.hub, thread, comment) };
  }),

  "GET /repos/{owner}/{repo}/pulls/comments/{comment_id}": inRepository((call) => {
    const { thread, post } = reviewCommentOf(call);
    return { json: reviewCommentJson(call.hub, thread, post) };
  }),

  "DELETE /repos/{owner}/{repo}/pulls/comments/{comment_id}": inRepository((call) => {
    const { thread, post } = reviewCommentOf(call);
    deleteReviewComment(call.hub, thread, post, call.token.account);
    return { status: 204 };
  }),

  "PATCH /repos/{owner}/{repo}/pulls/comments/{comment_id}": inRepository((call) => {
    const { thread, post } = reviewCommentOf(call);
    editReviewComment(call.hub, thread, post, call.token.account, call.body(text).body);
    return { json: reviewCommentJson(call.hub, thread, post) };
  }),
};

function startThread(call: RepositoryCall, thread: PullThread): ReviewComment {
  const request = call.body(newComment);
  const { body, path, line, start_line: startLine, commit_id: commit } = request;
  const comments = [{ body, path, line, startLine, side: "side" in request ? request.side : undefined }];
  return found(submitReview(call.hub, thread, call.token.account, { commit, comments })[0]);
}
