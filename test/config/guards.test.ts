import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { itemOf, judge } from "../../src/agent/ask.ts";
import { policyOf } from "../../src/agent/natures.ts";
import { bothApprovers } from "../../src/config/approvers.ts";
import { parseOwner } from "../../src/config/load.ts";
import { addRules } from "../../src/config/rules/remember.ts";
import { serversFor } from "../../src/config/schema/mcp.ts";
import { conditionsOf } from "../../src/github/api/roles.ts";
import { load, operatorOf, verdicts } from "./support.ts";

const FILE = ".github/agent.yml";

async function layered({ operator: above = "", owner: middle = "", ...files }) {
  const operator = operatorOf(above);
  const owner = await parseOwner({ path: "owner.yml", bytes: Buffer.from(middle) }, operator);
  return load(files, { operator, owner });
}

describe("a deny", () => {
  const publish = 'permission:\n  bash:\n    "npm publish *": deny';
  const migrations = 'permission:\n  edit:\n    "migrations/**": deny';
  const ofBuild = "agent:\n  build:\n    permission: { bash: deny }";

  test.each([
    [{ operator: publish, "opencode.json": { permission: "allow" } }, "opencode.json:2", "operator.yml:3"],
    [{ operator: publish, owner: "permission: {bash: ask}" }, "owner.yml:1", "operator.yml:3"],
    [{ owner: publish, [FILE]: 'permission: {bash: {"npm publish": allow}}' }, `${FILE}:1`, "owner.yml:3"],
    [{ [FILE]: `${publish}\nagent: {build: {permission: allow}}` }, `${FILE}:4`, `${FILE}:3`],
    [{ operator: ofBuild, [FILE]: "agent: {build: {permission: allow}}" }, `${FILE}:1`, "operator.yml:3"],
    [
      { [FILE]: ofBuild, ".github/agent/agents/build.md": "---\npermission: {bash: allow}\n---" },
      ".github/agent/agents/build.md:2",
      `${FILE}:3`,
    ],
    [
      { [FILE]: migrations, "opencode.json": { agent: { build: { permission: { edit: "allow" } } } } },
      "opencode.json:5",
      `${FILE}:3`,
    ],
    [{ owner: migrations, [FILE]: 'permission: {edit: {"*.sql": allow}}' }, `${FILE}:1`, "owner.yml:3"],
  ])("holds in %j, and a note names both places", async (files, attempt, deny) => {
    const loaded = await layered(files);
    expect(verdicts(loaded, ["bash npm publish", "edit migrations/1.sql"])).toContain("deny");
    expect(loaded.warnings).toEqual([expect.stringMatching(`^${attempt}: .* at ${deny}\\.$`)]);
  });

  test.each([
    ["a tool is switched on", { "opencode.json": { tools: { bash: true } } }],
    ["an agent lists its tools", { ".opencode/agent/build.md": "---\ntools: Bash, Edit\n---" }],
    ["the repository repeats it", { [FILE]: 'permission: {bash: {"*": allow, "npm publish *": deny}}' }],
    ["another command is allowed", { [FILE]: 'permission: {bash: {"npm test *": allow}}' }],
  ])("holds with no note where %s", async (_, files) => {
    const loaded = await layered({ operator: publish, ...files });
    expect(verdicts(loaded, ["bash npm publish", "bash npm test"])).toEqual(["deny", "allow"]);
    expect(loaded.warnings).toEqual([]);
  });

  test("is not answered by an `always`, where a command may amount to it", async () => {
    const { config } = await layered({ operator: publish, [FILE]: "permission: {bash: ask}" });
    const policy = policyOf(config, "build", { sandboxed: true });
    const session = { grants: [{ permission: "bash", pattern: "npm *" }] };
    const need = (word) => ({
      permission: "bash",
      subject: `npm --silent ${word}`,
      readings: [`npm ${word}`],
      always: "npm *",
    });
    expect(judge({ policy, session }, need("test")).action).toBe("allow");
    expect(judge({ policy, session, run: {} }, need("publish")).action).toBe("ask");
    expect(itemOf(need("publish"), policy).always).toBeUndefined();
  });

  const PATTERNS = ["*", "a *", "a b *", "a b", "* b", "c *"];
  const SUBJECTS = ["a", "a b", "a b c", "c", "c b", "d"];
  const action = fc.constantFrom("allow", "ask", "deny");
  const map = fc.dictionary(fc.constantFrom(...PATTERNS), action, { minKeys: 1, maxKeys: 3 });
  const permission = fc.dictionary(fc.constantFrom("bash", "*"), map, { maxKeys: 2 });
  const tools = fc.dictionary(fc.constantFrom("bash", "*"), fc.boolean(), { maxKeys: 2 });
  const ours = fc.record({ permission, agent: fc.record({ docs: fc.record({ permission }) }) });
  const theirs = fc.record({ permission, tools });
  const fits = (pattern, subject) =>
    new RegExp(`^${pattern.replace(/ \*$/, "( .{0,})?").replaceAll("*", ".*")}$`).test(subject);
  const denies = (written, subject) =>
    Object.values(written)
      .flatMap(Object.entries)
      .findLast(([pattern]) => fits(pattern, subject))?.[1] === "deny";

  test("of any of our files holds whatever else is written or remembered, and nothing else is tightened", async () => {
    const layers = fc.record({ operator: ours, owner: ours, own: ours, laptop: theirs, docs: theirs, last: theirs });
    const property = fc.asyncProperty(layers, fc.constantFrom(...PATTERNS), async (written, pattern) => {
      const { operator, owner, own, laptop, docs, last } = written;
      const loaded = await layered({
        operator: stringify(operator),
        owner: stringify(owner),
        [FILE]: addRules(stringify(own), [{ permission: "bash", pattern }]),
        "opencode.json": { ...laptop, agent: { docs } },
        ".github/agent/agents/docs.md": `---\n${stringify(last)}---\n`,
      });
      const unheld = { config: { ...loaded.config, held: [] } };
      const lists = [operator, owner, own].flatMap((file) => [file.permission, file.agent.docs.permission]);
      for (const subject of SUBJECTS) {
        const [[verdict], [joined]] = [loaded, unheld].map((each) => verdicts(each, [`bash ${subject}`], "docs"));
        const denied = lists.some((list) => denies(list, subject));
        expect(verdict, subject).toBe(denied ? "deny" : joined);
        if (verdict !== joined) expect(loaded.warnings.join("\n"), subject).toContain("does not lift the deny");
      }
    });
    await fc.assert(property, { seed: 14, numRuns: 200 });
  });
});

