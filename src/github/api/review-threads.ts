// Only GraphQL knows whether a review thread is resolved, and only it can resolve one.
import type { Connection } from "./connection.ts";
import { unlessDeclined } from "./errors.ts";
import { REPEATABLE } from "./http.ts";

/** A review thread, by its first comment as that was made. */
export interface ReviewThread {
  readonly id: string;
  readonly resolved: boolean;
  /** The REST id of the review that began it. */
  readonly review: number;
  readonly body: string;
  readonly commit: string;
  readonly path: string;
  readonly startLine: number;
  readonly line: number;
}

interface ThreadNode {
  readonly id: string;
  readonly isResolved: boolean;
  readonly path: string;
  readonly originalLine: number | null;
  readonly originalStartLine: number | null;
  readonly comments: {
    readonly nodes: readonly {
      readonly body: string;
      readonly originalCommit: { readonly oid: string } | null;
      readonly pullRequestReview: { readonly fullDatabaseId: string } | null;
    }[];
  };
}

interface Page {
  readonly nodes: readonly ThreadNode[];
  readonly pageInfo: { readonly hasNextPage: boolean; readonly endCursor: string | null };
}

const THREADS = `query ReviewThreads($owner: String!, $repo: String!, $pull: Int!, $after: String) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $pull) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes {
      id isResolved path originalLine originalStartLine
      comments(first: 1) { nodes { body originalCommit { oid } pullRequestReview { fullDatabaseId } } }
    }
  } } }
}`;

const RESOLVE = "mutation ResolveThread($id: ID!) { resolveReviewThread(input: { threadId: $id }) { thread { id } } }";

/** Resolves to nothing where GitHub will not say, as when it lacks GraphQL or one of these fields. */
export async function readReviewThreads(connection: Connection, pull: number): Promise<ReviewThread[] | undefined> {
  return readAll(connection, pull).catch(unlessDeclined);
}

async function readAll({ octokit, at }: Connection, pull: number): Promise<ReviewThread[]> {
  type Answer = { repository: { pullRequest: { reviewThreads: Page } } };
  const threads: ReviewThread[] = [];
  let after: string | null = null;
  do {
    const answer: Answer = await octokit.graphql(THREADS, { ...at, pull, after, ...REPEATABLE });
    const { nodes, pageInfo } = answer.repository.pullRequest.reviewThreads;
    threads.push(...nodes.flatMap(onLines));
    after = pageInfo.hasNextPage ? pageInfo.endCursor : null;
  } while (after);
  return threads;
}

export async function resolveReviewThread({ octokit }: Connection, id: string): Promise<boolean> {
  const resolving = octokit.graphql(RESOLVE, { id, ...REPEATABLE }).then(() => true);
  return (await resolving.catch(unlessDeclined)) ?? false;
}

function onLines({
  id,
  isResolved,
  path,
  originalLine: line,
  originalStartLine,
  comments,
}: ThreadNode): ReviewThread[] {
  const [first] = comments.nodes;
  if (!first?.originalCommit || !first.pullRequestReview || line === null) return [];
  const review = Number(first.pullRequestReview.fullDatabaseId);
  const place = { commit: first.originalCommit.oid, path, startLine: originalStartLine ?? line, line };
  return [{ id, resolved: isResolved, review, body: first.body, ...place }];
}
