// Files as snapshots look at them: by names in Latin-1, and without following a link.
import { createHash } from "node:crypto";
import { closeSync, lstatSync, openSync, readdirSync, readFileSync, readSync, type Stats } from "node:fs";
import { posix } from "node:path";

/** The clock that stamps files moves in steps of up to 10 ms. */
export const TICK_MS = 20;
const TAIL_BYTES = 2 ** 20;

export function fileAt(root: string, path: string): Buffer {
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, "latin1")]);
}

export function statAt(root: string, path: string): Stats | undefined {
  return attempt(() => lstatSync(fileAt(root, path), { throwIfNoEntry: false }));
}

/** Empty where there is no such file. */
export function textAt(root: string, path: string): string {
  return attempt(() => readFileSync(fileAt(root, path), "latin1")) ?? "";
}

export function namesAt(root: string, folder: string): string[] {
  const names = attempt(() => readdirSync(fileAt(root, folder), "latin1")) ?? [];
  return names.map((name) => posix.join(folder, name));
}

/** The folders that a path lies in, outermost first. */
export function foldersOf(path: string): string[] {
  return Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index));
}

interface Stamp {
  readonly stats: Stats | undefined;
  /** Of a file so new that another write could leave its times as they are. */
  readonly digest?: string;
}

/** Remembers how some files stood, so as to tell which have changed since without reading them. */
export class Stamps {
  readonly #root: string;
  readonly #stamps = new Map<string, Stamp>();

  constructor(root: string, paths: Iterable<string> = []) {
    this.#root = root;
    this.renew(paths);
  }

  renew(paths: Iterable<string>): void {
    for (const path of paths) {
      const recent = Date.now() - TICK_MS;
      const stats = statAt(this.#root, path);
      this.#stamps.set(path, {
        stats,
        digest: stats && stats.ctimeMs > recent ? this.#digest(path, stats) : undefined,
      });
    }
  }

  adopt(other: Stamps): void {
    for (const [path, stamp] of other.#stamps) this.#stamps.set(path, stamp);
  }

  get paths(): string[] {
    return [...this.#stamps.keys()];
  }

  has(path: string): boolean {
    return this.#stamps.has(path);
  }

  existed(path: string): boolean {
    return this.#stamps.get(path)?.stats !== undefined;
  }

  /** Those of `paths` that have changed, or that it has not seen. */
  changed(paths: Iterable<string>): string[] {
    return [...paths].filter((path) => {
      const then = this.#stamps.get(path);
      const now = statAt(this.#root, path);
      if (!then?.stats || !now) return !then || then.stats !== now;
      const same = (["ino", "mode", "size", "mtimeMs", "ctimeMs"] as const).every(
        (key) => then.stats?.[key] === now[key],
      );
      return !same || (then.digest !== undefined && then.digest !== this.#digest(path, now));
    });
  }

  #digest(path: string, stats: Stats): string | undefined {
    if (!stats.isFile()) return undefined;
    return attempt(() => {
      const tail = Buffer.alloc(Math.min(stats.size, TAIL_BYTES));
      const file = openSync(fileAt(this.#root, path), "r");
      try {
        readSync(file, tail, 0, tail.length, stats.size - tail.length);
      } finally {
        closeSync(file);
      }
      return createHash("sha1").update(tail).digest("hex");
    });
  }
}

/** A file may be closed to us, or go while we look at it. */
function attempt<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
