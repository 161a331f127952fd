import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { numberedLines, workspace } from "./workspace.ts";

function repository(files, overrides = {}) {
  const space = workspace(files, overrides);
  execFileSync("git", ["init", "--quiet", space.root]);
  const search = async (tool, args) => (await space.output(tool, args)).replaceAll(space.root, "~").split("\n");
  return { ...space, search };
}

const NONE = "[No matches. Any files hidden by the read rules are left out.]";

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
    [{ pattern: "*.rs" }, [NONE]],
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
    [{ pattern: "^needle", include: "*.ts, *.js" }, [...b, ...a]],
    [{ pattern: "^needle", include: "**/*.{ts,js}" }, [...b, ...a]],
    [{ pattern: "needle", path: "src/b.ts" }, b],
    [{ pattern: "1$", path: "src" }, b],
    [{ pattern: "--flag" }, ["~/src/lib/a.js:", "  2: --flag"]],
    [{ pattern: "repositoryformatversion", include: "*" }, [NONE]],
  ]) {
    expect(await search("grep", args)).toEqual(found);
  }
});

test("nothing tells whether a hidden file matched", async () => {
  const allows = ({ permission, subject }) => !(permission === "read" && subject.startsWith("private/"));
  const crowd = Array.from({ length: 12 }, (_, index) => [`private/${index}`, numberedLines(200, "key secret")]);
  const files = { ...Object.fromEntries(crowd), "private/b\nc": "key", public: "key" };
  const { search, link, needs } = repository(files, { allows });
  link("alias", "private");
  expect(await search("grep", { pattern: "key" })).toEqual(["~/public:", "  1: key"]);
  expect(await search("glob", { pattern: "*" })).toEqual(["~/public"]);
  for (const pattern of ["secret", "secret 7$", "wrong guess"]) {
    expect(await search("grep", { pattern })).toEqual([NONE]);
    expect(await search("grep", { pattern, path: "alias" })).toEqual([NONE]);
  }

  const named = { pattern: "secret 7$", path: "alias/0" };
  expect(await needs("grep", named)).toEqual(["read private/0", "grep secret 7$"]);
  expect(await search("grep", named)).toEqual(["~/private/0:", "  7: key secret 7"]);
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
