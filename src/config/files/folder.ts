import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { isAbsolute, join, posix, relative, sep } from "node:path";
import type { Files } from "../config.ts";

const ABSENT = ["ENOENT", "ENOTDIR", "ELOOP"];

interface Found {
  readonly real: string;
  readonly isFile: boolean;
  readonly isFolder: boolean;
}

/**
 * A local checkout's files. What is read here can reach the model, so a path that leads out of the checkout, or into
 * `.git` with its credentials, counts as absent.
 */
export function folderFiles(root: string): Files {
  async function find(path: string): Promise<Found | undefined> {
    try {
      const [top, real] = await Promise.all([realpath(root), realpath(join(root, path))]);
      const inside = relative(top, real);
      if (isAbsolute(inside) || inside.split(sep).some((name) => name === ".." || name === ".git")) return undefined;
      const stats = await stat(real);
      return { real, isFile: stats.isFile(), isFolder: stats.isDirectory() };
    } catch (error) {
      if (ABSENT.includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
      throw error;
    }
  }

  /** A linked folder is entered only when no link led here, which rules out cycles. */
  async function walk(folder: string, real: string, linked: boolean, depth: number): Promise<string[]> {
    if (depth === 0) return [];
    const entries = (await readdir(real, { withFileTypes: true })).filter((entry) => entry.name !== ".git");
    const lists = entries.map(async (entry) => {
      const path = posix.join(folder, entry.name);
      if (entry.isFile()) return [path];
      if (entry.isDirectory()) return walk(path, join(real, entry.name), linked, depth - 1);
      const target = await find(path);
      if (target?.isFile) return [path];
      return target?.isFolder && !linked ? walk(path, target.real, true, depth - 1) : [];
    });
    return (await Promise.all(lists)).flat();
  }

  return {
    async read(path: string): Promise<Uint8Array | undefined> {
      const found = await find(path);
      return found?.isFile ? readFile(found.real) : undefined;
    },
    async list(folder: string, depth = Infinity): Promise<string[]> {
      const found = await find(folder);
      return found?.isFolder ? (await walk(folder, found.real, false, depth)).sort() : [];
    },
  };
}
