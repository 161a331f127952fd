import { expect, test, vi } from "vitest";
import { indexedFiles } from "../../src/config/files/indexed.ts";
import { loadConfig } from "../../src/config/load.ts";
import { filesOf } from "./support.ts";

function watched(contents) {
  const { read, list } = filesOf(contents);
  return { read: vi.fn(read), list: vi.fn(list) };
}

test("a commit is listed once, and only what exists is read, once", async () => {
  const files = watched({ "AGENTS.md": "root", "a/CLAUDE.md": "a", "a/b/c/AGENTS.md": "c", "a/b/c/d.ts": "" });
  const { config } = await loadConfig({ files: indexedFiles(files) });
  expect((await config.instructionsFor("a/b/c/d.ts")).map(({ text }) => text)).toEqual(["a", "c"]);
  expect(await config.instructionsFor("a/e.ts")).toEqual([{ path: "a/CLAUDE.md", text: "a" }]);
  for (const path of ["e.ts", "f/e.ts", "/a/e.ts", "../a/e.ts"]) expect(await config.instructionsFor(path)).toEqual([]);
  expect(files.list.mock.calls).toEqual([[""]]);
  expect(files.read.mock.calls.flat().sort()).toEqual(["AGENTS.md", "a/CLAUDE.md", "a/b/c/AGENTS.md"]);
});

test("a checkout is walked no deeper than a glob demands", async () => {
  const files = watched({ "opencode.json": { instructions: ["*.md", "docs/**/*.md"] } });
  await loadConfig({ files });
  expect(files.list.mock.calls.filter(([folder]) => !/^\.\w+\//.test(folder))).toEqual([
    ["", 1],
    ["docs", Infinity],
  ]);
});
