import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { numberedLines, workspace } from "./workspace.ts";

function repository(files, overrides = {}) {
  const space = workspace(files, overrides);
  execFileSync("git", ["init", "--quiet", space.root]);
  const search = async (tool, args) => (await space.output(tool, args)).replaceAll(space.root, "~").split("\n");
  return { ...space, search };
}

const FILES = {
  ".gitignore": "vendor/\n",
  ".github/ci.yml": "needle\n",
  "src/b.ts": "hay\r\nneedle: 1\r\n",
  "src/lib/a.js": "\uFEFFneedle\n--flag\n",
  "vendor/c.ts": "needle\n",
};

test("glob lists hidden files, but not ignored ones or .git", async () => {
  const { search, root } = repository(FILES);
  for (const [args, found] of [
    [{ pattern: "**/*" }, ["~/.github/ci.yml", "~/.gitignore", "~/src/b.ts", "~/src/lib/a.js"]],
    [{ pattern: "*.{js,ts}" }, ["~/src/b.ts", "~/src/lib/a.js"]],
    [{ pattern: "./src/*.ts" }, ["~/src/b.ts"]],
    [{ pattern: `${root}/src/*.ts` }, ["~/src/b.ts"]],
    [{ pattern: "lib/*", path: "src" }, ["~/src/lib/a.js"]],
    [{ pattern: "*.ts", path: "vendor" }, ["~/vendor/c.ts"]],
    [{ pattern: "*.rs" }, ["[No matches.]"]],
  ]) {
    expect(await search("glob", args)).toEqual(found);
  }
});

test("grep groups lines by file", async () => {
  const { search } = repository({ ...FILES, binary: "needle\0" });
  const b = ["~/src/b.ts:", "  2: needle: 1"];
  const a = ["~/src/lib/a.js:", "  1: needle"];
  for (const [args, found] of [
    [{ pattern: "^needle" }, ["~/.github/ci.yml:", "  1: needle", ...b, ...a]],
    [{ pattern: "needle", include: "*.ts" }, b],
    [{ pattern: "needle", path: "src/b.ts" }, b],
    [{ pattern: "1$", path: "src" }, b],
    [{ pattern: "--flag" }, ["~/src/lib/a.js:", "  2: --flag"]],
    [{ pattern: "repositoryformatversion", include: "*" }, ["[No matches.]"]],
  ]) {
    expect(await search("grep", args)).toEqual(found);
  }
});

test("files that the read rules hide are left out and counted", async () => {
  const allows = ({ permission, subject }) => !(permission === "read" && subject.startsWith("private/"));
  const files = { "private/a": numberedLines(2000, "key"), "private/b\nc": "key", public: "key" };
  const { search, link } = repository(files, { allows });
  link("alias", "private");
  const note = "[1 file hidden by the read rules.]";
  expect(await search("grep", { pattern: "key" })).toEqual(["~/public:", "  1: key", note]);
  expect(await search("glob", { pattern: "*" })).toEqual(["~/public", note]);
  for (const path of ["alias", "alias/a"]) {
    expect(await search("grep", { pattern: "key", path })).toEqual(["[No matches.]", note]);
  }
});

test("many results and long lines are cut", async () => {
  const files = Object.fromEntries(Array.from({ length: 120 }, (_, index) => [`f${index}`, numberedLines(50)]));
  const { search } = repository({ ...files, wide: "z".repeat(1_000_000) });
  const more = "[There are more results. Narrow the pattern or the path.]";
  const lines = await search("grep", { pattern: "line" });
  expect([lines.filter((line) => line.startsWith("  ")).length, lines.at(-1)]).toEqual([100, more]);
  expect((await search("glob", { pattern: "f*" })).slice(100)).toEqual([more]);
  expect((await search("grep", { pattern: "z" }))[1]).toMatch(/^ {2}1: z{2000} .{1,50}$/);
});

test("a bad pattern or path says what is wrong", async () => {
  const { search } = repository(FILES);
  await expect(search("grep", { pattern: "(" })).rejects.toThrow("unclosed group");
  await expect(search("glob", { pattern: "{a" })).rejects.toThrow("Correct the pattern");
  await expect(search("grep", { pattern: "a", path: "nowhere" })).rejects.toThrow("nowhere does not exist");
  await expect(search("glob", { pattern: "*", path: "src/b.ts" })).rejects.toThrow("not a folder");
});
