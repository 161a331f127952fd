import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { checkGit } from "../../src/git/check.ts";
import { commitFiles as filesOf } from "../../src/git/files.ts";
import { openMirror } from "../../src/git/mirror.ts";
import { commitFiles, git, gitEnv, tempFolder, writeFiles } from "../support/git.ts";
import { served } from "./server.ts";

const main = "refs/heads/main";

test("fetches odd names and pull refs, and leaves out what the remote lacks", async () => {
  const { remote, open } = await served();
  const branches = ["#12-fix", "T-1@x", "feat/a,b", "feat(ui)-x", "-dash", "x", "🐛", "a$"];
  const refs = [main, "refs/pull/1/head", ...branches.map((name) => `refs/heads/${name}`)];
  for (const ref of [...refs, "refs/heads/maintain"]) git(remote.folder, "update-ref", ref, remote.commit);
  const mirror = await open();
  expect(await mirror.fetch(["refs/heads/gone"])).toEqual(new Map());
  expect(await mirror.fetch([...refs, "refs/heads/gone"])).toEqual(new Map(refs.map((ref) => [ref, remote.commit])));
});

test("many can open and fetch one mirror at once", async () => {
  const { remote, options } = await served();
  const token = await options.token();
  const tips = await Promise.all(
    Array.from({ length: 6 }, async () => (await openMirror({ ...options, token: async () => token })).fetch([main])),
  );
  expect(tips.map((tip) => tip.get(main))).toEqual(Array(6).fill(remote.commit));
  expect(git(options.folder, "for-each-ref", "--format=%(refname)")).toBe(`refs/kept/${remote.commit}`);
});

test("fetches a commit by hash only when it is missing, and keeps it through a force-push and gc", async () => {
  const { remote, options, open } = await served();
  const lost = commitFiles(remote.folder, { a: "lost" });
  commitFiles(remote.folder, { a: "later" });
  const mirror = await open();
  await mirror.ensure([lost]);
  await mirror.ensure([lost, remote.commit]);
  expect(remote.issued).toBe(1);
  git(remote.folder, "reset", "--hard", remote.commit);
  await mirror.fetch([main]);
  git(options.folder, "gc", "--prune=now");
  expect(String(await mirror.files(lost).read("a"))).toBe("lost");
  await expect(mirror.ensure(["1".repeat(40)])).rejects.toThrow("Could not fetch");
  await expect(mirror.ensure(["--all"])).rejects.toThrow("not a full git hash");
});

test("the token reaches neither the disk nor an error, and other users can read the objects", async () => {
  const umask = process.umask(0o077);
  onTestFinished(() => void process.umask(umask));
  const { remote, options, open } = await served();
  const mirror = await open();
  await mirror.fetch([main]);
  for (const name of readdirSync(options.folder, { recursive: true })) {
    const path = join(options.folder, name);
    const stats = statSync(path);
    if (stats.isFile()) expect(readFileSync(path, "latin1")).not.toMatch(/dummy-token|Basic/);
    if (name.startsWith("objects")) expect(stats.mode & 0o005, name).toBe(stats.isFile() ? 4 : 5);
  }
  remote.intercept = (request, response) =>
    response.writeHead(500, { "content-type": "text/plain" }).end(`${request.headers.authorization} ${remote.token}`);
  await expect(mirror.fetch([main])).rejects.toThrow("Basic *** ***");
});

test("gives up on a stalled server, and does not follow a redirect", async () => {
  const { remote, open } = await served(undefined, { GIT_HTTP_LOW_SPEED_TIME: "1" });
  const mirror = await open();
  remote.intercept = () => true;
  await expect(mirror.fetch([main])).rejects.toThrow("too slow");
  remote.intercept = (_, response) => response.writeHead(301, { location: "/elsewhere" }).end();
  await expect(mirror.fetch([main])).rejects.toThrow("301");
});

test("a checkout borrows its objects and ignores the operator's git configuration", async () => {
  const HOME = tempFolder();
  writeFiles(HOME, { ".gitconfig": '[core]\nautocrlf = true\n[filter "lfs"]\nsmudge = false\nrequired = true\n' });
  const files = { ".gitattributes": "*.bin filter=lfs\n", "a.bin": "pointer\n", 'é "x".txt': "x\n" };
  const { remote, open } = await served(files, { HOME, GIT_CONFIG_GLOBAL: join(HOME, ".gitconfig") });
  const mirror = await open();
  await mirror.fetch([main]);
  const folder = join(tempFolder(), "workspace");
  await mirror.checkout(remote.commit, folder);
  for (const [path, content] of Object.entries(files)) expect(readFileSync(join(folder, path), "utf8")).toBe(content);
  expect(git(folder, "log", "--format=%H")).toBe(remote.commit);
  expect(git(folder, "status", "--short") + git(folder, "remote")).toBe("");
  expect(git(folder, "count-objects", "-v")).toMatch(/^count: 0\n.*\nin-pack: 0/);
  expect(readFileSync(join(folder, ".git/config"), "utf8")).not.toContain("worktree");
});