describe("a setting", () => {
  test.each([
    ["transcript: store", "transcript: branch", { transcript: "store" }],
    ["setup_cache: false", "setup_cache: true", { setupCache: { enabled: false } }],
    ["approvers: admin", "approvers: write", { approvers: ["admin"] }],
    ['approvers: "@ann"', 'approvers: "@bob"', { approvers: ["@ann"] }],
    ["approvers: maintain", 'approvers: [admin, "@bob"]', { approvers: ["admin", "maintain & @bob"] }],
    ["budget: {usd: 1}", "budget: {usd: 50, steps: 900}", { budget: { usd: 1, steps: 900 } }],
    ["budget: {usd: 1}", "triage: {budget: {usd: 50}}", { triage: { budget: { usd: 1 } } }],
    ["triage: {budget: {steps: 3}}", "triage: {budget: {steps: 9}}", { triage: { budget: { steps: 3 } } }],
  ])("%s holds against %s, and a note names both places", async (above, below, held) => {
    for (const [files, attempt, place] of [
      [{ operator: above, [FILE]: below }, FILE, "operator.yml"],
      [{ owner: above, [FILE]: below }, FILE, "owner.yml"],
      [{ operator: above, owner: below }, "owner.yml", "operator.yml"],
    ]) {
      const { config, warnings } = await layered(files);
      expect(config).toMatchObject(held);
      expect(warnings).toEqual([expect.stringMatching(`^${attempt}:1: .* ${place}:1\\b`)]);
    }
  });

  test.each([
    ["transcript: branch", "transcript: store", { transcript: "store" }],
    ["setup_cache: false", "setup_cache: {files: [a]}", { setupCache: { enabled: false, files: ["a"] } }],
    ["approvers: write", 'approvers: [admin, "@bob"]', { approvers: ["admin", "@bob"] }],
    ["budget: {usd: 9}", "budget: {usd: 2}", { budget: { usd: 2 } }],
    ["budget: {usd: 1}\nlimits: {budget: {usd: 20}}", "budget: {usd: 10}", { budget: { usd: 10 } }],
    ["budget: {usd: 1}\ntriage: {budget: {usd: 2}}", "", { triage: { budget: { usd: 2 } } }],
  ])("%j may be followed by %j", async (operator, own, result) => {
    const { config, warnings } = await layered({ operator, [FILE]: own });
    expect(config).toMatchObject(result);
    expect(warnings).toEqual([]);
  });

  test("a repository's rule renews only a budget that is its own", async () => {
    const renewing = "budget: {steps: 9}\npermission: {budget: allow}";
    const needs = ["budget usd", "budget steps"];
    const loaded = await layered({ operator: "budget: {usd: 1}", [FILE]: renewing });
    expect(verdicts(loaded, needs)).toEqual(["ask", "allow"]);
    expect(loaded.warnings).toEqual([expect.stringMatching(`^${FILE}:2: .* operator.yml:1`)]);
    for (const leave of ["permission: {budget: allow}", "limits: {budget: {usd: 5}}"]) {
      const operator = `budget: {usd: 1}\n${leave}`;
      expect(verdicts(await layered({ operator, [FILE]: renewing }), needs)).toEqual(["allow", "allow"]);
    }
  });

  test("two lists of approvers leave exactly the people who are on both", () => {
    const list = fc.subarray(["write", "maintain", "admin", "@ann", "@bob", "@acme/a", "@acme/b"], { minLength: 1 });
    const person = fc
      .tuple(fc.integer({ min: 1, max: 3 }), fc.constantFrom("@ann", "@bob"), fc.subarray(["@acme/a", "@acme/b"]))
      .map(([rank, login, teams]) => [...["write", "maintain", "admin"].slice(0, rank), login, ...teams]);
    const property = fc.property(list, list, list, person, (a, b, c, facts) => {
      const isOn = (entries) => entries.some((entry) => conditionsOf(entry).every((each) => facts.includes(each)));
      expect(isOn(bothApprovers(bothApprovers(a, b), c))).toBe([a, b, c].every(isOn));
    });
    fc.assert(property, { seed: 14, numRuns: 1_000 });
  });
});

