import { rmSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { emptyFolder, startSandbox } from "../support/sandbox.ts";
import { workspace } from "./workspace.ts";

test("a file is judged by where its path leads", async () => {
  const { needs, link, root } = workspace({ ".env": "", "src/deep/a.ts": "" });
  link("notes", ".env");
  link("shortcut", "src/deep");
  link("dangling", ".github/workflows/ci.yml");
  link("chain", "dangling");
  for (const [filePath, subject] of [
    [`${root}/src/../.env`, ".env"],
    [`../${basename(root)}/.env`, ".env"],
    ["notes", ".env"],
    ["missing/../notes", ".env"],
    ["shortcut/new/b.ts", "src/deep/new/b.ts"],
    ["shortcut/../b.ts", "src/b.ts"],
    ["chain", ".github/workflows/ci.yml"],
    ["..dots", "..dots"],
    [".", "."],
  ]) {
    expect(await needs("read", { filePath })).toEqual([`read ${subject}`]);
    expect(await needs("write", { filePath, content: "" })).toEqual([`edit ${subject}`]);
    expect(await needs("edit", { filePath, oldString: "a", newString: "b" })).toEqual([`edit ${subject}`]);
  }
});

test("leaving the workspace needs external_directory", async () => {
  const outside = emptyFolder();
  const { needs, link, root } = workspace();
  link("out", outside);
  link("dangling", join(outside, "new"));
  const external = `external_directory ${outside}/*`;
  expect(await needs("read", { filePath: "out/a" })).toEqual([external, `read ${outside}/a`]);
  expect(await needs("write", { filePath: "dangling", content: "" })).toEqual([external, `edit ${outside}/new`]);
  expect(await needs("glob", { pattern: "*.ts", path: "out" })).toEqual([external, "glob *.ts"]);
  expect(await needs("grep", { pattern: "x", path: outside })).toEqual([external, "grep x"]);
  expect(await needs("bash", { command: "ls", workdir: "out" })).toEqual([external, "bash ls"]);
  expect(await needs("bash", { command: "ls" })).toEqual(["bash ls"]);
  expect(await needs("read", { filePath: `${root}-twin/a` })).toContain(`external_directory ${root}-twin/*`);
});

test("a workspace that is itself behind a link is still inside", async () => {
  const alias = join(emptyFolder(), "alias");
  symlinkSync(emptyFolder(), alias);
  const { needs } = workspace({}, { sandbox: startSandbox(alias) });
  expect(await needs("read", { filePath: join(alias, "a") })).toEqual(["read a"]);
});

test("a loop of links is an error", async () => {
  const { needs, link } = workspace();
  link("self", "self");
  link("detour", "missing/../detour");
  for (const filePath of ["self", "detour"])
    await expect(needs("read", { filePath })).rejects.toThrow("symbolic links");
});

test("always offers the exact path, unless a pattern would take it for more", async () => {
  const outside = emptyFolder();
  const { parse, context } = workspace();
  for (const [name, args, offered] of [
    ["read", { filePath: "./src/../.env" }, [".env"]],
    ["write", { filePath: `${outside}/a`, content: "" }, [`${outside}/*`, `${outside}/a`]],
    ["write", { filePath: ".github/*", content: "" }, [undefined]],
    ["read", { filePath: "~/a" }, [undefined]],
    ["read", { filePath: `${outside}/?/a` }, [undefined, undefined]],
    ["glob", { pattern: "*.ts" }, ["*"]],
    ["grep", { pattern: "x", path: ".env" }, [".env", "*"]],
  ]) {
    const { tool, input } = parse(name, args);
    expect((await tool.needs(input, context)).map(({ always }) => always)).toEqual(offered);
  }
});

test.each([
  ["read", { filePath: "docs/a" }],
  ["read", { filePath: "docs/a.png" }],
  ["write", { filePath: "docs/a", content: "y" }],
  ["edit", { filePath: "docs/a", oldString: "x", newString: "y" }],
  ["grep", { pattern: "x", path: "docs/a" }],
  ["glob", { pattern: "*", path: "docs" }],
])("%s %j fails if a link appears after it was judged", async (name, args) => {
  const { parse, context, link, root, text } = workspace({ "docs/a": "x", "other/a": "x" });
  const { tool, input } = parse(name, args);
  await tool.needs(input, context);
  rmSync(join(root, "docs"), { recursive: true });
  link("docs", "other");
  await expect(tool.run(input, context)).rejects.toThrow("no longer leads where it did");
  expect(text("other/a")).toBe("x");
});
