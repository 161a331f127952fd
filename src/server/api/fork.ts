import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import { HTTPException } from "hono/http-exception";
import * as shapes from "../../client/shapes.ts";
import { forkEntries } from "../../run/controls/fork.ts";
import { NO_THREAD } from "../../session/request.ts";
import { storeFork } from "../../store/forks.ts";
import { readMasked } from "../../store/shown.ts";
import { json, sessionParams, sessionRefusals, writeHeaders } from "./describe.ts";
import { requireSession, shownJournal } from "./journal.ts";
import type { ApiParts } from "./parts.ts";
import { detailOf } from "./views.ts";
import { digestOf, KEY_REUSED } from "./writes.ts";

const route = createRoute({
  method: "post",
  path: "/api/sessions/{id}/fork",
  operationId: "fork",
  summary: "Begin a new session with a copy of this one's conversation",
  request: { params: sessionParams, headers: writeHeaders, body: json("Where to fork it.", shapes.forkPoint) },
  responses: {
    201: json("The new session.", shapes.sessionDetail),
    ...sessionRefusals,
    409: json("There is nothing to copy, or the idempotency key was used for another request.", shapes.problem),
  },
});

/** It only reads the original, and so needs neither its lease nor its inbox. */
export function addFork(api: OpenAPIHono, parts: ApiParts): void {
  api.openapi(route, async (c) => {
    const original = await requireSession(parts, c.req.valid("param").id);
    const wanted = c.req.valid("json").position;
    const position = wanted ?? original.length;
    if (position === 0)
      throw new HTTPException(409, { message: "This session has not begun, so it cannot be forked." });
    if (position > original.length) {
      throw new HTTPException(400, { message: `position: The journal ends at ${original.length}.` });
    }

    const id = digestOf(original.id, c.req.valid("header"));
    const source = { session: original.id, thread: original.threads[0] ?? NO_THREAD };
    const journal = await readMasked(parts.database.db, original.id, 0, original.length);
    const added = await forkEntries(parts.redactor.entries(journal), position, source);
    await parts.database.transaction((tx) => storeFork(tx, original, { id, position, added }));

    const fork = await requireSession(parts, id);
    const detail = detailOf(fork, await shownJournal(parts, fork));
    if (wanted && detail.forkedFrom?.position !== wanted) throw new HTTPException(409, { message: KEY_REUSED });
    return c.json(detail, 201);
  });
}
