import { createRequire } from "node:module";
import { dirname } from "node:path";
import { type SQL, sql } from "drizzle-orm";
import { type MigrationConfig, readMigrationFiles } from "drizzle-orm/migrator";
import type { PgDatabase, PgQueryResultHKT } from "drizzle-orm/pg-core";
import { schema } from "./schema.ts";

/** Runs queries, inside a transaction or not. */
export type Queries = Omit<PgDatabase<PgQueryResultHKT>, "transaction">;

export interface Database {
  readonly db: Queries;
  transaction<T>(work: (tx: Queries) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** Times are taken from the database, so that workers need not agree on a clock. */
export const NOW = sql`now()`;

export function inSeconds(seconds: number): SQL {
  return sql`now() + make_interval(secs => ${seconds})`;
}

/** The pause after so many failures: a second at first, doubling up to ten minutes. */
export function backoffSeconds(failures: number): number {
  return Math.min(2 ** (failures - 1), 600);
}

export function afterBackoff(failures: number): SQL {
  return inSeconds(backoffSeconds(failures));
}

/** Brings the tables up to date with a driver's migrator, and refuses those that a later release has changed. */
export async function migrateWith(db: Queries, migrate: (config: MigrationConfig) => Promise<void>): Promise<void> {
  const config = {
    migrationsFolder: dirname(dirname(createRequire(import.meta.url).resolve("#root/migrations/meta/_journal.json"))),
    migrationsSchema: schema.schemaName,
    migrationsTable: "migrations",
  };
  await migrate(config);
  if ((await db.$count(sql`${schema}.migrations`)) > readMigrationFiles(config).length) {
    throw new Error("A newer Countersign has migrated this database. Upgrade Countersign, or restore a backup.");
  }
}
