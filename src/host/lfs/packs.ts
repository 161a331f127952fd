// Carries LFS content in and out of a snapshot's packs.
import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import {
  attach,
  attachmentsAmong,
  packedObjects,
  pointersAmong,
  pointersToPack,
  type RunGit,
} from "../../git/lfs/attachments.ts";
import { storeBeside } from "../../git/lfs/pointer.ts";
import type { Shadow } from "../snapshot-git.ts";
import { addContent, findContent } from "./stores.ts";

/** Adds to the input of `pack-objects --revs` the content of its pointers, unless the worker lent that. */
export async function withAttachments(shadow: Shadow, revisions: string, env?: NodeJS.ProcessEnv): Promise<string> {
  const stores = storesIn(shadow).filter((store) => existsSync(store));
  if (stores.length === 0) return revisions;
  const git = bytesOf(shadow, env);
  let input = revisions;
  for (const pointer of await pointersToPack(git, revisions)) {
    const path = findContent(stores, pointer);
    if (path) input += `${await attach(git, pointer, await readFile(path))}\n`;
  }
  return input;
}

/** Puts the content that came with the shadow's packs where the workspace's own git finds it too. */
export async function unpackAttachments(shadow: Shadow): Promise<void> {
  const git = bytesOf(shadow);
  const ids = await packedObjects(git, join(shadow.folder, "objects"));
  const pointers = [...(await pointersAmong(git, ids)).values()];
  const [store = ""] = storesIn(shadow);
  for await (const { pointer, content } of attachmentsAmong(git, ids, pointers)) {
    await addContent(store, pointer, (draft) => writeFile(draft, content));
  }
}

function storesIn({ ownIndex, folder }: Shadow): string[] {
  return [...(ownIndex ? [dirname(ownIndex)] : []), folder].map((gitDir) => storeBeside(join(gitDir, "objects")));
}

function bytesOf({ git }: Shadow, env?: NodeJS.ProcessEnv): RunGit {
  return async (args, input) => Buffer.from(await git(args, { input, env }), "latin1");
}
