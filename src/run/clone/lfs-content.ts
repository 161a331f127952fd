import { createReadStream, existsSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { Repository } from "../../git/command.ts";
import type { Externals, LfsFile } from "../../git/externals.ts";
import { addToCache, useCached } from "../../git/lfs/cache.ts";
import { contentPath, type Pointer, storeBeside } from "../../git/lfs/pointer.ts";
import type { Mirror } from "../../git/types.ts";
import { pathMatcher } from "../setup/paths.ts";
import { LFS_BATCH, type LfsServer } from "./lfs-server.ts";
import { Unavailable } from "./sources.ts";

export const MAX_LFS_GIB = 2;
const TRANSFERS = 8;

export type PointerFile = LfsFile & { readonly pointer: Pointer };

/** The files that a clone would fetch: `.lfsconfig` can leave some out, as it does where they are seldom needed. */
export async function wantedFiles({ lfsFiles, lfsConfig }: Externals): Promise<PointerFile[]> {
  const matcher = (key: string): Promise<(path: string) => boolean> | undefined => {
    const patterns = lfsConfig.get(key)?.match(/[^,\s](?:[^,]*[^,\s])?/g);
    const globs = patterns?.flatMap((pattern) => {
      const bare = pattern.replace(/\/+$/, "");
      const glob = bare.includes("/") ? bare.replace(/^\.?\//, "") : `**/${bare}`;
      return [glob, `${glob}/**`];
    });
    return globs && pathMatcher(globs);
  };
  const [included, excluded] = await Promise.all([matcher("lfs.fetchinclude"), matcher("lfs.fetchexclude")]);
  return lfsFiles.filter(
    (file): file is PointerFile => !!file.pointer && (included?.(file.path) ?? true) && !excluded?.(file.path),
  );
}

/** Copies what a person's checkout in `folder` has into the mirror's store. Gives the hashes of what the store has. */
export async function copyFromCheckout(
  mirror: Mirror,
  folder: string,
  pointers: readonly Pointer[],
): Promise<string[]> {
  if (!existsSync(join(folder, ".git"))) return [];
  const repository = new Repository(join(folder, ".git"), mirror.env);
  const theirs = storeBeside(await repository.text(["rev-parse", "--path-format=absolute", "--git-path", "objects"]));
  const ours = storeBeside(mirror.objects);
  const copied: string[] = [];
  for (const pointer of pointers) {
    const path = contentPath(theirs, pointer);
    if (existsSync(path) && (await addToCache(ours, pointer, createReadStream(path)))) copied.push(pointer.oid);
  }
  return copied;
}

/** Brings content into the store of the server's mirror. Gives the reason for each hash that could not be had. */
export async function download(server: LfsServer, pointers: readonly Pointer[]): Promise<Map<string, unknown>> {
  const store = storeBeside(server.source.mirror.objects);
  const cached = await Promise.all(pointers.map((pointer) => useCached(store, pointer)));
  const missing = pointers.filter((_, index) => !cached[index]);
  const failures = new Map<string, unknown>();
  const limit = pLimit(TRANSFERS);

  // The addresses in an answer expire, so each batch is asked for only when its turn has come.
  for (let start = 0; start < missing.length; start += LFS_BATCH) {
    const batch = missing.slice(start, start + LFS_BATCH);
    try {
      const offers = await server.batch("download", batch);
      const transfer = async (pointer: Pointer): Promise<void> => {
        const action = offers.get(pointer.oid)?.actions?.download;
        if (!action) throw new Unavailable("The LFS server does not have the content.");
        if (await addToCache(store, pointer, await server.download(action))) return;
        throw new Unavailable("The LFS server sent something other than the content.");
      };
      await limit.map(batch, (pointer) => transfer(pointer).catch((error) => failures.set(pointer.oid, error)));
    } catch (error) {
      for (const { oid } of missing.slice(start)) failures.set(oid, error);
      break;
    }
  }
  return failures;
}
