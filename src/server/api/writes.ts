import { createHash, randomUUID } from "node:crypto";
import { createRoute, type OpenAPIHono, type z } from "@hono/zod-openapi";
import { HTTPException } from "hono/http-exception";
import * as shapes from "../../client/shapes.ts";
import { NO_THREAD, OPERATOR, type Request } from "../../session/request.ts";
import { runsOf } from "../../session/runs.ts";
import { SessionView } from "../../session/view.ts";
import type { Listed } from "../../store/directory.ts";
import { findPosted, postTo } from "../../store/posting.ts";
import { newestRuns } from "../../store/runs.ts";
import { writeHeaders as headers, json, name, sessionParams as params, sessionRefusals } from "./describe.ts";
import { requireSession, shownJournal } from "./journal.ts";
import type { ApiParts } from "./parts.ts";

type Wish = Pick<Request, "intent" | "text" | "ask" | "reply">;
/** Gives the reason why a request could do nothing. The worker judges it again, as the session may have moved on. */
type Check = (session: Listed) => Promise<string | undefined>;

export const KEY_REUSED = "This Idempotency-Key was used for another request. Choose a new one.";

const responses = {
  202: json("It is in the session's inbox.", shapes.accepted),
  ...sessionRefusals,
  409: json("It could do nothing, or its idempotency key was used for another request.", shapes.problem),
};

const prompt = createRoute({
  method: "post",
  path: "/api/sessions/{id}/prompt",
  operationId: "prompt",
  summary: "Give the session a task",
  request: { params, headers, body: { ...json("The task.", shapes.prompt), required: true } },
  responses,
});

const answer = createRoute({
  method: "post",
  path: "/api/sessions/{id}/asks/{ask}",
  operationId: "answer",
  summary: "Answer an ask or a question, as the operator",
  request: {
    params: params.extend({ ask: name }),
    headers,
    body: { ...json("The answer.", shapes.answer), required: true },
  },
  responses,
});

interface Control {
  readonly operationId: string;
  readonly summary: string;
  readonly intent: Request["intent"];
  /** What it needs of a session with no work under way, and what to say without that. */
  readonly needs: (view: SessionView) => boolean;
  readonly otherwise: string;
}

const CONTROLS: readonly Control[] = [
  {
    operationId: "abort",
    summary: "Stop the run, and withdraw the work that waits",
    intent: "stop",
    needs: () => false,
    otherwise: "Nothing is running in this session.",
  },
  {
    operationId: "compact",
    summary: "Replace the model's history with a summary",
    intent: "compact",
    needs: ({ history }) => history.hasUnsummarised,
    otherwise: "Nothing has been said since this session began, was reset or was last summarised.",
  },
  {
    operationId: "revert",
    summary: "Add a commit that reverts the session's latest one",
    intent: "undo",
    needs: ({ reversals }) => reversals.undo.length > 0,
    otherwise: "This session has no commit to revert.",
  },
  {
    operationId: "unrevert",
    summary: "Add a commit that brings back what was last reverted",
    intent: "redo",
    needs: ({ reversals }) => reversals.redo.length > 0,
    otherwise: "Nothing has been reverted since this session's latest commit.",
  },
];

/** Each of these only adds a request to the session's inbox, for whichever worker holds or takes its lease. */
export function addWrites(api: OpenAPIHono, parts: ApiParts): void {
  api.openapi(prompt, async (c) => {
    const { text, intent = "task" } = c.req.valid("json");
    return c.json(await submit(parts, c.req.valid("param").id, c.req.valid("header"), { intent, text }), 202);
  });

  api.openapi(answer, async (c) => {
    const { id, ask } = c.req.valid("param");
    const given = c.req.valid("json");
    const text = ("text" in given && given.text) || "";
    const wish: Wish =
      given.verdict === "reply" ? { intent: "approve", reply: true, text, ask } : { intent: given.verdict, text, ask };
    const check: Check = async (session) => {
      const runs = runsOf(await shownJournal(parts, session));
      const state = runs.findLast(({ asks }) => asks.has(ask))?.asks.get(ask);
      if (!state) throw new HTTPException(404, { message: "This session has no such ask." });
      if (state.answer) return `This ask is already settled (${state.answer.verdict}). The first answer holds.`;
      if (wish.reply && state.ask.kind !== "question") return "Only a question takes a reply. Approve or deny this.";
      return undefined;
    };
    return c.json(await submit(parts, id, c.req.valid("header"), wish, check), 202);
  });

  for (const { operationId, summary, intent, needs, otherwise } of CONTROLS) {
    const path = `/api/sessions/{id}/${operationId}`;
    const check: Check = async (session) => {
      if (session.queued > 0) return undefined;
      const view = new SessionView(await shownJournal(parts, session));
      return (view.run && !view.run.closed) || needs(view) ? undefined : otherwise;
    };
    api.openapi(
      createRoute({ method: "post", path, operationId, summary, request: { params, headers }, responses }),
      async (c) =>
        c.json(await submit(parts, c.req.valid("param").id, c.req.valid("header"), { intent, text: "" }, check), 202),
    );
  }
}

/** The same for the same session and idempotency key, and safe in a comment's marker. */
export function digestOf(session: string, given: z.infer<typeof headers>): string {
  const key = given["idempotency-key"] ?? randomUUID();
  return createHash("sha256").update(`${session} ${key}`).digest("hex").slice(0, 32);
}

async function submit(
  parts: ApiParts,
  id: string,
  given: z.infer<typeof headers>,
  wish: Wish,
  check?: Check,
): Promise<shapes.Accepted> {
  const { db, transaction } = parts.database;
  const session = await requireSession(parts, id);
  const key = `api-${digestOf(id, given)}`;
  if (!(await findPosted(db, session, key))) {
    const objection = await check?.(session);
    if (objection) throw new HTTPException(409, { message: objection });
    const request: Request = {
      ...wish,
      key,
      author: OPERATOR,
      thread: await threadOf(parts, session),
      origin: { kind: "api", url: "", position: session.length },
      at: new Date().toISOString(),
    };
    if (await transaction((tx) => postTo(tx, session, request))) parts.posted(id);
  }

  const stored = await findPosted(db, session, key);
  const same = (["intent", "text", "ask", "reply"] as const).every((field) => stored?.[field] === wish[field]);
  if (!same || stored?.origin.kind !== "api") {
    throw new HTTPException(409, { message: KEY_REUSED });
  }
  return { key, position: stored.origin.position };
}

/** Where the session last worked, so that a prompt joins the run under way. A new fork has no thread yet. */
async function threadOf({ database }: ApiParts, { id, threads }: Listed): Promise<number> {
  const [run] = await newestRuns(database.db, 1, id);
  return threads.find((thread) => thread === run?.thread) ?? threads[0] ?? NO_THREAD;
}
