import { describe, expect, test } from "vitest";
import { loadConfig, operatorDefaults, parseOperator } from "../../src/config/load.ts";
import { ConfigError } from "../../src/config/problems.ts";
import { DEFAULT_IMAGE } from "../../src/config/schema/environment.ts";

const FILE = ".github/agent.yml";
const files = (contents) => ({
  read: async (path) => (path in contents ? Buffer.from(contents[path]) : undefined),
  list: async (folder) => Object.keys(contents).filter((path) => path.startsWith(`${folder}/`)),
});
const load = (text, options = {}) => loadConfig({ files: files({ [FILE]: text }), ...options });
const operatorFile = (text) => ({ path: "operator.yml", bytes: Buffer.from(text) });
const rulesOf = ({ config }) => config.permission.map((r) => `${r.permission} ${r.pattern} ${r.action} ${r.source}`);

describe("layers", () => {
  test.each(["", "# nothing\n", "\ufeff\r\n", "---\n", "setup:\nbudget:\n  usd:\npermission:\n  bash:\n"])(
    "%j gives the defaults",
    async (text) => {
      expect(await load(text)).toEqual({
        config: {
          image: "node:24-bookworm",
          fallbackImage: "node:24-bookworm",
          sources: {},
          toolchains: {},
          packages: [],
          variables: {},
          services: {},
          start: [],
          resources: { memory: 4 * 2 ** 30, cpus: 2, disk: 20 * 2 ** 30 },
          verify: [],
          proof: { repairs: 2, tests: expect.arrayContaining(["**/*.{test,spec}.*"]) },
          triage: {
            pulls: true,
            issues: false,
            labels: [],
            daily: 50,
            budget: { usd: 0.25, steps: 15, minutes: 5, tokens: 500_000 },
          },
          review: { auto: false, authors: ["write"], paths: [] },
          repair: { auto: false, attempts: 2 },
          commit: { sign: false, signoff: false },
          setup: [],
          setupCache: { enabled: true, files: [] },
          budget: { usd: 5, steps: 200, minutes: 45, tokens: 5_000_000 },
          permission: [],
          held: [],
          approvers: ["write"],
          asks: { parkAfterMs: 120_000, expireAfterMs: 604_800_000 },
          publish: { maxBytes: 26_214_400, maxFiles: 3000 },
          egress: { private: [] },
          limits: { permission: [], budget: {} },
          transcript: "branch",
          triggers: { label: [], assignee: [] },
          instructions: [],
          instructionsFor: expect.any(Function),
          agents: expect.any(Map),
          defaultAgent: "build",
          subagentDepth: 1,
          commands: new Map([["init", expect.objectContaining({ name: "init" })]]),
          skills: new Map(),
          compaction: { auto: true, prune: true },
          toolOutput: { maxLines: 2000, maxBytes: 51_200 },
          snapshot: true,
          models: new Map(),
          secrets: [],
          privateRepositories: [],
          registries: [],
        },
        warnings: [],
        notes: [],
      });
    },
  );

  test("go operator, repository, overrides", async () => {
    const file = operatorFile("model: a/1\nimage: a\nsetup: make\nbudget: {usd: 3, steps: 9}\npermission: ask");
    const operator = parseOperator({ file, model: "b/2", image: "" });
    expect(operatorDefaults(operator)).toEqual({ model: "b/2", image: "a" });
    expect(operatorDefaults(parseOperator({}))).toEqual({ image: DEFAULT_IMAGE });

    const text = 'model: c/3\nimage: c\nsetup:\nbudget: {usd: "2.5"}\npermission: {bash: allow}\ntranscript: Store';
    const loaded = await load(text, { operator, overrides: { model: "p/org/m:7b" } });
    expect(loaded.config).toMatchObject({
      model: "p/org/m:7b",
      image: "c",
      setup: ["make"],
      budget: { usd: 2.5, steps: 9, minutes: 45 },
      transcript: "store",
    });
    expect(rulesOf(loaded)).toEqual(["* * ask operator.yml:5", `bash * allow ${FILE}:5`]);
  });

  test("name the variable that is wrong", () => {
    expect(() => parseOperator({ model: "gpt-5" })).toThrow(/^COUNTERSIGN_MODEL: .*"gpt-5".*provider\/model/);
  });

  test("take agent.yaml, but not beside agent.yml", async () => {
    const yaml = { ".github/agent.yaml": "image: a" };
    expect((await loadConfig({ files: files(yaml) })).config.image).toBe("a");
    await expect(loadConfig({ files: files({ ...yaml, [FILE]: "" }) })).rejects.toThrow("agent.yml exists too");
  });
});

