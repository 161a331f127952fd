import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compilePolicy } from "../../src/permission/policy.ts";
import { compileWildcard } from "../../src/permission/wildcard.ts";

/** Rules are written `permission pattern action`. */
function policy(lines, options = {}) {
  const rules = lines.map((line, index) => {
    const [permission, ...rest] = line.split(" ");
    return { permission, action: rest.pop(), pattern: rest.join(" "), source: `agent.yml:${index + 1}` };
  });
  return compilePolicy({ rules, sandboxed: true, ...options });
}

test.each([
  ["Tracker.Example.com", "tracker.example.com"],
  ["tracker.example.com", "Tracker.Example.com"],
  ["*.EXAMPLE.com.", "a.example.com"],
  ["*.bücher.example", "shop.xn--bcher-kva.example"],
])("the host pattern %j is read as hosts are spelt", (pattern, subject) => {
  const { judge } = policy(["network * allow", `network ${pattern} deny`]);
  expect(judge({ permission: "network", subject })).toMatchObject({ action: "deny", rule: { pattern } });
  expect(judge({ permission: "network", subject: "example.org" }).action).toBe("allow");
});

describe("wildcards", () => {
  test.each([
    ["*", "", true],
    ["*.pem", "a/b.pem", true],
    ["*.pem", "b.pem.txt", false],
    ["echo *", "echo a\nb", true],
    ["git *", "git", true],
    ["git *", "git status", true],
    ["git *", "gitk", false],
    ["git *", "Git status", false],
    ["a?c", "a😀c", true],
    ["a?c", "ac", false],
    ["a.c", "abc", false],
    ["(a|b)+", "(a|b)+", true],
    ["**/*", "README.md", true],
    ["**/", "README.md", false],
    ["**/key", "key", true],
    ["**/key", "a/b/key", true],
    ["**/key", "monkey", false],
    ["src/**/*.ts", "src/a.ts", true],
    ["src/**/*.ts", "src/a/b/c.ts", true],
    ["src/**", "srcs/a", false],
    ["src\\*", "src/a", true],
    ["src/*", "src\\a", true],
  ])("%j on %j is %s", (pattern, subject, expected) => {
    expect(compileWildcard(pattern)(subject)).toBe(expected);
  });

  test("agree with a regular expression", () => {
    const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 8 });
    const property = fc.property(text("a", "b", "*", "?"), text("a", "b", "/"), (pattern, subject) => {
      const reference = new RegExp(`^${pattern.replaceAll("?", ".").replaceAll("*", ".*")}$`);
      expect(compileWildcard(pattern)(subject)).toBe(reference.test(subject));
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  test("finish on a subject that would make a regular expression backtrack", () => {
    expect(compileWildcard(`${"*a".repeat(12)}b`)("a".repeat(20_000))).toBe(false);
  });
});

describe("verdicts", () => {
  test.each([
    [[], "bash", "npm test", "allow"],
    [[], "edit", "src/a.ts", "allow"],
    [[], "external_directory", "/tmp/a", "allow"],
    [[], "read", "app/.env.example", "allow"],
    [[], "read", ".env.sample", "allow"],
    [[], "read", ".env.template", "allow"],
    [[], "read", "app/.env.local.dist", "allow"],
    [[], "read", "example.env", "allow"],
    [[], "read", "src/config.env.ts", "allow"],
    [[], "read", "src/credentials.ts", "allow"],
    [[], "read", "app/.env.local", "ask"],
    [[], "read", "example/.env", "ask"],
    [[], "read", ".env.js", "ask"],
    [[], "edit", ".github", "ask"],
    [[], "edit", ".opencode/agent/a.md", "ask"],
    [["bash * deny", "bash git * allow"], "bash", "git log", "allow"],
    [["bash git * allow", "bash * deny"], "bash", "git log", "deny"],
    [["docs_* * deny"], "docs_search", "*", "deny"],
    [["* * allow"], "network", "example.com", "ask"],
    [["* * allow"], "doom_loop", "bash", "ask"],
    [["* * allow"], "budget", "usd", "ask"],
    [["net* example.com allow"], "network", "example.com", "ask"],
    [["network * allow"], "network", "example.com", "allow"],
    [["read * allow"], "read", ".env", "ask"],
    [["read .env allow"], "read", ".env", "allow"],
    [["edit * allow"], "edit", "opencode.json", "ask"],
    [["edit **/* allow"], "edit", ".github/agent.yml", "ask"],
    [["edit *.* allow"], "edit", ".github/agent.yml", "ask"],
    [["* .github/** allow"], "edit", ".github/agent.yml", "ask"],
    [["edit .github/*.md allow"], "edit", ".github/SECURITY.md", "allow"],
    [["edit .github/*.md allow"], "edit", ".github/agent.yml", "ask"],
    [["edit .github/** allow", "* * allow"], "edit", ".github/agent.yml", "allow"],
    [["* * deny", "edit * allow"], "edit", ".github/agent.yml", "ask"],
    [["* * deny"], "edit", ".github/agent.yml", "deny"],
  ])("%j: %s on %s is %s", (rules, permission, subject, action) => {
    expect(policy(rules).judge({ permission, subject }).action).toBe(action);
  });

  test("name the rule that decided", () => {
    const { judge } = policy(["* * allow", "bash rm * deny"]);
    expect(judge({ permission: "bash", subject: "rm a" }).rule.source).toBe("agent.yml:2");
    expect(judge({ permission: "read", subject: ".env" }).rule).toMatchObject({
      source: "defaults",
      because: "Environment files often hold secrets.",
    });
  });

  test("guard other folders when there is no sandbox", () => {
    const { judge } = policy(["* * allow", "external_directory ~/notes/* allow"], {
      sandboxed: false,
      home: "/home/a",
    });
    expect(judge({ permission: "external_directory", subject: "/home/a/.ssh" }).action).toBe("ask");
    expect(judge({ permission: "external_directory", subject: "/home/a/notes/b" }).action).toBe("allow");
  });
});

test.each([
  [[], false],
  [["edit * deny"], true],
  [["edit **/* deny"], true],
  [["* * deny", "read * allow"], true],
  [["edit * deny", "edit a deny"], true],
  [["edit * deny", "edit a ask"], false],
  [["edit a deny"], false],
])("%j denies edit outright: %s", (rules, expected) => {
  expect(policy(rules).deniesOutright("edit")).toBe(expected);
});

test.each([
  [true, "agent.yml", "ask"],
  [true, "agent.yaml", "ask"],
  [true, "profile/agent.yml", "allow"],
  [false, "agent.yml", "allow"],
])("in the owner's .github repository (%s), editing %s under a catch-all: %s", (ownersHome, subject, action) => {
  expect(policy(["* * allow"], { ownersHome }).judge({ permission: "edit", subject }).action).toBe(action);
});
