import { drizzle, type NodePgDatabase } from "drizzle-orm/node-postgres";
import { migrate } from "drizzle-orm/node-postgres/migrator";
import pg from "pg";
import type { Log } from "../run/ports.ts";
import { StoreFailure } from "../session/store-failure.ts";
import { type Database, migrateWith } from "./database.ts";

/** A connection that has gone silent, as in a failover, would otherwise keep its place in the pool, and its caller. */
const QUERY_TIMEOUT_MS = 20_000;
/** Opening a connection costs several queries' time, just when a burst of deliveries needs it. */
const IDLE_MS = 5 * 60_000;

/**
 * A worker that freezes inside a transaction must not keep its session's row locked against the next. With a backlog,
 * the planner takes the sweep for work that is worth compiling, which costs far more than it does.
 * These are statements because a pooler refuses them as connection parameters.
 */
const SESSION_SETTINGS = "SET idle_in_transaction_session_timeout = '20s'; SET jit = off";

/** Connects to PostgreSQL and migrates it. Processes that start together take turns. */
export async function openPostgres(url: string, log: Log): Promise<Database & { readonly name: string }> {
  const settings: pg.PoolConfig = {
    connectionString: url,
    application_name: "countersign",
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  };
  // An error event that nobody hears ends the process. The pool repeats those of its idle connections.
  const heard = <Client extends pg.ClientBase>(client: Client): Client =>
    client.on("error", ({ message }) => log.warn({ reason: message }, "Lost a connection to PostgreSQL"));
  // A migration, and the wait for another process's, may take any time.
  const name = await prepare(heard(new pg.Client(settings)));
  const pool = new pg.Pool({
    ...settings,
    query_timeout: QUERY_TIMEOUT_MS,
    idleTimeoutMillis: IDLE_MS,
    onConnect: (client) => heard(client).query(SESSION_SETTINGS),
  });
  pool.on("error", () => {});

  return {
    name,
    db: through(pool),
    // Given the pool, Drizzle would never return a connection on which BEGIN failed.
    async transaction(work) {
      const client = await pool.connect().catch(fail);
      try {
        const result = await through(client).transaction(work);
        client.release();
        return result;
      } catch (error) {
        // Its ROLLBACK may have timed out too, so the connection is not used again.
        client.release(true);
        throw error;
      }
    },
    close: () => pool.end(),
  };
}

/** Drizzle on a client whose failures can be told from all others. It calls nothing but `query`. */
function through(client: pg.Pool | pg.PoolClient): NodePgDatabase {
  const query = (config: pg.QueryConfig, values?: unknown[]): Promise<unknown> =>
    client.query(config, values).catch(fail);
  return drizzle({ client: { query } as pg.Client });
}

function fail(cause: Error): never {
  throw new StoreFailure(cause);
}

/** Migrates the database, and gives its name. */
async function prepare(client: pg.Client): Promise<string> {
  await client.connect().catch((cause: NodeJS.ErrnoException) => {
    throw new Error(`Cannot connect to PostgreSQL (${cause.message || cause.code}). Check DATABASE_URL.`, { cause });
  });
  try {
    await client.query(SESSION_SETTINGS);
    const { rows } = await client.query("SELECT current_database() AS name, pg_advisory_lock(hashtext('countersign'))");
    const db = drizzle(client);
    await migrateWith(db, (config) => migrate(db, config));
    return rows[0].name;
  } finally {
    // Ending the connection is what frees the lock.
    await client.end();
  }
}
