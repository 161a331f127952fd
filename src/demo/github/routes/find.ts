import type { RepositoryCall } from "../rest.ts";
import { found, isPull, type Post, type PullThread, type ReviewComment, type Thread } from "../state.ts";

// Each finds what a route's path names, and checks the token's permission for that kind of thread.

export function issueOf(call: RepositoryCall): Thread {
  const thread = found(call.repository.threads[Number(call.params.issue_number) - 1]);
  return permitted(call, found(thread.transferred ? undefined : thread));
}

export function pullOf({ repository, params, needs }: RepositoryCall): PullThread {
  needs("pull_requests");
  return found(repository.threads.filter(isPull).find(({ number }) => number === Number(params.pull_number)));
}

export function commentOf(call: RepositoryCall): { thread: Thread; post: Post } {
  const all = call.repository.threads.flatMap((thread) => thread.comments.map((post) => ({ thread, post })));
  const comment = found(all.find(({ post }) => post.id === Number(call.params.comment_id)));
  permitted(call, comment.thread);
  return comment;
}

export function reviewCommentOf(call: RepositoryCall): { thread: PullThread; post: ReviewComment } {
  call.needs("pull_requests");
  const pulls = call.repository.threads.filter(isPull);
  const all = pulls.flatMap((thread) => thread.pull.comments.map((post) => ({ thread, post })));
  return found(all.find(({ post }) => post.id === Number(call.params.comment_id)));
}

function permitted(call: RepositoryCall, thread: Thread): Thread {
  call.needs(thread.pull ? "pull_requests" : "issues");
  return thread;
}
