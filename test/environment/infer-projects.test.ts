import { expect, test } from "vitest";
import { GO, inferred, manifest, NODE, PYTHON, VENV } from "./inferring.ts";

const UV = 'python3 -m venv "$HOME/.local" && "$HOME/.local/bin/pip" install uv';
const PACKAGE = { "package.json": manifest() };

test.each([
  ["npm", NODE, "node:24-bookworm", ["npm ci"], ["npm test"]],
  ["no lockfile", PACKAGE, "node:24-bookworm", ["npm install --no-package-lock"], ["npm test"]],
  [
    "no dependencies",
    { "package.json": '{"scripts":{"test":"node --test"}}' },
    "node:24-bookworm",
    undefined,
    ["npm test"],
  ],
  [
    "npm's placeholder",
    { ...NODE, "package.json": manifest({ test: 'echo "Error: no test specified" && exit 1' }) },
    "node:24-bookworm",
    ["npm ci"],
    undefined,
  ],
  [
    "pnpm",
    { ...PACKAGE, "pnpm-lock.yaml": "lockfileVersion: '6.0'" },
    "node:24-bookworm",
    ["npm install --global pnpm@8", "pnpm install --frozen-lockfile"],
    ["pnpm run test"],
  ],
  [
    "Yarn 1",
    { ...PACKAGE, "yarn.lock": "# yarn lockfile v1" },
    "node:24-bookworm",
    ["npm install --global yarn@1", "yarn install --frozen-lockfile"],
    ["yarn run test"],
  ],
  [
    "Yarn 4",
    {
      "package.json": manifest({}, { packageManager: "yarn@4.5.0+sha512.abc" }),
      "yarn.lock": "",
      "package-lock.json": "",
    },
    "node:24-bookworm",
    ["npm install --global @yarnpkg/cli-dist@4.5.0", "yarn install --immutable"],
    ["yarn run test"],
  ],
  [
    "Bun",
    { "package.json": "{}", "bun.lock": "", "src/a.test.ts": "" },
    "node:24-bookworm",
    ["npm install --global bun", "bun install --frozen-lockfile"],
    ["bun test"],
  ],
  [
    "a package that is built",
    { ...NODE, "package.json": manifest({ build: "tsc" }, { main: "dist/a.js" }) },
    "node:24-bookworm",
    ["npm ci"],
    ["npm run build", "npm test"],
  ],
  [
    "workspaces",
    { ...NODE, "package.json": '{"workspaces":["packages/*"]}', "packages/a/package.json": manifest() },
    "node:24-bookworm",
    ["npm ci"],
    ["npm run test --workspaces --if-present"],
  ],
  [
    "a lone pyproject.toml",
    PYTHON,
    "python:3.13-bookworm",
    [VENV, "python -m pip install -e . pytest"],
    ["python -m pytest"],
  ],
  [
    "extras",
    { ...PYTHON, "pyproject.toml": "[project.optional-dependencies]\ntest = []\ndev = []" },
    "python:3.13-bookworm",
    [VENV, "python -m pip install -e '.[test]' pytest"],
    ["python -m pytest"],
  ],
  [
    "requirements",
    { "requirements.txt": "", "requirements-dev.txt": "PyTest>=8\r\n" },
    "python:3.13-bookworm",
    [VENV, "python -m pip install -r requirements.txt -r requirements-dev.txt pytest"],
    ["python -m pytest"],
  ],
  [
    "Django",
    { "requirements.txt": "", "manage.py": "", "shop/tests.py": "" },
    "python:3.13-bookworm",
    [VENV, "python -m pip install -r requirements.txt"],
    ["python manage.py test"],
  ],
  [
    "uv",
    { ...PYTHON, "pyproject.toml": "[dependency-groups]\ntests = []", "uv.lock": "" },
    "python:3.13-bookworm",
    [VENV, UV, "uv sync --frozen --inexact --group tests", "python -m pip install pytest"],
    ["python -m pytest"],
  ],
  [
    "Poetry",
    { "pyproject.toml": '[tool.poetry.dependencies]\npython = ">=3.9,<3.12"', "poetry.lock": "" },
    "python:3.11-bookworm",
    [VENV, UV.replace(/uv$/, "poetry"), "poetry install --no-interaction"],
    undefined,
  ],
  [
    "tox",
    {
      ...PYTHON,
      "tox.ini":
        "[testenv]\nextras = fast\ndeps =\n  -rtests.txt\n  py38: mock\ncommands =\n  {envpython} -m pytest \\\n    -q {posargs:tests}\n[testenv:docs]\ndeps = sphinx\n",
    },
    "python:3.13-bookworm",
    [VENV, "python -m pip install -e '.[fast]' -r tests.txt"],
    ["python -m pytest -q tests"],
  ],
  ["Go", GO, "golang:1.24-bookworm", ["go mod download"], ["go test ./..."]],
  [
    "a Go workspace",
    { "go.work": "go 1.25\nuse (\n\t./a\n\t./b\n)\n", "a/go.mod": "", "b/go.mod": "" },
    "golang:1.25-bookworm",
    ["go mod download"],
    ["go test ./a/... ./b/..."],
  ],
  [
    "Cargo",
    { "Cargo.toml": "[workspace]", "crates/a/Cargo.toml": "" },
    "rust:1-bookworm",
    ["cargo fetch"],
    ["cargo test --workspace --no-fail-fast"],
  ],
  [
    "Maven",
    { "pom.xml": "<java.version>17</java.version>", mvnw: "" },
    "maven:3-eclipse-temurin-17",
    ["./mvnw --batch-mode --quiet --fail-never dependency:resolve"],
    ["./mvnw --batch-mode --fail-at-end test"],
  ],
  [
    "Gradle",
    {
      "build.gradle.kts": "",
      gradlew: "",
      "gradle/wrapper/gradle-wrapper.properties": "distributionUrl=gradle-7.6-bin.zip",
    },
    "gradle:jdk17",
    ["./gradlew --no-daemon --quiet dependencies"],
    ["./gradlew --no-daemon --continue test"],
  ],
  [
    "Bundler",
    { Gemfile: 'gem "rspec"', ".ruby-version": "ruby-3.3.6" },
    "ruby:3.3.6-bookworm",
    ["bundle install"],
    ["bundle exec rspec"],
  ],
  [
    "a project in a subfolder",
    { "my app/package.json": manifest(), "my app/package-lock.json": "", "examples/a/go.mod": "" },
    "node:24-bookworm",
    ["cd 'my app' && npm ci"],
    ["cd 'my app' && npm test"],
  ],
])("%s", async (_, files, image, setup, verify) => {
  const found = await inferred(files);
  expect([found.image, found.setup, found.verify, found.notes]).toEqual([
    `docker.io/library/${image}`,
    setup,
    verify,
    [],
  ]);
});

