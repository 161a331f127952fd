import { lstatSync, readdirSync, readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, parse, relative } from "node:path";
import type { Target } from "../sandbox/protocol/files.ts";

const MAX_LINKS = 40;
const MAX_SUGGESTIONS = 3;

export interface Location {
  /** Absolute, and free of links. */
  readonly real: string;
  /** Relative to the workspace when inside it, otherwise absolute. */
  readonly path: string;
  /** Absent when nothing is there. */
  readonly stats: Stats | undefined;
}

export function locate(target: Target, root: string): Location {
  const real = follow(from(root, target.path), { links: MAX_LINKS });
  const path = within(root, real) ?? real;
  if (target.judged !== undefined && target.judged !== path) {
    throw new Error(`${target.path} no longer leads where it did when it was checked. Call the tool again.`);
  }
  return { real, path, stats: statSync(real, { throwIfNoEntry: false }) };
}

/** `real` as seen from `folder`, if it lies there. */
export function within(folder: string, real: string): string | undefined {
  const path = relative(realpathSync.native(folder), real);
  return path === ".." || path.startsWith("../") ? undefined : path || ".";
}

export function isLink(path: string, root: string): boolean {
  return lstatSync(from(root, path), { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
}

/** Opening a pipe or a device can block for ever, or never reach an end. */
export function requireRegular(path: string, stats: Stats): void {
  if (stats.isDirectory()) throw new Error(`${path} is a folder. Name a file in it.`);
  if (!stats.isFile()) throw new Error(`${path} is a pipe, socket or device. Use bash if you need it.`);
}

export function describeMissing({ real, path }: Location): string {
  const folder = dirname(real);
  const wanted = parse(real).name.toLowerCase();
  const names = statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : [];
  const similar = names
    .filter((name) => name.toLowerCase().includes(wanted) || wanted.startsWith(parse(name).name.toLowerCase()))
    .sort()
    .slice(0, MAX_SUGGESTIONS)
    .map((name) => join(dirname(path), name));
  return `${path} does not exist. ${similar.length > 0 ? `Did you mean ${similar.join(" or ")}?` : "Look for it with glob."}`;
}

// `join` would cancel `link/..` as text, while the system goes to the parent of the link's target.
function from(folder: string, path: string): string {
  return isAbsolute(path) ? path : `${folder}/${path}`;
}

/** Like `realpath`, but also for what does not exist yet: writing to a dangling link creates its target. */
function follow(path: string, budget: { links: number }): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
  const folder = follow(dirname(path), budget);
  const entry = join(folder, basename(path));
  if (!lstatSync(entry, { throwIfNoEntry: false })?.isSymbolicLink()) return entry;
  if (--budget.links < 0) throw new Error(`${entry} is in a loop of symbolic links. Remove the link with bash.`);
  return follow(from(folder, readlinkSync(entry)), budget);
}
