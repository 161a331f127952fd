import { createHash, randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { chmod, mkdir, rename, rm, utimes } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { contentPath, type Pointer } from "./pointer.ts";

/** Whether a mirror's store has the content. A file has the time of its last use, by which the sweep lets it go. */
export async function useCached(store: string, pointer: Pointer): Promise<boolean> {
  const now = new Date();
  return utimes(contentPath(store, pointer), now, now).then(
    () => true,
    () => false,
  );
}

/** Keeps the content, if it is what the pointer says. It reads no more than the pointer's size. */
export async function addToCache(
  store: string,
  pointer: Pointer,
  content: AsyncIterable<Uint8Array>,
): Promise<boolean> {
  const path = contentPath(store, pointer);
  const draft = `${path}.${randomUUID()}`;
  const hash = createHash("sha256");
  let size = 0;
  async function* measured(): AsyncIterable<Uint8Array> {
    for await (const chunk of content) {
      size += chunk.length;
      if (size > pointer.size) return;
      hash.update(chunk);
      yield chunk;
    }
  }
  await mkdir(dirname(path), { recursive: true });
  try {
    await pipeline(measured(), createWriteStream(draft));
    if (size !== pointer.size || hash.digest("hex") !== pointer.oid) return false;
    // Whatever the umask, a sandbox's user must be able to read it.
    await Promise.all([chmod(draft, 0o644), chmod(dirname(path), 0o755), chmod(dirname(dirname(path)), 0o755)]);
    await rename(draft, path);
    return true;
  } finally {
    await rm(draft, { force: true });
  }
}