test.each([
  [{ ...NODE, ".nvmrc": "\uFEFFv22.1\r\n" }, "node:22-bookworm", ".nvmrc"],
  [{ ...NODE, ".nvmrc": "# As in CI.\n\nlts/iron # LTS\n" }, "node:20-bookworm", ".nvmrc"],
  [{ "package.json": manifest({}, { engines: { node: "18 || 20" } }) }, "node:20-bookworm", "package.json"],
  [{ ...NODE, ".tool-versions": "python 3.9.1\nnodejs 14.2.0\n" }, "node:14", ".tool-versions"],
  [{ ...PYTHON, ".python-version": "3.11.9\n3.10.4\n" }, "python:3.11-bookworm", ".python-version"],
  [{ ...PYTHON, "mise.toml": '[tools]\npython = { version = "3.12" }' }, "python:3.12-bookworm", "mise.toml"],
  [{ "pyproject.toml": '[project]\nrequires-python = "~=3.10.2"' }, "python:3.10-bookworm", "pyproject.toml"],
  [{ "go.mod": "go 1.13" }, "golang:1-bookworm", "go.mod"],
  [{ "pom.xml": "<source>1.8</source>" }, "maven:3-eclipse-temurin-8", "pom.xml"],
])("%j names the version", async (files, image, source) => {
  expect(await inferred(files)).toMatchObject({ image: `docker.io/library/${image}`, sources: { image: source } });
});

test("two languages are both set up and tested", async () => {
  expect(await inferred({ ...GO, "web/package.json": manifest(), "web/.nvmrc": "22" })).toMatchObject({
    image: "docker.io/library/golang:1.24-bookworm",
    toolchains: { node: "22" },
    setup: ["go mod download", "cd web && npm install --no-package-lock"],
    verify: ["go test ./...", "cd web && npm test"],
  });
});

test("a manifest that is only there for the tooling adds no language", async () => {
  const found = await inferred({ ...GO, "package.json": '{"devDependencies":{"prettier":"3"}}' });
  expect([found.toolchains, found.setup]).toEqual([undefined, ["go mod download"]]);
  expect(found.skipped).toMatchObject([{ source: "package.json" }]);
});

test("a repository with no project says nothing", async () => {
  expect(await inferred({ "README.md": "" })).toEqual({ sources: {}, skipped: [], notes: [] });
});

test.each([
  ["package.json", "{"],
  ["pyproject.toml", "[project"],
  ["Cargo.toml", "#".repeat(600_000)],
])("a broken %s costs a note", async (path, content) => {
  const found = await inferred({ ...GO, [path]: content });
  expect(found.notes).toEqual([expect.stringContaining(path)]);
  expect(found.verify).toContain("go test ./...");
});

test("checks need no package manager that a configured setup leaves out", async () => {
  const files = { ...PACKAGE, "pnpm-lock.yaml": "" };
  expect((await inferred(files, { setup: [] })).verify).toEqual(["npm test"]);
  expect((await inferred(files, { setup: ["corepack enable", "pnpm i"] })).verify).toEqual(["pnpm run test"]);
});

test("a configured setup gets no virtual environment that it did not make", async () => {
  expect((await inferred({ ...PYTHON, "uv.lock": "" }, { setup: ["pip install --user ."] })).variables).toBeUndefined();
});

test("a configured image gets the languages that it is seen to lack", async () => {
  const toolchains = async (given) => (await inferred({ ...GO, ...NODE }, given)).toolchains;
  expect(await toolchains({ image: "node:22" })).toEqual({ go: "1.24" });
  expect(await toolchains({ image: "registry.example.com/ours" })).toBeUndefined();
  expect(await toolchains({ image: "node:22", setup: [], verify: ["npm test"] })).toBeUndefined();
});

test("configured commands keep the language that they use", async () => {
  expect((await inferred(GO, { verify: ["node check.js"] })).toolchains).toEqual({ node: "24" });
});

test("a configured check gets the project and the tool that it needs", async () => {
  expect(
    (await inferred({ ...GO, "package.json": manifest({ test: "" }) }, { verify: ["CI=1 npm run lint"] })).setup,
  ).toContain("npm install --no-package-lock");
  expect((await inferred(PYTHON, { verify: ["tox -e py"] })).setup).toContain(UV.replace(/uv$/, "tox"));
  expect((await inferred(NODE, { verify: ["echo go"] })).toolchains).toBeUndefined();
});
