// Carries LFS content in and out of a snapshot's packs.
import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import {
  attach,
  attachmentsAmong,
  packedObjects,
  pointersAmong,
  pointersToPack,
  type RunGit,
} from "../../git/lfs/attachments.ts";
import { storeBeside } from "../../git/lfs/pointer.ts";
import { addContent, findContent } from "./stores.ts";

/**
 * Adds to the input of `pack-objects --revs` the content of the pointers that it would pack. `own` are the folders of
 * objects that the sandbox writes to. What the worker has lent need not go back.
 */
export async function withAttachments(git: RunGit, own: readonly string[], revisions: string): Promise<string> {
  const stores = own.map(storeBeside).filter((store) => existsSync(store));
  if (stores.length === 0) return revisions;
  let input = revisions;
  for (const pointer of await pointersToPack(git, revisions)) {
    const path = findContent(stores, pointer);
    if (path) input += `${await attach(git, pointer, await readFile(path))}\n`;
  }
  return input;
}

/** Puts the content that came with the packs in `objects` where the filter of the repository with `own` finds it. */
export async function unpackAttachments(git: RunGit, objects: string, own: string): Promise<void> {
  const ids = await packedObjects(git, objects);
  const pointers = [...(await pointersAmong(git, ids)).values()];
  for await (const { pointer, content } of attachmentsAmong(git, ids, pointers)) {
    await addContent(storeBeside(own), pointer, (draft) => writeFile(draft, content));
  }
}
