import { expect, onTestFinished, test, vi } from "vitest";
import { startSweep } from "../../queue/sweep.ts";
import { storeDelivery } from "../../src/store/deliveries.ts";
import { openDatabase } from "../store/leased.ts";
import { embeddedStorage, quiet, repository, request, until } from "./harness.ts";

test("a process without workers enqueues a burst of deliveries in one sweep", async () => {
  const database = await openDatabase(await embeddedStorage());
  const store = (thread) =>
    storeDelivery(database.db, `id-${thread}`, { kind: "request", repository, request: request(`k${thread}`, thread) });
  const addBulk = vi.fn(async () => {});
  const backend = { database, producer: () => ({ addBulk, on() {}, async close() {} }) };
  await store(1);
  const sweep = startSweep(backend, quiet, { shares: {}, regular: false });
  onTestFinished(() => sweep.close());
  await until(() => expect(addBulk).toHaveBeenCalled());

  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  for (const thread of [2, 3, 4]) {
    await store(thread);
    sweep.nudgeSoon();
    await new Promise(setImmediate);
  }
  vi.advanceTimersByTime(1_000);
  vi.useRealTimers();
  await until(() => expect(addBulk.mock.calls.map(([jobs]) => jobs.length)).toEqual([1, 4]));
});
