import type { Repository } from "./command.ts";
import { treeOf } from "./edits.ts";
import { pointersAmong, type RunGit } from "./lfs/attachments.ts";
import type { Pointer } from "./lfs/pointer.ts";

/** What a tree names but does not hold. */
export interface Externals {
  readonly submodules: readonly Submodule[];
  /** Every file under `filter=lfs`. */
  readonly lfsFiles: readonly LfsFile[];
  /** The settings of `.lfsconfig`. */
  readonly lfsConfig: ReadonlyMap<string, string>;
}

export interface Submodule {
  readonly path: string;
  readonly commit: string;
  /** Both are absent where `.gitmodules` does not describe it. */
  readonly name?: string;
  readonly url?: string;
  /** `.gitmodules` says that a clone leaves it empty. */
  readonly inactive: boolean;
}

export interface LfsFile extends Entry {
  /** Absent where git holds the content itself. */
  readonly pointer?: Pointer;
}

interface Entry {
  readonly path: string;
  /** The path's bytes, one to a character, since a name need not be UTF-8. */
  readonly name: string;
  readonly mode: string;
  readonly id: string;
}

export function runIn(repository: Repository): RunGit {
  return async (args, input) => Buffer.from((await repository.run(args, { input })).output);
}

export async function externalsOf(repository: Repository, tree: string): Promise<Externals> {
  const listing = await runIn(repository)(["ls-tree", "-r", "-z", treeOf(tree)], "");
  const entries = Array.from(
    listing.toString("latin1").matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g),
    ([, mode = "", id = "", name = ""]): Entry => ({ mode, id, name, path: Buffer.from(name, "latin1").toString() }),
  );
  const files = entries.filter(({ mode }) => mode.startsWith("100"));
  const settingsIn = (name: string): Promise<Map<string, string>> =>
    readSettings(
      repository,
      files.find((file) => file.name === name),
    );
  const [modules, lfsConfig, lfsFiles] = await Promise.all([
    settingsIn(".gitmodules"),
    settingsIn(".lfsconfig"),
    underLfs(repository, tree, files),
  ]);

  const names = new Map(
    [...modules]
      .map(([key, path]) => [path, /^submodule\.(.+)\.path$/s.exec(key)?.[1]] as const)
      .filter(([, name]) => name),
  );
  const submodules = entries
    .filter(({ mode }) => mode === "160000")
    .map(({ path, id: commit }): Submodule => {
      const name = names.get(path);
      const setting = (key: string): string | undefined => modules.get(`submodule.${name}.${key}`);
      return { path, commit, name, url: name && setting("url"), inactive: setting("update") === "none" };
    });
  return { submodules, lfsFiles, lfsConfig };
}

async function readSettings(repository: Repository, file: Entry | undefined): Promise<Map<string, string>> {
  if (!file) return new Map();
  // An include would name a file on the worker. What comes before a syntax error is still given.
  const args = ["config", "--no-includes", "-z", "--list", "--blob", file.id];
  const settings = (await repository.text(args, { answers: [128] })).matchAll(/([^\n\0]+)\n([^\0]*)\0/g);
  return new Map(Array.from(settings, ([, key = "", value = ""]) => [key, value]));
}

async function underLfs(repository: Repository, tree: string, files: readonly Entry[]): Promise<LfsFile[]> {
  const git = runIn(repository);
  const rules = files.filter(({ name }) => /(?:^|\/)\.gitattributes$/.test(name)).map(({ id }) => `${id}\n`);
  if (rules.length === 0 || !(await git(["cat-file", "--batch"], rules.join(""))).includes("filter=lfs")) return [];

  const input = Buffer.from(files.map(({ name }) => `${name}\0`).join(""), "latin1");
  const { output } = await repository.withIndex(treeOf(tree), (env) =>
    repository.run(["check-attr", "--cached", "-z", "--stdin", "filter"], { env, input }),
  );
  // Each answer is a path, the attribute and its value.
  const answers = Buffer.from(output).toString("latin1").split("\0");
  const filtered = files.filter((_, index) => answers[3 * index + 2] === "lfs");
  const pointers = await pointersAmong(
    git,
    filtered.map(({ id }) => id),
  );
  return filtered.map((file) => ({ ...file, pointer: pointers.get(file.id) }));
}
