import { type Env, hash, type Repository } from "./command.ts";
import { LARGE_BYTES } from "./direct.ts";
import type { Edit, Version } from "./types.ts";

const kinds: Readonly<Record<string, Version["kind"]>> = {
  "100644": "file",
  "100755": "executable",
  "120000": "link",
  "160000": "submodule",
};

/** A few small trees that name each other can spell out billions of paths, which a diff would hold in memory. */
const listingLimit = {
  bytes: 32 * 2 ** 20,
  message: "The workspace has too many files to publish. Delete generated ones, or list them in .gitignore.",
};

interface Row {
  readonly path: string;
  /** The path's bytes, one to a character, since a name need not be UTF-8. */
  readonly name: string;
  readonly before: { readonly mode: string; readonly id: string };
  readonly after: Row["before"];
}

export function treeOf(id: string): string {
  return `${hash(id)}^{tree}`;
}

/** Rejects a tree that is too large to compare. */
export async function checkListing(repository: Repository, tree: string): Promise<void> {
  await repository.run(["ls-tree", "-r", "-t", "-z", "--name-only", treeOf(tree)], { limit: listingLimit });
}

export async function listEdits(repository: Repository, from: string, to: string): Promise<Edit[]> {
  await Promise.all([checkListing(repository, from), checkListing(repository, to)]);
  const rows = await compare(repository, from, to);
  const blobs = rows.flatMap(({ before, after }) => [before, after]).filter(({ mode }) => mode.match(/^1[02]/));
  const input = blobs.map(({ id }) => `${id}\n`).join("");
  const answers = (await repository.text(["cat-file", "--batch-check=%(objectsize)"], { input })).split("\n");
  const sizes = new Map(blobs.map(({ id }, index) => [id, Number(answers[index])]));

  const version = ({ mode, id }: Row["before"]): Version | undefined => {
    const kind = kinds[mode];
    return kind && { kind, id, bytes: sizes.get(id) ?? 0 };
  };
  return rows.map(({ path, before, after }) => ({ path, before: version(before), after: version(after) }));
}

export async function readVersions(repository: Repository, versions: readonly Version[]): Promise<Buffer[]> {
  const input = versions.map(({ kind, id }) => (kind === "submodule" ? "" : `${hash(id)}\n`)).join("");
  const bytes = versions.reduce((sum, version) => sum + version.bytes + 2, 1);
  const limit = { bytes, message: "git gave more than the files hold." };
  const { output } = await repository.run(["cat-file", "--batch="], { input, limit, large: bytes > LARGE_BYTES });
  let end = 0;
  // Each content stands between two line breaks.
  return versions.map(({ kind, bytes }) => {
    if (kind === "submodule") return Buffer.alloc(0);
    end += bytes + 2;
    return output.subarray(end - bytes - 1, end - 1);
  });
}

export async function partOfChange(
  repository: Repository,
  { from, to }: { from: string; to: string },
  includes: (path: string) => boolean,
): Promise<string> {
  const rows = await compare(repository, from, to);
  const lines = rows
    .filter(({ path }) => includes(path))
    .map(({ name, after }) => `${after.mode} ${after.id}\t${name}\0`);
  return editTree(repository, from, (env) =>
    repository.run(["update-index", "-z", "--index-info"], { env, input: Buffer.from(lines.join(""), "latin1") }),
  );
}

/** The tree that `edit` makes of `base`, in an index of its own. */
export async function editTree(
  repository: Repository,
  base: string,
  edit: (env: Env) => Promise<unknown>,
): Promise<string> {
  return repository.withIndex(treeOf(base), async (env) => {
    await edit(env);
    return repository.text(["write-tree"], { env });
  });
}

async function compare(repository: Repository, from: string, to: string): Promise<Row[]> {
  const { output } = await repository.run(["diff-tree", "-r", "-z", "--no-renames", treeOf(from), treeOf(to)]);
  const rows = output.toString("latin1").matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g);
  return Array.from(rows, ([, oldMode = "", mode = "", oldId = "", id = "", name = ""]) => ({
    path: Buffer.from(name, "latin1").toString(),
    name,
    before: { mode: oldMode, id: oldId },
    after: { mode, id },
  }));
}
