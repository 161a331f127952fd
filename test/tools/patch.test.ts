import { execFileSync } from "node:child_process";
import { chmodSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parsePatch } from "../../src/tools/patch/parse.ts";
import { workspace } from "./workspace.ts";

const wrap = (body) => `*** Begin Patch\n${body}\n*** End Patch`;

test.each([
  ["", "empty"],
  [wrap(""), "empty"],
  ["diff --git a b", "Line 1 of the patch: A patch starts"],
  ["*** Begin Patch\n*** Add File: a\n+x", "Line 3 of the patch: A patch ends"],
  [wrap("*** Rename File: a"), "Line 2 of the patch: Expected"],
  [wrap("*** Add File: "), "Line 2 of the patch: The path"],
  [wrap("*** Add File: a\n+x\ny"), "Line 4 of the patch: Each line of a new file"],
  [wrap("*** Delete File: a\n-x"), "Line 3 of the patch: A deletion"],
  [wrap("*** Update File: a\n@@\n-x\ny"), "Line 5 of the patch: Each line of a hunk"],
  [wrap("*** Update File: a\n@@\n x"), "Line 2 of the patch: An update needs"],
  [wrap("*** Update File: a\n-x\n@@"), "Line 4 of the patch: This hunk has no lines"],
  [wrap("*** Update File: a\n-x\n*** End of File\n+y"), "Line 5 of the patch: After"],
  [wrap("*** Delete File: a\n".repeat(501)), "more than 500 files"],
])("malformed patch %# is refused", (patch, message) => {
  expect(() => parsePatch(patch)).toThrow(message);
});

test("both ends of a move are judged by where they lead", async () => {
  const { needs, link } = workspace({ a: "x\n", ".github/b": "" });
  link("docs", ".github");
  const patchText = wrap("*** Update File: a\n*** Move to: docs/ci.yml\n*** Add File: a\n+y");
  expect(await needs("apply_patch", { patchText })).toEqual(["edit a", "edit .github/ci.yml"]);
});

test("modes survive a move, an update and a rollback", async () => {
  const { call, root } = workspace({ a: "x\n", b: "x\n" });
  for (const name of ["a", "b"]) chmodSync(join(root, name), 0o755);
  await call("apply_patch", { patchText: wrap("*** Update File: a\n*** Move to: c\n*** Update File: b\n+y") });
  const failing = wrap("*** Delete File: c\n*** Add File: d\n*** Add File: d/e");
  await expect(call("apply_patch", { patchText: failing })).rejects.toThrow("Writing failed");
  expect(["b", "c"].map((name) => statSync(join(root, name)).mode & 0o777)).toEqual([0o755, 0o755]);
});

test("a patch deletes binary files, but no more than it could put back", async () => {
  const names = ["a", "b", "c", "d", "e"];
  const { call, output } = workspace(
    Object.fromEntries(names.map((name) => [name, Buffer.alloc(7e6, "\xFF\0", "latin1")])),
  );
  const deleting = (some) => ({ patchText: wrap(some.map((name) => `*** Delete File: ${name}`).join("\n")) });
  await expect(call("apply_patch", deleting(names))).rejects.toThrow("exceed 32 MiB");
  await call("apply_patch", deleting(["a"]));
  expect(await output("read", { filePath: "." })).toBe("b\nc\nd\ne");
}, 30_000);

test("a checkpoint of the paths that a patch wrote misses nothing", async () => {
  const { call, context, root } = workspace({ a: "x\n", b: "x\n" });
  execFileSync("git", ["init", "-q"], { cwd: root });
  const take = async (params) => (await context.sandbox.call("snapshot.take", params)).tree;
  const before = await take({});
  const patchText = wrap("*** Delete File: a\n*** Update File: b\n*** Move to: c/d");
  const after = await take({ paths: (await call("apply_patch", { patchText })).metadata.written });
  expect(after).not.toBe(before);
  expect(after).toBe(await take({}));
});

test("deleting a link does not delete its target", async () => {
  const { call, link, text } = workspace({ a: "x\n" });
  link("b", "a");
  await expect(call("apply_patch", { patchText: wrap("*** Delete File: b") })).rejects.toThrow("symbolic link");
  expect(text("a")).toBe("x\n");
});

test("the preview has every file's blob, and holds only while no file changes", async () => {
  const { parse, context, bytes, put, text } = workspace({ a: Buffer.from("\xE9\nx\n", "latin1"), b: "gone\n" });
  const patchText = wrap("*** Update File: a\n-x\n+y\n*** Delete File: b\n*** Add File: c\n+new");
  const { tool, input } = parse("apply_patch", { patchText });
  await tool.needs(input, context);
  const shown = await tool.preview(input, context);
  expect(shown.text).toContain("--- a/b\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-gone\n");

  put("b", "changed\n");
  await expect(tool.run(input, context)).rejects.toThrow("changed by something else");
  expect(text("a")).toContain("x");
  put("b", "gone\n");
  const blob = (path) =>
    execFileSync("git", ["hash-object", "--stdin"], { input: bytes(path), encoding: "utf8" }).trim();
  const [oldA, oldB] = [blob("a"), blob("b")];
  await tool.run(input, context);
  expect(shown.files).toEqual([
    { path: "a", from: oldA, blob: blob("a"), line: 2 },
    { path: "b", from: oldB, line: 1 },
    { path: "c", blob: blob("c") },
  ]);
});
