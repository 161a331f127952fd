import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { eq, sql } from "drizzle-orm";
import { execaSync } from "execa";
import { expect, test, vi } from "vitest";
import { addToCache } from "../../src/git/lfs/cache.ts";
import { contentPath } from "../../src/git/lfs/pointer.ts";
import { openMirror } from "../../src/git/mirror.ts";
import { attemptDelivery, dueDeliveries, forgetOldDeliveries, storeDelivery } from "../../src/store/deliveries.ts";
import { blobs, deliveries, entries, inbox, runs, sessions, spend, threads } from "../../src/store/schema.ts";
import { sweepMirrors } from "../../src/upkeep/mirrors.ts";
import { removeOldFiles } from "../../src/upkeep/old-files.ts";
import { forgetOldSessions } from "../../src/upkeep/retention.ts";
import { applyUninstalls, forgetUninstalled, parseUninstall, storeUninstall } from "../../src/upkeep/uninstall.ts";
import { removeUninstalledFiles } from "../../src/upkeep/uninstalled-files.ts";
import { describeOnBoth, quiet, repository, request } from "../queue/harness.ts";
import { openDatabase } from "../store/leased.ts";
import { emptyFolder } from "../support/sandbox.ts";
import { age, daysAgo, newStorage, plant } from "./storage.ts";

const { signal } = new AbortController();

/** A session with one row of each kind, in which nothing has happened for 40 days. */
async function addSession(db, id, { session, run, posted, of = repository } = {}) {
  const then = daysAgo(40);
  const place = { session: id, repositoryId: of.id, repository: `${of.owner}/${of.name}` };
  await db.insert(sessions).values({ id, repository: of, createdAt: then, ...session });
  await db.insert(threads).values({ ...place, number: await db.$count(sessions) });
  await db.insert(entries).values({ session: id, position: 1, entry: "{}" });
  await db.insert(blobs).values({ session: id, name: "1.pack", bytes: Buffer.from("pack") });
  await db.insert(inbox).values({ ...place, key: id, request: request(id), settledAt: then, ...posted });
  const times = { startedAt: then, updatedAt: then, endedAt: then };
  const rest = { title: "", steps: 1, cost: 1, unpriced: false, asks: [], withholds: false, confidential: false };
  await db.insert(runs).values({ ...place, ...times, ...rest, position: 1, run: id, state: "finished", ...run });
  for (const day of [then, new Date()]) await db.insert(spend).values({ ...place, day: day.toISOString(), cost: 1 });
}

async function sessionsIn(db, table) {
  return (await db.select().from(table)).map((row) => row.session ?? row.id).sort();
}

function filesIn(folder) {
  return readdirSync(folder, { recursive: true }).sort();
}

describeOnBoth("the store", (storage) => {
  test("forgets only idle sessions, and still knows their deliveries", async () => {
    const database = await openDatabase(await storage());
    const { db } = database;
    const kept = {
      asleep: { session: { wakeAt: daysAgo(-1) } },
      held: { session: { leasedUntil: daysAgo(-1) } },
      new: { session: { createdAt: daysAgo(1) } },
      parked: { run: { state: "waiting", endedAt: null } },
      queued: { posted: { settledAt: null } },
      "ran lately": { run: { updatedAt: daysAgo(1) } },
      "told lately": { posted: { settledAt: daysAgo(1) } },
    };
    for (const [id, how] of Object.entries({ ...kept, old: {} })) await addSession(db, id, how);
    const more = Array.from({ length: 60 }, (_, index) => ({ id: `${index}`, repository, createdAt: daysAgo(40) }));
    await db.insert(sessions).values(more);
    const trigger = { kind: "request", repository, request: request("old") };
    await storeDelivery(db, "guid", trigger);
    await attemptDelivery(db, (await dueDeliveries(db, 1))[0], async () => {});
    await db.update(deliveries).set({ receivedAt: daysAgo(8) });

    expect(await forgetOldSessions(database, 50, signal)).toBe(0);
    expect(await forgetOldSessions(database, 2, signal)).toBe(61);
    for (const table of [sessions, threads, entries, blobs, inbox, runs]) {
      expect(await sessionsIn(db, table)).toEqual(Object.keys(kept));
    }
    expect(await db.$count(spend)).toBe(8);
    await forgetOldDeliveries(db);
    await storeDelivery(db, "guid", trigger);
    expect(await dueDeliveries(db, 1)).toEqual([]);
  });

  test("forgets what the App has lost, once GitHub confirms it, and each worker's disk follows", async () => {
    const database = await openDatabase(await storage());
    const { db } = database;
    const data = emptyFolder();
    const named = (id, name, installation = 7) => ({ id, owner: "Example", name, installation });
    const all = [named(1, "lost"), named(2, "kept"), named(3, "reinstalled", 8)];
    for (const of of all) {
      await addSession(db, of.name, { of });
      await storeDelivery(db, of.name, { kind: "request", repository: of, request: request("\0") });
      await plant(join(data, `mirrors/${of.id}.git/used`));
      await plant(join(data, `setup-cache/${of.id}/entry`));
      await plant(join(data, `transcripts/Example/${of.name}/1/${of.name}.md`));
    }
    await db.update(runs).set({ repository: "former/name" }).where(eq(runs.session, "lost"));
    await plant(join(data, "transcripts/former/name/1/lost.jsonl"));
    async function hear(name, payload, reaches) {
      await storeUninstall(db, name, parseUninstall(name, { installation: { id: 7 }, ...payload }));
      await applyUninstalls(database, reaches, quiet);
      await removeUninstalledFiles({ db, data });
    }
    async function expectLeft(...left) {
      const names = left.map(({ name }) => name);
      expect(await sessionsIn(db, sessions)).toEqual(names);
      expect(await sessionsIn(db, blobs)).toEqual(names);
      const stored = await db.select().from(deliveries).orderBy(deliveries.id);
      expect(stored.filter(({ trigger, dueAt }) => trigger || dueAt).map(({ id }) => id)).toEqual(names);
      expect(readdirSync(join(data, "mirrors")).sort()).toEqual(left.map(({ id }) => `${id}.git`));
      expect(readdirSync(join(data, "setup-cache")).sort()).toEqual(left.map(({ id }) => `${id}`));
      const transcripts = names.flatMap((name) => [name, `${name}/1`, `${name}/1/${name}.md`]);
      expect(filesIn(join(data, "transcripts"))).toEqual(["Example", ...transcripts.map((path) => `Example/${path}`)]);
    }

    expect(parseUninstall("installation", { action: "suspend", installation: { id: 7 } })).toBeUndefined();
    const unlisted = { action: "removed", repositories_removed: [] };
    await hear("installation_repositories", unlisted, () => Promise.reject(new Error("GitHub is down")));
    expect(await db.$count(sessions)).toBe(3);
    await hear("installation_repositories", unlisted, async (_, id) => id !== 1);
    await expectLeft(all[1], all[2]);

    await db.execute(sql`UPDATE countersign.uninstalls SET received_at = now() - interval '1 hour'`);
    const repositories = [{ id: 3, full_name: "Example/reinstalled" }];
    await hear("installation", { action: "deleted", repositories }, async () => true);
    await expectLeft(all[2]);
    expect(await db.$count(sql`countersign.uninstalls`)).toBe(1);
    await forgetUninstalled(db);
    expect(await sessionsIn(db, spend)).toEqual(["kept", "lost", "reinstalled", "reinstalled"]);
  });
});

