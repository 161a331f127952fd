import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { PLAIN_GIT } from "../../src/demo/github/bare-repository.ts";
import { APP_PERMISSIONS } from "../../src/demo/github/repositories.ts";
import { eventsOf, fakeForFile } from "./client.ts";

const github = await fakeForFile();

async function clone(repo, token = github.mintToken()) {
  const cwd = await mkdtemp(join(github.folder, "clone-"));
  const header = `http.extraHeader=Authorization: Basic ${btoa(`x-access-token:${token}`)}`;
  const settings = [header, "user.name=Agent", "user.email=agent@example.com"].flatMap((each) => ["-c", each]);
  const git = (...args) =>
    execa("git", [...settings, ...args], { cwd, env: { ...PLAIN_GIT, GIT_TERMINAL_PROMPT: "0" } });
  await git("clone", repo.cloneUrl, ".");
  async function commit(path) {
    await mkdir(dirname(join(cwd, path)), { recursive: true });
    await writeFile(join(cwd, path), "changed\n");
    await git("add", ".");
    await git("commit", "-m", `Change ${path}`);
  }
  return { git, commit };
}

test("git needs a valid token that reaches the repository", async () => {
  const repo = github.createRepository();
  await expect(clone(repo, "wrong")).rejects.toThrow(/could not read Username|Authentication failed/);
  await expect(clone(repo, github.mintToken({ repository: github.createRepository() }))).rejects.toThrow("not found");
  const { git } = await clone(repo, github.mintToken({ permissions: { contents: "read" } }));
  await expect(git("push", "origin", "HEAD:fix")).rejects.toThrow("denied to countersign[bot]");
});

test("a push moves the pull request, whose own ref is read-only", async () => {
  const repo = github.createRepository();
  const pr = repo.openPullRequest({ branch: "fix/é", files: { 'é "x".txt': "x\n" } });
  const { git, commit } = await clone(repo);
  await git("pull", "origin", "refs/pull/1/head");
  await commit("b.txt");
  await expect(git("push", "origin", "HEAD:refs/pull/1/head")).rejects.toThrow("deny updating a hidden ref");
  expect(await eventsOf(() => git("push", "origin", "HEAD:fix/é"))).toEqual(["pull_request.synchronize"]);
  expect(pr.commits().map(({ message }) => message)).toEqual(["Change b.txt", "Make a change"]);
  expect([repo.file("b.txt", "refs/pull/1/head"), pr.file('é "x".txt')]).toEqual(["changed\n", "x\n"]);
  expect(await eventsOf(() => git("push", "origin", ":fix/é"))).toEqual(["pull_request.closed"]);
  expect(repo.branches()).toEqual(["main"]);
});

test("a protected branch refuses a push", async () => {
  const repo = github.createRepository({ protectedBranches: ["main"] });
  const { git, commit } = await clone(repo);
  await commit("b.txt");
  await expect(git("push")).rejects.toThrow(/GH006.*\(protected branch hook declined\)/s);
  expect(repo.commits()).toHaveLength(1);
});

test("changing a workflow needs the permission", async () => {
  const repo = github.createRepository();
  const push = async (permissions) => {
    const { git, commit } = await clone(repo, github.mintToken({ permissions }));
    await commit(".github/workflows/ci.yml");
    await git("push", "origin", "HEAD:ci");
  };
  await expect(push(APP_PERMISSIONS)).rejects.toThrow(
    "(refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml` without `workflows` permission)",
  );
  await push({ ...APP_PERMISSIONS, workflows: "write" });
  expect(repo.branches()).toEqual(["ci", "main"]);
});

test("a push can succeed and still look failed", async () => {
  const repo = github.createRepository();
  const { git, commit } = await clone(repo);
  await commit("b.txt");
  github.failNext("git push", 502, { afterWrite: true });
  await expect(git("push", "origin", "HEAD:fix")).rejects.toThrow("502");
  expect(repo.file("b.txt", "fix")).toBe("changed\n");
});
