import { expect, test } from "vitest";
import { resultOf } from "../../action/outcome.ts";
import { Doorman } from "../../src/agent/doorman.ts";
import { renderProof } from "../../src/github/words/proof.ts";
import { isManifest, pathMatcher } from "../../src/run/setup/paths.ts";

const check = (more = {}) => ({ phase: "verify", command: "npm test", exitCode: 0, output: "", ms: 1, ...more });
const on = (more = {}) => ({ tree: "a".repeat(40), checks: [check(more)] });

test("a check's output cannot leave its block", () => {
  const failure = check({ exitCode: 1, output: "```\n@maintainer" });
  const text = renderProof({ kind: "failed", ...on(failure), failure, repairs: 0 });
  expect(text).toContain("````text\n```\n@maintainer\n````");
});

test.each([
  ["package.json", true],
  ["web/pnpm-lock.yaml", true],
  ["Cargo.lock", true],
  ["requirements/dev.txt", true],
  ["Gemfile", true],
  ["src/lock.ts", false],
  ["package.json/notes.md", false],
])("%s is a manifest: %s", (path, expected) => expect(isManifest(path)).toBe(expected));

test.each([
  [["tests/"], ["tests/a.py", "tests/data/b.py"]],
  [["/tests/**"], ["tests/a.py", "tests/data/b.py"]],
  [["./tests/**", "!tests/data/"], ["tests/a.py"]],
  [[], []],
])("the globs %j mark %j", async (globs, marked) => {
  expect(["tests/a.py", "tests/data/b.py", "c.py"].filter(await pathMatcher(globs))).toEqual(marked);
});

test("setup on a change reaches the hosts of before and the allowed ones, and never a denied one", async () => {
  const actions = { "allowed.example.com": "allow", "denied.example.com": "deny" };
  const doorman = new Doorman(({ subject }) => ({ action: actions[subject] ?? "ask" }));
  const hosts = ["before", "allowed", "denied", "new"].map((name) => `${name}.example.com`);
  const { admitted } = await doorman.duringSetup(
    async () => ({ admitted: hosts.filter((host) => doorman.admits(host)) }),
    new Set(["before.example.com", "denied.example.com"]),
  );
  expect(admitted).toEqual(["before.example.com", "allowed.example.com"]);
  expect(doorman.admits("before.example.com")).toBe(false);
});

test.each([
  [0, "finished", "All tests pass.", undefined],
  [1, "failed", "The checks failed: npm test exited with 1.", "The checks failed: npm test exited with 1."],
])("a pushed change whose check exits with %i leaves the Action %s", (exitCode, outcome, summary, problem) => {
  const { tree, checks } = on({ exitCode });
  const pushed = { commit: "c".repeat(40), branch: "fix" };
  const entries = [
    { type: "run.started", run: "one" },
    { type: "tree.proposed", tree },
    { type: "tree.verified", tree, checks },
    { type: "run.ended", outcome: { kind: "finished", summary: "All tests pass." } },
    { type: "commit.written", ...pushed, tree, parent: "b".repeat(40), changes: [] },
    { type: "commit.pushed", ...pushed },
    { type: "run.closed" },
  ].map((event, index) => ({ ...event, v: 1, position: index + 1, at: "2025-01-01T00:00:00.000Z" }));
  const setting = { repository: { url: "https://example.com/o/r" }, trigger: {}, keptTranscript: () => undefined };
  const result = resultOf({ entries, before: 0 }, setting);
  expect(result.outputs).toMatchObject({ outcome, summary, commit: pushed.commit });
  expect(result.problem).toBe(problem);
});
