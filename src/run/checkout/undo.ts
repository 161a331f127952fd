// Takes back what a run did to a person's checkout, and nothing that was done to it afterwards.
import { randomUUID } from "node:crypto";
import { constants, type Stats } from "node:fs";
import {
  chmod,
  copyFile,
  lchown,
  link,
  mkdir,
  readFile,
  rename,
  rm,
  rmdir,
  symlink,
  writeFile,
} from "node:fs/promises";
import { join, posix } from "node:path";
import { type Backup, type Backups, blobId, type Change, contentAt, unkeptMark, type Version } from "./backups.ts";
import { fileAt, foldersOf, readable, statAt } from "./files.ts";
import { readGit } from "./git.ts";
import { isSame, settleCutOff } from "./record.ts";
import { KEEP_LIMITS } from "./too-large.ts";

export interface Outcome {
  readonly path: string;
  /** `merged` has lost the run's edits and kept later ones. `left` was changed later, and is not touched. */
  readonly result: "restored" | "removed" | "merged" | "left" | "failed";
  readonly reason?: string;
}

export interface Undone extends Pick<Backup, "session" | "run"> {
  readonly outcomes: readonly Outcome[];
  /** Has the files that were replaced or removed under `replaced`, and under `before` the old versions of those left. */
  readonly aside: string;
}

