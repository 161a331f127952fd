import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { SessionView } from "../../src/session/view.ts";
import { renderMarkdown } from "../../src/transcript/markdown/render.ts";

const entries = readFileSync("test/fixtures/run-v1.jsonl", "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

test("a whole run in format 1, with a subagent, an ask, parking and proof, still means the same", () => {
  const { run, history, children, grants, branch } = new SessionView(entries);
  expect(run.ended.outcome).toEqual({ kind: "finished", summary: "Add two files" });
  expect(run.pushed.changes.map(({ path }) => path)).toEqual(["a.txt", "b.txt"]);
  expect([run.totals.steps, run.pull.number, branch]).toEqual([5, 2, "agent/issue-1"]);
  expect(grants).toEqual([{ permission: "bash", pattern: "touch *", by: "maintainer" }]);
  expect([history, ...[...children.values()].map((child) => child.history)].map(({ answer }) => answer)).toEqual([
    "Add two files",
    "Written.",
  ]);
  expect(renderMarkdown(entries)).toMatch(/Split it\.[\s\S]*b\.txt[\s\S]*touch a\.txt[\s\S]*test -e a\.txt/);
});
