import type { Hono } from "hono";
import type { Hub } from "./state.ts";
import { authenticate } from "./tokens.ts";
import type { Traffic } from "./traffic.ts";

/** The one query that REST cannot answer: whose token this is, when it is an App's. */
export function serveGraphql(app: Hono, hub: Hub, traffic: Traffic): void {
  app.post("/graphql", async (context) => {
    const { account } = authenticate(hub, context.req.header("authorization")?.split(" ")[1]);
    const { query } = await context.req.json();
    if (query === "{ viewer { login } }") return context.json({ data: { viewer: { login: account.login } } });
    traffic.complain(`Unknown GraphQL query: ${query}`);
    return context.json({ errors: [{ message: "Unknown query" }] });
  });
}
