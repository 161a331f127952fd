// The tables that only the sweeps use. The files in migrations/ create them.
import { bigint, boolean, integer, text, timestamp } from "drizzle-orm/pg-core";
import { json, schema } from "../store/schema.ts";

const zoned = { withTimezone: true } as const;

/** Work that one process at a time does for all. */
export const chores = schema.table("chores", {
  name: text("name").primaryKey(),
  /** Counts the turns given out. Only the latest may write. */
  turn: integer("turn").notNull().default(0),
  heldUntil: timestamp("held_until", zoned),
  beganAt: timestamp("began_at", zoned),
  /** What one turn leaves for the next. */
  note: json("note"),
});

export const failedDeliveries = schema.table("failed_deliveries", {
  guid: text("guid").primaryKey(),
  /** GitHub's id for one attempt at it, which may be past 2^53. */
  attempt: text("attempt").notNull(),
  failedAt: timestamp("failed_at", zoned).notNull(),
  tries: integer("tries").notNull().default(0),
  /** Null once it has arrived. */
  dueAt: timestamp("due_at", zoned).defaultNow(),
});

export interface Named {
  readonly id: number;
  /** As owner/name. */
  readonly name: string;
}

/** Word from GitHub that the App has lost repositories, until their rows are gone. */
export const uninstalls = schema.table("uninstalls", {
  /** The delivery's. */
  id: text("id").primaryKey(),
  installation: bigint("installation", { mode: "number" }).notNull(),
  /** Whether the installation itself is deleted. */
  whole: boolean("whole").notNull(),
  repositories: json("repositories").$type<readonly Named[]>().notNull(),
  receivedAt: timestamp("received_at", zoned).notNull().defaultNow(),
});

/** Tells each worker what to clear from its disk. A repository has a row for each name that it had. */
export const removedRepositories = schema.table("removed_repositories", {
  id: bigint("id", { mode: "number" }).notNull(),
  name: text("name").notNull(),
  removedAt: timestamp("removed_at", zoned).notNull().defaultNow(),
});

/** One row, with a random id. */
export const deployment = schema.table("deployment", { id: text("id").notNull() });
