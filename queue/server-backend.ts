import { once } from "node:events";
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";
import type { Log } from "../src/run/ports.ts";
import { openPostgres } from "../src/store/postgres.ts";
import type { Backend } from "./backend.ts";
import { redisBroadcast } from "./broadcast.ts";

/** The store on PostgreSQL and the queues on Redis, for any number of processes. */
export async function openServerBackend(urls: { database: string; redis: string }, log: Log): Promise<Backend> {
  const database = await openPostgres(urls.database, log);
  // Adding a job fails at once during an outage, since the sweep adds it again. Workers wait the outage out.
  const producing = new Redis(urls.redis, { enableOfflineQueue: false, commandTimeout: 5_000 });
  const consuming = new Redis(urls.redis, { maxRetriesPerRequest: null });
  const listening = new Redis(urls.redis, { maxRetriesPerRequest: null, lazyConnect: true });
  for (const redis of [producing, consuming, listening]) {
    redis.on("error", (error) => log.warn({ reason: reasonOf(error) }, "Cannot reach Redis"));
  }
  const close = async (): Promise<void> => {
    producing.disconnect();
    consuming.disconnect();
    listening.disconnect();
    await database.close();
  };
  await once(producing, "ready").catch(async (error: Error) => {
    await close();
    throw new Error(`Cannot connect to Redis (${reasonOf(error)}). Check REDIS_URL.`);
  });

  // Jobs only point at rows, so installations that share a Redis must not take each other's.
  const prefix = `countersign:${database.name}`;
  return {
    database,
    broadcast: redisBroadcast(producing, listening, prefix),
    ping: () => producing.ping(),
    // A queue whose opening checks meet an outage would stay broken after it. Workers still check the version.
    producer: (name) =>
      new Queue(name, { connection: producing, prefix, skipVersionCheck: true, skipWaitingForReady: true }),
    consumer: (name, process, tuning) => new Worker(name, process, { connection: consuming, prefix, ...tuning }),
    close,
  };
}

/** The error itself is never logged: it carries the command that failed, which may be AUTH with the password. */
function reasonOf({ message, code }: NodeJS.ErrnoException): string | undefined {
  return message || code;
}
