// What commands did to a sandbox, as told by its files' times. Paths are in Latin-1, which carries any name.
import {
  constants,
  copyFileSync,
  lstatSync,
  lutimesSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { WORD } from "../sandbox/protocol/constants.ts";
import type { Inputs } from "../sandbox/protocol/setup.ts";
import { processIds } from "./proc.ts";

/** The clock that stamps files moves in steps of up to 10 ms. */
const TICK_MS = 15;

/** A larger file is data, and a lockfile names only the files of other projects. */
const MAX_SCRIPT_BYTES = 2 ** 20;
const LOCKFILE = /[.-]lock(?:\.\w+)?$|\.sum$/;

const bytes = (path: string): Buffer => Buffer.from(path, "latin1");
const statOf = (path: string): Stats | undefined => lstatSync(bytes(path), { throwIfNoEntry: false });
const inGit = (name: string): boolean => name === ".git" || name.startsWith(".git/");

/** Some tools, Go among them, start a helper that outlives them by a moment. */
const LINGER_MS = 3_000;

export interface Baseline {
  readonly root: string;
  readonly scratch: string;
  readonly checkout: ReadonlyMap<string, Stats>;
  readonly processes: ReadonlySet<number>;
  /** Whatever changed after this time has a later one. */
  readonly sinceMs: number;
}

export async function takeBaseline(root: string, scratch: string): Promise<Baseline> {
  const checkout = new Map<string, Stats>();
  walk(root, (path, stats) => {
    checkout.set(path, stats);
    return true;
  });
  // A read is recorded only while the last one is no later than the last change. That holds for a file that has just
  // been checked out, and touching it would make git hash it again. It does not hold for folders, or for git's own.
  for (const [path, stats] of checkout) {
    if (!stats.isDirectory() && !inGit(relative(root, path))) continue;
    lutimesSync(bytes(path), 0, stats.mtime);
    checkout.set(path, lstatSync(bytes(path)));
  }
  const mark = join(scratch, "setup-began");
  writeFileSync(mark, "");
  await sleep(TICK_MS);
  return { root, scratch, checkout, processes: new Set(processIds()), sinceMs: lstatSync(mark).ctimeMs };
}

/** Throws where files alone could not bring another sandbox to this state. It must come before `outputsOf`. */
export async function inputsOf({ root, checkout, processes: before }: Baseline, commands: string): Promise<Inputs> {
  for (const deadline = Date.now() + LINGER_MS; processIds().some((id) => !before.has(id)); await sleep(TICK_MS)) {
    if (Date.now() > deadline) throw new Error("it left a process running");
  }
  const inputs: Inputs = { files: [], folders: [], made: [], words: [], commit: false };
  for (const [path, then] of checkout) {
    const name = relative(root, path) || ".";
    const now = statOf(path);
    if (!now || now.isDirectory() !== then.isDirectory()) throw new Error(`it deleted ${bytes(name)}`);
    const read = now.atimeMs !== then.atimeMs || then.atimeMs > then.ctimeMs;
    const changed = now.ctimeMs !== then.ctimeMs;
    // A search through the workspace lists these folders too, and learns nothing of the commit from that.
    if (inGit(name)) inputs.commit ||= changed || (read && !then.isDirectory());
    else if (then.isDirectory()) {
      if (read) inputs.folders.push(name);
      const children = changed ? readdirSync(bytes(path), "latin1") : [];
      for (const child of children) if (!checkout.has(join(path, child))) inputs.made.push(join(name, child));
    } else if (read || changed || then.isSymbolicLink()) inputs.files.push(name);
  }
  inputs.words = wordsOf(
    commands,
    inputs.files.map((name) => join(root, name)),
  );
  inputs.commit ||= !(await recordsReads(root));
  return inputs;
}

function wordsOf(commands: string, files: readonly string[]): string[] {
  const words = new Set(commands.match(WORD));
  for (const path of files) {
    const stats = statOf(path);
    if (!stats?.isFile() || stats.size > MAX_SCRIPT_BYTES || LOCKFILE.test(path)) continue;
    for (const word of readFileSync(bytes(path), "latin1").match(WORD) ?? []) words.add(word);
  }
  return [...words];
}

/** Every path that has changed, parents first: installers also write to the home, and to the image's open folders. */
export function outputsOf({ scratch, sinceMs }: Baseline): { paths: string[]; size: number } {
  const skipped = new Set(["/proc", "/sys", "/dev", scratch, ...readOnlyMounts()]);
  const paths: string[] = [];
  let size = 0;
  walk("/", (path, stats) => {
    if (path !== "/" && skipped.has(path)) return false;
    const ours = stats.uid === process.getuid?.();
    if (stats.ctimeMs > sinceMs && (stats.isDirectory() ? ours : !stats.isSocket())) {
      paths.push(path);
      size += stats.isFile() ? stats.size / stats.nlink : 0;
    }
    return true;
  });
  return { paths, size };
}

/** Follows no link. `visit` says whether to enter a folder. */
function walk(path: string, visit: (path: string, stats: Stats) => boolean): void {
  const stats = unlessClosed(() => statOf(path));
  if (!stats || !visit(path, stats) || !stats.isDirectory()) return;
  for (const name of unlessClosed(() => readdirSync(bytes(path), "latin1")) ?? []) walk(join(path, name), visit);
}

/** An image has folders that only root may enter. */
function unlessClosed<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EACCES") return undefined;
    throw error;
  }
}

function readOnlyMounts(): string[] {
  const mounts = readFileSync("/proc/self/mounts", "latin1").matchAll(/^\S+ (\S+) \S+ ro\b/gm);
  return [...mounts].map(([, path = ""]) => path);
}

/** Tries the quietest ways to read: a listing, and a copy that shares the file's blocks where it can. */
async function recordsReads(root: string): Promise<boolean> {
  const folder = mkdtempSync(join(root, ".countersign-"));
  const file = join(folder, "original");
  writeFileSync(file, "probe");
  await sleep(TICK_MS);
  const before = [folder, file].map((path) => [path, lstatSync(path).atimeMs] as const);
  readdirSync(folder);
  copyFileSync(file, join(folder, "copy"), constants.COPYFILE_FICLONE);
  const recorded = before.every(([path, atimeMs]) => lstatSync(path).atimeMs > atimeMs);
  rmSync(folder, { recursive: true });
  return recorded;
}
