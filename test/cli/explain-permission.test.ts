import { mkdir, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { countersign } from "../support/cli.ts";
import { tempFolder } from "../support/git.ts";

const RULES = `permission:
  bash:
    "npm publish *": deny
  edit:
    "vendor/**": deny
`;

async function checkout(rules = RULES) {
  const folder = await tempFolder();
  await mkdir(join(folder, ".github"));
  await writeFile(join(folder, ".github/agent.yml"), rules);
  await symlink("vendor", join(folder, "link"));
  return folder;
}

const explain = (folder, args, env = {}) => countersign(["explain", "permission", "--dir", folder, ...args], { env });

test.each([
  ["bash", "ls && timeout 5 npm publish", "deny", "npm publish *", ".github/agent.yml:3"],
  ["bash", "npm $X", "ask", "npm publish *", ".github/agent.yml:3"],
  ["bash", "echo x > link/a", "deny", "vendor/**", ".github/agent.yml:5"],
  ["write", "./src/../link/a", "deny", "vendor/**", ".github/agent.yml:5"],
  ["read", "/etc/hosts", "allow", "*", "defaults"],
  ["network", "example.com", "ask", "*", "defaults"],
])("%s %j: %s", async (name, subject, action, pattern, source) => {
  const { stdout, exitCode } = await explain(await checkout(), [name, subject]);
  expect(exitCode).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ action, rule: { pattern }, source });
});

test("the operator's ceiling holds", async () => {
  const operator = join(await tempFolder(), "operator.yml");
  await writeFile(operator, 'limits:\n  permission:\n    bash:\n      "curl *": deny\n');
  const folder = await checkout("permission:\n  bash: allow\n");
  const { stdout } = await explain(folder, ["bash", "curl example.com"], { COUNTERSIGN_CONFIG: operator });
  expect(JSON.parse(stdout)).toMatchObject({ action: "deny", source: `${operator}:4` });
});

test("a policy that cannot be read gives no verdict", async () => {
  const { stdout, stderr, exitCode } = await explain(await checkout("permission:\n  bash: alow\n"), ["bash", "ls"]);
  expect({ stdout, exitCode }).toEqual({ stdout: "", exitCode: 2 });
  expect(stderr).toMatch(/agent\.yml:2.*allow/s);
});
