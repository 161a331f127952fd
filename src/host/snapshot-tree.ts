import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Checkout, SnapshotLimits } from "../sandbox/protocol/snapshots.ts";
import { meansFullDisk } from "../session/outage.ts";
import { bytesOf, exceeds, excessOf, type Group, LARGE_BYTES, type Weighed } from "./snapshot-excess.ts";
import { fileAt, Stamps, statAt, textAt } from "./snapshot-files.ts";
import {
  absent,
  type Difference,
  differences,
  EMPTY_TREE,
  type Entry,
  enter,
  fields,
  GITLINK,
  isAbsent,
  type Shadow,
  terminated,
} from "./snapshot-git.ts";
import { IndexCopy, type Pending } from "./snapshot-index.ts";

/** More than this would not be quicker than looking at everything, and might not fit on a command line. */
const MAX_PATHS = 100;
/** Beyond this, what `setup` left is treated as if the project ignored it. */
const SETUP_LIMITS: SnapshotLimits = { files: 1000, bytes: 8 * 2 ** 20 };
const MAX_REFUSED = 20;

export interface Refusal {
  readonly path: string;
  readonly error: string;
}

/**
 * The tree that `git add -A && git write-tree` gives with the agent's index. It is worked out from that index and the
 * files that differ from it, in the shadow's own index, so nothing that an earlier snapshot saw can change it.
 */
export class WorkspaceTree {
  readonly index: IndexCopy;
  /** The files that the model itself wrote. */
  readonly written = new Set<string>();
  /** Files that have changed since are not as `setup` left them. */
  readonly openedMs = Date.now();
  /** What the last tree lacks: for its size, or because git would not take it. */
  excess: Group[] = [];
  refused: Refusal[] = [];
  pending: Pending = { added: new Set(), removed: new Set() };
  readonly #shadow: Shadow;
  readonly #commit: string | undefined;
  #limits: SnapshotLimits | undefined;
  /** The files that are in a checkpoint as they are, whatever they weigh. Absent before the first look. */
  #settled: Stamps | undefined;
  #folders: Set<string> | undefined;
  /** The files in `setup`'s heavy folders that a `git add -A` has swept into the index. */
  #swept = new Set<string>();
  /** What the shadow's index has taken from the workspace. Absent when it must start again from the agent's. */
  #last: { readonly tree: string; readonly stamps: Stamps; readonly reverted: string } | undefined;

