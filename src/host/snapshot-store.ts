import { rename } from "node:fs/promises";
import { join } from "node:path";
import type { SnapshotPatch } from "../sandbox/protocol/snapshots.ts";
import { createShadow, OutputTooLarge, readable, type Shadow } from "./snapshot-git.ts";
import { describePatch } from "./snapshot-patch.ts";

const MAX_PACK_MIB = 64;
/** More than this would not be quicker than looking at everything, and might not fit on a command line. */
const MAX_PATHS = 100;
const GITLINK = "160000";
const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";

/** The snapshots of one workspace. Calls must not overlap. */
export class SnapshotStore {
  readonly #shadow: Shadow;
  /** The project's own files, which stay tracked whatever the ignore rules say. */
  readonly #tracked: Set<string>;
  /** The tree of the index, unless that has changed since. */
  #tree: string | undefined;

  private constructor(shadow: Shadow, tracked: Set<string>) {
    this.#shadow = shadow;
    this.#tracked = tracked;
  }

  static async open(root: string, scratch: string): Promise<SnapshotStore> {
    const shadow = await createShadow(root, join(scratch, "snapshots.git"));
    // In a sandbox the files have another owner than the index knows. Git would store each of them again.
    const refreshed = shadow.git(["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"]);
    const [listing] = await Promise.all([shadow.git(["ls-files", "-z"]), refreshed]);
    return new SnapshotStore(shadow, new Set(fields(listing)));
  }

  get inRepository(): boolean {
    return this.#shadow.ownObjects !== undefined;
  }

