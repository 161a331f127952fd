import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

/** Contents by path, or a submodule's commit. In a commit, `null` deletes the file. */
export type Files = Readonly<Record<string, string | Uint8Array | { readonly submodule: string } | null>>;

export interface Commit {
  readonly sha: string;
  readonly parents: string[];
  readonly author: string;
  readonly message: string;
}

/** Keeps the settings of whoever runs the fake out of its repositories. */
export const PLAIN_GIT = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  LC_ALL: "C",
};

/** A real bare repository. Calls are synchronous, so that each change to the fake happens whole. */
export class BareRepository {
  readonly folder: string;
  readonly #answers = new Map<string, string>();

  constructor(folder: string) {
    this.folder = folder;
  }

  run(args: readonly string[], input: Uint8Array = new Uint8Array()): string {
    const options = { input, env: PLAIN_GIT, maxBuffer: 2 ** 30 };
    const command = ["--literal-pathspecs", "--git-dir", this.folder, ...args];
    return execFileSync("git", command, { ...options, stdio: "pipe", encoding: "utf8" });
  }

  /** Each branch's commit, by name. The fake never packs its refs. */
  branches(): Map<string, string> {
    const heads = join(this.folder, "refs/heads");
    const names = readdirSync(heads, { recursive: true, encoding: "utf8" }).filter((name) => !name.endsWith(".lock"));
    const files = names.filter((name) => statSync(join(heads, name), { throwIfNoEntry: false })?.isFile());
    return new Map(files.sort().map((name) => [name, readFileSync(join(heads, name), "utf8").trim()]));
  }

  commit(branch: string, commit: { parents: string[]; author: string; message: string; files: Files }): void {
    const data = (content: string | Uint8Array) => [`data ${Buffer.byteLength(content)}\n`, content, "\n"];
    const stream = [
      `commit refs/heads/${branch}\ncommitter ${commit.author} <${commit.author}@example.com> now\n`,
      ...data(`${commit.message}\n`),
      ...commit.parents.map((parent) => `from ${parent}\n`),
      ...Object.entries(commit.files).flatMap(([path, content]) => {
        if (content === null) return [`D ${path}\n`];
        if (typeof content === "object" && "submodule" in content) return [`M 160000 ${content.submodule} ${path}\n`];
        return [`M 100644 inline ${path}\n`, ...data(content)];
      }),
    ];
    this.run(["fast-import", "--quiet", "--date-format=now"], Buffer.concat(stream.map((part) => Buffer.from(part))));
  }

  /** Needs git 2.38. Throws on a conflict. */
  merge(branch: string, commit: string, merge: { author: string; message: string }): string {
    const ref = `refs/heads/${branch}`;
    const tree = this.run(["merge-tree", "--write-tree", ref, commit]).trim();
    const identity = ["-c", `user.name=${merge.author}`, "-c", `user.email=${merge.author}@example.com`];
    const merged = this.run([...identity, "commit-tree", "-p", ref, "-p", commit, "-m", merge.message, tree]).trim();
    this.run(["update-ref", ref, merged]);
    return merged;
  }

  paths(revision: string): string[] {
    return this.run(["ls-tree", "-rz", "--name-only", revision]).split("\0").filter(Boolean);
  }

  file(revision: string, path: string): string | undefined {
    return this.paths(revision).includes(path) ? this.run(["cat-file", "blob", `${revision}:${path}`]) : undefined;
  }

  /** Newest first. */
  log(range: string): Commit[] {
    const records = this.about(range, ["log", "-z", "--format=%H%n%P%n%an%n%B"]).split("\0").filter(Boolean);
    return records.map((record) => {
      const [sha = "", parents = "", author = "", ...message] = record.split("\n");
      return { sha, parents: parents.split(" ").filter(Boolean), author, message: message.join("\n").trimEnd() };
    });
  }

  /** What `head` changes since it left `base`. */
  changes(base: string, head: string): { path: string; additions: number; deletions: number }[] {
    const records = this.about(`${base}...${head}`, ["diff", "--numstat", "--no-renames", "-z"]).split("\0");
    return records.filter(Boolean).map((record) => {
      const [additions, deletions, ...path] = record.split("\t");
      return { path: path.join("\t"), additions: Number(additions) || 0, deletions: Number(deletions) || 0 };
    });
  }

  /** Every payload with a pull request asks again, and between two hashes the answer never changes. */
  private about(range: string, args: readonly string[]): string {
    const key = `${args} ${range}`;
    const answer = this.#answers.get(key) ?? this.run([...args, range, "--"]);
    if (/^[0-9a-f]{40}\.{2,3}[0-9a-f]{40}$/.test(range)) this.#answers.set(key, answer);
    return answer;
  }
}
