import { once } from "node:events";
import { readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { connect } from "node:net";
import { OpenAPIHono } from "@hono/zod-openapi";
import { eq } from "drizzle-orm";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { localBroadcast } from "../../queue/broadcast.ts";
import { addOverview, overviewSchema } from "../../src/server/api/overview.ts";
import { addStream, STREAM_LIMITS } from "../../src/server/api/stream.ts";
import { expiryOf, sessionLinks } from "../../src/server/links.ts";
import { listen } from "../../src/server/listen.ts";
import { readSettings } from "../../src/server/settings.ts";
import { Session } from "../../src/session/session.ts";
import { backfill } from "../../src/store/backfill.ts";
import { openEmbedded } from "../../src/store/embedded.ts";
import { entries, runs, sessions } from "../../src/store/schema.ts";
import { sqlSessions } from "../../src/store/sessions.ts";
import { createRedactor } from "../../src/transcript/redact.ts";
import { credentials, quiet, repository, request, until } from "../queue/harness.ts";
import { hold } from "../store/leased.ts";
import { preparedDataFolder } from "../support/stores.ts";
import { operator, prepared, range, step, TOKEN, watch } from "./reader.ts";

const env = { ...credentials, COUNTERSIGN_API_TOKEN: TOKEN, COUNTERSIGN_PUBLIC_URL: "https://agent.example.com/" };
const settings = readSettings(env, "all");
let data: string;
let database: Awaited<ReturnType<typeof openEmbedded>>;
let threads = 0;

beforeAll(async () => {
  data = await preparedDataFolder();
  database = await openEmbedded(data);
}, 120_000);
afterEach(() => vi.useRealTimers());
afterAll(async () => {
  await database.close();
  await rm(data, { recursive: true, force: true });
});

/** A new session whose worker announces nothing, and the routes in front of it. */
async function stage(limits = {}, where = repository) {
  const asked = request(`key-${++threads}`, threads);
  await sqlSessions(database, () => {}).post(where, asked);
  const lease = await hold(database);
  await lease.inbox.settle(asked.key);
  const session = await Session.open(lease.journal);
  await session.startRun({ request: asked });

  const api = new OpenAPIHono();
  const closing = new AbortController();
  const broadcast = localBroadcast();
  const parts = { database, broadcast, settings, redactor: createRedactor([]), log: quiet, closing: closing.signal };
  addStream(api, parts, { ...STREAM_LIMITS, pollMs: 30, ...limits });
  addOverview(api, parts);
  const { url, close } = await listen(api, { host: "127.0.0.1", port: 0 });
  onTestFinished(() => closing.abort() ?? close());
  const id = lease.session;
  const link = new URL(await sessionLinks(settings, database.db).url(id)).searchParams.get("link");
  const overview = async () => overviewSchema.parse(await (await fetch(`${url}/api/overview`)).json());
  return { id, session, link, url, broadcast, overview, events: `${url}/api/sessions/${id}/events` };
}

test("replays in order, goes on from the last id, beats, and misses nothing that went unannounced", async () => {
  const { session, events, url } = await stage({ heartbeatMs: 50 });
  await session.record(...range(2, 250).map((n) => ({ type: "notice", text: `line\n\nid: ${n}\0` })));
  const [whole, after, resumed] = await Promise.all([
    watch(events, operator),
    watch(`${events}?after=240`, operator),
    watch(`${events}?after=3`, { ...operator, "last-event-id": "249" }),
  ]);
  await until(() => expect(resumed.heartbeats).toBeGreaterThan(1));
  await session.record({
    type: "message",
    text: "see",
    attachments: [{ name: "a", mediaType: "image/png", base64: "QQ==" }],
  });
  await until(() => expect([whole.ids, after.ids, resumed.ids]).toEqual([range(1, 251), range(241, 251), [250, 251]]));
  expect(whole.entries[1].text).toBe("line\n\nid: 2\0");
  expect(whole.entries[250].attachments).toEqual([{ name: "a", mediaType: "image/png" }]);

  for (const bad of ["-1", "1.5", "x", "99999999999"]) {
    expect((await watch(events, { ...operator, "last-event-id": bad })).status).toBe(400);
  }
  expect((await watch(`${url}/api/sessions/none/events`, operator)).status).toBe(404);
});

test("once the gate has withheld a file, a link replays an outline, even from pages before or after", async () => {
  const { session, events, link } = await stage();
  const write = (input) => [
    step("", 0, [{ type: "call", id: "c", tool: "write", input }]),
    { type: "call.finished", call: "c", ms: 1, status: "completed", title: "locked.txt", output: input },
  ];
  await session.record(...write("first draft"), ...range(1, 150).map(() => ({ type: "notice", text: "" })));
  await session.record({ type: "change.gated", withheld: [{ path: "locked.txt", reason: "denied" }] });
  await session.startRun({});
  await session.record(...write("second draft"));
  const addresses = [`${events}?link=${link}`, `${events}?link=${link}&after=${session.position - 2}`];
  const readers = await Promise.all([...addresses.map((address) => watch(address)), watch(events, operator)]);
  await until(() => expect(readers.map(({ ids }) => ids.at(-1))).toEqual(Array(3).fill(session.position)));
  expect(readers[0].ids).toEqual(range(1, session.position));
  expect(readers.map(({ raw }) => /first draft.*second draft/s.test(raw))).toEqual([false, false, true]);
  expect(readers[0].raw + readers[1].raw).not.toContain("draft");
});

test("an outline waits at an ask until a comment shows it, and never shows one that was not posted", async () => {
  const { session, events, link } = await stage({ heartbeatMs: 30 });
  const ask = (id) => ({ type: "ask.opened", ask: { id, kind: "call", items: [], shown: { text: `call ${id}` } } });
  await session.record(prepared("branch"), ask("one"), ask("two"));
  const seen = await watch(`${events}?link=${link}`);
  await until(() => expect(seen.heartbeats).toBeGreaterThan(0));
  expect(seen.ids).toEqual([1, 2]);
  await session.record({ type: "ask.posted", ask: "one", comment: {} }, { type: "ask.answered", ask: "two" });
  await until(() => expect(seen.ids).toEqual(range(1, 6)));
  expect(seen.raw.match(/call \w+/g)).toEqual(["call one"]);
  await session.record({ type: "ask.answered", ask: "one" });
});

test("a link opens its own session until it expires, and then its stream ends", async () => {
  const { events, link } = await stage();
  const other = await stage();
  const [expiry, signature] = link.split(".");
  const forged = [
    `${Number(expiry) + 1}.${signature}`,
    `${expiry}.${"A".repeat(43)}`,
    `0${link}`,
    `${link}=`,
    "é",
    expiry,
  ];
  for (const bad of [other.link, ...forged]) expect((await watch(`${events}?link=${bad}`)).status).toBe(403);
  expect((await watch(events)).status).toBe(401);
  expect(createRedactor([]).text(`(${events}?link=${link})`)).toBe(`(${events}[redacted])`);

  vi.useFakeTimers({ toFake: ["Date"], now: expiryOf(link) - 300 });
  const seen = await watch(`${events}?link=${link}`);
  await until(() => expect(seen.ended).toBe(true));
  expect(seen.status).toBe(200);
  vi.setSystemTime(expiryOf(link));
  expect((await watch(`${events}?link=${link}`)).status).toBe(403);
});

test("a run whose transcript stays on the server ends every link to its session, even one that skips ahead", async () => {
  const { id, session, events, link, broadcast } = await stage({ heartbeatMs: 50 });
  await session.record(prepared("branch"));
  const seen = await watch(`${events}?link=${link}`);
  const ahead = await watch(`${events}?link=${link}&after=5`);
  await until(() => expect(seen.ids).toEqual([1, 2]));
  await session.record({ type: "run.started", run: "second" }, prepared("store"), step("private"));
  await broadcast.publish(id, { position: 5, deltas: [{ type: "text", text: "private" }] });
  await until(() => expect([seen.ended, ahead.ended]).toEqual([true, true]));
  expect(seen.raw + ahead.raw).not.toContain("private");
  expect((await watch(`${events}?link=${link}`)).status).toBe(403);
  expect((await watch(events, operator)).status).toBe(200);
  expect(await sessionLinks(settings, database.db).url(id)).toBe(`https://agent.example.com/sessions/${id}`);
});

test("a crowd is turned away, but not the operator, and whoever leaves makes room", async () => {
  const { events, link } = await stage({ readersOfSession: 1 });
  const first = await watch(`${events}?link=${link}`);
  expect([first.status, (await watch(`${events}?link=${link}`)).status]).toEqual([200, 503]);
  expect((await watch(events, operator)).status).toBe(200);
  first.leave();
  await until(async () => expect((await watch(`${events}?link=${link}`)).status).toBe(200));
});

test("a reader that takes nothing is cut off", async () => {
  const { id, url, events, broadcast } = await stage({ readers: 1, stallMs: 100 });
  const socket = connect(new URL(url).port, "127.0.0.1").on("error", () => {});
  onTestFinished(() => socket.destroy());
  socket.write(`GET ${new URL(events).pathname} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${TOKEN}\r\n\r\n`);
  await once(socket, "readable");
  expect((await watch(events, operator)).status).toBe(503);
  await until(async () => {
    await broadcast.publish(id, { position: 1, deltas: [{ type: "text", text: "x".repeat(500_000) }] });
    expect((await watch(events, operator)).status).toBe(200);
  });
});

test("the overview follows runs, asks and spend", async () => {
  const { id, session, overview } = await stage({}, { ...repository, id: 2, name: "gadgets" });
  const ask = { id: "0123abcd", kind: "call", items: [{ subject: "npm install\0" }], shown: { text: "" } };
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 40 * 86_400_000 });
  await session.record(step("long ago", 4));
  vi.useRealTimers();
  await session.record(step("a"), step("b"), { type: "ask.opened", ask });
  const waiting = await overview();
  const run = { session: id, repository: "example/gadgets", thread: threads, title: "fix it" };
  expect(waiting.runs[0]).toMatchObject({
    ...run,
    installation: 7,
    state: "waiting",
    steps: 3,
    cost: 4.5,
    endedAt: null,
  });
  expect(waiting.asks).toMatchObject([{ ...run, id: ask.id, subject: "npm install\0" }]);
  expect(waiting.spend).toContainEqual({
    repositoryId: 2,
    repository: "example/gadgets",
    today: 0.5,
    month: 0.5,
    total: 4.5,
    unpriced: { today: false, month: false, total: false },
  });

  await session.record({ type: "ask.answered", ask: ask.id, verdict: "approve" });
  expect(await overview()).toMatchObject({
    asks: [],
    runs: expect.arrayContaining([expect.objectContaining({ ...run, state: "working" })]),
  });
  await session.record({ type: "run.ended", outcome: { kind: "cancelled", by: "maintainer" } });
  expect((await overview()).runs[0]).toMatchObject({ state: "working" });
  await session.record({ type: "run.closed" });
  expect((await overview()).runs[0]).toMatchObject({ state: "cancelled", endedAt: expect.any(String) });
});

