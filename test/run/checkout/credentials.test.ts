import { expect, test } from "vitest";
import { compilePolicy } from "../../../src/permission/policy.ts";
import { standInFor, withoutGitCredentials } from "../../../src/run/checkout/credentials.ts";
import { guardCheckout } from "../../../src/run/checkout/guard.ts";
import { shell } from "../../support/checkpoints.ts";
import { createRepository, tempFolder } from "../../support/git.ts";

const TOKEN = `ghp_${"a1B2".repeat(9)}`;

test.each([
  ".env",
  "apps/web/.env.local",
  "prod.env",
  ".envrc",
  "credentials.json",
  "config/secrets.yml",
  "config/master.key",
  "deploy/id_ed25519",
  "gcp-service-account.json",
  "infra/prod.tfvars",
])("%s is hidden for its name, whether or not it is ignored", (path) => {
  expect(standInFor(path, false, () => "hunter22")).toContain("is hidden");
});

test.each([
  [".aws/config", "key hunter22"],
  ["secrets/db", "hunter22"],
  ["api-token.txt", "hunter22"],
  [".env.js", "module.exports = { A: 'hunter22' }"],
  [".npmrc", "//packages.example.com/:_authToken=hunter22\n"],
  ["config/database.yml", "development:\n  password: hunter22 # mine\r\n"],
  ["config.local.json", '{ "url": "postgres://app:hunter22@db.example.com/app" }'],
  ["local_settings.py", "SECRET_KEY = 'hunter22'\n"],
  ["wp-config.php", "define('DB_PASSWORD', 'hunter22');\n"],
  ["notes.txt", `use ${TOKEN}`],
  ["tls/server.pem", "-----BEGIN PRIVATE KEY-----\nhunter22hunter22hunter22\n-----END PRIVATE KEY-----\n"],
])("the ignored %s loses its credential", (path, text) => {
  expect(standInFor(path, true, () => text)).toEqual(expect.not.stringMatching(/hunter22|a1B2/));
  expect(standInFor(path, true, () => text)).toBeTypeOf("string");
});

test.each([
  [".env.sample", "PASSWORD=secret\n"],
  [".env.template", "PASSWORD=secret\n"],
  ["secrets.example.yml", "password: secret\n"],
  ["src/credentials.ts", "export const password = 'secret';\n"],
  ["lib/secrets/index.js", "exports.token = 'secret';\n"],
  ["docs/secrets.md", "password: secret\n"],
  ["next-env.d.ts", "/// <reference />\n"],
  ["id_rsa.pub", "ssh-rsa AAAA\n"],
  // biome-ignore lint/suspicious/noTemplateCurlyInString: npm's own syntax
  [".npmrc", "//packages.example.com/:_authToken=${NPM_TOKEN}\n"],
  ["settings.py", "PASSWORD = environ.password\n"],
  ["locales/en.json", '{ "password": "Password" }'],
  ["config.yml", "password:\ntoken: false\n"],
])("%s is an ordinary file, even when it is ignored", (path, text) => {
  expect(standInFor(path, true, () => text)).toBeUndefined();
});

test.each([
  ["\turl = https://me:hunter22@example.com/a.git\n", "\turl = https://example.com/a.git\n"],
  ['[url "https://hunter22@example.com/"]\n', '[url "https://example.com/"]\n'],
  ["\textraHeader = AUTHORIZATION: basic \\\n hunter22\n\tx = y\n", "\t\n\tx = y\n"],
  ["[http] extraheader = hunter22\n", "[http] \n"],
  ['\thelper = "!f() { echo password=hunter22; }; f"\n', "\t\n"],
  ["\tsmtpPass = hunter22\n", "\t\n"],
  [
    "\turl = ssh://git@example.com/a.git\n\thelper = store\n",
    "\turl = ssh://git@example.com/a.git\n\thelper = store\n",
  ],
])("git's setting %j becomes %j", (text, shown) => {
  expect(withoutGitCredentials(".git/config", text)).toBe(shown);
});

test("an image is built from the stand-ins, and an edited .env that is tracked shows as it was committed", async () => {
  const { folder: root } = createRepository({ ".gitignore": "private\n", ".env": "A=\n", ".env.test": "A=test\n" });
  shell(root, "echo A=hunter22 | tee .env > private; ln -s private .env.local; ln -s .env notes");
  const policy = compilePolicy({ rules: [], sandboxed: true });
  const { files, hidden } = await guardCheckout({ root, data: tempFolder(), sandboxed: true, policy });
  const texts = await Promise.all([".env", "notes", ".env.test", "private"].map((path) => files.read(path)));
  expect(texts.map(String)).toEqual(["A=\n", "A=\n", "A=test\n", expect.stringContaining("is hidden")]);
  expect(hidden.toSorted()).toEqual([".env", "private"]);
});
