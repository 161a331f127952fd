import type { HttpBindings } from "@hono/node-server";
import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import { HTTPException } from "hono/http-exception";
import { type SSEStreamingApi, streamSSE } from "hono/streaming";
import { isMasked } from "../../store/shown.ts";
import { withoutBytes } from "../../transcript/json-lines.ts";
import { expiryOf, sessionLinks } from "../links.ts";
import { isOperator, operatorOnly } from "./auth.ts";
import { follow } from "./follow.ts";
import type { ApiParts } from "./parts.ts";

export const STREAM_LIMITS = {
  pollMs: 2_500,
  heartbeatMs: 10_000,
  /** A reader that takes nothing for this long is cut off. */
  stallMs: 30_000,
  /** Links and the token are counted apart, so that a crowd cannot lock the operator out. */
  readers: 500,
  /** By link, so that one session's crowd leaves room for the others. */
  readersOfSession: 100,
};

const position = z
  .string()
  .regex(/^\d{0,9}$/, "Give the id of the last event received, a whole number.")
  .optional();

const route = createRoute({
  method: "get",
  path: "/api/sessions/{id}/events",
  operationId: "events",
  summary: "Replay a session's journal, and follow it",
  security: ["token", "link"].map((scheme) => ({ [scheme]: [] })),
  request: {
    params: z.object({ id: z.string().regex(/^[\w-]+$/) }),
    query: z.object({ after: position.describe("The position to go on from, unless Last-Event-ID gives one.") }),
    headers: z.object({ "last-event-id": position }),
  },
  responses: {
    200: {
      description: "Each message is an entry, with its position as the id. Events named `delta` have no id.",
      content: { "text/event-stream": { schema: z.string() } },
    },
    401: { description: "Neither the token nor a link was given." },
    403: { description: "The link does not open this session." },
    404: { description: "There is no such session." },
    503: { description: "There are too many readers, or the session awaits its upgrade." },
  },
});

/** The one route that a signed link opens, so it checks its readers itself. */
export function addStream(api: OpenAPIHono, parts: ApiParts, limits = STREAM_LIMITS): void {
  const { database, settings, closing, log } = parts;
  const { db } = database;
  const links = sessionLinks(settings, db);
  const readers = new Set<{ session: string; byLink: boolean; stop: AbortController }>();
  closing.addEventListener("abort", () => {
    for (const { stop } of readers) stop.abort();
  });

  function hasRoom(session: string, byLink: boolean): boolean {
    const alike = [...readers].filter((reader) => reader.byLink === byLink);
    const here = byLink ? alike.filter((reader) => reader.session === session) : [];
    return !closing.aborted && alike.length < limits.readers && here.length < limits.readersOfSession;
  }

  async function serve(
    session: string,
    after: number,
    link: string | undefined,
    { send, signal }: Line,
  ): Promise<void> {
    let checked = -1;
    let sentAt = Number.NEGATIVE_INFINITY;
    const reader = link ? "link" : "operator";
    for await (const batch of follow(parts, session, { reader, after, pollMs: limits.pollMs, signal })) {
      const { position, entries, deltas } = batch;
      const empty = entries.length + deltas.length === 0;
      if (empty && performance.now() - sentAt < limits.heartbeatMs) continue;
      // After the reading, since a run may have made the session confidential with these very entries.
      if (link && (empty || position > checked)) {
        if (!(await links.mayRead(session, link))) return;
        if (!empty) checked = position;
      }
      if (empty) await send((stream) => stream.write(": heartbeat\n\n"));
      for (const entry of entries) {
        await send((stream) => stream.writeSSE({ id: `${entry.position}`, data: JSON.stringify(withoutBytes(entry)) }));
      }
      for (const delta of deltas) {
        await send((stream) => stream.writeSSE({ event: "delta", data: JSON.stringify(delta) }));
      }
      sentAt = performance.now();
    }
  }

  api.openAPIRegistry.registerComponent("securitySchemes", "link", { type: "apiKey", in: "query", name: "link" });
  api.get(route.getRoutingPath(), async (c, next) => {
    const link = c.req.query("link");
    if (!link || isOperator(settings, c.req.header("authorization"))) return operatorOnly(settings)(c, next);
    if (await links.mayRead(c.req.param("id") ?? "", link)) return next();
    const message = "This link has expired, or does not open this session. Take the one in the newest status comment.";
    throw new HTTPException(403, { message });
  });
  api.openapi(route, async (c) => {
    const { id: session } = c.req.valid("param");
    const after = Number(c.req.valid("header")["last-event-id"] || c.req.valid("query").after || 0);
    const link = isOperator(settings, c.req.header("authorization")) ? undefined : c.req.query("link");
    const masked = await isMasked(db, session);
    if (masked === undefined) throw new HTTPException(404, { message: "There is no such session." });
    if (!masked) throw new HTTPException(503, { message: "A worker must upgrade this session first. Start one." });
    if (!hasRoom(session, Boolean(link)))
      throw new HTTPException(503, { message: "Too many are watching. Try again." });
    const { outgoing } = c.env as HttpBindings;
    if (c.req.method === "HEAD" || outgoing.destroyed) return c.body(null);

    const reader = { session, byLink: Boolean(link), stop: new AbortController() };
    const stop = (): void => reader.stop.abort();
    const expiry = link ? setTimeout(stop, expiryOf(link) - Date.now()) : undefined;
    readers.add(reader);
    outgoing.on("close", stop);
    // Without this, nginx holds events back until its buffer is full.
    c.header("x-accel-buffering", "no");
    return streamSSE(c, (stream) =>
      serve(
        session,
        after,
        link,
        lineTo(stream, () => outgoing.destroy(), reader.stop.signal, limits.stallMs),
      )
        .catch((err: unknown) => log.warn({ err, session }, "A stream of events failed"))
        .finally(() => {
          clearTimeout(expiry);
          readers.delete(reader);
        }),
    );
  });
}

/** The way to one reader. Once `signal` has aborted, nothing more is sent. */
interface Line {
  readonly signal: AbortSignal;
  send(write: (stream: SSEStreamingApi) => Promise<unknown>): Promise<void>;
}

/** A write waits for the reader. One that stalls, or is under way as `signal` aborts, ends in `hangUp`. */
function lineTo(stream: SSEStreamingApi, hangUp: () => void, signal: AbortSignal, stallMs: number): Line {
  const cut = (): void => {
    hangUp();
    stream.abort();
  };
  return {
    signal,
    async send(write) {
      if (signal.aborted) return;
      const stall = setTimeout(cut, stallMs);
      signal.addEventListener("abort", cut);
      await write(stream);
      signal.removeEventListener("abort", cut);
      clearTimeout(stall);
    },
  };
}