test("reads a commit's files through links that stay inside, up to 10 MiB", async () => {
  const { remote, open } = await served({
    "docs/a.md": "a",
    "docs/sub/line\nbreak": "",
    big: Buffer.alloc(11 * 2 ** 20),
  });
  for (const [name, target] of Object.entries({ link: "docs/a.md", folder: "docs", out: "../x", loop: "loop" })) {
    symlinkSync(target, join(remote.folder, name));
  }
  const commit = commitFiles(remote.folder, {});
  const mirror = await open();
  await expect(mirror.files(commit).read("link")).rejects.toThrow("not in the mirror");
  await mirror.fetch([main]);
  const files = mirror.files(commit);
  for (const path of ["link", "./docs/a.md", "folder/a.md"]) expect(String(await files.read(path))).toBe("a");
  for (const path of ["out", "loop", "docs", "none", "../x", "/docs/a.md"])
    expect(await files.read(path)).toBeUndefined();
  expect(await files.read("docs/sub/line\nbreak")).toHaveLength(0);
  expect(await files.list("folder/")).toEqual(["folder/a.md", "folder/sub/line\nbreak"]);
  const inDocs = (folder) => [`${folder}/a.md`, `${folder}/sub/line\nbreak`];
  expect(await files.list("")).toEqual(["big", ...inDocs("docs"), ...inDocs("folder"), "link"]);
  expect(await files.list("none")).toEqual([]);
  await expect(files.read("big")).rejects.toThrow("larger than 10 MiB");
});

test("lists many links with a few git processes, whatever their names and targets hold", async () => {
  const { remote } = await served({ "docs/a": "a" });
  const names = Array.from({ length: 50 }, (_, index) => `link${index}`);
  for (const name of names) symlinkSync("docs/a", join(remote.folder, name));
  for (const name of names) symlinkSync("docs", join(remote.folder, `to-${name}`));
  symlinkSync(`/x\n${remote.commit} blob 1`, join(remote.folder, "a-forged"));
  symlinkSync("none", join(remote.folder, "a\ndangling"));
  const commit = commitFiles(remote.folder, {});
  const text = vi.fn(async (args, options) =>
    execFileSync("git", args, { cwd: remote.folder, env: gitEnv, ...options })
      .toString()
      .trimEnd(),
  );
  const fields = async (args) => (await text(args)).split("\0").slice(0, -1);
  const expected = ["docs/a", ...names, ...names.map((name) => `to-${name}/a`)];
  expect(await filesOf({ text, fields }, commit).list("")).toEqual(expected.sort());
  expect(text).toHaveBeenCalledTimes(4);
});

test("a diff starts at the merge base, and names what does not fit", async () => {
  const { remote, open } = await served();
  const base = commitFiles(remote.folder, { upstream: "1\n" });
  git(remote.folder, "checkout", "-b", "topic", remote.commit);
  const head = commitFiles(remote.folder, { huge: "line\n".repeat(1000), image: Buffer.alloc(4), z: "last\n" });
  git(remote.folder, "checkout", "--orphan", "unrelated");
  const unrelated = commitFiles(remote.folder, { z: "other\n" });
  const mirror = await open();
  await mirror.ensure([base, head, unrelated]);

  expect(await mirror.diff(base, head, 100_000)).toBe(`${git(remote.folder, "diff", `${base}...${head}`)}\n`);
  const short = await mirror.diff(base, head, 600);
  expect(short).toMatch(/b\/image differ.*\+last\n\nFiles left out for size \(1\):\n"huge"\n$/s);
  expect(short.length).toBeLessThanOrEqual(600);
  expect(await mirror.diff(base, unrelated, 100_000)).toContain("+other");
});

test("says how to get git when it is missing or old", async () => {
  await checkGit();
  const folder = tempFolder();
  vi.stubEnv("PATH", folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(checkGit()).rejects.toThrow(/found none.*Install/);
  writeFileSync(join(folder, "git"), "#!/bin/sh\necho git version 2.34.1\n", { mode: 0o755 });
  await expect(checkGit()).rejects.toThrow("found 2.34");
});
