// The tables as queries see them. The files in migrations/ create them, with their keys and indexes.
import { sql } from "drizzle-orm";
import {
  bigint,
  boolean,
  customType,
  date,
  doublePrecision,
  integer,
  pgSchema,
  text,
  timestamp,
} from "drizzle-orm/pg-core";
import type { RepositoryRef, Trigger } from "../github/types.ts";
import type { Request } from "../session/request.ts";
import type { VerdictKind } from "../session/verdict.ts";
import type { RunState, WaitingAsk } from "./run-summary.ts";

/** A trigger that is worth storing. */
export type Actionable = Exclude<Trigger, { kind: "ignore" }>;

/** JSON is kept as text: `jsonb` refuses NUL and lone surrogates, and both occur in comments and tool output. */
export const json = customType<{ data: unknown; driverData: string }>({
  dataType: () => "text",
  toDriver: (value) => JSON.stringify(value),
  fromDriver: (stored) => JSON.parse(stored),
});
const bytea = customType<{ data: Uint8Array }>({ dataType: () => "bytea" });
const zoned = { withTimezone: true } as const;
const numeric = { mode: "number" } as const;

export const schema = pgSchema("countersign");

export const deliveries = schema.table("deliveries", {
  /** GitHub's id, which a redelivery repeats. */
  id: text("id").primaryKey(),
  seq: bigint("seq", numeric).generatedAlwaysAsIdentity(),
  repositoryId: bigint("repository_id", numeric).notNull(),
  thread: integer("thread").notNull(),
  /** Cleared once it is admitted. */
  trigger: json("trigger").$type<Actionable>(),
  attempts: integer("attempts").notNull().default(0),
  /** When the next attempt may begin. Null when there will be none. */
  dueAt: timestamp("due_at", zoned).defaultNow(),
  receivedAt: timestamp("received_at", zoned).notNull().defaultNow(),
  /** Whether its thread goes ahead of the repository's backlog. */
  urgent: boolean("urgent").notNull().default(false),
});

export const sessions = schema.table("sessions", {
  id: text("id").primaryKey(),
  repository: json("repository").$type<RepositoryRef>().notNull(),
  repositoryId: bigint("repository_id", numeric).notNull().generatedAlwaysAs(sql`repository::json ->> 'id'`),
  installation: bigint("installation", numeric).generatedAlwaysAs(sql`repository::json ->> 'installation'`),
  /** How many entries its journal has. */
  length: integer("length").notNull().default(0),
  /** Stays in the past while the session is leased, so that it is due again if its holder dies. */
  wakeAt: timestamp("wake_at", zoned),
  /** How many holders in a row have failed. */
  failures: integer("failures").notNull().default(0),
  /** Counts the leases given out. Only the latest may write. */
  epoch: integer("epoch").notNull().default(0),
  leasedUntil: timestamp("leased_until", zoned),
  /** Whether its lease, until that expires, counts against the limits on concurrency. */
  working: boolean("working").notNull().default(false),
  /** When it was last given such a lease. */
  servedAt: timestamp("served_at", zoned),
  /** Whether it has work half done, which goes before work that has not begun. */
  resuming: boolean("resuming").notNull().default(false),
  /** Whether a `stop` or a verdict waits to be heard. */
  urgent: boolean("urgent").notNull().default(false),
  /** False for a session that is older than `runs` and `entries.masked`, until a worker has filled them in. */
  summarised: boolean("summarised").notNull().default(true),
  createdAt: timestamp("created_at", zoned).notNull().defaultNow(),
});

export const threads = schema.table("threads", {
  repositoryId: bigint("repository_id", numeric).notNull(),
  number: integer("number").notNull(),
  session: text("session").notNull(),
});

export const inbox = schema.table("inbox", {
  repositoryId: bigint("repository_id", numeric).notNull(),
  key: text("key").notNull(),
  /** Drawn while the session's row is locked, so within a session it is the order of commits. */
  seq: bigint("seq", numeric).generatedAlwaysAsIdentity(),
  session: text("session").notNull(),
  request: json("request").$type<Request>().notNull(),
  settledAt: timestamp("settled_at", zoned),
});

export const entries = schema.table("entries", {
  session: text("session").notNull(),
  position: integer("position").notNull(),
  entry: text("entry").notNull(),
  /** The entry with its secrets masked, if it has any. A web process need not know them, and so could not do it. */
  masked: text("masked"),
});

/** A view of the journals, kept as they grow. `RunSummary` explains the columns. */
export const runs = schema.table("runs", {
  session: text("session").notNull(),
  position: integer("position").notNull(),
  run: text("run").notNull(),
  repositoryId: bigint("repository_id", numeric).notNull(),
  /** As owner/name. */
  repository: text("repository").notNull(),
  installation: bigint("installation", numeric),
  thread: integer("thread"),
  intent: text("intent"),
  title: json("title").$type<string>().notNull(),
  state: text("state").$type<RunState>().notNull(),
  verdict: text("verdict").$type<VerdictKind>(),
  startedAt: timestamp("started_at", zoned).notNull(),
  updatedAt: timestamp("updated_at", zoned).notNull(),
  endedAt: timestamp("ended_at", zoned),
  steps: integer("steps").notNull(),
  cost: doublePrecision("cost").notNull(),
  unpriced: boolean("unpriced").notNull(),
  asks: json("asks").$type<readonly WaitingAsk[]>().notNull(),
  withholds: boolean("withholds").notNull(),
  confidential: boolean("confidential").notNull(),
});

/** US dollars by day in UTC. Each session has its own rows, so that workers never wait for each other. */
export const spend = schema.table("spend", {
  day: date("day").notNull(),
  session: text("session").notNull(),
  repositoryId: bigint("repository_id", numeric).notNull(),
  repository: text("repository").notNull(),
  installation: bigint("installation", numeric),
  cost: doublePrecision("cost").notNull(),
  /** Whether `cost` leaves out a call whose price is unknown. */
  unpriced: boolean("unpriced").notNull().default(false),
});

export const blobs = schema.table("blobs", {
  session: text("session").notNull(),
  name: text("name").notNull(),
  bytes: bytea("bytes").notNull(),
});

/** What GitHub has told any worker to wait for. */
export const holds = schema.table("holds", {
  scope: text("scope").notNull(),
  name: text("name").notNull(),
  until: timestamp("until", zoned).notNull(),
});

/** The last hour's uses of whatever has a quota: an installation's writes, a person's requests. */
export const uses = schema.table("uses", {
  scope: text("scope").notNull(),
  key: text("key").notNull(),
  at: timestamp("at", zoned).notNull().defaultNow(),
});