test("steps without a price are not shown as nothing spent", async () => {
  const { session, overview } = await stage({}, { ...repository, id: 3, name: "gizmos" });
  await session.record({ ...step("a"), cost: undefined });
  const { spend } = await overview();
  expect(spend.find(({ repositoryId }) => repositoryId === 3)).toMatchObject({ today: 0, unpriced: { today: true } });
});

test("runs that were stored without a verdict get theirs from the journal", async () => {
  const { id, session, overview } = await stage();
  const prepared = { type: "run.prepared", model: "m", engine: "none", start: { policy: "p", commit: "c" } };
  const ending = [{ type: "run.ended", outcome: { kind: "finished", summary: "Fixed." } }];
  const checkpoints = ["a", "b"].map((tree) => ({ type: "checkpoint", tree, after: 0 }));
  await session.record(prepared, ...checkpoints, ...ending, { type: "patch.kept", reason: "Refused.", changes: [] });
  await session.record({ type: "run.closed" }, { type: "run.started", run: "next" }, ...ending, { type: "run.closed" });
  await database.db.update(runs).set({ verdict: null }).where(eq(runs.session, id));

  await backfill(database, (same) => same, quiet);
  const rows = (await overview()).runs.filter((row) => row.session === id);
  expect(rows.map(({ state, verdict }) => `${state} ${verdict}`).sort()).toEqual([
    "failed not-pushed",
    "finished finished",
  ]);
});

