import { describe, expect, test } from "vitest";
import { load, operatorOf, verdicts } from "./support.ts";

const json = (settings, more = {}) => load({ "opencode.json": settings, ...more });
const agent = (frontMatter, more = {}) =>
  load({ ".opencode/agent/a.md": `---\n${frontMatter}\n---\nBe brief.\n`, ...more });

describe("opencode.json", () => {
  test.each(["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"])(
    "%s takes comments, trailing commas, a BOM and CRLF",
    async (path) => {
      const text =
        '\ufeff{\r\n// {env:OLD} {file:gone}\r\n"agent": {"a": {"prompt": "See https://example.com//a",},}, /* x */\r\n}';
      const { config, warnings } = await load({ [path]: text });
      expect([config.agents.get("a").prompt, warnings]).toEqual(["See https://example.com//a", []]);
    },
  );

  test.each(["", "\ufeff\r\n", "// nothing\n", "{}"])("%j sets nothing", async (text) => {
    expect(await json(text)).toMatchObject({ config: { permission: [], defaultAgent: "build" }, warnings: [] });
  });

  test("a laptop's own keys stay out of the warnings", async () => {
    const { warnings, notes } = await json({ $schema: "x", theme: "dark", keybinds: {}, watcher: {}, autoshare: true });
    expect([warnings, notes.length]).toEqual([[], 4]);
  });

  test.each([
    [
      { mcp: { x: { enabled: false }, "My Docs": { type: "remote" } } },
      '"My Docs" is ignored. Give it either a command or a url',
    ],
    [{ plugin: ["@s/p@latest"] }, "Packages are not installed"],
    [{ provider: { x: { options: { apiKey: "{env:K}{file:gone}" } } } }, "only the operator sets up providers"],
    [{ limits: { budget: { usd: 900 } } }, '"limits" is ignored'],
    [{ model: "sonnet" }, '"model" is ignored. Write provider/model'],
    [{ compaction: { threshold: 1 } }, '"compaction.threshold" is ignored'],
    [{ command: { a: {} } }, "Give it a template"],
    [{ instructions: ["https://example.com/a.md"] }, "Name files of the repository"],
    [{ instructions: ["*a*a*a*a*b"] }, "at most 4 wildcards"],
    [{ skills: { paths: ["~/skills"] } }, "Name a folder of the repository"],
  ])("%j loads with a warning", async (settings, warning) => {
    expect((await json(settings)).warnings).toEqual([expect.stringContaining(warning)]);
  });

  test("a model keeps what follows its first slash", async () => {
    expect((await json({ model: "p/org/m:7b" })).config.model).toBe("p/org/m:7b");
  });

  test.each([
    [
      {
        permissions: [
          { action: "shell", resource: "rm *", effect: "deny" },
          { action: "subagent", resource: "*", effect: "Ask" },
        ],
      },
      { "bash rm a": "deny", "bash ls": "allow", "task general": "ask" },
    ],
    [{ permission: { "*": "ask", edit: "Deny" } }, { "edit a": "deny", "bash ls": "ask" }],
    ['{"permission": {"edit": {"*": "deny", "2024": "allow"}}}', { "edit 2024": "allow", "edit a": "deny" }],
    [{ permission: { read: { "*.pem": "deny" } } }, { "read a/b.pem": "deny", "read a": "allow" }],
    [{ permission: { edit: { "**/*": "deny" } } }, { "edit a": "deny" }],
    [{ permission: { Edit: { "./docs/": "deny" } } }, { "edit docs/a": "deny" }],
    [{ permission: { edit: "deny", write: "allow" } }, { "edit a": "deny" }],
    [{ tools: { "*": false, grep: true } }, { "grep a": "allow", "read a": "deny", "bash ls": "deny" }],
    [{ tools: { write: false } }, { "edit a": "deny", "read a": "allow" }],
  ])("%j gives its rules", async (settings, expected) => {
    expect(verdicts(await json(settings), Object.keys(expected))).toEqual(Object.values(expected));
  });

  test.each([
    [{ permission: { bash: "never" } }, ":3: The rule for"],
    [{ permission: { bash: { "rm *": null } } }, ":4: The rule for"],
    [{ permission: { bash: ["deny"] } }, "cannot be read"],
    [{ permission: { bash: "{env:UNLISTED}" } }, "cannot be read"],
    [{ permission: { read: { "{env:HOME}/a": "deny" } } }, "not expanded"],
    [{ permission: { bsh: "deny" } }, 'Did you mean "bash"'],
    [{ permision: "deny" }, 'Did you mean "permission"'],
    [{ permissions: [{ action: "shell", pattern: "rm *", effect: "allow" }] }, "cannot be read"],
    [{ tools: { bash: "never" } }, "cannot be read"],
    [{ agent: { a: "deny" } }, "cannot be read"],
    ['{"permission": "deny",\n"permission": {}}', ':2: "permission" is already set'],
    ['{\n"a": 1\n"b": 2}', ":3: This is not valid JSON"],
    ["[]", "one object"],
    ["[".repeat(50_000), "20 levels"],
    [`[${"1,".repeat(20_001)}]`, "20000 values"],
  ])("refuses case %#", async (settings, message) => {
    await expect(json(settings)).rejects.toThrow(message);
  });

  test("asks are honoured, until our own file drops them", async () => {
    const settings = { permission: { edit: "ask", bash: "deny" }, agent: { build: { permission: { read: "ask" } } } };
    const needs = ["edit a", "read a", "bash ls"];
    expect(verdicts(await json(settings), needs)).toEqual(["ask", "ask", "deny"]);
    const ours = { ".github/agent.yml": "opencode: { asks: ignore }" };
    expect(verdicts(await json(settings, ours), needs)).toEqual(["allow", "allow", "deny"]);
  });

  test("instructions are globbed, without repeats", async () => {
    const contents = { "AGENTS.md": "a", "B.md": "b", "CLAUDE.md": "a", "docs/c.md": "c", ".cursor/rules/d.mdc": "d" };
    const { config } = await json({ instructions: ["*.md", "./B.md", ".cursor/rules/*.mdc", "gone.md"] }, contents);
    expect(config.instructions.map(({ path }) => path)).toEqual(["AGENTS.md", "B.md", ".cursor/rules/d.mdc"]);
  });

  test("instructions are bounded in size", async () => {
    const contents = Object.fromEntries([..."abcde"].map((name) => [`${name}.md`, name.repeat(60_000)]));
    const { config, warnings } = await json({ instructions: "**/*.md" }, contents);
    expect([config.instructions.length, warnings]).toEqual([4, [expect.stringContaining('"e.md"')]]);
  });
});

