import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, readFileSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { snapshotHandlers } from "../../src/host/snapshots.ts";
import { commitFiles, createRepository, git, tempFolder, writeFiles } from "../support/git.ts";

function host(root) {
  const context = { root, scratch: tempFolder(), signal: new AbortController().signal };
  const take = async () => (await snapshotHandlers["snapshot.take"]({}, context)).tree;
  const inTree = (...args) => git(context.scratch, "--git-dir=snapshots.git", "ls-tree", "-r", "-z", ...args);
  return {
    root,
    take,
    ask: (params) => snapshotHandlers["snapshot.take"](params, context),
    pack: async (packSince) => (await snapshotHandlers["snapshot.take"]({ packSince }, context)).pack,
    restore: (tree, packs) => snapshotHandlers["snapshot.restore"]({ tree, packs }, context),
    paths: async () =>
      inTree("--name-only", await take())
        .split("\0")
        .slice(0, -1),
    stored: () => git(context.scratch, "--git-dir=snapshots.git", "count-objects"),
    entries: async () => inTree(await take()),
  };
}

function cloneOf(origin, how = "--shared") {
  const root = tempFolder();
  git(root, "clone", "--quiet", how, origin.folder, ".");
  return host(root);
}

const read = (workspace, path) => readFileSync(join(workspace.root, path), "utf8");

test("records what git would commit, and leaves the index and history alone", async () => {
  const origin = createRepository({
    ".gitignore": "*.log\n",
    "kept.log": "1",
    a: "a",
    "dir/b": "b",
    run: "",
    gone: "",
  });
  const workspace = cloneOf(origin);
  const { root } = workspace;
  const index = readFileSync(join(root, ".git/index"));
  expect(await workspace.take()).toBe(git(root, "rev-parse", "HEAD^{tree}"));

  for (const path of ["a", "dir", "gone"]) rmSync(join(root, path), { recursive: true });
  writeFiles(root, { "kept.log": "2", "new.log": "", 'é "x".txt': "x", "line\nbreak": "y", "a/b": "", ":*": "" });
  symlinkSync("a", join(root, "dir"));
  chmodSync(join(root, "run"), 0o755);
  const trees = await Promise.all([workspace.take(), workspace.take()]);

  expect(readFileSync(join(root, ".git/index"))).toEqual(index);
  git(root, "add", "--all");
  expect(trees).toEqual([git(root, "write-tree"), git(root, "write-tree")]);
});

test("a chain of checkpoints continues in a fresh checkout, where ignored files stay", async () => {
  const origin = createRepository({ ".gitignore": "cache\n", a: "a", b: "b", big: randomBytes(100_000) });
  const first = cloneOf(origin);
  writeFiles(first.root, { a: "one", "new/c": "c" });
  rmSync(join(first.root, "b"));
  const one = await first.take();
  const packs = [await first.pack(origin.commit)];

  const second = cloneOf(origin);
  writeFiles(second.root, { cache: "warm", stray: "" });
  await second.restore(one, packs);
  expect(await second.take()).toBe(one);
  expect(read(second, "cache")).toBe("warm");
  expect(existsSync(join(second.root, "stray"))).toBe(false);
  writeFiles(second.root, { a: "two" });
  const two = await second.take();
  packs.push(await second.pack(one));

  const third = cloneOf(origin);
  await third.restore(two, packs);
  expect([read(third, "a"), read(third, "new/c")]).toEqual(["two", "c"]);
  expect(packs.join("").length).toBeLessThan(2000);
});

test.for(["--shared", "--no-hardlinks"])("survives a commit, gc and the loss of .git (%s)", async (how) => {
  const origin = createRepository({ a: "a", "dir/b": "b" });
  const workspace = cloneOf(origin, how);
  await workspace.take();
  commitFiles(workspace.root, { a: "committed" });
  git(workspace.root, "gc", "--quiet", "--prune=now");
  const tree = await workspace.take();
  rmSync(join(workspace.root, ".git"), { recursive: true });

  const next = cloneOf(origin);
  await next.restore(tree, [await workspace.pack(origin.commit)]);
  expect(read(next, "a")).toBe("committed");
  expect(await workspace.take()).toBe(tree);
});

test("keeps submodule entries and LFS pointers, and takes the files of a nested repository", async () => {
  const origin = createRepository({ ".gitattributes": "*.bin filter=lfs\n", "a.bin": "pointer", file: "" });
  git(origin.folder, "update-index", "--add", "--cacheinfo", `160000,${origin.commit},module`);
  git(origin.folder, "commit", "--quiet", "--message=Add a submodule");
  const workspace = cloneOf(origin);
  expect(await workspace.take()).toBe(git(origin.folder, "rev-parse", "HEAD^{tree}"));

  rmSync(join(workspace.root, "file"));
  for (const path of ["file", "tool", "tool/inner"]) createRepository({ x: path }, join(workspace.root, path));
  expect(await workspace.paths()).toEqual([".gitattributes", "a.bin", "file/x", "module", "tool/inner/x", "tool/x"]);
  expect(await workspace.entries()).toContain(`160000 commit ${origin.commit}\tmodule`);
});

test("drops a new file once it is ignored, but not a tracked one", async () => {
  const workspace = cloneOf(createRepository({ "dist/tracked": "" }));
  writeFiles(workspace.root, { "dist/built": "" });
  expect(await workspace.paths()).toEqual(["dist/built", "dist/tracked"]);
  writeFiles(workspace.root, { ".gitignore": "dist\n" });
  expect(await workspace.paths()).toEqual([".gitignore", "dist/tracked"]);
});

