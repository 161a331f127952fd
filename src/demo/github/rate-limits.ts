import type { MiddlewareHandler } from "hono";
import type { Hub } from "./state.ts";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const SECONDARY =
  "You have exceeded a secondary rate limit and have been temporarily blocked from content creation. Please retry your request again later.";

/** Those of an installation on github.com. */
const USUAL = { core: 5000, graphql: 5000, search: 30, contentPerMinute: 80, contentPerHour: 500, windowMs: HOUR };

/** `windowMs` is the time after which the `core` and `graphql` limits reset. */
export type Rates = Partial<typeof USUAL>;

/** Like GitHub Enterprise Server, the fake has no limits until they are set. Each installation has its own. */
export class RateLimits {
  /** The requests that were refused, as `METHOD path`. */
  readonly refused: string[] = [];
  private rates: typeof USUAL | undefined;
  private readonly windows = new Map<string, { used: number; resetAt: number }>();
  private readonly created = new Map<string, number[]>();

  /** Starts counting afresh. `false` lifts the limits. */
  set(rates: Rates | false = {}): void {
    this.rates = rates ? { ...USUAL, ...rates } : undefined;
    this.windows.clear();
    this.created.clear();
    this.refused.length = 0;
  }

  guard(hub: Hub): MiddlewareHandler {
    return async (context, next) => {
      const { rates } = this;
      const { method, path } = context.req;
      const token = hub.tokens.get(context.req.header("authorization")?.replace(/^(?:token|bearer) /i, "") ?? "");
      if (!rates || !token) return next();
      const installation = hub.repositories.find((each) => token.reaches(each))?.installation?.id;
      const payer = `${token.account.login}/${installation}`;
      const resource = path === "/graphql" ? "graphql" : path.startsWith("/search/") ? "search" : "core";
      const now = hub.now();

      const known = this.windows.get(`${payer}/${resource}`);
      const resetAt = Math.ceil((now + (resource === "search" ? MINUTE : rates.windowMs)) / 1000) * 1000;
      const window = known && known.resetAt > now ? known : { used: 0, resetAt };
      this.windows.set(`${payer}/${resource}`, window);
      const spent = window.used >= rates[resource];
      if (!spent) window.used += 1;
      const headers = {
        date: new Date(now).toUTCString(),
        "x-ratelimit-limit": String(rates[resource]),
        "x-ratelimit-remaining": String(rates[resource] - window.used),
        "x-ratelimit-used": String(window.used),
        "x-ratelimit-reset": String(window.resetAt / 1000),
        "x-ratelimit-resource": resource,
      };
      const refuse = (json: object, status: number, more = {}): Response => {
        this.refused.push(`${method} ${path}`);
        return Response.json(json, { status, headers: { ...headers, ...more } });
      };

      if (spent) {
        const message = `API rate limit exceeded for installation ID ${installation}.`;
        return resource === "graphql"
          ? refuse({ errors: [{ type: "RATE_LIMITED", message }] }, 200)
          : refuse({ message }, 403);
      }
      if (method === "POST" && /^\/repos\/[^/]+\/[^/]+\/(?:issues|pulls)\b/.test(path)) {
        const hour = (this.created.get(payer) ?? []).filter((at) => at > now - HOUR);
        const minute = hour.filter((at) => at > now - MINUTE);
        if (minute.length >= rates.contentPerMinute || hour.length >= rates.contentPerHour) {
          return refuse({ message: SECONDARY }, 403, { "retry-after": "60" });
        }
        this.created.set(payer, [...hour, now]);
      }
      await next();
      if (context.res.status === 304) window.used -= 1;
      for (const [name, value] of Object.entries(headers)) context.header(name, value);
    };
  }
}
