// A checkout's files are named in Latin-1, which carries any file name byte for byte.
import { lstatSync, readFileSync, type Stats } from "node:fs";

export function fileAt(root: string, path: string): Buffer {
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, "latin1")]);
}

/** It follows no link at the path's end. */
export function statAt(root: string, path: string): Stats | undefined {
  return attempt(() => lstatSync(fileAt(root, path), { throwIfNoEntry: false }));
}

/** Empty where there is no such file. */
export function textAt(root: string, path: string): string {
  return attempt(() => readFileSync(fileAt(root, path), "latin1")) ?? "";
}

/** The folders that a path lies in, outermost first. */
export function foldersOf(path: string): string[] {
  return Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index));
}

/** The path as people, rules and mounts spell it. */
export function readable(path: string): string {
  return Buffer.from(path, "latin1").toString();
}

/** The opposite of `readable`. */
export function raw(text: string): string {
  return Buffer.from(text).toString("latin1");
}

/** A file may be closed to us, or go while we look at it. */
export function attempt<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
