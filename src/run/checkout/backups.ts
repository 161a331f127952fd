// The copies that `countersign undo` restores a checkout from.
import { createHash, randomUUID } from "node:crypto";
import { existsSync, type Stats } from "node:fs";
import { mkdir, readdir, readFile, readlink, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { lockFolder } from "../../session/folder-lock.ts";
import { fileAt } from "./files.ts";

/** The runs of one checkout that can be undone. */
const MAX_RUNS = 20;
const MAX_AGE_MS = 30 * 24 * 3_600_000;
/** Some disks stamp files to the nearest two seconds, so a newer file can change again and look the same. */
const RECENT_MS = 2000;

/** A file, link or folder at one moment. */
export interface Version {
  /** With the type. */
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  /** The hash that git would give its content. A folder has none. */
  readonly id?: string;
  /** Set in the place of `id` for a file that was not read: its size and its time. */
  readonly unkept?: string;
  /** Set where git has the content, and no copy was made: the repository's folder. */
  readonly repository?: string;
  /** While this stays the same, the file need not be read again. */
  readonly stamp?: string;
}

export interface Change {
  readonly path: string;
  readonly before?: Version;
  /** `unknown` where it was last changed while the agent was not at work. */
  readonly after?: Version | "unknown";
  /** Set for git's own state: the `.git` that it belongs to. */
  readonly gitDir?: string;
}

/** The checkout as a run found it. */
export interface Baseline {
  readonly versions: readonly (readonly [string, Version])[];
  readonly generated: readonly string[];
  readonly unkept: readonly string[];
  readonly protectedPaths: readonly string[];
  readonly gitPaths: readonly string[];
  /** Whether the run could change git's own state. */
  readonly withGit: boolean;
}

/** One stretch of a run: all of it, unless it parked. It has a `baseline` until its `changes` are known. */
export interface Backup {
  /** Later ones sort later. */
  readonly name: string;
  readonly session: string;
  readonly run: string;
  readonly baseline?: Baseline;
  readonly changes?: readonly Change[];
  readonly undone?: true;
}

export function blobId(content: Buffer): string {
  return createHash("sha1").update(`blob ${content.length}\0`).update(content).digest("hex");
}

export function contentAt(root: string, path: string, stats: Stats): Promise<Buffer> {
  return stats.isSymbolicLink() ? readlink(fileAt(root, path), "buffer") : readFile(fileAt(root, path));
}

export function unkeptMark({ size, mtimeMs }: Stats): string {
  return `${size} ${mtimeMs}`;
}

/** What is to be done about one file's content. */
export type Keeping = "copy" | "hash" | "unkept" | { readonly repository: string; readonly id: string };

/** One checkout's backups. They lie outside it, in a folder that only their owner can open. */
export class Backups {
  readonly root: string;
  readonly data: string;
  readonly folder: string;

  constructor(root: string, data: string) {
    this.root = root;
    this.data = data;
    this.folder = join(data, "undo", createHash("sha256").update(root).digest("hex").slice(0, 16));
  }

  /** Runs in one checkout may overlap, so they take turns here. */
  async exclusively<T>(work: () => Promise<T>): Promise<T> {
    await mkdir(join(this.folder, "blobs"), { recursive: true, mode: 0o700 });
    for (;;) {
      const lock = await lockFolder(this.folder);
      if (lock) return work().finally(() => lock.release());
      await sleep(50 + Math.random() * 100);
    }
  }

  /** The folder that a run holds locked while it is under way. */
  liveFolder(name: string): string {
    return join(this.folder, "live", name);
  }

  liveNames(): Promise<string[]> {
    return namesIn(join(this.folder, "live"));
  }

  blob(id: string): string {
    return join(this.folder, "blobs", id);
  }

  /** Oldest first. */
  async list(): Promise<Backup[]> {
    const names = (await namesIn(join(this.folder, "runs"))).filter((name) => name.endsWith(".json")).sort();
    return Promise.all(names.map(async (name) => JSON.parse(await readFile(join(this.folder, "runs", name), "utf8"))));
  }

  save(backup: Backup): Promise<void> {
    return putFile(join(this.folder, "runs", `${backup.name}.json`), JSON.stringify(backup));
  }

  /** The versions of the files that were `found` at `foundMs`. It reads only those that have changed since last time. */
  async keep(
    found: Iterable<readonly [string, Stats]>,
    foundMs: number,
    keeping: (path: string, stats: Stats) => Keeping,
  ): Promise<Map<string, Version>> {
    const known = new Map(await this.#latest());
    const copied = new Set(await namesIn(join(this.folder, "blobs")));
    const versionOf = async (path: string, stats: Stats): Promise<Version | undefined> => {
      const { mode, uid, gid, ino, size, mtimeMs, ctimeMs } = stats;
      if (stats.isDirectory()) return { mode, uid, gid };
      const how = keeping(path, stats);
      if (how === "unkept") return { mode, uid, gid, unkept: unkeptMark(stats) };
      const stamp = ctimeMs < foundMs - RECENT_MS ? `${ino} ${size} ${mtimeMs} ${ctimeMs}` : undefined;
      const last = known.get(path);
      let content: Buffer | undefined;
      let id = stamp && last?.stamp === stamp ? last.id : undefined;
      const isSafe = (each: string): boolean =>
        how === "hash" || copied.has(each) || (typeof how === "object" && how.id === each);
      if (!id || !isSafe(id)) {
        content = await contentAt(this.root, path, stats).catch(() => undefined);
        if (!content)
          return existsSync(fileAt(this.root, path)) ? { mode, uid, gid, unkept: unkeptMark(stats) } : undefined;
        id = blobId(content);
      }
      if (content && !isSafe(id)) {
        copied.add(id);
        await putFile(this.blob(id), content);
      }
      return {
        mode,
        uid,
        gid,
        id,
        stamp,
        repository: typeof how === "object" && how.id === id ? how.repository : undefined,
      };
    };
    const entries = await pLimit(4).map(found, async ([path, stats]) => [path, await versionOf(path, stats)] as const);
    const versions = new Map(entries.flatMap(([path, version]) => (version ? [[path, version] as const] : [])));
    await putFile(join(this.folder, "latest.json"), JSON.stringify([...versions]));
    return versions;
  }

  /** Drops old runs, the copies that nothing needs, and the backups of checkouts that have long had no run. */
  async prune(): Promise<void> {
    const all = await this.list();
    const newest = new Set(new Map(all.map(({ session, run }) => [session, run])).values());
    const telling = all.filter(({ changes, run }) => changes?.length !== 0 || newest.has(run));
    const runs = new Set([...new Set(telling.map(({ run }) => run))].slice(-MAX_RUNS));
    const needed = new Set((await this.#latest()).map(([, { id }]) => id));
    for (const { name, run, baseline, changes = [] } of all) {
      if (!baseline && !runs.has(run)) {
        await rm(join(this.folder, "runs", `${name}.json`));
        continue;
      }
      for (const [, { id }] of baseline?.versions ?? []) needed.add(id);
      for (const { before, after } of changes) needed.add(before?.id).add(after === "unknown" ? undefined : after?.id);
    }
    for (const id of await namesIn(join(this.folder, "blobs"))) if (!needed.has(id)) await rm(this.blob(id));

    const inside = async (folder: string): Promise<string[]> =>
      (await namesIn(folder)).map((name) => join(folder, name));
    for (const folder of [...(await inside(dirname(this.folder))), ...(await inside(join(this.folder, "aside")))]) {
      const changedMs = (await stat(folder).catch(() => undefined))?.mtimeMs ?? Date.now();
      if (changedMs < Date.now() - MAX_AGE_MS) await rm(folder, { recursive: true, force: true });
    }
  }

  /** It is only a cache, which a power cut may have left empty. */
  #latest(): Promise<[string, Version][]> {
    return readFile(join(this.folder, "latest.json"), "utf8")
      .then(JSON.parse)
      .catch(() => []);
  }
}

function namesIn(folder: string): Promise<string[]> {
  return readdir(folder).catch(() => []);
}

/** A reader finds the whole file or none. */
async function putFile(file: string, content: string | Buffer): Promise<void> {
  const draft = `${file}.${randomUUID()}`;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(draft, content, { mode: 0o600 });
  await rename(draft, file);
}
