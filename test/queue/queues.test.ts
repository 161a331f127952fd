import { once } from "node:events";
import { Redis } from "ioredis";
import { expect, onTestFinished, test } from "vitest";
import { serverBackends } from "../support/stores.ts";
import { describeOnBoth, describeWithServers, request, start, until } from "./harness.ts";

describeOnBoth("the queues", (storage) => {
  test("admit a thread's events in order, once each, also when one fails at first", async () => {
    const attempts = [];
    const service = await start(await storage(), {
      async admit(trigger, sessions) {
        attempts.push(trigger.request.key);
        if (attempts.length === 1) throw new Error("GitHub is down");
        await sessions.post(trigger.repository, trigger.request);
      },
    });
    for (const key of ["a", "b", "a", "c"]) expect(await service.send(request(key), { id: key })).toBe(200);
    await service.idle();
    await service.send(request("a"), { id: "a" });
    await service.send(request("b"), { id: "b-again" });
    await service.idle();
    expect(attempts).toEqual(["a", "a", "b", "c", "b"]);
    expect(service.done).toEqual(["a", "b", "c"]);
  });

  test("retry a session that failed, and wake it when it asked", async () => {
    const visits = [];
    let wakeAt: Date;
    const service = await start(await storage(), {
      async attend({ inbox }) {
        visits.push(new Date());
        await inbox.pending();
        if (visits.length === 1) throw new Error("The disk is full");
        if (visits.length > 2) return {};
        wakeAt = new Date(Date.now() + 300);
        return { wakeAt };
      },
    });
    await service.send(request("a"));
    await until(() => expect(visits).toHaveLength(3));
    await service.idle();
    expect(visits).toHaveLength(3);
    expect(visits[2] >= wakeAt).toBe(true);
  });

  test("give a quiet repository its turn ahead of a busy one's backlog", async () => {
    const order = [];
    let admitted = 0;
    const gate = new AbortController();
    const service = await start(
      { ...(await storage()), COUNTERSIGN_CONCURRENCY: "1", COUNTERSIGN_INSTALLATION_CONCURRENCY: "9" },
      {
        async admit({ repository, request }, sessions) {
          await sessions.post({ ...repository, id: request.key === "quiet" ? 2 : 1 }, request);
          admitted++;
        },
        async attend({ inbox }) {
          if (!gate.signal.aborted) await once(gate.signal, "abort");
          order.push(...(await inbox.pending()).map(({ key }) => key));
          return {};
        },
      },
    );
    for (let thread = 1; thread <= 8; thread++) await service.send(request(`busy-${thread}`, thread));
    await until(() => expect(admitted).toBe(8));
    await service.send(request("quiet"));
    await until(() => expect(admitted).toBe(9));
    gate.abort();
    await service.idle();
    expect(order).toHaveLength(9);
    expect(order.slice(0, 4)).toContain("quiet");
  });

  test("run several sessions at once, admit meanwhile, and leave them due on closing", async () => {
    const env = { ...(await storage()), COUNTERSIGN_CONCURRENCY: "2" };
    const heard = new Set();
    let running = 0;
    let returned = 0;
    const first = await start(env, {
      async attend({ inbox, signal }) {
        await inbox.pending();
        inbox.watch(async () => {
          for (const { key } of await inbox.pending()) heard.add(key);
        });
        running++;
        await once(signal, "abort");
        await inbox.pending();
        returned++;
        return {};
      },
    });
    for (const thread of [1, 2]) await first.send(request(`task-${thread}`, thread));
    await until(() => expect(running).toBe(2));
    await first.send(request("task-3", 3));
    await first.send(request("stop", 1));
    await until(() => expect(heard).toContain("stop"));
    await first.close();
    expect({ running, returned }).toEqual({ running: 2, returned: 2 });

    const second = await start(env);
    await second.idle();
    expect(second.done.sort()).toEqual(["stop", "task-1", "task-2", "task-3"]);
  });
});

describeWithServers("several processes", () => {
  test("start together on an empty database and share the work", async () => {
    const env = await serverBackends();
    const [web, ...workers] = await Promise.all(["web", "worker", "worker"].map((role) => start(env, {}, role)));
    const keys = Array.from({ length: 30 }, (_, index) => `key-${index}`);
    await Promise.all(keys.map((key, index) => web.send(request(key, 1 + (index % 5)))));
    await web.idle();
    expect(workers.flatMap((worker) => worker.done).sort()).toEqual(keys.sort());
    expect(web.done).toEqual([]);
    expect(await workers[0].send(request("a"))).toBe(404);
  });

  test("lose nothing when Redis loses its jobs", async () => {
    const env = await serverBackends();
    const redis = new Redis(env.REDIS_URL);
    onTestFinished(() => redis.disconnect());
    const prefix = `countersign:${new URL(env.DATABASE_URL).pathname.slice(1)}`;
    const web = await start(env, {}, "web");
    await web.send(request("a"));
    await until(async () => expect(await redis.keys(`${prefix}:events:admit-*`)).toHaveLength(1));
    await web.close();
    await redis.del(await redis.keys(`${prefix}:*`));

    const worker = await start(env, {}, "worker");
    await worker.idle();
    expect(worker.done).toEqual(["a"]);
  });
});
