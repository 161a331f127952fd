import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gitEnvironment, Repository } from "../../src/git/command.ts";
import { pullDiff } from "../../src/git/pull-diff.ts";
import { renderDiff } from "../../src/git/render-diff.ts";
import { newSince } from "../../src/run/review/scope.ts";
import { commitFiles, createRepository, git } from "../support/git.ts";

const lines = (edits = {}) => Array.from({ length: 40 }, (_, i) => `${edits[i + 1] ?? `line ${i + 1}`}\n`).join("");
const diffOf = (folder, base, head) =>
  pullDiff(new Repository(join(folder, ".git"), gitEnvironment(process.env)), base, head);

test("lists every kind of change, with the base's word on what is generated", async () => {
  const attributes = "made/** linguist-generated\nread.lock -linguist-generated\n";
  const { folder, commit } = createRepository({ ".gitattributes": attributes, old: lines(), gone: "z\n", link: "y\n" });
  git(folder, "mv", "old", 'new "é"\tname');
  for (const path of ["gone", "link"]) rmSync(join(folder, path));
  symlinkSync("target", join(folder, "link"));
  const head = commitFiles(folder, {
    ".gitattributes": "* linguist-generated\n",
    "a.tgz": "\0",
    huge: "x\n".repeat(200_000),
    "made/a.ts": "x\n",
    "read.lock": "++ a\r\n-- b",
    "yarn.lock": "x\n",
  });
  const files = await diffOf(folder, commit, head);

  expect(files).toMatchObject([
    { path: ".gitattributes", status: "modified", additions: 1, deletions: 2, generated: false },
    { path: "a.tgz", binary: true, hunks: [] },
    { path: "gone", status: "deleted", hunks: [{ lines: ["-z"] }] },
    { path: "huge", tooLarge: true, additions: 200_000, hunks: [] },
    { path: "link", hunks: [{ lines: ["+target", "\\ No newline at end of file"] }] },
    { path: "made/a.ts", generated: true },
    { path: 'new "é"\tname', oldPath: "old", status: "renamed", hunks: [] },
    { path: "read.lock", generated: false, hunks: [{ newStart: 1, newLines: 2 }] },
    { path: "yarn.lock", generated: true },
  ]);
  const { text, omitted } = renderDiff(files, 10_000);
  expect(text).toContain("1 +++ a\r\n2 +-- b\n");
  expect(omitted.map(({ reason }) => reason)).toEqual(["binary", "too large", "generated", "generated"]);
  expect(await diffOf(folder, head, commit)).toEqual([]);
});

test("3,000 files fit a budget, and the rest are counted", async () => {
  const { folder, commit } = createRepository({ a: "a\n" });
  const many = Object.fromEntries(Array.from({ length: 3_000 }, (_, i) => [`f/${i}`, "é\n"]));
  const files = await diffOf(folder, commit, commitFiles(folder, many));
  const { text, omitted } = renderDiff(files, 20_000);
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(20_000);
  expect(text.match(/^File /gm).length + omitted.length).toBe(3_000);
  expect(text).toContain(`Files left out (${omitted.length})`);
});

test.each(["merge", "rebase"])("what a %s brings from the base is not new", async (command) => {
  const { folder, commit } = createRepository({ a: lines() });
  const base = commitFiles(folder, { a: lines({ 1: "moved\ndown" }), other: "x\n" });
  git(folder, "checkout", "--quiet", "-b", "change", commit);
  const reviewed = await diffOf(folder, base, commitFiles(folder, { a: lines({ 20: "edit" }) }));
  git(folder, command, "main");
  expect(newSince(reviewed, await diffOf(folder, base, git(folder, "rev-parse", "HEAD")))).toEqual([]);

  const head = commitFiles(folder, { a: lines({ 1: "moved\ndown", 20: "edit", 35: "later" }) });
  expect(newSince(reviewed, await diffOf(folder, base, head))).toMatchObject([{ hunks: [{ newStart: 33 }] }]);
});
