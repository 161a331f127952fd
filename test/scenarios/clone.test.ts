import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished } from "vitest";
import { runs, says } from "../../src/demo/model/steps.ts";
import { scenario } from "../support/scenario.ts";
import { gitmodules, LFS_RULE, tipOf } from "../support/submodules.ts";

/** Has the model run a command in its workspace, and gives what it printed. */
async function inWorkspace({ model, settle }, thread, command) {
  let output = "";
  model.script(runs(command), ({ lastMessage }) => {
    output = lastMessage;
    return says("I have looked.");
  });
  thread.comment("/agent look around");
  await settle();
  return output.replace(/\s*\[Exit code \d+\]\s*$/, "");
}

scenario("the workspace looks like a clone", async (scene) => {
  const { repo, issue } = scene;
  repo.git("-c", "user.name=a", "-c", "user.email=a@example.com", "tag", "-am", "One", "v1.0", "main");
  repo.push({ "old.txt": "old\n" }, { branch: "release-1.x", message: "Release" });
  repo.push({ "a.md": "a\n" }, { branch: "agent/transcripts" });
  repo.git("update-ref", "refs/agent/sessions/9", "agent/transcripts");
  const tip = repo.push({ "new.txt": "new\n" });

  const commands = [
    "git status -sb",
    "git remote get-url origin",
    "git describe",
    "git log -1 --format=%s origin/release-1.x",
    "git rev-parse --abbrev-ref origin/HEAD",
    "git for-each-ref --format='%(refname)'",
    "git fsck --no-dangling",
  ];
  expect((await inWorkspace(scene, issue, commands.join(" && "))).split("\n")).toEqual([
    "## main...origin/main",
    repo.cloneUrl,
    `v1.0-1-g${tip.slice(0, 7)}`,
    "Release",
    "origin/main",
    "refs/heads/main",
    ...["HEAD", "main", "release-1.x"].map((name) => `refs/remotes/origin/${name}`),
    "refs/tags/v1.0",
  ]);
});

scenario("submodules and LFS files are there, and what cannot be had is a note", async (scene) => {
  const { github, repo, issue, model } = scene;
  const inner = github.createRepository({ owner: "other", files: LFS_RULE });
  inner.push({ "deep.bin": inner.storeLfs("deep\n") });
  const lib = github.createRepository({
    files: { ".gitmodules": gitmodules({ inner: `git@127.0.0.1:${inner.fullName}.git` }), inner: tipOf(inner) },
  });
  const secret = github.createRepository({ private: true });
  repo.push({
    ...LFS_RULE,
    ".gitmodules": gitmodules({ "vendor/lib": `../${lib.name}`, secret: secret.cloneUrl, local: "/etc" }),
    "vendor/lib": tipOf(lib),
    secret: tipOf(secret),
    local: tipOf(lib),
    "logo.bin": repo.storeLfs("logo\n"),
    "lost.bin": inner.storeLfs("lost\n"),
    "plain.bin": "committed without LFS\n",
  });

  const command =
    "touch *.bin; git status --short; git submodule update --init --recursive vendor/lib; cat logo.bin vendor/lib/inner/deep.bin; find secret local";
  expect(await inWorkspace(scene, issue, command)).toBe("logo\ndeep\nsecret\nlocal");
  for (const text of [issue.replies()[0], model.requests[0].lastMessage]) {
    expect(text).toMatch(/lacks the submodule .*secret.* a run in a public repository cannot read it/);
    expect(text).toMatch(/lacks the submodule .*local.* HTTPS/);
    expect(text).toMatch(/lacks the LFS content of .*lost\.bin.* does not have the content/);
  }
  expect(issue.replies()[0]).toContain("No files changed");
});

scenario(
  "a private submodule needs leave, which a fork's code never has",
  {
    private: true,
    config: { private_repositories: ["example/shared-*"] },
    files: { ".github/agent.yml": "setup: 'true'\nprivate_repositories: [example/payroll]" },
  },
  async (scene) => {
    const { github, repo, issue } = scene;
    const shared = github.createRepository({ name: "shared-ui", private: true, files: LFS_RULE });
    shared.push({ "ui.bin": shared.storeLfs("ui\n") });
    const payroll = github.createRepository({ name: "payroll", private: true });
    const modules = { shared: "../shared-ui.git", payroll: "../payroll.git" };
    repo.push({ ".gitmodules": gitmodules(modules), shared: tipOf(shared), payroll: tipOf(payroll) });

    const command = "cat shared/ui.bin; find payroll; grep -rl ghs_ .git";
    expect(await inWorkspace(scene, issue, command)).toBe("ui\npayroll");
    expect(issue.replies()[0]).toMatch(/payroll is private, the operator's or the owner's file must list it/);
    const minted = github.requests.filter(({ body }) => body?.repositories?.includes("shared-ui"));
    expect(minted.map(({ body }) => body)).toEqual([
      { repositories: ["shared-ui"], permissions: { contents: "read" } },
    ]);

    const pull = repo.openPullRequest({ fork: true, files: { "a.txt": "a\n" } });
    expect(await inWorkspace(scene, pull, "find shared; cat .git/objects/info/alternates | wc -l")).toBe("shared\n1");
    expect(pull.replies()[0]).toContain("a run on a fork's code cannot read it");
  },
);

scenario(
  "a fork's submodules follow its commit, and reach only the default branch's hosts",
  { files: { ".github/agent.yml": "setup: cp lib/v built" } },
  async (scene) => {
    const { github, repo } = scene;
    const lib = github.createRepository({ files: { v: "1\n" } });
    const url = lib.cloneUrl;
    repo.push({ ".gitmodules": gitmodules({ lib: url, old: url }), lib: tipOf(lib), old: tipOf(lib) });
    lib.push({ v: "2\n" });
    const foreign = createServer((socket) => socket.destroy()).listen(0, "127.0.0.2");
    onTestFinished(() => void foreign.close());
    await once(foreign, "listening");
    const modules = { lib: url, added: url, foreign: `https://127.0.0.2:${foreign.address().port}/a.git` };
    const entries = { lib: tipOf(lib), added: tipOf(lib), foreign: tipOf(lib), old: null };
    const pull = repo.openPullRequest({
      fork: true,
      files: { ...LFS_RULE, ...entries, ".gitmodules": gitmodules(modules), "a.bin": repo.storeLfs("a\n") },
    });

    const output = await inWorkspace(
      scene,
      pull,
      "cat built lib/v added/v a.bin; ls -d old* foreign* 2>/dev/null; git status -sb",
    );
    expect(output).toBe("1\n2\n2\na\nforeign\n## pr-2...origin/main [ahead 1]\n?? built");
    expect(pull.replies()[0]).toMatch(/The default branch uses nothing from .?127\.0\.0\.2/);
  },
);
