import { expect, test } from "vitest";
import { follow } from "../../src/run/review/earlier.ts";
import { placeFindings } from "../../src/run/review/findings.ts";
import { withinPaths } from "../../src/run/review/scope.ts";
import { createRedactor } from "../../src/transcript/redact.ts";

const files = [{ path: "a.ts", hunks: [{ newStart: 1, newLines: 3, lines: [" one", "-old", "+two", " three"] }] }];
const place = (finding, known = {}) =>
  placeFindings(
    [{ path: "a.ts", line: 2, severity: "low", body: "The lock is never released.", ...finding }],
    { files, earlier: [], reviews: [], ...known },
    createRedactor(["dummy-password"]),
  );

test.each([
  ["a fence", { suggestion: "```js\n@reader\n```" }, "````suggestion\n```js\n@reader\n```\n````"],
  ["a reversed range", { startLine: 3, path: "./a.ts", suggestion: "\tx" }, "```suggestion\n\tx\n```"],
  ["a secret", { suggestion: "key = 'dummy-password'" }, undefined],
  ["the same code", { suggestion: "two\n" }, undefined],
  ["a range that leaves the hunk", { startLine: 2, line: 9, suggestion: "x" }, undefined],
  ["a fence in the prose", { body: "Do:\n```suggestion\nx\n```" }, undefined],
  ["a disguised fence in the prose", { body: "Do:\n``` sugg&#101;stion\nx\n```" }, undefined],
])("a suggestion with %s", (_, finding, block) => {
  const [{ body }] = place(finding).comments;
  expect(/`{3,} ?sugg[\s\S]*`{3,}/.exec(body)?.[0]).toBe(block);
  expect(body).not.toContain("dummy-password");
});

test("a suggestion that changes nothing is left out in a file with CRLF too", () => {
  const crlf = [{ path: "a.ts", hunks: [{ newStart: 1, newLines: 2, lines: ["+one\r", "+two\r"] }] }];
  for (const suggestion of ["one\ntwo", "one\r\ntwo\r\n"]) {
    expect(place({ startLine: 1, suggestion }, { files: crlf }).comments[0].body).not.toContain("suggestion");
  }
});

test.each([
  ["unchanged lines, in other words", { body: "Other words." }, 1],
  ["unchanged lines, once resolved", { resolved: true }, 1],
  ["changed lines, in like words", { changed: true }, 1],
  ["changed lines, in other words", { changed: true, body: "Other words." }, 0],
  ["changed lines, once resolved", { changed: true, resolved: true }, 0],
  ["other lines", { startLine: 30, line: 30 }, 0],
  ["another file", { path: "b.ts" }, 0],
])("an earlier finding on %s", (_, known, repeats) => {
  const earlier = [{ path: "a.ts", startLine: 2, line: 2, body: "This lock is never released.", ...known }];
  expect(place({}, { earlier }).repeats).toBe(repeats);
});

test("a finding in an earlier summary is not repeated", () => {
  const [body] = place({ path: "b.ts" }).elsewhere;
  expect(place({ path: "b.ts", line: 7 }, { reviews: [{ body }] })).toEqual({
    comments: [],
    elsewhere: [],
    repeats: 1,
  });
});

test.each([
  ["a b c d e", 3, false],
  ["x y a b c d e", 5, false],
  ["b c d e", 2, false],
  ["a b c d e x", 3, false],
  ["a x c y e", 3, false],
  ["a b x d e", 3, true],
  ["a b x c d e", 4, true],
  ["a b c x d e", 3, true],
  ["a b d e", 3, true],
])("line 3 of a b c d e, in %s", (after, line, changed) => {
  const file = (words) => `${words.replaceAll(" ", "\n")}\n`;
  expect(follow({ startLine: 3, line: 3 }, file("a b c d e"), file(after))).toEqual({ startLine: line, line, changed });
});

test.each([
  [["src/**"], ["src/a.ts", "src/.b.md"]],
  [["/src/", "!**/*.md"], ["src/a.ts"]],
  [["!src/**"], ["c.md"]],
])("review.paths %j", async (globs, paths) => {
  const changed = ["src/a.ts", "src/.b.md", "c.md"].map((path) => ({ path }));
  expect((await withinPaths(changed, globs)).map(({ path }) => path)).toEqual(paths);
});

test.each([
  ["app/(shop)/**", ["app/(shop)/a.ts"]],
  ["app/\\(shop\\)/**", ["app/(shop)/a.ts"]],
  ["app/(shop|blog)/*.@(ts|js)", ["app/shop/a.ts"]],
])("review.paths %s, where a folder's name is in parentheses", async (glob, paths) => {
  const changed = ["app/(shop)/a.ts", "app/shop/a.ts"].map((path) => ({ path }));
  expect((await withinPaths(changed, [glob])).map(({ path }) => path)).toEqual(paths);
});
