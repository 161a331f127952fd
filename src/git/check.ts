import { execa } from "execa";

/** Rejects, with the fix, unless git is installed and has `merge-tree --write-tree`. */
export async function checkGit(): Promise<void> {
  const { stdout = "" } = await execa("git", ["--version"], { reject: false });
  const [version, major, minor] = /(\d+)\.(\d+)/.exec(stdout) ?? [];
  if (Number(major) > 2 || (Number(major) === 2 && Number(minor) >= 38)) return;
  throw new Error(
    `Countersign needs git 2.38 or later, and found ${version ?? "none"} on the PATH. ` +
      "Install it with `apt-get install git` or `brew install git`, or from https://git-scm.com/downloads.",
  );
}
