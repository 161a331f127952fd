import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { init } from "../../src/cli/init/init.ts";
import { folderFiles } from "../../src/config/files/folder.ts";
import { loadConfig, parseOperator } from "../../src/config/load.ts";
import { countersign } from "../support/cli.ts";
import { tempFolder, writeFiles } from "../support/git.ts";

const [WORKFLOW, CONFIG] = [".github/workflows/countersign.yml", ".github/agent.yml"];
const scripted = (test: string, more = {}) => ({ "package.json": JSON.stringify({ scripts: { test }, ...more }) });
const tested = scripted("vitest run");

async function initialised(files = {}, options = {}) {
  const dir = tempFolder();
  writeFiles(dir, files);
  const said = await init({ dir, model: "openai/gpt-5", ...options });
  return { dir, said, text: (path: string) => readFileSync(join(dir, path), "utf8") };
}

test.each([
  [{}, "node:24", undefined, undefined],
  [tested, "node:24", "npm install --no-package-lock", "npm test"],
  [{ ...tested, "package-lock.json": "", ".nvmrc": "\uFEFFv22.1\r\n" }, "node:22.1", "npm ci", "npm test"],
  [{ "package.json": `\uFEFF${tested["package.json"]}`, ".nvmrc": "lts/*" }, "node:24", "npm install", "npm test"],
  [scripted('echo "Error: no test specified" && exit 1'), "node:24", "npm install", undefined],
  [scripted("echo none yet"), "node:24", "npm install", undefined],
  [scripted("echo testing && jest"), "node:24", "npm install", "npm test"],
  [{ ...tested, "pnpm-lock.yaml": "" }, "node:24", "pnpm install --frozen-lockfile", "pnpm run test"],
  [{ ...tested, "yarn.lock": "# yarn lockfile v1" }, "node:24", "yarn install --frozen-lockfile", "yarn run test"],
  [{ ...tested, "yarn.lock": "__metadata:\n" }, "node:24", "yarn install --immutable", "yarn run test"],
  [{ ...tested, "bun.lockb": "" }, "node:24", "bun install --frozen-lockfile", "bun run test"],
  [
    { ...scripted("", { packageManager: "npm@11" }), "yarn.lock": "", "package-lock.json": "" },
    "node",
    "npm ci",
    undefined,
  ],
  [{ "uv.lock": 'name = "pytest"', ".python-version": "3.12\n" }, "python:3.12", "uv sync --frozen", "uv run pytest"],
  [{ "poetry.lock": 'name = "flask"\ntest = ["pytest"]' }, "python:3", "poetry install", undefined],
  [
    { "requirements.txt": "", "requirements-dev.txt": "PyTest>=8\r\n" },
    "python:3",
    "-r requirements-dev.txt",
    "pytest",
  ],
  [{ "requirements.txt": "", ".python-version": "3.11.9\n3.10.4\n" }, "python:3.11.9", "requirements.txt", undefined],
  [{ ...tested, ".nvmrc": "# As in CI.\n\n20 # LTS\n" }, "node:20", "npm install", "npm test"],
  [{ "Cargo.lock": "" }, "rust:1", "cargo fetch --locked", "cargo test"],
  [{ "go.mod": "" }, "golang:1", "go mod download", "go test ./..."],
  [{ "Gemfile.lock": "rspec-core", ".ruby-version": "ruby-3.3.6" }, "ruby:3.3.6", "bundle install", "exec rspec"],
  [{ "Gemfile.lock": "minitest", Rakefile: "" }, "ruby:3", "bundle install", "rake test"],
  [{ "Gemfile.lock": "" }, "ruby:3", "bundle install", undefined],
  [{ "pom.xml": "" }, "maven:3", "dependency:go-offline", "mvn --batch-mode test"],
  [{ "build.gradle.kts": "", gradlew: "" }, "gradle:", "./gradlew --no-daemon testClasses", "./gradlew"],
])("%j gives a configuration that loads", async (files, image, setup, verify) => {
  const { dir, text } = await initialised(files);
  const { config } = await loadConfig({ operator: parseOperator({}), files: folderFiles(dir) });
  expect(config.image).toContain(image);
  expect(config.setup.at(-1)).toEqual(setup && expect.stringContaining(setup));
  expect(parse(text(CONFIG)).verify).toEqual(verify ? [expect.stringContaining(verify)] : null);
});

