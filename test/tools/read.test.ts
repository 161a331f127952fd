import { execFileSync } from "node:child_process";
import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ToolError } from "../../src/tools/tool.ts";
import { numberedLines, workspace } from "./workspace.ts";

test("shows the same lines however the file was saved", async () => {
  const files = { lf: "a\né\n", crlf: "a\r\né\r\n", bom: "\uFEFFa\né\n", unended: "a\né" };
  const { output } = workspace(files);
  for (const filePath of Object.keys(files)) expect(await output("read", { filePath })).toBe("1: a\n2: é");
});

test("pages by offset and limit", async () => {
  const { output } = workspace({ a: numberedLines(5), empty: "" });
  expect(await output("read", { filePath: "a", offset: 2, limit: 2 })).toBe(
    "2: line 2\n3: line 3\n[There is more. Continue with offset 4.]",
  );
  expect(await output("read", { filePath: "a", offset: 5, limit: 1 })).toBe("5: line 5");
  expect(await output("read", { filePath: "empty", offset: 0 })).toBe("[The file is empty.]");
  await expect(output("read", { filePath: "a", offset: 6 })).rejects.toThrow("a ends at line 5");
});

test.each([
  ["short", "x"],
  ["wide", "日本語".repeat(20)],
])("following the offsets gives every %s line once, within the limits", async (_, text) => {
  const { output } = workspace({ a: numberedLines(4500, text) });
  let seen = "";
  for (let offset = 1; offset; ) {
    const page = await output("read", { filePath: "a", offset, limit: 99_999 });
    expect(Buffer.byteLength(page)).toBeLessThanOrEqual(51_200);
    expect(page.split("\n").length).toBeLessThanOrEqual(2000);
    for (const [, line] of page.matchAll(/^\d+: (.*)$/gm)) seen += `${line}\n`;
    offset = Number(/offset (\d+)\.\]$/.exec(page)?.[1]);
  }
  expect(seen).toBe(numberedLines(4500, text));
});

test("cuts a long line between characters", async () => {
  const { output } = workspace({ a: `x${"😀".repeat(100_000)}\nnext` });
  expect(await output("read", { filePath: "a" })).toBe(
    `1: x${"😀".repeat(999)} [line cut at 2000 characters]\n2: next`,
  );
});

test("reads the start of a huge file", async () => {
  const { output, root } = workspace({ huge: numberedLines(1000) });
  truncateSync(join(root, "huge"), 2 ** 32);
  expect(await output("read", { filePath: "huge", limit: 1 })).toMatch(/^1: line 1\n\[There is more/);
  await expect(output("edit", { filePath: "huge", oldString: "a", newString: "b" })).rejects.toThrow("8 MiB");
  await expect(output("grep", { path: "huge", pattern: "a" })).rejects.toThrow("128 MiB");
});

test("lists a folder, and suggests names for a missing file", async () => {
  const { output } = workspace({ "src/b.ts": "", "src/Agent.tsx": "", "src/lib/c.ts": "" });
  expect(await output("read", { filePath: "src" })).toBe("Agent.tsx\nb.ts\nlib/");
  const missing = output("read", { filePath: "src/agent.ts" });
  await expect(missing).rejects.toThrow(new ToolError("src/agent.ts does not exist. Did you mean src/Agent.tsx?"));
  await expect(output("read", { filePath: "no/such.ts" })).rejects.toThrow("Look for it with glob.");
});

test("refuses binaries", async () => {
  const files = { nul: "a\0b", controls: "\x01\x02a", "a.zip": "PK", utf16: Buffer.from("hi", "utf16le") };
  const { output } = workspace(files);
  for (const filePath of Object.keys(files)) await expect(output("read", { filePath })).rejects.toThrow("is binary");
});

test("no file tool waits on a pipe", async () => {
  const { output, root } = workspace();
  execFileSync("mkfifo", [join(root, "pipe")]);
  const args = { filePath: "pipe", path: "pipe", pattern: "a", content: "a", oldString: "a", newString: "b" };
  for (const tool of ["read", "write", "edit", "grep"]) await expect(output(tool, args)).rejects.toThrow("is a pipe");
  expect(await output("grep", { pattern: "a" })).toBe("[No matches. Any files hidden by the read rules are left out.]");
});
