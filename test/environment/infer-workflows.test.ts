import { execFileSync, spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { legsOf } from "../../src/environment/infer/workflow/matrix.ts";
import { tempFolder, writeFiles } from "../support/git.ts";
import { CI, GO, inferred, manifest, NODE, PYTHON, VENV, workflow, expression as x } from "./inferring.ts";

const setupNode = (version) => ({ uses: "actions/setup-node@v4", with: { "node-version": version } });
const withCi = (files, ...job: Parameters<typeof workflow>) => inferred({ ...files, [CI]: workflow(...job) });

test("a test job gives every part, each with its source", async () => {
  const found = await withCi(
    { "api/package.json": manifest() },
    [
      { uses: "actions/checkout@v4" },
      setupNode(x("matrix.node")),
      "sudo apt-get update\nsudo apt-get install -y libpq-dev \\\n  graphviz=2.42",
      "npm ci",
      'psql -c "create database shop"',
      "npm run build && npm run lint",
      { run: "npm test", env: { DATABASE_URL: `postgres://localhost:${x("job.services.db.ports[5432]")}/shop` } },
      { uses: "codecov/codecov-action@v5" },
    ],
    {
      "runs-on": x("matrix.os"),
      strategy: { matrix: { os: ["windows-latest", "ubuntu-latest"], node: [18, 22, 23] } },
      defaults: { run: { "working-directory": "api" } },
      services: {
        db: {
          image: "postgres:17",
          env: { POSTGRES_DB: "a" },
          ports: ["5433:5432"],
          options: '--health-cmd "pg_isready -q" --health-retries 5',
        },
      },
    },
    { env: { TZ: "UTC", FORCE_COLOR: 1 } },
  );
  expect(found).toEqual({
    image: "docker.io/library/node:22-bookworm",
    packages: ["libpq-dev", "graphviz", "postgresql-client"],
    variables: { TZ: "UTC", DATABASE_URL: "postgres://localhost:5433/shop" },
    services: {
      db: {
        image: "docker.io/library/postgres:17",
        variables: { POSTGRES_DB: "a" },
        ready: "pg_isready -q",
        ports: ["5433:5432"],
      },
    },
    setup: ["cd api && npm ci"],
    start: ['cd api && psql -c "create database shop"'],
    verify: ["cd api && npm run build", "cd api && npm run lint", "cd api && npm test"],
    sources: expect.objectContaining({ image: `${CI}:32`, setup: `${CI}:39` }),
    skipped: [{ what: "uses: codecov/codecov-action@v5", source: `${CI}:45`, why: "It only serves CI." }],
    notes: [],
  });
});

test.each([
  ["npm publish"],
  ["pnpm -r publish --no-git-checks"],
  ["npm test && npm publish"],
  ["npm run ship"],
  ["npm run docs:deploy"],
  ["make site"],
  ["./ci/finish.sh"],
  ["bash -c 'git push origin HEAD'"],
  ["if true; then python -m twine upload dist/*; fi"],
  ["mvn -B verify deploy"],
  ["./gradlew build publish"],
  ["cargo publish"],
  ["docker buildx build --push ."],
  ["npx semantic-release"],
  ["aws s3 sync . s3://example"],
  ["curl -X POST https://example.com/hook"],
  [{ name: "Deploy", run: "node tools/go.js" }],
  [{ run: `./seed --key ${x("secrets.KEY")}` }],
  [{ run: "./seed", env: { KEY: x("secrets['KEY']") } }],
  [{ run: "./seed", env: { KEY: x("github.token") } }],
  [{ run: "./seed", env: { ALL: x("toJSON(secrets)") } }],
  [{ run: "./seed", if: "env.TOKEN != ''" }],
  ['./seed "$TOKEN"'],
  [{ run: "./seed", if: "github.event_name == 'push' && github.repository == 'a/b'" }],
  [{ run: "./seed", if: "failure()" }],
  [{ run: "./seed", if: "github.ref == 'refs/heads/main'" }],
  ["URL=$(vercel --prod)"],
  [{ run: "./seed", shell: "pwsh" }],
  [{ run: "./seed", "working-directory": "../elsewhere" }],
  ["sudo ./seed"],
  ["rm -rf ci"],
])("%j is never taken, and the reason is given", async (step) => {
  const files = {
    ...NODE,
    "package.json": manifest({ ship: "npm run out", out: "changeset publish" }),
    Makefile: "site: push\n\techo done\npush:\n\t@git push\n",
    "ci/finish.sh": "#!/bin/sh\ngem push a.gem\n",
  };
  const found = await withCi(files, ["npm ci", step, "npm run test -- --run"], { env: { TOKEN: x("secrets.TOKEN") } });
  expect([found.setup, found.start, found.verify, found.variables]).toEqual([
    ["npm ci"],
    undefined,
    ["npm run test -- --run"],
    undefined,
  ]);
  expect(found.skipped.map(({ what }) => what)).toEqual(["The variable TOKEN", expect.any(String)]);
});

test("a job that deploys, or a workflow for releases, is not read", async () => {
  expect((await withCi(NODE, ["npm run test:live"], { environment: "production" })).verify).toEqual(["npm test"]);
  expect((await withCi(NODE, ["npm run test:live"], {}, { on: { push: { tags: ["v*"] } } })).verify).toEqual([
    "npm test",
  ]);
});

test.each([
  [{ run: "npm run test:live", env: { KEY: x("secrets.KEY") } }],
  ["docker compose run app npm test"],
  [`npm test -- ${x("needs.plan.outputs.files")}`],
  [{ run: "npm run test:flaky", "continue-on-error": true }],
  ["npm run test:flaky || true"],
])("the project's usual tests take the place of %j", async (step) => {
  expect((await withCi(NODE, ["npm ci", step])).verify).toEqual(["npm test"]);
});

test("the ordinary tests are chosen among jobs and workflows", async () => {
  const job = (run) => ({ "runs-on": "ubuntu-latest", steps: [{ run }] });
  const found = await inferred({
    ...NODE,
    ".github/workflows/a-e2e.yml": workflow(["npm run test:e2e"]),
    [CI]: stringify({
      on: "push",
      jobs: { lint: job("npm run lint"), browser: job("npm run test:browser"), unit: job("npm run test:unit") },
    }),
  });
  expect(found.verify).toEqual(["npm run test:unit"]);
  expect(found.skipped.map(({ what }) => what).sort()).toEqual(["The job browser", "The job lint"]);
});

test("each language has its own job", async () => {
  const found = await inferred({
    ...GO,
    "apps/web/package.json": manifest(),
    ".github/workflows/server.yml": workflow(["go test -race ./..."], { env: { MODE: "server" } }),
    ".github/workflows/web.yml": workflow([setupNode(22), "cd apps/web\nyarn\nyarn test"], { env: { MODE: "web" } }),
  });
  expect(found).toMatchObject({
    image: "docker.io/library/golang:1.24-bookworm",
    toolchains: { node: "22" },
    variables: { MODE: "server" },
    setup: ["npm install --global yarn", "cd apps/web && export MODE=web && yarn", "go mod download"],
    verify: ["go test -race ./...", "cd apps/web && export MODE=web && yarn test"],
  });
});

test("a project that only a special job tests is left out, unless there is no other", async () => {
  const job = (run) => ({ "runs-on": "ubuntu-latest", env: { MODE: run }, steps: [{ run }] });
  const files = { ...NODE, [CI]: stringify({ on: "push", jobs: { test: job("pytest"), wasm: job("npm test") } }) };
  const found = await inferred({ ...PYTHON, ...files });
  expect([found.verify, found.toolchains, found.variables.MODE]).toEqual([["pytest"], undefined, "pytest"]);
  expect(found.skipped.map(({ what }) => what)).toEqual(["The project of package-lock.json", "The job wasm"]);
  expect((await inferred(files)).variables).toEqual({ MODE: "npm test" });
});

test.each([
  ["npm install --prefix test/a && node test/a", "npm install --prefix test/a"],
  ["cd test/a && npm install && node .", "cd test/a && npm install"],
])("the install in the script `%s` is done ahead, in the same folder", async (script, install) => {
  const { setup } = await withCi({ ...NODE, "package.json": manifest({ test: script }) }, ["npm ci", "npm test"]);
  expect(setup).toEqual(["npm ci", install]);
});

test.each([
  [{ python: ["pypy3.11", "3.15t", "3.14", "3.12", "3.9"] }, "3.12"],
  [{ include: [{ python: "3.13", name: "Minimum versions" }, { python: "3.11" }] }, "3.11"],
  [{ python: ["3.12", "3.13"], exclude: [{ python: "3.13" }] }, "3.12"],
  [{ python: x("fromJSON('[\"3.11\"]')") }, "3.11"],
  [x("fromJSON(needs.plan.outputs.matrix)"), "3.13"],
])("of the matrix %j, one ordinary leg is taken", async (matrix, version) => {
  const steps = [{ uses: "actions/setup-python@v5", with: { "python-version": x("matrix.python") } }, "pytest -q"];
  expect(await withCi(PYTHON, steps, { strategy: { matrix } })).toMatchObject({
    image: `docker.io/library/python:${version}-bookworm`,
    verify: ["pytest -q"],
  });
});

test("`include` adds to legs as in GitHub's manual", () => {
  const include = [
    { color: "green" },
    { color: "pink", animal: "cat" },
    { fruit: "banana" },
    { fruit: "banana", animal: "cat" },
  ];
  expect(legsOf({ fruit: ["apple"], animal: ["cat", "dog"], include })).toEqual([
    { fruit: "apple", animal: "cat", color: "pink" },
    { fruit: "apple", animal: "dog", color: "green" },
    { fruit: "banana" },
    { fruit: "banana", animal: "cat" },
  ]);
});

test("tests that a matrix deals out are all run", async () => {
  const sharded = await withCi(NODE, [`npx vitest --shard=${x("matrix.shard")}/3`], {
    strategy: { matrix: { shard: [1, 2, 3] } },
  });
  expect(sharded.verify).toEqual(["npx vitest"]);
  const split = await withCi(GO, [`go test ./${x("matrix.package")}/...`], {
    strategy: { matrix: { package: ["a", "b"] } },
  });
  expect(split.verify).toEqual(["go test ./a/...", "go test ./b/..."]);
});

test("local composite actions and reusable workflows are followed", async () => {
  const found = await inferred({
    ...NODE,
    ".nvmrc": "20",
    [CI]: stringify({
      on: "pull_request",
      jobs: { test: { uses: "./.github/workflows/shared.yml", with: { script: "test:all" } } },
    }),
    ".github/workflows/shared.yml": workflow(
      [
        { uses: "./.github/actions/prepare", with: { flags: "--ignore-scripts" } },
        `npm run ${x("inputs.script")} -- ${x("inputs.flag")}`,
      ],
      {},
      { on: { workflow_call: { inputs: { script: { type: "string" }, flag: { type: "string", default: "--run" } } } } },
    ),
    ".github/actions/prepare/action.yaml": stringify({
      inputs: { flags: {}, file: { default: ".nvmrc" } },
      runs: {
        using: "composite",
        steps: [
          { uses: "actions/setup-node@v4", with: { "node-version-file": x("inputs.file") } },
          { uses: "actions/cache@v4", id: "cache" },
          { run: `npm ci ${x("inputs.flags")}`, shell: "bash", if: "steps.cache.outputs.cache-hit != 'true'" },
        ],
      },
    }),
  });
  expect(found).toMatchObject({
    image: "docker.io/library/node:20-bookworm",
    setup: ["npm ci --ignore-scripts"],
    verify: ["npm run test:all -- --run"],
  });
});

test("what a step writes to GitHub's files reaches later steps", async () => {
  const found = await withCi(NODE, [
    {
      id: "plan",
      run: 'echo "MODE=quick" >> "$GITHUB_ENV"\necho "$HOME/bin" >> $GITHUB_PATH\necho "flag=--run" >> $GITHUB_OUTPUT\necho "DAY=$(date)" >> $GITHUB_ENV',
    },
    "./stamp $DAY",
    `npm test -- ${x("steps.plan.outputs.flag")}`,
  ]);
  expect([found.variables, found.verify]).toEqual([{ MODE: "quick", PATH: "$HOME/bin:$PATH" }, ["npm test -- --run"]]);
});

test("in a container, a service's name is a host", async () => {
  const env = {
    DB_HOST: "postgres",
    DB_USER: "postgres",
    DB_URL: "postgres://postgres:postgres@postgres:5432/postgres",
  };
  expect(
    await withCi(NODE, ["npm test"], {
      container: "node:22-alpine",
      services: { postgres: { image: "postgres" } },
      env,
    }),
  ).toMatchObject({
    image: "docker.io/library/node:22-bookworm",
    variables: {
      DB_HOST: "localhost",
      DB_USER: "postgres",
      DB_URL: "postgres://postgres:postgres@localhost:5432/postgres",
    },
  });
});

test("Compose and `docker run` give services", async () => {
  const db = {
    image: `postgres:$${"{VERSION:-16}"}`,
    environment: ["A=b=c"],
    healthcheck: { test: ["CMD", "pg_isready", "-U", "a b"] },
    command: "-c 'fsync=off'",
  };
  const files = { ...NODE, "compose.yml": stringify({ services: { db, app: { build: "." } } }) };
  const found = await withCi(files, [
    "docker compose up -d --wait db || { docker compose logs; exit 1; }",
    "docker run -d --rm --name redis -p 6380:6379 redis --save ''",
    "npm test",
  ]);
  expect(found.services).toEqual({
    db: {
      image: "docker.io/library/postgres:16",
      variables: { A: "b=c" },
      ready: "pg_isready -U 'a b'",
      command: ["-c", "fsync=off"],
    },
    redis: { image: "docker.io/library/redis", variables: {}, command: ["--save", ""], ports: ["6380:6379"] },
  });
});

test.each([
  [
    "uv run",
    { ...PYTHON, "uv.lock": "" },
    ["uv run --python 3.12 --group tests pytest"],
    "uv run --group tests true",
    "export UV_OFFLINE=1 && uv run --group tests pytest",
  ],
  ["tox", PYTHON, ["pip install tox", "tox -e py"], "python -m pip install -e . pytest", "python -m pytest"],
  [
    "make",
    { ...PYTHON, Makefile: "test: tools\n\tpytest\ntools:\n\tpip install pytest\n" },
    ["make test"],
    "pip install pytest",
    "export PIP_NO_INDEX=1 && make test",
  ],
  [
    "uvx",
    PYTHON,
    ["uvx coverage run -m unittest"],
    "uvx coverage --help > /dev/null",
    "export UV_OFFLINE=1 && uvx coverage run -m unittest",
  ],
  [
    "go run",
    GO,
    ["go run example.com/lint@v1.2.0", "go test ./..."],
    "go install example.com/lint@v1.2.0",
    "go test ./...",
  ],
  [
    "npx",
    NODE,
    ["npm ci", "npx mocha@10"],
    "npx --yes --package mocha@10 -- true",
    "export npm_config_prefer_offline=true && npx mocha@10",
  ],
  ["Cargo", { "Cargo.toml": "" }, ["cargo test --all-features"], "cargo fetch", "cargo test --all-features"],
])("what %s would fetch during a check is fetched in setup", async (_, files, steps, fetch, check) => {
  const { setup, verify } = await withCi(files, steps);
  expect([setup.at(-1), verify.at(-1)]).toEqual([fetch, check]);
});

test("Python's installs go to one virtual environment, and follow the source", async () => {
  const found = await withCi(PYTHON, [
    'python -m venv .venv\nsource .venv/bin/activate\npip install --user ".[test]"',
    ".venv/bin/pytest",
  ]);
  expect([found.setup, found.verify]).toEqual([[VENV, 'pip install -e ".[test]"'], ["pytest"]]);
});

test("Copilot's setup steps come before the test job", async () => {
  const steps = [setupNode(20), { run: "npm ci --ignore-scripts" }];
  const found = await inferred({
    ...NODE,
    ".github/workflows/copilot-setup-steps.yml": stringify({
      on: "workflow_dispatch",
      jobs: { "copilot-setup-steps": { "runs-on": "ubuntu-latest", steps } },
    }),
    [CI]: workflow([setupNode(22), "npm install", "npm run test:ci"]),
  });
  expect(found).toMatchObject({
    image: "docker.io/library/node:20-bookworm",
    setup: ["npm ci --ignore-scripts"],
    verify: ["npm run test:ci"],
  });
});

test("a folded script with an expression is read as YAML folds it, however the file was saved", async () => {
  const text = `on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: >-\n          npm test --\n          --os ${x("runner.os")}\n`;
  for (const saved of [text, `\uFEFF${text.replaceAll("\n", "\r\n")}`]) {
    expect((await inferred({ ...NODE, [CI]: saved })).verify).toEqual(["npm test -- --os Linux"]);
  }
});

const aliases = Array.from({ length: 30 }, (_, n) => `  a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`).join("\n");
test.each([
  ["is not YAML", "on: [push\njobs: {"],
  ["has no jobs", "on: push\njobs: 7\n"],
  ["multiplies itself by aliases", `on: push\nenv:\n  a0: &a0 [1]\n${aliases}\n`],
  ["is too large", `on: push\n${"#".repeat(600_000)}`],
])("a workflow that %s costs a note", async (_, text) => {
  expect(await inferred({ ...NODE, [CI]: text })).toMatchObject({
    verify: ["npm test"],
    notes: [expect.stringContaining(CI)],
  });
});

test("endless calls, matrices and command lines come to an end", async () => {
  const axes = Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`k${n}`, [1, 2, 3, 4, 5]]));
  const again = { uses: "./again" };
  const files = {
    ...NODE,
    "package.json": manifest({ test: "npm test && vitest" }),
    "again/action.yml": stringify({ runs: { using: "composite", steps: [again, { ...again }] } }),
  };
  const found = await withCi(files, [`mvn${" -D".repeat(500)} x`, `npm${" -C".repeat(500)} x`, "npm test", again], {
    strategy: { matrix: axes },
  });
  expect(found.verify).toContain("npm test");
});

