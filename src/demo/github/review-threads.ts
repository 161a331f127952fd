import { findRepository, type Hub, isPull, type Json, type ReviewComment, type Token } from "./state.ts";
import { allows } from "./tokens.ts";

const PAGE_SIZE = 100;
const NOT_FOUND = { errors: [{ type: "NOT_FOUND", message: "Could not resolve to a node." }] };

export function reviewThreads(hub: Hub, token: Token, { owner, repo, pull, after }: Json): Json {
  const repository = findRepository(hub, `${owner}/${repo}`);
  const comments = repository && token.reaches(repository) && repository.threads[Number(pull) - 1]?.pull?.comments;
  if (!comments) return NOT_FOUND;
  const roots = comments.filter(({ replyTo }) => !replyTo);
  const end = Number(after ?? 0) + PAGE_SIZE;
  const pageInfo = { hasNextPage: end < roots.length, endCursor: String(end) };
  const nodes = roots.slice(end - PAGE_SIZE, end).map(threadJson);
  return { data: { repository: { pullRequest: { reviewThreads: { pageInfo, nodes } } } } };
}

/** GitHub asks for write access to the contents here, not to pull requests. */
export function resolveThread(hub: Hub, token: Token, { id }: Json): Json {
  const root = hub.repositories
    .filter((repository) => token.reaches(repository))
    .flatMap(({ threads }) => threads.filter(isPull).flatMap(({ pull }) => pull.comments))
    .find((comment) => !comment.replyTo && threadId(comment) === id);
  if (!root) return NOT_FOUND;
  if (!allows(token.permissions, "contents", "write")) {
    return { errors: [{ type: "FORBIDDEN", message: "Resource not accessible by integration" }] };
  }
  root.resolved = true;
  return { data: { resolveReviewThread: { thread: { id } } } };
}

function threadId(root: ReviewComment): string {
  return `PRRT_${root.id}`;
}

function threadJson(root: ReviewComment): Json {
  const { anchor, body, commit, review, resolved = false } = root;
  const first = { body, originalCommit: { oid: commit }, pullRequestReview: { fullDatabaseId: String(review) } };
  return {
    id: threadId(root),
    isResolved: resolved,
    path: anchor.path,
    originalLine: anchor.line ?? null,
    originalStartLine: anchor.startLine ?? null,
    comments: { nodes: [first] },
  };
}
