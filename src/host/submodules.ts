// Follows a change of tree into the submodules. The worker has left a repository in `.git/modules` for each it could get.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { promisify } from "node:util";

const GITLINK = "160000";
const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/** Moves the branch that `folder` is on, or its detached HEAD, to `commit`, and its submodules with it. */
export async function checkOut(folder: string, commit: string): Promise<void> {
  const head = await git(folder, "rev-parse", "--verify", "HEAD").catch(() => undefined);
  const listing = await git(folder, "diff-tree", "-r", "-z", "--ignore-submodules=none", head ?? EMPTY_TREE, commit);
  const changes = [...listing.matchAll(/:(\d+) (\d+) \w+ (\w+) \w\0([^\0]+)\0/g)];
  for (const [, before, after, , path = ""] of changes) {
    // Git would leave the files of a submodule that goes.
    if (before === GITLINK && after !== GITLINK) await rm(join(folder, path), { recursive: true, force: true });
  }
  await git(
    folder,
    ...(head ? ["reset", "--quiet", "--hard"] : ["checkout", "--quiet", "--force", "--detach"]),
    commit,
  );
  for (const [, , after, id = "", path = ""] of changes) if (after === GITLINK) await moveSubmodule(folder, path, id);
}

/** A submodule whose commit cannot be had is left empty. Its old files would pass for the new ones. */
export async function moveSubmodule(parent: string, path: string, commit: string): Promise<void> {
  const folder = join(parent, path);
  try {
    if (!existsSync(join(folder, ".git"))) await link(parent, path);
    await checkOut(folder, commit);
  } catch {
    await rm(folder, { recursive: true, force: true });
    await mkdir(folder, { recursive: true });
  }
}

async function link(parent: string, path: string): Promise<void> {
  const settings = await git(parent, "config", "-z", "--file=.gitmodules", "--get-regexp", "^submodule\\..*\\.path$");
  const [, name] =
    [...settings.matchAll(/submodule\.([^\n]+)\.path\n([^\0]*)\0/g)].find((found) => found[2] === path) ?? [];
  const [folder, gitDir] = [
    join(parent, path),
    resolve(parent, await git(parent, "rev-parse", "--git-path", `modules/${name}`)),
  ];
  await git(parent, "config", `--file=${join(gitDir, "config")}`, "core.worktree", relative(gitDir, folder));
  await writeFile(join(folder, ".git"), `gitdir: ${relative(folder, gitDir)}\n`);
}

async function git(cwd: string, ...args: string[]): Promise<string> {
  const settings = ["-c", "core.hooksPath=/dev/null", "-c", "submodule.recurse=false"];
  const { stdout } = await promisify(execFile)("git", [...settings, ...args], { cwd, maxBuffer: 2 ** 28 });
  return stdout.replace(/\n$/, "");
}
