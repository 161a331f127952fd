import { sql } from "drizzle-orm";
import { expect, test, vi } from "vitest";
import {
  attemptDelivery,
  dueDeliveries,
  forgetOldDeliveries,
  resumeDeliveries,
  storeDelivery,
} from "../../src/store/deliveries.ts";
import { deliveries, sessions as sessionRows } from "../../src/store/schema.ts";
import { sqlSessions } from "../../src/store/sessions.ts";
import { dueSessions } from "../../src/store/turns.ts";
import { describeOnBoth, repository, request, until } from "../queue/harness.ts";
import { hold, notice, openDatabase } from "./leased.ts";

describeOnBoth("the store", (storage) => {
  async function open() {
    const database = await openDatabase(await storage());
    const { db } = database;
    return { database, db, sessions: sqlSessions(database, () => {}), due: () => dueSessions(db, 10) };
  }

  test("wakes a session only for requests that its holder never got", async () => {
    const { database, sessions, due } = await open();
    const odd = request("a", 1, "nul \0, lone \udc00");
    await Promise.all([sessions.post(repository, odd), sessions.post(repository, odd)]);
    expect(await due()).toHaveLength(1);

    const first = await hold(database);
    expect(await first.inbox.pending()).toEqual([odd]);
    const heard = vi.fn();
    first.inbox.watch(heard);
    await sessions.post(repository, request("b"));
    await until(() => expect(heard).toHaveBeenCalled());
    expect(await due()).toEqual([]);
    await first.inbox.settle("a");
    await first.release({ wakeAt: new Date(Date.now() + 3_600_000) });

    const second = await hold(database);
    expect(await second.inbox.pending()).toEqual([request("b")]);
    await second.release();
    await sessions.post(repository, odd);
    expect(await due()).toEqual([]);
  });

  test("follows the work to another thread of the same repository", async () => {
    const { database, sessions } = await open();
    await sessions.post(repository, request("a"));
    const lease = await hold(database);
    await lease.journal.append([notice(1)]);
    await lease.follow(2);
    await lease.follow(2);
    await sessions.post(repository, request("b", 2));
    expect((await lease.inbox.pending()).map(({ key }) => key)).toEqual(["a", "b"]);
    expect(await sessions.read(repository, 2)).toEqual([notice(1)]);
    expect(await sessions.read(repository, 3)).toEqual([]);
    expect(await sessions.read({ ...repository, id: 1 }, 2)).toEqual([]);
  });

  test("passes on a lease that expired, and shuts its old holder out", async () => {
    const { database, db, sessions, due } = await open();
    const expire = () => db.update(sessionRows).set({ leasedUntil: sql`now()` });
    await sessions.post(repository, request("a"));
    const silent = await hold(database);
    await expire();
    const writing = await hold(database);
    await expire();
    const current = await hold(database);

    await expect(writing.journal.append([notice(1)])).rejects.toThrow("no longer holds");
    await expect(writing.inbox.settle("a")).rejects.toThrow("no longer holds");
    await expect(writing.follow(2)).rejects.toThrow("no longer holds");
    expect(writing.signal.aborted).toBe(true);
    await writing.release();
    expect(await due()).toEqual([]);

    // Only the heartbeat can tell the first holder, and renew the third.
    await expire();
    await until(() => expect(silent.signal.aborted).toBe(true));
    await until(async () => expect(await due()).toEqual([]));
    await current.journal.append([notice(1)]);
    expect(await current.inbox.pending()).toHaveLength(1);
  });

  test("shuts out a holder that has already written, and stores its text as it was", async () => {
    const { database, db, sessions } = await open();
    await sessions.post(repository, request("a"));
    const old = await hold(database);
    const awkward = notice(2, 'NULL, {"a"}\\ \0 \ud800');
    await old.journal.append([notice(1)]);
    await old.journal.append([awkward, notice(3)]);
    await db.update(sessionRows).set({ leasedUntil: sql`now()` });
    const current = await hold(database);

    await expect(old.journal.append([notice(4)])).rejects.toThrow("no longer holds");
    expect(await current.journal.read()).toEqual([notice(1), awkward, notice(3)]);
  });

  test("lets a thread go on past a delivery that keeps failing, and forgets only handled ones", async () => {
    const { db } = await open();
    for (const key of ["a", "b"]) await storeDelivery(db, key, { kind: "request", repository, request: request(key) });
    for (let attempts = 0; attempts < 5; attempts++) {
      expect(await dueDeliveries(db, 10)).toEqual([{ seq: 1, attempts }]);
      const failing = attemptDelivery(db, { seq: 1, attempts }, () => Promise.reject(new Error("GitHub is down")));
      await expect(failing).rejects.toThrow("will be tried again");
      await resumeDeliveries(db);
    }
    const [, next] = await dueDeliveries(db, 10);
    const admit = vi.fn();
    await Promise.all([attemptDelivery(db, next, admit), attemptDelivery(db, next, admit)]);
    expect(admit).toHaveBeenCalledOnce();

    await forgetOldDeliveries(db);
    expect(await db.$count(deliveries)).toBe(2);
    await db.update(deliveries).set({ receivedAt: new Date(0) });
    await forgetOldDeliveries(db);
    expect(await db.select({ id: deliveries.id }).from(deliveries)).toEqual([{ id: "a" }]);
  });
});