/** Undoes the last run that is not undone yet: of the checkout, or of one session in it. */
export function undoLastRun(backups: Backups, session?: string): Promise<Undone | "busy" | "nothing"> {
  return backups.exclusively(async () => {
    if (await settleCutOff(backups)) return "busy";
    const open = (await backups.list()).filter((each) => !each.undone && (session ?? each.session) === each.session);
    const last = open.at(-1);
    if (!last) return "nothing";

    const aside = join(backups.folder, "aside", `${Date.now()}`);
    const outcomes = new Map<string, Outcome>();
    for (const backup of open.filter(({ run }) => run === last.run).reverse()) {
      const restorer = new Restorer(backups, aside);
      await restorer.revert(backup.changes ?? []);
      for (const outcome of restorer.outcomes) outcomes.set(outcome.path, outcome);
      // What is done is not done twice, so after a full disk, say, another try completes it.
      if (restorer.mayRetry) break;
      await backups.save({ ...backup, undone: true });
    }
    const sorted = [...outcomes.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
    return { session: last.session, run: last.run, outcomes: sorted, aside };
  });
}

const isFolder = ({ mode }: Version): boolean => (mode & constants.S_IFMT) === constants.S_IFDIR;
const isLink = ({ mode }: Version): boolean => (mode & constants.S_IFMT) === constants.S_IFLNK;

class Restorer {
  readonly outcomes: Outcome[] = [];
  mayRetry = false;
  readonly #backups: Backups;
  readonly #root: string;
  readonly #aside: string;

  constructor(backups: Backups, aside: string) {
    this.#backups = backups;
    this.#root = backups.root;
    this.#aside = aside;
  }

  /** `all` is sorted by path, so a folder comes before what is in it. */
  async revert(all: readonly Change[]): Promise<void> {
    const changes = await this.#withoutMovedRepositories(all);
    const inTurn = async (list: readonly Change[], step: (change: Change) => Promise<unknown>): Promise<void> => {
      for (const change of list) {
        await step(change).catch((error: Error) => {
          this.mayRetry = true;
          this.#note(change, "failed", error.message);
        });
      }
    };
    // A folder that the run closed must be opened before anything in it can be put back.
    await inTurn(changes, async ({ path, after }) => {
      const stats = this.#stat(path);
      if (after !== "unknown" && stats?.isDirectory() && stats.mode === after?.mode && (stats.mode & 0o700) !== 0o700)
        await chmod(fileAt(this.#root, path), stats.mode | 0o700);
    });
    await inTurn(changes.toReversed(), (change) => this.#clear(change));
    await inTurn(changes, (change) => this.#restore(change));
    await inTurn(changes.toReversed(), async ({ path, before }) => {
      if (before && isFolder(before) && this.#stat(path)?.isDirectory())
        await this.#own(fileAt(this.#root, path), before);
    });
  }

  /** Git's files only make sense together. Where a person has moved a repository on, all of it stays. */
  async #withoutMovedRepositories(changes: readonly Change[]): Promise<Change[]> {
    const moved = new Set<string | undefined>();
    const rest: Change[] = [];
    for (const change of changes) {
      const { path, before, after, gitDir } = change;
      if (!gitDir) rest.push(change);
      if (!gitDir || moved.has(gitDir)) continue;
      const now = await this.#version(path);
      // Even `git status` writes the index again, so only its entries are compared.
      const isIndex = posix.basename(path) === "index" && now?.id !== undefined && after !== "unknown";
      if (isIndex && (await this.#sameEntries(path, after, before))) continue;
      if (isIndex && (!before || (await this.#sameEntries(path, after)))) rest.push({ ...change, after: now });
      else if (isSame(now, before) || (after !== "unknown" && isSame(now, after))) rest.push(change);
      else moved.add(gitDir);
    }
    for (const path of moved) this.outcomes.push({ path: readable(path ?? ""), result: "left" });
    return rest.filter(({ gitDir }) => !moved.has(gitDir));
  }

  /** Compares a copy of an index with another, or else with the one at `path`. */
  async #sameEntries(path: string, one: Version | undefined, other?: Version): Promise<boolean> {
    const list = (file: string): Promise<Buffer | undefined> =>
      readGit(this.#root, posix.dirname(path), ["ls-files", "-z", "--stage", "-v"], { env: { GIT_INDEX_FILE: file } });
    if (!one?.id) return false;
    const second = other?.id ? this.#backups.blob(other.id) : join(this.#root, readable(path));
    const [left, right] = await Promise.all([list(this.#backups.blob(one.id)), list(second)]);
    return left !== undefined && right?.equals(left) === true;
  }

  /** Takes away what the run made, and what it put where a folder was or in the place of a file. */
  async #clear(change: Change): Promise<void> {
    const { path, before, after } = change;
    if (!after || after === "unknown" || before?.unkept || (before && isFolder(before) === isFolder(after))) return;
    const file = fileAt(this.#root, path);
    if (isFolder(after)) {
      // It stays if anything is left in it.
      if (this.#stat(path)?.isDirectory()) await rmdir(file).catch(() => {});
      return;
    }
    const now = await this.#version(path, after);
    if (!now) return;
    if (!isSame(now, after)) return before ? undefined : this.#note(change, "left");
    await this.#setAside(path, now);
    await rm(file);
    if (!before) this.#note(change, "removed");
  }

  async #restore(change: Change): Promise<void> {
    const { path, before, after } = change;
    if (!before) return;
    const now = await this.#version(path, before.unkept || after === "unknown" ? before : after);
    if (isSame(now, before) || (now && isFolder(now) && isFolder(before))) return;
    const reachable = foldersOf(path).every((folder) => statAt(this.#root, folder)?.isDirectory() !== false);
    if (isFolder(before)) {
      if (now || !reachable) return this.#note(change, "left");
      return void (await mkdir(fileAt(this.#root, path), { recursive: true }));
    }

    const content = await this.#content(before);
    if (!content)
      return this.#note(change, "failed", before.unkept ? "It was too large to copy." : "Its copy is gone.");
    const cleared = !now && after !== "unknown" && after && isFolder(after);
    if (reachable && after !== "unknown" && (cleared || isSame(now, after))) {
      await this.#put(path, content, before, now);
      return this.#note(change, "restored");
    }
    const merged =
      now && after && after !== "unknown" ? await this.#merge(path, now, after, before, content) : undefined;
    if (merged && now) {
      await this.#put(path, merged, now.mode === (after as Version).mode ? before : now, now);
      return this.#note(change, "merged");
    }
    await write(await this.#place("before", path), content, before);
    this.#note(change, "left");
  }

  /** The present file less the run's edits, if those lie apart from the later ones. */
  async #merge(path: string, now: Version, after: Version, before: Version, old: Buffer): Promise<Buffer | undefined> {
    const base = [now, after, before].every((each) => each.id && !isLink(each)) && (await this.#content(after));
    if (!base) return undefined;
    const files = ["after", "before"].map((name) => join(this.#backups.folder, `merge-${name}`));
    await Promise.all([base, old].map((content, index) => writeFile(files[index] as string, content)));
    const args = ["merge-file", "--stdout", "--quiet", join(this.#root, readable(path)), ...files];
    return readGit(this.#backups.folder, "", args).finally(() => Promise.all(files.map((file) => rm(file))));
  }

  async #put(path: string, content: Buffer, version: Version, now: Version | undefined): Promise<void> {
    const folder = posix.dirname(path);
    const draft = fileAt(this.#root, `${folder}/.${randomUUID()}`);
    await mkdir(fileAt(this.#root, folder), { recursive: true });
    if (now) await this.#setAside(path, now);
    try {
      await write(draft, content, version);
      await this.#own(draft, version);
      // Its time is the present, or a build would take its outputs from the run for current.
      await rename(draft, fileAt(this.#root, path));
    } finally {
      await rm(draft, { force: true });
    }
  }

  async #own(file: Buffer, version: Version): Promise<void> {
    if (process.getuid?.() === 0) await lchown(file, version.uid, version.gid);
    if (!isLink(version)) await chmod(file, version.mode & 0o7777);
  }

  /** The person may have edited a file while the run was at work, so nothing is thrown away. */
  async #setAside(path: string, version: Version): Promise<void> {
    const [file, copy] = [fileAt(this.#root, path), await this.#place("replaced", path)];
    // For a run that parked, the latest version is there already.
    if (statAt(join(this.#aside, "replaced"), path)) return;
    if (isLink(version)) return write(copy, await contentAt(this.#root, path, this.#stat(path) as Stats), version);
    await link(file, copy).catch(() => copyFile(file, copy, constants.COPYFILE_FICLONE));
  }

  async #place(kind: "replaced" | "before", path: string): Promise<Buffer> {
    await mkdir(fileAt(join(this.#aside, kind), posix.dirname(path)), { recursive: true });
    return fileAt(join(this.#aside, kind), path);
  }

  async #content({ id, repository }: Version): Promise<Buffer | undefined> {
    if (!id) return undefined;
    const copy = await readFile(this.#backups.blob(id)).catch(() => undefined);
    const content = copy ?? (await readGit(this.#root, repository ?? "", ["cat-file", "blob", id]));
    return content && blobId(content) === id ? content : undefined;
  }

  /** It looks through no link, since the run may have made one that leads out of the checkout. */
  #stat(path: string): Stats | undefined {
    return foldersOf(path).every((folder) => statAt(this.#root, folder)?.isDirectory())
      ? statAt(this.#root, path)
      : undefined;
  }

  /** What is at `path` now, in the terms of the version that it will be compared with. */
  async #version(path: string, like?: Version): Promise<Version | undefined> {
    const stats = this.#stat(path);
    if (!stats) return undefined;
    const { mode, uid, gid } = stats;
    if (!stats.isFile() && !stats.isSymbolicLink()) return { mode, uid, gid };
    if (like?.unkept || stats.size > KEEP_LIMITS.fileBytes) return { mode, uid, gid, unkept: unkeptMark(stats) };
    return { mode, uid, gid, id: blobId(await contentAt(this.#root, path, stats)) };
  }

  #note({ path, gitDir }: Change, result: Outcome["result"], reason?: string): void {
    const isPart = gitDir !== undefined && result !== "failed";
    const whole = isPart && this.#stat(`${gitDir}/HEAD`) ? "restored" : result;
    this.outcomes.push({ path: readable(isPart ? gitDir : path), result: whole, reason });
  }
}

async function write(file: Buffer, content: Buffer, version: Version): Promise<void> {
  await rm(file, { force: true });
  await (isLink(version) ? symlink(content, file) : writeFile(file, content, { mode: 0o600 }));
}
