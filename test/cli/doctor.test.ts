import { once } from "node:events";
import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { startScriptedModel } from "../../src/demo/model/server.ts";
import { calls, fails, says } from "../../src/demo/model/steps.ts";
import { perform } from "../../src/doctor/check.ts";
import { githubChecks } from "../../src/doctor/github.ts";
import { storageChecks } from "../../src/doctor/storage.ts";
import { limitsFinding, sandboxChecks } from "../../src/doctor/worker.ts";
import { credentials, describeWithServers, embeddedStorage, start, until } from "../queue/harness.ts";
import { countersign } from "../support/cli.ts";
import { ENGINES, engineSettings, TEST_IMAGE } from "../support/engines.ts";
import { startCheckedGitHub } from "../support/fake-github.ts";
import { tempFolder } from "../support/git.ts";
import { serveLoopback } from "../support/loopback.ts";
import { describeWith } from "../support/needs.ts";
import { serverBackends } from "../support/stores.ts";

/** A setting in which nothing is wrong, and in which every address is the test's own. */
async function healthy() {
  const [github, model, cwd] = await Promise.all([startCheckedGitHub(), startScriptedModel(), tempFolder()]);
  onTestFinished(() => Promise.all([github.close(), model.close()]));
  github.createRepository();
  const env = {
    APP_ID: String(github.app.id),
    PRIVATE_KEY: github.app.privateKey,
    WEBHOOK_SECRET: github.app.webhookSecret,
    GITHUB_API_URL: github.url,
    COUNTERSIGN_DATA: cwd,
    COUNTERSIGN_MODEL: "openai-compatible/scripted",
    COUNTERSIGN_SANDBOX: "none",
    COUNTERSIGN_IMAGE: TEST_IMAGE,
    OPENAI_BASE_URL: model.url,
    OPENAI_API_KEY: model.key,
  };
  async function doctor(changes = {}, ...args) {
    const { stdout, stderr, exitCode } = await countersign(["doctor", ...args], { env: { ...env, ...changes }, cwd });
    const lines = [...stdout.matchAll(/^(ok|warn|FAIL|skip) +(.{14}) (.*)/gm)];
    const said = Object.fromEntries(lines.map(([, status, name, text]) => [name.trim(), `${status} ${text}`]));
    return { exitCode, said, output: stdout + stderr };
  }
  return { github, model, cwd, env, doctor };
}

async function findings(checks) {
  const said = {};
  for (const check of checks) {
    said[check.name] = (await perform(check)).map(({ status, text }) => `${status} ${text}`).join("\n");
  }
  return said;
}