test("a second language's commands are ready to uncomment", async () => {
  const { said, text } = await initialised({ ...tested, "package-lock.json": "", "go.sum": "" });
  expect(parse(text(CONFIG))).toMatchObject({ image: "golang:1-bookworm", setup: ["go mod download"] });
  expect(parse(text(CONFIG).replaceAll("  # - ", "  - "))).toMatchObject({
    setup: ["go mod download", "npm ci"],
    verify: ["go test ./...", "npm test"],
  });
  expect(said).toContain("The commands for package-lock.json are commented out");
});

test.each([
  ["anthropic/claude-sonnet-4-5", ["ANTHROPIC_API_KEY"]],
  ["openai-compatible/org/model", ["OPENAI_API_KEY", "OPENAI_BASE_URL"]],
  ["bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", ["AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"]],
])("%s gets its provider's settings", async (model, names) => {
  const { said, text } = await initialised({}, { model, action: "acme/countersign@main" });
  const [step] = parse(text(WORKFLOW)).jobs.agent.steps;
  expect(step).toMatchObject({ uses: "acme/countersign@main", with: { model } });
  expect(Object.keys(step.env)).toEqual(names);
  for (const name of names) expect(said).toContain(` set ${name}`);
  expect(said).not.toContain("placeholder");
});

test("what exists is kept, under either extension", async () => {
  const { dir, said, text } = await initialised({ [WORKFLOW]: "mine", ".github/agent.yaml": "" });
  expect(text(WORKFLOW)).toBe("mine");
  expect(existsSync(join(dir, CONFIG))).toBe(false);
  expect(said).toContain(`Kept ${WORKFLOW}, which exists.\nKept .github/agent.yaml, which exists.`);
});

test("below a repository's root, it says that GitHub will not look there", async () => {
  const root = tempFolder();
  writeFiles(root, { ".git/HEAD": "", "web/app/a.txt": "" });
  expect(await init({ dir: join(root, "web/app"), model: "openai/gpt-5" })).toMatch(/\n1\. GitHub reads .* root/);
  expect(await init({ dir: root, model: "openai/gpt-5" })).not.toContain("GitHub reads");
});

test.each([
  [{}, { model: "gpt-5" }, "--model"],
  [{}, { model: "openai/a\n  b: c" }, "--model"],
  [{}, { model: "acme/model" }, "The providers are"],
  [{}, { action: "acme/countersign" }, "--action"],
  [{ "package.json": "{" }, {}, "package.json is not JSON"],
])("%j with %j is refused before anything is written", async (files, options, message) => {
  const dir = tempFolder();
  writeFiles(dir, files);
  await expect(init({ dir, model: "openai/gpt-5", ...options })).rejects.toThrow(message);
  expect(readdirSync(dir)).toEqual(Object.keys(files));
});

test("the command writes the first example, names the next steps, and passes config check", async () => {
  const cwd = tempFolder();
  writeFiles(cwd, { ...tested, "package-lock.json": "" });
  const { exitCode, stdout } = await countersign(["init"], { cwd });
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/placeholder[\s\S]*gh secret set OPENAI_API_KEY[\s\S]*create and approve pull requests/);
  expect(readFileSync(join(cwd, WORKFLOW), "utf8")).toBe(readFileSync("examples/comments.yml", "utf8"));

  const checked = await countersign(["config", "check"], { cwd });
  expect(checked.exitCode).toBe(0);
  expect(JSON.parse(checked.stdout).setup).toEqual(["npm ci"]);
});
