import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { describeWithServers, request, start, until } from "../queue/harness.ts";
import { serverBackends } from "../support/stores.ts";
import { scrape } from "./support.ts";

async function probe({ url }, path) {
  const response = await fetch(url + path);
  return [response.status, (await response.json()).status];
}

/** Another address for a server, which can be cut off. */
async function relayTo(address) {
  const url = new URL(address);
  const { hostname, port } = url;
  const sockets = [];
  const relay = createServer((near) => {
    const far = connect(Number(port), hostname);
    for (const socket of [near, far]) sockets.push(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");
  url.host = `127.0.0.1:${relay.address().port}`;
  function cut() {
    relay.close();
    for (const socket of sockets) socket.destroy();
  }
  onTestFinished(cut);
  return { url: url.href, cut };
}

describeWithServers("health", () => {
  test("readiness needs the queue and the store, health only the store, and metrics neither", async () => {
    const { DATABASE_URL, REDIS_URL } = await serverBackends();
    const [store, queue] = await Promise.all([relayTo(DATABASE_URL), relayTo(REDIS_URL)]);
    const web = await start({ DATABASE_URL: store.url, REDIS_URL: queue.url }, {}, "web");
    expect(await probe(web, "/readyz")).toEqual([200, "ok"]);
    await web.send(request("a"));
    const waiting = await scrape(web.url);
    expect(waiting).toMatchObject({ store_up: 1, 'queue_depth{queue="events"}': 1, 'queue_depth{queue="runs"}': 0 });
    expect(waiting['queue_age_seconds{queue="events"}']).toBeGreaterThan(0);

    queue.cut();
    expect(await probe(web, "/readyz")).toEqual([503, "queue unavailable"]);
    expect(await probe(web, "/healthz")).toEqual([200, "ok"]);
    store.cut();
    expect(await probe(web, "/readyz")).toEqual([503, "database unavailable"]);
    expect(await probe(web, "/healthz")).toEqual([503, "database unavailable"]);
    const blind = await scrape(web.url);
    expect(blind.store_up).toBe(0);
    expect(Object.keys(blind).join()).not.toContain("queue_");
  });

  test("a session that is held does not count as waiting, and a worker that hands it over is alive but not ready", async () => {
    let [held, release] = [false, () => {}];
    const released = new Promise((resolve) => (release = () => resolve({})));
    const attend = () => {
      held = true;
      return released;
    };
    const service = await start({ ...(await serverBackends()), COUNTERSIGN_CONCURRENCY: "1" }, { attend });
    onTestFinished(release);
    await service.send(request("a", 1));
    await until(() => expect(held).toBe(true));
    expect(await scrape(service.url)).toMatchObject({ 'queue_age_seconds{queue="runs"}': 0 });
    await service.send(request("b", 2));
    await until(async () => expect(await scrape(service.url)).toMatchObject({ 'queue_depth{queue="runs"}': 1 }));

    const closed = service.close();
    expect(await probe(service, "/readyz")).toEqual([503, "draining"]);
    expect(await probe(service, "/healthz")).toEqual([200, "ok"]);
    release();
    await closed;
  });

  test("without a token set, the metrics are closed", async () => {
    const { url } = await start({ ...(await serverBackends()), COUNTERSIGN_METRICS_TOKEN: "" }, {}, "web");
    for (const headers of [{}, { authorization: "Bearer undefined" }])
      expect((await fetch(`${url}/metrics`, { headers })).status).toBe(401);
  });

  test("with a token set, a worker's metrics need it", async () => {
    const { url } = await start(
      { ...(await serverBackends()), COUNTERSIGN_METRICS_TOKEN: "dummy-token" },
      {},
      "worker",
    );
    const get = (token) => fetch(`${url}/metrics`, { headers: token && { authorization: `Bearer ${token}` } });
    expect([(await get()).status, (await get("another")).status]).toEqual([401, 401]);
    const response = await get("dummy-token");
    expect(response.headers.get("content-type")).toContain("version=0.0.4");
    expect(await response.text()).toContain("process_resident_memory_bytes");
  });
});