test("a check gives its program what the runner would, and fails where the step would", async () => {
  const word = fc.string({ unit: fc.constantFrom(..."ab '\"\\;&|*#`!(\né"), minLength: 1 });
  const folder = tempFolder();
  writeFiles(folder, {
    "it's here/.keep": "",
    "bin/pytest": '#!/bin/bash\nprintf "%s|" "$PWD" "$A" "$B" "$@"; exit 3',
  });
  execFileSync("chmod", ["+x", `${folder}/bin/pytest`]);
  const shapes = fc.constantFrom(
    "pytest x",
    "export B=1\npytest 'a  b' \\\n  c",
    "pytest | cat",
    "for n in 1 2; do\n  pytest $n\n  true\ndone",
    "B=2; true && pytest 2>&1",
  );
  const bash = (options, script, cwd, more) => {
    const { status, stdout } = spawnSync("bash", ["--norc", ...options, "-c", script], {
      cwd,
      env: { PATH: `${folder}/bin:${process.env.PATH}`, ...more },
    });
    return [status, String(stdout)];
  };
  await fc.assert(
    fc.asyncProperty(word, shapes, async (A, run) => {
      const { verify } = await withCi(PYTHON, [
        "pytest first",
        { run, env: { A }, shell: "bash", "working-directory": "it's here" },
      ]);
      expect(bash([], verify[1], folder, {})).toEqual(bash(["-eo", "pipefail"], run, `${folder}/it's here`, { A }));
    }),
    { seed: 1, numRuns: 25 },
  );
});

