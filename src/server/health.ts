import { sql } from "drizzle-orm";
import { Hono } from "hono";
import { Registry } from "prom-client";
import type { Backend } from "../../queue/backend.ts";
import { isOperator } from "./api/auth.ts";
import { promptly } from "./deadline.ts";

export interface HealthParts {
  readonly backend: Backend;
  readonly draining: AbortSignal;
  readonly metricsToken: string | undefined;
  scrape(): Promise<string>;
}

/** What every role serves. No answer gives a failure's cause, which could name an address: that is for the log. */
export function healthRoutes({ backend, draining, metricsToken, scrape }: HealthParts): Hono {
  const storeAnswers = (): Promise<boolean> => answers(backend.database.db.execute(sql`SELECT 1`));

  return new Hono()
    .get("/healthz", async (c) =>
      (await storeAnswers()) ? c.json({ status: "ok" }) : c.json({ status: "database unavailable" }, 503),
    )
    .get("/readyz", async (c) => {
      if (draining.aborted) return c.json({ status: "draining" }, 503);
      const [store, queue] = await Promise.all([storeAnswers(), backend.ping && answers(backend.ping())]);
      if (!store) return c.json({ status: "database unavailable" }, 503);
      return queue === false ? c.json({ status: "queue unavailable" }, 503) : c.json({ status: "ok" });
    })
    .get("/metrics", async (c) => {
      if (!isOperator({ apiToken: metricsToken }, c.req.header("authorization"))) {
        const advice = "Send COUNTERSIGN_METRICS_TOKEN as a bearer token. Without one set, the metrics are closed.\n";
        return c.text(advice, 401, { "www-authenticate": "Bearer" });
      }
      return c.body(await scrape(), 200, { "content-type": Registry.PROMETHEUS_CONTENT_TYPE });
    });
}

function answers(question: PromiseLike<unknown>): Promise<boolean> {
  return promptly(question).then(
    () => true,
    () => false,
  );
}
