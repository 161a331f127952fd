import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { EVENTS } from "../../src/server/webhooks.ts";
import { deliver, embeddedStorage, request, start } from "../queue/harness.ts";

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
