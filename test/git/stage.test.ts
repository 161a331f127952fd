import { execFileSync } from "node:child_process";
import { rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { snapshotHandlers } from "../../src/host/snapshots.ts";
import { commitFiles, git, gitEnv, tempFolder, writeFiles } from "../support/git.ts";
import { served } from "./server.ts";

const author = { name: "countersign[bot]", email: "bot@example.com", date: new Date("2025-01-01") };

async function staged(files) {
  const { remote, open } = await served(files);
  const mirror = await open();
  await mirror.fetch(["refs/heads/main"]);
  const stage = await mirror.stage(tempFolder());
  const treeWith = (changes) => stage.withFiles(remote.commit, new Map(Object.entries(changes)));
  const commit = (tree) => stage.commit({ tree, parents: [remote.commit], message: "Fix", author });
  const hook = (script) => {
    writeFileSync(join(remote.folder, ".git/hooks/pre-receive"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  };
  return { remote, mirror, stage, treeWith, commit, hook };
}

test("a workspace's changes reach the remote as the same tree, and as a patch that applies", async () => {
  const { remote, mirror, stage, commit } = await staged({ a: "a\n", gone: "1\n2\n" });
  const context = { root: tempFolder(), scratch: tempFolder(), signal: new AbortController().signal };
  await mirror.checkout(remote.commit, context.root);
  writeFiles(context.root, { a: "b\n", 'é "x".txt': "x\n", "tab\tand\nbreak": Buffer.alloc(3) });
  symlinkSync("a", join(context.root, "link"));
  rmSync(join(context.root, "gone"));
  const { tree, pack } = await snapshotHandlers["snapshot.take"]({ packSince: remote.commit }, context);
  await stage.importPack(Buffer.from(pack, "base64"));

  expect(await stage.changes(remote.commit, tree)).toEqual([
    { path: "a", status: "modified", additions: 1, deletions: 1 },
    { path: "gone", status: "deleted", additions: 0, deletions: 2 },
    { path: "link", status: "added", additions: 1, deletions: 0 },
    { path: "tab\tand\nbreak", status: "added" },
    { path: 'é "x".txt', status: "added", additions: 1, deletions: 0 },
  ]);
  const id = await commit(tree);
  expect(await commit(tree)).toBe(id);
  for (const branch of ["#12-fix", "T-1@x", "feat/a,b", "feat(ui)-x", "-dash", "-dash"]) {
    expect(await stage.push(id, branch)).toEqual({ kind: "pushed" });
    expect(git(remote.folder, "rev-parse", `refs/heads/${branch}^{tree}`)).toBe(tree);
  }
  const input = await stage.patch(remote.commit, tree);
  execFileSync("git", ["apply", "--cached"], { cwd: remote.folder, env: gitEnv, input, stdio: "pipe" });
  expect(git(remote.folder, "write-tree")).toBe(tree);
  expect(await stage.contains(id, remote.commit)).toBe(true);
  expect(await stage.contains(remote.commit, id)).toBe(false);
  expect(await stage.contains(id, "1".repeat(40))).toBe(false);
});

test.for([
  [".git", "a", /hasDotgit/],
  ["..", "a", /hasDotdot/],
  ["file", "unsent", /did not receive expected object/],
])("refuses a pack whose tree has %s, from %s", async ([name, source, error]) => {
  const { remote, stage } = await staged();
  commitFiles(remote.folder, { unsent: "unsent" });
  const feed = (input, ...args) => execFileSync("git", args, { cwd: remote.folder, env: gitEnv, input });
  const tree = feed(`100644 blob ${git(remote.folder, "rev-parse", `HEAD:${source}`)}\t${name}\n`, "mktree");
  await expect(stage.importPack(feed(tree, "pack-objects", "--stdout", "--quiet"))).rejects.toThrow(error);
  await expect(stage.changes(remote.commit, String(tree).trim())).rejects.toThrow();
});

test("transplants a change, or names the conflicts", async () => {
  const { remote, stage, treeWith } = await staged({ "é a": "1\n2\n3\n4\n5\n" });
  const to = await treeWith({ "é a": "one\n2\n3\n4\n5\n" });
  const onto = async (text) => stage.transplant({ from: remote.commit, to, onto: await treeWith({ "é a": text }) });
  expect(await onto("1\n2\n3\n4\n5\n")).toEqual({ kind: "merged", tree: to });
  const tree = await treeWith({ "é a": "one\n2\n3\n4\nfive\n" });
  expect(await onto("1\n2\n3\n4\nfive\n")).toEqual({ kind: "merged", tree });
  expect(await onto("uno\n2\n3\n4\n5\n")).toEqual({ kind: "conflict", paths: ["é a"] });
});

test("starts an orphan branch, and refuses a path that git would not check out", async () => {
  const { remote, stage, treeWith } = await staged();
  const tree = await stage.withFiles(undefined, new Map([["7/run.md", "text"]]));
  await stage.push(await stage.commit({ tree, parents: [], message: "Add", author }), "agent/transcripts");
  expect(git(remote.folder, "ls-tree", "-r", "--name-only", "agent/transcripts")).toBe("7/run.md");
  await expect(treeWith({ "../out": "" })).rejects.toThrow("Invalid path");
});

test("a push tells moved, refused and uncertain apart", async () => {
  const { remote, stage, treeWith, commit, hook } = await staged();
  const id = await commit(await treeWith({ a: "ours" }));
  const theirs = commitFiles(remote.folder, { a: "theirs" });
  expect(await stage.push(id, "main")).toEqual({ kind: "moved" });
  expect(git(remote.folder, "rev-parse", "main")).toBe(theirs);

  git(remote.folder, "branch", "raced", remote.commit);
  hook(`env -u GIT_QUARANTINE_PATH git update-ref refs/heads/raced ${theirs}`);
  expect(await stage.push(id, "raced")).toEqual({ kind: "moved" });

  hook("echo Changes must be made through a pull request.; exit 1");
  const reason = "Changes must be made through a pull request.\npre-receive hook declined";
  expect(await stage.push(id, "new")).toEqual({ kind: "refused", reason });

  remote.intercept = (_, response) => response.writeHead(403, { "content-type": "text/plain" }).end("No write access.");
  expect(await stage.push(id, "new")).toEqual({ kind: "refused", reason: "No write access." });

  remote.intercept = (request) => request.url.endsWith("/git-receive-pack") && request.socket.destroy();
  await expect(stage.push(id, "new")).rejects.toThrow("may or may not have arrived");
  await expect(stage.push(id, "a:b")).rejects.toThrow("not a valid branch name");
});

test("refuses to compare a small pack that spells out too many paths", async () => {
  const { remote, stage } = await staged();
  const feed = (input, ...args) => execFileSync("git", args, { cwd: remote.folder, env: gitEnv, input });
  let tree = git(remote.folder, "rev-parse", "HEAD^{tree}");
  for (let depth = 0; depth < 5; depth++) {
    const entries = Array.from({ length: 10 }, (_, n) => `040000 tree ${tree}\t${String(n).repeat(200)}\n`);
    tree = String(feed(entries.join(""), "mktree")).trim();
  }
  await stage.importPack(feed(`${tree}\n`, "pack-objects", "--revs", "--stdout", "--quiet"));
  await expect(stage.changes(remote.commit, tree)).rejects.toThrow("too many files");
});
