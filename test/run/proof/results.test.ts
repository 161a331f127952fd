import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { excerptOf, hasNewFailure } from "../../../src/run/proof/results/failing-lines.ts";
import { readResults } from "../../../src/run/proof/results/read.ts";

// The real runners wrote these, for a suite in which two tests pass, `carries` fails and `rounds` is skipped.
const output = (name) => readFileSync(new URL(`outputs/${name}`, import.meta.url), "utf8");
const read = (name, ...reports) => readResults(output(`${name}.txt`), reports.map(output));
const SPOKEN = ["adds", "adds zero", "carries"];
const SNAKE = ["test_adds", "test_adds_zero", "test_carries"];
const PYTEST = "test_sum.py::SumTest::test_carries";
const UNITTEST = "test_carries (test_sum.SumTest.test_carries)";

test.each([
  ["node-tap", "sum > carries", SPOKEN],
  ["node-spec", "carries", SPOKEN],
  ["jest-verbose", "./sum.test.js › sum › carries", SPOKEN],
  ["vitest", "sum.test.mjs > sum > carries", []],
  ["vitest-verbose", "sum.test.mjs > sum > carries", SPOKEN],
  ["mocha", "sum carries", SPOKEN],
  ["mocha-dot", "sum carries", ["carries"]],
  ["mocha-tap", "sum carries", SPOKEN.map((name) => `sum ${name}`)],
  ["tap", "tap/sum.test.js > carries > should be equal", Array(3).fill("should be equal")],
  ["pytest", PYTEST, SNAKE],
  ["pytest-verbose", PYTEST, SNAKE],
  ["pytest-quiet", PYTEST, ["test_carries"]],
  ["unittest", UNITTEST, []],
  ["unittest-verbose", UNITTEST, SNAKE],
  ["cargo", "carries", ["adds", "carries", "sum"]],
  ["cargo-quiet", "carries", []],
  ["rspec", "sum carries", []],
  ["minitest", "SumTest#test_carries", []],
  ["minitest-verbose", "SumTest#test_carries", SNAKE],
])("reads %s", async (name, failure, ran) => {
  const results = await read(name);
  expect(results).toMatchObject({ passed: 2, failed: 1, skipped: 1, failures: [failure] });
  expect(results.ran.toSorted()).toEqual(ran);
});

test.each([
  ["maven", "surefire.xml"],
  ["gradle", "gradle.xml"],
])("reads the report of %s", async (name, report) => {
  expect(await read(name, report)).toEqual({
    ...{ passed: 2, failed: 1, skipped: 1 },
    ran: ["addsZero", "adds", "carries"],
    failures: ["sample.SumTest.carries"],
  });
});

test("a package or a file that does not load is a failure with a name", async () => {
  expect(await read("go")).toMatchObject({
    ...{ passed: 2, failed: 2, skipped: 1 },
    failures: ["example.com/sample/broken [build failed]", "example.com/sample/sum TestCarries"],
  });
  expect((await read("jest")).failures).toContain("./broken.test.js › Test suite failed to run");
});

test.each(["node", "jest", "vitest", "mocha", "pytest", "unittest", "go", "cargo", "maven", "rspec"])(
  "sees that %s ran no test",
  async (name) => expect(await read(`${name}-none`)).toMatchObject({ passed: 0, failed: 0 }),
);

test.each([
  ["\n> a@1.0.0 test\n> true\n\n", true],
  ['\n> test\n> echo "No tests yet" && exit 0\n\nNo tests yet\n', true],
  ["\n> test\n> echo Testing && node check.js\n\nTesting\n", false],
  ["Found 3 errors in 2 files\n12 files in 0.3s\n", false],
  ["ok  \texample.com/sample\t0.003s\n", false],
])("%j is a run of no test: %s", async (log, empty) => {
  expect((await readResults(log, ["<html>", "<coverage/>", ""]))?.passed).toBe(empty ? 0 : undefined);
});

test("adds up the runners of one command, and counts no test twice for having a report", async () => {
  const log = ["node-tap", "pytest", "node-tap", "mocha"].map((name) => output(`${name}.txt`)).join("");
  expect(await readResults(log, [])).toMatchObject({ passed: 8, failed: 4, skipped: 4 });
  expect(await read("pytest", "gradle.xml")).toMatchObject({ passed: 2, failed: 1, skipped: 1 });
});

const noise = (count, words = "ok - reports an Error: when it should fail") =>
  Array.from({ length: count }, (_, index) => `${words} ${index}\n`).join("");

test.each([
  ["node-tap", "error: '10 == 11'"],
  ["jest", "Cannot find module './gone'"],
  ["mocha", "10 == 11"],
  ["pytest", "AssertionError: 10 != 11"],
  ["go", "got 10, want 11"],
  ["cargo", "right: 11"],
  ["maven", "expected:<11> but was:<10>"],
  ["rspec", "expected: 11"],
])("finds the failing lines of %s in the middle of a long log", (name, line) => {
  const excerpt = excerptOf(`${noise(2000)}${output(`${name}.txt`)}${noise(400)}The end\n`, 3000);
  expect(excerpt).toContain(line);
  expect(excerpt).toMatch(/^\[… \d+ lines …\]\n[\s\S]*The end$/);
  expect(excerpt.length).toBeLessThanOrEqual(3000);
});

test("a new failure is not crowded out by old ones, whatever its words", () => {
  const old = noise(300, "FAIL: legacy case");
  expect(excerptOf(`${old}FAIL: greeting\n${old}`, 2000, old + old)).toContain("FAIL: greeting");
  const calm = noise(500, "step");
  expect(excerptOf(`${calm}wanted hello\n${calm}`, 2000, calm + calm)).toContain("wanted hello");
});

test.each([
  ["a.js:9:1: error: no x (12 ms)", "a.js:3:1: error: no x (7 ms)", false],
  ["a.js:3:1: error: no x\na.js:9:1: error: no x", "a.js:3:1: error: no x", true],
  ["FAIL case 2", "FAIL case 1", true],
  ["3 passed, 2 failed", "4 passed, 1 failed", true],
  ["5 passed, 1 failed", "3 passed, 2 failed", false],
  ["Error at 10:02:11 on port 40123, line 9", "Error at 09:58:40 on port 38001, line 7", false],
  ["stopped at b", "stopped at a", true],
  ["", "", false],
])("%j has a failure that %j lacks: %s", (log, base, expected) => expect(hasNewFailure(log, base)).toBe(expected));
