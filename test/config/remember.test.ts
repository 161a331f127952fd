import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { parseOperator } from "../../src/config/load.ts";
import { ConfigError } from "../../src/config/problems.ts";
import { addRules, renderRules } from "../../src/config/rules/remember.ts";
import { compilePolicy } from "../../src/permission/policy.ts";

const GIT = [{ permission: "bash", pattern: "git *" }];
const NEW = 'permission:\n  bash:\n    "git *": allow\n';
const bash = (...lines) => `permission:\n  bash:\n${lines.map((line) => `    ${line}\n`).join("")}`;
const rulesIn = (text) => parseOperator({ file: { path: "file", bytes: Buffer.from(text) } }).rules;
const judgeOf = (text) => {
  const policy = compilePolicy({ rules: rulesIn(text), sandboxed: true });
  return (permission, subject) => policy.judge({ permission, subject }).action;
};

test("the snippet groups rules, and any pattern stays text", () => {
  const host = { permission: "network", pattern: "example.com" };
  expect(renderRules([...GIT, host, ...GIT])).toBe(`${NEW}  network:\n    "example.com": allow\n`);
  for (const pattern of ['a": allow\n  "*', "# x", "1.10", "*", "x ".repeat(800)]) {
    const grants = [{ permission: "bash", pattern }];
    expect(rulesIn(renderRules(grants))).toMatchObject(grants);
    expect(rulesIn(addRules(bash("'a': ask"), grants)).at(-1)).toMatchObject(grants[0]);
  }
});

test.each([
  ["no file", undefined, NEW],
  ["only comments", "# Ours\n", `# Ours\n\n${NEW}`],
  ["only a marker", "---\n", `---\n${NEW}`],
  ["an empty section", "permission:\n  # none yet\n", 'permission:\n  # none yet\n  bash:\n    "git *": allow\n'],
  [
    "other keys",
    "# Top\nsetup:\n- 'npm ci' # fast\n\nbudget: {usd: 2.50}\n",
    `# Top\nsetup:\n- 'npm ci' # fast\n\nbudget: {usd: 2.50}\n${NEW}`,
  ],
  ["a lone word", "permission:\n  bash: ask # careful\n", bash('"*": ask # careful', '"git *": allow')],
  ["a lone word for all", "permission: ask\n", 'permission:\n  "*": ask\n  bash:\n    "git *": allow\n'],
  ["flow maps", "permission: { bash: ask }\n", 'permission: { bash: { "*": ask, "git *": allow } }\n'],
  [
    "a BOM, CRLF, wide indents and single quotes",
    "\uFEFFpermission:\r\n    bash:\r\n        '*': ask\r\n",
    "\uFEFFpermission:\r\n    bash:\r\n        '*': ask\r\n        'git *': allow\r\n",
  ],
  ["the same pattern", bash("git *: ask # why", "git push *: deny"), bash("git *: allow # why", "git push *: deny")],
  [
    "a narrower deny",
    bash("# Never", "git push *: deny", "rm *: deny", "git log *: ask"),
    bash("rm *: deny", "git log *: ask", '"git *": allow', "# Never", "git push *: deny"),
  ],
  ["an exception to a deny", bash('"*": deny', "git log *: ask"), bash('"*": deny', "git log *: allow")],
  ["a deny of all of it", bash('"*": deny', "ls: allow"), bash('"*": deny', "ls: allow")],
  ["the rule already", bash("git *:   allow"), bash("git *:   allow")],
  [
    "a later catch-all",
    'permission:\n  bash:\n    ls: allow\n  "*": ask\n',
    'permission:\n  "*": ask\n  bash:\n    ls: allow\n    "*": ask\n    "git *": allow\n',
  ],
  [
    "an anchor",
    "permission:\n  bash: &both { a: ask }\n  grep: *both\n",
    'permission:\n  bash: &both { a: ask, "git *": allow }\n  grep: { a: ask }\n',
  ],
  [
    "an alias",
    "permission:\n  grep: &both { a: ask }\n  bash: *both\n",
    'permission:\n  grep: &both { a: ask }\n  bash: { a: ask, "git *": allow }\n',
  ],
])("adds a rule to a file with %s", (_, before, after) => {
  expect(addRules(before, GIT)).toBe(after);
  expect(addRules(after, GIT)).toBe(after);
});

test("the operator's denies are repeated too", () => {
  const inherited = rulesIn(bash('"*": ask', "git push *: deny"));
  expect(addRules(undefined, GIT, inherited)).toBe(bash('"git *": allow', '"git push *": deny'));
});

test("a file with an error is not touched", () => {
  expect(() => addRules("permissions: ask", GIT)).toThrow(ConfigError);
});

test("a grant takes effect, lifts no deny and allows nothing else", () => {
  const subjects = ["a", "a b", "a b c", "a c", "b", "b c", "ab"];
  const pattern = fc.constantFrom("*", "a *", "a b *", "a b", "* c", "b *", "a?");
  const patterns = fc.dictionary(pattern, fc.constantFrom("allow", "ask", "deny"), { maxKeys: 4 });
  const name = fc.constantFrom("bash", "network");
  const file = fc.dictionary(fc.oneof(name, fc.constantFrom("*", "b*")), patterns, { maxKeys: 3 });
  const property = fc.property(file, name, pattern, (written, permission, granted) => {
    const text = stringify({ permission: written });
    const grants = [{ permission, pattern: granted }];
    const result = addRules(text, grants);
    const [before, after] = [judgeOf(text), judgeOf(result)];
    const covered = judgeOf(stringify({ permission: { bash: { "*": "deny", [granted]: "allow" } } }));
    for (const subject of subjects) {
      const [was, is] = [before(permission, subject), after(permission, subject)];
      const inGrant = covered("bash", subject) === "allow";
      if (was === "deny") expect(is).toBe("deny");
      if (!inGrant && was === "ask") expect(is).not.toBe("allow");
      if (!inGrant && permission === "bash") expect(is).toBe(was);
      if (inGrant && !text.includes("deny")) expect(is).toBe("allow");
    }
    expect(addRules(result, grants)).toBe(result);
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});
