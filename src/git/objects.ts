import { hash, type Repository } from "./command.ts";
import type { NewObject, TreeEntry } from "./types.ts";

export async function* newObjects(repository: Repository, commit: string): AsyncGenerator<NewObject> {
  const listing = await repository.text(["rev-list", "--objects", "--no-object-names", `${hash(commit)}^!`]);
  const pending = new Set(listing.split("\n"));

  async function* walk(type: TreeEntry["type"], id: string): AsyncGenerator<NewObject> {
    if (type === "commit" || !pending.delete(id)) return;
    if (type === "blob") {
      yield { type, id, content: (await repository.run(["cat-file", "blob", id])).output };
      return;
    }
    const entries = (await repository.fields(["ls-tree", "-z", id])).map(parseEntry);
    for (const entry of entries) yield* walk(entry.type, entry.id);
    // Every repository has the empty tree.
    if (entries.length > 0) yield { type, id, entries };
  }
  yield* walk("tree", await repository.text(["rev-parse", `${commit}^{tree}`]));
}

function parseEntry(line: string): TreeEntry {
  const tab = line.indexOf("\t");
  const [mode, type, id] = line.slice(0, tab).split(" ");
  return { mode, type, id, name: line.slice(tab + 1) } as TreeEntry;
}

export async function packTrees(
  repository: Repository,
  trees: readonly string[],
  known: readonly string[],
): Promise<Uint8Array> {
  const input = [...trees.map((id) => `${hash(id)}\n`), ...known.map((id) => `^${hash(id)}^{tree}\n`)].join("");
  return (await repository.run(["pack-objects", "--revs", "--stdout", "--quiet"], { input, large: true })).output;
}
