import { collectDefaultMetrics, Registry } from "prom-client";
import type { Work } from "../../queue/workers.ts";
import { runLog } from "../observe/run-log.ts";
import { runMetrics } from "../observe/run-metrics.ts";
import { storeMetrics } from "../observe/store-metrics.ts";
import { watch } from "../observe/watch.ts";
import type { Log } from "../run/ports.ts";
import { measureBacklog } from "../store/backlog.ts";
import type { Queries } from "../store/database.ts";
import { promptly } from "./deadline.ts";
import type { Settings } from "./settings.ts";

export interface Telemetry {
  /** The same work, with its runs logged, counted and traced. */
  observed(work: Work): Work;
  /** The metrics, in Prometheus's text format. */
  scrape(): Promise<string>;
  close(): Promise<void>;
}

/** Node's own metrics. Their monitors cannot be stopped, so they begin with the first scrape, once for the process. */
let ofProcess: Registry | undefined;

export async function openTelemetry({ role, collector }: Settings, db: Queries, log: Log): Promise<Telemetry> {
  const registry = new Registry();
  const showBacklog = storeMetrics(registry);
  const tracing =
    collector && role !== "web" ? (await import("../observe/tracing.ts")).openTracing(collector, log) : undefined;
  const observers = [runLog(log), runMetrics(registry), ...(tracing ? [tracing.observer] : [])];

  return {
    observed: (work) => ({
      ...work,
      async attend(lease) {
        let stop: (() => void) | undefined;
        try {
          return await work.attend({
            ...lease,
            show(session) {
              lease.show?.(session);
              stop = watch(session, lease, observers, log);
            },
          });
        } finally {
          stop?.();
        }
      },
    }),
    async scrape() {
      if (!ofProcess) {
        ofProcess = new Registry();
        collectDefaultMetrics({ register: ofProcess });
      }
      showBacklog(await promptly(measureBacklog(db)).catch(() => undefined));
      return Registry.merge([registry, ofProcess]).metrics();
    },
    close: async () => tracing?.close(),
  };
}
