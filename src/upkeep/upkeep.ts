import type { Env } from "../git/command.ts";
import type { HookLog } from "../github/api/hook-log.ts";
import type { Lease, Log } from "../run/ports.ts";
import type { Engine } from "../sandbox/sandbox.ts";
import type { Database } from "../store/database.ts";
import { deploymentId, markOf } from "./marks.ts";
import { sweepMirrors } from "./mirrors.ts";
import { removeOldFiles } from "./old-files.ts";
import { removeOrphans } from "./orphans.ts";
import { startRedelivery } from "./redelivery.ts";
import { type Repeating, repeat } from "./repeat.ts";
import { forgetOldSessions } from "./retention.ts";
import { inTurn } from "./turns.ts";
import { applyUninstalls, forgetUninstalled, type Reaches, storeUninstall, type Uninstall } from "./uninstall.ts";
import { removeUninstalledFiles } from "./uninstalled-files.ts";

const FIRST_MS = 5_000;
/** What goes by age is swept once in so many rounds. */
const ROUNDS = 60;

/** What the sweeps need of GitHub and of the machine. */
export interface Surroundings {
  readonly hooks: HookLog;
  readonly reaches: Reaches;
  readonly containers?: Engine["containers"];
  /** For git. */
  readonly env: Env;
}

export interface UpkeepParts extends Surroundings {
  readonly role: "all" | "web" | "worker";
  readonly database: Database;
  readonly servers?: { readonly database: string };
  readonly data: string;
  readonly events: readonly string[];
  readonly redeliverSeconds: number;
  readonly sweepSeconds: number;
  readonly retentionDays: number;
  readonly log: Log;
}

export interface Upkeep {
  mark(lease: Lease): string;
  /** Resolves once it is durable. */
  uninstall(delivery: string, uninstall: Uninstall): Promise<void>;
  /** Says that a delivery could not be stored. */
  missed(): void;
  close(): Promise<void>;
}

/** Starts the sweeps that the role calls for. Each has its own timer, so that a slow one delays no other. */
export async function startUpkeep(parts: UpkeepParts): Promise<Upkeep> {
  const { role, database, servers, data, hooks, events, redeliverSeconds, sweepSeconds, retentionDays, log } = parts;
  const { db } = database;
  const premises = { db, data, log };
  const address = servers && new URL(servers.database);
  const deployment = await deploymentId(db, address ? address.host + address.pathname : data);

  const sweeps: Pick<Repeating, "close">[] = [];
  function every(rounds: number, name: string, round: (signal: AbortSignal) => Promise<unknown>): Repeating {
    const sweep = repeat({ name, firstMs: FIRST_MS, everyMs: rounds * sweepSeconds * 1000 }, log, round);
    sweeps.push(sweep);
    return sweep;
  }

  const uninstalls = every(1, "uninstalls", () =>
    inTurn(db, { name: "uninstalls", gapSeconds: 0 }, () => applyUninstalls(database, parts.reaches, log)),
  );
  if (role !== "web") {
    every(1, "orphans", () => removeOrphans(premises, deployment, parts.containers));
    every(1, "uninstalled files", () => removeUninstalledFiles(premises));
    every(ROUNDS, "mirrors", (signal) => sweepMirrors(premises, parts.env, signal));
    every(ROUNDS, "old files", () => removeOldFiles(data, retentionDays));
    every(ROUNDS, "old sessions", (signal) =>
      inTurn(db, { name: "sessions", gapSeconds: (ROUNDS * sweepSeconds) / 2 }, async () => {
        await forgetUninstalled(db);
        const sessions = retentionDays > 0 ? await forgetOldSessions(database, retentionDays, signal) : 0;
        if (sessions > 0) log.info({ sessions }, "Removed sessions that are past COUNTERSIGN_RETENTION_DAYS");
      }),
    );
  }
  // Only a process that takes webhooks knows that someone is there to take them.
  const redelivery =
    role !== "worker" && redeliverSeconds > 0
      ? startRedelivery({ db, hooks, events, everySeconds: redeliverSeconds, log })
      : undefined;

  return {
    mark: (lease) => markOf(deployment, lease),
    async uninstall(delivery, uninstall) {
      await storeUninstall(db, delivery, uninstall);
      uninstalls.within(0);
    },
    missed: () => redelivery?.soon(),
    close: async () => void (await Promise.all([redelivery, ...sweeps].map((sweep) => sweep?.close()))),
  };
}
