import { execFileSync } from "node:child_process";
import { applyPatch } from "diff";
import { expect, test } from "vitest";
import { ToolError } from "../../src/tools/tool.ts";
import { numberedLines, workspace } from "./workspace.ts";

async function previewed(space, name, args) {
  const { tool, input } = space.parse(name, { filePath: "a", ...args });
  await tool.needs(input, space.context);
  return { shown: await tool.preview(input, space.context), run: () => tool.run(input, space.context) };
}

const LONG = numberedLines(120_000);

test.each([
  ["an edit, with a BOM and CRLF", "\uFEFFa\r\nb\r\n", "edit", { oldString: "b", newString: "é\nc" }, 2],
  ["an addition at the end", "a\nb\n", "write", { content: "a\nb\nc" }, 2],
  ["a new file", undefined, "write", { content: numberedLines(3000) }, undefined],
  ["a rewrite", `same\n${numberedLines(2000)}end`, "write", { content: `same\n${numberedLines(2000, "new")}last` }, 2],
  ["one line of a large file", LONG, "edit", { oldString: "line 99999\n", newString: "x\n" }, 99_999],
])("the preview of %s is what is then written", async (_, before, name, args, line) => {
  const space = workspace(before === undefined ? {} : { a: before });
  const { shown, run } = await previewed(space, name, args);
  if (before !== undefined) expect(space.text("a")).toBe(before);
  await run();
  const hash = (input) => input && execFileSync("git", ["hash-object", "--stdin"], { input, encoding: "utf8" }).trim();
  const [from, blob] = [before, space.bytes("a")].map(hash);
  expect(shown.files).toEqual([{ path: "a", from, blob, line }]);
  expect(applyPatch(before ?? "", shown.text)).toBe(space.text("a"));
});

test("replacing a binary file says so, and shows the new text", async () => {
  const { shown } = await previewed(workspace({ a: Buffer.from([0xff, 0]) }), "write", { content: "new\n" });
  expect(shown.text).toMatch(/^The old file is binary.*\n--- a\/a\n\+\+\+ b\/a\n@@ .* @@\n\+new\n$/);
});

test("a call that would fail has no preview", async () => {
  const space = workspace({ a: "x x" });
  for (const [name, args] of [
    ["edit", { oldString: "y", newString: "z" }],
    ["edit", { oldString: "x", newString: "z" }],
    ["write", { content: "\ud83d" }],
    ["write", { filePath: ".", content: "" }],
  ]) {
    await expect(previewed(space, name, args)).rejects.toThrow(ToolError);
  }
});

test("a file that changed after its diff was shown is left alone", async () => {
  const space = workspace({ a: "x\n" });
  const { run } = await previewed(space, "edit", { oldString: "x", newString: "y" });
  space.put("a", "x\nunseen\n");
  await expect(run()).rejects.toThrow("changed by something else");
  expect(space.text("a")).toBe("x\nunseen\n");
});
