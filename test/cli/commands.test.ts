import { generateKeyPairSync } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { countersign } from "../support/cli.ts";
import { tempFolder } from "../support/git.ts";

test("the demo repairs its sample, and says what is scripted", async () => {
  const { exitCode, stdout } = await countersign(["demo", "--sandbox", "none"], {
    env: { TMPDIR: await tempFolder() },
  });
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(
    /Model: +scripted[\s\S]*Sandbox: none[\s\S]*Exit code 1[\s\S]*parked[\s\S]*\/agent approve [\s\S]*Exit code 0[\s\S]*opened pull request/,
  );
  const [diff, transcript] = ["Diff", "Transcript"].map((name) => stdout.match(`${name}: +([\\w/.-]+)`)[1]);
  expect(readFileSync(diff, "utf8")).toContain("+  const sorted = [...numbers].sort((a, b) => a - b);");
  expect(readFileSync(transcript, "utf8")).toContain("node --test");
});

test("explain event prints the intent", async () => {
  const path = join(await tempFolder(), "event.json");
  const user = { login: "maintainer", id: 1, type: "User" };
  const repository = { id: 1, name: "r", owner: { login: "o" } };
  const comment = { id: 1, body: "/agent stop.", user };
  writeFileSync(path, JSON.stringify({ action: "created", comment, issue: { number: 1 }, repository, sender: user }));
  expect(JSON.parse((await countersign(["explain", "event", "issue_comment", path])).stdout).intent).toBe("stop");
  expect((await countersign(["explain", "event", "issue_comment", `${path}x`])).exitCode).toBe(2);
});

test.each([
  ["triage", {}],
  ["ignore", { draft: true }],
  ["ignore", { user: { login: "updater[bot]", id: 2, type: "Bot" } }],
])("explain event says %s for a pull request opened with %j", async (intent, change) => {
  const path = join(await tempFolder(), "event.json");
  const user = { login: "contributor", id: 1, type: "User" };
  const pull_request = { number: 1, user, ...change };
  const repository = { id: 1, name: "r", owner: { login: "o" } };
  writeFileSync(path, JSON.stringify({ action: "opened", pull_request, repository, sender: pull_request.user }));
  expect(JSON.parse((await countersign(["explain", "event", "pull_request", path])).stdout).intent).toBe(intent);
});

const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const app = { APP_ID: "1", WEBHOOK_SECRET: "dummy", PRIVATE_KEY: privateKey.export({ type: "pkcs1", format: "pem" }) };
const model = { COUNTERSIGN_MODEL: "openai/gpt-5", OPENAI_API_KEY: "dummy-key" };

test.each([
  ["COUNTERSIGN_MODEL", {}],
  ["OPENAI_API_KEY", { COUNTERSIGN_MODEL: "openai/gpt-5" }],
  ["COUNTERSIGN_SANDBOX", { ...model, COUNTERSIGN_SANDBOX: "docker", DOCKER_HOST: "unix:///nonexistent/docker.sock" }],
  ["COUNTERSIGN_CONFIG", { ...model, COUNTERSIGN_CONFIG: "missing.yml" }],
  ["REDIS_URL", { ...model, DATABASE_URL: "postgres://localhost/x" }],
])("serve does not start without a working %s", async (setting, env) => {
  const cwd = await tempFolder();
  const result = await countersign(["serve"], { env: { ...app, ...env, COUNTERSIGN_DATA: cwd }, cwd });
  expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(setting) });
});
