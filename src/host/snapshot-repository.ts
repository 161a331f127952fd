import { existsSync } from "node:fs";
import { chmod, mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { join, posix, relative, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { fileAt, namesAt, Stamps, statAt, textAt } from "./snapshot-files.ts";
import {
  absent,
  copyIndex,
  EMPTY_BLOB,
  type Entry,
  enter,
  fields,
  GITLINK,
  type Git,
  type IndexEntry,
  listIndex,
  raw,
  readable,
  type Shadow,
  terminated,
} from "./snapshot-git.ts";

/** What a git directory has that is saved in another way, or that would mean nothing in another sandbox. */
const NOT_AS_FILES = /^(?:objects|modules|lfs|worktrees|index|config|sharedindex\..*|.*\.lock|gc\.pid)$/;

/** An index without its files' times, which would change at every `git status`. */
interface SavedIndex {
  readonly tree: string;
  readonly conflicts: readonly IndexEntry[];
  readonly intended: readonly Entry[];
  readonly assumeUnchanged: readonly string[];
  readonly skipWorktree: readonly string[];
}

/** How a repository differs from a new checkout, beside the files of its git directory. */
export interface SavedRepository {
  readonly index?: SavedIndex;
  /** The values of each key that has changed. The others may name this sandbox's programs and ports. */
  readonly config?: Readonly<Record<string, readonly string[]>>;
  /** Set for a submodule that is no longer checked out. */
  readonly closed?: true;
}

/** The workspace's repository or a submodule's, and what the agent has done to it. */
export class RepositoryState {
  /** Both are relative to the workspace, whose own `path` is empty. */
  readonly path: string;
  readonly gitDir: string;
  /** The commit that it was checked out at. */
  readonly commit: string;
  /** The objects that its files named at first, which a new checkout has too. */
  readonly known: ReadonlySet<string>;
  readonly #shadow: Shadow;
  readonly #opening: Stamps;
  readonly #seen: Stamps;
  #openingConfig: Record<string, string[]> = {};
  #saved: SavedRepository = {};
  #reverted = "";

  private constructor(shadow: Shadow, path: string, commit: string) {
    const { root } = shadow;
    this.#shadow = shadow;
    this.path = path;
    this.commit = commit;
    this.gitDir = gitDirOf(root, path);
    const files = this.#files();
    this.#opening = new Stamps(root, files);
    this.#seen = new Stamps(root, [`${this.gitDir}/index`, `${this.gitDir}/config`]);
    this.known = new Set(files.flatMap((file) => objectsNamedIn(textAt(root, file))));
  }

  /** This repository, then the submodules that are checked out in it. */
  static async open(shadow: Shadow, path: string, commit: string, listed?: IndexEntry[]): Promise<RepositoryState[]> {
    const repository = new RepositoryState(shadow, path, commit);
    repository.#openingConfig = await repository.#config();
    const all = [repository];
    for (const entry of listed ?? (await listIndex(repository.git, {}))) {
      const inner = entry.mode === GITLINK && posix.join(path, entry.path);
      if (inner && statAt(shadow.root, `${inner}/.git`))
        all.push(...(await RepositoryState.open(shadow, inner, entry.id)));
    }
    return all;
  }

  get objects(): string {
    return this.#absolute(`${this.gitDir}/objects`);
  }

  get checkedOut(): boolean {
    return statAt(this.#shadow.root, posix.join(this.path, ".git")) !== undefined;
  }

  /** Works on its files, index and objects. Its hooks and settings, which could start programs, play no part. */
  readonly git: Git = (args, options) => {
    const folder = this.#absolute(this.checkedOut ? this.path : "");
    const own = { GIT_WORK_TREE: folder, GIT_OBJECT_DIRECTORY: this.objects };
    const env = { ...own, GIT_INDEX_FILE: this.#absolute(`${this.gitDir}/index`), ...options?.env };
    return this.#shadow.git(["-C", folder, ...args], { ...options, env });
  };

  /** The files of its git directory that have been written or deleted: refs, logs, an operation under way. */
  changedFiles(): string[] {
    if (!statAt(this.#shadow.root, `${this.gitDir}/HEAD`)) return [];
    return this.#opening.changed(new Set([...this.#opening.paths, ...this.#files()]));
  }

  /** `reverted` is laid over the index, which must not bring back what the tree leaves out. */
  async save(reverted: readonly Entry[]): Promise<SavedRepository> {
    const [index, config] = [`${this.gitDir}/index`, `${this.gitDir}/config`];
    const key = JSON.stringify(reverted);
    if (statAt(this.#shadow.root, `${this.gitDir}/HEAD`)) {
      const changed = this.#seen.changed([index, config]);
      const stale = key !== this.#reverted && this.#saved.index !== undefined;
      // Until both are saved, a failure must leave them to be tried again.
      const seen = new Stamps(this.#shadow.root, changed);
      if (changed.includes(index) || stale) this.#saved = { ...this.#saved, index: await this.#saveIndex(reverted) };
      if (changed.includes(config)) this.#saved = { ...this.#saved, config: await this.#changedConfig() };
      this.#seen.adopt(seen);
      this.#reverted = key;
    }
    return { ...this.#saved, ...(this.path && !this.checkedOut && { closed: true }) };
  }

  /** The files of its git directory, and the objects, must be there already. */
  async restore({ index, config = {}, closed }: SavedRepository): Promise<void> {
    const file = ["config", "--file", this.#absolute(`${this.gitDir}/config`)];
    const present = await this.#config();
    for (const [key, values] of Object.entries(config)) {
      if (present[key]) await this.#shadow.git([...file, "--unset-all", key]);
      for (const value of values) await this.#shadow.git([...file, "--add", key, value]);
    }
    const { root } = this.#shadow;
    if (closed && this.checkedOut) {
      for (const name of namesAt(root, this.path)) await rm(fileAt(root, name), { recursive: true, force: true });
    }
    if (!index) return;

    // The workspace's own files come from the checkpoint's tree.
    await this.git(["read-tree", "--reset", ...(this.path && this.checkedOut ? ["-u"] : []), index.tree]);
    await enter({ git: this.git, prefix: "" }, index.conflicts);
    await this.#intend(index.intended);
    const flags = { "--assume-unchanged": index.assumeUnchanged, "--skip-worktree": index.skipWorktree };
    for (const [flag, paths] of Object.entries(flags)) {
      if (paths.length > 0) await this.git(["update-index", flag, "-z", "--stdin"], { input: terminated(paths) });
    }
  }

  async #saveIndex(reverted: readonly Entry[]): Promise<SavedIndex> {
    const own = this.#absolute(`${this.gitDir}/index`);
    const { git, folder } = this.#shadow;
    const env = {
      GIT_INDEX_FILE: join(folder, "index.saved"),
      GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted([this.objects]),
    };
    await rm(env.GIT_INDEX_FILE, { force: true });
    if (existsSync(own)) await copyIndex(own, env.GIT_INDEX_FILE);
    await enter(this.#shadow, reverted, env);
    const entries = await listIndex(git, env);
    const conflicts = entries.filter(({ stage }) => stage > 0);
    const unmerged = conflicts.map(({ path }) => absent(path));
    await enter(this.#shadow, unmerged, env);
    const tree = (await git(["write-tree"], { env })).trim();

    // An entry from `git add --intent-to-add` is empty, and no tree has it.
    const empty = entries.filter(({ id, stage }) => id === EMPTY_BLOB && stage === 0);
    const compare = ["diff-index", "--cached", "--ita-visible-in-index", "--name-only", "-z", tree];
    const intended = new Set(empty.length > 0 ? fields(await git(compare, { env })) : []);
    const flagged = (flag: "assumeUnchanged" | "skipWorktree"): string[] =>
      entries.filter((entry) => entry[flag] && entry.stage === 0).map(({ path }) => path);
    return {
      tree,
      conflicts,
      intended: empty.filter(({ path }) => intended.has(path)),
      assumeUnchanged: flagged("assumeUnchanged"),
      skipWorktree: flagged("skipWorktree"),
    };
  }

  /** Only `git add` makes such entries, and it wants files, which the workspace may no longer have. */
  async #intend(entries: readonly Entry[]): Promise<void> {
    if (entries.length === 0) return;
    const folder = join(this.#shadow.folder, "intended");
    await rm(folder, { recursive: true, force: true });
    for (const { path, mode } of entries) await putFile(folder, path, Buffer.from("x"), Number.parseInt(mode, 8));
    const env = { GIT_WORK_TREE: folder };
    await this.git(["-C", folder, "add", "--intent-to-add", "--force", "--ignore-removal", "."], { env });
  }

  async #changedConfig(): Promise<SavedRepository["config"]> {
    const now = await this.#config();
    const keys = Object.keys({ ...this.#openingConfig, ...now });
    const changed = keys.filter((key) => !isDeepStrictEqual(now[key], this.#openingConfig[key]));
    return Object.fromEntries(changed.map((key) => [key, now[key] ?? []]));
  }

  async #config(): Promise<Record<string, string[]>> {
    const list = ["config", "--file", this.#absolute(`${this.gitDir}/config`), "--list", "-z"];
    const config: Record<string, string[]> = {};
    for (const line of fields(readable(await this.#shadow.git(list)))) {
      const [key = "", ...value] = line.split("\n");
      config[key] = [...(config[key] ?? []), value.length > 0 ? value.join("\n") : "true"];
    }
    return config;
  }

  #files(): string[] {
    const { root } = this.#shadow;
    const below = (path: string): string[] =>
      statAt(root, path)?.isDirectory() ? namesAt(root, path).flatMap(below) : path.endsWith(".lock") ? [] : [path];
    return namesAt(root, this.gitDir)
      .filter((path) => !NOT_AS_FILES.test(posix.basename(path)))
      .flatMap(below);
  }

  #absolute(path: string): string {
    return join(this.#shadow.root, readable(path));
  }
}

/** The git directory of the repository whose files are in `path`. */
export function gitDirOf(root: string, path: string): string {
  const dotGit = posix.join(path, ".git");
  const target = /^gitdir: (.+)/.exec(textAt(root, dotGit))?.[1];
  return target ? relative(raw(root), resolve(raw(root), path, target)) : dotGit;
}

export function objectsNamedIn(text: string): string[] {
  return text.match(/\b[0-9a-f]{40}\b/g) ?? [];
}

/** A list of folders as git reads it from a variable. */
export function quoted(folders: readonly string[]): string {
  return folders.map((folder) => JSON.stringify(folder)).join(":");
}

/** Writes a file or a link in place of whatever is there. `mode` includes the type. */
export async function putFile(root: string, path: string, content: Buffer, mode: number): Promise<void> {
  const file = fileAt(root, path);
  await mkdir(fileAt(root, posix.dirname(path)), { recursive: true });
  await rm(file, { recursive: true, force: true });
  if ((mode & 0o170000) === 0o120000) return symlink(content, file);
  await writeFile(file, content);
  await chmod(file, mode & 0o777);
}
