import { setTimeout as sleep } from "node:timers/promises";
import { Probot } from "probot";
import type { Backend } from "../../queue/backend.ts";
import { relay } from "../../queue/relay.ts";
import { startSweep } from "../../queue/sweep.ts";
import { startWorkers, type Work } from "../../queue/workers.ts";
import type { Trigger } from "../github/types.ts";
import type { Log } from "../run/ports.ts";
import { backfill } from "../store/backfill.ts";
import { hasBacklog } from "../store/backlog.ts";
import type { Database } from "../store/database.ts";
import { storeDelivery } from "../store/deliveries.ts";
import { createRedactor, type Redactor } from "../transcript/redact.ts";
import { parseUninstall } from "../upkeep/uninstall.ts";
import { type Surroundings, startUpkeep, type Upkeep } from "../upkeep/upkeep.ts";
import { apiRoutes } from "./api/routes.ts";
import { promptly } from "./deadline.ts";
import { healthRoutes } from "./health.ts";
import { sessionLinks } from "./links.ts";
import { listen } from "./listen.ts";
import { credentialsOf, openLog } from "./log.ts";
import { pageRoutes } from "./pages.ts";
import { openRegistration } from "./registration.ts";
import type { Settings } from "./settings.ts";
import { openTelemetry } from "./telemetry.ts";
import { HEARD_EVENTS, webhookRoutes } from "./webhooks.ts";

const IDLE_POLL_MS = 25;

export interface Handlers extends Work {
  /** Pure: what a delivery means. An `ignore` is not stored. */
  parse(name: string, payload: unknown): Trigger;
  /** Without them nothing is swept but the queues. */
  readonly surroundings?: Surroundings;
}

export interface Service {
  readonly url: string;
  /** Until there is an App: the address that registers one. It holds a token, so it is only for the console. */
  readonly registration?: string;
  /** Resolves when no delivery or session is due, active or waiting to be retried, in any process. */
  idle(): Promise<void>;
  /** Takes no more work, and hands each session over after its calls under way. Waits for the grace period at most. */
  drain(): Promise<void>;
  /** Aborts the leases' signals, waits for the handlers to return, and leaves interrupted sessions due. */
  close(): Promise<void>;
}

/**
 * Starts the parts that the role calls for or, without App credentials, only the registration.
 * The log and the API mask `secrets` as well as the credentials in the settings.
 */
export async function startService(
  settings: Settings,
  makeHandlers: (probot: Probot, database: () => Database) => Promise<Handlers>,
  secrets: readonly string[] = [],
): Promise<Service> {
  const { app, role, concurrency } = settings;
  if (!app) {
    const { routes, path } = await openRegistration(settings);
    const listener = await listen(routes, settings);
    const registration = (settings.publicUrl ?? listener.url) + path;
    return { ...listener, registration, idle: async () => {}, drain: async () => {} };
  }

  const probot = await new Probot({
    appId: app.id,
    privateKey: app.privateKey,
    secret: app.webhookSecret,
    baseUrl: settings.githubApiUrl,
    log: await openLog(settings, secrets),
  }).ready();
  const { log } = probot;
  const handlers = await makeHandlers(probot, () => backend.database);
  const redactor = createRedactor(secrets);
  const backend: Backend = await openBackend(settings, log);
  const { db } = backend.database;
  if (role !== "web") await backfill(backend.database, redactor.entries, log).catch(after(backend.close));
  const telemetry = await openTelemetry(settings, db, log).catch(after(backend.close));
  const { surroundings } = handlers;
  const upkeep =
    surroundings &&
    (await startUpkeep({ ...settings, ...surroundings, database: backend.database, events: HEARD_EVENTS, log }).catch(
      after(backend.close),
    ));
  const sweep = startSweep(backend, log, { shares: settings.shares, regular: role !== "web" });
  const closeStorage = (): Promise<void> => Promise.resolve(upkeep?.close()).then(sweep.close).finally(backend.close);

  const shutdown = new AbortController();
  const routes = healthRoutes({
    backend,
    draining: shutdown.signal,
    metricsToken: settings.metricsToken,
    scrape: telemetry.scrape,
  });
  if (role !== "worker") {
    const missed = (error: unknown): never => {
      upkeep?.missed();
      throw error;
    };
    const webhooks = webhookRoutes(probot, async ({ id, name, payload }) => {
      const uninstall = parseUninstall(name, payload);
      if (uninstall && upkeep) return promptly(upkeep.uninstall(id, uninstall)).catch(missed);
      const trigger = handlers.parse(name, payload);
      log.debug({ delivery: id, event: name, kind: trigger.kind, reason: trigger.reason }, "Received a delivery");
      if (trigger.kind === "ignore") return;
      await promptly(storeDelivery(db, id, trigger)).catch(missed);
      sweep.nudgeSoon();
    });
    routes.route("/", webhooks);
    routes.route("/", pageRoutes(sessionLinks(settings, db)));
    const redactor = createRedactor([...credentialsOf(settings), ...secrets]);
    routes.route(
      "/",
      apiRoutes({
        database: backend.database,
        redactor,
        settings,
        log,
        posted: sweep.nudge,
        broadcast: backend.broadcast,
        closing: shutdown.signal,
      }),
    );
  }
  const listener = await listen(routes, settings).catch(after(closeStorage));
  const workers =
    role === "web"
      ? undefined
      : startWorkers(backend, watchable(marked(telemetry.observed(handlers), upkeep), backend, settings, redactor), {
          concurrency,
          shares: settings.shares,
          leaseSeconds: settings.leaseSeconds,
          changed: sweep.nudge,
          log,
          mask: redactor.entries,
        });

  let closing: Promise<void> | undefined;
  return {
    url: listener.url,
    async idle() {
      while (!closing && (await hasBacklog(db))) await sleep(IDLE_POLL_MS);
    },
    async drain() {
      shutdown.abort();
      await workers?.drain(settings.graceSeconds * 1000);
    },
    close() {
      shutdown.abort();
      // The listener outlasts the hand-over, so that probes see a process that is draining and not one that has died.
      closing ??= Promise.resolve(workers?.close())
        .finally(() => Promise.all([listener.close(), telemetry.close()]))
        .then(closeStorage);
      return closing;
    },
  };
}

/** For `catch`. Open connections would keep a process that failed to start alive, and its supervisor from trying again. */
function after(close: () => Promise<void>): (error: unknown) => Promise<never> {
  return async (error) => {
    await close();
    throw error;
  };
}

function marked(work: Work, upkeep: Upkeep | undefined): Work {
  return { ...work, attend: (lease) => work.attend({ ...lease, mark: upkeep?.mark(lease) }) };
}

/** Gives each lease the way to the session's watchers, and the link to its page. */
function watchable(work: Work, { broadcast, database }: Backend, settings: Settings, redactor: Redactor): Work {
  const links = sessionLinks(settings, database.db);
  return {
    ...work,
    attend: (lease) =>
      work.attend({
        ...lease,
        show: (session) => relay(session, (news) => broadcast.publish(lease.session, news), redactor, lease.signal),
        pageUrl: settings.publicUrl ? () => links.url(lease.session) : undefined,
      }),
  };
}

async function openBackend({ servers, data }: Settings, log: Log): Promise<Backend> {
  return servers
    ? (await import("../../queue/server-backend.ts")).openServerBackend(servers, log)
    : (await import("../../queue/embedded-backend.ts")).openEmbeddedBackend(data);
}
