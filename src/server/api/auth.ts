import { createHash, timingSafeEqual } from "node:crypto";
import type { MiddlewareHandler } from "hono";
import type { Settings } from "../settings.ts";

/** Whether an `Authorization` header holds the API's token. Without a token set, none does. */
export function isOperator({ apiToken }: Pick<Settings, "apiToken">, authorization: string | undefined): boolean {
  const given = /^Bearer +(.+)$/i.exec(authorization ?? "")?.[1];
  // Digests are of one length, so the time taken tells nothing of the token's.
  return apiToken !== undefined && given !== undefined && timingSafeEqual(digest(given), digest(apiToken));
}

export function operatorOnly(settings: Pick<Settings, "apiToken">): MiddlewareHandler {
  return async (c, next) => {
    if (isOperator(settings, c.req.header("authorization"))) return next();
    const error = "Send the server's COUNTERSIGN_API_TOKEN as a bearer token. Without one set, the API is closed.";
    return c.json({ error }, 401, { "www-authenticate": "Bearer" });
  };
}

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
