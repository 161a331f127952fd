import { createPrivateKey } from "node:crypto";
import { sql } from "drizzle-orm";
import { sign } from "hono/jwt";
import { expect, onTestFinished, test, vi } from "vitest";
import { postTo } from "../../src/demo/github/webhooks.ts";
import { hookLog } from "../../src/github/api/hook-log.ts";
import { openHttp } from "../../src/github/api/http.ts";
import { storeDelivery } from "../../src/store/deliveries.ts";
import { redeliverFailed, startRedelivery } from "../../src/upkeep/redelivery.ts";
import { inTurn } from "../../src/upkeep/turns.ts";
import { describeOnBoth, quiet, repository, request, start, until } from "../queue/harness.ts";
import { openDatabase } from "../store/leased.ts";
import { startCheckedGitHub } from "../support/fake-github.ts";
import { newStorage } from "./storage.ts";

const LIST = "GET /app/hook/deliveries";

async function stage() {
  const github = await startCheckedGitHub();
  onTestFinished(() => github.close());
  const key = createPrivateKey(github.app.privateKey).export({ type: "pkcs8", format: "pem" });
  const jwt = await sign({ iss: `${github.app.id}`, exp: Math.floor(Date.now() / 1000) + 500 }, key, "RS256");
  const hooks = hookLog(openHttp(github.url, async () => jwt, { timeoutMs: 30_000, backoffMs: 1 }));
  return { github, hooks, webhooks: github.webhooks };
}

describeOnBoth("failed webhooks", (storage) => {
  test("are asked for again, oldest first, until they arrive", async () => {
    const { github, hooks, webhooks } = await stage();
    const { db } = await openDatabase(await storage());
    const parts = { db, hooks, events: ["issue_comment"], everySeconds: 300, log: quiet };
    const issue = github.createRepository().createIssue();
    let heard = [];
    let status = 200;
    webhooks.receiver = async ({ payload }) => {
      heard.push(payload.comment?.body);
      return status;
    };
    async function say(text, answer) {
      status = answer;
      issue.comment(text);
      await webhooks.drained();
      return webhooks.deliveries.at(-1);
    }
    async function round(answer) {
      [heard, status] = [[], answer];
      const signal = new AbortController().signal;
      await inTurn(db, { name: "webhooks", gapSeconds: 0 }, (turn) => redeliverFailed(parts, turn, signal));
      await webhooks.drained();
      return heard;
    }
    const pausesPass = () =>
      db.execute(sql`UPDATE countersign.failed_deliveries SET due_at = due_at - interval '1 day'`);

    await say("first", 503);
    const byHand = await say("repeated by hand", 503);
    const slow = await say("stored too slowly", 0);
    await storeDelivery(db, slow.guid, { kind: "request", repository, request: request("slow") });
    await say("second", 0);
    issue.close();
    const fine = await say("fine", 200);
    for (let count = 0; count < 120; count++) webhooks.deliver(fine);
    webhooks.deliver(byHand);
    await webhooks.drained();
    github.advanceClock(3_600_000);
    await say("later", 200);

    github.failNext(LIST, 502, { times: 4 });
    await expect(round(200)).rejects.toThrow("Server Error");
    expect(await round(503)).toEqual(["first", "second"]);
    expect(await round(200)).toEqual([]);
    await pausesPass();
    expect(await round(200)).toEqual(["first", "second"]);
    await pausesPass();
    const before = github.requests.length;
    expect(await round(200)).toEqual([]);
    expect(github.requests.slice(before).map(({ route }) => route)).toEqual([LIST]);

    await say("too old", 503);
    await round(503);
    github.advanceClock(4 * 24 * 3_600_000);
    for (const asked of [1, 0]) {
      await pausesPass();
      const before = github.requests.length;
      expect(await round(200)).toEqual([]);
      expect(github.requests.slice(before).filter(({ status }) => status === 422)).toHaveLength(asked);
    }
    github.verify();
  });
});

test("a chore is one process's business at a time", async () => {
  const { db } = await openDatabase(await newStorage());
  const take = (gapSeconds, work = async () => {}) => inTurn(db, { name: "chore", gapSeconds }, work);
  await take(0, async (turn) => {
    await turn.keep({ at: 1 });
    expect(await take(0)).toBe(false);
    await db.execute(sql`UPDATE countersign.chores SET held_until = now()`);
    expect(await take(0, async ({ note }) => expect(note).toEqual({ at: 1 }))).toBe(true);
    await expect(turn.keep({ at: 2 })).rejects.toThrow("taken over");
  });
  expect(await take(60)).toBe(false);
  expect(await take(0)).toBe(true);
});

test("a command that was given while the server was down is carried out once it is up", async () => {
  const { github, hooks, webhooks } = await stage();
  webhooks.receiver = async () => 0;
  webhooks.emit("issue_comment", { request: request("missed") });
  await webhooks.drained();
  const env = { ...(await newStorage()), WEBHOOK_SECRET: github.app.webhookSecret, COUNTERSIGN_REDELIVER_SECONDS: "1" };
  const service = await start(env, { surroundings: { hooks, env: {} } });
  webhooks.receiver = postTo(`${service.url}/api/github/webhooks`);
  await until(() => expect(service.done).toEqual(["missed"]));
});

test("the record is read soon after a start, and after the store's outage, without waiting for the interval", async () => {
  const { db } = await openDatabase(await newStorage());
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const page = vi.fn(async () => ({ attempts: [] }));
  const warn = vi.fn();
  const redelivery = startRedelivery({
    db,
    hooks: { page },
    events: [],
    everySeconds: 86_400,
    log: { ...quiet, warn },
  });
  // Each poll moves the clock by its interval, so the day is never reached.
  const shortly = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 });
  const after = async (check) => {
    await shortly(() => {
      vi.advanceTimersByTime(10_000);
      check();
    });
  };
  await after(() => expect(page).toHaveBeenCalledTimes(1));
  await shortly(async () =>
    expect((await db.execute(sql`SELECT held_until FROM countersign.chores`)).rows).toEqual([{ held_until: null }]),
  );

  await db.execute(sql`ALTER TABLE countersign.chores RENAME TO away`);
  redelivery.soon();
  await after(() => expect(warn.mock.calls.length).toBeGreaterThan(1));
  await db.execute(sql`ALTER TABLE countersign.away RENAME TO chores`);
  await after(() => expect(page).toHaveBeenCalledTimes(2));
  await redelivery.close();
});
