import { EventEmitter } from "node:events";
import { eq, sql } from "drizzle-orm";
import { expect, test } from "vitest";
import { attemptDelivery, dueDeliveries, resumeDeliveries, storeDelivery } from "../../src/store/deliveries.ts";
import { withLease } from "../../src/store/leases.ts";
import { sessions } from "../../src/store/schema.ts";
import { dueSessions } from "../../src/store/turns.ts";
import { describeWithServers, quiet, repository, request, until } from "../queue/harness.ts";
import { serverBackends } from "../support/stores.ts";
import { hold, openDatabase } from "./leased.ts";

/** Due sessions named `<repository>-<n>`, each younger than the one before. */
function backlog(db, id, installation, count, since) {
  const rows = Array.from({ length: count }, (_, n) => ({
    id: `${id}-${n}`,
    repository: { ...repository, id, installation },
    wakeAt: new Date(since + n),
  }));
  return db.insert(sessions).values(rows);
}

describeWithServers("turns", () => {
  const open = async () => openDatabase(await serverBackends());

  test("go round the repositories, however old a backlog is, and first to a dead worker's session", async () => {
    const database = await open();
    const { db } = database;
    await backlog(db, 1, 7, 500, 0);
    await backlog(db, 2, 7, 500, 1_000);
    await backlog(db, 3, 7, 1, 2_000);
    const served = [];
    for (let turn = 0; turn < 5; turn++) {
      const lease = await hold(database);
      served.push(lease.session);
      await lease.release();
    }
    expect(served).toEqual(["1-0", "2-0", "3-0", "1-1", "2-1"]);

    const dead = await hold(database);
    expect(await dueSessions(db, 64, { installation: 1 })).toEqual([]);
    expect(await dueSessions(db, 64, { repository: 1 })).toMatchObject([{ id: "2-2" }]);
    await db.update(sessions).set({ leasedUntil: sql`now()`, wakeAt: sql`now()` }).where(eq(sessions.id, dead.session));
    expect(await dueSessions(db, 64, { installation: 1 })).toEqual([{ id: dead.session, epoch: 1, resuming: true }]);
  });

  test("keep to each share when all sessions are claimed at once", async () => {
    const database = await open();
    const installations = { 1: 7, 2: 7, 3: 7, 4: 8 };
    for (const [id, installation] of Object.entries(installations))
      await backlog(database.db, +id, installation, 10, 0);
    const shares = { repository: 2, installation: 5 };
    const holder = { arrivals: new EventEmitter(), shutdown: new AbortController().signal, log: quiet, shares };
    const held = [];
    let refused = 0;
    const all = await database.db.select({ id: sessions.id, epoch: sessions.epoch }).from(sessions);
    const claims = all.map((due) =>
      withLease(database, due, holder, (lease) => new Promise((leave) => held.push({ ...lease, leave }))).then(
        () => refused++,
      ),
    );
    await until(() => expect(held.length + refused).toBe(40));
    const counts = [1, 2, 3, 4].map((id) => held.filter((lease) => lease.repository.id === id).length);
    for (const { leave } of held) leave({});
    await Promise.all(claims);
    expect([counts.slice(0, 3).sort(), counts[3]]).toEqual([[1, 2, 2], 2]);
  });

  test("put another repository's delivery, and a thread that says stop, before a backlog", async () => {
    const { db } = await open();
    const store = (id, thread, intent = "task") => {
      const key = `${id}-${thread}-${intent}`;
      const trigger = { repository: { ...repository, id }, request: { ...request(key, thread), intent } };
      return storeDelivery(db, key, { kind: "request", ...trigger });
    };
    for (let thread = 1; thread <= 100; thread++) await store(1, thread);
    await store(1, 90, "stop");
    await store(2, 1);
    const next = async (limit) => (await dueDeliveries(db, limit)).map(({ seq }) => seq);
    expect(await next(4)).toEqual([90, 102, 1, 2]);
    expect(await next(1)).toEqual([90, 102]);

    // The first attempt is overtaken, as when its worker is paused.
    const slow = attemptDelivery(db, { seq: 90, attempts: 0 }, async (_, confirm) => {
      await confirm();
      await resumeDeliveries(db);
      await attemptDelivery(db, { seq: 90, attempts: 1 }, async () => {});
      await confirm();
    });
    await expect(slow).rejects.toMatchObject({ cause: { message: expect.stringContaining("no longer holds") } });
    expect(await next(3)).toEqual([101, 102, 1]);
  });
});