describe("agents", () => {
  test.each(["tools: Read, Grep", "tools: [READ, grep]", "tools:\n  '*': false\n  read: true\n  grep: true"])(
    "%j gives only those",
    async (text) => {
      const needs = ["read a", "grep a", "read .env", "edit a", "bash ls"];
      expect(verdicts(await agent(text), needs, "a")).toEqual(["allow", "allow", "ask", "deny", "deny"]);
    },
  );

  test("a tool that is switched on keeps its rules", async () => {
    const loaded = await agent("tools: Bash", {
      ".github/agent.yml": 'permission: {"*": ask, bash: {ls: allow, "rm *": deny}}',
    });
    expect(verdicts(loaded, ["bash ls", "bash rm a", "bash make"], "a")).toEqual(["allow", "deny", "ask"]);
  });

  test("permissions, in the plural, are honoured with a warning", async () => {
    const loaded = await agent("permissions: {bash: deny}");
    expect([verdicts(loaded, ["bash ls"], "a"), loaded.warnings]).toEqual([
      ["deny"],
      [expect.stringContaining("a.md:2")],
    ]);
  });

  test("invalid YAML in one field leaves the others, and their lines", async () => {
    const { config } = await agent(
      "description: Use when: tests fail\nmaxSteps: 9\nreasoningEffort: low\ncolor: #f00\npermission:\n  edit: deny",
    );
    expect(config.agents.get("a")).toEqual({
      name: "a",
      description: "Use when: tests fail",
      mode: "all",
      hidden: false,
      prompt: "Be brief.",
      steps: 9,
      options: { reasoningEffort: "low" },
      permission: [{ permission: "edit", pattern: "*", action: "deny", source: ".opencode/agent/a.md:7" }],
    });
  });

  test.each([1, 2])("%i examples in a description are not fields, however little they are indented", async (count) => {
    const example = '\n<example>\nContext: A test fails.\nuser: "Why?"\nmaxSteps: 1\n</example>';
    const { config } = await agent(`description: Use it so:\n${example.repeat(count)}\nmaxSteps: 9`);
    const { description, steps, options } = config.agents.get("a");
    expect(description.match(/Context: A test fails\.\s+user: "Why\?"/g)).toHaveLength(count);
    expect([steps, options ?? {}]).toEqual([9, {}]);
  });

  test("what macOS leaves beside a file is no agent or command", async () => {
    const litter = Buffer.from("00051607000200004d6163204f532058ff", "hex");
    const { config, warnings } = await agent("description: a", {
      ".opencode/agent/._a.md": litter,
      ".opencode/command/._b.md": litter,
    });
    expect([config.agents.has("a"), config.agents.has("._a"), warnings]).toEqual([true, false, []]);
  });

  test.each([
    "description: <example>\npermission: deny\n</example>",
    "permission:\n  bash:\n    *: deny",
    "description: a\n  permission:\n    bash: deny",
    "description: a\npermission:deny",
    "tools: Bash(make:*)",
  ])("%j is never a silent allow", async (text) => {
    await expect(agent(text)).rejects.toThrow(/^\.opencode\/agent\/a\.md:\d/);
  });

  test("a deny that a later catch-all overrides gives a warning", async () => {
    const text = '---\npermission:\n  bash: { "rm *": deny, "*": allow }\n---\nWrite.';
    const { warnings } = await load({ ".opencode/agent/a.md": text });
    expect(warnings).toEqual([expect.stringMatching(/a\.md:3: .* overrides the deny of "rm \*"/)]);
  });

  test("a deny that cannot match as it was meant gives a warning", async () => {
    const { warnings } = await agent('permission:\n  edit:\n    "*.{pem,key}": deny\n    "/docs/**": deny');
    expect(warnings).toEqual([expect.stringMatching(/a\.md:4: The braces/), expect.stringMatching(/a\.md:5: .*"docs/)]);
  });

  test("front matter must end", async () => {
    await expect(load({ ".opencode/agent/a.md": "---\npermission: deny\n" })).rejects.toThrow("never ends");
  });

  test.each(["```markdown\n", "# Docs\n\n", "<!-- Ours,\nnot yours. -->\r\n# Docs\r\n"])(
    "front matter below %j is not taken for the prompt",
    async (above) => {
      const files = { ".opencode/agent/a.md": `${above}---\npermission: deny\n---\nWrite.\n` };
      await expect(load(files)).rejects.toThrow("a.md:1: The front matter must come first");
    },
  );

  test.each([
    "Begin each page so:\n\n---\ndescription: One line\n---",
    "# A page\n\n```\n---\ndescription: One line\n---\n```",
    "# Docs\n---\nTools: use them.\n\n---\nWrite.",
  ])("the prompt %j has no front matter", async (prompt) => {
    const { config } = await load({ ".opencode/agent/a.md": prompt });
    expect(config.agents.get("a").prompt).toBe(prompt);
  });

  test("a file without front matter is all prompt, and is named by its path", async () => {
    const { config } = await load({ ".opencode/agents/db/tune.md": "\ufeffTune it.\r\n" });
    expect(config.agents.get("db/tune").prompt).toBe("Tune it.");
  });

  test("modes are primary agents", async () => {
    const { config } = await json({ mode: { docs: {} } }, { ".opencode/mode/notes.md": "Take notes." });
    expect(["docs", "notes"].map((name) => config.agents.get(name).mode)).toEqual(["primary", "primary"]);
  });

  test("a built-in one changes only in the given field", async () => {
    const [{ config }, plain] = await Promise.all([json({ agent: { title: { model: "p/m" } } }), json({})]);
    expect(config.agents.get("title")).toEqual({
      ...plain.config.agents.get("title"),
      model: "p/m",
      temperature: 0.5,
      hidden: true,
    });
  });

  test("another takes the place of a disabled build, or a message says so", async () => {
    const off = { disable: true };
    const { config } = await json({ agent: { build: off, mine: {} } });
    expect([config.agents.has("build"), config.defaultAgent]).toEqual([false, "mine"]);
    await expect(json({ agent: { build: off, plan: off } })).rejects.toThrow("Every primary agent is disabled");
    await expect(json({ default_agent: "explore" })).rejects.toThrow("Write one of: build, plan.");
  });
});

describe("commands and skills", () => {
  test.each([".opencode/command", ".opencode/commands", ".github/agent/commands"])(
    "commands are found in %s",
    async (folder) => {
      const { config, warnings } = await load({
        [`${folder}/Review.md`]: "---\nargument-hint: [file] [line]\nsubtask: true\n---\nLook at $1.\n",
      });
      expect([config.commands.get("review"), warnings]).toEqual([
        { name: "review", subtask: true, template: "Look at $1." },
        [],
      ]);
    },
  );

  test.each([".opencode/skill", ".opencode/skills", ".claude/skills", ".agents/skills", ".github/agent/skills"])(
    "skills are found in %s, and grant nothing",
    async (home) => {
      const folder = `${home}/ship`;
      const text = "---\nname: Ship It\ndescription: Releases\nallowed-tools: Bash(make:*)\n---\nRun make.\n";
      const { config } = await load({ [`${folder}/SKILL.md`]: text, [`${folder}/steps.md`]: "" });
      expect([...config.skills.values()]).toEqual([
        { name: "Ship It", description: "Releases", folder, body: "Run make.", companions: [`${folder}/steps.md`] },
      ]);
      expect(config.permission).toEqual([]);
    },
  );

  test("a later skill replaces its namesake, and is a command too", async () => {
    const { config, warnings } = await json(
      { skills: { paths: ["./more"] } },
      { ".claude/skills/ship/SKILL.md": "Old.", "more/ship/SKILL.md": "New." },
    );
    expect(config.commands.get("ship").template).toMatch(/^New\./);
    expect(warnings).toEqual([expect.stringContaining('replaces the skill "ship"')]);
  });

  test("a broken one is skipped with a warning", async () => {
    const { config, warnings } = await load({
      ".opencode/command/a.md": "---\n",
      ".claude/skills/b/SKILL.md": "---\n",
    });
    expect([[...config.commands.keys()], config.skills.size, warnings.length]).toEqual([["init"], 0, 2]);
  });

  test("too many are refused", async () => {
    const contents = Object.fromEntries(Array.from({ length: 501 }, (_, n) => [`.opencode/command/${n}.md`, "a"]));
    await expect(load(contents)).rejects.toThrow("more than 500");
  });
});

test("layers go operator, opencode.json, .opencode, our file, our folder", async () => {
  const { config } = await load(
    {
      "opencode.json": { agent: { a: { model: "p/2", variant: "2", description: "2", prompt: "2" } } },
      ".opencode/agent/a.md": "---\nvariant: three\ndescription: three\n---\n3",
      ".github/agent.yml": "agent: {a: {description: four, prompt: four}}",
      ".github/agent/agents/a.md": "five",
    },
    { operator: operatorOf("agent: {a: {steps: 1, model: p/1}}") },
  );
  expect(config.agents.get("a")).toMatchObject({
    steps: 1,
    model: "p/2",
    variant: "three",
    description: "four",
    prompt: "five",
  });
});
