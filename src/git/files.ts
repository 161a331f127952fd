import { posix } from "node:path";
import { hash, type Repository } from "./command.ts";
import type { CommitFiles } from "./types.ts";

const maxFileMiB = 10;
const linkMode = "120000";
const submoduleMode = "160000";

interface Found {
  readonly id: string;
  readonly isFile: boolean;
  readonly bytes: number;
}

export function commitFiles(repository: Repository, commit: string): CommitFiles {
  async function find(path: string): Promise<Found | undefined> {
    const inside = posix.join(".", path).replace(/\/$/, "");
    if (path.startsWith("/") || path.includes("\0") || inside.split("/")[0] === "..") return undefined;
    const output = await repository.text(["cat-file", "--batch-check", "--follow-symlinks", "-z"], {
      input: `${hash(commit)}\0${commit}:${inside === "." ? "" : inside}\0`,
    });
    // A policy file must never seem absent only because its commit is.
    if (output.startsWith(`${commit} missing`)) {
      throw new Error(`The commit ${commit} is not in the mirror. Fetch it first.`);
    }
    const [, id, type, size] = /^.*\n([0-9a-f]{40}) (blob|tree) (\d+)$/.exec(output) ?? [];
    return id ? { id, isFile: type === "blob", bytes: Number(size) } : undefined;
  }

  /** A linked folder is entered only when no link led here, which rules out cycles. */
  async function walk(folder: string, tree: string, linked: boolean): Promise<string[]> {
    const lists: string[][] = [];
    for (const entry of await repository.fields(["ls-tree", "-r", "-z", tree])) {
      const path = posix.join(folder, entry.slice(entry.indexOf("\t") + 1));
      if (entry.startsWith(linkMode)) {
        const target = await find(path);
        if (target?.isFile) lists.push([path]);
        else if (target && !linked) lists.push(await walk(path, target.id, true));
      } else if (!entry.startsWith(submoduleMode)) {
        lists.push([path]);
      }
    }
    return lists.flat();
  }

  return {
    async read(path) {
      const found = await find(path);
      if (!found?.isFile) return undefined;
      if (found.bytes > maxFileMiB * 2 ** 20) {
        throw new Error(
          `${JSON.stringify(path)} is larger than ${maxFileMiB} MiB, the most that is read. Make it smaller.`,
        );
      }
      return (await repository.run(["cat-file", "blob", found.id])).output;
    },
    async list(folder) {
      const found = await find(folder);
      return found && !found.isFile ? (await walk(folder, found.id, false)).sort() : [];
    },
  };
}
