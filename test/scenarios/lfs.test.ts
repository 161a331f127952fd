import { execFile, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { calls, reports, runs, writes } from "../../src/demo/model/steps.ts";
import { policy } from "../support/asks.ts";
import { keptPatch } from "../support/delivered.ts";
import { ENGINES, engineSettings } from "../support/engines.ts";
import { gitEnv, tempFolder } from "../support/git.ts";
import { describeWith } from "../support/needs.ts";
import { scenario } from "../support/scenario.ts";
import { gitmodules, LFS_RULE, tipOf } from "../support/submodules.ts";

const BRANCH = "agent/issue-1";
const ASKS = { permission: { bash: { "tee *": "ask" } } };
const hasGitLfs = spawnSync("git", ["lfs", "version"]).status === 0;

async function throughAPark({ repo, issue, model, settle }) {
  const files = { "data.bin": "one\n", "stashed.bin": "old\n", "moved.bin": "same\n" };
  const pointers = Object.fromEntries(Object.entries(files).map(([path, text]) => [path, repo.storeLfs(text)]));
  repo.push({ ...LFS_RULE, ...pointers, "plain.bin": "never in LFS\n" });
  model.script(
    runs(
      "echo new >stashed.bin && git stash -q && echo two >>data.bin && seq 40000 >new.bin && mv moved.bin there.bin",
    ),
    runs("cat data.bin | tee seen.txt"),
    runs("git stash pop -q && echo late >late.psd"),
    runs("echo '*.psd filter=lfs' >>.gitattributes"),
    reports("Change the data"),
  );
  issue.comment("/agent fix this");
  await settle();
  issue.comment("/agent approve");
  await settle();

  const pushed = ["data.bin", "stashed.bin", "there.bin", "late.psd"].map((path) =>
    repo.lfsFile(path, BRANCH)?.toString(),
  );
  expect(pushed).toEqual(["one\ntwo\n", "new\n", "same\n", "late\n"]);
  expect(repo.lfsFile("new.bin", BRANCH).toString()).toMatch(/^1\n2\n.*\n40000\n$/s);
  expect(["seen.txt", "plain.bin"].map((path) => repo.file(path, BRANCH))).toEqual(["one\ntwo\n", "never in LFS\n"]);
  expect(issue.replies()[0]).toContain("Verified");
}
const checked = policy({
  ...ASKS,
  verify: 'grep -qx two data.bin && grep -qx 40000 new.bin && test -z "$(git status -s)"',
});

scenario(
  "LFS content survives a park, is verified, and is uploaded before its pointers are pushed",
  checked,
  throughAPark,
);

for (const { name, present } of ENGINES.filter(({ name }) => name !== "podman")) {
  describeWith(name, present, `in ${name}`, () => {
    scenario("LFS needs nothing of the image", { ...checked, env: engineSettings(name) }, throughAPark);
  });
}

scenario(
  "the gate judges LFS files by their content, and refuses a broken pointer by name",
  async ({ github, repo, issue, model, settle }) => {
    const elsewhere = github.createRepository();
    repo.push({ ...LFS_RULE, "lost.bin": elsewhere.storeLfs("lost\n") });
    const key = `ghp_${"aB3dE5fG7".repeat(4).replace(/7/g, (_, at) => at % 10)}`;
    model.script(
      runs("echo more >>lost.bin"),
      writes("dangling.bin", elsewhere.storeLfs("dangling\n")),
      runs(`printf %s%s ${key.slice(0, 9)} ${key.slice(9)} >key.bin`),
      reports("Change the data"),
      reports("Change the data"),
    );
    issue.comment("/agent fix this");
    await settle();

    const told = model.requests.at(-1).text;
    expect(told).toMatch(/"lost.bin": It is a damaged LFS pointer/);
    expect(told).toMatch(/"dangling.bin": It is an LFS pointer to content that neither/);
    expect(told).toMatch(/"key.bin": It adds what looks like a secret/);
    expect(repo.branches()).not.toContain(BRANCH);
  },
);

scenario(
  "a changed submodule commit is verified and pushed, and one that exists only in the workspace is refused",
  policy({ verify: "grep -qx 2 lib/v" }),
  async ({ github, repo, issue, model, settle }) => {
    const lib = github.createRepository({ files: { v: "1\n" } });
    repo.push({ ".gitmodules": gitmodules({ lib: lib.cloneUrl }), lib: tipOf(lib) });
    const next = lib.push({ v: "2\n" });
    model.script(
      runs("cd lib && echo 2 >v && git commit -qam Two"),
      reports("Update lib"),
      ({ text }) => {
        expect(text).toContain('"lib": The submodule\'s repository does not have this commit');
        return runs("git -C lib checkout -q origin/main");
      },
      reports("Update lib"),
    );
    issue.comment("/agent update lib");
    await settle();
    expect(repo.git("rev-parse", `${BRANCH}:lib`).trim()).toBe(next);
    expect(issue.replies()[0]).toContain("Verified");
  },
);

scenario(
  "merging the base brings its submodule commits and LFS content, and reverts neither",
  async ({ github, repo, model, settle }) => {
    const lib = github.createRepository({ files: { v: "1\n" } });
    repo.push({
      ...LFS_RULE,
      ".gitmodules": gitmodules({ lib: lib.cloneUrl }),
      lib: tipOf(lib),
      "a.bin": repo.storeLfs("1\n"),
    });
    const pull = repo.openPullRequest({ files: { "ours.txt": "ours\n" } });
    lib.push({ v: "2\n" });
    repo.push({
      ".gitmodules": gitmodules({ lib: lib.cloneUrl, new: lib.cloneUrl }),
      lib: tipOf(lib),
      new: tipOf(lib),
      "a.bin": repo.storeLfs("2\n"),
    });
    model.script(calls("merge_base"), runs("cat lib/v a.bin >seen.txt"), reports("Merge main"));
    pull.comment("/agent merge main");
    await settle();
    expect(repo.git("diff", "--name-only", "main", pull.branch)).toBe("ours.txt\nseen.txt\n");
    expect(repo.file("seen.txt", pull.branch)).toBe("2\n2\n");
  },
);

describeWith("Git LFS", hasGitLfs, "beside Git LFS itself", () => {
  async function realClone(github, repo, branch) {
    const cwd = tempFolder();
    const env = { ...gitEnv, GIT_CONFIG_GLOBAL: join(tempFolder(), "config") };
    const git = async (...args) => (await promisify(execFile)("git", args, { cwd, env })).stdout;
    await git("lfs", "install", "--skip-repo");
    await git("clone", "-qb", branch, repo.cloneUrl.replace("//", `//x-access-token:${github.mintToken()}@`), ".");
    return { cwd, git };
  }

  scenario(
    "a clone gets the files back, and would have made the same commit",
    async ({ github, repo, issue, model, settle }) => {
      repo.push({ ...LFS_RULE, "data.bin": repo.storeLfs("one\n") });
      const sizes = [0, 1, 1023, 1024, 65_516, 65_517, 200_000];
      const make = sizes.map((size) => `head -c ${size} /dev/urandom >"é ${size}.bin"`).join(" && ");
      const more = "printf 'a\\r\\n' >crlf.bin && ln -s data.bin link.bin && chmod +x data.bin && echo b >late.psd";
      model.script(
        runs(`${make} && ${more} && sha256sum *.bin *.psd >sums`),
        // A project's own setup may do this, after which Git LFS is the filter.
        runs("git lfs install && git lfs track '*.psd' && git add -A && git lfs fsck --objects"),
        ({ lastMessage }) => {
          expect(lastMessage).toContain("[Exit code 0]");
          return reports("Add data");
        },
      );
      issue.comment("/agent fix this");
      await settle();

      const { cwd, git } = await realClone(github, repo, BRANCH);
      expect(spawnSync("sha256sum", ["--check", "sums"], { cwd }).status).toBe(0);
      await git("lfs", "fsck");
      await git("add", "--renormalize", ".");
      expect(await git("status", "--short")).toBe("");
      expect(repo.lfsFile("late.psd", BRANCH).toString()).toBe("b\n");
    },
  );

  scenario(
    "when the upload is refused, nothing is pushed and the patch has the content",
    async ({ github, repo, issue, model, settle }) => {
      repo.push({ ...LFS_RULE, "data.bin": repo.storeLfs("one\n") });
      github.failNext("lfs upload", 403, { message: "This repository is over its data quota." });
      model.script(runs("echo two >>data.bin && printf 'a\\0b' >new.bin"), reports("Add data"));
      issue.comment("/agent fix this");
      await settle();
      expect(issue.replies()[0]).toMatch(/LFS content of data.bin, new.bin was not uploaded.* over its data quota/);
      expect(repo.branches()).not.toContain(BRANCH);

      const { cwd, git } = await realClone(github, repo, "main");
      const patch = join(tempFolder(), "patch");
      writeFileSync(patch, keptPatch(repo));
      await git("apply", patch);
      expect(["data.bin", "new.bin"].map((path) => readFileSync(join(cwd, path), "utf8"))).toEqual([
        "one\ntwo\n",
        "a\0b",
      ]);
    },
  );
});
