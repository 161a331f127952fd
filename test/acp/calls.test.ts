import { expect, test } from "vitest";
import { describeCall, describeResult } from "../../src/acp/calls.ts";
import { briefDiffs } from "../../src/tools/changes/diffs.ts";

const change = (path, text, after) => ({
  original: { kind: text === undefined ? "opaque" : "text", path, text },
  after: after && { text: after },
});
const shown = async (...changes) =>
  describeResult("/p", { status: "completed", output: "", metadata: { diff: await briefDiffs(changes) } }).content[0];

test.each([
  ["a.txt", "a\r\n", "b\r\n"],
  ['naïve "b".txt', "-- a\n", "++ b"],
  ["gone.txt", "a\n", undefined],
])("the editor gets both sides of a change to %s", async (path, before, after) => {
  expect(await shown(change(path, before, after))).toEqual({
    type: "diff",
    path: `/p/${path}`,
    oldText: before,
    newText: after ?? "",
  });
});

test("a diff that leaves something out is shown as text, which says so", async () => {
  expect((await shown(change("a", "a\n", "b\n".repeat(500)))).content.text).toContain("left out");
  expect((await shown(change("a", "a\n", "b\n"), change("b.bin", undefined, "b"))).content.text).toContain(
    "b.bin differ",
  );
});

test.each([
  ['{"filePath":"src/a.ts"}', [{ path: "/p/src/a.ts" }]],
  ['{"filePath":"/workspace/a.ts"}', [{ path: "/p/a.ts" }]],
  ['{"filePath":"/var/tmp/scratch/a.ts"}', undefined],
  ['{"filePath":"../a.ts"}', undefined],
  ['{"filePath":7}', undefined],
  ['{"filePa', undefined],
])("a read of %s is located at %j", (input, locations) => {
  expect(describeCall("/p", { id: "1", tool: "read", input }, undefined).locations).toEqual(locations);
});
