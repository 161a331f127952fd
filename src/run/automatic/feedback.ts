// A review that requests changes to the agent's own pull request is one task.

import { canWrite } from "../../github/api/roles.ts";
import { feedbackRequest } from "../../github/events/automatic.ts";
import { parseCommand } from "../../github/events/command.ts";
import { isOwnPull } from "../../github/ownership.ts";
import type { GitHub } from "../../github/types.ts";
import type { Request } from "../../session/request.ts";

/** Whether changes that this request's author asks for, on its thread, are ours to make. */
export async function isFeedback(github: GitHub, { author, thread: number }: Request): Promise<boolean> {
  const [role, thread, { login }] = await Promise.all([
    github.role(author.login),
    github.thread(number),
    github.self(),
  ]);
  return canWrite(role) && thread.open && isOwnPull(thread, login);
}

/** The whole review's request, if this task was given as part of such a review. Otherwise the task itself. */
export async function wholeReview(github: GitHub, task: Request): Promise<Request> {
  const { origin, thread, author } = task;
  const id = origin.kind === "review" ? origin.id : origin.kind === "review-comment" ? origin.review : undefined;
  if (id === undefined) return task;
  const url = origin.url.replace(/#.*/, `#pullrequestreview-${id}`);
  const review = await github.original(thread, { kind: "review", id, url });
  if (!review?.requestsChanges || !(await isFeedback(github, task))) return task;

  // A summary that says `/agent plan`, for one, has asked for something other than these changes.
  const { login } = await github.self();
  const { intent } = parseCommand(review.body, { slug: login.replace(/\[bot\]$/, ""), reply: false });
  if (intent !== "task" && intent !== "ignore") return task;
  return feedbackRequest({ id, url, thread, by: author, at: review.createdAt });
}
