// An entry is one file: the manifest's length, the manifest, the archive, and a SHA-256 of those three.
// The archive is a sandbox's work, so here it is only ever bytes.
import { createHash, randomUUID } from "node:crypto";
import { type FileHandle, mkdir, open, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { SETUP_PIECE_BYTES } from "../../sandbox/protocol/constants.ts";
import { inputsSchema } from "../../sandbox/protocol/setup.ts";

export interface Bounds {
  readonly entryBytes: number;
  /** These two are for all of a repository's entries. */
  readonly bytes: number;
  readonly entries: number;
}

export const BOUNDS: Bounds = { entryBytes: 2 * 2 ** 30, bytes: 4 * 2 ** 30, entries: 8 };
const MAX_MANIFEST_BYTES = 32 * 2 ** 20;
const LENGTH_BYTES = 4;
const SUM_BYTES = 32;
const DRAFT = "draft-";
/** A draft that has not grown for this long belonged to a worker that died. */
const DRAFT_MS = 3_600_000;

const manifestSchema = z.object({
  /** The commit that `setup` ran on. */
  commit: z.string().regex(/^[0-9a-f]{40}$/),
  madeAt: z.number(),
  hosts: z.array(z.string()),
  inputs: inputsSchema,
  /** Of the inputs, as they were in that commit. */
  digest: z.string(),
  /** What `setup` fetched with a credential. */
  touched: z.array(z.enum(["package", "repository"])).optional(),
});
export type Manifest = z.infer<typeof manifestSchema>;

/** It holds its file open, so a sweep or a newer entry of the same name takes nothing from under it. */
export interface Entry {
  readonly manifest: Manifest;
  /** Throws after the last piece if the entry is damaged. */
  archive(): AsyncIterable<Buffer>;
  discard(): Promise<void>;
  close(): Promise<void>;
}

/** One repository's entries. Workers may share the folder. */
export class Entries {
  readonly #folder: string;
  readonly #onDamage: (error: unknown, path: string) => void;
  readonly #bounds: Bounds;

  constructor(folder: string, onDamage: (error: unknown, path: string) => void, bounds = BOUNDS) {
    this.#folder = folder;
    this.#onDamage = onDamage;
    this.#bounds = bounds;
  }

  /** An entry under this key that `fits`, which is marked as used. Those with a damaged manifest are removed. */
  async find(key: string, fits: (manifest: Manifest) => Promise<boolean>): Promise<Entry | undefined> {
    for (const { name, path } of await this.#list()) {
      if (!name.startsWith(`${key}-`)) continue;
      const file = await open(path).catch(unlessGone);
      if (!file) continue;
      const discard = (): Promise<void> => rm(path, { force: true });
      try {
        const { manifest, start } = await readManifest(file);
        if (await fits(manifest)) {
          await file.utimes(new Date(), new Date());
          return { manifest, archive: () => checked(file, start), discard, close: () => file.close() };
        }
        await file.close();
      } catch (error) {
        await file.close();
        this.#onDamage(error, path);
        await discard();
      }
    }
    return undefined;
  }

  /** The entry appears whole or not at all. Those that were used longest ago make room. */
  async add(key: string, manifest: Manifest, archive: AsyncIterable<Buffer>): Promise<void> {
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    const draft = join(this.#folder, `${DRAFT}${randomUUID()}`);
    try {
      await writeFile(draft, encode(manifest, archive, this.#bounds.entryBytes), { mode: 0o600 });
      await rename(draft, join(this.#folder, `${key}-${manifest.commit}`));
    } finally {
      await rm(draft, { force: true });
    }

    let [bytes, entries] = [0, 0];
    for (const { name, path, size, mtimeMs } of await this.#list()) {
      const isDraft = name.startsWith(DRAFT);
      if (!isDraft) [bytes, entries] = [bytes + size, entries + 1];
      const surplus = isDraft
        ? Date.now() - mtimeMs > DRAFT_MS
        : bytes > this.#bounds.bytes || entries > this.#bounds.entries;
      if (surplus) await rm(path, { force: true });
    }
  }

  /** The last used come first. */
  async #list(): Promise<{ name: string; path: string; size: number; mtimeMs: number }[]> {
    const names = (await readdir(this.#folder).catch(unlessGone)) ?? [];
    const files = await Promise.all(
      names.map(async (name) => {
        const path = join(this.#folder, name);
        const stats = await stat(path).catch(unlessGone);
        return stats?.isFile() ? [{ name, path, size: stats.size, mtimeMs: stats.mtimeMs }] : [];
      }),
    );
    return files.flat().sort((a, b) => b.mtimeMs - a.mtimeMs);
  }
}

async function* encode(manifest: Manifest, archive: AsyncIterable<Buffer>, maxBytes: number): AsyncIterable<Buffer> {
  const json = Buffer.from(JSON.stringify(manifest));
  if (json.length > MAX_MANIFEST_BYTES) throw new Error("it read too many files");
  const head = Buffer.concat([Buffer.alloc(LENGTH_BYTES), json]);
  head.writeUInt32BE(json.length);
  const sum = createHash("sha256").update(head);
  yield head;
  let size = head.length;
  for await (const piece of archive) {
    size += piece.length;
    if (size > maxBytes) throw new Error(`it wrote more than ${maxBytes / 2 ** 20} MiB`);
    sum.update(piece);
    yield piece;
  }
  yield sum.digest();
}

async function readManifest(file: FileHandle): Promise<{ manifest: Manifest; start: number }> {
  const length = (await read(file, 0, LENGTH_BYTES)).readUInt32BE();
  if (length > MAX_MANIFEST_BYTES) throw new Error("The entry does not begin with a manifest.");
  const json = await read(file, LENGTH_BYTES, length);
  return { manifest: manifestSchema.parse(JSON.parse(json.toString())), start: LENGTH_BYTES + length };
}

async function* checked(file: FileHandle, start: number): AsyncIterable<Buffer> {
  const end = (await file.stat()).size - SUM_BYTES;
  const sum = createHash("sha256").update(await read(file, 0, start));
  for await (const piece of pieces(file, start, end)) {
    sum.update(piece);
    yield piece;
  }
  if (!sum.digest().equals(await read(file, end, SUM_BYTES))) throw new Error("The entry's checksum is wrong.");
}

async function* pieces(file: FileHandle, start: number, end: number): AsyncIterable<Buffer> {
  for (let at = start; at < end; at += SETUP_PIECE_BYTES) yield read(file, at, Math.min(SETUP_PIECE_BYTES, end - at));
}

async function read(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  if (bytesRead < length) throw new Error("The entry is cut short.");
  return buffer;
}

function unlessGone(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
}