test.each([
  ["clean", (text) => text],
  ["with a BOM and CRLF", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
])("rules keep their order, spelling and lines in a file that is %s", async (_, save) => {
  const text = 'permission:\n  edit: &paths\n    "*": Deny\n    2024: ALLOW\n    1.10: ask\n  read: *paths\n';
  expect(rulesOf(await load(save(text)))).toEqual(
    ["edit", "read"].flatMap((name) => [
      `${name} * deny ${FILE}:3`,
      `${name} 2024 allow ${FILE}:4`,
      `${name} 1.10 ask ${FILE}:5`,
    ]),
  );
});

test("warns of a deny that a later catch-all overrides", async () => {
  const warnings = async (rules) => (await load(`permission:\n  bash: { ${rules} }`)).warnings;
  expect(await warnings('"rm *": deny, "*": ask')).toEqual([
    `${FILE}:2: The last rule that matches wins, so "*" overrides the deny of "rm *". Put "*" first.`,
  ]);
  expect(await warnings('"*": ask, "rm *": deny')).toEqual([]);
  expect(await warnings('"rm *": deny, "*": deny')).toEqual([]);
});

test("warns of what has no effect", async () => {
  expect((await load("verify: [npm test]\npermission: {deploy: deny, docs_*: ask}")).warnings).toEqual([
    `${FILE}:2: "deploy" is not a built-in permission, so it covers only a tool of that name.`,
  ]);
});

test("a path that is rooted as in CODEOWNERS gives a warning, and what can match gives none", async () => {
  const edit = '{"/migrations/**": deny, "/etc/**": deny, "{a,b}.txt": allow, "{{name}}/**": ask}';
  expect((await load(`permission:\n  edit: ${edit}\n  network: {"2001:db8::1": deny}`)).warnings).toEqual([
    `${FILE}:2: "/migrations/**" matches only outside the repository. For a path inside it, write "migrations/**".`,
  ]);
});

test.each([
  ["\npermissions: {}", 2, 'Did you mean "permission"?'],
  ["Model: a/b", 1, 'Did you mean "model"?'],
  ["budget:\n  step: 3", 2, 'Did you mean "steps"?'],
  ["bash: deny", 1, "Check its indentation"],
  ["- a", 1, "The file cannot be a list"],
  ["model: gpt-5", 1, "provider/model"],
  ["image: --privileged", 1, "Write an image's name"],
  ["budget:\n  usd: $5", 2, 'budget.usd cannot be "$5". Write a number'],
  ["budget: {usd: .inf}", 1, "Write a number"],
  ["budget: {steps: 1.5}", 1, "whole number"],
  ["budget: {steps: 0}", 1, "above 0"],
  ["budget: {minutes: 99999}", 1, "at most 10080"],
  ["setup:\n  - make\n  - echo a: b", 3, "in quotes"],
  ["setup: [a: b]", 1, "in quotes"],
  ["setup: !!pairs [a: b]", 1, "YAML"],
  ["setup: ! test -f a", 1, "Put quotes"],
  ["permission:\n  bash: never", 2, 'permission.bash cannot be "never". Write one of: allow, ask, deny.'],
  ['permission:\n  bash:\n    "rm *":', 3, "cannot be empty"],
  ["permission:\n  bash: [deny]", 2, "cannot be a list"],
  ["permission:\n  bash:\n    *: deny", 3, "Put quotes"],
  ["permission:\n  read:\n    *.pem: deny", 3, "Put quotes"],
  ["permission:\n  Bash: deny", 2, 'Did you mean "bash"?'],
  ["permission:\n  write: deny", 2, 'Did you mean "edit"?'],
  ["permission:\n  edit: {./docs/: deny}", 2, 'Write "docs/**"'],
  ['permission:\n  read: {"*.{pem,key}": deny}', 2, "a rule for each choice"],
  ['permission:\n  network: {"a.example.com:443": deny}', 2, "the host alone"],
  ['permission:\n  network: {"https://a.example.com": allow}', 2, "the host alone"],
  ["permission:\n  edit: &a {b: deny}\n  read: {<<: *a}", 3, "merge key"],
  ["permission: {__proto__: 1}", 1, "Rename"],
  ["permission: !!set {a}", 1, "YAML"],
  ['permission:\n  bash:\n  "rm *": deny', 3, "Indent it under"],
  ["permission:\n  bash:\n    “rm *”: deny", 3, "curly quotes"],
  ['permission:\n  bash:\n    "rm\u00a0*": deny', 3, "no-break"],
  ["model:\u00a0a/b\nimage: a", 1, "no-break"],
  ["```yml\nimage: a\n```", 1, "Markdown fence"],
  ["image: a\nimage: b", 2, "already set on line 1"],
  ["budget:\n\tusd: 1", 2, "Indent with spaces"],
  ["image: a\n---\nimage: b", 2, "Remove this ---"],
  ["verify: &a [*a]", 1, "levels deep"],
  [Buffer.from("\ufeffimage: a", "utf16le"), 1, "Save it as UTF-8"],
])("refuses %j", async (text, line, fix) => {
  const error = await load(text).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  expect(error.problems).toEqual([{ file: FILE, line, message: expect.stringContaining(fix) }]);
  expect(error.message).toBe(`${FILE}:${line}: ${error.problems[0].message}`);
});

test.each([
  ["128 KiB", "#".repeat(128 * 1024 + 1)],
  ["20 levels", `verify: ${"[".repeat(20_000)}${"]".repeat(20_000)}`],
  ["100 times", `asks: &a 1\nverify: [${"*a,".repeat(101)}]`],
  ["20000 values", `asks: &a [${"1,".repeat(1000)}]\nverify: [${"*a,".repeat(20)}]`],
])("refuses a file past %s", async (limit, text) => {
  await expect(load(text)).rejects.toThrow(limit);
});

test("reports several problems in the order of the file", async () => {
  const { problems } = await load("modle: a/b\nimage: 1\nsetpu: a").catch((thrown) => thrown);
  expect(problems.map(({ line, message }) => [line, message])).toEqual([
    [1, expect.stringContaining('"model"')],
    [2, expect.stringContaining("image cannot be 1")],
    [3, expect.stringContaining('"setup"')],
  ]);
});

describe("instructions", () => {
  test("come from the first file with text", async () => {
    const contents = { "AGENTS.md": "\n", "CLAUDE.md": "\ufeffUse tabs.\r\n", "CONTEXT.md": "No." };
    const { config } = await loadConfig({ files: files(contents) });
    expect(config.instructions).toEqual([{ path: "CLAUDE.md", text: "Use tabs.\n" }]);
  });

  test("that are not UTF-8 bring a warning, and no NUL reaches the model", async () => {
    const contents = {
      "AGENTS.md": Buffer.from("\ufeffUse tabs.\r\n", "utf16le"),
      "style.md": Buffer.from("Be na\xefve.", "latin1"),
      [FILE]: "instructions: style.md",
    };
    const { config, warnings } = await loadConfig({ files: files(contents) });
    expect(config.instructions.map(({ text }) => text)).toEqual([
      "[Left out: AGENTS.md is binary, or text in an encoding such as UTF-16.]",
      "Be na\ufffdve.",
    ]);
    expect(warnings).toEqual([
      expect.stringMatching(/^AGENTS.md: .* Save it as UTF-8/),
      expect.stringMatching(/^style.md: .* Save it as UTF-8/),
    ]);
  });

  test("are cut between characters, with a warning", async () => {
    const { config, warnings } = await loadConfig({ files: files({ "AGENTS.md": "€".repeat(30_000) }) });
    expect(config.instructions[0].text).toBe(`${"€".repeat(21_845)}\n\n[Cut here. The rest is in AGENTS.md.]`);
    expect(warnings).toEqual([expect.stringContaining("first 64 KiB")]);
  });
});

describe("asks, publishing and the operator's limits", () => {
  test.each([
    ["approvers: Admin", { approvers: ["admin"] }],
    ['approvers: [maintain, "@Maintainer", "@acme/core"]', { approvers: ["maintain", "@maintainer", "@acme/core"] }],
    ["asks: {park_after: 0}", { asks: { parkAfterMs: 0, expireAfterMs: 604_800_000 } }],
    ["asks: {park_after: 500ms, expire_after: 2 Days}", { asks: { parkAfterMs: 500, expireAfterMs: 172_800_000 } }],
    ["publish: {max_mb: 0.5}", { publish: { maxBytes: 524_288, maxFiles: 3000 } }],
  ])("reads %s", async (text, expected) => {
    expect((await load(text)).config).toMatchObject(expected);
  });

  test.each([
    ["approvers: @maintainer", "cannot start with @"],
    ["approvers: [admin, @maintainer]", "cannot start with @"],
    ["approvers:\n  - @acme/core", "cannot start with @"],
    ["approvers: read", "Write a role"],
    ["approvers: []", "Write a role"],
    ["asks: {park_after: 30}", "a number and a unit"],
    ["asks: {park_after: soon}", "a number and a unit"],
    ["asks: {park_after: 31m}", "at most 30m"],
    ["asks: {expire_after: 0}", "at least 1ms"],
    ["limits: {budget: {usd: 900}}", 'Only the operator can set "limits"'],
    ["egress: {private: [10.0.0.0/8]}", 'Only the operator can set "egress"'],
  ])("refuses %j", async (text, message) => {
    await expect(load(text)).rejects.toThrow(message);
  });

  test("the operator's limits hold over a repository", async () => {
    const file = operatorFile(
      'limits:\n  budget: {usd: 3, steps: 50, tokens: }\n  permission: {bash: ask}\negress: {private: [Git.example.com, 10.0.0.0/8, "::1"]}\nasks: {park_after: 1s}',
    );
    const { config } = await load("budget: {usd: 9}\nasks: {expire_after: 1m}", { operator: parseOperator({ file }) });
    expect(config.budget).toEqual({ usd: 3, steps: 50, minutes: 45, tokens: 5_000_000 });
    expect(config.limits).toEqual({
      budget: { usd: 3, steps: 50 },
      permission: [{ permission: "bash", pattern: "*", action: "ask", source: "operator.yml:3" }],
    });
    expect(config.egress.private).toEqual(["git.example.com", "10.0.0.0/8", "::1"]);
    expect(config.asks).toEqual({ parkAfterMs: 1000, expireAfterMs: 60_000 });
  });

  test.each(["https://example.com", "example.com:443", "*.example.com", "10.0.0.0/33", "10.0.0.256"])(
    "%s is no private destination",
    (text) => {
      expect(() => parseOperator({ file: operatorFile(`egress: {private: "${text}"}`) })).toThrow("Write a host name");
    },
  );
});
