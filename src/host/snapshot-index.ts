import { existsSync, statSync } from "node:fs";
import { link, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Stamps, statAt, textAt } from "./snapshot-files.ts";
import {
  absent,
  copyIndex,
  type Difference,
  differences,
  EMPTY_BLOB,
  enter,
  fields,
  GITLINK,
  type IndexEntry,
  isAbsent,
  listIndex,
  raw,
  readable,
  type Shadow,
} from "./snapshot-git.ts";

const PLACEHOLDER = ".countersign-placeholder";
const UNFILTERED = "!filter !ident !working-tree-encoding";
/** The files whose attributes can make git store something other than what it checked out. */
const CONVERTIBLE = ["!text !eol !crlf", "text=auto", "-text"].map((text) => `:(exclude,attr:${text} ${UNFILTERED})`);

/** What `git add -A` would do to the index. */
export interface Pending {
  readonly added: Set<string>;
  readonly removed: Set<string>;
}

/** A copy of the agent's index, which says how the workspace differs from it. */
export class IndexCopy {
  readonly #shadow: Shadow;
  readonly #commit: string | undefined;
  readonly #file: string;
  readonly #env: NodeJS.ProcessEnv;
  #original: Stamps | undefined;
  /** Git rereads every file of the second in which an index was written, until it is written again. */
  #racyUntil: number | undefined;
  /** The files that git would convert as soon as it read them, such as one with CRLF under `text`. */
  #converted: string[] = [];
  entries = new Map<string, IndexEntry>();
  /** The files whose changes git has been told to pass over. */
  flagged: string[] = [];
  /** How the index differs from the commit that the run began on. */
  staged = new Map<string, Difference>();
  /** Untracked folders and files that are never listed. */
  readonly skipped: string[] = [];

  constructor(shadow: Shadow, commit: string | undefined) {
    this.#shadow = shadow;
    this.#commit = commit;
    this.#file = join(shadow.folder, "index.agent");
    this.#env = { GIT_INDEX_FILE: this.#file };
  }

