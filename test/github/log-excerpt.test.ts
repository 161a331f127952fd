import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { excerptLog } from "../../src/github/api/log-excerpt.ts";

const excerpt = (...chunks) => excerptLog(Readable.from(chunks));
const filler = (name, count) => Array.from({ length: count }, (_, index) => `${name} ${index}\n`).join("");

test.each([
  [[""], ""],
  [["\uFEFF2030-01-02T03:04:05.1234567Z one\r", "\n2030-01-02T03:04:", "06.1234567Z   two"], "one\n  two"],
  [["\u001b[3", "1mred\u001b[0m\n\n"], "red"],
  [["x".repeat(100_000), "x\nnext"], `${"x".repeat(400)}\nnext`],
])("lines are cleaned, however they arrive (%#)", async (chunks, expected) => {
  expect(await excerpt(...chunks)).toBe(expected);
});

test("the first error, the step's failure and the end are kept", async () => {
  const text = await excerpt(
    `${filler("install", 500)}TypeError: no greeting\n${filler("test", 500)}`,
    `##[error]Exit code 1.\n${filler("cleanup", 500)}`,
  );
  expect(text).toMatch(/^\(497 lines are left out\.\)\ninstall 497\n.*\n.*\nTypeError: no greeting\ntest 0\n/);
  expect(text).toMatch(/test 461\n[\s\S]*test 499\n##\[error\][\s\S]*cleanup 499$/);
  expect(text).not.toMatch(/test 100|cleanup 100/);
});

test("a log without end is given up, and its excerpt is small", async () => {
  function* endless() {
    for (;;) yield `error ${"x".repeat(65_000)}\n`;
  }
  const text = await excerptLog(Readable.from(endless()));
  expect(text.length).toBeLessThan(10_000);
  expect(text).toMatch(/the rest of it was not read\.\)$/);
});
