import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { folderFiles } from "../../src/config/files/folder.ts";

const base = mkdtempSync(join(tmpdir(), "countersign-folder-"));
afterAll(() => rmSync(base, { recursive: true }));
for (const folder of ["repo/docs", "repo/.git", "repo-other"]) mkdirSync(join(base, folder), { recursive: true });
for (const file of ["repo/docs/a.md", "repo/.git/config", "repo-other/b.md"]) writeFileSync(join(base, file), file);
const links = {
  "repo/in.md": "docs/a.md",
  "repo/out.md": "../repo-other/b.md",
  "repo/git.md": ".git/config",
  "repo/away": "../repo-other",
  "repo/loop": "loop",
  "repo/manual": "docs",
  "repo/docs/self": ".",
  shortcut: "repo",
};
for (const [path, target] of Object.entries(links)) symlinkSync(target, join(base, path));
const files = folderFiles(join(base, "shortcut"));

test.each(["docs/a.md", "in.md", "manual/a.md"])("reads %s", async (path) => {
  expect(String(await files.read(path))).toBe("repo/docs/a.md");
});

test.each(["none", "docs", "in.md/a", "loop", "out.md", "git.md", "away/b.md", "../repo-other/b.md"])(
  "has no file %s",
  async (path) => {
    expect(await files.read(path)).toBeUndefined();
  },
);

test("lists what is inside, and gets out of cycles", async () => {
  expect(await files.list("")).toEqual(["docs/a.md", "docs/self/a.md", "in.md", "manual/a.md"]);
  expect(await files.list("away")).toEqual([]);
});
