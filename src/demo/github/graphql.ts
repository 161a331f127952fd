import type { Hono } from "hono";
import { nodeId } from "./json/accounts.ts";
import { setDraft } from "./pulls.ts";
import { resolveThread, reviewThreads } from "./review-threads.ts";
import { type Hub, isPull, type Json, type Post, type Token } from "./state.ts";
import { allows, authenticate } from "./tokens.ts";
import type { Traffic } from "./traffic.ts";

/** What REST cannot answer: whose token this is, when it is an App's, whether a text was edited, review threads and drafts. */
export function serveGraphql(app: Hono, hub: Hub, traffic: Traffic): void {
  traffic.serves("POST /graphql");
  app.post("/graphql", async (context) => {
    const fault = traffic.takeFault("POST /graphql");
    if (fault) return Response.json({ message: fault.message ?? "Refused" }, { status: fault.status });
    const token = authenticate(hub, context.req.header("authorization")?.split(" ")[1]);
    const { query, variables } = await context.req.json();
    if (query === "{ viewer { login } }") return context.json({ data: { viewer: { login: token.account.login } } });
    if (query.includes("... on Comment { lastEditedAt }")) {
      const post = postsOf(hub).find((each) => nodeId(each) === variables.id);
      const editor = post?.editor
        ? { login: post.editor.login.replace(/\[bot\]$/, ""), __typename: post.editor.type }
        : null;
      return context.json({ data: { node: post ? { lastEditedAt: post.editedAt ?? null, editor } : null } });
    }
    if (query.startsWith("query ReviewThreads(")) return context.json(reviewThreads(hub, token, variables));
    if (query.startsWith("mutation ResolveThread(")) return context.json(resolveThread(hub, token, variables));
    const [field] = /convertPullRequestToDraft|markPullRequestReadyForReview/.exec(query) ?? [];
    if (field) return context.json(changeDraft(hub, token, field, variables));
    traffic.complain(`Unknown GraphQL query: ${query}`);
    return context.json({ errors: [{ message: "Unknown query" }] });
  });
}

/** GitHub asks for write access to the contents here too. */
function changeDraft(hub: Hub, token: Token, field: string, { id }: Json): Json {
  const refusal = (type: string, message: string): Json => ({ errors: [{ type, message }] });
  const thread = hub.repositories
    .filter((repository) => token.reaches(repository))
    .flatMap(({ threads }) => threads.filter(isPull))
    .find((each) => nodeId(each) === id);
  if (!thread) return refusal("NOT_FOUND", "Could not resolve to a node.");
  if (!allows(token.permissions, "contents", "write") || !allows(token.permissions, "pull_requests", "write")) {
    return refusal("FORBIDDEN", "Resource not accessible by integration");
  }
  const isDraft = field === "convertPullRequestToDraft";
  if (isDraft && !thread.repository.drafts) {
    return refusal("UNPROCESSABLE", "Draft pull requests are not supported in this repository.");
  }
  setDraft(hub, thread, token.account, isDraft);
  return { data: { [field]: { pullRequest: { isDraft } } } };
}

function postsOf(hub: Hub): Post[] {
  return hub.repositories
    .flatMap(({ threads }) => threads)
    .flatMap((thread) => [
      thread,
      ...thread.comments,
      ...(thread.pull?.reviews ?? []),
      ...(thread.pull?.comments ?? []),
    ]);
}
