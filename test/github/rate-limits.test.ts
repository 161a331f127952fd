import { rm } from "node:fs/promises";
import { join } from "node:path";
import { Probot } from "probot";
import { afterAll, afterEach, expect, test } from "vitest";
import { openMirror } from "../../src/git/mirror.ts";
import { RateLimited, throttleIn } from "../../src/github/api/rate-limit.ts";
import { openApp } from "../../src/github/app.ts";
import { openEmbedded } from "../../src/store/embedded.ts";
import { sqlMeters } from "../../src/store/meters.ts";
import { openPostgres } from "../../src/store/postgres.ts";
import { quiet } from "../queue/harness.ts";
import { startCheckedGitHub } from "../support/fake-github.ts";
import { hasServers, preparedDataFolder, serverBackends } from "../support/stores.ts";

const COMMENT = "POST /repos/{owner}/{repo}/issues/{issue_number}/comments";
const MINUTE = 60_000;

const hub = await startCheckedGitHub();
const data = hasServers ? undefined : await preparedDataFolder();
const database = await (data ? openEmbedded(data) : openPostgres((await serverBackends()).DATABASE_URL, quiet));
const meters = sqlMeters(database);
afterEach(() => hub.verify());
afterAll(async () => {
  await Promise.all([hub.close(), database.close()]);
  if (data) await rm(data, { recursive: true, force: true });
});

let owners = 0;

/** A new installation, and its clients in two workers that share only the store. */
async function installation(rates = {}) {
  hub.limits.set(rates);
  const repo = hub.createRepository({ owner: `owner-${++owners}` });
  const worker = async () => {
    const probot = new Probot({ appId: hub.app.id, privateKey: hub.app.privateKey, logLevel: "fatal" });
    return (await openApp(probot, hub.url, () => meters)).connect(repo);
  };
  const issue = repo.createIssue();
  const say = (github, key, body, courtesy = false) =>
    github.ensureComment({ thread: issue.number }, { key, body, courtesy });
  return { one: await worker(), other: await worker(), repo, issue, say, scope: `installation/${repo.installation}` };
}

const minutesOf = (attempt) =>
  attempt.then(
    () => "sent",
    (error) => (error instanceof RateLimited ? Math.round((error.until - Date.now()) / MINUTE) : error),
  );

test("progress stops near the primary limit, and at the limit no worker sends anything", async () => {
  const { one, other, issue, say } = await installation({ core: 20 });
  await say(one, "run", "Working", true);
  for (let left = 18; left > 3; left--) await other.repository();
  expect(await minutesOf(say(one, "run", "Still working", true))).toBe(60);
  await say(one, "run", "Done");
  expect(issue.replies()).toEqual([expect.stringContaining("Done")]);

  await one.repository();
  await one.repository();
  expect(await minutesOf(other.repository())).toBe(60);
  expect(hub.limits.refused).toEqual([]);
  expect(await (await installation()).one.repository()).toBeDefined();
});

test("the limits of search and GraphQL close nothing else", async () => {
  const { one, other } = await installation({ search: 0, graphql: 0 });
  async function refusedAfter(github) {
    expect(await minutesOf(github.searchThreads("greeting"))).toBe(1);
    expect(await minutesOf(github.reviewThreads(1))).toBe(60);
    return hub.limits.refused.toSorted().join();
  }
  // Issues and pull requests are searched side by side, so one refusal may come in time to stop the other search.
  const first = await refusedAfter(one);
  expect(first).toMatch(/^(GET \/search\/issues,){1,2}POST \/graphql$/);
  expect(await refusedAfter(other)).toBe(first);
  await other.repository();
});

test("a secondary limit that one worker meets stops the other", async () => {
  const { one, other, say } = await installation({ contentPerMinute: 1 });
  await say(one, "first", "Fine");
  expect(await minutesOf(say(one, "second", "Too many"))).toBe(1);
  expect(await minutesOf(other.repository())).toBe(1);
  expect(hub.limits.refused).toHaveLength(1);
});

test("a short wait is sat out, progress stays away after it, and a repeat waits longer", async () => {
  const { one, other, issue, say } = await installation();
  hub.failNext(COMMENT, 403, { headers: { "retry-after": "0" } });
  await say(one, "ask", "May I?");
  expect(await minutesOf(say(other, "run", "Working", true))).toBe(10);
  hub.failNext(COMMENT, 403, { message: "You have exceeded a secondary rate limit." });
  expect(await minutesOf(say(other, "run", "Done"))).toBe(5);
  expect(issue.replies()).toHaveLength(1);
});

test("workers share the quota of content, of which progress gets the least", async () => {
  const { one, other, issue, say, scope } = await installation();
  let used = 1;
  const fill = async (count) => {
    for (; used < count; used++) await meters.take(scope, `filler-${used}`, []);
  };
  await say(one, "run", "Working", true);
  await fill(40);
  expect(await minutesOf(say(one, "run", "Still working", true))).toBe(1);
  await fill(60);
  expect(await minutesOf(say(other, "next-run", "Working", true))).toBe(1);
  await fill(76);
  const asks = Array.from({ length: 8 }, (_, index) => minutesOf(say(index % 2 ? one : other, `ask-${index}`, "?")));
  expect((await Promise.all(asks)).sort()).toEqual([1, 1, 1, 1, "sent", "sent", "sent", "sent"]);

  const before = hub.requests.length;
  await say(one, "run", "Done");
  expect(hub.requests).toHaveLength(before + 1);
  expect(issue.replies()[0]).toContain("Done");
  expect(hub.limits.refused).toEqual([]);
});

test("a server without limits is not paced", async () => {
  const { one, say, scope } = await installation(false);
  for (let used = 0; used < 80; used++) await meters.take(scope, `filler-${used}`, []);
  expect(await minutesOf(say(one, "run", "Working", true))).toBe("sent");
});

test("a push gets a new token, for its repository alone", async () => {
  const { one, repo } = await installation(false);
  const options = { url: repo.cloneUrl, token: () => one.gitToken(), env: { PATH: process.env.PATH } };
  const mirror = await openMirror({ ...options, folder: join(hub.folder, "mirror") });
  const [tip] = (await mirror.fetch(["refs/heads/main"])).values();
  const stage = await mirror.stage(join(hub.folder, "stage"));
  hub.advanceClock(61 * MINUTE);
  const before = hub.requests.length;
  expect(await stage.push(tip, "agent/late")).toEqual({ kind: "pushed" });
  expect(hub.requests.slice(before).map(({ body }) => body)).toEqual([{ repository_ids: [repo.id] }]);
});

test("a use counts once, and the fullest quota names the time", async () => {
  const quotas = [
    { most: 1, seconds: 60 },
    { most: 1, seconds: 3600 },
  ];
  for (const _ of [1, 2]) expect(await meters.take("user/1", "a", quotas)).toBeUndefined();
  expect(Math.round(((await meters.take("user/1", "b", quotas)) - Date.now()) / MINUTE)).toBe(60);
});

const spent = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "120", date: new Date(30_000).toUTCString() };

test.each([
  [403, spent, {}, { primary: true, waitMs: 90_000 }],
  [429, { ...spent, "retry-after": "7" }, {}, { primary: false, waitMs: 7000 }],
  [429, {}, "", { primary: false }],
  [403, { ...spent, "x-ratelimit-remaining": "9" }, { message: "Resource not accessible" }, undefined],
  [200, spent, { message: "Fix the rate limit" }, undefined],
])("%i with %j and %j is read as %j", (status, headers, data, expected) => {
  expect(throttleIn({ status, headers, data })).toEqual(expected);
});