describe("a remote server", () => {
  const operator = `mcp:
  wiki: { url: "https://wiki.example.com/mcp" }
  tracker: { url: "https://tracker.example.com/mcp", repositories: ["Acme/web-*"] }
  local: { command: [serve] }`;

  test.each([
    ["acme/tools", true, ["wiki", "local"]],
    ["acme/tools", false, ["local"]],
    ["acme/Web-shop", false, ["tracker", "local"]],
  ])("serves %s, private: %s, only if meant to", async (fullName, isPrivate, names) => {
    const { config, warnings } = await layered({ operator, [FILE]: 'mcp: {tracker: {repositories: "*"}}' });
    expect(serversFor(config.mcp, { fullName, private: isPrivate }).servers.map(({ name }) => name)).toEqual(names);
    expect(warnings).toEqual([expect.stringMatching(`^${FILE}:1: .* operator.yml:3`)]);
  });

  test.each([
    [{}, "ask"],
    [{ permission: "allow" }, "ask"],
    [{ tools: { "tracker*": true } }, "ask"],
    [{ permission: "allow", agent: { build: { tools: ["tracker_delete"] } } }, "ask"],
    [{ permission: { "tracker_*": "allow" } }, "allow"],
    [{ permission: { tracker_delete: "allow" }, agent: { build: { tools: ["tracker_delete"] } } }, "allow"],
  ])("has a tool that may write, which under %j gets: %s", async (written, action) => {
    const { config } = await layered({ "opencode.json": written });
    const need = { permission: "tracker_delete", subject: "*", guarded: "It may write." };
    expect(policyOf(config, "build", { sandboxed: true }).judge(need).action).toBe(action);
  });

  test("has its tool remembered by name, although a catch-all allows", () => {
    expect(addRules("permission: allow\n", [{ permission: "tracker_delete", pattern: "*" }])).toContain(
      "tracker_delete",
    );
  });
});
