import { chmodSync, existsSync, lstatSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { splice, toLf } from "../../src/tools/changes/codec.ts";
import { findMatches, replacementsFor } from "../../src/tools/matching/matcher.ts";
import { numberedLines, workspace } from "./workspace.ts";

const EDITS = [
  ["dollar signs stay text", "a b", "b", "$& $$ $1", "a $& $$ $1"],
  ["a BOM stays", "\uFEFFa\n", "a", "b", "\uFEFFb\n"],
  ["a BOM copied into the search", "\uFEFFa\n", "\uFEFFa", "\uFEFFb", "\uFEFFb\n"],
  ["LF finds CRLF", "a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"],
  ["CRLF finds LF", "a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"],
  ["a stray CRLF does not spread", "a\r\nb\nc\n", "b\nc", "x\ny", "a\r\nx\ny\n"],
  ["context lines keep their endings", "a\r\nb\nc\r\n", "a\nb\nc\n", "a\nx\nc\n", "a\r\nx\nc\r\n"],
  ["an unended last line", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
  ["a removed line takes its ending", "a\r\nb\r\n", "\nb", "", "a\r\n"],
  ["emoji that share a half", "😀", "😀", "😁", "😁"],
];

test("edit changes only what was asked", async () => {
  const { call, put, text } = workspace();
  for (const [name, before, oldString, newString, after] of EDITS) {
    put("a", before);
    await call("edit", { filePath: "a", oldString, newString });
    expect(text("a"), name).toBe(after);
  }
});

test("a splice is the plain replacement, whatever the line endings", () => {
  const textOf = (minLength, ...units) => fc.string({ unit: fc.constantFrom(...units), minLength, maxLength: 12 });
  const searches = fc.constantFrom("a", "\n", "a\n", "\nb", "a\nb");
  const property = fc.property(textOf(4, "a", "b", "\n", "\r\n"), searches, textOf(0, "a", "\n"), (body, from, to) => {
    const replaced = (replacement) => {
      const matches = findMatches({ text: toLf(body), search: from, replacement }, false);
      return splice(body, matches ? replacementsFor(matches) : []);
    };
    expect(toLf(replaced(to))).toBe(toLf(body).split(from).join(to));
    expect(replaced(from)).toBe(body);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("a refused edit leaves the file alone", async () => {
  const { call, put, bytes } = workspace();
  for (const [before, args, message] of [
    ["x\n  x\n", { oldString: "x", newString: "y" }, "a has 2 matches"],
    ["xxx", { oldString: "xx", newString: "y" }, "overlapping matches"],
    ["x", { oldString: "z", newString: "y" }, "oldString is not in a"],
    ["x", { oldString: "x", newString: "x" }, "are the same"],
    ["x", { oldString: "", newString: "y" }, "already exists"],
    ["x", { oldString: "x", newString: "\uD83D" }, "surrogate"],
    ["x".repeat(50_000), { oldString: "x", newString: "y".repeat(50_000), replaceAll: true }, "exceed 8 MiB"],
    [Buffer.from("caf\xE9 x", "latin1"), { oldString: "x", newString: "é" }, "not UTF-8"],
    [Buffer.from("éx", "utf16le"), { oldString: "x", newString: "y" }, "unknown encoding"],
  ]) {
    put("a", before);
    await expect(call("edit", { filePath: "a", ...args })).rejects.toThrow(message);
    expect(bytes("a").equals(Buffer.from(before))).toBe(true);
  }
});

test("replaceAll changes every match, keeps the mode and gives a diff", async () => {
  const { call, root } = workspace({ "run.sh": "x\nkeep\nx\n" });
  chmodSync(join(root, "run.sh"), 0o755);
  expect(await call("edit", { filePath: "./run.sh", oldString: "x", newString: "$&", replaceAll: true })).toEqual({
    output: "Edited run.sh in 2 places.",
    metadata: {
      diff: "--- a/run.sh\n+++ b/run.sh\n@@ -1,3 +1,3 @@\n-x\n+$&\n keep\n-x\n+$&\n",
      seen: { "run.sh": expect.any(String) },
      written: ["run.sh"],
    },
  });
  expect(statSync(join(root, "run.sh")).mode & 0o777).toBe(0o755);
});

test("writers of one file take turns, whatever they call it", async () => {
  const { call, text, link } = workspace({ a: "one\ntwo\nthree\n" });
  link("b", "a");
  await Promise.all([
    call("edit", { filePath: "a", oldString: "one", newString: "1" }),
    call("edit", { filePath: "b", oldString: "two", newString: "2" }),
    call("apply_patch", { patchText: "*** Begin Patch\n*** Update File: ./a\n-three\n+3\n*** End Patch" }),
  ]);
  expect(text("a")).toBe("1\n2\n3\n");
});

test.each([
  ["edit", { filePath: "a", oldString: "x", newString: "y" }],
  ["write", { filePath: "a", content: "y\n" }],
  ["apply_patch", { patchText: "*** Begin Patch\n*** Update File: a\n-x\n+y\n*** End Patch" }],
])("%s refuses a file that changed since it was read, until it is read again", async (name, args) => {
  const { step, put, text } = workspace({ a: "x\n" });
  await step("read", { filePath: "./a" });
  put("a", "x\nnew\n");
  await expect(step(name, args)).rejects.toThrow("Read it again");
  expect(text("a")).toBe("x\nnew\n");
  await step("read", { filePath: "a", limit: 1 });
  await step(name, args);
  await step("edit", { filePath: "a", oldString: "y", newString: "z" });
  expect(text("a")).toMatch(/^z\n/);
});

test("what was seen depends on content alone, also for a file too large to edit", async () => {
  const large = "line\n".repeat(2_000_000);
  const seenOf = async (a) => (await workspace({ a }).call("read", { filePath: "a", limit: 1 })).metadata.seen.a;
  const [first, again, changed] = await Promise.all([large, large, `${large.slice(0, -2)}E\n`].map(seenOf));
  expect(again).toBe(first);
  expect(changed).not.toBe(first);
});

test("a file that was read and has since gone can be written", async () => {
  const { step, call, text } = workspace({ a: "x" });
  await step("read", { filePath: "a" });
  await call("bash", { command: "rm a" });
  await step("write", { filePath: "a", content: "y" });
  expect(text("a")).toBe("y");
});

test("write and edit create files with their folders", async () => {
  const { call, text } = workspace();
  expect(await call("write", { filePath: "a/b/c", content: "x\n" })).toEqual({
    output: "Created a/b/c.",
    metadata: {
      diff: "--- /dev/null\n+++ b/a/b/c\n@@ -0,0 +1,1 @@\n+x\n",
      seen: { "a/b/c": expect.any(String) },
      written: ["a/b/c"],
    },
  });
  await call("edit", { filePath: "d/e", oldString: "", newString: "y\r\n" });
  expect([text("a/b/c"), text("d/e")]).toEqual(["x\n", "y\r\n"]);
  await expect(call("write", { filePath: "a", content: "" })).rejects.toThrow("a is a folder");
});

test("a folder's path does not become a file", async () => {
  const { call, root } = workspace();
  const patchText = "*** Begin Patch\n*** Add File: new/\n*** End Patch";
  await expect(call("write", { filePath: "new/", content: "" })).rejects.toThrow("new/ names a folder");
  await expect(call("apply_patch", { patchText })).rejects.toThrow("new/ names a folder");
  expect(existsSync(join(root, "new"))).toBe(false);
});

test("write keeps the BOM and the usual line ending", async () => {
  const { call, put, text } = workspace();
  for (const [before, content, after] of [
    ["\uFEFFa\r\n", "x\ny\n", "\uFEFFx\r\ny\r\n"],
    ["\uFEFFa", "\uFEFFx", "\uFEFFx"],
    ["a\r\nb\nc\n", "x\ny\n", "x\ny\n"],
    ["", "\uFFFD", "\uFFFD"],
    ["a\n", "x\r\n", "x\r\n"],
  ]) {
    put("a", before);
    await call("write", { filePath: "a", content });
    expect(text("a")).toBe(after);
  }
});

test("write does not put back what read could not decode", async () => {
  const { call, output, bytes } = workspace({ a: Buffer.from("caf\xE9", "latin1") });
  const content = (await output("read", { filePath: "a" })).slice("1: ".length);
  await expect(call("write", { filePath: "a", content })).rejects.toThrow("not UTF-8");
  await expect(call("write", { filePath: "a", content: "cafè" })).rejects.toThrow("not UTF-8");
  await call("write", { filePath: "a", content: "un café" });
  expect(bytes("a")).toEqual(Buffer.from("un café", "latin1"));
});

test("write goes through a link", async () => {
  const { output, link, text, root } = workspace();
  link("link", "new/target");
  expect(await output("write", { filePath: "link", content: "x" })).toBe("Created new/target.");
  expect(text("new/target")).toBe("x");
  expect(lstatSync(join(root, "link")).isSymbolicLink()).toBe(true);
});

test("a long diff is cut", async () => {
  const { metadata } = await workspace().call("write", { filePath: "a", content: numberedLines(100, "x".repeat(500)) });
  expect(metadata.diff.length).toBeLessThan(16_500);
  expect(metadata.diff).toMatch(/left out\.\]\n$/);
});

test("a very large file is changed without a diff", async () => {
  const { call, text } = workspace({ a: `${numberedLines(120_000)}end` });
  const { metadata } = await call("edit", { filePath: "a", oldString: "end", newString: "END" });
  expect([metadata.diff, text("a").slice(-3)]).toEqual(["Files a/a and b/a differ\n", "END"]);
});
