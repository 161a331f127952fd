import type { HookLog } from "../github/hook-log.ts";
import type { Log } from "../run/ports.ts";
import type { Database } from "../store/database.ts";
import { startRedelivery } from "./redelivery.ts";

export interface UpkeepParts {
  readonly role: "all" | "web" | "worker";
  readonly database: Database;
  readonly hooks?: HookLog;
  readonly events: readonly string[];
  readonly redeliverSeconds: number;
  readonly log: Log;
}

export interface Upkeep {
  /** For `catch`, when a delivery could not be stored. */
  missed(error: unknown): never;
  close(): Promise<void>;
}

/** Starts the sweeps that the role calls for. */
export async function startUpkeep(parts: UpkeepParts): Promise<Upkeep> {
  const { role, database, hooks, events, redeliverSeconds: everySeconds, log } = parts;
  // Only a process that takes webhooks knows that someone is there to take them.
  const redelivery =
    role !== "worker" && hooks && everySeconds > 0
      ? startRedelivery({ db: database.db, hooks, events, everySeconds, log })
      : undefined;
  return {
    missed(error) {
      redelivery?.soon();
      throw error;
    },
    close: async () => redelivery?.close(),
  };
}
