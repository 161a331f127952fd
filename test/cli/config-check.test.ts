import { mkdir, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { countersign } from "../support/cli.ts";
import { tempFolder } from "../support/git.ts";

async function folderWith(files) {
  const folder = await tempFolder();
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), text);
  }
  return folder;
}

test("prints the resolved configuration, with warnings apart and no secret", async () => {
  const outside = await folderWith({
    "operator.yml":
      'search: {url: "https://example.com/?k=dummy-in-url", headers: {a: dummy-in-header, b: "{file:key}", c: "{env:TOKEN}"}}',
    key: "dummy-in-file",
    "stranger/SKILL.md": "Outside.",
  });
  const folder = await folderWith({
    "opencode.jsonc": '{"theme": "dark", "odd": true, "model": "p/m", "instructions": ["*.md"],}',
    "STYLE.md": "Tabs.",
    "skills/ship/SKILL.md": "Ship.",
    ".claude/skills/README": "",
  });
  await symlink("../../skills/ship", join(folder, ".claude/skills/ship"));
  await symlink(join(outside, "stranger"), join(folder, ".claude/skills/stranger"));

  const env = { COUNTERSIGN_CONFIG: join(outside, "operator.yml"), TOKEN: "dummy-in-variable" };
  const { exitCode, stdout, stderr } = await countersign(["config", "check", "--dir", folder], { env });
  expect(stderr).toMatch(/^opencode\.jsonc:1: "odd".*\nopencode\.jsonc:1: "theme".*$/);
  const config = JSON.parse(stdout);
  expect(config).toMatchObject({
    model: "p/m",
    agents: { build: { mode: "primary" } },
    instructions: [{ path: "STYLE.md" }],
  });
  expect([exitCode, Object.keys(config.skills)]).toEqual([0, ["ship"]]);
  expect(stdout).not.toContain("dummy");
});

test("names each problem with its file, line and fix", async () => {
  const cwd = await folderWith({ ".github/agent.yml": "\nmodle: a/b", "opencode.json": '{"permission": "never"}' });
  const { exitCode, stdout, stderr } = await countersign(["config", "check"], { cwd });
  expect([exitCode, stdout]).toEqual([2, ""]);
  expect(stderr.split("\n")).toEqual([
    'opencode.json:1: The rule for "*" cannot be read. Write one of: allow, ask, deny.',
    '.github/agent.yml:2: Unknown key "modle". Did you mean "model"?',
  ]);
});
