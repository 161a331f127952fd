import { cp, mkdir, realpath, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { execa } from "execa";
import type { Env } from "./command.ts";

const AUTHOR = { NAME: "Countersign", EMAIL: "countersign@localhost" };

export interface WorkingCopy {
  readonly branch: string;
  /** Where the checkout was cloned from, without any credential. */
  readonly origin?: string;
}

/**
 * Makes a bare repository in `target` whose branch has a person's folder as it is now, as if they had committed and
 * pushed all of it. Git runs with their own settings, so that it ignores what they ignore, and writes only to `target`.
 */
export async function copyWorkingTree(folder: string, target: string, env: Env): Promise<WorkingCopy> {
  const git = async (args: string[], more: Env = {}): Promise<string> =>
    (await execa("git", args, { cwd: folder, env: { ...env, ...more }, extendEnv: false })).stdout;
  const tryGit = (...args: string[]): Promise<string | undefined> => git(args).catch(() => undefined);
  const inTarget = (...args: string[]): Promise<string> => git([`--git-dir=${target}`, ...args]);

  await mkdir(target, { recursive: true });
  await inTarget("init", "--quiet", "--bare", "--template=");
  const top = await tryGit("rev-parse", "--show-toplevel");
  const isCheckout = top !== undefined && (await realpath(top)) === folder;
  const index = { GIT_INDEX_FILE: join(target, "index") };
  let staging: Env = { ...index, GIT_DIR: target, GIT_WORK_TREE: folder };
  let [head, branch, origin]: (string | undefined)[] = [];
  if (isCheckout) {
    const pathOf = async (name: string): Promise<string> =>
      resolve(folder, await git(["rev-parse", "--git-path", name]));
    await writeFile(join(target, "objects/info/alternates"), `${await pathOf("objects")}\n`);
    // By the index's time, git knows which files to read again. A new repository has no index.
    await cp(await pathOf("index"), index.GIT_INDEX_FILE, { preserveTimestamps: true }).catch(() => {});
    staging = { ...index, GIT_OBJECT_DIRECTORY: join(target, "objects") };
    [branch, origin] = await Promise.all([tryGit("branch", "--show-current"), tryGit("remote", "get-url", "origin")]);
    // A clone that lacks part of its history cannot pass that on, so its files become a first commit.
    const partial = await tryGit("config", "--get-regexp", "promisor$");
    if (!partial && (await git(["rev-parse", "--is-shallow-repository"])) === "false") {
      head = await tryGit("rev-parse", "--verify", "HEAD");
      const remote = "+refs/remotes/origin/*:refs/heads/*";
      await inTarget("fetch", "--quiet", "--no-tags", folder, remote, "^refs/remotes/origin/HEAD").catch(() => {});
      await inTarget("fetch", "--quiet", folder, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*");
    }
  }

  await git(["-c", "core.splitIndex=false", "add", "--all"], staging);
  const tree = await git(["write-tree"], staging);
  const unchanged = head && (await git(["rev-parse", `${head}^{tree}`])) === tree;
  const identity = Object.entries(AUTHOR).flatMap(([key, value]) => [
    [`GIT_AUTHOR_${key}`, value],
    [`GIT_COMMITTER_${key}`, value],
  ]);
  const commitTree = [`--git-dir=${target}`, "commit-tree", "--no-gpg-sign", "-m", "Add the uncommitted changes", tree];
  const commit = unchanged
    ? head
    : await git([...commitTree, ...(head ? ["-p", head] : [])], Object.fromEntries(identity));
  branch ||= "main";
  await inTarget("update-ref", `refs/heads/${branch}`, `${commit}`);
  await inTarget("symbolic-ref", "HEAD", `refs/heads/${branch}`);
  return { branch, origin: origin?.replace(/(?<=^https?:\/\/)[^/]*@/i, "") };
}
