import { createHash, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, mkdtemp, readdir, readFile, rename, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import pg from "pg";
import { openEmbeddedBackend } from "../../queue/embedded-backend.ts";
import { lockFolder } from "../../src/session/folder-lock.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));
const { TEST_DATABASE_URL, TEST_REDIS_URL } = process.env;

export const hasServers = Boolean(TEST_DATABASE_URL && TEST_REDIS_URL);

/** A new data folder whose database is already created and migrated, which saves seconds. The caller removes it. */
export async function preparedDataFolder() {
  const prepared = await preparedDatabase();
  const data = await mkdtemp(join(tmpdir(), "countersign-data-"));
  await cp(prepared, join(data, "database"), { recursive: true });
  return data;
}

async function preparedDatabase() {
  const migrations = (await readdir(join(root, "migrations"))).filter((name) => name.endsWith(".sql")).sort();
  const hash = createHash("sha256");
  for (const path of [
    ...migrations.map((name) => `migrations/${name}`),
    "node_modules/@electric-sql/pglite/package.json",
    "node_modules/bullmq/package.json",
  ]) {
    hash.update(await readFile(join(root, path)));
  }
  const cache = join(root, "node_modules/.cache/countersign", hash.digest("hex").slice(0, 16));
  const prepared = join(cache, "database");
  while (!existsSync(prepared)) {
    const lock = await lockFolder(cache);
    if (!lock) {
      await sleep(100 + Math.random() * 200);
      continue;
    }
    try {
      if (existsSync(prepared)) break;
      const draft = join(cache, "draft");
      await rm(draft, { recursive: true, force: true });
      await (await openEmbeddedBackend(draft)).close();
      await rename(join(draft, "database"), prepared);
    } finally {
      await lock.release();
    }
  }
  return prepared;
}

/** Settings for a new, empty database. Queues are named after their database, so they are isolated too. */
export async function serverBackends() {
  if (!TEST_DATABASE_URL || !TEST_REDIS_URL) {
    throw new Error("Set TEST_DATABASE_URL and TEST_REDIS_URL, or run `. .ci/services`.");
  }
  const name = `test_${randomBytes(8).toString("hex")}`;
  const admin = new pg.Client(TEST_DATABASE_URL);
  await admin.connect();
  await admin.query(`CREATE DATABASE ${name}`).finally(() => admin.end());
  const url = new URL(TEST_DATABASE_URL);
  url.pathname = name;
  return { DATABASE_URL: url.href, REDIS_URL: TEST_REDIS_URL };
}
