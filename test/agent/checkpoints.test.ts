import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Checkpoints } from "../../src/agent/checkpoints.ts";
import { Session } from "../../src/session/session.ts";
import { checkpointedRun, cloneFor, shell } from "../support/checkpoints.ts";
import { commitFiles, createRepository, git, tempFolder, writeFiles } from "../support/git.ts";
import { startSandbox } from "../support/sandbox.ts";

/** A run on a person's own folder. Its journal takes no blobs. */
async function inPlace(root) {
  const session = await Session.open({ read: async () => [], append: async () => {} });
  const run = await session.startRun({});
  const checkpoints = new Checkpoints({ session, run, sandbox: startSandbox(root), commit: undefined });
  const start = (call) => session.record({ type: "call.started", call, writes: true });
  const finish = (call, metadata) =>
    session.record({ type: "call.finished", call, ms: 1, status: "completed", title: call, output: "", metadata });
  async function take(options) {
    checkpoints.take(options);
    await checkpoints.saved();
    const patch = run.checkpoints.at(-1)?.patch;
    return patch && { calls: patch.calls.map(({ call }) => call), paths: patch.files.map(({ path }) => path) };
  }
  return { run, start, finish, take };
}

test("a patch has the changes of the calls that it names, and a full checkpoint finds the rest", async () => {
  const root = tempFolder();
  git(root, "clone", "--quiet", createRepository({ a: "a\n" }).folder, ".");
  writeFiles(root, { uncommitted: "" });
  const { run, start, finish, take } = await inPlace(root);
  expect(await take()).toBeUndefined();

  await Promise.all([start("edit"), start("bash")]);
  writeFiles(root, { a: "b\n", built: "" });
  await finish("edit", { written: ["a"] });
  expect(await take()).toEqual({ calls: ["edit"], paths: ["a"] });
  await finish("bash");
  expect(await take()).toEqual({ calls: ["bash"], paths: ["built"] });

  await start("write");
  writeFiles(root, { c: "", background: "" });
  await finish("write", { written: ["c"] });
  expect(await take()).toEqual({ calls: ["write"], paths: ["c"] });
  expect(await take({ full: true })).toEqual({ calls: [], paths: ["background"] });
  expect(run.all("notice")).toEqual([]);
});

test("outside a git repository there is one notice, and no failure", async () => {
  const { run, start, finish, take } = await inPlace(tempFolder());
  await take();
  await start("bash");
  await finish("bash");
  await take({ full: true });
  expect(run.checkpoints).toEqual([]);
  expect(run.all("notice").map(({ text }) => text)).toEqual([expect.stringContaining("not in a git repository")]);
});

const read = ({ root }, path) => readFileSync(join(root, path), "utf8");
const paths = (omissions) => omissions.map(({ path }) => path);
const IGNORING = { ".gitignore": "*.log\ndist\nlib/\n", "test/in.log": "in\n", "dist/index.js": "1\n", a: "a\n" };

test("files that are both tracked and ignored can be moved, rebuilt and added, also across a park", async () => {
  const workspace = await checkpointedRun(createRepository(IGNORING));
  await workspace.bash("git mv test tests; rm -rf dist");
  await workspace.move();
  await workspace.bash("mkdir dist; make() { echo 2 > dist/index.js; }; make");
  expect(await workspace.bash("echo x > fixture.log; git add -f fixture.log")).toBe("");
  await workspace.move();
  expect(await workspace.changes()).toEqual(["M dist/index.js", "A fixture.log", "D test/in.log", "A tests/in.log"]);
  expect(workspace.run.leftBehind).toEqual([]);
});

