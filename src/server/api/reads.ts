import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import { HTTPException } from "hono/http-exception";
import * as shapes from "../../client/shapes.ts";
import type { Entry } from "../../session/events.ts";
import { runsOf } from "../../session/runs.ts";
import { findListed, listSessions } from "../../store/directory.ts";
import { json, name, sessionParams as params, refusals, sessionRefusals } from "./describe.ts";
import { requireSession, shownEntries, shownJournal } from "./journal.ts";
import type { ApiParts } from "./parts.ts";
import { childrenOf, currentTodos, describeAsk, detailOf, diffsOf, messageOf, summaryOf } from "./views.ts";

const limit = z.coerce.number().int().min(1).max(1000).default(100);

const list = createRoute({
  method: "get",
  path: "/api/sessions",
  operationId: "sessions",
  summary: "List sessions, newest first",
  request: { query: z.object({ limit, cursor: name.optional().describe("The `next` of the page before.") }) },
  responses: { 200: json("A page of sessions.", shapes.sessionPage), ...refusals },
});

const read = createRoute({
  method: "get",
  path: "/api/sessions/{id}",
  operationId: "session",
  summary: "Read a session and its runs",
  request: { params },
  responses: { 200: json("The session.", shapes.sessionDetail), ...sessionRefusals },
});

const messages = createRoute({
  method: "get",
  path: "/api/sessions/{id}/messages",
  operationId: "messages",
  summary: "Read the conversation, oldest first",
  request: {
    params,
    query: z.object({
      limit,
      after: z.coerce.number().int().min(0).default(0).describe("A position in the journal."),
      child: name.optional().describe("A subagent's id. By default, the primary agent."),
    }),
  },
  responses: { 200: json("A page of messages.", shapes.messagePage), ...sessionRefusals },
});

const children = createRoute({
  method: "get",
  path: "/api/sessions/{id}/children",
  operationId: "children",
  summary: "List the subagents",
  request: { params },
  responses: { 200: json("Oldest first.", z.object({ children: z.array(shapes.child) })), ...sessionRefusals },
});

const todos = createRoute({
  method: "get",
  path: "/api/sessions/{id}/todos",
  operationId: "todos",
  summary: "Read the primary agent's checklist",
  request: { params },
  responses: { 200: json("As last written.", z.object({ todos: z.array(shapes.todo) })), ...sessionRefusals },
});

const diffs = createRoute({
  method: "get",
  path: "/api/sessions/{id}/diffs",
  operationId: "diffs",
  summary: "Read what each step changed",
  request: { params, query: z.object({ run: name.optional().describe("By default, every run.") }) },
  responses: { 200: json("Oldest first.", z.object({ diffs: z.array(shapes.diff) })), ...sessionRefusals },
});

const asks = createRoute({
  method: "get",
  path: "/api/sessions/{id}/asks",
  operationId: "asks",
  summary: "List the asks and questions that wait for an answer",
  request: { params },
  responses: { 200: json("Oldest first.", z.object({ asks: z.array(shapes.pendingAsk) })), ...sessionRefusals },
});

export function addReads(api: OpenAPIHono, parts: ApiParts): void {
  const { db } = parts.database;
  const journalOf = async ({ id }: { id: string }): Promise<Entry[]> =>
    shownJournal(parts, await requireSession(parts, id));

  api.openapi(list, async (c) => {
    const { limit, cursor } = c.req.valid("query");
    if (cursor && !(await findListed(db, cursor))) {
      throw new HTTPException(400, { message: "cursor: It names no session. Start again from the first page." });
    }
    const found = await listSessions(db, limit + 1, cursor);
    const sessions = found.slice(0, limit).map(summaryOf);
    return c.json({ sessions, next: found.length > limit ? sessions.at(-1)?.id : undefined }, 200);
  });

  api.openapi(read, async (c) => {
    const session = await requireSession(parts, c.req.valid("param").id);
    return c.json(detailOf(session, await shownJournal(parts, session)), 200);
  });

  api.openapi(messages, async (c) => {
    const { after, limit, child } = c.req.valid("query");
    const session = await requireSession(parts, c.req.valid("param").id);
    const page: shapes.Message[] = [];
    for await (const entry of shownEntries(parts, session, after)) {
      const message = messageOf(entry, child);
      if (message && page.length === limit) return c.json({ messages: page, next: page.at(-1)?.position }, 200);
      if (message) page.push(message);
    }
    if (child && page.length === 0 && !childrenOf(await shownJournal(parts, session)).some(({ id }) => id === child)) {
      throw new HTTPException(404, { message: "This session has no such child." });
    }
    return c.json({ messages: page }, 200);
  });

  api.openapi(children, async (c) => c.json({ children: childrenOf(await journalOf(c.req.valid("param"))) }, 200));
  api.openapi(todos, async (c) => c.json({ todos: currentTodos(await journalOf(c.req.valid("param"))) }, 200));

  api.openapi(diffs, async (c) => {
    const { run } = c.req.valid("query");
    const runs = runsOf(await journalOf(c.req.valid("param"))).filter(({ id }) => !run || id === run);
    if (run && runs.length === 0) throw new HTTPException(404, { message: "This session has no such run." });
    return c.json({ diffs: runs.flatMap(diffsOf) }, 200);
  });

  api.openapi(asks, async (c) => {
    const run = runsOf(await journalOf(c.req.valid("param"))).at(-1);
    return c.json({ asks: run?.pendingAsks.map(describeAsk) ?? [] }, 200);
  });
}
