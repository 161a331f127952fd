import { createHash } from "node:crypto";
import {
  chmodSync,
  closeSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { ABSENT, MAX_FILE_BYTES } from "../sandbox/protocol/constants.ts";
import type { Stored } from "../sandbox/protocol/files.ts";
import { type Location, locate, requireRegular } from "./paths.ts";

const SAMPLE_BYTES = 2 ** 20;

/** The kernel's own files claim to be empty, and some of them never end. */
export function contentOf(real: string, { size }: Stats): Buffer {
  return size === 0 ? Buffer.alloc(0) : readFileSync(real);
}

function hashOf(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("hex").slice(0, 32);
}

/** Depends on content alone, so it outlasts the sandbox. A file too large to edit is known by its size and its ends. */
export function versionOf({ real, stats }: Location): string {
  if (!stats) return ABSENT;
  if (stats.size <= MAX_FILE_BYTES) return hashOf(contentOf(real, stats));
  const ends = Buffer.alloc(2 * SAMPLE_BYTES);
  const file = openSync(real, "r");
  try {
    readSync(file, ends, 0, SAMPLE_BYTES, 0);
    readSync(file, ends, SAMPLE_BYTES, SAMPLE_BYTES, stats.size - SAMPLE_BYTES);
  } finally {
    closeSync(file);
  }
  return `${hashOf(ends)}-${stats.size}`;
}

/** Gives the new versions. Nothing here is awaited, so no other call can write between the comparison and the write. */
export function storeAll(files: readonly Stored[], root: string): string[] {
  const located = files.map((file) => {
    const location = locate(file, root);
    if (location.stats) requireRegular(location.path, location.stats);
    if (file.replaces !== versionOf(location)) {
      throw new Error(`${location.path} was changed by something else meanwhile. Read it, then try again.`);
    }
    return { file, location };
  });

  const undo: (() => void)[] = [];
  try {
    return located.map(({ file, location }) => store(file, location, undo));
  } catch (cause) {
    const failures = undo.reverse().flatMap((step) => {
      try {
        step();
        return [];
      } catch (error) {
        return (error as Error).message;
      }
    });
    const state = failures.length > 0 ? `Undoing failed too (${failures.join("; ")})` : "Nothing was changed";
    throw new Error(`Writing failed (${(cause as Error).message}). ${state}. Check the paths with bash.`, { cause });
  }
}

/** Writes in place, which keeps a file's owner and its other names. */
function store({ base64, mode }: Stored, { real, stats }: Location, undo: (() => void)[]): string {
  const old = stats && stats.size <= MAX_FILE_BYTES ? contentOf(real, stats) : undefined;
  const restore = (): void => {
    if (!stats) rmSync(real);
    else if (!old) throw new Error(`${real} was too large to keep a copy of`);
    else put(real, old, stats.mode);
  };
  if (base64 === undefined) {
    rmSync(real);
    undo.push(restore);
    return ABSENT;
  }

  const folder = stats ? undefined : mkdirSync(dirname(real), { recursive: true });
  if (folder) undo.push(() => rmSync(folder, { recursive: true }));
  // A file that cannot be opened has not been touched, and needs no undoing.
  closeSync(openSync(real, stats ? "r+" : "wx"));
  undo.push(restore);
  const bytes = Buffer.from(base64, "base64");
  put(real, bytes, mode === stats?.mode ? undefined : mode);
  return hashOf(bytes);
}

function put(real: string, bytes: Buffer, mode: number | undefined): void {
  writeFileSync(real, bytes);
  if (mode !== undefined) chmodSync(real, mode & 0o7777);
}