test("an older session is served once a worker has masked and summarised it, which happens once", async () => {
  const { url, overview } = await stage();
  const lines = readFileSync("test/fixtures/run-v1.jsonl", "utf8").trim().split("\n");
  // The fixture is a transcript, which is kept just before its run is closed.
  lines.push(JSON.stringify({ v: 1, position: lines.length + 1, at: "2026-12-25T21:22:42.000Z", type: "run.closed" }));
  await database.db.insert(sessions).values({ id: "old", repository, length: lines.length, summarised: false });
  await database.db
    .insert(entries)
    .values(lines.map((entry, index) => ({ session: "old", position: index + 1, entry })));
  expect((await watch(`${url}/api/sessions/old/events`, operator)).status).toBe(503);

  const { entries: mask } = createRedactor(["Written."]);
  await Promise.all([backfill(database, mask, quiet), backfill(database, mask, quiet)]);
  expect((await overview()).runs.filter(({ session }) => session === "old")).toMatchObject([
    { state: "finished", steps: 5, thread: 1 },
  ]);
  const seen = await watch(`${url}/api/sessions/old/events`, operator);
  await until(() => expect(seen.ids).toEqual(range(1, lines.length)));
  expect(seen.raw).not.toContain("Written.");
  expect(
    await database.db.select({ entry: entries.entry }).from(entries).where(eq(entries.session, "old")),
  ).toContainEqual({
    entry: expect.stringContaining("Written."),
  });
});
