import { Gauge, type Registry } from "prom-client";
import type { Backlog } from "../store/backlog.ts";

/** Gauges of the whole installation. Given no backlog they are left out, since a stale or zero age would reassure. */
export function storeMetrics(registry: Registry): (backlog: Backlog | undefined) => void {
  const gauge = (name: string, help: string, labelNames: string[] = []): Gauge =>
    new Gauge({ name: `countersign_${name}`, help, labelNames, registers: [registry] });
  const up = gauge("store_up", "Whether the database answered this scrape");
  const depth = gauge("queue_depth", "Deliveries not yet handled, and sessions that wait for a worker", ["queue"]);
  const age = gauge("queue_age_seconds", "How long the oldest of them has waited", ["queue"]);

  return (backlog) => {
    up.set(backlog ? 1 : 0);
    depth.reset();
    age.reset();
    for (const { queue, count, seconds } of backlog ?? []) {
      depth.set({ queue }, count);
      age.set({ queue }, seconds);
    }
  };
}
