import { expect, test } from "vitest";
import { load, operatorOf } from "./support.ts";

const env = {
  TOKEN: "dummy-token",
  PLAIN: "dummy-token",
  REGION: "eu",
  DATABASE: "postgres://ci:dummy@db.example.com/a",
};
const read = () => Buffer.from("two\nlines");
const registry = (more) =>
  JSON.stringify({ registries: [{ type: "npm", url: "https://packages.example.com/npm", ...more }] });

test.each([
  'setup:\n  - npm ci\n  - echo "_authToken={env:TOKEN}" > ~/.npmrc',
  "start: [\n  a,\n  'serve {file:key.pem}']",
  "verify:\n  - a\n  - TOKEN={env:TOKEN} npm test",
  "variables:\n  A: b\n  NPM_TOKEN: {env:TOKEN}",
  "services:\n  db:\n    { image: postgres, variables: { PASSWORD: '{env:TOKEN}' } }",
  "lsp:\n  go:\n    { command: [gopls], env: { A: '{env:TOKEN}' } }",
  "env: [TOKEN]\n\nsetup: login {env:TOKEN}",
])("the operator's %j is an error that points to registries", (text) => {
  expect(() => operatorOf(text, { env, read })).toThrow(/operator.yml:3: \w+ reaches the sandbox.*under registries/);
});

test("a listed variable that is no secret still reaches the sandbox", async () => {
  const operator = operatorOf("env: [REGION]\nsetup: echo {env:REGION}", { env });
  expect(operator.settings.setup).toEqual(["echo eu"]);
  await expect(load({ ".github/agent.yml": "setup: echo {env:REGION}" }, { operator })).resolves.toBeDefined();
});

test.each(["TOKEN", "DATABASE", "PLAIN"])(
  "a repository cannot read the credential %s, though it is listed",
  async (name) => {
    const text = `env: [${name}]\nregistries: [{ type: npm, url: "https://packages.example.com", token: "{env:TOKEN}" }]`;
    const loading = load(
      { ".github/agent.yml": `setup: echo {env:${name}} > ~/.npmrc` },
      { operator: operatorOf(text, { env }) },
    );
    await expect(loading).rejects.toThrow(/agent.yml:1: The variable .* cannot be read.*under registries/);
  },
);

test("only the operator lists registries, and their tokens are redacted", async () => {
  const text = registry({ token: "written-out", repositories: "Acme/*" });
  const { config } = await load({}, { operator: operatorOf(text) });
  expect(config.registries).toEqual([
    { type: "npm", url: "https://packages.example.com/npm/", token: "written-out", repositories: ["acme/*"] },
  ]);
  expect(config.secrets).toContain("written-out");
  await expect(load({ ".github/agent.yml": text })).rejects.toThrow('Only the operator can set "registries"');
});

test.each([
  [{ type: "gem" }, "one of: npm, pypi, go, cargo, maven"],
  [{ url: "packages.example.com" }, "starts with https://"],
  [{ url: "https://packages.example.com/?a=b" }, "no query"],
  [{ url: "https://ci:dummy-password@packages.example.com/" }, "username and token"],
  [{ scope: "acme" }, '"@acme"'],
  [{ type: "maven", scope: "com/acme" }, "com.acme"],
  [{ username: "ci" }, "has no token"],
  [{ token: "dummy-password\nmore" }, "on one line"],
  [{ repositories: ["acme"] }, "owner/name"],
])("the entry %j says how to mend it", (more, fix) => {
  expect(() => operatorOf(registry(more))).toThrow(fix);
});
