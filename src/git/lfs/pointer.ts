// The tool host shares this file, so it uses nothing but Node.
import { join } from "node:path";

/** What git holds in place of a file under `filter=lfs`. */
export interface Pointer {
  /** The content's SHA-256. */
  readonly oid: string;
  readonly size: number;
}

export const MAX_POINTER_BYTES = 1023;
export const POINTER_START = "version https://git-lfs.github.com/spec/v1";

/** Git LFS also reads one whose line endings a checkout has changed. */
const POINTER =
  /^version https:\/\/(?:git-lfs|hawser)\.github\.com\/spec\/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d{1,15})\s*$/;

export function parsePointer(bytes: Buffer): Pointer | undefined {
  const [, oid, size] = (bytes.length <= MAX_POINTER_BYTES && POINTER.exec(bytes.toString("latin1"))) || [];
  return oid ? { oid, size: Number(size) } : undefined;
}

export function formatPointer({ oid, size }: Pointer): Buffer {
  return Buffer.from(`${POINTER_START}\noid sha256:${oid}\nsize ${size}\n`);
}

/** The folder of LFS content that belongs to a folder of git objects. Git LFS looks beside each alternate too. */
export function storeBeside(objects: string): string {
  return join(objects, "../lfs/objects");
}

export function contentPath(store: string, { oid }: Pointer): string {
  return join(store, oid.slice(0, 2), oid.slice(2, 4), oid);
}

/** A file beside a workspace's store. Each entry is a blob, a space and a path, and ends in a NUL. */
export function plainListOf(store: string): string {
  return join(store, "../committed-plain");
}
