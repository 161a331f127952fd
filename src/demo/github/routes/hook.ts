import type { Routes } from "../rest.ts";
import { found, Refusal, timestamp } from "../state.ts";
import { authenticateApp } from "../tokens.ts";
import type { Attempt } from "../webhooks.ts";

const REACH_MS = 3 * 24 * 60 * 60 * 1000;

export const hookRoutes: Routes = {
  "GET /app/hook/config": async ({ hub, credential }) => {
    await authenticateApp(hub, credential);
    const url = "https://countersign.example.com/api/github/webhooks";
    return { json: { url, content_type: "json", secret: "********", insecure_ssl: "0" } };
  },

  "GET /app/hook/deliveries": async ({ hub, credential, query, url }) => {
    await authenticateApp(hub, credential);
    const { attempts } = hub.webhooks;
    const end = query.cursor ? attempts.findIndex(({ id }) => `v1_${id}` === query.cursor) + 1 : attempts.length;
    if (query.cursor && end === 0) throw new Refusal(400, "The cursor is not valid.");
    const listed = attempts
      .slice(0, end)
      .filter(({ at }) => at > hub.now() - REACH_MS)
      .reverse();
    const size = Math.min(Number(query.per_page) || 30, 100);
    const json = listed.slice(0, size).map(attemptJson);
    const next = new URL(url);
    next.searchParams.set("cursor", `v1_${listed[size]?.id}`);
    return {
      json: json.map((each) => ({ ...each, id: Number(each.id) })),
      exactly: JSON.stringify(json).replace(/"id":"(\d+)"/g, '"id":$1'),
      headers: listed[size] && { link: `<${next}>; rel="next"` },
    };
  },

  "POST /app/hook/deliveries/{delivery_id}/attempts": async ({ hub, credential, params }) => {
    await authenticateApp(hub, credential);
    const { delivery, at } = found(hub.webhooks.attempts.find(({ id }) => id === params.delivery_id));
    if (at <= hub.now() - REACH_MS) throw new Refusal(422, "The delivery is too old to be redelivered.");
    hub.webhooks.deliver(delivery);
    return { status: 202, json: {} };
  },
};

function attemptJson({ id, delivery: { guid, event, payload }, at, status, redelivery }: Attempt) {
  const idOf = (part: unknown): number | null => (part as { id: number } | undefined)?.id ?? null;
  const failure = status === 0 ? "failed to connect to host" : `Invalid HTTP Response: ${status}`;
  return {
    id,
    guid,
    delivered_at: timestamp(at),
    redelivery,
    duration: 0.01,
    status: status >= 200 && status < 300 ? "OK" : failure,
    status_code: status,
    event,
    action: payload.action ?? null,
    installation_id: idOf(payload.installation),
    repository_id: idOf(payload.repository),
  };
}