  constructor(shadow: Shadow, checkout: Checkout | undefined) {
    this.#shadow = shadow;
    this.#commit = checkout?.commit;
    this.#limits = checkout?.limits;
    this.index = new IndexCopy(shadow, this.#commit);
  }

  /** Given `paths`, it may look at nothing else. */
  async take(paths?: readonly string[]): Promise<string> {
    await this.follow();
    const narrow = this.#last && paths?.length && paths.length <= MAX_PATHS && !paths.some(isRules);
    await this.#look(narrow ? paths : undefined);
    await this.#weigh();
    return this.#record().catch(() => this.mend());
  }

  /** Catches up with the agent's index and settings. */
  async follow(): Promise<void> {
    if (await this.#shadow.followSettings()) this.#last = undefined;
    if (await this.index.follow()) this.#last = undefined;
  }

  /** Stores every file again, for when objects have vanished. */
  async mend(): Promise<string> {
    this.#last = undefined;
    await this.index.rereadAll();
    await this.#look();
    return this.#record();
  }

  /** Lowers the limit on bytes, and says whether that was possible. */
  tighten(room: number): boolean {
    if (!this.#limits || this.#limits.bytes < LARGE_BYTES / 16) return false;
    this.#limits = { ...this.#limits, bytes: Math.min(room, this.#limits.bytes / 2) };
    return true;
  }

  /** The entries that take out of the agent's index what it has staged and a checkpoint must not hold. */
  get notForIndex(): Entry[] {
    return [...this.#unstaging(this.#dropped()), ...this.index.strayLinks().map(absent)];
  }

  /** Writes and deletes files until the workspace, whose tree was last taken as `present`, has those of `tree`. */
  async layOut(present: string, tree: string): Promise<Difference[]> {
    const { git, root } = this.#shadow;
    this.#last = undefined;
    // Run from a subfolder, git would look for that folder in the trees.
    const compare = ["-C", "/", "diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none", present, tree];
    const changes = differences(await git(compare));
    for (const { path, before, after } of changes) {
      // Git would leave the files of a submodule that goes.
      if (before.mode === GITLINK && after.mode !== GITLINK)
        await rm(fileAt(root, path), { recursive: true, force: true });
    }
    await git(["read-tree", "--reset", "-u", await this.#fromTop(present), await this.#fromTop(tree)]);
    return changes;
  }

  /** Takes the tree of a workspace in which everything comes from a checkpoint. */
  async takeRestored(): Promise<string> {
    await this.follow();
    await this.#look();
    this.#settled = new Stamps(this.#shadow.root, this.#candidates());
    this.excess = [];
    return this.#record();
  }

  async #look(paths?: readonly string[]): Promise<void> {
    const found = await this.index.pending(paths);
    for (const kind of paths ? (["added", "removed"] as const) : []) {
      for (const path of this.pending[kind]) if (!paths?.includes(path)) found[kind].add(path);
    }
    this.pending = found;
    const swept = [...this.index.staged.keys()].filter((path) => this.index.skips(path));
    const untouched = (path: string): boolean => (statAt(this.#shadow.root, path)?.ctimeMs ?? 0) <= this.openedMs;
    this.#swept = new Set(swept.filter(untouched));
  }

  #dropped(): string[] {
    return [...this.#swept, ...this.excess.flatMap(({ files }) => files.map(({ path }) => path))];
  }

  #candidates(): Set<string> {
    const staged = [...this.index.staged.keys()].filter((path) => this.index.tracks(path));
    return new Set([...this.pending.added, ...staged].filter((path) => !this.#swept.has(path)));
  }

  async #weigh(): Promise<void> {
    if (!this.#limits) return;
    if (!this.#settled) {
      const untracked = this.#weighed().filter(({ path }) => !this.index.entries.has(path));
      const groups = (await this.#excessOf(untracked, SETUP_LIMITS)).filter(({ name }) => !name.endsWith("/*"));
      this.index.skipped.push(...groups.map(({ name }) => name));
      for (const { path } of groups.flatMap(({ files }) => files)) this.pending.added.delete(path);
      this.#settled = new Stamps(this.#shadow.root, this.#candidates());
      return;
    }
    let files = this.#weighed();
    if (exceeds(files, this.#limits) && bytesOf(files.filter(({ isNew }) => !isNew)) > LARGE_BYTES) {
      // A tool may have written the project's files again just as they were.
      await this.index.refresh();
      await this.#look();
      files = this.#weighed();
    }
    this.excess = await this.#excessOf(files, this.#limits);
  }

  /** What a checkpoint has already, and the model's own small files, weigh nothing. */
  #weighed(): Weighed[] {
    const { entries, staged } = this.index;
    const candidates = [...this.#candidates()];
    const unsettled = new Set(this.#settled?.changed(candidates) ?? candidates);
    return candidates.map((path) => {
      const stats = unsettled.has(path) ? statAt(this.#shadow.root, path) : undefined;
      const weightless = !stats || stats.isDirectory() || (this.written.has(path) && stats.size < LARGE_BYTES);
      if (weightless) return { path, bytes: 0, isNew: false };
      const before = staged.get(path)?.before;
      return { path, bytes: stats.size, isNew: before ? isAbsent(before) : !entries.has(path) };
    });
  }

  async #excessOf(files: readonly Weighed[], limits: SnapshotLimits): Promise<Group[]> {
    if (!this.#commit || !exceeds(files, limits)) return [];
    this.#folders ??= new Set(
      fields(await this.#shadow.git(["ls-tree", "-r", "-d", "-z", "--name-only", this.#commit])),
    );
    return excessOf(files, this.#folders, limits);
  }

  async #record(): Promise<string> {
    const { git, root, folder, prefix } = this.#shadow;
    const { added, removed } = this.pending;
    const leftOut = new Set(this.#dropped());
    const wanted = new Set([...removed, ...added].filter((path) => !leftOut.has(path)));
    const unstaging = this.#unstaging([...leftOut]);
    const reverted = terminated(unstaging.map(({ path }) => path));

    const last = this.#last;
    // A submodule's commit changes without its folder.
    const folders = [...added].filter((path) => last?.stamps.has(path) && statAt(root, path)?.isDirectory());
    const changed = [...new Set([...(last?.stamps.changed(wanted) ?? wanted), ...folders])];
    const holds = last?.reverted === reverted && last.stamps.paths.every((path) => wanted.has(path));
    if (holds && changed.length === 0) return last.tree;
    const goesOn =
      holds && this.refused.length === 0 && !changed.some((path) => this.#needsFreshIndex(path, last.stamps));

    this.#last = undefined;
    const paths = goesOn ? changed : [...wanted];
    const stamps = goesOn ? last.stamps : new Stamps(root);
    stamps.renew(paths);
    if (!goesOn) await this.index.copyTo(join(folder, "index"));
    await enter(this.#shadow, paths.filter((path) => removed.has(path)).map(absent));
    this.refused = [];
    await this.#add(paths.filter((path) => added.has(path)));
    await enter(this.#shadow, [...(goesOn ? [] : unstaging), ...this.#unstaging(this.refused.map(({ path }) => path))]);

    const top = (await git(["write-tree"])).trim();
    const found = prefix ? await git(["ls-tree", "-z", "--full-tree", top, `:(literal)${prefix.slice(0, -1)}`]) : top;
    this.#last = { tree: /[0-9a-f]{40}/.exec(found)?.[0] ?? EMPTY_TREE, stamps, reverted };
    return this.#last.tree;
  }

  #unstaging(paths: readonly string[]): Entry[] {
    return paths.flatMap((path) => this.index.staged.get(path)?.before ?? []);
  }

  /** How git stores a file depends on the attributes and, for its mode and its line endings, on the entry that it has. */
  #needsFreshIndex(path: string, stamps: Stamps): boolean {
    if (path.endsWith(".gitattributes")) return true;
    if (!stamps.has(path) || !this.index.entries.has(path)) return false;
    const stats = statAt(this.#shadow.root, path);
    if (!stamps.existed(path) || !stats?.isFile()) return true;
    return stats.size > LARGE_BYTES || textAt(this.#shadow.root, path).includes("\r");
  }

  /** One file that git cannot read or convert fails the whole command, so halves are tried until it is found. */
  async #add(paths: readonly string[]): Promise<void> {
    const [first] = paths;
    if (first === undefined) return;
    try {
      const flags = ["--add", "--remove", "--replace", "-z", "--stdin"];
      await this.#shadow.git(["update-index", ...flags], { input: terminated(paths) });
    } catch (error) {
      if (this.refused.length === MAX_REFUSED || meansFullDisk((error as Error).message)) throw error;
      if (paths.length === 1) return void this.refused.push({ path: first, error: (error as Error).message });
      const half = paths.length >> 1;
      await this.#add(paths.slice(0, half));
      await this.#add(paths.slice(half));
    }
  }

  /** A tree of the whole repository that holds only `tree`, at the workspace's place. */
  async #fromTop(tree: string): Promise<string> {
    let top = tree;
    for (const name of this.#shadow.prefix.split("/").slice(0, -1).reverse()) {
      top = (await this.#shadow.git(["mktree", "-z"], { input: Buffer.from(`040000 tree ${top}\t${name}\0`) })).trim();
    }
    return top;
  }
}

function isRules(path: string): boolean {
  return /(?:^|\/)\.git(?:ignore$|modules$|\/)/.test(path);
}
