import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { openPostgres } from "../../src/store/postgres.ts";
import { describeWithServers, quiet, request, start, until } from "../queue/harness.ts";
import { cable } from "../support/cable.ts";
import { serverBackends } from "../support/stores.ts";

const GITHUB_WAITS_MS = 10_000;
/** More than the pool has connections. */
const CROWD = Array.from({ length: 15 }, (_, index) => `request-${index}`);

describeWithServers("outages", () => {
  test("a query that waits for a lock gives a 5xx, and the redelivery is handled once", async () => {
    const env = await serverBackends();
    const service = await start(env);
    const blocker = new pg.Client(env.DATABASE_URL);
    await blocker.connect();
    await blocker.query("BEGIN; LOCK countersign.deliveries");
    expect(await service.send(request("a"), { id: "a" }).finally(() => blocker.end())).toBe(503);
    expect(await service.send(request("a"), { id: "a" })).toBe(200);
    await service.idle();
    expect(service.done).toEqual(["a"]);
  });

  test.each([
    ["drops its connections and refuses new ones", "refuse"],
    ["goes silent, and never answers on its old connections", "silence"],
  ])("a store that %s gives a 5xx until it is back", async (_, fault) => {
    const env = await serverBackends();
    const database = await cable(env.DATABASE_URL);
    const service = await start({ ...env, DATABASE_URL: database.url });
    const health = async () => (await fetch(`${service.url}/healthz`)).status;
    const sendAll = (keys) => Promise.all(keys.map((key) => service.send(request(key), { id: key })));
    // This fills the pool with connections that are about to fail.
    const early = CROWD.map((key) => `early-${key}`);
    expect(await sendAll(early)).toEqual(early.map(() => 200));
    await service.idle();

    await database[fault]();
    const gaveUp = sleep(GITHUB_WAITS_MS, "GitHub has given up", { ref: false });
    expect(await Promise.race([Promise.all([sendAll(CROWD), health()]), gaveUp])).toEqual([CROWD.map(() => 503), 503]);

    await database.mend();
    await until(async () => expect(await health()).toBe(200));
    await until(async () => expect(await sendAll([...early, ...CROWD])).not.toContain(503));
    await service.idle();
    expect(service.done.toSorted()).toEqual([...early, ...CROWD].sort());
  });

  test("a connection that went silent in a transaction is not used again", async () => {
    const database = await cable((await serverBackends()).DATABASE_URL);
    const { db, transaction, close } = await openPostgres(`${database.url}?query_timeout=1000`, quiet);
    onTestFinished(close);
    const stuck = transaction(async (tx) => {
      database.silence();
      await tx.execute("SELECT 1");
    });
    await expect(stuck).rejects.toThrow();
    await database.mend();
    expect((await db.execute("SELECT 1 AS one")).rows).toEqual([{ one: 1 }]);
  });

  test("a store that is down at the start names the setting", async () => {
    const env = await serverBackends();
    const database = await cable(env.DATABASE_URL);
    database.cut();
    await expect(start({ ...env, DATABASE_URL: database.url })).rejects.toThrow("Check DATABASE_URL");
  });

  test("a delivery taken while Redis is down is handled when it is back", async () => {
    const env = await serverBackends();
    const redis = await cable(env.REDIS_URL);
    const service = await start({ ...env, REDIS_URL: redis.url });
    redis.cut();
    expect(await service.send(request("a"))).toBe(200);
    await expect(start({ ...env, REDIS_URL: redis.url })).rejects.toThrow("Check REDIS_URL");
    await redis.mend();
    await service.idle();
    expect(service.done).toEqual(["a"]);
    redis.cut();
    await service.close();
  });
});
