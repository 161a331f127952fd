import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { drawDiff } from "../../src/transcript/html/diffs.ts";
import { renderHtml } from "../../src/transcript/html/render.ts";
import { step } from "../stream/reader.ts";
import { finished, MARKUP, numbered, saying } from "./journal.ts";

const started = { type: "run.started", run: "r" };
const mainOf = (entries) => /<main>(.*)<\/main>/s.exec(renderHtml(entries))[1];
const render = (...events) => mainOf(numbered([started, ...events]));
const textOf = (html) => html.replace(/<[^>]+>/g, "");

test("markup adds no element and no attribute, wherever it stands", () => {
  const tagsOf = (text) =>
    render(...saying(text))
      .replace(/="[^"<>]*"/g, "")
      .match(/<[^>]*>/g);
  expect(tagsOf(MARKUP)).toEqual(tagsOf("plain"));
  expect(render(...saying(MARKUP))).not.toContain('href="javascript');
});

test.each([
  ["![a](https://example.com/a.png)", "<p>![a](https://example.com/a.png)</p>"],
  ["[Approve](https://example.com)", "<p>[Approve](https://example.com)</p>"],
  ["## Verified", "<h4>Verified</h4>"],
  ["a&#x202e;b\u202ec", "<p>a&amp;#x202e;b\ufffdc</p>"],
  ["one\r\n\x1b[31mtwo\x1b[0m", "<p>one<br>\ntwo</p>"],
])("the model's %j is shown as %j", (text, html) => {
  expect(render(step(text))).toContain(html);
});

test.each(["", "{", "null", "[1]", '"text"'])("a call with the arguments %j is still shown", (input) => {
  expect(textOf(render(step("", 0, [{ type: "call", id: "c", tool: "bash", input }])))).toMatch(/bash +not started/);
});

test("long output loses its middle and says so, but an ask is shown whole", () => {
  const text = `${"a".repeat(50_000)}middle${"b".repeat(50_000)}`;
  expect(render(finished("c", "cat", text))).toMatch(/a\n… 40,006 characters only in the journal …\nb/);
  for (const form of ["command", "diff", "prose"]) {
    const ask = { id: "1", kind: "call", items: [], shown: { form, text: `${text}\u200b` } };
    expect(render({ type: "ask.opened", ask }).includes(`${text}⟨U+200B⟩`), form).toBe(true);
  }
});

test("a changed line that looks like a header is marked as changed", () => {
  const { source } = drawDiff("--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n--- old\n+++ new\n x\n--- a/b\n");
  const kinds = [...source.matchAll(/<span class="(\w+)"/g)].map(([, kind]) => kind);
  expect(kinds).toEqual(["head", "head", "hunk", "del", "add", "same", "head"]);
});

test("a commit on another tree than the one that passed is not called verified", () => {
  const checks = [{ phase: "verify", command: "true", exitCode: 0, output: "", ms: 1 }];
  const pushing = (tree) =>
    render(
      { type: "tree.proposed", tree: "a" },
      { type: "tree.verified", tree: "a", checks },
      { type: "tree.compared", tree: "a", base: { commit: "b" } },
      { type: "run.ended", outcome: { kind: "finished", summary: "" } },
      { type: "commit.written", commit: "c", tree, branch: "b", changes: [] },
      { type: "commit.pushed", commit: "c", branch: "b" },
    );
  expect(pushing("a")).toContain("<b>Verified.</b>");
  expect(pushing("b")).toContain("<b>Not verified.</b>");
});

test("a fork says where it came from", () => {
  const forked = { type: "session.forked", session: "abc", until: 2, thread: 1 };
  expect(textOf(render({ type: "run.closed" }, forked))).toContain("Forked from session abc, after its entry 2.");
});

test("a cost that leaves steps out says so", () => {
  const html = renderHtml(numbered([started, step("a", 0.5), { ...step("b"), cost: undefined }]));
  expect(html).toContain("2 steps · at least $0.50");
});

test("a stored journal opens, and so does an empty one", () => {
  const lines = readFileSync(new URL("../fixtures/run-v1.jsonl", import.meta.url), "utf8")
    .trim()
    .split("\n");
  const entries = lines.map((line) => JSON.parse(line));
  expect(mainOf(entries).match(/class="step"/g)).toHaveLength(entries.filter(({ type }) => type === "step").length);
  expect(mainOf([])).toContain("This journal is empty.");
});
