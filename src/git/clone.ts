import { appendFile, mkdir, readdir, realpath, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { basename, dirname, join, relative, resolve } from "node:path";
import { type Env, hash, Repository } from "./command.ts";
import { type Externals, externalsOf, type LfsFile } from "./externals.ts";
import { filterCommand } from "./lfs/filter-command.ts";
import { contentPath, type Pointer, plainListOf, storeBeside } from "./lfs/pointer.ts";
import { packedRefs, type Ref } from "./refs.ts";

/** What makes a checkout look like a clone. */
export interface Origin {
  /** With no credential in it. */
  readonly url: string | undefined;
  /** The remote's branches and tags, whose objects the checkout can borrow. */
  readonly refs: readonly Ref[];
  readonly defaultBranch?: string;
  /** The branch to be on, and the remote's branch that it follows. Without it, HEAD stays detached. */
  readonly branch?: { readonly name: string; readonly commit: string; readonly upstream: string };
}

/** The repository of a workspace, or of a submodule in it, until a sandbox is given the folder. */
export class Clone {
  readonly repository: Repository;
  readonly #folder: string;
  readonly #borrowed = new Set<string>();
  readonly #submodules = new Map<string, Promise<Clone>>();

  private constructor(repository: Repository, folder: string) {
    this.repository = repository;
    this.#folder = folder;
  }

  static async create(folder: string, env: Env, gitDir = join(folder, ".git")): Promise<Clone> {
    const repository = new Repository(resolve(gitDir), env);
    await mkdir(repository.folder, { recursive: true });
    await repository.run(["init", "--quiet", "--template=", "--initial-branch=main"]);
    // Git takes a new repository for a bare one unless it is named `.git`.
    if (basename(gitDir) !== ".git") await repository.run(["config", "core.bare", "false"]);
    return new Clone(repository, resolve(folder));
  }

  /** Lets it read a mirror's objects and LFS content. */
  async borrow(objects: string): Promise<void> {
    if (this.#borrowed.has(objects)) return;
    this.#borrowed.add(objects);
    await appendFile(this.#at("objects/info/alternates"), `${objects}\n`);
  }

  /** No filter runs, so a file under LFS is its pointer until `fillLfs`. */
  async checkOut(commit: string): Promise<void> {
    await this.#inFolder(["-c", "checkout.workers=0", "checkout", "--quiet", "--detach", hash(commit)]);
  }

  externals(commit: string): Promise<Externals> {
    return externalsOf(this.repository, commit);
  }

  async addLfsContent(pointer: Pointer, content: Buffer): Promise<void> {
    const path = contentPath(storeBeside(this.#at("objects")), pointer);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content);
  }

  /** These were committed without LFS although their attributes ask for it. Unmarked, they would always seem changed. */
  async markPlain(files: readonly LfsFile[]): Promise<void> {
    if (files.length === 0) return;
    const list = plainListOf(storeBeside(this.#at("objects")));
    await mkdir(dirname(list), { recursive: true });
    await appendFile(list, files.map(({ id, path }) => `${id} ${path}\0`).join(""));
  }

  /** Has git write these files again, with their content, so that its index knows them as they are. */
  async fillLfs(files: readonly LfsFile[]): Promise<void> {
    if (files.length === 0) return;
    const each = (line: (file: LfsFile) => string): Buffer => Buffer.from(files.map(line).join(""), "latin1");
    // Git leaves a file alone while its index has the file's times.
    await this.#inFolder(
      ["update-index", "-z", "--index-info"],
      each(({ mode, id, name }) => `${mode} ${id}\t${name}\0`),
    );
    const host = [process.execPath, createRequire(import.meta.url).resolve("#root/dist/host.cjs")];
    const filter = ["-c", `filter.lfs.process=${filterCommand(host)}`, "-c", "filter.lfs.required=true"];
    await this.#inFolder(
      [...filter, "checkout-index", "--force", "--index", "-z", "--stdin"],
      each(({ name }) => `${name}\0`),
    );
  }

  async setOrigin({ url, refs, defaultBranch, branch }: Origin): Promise<void> {
    const own = refs.map(({ id, name }) => ({ id, name: name.replace(/^refs\/heads\//, "refs/remotes/origin/") }));
    await writeFile(this.#at("packed-refs"), packedRefs(own));
    const fetch = "+refs/heads/*:refs/remotes/origin/*";
    await this.#configure("remote", "origin", { ...(url && { url }), fetch });
    if (defaultBranch) await this.#write("refs/remotes/origin/HEAD", `ref: refs/remotes/origin/${defaultBranch}\n`);
    if (!branch) return;
    await this.#write(`refs/heads/${branch.name}`, `${hash(branch.commit)}\n`);
    await this.#write("HEAD", `ref: refs/heads/${branch.name}\n`);
    await this.#configure("branch", branch.name, { remote: "origin", merge: `refs/heads/${branch.upstream}` });
  }

  /**
   * The repository of a submodule, where git would keep it, with no files yet. Undefined for a name that would lead
   * elsewhere, or into the repository of another.
   */
  submodule(name: string, path: string, origin: Origin): Promise<Clone> | undefined {
    const known = this.#submodules.get(name);
    if (known) return known;
    const overlaps = (other: string): boolean => {
      const [a, b] = [`${name}/`.toLowerCase(), `${other}/`.toLowerCase()];
      return a.startsWith(b) || b.startsWith(a);
    };
    if (/[\p{Cc}\\]|(?:^|\/)\.{0,2}(?:\/|$)/u.test(name) || [...this.#submodules.keys()].some(overlaps))
      return undefined;
    const made = (async (): Promise<Clone> => {
      await this.#configure("submodule", name, { active: "true", ...(origin.url && { url: origin.url }) });
      const clone = await Clone.create(join(this.#folder, path), this.repository.env, this.#at(`modules/${name}`));
      await clone.setOrigin(origin);
      return clone;
    })();
    this.#submodules.set(name, made);
    return made;
  }

  /** Ties a submodule's repository to the empty folder that the checkout of its parent made for it. */
  async takeFolder(root: string): Promise<void> {
    // A tree can name one path twice, the first time as a link that leads out of the workspace.
    const expected = join(await realpath(root), relative(root, this.#folder));
    if ((await realpath(this.#folder)) !== expected || (await readdir(expected)).length > 0) {
      throw new Error("Its folder is not an empty one of its own.");
    }
    await writeFile(join(this.#folder, ".git"), `gitdir: ${relative(this.#folder, this.repository.folder)}\n`);
    await this.#configure("core", undefined, { worktree: relative(this.repository.folder, this.#folder) });
  }

  #at(path: string): string {
    return join(this.repository.folder, path);
  }

  async #write(path: string, text: string): Promise<void> {
    await mkdir(dirname(this.#at(path)), { recursive: true });
    await writeFile(this.#at(path), text);
  }

  async #inFolder(args: readonly string[], input?: Buffer): Promise<void> {
    await this.repository.run(["-C", this.#folder, "--work-tree=.", ...args], { input });
  }

  /** `git config` would cost a process for each setting. */
  async #configure(section: string, name: string | undefined, settings: Record<string, string>): Promise<void> {
    const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
    const lines = Object.entries(settings).map(([key, value]) => `\t${key} = ${quoted(value)}\n`);
    await appendFile(this.#at("config"), `[${section}${name ? ` ${quoted(name)}` : ""}]\n${lines.join("")}`);
  }
}