test("a subfolder obeys the repository's ignore rules, and a restore stays inside it", async () => {
  const { folder } = createRepository({ ".gitignore": "*.log\n", outside: "1", "apps/é/a": "a" });
  const workspace = host(join(folder, "apps/é"));
  const before = await workspace.take();
  expect(before).toBe(git(folder, "rev-parse", "HEAD:apps/é"));
  writeFiles(folder, { outside: "2", "apps/é/a": "changed", "apps/é/x.log": "" });
  createRepository({ b: "" }, join(workspace.root, "nested"));
  expect(await workspace.paths()).toEqual(["a", "nested/b"]);
  await workspace.restore(before, []);
  expect([read(workspace, "a"), read(workspace, "../../outside")]).toEqual(["a", "2"]);
  expect(await workspace.take()).toBe(before);
});

test.for([
  ["a plain folder", () => {}],
  ["a repository with no commits", (root) => git(root, "init")],
  ["a linked worktree", (root) => git(createRepository({ a: "old" }).folder, "worktree", "add", "--detach", root)],
])("works in %s", async ([, prepare]) => {
  const workspace = host(tempFolder());
  prepare(workspace.root);
  await workspace.take();
  writeFiles(workspace.root, { a: "a" });
  expect(await workspace.paths()).toEqual(["a"]);
});

test("a snapshot of named files looks at no others, and obeys the ignore rules", async () => {
  const workspace = cloneOf(createRepository({ ".gitignore": "*.log\n", a: "a\n", "b*": "b\n", bb: "", gone: "x\n" }));
  const patchSince = await workspace.take();
  writeFiles(workspace.root, { a: "other\n", "b*": "é\n", bb: "other\n", "new/é": "n\n", "x.log": "", stray: "" });
  rmSync(join(workspace.root, "gone"));

  const { tree, patch } = await workspace.ask({ paths: ["b*", "new/é", "gone", "x.log"], patchSince });
  expect(patch).toEqual({
    omitted: 0,
    files: [
      { path: "b*", status: "modified", diff: "@@ -1 +1 @@\n-b\n+é\n" },
      { path: "gone", status: "deleted", diff: "@@ -1 +0,0 @@\n-x\n" },
      { path: "new/é", status: "added", diff: "@@ -0,0 +1 @@\n+n\n" },
    ],
  });
  const rest = await workspace.ask({ patchSince: tree });
  expect(rest.patch.files.map(({ path }) => path)).toEqual(["a", "bb", "stray"]);
  expect(await workspace.ask({ patchSince: rest.tree })).toEqual({ tree: rest.tree });
});

test("a snapshot of the project's own files agrees with a look at everything", async () => {
  const workspace = cloneOf(createRepository({ "b*": "1", bb: "1", é: "1", gone: "1", "dir/x": "1" }));
  const { root } = workspace;
  await workspace.take();
  writeFiles(root, { "b*": "2", é: "2" });
  rmSync(join(root, "gone"));
  const named = await workspace.ask({ paths: ["b*", "é", "gone"] });
  expect(named.tree).toBe(await workspace.take());

  rmSync(join(root, "bb"));
  writeFiles(root, { "bb/inner": "2" });
  await workspace.ask({ paths: ["bb"] });
  expect(await workspace.paths()).toEqual(["b*", "bb/inner", "dir/x", "é"]);
});

test("files that only look changed are not stored again", async () => {
  const origin = createRepository({ a: "a", b: "b" });
  const workspace = cloneOf(origin);
  // New times stand in for a new owner, and missing objects for a read-only mirror: git would store them again.
  for (const path of ["a", "b"]) utimesSync(join(workspace.root, path), 1, 1);
  for (const id of git(origin.folder, "rev-parse", "HEAD:a", "HEAD:b").split("\n")) {
    rmSync(join(origin.folder, ".git/objects", id.slice(0, 2), id.slice(2)));
  }
  expect(await workspace.take()).toBe(git(workspace.root, "rev-parse", "HEAD^{tree}"));
  expect(workspace.stored()).toMatch(/^0 objects/);
});

test("a patch is bounded, says what it leaves out, and keeps each diff with its file", async () => {
  const origin = createRepository({ "sub/a-link": "text\n" });
  const workspace = host(join(cloneOf(origin).root, "sub"));
  const patchSince = await workspace.take();
  rmSync(join(workspace.root, "a-link"));
  symlinkSync("target", join(workspace.root, "a-link"));
  const many = Array.from({ length: 110 }, (_, index) => [`many/${100 + index}`, "0123456789\n".repeat(100)]);
  const odd = { binary: "\0\0", "fake-header": "x\rdiff --git a/x b/x\n", long: "line\n".repeat(5000) };
  writeFiles(workspace.root, { ...odd, ...Object.fromEntries(many) });

  const { files, omitted } = (await workspace.ask({ patchSince })).patch;
  const [link, binary, fake, long] = files;
  expect(link.diff).toMatch(/-text\n.*\+target/s);
  expect(binary.diff).toContain("Binary files");
  expect(fake.diff).toBe("@@ -0,0 +1 @@\n+x\rdiff --git a/x b/x\n");
  expect(long).toMatchObject({ cut: true, diff: expect.stringMatching(/\+line\n$/) });
  expect([files.length, omitted]).toEqual([100, 14]);
  expect(files.at(-1)).toMatchObject({ diff: "", cut: true });
  expect(files.reduce((sum, { diff }) => sum + diff.length, 0)).toBeLessThanOrEqual(48_000);
});
