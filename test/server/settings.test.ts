import { createPrivateKey } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../../src/server/server.ts";
import { readSettings, SettingsError } from "../../src/server/settings.ts";
import { credentials } from "../queue/harness.ts";

const pem = credentials.PRIVATE_KEY;
const servers = { DATABASE_URL: "postgres://db.example.com/agent", REDIS_URL: "redis://queue.example.com" };
const isOurKey = ({ app }) => createPrivateKey(app.privateKey).equals(createPrivateKey(pem));

test("nothing set, or set blank, is an unregistered App on embedded storage", () => {
  expect(readSettings({ APP_ID: "", PORT: " " }, "all")).toMatchObject({
    app: undefined,
    servers: undefined,
    data: resolve(".countersign"),
    port: 3000,
    concurrency: 4,
    shares: {},
    graceSeconds: 15,
    leaseSeconds: 30,
    githubApiUrl: "https://api.github.com",
  });
});

test("case, spacing and a closing slash do not matter", () => {
  const env = { LOG_LEVEL: "DEBUG", PORT: " 0\r", GITHUB_API_URL: "https://git.example.com/api/v3/" };
  expect(readSettings(env, "all")).toMatchObject({
    logLevel: "debug",
    port: 0,
    githubApiUrl: "https://git.example.com/api/v3",
  });
});

test.each([
  ["as it is", pem],
  ["in base64", Buffer.from(pem).toString("base64")],
  ["with escapes", pem.replaceAll("\n", "\\n")],
  ["quoted, with escapes", JSON.stringify(pem)],
  ["on one line", pem.replaceAll("\n", " ")],
])("takes the private key %s", (_, PRIVATE_KEY) => {
  expect(isOurKey(readSettings({ ...credentials, PRIVATE_KEY }, "all"))).toBe(true);
});

test("takes the private key from a file saved on Windows", async () => {
  const folder = await mkdtemp(join(tmpdir(), "key-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const PRIVATE_KEY_PATH = join(folder, "key.pem");
  await writeFile(PRIVATE_KEY_PATH, `\ufeff${pem.replaceAll("\n", "\r\n")}`);
  expect(isOurKey(readSettings({ ...credentials, PRIVATE_KEY: "", PRIVATE_KEY_PATH }, "all"))).toBe(true);
});

test.each([
  ["Set WEBHOOK_SECRET", { WEBHOOK_SECRET: "" }],
  ["Set APP_ID", { APP_ID: "" }],
  ["Set APP_ID", { APP_ID: "Iv1.client-id" }],
  ["Set PRIVATE_KEY", { PRIVATE_KEY: "" }],
  ["PRIVATE_KEY holds no", { PRIVATE_KEY: pem.slice(0, 500) }],
  ["PRIVATE_KEY_PATH names no", { PRIVATE_KEY: "", PRIVATE_KEY_PATH: "missing.pem" }],
  ["without REDIS_URL", { DATABASE_URL: servers.DATABASE_URL }],
  ["without DATABASE_URL", { REDIS_URL: servers.REDIS_URL }],
  ["Set REDIS_URL", { ...servers, REDIS_URL: "queue.example.com:6379" }],
  ["Set PORT", { PORT: "65536" }],
  ["Set COUNTERSIGN_PUBLIC_URL", { COUNTERSIGN_PUBLIC_URL: "agent.example.com" }],
  ["Set COUNTERSIGN_PUBLIC_URL", { COUNTERSIGN_PUBLIC_URL: "https://me:password@agent.example.com" }],
  ["Set COUNTERSIGN_REPOSITORY_CONCURRENCY", { COUNTERSIGN_REPOSITORY_CONCURRENCY: "0" }],
  ["Set COUNTERSIGN_INSTALLATION_CONCURRENCY", { COUNTERSIGN_INSTALLATION_CONCURRENCY: "many" }],
  ["Set COUNTERSIGN_GRACE_SECONDS", { COUNTERSIGN_GRACE_SECONDS: "15s" }],
  ["Set COUNTERSIGN_CONCURRENCY", { COUNTERSIGN_CONCURRENCY: "0" }],
  ["Set LOG_LEVEL", { LOG_LEVEL: "loud" }],
  ["DATABASE_URL and REDIS_URL", {}, "web"],
  ["A worker needs", { ...servers, APP_ID: "", PRIVATE_KEY: "" }, "worker"],
])("refuses with: %s", (message, env, role = "all") => {
  const read = () => readSettings({ ...credentials, ...env }, role);
  expect(read).toThrow(SettingsError);
  expect(read).toThrow(message);
});

test.each([
  ["postgres://agent:a#b/c@db.example.com/agent", "percent-encode"],
  ["postgres://agent:ab@/agent?host=/run/postgresql", "host name"],
  ['"postgres://db.example.com/agent"', "quotation marks"],
])("the address %s is refused with its real fault", (DATABASE_URL, advice) => {
  expect(() => readSettings({ ...servers, DATABASE_URL }, "all")).toThrow(advice);
});

test("a data folder that cannot be written stops the start with the setting's name", async () => {
  const env = { ...credentials, COUNTERSIGN_DATA: resolve("package.json/data") };
  await expect(startServer(env)).rejects.toThrow(/ENOTDIR.*Set COUNTERSIGN_DATA/);
});
