import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { contentPath, type Pointer, plainListOf, storeBeside } from "../../git/lfs/pointer.ts";

/** The folders of LFS content that a folder of git objects can draw on: its own, then those of its alternates. */
export function storesOf(objects: string): string[] {
  const file = join(objects, "info/alternates");
  const alternates = existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
  return [objects, ...alternates].map((folder) => storeBeside(resolve(objects, folder)));
}

/** The blobs, by path, of the files under `filter=lfs` that the checkout has without a pointer. */
export function plainFiles(stores: readonly string[]): Map<string, string> {
  const lists = stores.map(plainListOf).filter((path) => existsSync(path));
  const entries = lists.flatMap((path) => readFileSync(path, "utf8").split("\0").slice(0, -1));
  return new Map(entries.map((entry) => [entry.slice(41), entry.slice(0, 40)]));
}

export function findContent(stores: readonly string[], pointer: Pointer): string | undefined {
  return stores.map((store) => contentPath(store, pointer)).find((path) => existsSync(path));
}

/** In one step, so that no other git meets half of it. */
export async function addContent(
  store: string,
  pointer: Pointer,
  write: (path: string) => Promise<void>,
): Promise<void> {
  const path = contentPath(store, pointer);
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  await write(draft);
  await rename(draft, path);
}
