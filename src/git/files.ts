import { randomBytes } from "node:crypto";
import { posix } from "node:path";
import { hash, type Repository } from "./command.ts";
import type { CommitFiles } from "./types.ts";

const MAX_FILE_MIB = 10;
const LINK_MODE = "120000";
const SUBMODULE_MODE = "160000";

interface Found {
  readonly id: string;
  readonly isFile: boolean;
  readonly bytes: number;
}

export async function fileVersions(repository: Repository, commit: string): Promise<Map<string, string>> {
  const { output } = await repository.run(["ls-tree", "-r", "-z", hash(commit)]);
  const entries = Buffer.from(output)
    .toString("latin1")
    .matchAll(/([^\t]+)\t([^\0]+)\0/g);
  return new Map([...entries].map(([, version = "", path = ""]) => [path, version]));
}

export function commitFiles(repository: Repository, commit: string): CommitFiles {
  async function find(path: string): Promise<Found | undefined> {
    const inside = posix.join(".", path).replace(/\/$/, "");
    if (path.startsWith("/") || path.includes("\0") || inside.split("/")[0] === "..") return undefined;
    return (await findAll([inside === "." ? "" : inside]))[0];
  }

  async function findAll(paths: readonly string[]): Promise<(Found | undefined)[]> {
    if (paths.length === 0) return [];
    // An answer may quote a path or a link's target, line breaks and all. A name that nobody can guess ends each one.
    const separator = randomBytes(commit.length / 2).toString("hex");
    const names = [hash(commit), ...paths.map((path) => `${commit}:${path}`)];
    const output = await repository.text(["cat-file", "--batch-check", "--follow-symlinks", "-z"], {
      input: `${names.join(`\0${separator}\0`)}\0`,
    });
    // A policy file must never seem absent only because its commit is.
    if (output.startsWith(`${commit} missing`)) {
      throw new Error(`The commit ${commit} is not in the mirror. Fetch it first.`);
    }
    const [, ...answers] = output.split(`\n${separator} missing\n`);
    return answers.map((answer) => {
      const [, id, type, size] = /^([0-9a-f]{40}) (blob|tree) (\d+)$/.exec(answer) ?? [];
      return id ? { id, isFile: type === "blob", bytes: Number(size) } : undefined;
    });
  }

  const trees = new Map<string, string[]>();
  /** Many links may lead to one folder. */
  async function entriesOf(tree: string): Promise<string[]> {
    const entries = trees.get(tree) ?? (await repository.fields(["ls-tree", "-r", "-z", tree]));
    trees.set(tree, entries);
    return entries;
  }

  /** A linked folder is entered only when no link led here, which rules out cycles. */
  async function walk(folder: string, tree: string, linked: boolean): Promise<string[]> {
    const entries = await entriesOf(tree);
    const pathOf = (entry: string): string => posix.join(folder, entry.slice(entry.indexOf("\t") + 1));
    const links = entries.filter((entry) => entry.startsWith(LINK_MODE)).map(pathOf);
    const lists = [
      entries.filter((entry) => !entry.startsWith(LINK_MODE) && !entry.startsWith(SUBMODULE_MODE)).map(pathOf),
    ];
    const targets = await findAll(links);
    for (const [index, path] of links.entries()) {
      const target = targets[index];
      if (target?.isFile) lists.push([path]);
      else if (target && !linked) lists.push(await walk(path, target.id, true));
    }
    return lists.flat();
  }

  return {
    async read(path) {
      const found = await find(path);
      if (!found?.isFile) return undefined;
      if (found.bytes > MAX_FILE_MIB * 2 ** 20) {
        throw new Error(
          `${JSON.stringify(path)} is larger than ${MAX_FILE_MIB} MiB, the most that is read. Make it smaller.`,
        );
      }
      return (await repository.run(["cat-file", "blob", found.id])).output;
    },
    async list(folder) {
      const found = await find(folder);
      return found && !found.isFile ? (await walk(folder, found.id, false)).sort() : [];
    },
    versions: () => fileVersions(repository, commit),
  };
}
