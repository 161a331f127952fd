import { posix } from "node:path";
import { hash, type Repository } from "./command.ts";
import type { CommitFiles } from "./types.ts";

const maxFileMiB = 10;
const maxFileBytes = maxFileMiB * 2 ** 20;

export function commitFiles(repository: Repository, commit: string): CommitFiles {
  /** The object at `path`, with links followed. */
  async function find(path: string): Promise<{ id: string; type: string; content: Buffer } | undefined> {
    const inside = posix.join(".", path).replace(/\/$/, "");
    if (path.startsWith("/") || path.includes("\0") || inside.split("/")[0] === "..") return undefined;
    const message = `${JSON.stringify(path)} is larger than ${maxFileMiB} MiB, the most that is read. Make it smaller.`;
    const { output } = await repository.run(["cat-file", "--batch-command", "--follow-symlinks", "-z"], {
      input: `info ${hash(commit)}\0contents ${commit}:${inside === "." ? "" : inside}\0`,
      limit: { bytes: maxFileBytes + 200, message },
    });
    const head = output.toString("latin1", 0, 200);
    // A policy file must never seem absent only because its commit is.
    if (head.startsWith(`${commit} missing`))
      throw new Error(`The commit ${commit} is not in the mirror. Fetch it first.`);
    const [headers, id, type, size] = /^.*\n([0-9a-f]{40}) (blob|tree) (\d+)\n/.exec(head) ?? [];
    if (!headers || !id || !type) return undefined;
    if (Number(size) > maxFileBytes) throw new Error(message);
    return { id, type, content: output.subarray(headers.length, -1) };
  }

  return {
    async read(path) {
      const found = await find(path);
      return found?.type === "blob" ? found.content : undefined;
    },
    async list(folder) {
      const found = await find(folder);
      if (found?.type !== "tree") return [];
      const entries = await repository.fields(["ls-tree", "-r", "-z", found.id]);
      return entries
        .filter((entry) => !entry.startsWith("160000"))
        .map((entry) => posix.join(folder, entry.slice(entry.indexOf("\t") + 1)))
        .sort();
    },
  };
}
