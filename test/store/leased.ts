import { EventEmitter } from "node:events";
import { onTestFinished } from "vitest";
import { openEmbedded } from "../../src/store/embedded.ts";
import { withLease } from "../../src/store/leases.ts";
import { openPostgres } from "../../src/store/postgres.ts";
import { dueSessions } from "../../src/store/turns.ts";
import { quiet } from "../queue/harness.ts";

export async function openDatabase(env) {
  const database = await (env.DATABASE_URL
    ? openPostgres(env.DATABASE_URL, quiet)
    : openEmbedded(env.COUNTERSIGN_DATA));
  onTestFinished(() => database.close());
  return database;
}

/** Leases the session that has been due longest, until `release` or the end of the test. */
export async function hold(database) {
  const [due] = await dueSessions(database.db, 1);
  const holder = { arrivals: new EventEmitter(), shutdown: new AbortController().signal, log: quiet };
  return new Promise((leased, failed) => {
    const attended = withLease(database, due, holder, (lease) => {
      return new Promise((leave) => leased({ ...lease, release: (result = {}) => leave(result) ?? attended }));
    });
    attended.catch(failed);
  }).then((lease) => {
    onTestFinished(() => lease.release());
    return lease;
  });
}

export function notice(position, text = "hello") {
  return { v: 1, position, at: "2026-12-25T12:00:00.000Z", type: "notice", text };
}
