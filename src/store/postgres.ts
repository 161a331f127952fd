import { drizzle } from "drizzle-orm/node-postgres";
import { migrate } from "drizzle-orm/node-postgres/migrator";
import pg from "pg";
import type { Log } from "../run/ports.ts";
import { type Database, migrateWith } from "./database.ts";

/** Connects to PostgreSQL and migrates it. Processes that start together take turns. */
export async function openPostgres(url: string, log: Log): Promise<Database & { readonly name: string }> {
  const pool = new pg.Pool({
    connectionString: url,
    application_name: "countersign",
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    // A worker that freezes inside a transaction must not keep its session's row locked against the next.
    idle_in_transaction_session_timeout: 20_000,
  });
  // An error event that nobody hears ends the process. The pool repeats those of its idle connections.
  pool.on("error", () => {});
  pool.on("connect", (client) =>
    client.on("error", ({ message }) => log.warn({ reason: message }, "Lost a connection to PostgreSQL")),
  );

  try {
    const name = await prepare(pool);
    return {
      name,
      db: drizzle(pool),
      // Given the pool, Drizzle would never return a connection on which BEGIN failed.
      async transaction(work) {
        const client = await pool.connect();
        try {
          return await drizzle(client).transaction(work);
        } finally {
          client.release();
        }
      },
      close: () => pool.end(),
    };
  } catch (error) {
    await pool.end();
    throw error;
  }
}

/** Migrates the database, and gives its name. */
async function prepare(pool: pg.Pool): Promise<string> {
  const client = await pool.connect().catch((cause: NodeJS.ErrnoException) => {
    throw new Error(`Cannot connect to PostgreSQL (${cause.message || cause.code}). Check DATABASE_URL.`, { cause });
  });
  try {
    const { rows } = await client.query("SELECT current_database() AS name, pg_advisory_lock(hashtext('countersign'))");
    const db = drizzle(client);
    await migrateWith(db, (config) => migrate(db, config));
    return rows[0].name;
  } finally {
    // Ending the connection is what frees the lock.
    client.release(true);
  }
}
