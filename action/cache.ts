// The setup cache between jobs. Any workflow of the repository, a fork's too, can read GitHub's cache, so each file
// is compressed and encrypted: a nonce, the cipher text, and the tag that shows that nobody else wrote it.
import { createCipheriv, createDecipheriv, randomBytes, randomUUID } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { appendFile, mkdir, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import type { Log } from "../src/run/ports.ts";
import type { Engine } from "../src/sandbox/sandbox.ts";
import { keepImages } from "./images.ts";
import { CIPHER, deriveKey, NONCE_BYTES, TAG_BYTES } from "./session/seal.ts";

/** Every job downloads all of them: an image, a result of `setup`, and those that they replaced. */
const MAX_FILES = 4;
const DRAFT = "draft-";

export interface CacheOptions {
  /** This job's own folder for the plain files. */
  readonly folder: string;
  readonly engine: Engine;
  readonly env: NodeJS.ProcessEnv;
  readonly repository: number;
  readonly secret: string;
  readonly log: Log;
}

export interface JobCache {
  /** The job's engine, which also finds the images that earlier jobs built. */
  readonly engine: Engine;
  /** Stores the files that the job has added, and resolves to their names. */
  save(): Promise<string[]>;
}

/** Fills the job's folder with what earlier jobs stored. Trouble with the cache costs a warning, and never the job. */
export async function openJobCache(options: CacheOptions): Promise<JobCache> {
  const { folder, engine, env, repository, secret, log } = options;
  // The tool cache outlasts a job on a team's own runner. On a hosted one, `actions/cache` restores our part of it.
  const toolCache = env.RUNNER_TOOL_CACHE;
  if (!toolCache) return { engine, save: async () => [] };
  const store = join(toolCache, "countersign", String(repository));
  let derived: ReturnType<typeof deriveKey> | undefined;
  const key = async (): Promise<Buffer> => {
    derived ??= deriveKey(secret, repository, "setup-cache");
    return (await derived).key;
  };

  await mkdir(folder, { recursive: true, mode: 0o700 });
  for (const name of await filesIn(store)) {
    await place(folder, name, async (draft) => decrypt(await key(), name, join(store, name), draft)).catch((err) => {
      log.warn({ err }, "A cached file is damaged, or was stored under another key, and is left out");
    });
  }
  const restored = await versionsIn(folder);
  const images = keepImages(engine, folder, log);

  async function save(): Promise<string[]> {
    await images.save();
    const added = [...(await versionsIn(folder))].filter(([name, version]) => restored.get(name) !== version);
    if (added.length === 0) return [];
    await mkdir(store, { recursive: true });
    for (const [name] of added)
      await place(store, name, async (draft) => encrypt(await key(), name, join(folder, name), draft));
    for (const name of (await filesIn(store)).slice(MAX_FILES)) await rm(join(store, name), { force: true });
    return added.map(([name]) => name);
  }
  return {
    engine: images.engine,
    save: () =>
      save().catch((err) => {
        log.warn({ err }, "The environment was not cached");
        return [];
      }),
  };
}

/** The file appears whole or not at all. */
async function place(folder: string, name: string, write: (draft: string) => Promise<void>): Promise<void> {
  const draft = join(folder, `${DRAFT}${randomUUID()}`);
  try {
    await write(draft);
    await rename(draft, join(folder, name));
  } finally {
    await rm(draft, { force: true });
  }
}

async function encrypt(key: Buffer, name: string, from: string, to: string): Promise<void> {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(name));
  await writeFile(to, nonce);
  await pipeline(createReadStream(from), createGzip({ level: 1 }), cipher, createWriteStream(to, { flags: "a" }));
  await appendFile(to, cipher.getAuthTag());
}

async function decrypt(key: Buffer, name: string, from: string, to: string): Promise<void> {
  const end = (await stat(from)).size - TAG_BYTES;
  const nonce = await buffer(createReadStream(from, { end: NONCE_BYTES - 1 }));
  const decipher = createDecipheriv(CIPHER, key, nonce, { authTagLength: TAG_BYTES });
  decipher.setAAD(Buffer.from(name)).setAuthTag(await buffer(createReadStream(from, { start: end })));
  const body = createReadStream(from, { start: NONCE_BYTES, end: end - 1 });
  await pipeline(body, decipher, createGunzip(), createWriteStream(to, { mode: 0o600 }));
}

/** The newest come first. */
async function filesIn(folder: string): Promise<string[]> {
  const names = (await readdir(folder, { withFileTypes: true }).catch(() => []))
    .filter((entry) => entry.isFile() && !entry.name.startsWith(DRAFT))
    .map(({ name }) => name);
  const times = await Promise.all(
    names.map((name) =>
      stat(join(folder, name)).then(
        ({ mtimeMs }) => mtimeMs,
        () => 0,
      ),
    ),
  );
  return names
    .map((name, index) => ({ name, time: times[index] ?? 0 }))
    .sort((a, b) => b.time - a.time)
    .map(({ name }) => name);
}

/** A file that is written again keeps its name, and gets a new inode. Its time changes with every use. */
async function versionsIn(folder: string): Promise<Map<string, number>> {
  const names = await filesIn(folder);
  return new Map(await Promise.all(names.map(async (name) => [name, (await stat(join(folder, name))).ino] as const)));
}