  /** Given `paths`, it may look at nothing else. */
  take(paths: readonly string[] = []): Promise<string> {
    const narrow = this.#tree && paths.length <= MAX_PATHS && !paths.some((path) => path.endsWith(".gitignore"));
    const names = paths.map((path) => Buffer.from(path).toString("latin1"));
    // Nothing need be found out about the project's own files.
    if (narrow && names.length > 0 && names.every((name) => this.#tracked.has(name))) {
      return this.#store(names).catch(() => this.take());
    }
    return this.#mending(() => this.#record(narrow ? paths.map((path) => `:(literal)${path}`) : []));
  }

  /** Absent when the earlier snapshot went with the workspace's history. */
  patch(tree: string, since: string): Promise<SnapshotPatch | undefined> {
    return describePatch(this.#shadow.git, since, tree).catch(() => undefined);
  }

  /** The pack, in Base64. */
  async pack(tree: string, since: string): Promise<string> {
    const { git, ownObjects } = this.#shadow;
    const env = ownObjects ? { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(ownObjects) } : {};
    // If `since` went with the workspace's history, everything is packed.
    const known = await git(["cat-file", "--batch-check=^%(objectname)"], { input: `${since}^{tree}\n`, env });
    const input = `${tree}\n${known.startsWith("^") ? known : ""}`;
    const options = { input, env, maxBytes: MAX_PACK_MIB * 2 ** 20 };
    try {
      const pack = await this.#mending(() => git(["pack-objects", "--revs", "--stdout", "--quiet"], options));
      return Buffer.from(pack, "latin1").toString("base64");
    } catch (error) {
      if (!(error instanceof OutputTooLarge)) throw error;
      throw new Error(
        `The workspace's changes come to more than ${MAX_PACK_MIB} MiB, so they cannot be saved. Delete large files ` +
          `that do not belong, or list them in .gitignore. The largest are ${await this.#largestFiles(tree)}.`,
      );
    }
  }

  async restore(tree: string, packs: readonly string[]): Promise<void> {
    const { git } = this.#shadow;
    for (const pack of packs) await git(["index-pack", "--stdin"], { input: Buffer.from(pack, "base64") });
    const present = await this.take();
    this.#tree = undefined;
    await git(["read-tree", "--reset", "-u", await this.#fromTop(present), await this.#fromTop(tree)]);
    for (const path of await this.#ignoredInIndex()) this.#tracked.add(path);
  }

  /** An empty `scope` is the whole workspace. */
  async #record(scope: readonly string[] = []): Promise<string> {
    const [{ changed, removed }, others] = await Promise.all([this.#changes(scope), this.#others(scope)]);
    if (this.#tree && changed.length + removed.length + others.length === 0) return this.#tree;
    this.#tree = undefined;

    await this.#forget(removed);
    const { added, placeholders } = await this.#enterRepositories(
      removed.length > 0 ? await this.#others(scope) : others,
    );
    return this.#store([...changed, ...added, ...placeholders]);
  }

  /** Enters these files in the index as they are now, and gives its tree. */
  async #store(paths: readonly string[]): Promise<string> {
    const { git, prefix } = this.#shadow;
    this.#tree = undefined;
    await git(["update-index", "--add", "--remove", "--replace", "--force-write-index", "-z", "--stdin"], {
      input: terminated(paths),
    });
    if (paths.some((path) => path.endsWith(".gitignore"))) {
      await this.#forget((await this.#ignoredInIndex()).filter((path) => !this.#tracked.has(path)));
    }

    const top = (await git(["write-tree"])).trim();
    const found = prefix ? await git(["ls-tree", "-z", "--full-tree", top, `:(literal)${prefix.slice(0, -1)}`]) : top;
    this.#tree = /[0-9a-f]{40}/.exec(found)?.[0] ?? EMPTY_TREE;
    return this.#tree;
  }

  /** Submodule entries are left as they are. */
  async #changes(scope: readonly string[]): Promise<{ changed: string[]; removed: string[] }> {
    const flags = ["--raw", "-z", "--relative", "--ignore-submodules=dirty"];
    const output = await this.#shadow.git(["diff-files", ...flags, "--", ...scope]);
    const changed: string[] = [];
    const removed: string[] = [];
    for (const [, before, after, path = ""] of output.matchAll(/:(\d+) (\d+) [^\0]+\0([^\0]+)\0/g)) {
      if (before !== GITLINK) (after === "000000" || after === GITLINK ? removed : changed).push(path);
    }
    return { changed, removed };
  }

  async #others(scope: readonly string[] = []): Promise<string[]> {
    return fields(await this.#shadow.git(["ls-files", "-z", "--others", "--exclude-standard", "--", ...scope]));
  }

  async #ignoredInIndex(): Promise<string[]> {
    return fields(await this.#shadow.git(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]));
  }

  async #forget(paths: readonly string[]): Promise<void> {
    if (paths.length === 0) return;
    await this.#shadow.git(["update-index", "--force-remove", "-z", "--stdin"], { input: terminated(paths) });
  }

  /**
   * Git lists a nested repository as `folder/`, and would record a link to a commit that nobody else has. It lists
   * the files instead once the index holds any path below the folder, so each gets a placeholder.
   */
  async #enterRepositories(others: string[]): Promise<{ added: string[]; placeholders: string[] }> {
    const nested = others.filter((path) => path.endsWith("/")).map((path) => `${path}.countersign-placeholder`);
    if (nested.length === 0) return { added: others, placeholders: [] };
    const prefix = Buffer.from(this.#shadow.prefix).toString("latin1");
    const input = terminated(nested.map((path) => `100644 ${EMPTY_BLOB}\t${prefix}${path}`));
    await this.#shadow.git(["update-index", "--replace", "-z", "--index-info"], { input });
    const listed = await this.#others();
    const stuck = listed.find((path) => nested.includes(`${path}.countersign-placeholder`));
    if (stuck) throw new Error(`Git cannot record the folder ${JSON.stringify(readable(stuck))}. Rename or delete it.`);
    const deeper = await this.#enterRepositories(listed);
    return { added: deeper.added, placeholders: [...nested, ...deeper.placeholders] };
  }

  /** Borrowed objects vanish when the agent prunes or deletes `.git`. The files still hold their content. */
  async #mending<T>(action: () => Promise<T>): Promise<T> {
    try {
      return await action();
    } catch (error) {
      if (error instanceof OutputTooLarge) throw error;
      const { git, folder } = this.#shadow;
      // An index without the files' times makes git read them all again.
      const input = await git(["ls-files", "-z", "--stage", "--full-name"]);
      const fresh = join(folder, "index.fresh");
      await git(["update-index", "--force-write-index", "-z", "--index-info"], {
        input,
        env: { GIT_INDEX_FILE: fresh },
      });
      await rename(fresh, join(folder, "index"));
      await this.#record();
      return action();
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

  async #largestFiles(tree: string): Promise<string> {
    const listing = readable(await this.#shadow.git(["ls-tree", "-r", "-l", "-z", "--full-tree", tree]));
    return [...listing.matchAll(/\d+ \w+ \w+ +([\d-]+)\t([^\0]+)\0/g)]
      .map(([, size, path]) => ({ size: Number(size) || 0, path }))
      .sort((a, b) => b.size - a.size)
      .slice(0, 3)
      .map(({ size, path }) => `${JSON.stringify(path)} (${Math.ceil(size / 2 ** 20)} MiB)`)
      .join(", ");
  }
}

function fields(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

function terminated(items: readonly string[]): string {
  return items.map((item) => `${item}\0`).join("");
}