test("old transcripts and unused setups go, with the folders that they leave empty", async () => {
  const data = emptyFolder();
  const files = {
    "transcripts/a/b/1/old.md": 31,
    "transcripts/c/d/2/new.md": 29,
    "setup-cache/1/old": 15,
    "setup-cache/1/new": 13,
  };
  for (const [path, days] of Object.entries(files)) await plant(join(data, path), days);
  await removeOldFiles(data, 0);
  expect(filesIn(join(data, "setup-cache"))).toEqual(["1", "1/new"]);
  expect(existsSync(join(data, "transcripts/a/b/1/old.md"))).toBe(true);
  await removeOldFiles(data, 30);
  expect(filesIn(join(data, "transcripts"))).toEqual(["c", "c/d", "c/d/2", "c/d/2/new.md"]);
});

test("a mirror sheds unused commits and goes when idle, but not from under a parked run", async () => {
  const { db } = await openDatabase(await newStorage());
  const [data, origin] = [emptyFolder(), emptyFolder()];
  const { PATH } = process.env;
  const git = (cwd, ...args) =>
    execaSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.com", ...args], {
      cwd,
      env: { PATH },
      extendEnv: false,
    }).stdout;
  git(origin, "init", "--quiet");
  const [stale, busy] = ["stale", "busy"].map((branch) => {
    git(origin, "checkout", "--quiet", "--orphan", branch);
    git(origin, "commit", "--quiet", "--allow-empty", "-m", branch);
    return git(origin, "rev-parse", "HEAD");
  });
  const folder = join(data, "mirrors", `${repository.id}.git`);
  const open = () => openMirror({ folder, url: origin, token: async () => "dummy", env: { PATH } });
  const warn = vi.fn();
  const sweep = () => sweepMirrors({ db, data, log: { warn } }, { PATH }, signal);
  const objects = () => git(folder, "cat-file", "--batch-all-objects", "--batch-check");
  async function daysPass(days) {
    for (const path of filesIn(folder)) await age(join(folder, path), days);
  }
  async function useAndSweep() {
    await (await open()).ensure([busy]);
    await sweep();
  }
  await open();
  git(folder, "fetch", "--quiet", origin, ...[stale, busy].map((id) => `${id}:refs/kept/${id}`));
  const workspace = emptyFolder();
  await (await open()).checkout(busy, workspace);
  await (await open()).related({ url: origin });
  const [store, content] = [join(folder, "lfs/objects"), Buffer.from("a")];
  const pointer = { oid: createHash("sha256").update(content).digest("hex"), size: 1 };
  await addToCache(store, pointer, [content]);
  const kept = () => [readdirSync(join(folder, "related")).length, existsSync(contentPath(store, pointer))];

  await addSession(db, "parked", { run: { state: "waiting", endedAt: null, startedAt: daysAgo(20) } });
  await daysPass(20);
  await sweep();
  await useAndSweep();
  expect(readdirSync(join(folder, "refs/kept"))).toHaveLength(2);
  expect(kept()).toEqual([1, true]);

  await db.delete(sessions);
  for (const _ of ["ref", "objects"]) {
    await daysPass(20);
    await useAndSweep();
  }
  expect(kept()).toEqual([0, false]);
  expect(objects()).toContain(busy);
  expect(objects()).not.toContain(stale);
  expect(git(workspace, "log", "--format=%s")).toBe("busy");

  await daysPass(13);
  await sweep();
  expect(existsSync(folder)).toBe(true);
  await daysPass(15);
  await sweep();
  expect(readdirSync(join(data, "mirrors"))).toEqual([]);
  expect(warn).not.toHaveBeenCalled();
});
