import type { Context, Hono } from "hono";
import type { ZodType } from "zod";
import { findRepository, found, type Hub, type Json, Refusal, type Repository, type Token } from "./state.ts";
import { allows, authenticate } from "./tokens.ts";
import type { Fault, Traffic } from "./traffic.ts";

export interface Call {
  readonly hub: Hub;
  readonly method: string;
  readonly url: URL;
  readonly params: Readonly<Record<string, string>>;
  readonly query: Readonly<Record<string, string>>;
  /** The token or JWT, unchecked. */
  readonly credential: string | undefined;
  body<T>(schema: ZodType<T>): T;
}

export interface RepositoryCall extends Call {
  readonly repository: Repository;
  readonly token: Token;
  /** Refuses unless the token has this permission: to read for a GET, otherwise to write. */
  needs(permission: string): void;
}

export interface Reply {
  readonly status?: number;
  readonly json?: unknown;
  /** The text to send for `json`, where that holds a number too large to be exact. */
  readonly exactly?: string;
  readonly headers?: Readonly<Record<string, string>>;
}

export type Handler = (call: Call) => Reply | Promise<Reply>;

/** Handlers by route, each written exactly as in GitHub's schema. */
export type Routes = Readonly<Record<string, Handler>>;

/** A route under `/repos/{owner}/{repo}`. A repository out of the token's reach does not exist. */
export function inRepository(handle: (call: RepositoryCall) => Reply): Handler {
  return (call) => {
    const token = authenticate(call.hub, call.credential);
    const named = findRepository(call.hub, `${call.params.owner}/${call.params.repo}`);
    const repository = found(named && token.reaches(named) ? named : undefined);
    const needs = (permission: string): void => {
      if (!allows(token.permissions, permission, call.method === "GET" ? "read" : "write")) {
        throw new Refusal(403, "Resource not accessible by integration");
      }
    };
    return handle({ ...call, token, repository, needs });
  };
}

export function page<T>({ url, query }: Call, items: readonly T[], toJson: (item: T) => Json): Reply {
  const size = Math.min(Number(query.per_page) || 30, 100);
  const number = Number(query.page) || 1;
  const last = Math.ceil(items.length / size);
  const neighbours = {
    ...(number > 1 && { prev: number - 1, first: 1 }),
    ...(number < last && { next: number + 1, last }),
  };
  const link = Object.entries(neighbours).map(([relation, target]) => {
    const to = new URL(url);
    to.searchParams.set("page", String(target));
    return `<${to}>; rel="${relation}"`;
  });
  const json = items.slice((number - 1) * size, number * size).map(toJson);
  return { json, headers: link.length > 0 ? { link: link.join(", ") } : {} };
}

export function updatedSince<T extends { updatedAt: string }>({ query }: Call, posts: readonly T[]): T[] {
  return posts.filter((post) => !query.since || Date.parse(post.updatedAt) >= Date.parse(query.since));
}

export function serveRoutes(app: Hono, hub: Hub, traffic: Traffic, routes: Routes): void {
  for (const [route, handler] of Object.entries(routes)) {
    const [method = "", template = ""] = route.split(" ");
    const path = template.replace(/\{(\w+)\}/g, (_, name) =>
      /_(id|number)$/.test(name) ? `:${name}{[0-9]+}` : `:${name}`,
    );
    traffic.serves(route);
    app.on(method, path, async (context) => {
      const body = (await context.req.text()) === "" ? undefined : await context.req.json();
      const fault = traffic.takeFault(route);
      if (fault && !fault.afterWrite) return failure(fault);
      const call = toCall(hub, context, body);
      const { status = 200, json, exactly, headers } = await answer(handler, call);
      traffic.exchanges.push({ route, path: call.url.pathname, query: call.query, body, status, reply: json });
      if (fault) return failure(fault);
      if (exactly)
        return new Response(exactly, { status, headers: { ...headers, "content-type": "application/json" } });
      return json === undefined ? new Response(null, { status, headers }) : Response.json(json, { status, headers });
    });
  }
}

export function failure({ status, headers, message = "Server Error" }: Fault): Response {
  return Response.json({ message }, { status, headers });
}

async function answer(handler: Handler, call: Call): Promise<Reply> {
  try {
    return await handler(call);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const { status, message, errors } = error;
    return {
      status,
      json: { message, errors, documentation_url: "https://docs.github.com/rest", status: `${status}` },
    };
  }
}

function toCall(hub: Hub, { req }: Context, body: unknown): Call {
  return {
    hub,
    method: req.method,
    url: new URL(req.url),
    params: req.param(),
    query: req.query(),
    credential: req.header("authorization")?.match(/^(?:token|bearer) (.+)$/i)?.[1],
    body(schema) {
      const parsed = schema.safeParse(body ?? {});
      if (parsed.success) return parsed.data;
      const problems = parsed.error.issues.map((issue) => `${issue.path.join(".")}: ${issue.message}`);
      throw new Refusal(422, `Invalid request.\n\n${problems.join("\n")}`);
    },
  };
}