test("a step's name says what an unknown command is for", async () => {
  const found = await withCi({}, [
    { name: "Install the tools", run: "./ci/a" },
    { name: "Run tests", run: "./ci/b" },
    "./ci/c",
  ]);
  expect([found.setup, found.verify]).toEqual([["./ci/a"], ["./ci/b"]]);
});

test("a job that only builds still gives its versions and packages", async () => {
  expect(await withCi(NODE, [setupNode(20), "sudo apt-get install libvips-dev", "npm run build"])).toMatchObject({
    image: "docker.io/library/node:20-bookworm",
    packages: ["libvips-dev"],
    setup: ["npm ci"],
    verify: ["npm run build", "npm test"],
  });
});

test("a database is prepared in every sandbox, unless the same command runs the tests", async () => {
  const found = await withCi({ Gemfile: "" }, ["bin/rails db:create", "bin/rails db:test:prepare test"]);
  expect([found.start, found.verify]).toEqual([["bin/rails db:create"], ["bin/rails db:test:prepare test"]]);
});

test("quotes and braces beside an expression stay as they are", async () => {
  const { verify } = await withCi(NODE, [`npm test -- 'a b' '{c}' '${x("runner.os")}'`]);
  expect(verify).toEqual(["npm test -- 'a b' '{c}' 'Linux'"]);
});