  /** Copies the index again if it has changed, and says whether it had. Once `.git` is deleted, the last copy stands. */
  async follow(): Promise<boolean> {
    const { git, ownIndex } = this.#shadow;
    if (this.#racyUntil && Date.now() > this.#racyUntil) await this.refresh();
    if (!ownIndex || !existsSync(dirname(ownIndex))) return false;
    const first = !this.#original;
    if (this.#original?.changed([raw(ownIndex)]).length === 0) return false;
    const original = new Stamps("/", [raw(ownIndex)]);
    await rm(this.#file, { force: true });
    if (existsSync(ownIndex)) await copyIndex(ownIndex, this.#file);

    const compare = ["diff-index", "--cached", "--raw", "-z", "--ignore-submodules=none"];
    const [entries, staged] = await Promise.all([
      listIndex(git, this.#env),
      this.#commit ? git([...compare, this.#commit], { env: this.#env }) : "",
      this.refresh(),
    ]);
    this.entries = new Map(entries.map((entry) => [entry.path, entry]));
    this.flagged = entries.filter((entry) => entry.assumeUnchanged || entry.skipWorktree).map(({ path }) => path);
    this.staged = new Map(differences(staged).map((difference) => [difference.path, difference]));
    if (first && this.#commit) {
      await this.#shareTimes(ownIndex);
      original.renew([raw(ownIndex)]);
      await this.#findConverted();
    } else await this.#reread(this.#converted.filter((path) => !this.staged.has(path)));
    this.#original = original;
    return true;
  }

  /** Notes the times of the files that only look changed, so that git need not read them again. */
  async refresh(): Promise<void> {
    const began = Date.now();
    const flags = ["-q", "--unmerged", "--ignore-submodules", "--refresh", "--force-write-index"];
    const written = statSync(this.#file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    await this.#shadow.git(["update-index", ...flags], { env: this.#env });
    const nextSecond = (Math.floor(written / 1000) + 1) * 1000;
    this.#racyUntil = !this.#racyUntil && began < nextSecond ? nextSecond + 1000 : undefined;
  }

  /** Borrowed objects vanish when the agent prunes or deletes `.git`. The files still hold their content. */
  rereadAll(): Promise<void> {
    return this.#reread([...this.entries.keys()]);
  }

  /** Git replaces an index and never writes into one, so a second name is as good as a copy. */
  async copyTo(file: string): Promise<void> {
    await rm(file, { force: true });
    if (existsSync(this.#file)) await link(this.#file, file);
  }

  /** Whether this is a file whose changes `git add -A` takes, whatever the ignore rules say. */
  tracks(path: string): boolean {
    const entry = this.entries.get(path);
    return entry !== undefined && entry.mode !== GITLINK && !entry.assumeUnchanged && !entry.skipWorktree;
  }

  skips(path: string): boolean {
    return this.skipped.some((name) => name === path || (name.endsWith("/") && path.startsWith(name)));
  }

  /** Given `paths`, it looks at those alone. */
  async pending(paths?: readonly string[]): Promise<Pending> {
    const { git, root } = this.#shadow;
    if (paths?.every((path) => this.tracks(path) && statAt(root, path)?.isFile())) {
      return { added: new Set(paths), removed: new Set() };
    }
    const scope = paths?.map((path) => `:(literal)${readable(path)}`) ?? [];
    const compare = ["diff-files", "--raw", "-z", "--relative", "--ignore-submodules=dirty", "--", ...scope];
    const [changes, others] = await Promise.all([
      paths?.every((path) => !this.entries.has(path)) ? "" : git(compare, { env: this.#env }),
      this.#others(scope, this.#env),
    ]);

    const pending: Pending = { added: new Set(), removed: new Set() };
    const nested: string[] = [];
    for (const { path, after } of differences(changes)) {
      const folder = statAt(root, path)?.isDirectory() && this.entries.get(path)?.mode !== GITLINK;
      (isAbsent(after) || folder ? pending.removed : pending.added).add(path);
      if (folder) nested.push(path);
    }
    nested.push(...this.strayLinks());
    await this.#addOthers(pending, scope, others, nested);
    return pending;
  }

  /** The repositories that the agent made inside the workspace, and that its `git add` took for submodules. */
  strayLinks(): string[] {
    const links = [...this.staged.values()].filter(({ after }) => after.mode === GITLINK).map(({ path }) => path);
    return links.filter((path) => !this.#isSubmodule(path) && statAt(this.#shadow.root, `${path}/.git`));
  }

  /**
   * Git would record a nested repository as a link to a commit that nobody can fetch, so its files are taken instead.
   * Git lists those once the index holds any path below the folder, so each gets a placeholder.
   */
  async #addOthers(pending: Pending, scope: string[], others: string[], known: string[]): Promise<void> {
    const repositories = (paths: string[]): string[] =>
      paths.flatMap((path) => (path.endsWith("/") && !this.#isSubmodule(path.slice(0, -1)) ? path.slice(0, -1) : []));
    const env = { GIT_INDEX_FILE: join(this.#shadow.folder, "index.nested") };
    const entered = new Set<string>();
    let listed = others;
    for (let nested = [...known, ...repositories(listed)]; nested.length > 0; ) {
      if (entered.size === 0) await this.copyTo(env.GIT_INDEX_FILE);
      for (const path of nested) entered.add(path);
      const entries = nested.flatMap((path) => [
        absent(path),
        { path: `${path}/${PLACEHOLDER}`, mode: "100644", id: EMPTY_BLOB },
      ]);
      await enter(this.#shadow, entries, env);
      listed = await this.#others(scope, env);
      nested = repositories(listed).filter((path) => !entered.has(path));
    }
    for (const path of known) {
      pending.added.delete(path);
      pending.removed.add(path);
    }
    for (const path of listed) pending.added.add(path.replace(/\/$/, ""));
  }

  #isSubmodule(path: string): boolean {
    if (this.staged.get(path)?.before.mode === GITLINK) return true;
    const declared = textAt(this.#shadow.root, ".gitmodules").matchAll(/^\s*path\s*=\s*"?(.*?)\/?"?\s*$/gm);
    return [...declared].some((match) => match[1] === path);
  }

  async #others(scope: readonly string[], env: NodeJS.ProcessEnv): Promise<string[]> {
    const skipped = this.skipped.map((path) => `--exclude=${pattern(path)}`);
    const list = ["ls-files", "-z", "--others", "--exclude-standard", ...skipped, "--", ...scope];
    return fields(await this.#shadow.git(list, { env }));
  }

  /**
   * In a sandbox the files have another owner than the checkout's index knows, so git would read all of them after each
   * later copy. Before the agent begins, its index gets the refreshed times, as from `git status`.
   */
  async #shareTimes(ownIndex: string): Promise<void> {
    const draft = `${ownIndex}.refreshed.lock`;
    await copyIndex(this.#file, draft);
    await rename(draft, ownIndex);
  }

  /**
   * Whether git notices a file that it would convert depends on the file's times. It is made to notice them all from
   * the start, so that they are in the baseline and never pass for the agent's work.
   */
  async #findConverted(): Promise<void> {
    const { git } = this.#shadow;
    if (![...this.entries.keys()].some((path) => path.endsWith(".gitattributes"))) return;
    const convertible = fields(await git(["ls-files", "-z", "--", ...CONVERTIBLE], { env: this.#env }));
    if (convertible.length === 0) return;
    await this.#reread(convertible);
    await this.refresh();
    const { added } = await this.pending();
    this.#converted = convertible.filter((path) => added.has(path));
  }

  #reread(paths: readonly string[]): Promise<void> {
    const entries = paths.flatMap((path) => (this.tracks(path) && this.entries.get(path)) || []);
    return enter(
      this.#shadow,
      entries.filter(({ stage }) => stage === 0),
      this.#env,
    );
  }
}

/** An ignore rule that matches this path alone. */
export function pattern(path: string): string {
  return `/${readable(path).replace(/[\\*?[ ]/g, "\\$&")}`;
}
