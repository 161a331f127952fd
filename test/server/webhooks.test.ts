import { once } from "node:events";
import { connect, createServer } from "node:net";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { EVENTS } from "../../src/server/webhooks.ts";
import { deliver, describeWithServers, embeddedStorage, request, start } from "../queue/harness.ts";
import { serverBackends } from "../support/stores.ts";

test("takes signed deliveries of our events, and nothing else", async () => {
  const service = await start(await embeddedStorage());
  const { url, send } = service;
  const bad = request("bad");
  expect(await send(bad, { secret: "development" })).toBe(401);
  expect(await send(bad, { headers: { "x-hub-signature-256": "" } })).toBe(401);
  expect(await send(bad, { headers: { "x-hub-signature-256": "sha256=zz" } })).toBe(401);
  expect(await send(bad, { id: "" })).toBe(400);
  expect(await send(bad, { event: "star" })).toBe(200);
  expect(await send(undefined)).toBe(200);
  expect(await deliver(url, "payload=%7B%7D")).toBe(400);
  expect(await deliver(url, "null")).toBe(400);
  expect(await deliver(url, " ".repeat(26 * 1024 * 1024))).toBe(413);

  for (const event of EVENTS) {
    const spaced = JSON.stringify({ request: request(event, 1, "é😀\0") }, null, 3);
    expect(await deliver(url, spaced, { event })).toBe(200);
  }
  await service.idle();
  expect(service.done).toEqual(EVENTS);
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
});

test("a port that is taken names the setting, and frees the data folder", async () => {
  const other = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void other.close());
  await once(other, "listening");
  const env = await embeddedStorage();
  await expect(start({ ...env, PORT: String(other.address().port) })).rejects.toThrow("Change PORT");
  await start(env);
});

/** A way to one of the test's servers that can be cut. */
async function cable(url) {
  const address = new URL(url);
  const { hostname, port } = address;
  const sockets = new Set();
  let connected = true;
  const server = createServer((near) => {
    if (!connected) return near.destroy();
    const far = connect(Number(port), hostname);
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  address.host = `127.0.0.1:${server.address().port}`;
  return {
    url: address.href,
    cut() {
      connected = false;
      for (const socket of sockets) socket.destroy();
    },
    mend() {
      connected = true;
    },
  };
}

describeWithServers("outages", () => {
  test("a store that hangs gives a 5xx, and the redelivery is handled once", async () => {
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

  test("a store that is down gives a 5xx until it is back", async () => {
    const env = await serverBackends();
    const database = await cable(env.DATABASE_URL);
    const service = await start({ ...env, DATABASE_URL: database.url });
    database.cut();
    expect(await service.send(request("a"))).toBe(503);
    expect((await fetch(`${service.url}/healthz`)).status).toBe(503);
    await expect(start({ ...env, DATABASE_URL: database.url })).rejects.toThrow("Check DATABASE_URL");
    database.mend();
    expect(await service.send(request("b"))).toBe(200);
    await service.idle();
    expect(service.done).toEqual(["b"]);
  });

  test("a delivery taken while Redis is down is handled when it is back", async () => {
    const env = await serverBackends();
    const redis = await cable(env.REDIS_URL);
    const service = await start({ ...env, REDIS_URL: redis.url });
    redis.cut();
    expect(await service.send(request("a"))).toBe(200);
    await expect(start({ ...env, REDIS_URL: redis.url })).rejects.toThrow("Check REDIS_URL");
    redis.mend();
    await service.idle();
    expect(service.done).toEqual(["a"]);
    redis.cut();
    await service.close();
  });
});
