// What takes long must leave the worker's event loop to other runs. `npm run bench -- stalls` measures that.
import fc from "fast-check";
import picomatch from "picomatch";
import { expect, onTestFinished, test } from "vitest";
import { compileGlob } from "../../src/permission/glob.ts";
import { judgeFor } from "../../src/run/proof/judge.ts";
import { excerptOf } from "../../src/run/proof/results/failing-lines.ts";
import { readResults } from "../../src/run/proof/results/read.ts";
import { offload } from "../../src/session/offload.ts";
import { ToolError } from "../../src/tools/tool.ts";
import { createRedactor } from "../../src/transcript/redact.ts";
import { secretsIn } from "../../src/transcript/secret-scan.ts";
import { numberedLines, workspace } from "./workspace.ts";

/** Gives how many threads have started since it was last asked. */
function countThreads() {
  let count = 0;
  const add = () => count++;
  process.on("worker", add);
  onTestFinished(() => void process.off("worker", add));
  return () => {
    const seen = count;
    count = 0;
    return seen;
  };
}

const LONG = numberedLines(30_000);

test("an edit that matches nothing in a long line fails in a thread, and a small one needs none", async () => {
  const { call } = workspace({ "bundle.js": "var a = 1; ".repeat(30_000), "small.js": "var a = 1;\n" });
  const threads = countThreads();
  for (const [filePath, expected] of Object.entries({ "bundle.js": 1, "small.js": 0 })) {
    const error = await call("edit", { filePath, oldString: "let b", newString: "" }).catch((reason) => reason);
    expect(error).toBeInstanceOf(ToolError);
    expect([error.message, threads()]).toEqual([expect.stringContaining(`oldString is not in ${filePath}`), expected]);
  }
});

/** It has few lines, since the journal's diff has a time limit. */
const WIDE = `${numberedLines(20)}${"x".repeat(250_000)}\n`;

test.each([
  ["edit", { filePath: "a", oldString: "line 9\n", newString: "changed\n" }],
  ["write", { filePath: "a", content: WIDE.replace("line 9\n", "changed\n") }],
  ["apply_patch", { patchText: "*** Begin Patch\n*** Update File: a\n@@\n-line 9\n+changed\n*** End Patch" }],
])("%s works out a large file's change and its diffs in threads", async (name, args) => {
  const { parse, context, text } = workspace({ a: WIDE });
  const threads = countThreads();
  const { tool, input } = parse(name, args);
  await tool.needs(input, context);
  const shown = await tool.preview(input, context);
  const { metadata } = await tool.run(input, context);
  expect(shown.files).toMatchObject([{ path: "a", line: 9 }]);
  for (const diff of [shown.text, metadata.diff]) expect(diff).toContain("\n-line 9\n+changed\n");
  expect([text("a") === WIDE.replace("line 9\n", "changed\n"), threads()]).toEqual([true, 3]);
});

test("a long script is analysed in a thread, with the same needs and the same refusal", async () => {
  const { needs } = workspace();
  const threads = countThreads();
  const script = (lines) => `cat >notes.txt <<'END'\n${numberedLines(lines)}END\nrm -rf build && git push`;
  expect(await needs("bash", { command: script(2000) })).toEqual(await needs("bash", { command: script(1) }));
  expect(threads()).toBe(1);
  const refusal = needs("bash", { command: ": ".repeat(70_000) });
  await expect(refusal).rejects.toThrow(
    new ToolError(
      "The command is longer than 131072 characters. Split it up, or put it in a script with the write tool.",
    ),
  );
});

test("a long log is read, excerpted and compared in threads", async () => {
  const threads = countThreads();
  const log = `${LONG}FAILED test_a.py::test_sum - assert 1 == 2\n${LONG}1 failed, 3 passed in 0.1s\n`;
  const results = await readResults(log, []);
  expect(results).toMatchObject({ passed: 3, failures: ["test_a.py::test_sum"] });
  expect(await offload({ excerptOf }, log.length, log, 2000)).toContain("assert 1 == 2");

  const check = { phase: "verify", command: "pytest", exitCode: 1, output: "", ms: 1, log, results };
  const job = { run: { requests: [{ text: "Make test_sum pass" }] }, thread: { title: "", body: "" } };
  const { blamed } = await judgeFor(job, { settings: [] })({ change: [check], base: [check] });
  expect(blamed).toMatchObject({ requested: true, output: expect.stringContaining("assert 1 == 2") });
  expect(threads()).toBe(3);
});

test("a large file's secrets are the same wherever its pieces are cut", async () => {
  const redactor = createRedactor(["a dummy pässword"]);
  const token = `ghp_${"aB3dE6".repeat(6)}`;
  const passage = `${token} task-${"aB3dE6".repeat(6)} ghp_${"aB3dE6".repeat(2)}${"x".repeat(24)} a dummy pässword`;
  const expected = await secretsIn(redactor, Buffer.from(passage));
  expect(expected).toEqual([token, "a dummy pässword"]);
  for (const cut of [2 ** 19 - 2 ** 16, 2 ** 19, 2 ** 19 + 2 ** 16]) {
    for (const offset of [2, 30, 43, 110, 134]) {
      const content = Buffer.alloc(2 ** 19 + 2 ** 17, " ");
      content.write(passage, cut - offset);
      expect((await secretsIn(redactor, content)).toSorted()).toEqual(expected.toSorted());
    }
  }
});

test("a glob matches as the library's does, and has no input that takes for ever", () => {
  const joined = (...pieces) => fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 3 });
  const name = joined("a", "b", ".a", "[a]").map((pieces) => pieces.join(""));
  const part = fc.oneof(
    fc.constant("**"),
    joined("a", "b", ".a", "*", "?", "[ab]", "{a,b}").map((pieces) => pieces.join("")),
  );
  const pathOf = (each) => fc.array(each, { minLength: 1, maxLength: 3 }).map((names) => names.join("/"));
  const same = (glob, paths) =>
    expect(paths.filter(compileGlob(glob))).toEqual(paths.filter((path) => picomatch(glob, { dot: true })(path)));
  fc.assert(
    fc.property(pathOf(part), fc.array(pathOf(name), { minLength: 20 }), (glob, paths) => void same(glob, paths)),
    { numRuns: 300, seed: 7 },
  );

  // Backtracking would not finish these within the test's time.
  expect(compileGlob(`**/${"*a".repeat(12)}*b`)(`src/${"a".repeat(200)}`)).toBe(false);
  expect(compileGlob(`${"**/a/".repeat(12)}b`)(`${"a/".repeat(200)}c`)).toBe(false);
  expect(compileGlob(`**/{a.*,b}${"*a".repeat(12)}*b`)(`a.${"a".repeat(200)}`)).toBe(false);
  expect(() => compileGlob("!(x)*a*a*a*b")).toThrow("too many stars");
});
