import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { explainEnvironment } from "../../src/cli/explain/environment.ts";
import { init } from "../../src/cli/init/init.ts";
import { RECIPE_KEYS } from "../../src/config/schema/environment.ts";
import { CI, GO, manifest, NODE, PYTHON, workflow } from "../environment/inferring.ts";
import { countersign } from "../support/cli.ts";
import { tempFolder, writeFiles } from "../support/git.ts";

const [WORKFLOW, CONFIG] = [".github/workflows/countersign.yml", ".github/agent.yml"];
const CACHE = ".github/workflows/countersign-cache.yml";

async function initialised(files = {}, options = {}) {
  const dir = tempFolder();
  writeFiles(dir, files);
  const said = await init({ dir, model: "openai/gpt-6.1-sol", ...options });
  return { dir, said, text: (path: string) => readFileSync(join(dir, path), "utf8") };
}

test.each([
  ["nothing", {}],
  ["a lone pyproject.toml", PYTHON],
  ["a project in a subfolder", { "web/package.json": manifest(), "web/pnpm-lock.yaml": "" }],
  ["two languages", { ...GO, ...PYTHON, ".python-version": "3.10" }],
  [
    "a workflow",
    {
      ...NODE,
      [CI]: workflow(["sudo apt install jq", "createdb a", "if true; then\n  npm test # {a}: yes\nfi"], {
        env: { A: "no", B: "007", C: "" },
        services: { db: { image: "postgres:17", ports: ["5433:5432"], options: "--health-cmd pg_isready" } },
      }),
    },
  ],
])("for %s, it writes down what `explain environment` shows", async (_, files) => {
  const dir = tempFolder();
  writeFiles(dir, files);
  const before = await explainEnvironment({ dir }, {});
  await init({ dir, model: "openai/gpt-6.1-sol" });
  const after = await explainEnvironment({ dir }, {});
  for (const key of RECIPE_KEYS) {
    expect(after[key]).toEqual(before[key]);
    expect(after.sources[key]).toContain(before.sources[key] === "default" ? "default" : CONFIG);
  }
  expect(after.verify.length > 0).toBe(Object.keys(files).length > 0);
});

test("a file that cannot be understood is named", async () => {
  const { said } = await initialised({ "package.json": "{" });
  expect(said).toMatch(/Nothing was inferred from package\.json[\s\S]*No tests were found/);
});

test.each([
  ["anthropic/claude-sonnet-4-5", ["ANTHROPIC_API_KEY"]],
  ["openai-compatible/org/model", ["OPENAI_API_KEY", "OPENAI_BASE_URL"]],
  ["bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", ["AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"]],
])("%s gets its provider's settings", async (model, names) => {
  const { said, text } = await initialised({}, { model, action: "acme/countersign@main" });
  const step = parse(text(WORKFLOW)).jobs.agent.steps.find(({ env }) => env);
  expect(step).toMatchObject({ uses: "acme/countersign@main", with: { model } });
  expect(parse(text(CACHE)).jobs.cache.steps.map(({ uses }) => uses)).toContain("acme/countersign@main");
  expect(Object.keys(step.env)).toEqual(names);
  for (const name of names) expect(said).toContain(` set ${name}`);
  expect(said).not.toContain("placeholder");
});

test("what exists is kept, under either extension", async () => {
  const { dir, said, text } = await initialised({ [WORKFLOW]: "mine", [CACHE]: "mine too", ".github/agent.yaml": "" });
  expect([text(WORKFLOW), text(CACHE)]).toEqual(["mine", "mine too"]);
  expect(existsSync(join(dir, CONFIG))).toBe(false);
  expect(said).toContain(
    `Kept ${WORKFLOW}, which exists.\nKept ${CACHE}, which exists.\nKept .github/agent.yaml, which exists.`,
  );
});

test("below a repository's root, it says that GitHub will not look there", async () => {
  const root = tempFolder();
  writeFiles(root, { ".git/HEAD": "", "web/app/a.txt": "" });
  expect(await init({ dir: join(root, "web/app"), model: "openai/gpt-6.1-sol" })).toMatch(/\n1\. GitHub reads .* root/);
  expect(await init({ dir: root, model: "openai/gpt-6.1-sol" })).not.toContain("GitHub reads");
});

test.each([
  [{}, { model: "gpt-5" }, "--model"],
  [{}, { model: "openai/a\n  b: c" }, "--model"],
  [{}, { model: "acme/model" }, "The providers are"],
  [{}, { action: "acme/countersign" }, "--action"],
])("%j with %j is refused before anything is written", async (files, options, message) => {
  const dir = tempFolder();
  writeFiles(dir, files);
  await expect(init({ dir, model: "openai/gpt-6.1-sol", ...options })).rejects.toThrow(message);
  expect(readdirSync(dir)).toEqual(Object.keys(files));
});

test("the command writes the first two examples, names the next steps, and passes config check", async () => {
  const cwd = tempFolder();
  writeFiles(cwd, NODE);
  const { exitCode, stdout } = await countersign(["init"], { cwd });
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/placeholder[\s\S]*gh secret set OPENAI_API_KEY[\s\S]*create and approve pull requests/);
  expect(readFileSync(join(cwd, WORKFLOW), "utf8")).toBe(readFileSync("examples/comments.yml", "utf8"));
  expect(readFileSync(join(cwd, CACHE), "utf8")).toBe(readFileSync("examples/cache.yml", "utf8"));

  const checked = await countersign(["config", "check"], { cwd });
  expect(checked.exitCode).toBe(0);
  expect(JSON.parse(checked.stdout).setup).toEqual(["npm ci"]);
});

test("`explain environment` prints each part with its source, and what was skipped", async () => {
  const cwd = tempFolder();
  // The built command loads its parsers in another way than the source does, so each kind of file is here.
  writeFiles(cwd, {
    ...NODE,
    [CI]: workflow(["npm ci", "npm test", "npm publish", "docker compose up -d"]),
    [CONFIG]: "setup: []\n",
    "compose.yml": "services: {db: {image: postgres}}",
    "mise.toml": 'tools.node = "^22"',
    ".devcontainer.json": "{}",
  });
  const { exitCode, stdout } = await countersign(["explain", "environment"], { cwd });
  expect(exitCode).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    image: "docker.io/library/node:22-bookworm",
    services: { db: { image: "docker.io/library/postgres" } },
    notes: [],
    setup: [],
    verify: ["npm test"],
    sources: { setup: expect.stringContaining(CONFIG), verify: `${CI}:9`, start: "default" },
    skipped: [{ what: "npm publish", source: `${CI}:10`, why: "It publishes or deploys." }],
  });
});

test.each([
  [undefined, {}, "openai/gpt-6", "OPENAI_API_KEY", "Chose openai/"],
  [undefined, { GOOGLE_API_KEY: "k" }, "google/gemini-", "GOOGLE_API_KEY", "since GOOGLE_API_KEY is set"],
  ["openai/gpt-5", { GROQ_API_KEY: "k" }, "openai/gpt-5", "OPENAI_API_KEY", "retired or misspelt. Try openai/gpt-6"],
])("init with the model %s and %j writes %s", async (model, env, written, secret, remark) => {
  const dir = tempFolder();
  expect(await init({ dir, model }, env)).toContain(remark);
  const workflow = readFileSync(join(dir, ".github/workflows/countersign.yml"), "utf8");
  expect(workflow).toContain(`model: ${written}`);
  expect(workflow).toContain(`secrets.${secret} `);
});
