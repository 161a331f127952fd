// A pack that holds a new LFS pointer carries the content too, as an attachment: a blob that no tree names, made of
// the pointer and then the content. So content goes wherever a checkpoint goes. The tool host shares this file.
import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { formatPointer, MAX_POINTER_BYTES, type Pointer, parsePointer } from "./pointer.ts";

export type RunGit = (args: readonly string[], input: string | Buffer) => Promise<Buffer>;

export interface Attachment {
  /** The blob. */
  readonly id: string;
  readonly pointer: Pointer;
  readonly content: Buffer;
}

/** Those of these objects that are pointers, by id. */
export async function pointersAmong(git: RunGit, ids: readonly string[]): Promise<Map<string, Pointer>> {
  const small = (await blobsAmong(git, ids)).filter(({ size }) => size <= MAX_POINTER_BYTES);
  const pointers = new Map<string, Pointer>();
  if (small.length === 0) return pointers;
  const output = await git(["cat-file", "--batch="], lines(small.map(({ id }) => id)));
  let end = 0;
  for (const { id, size } of small) {
    // Each content stands between two line breaks.
    end += size + 2;
    const pointer = parsePointer(output.subarray(end - size - 1, end - 1));
    if (pointer) pointers.set(id, pointer);
  }
  return pointers;
}

/** The pointers that a pack would hold, given the input of `pack-objects --revs`. */
export async function pointersToPack(git: RunGit, revisions: string): Promise<Pointer[]> {
  const listing = await git(["rev-list", "--objects", "--no-object-names", "--stdin"], revisions);
  return [...(await pointersAmong(git, listing.toString().match(/\w+/g) ?? [])).values()];
}

/** Stores an attachment, and gives its blob. */
export async function attach(git: RunGit, pointer: Pointer, content: Buffer): Promise<string> {
  const id = await git(["hash-object", "-w", "--stdin"], Buffer.concat([formatPointer(pointer), content]));
  return id.toString().trim();
}

/** Every object in the packs of a folder of objects, without those of its alternates. */
export async function packedObjects(git: RunGit, objects: string): Promise<string[]> {
  const folder = join(objects, "pack");
  const ids: string[][] = [];
  for (const name of await readdir(folder).catch(() => [])) {
    if (!name.endsWith(".idx")) continue;
    const listing = await git(["show-index"], await readFile(join(folder, name)));
    ids.push(listing.toString().match(/[0-9a-f]{40}/g) ?? []);
  }
  return ids.flat();
}

/** The attachments for `pointers` among these objects. One whose content has another hash is passed over. */
export async function* attachmentsAmong(
  git: RunGit,
  ids: readonly string[],
  pointers: readonly Pointer[],
): AsyncGenerator<Attachment> {
  if (pointers.length === 0) return;
  const wanted = new Map(pointers.map((pointer) => [pointer.oid, pointer]));
  const sizes = new Map(pointers.map((pointer) => [formatPointer(pointer).length + pointer.size, pointer.size]));
  for (const { id, size } of await blobsAmong(git, ids)) {
    const contentSize = sizes.get(size);
    if (contentSize === undefined) continue;
    const content = (await git(["cat-file", "blob", id], "")).subarray(size - contentSize);
    const pointer = wanted.get(createHash("sha256").update(content).digest("hex"));
    if (pointer?.size === contentSize) yield { id, pointer, content };
  }
}

async function blobsAmong(git: RunGit, ids: readonly string[]): Promise<{ id: string; size: number }[]> {
  if (ids.length === 0) return [];
  const listing = await git(["cat-file", "--batch-check"], lines([...new Set(ids)]));
  return Array.from(listing.toString().matchAll(/^(\w+) blob (\d+)$/gm), ([, id = "", size]) => ({
    id,
    size: Number(size),
  }));
}

function lines(ids: readonly string[]): string {
  return ids.map((id) => `${id}\n`).join("");
}
