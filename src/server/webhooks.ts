import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { Probot } from "probot";
import { UNINSTALL_EVENTS } from "../upkeep/uninstall.ts";

export const WEBHOOK_PATH = "/api/github/webhooks";
export const EVENTS = [
  "check_suite",
  "issue_comment",
  "issues",
  "pull_request",
  "pull_request_review",
  "pull_request_review_comment",
  "workflow_run",
] as const;
export const HEARD_EVENTS = [...EVENTS, ...UNINSTALL_EVENTS];

/** GitHub sends nothing larger. */
const MAX_BODY_BYTES = 25 * 1024 * 1024;
const DELIVERY_ID = /^[!-~]{1,200}$/;

type Delivery = Parameters<Probot["receive"]>[0];

/**
 * Has Probot verify and dispatch deliveries, and answers 2xx only when `accept` has resolved. Probot's own middleware
 * would read a body of any size, and answer 202 for a delivery that a hung store never got.
 */
export function webhookRoutes(
  probot: Probot,
  accept: (delivery: { id: string; name: string; payload: unknown }) => Promise<void>,
): Hono {
  probot.on([...HEARD_EVENTS], ({ id, name, payload }) => accept({ id, name, payload }));
  const limit = bodyLimit({ maxSize: MAX_BODY_BYTES, onError: (c) => c.text("The body is over 25 MiB.\n", 413) });

  return new Hono().post(WEBHOOK_PATH, limit, async (c) => {
    const { "x-github-delivery": id, "x-github-event": name, "x-hub-signature-256": signature } = c.req.header();
    if (!id || !DELIVERY_ID.test(id) || !name) return c.text("Send X-GitHub-Delivery and X-GitHub-Event.\n", 400);
    const body = Buffer.from(await c.req.arrayBuffer()).toString();
    if (!signature || !body || !(await probot.webhooks.verify(body, signature).catch(() => false))) {
      probot.log.warn({ delivery: id }, "Refused a delivery. If GitHub sent it, WEBHOOK_SECRET is not the App's.");
      return c.text("The signature does not match. Check the webhook secret.\n", 401);
    }
    const payload = parseObject(body);
    if (!payload) return c.text("The body is not a JSON object. Set the content type to application/json.\n", 400);
    try {
      await probot.receive({ id, name, payload } as Delivery);
    } catch {
      // Probot has logged the cause.
      return c.text("The delivery was not stored. Redeliver it.\n", 503);
    }
    return c.text("ok\n");
  });
}

function parseObject(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}
