import { createPostgresBackend, Queue, runMigrations, Worker } from "bullmq";
import { openEmbedded } from "../src/store/embedded.ts";
import { type Backend, QUEUE_NAMES } from "./backend.ts";
import { localBroadcast } from "./broadcast.ts";
import { pglitePool } from "./pglite-pool.ts";

/** The store and the queues in one PGlite database, for a single process. */
export async function openEmbeddedBackend(data: string): Promise<Backend> {
  const database = await openEmbedded(data);
  try {
    const connection = await pglitePool(database.pglite);
    await runMigrations(connection);
    // A job that a killed process had taken would block its own id until it counted as stalled.
    for (const name of QUEUE_NAMES) {
      const queue = new Queue(name, { connection }, createPostgresBackend);
      await queue.obliterate({ force: true });
      await queue.close();
    }
    return {
      database,
      broadcast: localBroadcast(),
      producer: (name) => new Queue(name, { connection }, createPostgresBackend),
      consumer: (name, process, tuning) => new Worker(name, process, { connection, ...tuning }, createPostgresBackend),
      // PGlite has no background process to do these. Without a checkpoint its log would grow until the next start.
      async tidy() {
        for (const chore of ["VACUUM ANALYZE", "CHECKPOINT"]) await database.pglite.exec(chore);
      },
      close: database.close,
    };
  } catch (error) {
    await database.close();
    throw error;
  }
}
