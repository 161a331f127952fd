import { expect, test } from "vitest";
import { covers } from "../../src/permission/grants.ts";
import { compilePolicy } from "../../src/permission/policy.ts";

const bash = (source, patterns) =>
  Object.entries(patterns).map(([pattern, action]) => ({ permission: "bash", pattern, action, source }));
const policy = (rules, ceiling) =>
  compilePolicy({ rules: bash("repository", rules), ceiling: bash("operator", ceiling), sandboxed: true });

test.each([
  [{ "*": "allow" }, { "git *": "deny" }, "deny", "operator"],
  [{ "git push": "allow" }, { "git *": "ask" }, "ask", "operator"],
  [{ "git *": "deny" }, { "*": "allow" }, "deny", "repository"],
  [{ "git *": "deny" }, { "*": "ask" }, "deny", "repository"],
  [{}, { "npm *": "deny" }, "allow", "defaults"],
  [{}, { "*": "deny", "git *": "allow" }, "allow", "defaults"],
])("git push, with rules %j under the ceiling %j: %s", (rules, ceiling, action, source) => {
  const verdict = policy(rules, ceiling).judge({ permission: "bash", subject: "git push" });
  expect(verdict).toMatchObject({ action, rule: { source } });
});

test("a ceiling can deny a permission outright", () => {
  expect(policy({ "*": "allow" }, { "*": "deny" }).deniesOutright("bash")).toBe(true);
  expect(policy({}, { "*": "deny", ls: "allow" }).deniesOutright("bash")).toBe(false);
});

test.each([
  [{ permission: "bash", subject: "git push origin" }, true],
  [{ permission: "bash", subject: "git pull" }, false],
  [{ permission: "edit", subject: "git push" }, false],
  [{ permission: "bash", subject: "git push $X", unknown: "It has a variable." }, false],
])("a grant of `git push *` and %j: %s", (need, expected) => {
  expect(covers({ permission: "bash", pattern: "git push *" }, need)).toBe(expected);
});