test("what the model writes into an ignored place is named at once, and kept, and build output is neither", async () => {
  const workspace = await checkpointedRun(createRepository({ ...IGNORING, build: "mkdir -p lib; date > lib/built" }));
  expect(await workspace.write({ "src/lib/util.ts": "util", "src/main.ts": "" })).toMatch(
    /^\[src\/lib\/util.ts will not be published. Git ignores it. .*git add -f[^\n]*$/,
  );
  expect(await workspace.bash("mkdir -p lib && cd lib && cd .. && sh build && cat lib/built")).toBe("");
  const lines = {
    "lib/a": "cat > lib/a <<EOF\ntext\nEOF",
    "lib/b": "cd lib && cp ../a b",
    "lib/built": "sed -i s/./x/ lib/built",
    "lib/c": `"${process.execPath}" -e 'require("fs").writeFileSync("lib/c", "")'`,
    "moved/in.log": "mv test moved",
  };
  for (const [path, line] of Object.entries(lines)) {
    expect(await workspace.bash(line)).toContain(`[${path} will not be published.`);
  }
  await workspace.bash("rm lib/c; git add -f lib/b");

  await workspace.move();
  expect(paths(workspace.run.leftBehind)).toEqual(["src/lib/util.ts", "lib/a", "lib/built", "moved/in.log"]);
  expect([read(workspace, "src/lib/util.ts"), read(workspace, "lib/a")]).toEqual(["util", "text\n"]);
});

test("a submodule's new commit is in the change, and what is done inside one is named", async () => {
  const module = createRepository({ file: "one\n" });
  commitFiles(module.folder, { file: "two\n" });
  const { folder } = createRepository({ a: "" });
  git(folder, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", module.folder, "sub");
  const workspace = await checkpointedRun({ folder, commit: commitFiles(folder, {}) });

  await workspace.bash(`git update-index --cacheinfo 160000,${module.commit},sub`);
  expect(workspace.run.leftBehind).toEqual([{ path: "sub", reason: expect.stringContaining("checked out") }]);
  await workspace.bash("git -C sub checkout -q HEAD~");
  expect(await workspace.write({ "sub/new": "new" })).toContain("inside a submodule");
  await workspace.bash("name=$(ls sub | head -1); echo three > sub/$name");
  await workspace.finish();
  await workspace.move();
  expect(git(await workspace.stage(), "rev-parse", `${workspace.tree}:sub`)).toBe(module.commit);
  expect(paths(workspace.run.leftBehind)).toEqual(["sub/new", "sub/file"]);
  expect([read(workspace, "sub/file"), workspace.run.leftOut]).toEqual(["three\n", []]);

  await workspace.bash("rm sub/new; git -C sub checkout -q .");
  await workspace.finish();
  expect(workspace.run.leftBehind).toEqual([]);
  expect(await workspace.bash("git -C sub commit -q --allow-empty -m Local")).toContain("nobody can fetch");
});

test("the stash, local commits and a rebase under way survive a park, and none reaches the worker", async () => {
  const workspace = await checkpointedRun(createRepository({ a: "a\n", b: "b\n" }));
  await workspace.bash(`git checkout -qb side; echo side > a; git commit -qam Side; git checkout -q main
    echo main > a; git commit -qam Main; echo stashed > b; git stash -q; git rebase side`);
  const stashed = git(workspace.root, "rev-parse", "stash:b");
  await workspace.move();
  await workspace.bash("echo both > a; git add a; git rebase --continue");
  await workspace.move();
  expect(shell(await workspace.stage(), `git cat-file -t ${stashed}`)).toBe("");

  await workspace.bash("git stash pop");
  expect(git(workspace.root, "log", "--format=%s", "main")).toBe("Main\nSide\nChange files");
  expect([read(workspace, "a"), read(workspace, "b")]).toEqual(["both\n", "stashed\n"]);
  expect(await workspace.changes()).toEqual(["M a", "M b"]);
});

test("a commit of a large build does not cost the stash", async () => {
  const workspace = await checkpointedRun(createRepository({ a: "a\n" }));
  const notes = await workspace.bash(
    "head -c 17M /dev/urandom > app; git add app; git commit -qm App; git reset -q --hard HEAD~",
  );
  expect(notes).toContain("too much to be saved whole");
  await workspace.bash("echo fixed > a; git stash -q");
  await workspace.move();
  await workspace.bash("git stash pop");
  expect(await workspace.changes()).toEqual(["M a"]);
});

const MODULES = "mkdir -p $m/{a,b} && cd $m && touch {a,b}/{1..1600}.js";

test.for([
  ["a build", "mkdir build; truncate -s 70M build/app", "build/"],
  ["a file of the project's", "truncate -s 70M data", "data"],
  ["dependencies", `m=node_modules; ${MODULES}`, "node_modules/"],
  ["dependencies that are committed", `(m=node_modules; ${MODULES}); git add -A; git commit -qm All`, "node_modules/"],
  ["the dependencies of a new package", `m=pkg/node_modules; ${MODULES}`, "pkg/node_modules/"],
  [
    "a file that git cannot convert",
    "echo '*.rc working-tree-encoding=UTF-16' > .git/info/attributes; echo 1 > a.rc",
    "a.rc",
  ],
])("too much, or the wrong thing, is left out and named, and the fix beside it is kept: %s", async ([, line, path]) => {
  const workspace = await checkpointedRun(createRepository({ a: "a\n", data: "" }));
  const notes = await workspace.bash(`echo fixed > a; mkdir pkg; touch pkg/index.js; ${line}`);
  expect(notes).toContain(`lacks ${path}, so the change is not whole`);
  expect(await workspace.changes()).toEqual(["M a", "A pkg/index.js"]);

  await workspace.move();
  expect([read(workspace, "a"), paths(workspace.run.leftOut)]).toEqual(["fixed\n", [path]]);
  await workspace.bash("true");
  expect([await workspace.changes(), workspace.run.leftOut]).toEqual([["M a", "A pkg/index.js"], []]);
});

test("a change is whole again once what was too large is deleted or ignored", async () => {
  const workspace = await checkpointedRun(createRepository({ a: "a\n" }));
  await workspace.bash("mkdir one two; truncate -s 70M one/app two/app");
  expect(paths(workspace.run.leftOut)).toEqual(["one/", "two/"]);
  await workspace.bash("rm -r one; echo two > .gitignore");
  expect([await workspace.changes(), workspace.run.leftOut]).toEqual([["A .gitignore"], []]);
});

test("a run's packs stay within what can be stored, however often a large file changes", async () => {
  const workspace = await checkpointedRun(createRepository({ a: "a\n" }));
  await workspace.session.record({ ...workspace.run.checkpoints[0], bytes: 57 * 2 ** 20 });
  await workspace.bash("echo fixed > a; head -c 4M /dev/urandom > app");
  expect([await workspace.changes(), paths(workspace.run.leftOut)]).toEqual([["M a"], ["app"]]);
});

test("what setup leaves is never the agent's work, however large, and whatever it leaves the next time", async () => {
  const origin = createRepository({ ".gitignore": "cache\n", a: "a\n" });
  let round = 0;
  const workspace = await checkpointedRun(origin, () => {
    const root = cloneFor(origin);
    shell(root, `mkdir venv; truncate -s 70M venv/${++round}; touch note-${round}; echo ${round} >> a`);
    return root;
  });
  expect(await workspace.write({ b: "", "venv/own": "" })).toContain("venv/own will not be published");
  await workspace.bash("git add -A");
  await workspace.move();
  expect([await workspace.changes(), workspace.run.leftOut]).toEqual([["A b", "A venv/own"], []]);
  expect(existsSync(join(workspace.root, "venv/2"))).toBe(true);
});

test("a file that git would convert is in the baseline, and keeps its line endings across a park", async () => {
  const { folder } = createRepository({ "a.cs": "1\r\n", "b.cs": "1\r\n" });
  writeFiles(folder, { ".gitattributes": "*.cs text\n" });
  git(folder, "add", ".gitattributes");
  git(folder, "commit", "--quiet", "--message=Add attributes");
  const origin = { folder, commit: git(folder, "rev-parse", "HEAD") };
  const workspace = await checkpointedRun(origin, () => {
    const root = cloneFor(origin);
    // With an index that is newer than the files, git does not read them.
    shell(root, "touch -d '+1 minute' .git/index");
    return root;
  });
  await workspace.write({ "a.cs": "2\r\n" });
  await workspace.bash("touch b.cs; git add -A");
  await workspace.move();
  expect([await workspace.changes(), read(workspace, "a.cs")]).toEqual([["M a.cs"], "2\r\n"]);
});

test("a checkpoint that has only a tree restores, with its ignored files", async () => {
  const origin = createRepository(IGNORING);
  const workspace = await checkpointedRun(origin);
  await workspace.bash("git mv test tests; git rm -q --cached dist/index.js; echo b > a");
  const { tree, after } = workspace.run.checkpoints.at(-1);
  await workspace.session.record({ type: "checkpoint", tree, after });
  await workspace.move();
  expect([workspace.tree, read(workspace, "tests/in.log")]).toEqual([tree, "in\n"]);
  expect(shell(workspace.root, "git fsck --no-dangling 2>&1")).toBe("");
});