/** Accepts connections and says nothing. */
async function silentServer() {
  const server = createServer((socket) => socket.on("error", () => {}).resume()).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

const like = (patterns) =>
  Object.fromEntries(Object.entries(patterns).map(([name, pattern]) => [name, expect.stringMatching(pattern)]));

test("doctor passes beside a running server, and only reads from GitHub", async () => {
  const { github, model, doctor } = await healthy();
  const storage = await embeddedStorage();
  const server = await start(storage);
  model.script(calls("echo", { text: "OK" }), says("OK"));
  const { exitCode, said, output } = await doctor(storage);

  expect(exitCode, output).toBe(0);
  expect(said).toMatchObject(
    like({
      credentials: /^ok .* countersign/,
      permissions: /^ok/,
      installations: /^ok 1,/,
      webhook: /^ok/,
      database: /^ok Embedded, in/,
      git: /^ok/,
      model: /^warn .* answered, but has no known price/,
      engine: /^warn .* Set COUNTERSIGN_SANDBOX/,
      limits: /A watch limits .*disk/,
    }),
  );
  expect(github.requests.filter(({ route }) => !route.startsWith("GET "))).toEqual([]);
  github.verify();
  model.verify();
  expect((await fetch(`${server.url}/readyz`)).status).toBe(200);
});

test("doctor goes on after each failure, names its fix, and prints no secret", async () => {
  const { model, cwd, env, doctor } = await healthy();
  await writeFile(join(cwd, "file"), "");
  model.script(fails(401, `Wrong key ${model.key} or ${env.WEBHOOK_SECRET} or dummy@password.`));
  const { exitCode, said, output } = await doctor({
    PORT: "eighty",
    PRIVATE_KEY: credentials.PRIVATE_KEY,
    COUNTERSIGN_DATA: join(cwd, "file", "data"),
    COUNTERSIGN_SANDBOX: "docker",
    DATABASE_URL: `postgres://app:dummy%40password@${await silentServer()}/app`,
    PATH: cwd,
  });

  expect(exitCode).toBe(1);
  expect(said).toMatchObject(
    like({
      settings: /^FAIL Set PORT/,
      credentials: /^FAIL .* APP_ID and PRIVATE_KEY belong to one App/,
      permissions: /^skip/,
      "data folder": /^FAIL .*ENOTDIR.* Set COUNTERSIGN_DATA/,
      database: /^FAIL DATABASE_URL is set without REDIS_URL/,
      git: /^FAIL .* Install it/,
      model: /^FAIL .* 401.* Check .*OPENAI_API_KEY/,
      engine: /^FAIL docker is not on the PATH/,
      image: /^skip/,
    }),
  );
  for (const secret of [model.key, env.WEBHOOK_SECRET, "dummy@password"]) expect(output).not.toContain(secret);
});

test("doctor ends although nothing answers", async () => {
  const [{ doctor, cwd }, silent] = await Promise.all([healthy(), silentServer()]);
  await writeFile(join(cwd, "docker"), "#!/bin/sh\nexec sleep 600\n", { mode: 0o755 });
  const env = {
    GITHUB_API_URL: `http://${silent}`,
    OPENAI_BASE_URL: `http://${silent}`,
    DATABASE_URL: `postgres://${silent}/app`,
    REDIS_URL: `redis://${silent}`,
    COUNTERSIGN_SANDBOX: "docker",
    PATH: `${cwd}:${process.env.PATH}`,
  };
  const { exitCode, said } = await doctor(env, "--timeout", "0.3");
  expect(exitCode).toBe(1);
  for (const name of ["credentials", "database", "redis", "model", "engine"]) {
    expect(said[name], name).toMatch(/^FAIL No answer in 0.3 s. Check/);
  }
});

test("doctor names what an App, an installation and a webhook lack", async () => {
  const permissions = { actions: "read", contents: "read", issues: "admin", metadata: "read", pull_requests: "write" };
  const app = { slug: "old", permissions, events: ["issues"] };
  const replies = {
    "/app": app,
    "/app/installations": [
      { ...app, account: { login: "current" } },
      { ...app, account: { login: "behind" }, permissions: { ...permissions, actions: undefined } },
      { ...app, account: { login: "away" }, suspended_at: "2026-01-01T00:00:00Z" },
    ],
    "/app/hook/config": { url: "https://example.com/api/github/webhooks", content_type: "json" },
  };
  const { url } = await serveLoopback((request, response) => {
    response.setHeader("content-type", "application/json").end(JSON.stringify(replies[request.url.split("?")[0]]));
  });
  expect(await findings(githubChecks({ ...credentials, GITHUB_API_URL: url }))).toMatchObject(
    like({
      permissions: /^fail The App lacks checks: write, contents: write, statuses: read, the event check_suite, /,
      installations: /^fail behind has not accepted actions: read\. .*\nwarn away has suspended/,
      webhook: /^fail It has no secret/,
    }),
  );
});

describeWithServers("doctor's storage checks", () => {
  test("tell a new database from a migrated one and a missing one, and what Redis must change", async () => {
    const data = await tempFolder();
    const taken = await serveLoopback(() => {});
    await once(taken.server.close(), "close");
    const REDIS_URL = `redis://127.0.0.1:${taken.port}`;
    const shared = await serverBackends();
    const check = (changes) =>
      findings(storageChecks({ ...shared, REDIS_URL, COUNTERSIGN_DATA: join(data, "new"), ...changes }, "all"));

    const flags = ["--bind", "127.0.0.1", "--port", `${taken.port}`, "--maxmemory-policy", "allkeys-lru"];
    const redis = execa("redis-server", [...flags, "--save", ""], { cwd: await tempFolder(), reject: false });
    onTestFinished(async () => void (redis.kill("SIGKILL") && (await redis)));
    await until(async () => expect((await check()).redis).toMatch(/^fail .*noeviction.*\nwarn .*appendonly yes/));
    expect((await check()).database).toMatch(/^ok .* The next start migrates it/);

    await (await start(shared, {}, "web")).close();
    await execa("redis-cli", ["-u", REDIS_URL, "config", "set", "maxmemory-policy", "noeviction", "appendonly", "yes"]);
    expect(await check()).toMatchObject(like({ database: /^ok .* up to date/, redis: /^ok .* noeviction and AOF/ }));
    expect(await check({ DATABASE_URL: `${shared.DATABASE_URL}_missing`, REDIS_URL: `${REDIS_URL}/99` })).toMatchObject(
      like({ database: /^fail .* does not exist.* Check DATABASE_URL/, redis: /^fail .* Check REDIS_URL/ }),
    );
    expect(await readdir(data)).toEqual([]);
  });
});

describeWith("docker", ENGINES[0].present, "doctor's sandbox checks", () => {
  test("tell an engine that works from an image that does not", async () => {
    const env = { PATH: process.env.PATH, ...engineSettings("docker"), COUNTERSIGN_DATA: await tempFolder() };
    const check = (image) => findings(sandboxChecks(env, { settings: { image } }));
    expect(await check(TEST_IMAGE)).toEqual(
      like({
        engine: /^ok docker/,
        image: /^ok A sandbox started/,
        limits: /^ok The kernel limits memory, cpus and processes\. A watch limits disk,/,
      }),
    );
    expect(await check("no such image")).toEqual(
      like({ engine: /^ok/, image: /^fail .*\nSet COUNTERSIGN_IMAGE/, limits: /^skip/ }),
    );
  });
});

test("doctor warns of the limits that nothing keeps, as on macOS without a container", () => {
  expect(limitsFinding({ memory: "nothing", cpus: "kernel", processes: "nothing", disk: "watch" })).toEqual({
    status: "warn",
    text: expect.stringMatching(/Nothing limits memory and processes here\. Set COUNTERSIGN_SANDBOX/),
  });
});

test(".env may have a byte-order mark or be a folder, and the environment wins over it", async () => {
  const cwd = tempFolder();
  const file = join(cwd, ".env");
  const doctor = () => countersign(["doctor", "--role", "web"], { cwd, env: { HOST: "127.0.0.1" } });
  await writeFile(file, "\uFEFFPORT=4567\r\nHOST=localhost\r\n");
  expect((await doctor()).stdout).toContain("127.0.0.1, port 4567");

  await writeFile(file, "\uFEFFPORT=4567\r\n", "utf16le");
  expect(await doctor()).toMatchObject({ exitCode: 2, stderr: ".env:1: The file is not UTF-8. Save it as UTF-8." });

  await rm(file);
  await mkdir(file);
  expect((await doctor()).stdout).toContain("port 3000");
});

test(".env may be a pipe, as a secrets manager provides it", async () => {
  const cwd = tempFolder();
  await execa("mkfifo", [".env"], { cwd });
  const writer = execa("sh", ["-c", "echo PORT=4567 > .env"], { cwd, reject: false });
  onTestFinished(() => void writer.kill());
  expect((await countersign(["doctor", "--role", "web"], { cwd })).stdout).toContain("port 4567");
});

test("doctor fails quietly when nobody reads on", async () => {
  const doctor = countersign(["doctor", "--role", "web"], { cwd: tempFolder() });
  doctor.stdout.destroy();
  expect(await doctor).toMatchObject({ exitCode: 1, stderr: "" });
});
