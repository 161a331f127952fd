import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { checkRunOf, renderProof } from "../../../src/github/words/proof.ts";
import { compare } from "../../../src/run/proof/compare.ts";
import { proofOf } from "../../../src/session/proof.ts";
import { SessionView } from "../../../src/session/view.ts";

const UNTOUCHED = { edited: [], added: [], settings: [], deleted: [], undeclared: [], declared: 0, countable: true };
const judge = (evidence, harness = {}) => compare(evidence, { ...UNTOUCHED, ...harness }, () => undefined);

const exits = (exitCode, more = {}) => ({
  phase: "verify",
  command: "test",
  exitCode,
  output: "",
  log: "",
  ms: 1,
  ...more,
});
/** A run of the tests with these names. `!` marks one that fails, and `-` one that is skipped. */
function named(list, more = {}) {
  const marked = (mark) => list.split(" ").flatMap((name) => (name.startsWith(mark) ? name.slice(1) : []));
  const [failures, passes] = [marked("!"), list.split(" ").filter((name) => /^\w/.test(name))];
  const tests = { passed: passes.length, failed: failures.length, skipped: marked("-").length };
  return exits(failures.length > 0 ? 1 : 0, {
    tests,
    results: { ...tests, ran: [...passes, ...failures], failures },
    ...more,
  });
}
/** The same from a runner that names only the tests that fail. */
function counted(list, more = {}) {
  const check = named(list, more);
  return { ...check, results: { ...check.results, ran: [] } };
}

test.each([
  ["the same test fails", named("a !b"), named("a !b"), false],
  ["another test fails instead", named("a !b"), named("!a b"), true],
  ["one of two old failures is mended", named("!a !b"), named("a !b"), false],
  ["the run now stops early", named("a !b"), named("!b", { log: "panic: nil" }), true],
  ["the run now hangs", named("a !b"), named("a !b", { timedOut: true }), true],
  ["a pipe hides the exit code", named("a"), named("!a", { exitCode: 0 }), true],
  ["a linter says the same", exits(1, { log: "a.js:1:1: no" }), exits(1, { log: "a.js:5:1: no" }), false],
  ["a linter says more", exits(1, { log: "a.js:1:1: no" }), exits(1, { log: "a.js:1:1: no\nb.js:1:1: no" }), true],
])("%s: is the change blamed?", (_, base, change, blamed) => {
  const findings = judge({ base: [base], change: [change] });
  expect([findings.blamed !== undefined, findings.inherited !== undefined]).toEqual([blamed, !blamed]);
});

test.each([
  ["a test is swapped for another", named("a b"), named("a b"), named("a c"), {}, 1],
  ["a name has the time in it", named("a t1"), named("a t2"), named("a t3"), {}, undefined],
  ["the code ends the run early", named("a b"), undefined, exits(0), {}, 2],
  [
    "a file that is its own test moves",
    named("t/a.js"),
    named("t/a.js"),
    named("t/b.js"),
    { edited: ["t/a.js"] },
    undefined,
  ],
  ["a suite is skipped, and a test added", counted("a b"), counted("a b"), counted("a -b c"), { declared: 1 }, 1],
  ["a new test is skipped here", counted("a b"), counted("a b"), counted("a b -c"), {}, undefined],
  [
    "a counted test is swapped",
    counted("a b"),
    counted("a b"),
    counted("a c"),
    { undeclared: [{ path: "t", name: "b" }] },
    1,
  ],
  ["an uncounted test file is deleted", exits(0), exits(0), exits(0), { deleted: ["t/a.sh"] }, 1],
  ["a helper is deleted", named("a"), named("a"), named("a"), { deleted: ["t/help.js"] }, undefined],
])("%s: how many tests are lost?", (_, base, oldTests, change, harness, count) => {
  const { lost } = judge({ base: [base], oldTests: oldTests && [oldTests], change: [change] }, harness);
  expect(lost?.tests.count).toBe(count);
});

test("coverage that only the new tests reach is no alteration, and a lowered threshold is one", () => {
  const short = named("a", { exitCode: 1, log: "ERROR: Coverage for lines (99%) does not meet global threshold" });
  const evidence = { base: [named("a")], oldTests: [short], change: [named("a b")] };
  expect(judge(evidence, { edited: ["t.js"] }).altered).toBeUndefined();
  expect(judge(evidence, { settings: [".nycrc"] }).altered.files.first).toEqual([".nycrc"]);
});

const lint = (exitCode) => exits(exitCode, { command: "lint" });

test.each([
  ["fail by name", [named("a")], [named("a !b")], [named("a b")], "fail"],
  ["fail beside an old failure", [named("!a")], [named("!a !b")], [named("!a b")], "fail"],
  ["do not compile", [named("a")], [exits(2)], [named("a b")], "fail"],
  ["fail, by the exit code alone", [exits(0)], [exits(1)], [exits(0)], "fail"],
  ["pass", [named("a")], [named("a b")], [named("a b")], "pass"],
  ["meet only an old failure", [named("!a")], [named("!a b")], [named("a b")], "unknown"],
  ["fail where the base did", [exits(1)], [exits(1)], [exits(0)], "unknown"],
  ["are killed", [exits(0)], [exits(null)], [exits(0)], "unknown"],
  ["run out of time", [exits(0)], [exits(0, { timedOut: true })], [exits(0)], "unknown"],
  ["do not install", [exits(0)], [exits(1, { phase: "setup" })], [exits(0)], "unknown"],
  ["upset only the linter", [lint(0), named("a")], [lint(1), named("a b")], [lint(0), named("a b")], "unknown"],
  ["miss only a threshold", [named("a")], [named("a b", { exitCode: 1 })], [named("a b")], "unknown"],
  ["fail, and are not run afterwards", [named("a")], [named("a !b")], [named("a -b")], "unknown"],
])("new tests that %s on the old code", (_, base, newTests, change, result) => {
  expect(judge({ base, newTests, change }).newTests.result).toBe(result);
});

test("a pass in an older journal, which compared nothing with the base, is not called verified", () => {
  const journal = readFileSync(new URL("../../fixtures/run-v1.jsonl", import.meta.url), "utf8");
  const entries = journal.trim().split("\n");
  const proof = proofOf(new SessionView(entries.map((line) => JSON.parse(line))).run);
  expect(renderProof(proof)).toMatch(/^\*\*The change's own checks passed\.\*\*[\s\S]*test -e a\.txt/);
  expect(checkRunOf(proof).conclusion).toBe("neutral");
});

test("a test that is bent to fit the new code does not count as failing before", () => {
  const evidence = { base: [named("a")], oldTests: [named("!a")], newTests: [named("!a")], change: [named("a")] };
  expect(judge(evidence, { edited: ["t.js"] })).toMatchObject({
    altered: { files: { count: 1 } },
    newTests: undefined,
  });
});
