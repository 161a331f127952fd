import type { Hono } from "hono";
import { nodeId } from "./json/accounts.ts";
import { resolveThread, reviewThreads } from "./review-threads.ts";
import type { Hub, Post } from "./state.ts";
import { authenticate } from "./tokens.ts";
import type { Traffic } from "./traffic.ts";

/** What REST cannot answer: whose token this is, when it is an App's, whether a text was edited, and review threads. */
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
      return context.json({ data: { node: post ? { lastEditedAt: post.editedAt ?? null } : null } });
    }
    if (query.startsWith("query ReviewThreads(")) return context.json(reviewThreads(hub, token, variables));
    if (query.startsWith("mutation ResolveThread(")) return context.json(resolveThread(hub, token, variables));
    traffic.complain(`Unknown GraphQL query: ${query}`);
    return context.json({ errors: [{ message: "Unknown query" }] });
  });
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
