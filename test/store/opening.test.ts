import { once } from "node:events";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { build } from "esbuild";
import { execa } from "execa";
import { expect, onTestFinished, test, vi } from "vitest";
import { openEmbedded } from "../../src/store/embedded.ts";
import { sqlSessions } from "../../src/store/sessions.ts";
import {
  credentials,
  deliver,
  describeWithServers,
  embeddedStorage,
  repository,
  request,
  start,
} from "../queue/harness.ts";
import { serverBackends } from "../support/stores.ts";
import { hold, notice, openDatabase } from "./leased.ts";

test("after a kill, a restart takes the folder, the session and the delivery that were in hand", async () => {
  const env = await embeddedStorage();
  const outfile = resolve(`dist/doomed-${process.pid}.mjs`);
  onTestFinished(() => rm(outfile, { force: true }));
  await build({
    entryPoints: ["test/store/doomed.ts"],
    outfile,
    bundle: true,
    format: "esm",
    loader: { ".md": "text", ".css": "text" },
    packages: "external",
    platform: "node",
  });
  const child = execa(process.execPath, [outfile], {
    env: { ...credentials, ...env, HOST: "127.0.0.1", PORT: "0" },
    extendEnv: false,
    ipc: true,
    reject: false,
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const url = await child.getOneMessage();
  for (const [key, thread, reached] of [
    ["a", 1, "attending"],
    ["slow", 2, "admitting"],
  ]) {
    const message = once(child, "message");
    const trigger = { kind: "request", repository, request: request(key, thread) };
    expect(await deliver(url, JSON.stringify(trigger))).toBe(200);
    expect((await message)[0]).toBe(reached);
  }
  await expect(openEmbedded(env.COUNTERSIGN_DATA)).rejects.toThrow("Another Countersign is using");
  child.kill("SIGKILL");
  await child;

  const database = await openEmbedded(env.COUNTERSIGN_DATA);
  const lease = await hold(database);
  expect(await lease.journal.read()).toEqual([notice(1)]);
  await lease.release();
  await database.close();
  const service = await start(env);
  await service.idle();
  expect(service.done.sort()).toEqual(["a", "slow"]);
});

test("a database that was half created is created again", async () => {
  const env = await embeddedStorage();
  await rm(join(env.COUNTERSIGN_DATA, "database"), { recursive: true });
  await mkdir(join(env.COUNTERSIGN_DATA, "database.partial"));
  await writeFile(join(env.COUNTERSIGN_DATA, "database.partial/PG_VERSION"), "17\n");
  expect(await sqlSessions(await openDatabase(env), () => {}).read(repository, 1)).toEqual([]);
});

async function alter(env, statements) {
  const pglite = await PGlite.create(join(env.COUNTERSIGN_DATA, "database"));
  await pglite.exec(statements);
  await pglite.close();
}

test("a database of version 1 is carried on", async () => {
  const env = await embeddedStorage();
  await alter(env, `DROP SCHEMA countersign CASCADE; ${await readFile("test/fixtures/store-v1/dump.sql", "utf8")}`);
  const seen = {};
  const service = await start(env, {
    async attend({ journal, inbox }) {
      seen.entries = await journal.read();
      seen.blob = Buffer.from(await journal.getBlob("1.pack")).toString();
      seen.keys = (await inbox.pending()).map(({ key }) => key);
      return {};
    },
  });
  await service.idle();
  expect(seen).toEqual({ entries: [notice(1)], blob: "PACK", keys: ["pending", "delivered"] });
});

describeWithServers("PostgreSQL", () => {
  test("takes our settings after connecting, as a pooler requires, and keeps the operator's", async () => {
    const env = await serverBackends();
    vi.stubEnv("PGOPTIONS", "-c work_mem=5MB");
    onTestFinished(() => void vi.unstubAllEnvs());
    const { db } = await openDatabase(env);
    const { rows } = await db.execute(`
      SELECT name, setting, source FROM pg_settings
      WHERE name IN ('idle_in_transaction_session_timeout', 'jit', 'work_mem') ORDER BY name`);
    expect(rows).toEqual([
      { name: "idle_in_transaction_session_timeout", setting: "20000", source: "session" },
      { name: "jit", setting: "off", source: "session" },
      { name: "work_mem", setting: "5120", source: "client" },
    ]);
  });
});

test("a database from a later release is refused", async () => {
  const env = await embeddedStorage();
  await alter(env, "INSERT INTO countersign.migrations (hash, created_at) VALUES ('later', 9999999999999)");
  await expect(openEmbedded(env.COUNTERSIGN_DATA)).rejects.toThrow("Upgrade Countersign");
});
